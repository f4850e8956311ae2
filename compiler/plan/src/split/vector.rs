//! Chooses the bits of the lane that lie across a CPU's vector.
//!
//! In memory they are the lowest. But a step that flips one of them needs shuffles, and does its work twice,
//! so a kernel may trade some for quieter bits as it loads, and trade them back as it stores. Rows of 1024 keys
//! are best sorted with bits of the batch across the vector, and longer rows with their own highest.

use dda_analysis::gf2::Subspace;
use itertools::{Itertools, iproduct};

use super::fused::{Link, units};
use super::phases::{beyond, drafts};
use super::sizes::Sizes;
use crate::CpuModel;

/// What things add to a kernel, in operations for each vector of its tile. A phase's loads and stores have units
/// of their own, whereas shuffles hold up the arithmetic.
const PHASE: usize = 1;
const TRADE: usize = 2;
const STEP_WITHIN: usize = 4;
const STEP_PARTLY_WITHIN: usize = 3;
const CROWDED_STORE: usize = 12;

/// Addresses so far apart fall in one set of a first cache.
const SET_STRIDE: usize = 4 << 10;

/// A set has 8 or 12 ways. A turn that stores to more lines of one evicts them before they are written.
const WAY_BITS: u32 = 3;

/// The bits in a kernel's vector. A bit that is dropped must be traded out of it; if the tile has too few single bits
/// for that, the vector ends below them.
pub fn longest(sizes: &Sizes, tile: &Subspace, links: &[Link]) -> u32 {
    let (dropped, low) = (links.last().map_or(0, |link| link.dropped), (1 << sizes.vector) - 1);
    let spare =
        tile.basis().iter().filter(|&&bit| bit.is_power_of_two() && bit & (dropped | low) == 0).count();
    if (dropped & low).count_ones() as usize > spare { dropped.trailing_zeros() } else { sizes.vector }
}

/// The vector of a kernel that loads with the bits of `order` lowest in memory. `None` if its registers cannot
/// make the trades between that order and the plain one.
pub fn choose(sizes: &Sizes, tile: &Subspace, order: &[u64], links: &[Link]) -> Option<Vec<u64>> {
    let mut vector = units(0..sizes.vector).collect_vec();
    let dropped = links.last().map_or(0, |link| link.dropped);
    let bits = tile.basis().iter().copied().filter(|bit| bit.is_power_of_two() && dropped & bit == 0);
    if dropped != 0 {
        // A bit that is dropped must be a register, and no phase is left to undo any other trade.
        let others = bits.filter(|bit| bit >> sizes.vector != 0);
        vector
            .iter_mut()
            .filter(|bit| dropped & **bit != 0)
            .zip(others)
            .for_each(|(bit, other)| *bit = other);
        return order[..vector.len()].iter().copied().eq(units(0..sizes.vector)).then_some(vector);
    }
    let flips =
        |bit: &u64| links.iter().flat_map(|link| link.masks.basis()).filter(|&mask| mask & bit != 0).count();
    let quick = (CpuModel::QUICK_BYTES / sizes.word_bytes).ilog2() as usize;
    // Of two vectors that cost the same, the better has fewer slow shuffles.
    let rate = |vector: Vec<u64>| match obstacles(sizes, order, &vector) {
        0 => ([0, cost(sizes, order, &vector, links), vector.iter().skip(quick).map(flips).sum()], vector),
        count => ([count, 0, 0], vector),
    };
    // One bit at a time, while any change is for the better.
    let improve = |(rating, vector): &([usize; 3], Vec<u64>)| {
        let changes = iproduct!(0..vector.len(), bits.clone().filter(|bit| !vector.contains(bit)));
        let changed = changes.map(|(i, bit)| [&vector[..i], &[bit], &vector[i + 1..]].concat());
        changed.map(rate).min_by_key(|(rating, _)| *rating).filter(|(better, _)| better < rating)
    };
    // The way from the plain vector to the quietest may lead uphill, so the search starts from both.
    let quietest = bits.clone().rev().sorted_by_key(flips).take(vector.len()).rev().collect_vec();
    let starts = [vector, quietest].into_iter().filter(|start| start.len() == sizes.vector as usize);
    let ends = starts.filter_map(|start| std::iter::successors(Some(rate(start)), improve).last());
    let ([obstacles, ..], vector) = ends.min_by_key(|(rating, _)| *rating)?;
    (obstacles == 0).then_some(vector)
}

/// How far a vector is from one that can be loaded and stored. Each bit must be in its place in memory or else
/// in a register.
fn obstacles(sizes: &Sizes, order: &[u64], vector: &[u64]) -> usize {
    let at_end = |in_memory: &[u64]| {
        let traded = trades(in_memory, vector).collect_vec();
        let misplaced = traded.iter().filter(|bit| vector.contains(bit)).count();
        2 * misplaced + traded.len().saturating_sub(sizes.registers as usize)
    };
    at_end(order) + at_end(&units(0..sizes.vector).collect_vec())
}

fn cost(sizes: &Sizes, order: &[u64], vector: &[u64], links: &[Link]) -> usize {
    let across: u64 = vector.iter().sum();
    let shuffles = links.iter().flat_map(|link| link.masks.basis()).map(|mask| match mask & across {
        0 => 0,
        within if within == *mask => STEP_WITHIN,
        _ => STEP_PARTLY_WITHIN,
    });
    let links = beyond(vector, links);
    let drafts = drafts(sizes, vector, order, &links);
    let traded =
        trades(order, vector).count() + trades(&units(0..sizes.vector).collect_vec(), vector).count();
    let crowded = drafts.last().is_some_and(|last| is_crowded(sizes, vector, &last.registers));
    PHASE * drafts.len() + TRADE * traded + shuffles.sum::<usize>() + CROWDED_STORE * usize::from(crowded)
}

/// The bits that are across a vector in memory, and are traded for others.
pub fn trades<'a>(in_memory: &'a [u64], vector: &'a [u64]) -> impl Iterator<Item = u64> + 'a {
    in_memory.iter().zip(vector).filter(|(there, here)| there != here).map(|(&there, _)| there)
}

/// Whether a phase with these registers would store to too many lines of one set of the first cache.
pub fn is_crowded(sizes: &Sizes, vector: &[u64], registers: &Subspace) -> bool {
    let (all, low) = (registers.with(vector.iter().copied()), (SET_STRIDE / sizes.word_bytes) as u64 - 1);
    let sets = Subspace::spanned_by(all.basis().iter().map(|vector| vector & low));
    !vector.is_empty() && all.dimensions() - sets.dimensions() > WAY_BITS
}
