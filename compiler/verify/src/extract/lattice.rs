//! Finds the `min`s and `max`es that a tree of choices amounts to.
//!
//! `if a < b { a } else { b }` gives 1 on keys of 0 and 1 just where both are 1. The only function of `min`
//! and `max` to do so is `min(a, b)`. The tree is that function if the two agree however the keys are
//! ordered, ties included; and since it only compares and picks, nothing but their order can matter.

use dda_scalar::Ty;
use itertools::Itertools;

use super::value::{Key, Test, Value};
use crate::Circuit;
use crate::circuit::{BOTTOM, Signal, TOP};

/// The most keys that one tree picks among.
pub const MOST_KEYS: usize = 6;

/// How many comparators are looked through, to relate a tree's keys to each other.
const REACH: usize = 4;

/// The key that a tree of type `ty` always equals. Adds what was done to `work`.
pub fn settle(tree: &Value, ty: Ty, circuit: &mut Circuit, work: &mut usize) -> Option<Key> {
    let mirrored = tree.keys().next()?.mirrored();
    let mut basis = tree.keys().map(|key| key.signal()).sorted().dedup().collect_vec();
    let has_ends = tree.parts().any(|part| match part {
        Value::Choice(choice) => matches!(choice.test, Test::Less(a, b) if a.min(b) <= TOP),
        _ => matches!(part, Value::Const(_)),
    });
    for _ in 0..2 * REACH {
        if basis.len() > MOST_KEYS {
            break;
        }
        let trial = Trial { circuit, basis: &basis, ty, mirrored };
        if let Some(table) = trial.truth_table(tree, has_ends, work) {
            return Some(Key::new(build(circuit, &basis, &table), mirrored));
        }
        // The tree may rely on how its newest key follows from older ones.
        let (comparator, _) = circuit.source(basis.pop()?)?;
        basis = basis.into_iter().merge(circuit.comparators[comparator]).dedup().collect();
    }
    None
}

/// Evaluates a tree with the signals of a basis in any order, as if they were unrelated.
struct Trial<'a> {
    circuit: &'a Circuit,
    basis: &'a [Signal],
    ty: Ty,
    mirrored: bool,
}

/// A rank for each signal of the basis, from 0 to that of [`TOP`].
struct Ranks<'a> {
    of_basis: &'a [usize],
    top: usize,
}

impl Trial<'_> {
    /// The tree's value for each set of the basis that is 1, if it is a function of `min` and `max`.
    /// `has_ends` says that it mentions an end of the order, which keys may or may not tie with.
    fn truth_table(&self, tree: &Value, has_ends: bool, work: &mut usize) -> Option<Vec<bool>> {
        let count = self.basis.len();
        let mut value = |of_basis: &[usize], top| {
            *work += count + tree.size().ilog2() as usize;
            self.value(tree, &Ranks { of_basis, top })
        };
        let table =
            (0..1 << count).map(|set| Some(value(&(0..count).map(|i| set >> i & 1).collect_vec(), 1)? == 1));
        let table: Vec<bool> = table.collect::<Option<_>>()?;
        let top = if has_ends { count + 1 } else { count };
        for ranks in std::iter::repeat_n(0..=top, count).multi_cartesian_product() {
            let rank = value(&ranks, top)?;
            let at_least = |level| ranks.iter().rfold(0, |set, &rank| 2 * set + usize::from(rank >= level));
            // Agreeing at every level also shows the table to be monotone.
            if (1..=top).any(|level| table[at_least(level)] != (rank >= level)) {
                return None;
            }
        }
        Some(table)
    }

    fn value(&self, tree: &Value, ranks: &Ranks) -> Option<usize> {
        let Value::Choice(choice) = tree else {
            return self.rank(tree.signal(self.ty, self.mirrored).ok()?, ranks, 2 * REACH);
        };
        let arm = |holds: bool| self.value(&choice.arms[usize::from(holds)], ranks);
        if let Test::Less(a, b) = choice.test
            && let Some(a) = self.rank(a, ranks, REACH)
            && let Some(b) = self.rank(b, ranks, REACH)
        {
            return arm(a < b);
        }
        // A test of anything else must make no difference.
        arm(false).filter(|&rank| arm(true) == Some(rank))
    }

    /// `None` if the signal does not follow from the basis within so many comparators.
    fn rank(&self, signal: Signal, ranks: &Ranks, reach: usize) -> Option<usize> {
        match (signal, self.basis.binary_search(&signal)) {
            (BOTTOM, _) => Some(0),
            (TOP, _) => Some(ranks.top),
            (_, Ok(index)) => Some(ranks.of_basis[index]),
            _ => {
                let ((comparator, is_max), reach) = (self.circuit.source(signal)?, reach.checked_sub(1)?);
                let [a, b] = self.circuit.comparators[comparator];
                let (a, b) = (self.rank(a, ranks, reach)?, self.rank(b, ranks, reach)?);
                Some(if is_max { a.max(b) } else { a.min(b) })
            }
        }
    }
}

/// A monotone `f(x)` is `max(f(0), min(x, f(1)))`.
fn build(circuit: &mut Circuit, basis: &[Signal], table: &[bool]) -> Signal {
    let Some((&last, rest)) = basis.split_last() else { return if table[0] { TOP } else { BOTTOM } };
    let (without, with) = table.split_at(table.len() / 2);
    let (low, high) = (build(circuit, rest, without), build(circuit, rest, with));
    if low == high {
        return low;
    }
    let [capped, _] = circuit.compare(last, high);
    circuit.compare(low, capped)[1]
}
