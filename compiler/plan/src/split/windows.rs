//! Comprehensions whose lanes read overlapping windows, on a GPU: a thread takes several adjacent lanes.
//!
//! Its lanes share their loads and the arithmetic of their indices, and move whole vectors where those are
//! aligned. The lanes near the ends of a line, where clamps and guards do not fold away, get a thread each.

use dda_analysis::Schedule;
use dda_analysis::schedule::Step;
use dda_scalar::Ty;

use super::Stacking;
use crate::{GpuModel, Options};

/// The most lanes in a thread, and the most bytes that they take of one array.
const MOST_LANES: usize = 8;
const MOST_BYTES: usize = 16;

/// The most terms that a thread evaluates, over all its lanes.
const MOST_TERMS: usize = 2400;

/// With fewer lanes than this for each multiprocessor, short threads finish sooner.
const BUSY: usize = 4096;

/// The threads of all the lines' insides come first, and then those of their margins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    /// The lanes in a line, in a thread of its inside, and in each of its margins. `width` divides the others.
    pub len: usize,
    pub width: usize,
    pub margin: usize,
    /// A thread of the inside takes the same lanes in each line of a stack.
    pub stacking: Stacking,
}

impl Windows {
    /// The threads that the inside of one line takes.
    pub fn vectors(&self) -> usize {
        (self.len - 2 * self.margin) / self.width
    }

    pub fn threads(&self, lanes: usize) -> usize {
        let lines = lanes / self.len;
        self.stacking.stacks(lines) * self.vectors() + lines * 2 * self.margin
    }
}

pub fn choose(schedule: &Schedule, options: &Options, gpu: GpuModel, step: &Step) -> Option<Windows> {
    let straight = step.straight.as_ref().filter(|it| it.axes == step.axes.len() && step.sweep.is_none())?;
    let mut stacks = straight.stack.iter().map(Some).chain([None]);
    stacks.find_map(|stack| fitted(schedule, options, gpu, step, Stacking::of(stack)))
}

/// The windows for one way of stacking lines, if that suits.
fn fitted(
    schedule: &Schedule,
    options: &Options,
    gpu: GpuModel,
    step: &Step,
    stacking: Stacking,
) -> Option<Windows> {
    let (terms, line) = (&schedule.terms, stacking.line(step.straight.as_ref()?));
    let all = terms.subterms(&line.values);
    let suits = line.runs.iter().all(|run| (0..=1).contains(&run.stride) && !schedule.has_holes(run.source))
        && line.runs.iter().any(|run| run.stride == 1 && run.loads.len() > 1)
        && !terms.has_loop(&line.values)
        && step.leaves.iter().all(|&leaf| terms.ty(leaf) != Ty::Bool)
        && schedule.inputs.iter().chain(&schedule.outputs).all(|(scalar, _)| scalar.complex_part().is_none());

    let moved = line.runs.iter().map(|run| run.loads[0].1).chain(step.leaves.iter().copied());
    let widest = moved.map(|term| terms.ty(term).bytes()).max()?;
    let busy = step.lanes() / stacking.lines >= BUSY * gpu.multiprocessors as usize;
    let wanted = options.register_bits.map_or(if busy { MOST_LANES } else { 1 }, |bits| 1 << bits);
    let (len, most) = (line.workers(), wanted.min(MOST_BYTES / widest).min(MOST_TERMS / all.len()));
    let width = 1 << most.checked_ilog2()?.min(len.trailing_zeros());
    let margin = line.margin.next_multiple_of(width);
    (suits && width > 1 && 4 * margin < len).then_some(Windows { len, width, margin, stacking })
}
