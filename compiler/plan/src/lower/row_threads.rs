//! Kernels of straight-line code on a GPU: a thread for each row.

use dda_analysis::term::Source;
use dda_ir::{BinOp, Expr, Place, Scope, Stmt, Ty, Value};

use super::{Emitter, shared_place};
use crate::split::staged_bytes;
use crate::{Column, Threads};

/// The rows of a GPU's block, and one of its threads.
#[derive(Clone, Copy)]
struct Block {
    first: Value,
    count: Value,
    thread: Value,
}

impl Emitter<'_> {
    pub(super) fn threads_kernel(&mut self, threads: &Threads) -> usize {
        let (id, straight, block) = (self.kernel.result(), self.straight(), self.kernel.block as usize);
        let (step, terms) = (self.schedule.step(id), &self.schedule.terms);
        let (number, thread) = (self.b.define(Ty::I64, Expr::Block), self.b.define(Ty::U32, Expr::Thread));
        let (first, all) = (
            self.b.binary_with(BinOp::Mul, number, block as u64),
            self.unsigned(BinOp::Div, self.lanes, threads.row),
        );
        let left = self.b.binary(BinOp::Sub, all, first);
        let count = self.b.binary_with(BinOp::Min, left, block as u64);
        let here = Block { first, count: self.b.cast(count, Ty::U32), thread };
        // A thread past the last row helps to move the others, and computes the last again.
        let last = self.b.binary_with(BinOp::Sub, here.count, 1);
        let own = self.b.binary(BinOp::Min, thread, last);
        let worker = self.b.cast(own, Ty::I64);
        let worker = self.b.binary(BinOp::Add, first, worker);
        let mut values = self.axes(&step.axes[..straight.axes], worker);

        let (mut used, mut staged) = (0, Vec::new());
        for run in threads.staged_runs.iter().map(|&i| &straight.line.runs[i]) {
            let (ty, row) = (terms.ty(run.loads[0].1), run.stride as usize);
            for (global, shared) in self.copies(here, self.column(run.source), ty, row, used) {
                let element = self.b.load(ty, global);
                self.b.store(shared, element);
            }
            staged.extend(
                run.loads.iter().map(|&(offset, load)| (load, self.row_element(own, ty, row, used, offset))),
            );
            used += block * staged_bytes(ty, row);
        }
        self.b.extend((used > 0).then_some(Stmt::Barrier(Scope::Block)));
        values.extend(staged.into_iter().map(|(load, place)| (load, self.b.load(terms.ty(load), place))));
        let results = self.paired_terms(&straight.values, &mut values, &mut |_, _, _| None);
        if !threads.stages_result {
            let idle = self.b.binary(BinOp::Le, here.count, thread);
            self.b.when(idle, |b| b.push(Stmt::Exit));
            self.store_rows(worker, 1, &results);
            return used;
        }

        self.b.extend((used > 0).then_some(Stmt::Barrier(Scope::Block)));
        let (mut start, mut copies) = (0, Vec::new());
        for (leaf, &term) in step.leaves.iter().enumerate() {
            let (ty, column) = (terms.ty(term), self.column(Source::Step { step: id, leaf }));
            for (offset, &value) in (0..).zip(results[leaf..].iter().step_by(step.leaves.len())) {
                let place = self.row_element(thread, ty, threads.row, start, offset);
                self.b.store(place, value);
            }
            copies
                .extend(self.copies(here, column, ty, threads.row, start).into_iter().map(|copy| (ty, copy)));
            start += block * staged_bytes(ty, threads.row);
        }
        self.b.push(Stmt::Barrier(Scope::Block));
        for (ty, (global, shared)) in copies {
            let element = self.b.load(ty, shared);
            self.b.store(global, element);
        }
        used.max(start)
    }

    /// The elements of a block's rows that this thread moves: where each is in memory and in shared memory.
    fn copies(
        &mut self,
        here: Block,
        column: Column,
        ty: Ty,
        row: usize,
        start: usize,
    ) -> Vec<(Place, Place)> {
        let (first, thread) =
            (self.b.binary_with(BinOp::Mul, here.first, row as u64), self.b.cast(here.thread, Ty::I64));
        let (index, count) = (
            self.b.binary(BinOp::Add, first, thread),
            self.b.binary_with(BinOp::Mul, here.count, row as u64),
        );
        let block = u64::from(self.kernel.block);
        let copy = |turn: u64| {
            let element = self.b.binary_with(BinOp::Add, here.thread, turn * block);
            let mask = Some(self.b.binary(BinOp::Lt, element, count));
            let rows = self.b.binary_with(BinOp::Div, element, row as u64);
            let padding = self.b.binary_with(BinOp::Mul, rows, ((row | 1) - row) as u64);
            let padded = self.b.binary(BinOp::Add, element, padding);
            let shared = shared_place(padded, start, ty);
            (self.place(column, ty, (index, turn * block), mask), shared)
        };
        (0..row as u64).map(copy).collect()
    }

    /// An element of a thread's row, in an array of shared memory that begins at byte `start`.
    fn row_element(&mut self, thread: Value, ty: Ty, row: usize, start: usize, offset: i64) -> Place {
        let index = self.b.binary_with(BinOp::Mul, thread, row as u64 | 1);
        shared_place(index, start + offset as usize * ty.bytes(), ty)
    }
}
