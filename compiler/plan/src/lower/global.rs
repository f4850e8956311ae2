//! A tile's loads from memory and stores to it, as wide as its layout allows.

use dda_analysis::term::Source;
use dda_ir::{BinOp, Place, Ty, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Emitter;
use super::registers::{Held, Position, flip_elements};
use crate::{Column, Machine};

/// The runs of memory that have been loaded, by their type and their place, whose offset counts in that type.
pub type Loaded = FxHashMap<(Type, Place), Value>;

/// The most bytes that a GPU thread moves at once.
pub const GPU_ACCESS: usize = 16;

impl Emitter<'_> {
    /// The elements of `source` for the register at `offset`.
    pub(super) fn load_register(
        &mut self,
        at: &Position,
        source: Source,
        ty: Ty,
        offset: u64,
        loaded: &mut Loaded,
    ) -> Value {
        let column = self.column(source);
        let Some(run) = self.run(at, column, ty) else {
            let place = self.scattered(at, column, ty, offset);
            return self.b.load(Type { ty, width: at.width() }, place);
        };
        let within = (offset % run) as u32;
        let pieces = self.pieces(at, column, ty, offset - u64::from(within), run);
        let pieces =
            pieces.into_iter().map(|(place, width)| self.load_once(Type { ty, width }, place, loaded));
        let element = |lane: u32| (lane ^ within) * column.parts as u32 + column.part as u32;
        match pieces.collect_vec()[..] {
            [low, high] => self.b.shuffle(low, high, (0..at.width()).map(element).collect()),
            [whole] if at.width() > 1 => flip_elements(&mut self.b, whole, within),
            ref whole => self.b.extract(whole[0], element(0)),
        }
    }

    pub(super) fn load_once(&mut self, ty: Type, place: Place, loaded: &mut Loaded) -> Value {
        *loaded.entry((ty, place)).or_insert_with(|| self.b.load(ty, place))
    }

    pub(super) fn store_registers(&mut self, at: &Position, held: &Held) {
        let offsets = at.offsets().collect_vec();
        let mut leaf = 0;
        while leaf < held.registers[0].len() {
            let column = self.column(Source::Step { step: held.step, leaf });
            let ty = self.b.type_of(held.registers[0][leaf]).ty;
            // The two parts of a complex number are adjacent leaves, and are stored together.
            let parts = leaf..leaf + column.parts;
            let run = self.run(at, column, ty);
            let together = if at.width() > 1 { 1 } else { run.unwrap_or(1) as usize };
            for (registers, offsets) in held.registers.chunks(together).zip(offsets.chunks(together)) {
                let values =
                    registers.iter().flat_map(|register| &register[parts.clone()]).copied().collect_vec();
                let Some(run) = run else {
                    for (part, value) in values.into_iter().enumerate() {
                        let place = self.scattered(at, Column { part, ..column }, ty, offsets[0]);
                        self.b.store(place, value);
                    }
                    continue;
                };
                for (piece, (place, width)) in
                    self.pieces(at, column, ty, offsets[0], run).into_iter().enumerate()
                {
                    let interleaved = (0..width).map(|i| (piece as u32 * width + i) / 2 + i % 2 * width);
                    let value = match values[..] {
                        [re, im] if at.width() > 1 => self.b.shuffle(re, im, interleaved.collect()),
                        _ => self.b.pack(&values),
                    };
                    self.b.store(place, value);
                }
            }
            leaf = parts.end;
        }
    }

    /// How many adjacent lanes move in one access: a CPU's vector, or the first registers of a GPU thread.
    /// `None` if each element needs an address of its own.
    fn run(&self, at: &Position, column: Column, ty: Ty) -> Option<u64> {
        let lowest = |vectors: &[u64]| {
            vectors.iter().enumerate().take_while(|&(bit, &vector)| vector == 1 << bit).count()
        };
        let padded = self.padded_row();
        let aligned = padded.map_or(at.count, |(live, _)| live).trailing_zeros() as usize;
        if let Machine::Cpu(_) = self.plan.machine {
            let bits = at.layout.vector.len();
            if padded.is_some_and(|(_, len)| len < 1 << bits) {
                return None;
            }
            return (bits > 0 && lowest(&at.layout.vector) == bits && (column.parts == 1 || aligned >= bits))
                .then_some(1 << bits);
        }
        let threads = at
            .layout
            .threads
            .iter()
            .map(|vector| vector.trailing_zeros() as usize)
            .min()
            .unwrap_or(usize::MAX);
        let most = if ty == Ty::Bool { 1 } else { GPU_ACCESS / (ty.bytes() * column.parts) };
        Some((1 << lowest(&at.layout.registers).min(aligned).min(threads)).min(most as u64))
    }

    /// The accesses that cover a run of lanes, each with its width.
    fn pieces(&mut self, at: &Position, column: Column, ty: Ty, offset: u64, run: u64) -> Vec<(Place, u32)> {
        let padded = self.padded_row();
        let whole = (padded.map_or(at.count, |(live, _)| live) as u64).is_multiple_of(run);
        let first = self.b.binary_with(BinOp::Xor, at.base, offset);
        let lanes = if whole { first } else { at.lanes(&mut self.b, offset) };
        // The lanes end where a row does, so one test for that serves all the runs in a row.
        let in_row =
            padded.map(|(_, len)| self.b.binary_with(BinOp::Xor, at.base, offset & !(len as u64 - 1)));
        let mask = self.has_memory(at, in_row.unwrap_or(lanes), lanes);

        // Only within a row is a step in the lanes a constant step in memory.
        let fixed = offset & !at.varying() & padded.map_or(u64::MAX, |(_, len)| len as u64 - 1);
        let lane = self.b.binary_with(BinOp::Xor, at.base, offset ^ fixed);
        let (index, _) = self.in_memory(lane);
        let place = self.place(Column { part: 0, ..column }, ty, (index, fixed), mask);
        match at.width() {
            1 => vec![(place, (run as usize * column.parts) as u32)],
            width => (0..column.parts as i64)
                .map(|piece| (Place { offset: place.offset + piece * i64::from(width), ..place }, width))
                .collect(),
        }
    }

    fn scattered(&mut self, at: &Position, column: Column, ty: Ty, offset: u64) -> Place {
        let lanes = at.lanes(&mut self.b, offset);
        let (mask, (index, _)) = (self.has_memory(at, lanes, lanes), self.in_memory(lanes));
        self.place(column, ty, (index, 0), mask)
    }

    /// Whether lanes are neither idle nor past the last; `None` if all are sure to be. The second test is made
    /// on `proxy`, which may be any lane of the same row.
    fn has_memory(&mut self, at: &Position, proxy: Value, lanes: Value) -> Option<Value> {
        let within = at.end.map(|end| self.b.binary(BinOp::Lt, proxy, end));
        within
            .into_iter()
            .chain(self.is_live(lanes))
            .reduce(|within, live| self.b.binary(BinOp::And, within, live))
    }
}
