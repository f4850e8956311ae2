//! Chooses a sweep's clock, and how many of its turns to store.

use dda_scalar::{BinOp, Ty};
use itertools::{Itertools, izip};

use super::Scheduler;
use super::clock::{Clock, clocks, weighted};
use super::layers::pick;
use crate::instance::{Coord, OnDda};
use crate::term::{Op, Term, Terms};

/// Past so many points stored for a row, speed is given up for a clock that stores a small part of them.
const MOST_STORED: usize = 1 << 28;
const LEAST_SAVING: usize = 16;

/// The most cases into which a proof is split.
const MOST_CASES: usize = 1 << 10;

/// A clock by which every request is earlier than its point.
pub(super) struct Pace {
    pub clock: Clock,
    /// The most turns between a point and one that it requests.
    wait: i64,
    /// How many of the last turns hold all that later stages read. `None` if that is each lane's last point.
    pub kept: Option<i64>,
}

impl Pace {
    /// The turns in the store, which is a ring.
    pub fn depth(&self) -> i64 {
        self.kept.unwrap_or(0).max(self.wait + 1).min(self.clock.turns())
    }

    fn stored(&self, lens: &[usize]) -> usize {
        pick(&self.clock.timed, false, lens).into_iter().fold(self.depth() as usize, usize::saturating_mul)
    }
}

impl Scheduler {
    /// `wanted` are the points that later stages read.
    pub(super) fn find_pace(&mut self, on: &OnDda, wanted: &[Vec<Term>]) -> Option<Pace> {
        let lens = self.bounding_box(on);
        let mut clocks = clocks(&lens);
        if self.can_list(on) {
            clocks.retain(|clock| !clock.is_sparse(&lens));
        }
        let quickest = clocks.iter().find_map(|clock| {
            let wait = self.longest_wait(on, clock)?;
            Some(Pace { clock: clock.clone(), wait, kept: Some(self.turns_read(on, wanted, clock)) })
        })?;
        if quickest.stored(&lens) <= MOST_STORED {
            return Some(quickest);
        }
        let lean = clocks.into_iter().find_map(|clock| {
            wanted.iter().all(|point| self.is_last_in_lane(on, point, &clock)).then_some(())?;
            let pace = Pace { wait: self.longest_wait(on, &clock)?, clock, kept: None };
            (pace.stored(&lens) <= quickest.stored(&lens) / LEAST_SAVING).then_some(pace)
        });
        Some(lean.unwrap_or(quickest))
    }

    fn turns_read(&mut self, on: &OnDda, wanted: &[Vec<Term>], clock: &Clock) -> i64 {
        let (terms, turns) = (&mut self.schedule.terms, clock.turns());
        let earliest = wanted.iter().map(|point| {
            let offsets = offsets(terms, on, point);
            let time = clock.time(terms, &offsets);
            terms.range(time).min.clamp(0, turns.into()) as i64
        });
        turns - earliest.min().unwrap_or(turns)
    }

    /// Nothing overwrites such a point, since a lane writes only at turns where it has one.
    fn is_last_in_lane(&mut self, on: &OnDda, point: &[Term], clock: &Clock) -> bool {
        let (terms, vars) = (&mut self.schedule.terms, on.coords.iter().map(|coord| coord.var).collect_vec());
        // The point may be in terms of the DDA's own variables, so the other one has new ones.
        let of_other = |(&var, &own, &is_timed)| match is_timed {
            true => terms.variable("other", Ty::I64, terms.range(var)),
            false => own,
        };
        let other = izip!(&vars, point, &clock.timed).map(of_other).collect_vec();
        let exists = terms.substitute(&[on.exists], &vars.into_iter().zip(other.clone()).collect_vec())[0];
        let [own_time, other_time] = [point, &other].map(|at| weighted(terms, at, &clock.weights));
        let is_later = terms.binary(BinOp::Lt, own_time, other_time);
        self.prover.never(terms, exists, is_later)
    }

    /// The most turns between a point and one that it requests, if the clock suits any embedding and every
    /// request is proved to be earlier.
    fn longest_wait(&mut self, on: &OnDda, clock: &Clock) -> Option<i64> {
        self.follows_embedding(on, &clock.weights, &clock.timed).then_some(())?;
        let (is_last_chance, terms) = (!self.can_list(on), &mut self.schedule.terms);
        let gaps = on.coords.iter().zip(&on.target);
        let gaps = gaps.map(|(coord, &target)| terms.binary(BinOp::Sub, coord.var, target)).collect_vec();
        let wait = weighted(terms, &gaps, &clock.weights);
        let (care, too_soon) = (terms.and(on.exists, on.guard), terms.binary_with(BinOp::Lt, wait, 1));
        if !self.prover.never(terms, care, too_soon) {
            return (is_last_chance && self.never_at_any_shift(care, too_soon)).then(|| clock.turns() - 1);
        }
        let waits = self.prover.values(terms, care, &[wait], 16);
        Some(waits.map_or(clock.turns() - 1, |waits| waits.last().map_or(0, |longest| longest[0])))
    }

    /// A proof for each value of the variables that say how far to shift, as in `flip(b, set)`. One proof for
    /// them all doubles with each bit of what is shifted.
    fn never_at_any_shift(&mut self, care: Term, condition: Term) -> bool {
        let terms = &mut self.schedule.terms;
        let shifts = terms.subterms(&[care, condition]).into_iter().map(|term| terms.node(term));
        let amounts = shifts.filter(|node| matches!(node.op, Op::Binary(BinOp::Shl | BinOp::Shr)));
        let variables = amounts.flat_map(|node| terms.free(node.args[1])).copied().unique().collect_vec();
        let ranges = variables.iter().map(|&variable| terms.range(variable)).collect_vec();
        let count = ranges.iter().map(|range| range.count()).fold(1, usize::saturating_mul);
        let cases = ranges.iter().map(|range| range.min as i64..=range.max as i64);
        (2..=MOST_CASES).contains(&count)
            && cases.multi_cartesian_product().all(|case| {
                let values = case.into_iter().map(|value| terms.int(value));
                let bindings = variables.iter().copied().zip(values).collect_vec();
                let there = terms.substitute(&[care, condition], &bindings);
                self.prover.never(terms, there[0], there[1])
            })
    }
}

/// A point's coordinates, each counted from its least value.
pub(super) fn offsets(terms: &mut Terms, on: &OnDda, point: &[Term]) -> Vec<Term> {
    let from_least = |(coord, &value): (&Coord, _)| {
        terms.binary_with(BinOp::Sub, value, terms.range(coord.var).min as i64)
    };
    on.coords.iter().zip(point).map(from_least).collect()
}
