//! What the planner knows of a machine, and the choices that a user may make for it.

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub machine: Machine,
    /// Threads in a block of a GPU.
    pub block: Option<u32>,
    /// A CPU always takes [`Split::Fused`].
    pub split: Split,
    /// A tile holds at most 2 to this power lanes.
    pub tile_bits: Option<u32>,
    /// A thread holds 2 to this power values, or vectors of them, in registers.
    pub register_bits: Option<u32>,
    /// Whether a periodic step is tested for a fixed point, to skip the turns after it.
    pub early_exit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    Cpu(CpuModel),
    Gpu(GpuModel),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CpuModel {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    /// Whether fewer units take the `max` of its widest vectors than do their logic.
    pub slow_max: bool,
    pub threads: usize,
}

impl CpuModel {
    /// A line of its caches.
    pub const LINE_BYTES: usize = 64;

    /// Shuffles that keep within runs of so many bytes are the quickest.
    pub const QUICK_BYTES: usize = 16;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GpuModel {
    pub max_block: u32,
    /// The most shared memory that one block may have.
    pub shared_bytes: usize,
    pub multiprocessors: u32,
    /// Whether it adds doubles as fast as it takes the `min` of integers.
    pub fast_doubles: bool,
    /// Whether one `min` or `max` can also subtract first, or work on both halves of a word.
    pub extended_min: bool,
}

impl GpuModel {
    /// The typical GPU of a compute capability. Only those made for data centres have fast doubles.
    pub fn of_capability((major, minor): (u32, u32)) -> GpuModel {
        GpuModel {
            fast_doubles: (6..=10).contains(&major) && minor == 0,
            extended_min: (9..=10).contains(&major),
            ..GpuModel::default()
        }
    }
}

impl Default for GpuModel {
    /// Limits that GPUs since Ampere all meet, and the size and the instructions of an H100.
    fn default() -> Self {
        GpuModel {
            max_block: 1024,
            shared_bytes: 99 << 10,
            multiprocessors: 132,
            fast_doubles: true,
            extended_min: true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Split {
    /// A block holds any subspace of the lanes, and a thread many lanes.
    #[default]
    Fused,
    /// A block holds adjacent lanes, one a thread.
    Blocks,
}

impl Options {
    /// Leaves every choice to the planner.
    pub fn new(machine: Machine) -> Options {
        Options {
            machine,
            block: None,
            split: Split::Fused,
            tile_bits: None,
            register_bits: None,
            early_exit: true,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if let (Machine::Gpu(gpu), Some(block)) = (self.machine, self.block)
            && !(1..=gpu.max_block).contains(&block)
        {
            return Err(Error::Block { block, most: gpu.max_block });
        }
        for (name, value, least, most) in
            [("--tile-bits", self.tile_bits, 1, 22), ("--register-bits", self.register_bits, 1, 7)]
        {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                return Err(Error::Setting { name, value, least, most });
            }
        }
        Ok(())
    }
}
