//! Selects one rank from each of several overlapping sets of keys, and sorts what they share only once.
//!
//! Two 5 x 5 windows, one above the other, share 20 keys. Only the middle 6 of those can be the median of
//! either, so each window need just sort its own 5 and pick from 11.

use dda_scalar::BinOp;
use itertools::{EitherOrBoth, Itertools};

use crate::term::{Term, Terms};

/// The key at `rank`, in ascending order, of each set. They are equally long, and adjacent ones share the most.
pub fn select(terms: &mut Terms, sets: &[Vec<Term>], rank: usize) -> Vec<Term> {
    Selector { terms, sets }.select(sets, &[], &[], rank)
}

struct Selector<'a> {
    terms: &'a mut Terms,
    sets: &'a [Vec<Term>],
}

impl Selector<'_> {
    /// The keys in `seen` are common to these sets. `best` has those that may yet be chosen, in order, and `rank`
    /// counts from its first.
    fn select(&mut self, sets: &[Vec<Term>], seen: &[Term], best: &[Term], rank: usize) -> Vec<Term> {
        let common =
            sets[0].iter().copied().filter(|key| sets.iter().all(|set| set.contains(key))).collect_vec();
        let new = self.sort(common.iter().copied().filter(|key| !seen.contains(key)));
        if sets.len() == 1 {
            return vec![self.pick(best, &new, rank)];
        }
        let merged = self.merge(best, &new);
        let below = rank.saturating_sub(sets[0].len() - common.len());
        let best = &merged[below..merged.len().min(rank + 1)];
        let halves = sets.chunks(sets.len().div_ceil(2));
        halves.flat_map(|half| self.select(half, &common, best, rank - below)).collect()
    }

    /// Keys that are in just the same sets are sorted together first, which gives the same terms each time.
    fn sort(&mut self, keys: impl Iterator<Item = Term>) -> Vec<Term> {
        let holders = |key: &Term| self.sets.iter().map(|set| set.contains(key)).collect_vec();
        let kinds = keys.sorted_by_cached_key(|key| (holders(key), *key)).chunk_by(holders);
        let kinds = kinds.into_iter().map(|(_, keys)| keys.map(|key| vec![key]).collect_vec()).collect_vec();
        let runs = kinds.iter().map(|kind| self.merge_all(kind)).collect_vec();
        self.merge_all(&runs)
    }

    fn merge_all(&mut self, runs: &[Vec<Term>]) -> Vec<Term> {
        if runs.len() < 2 {
            return runs.concat();
        }
        let [a, b] = <[_; 2]>::from(runs.split_at(runs.len() / 2)).map(|half| self.merge_all(half));
        self.merge(&a, &b)
    }

    /// Batcher's odd-even merge.
    fn merge(&mut self, a: &[Term], b: &[Term]) -> Vec<Term> {
        match (a, b) {
            ([], run) | (run, []) => return run.to_vec(),
            (&[a], &[b]) => return self.compare(a, b),
            _ => {}
        }
        let [even, odd] = [0, 1].map(|first| {
            let [a, b] = [a, b].map(|run| run.iter().copied().skip(first).step_by(2).collect_vec());
            self.merge(&a, &b)
        });
        let rest = odd.iter().zip_longest(&even[1..]).flat_map(|pair| match pair {
            EitherOrBoth::Both(&a, &b) => self.compare(a, b),
            EitherOrBoth::Left(&last) | EitherOrBoth::Right(&last) => vec![last],
        });
        let mut merged = std::iter::once(even[0]).chain(rest).collect_vec();
        // So the greatest key needs nothing else, as the least does not.
        merged[a.len() + b.len() - 1] = self.terms.binary(BinOp::Max, a[a.len() - 1], b[b.len() - 1]);
        merged
    }

    fn compare(&mut self, a: Term, b: Term) -> Vec<Term> {
        [BinOp::Min, BinOp::Max].map(|op| self.terms.binary(op, a, b)).into()
    }

    /// The key at `rank` of two runs: however `rank + 1` keys are taken from their starts, none lesser is the last.
    fn pick(&mut self, a: &[Term], b: &[Term], rank: usize) -> Term {
        let last = |from_a: usize| {
            let taken = [&a[..from_a], &b[..rank + 1 - from_a]];
            let lasts = taken.into_iter().filter_map(|run| run.last().copied());
            lasts.reduce(|a, b| self.terms.binary(BinOp::Max, a, b))
        };
        let lasts =
            ((rank + 1).saturating_sub(b.len())..=a.len().min(rank + 1)).filter_map(last).collect_vec();
        let least = lasts.into_iter().tree_reduce(|a, b| self.terms.binary(BinOp::Min, a, b));
        least.expect("the rank is within the runs")
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::logic::Nest;

    #[test]
    fn each_window_gets_its_rank_however_they_overlap() {
        for (len, shift, count) in iproduct!([2, 5, 9], [1, 3, 9], [1, 2, 3, 4]) {
            let mut terms = Terms::default();
            let keys = (0..len + shift * count).map(|_| terms.index("key", 100)).collect_vec();
            let sets = (0..count).map(|i| keys[i * shift..][..len].to_vec()).collect_vec();
            for rank in 0..len {
                for (root, set) in select(&mut terms, &sets, rank).into_iter().zip_eq(&sets) {
                    let nest = Nest::of(&terms, root);
                    assert_eq!(nest.rank(&terms), Some(rank));
                    assert_eq!(&nest.keys.into_iter().sorted().collect_vec(), set);
                }
            }
        }
    }

    #[test]
    fn the_least_or_the_greatest_takes_a_choice_for_each_other_key() {
        for rank in [0, 20] {
            let mut terms = Terms::default();
            let keys = (0..21).map(|_| terms.index("key", 100)).collect();
            let roots = select(&mut terms, &[keys], rank);
            assert_eq!(terms.subterms(&roots).len(), 21 + 20);
        }
    }

    #[test]
    fn a_median_of_medians_has_no_rank() {
        let mut terms = Terms::default();
        let threes = (0..3).map(|_| (0..3).map(|_| terms.index("key", 100)).collect()).collect_vec();
        let medians = select(&mut terms, &threes, 1);
        let root = select(&mut terms, &[medians], 1)[0];
        assert_eq!(Nest::of(&terms, root).rank(&terms), None);
    }
}
