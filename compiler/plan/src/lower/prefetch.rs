//! Asks a CPU for memory ahead of its use, so that memory and arithmetic work at the same time.

use dda_analysis::gf2::{Subspace, combine};
use dda_analysis::schedule::Strided;
use dda_analysis::term::{Op, Source};
use dda_ir::{BinOp, Expr, Stmt, Ty, Value};
use itertools::Itertools;

use super::thread::Thread;
use super::{Emitter, bits};
use crate::chain::reads;
use crate::split::leaf_types;
use crate::{Column, CpuModel, Tiling};

/// How many bytes ahead of its loads a run is asked for.
const AHEAD: usize = 2048;

/// A run that takes more lines a vector than this is too sparse, or too long, to be asked for.
const MOST_LINES: usize = 16;

/// An array that a block goes through once, and which block's lanes of it are wanted: this one's, or the next's.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stream {
    column: Column,
    ty: Ty,
    ahead: u64,
    /// Whether the bits of the lane are in the order in which the first step gathers.
    gathered: bool,
}

impl Emitter<'_> {
    /// Asks for one turn's share of the next block's tile, and of the lines that this block will store to.
    pub(super) fn prefetch_tile(&mut self, tiling: &Tiling, number: usize, turn: &Thread) {
        let (group, phase) = tiling.phases().nth(number).expect("the phase is the tile's");
        let (phases, turn_bits) = (tiling.phases().count(), phase.inner.len() + group.outer.len());
        if phases == 1 && tiling.resumes.is_some() {
            // Its few long streams are found by the hardware, and it has no work to hide a wait behind.
            return;
        }
        let most_turn_bits =
            tiling.phases().map(|(group, phase)| phase.inner.len() + group.outer.len()).max();
        for Stream { column, ty, ahead, gathered } in self.streams(tiling) {
            let gather = self.schedule.step(self.kernel.steps[0]).gather.as_ref().filter(|_| gathered);
            let there = |&lane: &u64| gather.map_or(lane, |gather| gather.order.apply(lane));
            let tile = Subspace::spanned_by(tiling.tile.basis().iter().map(there));
            let block_bits = tiling.block_bits().iter().map(there).collect_vec();
            let line_bits = (CpuModel::LINE_BYTES / (ty.bytes() * column.parts)).ilog2() as usize;
            let lines = tile.basis().get(line_bits..).unwrap_or_default();
            let Some(spare) = most_turn_bits.and_then(|most| lines.len().checked_sub(most)) else { continue };
            // What the last phase stores to must be there by then.
            let sharers = (phases - usize::from(ahead == 0)).min(1 << spare);
            let Some((share, share_bits)) = share(number, sharers) else { continue };
            let (each, rest) = lines.split_at(lines.len() - share_bits - turn_bits);
            let (by_turn, by_phase) = rest.split_at(turn_bits);
            let block = self.b.define(Ty::I64, Expr::Block);
            let block = self.b.binary_with(BinOp::Add, block, ahead);
            let base = bits::spread(&mut self.b, block, &block_bits);
            let first = turn.lane(&mut self.b, base, by_turn);
            // Bits that nothing else sets are a constant offset, within a row.
            let varying = by_turn.iter().chain(&block_bits).fold(0, |all, vector| all | vector);
            let settled = !varying & self.padded_row().map_or(u64::MAX, |(_, len)| len as u64 - 1);
            for line in 0..1 << each.len() {
                let offset = combine(each, line) ^ combine(by_phase, share);
                let lane = self.b.binary_with(BinOp::Xor, first, offset & !settled);
                let (index, _) = self.in_memory(lane);
                let place = self.place(column, ty, (index, offset & settled), None);
                self.b.push(Stmt::Prefetch(place, ty));
            }
        }
    }

    fn streams(&self, tiling: &Tiling) -> Vec<Stream> {
        let (schedule, result) = (self.schedule, self.kernel.result());
        let leaves = |step| {
            let types = leaf_types(schedule, step).into_iter().enumerate();
            types.map(|(leaf, ty)| (Source::Step { step, leaf }, ty)).collect_vec()
        };
        let stream = |(source, ty), ahead, gathered| Stream {
            column: Column { part: 0, ..self.column(source) },
            ty,
            ahead,
            gathered,
        };
        let head = schedule.step(self.kernel.steps[0]);
        let read = |(source, term)| {
            let gathered = head.gather.as_ref().is_some_and(|gather| gather.mask(term).is_some());
            let is_lane = matches!(schedule.terms.node(term).op, Op::Lane(..));
            (is_lane || gathered).then(|| stream((source, schedule.terms.ty(term)), 1, gathered))
        };
        let loaded = match tiling.resumes {
            Some(step) => leaves(step).into_iter().map(|leaf| stream(leaf, 1, false)).collect_vec(),
            None => reads(schedule, head).into_iter().filter_map(read).collect(),
        };
        let is_loaded = |stored: &Stream| {
            let mut pairs = loaded.iter().map(|loaded| (loaded.column.buffer, stored.column.buffer));
            pairs.any(|pair| pair.0 == pair.1 || self.plan.memory.in_place.contains(&pair))
        };
        let keeps_lanes = schedule.step(result).lanes() == schedule.step(self.kernel.widest()).lanes();
        let stored = leaves(result).into_iter().map(|leaf| stream(leaf, 0, false));
        let stored = stored.filter(|stored| keeps_lanes && !is_loaded(stored)).collect_vec();
        loaded.into_iter().chain(stored).unique().collect()
    }

    /// Asks for what the vectors some way after the one at `worker` will load. `bases` are those of the runs.
    pub(super) fn prefetch_runs(&mut self, runs: &[Strided], bases: &[Value], worker: Value, width: usize) {
        for (run, &base) in runs.iter().zip(bases).filter(|(run, _)| run.stride > 0) {
            let ((offset, load), column) = (run.loads[run.loads.len() - 1], self.column(run.source));
            let ty = self.schedule.terms.ty(load);
            let bytes = ty.bytes() * column.parts;
            let lines = (width * run.stride as usize * bytes).div_ceil(CpuModel::LINE_BYTES);
            let index = self.first_of_run(run, base, worker);
            let index = self.b.binary_with(BinOp::Add, index, offset as u64);
            for line in (0..lines).filter(|_| column.part == 0 && lines <= MOST_LINES) {
                let place = self.place(
                    column,
                    ty,
                    (index, ((AHEAD + line * CpuModel::LINE_BYTES) / bytes) as u64),
                    None,
                );
                self.b.push(Stmt::Prefetch(place, ty));
            }
        }
    }
}

/// Cuts a whole into `count` shares by halving, and gives one: which it is among those of its size, and how
/// many halvings make that size. Three shares are two quarters and a half.
fn share(number: usize, count: usize) -> Option<(u64, usize)> {
    let slots = count.next_power_of_two();
    let (small, bits) = ((2 * count).saturating_sub(slots), slots.ilog2() as usize);
    match number.checked_sub(small) {
        None => Some((number as u64, bits)),
        Some(large) => (number < count).then(|| ((small / 2 + large) as u64, bits - 1)),
    }
}
