//! The kernel splits.

mod blocks;
mod complement;
mod fused;
mod phases;
mod rows;
mod shifted;
mod sizes;
mod stacking;
mod staging;
mod strips;
mod turns;
mod unordered;
mod vector;
mod windows;

pub use rows::{Pass, Rows, array_bytes, batch_axes};
pub use stacking::Stacking;
pub use staging::{regions, stride};
pub use strips::{Strips, Threads, staged_bytes};
pub use windows::Windows;

use dda_analysis::Schedule;
use dda_analysis::term::StepId;
use dda_scalar::Ty;

use crate::{Cut, Kernel, Machine, Options, Shape, Split};

/// The block of a GPU kernel that has a thread for each lane, unless the user chooses one.
const DEFAULT_BLOCK: u32 = 256;

/// The lanes that one call of a CPU kernel loops over, where it has no tile.
const CPU_SPAN: usize = 1 << 10;

pub fn kernels(schedule: &Schedule, options: &Options) -> Vec<Kernel> {
    match (options.machine, options.split) {
        (Machine::Gpu(gpu), Split::Blocks) => {
            blocks::split(schedule, options.block.unwrap_or(DEFAULT_BLOCK), gpu.shared_bytes)
        }
        _ => {
            let mut kernels = rows::kernels(schedule, options);
            let taken = kernels.iter().flat_map(|kernel| kernel.steps.clone()).collect();
            kernels.extend(fused::split(schedule, options, &taken));
            kernels.sort_by_key(Kernel::result);
            shifted::tile(schedule, options, &mut kernels);
            let kernels = kernels.into_iter().map(|kernel| strips::improve(schedule, options, kernel));
            kernels.map(|kernel| turns::improve(schedule, options, kernel)).collect()
        }
    }
}

/// A kernel of one step, which reads everything from memory.
fn lone_step(options: &Options, step: StepId, cut: Cut) -> Kernel {
    let threads = options.block.unwrap_or(DEFAULT_BLOCK);
    let (block, span) = match options.machine {
        Machine::Cpu(_) => (1, CPU_SPAN),
        Machine::Gpu(_) => (threads, threads as usize),
    };
    Kernel { steps: vec![step], shape: Shape::Lanes(span), block, cut }
}

pub fn leaf_types(schedule: &Schedule, step: StepId) -> Vec<Ty> {
    schedule.step(step).leaves.iter().map(|&leaf| schedule.terms.ty(leaf)).collect()
}
