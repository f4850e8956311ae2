//! Kernels in which a GPU's thread computes adjacent lanes of a line from the loads that they share.

use dda_analysis::schedule::Strided;
use dda_analysis::term::{Op, Term};
use dda_ir::{BinOp, Expr, Stmt, Ty, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::global::Loaded;
use super::stacks::Stacked;
use super::terms::Values;
use super::{Emitter, halves};
use crate::{Machine, Windows};

impl Emitter<'_> {
    pub(super) fn windows_kernel(&mut self, windows: &Windows) -> usize {
        let &Windows { len, margin, stacking, .. } = windows;
        let (block, thread) = (self.b.define(Ty::I64, Expr::Block), self.b.define(Ty::U32, Expr::Thread));
        let first = self.b.binary_with(BinOp::Mul, block, self.kernel.block.into());
        let thread = self.b.cast(thread, Ty::I64);
        let (thread, lines) =
            (self.b.binary(BinOp::Add, first, thread), self.unsigned(BinOp::Div, self.lanes, len));
        let axes = self.unsigned(BinOp::Div, lines, stacking.along);
        let insiders = self.b.binary_with(
            BinOp::Mul,
            axes,
            (stacking.stacks(stacking.along) * windows.vectors()) as u64,
        );
        let condition = self.b.binary(BinOp::Lt, thread, insiders);

        self.b.begin();
        self.inside_line(windows, thread);
        let then = self.b.end();

        self.b.begin();
        if margin > 0 {
            let number = self.b.binary(BinOp::Sub, thread, insiders);
            let [line, near] = [BinOp::Div, BinOp::Rem].map(|op| self.unsigned(op, number, 2 * margin));
            let idle = self.b.binary(BinOp::Le, lines, line);
            self.b.when(idle, |b| b.push(Stmt::Exit));
            let is_near = self.b.binary_with(BinOp::Lt, near, margin as u64);
            let far = self.b.binary_with(BinOp::Add, near, (len - 2 * margin) as u64);
            let (start, worker) =
                (self.b.binary_with(BinOp::Mul, line, len as u64), self.b.select(is_near, near, far));
            let lane = self.b.binary(BinOp::Add, start, worker);
            let mut values = self.axes(&self.schedule.step(self.kernel.result()).axes, lane);
            let leaves = self.paired_terms(&self.straight().values, &mut values, &mut |_, _, _| None);
            self.store_rows(lane, 1, &leaves);
        }
        let otherwise = self.b.end();
        self.b.push(Stmt::If { condition, then, otherwise });
        0
    }

    fn inside_line(&mut self, windows: &Windows, thread: Value) {
        let &Windows { len, width, margin, stacking } = windows;
        let line = stacking.line(self.straight());
        let [stack, vector] = [BinOp::Div, BinOp::Rem].map(|op| self.unsigned(op, thread, windows.vectors()));
        let worker = self.b.binary_with(BinOp::Mul, vector, width as u64);
        let worker = self.b.binary_with(BinOp::Add, worker, margin as u64);
        let Stacked { number, repeats, outer: mut values } = self.stacked(stacking, stack);

        let mut loaded = Loaded::default();
        for run in line.runs.iter().filter(|run| run.stride == 1) {
            let base = self.base(run, &mut values);
            let first = self.b.binary(BinOp::Add, base, worker);
            for &(offset, load) in &run.loads {
                let elements = (offset..offset + width as i64)
                    .map(|at| self.in_window(run, first, at, width, &mut loaded));
                let elements = elements.collect_vec();
                values.insert(load, self.b.pack(&elements));
            }
        }
        let workers = self.across(worker, width as u32);
        values.extend(self.axes(&line.axes, workers));
        let mut words = FxHashMap::default();
        let leaves = self.paired_terms(&line.values, &mut values, &mut |this, term, values| {
            this.in_halves(term, values, &mut words)
        });
        let start = self.b.binary_with(BinOp::Mul, number, len as u64);
        let first = self.b.binary(BinOp::Add, start, worker);
        self.store_lines(first, repeats, width, &leaves);
    }

    /// Element `first + at` of a run's array. It comes with its aligned vector, if the thread reads all of that.
    fn in_window(
        &mut self,
        run: &Strided,
        first: Value,
        at: i64,
        width: usize,
        loaded: &mut Loaded,
    ) -> Value {
        let (ty, width) = (self.schedule.terms.ty(run.loads[0].1), width as i64);
        let start = at - at.rem_euclid(width);
        let whole = ty != Ty::Bool
            && run.base.iter().all(|(_, factor)| factor % width == 0)
            && (run.loads[0].0..=run.loads[run.loads.len() - 1].0).contains(&start);
        let (start, width) = if whole { (start, width as u32) } else { (at, 1) };
        let mut place = self.place(self.column(run.source), ty, (first, 0), None);
        place.offset += start;
        let vector = self.load_once(Type { ty, width }, place, loaded);
        self.b.extract(vector, (at - start) as u32)
    }

    /// A `min` or a `max` of narrow integers, two to an instruction. `words` has the terms that are held so.
    fn in_halves(
        &mut self,
        term: Term,
        values: &Values,
        words: &mut FxHashMap<Term, Vec<Value>>,
    ) -> Option<Value> {
        let node = self.schedule.terms.node(term);
        let Op::Binary(op @ (BinOp::Min | BinOp::Max)) = node.op else { return None };
        let half = node.args.iter().map(|arg| self.b.type_of(values[arg]).width / 2).max()?;
        let able = matches!(self.plan.machine, Machine::Gpu(gpu) if gpu.extended_min);
        if !able || half == 0 || node.ty.is_float() || !(8..=16).contains(&node.ty.bits()) {
            return None;
        }
        // A word's halves are far apart, so that windows which overlap have many words in common.
        let b = &mut self.b;
        let [x, y] = [node.args[0], node.args[1]].map(|arg| {
            let pack = |low| {
                let keys = [low, low + half].map(|element| b.extract(values[&arg], element));
                halves::pack(b, keys)
            };
            words.get(&arg).cloned().unwrap_or_else(|| (0..half).map(pack).collect())
        });
        let both =
            x.into_iter().zip(y).map(|(x, y)| b.define(b.type_of(x), Expr::Halves(op, x, y))).collect_vec();
        let elements = [false, true].into_iter().cartesian_product(&both);
        let elements = elements.map(|(upper, &word)| halves::unpack(b, word, upper, node.ty)).collect_vec();
        words.insert(term, both);
        Some(b.pack(&elements))
    }
}
