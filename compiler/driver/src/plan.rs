//! A computation's plan, and the compiler's other stages, for reading.

use std::fmt;

use dda_plan::Report;
use dda_plan_check::Checked;
use itertools::Itertools;

use crate::backend::Hardware;
use crate::lower::{Lowered, Task};
use crate::{Error, Options, Result, Target, Tuning, types};

/// A computation with its sizes and types fixed, and a machine to plan it for.
pub struct Plan<'p> {
    task: Task<'p>,
    pub(crate) hardware: Hardware,
    options: Options,
    assumed: Vec<String>,
}

/// What was planned, and the kernels that came of it. It displays as the text of `dda plan`.
pub struct Summary {
    pub computation: String,
    pub target: Target,
    /// Each type parameter's name and type.
    pub types: Vec<(String, String)>,
    /// The type parameters that nothing gave.
    pub assumed: Vec<String>,
    pub sizes: Vec<(String, i64)>,
    pub batch: Vec<usize>,
    pub report: Report,
    /// What the plan checker said, if it was asked.
    pub checked: Option<String>,
    /// The remembered tuning that it follows.
    pub tuned: Option<Tuning>,
}

/// A form that a computation takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Instance,
    Schedule,
    Plan,
    Kernels,
    Llvm,
    Asm,
    Ptx,
}

impl Stage {
    pub const ALL: [Stage; 7] =
        [Stage::Instance, Stage::Schedule, Stage::Plan, Stage::Kernels, Stage::Llvm, Stage::Asm, Stage::Ptx];

    pub fn name(self) -> &'static str {
        ["instance", "schedule", "plan", "kernels", "llvm", "asm", "ptx"][self as usize]
    }

    /// The target that has this stage, where not all do.
    pub fn target(self) -> Option<Target> {
        match self {
            Stage::Llvm | Stage::Asm => Some(Target::Cpu),
            Stage::Ptx => Some(Target::Cuda),
            _ => None,
        }
    }
}

/// The architecture that has all the instructions of the model GPU, which stands in where there is none to ask.
const MODEL_ARCH: &str = "sm_90";

impl<'p> Plan<'p> {
    pub(crate) fn new(task: Task<'p>, options: &Options, assumed: Vec<String>) -> Result<Self> {
        let hardware = match Hardware::of(options) {
            Err(Error::Unavailable(_)) if options.target == Target::Cuda => Hardware::ModelGpu,
            found => found?
                .ok_or_else(|| Error::Usage("the interpreter runs point by point, with no plan".into()))?,
        };
        Ok(Plan { task, hardware, options: options.clone(), assumed })
    }

    pub fn summary(&self) -> Result<Summary> {
        let (lowered, tuned) = self.lower()?;
        Ok(Summary {
            computation: self.task.name().into(),
            target: self.options.target,
            types: self.task.types(),
            assumed: self.assumed.clone(),
            sizes: self.task.sizes(),
            batch: self.task.call.batch.clone(),
            tuned,
            report: lowered.compiled.report(&lowered.schedule),
            checked: lowered.checked.map(|outcome| match outcome {
                Ok(Checked { points, requests, .. }) => format!("checked: {points} points, each computed once, and {requests} requests, each finding its point"),
                Err(too_large) => format!("not checked: {too_large}"),
            }),
        })
    }

    /// Runs the compiler as far as a stage, and lists it.
    pub fn show(&self, stage: Stage) -> Result<String> {
        let lower = || self.lower().map(|(lowered, _)| lowered);
        match (stage, &self.hardware) {
            (Stage::Instance, _) => Ok(self.task.instance()?.to_string()),
            (Stage::Schedule, _) => {
                let schedule =
                    |task: &Task, options: &Options| task.schedule(Some(self.hardware.model()), options);
                Ok(self.task.as_tuned(&self.hardware, &self.options, schedule)?.0.to_string())
            }
            (Stage::Plan, _) => Ok(lower()?.compiled.plan.to_string()),
            (Stage::Kernels, _) => Ok(lower()?.compiled.module.to_string()),
            (Stage::Llvm, Hardware::Cpu { cpu, .. }) => dda_llvm::llvm_text(&lower()?.compiled.module, cpu),
            (Stage::Asm, Hardware::Cpu { cpu, .. }) => dda_llvm::assembly(&lower()?.compiled.module, cpu),
            (Stage::Ptx, Hardware::Gpu(device, _)) => {
                dda_llvm::ptx(&lower()?.compiled.module, &device.limits().arch())
            }
            (Stage::Ptx, Hardware::ModelGpu) => dda_llvm::ptx(&lower()?.compiled.module, MODEL_ARCH),
            _ => {
                let (target, stage) = (self.options.target.name(), stage.name());
                return Err(Error::Usage(format!("`{stage}` cannot be shown for the target {target}")));
            }
        }
        .map_err(Error::Bug)
    }

    pub(crate) fn lower(&self) -> Result<(Lowered, Option<Tuning>)> {
        self.task.as_tuned(&self.hardware, &self.options, |task, options| task.lower(&self.hardware, options))
    }
}

impl Task<'_> {
    pub(crate) fn name(&self) -> &str {
        &self.program.module.program[self.call.compute].header.name
    }

    /// Each type parameter's name and type.
    pub(crate) fn types(&self) -> Vec<(String, String)> {
        let params = &self.program.module.program[self.call.compute].signature.types;
        params.iter().map(|param| param.name.clone()).zip(self.call.types.iter().map(types::show)).collect()
    }

    pub(crate) fn sizes(&self) -> Vec<(String, i64)> {
        let item = &self.program.module.program[self.call.compute];
        let names = item.signature.sizes.iter().map(|size| item.header.locals[size.local.0].name.clone());
        names.zip(self.call.sizes.iter().copied()).collect()
    }

    /// Such as `T = f32, n = 16`.
    pub(crate) fn settings(&self) -> String {
        let sizes = self.sizes().into_iter().map(|(name, size)| (name, size.to_string()));
        self.types().into_iter().chain(sizes).map(|(name, value)| format!("{name} = {value}")).join(", ")
    }
}

impl Summary {
    /// What was planned, in one line.
    pub fn heading(&self) -> String {
        let types = self.types.iter().map(|(name, ty)| match self.assumed.contains(name) {
            true => format!(", {name} = {ty} (assumed; --type sets it)"),
            false => format!(", {name} = {ty}"),
        });
        let sizes = self.sizes.iter().map(|(name, size)| format!(", {name} = {size}"));
        let batch = self.batch.iter().map(|rows| format!(", {rows} rows"));
        format!(
            "{} on {}{}",
            self.computation,
            self.target.name(),
            types.chain(sizes).chain(batch).format("")
        )
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.heading())?;
        self.tuned.iter().try_for_each(|flags| writeln!(f, "tuned: {flags} (--untuned passes over this)"))?;
        self.report.fmt(f)?;
        self.checked.iter().try_for_each(|checked| writeln!(f, "{checked}"))
    }
}
