//! Kernels for a sort on GPUs, or on the simulator.

use std::sync::Arc;

use dda_abi::LaunchPlan;
use dda_cuda::Kernels;
use dda_ir::Module;
use dda_sort::gpu::{self, Cuda, Design, Device};

use super::base::Base;
use super::simulated::{self, Simulated};
use crate::backend::Hardware;
use crate::code::MachineCode;
use crate::{Error, Options, Result};

pub struct Compiler<'c> {
    base: &'c Base<'c>,
    /// A GPU whose code runs on them all.
    hardware: Hardware,
    /// Each GPU, or `None` for each simulated one.
    devices: Vec<Option<dda_cuda::Device>>,
}

/// No block has room for a longer row.
const MOST_FUSED_BYTES: usize = 128 << 10;

impl<'c> Compiler<'c> {
    pub fn open(base: &'c Base<'c>, hardware: &Hardware, numbers: &[usize]) -> Result<Self> {
        let open = |number| {
            dda_cuda::Device::numbered(number)
                .map_err(|why| Error::Unavailable(format!("GPU {number}: {why}")))
        };
        let devices: Vec<_> = match hardware {
            Hardware::Gpu(device, _) if numbers.is_empty() => vec![Some(device.clone())],
            Hardware::Gpu(..) => {
                numbers.iter().map(|&number| open(number).map(Some)).collect::<Result<_>>()?
            }
            _ => vec![None; numbers.len().max(1)],
        };
        let hardware = match devices.iter().flatten().cloned().reduce(|all, next| all.within(&next)) {
            Some(least) if !numbers.is_empty() => Hardware::Gpu(least, Arc::default()),
            _ => hardware.clone(),
        };
        Ok(Compiler { base, hardware, devices })
    }

    fn network(&self, design: &Design, rows: usize, options: &Options) -> Result<Module> {
        let lowered = self.base.task(design.word(), rows, design.row)?.lower(&self.hardware, options)?;
        self.base.steps.set(lowered.schedule.steps_run());
        Ok(lowered.compiled.module)
    }

    /// The planner would give a lone row many short threads. This one is for a launch of very many.
    fn fused(&self, design: &Design) -> Option<Module> {
        let size = design.word().bytes();
        let tile = Some(design.row.next_power_of_two().ilog2())
            .filter(|_| design.fused_piece.is_some() && design.row * size <= MOST_FUSED_BYTES)?;
        let registers = (128 / size).ilog2().min(tile.saturating_sub(5));
        let register_bits = self.base.options.register_bits.or(Some(registers));
        let options = Options { tile_bits: Some(tile), register_bits, ..self.base.options.clone() };
        dda_sort_kernels::fused(design, &self.network(design, 1, &options).ok()?)
    }
}

// SAFETY: the network's indices are proved in range or tested, and the other kernels are those that
// `dda_sort` describes, whose every access the simulator checks in the tests. `dda_llvm` starts each
// kernel with the wait.
unsafe impl gpu::Compiler for Compiler<'_> {
    type Error = Error;
    type Code = Module;

    fn free_memory(&self) -> Result<Vec<u64>> {
        let free = |device: &Option<dda_cuda::Device>| {
            Ok(device.as_ref().map_or(Ok(simulated::MEMORY), dda_cuda::Device::free_memory)?)
        };
        self.devices.iter().map(free).collect()
    }

    fn row(&self, keys: usize) -> Result<usize> {
        self.base.row(keys)
    }

    fn build(&self, design: &Design) -> Result<(LaunchPlan, Module)> {
        let module = match self.fused(design) {
            Some(module) => module,
            None => dda_sort_kernels::beside(design, self.network(design, design.rows, self.base.options)?),
        };
        Ok((module.plan.clone(), module))
    }

    fn load(&self, module: Module) -> Result<Vec<Box<dyn Device>>> {
        let entries = module.plan.entries.clone();
        let code = self.hardware.code_of(module, self.base.options)?;
        let load = |device: &Option<dda_cuda::Device>| -> Result<Box<dyn Device>> {
            Ok(match (device, &code) {
                (Some(device), MachineCode::Ptx(ptx)) => {
                    Box::new(Cuda { kernels: Kernels::load(device, &entries, ptx)?, device: device.clone() })
                }
                (None, MachineCode::Simulated(module)) => Box::new(Simulated(module.clone())),
                _ => unreachable!("code is built for the hardware that loads it"),
            })
        };
        self.devices.iter().map(load).collect()
    }
}
