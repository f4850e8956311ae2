//! Reads of the points of layers: which layers a request may go to, and where each holds its values.

use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layers::pick;
use super::store::Store;
use super::{Request, Step};
use crate::gf2::Matrix;
use crate::logic::Prover;
use crate::term::{Source, StepId, Term, Terms};

/// The most layers that one read may choose between.
const MOST_SOURCES: usize = 64;

pub(super) struct Layers {
    /// Whether each coordinate is fixed in a layer.
    pub fixed: Vec<bool>,
    /// For each layer's fixed coordinates, where its values are.
    pub steps: FxHashMap<Vec<i64>, Held>,
}

pub(super) enum Held {
    /// A step, and how the coordinates that are not fixed give a lane of it.
    Step(StepId, Vec<i64>, Option<Renaming>),
    Sweep(Store),
}

/// A layer's one axis, as an affine function of the row-major position of its coordinates in `lens`.
#[derive(Clone)]
pub(super) struct Renaming {
    pub lens: Vec<usize>,
    pub matrix: Matrix,
    pub offset: u64,
}

impl Layers {
    pub fn coords(&self) -> usize {
        self.fixed.len()
    }

    /// The value that a request finds, and the loads that it chooses between.
    pub fn read(
        &self,
        terms: &mut Terms,
        prover: &mut Prover,
        steps: &[Step],
        care: Term,
        request: &Request,
    ) -> (Term, Vec<Term>) {
        let (time, space) =
            (pick(&self.fixed, true, &request.coords), pick(&self.fixed, false, &request.coords));
        let care = terms.and(care, request.guard);
        let all = || self.steps.keys().cloned().sorted().collect();
        let candidates = sources(terms, prover, care, &time).unwrap_or_else(all);
        let (mut value, mut loads) = (None, Vec::new());
        for candidate in &candidates {
            let Some(held) = self.steps.get(candidate) else { continue };
            let constants = candidate.iter().map(|&value| terms.int(value)).collect_vec();
            let chosen = if candidates.len() == 1 { Term::TRUE } else { terms.equal(&time, &constants) };
            let guard = terms.and(request.guard, chosen);
            let load = held.read(terms, steps, Request { guard, coords: space.clone(), ..request.clone() });
            value = Some(value.map_or(load, |others| terms.select(chosen, load, others)));
            loads.push(load);
        }
        (value.unwrap_or_else(|| terms.constant(request.ty, 0)), loads)
    }
}

impl Held {
    /// The request has only the coordinates that are not fixed.
    fn read(&self, terms: &mut Terms, steps: &[Step], request: Request) -> Term {
        let (step, starts, renaming) = match self {
            Held::Step(step, starts, renaming) => (*step, starts, renaming),
            Held::Sweep(store) => return store.read_if_there(terms, request),
        };
        let Request { leaf, ty, guard, batch, coords } = request;
        let lanes =
            coords.iter().zip(starts).map(|(&coord, &start)| terms.binary_with(BinOp::Sub, coord, start));
        let mut lanes = lanes.collect_vec();
        if let Some(Renaming { lens, matrix, offset }) = renaming {
            let position = terms.flatten(&lanes, lens);
            let node = terms.linear(matrix, position);
            lanes = vec![terms.binary_with(BinOp::Xor, node, *offset as i64)];
        }
        // A step that has no fault leaf raises nothing.
        let guard = if leaf < steps[step.0].leaves.len() { guard } else { Term::FALSE };
        terms.load(Source::Step { step, leaf }, ty, guard, &[batch, lanes].concat())
    }
}

/// A short list that holds every value of `time` where `care` holds.
pub(super) fn sources(
    terms: &mut Terms,
    prover: &mut Prover,
    care: Term,
    time: &[Term],
) -> Option<Vec<Vec<i64>>> {
    let by_range = spanned(terms, time);
    match &by_range {
        Some(only) if only.len() == 1 => {
            Some(if prover.never(terms, Term::TRUE, care) { Vec::new() } else { only.clone() })
        }
        _ => prover.values(terms, care, time, MOST_SOURCES).or(by_range),
    }
}

/// All the values in the intervals of `time`, if they are few.
pub(super) fn spanned(terms: &Terms, time: &[Term]) -> Option<Vec<Vec<i64>>> {
    let ranges = time.iter().map(|&term| terms.range(term));
    (ranges.clone().fold(1, |count: usize, range| count.saturating_mul(range.count())) <= MOST_SOURCES)
        .then(|| ranges.map(|range| range.min as i64..=range.max as i64).multi_cartesian_product().collect())
}
