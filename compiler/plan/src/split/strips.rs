//! Kernels of straight-line code, in which a thread or an element of a vector computes a whole row.

use dda_analysis::Schedule;
use dda_analysis::schedule::{Class, Line, Step, Straight, Strided};
use dda_analysis::term::{StepId, Terms};
use dda_ir::Type;
use dda_scalar::Ty;

use super::{DEFAULT_BLOCK, Stacking, leaf_types, windows};
use crate::{CpuModel, Kernel, Machine, Options, Shape};

/// About so many terms are evaluated by one block of a CPU.
const BLOCK_WORK: usize = 1 << 13;

/// The widest vector where indices, which take 8 bytes an element, are vectors too.
const INDEXED_WIDTH: usize = 16;

/// A loop counts for at most so many turns of that, as its bound may be far above what data gives.
const MOST_TURNS: usize = 256;

/// Each turn of a loop that weighs and carries so little waits for the last, so it takes several registers side by side.
const LIGHT_LOOP: usize = 512;
const FEW_CARRIED: usize = 4;
const SIDE_BY_SIDE: usize = 4;

/// The rows of an array that a loop may read at once. More could evict each other from the cache.
const STREAMS: usize = 8;

/// A line with fewer `min` and `max` than this waits for memory, and the streams of a stack would only slow it.
const LEAST_CHOICES: usize = 48;

/// The shared memory through which a GPU's block passes its rows. More would leave few blocks resident.
const STAGING_BYTES: usize = 40 << 10;

/// How a CPU covers the lines of a [`Straight`] step. A block takes one piece of each of its lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Strips {
    /// The workers in a vector. Vectors start at multiples of it, but for those moved out of a margin.
    pub width: usize,
    /// The workers at each end of a line that the first piece takes, with gathers.
    pub margin: usize,
    pub stacking: Stacking,
    /// The stacks of lines in a block.
    pub stacks: usize,
    pub pieces: usize,
    /// The vectors in a piece. The last piece takes any that are left over too.
    pub vectors: usize,
    pub grid: u64,
}

/// A thread for each row of a [`Straight`] step. Rows that lie end to end in memory can pass through shared
/// memory, so that a warp reads and writes adjacent elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Threads {
    /// The elements in the row of a thread.
    pub row: usize,
    /// Indices into the runs of the step's line.
    pub staged_runs: Vec<usize>,
    pub stages_result: bool,
}

/// Gives a better shape to a kernel of one step that has a straight form.
pub fn improve(schedule: &Schedule, options: &Options, kernel: Kernel) -> Kernel {
    let (&[id], Shape::Lanes(_)) = (&kernel.steps[..], &kernel.shape) else { return kernel };
    let step = schedule.step(id);
    if let Machine::Gpu(gpu) = options.machine
        && let Some(windows) = windows::choose(schedule, options, gpu, step)
    {
        return Kernel { shape: Shape::Windows(windows), ..kernel };
    }
    match (&step.straight, options.machine, &step.class) {
        (Some(straight), Machine::Cpu(cpu), _) => {
            Kernel { shape: Shape::Strips(strips(schedule, options, cpu, step, straight)), ..kernel }
        }
        (Some(straight), Machine::Gpu(gpu), Class::Small { .. }) => {
            let room = STAGING_BYTES.min(gpu.shared_bytes);
            let (threads, bytes) = threads(schedule, id, straight);
            let fitting = (5..=DEFAULT_BLOCK.ilog2())
                .rev()
                .map(|bits| 1 << bits)
                .find(|&block| block as usize * bytes <= room);
            let block = options.block.or(fitting).unwrap_or(DEFAULT_BLOCK / 2);
            let direct = Threads { staged_runs: Vec::new(), stages_result: false, ..threads };
            Kernel {
                shape: Shape::Threads(if block as usize * bytes <= room { threads } else { direct }),
                block,
                ..kernel
            }
        }
        _ => kernel,
    }
}

/// The workers in a vector of `line`, which is the step's own or its stack's.
fn width(terms: &Terms, cpu: CpuModel, step: &Step, straight: &Straight, line: &Line) -> usize {
    if !straight.is_in_step(terms, &step.axes) {
        return 1;
    }
    let data = terms.subterms(&line.values).into_iter().filter(|&term| terms.reads_data(term));
    let widest = data.chain(line.values.clone()).map(|term| terms.ty(term).bytes()).max().unwrap_or(1);
    let carried: usize = terms.loops(&line.values).iter().map(|fold| fold.first.len()).sum();
    let waits = (1..=FEW_CARRIED).contains(&carried) && terms.weight(&line.values) <= LIGHT_LOOP;
    let bytes = cpu.vector_bytes as usize * if waits { SIDE_BY_SIDE } else { 1 };
    let limits = [
        Some(line.inside().min(Type::WIDEST as usize)),
        (line.irregular > 0).then_some(INDEXED_WIDTH),
        line.looped.iter().any(|run| run.stride.abs() > 1).then_some(STREAMS),
    ];
    1 << limits.into_iter().flatten().fold(bytes / widest, usize::min).ilog2()
}

fn strips(schedule: &Schedule, options: &Options, cpu: CpuModel, step: &Step, straight: &Straight) -> Strips {
    let stacking = Stacking::of(straight.stack.as_ref().filter(|stack| stack.choices >= LEAST_CHOICES));
    let (terms, line) = (&schedule.terms, stacking.line(straight));
    let width = width(terms, cpu, step, straight, line);
    let turns = terms.loops(&line.values).into_iter().map(|fold| terms.range(fold.bound[0]).count());
    let work = terms.subterms(&line.values).len().saturating_mul(turns.max().unwrap_or(1).min(MOST_TURNS));

    let in_line = (line.inside() + line.margin % width).div_ceil(width);
    let in_block = options.tile_bits.map_or(BLOCK_WORK / work, |bits| (1 << bits) / width).max(1);
    // A vector that is moved must be in one block with the one that it overlaps.
    let (vectors, stacks) = (in_block.max(2), (in_block / in_line).max(1));
    let pieces = (in_line / vectors).max(1);
    let workers: usize = step.axes[..straight.axes].iter().map(|axis| axis.len).product();
    let grid = (stacking.stacks(workers / line.workers()).div_ceil(stacks) * pieces) as u64;
    Strips { width, margin: line.margin, stacking, stacks, pieces, vectors, grid }
}

/// With all staged that gains by it, and the shared memory that each thread then needs.
fn threads(schedule: &Schedule, id: StepId, straight: &Straight) -> (Threads, usize) {
    let (step, line) = (schedule.step(id), &straight.line);
    let row = straight.values.len() / step.leaves.len();
    let end_to_end = |run: &Strided| {
        let elements: usize = schedule.shape(run.source).iter().product();
        !schedule.has_holes(run.source)
            && (line.axes.len(), line.margin, run.base.len()) == (straight.axes, 0, 0)
            && (3..=2 * run.loads.len() as i64).contains(&run.stride)
            && run.loads.iter().all(|(offset, _)| (0..run.stride).contains(offset))
            && run.stride as usize * line.workers() <= elements
    };
    let staged_runs: Vec<usize> = (0..line.runs.len()).filter(|&i| end_to_end(&line.runs[i])).collect();
    let loaded = staged_runs
        .iter()
        .map(|&i| &line.runs[i])
        .map(|run| staged_bytes(schedule.terms.ty(run.loads[0].1), run.stride as usize));
    let stages_result = row > 1 && step.lanes() > row;
    let stored =
        leaf_types(schedule, id).into_iter().filter(|_| stages_result).map(|ty| staged_bytes(ty, row));
    let bytes = loaded.sum::<usize>().max(stored.sum());
    (Threads { row, staged_runs, stages_result }, bytes)
}

/// The room for one thread's row. Its elements are an odd number, so that threads keep to different banks.
pub fn staged_bytes(ty: Ty, row: usize) -> usize {
    ((row | 1) * ty.bytes()).next_multiple_of(8)
}
