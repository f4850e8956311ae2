//! Cuts arrays evenly, and measures and joins layouts.

use std::ops::Range;

use dda_mpi::{Layout, Part};
use itertools::Itertools;

/// An array that is cut evenly, with a block for each rank.
pub fn blocks(shape: &[usize], ranks: usize) -> Layout {
    Layout::blocks(shape, axis_to_cut(shape, ranks), ranks)
}

/// The first axis that has an index for each rank, or else the longest.
pub fn axis_to_cut(shape: &[usize], ranks: usize) -> usize {
    shape.iter().position(|&len| len >= ranks).unwrap_or_else(|| longest_axis(shape))
}

pub fn longest_axis(shape: &[usize]) -> usize {
    shape.iter().position_max().expect("a node has an axis")
}

/// The elements in the largest part of a layout.
pub fn largest(layout: &Layout) -> usize {
    layout.parts.iter().map(Part::len).max().unwrap_or(0) * layout.across()
}

/// The elements in all the parts of the rank that has most.
pub fn fullest(layout: &Layout) -> usize {
    let ranks = layout.parts.chunk_by(|a, b| a.rank == b.rank);
    ranks.map(|own| own.iter().map(Part::len).sum::<usize>()).max().unwrap_or(0) * layout.across()
}

/// The elements in the largest of the [`blocks`].
pub fn share(shape: &[usize], ranks: usize) -> usize {
    let axis = axis_to_cut(shape, ranks);
    shape.iter().product::<usize>() / shape[axis].max(1) * dda_mpi::block(shape[axis], ranks, 0).end as usize
}

pub fn hull(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// Whether a part goes on from one end of the axis at the other.
pub fn wraps(layout: &Layout, part: &Part) -> bool {
    part.held.start < 0 || part.held.end > layout.shape[layout.axis] as i64
}

/// The indices in all the parts.
pub fn total(layout: &Layout) -> usize {
    layout.parts.iter().map(Part::len).sum()
}

/// The hull of each pair of parts, if both layouts are of windows along one axis, and none goes round.
pub fn hulls(a: &Layout, b: &Layout) -> Option<Layout> {
    let is_plain =
        |layout: &Layout| layout.forms.is_empty() && !layout.parts.iter().any(|part| wraps(layout, part));
    ((&a.shape, a.axis) == (&b.shape, b.axis) && is_plain(a) && is_plain(b)).then_some(())?;
    let parts = a.parts.iter().zip(&b.parts).map(|(a, b)| Part::plain(a.rank, hull(&a.held, &b.held)));
    Some(Layout { parts: parts.collect(), shape: a.shape.clone(), axis: a.axis, forms: Vec::new() })
}
