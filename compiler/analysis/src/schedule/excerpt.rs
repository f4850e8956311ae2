//! Excerpts: all that later stages read of a sweep, where that is a few points from each of many turns.
//!
//! Snapshots of a stencil are every hundredth turn, and a probe is one lane of every turn. Those are stored apart, so
//! that the ring need only be as deep as the requests go back.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::clock::Clock;
use super::store::clamp;
use crate::term::{Evaluator, Range, Term, Terms};

/// The most values of a read's variables that are tried, to see how far apart its turns are.
const MOST_TRIED: usize = 1 << 14;

/// A box of turns and lanes. The store has one axis: the ring, and then this in row-major order.
#[derive(Clone)]
pub struct Excerpt {
    /// The turns, and then each axis of the lanes. Only the turns have gaps.
    pub sides: Vec<Side>,
    /// The length of the ring.
    pub start: usize,
}

/// The points that later stages read, as offsets in the DDA's box, and the turn of each.
pub(super) struct Wanted {
    pub points: Vec<Vec<Term>>,
    pub times: Vec<Term>,
}

/// Evenly spaced numbers.
#[derive(Clone, Copy)]
pub struct Side {
    pub first: i64,
    pub stride: i64,
    pub count: usize,
}

impl Excerpt {
    /// `lens` are the sides of the box round the DDA's points, and `depth` the turns in the ring.
    pub(super) fn of(
        terms: &Terms,
        wanted: &Wanted,
        clock: &Clock,
        lens: &[usize],
        depth: usize,
    ) -> Option<Excerpt> {
        let Wanted { points, times } = wanted;
        let turns = clock.turns() as usize;
        let mut sides =
            vec![Side::through(terms, times, turns).or_else(|| Side::round(terms, times, turns))?];
        for axis in clock.timed.iter().positions(|is_timed| !is_timed) {
            sides.push(Side::round(
                terms,
                &points.iter().map(|point| point[axis]).collect_vec(),
                lens[axis],
            )?);
        }
        Some(Excerpt { sides, start: clock.lanes(lens).saturating_mul(depth) })
    }

    pub fn shape(&self) -> Vec<usize> {
        self.sides.iter().map(|side| side.count).collect()
    }

    /// The length of the store.
    pub(super) fn end(&self) -> usize {
        self.shape().into_iter().fold(1, usize::saturating_mul).saturating_add(self.start)
    }

    /// `index` is a turn, and then a lane's.
    pub fn contains(&self, index: &[i64]) -> bool {
        let is_in = |(side, &at): (&Side, &i64)| {
            (side.first..=side.last()).contains(&at) && (at - side.first) % side.stride == 0
        };
        self.sides.iter().zip(index).all(is_in)
    }

    /// Where in the store a turn's lane is, given where in the ring it would be.
    pub(super) fn place(&self, terms: &mut Terms, index: &[Term], in_ring: Term) -> Term {
        let (mut inside, mut own) = (Term::TRUE, Vec::new());
        for (side, &at) in self.sides.iter().zip(index) {
            let since = terms.binary_with(BinOp::Sub, at, side.first);
            let [number, gap] = [BinOp::Div, BinOp::Rem].map(|op| terms.binary_with(op, since, side.stride));
            let count = terms.int(side.count as i64);
            let tests = [terms.between(Term::ZERO, number, count), terms.binary_with(BinOp::Eq, gap, 0)];
            inside = tests.into_iter().fold(inside, |all, test| terms.and(all, test));
            // The clamp shows the place to be within the store.
            own.push(clamp(terms, number, Range { min: 0, max: side.count as i128 - 1 }));
        }
        let own = terms.flatten(&own, &self.shape());
        let own = terms.binary_with(BinOp::Add, own, self.start as i64);
        terms.select(inside, own, in_ring)
    }
}

impl Side {
    pub fn last(&self) -> i64 {
        self.first + self.stride * (self.count as i64 - 1)
    }

    /// All of `0..len` that the intervals of `values` reach.
    fn round(terms: &Terms, values: &[Term], len: usize) -> Option<Side> {
        let hull = values.iter().map(|&value| terms.range(value)).reduce(Range::hull)?;
        let [first, last] = [hull.min, hull.max].map(|end| end.clamp(0, len as i128 - 1) as i64);
        Some(Side { first, stride: 1, count: (last - first) as usize + 1 })
    }

    /// The fewest that hold all of `0..len` that `values` take, if those can be [`listed`].
    fn through(terms: &Terms, values: &[Term], len: usize) -> Option<Side> {
        let taken: Vec<Vec<i64>> = values.iter().map(|&value| listed(terms, value)).collect::<Option<_>>()?;
        let taken = taken.into_iter().flatten().filter(|&at| (at as usize) < len).collect_vec();
        let (&first, &last) = taken.iter().minmax().into_option()?;
        let stride = taken.iter().fold(0, |stride, at| num_integer::gcd(stride, at - first)).max(1);
        Some(Side { first, stride, count: ((last - first) / stride) as usize + 1 })
    }
}

/// Each value that a term takes, if those are quick to list.
fn listed(terms: &Terms, value: Term) -> Option<Vec<i64>> {
    let variables = terms.free(value);
    let ranges = variables.iter().map(|&variable| terms.range(variable)).collect_vec();
    let tries = ranges.iter().map(|range| range.count()).fold(1, usize::saturating_mul);
    (tries <= MOST_TRIED && !terms.has_loop(&[value])).then_some(())?;
    let mut evaluator = Evaluator::new(terms, &[value]);
    let at = |case: Vec<i128>| {
        variables.iter().zip(case).for_each(|(&variable, at)| evaluator.set(variable, at as i64));
        evaluator.run().map(|()| evaluator.int(value))
    };
    ranges.iter().map(|range| range.min..=range.max).multi_cartesian_product().map(at).collect()
}
