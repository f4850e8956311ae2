//! The schedule: a computation as steps, each an array of lanes computed from earlier steps.
//!
//! The [`scheduler`] turns the points of a DDA into steps in the first of these ways that fits:
//! - [`small`]: a row of few points is written out as terms, which become part of whatever reads them.
//! - [`layers`]: some coordinates name the step and the rest are lanes. Each step is analysed alone.
//! - [`sweep`]: one step is repeated, with a linear function of the coordinates as its [`clock`]. A [`chart`]
//!   may first give the points better coordinates, and an [`excerpt`] spare most of its store.
//! - [`nested`]: layers, of which some are sweeps.
//! - [`levels`]: the points are listed and sorted by depth. On a GPU they may replace a [`serial`] sweep.
//!
//! Reads find their values through [`held`] for layers, and [`store`] for the others that have steps.
//!
//! [`access`] then finds the reads that are bit-linear, and [`exchange`] the steps that are comparators.
//! [`padding`] and [`rename`] make more reads bit-linear, and [`embedding`] follows the user's placement.
//! [`narrowing`] and [`restrict`] drop lanes that nothing reads, and [`tables`] works out what reads no data.
//! [`stencil`] finds the repeated steps whose reads are shifted, and [`band`] the layers.
//! [`row`] lists what the lanes of a short row do, and [`straight`] how loads move from lane to lane.
//! [`stack`] finds lines whose windows overlap, and [`selection`] has them share comparators.
//! [`untangle`] turns every comparator the same way.
//! [`gather`] finds the loads that permute the bits of the lane. [`given`] takes steps that are known already.

mod access;
mod band;
mod chart;
mod clock;
mod embedding;
mod excerpt;
mod exchange;
mod gather;
mod given;
mod held;
mod layers;
mod levels;
mod narrowing;
mod nested;
mod pace;
mod padding;
mod print;
mod rename;
mod restrict;
mod row;
mod scheduler;
mod selection;
mod serial;
mod small;
mod stack;
mod stencil;
mod step;
mod store;
mod straight;
mod sweep;
mod tables;
mod untangle;

pub use band::Band;
pub use excerpt::Excerpt;
pub use exchange::{Exchange, Idle};
pub use gather::Gather;
pub use given::Given;
pub use narrowing::{Keeps, Narrowing};
pub use row::Row;
pub use stack::Stack;
pub use stencil::{Bound, Folding, Reach, Stencil, Tap};
pub use step::{Class, Points, Read, Run, Step, Sweep, reach};
pub use straight::{Line, Straight, Strided};

use std::collections::HashMap;

use dda_abi::Scalar;
use dda_interp::Interp;
use dda_lang::hir::EmbedId;
use dda_syntax::Diagnostic;
use itertools::Itertools;

use self::scheduler::{Home, Request, Scheduler};
use crate::instance::{Instance, OnDda, Sink, Sites};
use crate::term::{Op, Source, StepId, Term, Terms};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Code of this [weight](Terms::weight) compiles in a few seconds.
pub const MOST_WEIGHT: usize = 1 << 15;

pub struct Schedule {
    pub terms: Terms,
    pub inputs: Vec<(Scalar, Vec<usize>)>,
    pub outputs: Vec<(Scalar, Vec<usize>)>,
    /// The computations on DDAs that the steps come from.
    pub ddas: Vec<OnDda>,
    /// The steps that the result needs, each after those that it reads.
    pub order: Vec<StepId>,
    pub bands: Vec<Band>,
    /// The steps that hold some lanes of another, packed together.
    pub packed: Vec<StepId>,
    steps: Vec<Step>,
    sites: Sites,
}

/// What a schedule heeds of the machine.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// No longer row is given to one thread or one block as a whole.
    pub most_row: usize,
    /// Whether one lane alone is so slow that it pays to list points, to find those that can run together.
    pub needs_lanes: bool,
    /// Whether a sweep must store whole turns, and no [`Excerpt`], so that ranks can share its lanes.
    pub whole_turns: bool,
}

impl Schedule {
    pub fn new(
        mut instance: Instance,
        interp: &Interp,
        embed: Option<EmbedId>,
        fit: Fit,
    ) -> Result<Schedule> {
        let most_row = if embed.is_some() { 0 } else { fit.most_row.min(row::MOST_LANES) };
        embed.into_iter().try_for_each(|embed| instance.embed(interp, embed))?;
        Schedule::of_stages(instance, Fit { most_row, ..fit }, Vec::new(), Vec::new())
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id.0]
    }

    /// The error that compiled code means by a fault's code.
    pub fn explain(&self, code: u64) -> Diagnostic {
        self.sites.explain(code)
    }

    /// How many steps of DDAs a run takes, not counting those that only take the input.
    pub fn steps_run(&self) -> u64 {
        let turns = |step: &Step| step.sweep.as_ref().map_or(1, |sweep| sweep.turns() - 1);
        self.order.iter().map(|&id| self.step(id)).map(|step| step.depth() as u64 * turns(step)).sum()
    }

    /// The steps that a step reads.
    pub fn sources(&self, step: &Step) -> Vec<StepId> {
        let read = |term| match self.terms.node(term).op {
            Op::Load(Source::Step { step, .. }) | Op::Lane(Source::Step { step, .. }, _) => Some(step),
            _ => None,
        };
        self.terms.subterms(&step.leaves).into_iter().filter_map(read).unique().collect()
    }

    /// How many other steps read each step that any does.
    pub fn readers(&self) -> HashMap<StepId, usize> {
        self.order
            .iter()
            .flat_map(|&id| self.sources(self.step(id)).into_iter().filter(move |&source| source != id))
            .counts()
    }

    /// The shape of the array that a load reads.
    pub fn shape(&self, source: Source) -> Vec<usize> {
        match source {
            Source::Input { tensor, .. } => self.inputs[tensor].1.clone(),
            Source::Table(id) => vec![self.terms.table(id).entries.len()],
            Source::Step { step, .. } => self.step(step).shape(),
            Source::Stage { .. } => unreachable!("a schedule reads steps, not stages"),
        }
    }

    /// Whether a load must heed its guard. A sweep writes only where it has points, and while it is read.
    pub fn has_holes(&self, source: Source) -> bool {
        store::has_holes(&self.steps, source)
    }

    /// A lane that stands for nothing reads unspecified values, which might keep it in a loop for ever.
    fn stop_idle_loops(&mut self) {
        for &id in &self.order {
            let (terms, step) = (&mut self.terms, &self.steps[id.0]);
            if terms.has_loop(&step.leaves) {
                let exists = step.exists(terms);
                self.steps[id.0] = step.with_terms(|roots| terms.looping_only_where(exists, roots));
            }
        }
    }

    fn keep_needed(&mut self) {
        let mut needed = vec![false; self.steps.len()];
        for (i, step) in self.steps.iter().enumerate().rev() {
            needed[i] |=
                step.sink != Sink::Keep && !(step.sink == Sink::Raise && step.leaves == [Term::ZERO]);
            if needed[i] && step.lanes() > 0 {
                self.sources(step).into_iter().for_each(|source| needed[source.0] = true);
                self.order.push(StepId(i));
            }
        }
        self.order.reverse();
        // The first copy of a step that is not needed itself stands in for it.
        for &id in &self.order {
            if let Some(points) = &mut self.steps[id.0].points {
                points.copy_of =
                    points.copy_of.filter(|original| std::mem::replace(&mut needed[original.0], true));
            }
        }
    }
}
