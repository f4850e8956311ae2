//! The machine that code is built for, which need not be this one.

use std::fmt;

use dda_cuda::Device;
use dda_llvm::Cpu;
use dda_plan::{CpuModel, GpuModel, Machine};

use crate::backend::Hardware;
use crate::{Error, Options, Result, Target};

/// The threads that a lone row is cut up for, unless the user gives a number.
const USUAL_THREADS: usize = 16;

pub enum Destination {
    Cpu(Cpu),
    Gpu { arch: String, model: GpuModel },
}

impl Destination {
    pub fn of(options: &Options, arch: Option<String>) -> Result<Destination> {
        let misplaced = |option, target| Err(Error::Usage(format!("{option} is for the target {target}")));
        match (options.target, arch) {
            (Target::Cpu, Some(_)) => misplaced("a GPU architecture", "cuda"),
            (Target::Cpu, None) => Cpu::named(options.cpu.as_deref().unwrap_or("host"))
                .map(Destination::Cpu)
                .map_err(Error::Usage),
            (Target::Cuda, _) if options.cpu.is_some() => misplaced("a CPU's instruction set", "cpu"),
            (Target::Cuda, Some(arch)) => {
                let capability = dda_llvm::capability(&arch).map_err(Error::Usage)?;
                let typical = GpuModel::of_capability((capability / 10, capability % 10));
                Ok(Destination::Gpu {
                    arch,
                    model: GpuModel { shared_bytes: shared_kib(capability) << 10, ..typical },
                })
            }
            (Target::Cuda, None) => Ok(match Device::open() {
                Ok(device) => {
                    Destination::Gpu { arch: device.limits().arch(), model: Hardware::model_of(&device) }
                }
                Err(_) => Destination::Gpu { arch: "sm_80".into(), model: GpuModel::of_capability((8, 0)) },
            }),
            (other, _) => {
                Err(Error::Usage(format!("code is built for cpu or cuda, not for {}", other.name())))
            }
        }
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self, Destination::Gpu { .. })
    }

    /// As the planner sees it when one plan must keep it all busy.
    pub fn whole(&self, options: &Options) -> Machine {
        match self {
            Destination::Cpu(cpu) => {
                Machine::Cpu(Hardware::model_of_cpu(cpu, options.threads.map_or(USUAL_THREADS, usize::from)))
            }
            Destination::Gpu { model, .. } => Machine::Gpu(*model),
        }
    }

    /// As the planner sees it when many copies of a plan run at once, so that each need fill only one core.
    pub fn share(&self, options: &Options) -> Machine {
        match self.whole(options) {
            Machine::Cpu(cpu) => Machine::Cpu(CpuModel { threads: 1, ..cpu }),
            Machine::Gpu(gpu) => Machine::Gpu(GpuModel { multiprocessors: 1, ..gpu }),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Destination::Cpu(cpu) => {
                write!(f, "the CPU {}; one that lacks its instructions cannot run this", cpu.name())
            }
            Destination::Gpu { arch, .. } => write!(f, "NVIDIA's {arch}"),
        }
    }
}

/// The most shared memory that a block can ask for, by compute capability.
fn shared_kib(capability: u32) -> usize {
    match capability {
        ..70 => 48,
        70..75 => 96,
        75..80 => 64,
        80 | 87 => 163,
        90..120 => 227,
        _ => 99,
    }
}
