//! The choices of where and how to run.

use std::num::NonZeroUsize;

use dda_plan::Split;

/// Where a computation runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    /// The reference interpreter, point by point.
    Interp,
    /// Native vector code, on threads.
    #[default]
    Cpu,
    /// The kernels of [`Target::Cuda`], on the CPU, with race and bounds detection.
    Sim,
    /// An NVIDIA GPU.
    Cuda,
    /// The ranks of an MPI job: see [`crate::Backend::on_ranks`].
    Mpi,
}

impl Target {
    pub const ALL: [Target; 5] = [Target::Interp, Target::Cpu, Target::Sim, Target::Cuda, Target::Mpi];

    pub fn name(self) -> &'static str {
        ["interp", "cpu", "sim", "cuda", "mpi"][self as usize]
    }
}

/// Where and how to run. No option changes a result, and what is `None` is left to the compiler.
#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    pub target: Target,
    /// Under [`Target::Mpi`], where each rank runs its part.
    pub local: Target,
    /// The name of the embedding that places the points.
    pub embed: Option<String>,
    /// CPU threads.
    pub threads: Option<NonZeroUsize>,
    /// The CPU's instruction set, such as `x86-64-v3`.
    pub cpu: Option<String>,
    /// Threads in a GPU block.
    pub block: Option<u32>,
    pub split: Split,
    /// A tile holds 2 to this power of lanes.
    pub tile_bits: Option<u32>,
    /// A thread holds 2 to this power of values.
    pub register_bits: Option<u32>,
    /// Whether the plan checker confirms each plan that is small enough for it.
    pub check_plan: bool,
    /// Runs every step, even after a fixed point.
    pub no_early_exit: bool,
    /// Neither reads nor writes the [`crate::Cache`].
    pub no_cache: bool,
    /// Passes over what [`crate::Computation::tune`] has remembered.
    pub untuned: bool,
}
