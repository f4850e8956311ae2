//! Finds that a kernel's first steps sort groups of adjacent lanes, so that keys may enter a group in any order.
//!
//! A thread can then keep the keys that are quickest to load, and they need not pass through shared memory
//! first. The proof is by the 0-1 principle, a level at a time: given two sorted halves, the steps that join
//! them must sort every pair of counts of ones.

use dda_analysis::Schedule;
use dda_analysis::gf2::odd;
use dda_analysis::schedule::Exchange;
use dda_analysis::term::StepId;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::sizes::WARP_BITS;
use crate::chain::exchanges;
use crate::{LANE_BITS, Layout, Tiling};

/// The most bits in a group. The proof's time grows eightfold with each.
const MOST_BITS: usize = 10;

/// The fewest adjacent threads, in bits, whose loads must be adjacent for this to pay: they then cover a line.
const LEAST_THREAD_BITS: usize = 3;

/// The most ways in which the directions of comparators may differ from one group to another.
const MOST_KINDS: usize = 4;

/// `None` unless the first phase only loads, and the second gives each thread adjacent lanes of a sorted group.
/// `steps` are those of a GPU's kernel.
pub fn choose(schedule: &Schedule, tiling: &Tiling, steps: &[StepId]) -> Option<Layout> {
    let ((_, first), (group, second)) = tiling.phases().next_tuple()?;
    // Filling idle lanes as they are loaded would make each load wait for the one before.
    let head = schedule.step(steps[0]);
    if tiling.resumes.is_some() || head.gather.is_some() || head.live.is_some() || !first.work.is_empty() {
        return None;
    }
    let leading = |vectors: &[u64]| (0..).zip(vectors).take_while(|&(bit, &it)| it == 1 << bit).count();
    let Layout { registers, threads, vector } = tiling.layout(group, second);
    let (run, held) = (leading(&first.registers), registers.len());
    let mut all = [registers, threads].concat();

    let exchanges = exchanges(schedule, steps).while_some().collect_vec();
    let most = leading(&all).min(held + WARP_BITS as usize).min(MOST_BITS);
    let bits = (held + LEAST_THREAD_BITS..=most).rfind(|&bits| sorts_groups(&exchanges, bits))?;
    all[run..bits].rotate_left(bits - held);
    let threads = all.split_off(held);
    Some(Layout { vector, registers: all, threads })
}

/// Whether the first of these steps sort each aligned group of `1 << bits` lanes, into some order of its lanes.
fn sorts_groups(steps: &[Exchange], bits: usize) -> bool {
    let steps = within(steps, bits);
    let mut firsts = vec![0];
    for bit in (bits as u32..LANE_BITS).map(|bit| 1 << bit) {
        let others = firsts.iter().map(|first| first | bit).collect_vec();
        firsts = firsts.into_iter().chain(others).unique_by(|&first| directions(steps, first)).collect();
        if firsts.len() > MOST_KINDS {
            return false;
        }
    }
    let mut known = FxHashMap::default();
    firsts.into_iter().all(|first| order(steps, bits, first, &mut known).is_some())
}

/// The first steps, up to one that leaves a group of `1 << bits` lanes.
fn within(steps: &[Exchange], bits: usize) -> &[Exchange] {
    &steps[..steps.iter().take_while(|step| step.mask >> bits == 0).count()]
}

/// Whether each step gives the lane its greater key.
fn directions(steps: &[Exchange], lane: u64) -> Vec<bool> {
    steps.iter().map(|step| odd(step.greater & lane) != step.inverted).collect()
}

/// The orders that have been found, by the size of the group and the directions at its first lane.
type Known = FxHashMap<(usize, Vec<bool>), Vec<usize>>;

/// The lanes of the group that starts at `first`, from its least key to its greatest, if the steps sort it.
fn order(steps: &[Exchange], bits: usize, first: u64, known: &mut Known) -> Option<Vec<usize>> {
    let Some(lower) = bits.checked_sub(1) else { return Some(vec![0]) };
    let (key, half) = ((bits, directions(steps, first)), 1 << lower);
    if let Some(order) = known.get(&key) {
        return Some(order.clone());
    }
    let (before, joining) = steps.split_at(within(steps, lower).len());
    let low = order(before, lower, first, known)?;
    let high = order(before, lower, first | half as u64, known)?;
    let wires = low.into_iter().chain(high.into_iter().map(|lane| lane + half)).collect_vec();
    let pairs = joining.iter().flat_map(|step| {
        let lessers =
            (0..2 * half).filter(|&lane| odd(step.greater & (first | lane as u64)) == step.inverted);
        lessers.map(|lane| (lane, lane ^ step.mask as usize))
    });
    let order = merged(&wires, &pairs.collect_vec())?;
    Some(known.entry(key).or_insert(order).clone())
}

/// The order in which comparators leave two sorted halves, if that is the same for all keys. `wires` has the
/// lanes of one half in order and then those of the other.
fn merged(wires: &[usize], pairs: &[(usize, usize)]) -> Option<Vec<usize>> {
    let half = wires.len() / 2;
    let mut keys = vec![0; wires.len()];
    wires.iter().enumerate().for_each(|(key, &wire)| keys[wire] = key);
    for &(lesser, greater) in pairs {
        (keys[lesser], keys[greater]) = (keys[lesser].min(keys[greater]), keys[lesser].max(keys[greater]));
    }
    let order = (0..wires.len()).sorted_by_key(|&wire| keys[wire]).collect_vec();

    // Each bit of a word is a state, with one more zero in the second half than the bit before has.
    let mut states = vec![0u128; wires.len()];
    let sorts = (0..=half).cartesian_product((0..=half).step_by(128)).all(|(zeros, more_zeros)| {
        for place in 0..half {
            let ones = (place + 1).saturating_sub(more_zeros) as u32;
            states[wires[place]] = if place < zeros { 0 } else { u128::MAX };
            states[wires[half + place]] = !u128::MAX.unbounded_shl(ones);
        }
        for &(lesser, greater) in pairs {
            (states[lesser], states[greater]) =
                (states[lesser] & states[greater], states[lesser] | states[greater]);
        }
        order.iter().tuple_windows().all(|(&lesser, &greater)| states[lesser] & !states[greater] == 0)
    });
    sorts.then_some(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paper's sorter, whose merges face up and down in turn.
    fn bitonic(h: u64) -> Vec<Exchange> {
        let steps = (1..=h).flat_map(|stage| (0..stage).rev().map(move |row| (stage, row)));
        let step = |(stage, row): (u64, u64)| Exchange {
            source: StepId(0),
            mask: 1 << row,
            greater: 1 << row | 1 << stage,
            inverted: false,
            idle: None,
        };
        steps.map(step).collect()
    }

    #[test]
    fn a_sorter_sorts_its_groups_and_no_larger_ones() {
        assert_eq!([1, 5, 9, 10].map(|bits| sorts_groups(&bitonic(9), bits)), [true, true, true, false]);
    }

    #[test]
    fn a_sorter_without_any_one_step_does_not() {
        for missing in 0..bitonic(8).len() {
            let mut steps = bitonic(8);
            steps.remove(missing);
            assert!(!sorts_groups(&steps, 8), "{missing}");
        }
    }

    #[test]
    fn halves_whose_orders_do_not_match_are_not_merged() {
        let mut steps = bitonic(6);
        steps[11].greater ^= 1 << 5;
        assert!(!sorts_groups(&steps, 6));
    }
}
