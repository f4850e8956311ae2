//! Merges many runs in one pass over memory.
//!
//! Threads take equal parts of the output. Each draws a cacheful of the least keys from the runs at a
//! time, and merges those in pairs. Two runs of keys that are their own words are merged where they lie.

use std::mem;

use rayon::prelude::*;

use super::GRAIN;
use crate::Code;
use crate::order::Word;
use crate::report::Progress;
use crate::vector::Loops;

pub fn merge<W: Word>(runs: &[&[W]], merged: &mut [W], code: Code, loops: Loops<W>, progress: Progress) {
    let share = merged.len().div_ceil(4 * rayon::current_num_threads()).max(GRAIN / size_of::<W>());
    merged.par_chunks_mut(share).enumerate().with_max_len(1).for_each(|(number, merged)| {
        let [starts, ends] = [0, merged.len()].map(|offset| select(runs, number * share + offset, code));
        // Only runs that a faulty network left unsorted can have these the wrong way round.
        let parts = runs.iter().zip(starts).zip(ends).filter_map(|((run, start), end)| run.get(start..end));
        merge_alone(parts.collect(), merged, code, loops);
        progress.advance(size_of_val(merged));
    });
}

/// How many of the least `count` keys come from each run.
fn select<W: Word>(runs: &[&[W]], count: usize, code: Code) -> Vec<usize> {
    let up_to =
        |word: i64| runs.iter().map(move |run| run.partition_point(|key| key.encoded(code).into() <= word));
    let (mut low, mut high) = (!W::MAX.into(), W::MAX.into());
    while low < high {
        let middle = low + (high.abs_diff(low) / 2) as i64;
        if up_to(middle).sum::<usize>() < count { low = middle + 1 } else { high = middle }
    }
    // The last key is `low`, and some of its copies may be too many.
    let mut surplus = up_to(low).sum::<usize>().saturating_sub(count);
    let without_surplus = |(run, taken): (&&[W], usize)| {
        let copies = taken - run[..taken].partition_point(|key| key.encoded(code).into() < low);
        let dropped = copies.min(surplus);
        surplus -= dropped;
        taken - dropped
    };
    runs.iter().zip(up_to(low)).map(without_surplus).collect()
}

fn merge_alone<W: Word>(mut runs: Vec<&[W]>, mut merged: &mut [W], code: Code, loops: Loops<W>) {
    if runs.iter().map(|run| run.len()).sum::<usize>() != merged.len() {
        return;
    }
    if let ([a, b], true) = (&runs[..], code == Code::default()) {
        return loops.merge(a, b, merged);
    }
    let quota = (GRAIN / size_of::<W>() / runs.len().max(1)).max(64);
    let [mut words, mut spare] = [(); 2].map(|()| vec![W::MAX; merged.len().min(quota * runs.len())]);
    while !merged.is_empty() {
        // Nothing past a run's quota is below the bound, and the run that sets it gives all its quota.
        let beyond = runs.iter().filter_map(|run| run.get(quota)).map(|key| key.encoded(code));
        let bound = beyond.min().unwrap_or(W::MAX);
        let mut starts = vec![0];
        let mut len = 0;
        for run in &mut runs {
            let count = match run.get(quota) {
                Some(key) if key.encoded(code) == bound => quota,
                _ => run[..quota.min(run.len())].partition_point(|key| key.encoded(code) <= bound),
            };
            code.encode(&run[..count], &mut words[len..len + count]);
            (*run, len) = (&run[count..], len + count);
            starts.push(len);
        }
        starts.dedup();
        while starts.len() > 2 {
            for first in (0..starts.len() - 1).step_by(2) {
                let (start, middle, end) =
                    (starts[first], starts[first + 1], *starts.get(first + 2).unwrap_or(&len));
                loops.merge(&words[start..middle], &words[middle..end], &mut spare[start..end]);
            }
            starts = starts[..starts.len() - 1].iter().copied().step_by(2).chain([len]).collect();
            mem::swap(&mut words, &mut spare);
        }
        code.decode(&words[..len], crate::keys::take(&mut merged, len));
    }
}
