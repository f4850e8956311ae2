//! Kernels that run many turns of a repeated step on a tile.
//!
//! This file has the rounds, which are the same on every machine. The tile itself is in the registers of
//! [`threads`] on a GPU, and in the cache under [`loops`] on a CPU. [`keep`] stores the results.

mod keep;
mod loops;
mod site;
mod threads;

use dda_analysis::schedule::{Stencil, Step, Sweep};
use dda_analysis::term::StepId;
use dda_ir::{BinOp, Expr, Memory, Place, Stmt, Ty, Type, UnOp, Value};
use itertools::Itertools;

use super::Emitter;
use crate::{Column, Machine, Rounds, Trapezoid};
use site::Site;
use threads::Threads;

struct Tile<'a> {
    id: StepId,
    step: &'a Step,
    sweep: &'a Sweep,
    stencil: &'a Stencil,
    plan: &'a Trapezoid,
    /// The index of its first lane along each axis.
    origin: Vec<Value>,
    /// The types of a lane's *cells*: the leaves of the last turn, then of those before it, and in a
    /// resident tile that is watched, all these once more as they were a round ago.
    cells: Vec<Ty>,
    /// `None` on a CPU.
    threads: Option<Threads>,
}

/// What a thread carries in registers. Nothing, on a CPU.
type State = Vec<Value>;

/// Sees some lanes and may replace their cells. It may give a flag for each lane.
type Visit<'v, 'e> = dyn FnMut(&mut Emitter<'e>, &Site, &mut [Value]) -> Option<Value> + 'v;

impl Tile<'_> {
    /// The cells that hold the last turns.
    fn live(&self) -> usize {
        self.stencil.history * self.stencil.leaves.len()
    }
}

impl<'e> Emitter<'e> {
    /// Gives the bytes of shared memory that it takes.
    pub(super) fn shifted_kernel(&mut self, plan: &Trapezoid) -> usize {
        let id = self.kernel.steps[0];
        let step = self.schedule.repeated(id);
        let (sweep, stencil) =
            step.sweep.as_ref().zip(step.stencil()).expect("a shifted kernel has a stencil");
        let block = self.b.define(Ty::I64, Expr::Block);
        let numbers = self.digits(block, plan.extents.iter().map(|extent| extent.count).collect());
        let origin = numbers.into_iter().zip(&plan.extents).map(|(number, extent)| {
            let core = self.b.binary_with(BinOp::Mul, number, extent.core as u64);
            self.b.binary_with(BinOp::Sub, core, extent.before as u64)
        });
        let copies = stencil.history * if plan.watched && plan.is_resident() { 2 } else { 1 };
        let cells =
            stencil.leaves.iter().map(|&leaf| self.schedule.terms.ty(leaf)).collect_vec().repeat(copies);
        let mut tile =
            Tile { id, step, sweep, stencil, plan, origin: origin.collect(), cells, threads: None };
        let mut state = State::new();
        if let Machine::Gpu(_) = self.plan.machine {
            let threads = self.threads(&tile);
            state = self.blank(&tile, &threads);
            tile.threads = Some(threads);
        }
        if plan.is_resident() {
            self.all_rounds(&tile, state);
        } else {
            self.one_round(&tile, state);
        }
        tile.threads.as_ref().map_or_else(|| loops::shared_bytes(&tile), Threads::shared_bytes)
    }

    fn all_rounds(&mut self, tile: &Tile, state: State) {
        let rounds = tile.plan.rounds;
        let mut state = self.opening(tile, state);
        if !tile.plan.watched {
            let all = (self.b.int(0), self.b.int(rounds.periods as i64));
            let state = self.periods(tile, state, all);
            return self.finish(tile, state);
        }
        // The last that is carried is whether the round before changed anything.
        state.push(self.b.constant(Ty::Bool, 1));
        let all = (self.b.int(0), self.b.int(rounds.count() as i64));
        let mut state = self.looping(all, state, |emitter, round, state| {
            let last = emitter.b.binary_with(BinOp::Eq, round, rounds.count() - 1);
            let due = emitter.b.binary(BinOp::Or, state[state.len() - 1], last);
            emitter.provided(due, state, |emitter, mut state| {
                state.pop();
                let periods = emitter.periods_of(rounds, round);
                if tile.threads.is_none() {
                    emitter.branch(last, |emitter| emitter.realign(tile, periods.0));
                }
                let mut state = emitter.periods(tile, state, periods);
                let turn = emitter.turn_at(rounds, periods.1);
                let changed = emitter.each(tile, &mut state, turn, &mut |emitter, site, cells| {
                    let (now, before) = cells.split_at_mut(tile.live());
                    let core = emitter.in_core(tile, site);
                    let changed = emitter.differ(now, before, core);
                    before.copy_from_slice(now);
                    Some(changed)
                });
                let (changed, first) =
                    (emitter.note(tile, changed, round), emitter.b.binary_with(BinOp::Eq, round, 0));
                state.push(emitter.b.binary(BinOp::Or, changed, first));
                state
            })
        });
        state.pop();
        self.finish(tile, state);
    }

    /// A CPU's planes rotate with the turns, so after skipped ones they are filled anew from the watched copy.
    fn realign(&mut self, tile: &Tile, period: Value) {
        let turn = self.turn_at(tile.plan.rounds, period);
        self.each(tile, &mut State::new(), turn, &mut |_, _, cells| {
            let (now, before) = cells.split_at_mut(tile.live());
            now.copy_from_slice(before);
            None
        });
    }

    fn one_round(&mut self, tile: &Tile, mut state: State) {
        let rounds = tile.plan.rounds;
        if rounds.count() == 1 {
            return self.all_rounds(tile, state);
        }
        let round = self.b.define(Ty::I64, Expr::Turn);
        let [first, last] = [0, rounds.count() - 1].map(|end| self.b.binary_with(BinOp::Eq, round, end));
        let [resumes, goes_on] = [first, last].map(|end| self.b.unary(UnOp::Not, end));
        let periods = self.periods_of(rounds, round);
        let (start, end) = (self.turn_at(rounds, periods.0), self.turn_at(rounds, periods.1));
        let next = self.b.binary_with(BinOp::Add, round, 1);

        // A GPU's launches are queued ahead, so some may come after the fixed point.
        let settled = (tile.plan.watched && tile.threads.is_some()).then(|| self.settled(tile, round));
        state = self.provided(resumes, state, |emitter, mut state| {
            emitter.each(tile, &mut state, start, &mut |emitter, site, cells| {
                let present = emitter.in_rows(tile, site);
                cells.copy_from_slice(&emitter.load_carried(tile, site, round, present));
                None
            });
            state
        });
        if let Some(settled) = settled {
            let idle = self.b.binary(BinOp::And, settled, goes_on);
            self.b.when(idle, |b| b.push(Stmt::Exit));
        }
        state = self.provided(first, state, |emitter, state| emitter.opening(tile, state));
        state = self.periods(tile, state, periods);

        self.branch(last, |emitter| emitter.finish(tile, state.clone()));
        self.branch(goes_on, |emitter| {
            emitter.each(tile, &mut state, end, &mut |emitter, site, cells| {
                let core = emitter.in_core(tile, site);
                for (place, &cell) in emitter.carried(tile, site, next, core).into_iter().zip(&*cells) {
                    emitter.b.store(place, cell);
                }
                None
            });
            if tile.plan.watched {
                emitter.branch(resumes, |emitter| emitter.watch(tile, state, round, end));
            }
        });
    }

    /// Records whether a round that ended before `turn` changed what it had loaded.
    fn watch(&mut self, tile: &Tile, mut state: State, round: Value, turn: Value) {
        let tested = self.is_tested(tile.plan.rounds, round);
        self.branch(tested, |emitter| {
            let changed = emitter.each(tile, &mut state, turn, &mut |emitter, site, cells| {
                let core = emitter.in_core(tile, site);
                let before = emitter.load_carried(tile, site, round, core);
                Some(emitter.differ(cells, &before, core))
            });
            emitter.note(tile, changed, round);
        });
        let (block, thread) = (self.b.define(Ty::I64, Expr::Block), self.b.define(Ty::U32, Expr::Thread));
        let [block, thread] = [block, thread].map(|number| self.b.binary_with(BinOp::Eq, number, 0));
        let (first, untested) = (self.b.binary(BinOp::And, block, thread), self.b.unary(UnOp::Not, tested));
        let speaks = self.b.binary(BinOp::And, first, untested);
        self.record(tile, round, speaks);
    }

    /// Tests grow rarer as a run goes on, so that they cost next to nothing, and it ends at most a thirty-second late.
    fn is_tested(&mut self, rounds: Rounds, round: Value) -> Value {
        let since = self.b.binary_with(BinOp::Sub, round, 1);
        let [due, late] =
            [BinOp::Div, BinOp::Rem].map(|op| self.unsigned(op, since, rounds.tested() as usize));
        let b = &mut self.b;
        // Only its six highest bits may be set.
        let low = b.binary_with(BinOp::Shr, due, 6);
        let (spare, all) = (b.unary(UnOp::Clz, low), b.int(i64::MAX));
        let spare = b.binary_with(BinOp::Sub, spare, 1);
        let mask = b.binary(BinOp::Shr, all, spare);
        let skipped = b.binary(BinOp::And, due, mask);
        let either = b.binary(BinOp::Or, late, skipped);
        b.binary_with(BinOp::Eq, either, 0)
    }

    fn opening(&mut self, tile: &Tile, state: State) -> State {
        (0..tile.plan.rounds.opening).fold(state, |state, number| {
            let turn = self.b.int(number as i64);
            self.turn(tile, state, number as usize, turn)
        })
    }

    fn periods(&mut self, tile: &Tile, state: State, periods: (Value, Value)) -> State {
        let rounds = tile.plan.rounds;
        if rounds.periods == 0 {
            return state;
        }
        self.looping(periods, state, |emitter, period, state| {
            let start = emitter.turn_at(rounds, period);
            (0..rounds.period).fold(state, |state, number| {
                let turn = emitter.b.binary_with(BinOp::Add, start, number);
                emitter.turn(tile, state, (rounds.opening + number) as usize, turn)
            })
        })
    }

    /// Runs a turn, which is of the kind `number` among the plan's.
    fn turn(&mut self, tile: &Tile, state: State, number: usize, turn: Value) -> State {
        let state = tile.plan.turns[number].iter().fold(state, |state, case| {
            let run = |emitter: &mut Self, state| match &tile.threads {
                Some(threads) => emitter.turn_in_threads(tile, threads, state, case, turn),
                None => {
                    emitter.turn_in_loops(tile, case, turn);
                    state
                }
            };
            let mut values = [(tile.sweep.turn, turn)].into_iter().collect();
            let applies = case.when.iter().fold(None, |all, &(condition, holds)| {
                let value = self.terms(&[condition], &mut values, &mut |_, _, _| None)[0];
                let met = self.b.binary_with(BinOp::Xor, value, (!holds).into());
                Some(all.map_or(met, |all| self.b.binary(BinOp::And, all, met)))
            });
            match applies {
                Some(applies) => self.provided(applies, state, run),
                None => run(self, state),
            }
        });
        self.keep_early(tile, &state, turn);
        state
    }

    /// Visits every lane of the tile as it is before `turn`, and gives whether this thread flagged any.
    fn each(&mut self, tile: &Tile, state: &mut State, turn: Value, visit: &mut Visit<'_, 'e>) -> Value {
        match &tile.threads {
            Some(threads) => self.each_in_threads(tile, threads, state, visit),
            None => self.each_in_loops(tile, turn, visit),
        }
    }

    /// Where the cells of some lanes wait for a round. Rounds read one half of the buffer and write the other.
    fn carried(&mut self, tile: &Tile, site: &Site, round: Value, mask: Value) -> Vec<Place> {
        let (buffer, len) = (self.plan.memory.carried[&tile.id], tile.plan.carried_len());
        let (half, (within, fixed)) =
            (self.b.binary_with(BinOp::And, round, 1), self.carried_index(tile, site));
        let half = self.b.binary_with(BinOp::Mul, half, len as u64);
        let (index, mut start) = (self.b.binary(BinOp::Add, half, within), 0);
        let place = |&ty: &Ty| {
            let column = Column { buffer, start, parts: 1, part: 0 };
            start += tile.plan.carried_bytes(ty);
            self.place(column, ty, (index, fixed), Some(mask))
        };
        tile.cells.iter().map(place).collect()
    }

    fn load_carried(&mut self, tile: &Tile, site: &Site, round: Value, mask: Value) -> Vec<Value> {
        let places = self.carried(tile, site, round, mask).into_iter().zip(&tile.cells);
        places.map(|(place, &ty)| self.b.load(Type { ty, width: site.width }, place)).collect()
    }

    /// Whether any bit differs, in the lanes that count.
    fn differ(&mut self, now: &[Value], before: &[Value], counts: Value) -> Value {
        let b = &mut self.b;
        let same = now.iter().zip(before).fold(b.constant(Ty::Bool, 1), |all, (&now, &before)| {
            let ty = b.type_of(now).ty;
            let bits = if ty.is_float() { Ty::integer(ty.bits(), false) } else { ty };
            let [now, before] = [now, before].map(|cell| b.unary(UnOp::Bitcast(bits), cell));
            let same = b.binary(BinOp::Eq, now, before);
            b.binary(BinOp::And, all, same)
        });
        let differs = b.unary(UnOp::Not, same);
        b.binary(BinOp::And, differs, counts)
    }

    /// Records a round in which any thread of the block saw a change, and gives whether one did.
    fn note(&mut self, tile: &Tile, changed: Value, round: Value) -> Value {
        let (changed, speaks) = match &tile.threads {
            Some(threads) => self.any_thread(threads, changed),
            None => (changed, changed),
        };
        self.record(tile, round, speaks);
        changed
    }

    fn record(&mut self, tile: &Tile, round: Value, changed: Value) {
        let (buffer, code) =
            (self.parameter(self.plan.memory.progress[&tile.id]), self.b.unary(UnOp::Not, round));
        self.b.when(changed, |b| b.push(Stmt::Raise { buffer, code }));
    }

    /// Whether the round before changed nothing. What blocks of this round have recorded cannot alter that.
    fn settled(&mut self, tile: &Tile, round: Value) -> Value {
        let memory = Memory::Global(self.parameter(self.plan.memory.progress[&tile.id]));
        let index = self.b.int(0);
        let word = self.b.load(Ty::I64, Place { memory, index, offset: 0, mask: None });
        let (changed, before) = (self.b.unary(UnOp::Not, word), self.b.binary_with(BinOp::Sub, round, 1));
        self.b.binary(BinOp::Lt, changed, before)
    }

    /// The first period of a round, and that of the next.
    fn periods_of(&mut self, rounds: Rounds, round: Value) -> (Value, Value) {
        let whole = self.b.binary_with(BinOp::Mul, round, rounds.each);
        let start = self.b.binary_with(BinOp::Sub, whole, rounds.short);
        let end = self.b.binary_with(BinOp::Add, start, rounds.each);
        (self.b.binary_with(BinOp::Max, start, 0), self.b.binary_with(BinOp::Min, end, rounds.periods))
    }

    fn turn_at(&mut self, rounds: Rounds, period: Value) -> Value {
        let turns = self.b.binary_with(BinOp::Mul, period, rounds.period);
        self.b.binary_with(BinOp::Add, turns, rounds.opening)
    }
}
