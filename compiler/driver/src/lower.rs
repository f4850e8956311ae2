//! The compiler's passes, in order.

use std::hash::{Hash, Hasher};

use dda_analysis::schedule::Fit;
use dda_analysis::{Instance, Schedule};
use dda_interp::{Call, Interp};
use dda_lang::hir::{Body, EmbedId};
use dda_plan::{Compiled, Machine, Split};
use dda_plan_check::{Checked, Finding, Kind};

use crate::backend::Hardware;
use crate::{Error, Options, Program, Result};

/// A computation with everything fixed but its data.
#[derive(Clone)]
pub struct Task<'p> {
    pub program: &'p Program,
    pub call: Call,
    pub embed: Option<EmbedId>,
}

/// Two tasks hash alike if they are the same call, in programs whose every file has the same text.
impl Hash for Task<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Vec::from_iter(self.program.sources.texts()), &self.call, self.embed).hash(state);
    }
}

/// A computation as kernels, with the schedule that explains them.
pub struct Lowered {
    pub schedule: Schedule,
    pub compiled: Compiled,
    /// If the plan checker was asked: what it confirmed, or that the plan is too large for it.
    pub checked: Option<std::result::Result<Checked, Finding>>,
}

impl Task<'_> {
    pub fn instance(&self) -> Result<Instance> {
        let hir = &self.program.module.program;
        Instance::new(&Interp::new(hir), hir, &self.call).map_err(|error| self.program.error(error))
    }

    /// Whether it is a pipeline that is past a limit of what can be written out as stages.
    pub fn needs_host(&self) -> bool {
        self.why_hosted().is_some()
    }

    /// What that limit's error would say.
    pub fn why_hosted(&self) -> Option<String> {
        let Body::Pipeline(_) = self.program.module.program[self.call.compute].body else { return None };
        let Err(Error::Program(mut errors)) = self.instance() else { return None };
        Some(errors.list.swap_remove(0)).filter(|error| error.code == "limit").map(|error| error.title)
    }

    /// With no machine, it is for ranks to share.
    pub fn schedule(&self, machine: Option<Machine>, options: &Options) -> Result<Schedule> {
        self.schedule_of(self.instance()?, machine, options)
    }

    /// The schedule of its instance, or of a part of that.
    pub fn schedule_of(
        &self,
        instance: Instance,
        machine: Option<Machine>,
        options: &Options,
    ) -> Result<Schedule> {
        let interp = Interp::new(&self.program.module.program);
        let most_row = match (options.split, options.tile_bits) {
            (Split::Blocks, _) => 0,
            (Split::Fused, bits) => bits.and_then(|bits| 1usize.checked_shl(bits)).unwrap_or(usize::MAX),
        };
        let fit = Fit {
            most_row,
            needs_lanes: matches!(machine, Some(Machine::Gpu(_))),
            whole_turns: machine.is_none(),
        };
        let mut schedule =
            Schedule::new(instance, &interp, self.embed, fit).map_err(|error| self.program.error(error))?;
        if options.split == Split::Fused {
            schedule.untangle();
        }
        Ok(schedule)
    }

    pub fn lower(&self, hardware: &Hardware, options: &Options) -> Result<Lowered> {
        self.lower_for(hardware.model(), options)
    }

    pub fn lower_for(&self, machine: Machine, options: &Options) -> Result<Lowered> {
        let schedule = self.schedule(Some(machine), options)?;
        let compiled = dda_plan::compile(&schedule, &options.for_planner(machine))
            .map_err(|error| Error::Usage(error.to_string()))?;
        let mut checked = None;
        if options.check_plan {
            match dda_plan_check::check(&Interp::new(&self.program.module.program), &schedule, &compiled.plan)
            {
                Err(finding) if finding.kind != Kind::TooLarge => {
                    return Err(Error::Bug(format!("the plan is wrong: {finding}")));
                }
                outcome => checked = Some(outcome),
            }
        }
        Ok(Lowered { schedule, compiled, checked })
    }
}

impl Options {
    pub(crate) fn for_planner(&self, machine: Machine) -> dda_plan::Options {
        let Options { block, split, tile_bits, register_bits, no_early_exit, .. } = *self;
        dda_plan::Options { machine, block, split, tile_bits, register_bits, early_exit: !no_early_exit }
    }
}
