//! Gives each stored step a place, in the result itself where it can.
//!
//! A kernel whose blocks each write just the lanes that they read can overwrite its source. So places are
//! handed backwards from the outputs, and a chain of such kernels needs no memory of its own. What is
//! left takes scratch buffers, each used again once its last reader has run.

use dda_abi::{Buffer, BufferId, Role, Scalar, Watch};
use dda_analysis::Schedule;
use dda_analysis::instance::Sink;
use dda_analysis::term::{Op, Source, StepId};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chain::reads;
use crate::split::leaf_types;
use crate::{Kernel, Pass, Shape};

/// The leaves of a value with more than this many share one buffer, as a kernel takes only so many.
const MOST_BUFFERS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub buffers: Vec<Buffer>,
    pub inputs: Vec<BufferId>,
    pub outputs: Vec<BufferId>,
    /// Inputs and outputs that may be the same memory.
    pub in_place: Vec<(BufferId, BufferId)>,
    pub status: Option<BufferId>,
    /// Where each input, table and stored leaf is.
    pub columns: FxHashMap<Source, Column>,
    /// For a repeated step in tiles, where its values wait between launches, and its [`Role::Progress`].
    pub carried: FxHashMap<StepId, BufferId>,
    pub progress: FxHashMap<StepId, BufferId>,
    /// The table of each pass of comparators, by its first step.
    pub pairs: FxHashMap<StepId, BufferId>,
}

/// An array of scalars in a buffer. Element `i` is at byte `start + (i * parts + part) * size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub buffer: BufferId,
    /// A multiple of 16.
    pub start: usize,
    /// 2 for either part of a complex number, and otherwise 1.
    pub parts: usize,
    pub part: usize,
}

/// An input or a stored step: what is read from memory, whatever the leaf.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Stored {
    Input(usize),
    Step(StepId),
}

impl Memory {
    pub(crate) fn assign(schedule: &Schedule, kernels: &[Kernel]) -> Memory {
        let mut memory = Memory::default();
        for (tensor, (scalar, shape)) in schedule.inputs.iter().enumerate() {
            let buffer = memory.add(Role::Input, *scalar, shape.clone());
            memory.inputs.push(buffer);
            memory.columns.extend((0..parts(*scalar)).map(|part| {
                (Source::Input { tensor, part }, Column { buffer, start: 0, parts: parts(*scalar), part })
            }));
        }
        memory.outputs = schedule
            .outputs
            .iter()
            .map(|(scalar, shape)| memory.add(Role::Output, *scalar, shape.clone()))
            .collect();

        // Going backwards, a kernel is the last reader of what none has read so far.
        let mut read_later = FxHashSet::default();
        let mut free: Vec<BufferId> = Vec::new();
        for kernel in kernels.iter().rev() {
            let result = kernel.result();
            let written = memory.place(schedule, result, &mut free);
            let mut handed_on = false;
            for (stored, overwritable) in stored_reads(schedule, kernel) {
                let may_overwrite = read_later.insert(stored) && overwritable && !handed_on;
                match stored {
                    Stored::Step(source)
                        if may_overwrite && same_sizes(schedule, source, result) && !written.is_empty() =>
                    {
                        memory.set(source, &written);
                        handed_on = true;
                    }
                    Stored::Step(source) => drop(memory.place(schedule, source, &mut free)),
                    Stored::Input(tensor) if may_overwrite => memory.share_input(tensor, &written),
                    Stored::Input(_) => {}
                }
            }
            if !handed_on {
                let buffers = written.iter().map(|column| column.buffer).unique();
                free.extend(buffers.filter(|buffer| memory.buffers[buffer.0].role == Role::Scratch));
            }
        }
        memory.add_constants(schedule, kernels);
        kernels.iter().for_each(|kernel| memory.add_rounds(schedule, kernel));
        kernels.iter().for_each(|kernel| memory.add_pairs(kernel));
        memory
    }

    pub fn scratch_bytes(&self) -> usize {
        self.buffers.iter().filter(|buffer| buffer.role == Role::Scratch).map(Buffer::bytes).sum()
    }

    /// The columns of a step, which are chosen now if it has none yet.
    fn place(&mut self, schedule: &Schedule, id: StepId, free: &mut Vec<BufferId>) -> Vec<Column> {
        let step = schedule.step(id);
        let known =
            (0..step.leaves.len()).map(|leaf| self.columns.get(&Source::Step { step: id, leaf }).copied());
        if let Some(columns) = known.collect() {
            return columns;
        }
        let columns = match &step.sink {
            Sink::Raise => Vec::new(),
            Sink::Output(tensors) => {
                let column = |&(tensor, part): &(usize, usize)| Column {
                    buffer: self.outputs[tensor],
                    start: 0,
                    parts: parts(schedule.outputs[tensor].0),
                    part,
                };
                tensors.iter().map(column).collect()
            }
            Sink::Keep => {
                let len: usize = step.shape().iter().product();
                let sizes = leaf_types(schedule, id)
                    .iter()
                    .map(|ty| (len * ty.bytes()).next_multiple_of(16))
                    .collect_vec();
                let mut columns = Vec::new();
                for sizes in sizes.chunks(if sizes.len() > MOST_BUFFERS { sizes.len() } else { 1 }) {
                    let (bytes, mut start) = (sizes.iter().sum(), 0);
                    let reused = free
                        .iter()
                        .position(|buffer| self.buffers[buffer.0].bytes() >= bytes)
                        .map(|i| free.swap_remove(i));
                    let buffer = reused.unwrap_or_else(|| self.add(Role::Scratch, Scalar::U8, vec![bytes]));
                    for size in sizes {
                        columns.push(Column { buffer, start, parts: 1, part: 0 });
                        start += size;
                    }
                }
                columns
            }
        };
        self.set(id, &columns);
        columns
    }

    fn set(&mut self, step: StepId, columns: &[Column]) {
        self.columns
            .extend(columns.iter().enumerate().map(|(leaf, &column)| (Source::Step { step, leaf }, column)));
    }

    /// Lets an input be an output of its type and shape, which the input's last reader is the first to write.
    fn share_input(&mut self, tensor: usize, written: &[Column]) {
        let input = &self.buffers[self.inputs[tensor].0];
        let output = written.iter().map(|column| column.buffer).find(|&id| {
            let buffer = &self.buffers[id.0];
            (&buffer.role, buffer.scalar, &buffer.shape) == (&Role::Output, input.scalar, &input.shape)
                && self.in_place.iter().all(|&(_, taken)| taken != id)
        });
        self.in_place.extend(output.map(|output| (self.inputs[tensor], output)));
    }

    /// Adds the tables that are read, and the status word if anything can raise an error.
    fn add_constants(&mut self, schedule: &Schedule, kernels: &[Kernel]) {
        for step in kernels.iter().flat_map(|kernel| &kernel.steps).map(|&id| schedule.step(id)) {
            for (source, _) in reads(schedule, step) {
                if let (Source::Table(id), false) = (source, self.columns.contains_key(&source)) {
                    let table = schedule.terms.table(id);
                    let bytes = table
                        .entries
                        .iter()
                        .flat_map(|bits| bits.to_le_bytes().into_iter().take(table.ty.bytes()))
                        .collect_vec();
                    let shape = vec![bytes.len()];
                    let buffer = self.add(Role::Table(bytes), Scalar::U8, shape);
                    self.columns.insert(source, Column { buffer, start: 0, parts: 1, part: 0 });
                }
            }
            if step.sink == Sink::Raise && self.status.is_none() {
                self.status = Some(self.add(Role::Status, Scalar::U64, vec![1]));
            }
        }
    }

    /// Adds what a kernel needs from one round to the next.
    fn add_rounds(&mut self, schedule: &Schedule, kernel: &Kernel) {
        let id = kernel.steps[0];
        let (Shape::Shifted(plan), Some(stencil)) = (&kernel.shape, schedule.step(id).stencil()) else {
            return;
        };
        if plan.launches() > 1 {
            let bytes: usize = leaf_types(schedule, id).into_iter().map(|ty| plan.carried_bytes(ty)).sum();
            let buffer = self.add(Role::Scratch, Scalar::U8, vec![stencil.history * bytes]);
            self.carried.insert(id, buffer);
        }
        if plan.watched {
            let watch = Watch { rounds: plan.rounds.count(), steps: plan.rounds.each * plan.rounds.period };
            let buffer = self.add(Role::Progress(watch), Scalar::U64, vec![1]);
            self.progress.insert(id, buffer);
        }
    }

    fn add_pairs(&mut self, kernel: &Kernel) {
        let Shape::Rows(rows) = &kernel.shape else { return };
        for pass in &rows.passes {
            if let Pass::Compare { steps, rounds } = pass {
                let bytes =
                    rounds.iter().flatten().flatten().flat_map(|lane| lane.to_le_bytes()).collect_vec();
                let shape = vec![bytes.len()];
                let buffer = self.add(Role::Table(bytes), Scalar::U8, shape);
                self.pairs.insert(steps[0], buffer);
            }
        }
    }

    fn add(&mut self, role: Role, scalar: Scalar, shape: Vec<usize>) -> BufferId {
        self.buffers.push(Buffer { role, scalar, shape });
        BufferId(self.buffers.len() - 1)
    }
}

fn parts(scalar: Scalar) -> usize {
    if scalar.complex_part().is_some() { 2 } else { 1 }
}

fn same_sizes(schedule: &Schedule, a: StepId, b: StepId) -> bool {
    let sizes = |step| leaf_types(schedule, step).into_iter().map(|ty| ty.bytes());
    sizes(a).eq(sizes(b))
}

/// What a kernel reads from memory, steps first, and whether each block reads only lanes that it writes,
/// before it writes any.
fn stored_reads(schedule: &Schedule, kernel: &Kernel) -> Vec<(Stored, bool)> {
    let resumed = if let Shape::Tiled(tiling) = &kernel.shape { tiling.resumes } else { None };
    let keeps_lanes = !matches!(kernel.shape, Shape::Shifted(_))
        && schedule.step(kernel.widest()).lanes() == schedule.step(kernel.result()).lanes();
    let mut found: FxHashMap<Stored, bool> =
        resumed.map(|step| (Stored::Step(step), keeps_lanes)).into_iter().collect();
    // Vectors of strips can overlap, and so read a lane again after it is written.
    let once = !matches!(kernel.shape, Shape::Strips(_) | Shape::Windows(_));
    for (i, &id) in kernel.steps.iter().enumerate() {
        for (source, term) in reads(schedule, schedule.step(id)) {
            let stored = match source {
                Source::Input { tensor, .. } => Stored::Input(tensor),
                Source::Step { step, .. } if !kernel.steps.contains(&step) && Some(step) != resumed => {
                    Stored::Step(step)
                }
                _ => continue,
            };
            *found.entry(stored).or_insert(true) &=
                keeps_lanes && once && i == 0 && schedule.terms.node(term).op == Op::Lane(source, 0);
        }
    }
    found.into_iter().sorted().rev().collect()
}
