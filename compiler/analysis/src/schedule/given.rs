//! Schedules steps that were found before: those of a larger schedule, cut down to some of their lanes.
//!
//! Each comes as an array whose reads are all loads, and is classified afresh.

use itertools::Itertools;

use super::restrict::Cube;
use super::{Class, Fit, Home, Points, Read, Result, Schedule, Scheduler, Step, Sweep};
use crate::instance::{Array, Instance, OnDda};
use crate::term::{Op, Source, StepId, Term};

/// What makes an array a step of a DDA.
#[derive(Clone)]
pub struct Given {
    /// An index into the DDAs.
    pub dda: usize,
    /// False for a lane whose value nothing uses.
    pub exists: Term,
    /// Whether its last axis is to be padded to a power of two.
    pub padded: bool,
    /// Whether it is a packed copy of some lanes of another step, which wider steps look up as a table.
    pub packed: bool,
    /// If it is repeated. It reads its earlier turns as its own stage, and gets no stencil.
    pub sweep: Option<Box<Sweep>>,
}

impl Schedule {
    /// `given` says for each stage what step it is, if any. The plan checker cannot follow such steps.
    pub fn of_steps(instance: Instance, ddas: Vec<OnDda>, given: Vec<Option<Given>>) -> Result<Schedule> {
        Schedule::of_stages(instance, Fit::default(), ddas, given)
    }
}

impl Scheduler {
    pub(super) fn add_given(
        &mut self,
        array: Array,
        Given { dda, exists, padded, packed, sweep }: Given,
    ) -> Home {
        self.homes.push(Home::Array(StepId(self.schedule.steps.len())));
        let leaves = self.resolve(&array.leaves);
        self.homes.pop();
        let leaves = if sweep.is_some() { leaves } else { self.refine(exists, &leaves) };

        let terms = &self.schedule.terms;
        let read = |load: Term| match terms.node(load) {
            node if matches!(node.op, Op::Load(Source::Step { .. })) => {
                Some(Read { branch: Term::ZERO, guard: node.args[0], load })
            }
            _ => None,
        };
        let reads = terms.subterms(&leaves).into_iter().filter_map(read).collect_vec();
        let points = Points { dda, batch: Vec::new(), coords: Vec::new(), exists, reads, copy_of: None };
        let mut step = Step { points: Some(points), ..Step::new(array.axes, leaves, array.sink) };
        if let Some(sweep) = sweep {
            (step.sweep, step.class) =
                (Some(Sweep { stencil: None, ..*sweep }), Class::General("it is repeated"));
        }
        let padded = if padded { self.padded(&step) } else { None };
        let id = self.add_step(padded.unwrap_or(step));
        self.copies.extend(packed.then_some((id, id, Cube::default())));
        Home::Array(id)
    }
}
