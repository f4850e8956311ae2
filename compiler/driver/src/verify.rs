//! Proving that a computation sorts or selects, and finding its comparator network.

use std::fmt;

use dda_abi::{Scalar, Tensor};
use dda_analysis::Instance;
use dda_interp::{Interp, Layout};
use dda_lang::hir::Type;
use dda_scalar::Ty;
pub use dda_verify::{Claim, MAX_KEYS, Method, Wiring};
use dda_verify::{Extracted, Goal, Outcome, WORK};
use itertools::Itertools;

use crate::error::count;
use crate::lower::Task;
use crate::types::leaves;
use crate::{Computation, Error, Result};

/// How many redundant comparators a report names.
const NAMED: usize = 4;

/// What was found of one computation, at one choice of sizes. It displays as the text of `dda verify`.
#[derive(Clone, Debug)]
pub struct Verification {
    /// The computation's name, with its type and size arguments.
    pub subject: String,
    pub claim: Claim,
    pub keys: usize,
    pub comparators: usize,
    pub depth: usize,
    pub finding: Finding,
}

#[derive(Clone, Debug)]
pub enum Finding {
    Proved {
        method: Method,
        /// For each comparator whose keys always arrive in the same order, its point if it has one.
        redundant: Vec<Option<String>>,
        /// Why the proof does not carry to floats, where the type was left open and could be one.
        not_for_floats: Option<String>,
    },
    /// The interpreter gives `result` for `input`, which is not what was claimed.
    Refuted { input: Vec<bool>, result: Vec<String> },
    /// The proof is out of reach, and so many inputs were tried in vain.
    Unknown { tried: u64 },
}

impl<'p> Computation<'p> {
    /// Decides a claim, at the sizes that were set. The one parameter that has no argument holds the keys.
    pub fn verify(self, claim: &Claim) -> Result<Verification> {
        let floats = self.clone().with_floats();
        let subject = Subject::new(self)?;
        let extracted = subject.extract()?;
        let circuit = &extracted.circuit;
        let goal = claim.about(circuit).map_err(|why| Error::Usage(format!("{subject}: {why}")))?;
        let finding = match goal.decide(WORK) {
            Outcome::Proved { method, redundant } => Finding::Proved {
                method,
                redundant: redundant.into_iter().map(|index| extracted.point_of(index)).collect(),
                not_for_floats: floats.and_then(|floats| differs(floats, &extracted)),
            },
            Outcome::Refuted(input) => {
                Finding::Refuted { result: subject.replay(&goal, extracted.ty, &input)?, input }
            }
            Outcome::Unknown { tried } => Finding::Unknown { tried },
        };
        let (keys, comparators, depth) = (circuit.keys(), circuit.size(), circuit.depth());
        Ok(Verification {
            subject: subject.to_string(),
            claim: claim.clone(),
            keys,
            comparators,
            depth,
            finding,
        })
    }

    /// If the sizes that were set break the computation's `where` or its DDA's, says which.
    pub fn exclusion(&self) -> Option<String> {
        let Err(Error::Program(mut errors)) = self.clone().without_data() else { return None };
        errors.list.pop().filter(|error| error.code == "condition").map(|error| error.title)
    }

    /// The comparator network that the computation amounts to, at the sizes that were set.
    pub fn network(self) -> Result<Wiring> {
        let (task, fixed) = self.without_data()?;
        task.network(fixed)
    }
}

impl Task<'_> {
    /// The keys are the one input that is not `fixed`.
    pub(crate) fn network(self, fixed: Vec<Option<Tensor>>) -> Result<Wiring> {
        let subject = Subject::of(self, fixed)?;
        Wiring::of(&subject.extract()?.circuit).map(Wiring::by_outputs).ok_or_else(|| {
            Error::Data(format!(
                "{subject} is no network of wires: it uses a value twice, or gives a constant"
            ))
        })
    }
}

/// Why a computation on floats is not the circuit that it is on integers, if it is not.
fn differs(floats: Computation, integers: &Extracted) -> Option<String> {
    match Subject::new(floats).and_then(|floats| Ok(floats.extract()?.circuit == integers.circuit)) {
        Ok(same) => (!same).then(|| "it makes other comparisons there".into()),
        Err(Error::Program(errors)) => Some(errors.list[0].title.clone()),
        Err(error) => Some(error.to_string()),
    }
}

/// A computation from keys to keys, with everything else fixed.
struct Subject<'p> {
    task: Task<'p>,
    instance: Instance,
    /// For each input but the keys, its value.
    fixed: Vec<Option<Tensor>>,
    scalar: Scalar,
    shape: Vec<usize>,
}

impl<'p> Subject<'p> {
    fn new(computation: Computation<'p>) -> Result<Self> {
        let (task, fixed) = computation.without_data()?;
        Subject::of(task, fixed)
    }

    fn of(task: Task<'p>, fixed: Vec<Option<Tensor>>) -> Result<Self> {
        let name = task.name();
        let inputs = Layout::Tuple(task.call.inputs());
        let (input_type, result_type) = (inputs.ty(), task.call.result.ty());
        let open = leaves(&input_type).into_iter().zip(inputs.components()).zip(&fixed);
        let open = open.filter(|(_, fixed)| fixed.is_none()).map(|(((ty, _), form), _)| (ty, form));
        let is_key = |ty: &Type, scalar: Scalar| {
            !matches!(ty, Type::Enum(_)) && (scalar.is_integer() || scalar.is_float())
        };
        let Some((ty, (scalar, shape))) = open.exactly_one().ok().filter(|(ty, form)| is_key(ty, form.0))
        else {
            return Err(Error::Usage(format!(
                "`{name}` must take one array of integers or floats as its keys; --arg gives any other parameter"
            )));
        };
        if !matches!(leaves(&result_type)[..], [(result, _)] if result == ty) {
            return Err(Error::Usage(format!("`{name}` must give one key, or one array of keys")));
        }
        Ok(Subject { instance: task.instance()?, task, fixed, scalar, shape })
    }

    fn extract(&self) -> Result<Extracted<'_>> {
        let program = self.task.program;
        dda_verify::extract(&program.module.program, &self.instance, &self.fixed)
            .map_err(|error| program.error(error.note(format!("in {self}"))))
    }

    /// What the interpreter makes of a counterexample.
    fn replay(&self, goal: &Goal, ty: Ty, input: &[bool]) -> Result<Vec<String>> {
        let Task { program, call, .. } = &self.task;
        let size = self.scalar.bytes();
        let bits = input.iter().map(|&one| dda_scalar::cast(Ty::U8, ty, one.into())).collect_vec();
        let bytes = bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect_vec();
        let keys = Tensor::from_slice(self.scalar, self.shape.clone(), &bytes)?;
        let inputs = self.fixed.iter().map(|fixed| fixed.as_ref().unwrap_or(&keys).clone()).collect_vec();
        let outputs =
            Interp::new(&program.module.program).run(call, &inputs).map_err(|e| program.error(e))?;
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let result = outputs[0].bytes().chunks(size).map(word).collect_vec();
        // The bits of 0 are below those of 1 in every type, and any other value is wrong wherever it sorts.
        if goal.holds_of(&bits, &result) {
            return Err(Error::Bug(format!("the interpreter does not confirm a counterexample to {self}")));
        }
        Ok(result.into_iter().map(|bits| ty.show(bits)).collect())
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.task.settings() {
            settings if settings.is_empty() => write!(f, "`{}`", self.task.name()),
            settings => write!(f, "`{}` ({settings})", self.task.name()),
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verification { subject, depth, .. } = self;
        let (keys, comparators) =
            (count(self.keys as u64, "key"), count(self.comparators as u64, "comparator"));
        let (verb, object) = match &self.claim {
            Claim::Sorts => ("sort", keys),
            Claim::Selects(sets) => {
                let set = |ranks: &Vec<usize>| match ranks[..] {
                    [rank] => format!("rank {rank}"),
                    _ => format!("ranks {{{}}}", ranks.iter().format(", ")),
                };
                ("select", format!("{} of {keys}", sets.iter().map(set).format(" and ")))
            }
        };
        match &self.finding {
            Finding::Proved { method, redundant, not_for_floats } => {
                writeln!(f, "proved: {subject} {verb}s {object}")?;
                let named = redundant.iter().flatten().take(NAMED).collect_vec();
                write!(f, "  {comparators}, depth {depth}, {} redundant", redundant.len())?;
                if !named.is_empty() {
                    let more = if named.len() < redundant.len() { ", ..." } else { "" };
                    write!(f, ": at {}{more}", named.iter().format(", "))?;
                }
                match method {
                    Method::States(states) => {
                        write!(f, "\n  by the 0-1 principle, from {}", count(*states, "reachable state"))?;
                    }
                    Method::Neighbours => {
                        write!(f, "\n  by the reversed input, as every comparator joins neighbours")?;
                    }
                }
                not_for_floats
                    .iter()
                    .try_for_each(|why| write!(f, "\n  this does not carry to floats: {why}"))
            }
            Finding::Refuted { input, result } => write!(
                f,
                "refuted: {subject} does not {verb} {object}\n  {comparators}, depth {depth}\n\
                 counterexample: {}\nresult:         {}",
                input.iter().map(|&one| u8::from(one)).format(" "),
                result.iter().format(" ")
            ),
            Finding::Unknown { tried } => write!(
                f,
                "unknown: whether {subject} {verb}s {object}\n  {comparators}, depth {depth}\n  \
                 there are too many states for a proof\n  \
                 a search of {tried} inputs found no mistake, which proves nothing"
            ),
        }
    }
}
