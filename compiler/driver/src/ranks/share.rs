//! One rank's share of a computation, compiled.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use dda_abi::{RunError, Tensor};
use dda_data::PartialInput;
use dda_mpi::{Loan, Outcome, Pool, Ranks, Reduction};
use dda_spread::{Local, Spread};
use itertools::Itertools;

use super::files::{Parts, read_part};
use super::worker::Worker;
use super::{Spent, agree};
use crate::executable::median;
use crate::lower::Task;
use crate::{Backend, Error, Measured, Result};

pub struct Share<'p> {
    task: Task<'p>,
    ranks: Ranks,
    plan: dda_mpi::Plan,
    /// As [`Spread::steps`].
    steps: Option<u64>,
    worker: Worker,
}

impl<'p> Share<'p> {
    pub fn new(task: &Task<'p>, backend: &Backend) -> Result<Self> {
        let ranks = backend.ranks().expect("the back end has ranks");
        let options = backend.options();
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((task, options.no_early_exit));
        if ranks.reduce(Reduction::Least, digest as i64) != ranks.reduce(Reduction::Greatest, digest as i64) {
            return Err(Error::Data(
                "the ranks were not all given the same program, options and shapes of data".into(),
            ));
        }
        agree(ranks, Share::compile(task, backend, ranks))
    }

    fn compile(task: &Task<'p>, backend: &Backend, ranks: &Ranks) -> Result<Self> {
        let (options, hardware) =
            (backend.options(), backend.hardware.as_ref().expect("a rank has hardware"));
        let (spread, mut worker) = (task.spread(options, ranks.count())?, Worker::new(hardware.clone()));
        let spent = spread.plan.spent_inputs();
        for piece @ (number, part) in
            spread.plan.ops.iter().flat_map(|op| spread.plan.tasks(op, ranks.rank()))
        {
            let built = match spread.local(number, part) {
                None => None,
                Some(Local::Whole) => Some(task.build_tuned(hardware, options)?.0),
                Some(local) => {
                    let lower = || task.lower_part(&spread, local, hardware.model(), options);
                    hardware.build((task, ranks.count(), piece), options, lower, |_| true)?
                }
            };
            match built {
                Some(built) => worker.add(piece, built, &spent[&number])?,
                None => worker.add_empty(piece, spread.output_count(number)),
            }
        }
        let Spread { mut plan, steps, .. } = spread;
        if options.no_early_exit {
            plan.run_every_step();
        }
        Ok(Share { task: task.clone(), ranks: ranks.clone(), plan, steps, worker })
    }

    /// Takes whole inputs, and gives every rank the whole result.
    pub fn measure(&mut self, inputs: Vec<Tensor>, repeat: Option<NonZeroUsize>) -> Result<Measured> {
        let (outputs, spent) = self.run(&inputs.into_iter().map(PartialInput::from).collect_vec(), repeat)?;
        let outputs =
            outputs.iter().map(|parts| Ok::<_, Error>(parts.gather(&self.ranks, true)?.expect("all get it")));
        Ok(Measured { outputs: outputs.try_collect()?, time: spent.time, steps_run: spent.steps_run })
    }

    /// Runs once; or so many times after a warm-up, reading the inputs anew for each.
    pub(super) fn run(
        &mut self,
        inputs: &[PartialInput],
        repeat: Option<NonZeroUsize>,
    ) -> Result<(Vec<Parts>, Spent)> {
        let (mut pool, mut last) = (Pool::default(), Outcome::default());
        let time = median(repeat, || {
            pool.give(std::mem::take(&mut last.outputs).into_iter().flatten());
            let time;
            (last, time) = self.run_once(inputs, &mut pool)?;
            Ok::<_, Error>(time)
        })?;
        let steps_run = match self.steps {
            Some(steps) => steps - last.skipped_steps,
            None => self.ranks.reduce(Reduction::Greatest, self.worker.steps_run as i64) as u64,
        };
        let data_bytes = self.ranks.reduce(Reduction::Greatest, pool.most_held() as i64) as u64;
        let forms = self.task.call.output().components();
        let each = itertools::izip!(forms, &self.plan.outputs, last.outputs).map(
            |((scalar, shape), column, own)| {
                Parts::new(scalar, shape, column.map(|column| self.plan.layout(column)), own)
            },
        );
        Ok((each.collect(), Spent { time, steps_run, sent: last.sent, data_bytes }))
    }

    fn run_once(&mut self, inputs: &[PartialInput], pool: &mut Pool) -> Result<(Outcome, Duration)> {
        let Share { task, ranks, plan, worker, .. } = self;
        let read = |&(tensor, column): &(usize, _)| -> Result<Vec<Loan>> {
            let layout = plan.layout(column);
            layout.parts_of(ranks.rank()).map(|part| read_part(&inputs[tensor], layout, part, pool)).collect()
        };
        let parts = agree(ranks, plan.inputs.iter().map(read).collect())?;
        worker.steps_run = 0;
        let start = Instant::now();
        match dda_mpi::execute(plan, ranks, worker, parts, pool) {
            Err(RunError::Fault(code)) => Err(task.program.error(task.instance()?.sites.explain(code))),
            outcome => Ok((outcome?, start.elapsed())),
        }
    }
}
