//! Kernels of straight-line code on a CPU: vectors along a line.

use dda_analysis::schedule::{Line, Strided};
use dda_analysis::term::Term;
use dda_ir::{BinOp, Expr, Place, Ty, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stacks::Stacked;
use super::terms::Values;
use super::{Emitter, columns};
use crate::{Column, Strips};

/// The most workers of a margin that share a vector.
const MARGIN_WIDTH: usize = 8;

/// The vectors of a run that have been loaded, by their column and their offset in its buffer.
type Columns = FxHashMap<(Column, Value, i64, i64), Value>;

impl Emitter<'_> {
    pub(super) fn strips_kernel(&mut self, strips: &Strips) -> usize {
        let (step, straight) = (self.schedule.step(self.kernel.result()), self.straight());
        let &Strips { width, margin, stacking, stacks, pieces, vectors, .. } = strips;
        let line = stacking.line(straight);
        let (len, axes) = (line.workers(), &step.axes[..straight.axes - line.axes.len()]);
        let block = self.b.define(Ty::I64, Expr::Block);
        let [group, piece] = [BinOp::Div, BinOp::Rem].map(|op| self.unsigned(op, block, pieces));
        let first = self.b.binary_with(BinOp::Mul, group, stacks as u64);
        let end = self.b.binary_with(BinOp::Add, first, stacks as u64);
        let all = stacking.stacks(axes.iter().map(|axis| axis.len).product());
        let end = self.b.binary_with(BinOp::Min, end, all as u64);
        self.for_each(first, end, |this, number| {
            let Stacked { number, repeats, mut outer } = this.stacked(stacking, number);
            let start = this.line_start(number, &mut outer);
            let first = this.b.binary_with(BinOp::Mul, piece, vectors as u64);
            let (next, all) = (
                this.b.binary_with(BinOp::Add, first, vectors as u64),
                (len - 2 * margin + margin % width).div_ceil(width),
            );
            let (is_last, all) =
                (this.b.binary_with(BinOp::Eq, piece, pieces as u64 - 1), this.b.int(all as i64));
            let end = this.b.select(is_last, all, next);
            let bases = line.runs.iter().map(|run| this.base(run, &mut outer)).collect_vec();
            this.for_each(first, end, |this, vector| {
                let worker = this.b.binary_with(BinOp::Mul, vector, width as u64);
                let worker = this.b.binary_with(BinOp::Add, worker, (margin - margin % width) as u64);
                let worker = this.b.binary_with(BinOp::Max, worker, margin as u64);
                let worker = this.b.binary_with(BinOp::Min, worker, (len - margin - width) as u64);
                let values = this.line_values(line, outer.clone(), &bases, worker, width);
                let first = this.b.binary(BinOp::Add, start, worker);
                this.prefetch_runs(&line.runs, &bases, worker, width);
                this.store_lines(first, repeats, width, &values);
            });
            if margin > 0 {
                let is_first = this.b.binary_with(BinOp::Eq, piece, 0);
                if stacking.lines == 1 {
                    return this.margins(strips, is_first, start, &outer);
                }
                let [first, end] = [repeats, this.b.int(stacking.lines as i64)]
                    .map(|line| this.b.binary(BinOp::Add, number, line));
                this.for_each(first, end, |this, number| {
                    let mut outer = this.axes(axes, number);
                    let start = this.line_start(number, &mut outer);
                    this.margins(strips, is_first, start, &outer);
                });
            }
        });
        0
    }

    /// The place in the result of a line's first worker. A sweep's turn joins the `outer` values.
    fn line_start(&mut self, number: Value, outer: &mut Values) -> Value {
        let (step, line) = (self.schedule.step(self.kernel.result()), &self.straight().line);
        let Some(sweep) = &step.sweep else {
            return self.b.binary_with(BinOp::Mul, number, line.workers() as u64);
        };
        outer.insert(sweep.turn, self.sweep_turn());
        let (mut first, zero) = (outer.clone(), self.b.int(0));
        first.extend(step.axes[step.axes.len() - line.axes.len()..].iter().map(|axis| (axis.var, zero)));
        self.terms(&sweep.place, &mut first, &mut |_, _, _| None);
        self.position(&sweep.place, &sweep.shape, &first)
    }

    /// Where `wanted`, computes both margins of the line at `start`, in short vectors whose loads are gathers.
    fn margins(&mut self, strips: &Strips, wanted: Value, start: Value, outer: &Values) {
        let (step, straight) = (self.schedule.step(self.kernel.result()), self.straight());
        let (line, margin) = (&straight.line, strips.margin as u64);
        let width = (2 * margin).next_power_of_two().min(strips.width.min(MARGIN_WIDTH) as u64);
        let count = (2 * margin).div_ceil(width);
        let [zero, turns] = [0, count as i64].map(|count| self.b.int(count));
        let turns = self.b.select(wanted, turns, zero);
        self.for_each(zero, turns, |this, turn| {
            // With one turn the workers are constants, and so are their clamps.
            let first = this.b.binary_with(BinOp::Mul, if count == 1 { zero } else { turn }, width);
            let near = this.across(first, width as u32);
            let near = this.b.binary_with(BinOp::Min, near, 2 * margin - 1);
            let is_near = this.b.binary_with(BinOp::Lt, near, margin);
            let far = this.b.binary_with(BinOp::Add, near, line.workers() as u64 - 2 * margin);
            let workers = this.b.select(is_near, near, far);
            let mut values = outer.clone();
            values.extend(this.axes(&step.axes[straight.axes - line.axes.len()..straight.axes], workers));
            let values = this.paired_terms(&straight.values, &mut values, &mut |_, _, _| None);
            let workers = this.b.binary(BinOp::Add, start, workers);
            let starts = this.b.binary_with(BinOp::Mul, workers, (values.len() / step.leaves.len()) as u64);
            let starts = (0..width as u32).map(|element| (this.b.extract(starts, element), 0)).collect_vec();
            this.store_columns(&starts, &values, false);
        });
    }

    /// The values of `width` workers of a line, from `worker` on, which are clear of its margins. `bases` are
    /// those of the line's runs.
    fn line_values(
        &mut self,
        line: &Line,
        mut values: Values,
        bases: &[Value],
        worker: Value,
        width: usize,
    ) -> Vec<Value> {
        let terms = &self.schedule.terms;
        let workers = self.across(worker, width as u32);
        values.extend(self.axes(&line.axes, workers));
        let mut places = FxHashMap::default();
        for (run, &base) in line.runs.iter().zip(bases).filter(|(run, _)| width > 1 && run.stride != 0) {
            let first = self.first_of_run(run, base, worker);
            places.extend(run.loads.iter().map(|&(offset, load)| (load, (run, (first, offset)))));
        }
        let looped = line.looped.iter().filter(|run| width > 1 && run.stride != 0);
        let looped: FxHashMap<Term, &Strided> = looped.map(|run| (run.loads[0].1, run)).collect();
        let mut loaded = Columns::default();
        self.paired_terms(&line.values, &mut values, &mut |this, term, values| {
            let Some(run) = looped.get(&term) else {
                let &(run, place) = places.get(&term)?;
                return Some(this.load_strided(run, terms.ty(term), place, width, &mut loaded));
            };
            let base = this.base(run, &mut values.clone());
            let place = (this.first_of_run(run, base, worker), run.loads[0].0);
            Some(this.load_strided(run, terms.ty(term), place, width, &mut Columns::default()))
        })
    }

    pub(super) fn first_of_run(&mut self, run: &Strided, base: Value, worker: Value) -> Value {
        let moved = self.b.binary_with(BinOp::Mul, worker, run.stride as u64);
        self.b.binary(BinOp::Add, base, moved)
    }

    /// One load of a run, for the workers whose first finds it at element `first + offset`.
    fn load_strided(
        &mut self,
        run: &Strided,
        ty: Ty,
        (first, offset): (Value, i64),
        width: usize,
        loaded: &mut Columns,
    ) -> Value {
        let Column { parts, part, .. } = self.column(run.source);
        let column = Column { part: 0, ..self.column(run.source) };
        let place = self.place(column, ty, (first, 0), None);
        let at = |offset: i64| Place { offset: place.offset + offset, ..place };
        let raw = |offset: i64| offset * parts as i64;
        let (wanted, stride) = (raw(offset) + part as i64, raw(run.stride));
        if stride.abs() == 1 {
            let back = if stride < 0 { width as u32 - 1 } else { 0 };
            let vector = self.b.load(Type { ty, width: width as u32 }, at(wanted - i64::from(back)));
            return self.b.shuffle(vector, vector, (0..width as u32).map(|element| element ^ back).collect());
        }
        let bounds = raw(run.loads[0].0)..raw(run.loads[run.loads.len() - 1].0 + 1);
        let offsets = run.loads.iter().flat_map(|&(offset, _)| raw(offset)..raw(offset + 1));
        let key = |offset| (column, first, stride, offset);
        while !loaded.contains_key(&key(wanted)) {
            let left = offsets.clone().filter(|&offset| !loaded.contains_key(&key(offset)));
            let (start, count) = columns::cover(left, bounds.clone(), width);
            let rows = (0..width as i64).map(|row| at(row * stride + start)).collect_vec();
            for (offset, vector) in (start..).zip(columns::load(&mut self.b, ty, &rows, count)) {
                loaded.entry(key(offset)).or_insert(vector);
            }
        }
        loaded[&key(wanted)]
    }
}
