//! A tile on a GPU: each thread keeps a patch of lanes in registers.
//!
//! Only the cells that a tap reads from another patch pass through shared memory, and a turn in which no
//! tap does so has no barrier. Each such cell has two places there, used in turn, so one barrier is enough.

use dda_analysis::schedule::Tap;
use dda_analysis::term::{Op, Term, Terms};
use dda_ir::{BinOp, Memory, Place, Scope, Stmt, Ty, Value};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Site, State, Tile, Visit};
use crate::lower::Emitter;
use crate::lower::terms::Values;
use crate::{Facts, Turn};

/// How many threads' flags one thread gathers.
const GATHERED: usize = 16;

/// A thread's [`State`] is the cells of each of its lanes, and last which of the two places is next.
pub struct Threads {
    thread: Value,
    count: usize,
    slots: Vec<Slot>,
    /// The byte at which each register that other threads read has its places, and the byte after them all.
    published: FxHashMap<usize, usize>,
    flags: usize,
}

/// A lane of a patch.
struct Slot {
    site: Site,
    /// The terms that are the same at every turn.
    steady: Values,
}

impl Threads {
    pub fn shared_bytes(&self) -> usize {
        self.flags + 4 * (self.count + self.count.div_ceil(GATHERED))
    }
}

impl<'e> Emitter<'e> {
    pub(super) fn threads(&mut self, tile: &Tile) -> Threads {
        let (extents, count) = (&tile.plan.extents, tile.plan.patches());
        let thread = self.one_of_the_first(count);
        let patch = self.digits(thread, extents.iter().map(|extent| extent.patches()).collect());
        let local = patch.into_iter().zip(extents);
        let local = local.map(|(patch, extent)| self.b.binary_with(BinOp::Mul, patch, extent.patch as u64));
        let local = local.collect();
        let first = self.site(tile, local, 1);
        let mut threads =
            Threads { thread, count, slots: Vec::new(), published: FxHashMap::default(), flags: 0 };
        let cases = tile
            .plan
            .turns
            .iter()
            .enumerate()
            .flat_map(|(number, cases)| cases.iter().map(move |case| (number, case)));
        for index in extents.iter().map(|extent| 0..extent.patch).multi_cartesian_product() {
            let site = Site { within: index.clone(), ..first.clone() };
            let mut steady = Self::variables(tile, self.held(tile, &site));
            for (number, turn) in cases.clone() {
                let live = live(&self.schedule.terms, tile, turn.anywhere.at(&index));
                for (register, _) in borrowed(tile, &index, &live) {
                    let size =
                        (2 * count * tile.cells[register % tile.cells.len()].bytes()).next_multiple_of(8);
                    threads.published.entry(register).or_insert_with(|| {
                        threads.flags += size;
                        threads.flags - size
                    });
                }
                if number as u64 >= tile.plan.rounds.opening {
                    self.terms(&timeless(&self.schedule.terms, tile, live), &mut steady, &mut |_, _, _| None);
                }
            }
            threads.slots.push(Slot { site, steady });
        }
        threads
    }

    pub(super) fn blank(&mut self, tile: &Tile, threads: &Threads) -> State {
        let types = tile.cells.repeat(threads.slots.len()).into_iter().chain([Ty::U32]);
        types.map(|ty| self.b.constant(ty, 0)).collect()
    }

    pub(super) fn turn_in_threads(
        &mut self,
        tile: &Tile,
        threads: &Threads,
        state: State,
        known: &Turn,
        turn: Value,
    ) -> State {
        let terms = &self.schedule.terms;
        let wanted = threads.slots.iter().flat_map(|slot| {
            borrowed(tile, &slot.site.within, &live(terms, tile, known.anywhere.at(&slot.site.within)))
        });
        let mut next = state.clone();
        let received = self.pass(threads, &mut next, wanted.sorted().dedup().collect());
        let leaves = tile.stencil.leaves.len();
        for (slot, cells) in threads.slots.iter().zip(next.chunks_mut(tile.cells.len())) {
            let mut values = slot.steady.clone();
            values.insert(tile.sweep.turn, turn);
            for (&condition, &holds) in known.anywhere.at(&slot.site.within) {
                values.insert(condition, self.b.constant(Ty::Bool, holds.into()));
            }
            // A tap that was not received is on a path that is not taken.
            for tap in &tile.stencil.taps {
                let from = source(tile, &slot.site.within, tap);
                values.insert(tap.term, received.get(&from).copied().unwrap_or(state[from.0]));
            }
            let computed = self.terms(&tile.stencil.leaves, &mut values, &mut |_, _, _| None);
            cells[..tile.live()].rotate_right(leaves);
            cells[..leaves].copy_from_slice(&computed);
        }
        next
    }

    /// Gets registers of the threads at some distances. Past the ends of the block, any will do.
    fn pass(
        &mut self,
        threads: &Threads,
        state: &mut State,
        wanted: Vec<(usize, i64)>,
    ) -> FxHashMap<(usize, i64), Value> {
        if wanted.is_empty() {
            return FxHashMap::default();
        }
        let (b, last) = (&mut self.b, state.len() - 1);
        let side = state[last];
        state[last] = b.binary_with(BinOp::Xor, side, threads.count as u64);
        let place = |b: &mut dda_ir::Builder, register: usize, thread: Value| {
            let offset = threads.published[&register] / b.type_of(state[register]).ty.bytes();
            shared(b.binary(BinOp::Add, thread, side), offset)
        };
        for register in wanted.iter().map(|&(register, _)| register).dedup() {
            let own = place(b, register, threads.thread);
            b.store(own, state[register]);
        }
        b.push(Stmt::Barrier(Scope::Block));
        let receive = |(register, distance): (usize, i64)| {
            let other = b.binary_with(BinOp::Add, threads.thread, distance as u64);
            let other = b.binary_with(BinOp::Min, other, threads.count as u64 - 1);
            let theirs = place(b, register, other);
            ((register, distance), b.load(b.type_of(state[register]), theirs))
        };
        wanted.into_iter().map(receive).collect()
    }

    pub(super) fn each_in_threads(
        &mut self,
        tile: &Tile,
        threads: &Threads,
        state: &mut State,
        visit: &mut Visit<'_, 'e>,
    ) -> Value {
        let slots = threads.slots.iter().zip(state.chunks_mut(tile.cells.len()));
        slots.fold(self.b.constant(Ty::Bool, 0), |any, (slot, cells)| {
            visit(self, &slot.site, cells).map_or(any, |flag| self.b.binary(BinOp::Or, any, flag))
        })
    }

    /// Whether a flag is set in any thread of the block, and whether it is and this is the first thread.
    pub(super) fn any_thread(&mut self, threads: &Threads, flag: Value) -> (Value, Value) {
        let (b, thread) = (&mut self.b, threads.thread);
        let (flags, groups) = (threads.flags / 4, threads.count.div_ceil(GATHERED));
        let gather = |b: &mut dda_ir::Builder, places: Vec<Place>| {
            places.into_iter().fold(b.constant(Ty::U32, 0), |any, place| {
                let flag = b.load(Ty::U32, place);
                b.binary(BinOp::Or, any, flag)
            })
        };
        let word = b.cast(flag, Ty::U32);
        b.store(shared(thread, flags), word);
        b.push(Stmt::Barrier(Scope::Block));
        let gathers = b.binary_with(BinOp::Lt, thread, groups as u64);
        b.when(gathers, |b| {
            let members = (0..GATHERED).map(|member| {
                let other = b.binary_with(BinOp::Add, thread, (member * groups) as u64);
                shared(b.binary_with(BinOp::Min, other, threads.count as u64 - 1), flags)
            });
            let members = members.collect();
            let any = gather(b, members);
            b.store(shared(thread, flags + threads.count), any);
        });
        b.push(Stmt::Barrier(Scope::Block));
        let zero = b.constant(Ty::U32, 0);
        let any = gather(b, (0..groups).map(|group| shared(zero, flags + threads.count + group)).collect());
        (b.binary(BinOp::Lt, zero, any), b.binary(BinOp::Lt, thread, any))
    }
}

fn shared(index: Value, offset: usize) -> Place {
    Place { memory: Memory::Shared, index, offset: offset as i64, mask: None }
}

/// The register that a lane's tap reads, and how many threads on it is.
fn source(tile: &Tile, index: &[usize], tap: &Tap) -> (usize, i64) {
    let axes = itertools::izip!(index, &tap.offsets, &tile.plan.extents);
    let (slot, distance) = axes.fold((0, 0), |(slot, distance), (&i, offset, extent)| {
        let (there, patch) = (i as i64 + offset, extent.patch as i64);
        (slot * patch + there.rem_euclid(patch), distance * extent.patches() as i64 + there.div_euclid(patch))
    });
    (slot as usize * tile.cells.len() + (tap.back - 1) * tile.stencil.leaves.len() + tap.leaf, distance)
}

/// What the taps among these terms read from other threads.
fn borrowed(tile: &Tile, index: &[usize], terms: &[Term]) -> Vec<(usize, i64)> {
    let sources =
        terms.iter().filter_map(|&term| tile.stencil.find(term)).map(|tap| source(tile, index, tap));
    sources.filter(|&(_, distance)| distance != 0).collect()
}

/// The terms that a lane's value depends on, given some facts.
fn live(terms: &Terms, tile: &Tile, facts: &Facts) -> Vec<Term> {
    let (mut pending, mut seen) = (tile.stencil.leaves.clone(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        if facts.contains_key(&term) || !seen.insert(term) {
            continue;
        }
        let node = terms.node(term);
        match node.args.first().and_then(|condition| facts.get(condition)) {
            Some(&holds) if node.op == Op::Select => pending.push(node.args[if holds { 1 } else { 2 }]),
            _ => pending.extend(&node.args),
        }
    }
    seen.into_iter().sorted().collect()
}

/// The loads and the conditions among these terms that no turn changes.
fn timeless(terms: &Terms, tile: &Tile, mut live: Vec<Term>) -> Vec<Term> {
    live.retain(|&term| {
        (terms.ty(term) == Ty::Bool || matches!(terms.node(term).op, Op::Load(_)))
            && !terms.free(term).contains(&tile.sweep.turn)
            && terms.subterms(&[term]).into_iter().all(|part| tile.stencil.find(part).is_none())
    });
    live
}
