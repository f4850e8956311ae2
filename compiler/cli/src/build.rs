//! `dda build`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dda::{BuildOptions, Error, Result, Target};

use crate::options::{Choice, Placement, count};
use crate::terminal;

/// Writes code to keep: a C library, CUDA C++, or a listing; needs no data and no GPU
#[derive(Args)]
#[command(after_help = "\
Examples:
  dda build std::sort -D n=1000 --type f32 --emit lib --name sort1000 -o sort1000
  dda build std::select -D n=256 -D k=8 --type f32 --emit cuda --arch sm_90 -o top8.cu")]
pub struct Build {
    #[command(flatten)]
    choice: Choice,

    /// What to write
    #[arg(long, value_name = "FORM")]
    emit: Emit,

    /// The name of the C function, and the start of every other name [default: the computation's]
    #[arg(long)]
    name: Option<String>,

    /// The file or, for `lib`, the folder [default: standard output]
    #[arg(short, long, value_name = "PATH", required_if_eq("emit", "lib"))]
    output: Option<PathBuf>,

    /// The rows that a listing computes, or that `lib` and `cuda`, which take any batch, are fastest at
    #[arg(long, value_name = "ROWS", value_parser = count)]
    batch: Option<usize>,

    /// The GPU architecture, such as sm_90; implies --target cuda [default: this machine's, or sm_80]
    #[arg(long, value_name = "NAME")]
    arch: Option<String>,

    #[command(flatten)]
    placement: Placement,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// The kernels as LLVM IR
    Llvm,
    /// The kernels as assembly code
    Asm,
    /// The kernels as PTX
    Ptx,
    /// One CUDA C++ file, with a launcher
    Cuda,
    /// A folder with NAME.h, libNAME.a and libNAME.so
    Lib,
}

impl Build {
    pub fn execute(self) -> Result<()> {
        let program = self.choice.load()?;
        let mut options = self.placement.options();
        let for_gpu = matches!(self.emit, Emit::Ptx | Emit::Cuda);
        options.target = match self.placement.target {
            Some(Target::Cpu) if for_gpu => {
                return Err(Error::Usage("that form is for the target cuda".into()));
            }
            Some(target) => target,
            None if for_gpu || self.arch.is_some() => Target::Cuda,
            None => Target::Cpu,
        };
        let options = BuildOptions { name: self.name, options, arch: self.arch, batch: self.batch };
        let build = self.choice.of(&program)?.build(options)?;
        for name in build.assumed() {
            terminal::note(format_args!("the type `{name}` is assumed; --type sets it"));
        }
        let text = match self.emit {
            Emit::Llvm => build.llvm()?,
            Emit::Asm | Emit::Ptx => build.assembly()?,
            Emit::Cuda => build.cuda()?,
            Emit::Lib => return build.write_library(self.output.expect("the parser requires it")),
        };
        terminal::deliver(self.output.as_deref(), &text)
    }
}
