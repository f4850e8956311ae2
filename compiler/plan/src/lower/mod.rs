//! Writes a plan's kernels in the kernel IR.

mod balance;
mod bits;
mod columns;
mod comparators;
mod control;
mod exchange;
mod global;
mod halves;
mod lanes;
mod padding;
mod prefetch;
mod registers;
mod row_threads;
mod rows;
mod shifted;
mod sorters;
mod stacks;
mod straight;
mod strips;
mod tables;
mod terms;
mod thread;
mod tile;
mod windows;
mod within;
mod words;

use dda_abi::{BufferId, Entry, Launch, LaunchPlan, Slicing};
use dda_analysis::Schedule;
use dda_analysis::schedule::Run;
use dda_analysis::term::Source;
use dda_ir::{Builder, Expr, Memory, Module, Place, Ty, Value};
use rustc_hash::FxHashMap;

use self::tables::Tables;
use crate::{Column, Kernel, Machine, Plan, Shape};

/// Kernels that come out the same share their code.
pub fn lower(schedule: &Schedule, plan: &Plan) -> Module {
    let crate::Memory { buffers, inputs, outputs, in_place, .. } = plan.memory.clone();
    let mut module = Module {
        kernels: Vec::new(),
        plan: LaunchPlan { buffers, inputs, outputs, in_place, ..LaunchPlan::default() },
    };
    let mut entries = FxHashMap::default();
    let mut tables = Tables::after(module.plan.buffers.len());
    for (number, kernel) in plan.kernels.iter().enumerate() {
        if let Some(slicing) = plan.slicings.iter().find(|slicing| slicing.launches.start == number) {
            let first = module.plan.launches.len();
            module
                .plan
                .slicings
                .push(Slicing { launches: first..first + slicing.launches.len(), ..*slicing });
        }
        let mut b = Builder::default();
        let (lanes, first_turn) = (b.define(Ty::I64, Expr::Arg(0)), b.define(Ty::I64, Expr::Arg(1)));
        let mut emitter = Emitter {
            b,
            schedule,
            plan,
            kernel,
            buffers: Vec::new(),
            tables: &mut tables,
            lanes,
            first_turn,
        };
        let shared_bytes = match &kernel.shape {
            Shape::Lanes(span) => emitter.lane_kernel(*span),
            Shape::Turns(span) => emitter.turns_kernel(*span),
            Shape::Tiled(tiling) => emitter.tiled_kernel(tiling),
            Shape::Shifted(trapezoid) => emitter.shifted_kernel(trapezoid),
            Shape::Strips(strips) => emitter.strips_kernel(strips),
            Shape::Threads(threads) => emitter.threads_kernel(threads),
            Shape::Windows(windows) => emitter.windows_kernel(windows),
            Shape::Rows(rows) => emitter.rows_kernel(rows),
        };
        let Emitter { b, buffers, .. } = emitter;
        let mut code = dda_ir::prepare(&b.finish(buffers.len(), 3, kernel.block, shared_bytes));
        if let Machine::Gpu(gpu) = plan.machine {
            balance::balance(&mut code, gpu);
        }
        let block_cost = dda_ir::cost(&code);
        let entry = *entries.entry(code).or_insert_with_key(|code| {
            module.plan.entries.push(Entry {
                name: format!("kernel{}", module.kernels.len()),
                block: kernel.block,
                shared_bytes,
            });
            module.kernels.push(code.clone());
            module.kernels.len() - 1
        });
        let mut turn = 0;
        for run in runs(schedule, kernel) {
            let args =
                vec![run.lanes as i64, turn as i64, schedule.step(kernel.result()).live.unwrap_or(0) as i64];
            module.plan.launches.push(Launch {
                entry,
                grid: kernel.grid(run.lanes),
                buffers: buffers.clone(),
                args,
                repeat: run.turns,
                block_cost,
            });
            turn += run.turns;
        }
    }
    tables.add_to(&mut module.plan);
    module
}

/// The launches of a kernel.
pub(crate) fn runs(schedule: &Schedule, kernel: &Kernel) -> Vec<Run> {
    let step = schedule.step(kernel.widest());
    match (&kernel.shape, &step.sweep) {
        (Shape::Shifted(trapezoid), _) => vec![Run { turns: trapezoid.launches(), lanes: step.lanes() }],
        (Shape::Turns(_), _) | (_, None) => vec![Run { turns: 1, lanes: step.lanes() }],
        (_, Some(sweep)) => sweep.runs.clone(),
    }
}

/// Writes one kernel.
struct Emitter<'a> {
    b: Builder,
    schedule: &'a Schedule,
    plan: &'a Plan,
    kernel: &'a Kernel,
    /// Its buffer parameters so far.
    buffers: Vec<BufferId>,
    tables: &'a mut Tables,
    /// Its arguments: the number of lanes, and the turn of the launch's first repeat.
    lanes: Value,
    first_turn: Value,
}

impl Emitter<'_> {
    fn parameter(&mut self, buffer: BufferId) -> usize {
        self.buffers.iter().position(|&known| known == buffer).unwrap_or_else(|| {
            self.buffers.push(buffer);
            self.buffers.len() - 1
        })
    }

    fn column(&self, source: Source) -> Column {
        self.plan.memory.columns[&source]
    }

    /// The place of element `index + offset` of a column.
    fn place(&mut self, column: Column, ty: Ty, (index, offset): (Value, u64), mask: Option<Value>) -> Place {
        let index = self.b.binary_with(dda_ir::BinOp::Mul, index, column.parts as u64);
        let offset = column.start / ty.bytes() + offset as usize * column.parts + column.part;
        Place { memory: Memory::Global(self.parameter(column.buffer)), index, offset: offset as i64, mask }
    }
}

/// An element of the array that begins at byte `start` of shared memory.
fn shared_place(index: Value, start: usize, ty: Ty) -> Place {
    Place { memory: Memory::Shared, index, offset: (start / ty.bytes()) as i64, mask: None }
}
