//! The passes above those of one process, and the plan of ranks for reading.

use dda_analysis::Schedule;
use dda_mpi::Op;
use dda_plan::{Machine, Report, Split};
use dda_spread::{Local, MOST_RANKS, Network, Spread};

use crate::lower::{Lowered, Task};
use crate::{Computation, Error, Options, Plan, Result, Summary, Target};

impl Task<'_> {
    pub(super) fn spread(&self, options: &Options, ranks: usize) -> Result<Spread> {
        if !(1..=MOST_RANKS).contains(&ranks) {
            return Err(Error::Usage(format!(
                "{ranks} ranks cannot be planned for: the limit is 1 to {MOST_RANKS}"
            )));
        }
        let instance = self.instance()?;
        if ranks == 1 {
            return Ok(Spread::alone(&instance, ranks, None));
        }
        if let Some(spread) = Spread::of_rows(&instance, ranks) {
            return Ok(spread);
        }
        // The split into blocks gives no row to a thread or a block as a whole.
        match self.schedule(None, &Options { split: Split::Blocks, ..options.clone() }) {
            Ok(mut schedule) => {
                schedule.untangle();
                Ok(Spread::of_steps(&instance, &schedule, ranks))
            }
            Err(_) => {
                let why = "it runs on rank 0 alone: its steps are past a limit, and only the few points that the result needs can be written out";
                self.schedule(None, options).map(|_| Spread::alone(&instance, ranks, Some(why.into())))
            }
        }
    }

    /// The kernels of one part of a task.
    pub(super) fn lower_part(
        &self,
        spread: &Spread,
        local: Local,
        machine: Machine,
        options: &Options,
    ) -> Result<Lowered> {
        let schedule =
            match local {
                Local::Whole => return self.lower_for(machine, options),
                // Once there are steps, they have followed the embedding.
                Local::Stages(instance) => {
                    Task { embed: self.embed.filter(|_| spread.steps.is_none()), ..self.clone() }
                        .schedule_of(instance, Some(machine), options)?
                }
                Local::Steps(instance, ddas, given) => {
                    let mut schedule = Schedule::of_steps(instance, ddas, given)
                        .map_err(|error| self.program.error(error))?;
                    if options.split == Split::Fused {
                        schedule.untangle();
                    }
                    schedule
                }
            };
        let compiled = dda_plan::compile(&schedule, &options.for_planner(machine));
        Ok(Lowered {
            compiled: compiled.map_err(|error| Error::Usage(error.to_string()))?,
            schedule,
            checked: None,
        })
    }
}

impl Computation<'_> {
    /// Plans for so many ranks, with no data and no MPI. The summary has the kernels of rank 0.
    pub fn plan_ranks(
        mut self,
        options: &Options,
        batch: Option<usize>,
        ranks: usize,
        network: Network,
    ) -> Result<(Summary, dda_spread::Report)> {
        let (assumed, options) = (self.settle_without_data()?, options.of_a_rank()?);
        let task = self.with_rows(batch, &options)?.0;
        let machine = Plan::new(task.clone(), &options, Vec::new())?.hardware.model();
        let spread = task.spread(&options, ranks)?;
        let mut report = Report {
            kernels: Vec::new(),
            in_place: false,
            scratch_bytes: 0,
            embedding: None,
            ways: Default::default(),
        };
        for op in &spread.plan.ops {
            let times = if let Op::Repeat(repeat) = op { repeat.times } else { 1 };
            for (number, part) in spread.plan.tasks(op, 0) {
                let Some(local) = spread.local(number, part) else { continue };
                let Lowered { schedule, compiled, .. } =
                    task.lower_part(&spread, local, machine, &options)?;
                let mut own = compiled.report(&schedule);
                own.kernels.iter_mut().for_each(|kernel| kernel.repeat = kernel.repeat.saturating_mul(times));
                report.kernels.append(&mut own.kernels);
                report.ways.extend(own.ways);
                report.scratch_bytes = report.scratch_bytes.max(own.scratch_bytes);
            }
        }
        let summary = Summary {
            computation: task.name().into(),
            target: Target::Mpi,
            types: task.types(),
            assumed,
            sizes: task.sizes(),
            batch: task.call.batch.clone(),
            report,
            checked: None,
            tuned: None,
        };
        Ok((summary, spread.report(network)))
    }
}
