//! Compiled code, loaded and run.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dda_abi::{RunError, Tensor};
use dda_interp::Interp;
use dda_ir::Module;
use dda_syntax::Diagnostic;
use itertools::Itertools;

use crate::backend::Hardware;
use crate::cache::Cache;
use crate::code::{Built, MachineCode};
use crate::error::show_forms;
use crate::lower::Task;
use crate::ranks::Share;
use crate::session::Session;
use crate::{Backend, Error, Result, Tuning};

/// A computation compiled for one target, and one type and shape of data.
pub struct Executable<'p> {
    pub(crate) task: Task<'p>,
    /// For each component of each data parameter, its tensor if an argument gave it.
    fixed: Vec<Option<Tensor>>,
    code: Code<'p>,
    pub(crate) cache: Cache,
    cached: bool,
    tuned: Option<Tuning>,
}

enum Code<'p> {
    Interpreted,
    /// With the steps of a run that reaches no fixed point.
    Compiled(Box<(u64, Engine)>),
    /// A pipeline that cannot be written out as steps, such as one whose data says how often it loops.
    /// The interpreter follows it, and each computation that it calls is compiled.
    Hosted(Box<Session<'p>>),
    /// Every rank is given all the inputs, and gets the whole result.
    Spread(Box<Share<'p>>),
}

pub(crate) enum Engine {
    /// The runner calls into the code, so it is declared, and dropped, first.
    Cpu {
        runner: dda_cpu::Runner,
        _code: Arc<dda_llvm::Native>,
    },
    Cuda(dda_cuda::Runner),
    Sim(Module),
}

/// A result, and what it took.
pub struct Measured {
    /// One tensor for each component of the result.
    pub outputs: Vec<Tensor>,
    /// Execution alone, with the data already in place.
    pub time: Duration,
    /// The steps of the schedule that ran. The interpreter has none.
    pub steps_run: u64,
}

impl<'p> Executable<'p> {
    pub(crate) fn new(task: Task<'p>, backend: &Backend, fixed: Vec<Option<Tensor>>) -> Result<Self> {
        let (mut cached, mut tuned) = (false, None);
        let compile = |hardware| {
            if backend.ranks().is_some() {
                return Ok(Code::Spread(Box::new(Share::new(&task, backend)?)));
            }
            let built;
            (built, tuned) = task.build_tuned(hardware, backend.options())?;
            cached = built.cached;
            Ok::<_, Error>(Code::Compiled(Box::new((built.recipe.steps, Engine::load(built, hardware)?))))
        };
        let code = match backend.hardware.as_ref().map(compile) {
            None => Code::Interpreted,
            Some(Err(_)) if task.needs_host() => Code::Hosted(Box::new(Session::new(task.program, backend)?)),
            // The checker says best what is wrong with an embedding.
            Some(Err(error)) if task.embed.is_some() => return task.check_quickly().and(Err(error)),
            Some(compiled) => compiled?,
        };
        Ok(Executable { task, fixed, code, cache: Cache::under(backend.options())?, cached, tuned })
    }

    /// Whether its plan and its code came from the cache.
    pub fn cached(&self) -> bool {
        self.cached
    }

    /// The remembered tuning that it was planned with.
    pub fn tuned(&self) -> Option<&Tuning> {
        self.tuned.as_ref()
    }

    /// Runs on inputs like those it was compiled for, whose memory the result may reuse.
    pub fn run(&mut self, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        Ok(self.measure(inputs, None)?.outputs)
    }

    /// Runs once; or, with `repeat`, so many times after a warm-up, and gives the median time.
    pub fn measure(&mut self, inputs: Vec<Tensor>, repeat: Option<NonZeroUsize>) -> Result<Measured> {
        let inputs = self.with_arguments(inputs)?;
        let Task { program, call, .. } = &self.task;
        let (steps, engine) = match &mut self.code {
            Code::Compiled(compiled) => &mut **compiled,
            Code::Spread(share) => return share.measure(inputs, repeat),
            Code::Interpreted => {
                let interp = Interp::new(&program.module.program);
                let (outputs, time) =
                    by_the_clock(repeat, || interp.run(call, &inputs)).map_err(|e| program.error(e))?;
                return Ok(Measured { outputs, time, steps_run: 0 });
            }
            Code::Hosted(session) => {
                let (outputs, time) = by_the_clock(repeat, || {
                    session.steps_run.set(0);
                    session.evaluate(|interp, runner| {
                        interp.run_with(call, &inputs, runner).map_err(|error| as_hosted(error, &self.task))
                    })
                })?;
                return Ok(Measured { outputs, time, steps_run: session.steps_run.get() });
            }
        };
        match engine.run(inputs, repeat) {
            Ok((outputs, time, skipped)) => Ok(Measured { outputs, time, steps_run: *steps - skipped }),
            Err(dda_sim::Error::Run(RunError::Fault(code))) => {
                Err(program.error(self.task.instance()?.sites.explain(code)))
            }
            Err(dda_sim::Error::Run(error)) => Err(error.into()),
            Err(finding) => Err(Error::Bug(finding.to_string())),
        }
    }

    /// The number of components in the result.
    pub fn output_count(&self) -> usize {
        self.task.call.result.components().len()
    }

    /// Puts the arguments' tensors among the inputs, and checks them all.
    fn with_arguments(&self, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let mut inputs = inputs.into_iter();
        let mut all =
            self.fixed.iter().filter_map(|fixed| fixed.clone().or_else(|| inputs.next())).collect_vec();
        all.extend(inputs);
        let expected = self.task.call.inputs().iter().flat_map(|layout| layout.components()).collect_vec();
        let found = all.iter().map(|tensor| (tensor.scalar(), tensor.shape().to_vec())).collect_vec();
        if found != expected {
            let [expected, found] = [expected, found].map(|forms| show_forms(&forms));
            return Err(Error::Data(format!("this was compiled for {expected}, and is given {found}")));
        }
        Ok(all)
    }
}

/// On a compiled target, a limit of the interpreter's needs explaining.
fn as_hosted(error: Diagnostic, task: &Task) -> Diagnostic {
    let Some(why) = dda_interp::is_own_limit(&error).then(|| task.why_hosted()).flatten() else {
        return error;
    };
    error
        .note(format!("the interpreter follows this pipeline, since {why}"))
        .hint("move the work between its calls into a computation, which is compiled")
}

impl Engine {
    pub(crate) fn load(Built { recipe, code, .. }: Built, hardware: &Hardware) -> Result<Engine> {
        Ok(match (code, hardware) {
            (MachineCode::Native(code), Hardware::Cpu { threads, .. }) => {
                // SAFETY: the code was compiled from this plan's kernels, in which every index is proved in
                // range or tested, and the engine keeps it for as long as the runner.
                let runner = unsafe { dda_cpu::Runner::new(&recipe.plan, code.kernels(), *threads) }?;
                Engine::Cpu { runner, _code: code }
            }
            (MachineCode::Ptx(ptx), Hardware::Gpu(device, _)) => {
                // SAFETY: the PTX was compiled from this plan's kernels.
                Engine::Cuda(unsafe { dda_cuda::Runner::new(device, &recipe.plan, &ptx) }?)
            }
            (MachineCode::Simulated(module), _) => Engine::Sim(module),
            _ => unreachable!("code is built for the hardware that loads it"),
        })
    }

    /// Gives the result, the time, and the steps skipped at fixed points.
    /// The simulator's errors include those of every other engine.
    pub(crate) fn run(
        &mut self,
        inputs: Vec<Tensor>,
        repeat: Option<NonZeroUsize>,
    ) -> Result<(Vec<Tensor>, Duration, u64), dda_sim::Error> {
        match self {
            Engine::Cpu { runner, .. } => {
                // A run may overwrite its inputs, so repeats need a copy to start from.
                let original = repeat.map(|_| inputs.iter().map(copy).collect::<Result<Vec<_>, _>>());
                let original = original.transpose()?;
                let mut job = runner.load(inputs)?;
                let time = median(repeat, || {
                    original.iter().try_for_each(|original| job.restore(original))?;
                    job.run()
                })?;
                Ok((job.into_outputs(), time, runner.skipped_steps()))
            }
            Engine::Cuda(runner) => {
                runner.load(&inputs)?;
                // A run straight after a long upload is some 10 µs slower, so repeats start from a copy if it fits.
                let saved = repeat.and_then(|_| runner.save_inputs().ok());
                let time = median(repeat, || {
                    match &saved {
                        Some(saved) => runner.restore(saved)?,
                        None if repeat.is_some() => runner.load(&inputs)?,
                        None => {}
                    }
                    runner.run()
                })?;
                Ok((runner.outputs()?, time, runner.skipped_steps()?))
            }
            Engine::Sim(module) => {
                let ((outputs, skipped), time) =
                    by_the_clock(repeat, || dda_sim::run_counting(module, &inputs, &Default::default()))?;
                Ok((outputs, time, skipped))
            }
        }
    }
}

fn copy(tensor: &Tensor) -> Result<Tensor, RunError> {
    Tensor::from_slice(tensor.scalar(), tensor.shape().to_vec(), tensor.bytes())
}

/// The time of the only run, or the median of `repeat` more.
pub(crate) fn median<E>(
    repeat: Option<NonZeroUsize>,
    mut run: impl FnMut() -> Result<Duration, E>,
) -> Result<Duration, E> {
    let first = run()?;
    let Some(repeat) = repeat else { return Ok(first) };
    let mut times: Vec<Duration> = (0..repeat.get()).map(|_| run()).try_collect()?;
    times.sort();
    Ok((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2)
}

/// Times an engine that does not time itself.
fn by_the_clock<T: Default, E>(
    repeat: Option<NonZeroUsize>,
    run: impl Fn() -> Result<T, E>,
) -> Result<(T, Duration), E> {
    let mut outputs = T::default();
    let time = median(repeat, || {
        let start = Instant::now();
        outputs = run()?;
        Ok(start.elapsed())
    })?;
    Ok((outputs, time))
}
