//! Tiled kernels: load, then phase after phase with shared memory between, then store.

use dda_analysis::gf2::{combine, coordinates};
use dda_analysis::term::Source;
use dda_ir::{BinOp, Expr, Memory, Place, Scope, Stmt, Ty, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::global::Loaded;
use super::registers::{Held, Position, transpose};
use super::thread::Thread;
use super::{Emitter, bits, halves};
use crate::split::{leaf_types, regions, stride};
use crate::{Group, Layout, Machine, Phase, Staging, Tiling, keys};

/// The most bits of a turn's number that a CPU's innermost loop counts. Its addresses are then short sums.
const INNERMOST_BITS: usize = 4;

/// What all the phases of a kernel share.
struct Tile<'a> {
    tiling: &'a Tiling,
    phases: Vec<(&'a Group, &'a Phase)>,
    /// The first lane of the block.
    base: Value,
    /// That of its second tile, if it takes two.
    twin: Option<Value>,
    regions: FxHashMap<(usize, usize), usize>,
}

impl Emitter<'_> {
    /// Gives the bytes of shared memory that it takes.
    pub(super) fn tiled_kernel(&mut self, tiling: &Tiling) -> usize {
        let mut block = self.b.define(Ty::I64, Expr::Block);
        if tiling.backwards {
            let last = self.b.binary_with(BinOp::Sub, self.lanes, 1);
            let last = self.b.binary_with(BinOp::Shr, last, tiling.block_dimensions().into());
            block = self.b.binary(BinOp::Sub, last, block);
        }
        let block_bits = tiling.block_bits();
        let (within, across) = block_bits.split_at(tiling.paired.into());
        let base = bits::spread(&mut self.b, block, across);
        let twin = within.first().map(|&bit| self.b.binary_with(BinOp::Or, base, bit));
        self.skip_idle_tile(tiling, base);
        let (regions, shared_bytes) = regions(self.schedule, self.plan.machine, self.kernel);
        let tile = Tile { tiling, phases: tiling.phases_run().collect(), base, twin, regions };
        let mut held = Held {
            step: tiling.resumes.unwrap_or(self.kernel.steps[0]),
            registers: Vec::new(),
            keyed: None,
            idle: None,
            paired: false,
        };
        match self.plan.machine {
            Machine::Cpu(_) => self.as_loops(&tile, &mut held),
            Machine::Gpu(_) => self.as_threads(&tile, &mut held),
        }
        shared_bytes
    }

    /// Depth first: each part of the tile goes through all of a group's phases while it is in the cache.
    fn as_loops(&mut self, tile: &Tile, held: &mut Held) {
        let mut number = 0;
        for group in &tile.tiling.groups {
            self.count(group.outer.len(), |emitter, outer| {
                for phase in &group.phases {
                    let threads = tile.tiling.layout(group, phase).threads;
                    let low = Thread::separable(&threads, phase.inner.len().min(INNERMOST_BITS));
                    emitter.count(phase.inner.len() - low, |emitter, middle| {
                        let high = emitter.b.binary_with(BinOp::Shl, outer, (phase.inner.len() - low) as u64);
                        let high = emitter.b.binary(BinOp::Or, high, middle);
                        emitter.count(low, |emitter, innermost| {
                            let turn = Thread(vec![(high, low..threads.len()), (innermost, 0..low)]);
                            emitter.prefetch_tile(tile.tiling, number, &turn);
                            emitter.phase(tile, number, &turn, held, None);
                        });
                    });
                    number += 1;
                }
            });
        }
    }

    /// A loop over the numbers of so many bits.
    fn count(&mut self, bits: usize, body: impl FnOnce(&mut Self, Value)) {
        let (start, end) = (self.b.int(0), self.b.int(1 << bits));
        if bits == 0 { body(self, start) } else { self.for_each(start, end, body) }
    }

    fn as_threads(&mut self, tile: &Tile, held: &mut Held) {
        let (group, phase) = tile.phases[0];
        let used = 1 << (phase.inner.len() + group.outer.len());
        let thread = Thread(vec![(self.one_of_the_first(used), 0..phase.inner.len() + group.outer.len())]);
        // Who takes part in the staging before each phase but the first.
        let scopes = tile.phases.iter().tuple_windows().map(|(from, to)| {
            match std::ptr::eq(from.0, to.0) && used >= 32 {
                true => Scope::Warp,
                false => Scope::Block,
            }
        });
        let scopes = scopes.collect_vec();
        for number in 0..tile.phases.len() {
            // Before it writes, a thread waits for the reads of the last staging that could be in its way.
            let wait = number.checked_sub(1).and_then(|last| Some(scopes[last].max(*scopes.get(number)?)));
            self.phase(tile, number, &thread, held, wait);
            self.b.extend(scopes.get(number).map(|&scope| Stmt::Barrier(scope)));
        }
    }

    fn phase(&mut self, tile: &Tile, number: usize, thread: &Thread, held: &mut Held, wait: Option<Scope>) {
        let (group, phase) = tile.phases[number];
        let mut at = self.position_in(tile, &tile.tiling.layout(group, phase), thread);

        match (&phase.staging, tile.tiling.unordered.as_ref().filter(|_| number == 0)) {
            (_, Some(layout)) => {
                let mut from = self.position_in(tile, layout, thread);
                self.load_tile(tile, &mut from, held);
            }
            (None, _) => self.load_tile(tile, &mut at, held),
            (Some(staging), _) => {
                let types = keys::held(&leaf_types(self.schedule, held.step), staging.keyed);
                held.registers = vec![Vec::new(); 1 << at.layout.registers.len()];
                for (position, ty) in types.into_iter().enumerate() {
                    let ty = if held.paired { halves::word(ty) } else { ty };
                    for (place, run) in self.staged(tile, staging, &at, thread, (position, ty)) {
                        let loaded = self.b.load(Type { ty, width: at.width() * run.len() as u32 }, place);
                        for (i, &register) in run.iter().enumerate() {
                            held.registers[register].push(if run.len() == 1 {
                                loaded
                            } else {
                                self.b.extract(loaded, i as u32)
                            });
                        }
                    }
                }
            }
        }
        self.advance(&mut at, held, &phase.work);
        let Some(staging) = tile.phases.get(number + 1).and_then(|(_, next)| next.staging.as_ref()) else {
            return self.store_tile(at, held);
        };
        if staging.keyed {
            self.hold_keys(&at, held, held.keyed.unwrap_or(0));
        }
        self.b.extend(wait.map(Stmt::Barrier));
        for (position, &word) in held.registers[0].iter().enumerate() {
            for (place, run) in self.staged(tile, staging, &at, thread, (position, self.b.type_of(word).ty)) {
                let words = self
                    .b
                    .pack(&run.iter().map(|&register| held.registers[register][position]).collect_vec());
                self.b.store(place, words);
            }
        }
    }

    fn position_in(&mut self, tile: &Tile, layout: &Layout, thread: &Thread) -> Position {
        let (tiling, count) = (tile.tiling, self.schedule.step(self.kernel.widest()).lanes());
        let mut from = |first: Value| Position {
            layout: layout.clone(),
            base: thread.lane(&mut self.b, first, &layout.threads),
            parts: (first, thread.number(&mut self.b)),
            block_bits: tiling.block_bits().iter().sum(),
            greater: tiling.greater,
            count,
            end: (count.trailing_zeros() < tiling.block_dimensions()).then_some(self.lanes),
            twin: None,
        };
        Position { twin: tile.twin.map(&mut from).map(Box::new), ..from(tile.base) }
    }

    fn load_tile(&mut self, tile: &Tile, at: &mut Position, held: &mut Held) {
        transpose(&mut self.b, &mut at.layout, &tile.tiling.loaded, &mut []);
        held.registers = self.first_values(tile, at);
        transpose(&mut self.b, &mut at.layout, &tile.tiling.vector, &mut held.registers);
        if let Some(twin) = &at.twin {
            let second = Held { registers: self.first_values(tile, twin), ..*held };
            *held = self.join([at, twin], [held.clone(), second]);
        }
    }

    fn store_tile(&mut self, mut at: Position, held: &mut Held) {
        if let Some(twin) = at.twin.clone().filter(|_| held.paired) {
            self.hold_keys(&at, held, 0);
            let tiles = [at, *twin].into_iter().zip(self.part(held));
            return tiles.for_each(|(at, mut held)| self.store_tile(at, &mut held));
        }
        let in_memory = (0..at.layout.vector.len()).map(|bit| 1 << bit).collect_vec();
        self.hold_leaves(&at, held);
        transpose(&mut self.b, &mut at.layout, &in_memory, &mut held.registers);
        self.store_registers(&at, held);
    }

    fn first_values(&mut self, tile: &Tile, at: &Position) -> Vec<Vec<Value>> {
        let Some(step) = tile.tiling.resumes else { return self.compute(at, self.kernel.steps[0], None) };
        let (types, mut loaded) = (leaf_types(self.schedule, step), Loaded::default());
        let mut load = |offset, (leaf, &ty)| {
            self.load_register(at, Source::Step { step, leaf }, ty, offset, &mut loaded)
        };
        at.offsets().map(|offset| types.iter().enumerate().map(|leaf| load(offset, leaf)).collect()).collect()
    }

    /// The places in shared memory of one word of the values, each with the registers that lie there
    /// side by side.
    fn staged(
        &mut self,
        tile: &Tile,
        staging: &Staging,
        at: &Position,
        thread: &Thread,
        (position, ty): (usize, Ty),
    ) -> Vec<(Place, Vec<usize>)> {
        let in_basis =
            |&vector: &u64| coordinates(&staging.basis, vector).expect("a staging's basis spans the tile");
        let (threads, registers) = (
            at.layout.threads.iter().map(in_basis).collect_vec(),
            at.layout.registers.iter().map(in_basis).collect_vec(),
        );
        let weights = staging.weights.iter().map(|&weight| weight as u64).collect_vec();
        let stride = stride(self.plan.machine, ty);

        // The bits of a register's number that alone set the lowest bits of an address.
        let most = if stride == ty.bytes() { staging.run.min((16 / stride).ilog2()) } else { 0 };
        let own = |bit: u32| {
            let users = threads.iter().chain(&registers).filter(|&vector| vector >> bit & 1 == 1).count();
            registers
                .iter()
                .position(|&vector| vector == 1 << bit && users == 1)
                .map(|register| 1 << register)
        };
        let run = (0..most).map_while(own).collect_vec();
        let firsts = (0..1 << registers.len()).filter(|first| run.iter().all(|bit| first & bit == 0));
        let access = |first: u64| {
            let (index, offset) = thread.weigh(&mut self.b, &threads, combine(&registers, first), &weights);
            let index = self.b.binary_with(BinOp::Mul, index, (stride / ty.bytes()) as u64);
            let offset = (tile.regions[&(position, stride)] + offset as usize * stride) / ty.bytes();
            let members = (0..1 << run.len()).map(|i| (first | combine(&run, i)) as usize).collect();
            (Place { memory: Memory::Shared, index, offset: offset as i64, mask: None }, members)
        };
        firsts.map(access).collect()
    }
}
