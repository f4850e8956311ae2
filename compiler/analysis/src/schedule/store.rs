//! Reads of a sweep's values, which lie where its clock and its lanes put them, with holes between.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::chart::Chart;
use super::{Request, Schedule, Step};
use crate::instance::OnDda;
use crate::term::{Op, Range, Source, StepId, Term, Terms};

/// Where a repeated step keeps the value of each point.
pub(super) struct Store {
    pub step: StepId,
    /// The DDA's coordinates, and the index of their point's value after the batch index.
    pub coords: Vec<Term>,
    pub place: Vec<Term>,
    /// Whether coordinates that are within their ranges are those of a point.
    pub exists: Term,
    pub leaves: usize,
}

/// `value`, held within `range`.
pub(super) fn clamp(terms: &mut Terms, value: Term, range: Range) -> Term {
    if terms.range(value).within(range) {
        return value;
    }
    let raised = terms.binary_with(BinOp::Max, value, range.min as i64);
    terms.binary_with(BinOp::Min, raised, range.max as i64)
}

impl Schedule {
    /// Keeps lanes that stand for no point from reading a source that has holes. A stencil's taps touch no memory.
    pub(super) fn guard_sweep_loads(
        &mut self,
        exists: Term,
        roots: &[Term],
        tapped: Option<StepId>,
    ) -> Vec<Term> {
        let Schedule { terms, steps, .. } = self;
        terms.rewrite(roots, |terms, term| match terms.node(term).op {
            Op::Load(source @ Source::Step { step, .. })
                if Some(step) != tapped && has_holes(steps, source) =>
            {
                let node = terms.node(term).clone();
                let guard = terms.and(node.args[0], exists);
                terms.load(source, node.ty, guard, &node.args[1..])
            }
            _ => term,
        })
    }
}

/// Only a sweep reads a step that is not yet among `steps`: itself.
pub(super) fn has_holes(steps: &[Step], source: Source) -> bool {
    matches!(source, Source::Step { step, .. } if steps.get(step.0).is_none_or(|step| step.sweep.is_some()))
}

impl Store {
    pub fn coords(&self) -> usize {
        self.coords.len()
    }

    /// A store in a chart's coordinates, as it is read in those of `on`.
    pub fn read_through(self, terms: &mut Terms, chart: &Chart, on: &OnDda) -> Store {
        let bindings = self.bindings(&chart.forth);
        Store {
            coords: on.vars(),
            place: terms.substitute(&self.place, &bindings),
            exists: on.exists,
            ..self
        }
    }

    fn bindings(&self, point: &[Term]) -> Vec<(Term, Term)> {
        self.coords.iter().copied().zip(point.iter().copied()).collect_vec()
    }

    /// A later stage may index the results out of range, in an error or a branch not taken, and so name no point.
    pub fn read_if_there(&self, terms: &mut Terms, request: Request) -> Term {
        let bindings = self.bindings(&request.coords);
        let exists = terms.substitute(&[self.exists], &bindings)[0];
        let guard = bindings.iter().fold(terms.and(request.guard, exists), |guard, &(variable, value)| {
            let held = clamp(terms, value, terms.range(variable));
            let inside = terms.binary(BinOp::Eq, held, value);
            terms.and(guard, inside)
        });
        self.read(terms, &Request { guard, ..request })
    }

    pub fn read(&self, terms: &mut Terms, request: &Request) -> Term {
        let bindings = self.bindings(&request.coords);
        let index = [request.batch.clone(), terms.substitute(&self.place, &bindings)].concat();
        let guard = if request.leaf < self.leaves { request.guard } else { Term::FALSE };
        terms.load(Source::Step { step: self.step, leaf: request.leaf }, request.ty, guard, &index)
    }
}
