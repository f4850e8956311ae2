//! Kernels that keep whole rows in shared memory. There a lane is a vector, with an element for each row.

use dda_analysis::term::{Op, Source, StepId};
use dda_ir::{BinOp, Expr, Place, Scope, Stmt, Ty, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::comparators::compare;
use super::words::{decode, encode};
use super::{Emitter, columns};
use crate::chain::reads;
use crate::split::{array_bytes, batch_axes, leaf_types};
use crate::{Column, Greater, Machine, Pass, Rows, keys};

/// The comparators in one turn of a CPU's loop.
const UNROLLED: usize = 4;

/// A step's values in shared memory.
#[derive(Clone)]
struct Copy {
    step: StepId,
    /// The first byte.
    start: usize,
    leaves: Vec<Ty>,
    keyed: bool,
}

impl Emitter<'_> {
    pub(super) fn rows_kernel(&mut self, rows: &Rows) -> usize {
        // The last block takes the last row again for each that it lacks.
        let block = self.b.define(Ty::I64, Expr::Block);
        let first = self.b.binary_with(BinOp::Mul, block, rows.width as u64);
        let count = self.unsigned(BinOp::Div, self.lanes, rows.len);
        let last = self.b.binary_with(BinOp::Sub, count, 1);
        let number = |row: u64| {
            let number = self.b.binary_with(BinOp::Add, first, row);
            self.b.binary(BinOp::Min, number, last)
        };
        let numbers = (0..rows.width as u64).map(number).collect_vec();

        let mut before: Option<Copy> = None;
        for (i, pass) in rows.passes.iter().enumerate() {
            match (pass, &mut before) {
                (Pass::Compare { steps, rounds }, Some(copy)) => {
                    let table = self.plan.memory.pairs[&steps[0]];
                    rounds.iter().fold(0, |first, round| {
                        self.round(
                            rows,
                            copy,
                            Column { buffer: table, start: 0, parts: 1, part: 0 },
                            first..first + round.len(),
                        );
                        first + round.len()
                    });
                    copy.step = steps[steps.len() - 1];
                }
                (Pass::Compare { .. }, None) => unreachable!("the first pass is of terms"),
                (&Pass::Terms(step), _) => {
                    let written = rows.passes.get(i + 1).map(|next| Copy {
                        step,
                        start: before.as_ref().map_or(0, |copy| rows.copy_bytes - copy.start),
                        leaves: leaf_types(self.schedule, step),
                        keyed: matches!(next, Pass::Compare { .. }),
                    });
                    self.terms_pass(rows, &numbers, step, before.as_ref(), written.as_ref());
                    before = written;
                }
            }
        }
        rows.shared_bytes()
    }

    /// Applies some comparators of a table.
    fn round(&mut self, rows: &Rows, copy: &Copy, table: Column, pairs: std::ops::Range<usize>) {
        let apply = |this: &mut Self, pair: Value, offset: usize| {
            let index = this.b.binary_with(BinOp::Mul, pair, 2);
            let place = this.place(table, Ty::U16, (index, 2 * offset as u64), None);
            let ends = match this.plan.machine {
                Machine::Cpu(_) => {
                    [0, 1].map(|end| this.b.load(Ty::U16, Place { offset: place.offset + end, ..place }))
                }
                Machine::Gpu(_) => {
                    let both = this.b.load(Type { ty: Ty::U16, width: 2 }, place);
                    [0, 1].map(|end| this.b.extract(both, end))
                }
            };
            let lanes = ends.map(|end| this.b.cast(end, Ty::I64));
            let [x, y] = lanes.map(|lane| this.load_words(rows, copy, lane));
            let (lesser, greater) = compare(&mut this.b, &x, &y, Greater::Max, this.lanes);
            this.store_words(rows, copy, lanes[0], &lesser);
            this.store_words(rows, copy, lanes[1], &greater);
        };
        let together = if let Machine::Cpu(_) = self.plan.machine { UNROLLED } else { 1 };
        let left_over = pairs.end - pairs.len() % together..pairs.end;
        self.share_out(pairs.len() / together, |this, turn| {
            let pair = this.b.binary_with(BinOp::Mul, turn, together as u64);
            (0..together).for_each(|i| apply(this, pair, pairs.start + i));
        });
        let zero = self.b.int(0);
        left_over.for_each(|pair| apply(self, zero, pair));
        self.b.push(Stmt::Barrier(Scope::Block));
    }

    /// Evaluates a step in the rows with these `numbers`, into shared memory or else into its own place.
    fn terms_pass(
        &mut self,
        rows: &Rows,
        numbers: &[Value],
        id: StepId,
        before: Option<&Copy>,
        written: Option<&Copy>,
    ) {
        let (schedule, step) = (self.schedule, self.schedule.step(id));
        let (batch, within) =
            step.axes.split_at(batch_axes(step, rows.len).expect("its last axes span a row"));
        let streams = |&(source, term): &(Source, _)| {
            schedule.terms.node(term).op == Op::Lane(source, 0)
                && self.plan.memory.columns.get(&source).is_some_and(|column| column.parts == 1)
                && !matches!(source, Source::Step { step, .. } if before.is_some_and(|copy| copy.step == step))
        };
        let streamed = reads(schedule, step).into_iter().filter(streams).collect_vec();
        // Memory is transposed in squares. The last is moved back to end with the row.
        let run =
            if written.is_none() || !streamed.is_empty() { rows.width.min(1 << rows.len.ilog2()) } else { 1 };
        let starts = numbers
            .iter()
            .map(|&number| self.b.binary_with(BinOp::Mul, number, rows.len as u64))
            .collect_vec();
        let (numbers, all_starts) = (self.b.pack(numbers), self.b.pack(&starts));
        let outer = self.axes(batch, numbers);
        self.share_out(rows.len.div_ceil(run), |this, turn| {
            let first = this.b.binary_with(BinOp::Mul, turn, run as u64);
            let first = this.b.binary_with(BinOp::Min, first, (rows.len - run) as u64);
            let starts =
                starts.iter().map(|&start| (this.b.binary(BinOp::Add, start, first), 0)).collect_vec();
            let mut squares = FxHashMap::default();
            for &(source, term) in &streamed {
                let ty = schedule.terms.ty(term);
                let places = starts
                    .iter()
                    .map(|&start| this.place(this.column(source), ty, start, None))
                    .collect_vec();
                squares.insert(term, columns::load(&mut this.b, ty, &places, run));
            }
            let mut results = Vec::new();
            for i in 0..run {
                let lane = this.b.binary_with(BinOp::Add, first, i as u64);
                let mut values = this.axes(within, lane);
                values.extend(
                    outer
                        .iter()
                        .map(|(&var, &value)| (var, value))
                        .chain(squares.iter().map(|(&term, square)| (term, square[i]))),
                );
                let mut fetched = FxHashMap::default();
                let leaves = this.terms(&step.leaves, &mut values, &mut |this, term, values| {
                    let node = schedule.terms.node(term);
                    let (Op::Load(source) | Op::Lane(source, _)) = node.op else { return None };
                    let near = match source {
                        Source::Step { step, leaf } => {
                            before.filter(|copy| copy.step == step).map(|copy| (copy, leaf))
                        }
                        _ => None,
                    };
                    let (lane, (copy, leaf)) = match (node.op, near) {
                        (Op::Lane(_, mask), Some(near)) => (this.b.binary_with(BinOp::Xor, lane, mask), near),
                        (_, Some(near)) => {
                            let shape = &schedule.shape(source)[batch.len()..];
                            (this.position(&node.args[1 + batch.len()..], shape, values), near)
                        }
                        (Op::Lane(_, mask), None) => {
                            let own = this.b.binary(BinOp::Add, all_starts, lane);
                            let index = this.b.binary_with(BinOp::Xor, own, mask);
                            let place = this.place(this.column(source), node.ty, (index, 0), None);
                            return Some(this.b.load(Type { ty: node.ty, width: rows.width as u32 }, place));
                        }
                        (_, None) => return None,
                    };
                    let fetch = || {
                        let words = this.load_words(rows, copy, lane);
                        if copy.keyed { decode(&mut this.b, &words, &copy.leaves) } else { words }
                    };
                    Some(fetched.entry(lane).or_insert_with(fetch)[leaf])
                });
                if let Some(copy) = written {
                    let words = if copy.keyed { encode(&mut this.b, &leaves) } else { leaves.clone() };
                    this.store_words(rows, copy, lane, &words);
                }
                results.extend(leaves);
            }
            if written.is_none() {
                this.store_columns(&starts, &results, false);
            }
        });
        self.b.extend(written.map(|_| Stmt::Barrier(Scope::Block)));
    }

    /// Runs `body` for each of `0..count`, spread over the threads of the block.
    fn share_out(&mut self, count: usize, body: impl FnOnce(&mut Self, Value)) {
        let block = self.kernel.block as usize;
        let [zero, turns] = [0, count.div_ceil(block) as i64].map(|bound| self.b.int(bound));
        if block == 1 {
            return self.for_each(zero, turns, body);
        }
        let thread = self.b.define(Ty::U32, Expr::Thread);
        let thread = self.b.cast(thread, Ty::I64);
        self.for_each(zero, turns, |this, turn| {
            let first = this.b.binary_with(BinOp::Mul, turn, block as u64);
            let index = this.b.binary(BinOp::Add, first, thread);
            let condition = this.b.binary_with(BinOp::Lt, index, count as u64);
            this.branch(condition, |this| body(this, index));
        });
    }

    fn load_words(&mut self, rows: &Rows, copy: &Copy, lane: Value) -> Vec<Value> {
        self.words(rows, copy, lane).into_iter().map(|(ty, place)| self.b.load(ty, place)).collect()
    }

    fn store_words(&mut self, rows: &Rows, copy: &Copy, lane: Value, words: &[Value]) {
        for ((ty, place), &word) in self.words(rows, copy, lane).into_iter().zip(words) {
            let word = self.b.splat(word, ty.width);
            self.b.store(place, word);
        }
    }

    /// Where each leaf of a lane is held, or each word of its key.
    fn words(&mut self, rows: &Rows, copy: &Copy, lane: Value) -> Vec<(Type, Place)> {
        let (index, mut start) = (self.b.binary_with(BinOp::Mul, lane, rows.width as u64), copy.start);
        let word = |ty: Ty| {
            let place = super::shared_place(index, start, ty);
            start += array_bytes(ty, rows.len * rows.width);
            (Type { ty, width: rows.width as u32 }, place)
        };
        keys::held(&copy.leaves, copy.keyed).into_iter().map(word).collect()
    }
}
