//! Code to keep: listings, CUDA C++, and libraries that need neither LLVM nor dda.

mod link;
mod machine;
mod names;
mod passes;

use std::path::Path;

use dda_ir::Module;
use dda_library::{Interface, Language, Library, Parameter};
use dda_plan::{CpuModel, Machine};

use crate::lower::{Lowered, Task};
use crate::{Computation, Error, Options, Result};
use machine::Destination;

/// What to build a computation for, and as what.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The name of the C function, and the start of every other name. By default, the computation's.
    pub name: Option<String>,
    /// The target, which is [`crate::Target::Cpu`] or [`crate::Target::Cuda`], and how to plan for it.
    pub options: Options,
    /// A GPU architecture such as `sm_90`. By default, that of the GPU here, or else `sm_80`.
    pub arch: Option<String>,
    /// The rows that a listing computes, or that a library should be fastest at. A library takes any batch.
    pub batch: Option<usize>,
}

/// A computation with its sizes and types fixed, ready to be written out.
///
/// ```
/// use dda::{BuildOptions, Program};
///
/// let program = Program::load("std::sort")?;
/// let mut sort = program.computation(None)?;
/// sort.set_size("n", 16)?;
/// sort.set_type(None, "f32")?;
/// let build = sort.build(BuildOptions { name: Some("sort16".into()), ..BuildOptions::default() })?;
/// assert!(build.llvm()?.contains("define void @sort16_kernel0"));
/// # Ok::<(), dda::Error>(())
/// ```
pub struct Build<'p> {
    computation: Computation<'p>,
    options: Options,
    batch: Option<usize>,
    destination: Destination,
    interface: Interface,
    assumed: Vec<String>,
}

impl<'p> Computation<'p> {
    /// Fixes it at the sizes that were set. Arrays get a leading batch axis, and scalars beside them do not.
    pub fn build(mut self, build: BuildOptions) -> Result<Build<'p>> {
        let BuildOptions { name, options, arch, batch } = build;
        if batch == Some(0) {
            return Err(Error::Usage("a batch to build for has at least one row".into()));
        }
        let destination = Destination::of(&options, arch)?;
        let assumed = self.settle_without_data()?;
        self.with_rows(None, &options)?.0.check_quickly()?;
        let (task, fixed) = self.with_rows(Some(1), &options)?;
        let name = name.unwrap_or_else(|| names::default(task.name()));
        names::check(&name)?;
        let about =
            format!("{}\nCompiled by dda {} for {destination}.", task.describe(), env!("CARGO_PKG_VERSION"));
        let inputs = task.input_parameters().into_iter().zip(fixed).filter(|(_, fixed)| fixed.is_none());
        let inputs = inputs.map(|(input, _)| input).collect();
        let on_gpu = destination.is_gpu();
        let interface = Interface { name, about, on_gpu, inputs, outputs: task.output_parameters() };
        Ok(Build { computation: self, options, batch, destination, interface, assumed })
    }
}

impl Build<'_> {
    pub fn name(&self) -> &str {
        &self.interface.name
    }

    /// The type parameters that nothing gave, each now the first of `i32`, `f32` and `c64` that it admits.
    pub fn assumed(&self) -> &[String] {
        &self.assumed
    }

    /// The kernels as LLVM IR, under a comment that says how to call them.
    pub fn llvm(&self) -> Result<String> {
        self.listing(Language::Llvm, |module| match &self.destination {
            Destination::Cpu(cpu) => dda_llvm::llvm_text(module, cpu),
            Destination::Gpu { arch, .. } => dda_llvm::gpu_llvm_text(module, arch),
        })
    }

    /// The same as assembly code, which for a GPU is PTX.
    pub fn assembly(&self) -> Result<String> {
        match &self.destination {
            Destination::Cpu(cpu) => {
                self.listing(Language::Assembly, |module| dda_llvm::assembly(module, cpu))
            }
            Destination::Gpu { arch, .. } => {
                self.listing(Language::Ptx, |module| dda_llvm::ptx(module, arch))
            }
        }
    }

    /// One CUDA C++ file: the kernels, their launcher and, for a short row, a `__device__` function.
    pub fn cuda(&self) -> Result<String> {
        if !self.destination.is_gpu() {
            return Err(Error::Usage("CUDA C++ is for the target cuda".into()));
        }
        let library = self.library()?;
        // A CPU's plan is one whose blocks have a single thread.
        let thread =
            Machine::Cpu(CpuModel { vector_bytes: 16, vector_registers: 32, slow_max: false, threads: 1 });
        let plain = Options { no_early_exit: true, ..Options::default() };
        let row = library.fits_registers().then(|| self.lower(1, thread, &plain)).transpose()?;
        Ok(library.cuda_source(row.as_ref().map(|row| &row.compiled.module)))
    }

    /// Writes `NAME.h`, `libNAME.a` and `libNAME.so` into a folder, which is made if need be.
    /// This runs the C compiler and the archiver: `$CC` and `$AR`, or else `cc` and `ar`.
    pub fn write_library(&self, folder: impl AsRef<Path>) -> Result<()> {
        let library = self.library()?;
        let (source, objects) = match &self.destination {
            Destination::Cpu(cpu) => (
                library.cpu_source(self.options.threads.map(usize::from)),
                dda_llvm::objects(library.code(), cpu).map_err(Error::Bug)?,
            ),
            Destination::Gpu { arch, .. } => {
                (library.driver_source(&dda_llvm::ptx(library.code(), arch).map_err(Error::Bug)?), Vec::new())
            }
        };
        link::write(folder.as_ref(), self.name(), &library.header(), &source, &objects)
    }

    fn listing(
        &self,
        language: Language,
        code: impl Fn(&Module) -> Result<String, String>,
    ) -> Result<String> {
        let machine = self.destination.whole(&self.options);
        let mut module = self.lower(self.batch.unwrap_or(1), machine, &self.options)?.compiled.module;
        module
            .plan
            .entries
            .iter_mut()
            .for_each(|entry| entry.name = format!("{}_{}", self.name(), entry.name));
        Ok(dda_library::listing(&self.interface, &module.plan, language, &code(&module).map_err(Error::Bug)?))
    }

    fn library(&self) -> Result<Library> {
        Library::new(self.interface.clone(), &self.passes()?).map_err(Error::Bug)
    }

    /// The kernels for so many rows. What the arguments give has become tables.
    fn lower(&self, rows: usize, machine: Machine, options: &Options) -> Result<Lowered> {
        let (task, fixed) = self.computation.with_rows((rows > 1).then_some(rows), options)?;
        let mut lowered = task.lower_for(machine, options)?;
        lowered.compiled.module.plan.fix_inputs(&fixed);
        Ok(lowered)
    }
}

impl Task<'_> {
    /// One for each component of each data parameter.
    fn input_parameters(&self) -> Vec<Parameter> {
        let item = &self.program.module.program[self.call.compute];
        let each = item.signature.params.iter().zip(&self.call.args).flat_map(|(param, arg)| match arg {
            dda_interp::Arg::Data { layout, batched } => {
                parameters(&format!("{}_in", item.header.locals[param.local.0].name), layout, !batched)
            }
            dda_interp::Arg::Fn(_) => Vec::new(),
        });
        each.collect()
    }

    fn output_parameters(&self) -> Vec<Parameter> {
        parameters("out", &self.call.result, false)
    }

    /// Such as "`sort`, with T = f32, n = 16."
    fn describe(&self) -> String {
        let settings = self.settings();
        format!("`{}`{}{settings}.", self.name(), if settings.is_empty() { "" } else { ", with " })
    }
}

fn parameters(name: &str, layout: &dda_interp::Layout, shared: bool) -> Vec<Parameter> {
    let components = layout.components();
    let name = |number| if components.len() == 1 { name.into() } else { format!("{name}{number}") };
    let each = components.iter().cloned().enumerate();
    each.map(|(number, (scalar, shape))| Parameter { name: name(number), scalar, shape, shared }).collect()
}
