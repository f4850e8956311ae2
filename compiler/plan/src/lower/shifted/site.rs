//! Where lanes are: in the tile, in their rows, and in memory between rounds.

use dda_ir::{BinOp, Ty, Value};
use itertools::Itertools;

use super::Tile;
use crate::lower::Emitter;
use crate::lower::terms::Values;

/// `width` lanes of a patch that are adjacent along the last axis: all of a CPU's, or one of a GPU's.
///
/// The sites of a patch differ only in constants, so a thread does not keep an index for each in its registers.
#[derive(Clone)]
pub struct Site {
    /// The index of the patch's first lane in the tile, and in the step. A halo may lie past the end of an axis.
    pub local: Vec<Value>,
    pub lane: Vec<Value>,
    /// How far into the patch the site starts.
    pub within: Vec<usize>,
    pub width: u32,
}

impl Site {
    /// The index of its first lane in the step, as a value and a constant to add along each axis.
    pub fn index(&self) -> Vec<(Value, usize)> {
        self.lane.iter().copied().zip(self.within.iter().copied()).collect()
    }
}

impl Emitter<'_> {
    pub(super) fn site(&mut self, tile: &Tile, local: Vec<Value>, width: u32) -> Site {
        let lane = local.iter().zip(&tile.origin).map(|(&i, &origin)| self.b.binary(BinOp::Add, origin, i));
        Site { lane: lane.collect(), within: vec![0; local.len()], local, width }
    }

    /// The indices of a site's lanes, brought into their ranges.
    pub(super) fn held(&mut self, tile: &Tile, site: &Site) -> Vec<Value> {
        let first = site.index().into_iter().map(|(lane, i)| self.b.binary_with(BinOp::Add, lane, i as u64));
        let first = first.collect_vec();
        let axes = itertools::izip!(self.spread(&first, site.width), &tile.step.axes, &tile.stencil.reach);
        let hold = axes.map(|(index, axis, reach)| {
            if reach.ring {
                return self.b.binary_with(BinOp::Rem, index, axis.len as u64);
            }
            let last = self.b.int(axis.len as i64 - 1);
            self.at_most(index, last)
        });
        hold.collect()
    }

    /// The step's axes, at these indices.
    pub(super) fn variables(tile: &Tile, indices: Vec<Value>) -> Values {
        tile.step.axes.iter().map(|axis| axis.var).zip(indices).collect()
    }

    /// Whether each lane is one of the step's, if need be by going round a ring.
    pub(super) fn in_rows(&mut self, tile: &Tile, site: &Site) -> Value {
        let axes = self.row_ranges(tile, site).into_iter().zip(&tile.stencil.reach);
        self.all_within(axes.filter(|(_, reach)| !reach.ring).map(|(range, _)| range).collect())
    }

    /// For each axis, a value and the range in which it shows that a lane is between the axis's ends.
    fn row_ranges(&mut self, tile: &Tile, site: &Site) -> Vec<(Value, i64, i64)> {
        let lanes = self.spread(&site.lane, site.width);
        let axes = itertools::izip!(lanes, &site.within, &tile.step.axes, &tile.plan.extents);
        let range = axes.map(|(lane, &within, axis, extent)| {
            // A patch starts at a multiple of its length, so most of a thread's sites share one test.
            let step = if site.width == 1 { extent.patch as i64 } else { 1 };
            (lane, 0, (axis.len as i64 - 1 - within as i64).div_euclid(step) * step)
        });
        range.collect()
    }

    /// Whether each lane is one that this tile stores.
    pub(super) fn in_core(&mut self, tile: &Tile, site: &Site) -> Value {
        let rows = self.row_ranges(tile, site);
        let cores = site.local.iter().zip(&tile.plan.extents).filter(|(_, extent)| extent.core < extent.len);
        let cores =
            cores.map(|(&i, extent)| (i, extent.before as i64, (extent.before + extent.core) as i64 - 1));
        self.all_within(cores.chain(rows).collect())
    }

    /// Whether each value is between the two numbers beside it, or at one of them.
    pub(super) fn all_within(&mut self, ranges: Vec<(Value, i64, i64)>) -> Value {
        let possible = ranges.iter().all(|&(_, least, most)| least <= most);
        ranges.into_iter().fold(self.b.constant(Ty::Bool, possible.into()), |all, (value, least, most)| {
            let above = self.b.binary_with(BinOp::Sub, value, least as u64);
            let above = self.b.cast(above, Ty::U64);
            let inside = self.b.binary_with(BinOp::Le, above, (most - least) as u64);
            self.b.binary(BinOp::And, all, inside)
        })
    }

    /// A site's position among the lanes that wait for the next round. On a GPU, what adjacent threads
    /// hold in the same register lies side by side.
    pub(super) fn carried_index(&mut self, tile: &Tile, site: &Site) -> (Value, u64) {
        let axes = itertools::izip!(self.held(tile, site), site.index(), &tile.stencil.reach);
        let mut index =
            axes.map(|(held, lane, reach)| if reach.ring { (held, 0) } else { lane }).collect_vec();
        let mut shape = tile.plan.extents.iter().map(|extent| extent.count * extent.core).collect_vec();
        if tile.threads.is_some() {
            let (last, patch) = (index.len() - 1, tile.plan.extents[index.len() - 1].patch);
            let (lane, within) = index[last];
            let odd = if tile.stencil.reach[last].ring { patch - 1 } else { 0 };
            index[last] = (self.b.binary_with(BinOp::And, lane, odd as u64), within);
            index.push((self.b.binary_with(BinOp::Shr, lane, patch.ilog2().into()), 0));
            shape.splice(last.., [patch, shape[last] / patch]);
        }
        self.flatten_apart(&index, shape)
    }

    /// The row-major position of an index, with its constants kept apart.
    pub(super) fn flatten_apart(&mut self, index: &[(Value, usize)], shape: Vec<usize>) -> (Value, u64) {
        let fixed = index.iter().zip(&shape).fold(0, |flat, (&(_, i), len)| flat * len + i);
        (self.flatten(&index.iter().map(|&(value, _)| value).collect_vec(), shape), fixed as u64)
    }

    /// The row-major position of an index.
    pub(super) fn flatten(&mut self, index: &[Value], shape: Vec<usize>) -> Value {
        index.iter().zip(shape).fold(self.b.int(0), |flat, (&i, len)| {
            let scaled = self.b.binary_with(BinOp::Mul, flat, len as u64);
            self.b.binary(BinOp::Add, scaled, i)
        })
    }

    /// The index at a row-major position.
    pub(super) fn digits(&mut self, position: Value, shape: Vec<usize>) -> Vec<Value> {
        let mut rest = self.b.cast(position, Ty::U32);
        let mut digits = vec![position; shape.len()];
        for (i, len) in shape.into_iter().enumerate().rev() {
            let digit = if i == 0 { rest } else { self.b.binary_with(BinOp::Rem, rest, len as u64) };
            digits[i] = if len == 1 { self.b.int(0) } else { self.b.cast(digit, Ty::I64) };
            rest = self.b.binary_with(BinOp::Div, rest, len as u64);
        }
        digits
    }

    /// The indices of all of a site's lanes, given the first one's.
    pub(super) fn spread(&mut self, first: &[Value], width: u32) -> Vec<Value> {
        let mut index = first.to_vec();
        index.last_mut().into_iter().for_each(|last| *last = self.across(*last, width));
        index
    }
}
