//! Kernels of straight-line code, in which a worker computes a row.

use std::ops::Range;

use dda_analysis::schedule::{Stack, Straight};
use dda_analysis::term::{Evaluator, Op, Term};
use dda_plan::{Kernel, Stacking, Strips, Threads, Windows};
use itertools::Itertools;

use crate::memory::Worker;
use crate::step::position;
use crate::{Result, Walk, ensure, finding};

impl<'a> Walk<'a> {
    pub(crate) fn strips_kernel(&mut self, kernel: &Kernel, strips: &Strips) -> Result<()> {
        let (straight, row) = self.straight(kernel)?;
        let (len, &Strips { width, margin, stacking, stacks: each, pieces, vectors, grid }) =
            (straight.line.workers(), strips);
        ensure!(
            !self.gpu && width > 0 && width + 2 * margin <= len,
            Malformed,
            "a vector does not fit in its line"
        );
        self.check_vectors(kernel, straight, margin, stacking)?;
        let stacks = stacks(stacking, self.schedule.step(kernel.result()).lanes() / row / len);
        for block in 0..grid as usize {
            let (first, piece) = (block / pieces * each, block % pieces);
            let end = if piece + 1 == pieces {
                (len - margin).div_ceil(width) - margin / width
            } else {
                (piece + 1) * vectors
            };
            let starts = (piece * vectors..end)
                .map(|vector| ((margin / width + vector) * width).clamp(margin, len - margin - width));
            let ends = (0..margin).chain(len - margin..len).filter(|_| piece == 0);
            let workers = starts.flat_map(|start| start..start + width).chain(ends).unique().collect_vec();
            let own = stacks.iter().skip(first).take(each).cloned().flatten();
            for (line, &worker) in own.cartesian_product(&workers) {
                self.compute_row(kernel, line * len + worker, row)?;
            }
        }
        Ok(())
    }

    pub(crate) fn threads_kernel(&mut self, kernel: &Kernel, threads: &Threads, lanes: usize) -> Result<()> {
        let (straight, row) = self.straight(kernel)?;
        ensure!(self.gpu && threads.row == row, Malformed, "a thread's row is not the step's");
        self.check_runs(kernel, straight, None)?;
        for run in threads.staged_runs.iter().map(|&i| straight.line.runs.get(i)) {
            let whole = (straight.line.workers(), straight.line.margin) == (lanes / row, 0);
            let fits = run.is_some_and(|run| {
                run.base.is_empty() && run.loads.iter().all(|(offset, _)| (0..run.stride).contains(offset))
            });
            ensure!(whole && fits, WrongValue, "a thread reads outside the row that is staged for it");
        }
        let workers = (kernel.grid(lanes) as usize * kernel.block as usize).min(lanes / row);
        (0..workers).try_for_each(|worker| self.compute_row(kernel, worker, row))
    }

    pub(crate) fn windows_kernel(&mut self, kernel: &Kernel, windows: &Windows, lanes: usize) -> Result<()> {
        let ((straight, row), &Windows { len, width, margin, stacking }) = (self.straight(kernel)?, windows);
        let divides = width > 0 && len % width == 0 && margin % width == 0 && 2 * margin < len;
        ensure!(
            self.gpu && row == 1 && len == straight.line.workers() && divides,
            Malformed,
            "its vectors do not fit a line"
        );
        self.check_vectors(kernel, straight, margin, stacking)?;
        let vectors = (margin..len - margin).step_by(width).map(|first| first..first + width);
        let insides = stacks(stacking, lanes / len).into_iter().cartesian_product(vectors);
        let ends = (0..margin).chain(len - margin..len).map(|worker| worker..worker + 1);
        let ends = (0..lanes / len).map(|line| line..line + 1).cartesian_product(ends);
        let threads = insides.chain(ends).take(kernel.grid(lanes) as usize * kernel.block as usize);
        let places = threads.flat_map(|(lines, workers)| lines.cartesian_product(workers));
        let mut workers = places.map(|(line, worker)| line * len + worker);
        workers.try_for_each(|worker| self.compute_row(kernel, worker, 1))
    }

    /// The straight form of a kernel's one step, and the lanes in its row.
    fn straight(&self, kernel: &Kernel) -> Result<(&'a Straight, usize)> {
        let step = self.schedule.step(kernel.result());
        let straight = step.straight.as_ref().filter(|_| kernel.steps.len() == 1);
        let straight =
            straight.ok_or_else(|| finding!(Malformed, "it is not one step with a straight form"))?;
        Ok((straight, step.axes[straight.axes..].iter().map(|axis| axis.len).product()))
    }

    /// Vectors can overlap, so no lane may overwrite what any other reads, or what it read itself.
    fn compute_row(&mut self, kernel: &Kernel, worker: usize, row: usize) -> Result<()> {
        (worker * row..(worker + 1) * row).try_for_each(|lane| {
            let thread = lane as u64;
            let held = self.compute(kernel.result(), lane as u32, &Worker { thread, waiting: 0..0 }, None)?;
            self.store(held, lane as u32, &Worker { thread, waiting: thread..thread + 1 })
        })
    }

    /// Checks that vectors which keep `margin` workers from each end of a line find what they load.
    fn check_vectors(
        &mut self,
        kernel: &Kernel,
        straight: &Straight,
        margin: usize,
        stacking: Stacking,
    ) -> Result<()> {
        let stack = stacking.stack(straight);
        ensure!(stacking == Stacking::of(stack), Malformed, "its stacks are not the step's");
        ensure!(
            margin >= straight.line.margin,
            WrongValue,
            "a vector takes lanes at which its loads are irregular"
        );
        self.check_runs(kernel, straight, stack)
    }

    /// Checks that, between the margins, each load of a run is where its stride puts it: in a line, or in a stack.
    /// One in a loop is tried at the first turn and the last.
    fn check_runs(&mut self, kernel: &Kernel, straight: &Straight, stack: Option<&Stack>) -> Result<()> {
        let (terms, line) = (&self.schedule.terms, stack.map_or(&straight.line, |stack| &stack.line));
        let mut outer = self.schedule.step(kernel.result()).axes[..straight.axes - line.axes.len()].to_vec();
        if let Some((stack, along)) = stack.zip(outer.last_mut()) {
            (along.var, along.len) = (stack.first, along.len + 1 - stack.lines);
        }
        let axes = [&outer[..], &line.axes].concat();
        let ends = line.looped.iter().cartesian_product([false, true]);
        for (run, is_last_turn) in line.runs.iter().map(|run| (run, false)).chain(ends) {
            let index = |load: Term| &terms.node(load).args[1..];
            let roots = run
                .base
                .iter()
                .map(|(term, _)| term)
                .chain(run.loads.iter().flat_map(|&(_, load)| index(load)));
            let roots = roots.copied().collect_vec();
            if roots.iter().any(|&root| terms.reads_data(root)) {
                continue;
            }
            let (mut values, shape) = (Evaluator::new(terms, &roots), self.schedule.shape(run.source));
            for index in terms.loops(&line.values).iter().map(|fold| fold.bound[0]) {
                let turns = terms.range(index);
                values.set(index, if is_last_turn { turns.max } else { turns.min } as i64);
            }
            let sweep = self.schedule.step(kernel.result()).sweep.as_ref();
            sweep.iter().for_each(|sweep| values.set(sweep.turn, self.turn.into()));
            let lines: usize = outer.iter().map(|axis| axis.len).product();
            for (number, worker) in (0..lines).cartesian_product(line.margin..line.workers() - line.margin) {
                axes.iter().rfold(number * line.workers() + worker, |rest, axis| {
                    values.set(axis.var, (rest % axis.len) as i64);
                    rest / axis.len
                });
                values
                    .run()
                    .ok_or_else(|| finding!(TooLarge, "the loops in a step take too long to check"))?;
                let base: i64 = run.base.iter().map(|&(term, factor)| values.int(term) * factor).sum();
                for &(offset, load) in &run.loads {
                    let found = base + run.stride * worker as i64 + offset;
                    let inside = (0..shape.iter().product::<usize>() as i64).contains(&found);
                    let right = position(index(load), &shape, &values)
                        .map_or(inside, |wanted| i64::from(wanted) == found);
                    ensure!(
                        right && terms.node(load).op == Op::Load(run.source),
                        WrongValue,
                        "a strided load of worker {worker} finds element {found}"
                    );
                }
            }
        }
        Ok(())
    }
}

/// The lines that each stack stores, of so many in all.
fn stacks(Stacking { lines, along }: Stacking, all: usize) -> Vec<Range<usize>> {
    let firsts = (0..all).step_by(along).cartesian_product((0..along).step_by(lines));
    firsts.map(|(start, own)| start + own..start + along.min(own + lines)).collect()
}
