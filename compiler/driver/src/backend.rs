//! A target that is ready to run, and the machine behind it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::thread;

use dda_cuda::Device;
use dda_llvm::{Cpu, Native};
use dda_plan::{CpuModel, GpuModel, Machine};

use crate::cache::Key;
use crate::code::Kept;
use crate::ranks::{Ranks, agree};
use crate::{Error, Options, Result, Target};

const NEEDS_RANKS: &str =
    "mpi is for `dda run`, `sort`, `test` and `eval` under mpirun, in a build with the feature `mpi`";

/// More threads than any machine has cores.
const MOST_THREADS: usize = 4096;

/// A target that is present, and ready to run. It and its clones keep the machine code made for them.
#[derive(Clone)]
pub struct Backend {
    options: Options,
    pub(crate) hardware: Option<Hardware>,
    ranks: Option<Ranks>,
}

/// What code is compiled for.
#[derive(Clone)]
pub(crate) enum Hardware {
    Cpu {
        cpu: Cpu,
        threads: usize,
        code: Arc<Kept<Native>>,
    },
    /// With the PTX made for it.
    Gpu(Device, Arc<Kept<String>>),
    /// A typical GPU, which the simulator stands in for.
    ModelGpu,
}

impl Backend {
    /// Fails with [`Error::Unavailable`] if the target cannot run here.
    pub fn open(options: Options) -> Result<Backend> {
        let hardware = Hardware::of(&options)?;
        if let Some(Hardware::Cpu { cpu, .. }) = &hardware
            && !cpu.runs_here()
        {
            return Err(Error::Unavailable(format!("this machine cannot run code for {}", cpu.name())));
        }
        Ok(Backend { options, hardware, ranks: None })
    }

    /// For the target [`Target::Mpi`]. Every rank must open one, and make the same calls on it in the same
    /// order. A rank has one thread unless the options say otherwise, and the GPUs of a machine are dealt out.
    pub fn on_ranks(ranks: Ranks, options: Options) -> Result<Backend> {
        let opened = options.of_a_rank().and_then(|local| match local.target {
            Target::Cuda => {
                let device =
                    Device::count().and_then(|count| Device::numbered(ranks.on_machine().0 % count))?;
                Ok(Backend::on_device(device, local))
            }
            _ => Backend::open(local),
        });
        let Backend { options, hardware, .. } = agree(&ranks, opened)?;
        Ok(Backend { options: Options { target: Target::Mpi, ..options }, hardware, ranks: Some(ranks) })
    }

    /// The ranks, if the target is [`Target::Mpi`].
    pub fn ranks(&self) -> Option<&Ranks> {
        self.ranks.as_ref()
    }

    /// For the target [`Target::Cuda`] on this GPU, where [`Backend::open`] takes the first.
    pub fn on_device(device: Device, options: Options) -> Backend {
        let hardware = Some(Hardware::Gpu(device, Arc::default()));
        Backend { options: Options { target: Target::Cuda, ..options }, hardware, ranks: None }
    }

    /// The GPU, if the target is one.
    pub fn device(&self) -> Option<&Device> {
        if let Some(Hardware::Gpu(device, _)) = &self.hardware { Some(device) } else { None }
    }

    /// How many different pieces of machine code it keeps.
    pub fn compiled(&self) -> usize {
        match &self.hardware {
            Some(Hardware::Cpu { code, .. }) => code.count(),
            Some(Hardware::Gpu(_, ptx)) => ptx.count(),
            _ => 0,
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The processor that it runs on, in words.
    pub fn machine(&self) -> String {
        self.hardware.as_ref().map_or("the interpreter".into(), Hardware::to_string)
    }

    /// The same hardware and the same code, under options that differ only in how to plan.
    pub(crate) fn with(&self, options: Options) -> Backend {
        Backend { options, ..self.clone() }
    }
}

impl Hardware {
    /// `None` for the interpreter.
    pub fn of(options: &Options) -> Result<Option<Hardware>> {
        if options.local != Target::Cpu && options.target != Target::Mpi {
            return Err(Error::Usage("--local is for --target mpi".into()));
        }
        Ok(Some(match options.target {
            Target::Interp => return Ok(None),
            Target::Cpu => {
                let cpu = Cpu::named(options.cpu.as_deref().unwrap_or("host")).map_err(Error::Usage)?;
                let threads =
                    options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
                if threads > MOST_THREADS {
                    return Err(Error::Usage(format!(
                        "{threads} threads are too many; the limit is {MOST_THREADS}"
                    )));
                }
                Hardware::Cpu { cpu, threads, code: Arc::default() }
            }
            Target::Sim => Hardware::ModelGpu,
            Target::Cuda => Hardware::Gpu(
                Device::open().map_err(|why| Error::Unavailable(why.to_string()))?,
                Arc::default(),
            ),
            Target::Mpi => return Err(Error::Unavailable(NEEDS_RANKS.into())),
        }))
    }

    /// Stands for the machine as the code generator sees it.
    pub fn instruction_set(&self) -> Option<Key> {
        match self {
            Hardware::Cpu { cpu, .. } => Some(Key::of(cpu)),
            Hardware::Gpu(device, _) => Some(Key::of(&device.limits().arch())),
            Hardware::ModelGpu => None,
        }
    }

    /// The machine as the planner sees it.
    pub fn model(&self) -> Machine {
        match self {
            Hardware::Cpu { cpu, threads, .. } => Machine::Cpu(Hardware::model_of_cpu(cpu, *threads)),
            Hardware::Gpu(device, _) => Machine::Gpu(Hardware::model_of(device)),
            Hardware::ModelGpu => Machine::Gpu(GpuModel::default()),
        }
    }

    pub fn model_of_cpu(cpu: &Cpu, threads: usize) -> CpuModel {
        CpuModel {
            vector_bytes: cpu.vector_bytes() as u32,
            vector_registers: cpu.vector_registers() as u32,
            slow_max: cpu.has_slow_max(),
            threads,
        }
    }

    pub fn model_of(device: &Device) -> GpuModel {
        let limits = device.limits();
        GpuModel {
            max_block: limits.block,
            shared_bytes: limits.shared_bytes,
            multiprocessors: limits.multiprocessors,
            ..GpuModel::of_capability(limits.capability)
        }
    }
}

impl Hash for Hardware {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.to_string(), self.instruction_set(), self.model()).hash(state);
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hardware::Cpu { cpu, .. } => f.write_str(cpu.name()),
            Hardware::Gpu(device, _) => f.write_str(&device.limits().name),
            Hardware::ModelGpu => f.write_str("the simulator"),
        }
    }
}
