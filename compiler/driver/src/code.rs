//! Machine code for a task: from memory, from the disk cache, or from the compiler.
//!
//! Two things are kept. A [`Recipe`] is found by the task, and spares analysis and planning. Code is
//! found by its kernels: lengths and batch counts reach those as arguments, so many recipes share it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dda_abi::{LaunchPlan, Tensor};
use dda_ir::Module;
use dda_llvm::Native;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backend::Hardware;
use crate::cache::{Cache, Key};
use crate::lower::{Lowered, Task};
use crate::{Backend, Computation, Error, Options, Result, STACK_BYTES, Tuning};

/// All that running a task takes.
#[derive(Clone)]
pub struct Built {
    pub recipe: Recipe,
    pub code: MachineCode,
    /// Whether it was found, and nothing was compiled.
    pub cached: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub plan: LaunchPlan,
    /// The steps of a run that reaches no fixed point.
    pub steps: u64,
    /// Stands for the kernels, and the machine that they are for.
    code: Key,
}

#[derive(Clone)]
pub enum MachineCode {
    Native(Arc<Native>),
    /// NVIDIA's driver keeps what it makes of this in a cache of its own.
    Ptx(Arc<String>),
    Simulated(Module),
}

impl Built {
    /// Does now what loading the code would otherwise wait for.
    pub fn finish(&self, hardware: &Hardware) -> Result<()> {
        match (&self.code, hardware) {
            (MachineCode::Ptx(ptx), Hardware::Gpu(device, _)) => Ok(device.precompile(ptx)?),
            _ => Ok(()),
        }
    }
}

impl Computation<'_> {
    /// Makes the code that [`Computation::compile`] will then find ready, and allocates no buffer.
    /// Threads may do this side by side.
    pub fn precompile(self, backend: &Backend, inputs: &[Tensor]) -> Result<()> {
        let (task, _) = self.with_data(backend.options(), inputs)?;
        let Some(hardware) = &backend.hardware else { return Ok(()) };
        match task.build_tuned(hardware, backend.options()) {
            Err(_) if task.needs_host() => Ok(()),
            built => built?.0.finish(hardware),
        }
    }
}

/// A thread for each core, with the stack that the compiler needs.
pub fn compilers() -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::Data(format!("there is not enough memory to start: {error}")))
}

impl Task<'_> {
    pub fn build(&self, hardware: &Hardware, options: &Options) -> Result<Built> {
        Ok(self.build_if(hardware, options, |_| true)?.expect("every recipe is wanted"))
    }

    /// The same under the remembered tuning, which it gives too.
    pub fn build_tuned(&self, hardware: &Hardware, options: &Options) -> Result<(Built, Option<Tuning>)> {
        self.as_tuned(hardware, options, |task, options| task.build(hardware, options))
    }

    /// Stops short of making code if the recipe is not wanted.
    pub fn build_if(
        &self,
        hardware: &Hardware,
        options: &Options,
        wanted: impl FnOnce(&Recipe) -> bool,
    ) -> Result<Option<Built>> {
        hardware.build(self, options, || self.lower(hardware, options), wanted)
    }
}

impl Hardware {
    /// Finds the recipe of a subject, or else lowers it.
    pub fn build(
        &self,
        subject: impl Hash,
        options: &Options,
        lower: impl FnOnce() -> Result<Lowered>,
        wanted: impl FnOnce(&Recipe) -> bool,
    ) -> Result<Option<Built>> {
        let simulated = matches!(self, Hardware::ModelGpu);
        let cache = if simulated { Cache::default() } else { Cache::under(options)? };
        let key = Key::of(&("recipe", subject, self, options));
        if !options.check_plan
            && let Some(recipe) = cache.get::<Recipe>(key)
            && let Some(code) = self.code(&cache, &recipe, None)?
        {
            return Ok(wanted(&recipe).then_some(Built { recipe, code, cached: true }));
        }
        let lowered = lower()?;
        let module = lowered.compiled.module;
        let code = self.key_of(&module);
        let recipe = Recipe { plan: module.plan.clone(), steps: lowered.schedule.steps_run(), code };
        if !wanted(&recipe) {
            return Ok(None);
        }
        let code = self.code(&cache, &recipe, Some(module))?;
        cache.put(key, &recipe);
        Ok(code.map(|code| Built { recipe, code, cached: false }))
    }

    /// The code of a module that is no task's.
    pub fn code_of(&self, module: Module, options: &Options) -> Result<MachineCode> {
        let recipe = Recipe { plan: module.plan.clone(), steps: 0, code: self.key_of(&module) };
        Ok(self.code(&Cache::under(options)?, &recipe, Some(module))?.expect("there is a module"))
    }

    fn key_of(&self, module: &Module) -> Key {
        Key::of(&("code", &module.kernels, self.instruction_set()))
    }

    /// A recipe's code, if it is kept or there is a module to make it from.
    fn code(&self, cache: &Cache, recipe: &Recipe, module: Option<Module>) -> Result<Option<MachineCode>> {
        match self {
            Hardware::Cpu { cpu, code, .. } => {
                let compile = module.map(|module| move || dda_llvm::objects(&module, cpu));
                let load = |objects: Vec<_>| Native::load(&objects, &recipe.plan.entries);
                Ok(code.get(cache, recipe.code, compile, load)?.map(MachineCode::Native))
            }
            Hardware::Gpu(device, code) => {
                let compile = module.map(|module| move || dda_llvm::ptx(&module, &device.limits().arch()));
                Ok(code.get(cache, recipe.code, compile, Ok)?.map(MachineCode::Ptx))
            }
            Hardware::ModelGpu => Ok(module.map(MachineCode::Simulated)),
        }
    }
}

/// Past this many, all are forgotten, and live on only in what runs them.
const MOST_KEPT: usize = 64;

/// The code that a back end has in memory.
pub struct Kept<Code>(Mutex<HashMap<Key, Arc<Code>>>);

impl<Code> Default for Kept<Code> {
    fn default() -> Self {
        Kept(Mutex::default())
    }
}

impl<Code> Kept<Code> {
    /// Looks in memory, then on disk, and then compiles if it can. No lock is held meanwhile, so threads
    /// compile side by side.
    fn get<Stored: Serialize + DeserializeOwned>(
        &self,
        cache: &Cache,
        key: Key,
        compile: Option<impl FnOnce() -> Result<Stored, String>>,
        load: impl FnOnce(Stored) -> Result<Code, String>,
    ) -> Result<Option<Arc<Code>>> {
        if let Some(code) = self.kept().get(&key) {
            return Ok(Some(code.clone()));
        }
        let stored = match (cache.get(key), compile) {
            (Some(stored), _) => stored,
            (None, Some(compile)) => {
                compile().inspect(|stored| cache.put(key, stored)).map_err(Error::Bug)?
            }
            (None, None) => return Ok(None),
        };
        let code = Arc::new(load(stored).map_err(Error::Bug)?);
        let mut kept = self.kept();
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        kept.insert(key, code.clone());
        Ok(Some(code))
    }

    pub fn count(&self) -> usize {
        self.kept().len()
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<Key, Arc<Code>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
