//! Compiled code that runs on the caller's memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dda_abi::{LaunchPlan, RunError, Scalar, Tensor};
use dda_analysis::instance::Sites;
use dda_cuda::{Device, DeviceBuffer, DeviceSpan, Launcher, Stream};
use dda_interp::Call;
use dda_lang::hir::EmbedId;
use dda_llvm::Native;
use itertools::Itertools;

use crate::backend::Hardware;
use crate::cache::Cache;
use crate::code::{Built, MachineCode};
use crate::lower::Task;
use crate::{Array, ArrayMut, Backend, Computation, Error, Executable, Program, Result, compilers};

/// The type of an array's elements, and its shape.
pub type Form = (Scalar, Vec<usize>);

/// A computation compiled for one target, and one form of data. It borrows nothing and holds no data, so any
/// number of threads can run it at once.
///
/// ```
/// use dda::{Backend, Options, Program, Scalar};
///
/// let (program, backend) = (Program::load("std::select")?, Backend::open(Options::default())?);
/// let mut top = program.computation(Some("top_k"))?;
/// top.set("k", "2")?;
/// let top = top.routine(&backend, &[(Scalar::F32, vec![5])])?;
/// assert_eq!(top.outputs(), [(Scalar::F32, vec![2]), (Scalar::I64, vec![2])]);
///
/// let (mut values, mut indices) = ([0f32; 2], [0i64; 2]);
/// top.run(&[&[4f32, 9.0, 1.0, 7.0, 8.0]], &mut [&mut values, &mut indices])?;
/// assert_eq!((values, indices), ([9.0, 8.0], [1, 4]));
///
/// let error = top.run(&[&[4i32; 5]], &mut [&mut values, &mut indices]).unwrap_err();
/// assert_eq!(error.to_string(), "input 0 must be f32 [5], which a slice of i32 cannot hold");
/// # Ok::<(), dda::Error>(())
/// ```
pub struct Routine {
    program: Program,
    inputs: Vec<Form>,
    outputs: Vec<Form>,
    /// What the codes of faults stand for.
    sites: Sites,
    engine: Engine,
}

enum Engine {
    Cpu(Box<Runners>),
    Cuda(Box<Launcher>, Device),
    /// The interpreter, the simulator, or a pipeline that the interpreter must follow. Each takes tensors.
    Copying {
        call: Box<Call>,
        embed: Option<EmbedId>,
        fixed: Vec<Option<Tensor>>,
        backend: Box<Backend>,
    },
}

/// A runner has working memory and threads, so each run that is under way needs its own.
struct Runners {
    /// With the process that made them, as threads do not survive a fork. They call into the code, so they are
    /// declared, and dropped, first.
    idle: Mutex<Vec<(u32, dda_cpu::Runner)>>,
    plan: LaunchPlan,
    code: Arc<Native>,
    threads: usize,
}

impl Computation<'_> {
    /// Compiles for inputs of these forms: one for each component of each parameter that has no argument.
    /// Axes before the declared ones are a batch. The work is done on threads that have the stack for it.
    pub fn routine(self, backend: &Backend, inputs: &[Form]) -> Result<Routine> {
        compilers()?.install(|| {
            let (task, fixed) = self.with_forms(backend.options(), inputs)?;
            task.check_once(&Cache::under(backend.options())?)?;
            let (mut sites, outputs) = (Sites::default(), task.call.output().components());
            let build = |hardware| task.build_tuned(hardware, backend.options());
            let compiled =
                backend.hardware.as_ref().filter(|hardware| !matches!(hardware, Hardware::ModelGpu));
            let engine = match compiled.map(|hardware| (build(hardware), hardware)) {
                Some((Ok((built, _)), hardware)) => {
                    if built.recipe.plan.can_fault() {
                        sites = task.instance()?.sites;
                    }
                    Engine::load(built, &fixed, hardware)?
                }
                Some((Err(error), _)) if !task.needs_host() => return Err(error),
                _ => Engine::Copying {
                    call: Box::new(task.call),
                    embed: task.embed,
                    fixed,
                    backend: Box::new(backend.clone()),
                },
            };
            Ok(Routine { program: task.program.clone(), inputs: inputs.into(), outputs, sites, engine })
        })
    }
}

impl Routine {
    pub fn inputs(&self) -> &[Form] {
        &self.inputs
    }

    /// One for each component of the result.
    pub fn outputs(&self) -> &[Form] {
        &self.outputs
    }

    /// Runs on dense, row-major arrays in host memory. The CPU takes them as they are; any other target copies.
    pub fn run(&self, inputs: &[&dyn Array], outputs: &mut [&mut dyn ArrayMut]) -> Result<()> {
        check("input", &self.inputs, inputs.iter().copied())?;
        check("output", &self.outputs, outputs.iter().map(|output| &**output as &dyn Array))?;
        let inputs = inputs.iter().map(|input| input.bytes()).collect_vec();
        let mut outputs = outputs.iter_mut().map(|output| output.bytes_mut()).collect_vec();
        match &self.engine {
            Engine::Cpu(runners) => runners.run(&inputs, &mut outputs).map_err(|error| self.explain(error)),
            Engine::Cuda(_, device) => self.run_through(device, &inputs, &mut outputs),
            Engine::Copying { call, embed, fixed, backend } => compilers()?.install(|| {
                let tensor = |((scalar, shape), bytes): (&Form, &&[u8])| {
                    Tensor::from_slice(*scalar, shape.clone(), bytes)
                };
                let inputs = self.inputs.iter().zip(&inputs).map(tensor).try_collect()?;
                let task = Task { program: &self.program, call: (**call).clone(), embed: *embed };
                let results = Executable::new(task, backend, fixed.clone())?.run(inputs)?;
                outputs
                    .iter_mut()
                    .zip(results)
                    .for_each(|(output, result)| output.copy_from_slice(result.bytes()));
                Ok(())
            }),
        }
    }

    /// The device memory that a run on a GPU needs besides its data.
    pub fn workspace_bytes(&self) -> usize {
        if let Engine::Cuda(launcher, _) = &self.engine { launcher.workspace_bytes() } else { 0 }
    }

    /// Queues a run on a GPU's stream. It allocates nothing and can be captured in a CUDA graph.
    ///
    /// If the program can raise an error, this waits for the stream to learn whether it did. In a graph it
    /// cannot, and such an error goes unreported.
    ///
    /// A buffer of another GPU than the backend's is an error. If another stream uses one before the run is over,
    /// the results are unspecified.
    pub fn queue(
        &self,
        inputs: &[&DeviceBuffer],
        outputs: &mut [&mut DeviceBuffer],
        workspace: &mut DeviceBuffer,
        stream: &Stream,
    ) -> Result<()> {
        let (_, device) = self.launcher()?;
        let inputs: Vec<_> = inputs.iter().map(|buffer| buffer.span_on(device)).try_collect()?;
        let outputs: Vec<_> = outputs.iter().map(|buffer| buffer.span_on(device)).try_collect()?;
        // SAFETY: the buffers are this GPU's, the host cannot touch one, and the driver frees one only after queued work.
        unsafe { self.queue_raw(&inputs, &outputs, workspace.span_on(device)?, stream) }
    }

    /// Like [`Routine::queue`], on memory from anywhere, which must start on multiples of 16 bytes. An output may
    /// be the very memory of an input where the computation runs in place; any other overlap is an error.
    ///
    /// # Safety
    ///
    /// The spans must be memory of the backend's GPU that stays allocated until the run is over. The host must not
    /// touch any of it that is mapped or managed until then.
    pub unsafe fn queue_raw(
        &self,
        inputs: &[DeviceSpan],
        outputs: &[DeviceSpan],
        workspace: DeviceSpan,
        stream: &Stream,
    ) -> Result<()> {
        let (launcher, _) = self.launcher()?;
        // SAFETY: the caller has promised the same.
        unsafe { launcher.queue(inputs, outputs, workspace, stream) }.map_err(|error| self.explain(error))
    }

    fn launcher(&self) -> Result<(&Launcher, &Device)> {
        let why = match &self.engine {
            Engine::Cuda(launcher, device) => return Ok((launcher, device)),
            Engine::Copying { backend, .. } if backend.device().is_some() => {
                "this pipeline cannot be written out as steps, so the host must follow it: give it host memory"
            }
            _ => "this was not compiled for the target cuda, and cannot take device memory",
        };
        Err(Error::Usage(why.into()))
    }

    fn run_through(&self, device: &Device, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<()> {
        let (stream, mut workspace) = (device.stream()?, device.allocate(self.workspace_bytes())?);
        let given: Vec<_> = inputs.iter().map(|bytes| device.upload(bytes, &stream)).try_collect()?;
        let mut results: Vec<_> = outputs.iter().map(|bytes| device.allocate(bytes.len())).try_collect()?;
        self.queue(
            &given.iter().collect_vec(),
            &mut results.iter_mut().collect_vec(),
            &mut workspace,
            &stream,
        )?;
        Ok(results.iter().zip(outputs).try_for_each(|(result, output)| result.read(output, &stream))?)
    }

    fn explain(&self, error: RunError) -> Error {
        if let RunError::Fault(code) = error {
            self.program.error(self.sites.explain(code))
        } else {
            error.into()
        }
    }
}

impl Engine {
    fn load(
        Built { recipe, code, .. }: Built,
        fixed: &[Option<Tensor>],
        hardware: &Hardware,
    ) -> Result<Engine> {
        let mut plan = recipe.plan;
        plan.fix_inputs(fixed);
        Ok(match (code, hardware) {
            (MachineCode::Native(code), &Hardware::Cpu { threads, .. }) => {
                Engine::Cpu(Box::new(Runners { idle: Mutex::default(), plan, code, threads }))
            }
            (MachineCode::Ptx(ptx), Hardware::Gpu(device, _)) => {
                // SAFETY: the PTX was compiled from this plan's kernels, which test any index that data gives.
                Engine::Cuda(Box::new(unsafe { Launcher::new(device, &plan, &ptx) }?), device.clone())
            }
            _ => unreachable!("code is built for the hardware that loads it"),
        })
    }
}

impl Runners {
    fn run(&self, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<(), RunError> {
        let process = std::process::id();
        let idle = self.idle().pop_if(|(maker, _)| *maker == process);
        let mut runner = match idle {
            Some((_, runner)) => runner,
            // SAFETY: the code was compiled from this plan's kernels, in which every index is proved in range or
            // tested, and it outlives the runners.
            None => unsafe { dda_cpu::Runner::new(&self.plan, self.code.kernels(), self.threads) }?,
        };
        let outcome = runner.run_on(inputs, outputs);
        self.idle().push((process, runner));
        outcome.map(drop)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(u32, dda_cpu::Runner)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check<'a>(what: &str, forms: &[Form], arrays: impl ExactSizeIterator<Item = &'a dyn Array>) -> Result<()> {
    if arrays.len() != forms.len() {
        return Err(Error::Usage(format!("the {what}s must number {}, not {}", forms.len(), arrays.len())));
    }
    for (number, ((scalar, shape), array)) in forms.iter().zip(arrays).enumerate() {
        let (needed, found) = (shape.iter().product::<usize>() * scalar.bytes(), array.bytes().len());
        let flaw = match array.scalar() {
            given if !crate::array::stands_for(given, *scalar) => {
                format!("which a slice of {given} cannot hold")
            }
            _ if found != needed => format!("which takes {needed} bytes, but it has {found}"),
            _ => continue,
        };
        return Err(Error::Data(format!("{what} {number} must be {scalar} {shape:?}, {flaw}")));
    }
    Ok(())
}
