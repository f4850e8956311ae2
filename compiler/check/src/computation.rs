//! The errors that a computation can raise: a missing branch, an index out of range, and the rest.
//!
//! The compiler gives each point a fault word, a choice between the codes of its possible errors. Each
//! choice is proved never to be made, or is shown to be made whatever the data is, or depends on the data.

use dda_abi::Tensor;
use dda_analysis::instance::{Instance, Sink, Stage};
use dda_analysis::term::{Evaluator, Op, Source, Term, Terms};
use dda_interp::{Call, Layout};
use dda_scalar::{BinOp, Ty, UnOp};
use dda_syntax::Diagnostic;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::solver::{Solver, places};
use crate::{Checker, Failure, Outcome, Proof};

/// An error's code, where some data may raise it, and where all data raises it or another.
struct Hazard {
    code: Term,
    may: Term,
    must: Term,
}

impl Checker<'_> {
    /// No data makes a call raise an error. `instance` is that of the call.
    pub fn computation(&self, call: &Call, mut instance: Instance) -> Outcome<Proof> {
        let (hazards, mut solver) = (hazards(&mut instance), Solver::new(self.effort));
        let mut outcome = Ok(Proof::Symbolic);
        for Hazard { code, may, must } in hazards {
            let terms = &mut instance.terms;
            let free =
                |roots: [Term; 2]| roots.iter().flat_map(|&root| terms.free(root)).copied().collect_vec();
            let [certain, possible] = [free([must, code]), free([may, may])]
                .map(|free| free.into_iter().sorted().dedup().collect_vec());
            let settled = match solver.least(terms, must, &certain) {
                Ok(Some(witness)) => {
                    let mut evaluator = Evaluator::new(terms, &[code]);
                    certain.iter().zip(witness).for_each(|(&variable, value)| evaluator.set(variable, value));
                    let code =
                        evaluator.run().map_or(terms.range(code).min as u64, |()| evaluator.bits(code));
                    Err(self.replay(call, &instance, instance.sites.explain(code)))
                }
                Ok(None) if may == must || solver.least(terms, may, &possible) == Ok(None) => Ok(()),
                Ok(None) => {
                    let error = instance.sites.explain(terms.range(code).min as u64);
                    let which =
                        if error.labels.is_empty() { "an error".into() } else { format!("`{}`", error.code) };
                    Err(Failure::Unknown(format!("{which} may depend on the data, and is tested as it runs")))
                }
                Err(unknown) => Err(unknown),
            };
            match settled {
                Err(unknown @ Failure::Unknown(_)) => outcome = Err(unknown),
                settled => settled?,
            }
        }
        outcome
    }

    /// An error counts only at a point that the output needs, which a small run on zeros shows.
    fn replay(&self, call: &Call, instance: &Instance, error: Diagnostic) -> Failure {
        let points = instance.stages.iter().map(|stage| match stage {
            Stage::Dda(on) => places(&instance.terms, &on.vars()),
            Stage::Array(array) => array.axes.iter().map(|axis| axis.len).product(),
        });
        let forms = Layout::Tuple(call.inputs()).components();
        let size = points.chain(forms.iter().map(|(_, shape)| shape.iter().product())).max();
        let zeros = || forms.into_iter().map(|(scalar, shape)| Tensor::zeroed(scalar, shape).ok()).collect();
        let zeros: Option<Vec<Tensor>> = (size <= Some(self.effort.small)).then(zeros).flatten();
        let place = |error: &Diagnostic| error.labels.first().map(|label| label.span);
        match zeros.map(|zeros| self.interp.run(call, &zeros)) {
            Some(Ok(_)) => {
                Failure::Unknown(format!("{}, where the output of a trial run did not need it", error.title))
            }
            Some(Err(raised)) if place(&raised) == place(&error) => Failure::Refuted(raised),
            _ => Failure::Refuted(error.note("a run stops there if its output needs that value")),
        }
    }
}

fn hazards(instance: &mut Instance) -> Vec<Hazard> {
    let Instance { terms, stages, .. } = instance;
    let fault_leaf =
        |stage: &Stage| if let Stage::Dda(on) = stage { Some(on.leaves.len() - 1) } else { None };
    let mut splitter = Splitter { known: FxHashMap::default(), hazards: Vec::new() };
    for stage in stages.iter() {
        let (exists, word) = match stage {
            Stage::Dda(on) => (on.exists, on.leaves[on.leaves.len() - 1]),
            Stage::Array(array) if array.sink == Sink::Raise => (Term::TRUE, array.leaves[0]),
            Stage::Array(_) => continue,
        };
        // An error that a point only passes on is found where it starts.
        let own = terms.rewrite(&[word], |terms, term| match terms.node(term).op {
            Op::Recv(leaf) if Some(leaf) == fault_leaf(stage) => Term::ZERO,
            Op::Load(Source::Stage { stage, leaf }) if Some(leaf) == fault_leaf(&stages[stage]) => Term::ZERO,
            _ => term,
        });
        splitter.split(terms, Hazard { code: own[0], may: exists, must: exists });
    }
    splitter.hazards
}

struct Splitter {
    /// For each condition, where it is true for all data and where it is false for all data.
    known: FxHashMap<Term, [Term; 2]>,
    hazards: Vec<Hazard>,
}

impl Splitter {
    /// Takes a fault word apart at its choices.
    fn split(&mut self, terms: &mut Terms, whole: Hazard) {
        let mut words = vec![whole];
        while let Some(Hazard { code, may, must }) = words.pop() {
            let node = terms.node(code).clone();
            if let (Op::Select, &[condition, then, otherwise]) = (node.op, &node.args[..]) {
                let ([holds, fails], negated) = (self.certain(terms, condition), terms.not(condition));
                // An error that only some data raises does not hide the errors after it.
                let passes = terms.reads_data(condition) && terms.range(then).min > 0;
                let fails = if passes { terms.not(holds) } else { fails };
                for (code, taken, surely) in [(otherwise, negated, fails), (then, condition, holds)] {
                    words.push(Hazard { code, may: terms.and(may, taken), must: terms.and(must, surely) });
                }
            } else if code != Term::ZERO {
                let raised = terms.differs(code, Term::ZERO);
                let [surely, _] = self.certain(terms, raised);
                self.hazards.push(Hazard {
                    code,
                    may: terms.and(may, raised),
                    must: terms.and(must, surely),
                });
            }
        }
    }

    fn certain(&mut self, terms: &mut Terms, condition: Term) -> [Term; 2] {
        for term in
            terms.order(&[condition], |term| self.known.contains_key(&term) || terms.ty(term) != Ty::Bool)
        {
            let node = terms.node(term).clone();
            let args: Option<Vec<[Term; 2]>> =
                node.args.iter().map(|arg| self.known.get(arg).copied()).collect();
            let both = match (node.op, args.as_deref()) {
                _ if !terms.reads_data(term) => [term, terms.not(term)],
                (Op::Unary(UnOp::Not), Some(&[[holds, fails]])) => [fails, holds],
                (Op::Binary(BinOp::And), Some(&[a, b])) => [terms.and(a[0], b[0]), terms.or(a[1], b[1])],
                (Op::Binary(BinOp::Or), Some(&[a, b])) => [terms.or(a[0], b[0]), terms.and(a[1], b[1])],
                _ => [Term::FALSE; 2],
            };
            self.known.insert(term, both);
        }
        self.known[&condition]
    }
}
