//! Charts: other coordinates for a DDA's points, in which a sweep has fewer idle lanes.
//!
//! The band `|j - i| <= w` of a table fills little of the box round `(i, j)`, and all of that round
//! `(i, j - i)`. There its clock is `2 * i + d`, so a lane `d` has a point only at every other turn. A second
//! chart takes that clock as a coordinate, and gives each lane two values of `d`.

use dda_scalar::{BinOp, Ty};
use itertools::{Itertools, iproduct};

use super::Scheduler;
use super::clock::{Clock, weighted};
use crate::instance::{Coord, OnDda};
use crate::term::{Op, Range, Term, Terms};

/// A shear must make the box at least so many times smaller.
const LEAST_SAVING: usize = 4;

/// Each list undoes the other at every point.
pub(super) struct Chart {
    /// A variable for each new coordinate.
    pub vars: Vec<Term>,
    /// The new coordinates in terms of the old, and the old in terms of the new.
    pub forth: Vec<Term>,
    pub back: Vec<Term>,
}

impl Chart {
    /// The new coordinates of a point.
    fn locate(&self, terms: &mut Terms, on: &OnDda, point: &[Term]) -> Vec<Term> {
        terms.substitute(&self.forth, &on.bindings(point))
    }

    /// The same computation, and the points that are `wanted` of it, in the new coordinates.
    pub fn apply(&self, terms: &mut Terms, on: &OnDda, wanted: &[Vec<Term>]) -> (OnDda, Vec<Vec<Term>>) {
        let bindings = on.bindings(&self.back);
        let mut moved = |roots: &[Term]| terms.substitute(roots, &bindings);
        let [exists, requests, guard] = [on.exists, on.requests, on.guard].map(|term| moved(&[term])[0]);
        let [target, leaves, declared] = [&on.target, &on.leaves, &on.declared].map(|roots| moved(roots));
        let leaves = terms.rewrite(&leaves, |terms, term| {
            let node = terms.node(term).clone();
            let Op::Recv(leaf) = node.op else { return term };
            let point = self.locate(terms, on, &node.args[2..]);
            terms.recv(leaf, node.ty, node.args[0], node.args[1], &point)
        });
        // Whether a point exists was simplified for coordinates that are in their ranges.
        let exists = bindings.iter().fold(exists, |exists, &(var, value)| {
            let Coord { start, end, .. } = whole(terms, var);
            let inside = terms.between(start, value, end);
            terms.and(exists, inside)
        });
        let target = self.locate(terms, on, &target);
        let coords = self.vars.iter().map(|&var| whole(terms, var)).collect();
        let wanted = wanted.iter().map(|point| self.locate(terms, on, point)).collect();
        (OnDda { coords, declared, exists, requests, guard, target, leaves, ..on.clone() }, wanted)
    }

    /// For a clock that [alternates](Clock::alternates): the turn is a coordinate, and two lanes that take
    /// turns become one.
    pub fn paired(terms: &mut Terms, on: &OnDda, clock: &Clock) -> Option<Chart> {
        let (old, weights) = (on.vars(), &clock.weights);
        let timed = clock.timed.iter().position(|&is_timed| is_timed)?;
        let odd = weights.iter().position(|weight| weight % 2 != 0)?;
        let mut forth = old.clone();
        forth[timed] = weighted(terms, &old, weights);
        forth[odd] = terms.binary_with(BinOp::Shr, old[odd], 1);
        let mut vars = old.clone();
        for i in [timed, odd] {
            let (name, range) = (terms.name(old[i]).to_owned(), terms.range(forth[i]));
            vars[i] = terms.variable(&name, Ty::I64, range);
        }

        // With the odd coordinate as `2 * lane + low`, what is left of the turn is even.
        let others = (0..old.len()).map(|i| if i == timed { 1 } else { -weights[i] * i64::from(i != odd) });
        let rest = weighted(terms, &vars, &others.collect_vec());
        let low = terms.binary_with(BinOp::And, rest, 1);
        let even = weighted(terms, &[rest, low], &[1, -weights[odd]]);
        let (half, sign) = (terms.binary_with(BinOp::Shr, even, 1), weights[timed].signum());
        let mut back = old;
        back[timed] = weighted(terms, &[half, vars[odd]], &[sign, -sign * weights[odd]]);
        back[odd] = weighted(terms, &[vars[odd], low], &[2, 1]);
        Some(Chart { vars, forth, back })
    }
}

impl Scheduler {
    /// If the points lie along a diagonal, the chart that measures a coordinate from it, and how many times
    /// smaller that makes the box.
    pub(super) fn shear(&mut self, on: &OnDda) -> Option<(Chart, usize)> {
        let (terms, old) = (&mut self.schedule.terms, on.vars());
        let bounded = old.iter().positions(|var| terms.free(on.exists).contains(var)).collect_vec();
        let shears = iproduct!(bounded.into_iter().tuple_combinations(), [1, -1]);
        let shears = shears.filter_map(|((base, moved), slope)| {
            let gap = weighted(terms, &[old[moved], old[base]], &[1, -slope]);
            let range = self.prover.range(terms, on.exists, gap)?;
            Some((terms.range(old[moved]).count() / range.count(), (base, moved, slope), gap, range))
        });
        let (saving, (base, moved, slope), gap, range) =
            shears.filter(|shear| shear.0 >= LEAST_SAVING).max_by_key(|shear| shear.0)?;

        let name = terms.name(old[moved]).to_owned();
        let mut chart = Chart { vars: old.clone(), forth: old.clone(), back: old };
        (chart.vars[moved], chart.forth[moved]) = (terms.variable(&name, Ty::I64, range), gap);
        chart.back[moved] = weighted(terms, &[chart.vars[moved], chart.vars[base]], &[1, slope]);
        Some((chart, saving))
    }
}

/// A coordinate that runs over all of a variable's range.
fn whole(terms: &mut Terms, var: Term) -> Coord {
    let Range { min, max } = terms.range(var);
    Coord { var, start: terms.int(min as i64), end: terms.int(max as i64 + 1) }
}
