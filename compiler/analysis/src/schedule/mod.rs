//! The schedule: a computation as steps, each an array of lanes computed from earlier steps.
//!
//! The points of a DDA become steps in the first of these ways that fits:
//! - [`small`]: a row of few points is written out as terms, which become part of whatever reads them.
//! - [`layers`]: some coordinates name the step and the rest are lanes. Each step is analysed alone.
//! - [`sweep`]: one step is repeated, with a linear function of the coordinates as its [`clock`]. A [`chart`]
//!   may first give the points better coordinates.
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
use dda_scalar::Ty;
use dda_syntax::{Diagnostic, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::layers::Budget;
use crate::instance::{Instance, OnDda, Sink, Sites, Stage, check_lanes};
use crate::logic::Prover;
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

    fn of_stages(
        instance: Instance,
        fit: Fit,
        ddas: Vec<OnDda>,
        given: Vec<Option<Given>>,
    ) -> Result<Schedule> {
        let Instance { terms, inputs, outputs, stages, sites, span } = instance;
        let schedule = Schedule {
            terms,
            inputs,
            outputs,
            ddas,
            order: Vec::new(),
            bands: Vec::new(),
            packed: Vec::new(),
            steps: Vec::new(),
            sites,
        };
        let mut scheduler = Scheduler {
            schedule,
            prover: Prover::default(),
            homes: Vec::new(),
            unclassified: FxHashMap::default(),
            padded_lanes: FxHashMap::default(),
            copies: Vec::new(),
            span,
            fit,
        };
        let loads = scheduler.stage_loads(&stages);
        let mut given = given.into_iter();
        for (stage, loads) in stages.into_iter().zip(loads) {
            let home = match (stage, given.next().flatten()) {
                (Stage::Array(array), Some(given)) => scheduler.add_given(array, given),
                (stage, _) => scheduler.add_stage(stage, &loads)?,
            };
            scheduler.homes.push(home);
        }
        scheduler.schedule.packed = scheduler.copies.iter().map(|&(_, copy, _)| copy).collect();
        scheduler.schedule.keep_needed();
        scheduler.absorb_shuffles();
        scheduler.list_rows();
        scheduler.schedule.stop_idle_loops();
        scheduler.schedule.straighten();
        scheduler.find_bands();
        scheduler.find_gathers();
        Ok(scheduler.schedule)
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

struct Scheduler {
    schedule: Schedule,
    prover: Prover,
    /// Where the values of each stage so far have gone.
    homes: Vec<Home>,
    /// Each step as it was while all its reads were loads.
    unclassified: FxHashMap<StepId, Step>,
    /// For each axis that has been padded, the wider variable.
    padded_lanes: FxHashMap<Term, Term>,
    /// Steps, their packed copies, and the lanes that those hold.
    copies: Vec<(StepId, StepId, restrict::Cube)>,
    span: Span,
    fit: Fit,
}

enum Home {
    Small(small::Small),
    Array(StepId),
    Layers(held::Layers),
    Sweep(store::Store),
}

/// The operands of a read of a point.
#[derive(Clone)]
struct Request {
    leaf: usize,
    ty: Ty,
    guard: Term,
    batch: Vec<Term>,
    coords: Vec<Term>,
}

impl Scheduler {
    /// For each stage, the loads by which later ones read it.
    fn stage_loads(&self, stages: &[Stage]) -> Vec<Vec<Term>> {
        let roots = stages.iter().flat_map(|stage| match stage {
            Stage::Array(array) => &array.leaves,
            Stage::Dda(on) => &on.leaves,
        });
        let mut loads = vec![Vec::new(); stages.len()];
        for term in self.schedule.terms.subterms(&roots.copied().collect_vec()) {
            if let Op::Load(Source::Stage { stage, .. }) = self.schedule.terms.node(term).op {
                loads[stage].push(term);
            }
        }
        loads
    }

    fn add_stage(&mut self, stage: Stage, loads: &[Term]) -> Result<Home> {
        let mut on = match stage {
            Stage::Array(array) => {
                check_lanes(array.axes.iter().map(|axis| axis.len), self.span)?;
                if let Some(step) = self.small_array(&array) {
                    return Ok(Home::Array(step));
                }
                let leaves = self.resolve(&array.leaves);
                let leaves = self.refine(Term::TRUE, &leaves);
                return Ok(Home::Array(self.add_step(Step::new(array.axes, leaves, array.sink))));
            }
            Stage::Dda(on) => *on,
        };
        let unresolved = on.leaves;
        on.leaves = self.resolve(&unresolved);
        let wanted = loads
            .iter()
            .map(|&load| self.schedule.terms.node(load).args[1 + on.batch.len()..].to_vec())
            .unique()
            .collect_vec();
        self.schedule.ddas.push(on.clone());

        if let Some(home) = self.small(&on, &unresolved, &wanted)? {
            return Ok(home);
        }
        // Many steps that each need a kernel of their own compile slowly, so one repeated step is better.
        let first = self.schedule.steps.len();
        if let Some(layers) = self.layers(&on, &wanted, Budget::FEW_KERNELS)? {
            return Ok(self.sweep_instead(&on, &wanted, first).map_or(Home::Layers(layers), Home::Sweep));
        }
        if let Some(store) = self.sweep(&on, &wanted)? {
            if let Some(listed) = self.levels_instead(&on, store.step)? {
                return Ok(Home::Sweep(listed));
            }
            return Ok(self.layers_instead(&on, &wanted, first)?.unwrap_or(Home::Sweep(store)));
        }
        let budget = if self.can_list(&on) { Budget::MANY_KERNELS } else { Budget::UNLIMITED };
        if (on.placement.is_some() || self.bounding_box(&on).iter().product::<usize>() > levels::QUICK)
            && let Some(layers) = self.layers(&on, &wanted, budget)?
        {
            return Ok(Home::Layers(layers));
        }
        if on.placement.is_none()
            && let Some(layers) = self.nested(&on, &wanted, budget)?
        {
            return Ok(Home::Layers(layers));
        }
        self.levels(&on, self.list(&on)?).map(Home::Sweep)
    }

    /// Replaces each read of a stage by reads of its steps.
    fn resolve(&mut self, roots: &[Term]) -> Vec<Term> {
        self.store_small(roots);
        let Scheduler { schedule, prover, homes, .. } = self;
        let steps = &schedule.steps;
        schedule.terms.rewrite(roots, |terms, term| {
            let node = terms.node(term).clone();
            let Op::Load(Source::Stage { stage, leaf }) = node.op else { return term };
            let (ty, guard, index) = (node.ty, node.args[0], &node.args[1..]);
            let request = |coords: usize| {
                let (batch, coords) = index.split_at(index.len() - coords);
                Request { leaf, ty, guard, batch: batch.to_vec(), coords: coords.to_vec() }
            };
            match &homes[stage] {
                Home::Array(step) => terms.load(Source::Step { step: *step, leaf }, ty, guard, index),
                Home::Layers(layers) => {
                    layers.read(terms, prover, steps, Term::TRUE, &request(layers.coords())).0
                }
                Home::Small(small) => small.read(terms, &request(small.coords())),
                Home::Sweep(store) => store.read_if_there(terms, request(store.coords())),
            }
        })
    }

    /// The leaves of a DDA's point with each `Recv` replaced by what `serve` gives, and the reads made.
    fn serve(
        terms: &mut Terms,
        on: &OnDda,
        leaves: &[Term],
        mut serve: impl FnMut(&mut Terms, &Request) -> (Term, Vec<Term>),
    ) -> (Vec<Term>, Vec<Read>) {
        let mut reads = Vec::new();
        let leaves = terms.rewrite(leaves, |terms, term| {
            let node = terms.node(term).clone();
            let Op::Recv(leaf) = node.op else { return term };
            let batch = on.batch_vars();
            let (value, loads) = serve(
                terms,
                &Request { leaf, ty: node.ty, guard: node.args[1], batch, coords: node.args[2..].to_vec() },
            );
            reads.extend(Read::all(terms, node.args[0], loads));
            value
        });
        (leaves, reads)
    }

    fn refine(&mut self, care: Term, roots: &[Term]) -> Vec<Term> {
        self.prover.refine(&mut self.schedule.terms, care, roots)
    }

    /// How many values each coordinate can take.
    fn bounding_box(&self, on: &OnDda) -> Vec<usize> {
        on.coords.iter().map(|coord| self.schedule.terms.range(coord.var).count()).collect()
    }

    /// Undoes the adding of the steps from `first` on.
    fn forget_steps(&mut self, first: usize) {
        self.schedule.steps.truncate(first);
        self.forget_copies(first);
    }

    fn add_step(&mut self, step: Step) -> StepId {
        let id = self.add_step_as_it_reads(step.clone());
        if step.sweep.is_some()
            || !matches!(self.schedule.step(id).class, Class::General(_) | Class::Narrowing(_))
        {
            return id;
        }
        // The copies must come before their reader. The step as first added is then read by nothing.
        let Some(thinner) = self.reading_less(&step) else { return id };
        self.schedule.steps[id.0].sink = Sink::Keep;
        self.add_step_as_it_reads(thinner)
    }

    fn add_step_as_it_reads(&mut self, mut step: Step) -> StepId {
        if step.sweep.is_none() {
            self.unclassified.insert(StepId(self.schedule.steps.len()), step.clone());
            self.classify(&mut step);
        }
        self.schedule.steps.push(step);
        StepId(self.schedule.steps.len() - 1)
    }
}
