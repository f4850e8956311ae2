//! Runs a case on every target, and compares each with the interpreter.

use std::collections::BTreeSet;

use dda::{Backend, Error, Options, Program, Scalar, Target, Tensor};
use serde::{Deserialize, Serialize};

use super::Case;
use super::values::Arithmetic;

/// The errors that partial arithmetic can raise. Where several points raise one, targets may name any.
const RAISED: [&str; 2] = ["division-by-zero", "index-out-of-range"];

#[derive(Serialize, Deserialize)]
pub struct Passed {
    /// The ways in which the plans ran its steps, and what else it tried.
    pub reached: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The index of the choice under which it failed, unless it failed before any.
    pub choice: Option<usize>,
    /// What must stay the same as the case shrinks.
    pub kind: String,
    pub detail: String,
}

impl Case {
    /// What the simulator runs, a GPU runs too if there is one.
    pub fn judge(&self) -> Result<Passed, Failure> {
        let (program, expected) = self.interpreted().map_err(|error| refusal(None, &error))?;
        let mut reached = BTreeSet::from_iter(expected.is_none().then(|| "an error raised".into()));
        for (index, options) in self.choices.iter().enumerate() {
            let refused = |error| refusal(Some(index), &error);
            if options.target == Target::Sim {
                reached.extend(self.check_plan(&program, options).map_err(refused)?);
            }
            let real =
                (options.target == Target::Sim).then(|| Options { target: Target::Cuda, ..options.clone() });
            for options in [options.clone()].into_iter().chain(real) {
                let target = options.target.name();
                let found = match self.outcome(&program, options) {
                    Err(Error::Unavailable(_)) => continue,
                    found => found.map_err(refused)?,
                };
                if let Some(detail) = self.difference(&expected, &found) {
                    return Err(Failure { choice: Some(index), kind: format!("{target} differs"), detail });
                }
                reached.insert(format!("run on {target}"));
            }
        }
        Ok(Passed { reached })
    }

    /// The same on so many ranks, under the choices for a CPU.
    pub fn judge_on_ranks(&self, count: usize) -> Result<Passed, Failure> {
        let (program, expected) = self.interpreted().map_err(|error| refusal(None, &error))?;
        let options =
            self.choices.iter().find(|options| options.target == Target::Cpu).cloned().unwrap_or_default();
        let each = |ranks| self.outcome_on(&program, &Backend::on_ranks(ranks, options.clone())?);
        for found in dda::ranks::threads(count, dda::STACK_BYTES, each) {
            if let Some(detail) = self.difference(&expected, &found.map_err(|error| refusal(None, &error))?) {
                return Err(Failure { choice: None, kind: format!("mpi on {count} ranks differs"), detail });
            }
        }
        Ok(Passed { reached: [format!("run on {count} ranks")].into() })
    }

    /// The program, and its outcome in the interpreter.
    fn interpreted(&self) -> dda::Result<(Program, Option<Vec<Tensor>>)> {
        let program = Program::from_source("generated.dda", &self.source)?;
        let interpreter = Options { target: Target::Interp, no_cache: true, ..Options::default() };
        let expected = self.outcome(&program, interpreter)?;
        Ok((program, expected))
    }

    /// Takes a plan through the plan checker, and gives what it reaches. A CPU's is checked as it is compiled.
    fn check_plan(&self, program: &Program, options: &Options) -> dda::Result<Vec<String>> {
        let options = Options { check_plan: true, ..options.clone() };
        let summary = match program.computation(Some("main"))?.plan_for(&options, &self.inputs)?.summary() {
            // If it is past any other limit, running it says so.
            Err(Error::Program(errors)) if ["limit", "not-static"].contains(&errors.list[0].code) => {
                return Ok(vec!["hosted".into()]);
            }
            summary => summary?,
        };
        let others = [
            (summary.checked.is_some_and(|verdict| verdict.starts_with("checked")), "plan checked"),
            (summary.report.embedding.is_some(), "embedded"),
            (!summary.batch.is_empty(), "batched"),
        ];
        let others = others.into_iter().filter_map(|(holds, name)| holds.then_some(name));
        Ok(summary.report.ways.into_iter().chain(others).map(Into::into).collect())
    }

    /// The result, or `None` for an error that the program is entitled to raise.
    fn outcome(&self, program: &Program, options: Options) -> dda::Result<Option<Vec<Tensor>>> {
        self.outcome_on(program, &Backend::open(options)?)
    }

    fn outcome_on(&self, program: &Program, backend: &Backend) -> dda::Result<Option<Vec<Tensor>>> {
        let mut executable = program.computation(Some("main"))?.compile(backend, &self.inputs)?;
        if backend.options().target == Target::Cpu {
            executable.check_quickly()?;
        }
        match executable.run(self.inputs.clone()) {
            Err(Error::Program(errors))
                if self.arithmetic == Arithmetic::Partial && RAISED.contains(&errors.list[0].code) =>
            {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn difference(&self, expected: &Option<Vec<Tensor>>, found: &Option<Vec<Tensor>>) -> Option<String> {
        let (expected, found) = match (expected, found) {
            _ if expected == found => return None,
            (Some(expected), Some(found)) => (expected, found),
            (Some(_), _) => return Some("it raises an error, and the interpreter does not".into()),
            (None, _) => return Some("the interpreter raises an error, and it does not".into()),
        };
        let forms =
            |tensors: &[Tensor]| Vec::from_iter(tensors.iter().map(|it| (it.scalar(), it.shape().to_vec())));
        if forms(expected) != forms(found) {
            return Some(format!("the result is {:?}, and should be {:?}", forms(found), forms(expected)));
        }
        expected.iter().zip(found).enumerate().find_map(|(output, (expected, found))| {
            let part = expected.scalar().complex_part().unwrap_or(expected.scalar());
            let pairs = expected.bytes().chunks(part.bytes()).zip(found.bytes().chunks(part.bytes()));
            let (index, (expected, found)) = pairs.enumerate().find(|(_, (a, b))| !self.alike(part, a, b))?;
            Some(format!("number {index} of output {output} has the bytes {found:02x?}, and should have {expected:02x?}"))
        })
    }

    /// Rounded arithmetic keeps every value within about 1 of zero.
    fn alike(&self, scalar: Scalar, a: &[u8], b: &[u8]) -> bool {
        let single = |bytes: &[u8]| f32::from_le_bytes(bytes.try_into().expect("four bytes"));
        let double = |bytes: &[u8]| f64::from_le_bytes(bytes.try_into().expect("eight bytes"));
        match (self.arithmetic, scalar) {
            (Arithmetic::Rounded, Scalar::F32) => (single(a) - single(b)).abs() < 1e-4,
            (Arithmetic::Rounded, Scalar::F64) => (double(a) - double(b)).abs() < 1e-12,
            _ => a == b,
        }
    }
}

fn refusal(choice: Option<usize>, error: &Error) -> Failure {
    let detail = error.to_string();
    let words = detail
        .lines()
        .next()
        .unwrap_or_default()
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() > 1);
    Failure { choice, kind: Vec::from_iter(words.take(7)).join(" "), detail }
}
