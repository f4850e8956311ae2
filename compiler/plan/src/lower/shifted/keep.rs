//! Stores what later steps read of a tile.

use dda_analysis::schedule::Excerpt;
use dda_analysis::term::{Op, Source, StepId};
use dda_ir::{BinOp, UnOp, Value};
use itertools::Itertools;

use super::site::Site;
use super::{State, Tile};
use crate::lower::Emitter;

impl Emitter<'_> {
    /// Stores a turn that has just been run, if it is read and will be gone by the end.
    pub(super) fn keep_early(&mut self, tile: &Tile, state: &State, turn: Value) {
        if let Some(excerpt) = &tile.stencil.excerpt {
            self.keep_excerpt(tile, state.clone(), turn, excerpt);
        } else if tile.stencil.kept > tile.stencil.history as u64 && self.kernel.result() == tile.id {
            let first = self.b.int((tile.sweep.turns() - tile.stencil.kept) as i64);
            let (wanted, next) =
                (self.b.binary(BinOp::Le, first, turn), self.b.binary_with(BinOp::Add, turn, 1));
            self.branch(wanted, |emitter| emitter.keep(tile, state.clone(), next, 1));
        }
    }

    fn keep_excerpt(&mut self, tile: &Tile, mut state: State, turn: Value, excerpt: &Excerpt) {
        let (batch, turns, lanes) = (tile.stencil.batch, excerpt.sides[0], &excerpt.sides[1..]);
        let since = self.b.binary_with(BinOp::Sub, turn, turns.first as u64);
        let [number, gap] =
            [BinOp::Div, BinOp::Rem].map(|op| self.b.binary_with(op, since, turns.stride as u64));
        let overlaps = lanes.iter().zip(batch..).map(|(side, axis)| {
            (tile.origin[axis], side.first + 1 - tile.plan.extents[axis].len as i64, side.last())
        });
        let wanted =
            self.all_within(overlaps.chain([(turn, turns.first, turns.last()), (gap, 0, 0)]).collect());
        let next = self.b.binary_with(BinOp::Add, turn, 1);
        self.branch(wanted, |emitter| {
            emitter.each(tile, &mut state, next, &mut |emitter, site, cells| {
                let (index, mut own, mut ranges) = (site.index(), vec![(number, 0)], Vec::new());
                let firsts = emitter.spread(&site.lane, site.width);
                for (side, axis) in lanes.iter().zip(batch..) {
                    let (lane, within) = index[axis];
                    own.push((emitter.b.binary_with(BinOp::Sub, lane, side.first as u64), within));
                    if side.count < tile.step.axes[axis].len {
                        ranges.push((firsts[axis], side.first - within as i64, side.last() - within as i64));
                    }
                }
                let (own, fixed) = emitter.flatten_apart(&own, excerpt.shape());
                let place = (emitter.b.binary_with(BinOp::Add, own, excerpt.start as u64), fixed as usize);
                let (core, inside) = (emitter.in_core(tile, site), emitter.all_within(ranges));
                let (mask, leaves) =
                    (emitter.b.binary(BinOp::And, core, inside), emitter.unranked(tile, cells));
                emitter.store_run(site, tile.id, &[&index[..batch], &[place]].concat(), &leaves, mask);
                None
            });
        });
    }

    /// Stores the last turns, or the result that follows from the very last.
    pub(super) fn finish(&mut self, tile: &Tile, mut state: State) {
        let (end, id) = (self.b.int(tile.sweep.turns() as i64), self.kernel.result());
        if let Some(folding) = &tile.stencil.folding {
            return self.unfold(tile, state, end, folding.len);
        }
        if id == tile.id {
            if tile.stencil.kept <= tile.stencil.history as u64 {
                self.keep(tile, state, end, tile.stencil.kept as usize);
            }
            return;
        }
        let (terms, result) = (&self.schedule.terms, self.schedule.step(id));
        self.each(tile, &mut state, end, &mut |emitter, site, cells| {
            let own = emitter.unranked(tile, cells);
            let mut values = result.axes.iter().map(|axis| axis.var).zip(emitter.held(tile, site)).collect();
            let leaves =
                emitter.terms(&result.leaves, &mut values, &mut |_, term, _| match terms.node(term).op {
                    Op::Load(Source::Step { leaf, .. }) => Some(own[leaf]),
                    _ => None,
                });
            let core = emitter.in_core(tile, site);
            emitter.store_run(site, id, &site.index(), &leaves, core);
            None
        });
    }

    /// Stores the last layer of a band, as rows of `len` lanes.
    fn unfold(&mut self, tile: &Tile, mut state: State, turn: Value, len: usize) {
        let batch = tile.stencil.batch;
        let lens = tile.step.axes[batch..].iter().map(|axis| axis.len).collect_vec();
        self.each(tile, &mut state, turn, &mut |emitter, site, cells| {
            let (index, leaves) = (site.index(), emitter.unranked(tile, cells));
            let (start, fixed) = emitter.flatten_apart(&index[batch..], lens.clone());
            let first = emitter.b.binary_with(BinOp::Add, start, fixed);
            let (lanes, core) = (emitter.across(first, site.width), emitter.in_core(tile, site));
            let in_row = emitter.b.binary_with(BinOp::Lt, lanes, len as u64);
            let mask = emitter.b.binary(BinOp::And, core, in_row);
            emitter.store_run(
                site,
                emitter.kernel.result(),
                &[&index[..batch], &[(start, fixed as usize)]].concat(),
                &leaves,
                mask,
            );
            None
        });
    }

    /// Stores so many turns before `turn` where later steps read them.
    fn keep(&mut self, tile: &Tile, mut state: State, turn: Value, count: usize) {
        let batch = tile.stencil.batch;
        self.each(tile, &mut state, turn, &mut |emitter, site, cells| {
            for (back, cells) in (1..=count as u64).zip(cells.chunks(tile.stencil.leaves.len())) {
                let (then, mut index) = (emitter.b.binary_with(BinOp::Sub, turn, back), site.index());
                index.insert(
                    batch,
                    (emitter.b.binary_with(BinOp::Rem, then, tile.sweep.shape[batch] as u64), 0),
                );
                let leaves = emitter.unranked(tile, cells);
                let core = emitter.in_core(tile, site);
                emitter.store_run(site, tile.id, &index, &leaves, core);
            }
            None
        });
    }

    /// Stores the leaves of a step at `index` and on.
    fn store_run(
        &mut self,
        site: &Site,
        step: StepId,
        index: &[(Value, usize)],
        leaves: &[Value],
        mask: Value,
    ) {
        let (start, fixed) = self.flatten_apart(index, self.schedule.step(step).shape());
        for (leaf, &value) in leaves.iter().enumerate() {
            let (column, value) = (self.column(Source::Step { step, leaf }), self.b.splat(value, site.width));
            let index = if column.parts == 1 { start } else { self.across(start, site.width) };
            let place = self.place(column, self.b.type_of(value).ty, (index, fixed), Some(mask));
            self.b.store(place, value);
        }
    }

    fn unranked(&mut self, tile: &Tile, cells: &[Value]) -> Vec<Value> {
        let leaves = itertools::izip!(cells, &tile.step.leaves, &tile.stencil.ranked);
        let float = |leaf| UnOp::Unrank(self.schedule.terms.ty(leaf));
        leaves
            .map(|(&cell, &leaf, &ranked)| if ranked { self.b.unary(float(leaf), cell) } else { cell })
            .collect()
    }
}
