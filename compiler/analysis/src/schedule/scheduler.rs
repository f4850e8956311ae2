//! Builds a schedule stage by stage, and chooses the way in which each DDA becomes steps.

use dda_scalar::Ty;
use dda_syntax::Span;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layers::Budget;
use super::{Class, Fit, Given, Read, Result, Schedule, Step, held, levels, restrict, small, store};
use crate::instance::{Instance, OnDda, Sink, Stage, check_lanes};
use crate::logic::Prover;
use crate::term::{Op, Source, StepId, Term, Terms};

pub(super) struct Scheduler {
    pub schedule: Schedule,
    pub prover: Prover,
    /// Where the values of each stage so far have gone.
    pub homes: Vec<Home>,
    /// Each step as it was while all its reads were loads.
    pub unclassified: FxHashMap<StepId, Step>,
    /// For each axis that has been padded, the wider variable.
    pub padded_lanes: FxHashMap<Term, Term>,
    /// Steps, their packed copies, and the lanes that those hold.
    pub copies: Vec<(StepId, StepId, restrict::Cube)>,
    pub span: Span,
    pub fit: Fit,
}

pub(super) enum Home {
    Small(small::Small),
    Array(StepId),
    Layers(held::Layers),
    Sweep(store::Store),
}

/// The operands of a read of a point.
#[derive(Clone)]
pub(super) struct Request {
    pub leaf: usize,
    pub ty: Ty,
    pub guard: Term,
    pub batch: Vec<Term>,
    pub coords: Vec<Term>,
}

impl Schedule {
    pub(super) fn of_stages(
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
    pub fn resolve(&mut self, roots: &[Term]) -> Vec<Term> {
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
    pub fn serve(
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

    pub fn refine(&mut self, care: Term, roots: &[Term]) -> Vec<Term> {
        self.prover.refine(&mut self.schedule.terms, care, roots)
    }

    /// How many values each coordinate can take.
    pub fn bounding_box(&self, on: &OnDda) -> Vec<usize> {
        on.coords.iter().map(|coord| self.schedule.terms.range(coord.var).count()).collect()
    }

    /// Undoes the adding of the steps from `first` on.
    pub fn forget_steps(&mut self, first: usize) {
        self.schedule.steps.truncate(first);
        self.forget_copies(first);
    }

    pub fn add_step(&mut self, step: Step) -> StepId {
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

    pub fn add_step_as_it_reads(&mut self, mut step: Step) -> StepId {
        if step.sweep.is_none() {
            self.unclassified.insert(StepId(self.schedule.steps.len()), step.clone());
            self.classify(&mut step);
        }
        self.schedule.steps.push(step);
        StepId(self.schedule.steps.len() - 1)
    }
}
