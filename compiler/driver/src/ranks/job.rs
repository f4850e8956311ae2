//! A computation from files to files.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use dda_data::PartialInput;
use dda_mpi::{Layout, Pool, Ranks, Sent};
use itertools::Itertools;

use super::files::{Parts, write};
use super::{Share, agree};
use crate::{Backend, Cache, Computation, Error, Executable, Result};

/// A computation that is compiled for the ranks of a back end, with its inputs.
pub struct Job<'p> {
    ranks: Ranks,
    /// Those that arguments give are among them.
    inputs: Vec<PartialInput>,
    outputs: usize,
    code: Code<'p>,
}

enum Code<'p> {
    Spread(Box<Share<'p>>),
    /// A pipeline that cannot be written out as steps. Every rank follows it with whole arrays, and each
    /// computation that it calls is spread.
    Hosted(Box<Executable<'p>>),
}

/// What a run took.
#[derive(Clone, Copy, Debug)]
pub struct Spent {
    /// From every rank having its part of the inputs, to every rank having its part of the result.
    pub time: Duration,
    pub steps_run: u64,
    /// Nothing is counted in a pipeline that the interpreter follows.
    pub sent: Sent,
    /// The most host memory that any rank has held for arrays, with halos and scratch. It is 0 in such a pipeline.
    pub data_bytes: u64,
}

impl<'p> Computation<'p> {
    /// Compiles this rank's share. There is an input for each component of each parameter that has no argument.
    pub fn job(self, backend: &Backend, inputs: Vec<PartialInput>) -> Result<Job<'p>> {
        let ranks =
            backend.ranks().ok_or_else(|| Error::Usage("a job needs a back end with ranks".into()))?;
        let forms = inputs.iter().map(|input| (input.scalar, input.shape.clone())).collect_vec();
        let (task, fixed) = agree(ranks, self.with_forms(backend.options(), &forms))?;
        let check = || task.check_once(&Cache::under(backend.options())?);
        agree(ranks, if ranks.rank() == 0 { check() } else { Ok(()) })?;

        let mut given = inputs.into_iter();
        let inputs =
            fixed.into_iter().filter_map(|fixed| fixed.map(PartialInput::from).or_else(|| given.next()));
        let (inputs, outputs) = (inputs.collect_vec(), task.call.result.components().len());
        let code = match Share::new(&task, backend) {
            Err(_) if task.needs_host() => {
                Code::Hosted(Executable::new(task, backend, vec![None; inputs.len()])?.into())
            }
            share => Code::Spread(share?.into()),
        };
        Ok(Job { ranks: ranks.clone(), inputs, outputs, code })
    }
}

impl Job<'_> {
    /// The number of components in the result.
    pub fn output_count(&self) -> usize {
        self.outputs
    }

    /// Runs once; or, with `repeat`, so many times after a warm-up, and gives the median time. Then it writes
    /// a file for each component, all or none; `-` is standard output.
    pub fn run(&mut self, outputs: &[PathBuf], repeat: Option<NonZeroUsize>) -> Result<Spent> {
        if outputs.len() != self.outputs {
            return Err(Error::Usage(format!(
                "the result has {} components, and {} files",
                self.outputs,
                outputs.len()
            )));
        }
        let (ranks, inputs) = (&self.ranks, &self.inputs);
        let (arrays, spent) = match &mut self.code {
            Code::Spread(share) => share.run(inputs, repeat)?,
            Code::Hosted(executable) => {
                let whole = agree(ranks, inputs.iter().map(|input| Ok(input.whole()?)).collect())?;
                let measured = executable.measure(whole, repeat)?;
                let on_first = |output: &dda_abi::Tensor| {
                    let own =
                        (ranks.rank() == 0).then(|| Pool::default().copy(output.bytes())).transpose()?;
                    let layout = Layout::whole(output.shape(), 1);
                    Ok(Parts::new(output.scalar(), output.shape().into(), Some(&layout), Vec::from_iter(own)))
                };
                let spent = Spent {
                    time: measured.time,
                    steps_run: measured.steps_run,
                    sent: Sent::default(),
                    data_bytes: 0,
                };
                (agree(ranks, measured.outputs.iter().map(on_first).collect())?, spent)
            }
        };
        write(ranks, outputs, &arrays).map(|()| spent)
    }
}
