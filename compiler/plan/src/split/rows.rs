//! Kernels that keep whole rows in a block, for chains of steps that read anywhere within a row.
//!
//! Layers of comparators become a table of pairs, which one short loop works through in place. Any other
//! step is a pass from one copy of the row to another. On a CPU, each element of a vector is of another row.

use dda_analysis::Schedule;
use dda_analysis::instance::Sink;
use dda_analysis::schedule::{Class, Step, reach};
use dda_analysis::term::{Op, StepId, Term};
use dda_scalar::Ty;
use itertools::Itertools;

use super::leaf_types;
use crate::chain::{Chain, chains, reads_of};
use crate::{Kernel, Machine, Options, Shape, keys};

/// The most leaves in a value.
const MOST_LEAVES: usize = 8;

/// The most rows in a vector, as a square of so many vectors is transposed in registers.
const MOST_ROWS: usize = 32;

/// A CPU works through the comparators on about so many bytes before it touches the next.
const CACHED_BYTES: usize = 16 << 10;

/// The threads in a block, unless the row is short or the user chooses.
const BLOCK: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    /// The lanes in a row.
    pub len: usize,
    /// The rows in a block: a vector of them on a CPU, and one on a GPU.
    pub width: usize,
    /// They take the kernel's steps in order. The first and the last are `Terms`.
    pub passes: Vec<Pass>,
    /// The bytes of one copy of the rows. Passes of `Terms` write to two copies in turn.
    pub copy_bytes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pass {
    Terms(StepId),
    /// Rounds of comparators, each with its lesser lane first. A GPU's threads share out a round and then
    /// wait for each other. A CPU has one round, and takes it in order.
    Compare {
        steps: Vec<StepId>,
        rounds: Vec<Vec<[u16; 2]>>,
    },
}

pub fn kernels(schedule: &Schedule, options: &Options) -> Vec<Kernel> {
    let len = |id| Some(schedule.step(id)).filter(|step| step.row.is_some()).and_then(row_len);
    let lens = schedule.order.iter().filter_map(|&id| len(id)).unique();
    let mut kernels: Vec<Kernel> = Vec::new();
    for row in lens {
        // Of steps that are not listed, only the one before and the one after those that are may join.
        let joins = |read, reader| {
            [read, reader].into_iter().any(|id| len(id) == Some(row))
                && [read, reader].into_iter().all(|id| is_plain(schedule, id, row))
                && stays_in_row(schedule, reader, read, row)
                && kernels
                    .iter()
                    .all(|kernel| !kernel.steps.contains(&read) && !kernel.steps.contains(&reader))
        };
        let found = chains(schedule, false, |read, reader| {
            (!joins(read, reader)).then_some("it reads from outside its rows")
        });
        kernels.extend(found.into_iter().filter_map(|chain| kernel(schedule, options, chain, row)));
    }
    kernels
}

fn row_len(step: &Step) -> Option<usize> {
    Some(step.axes[step.points.as_ref()?.batch.len()..].iter().map(|axis| axis.len).product())
}

/// How many of a step's axes number its rows, if the rest span just one.
pub fn batch_axes(step: &Step, row: usize) -> Option<usize> {
    (0..=step.axes.len()).rfind(|&i| step.axes[i..].iter().map(|axis| axis.len).product::<usize>() == row)
}

fn is_plain(schedule: &Schedule, id: StepId, row: usize) -> bool {
    let (step, terms) = (schedule.step(id), &schedule.terms);
    step.sweep.is_none()
        && step.live.is_none()
        && step.sink != Sink::Raise
        && !matches!(step.class, Class::Small { .. })
        && step.leaves.len() <= MOST_LEAVES
        && batch_axes(step, row).is_some()
        && !terms.has_loop(&step.leaves)
}

/// Whether each read is of the reader's own row, at a place that is the same in every row.
fn stays_in_row(schedule: &Schedule, reader: StepId, read: StepId, row: usize) -> bool {
    let (step, before, terms) = (schedule.step(reader), schedule.step(read), &schedule.terms);
    let Some(batch) = batch_axes(step, row) else { return false };
    let (batch, within) = step.axes.split_at(batch);
    let fixed = |&coord: &Term| {
        !terms.reads_data(coord)
            && terms.free(coord).iter().all(|var| within.iter().any(|axis| axis.var == *var))
    };
    let stays = |term| match terms.node(term).op {
        Op::Lane(_, mask) => (row as u64).is_multiple_of(reach(mask)),
        _ => {
            let index = &terms.node(term).args[1..];
            before.shape().starts_with(&step.shape()[..batch.len()])
                && index.starts_with(&batch.iter().map(|axis| axis.var).collect_vec())
                && index[batch.len()..].iter().all(fixed)
        }
    };
    step.lanes() == before.lanes() && reads_of(schedule, reader, read).all(stays)
}

fn kernel(schedule: &Schedule, options: &Options, Chain { steps, cut }: Chain, len: usize) -> Option<Kernel> {
    if !steps[1..].iter().any(|&id| matches!(schedule.step(id).class, Class::General(_))) {
        return None;
    }
    let held = |&id: &StepId| [false, true].map(|keyed| keys::held(&leaf_types(schedule, id), keyed));
    let held = steps.iter().flat_map(held).collect_vec();
    let widest = held.iter().flatten().map(|ty| ty.bytes()).max()?;
    let rows = schedule.step(steps[0]).lanes() / len;
    let width = match options.machine {
        Machine::Cpu(cpu) => {
            (cpu.vector_bytes as usize / widest).min(MOST_ROWS).min(rows.next_power_of_two())
        }
        Machine::Gpu(_) => 1,
    };
    let copy_bytes: usize =
        held.iter().map(|types| types.iter().map(|&ty| array_bytes(ty, len * width)).sum()).max()?;

    let layer = |i: usize| {
        let pairs = schedule.step(steps[i]).row.as_ref()?.pairs.as_ref();
        pairs.filter(|_| i > 0 && i + 1 < steps.len())
    };
    let mut passes = Vec::new();
    for run in (0..steps.len()).collect_vec().chunk_by(|&i, &j| layer(i).and(layer(j)).is_some()) {
        let layers: Option<Vec<_>> = run.iter().map(|&i| layer(i).cloned()).collect();
        let steps = run.iter().map(|&i| steps[i]).collect_vec();
        passes.push(match (layers, options.machine) {
            (None, _) => Pass::Terms(steps[0]),
            (Some(rounds), Machine::Gpu(_)) => Pass::Compare { steps, rounds },
            (Some(mut layers), Machine::Cpu(_)) => {
                // A layer starts at the end of the row that the one before has left in the cache.
                layers.iter_mut().step_by(2).for_each(|layer| layer.reverse());
                let chunk = (CACHED_BYTES * len / copy_bytes).max(1);
                Pass::Compare { steps, rounds: vec![depth_first(layers.concat(), len, chunk)] }
            }
        });
    }
    let rows = Rows { len, width, passes, copy_bytes };
    let block = match options.machine {
        Machine::Cpu(_) => 1,
        Machine::Gpu(gpu) if rows.shared_bytes() > gpu.shared_bytes => return None,
        Machine::Gpu(gpu) => options
            .block
            .unwrap_or(((len / 8).next_multiple_of(32).clamp(32, BLOCK) as u32).min(gpu.max_block)),
    };
    Some(Kernel { steps, shape: Shape::Rows(rows), block, cut })
}

impl Rows {
    pub fn shared_bytes(&self) -> usize {
        let writers = self.passes.iter().filter(|pass| matches!(pass, Pass::Terms(_))).count() - 1;
        self.copy_bytes * writers.min(2)
    }
}

/// The room for one leaf or word of a copy.
pub fn array_bytes(ty: Ty, elements: usize) -> usize {
    (elements * ty.bytes()).next_multiple_of(64)
}

/// Reorders comparators so that all which depend on the first chunk of lanes alone come first, then those on
/// the first two, and so on. Those that share a lane keep their order.
fn depth_first(pairs: Vec<[u16; 2]>, len: usize, chunk: usize) -> Vec<[u16; 2]> {
    let mut last = (0..len).map(|lane| lane / chunk).collect_vec();
    let mut depends_on = |pair: [u16; 2]| {
        let [a, b] = pair.map(usize::from);
        last[a] = last[a].max(last[b]);
        last[b] = last[a];
        last[a]
    };
    let keyed = pairs.into_iter().map(|pair| (depends_on(pair), pair));
    keyed.sorted_by_key(|&(chunk, _)| chunk).map(|(_, pair)| pair).collect()
}
