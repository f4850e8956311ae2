//! Cuts a schedule into kernels and lowers them to the kernel IR.
//!
//! [`compile`] runs the passes in order:
//! 1. `chain` links each step to the one before it, where nothing else reads that one.
//! 2. `split` cuts each chain into kernels, and gives each a tile and layouts.
//! 3. `memory` gives a place to each step that a kernel stores.
//! 4. `slices` finds kernels that can share a CPU's last cache. With that the [`Plan`] is complete.
//! 5. `lower` writes each kernel in the kernel IR, and chooses the instructions of its comparators.

mod chain;
mod keys;
mod lower;
mod machine;
mod memory;
mod plan;
mod report;
mod slices;
mod split;
mod trapezoid;

pub use lower::lower;
pub use machine::{CpuModel, GpuModel, Machine, Options, Split};
pub use memory::{Column, Memory};
pub use plan::{Cut, Greater, Group, Kernel, LANE_BITS, Layout, Phase, Plan, Shape, Staging, Tiling, Work};
pub use report::{KernelReport, Report};
pub use split::{Pass, Rows, Stacking, Strips, Threads, Windows};
pub use trapezoid::{Extent, Facts, Known, Rounds, Trapezoid, Turn};

use dda_analysis::Schedule;
use dda_ir::Module;

/// A GPU kernel's parameters may take 4 KiB. Each buffer's takes 8 bytes, and a few more follow.
const MOST_GPU_BUFFERS: usize = 500;

pub struct Compiled {
    pub plan: Plan,
    pub module: Module,
}

/// Why a schedule cannot be planned with the options given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a block of {block} threads cannot run: the device's limit is 1 to {most} threads a block")]
    Block { block: u32, most: u32 },
    #[error("{name} of {value} is outside its limit of {least} to {most}")]
    Setting { name: &'static str, value: u32, least: u32, most: u32 },
    #[error("a launch of {grid} blocks cannot run: the limit is 2147483647; use a larger block")]
    Grid { grid: u64 },
    #[error("a kernel would read and write {count} arrays: a GPU's limit is {MOST_GPU_BUFFERS}")]
    Buffers { count: usize },
}

pub fn compile(schedule: &Schedule, options: &Options) -> Result<Compiled, Error> {
    let plan = plan(schedule, options)?;
    let module = lower(schedule, &plan);
    for launch in &module.plan.launches {
        if launch.grid > i32::MAX as u64 {
            return Err(Error::Grid { grid: launch.grid });
        }
        if matches!(options.machine, Machine::Gpu(_)) && launch.buffers.len() > MOST_GPU_BUFFERS {
            return Err(Error::Buffers { count: launch.buffers.len() });
        }
    }
    Ok(Compiled { plan, module })
}

pub fn plan(schedule: &Schedule, options: &Options) -> Result<Plan, Error> {
    options.validate()?;
    let kernels = split::kernels(schedule, options);
    let memory = Memory::assign(schedule, &kernels);
    let slicings = slices::find(schedule, options.machine, &kernels, &memory);
    Ok(Plan { machine: options.machine, kernels, memory, slicings })
}
