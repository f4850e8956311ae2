//! Kernel IR to native code and PTX, through LLVM.
//!
//! Every function takes a valid module whose kernels have been through [`dda_ir::prepare`]. Kernels are
//! written out as LLVM's text, statement by statement, and only the cheapest passes run on them.

mod cpu;
mod emit;
mod gpu;
mod jit;
mod machine;
mod narrow;

pub use cpu::Cpu;
pub use gpu::capability;
pub use jit::Native;

use dda_ir::Module;
use inkwell::targets::FileType;
use rayon::prelude::*;

use emit::Target;
use machine::Machine;

/// Compiles a module for `cpu`, which this machine must be able to stand for, and loads the code.
pub fn native(module: &Module, cpu: &Cpu) -> Result<Native, String> {
    if !cpu.runs_here() {
        return Err(format!("this machine cannot run code for {}", cpu.name()));
    }
    Native::load(&objects(module, cpu)?, &module.plan.entries)
}

/// An object file for each kernel, which exports it as a [`dda_abi::CpuKernel`] under its entry's name
/// and needs no other symbol.
pub fn objects(module: &Module, cpu: &Cpu) -> Result<Vec<Vec<u8>>, String> {
    let compile = |kernel| {
        let text = emit::module(module, kernel..kernel + 1, Target::Cpu(cpu))?;
        Machine::new(Target::Cpu(cpu))?.compile(&text, FileType::Object)
    };
    (0..module.kernels.len()).into_par_iter().with_max_len(1).map(compile).collect()
}

/// The assembly code of a module, for any CPU.
pub fn assembly(module: &Module, cpu: &Cpu) -> Result<String, String> {
    listing(module, Target::Cpu(cpu))
}

/// The LLVM IR from which the code for `cpu` is generated.
pub fn llvm_text(module: &Module, cpu: &Cpu) -> Result<String, String> {
    optimised(module, Target::Cpu(cpu))
}

/// The LLVM IR from which the PTX for `arch` is generated.
pub fn gpu_llvm_text(module: &Module, arch: &str) -> Result<String, String> {
    optimised(module, Target::Gpu(gpu::Gpu::named(arch)?))
}

fn optimised(module: &Module, target: Target) -> Result<String, String> {
    Machine::new(target)?.optimised(&emit::module(module, 0..module.kernels.len(), target)?)
}

/// PTX for a GPU architecture from `sm_50` on. The driver compiles it for that GPU or any later one.
pub fn ptx(module: &Module, arch: &str) -> Result<String, String> {
    Ok(narrow::widen_unsound(&listing(module, Target::Gpu(gpu::Gpu::named(arch)?))?))
}

fn listing(module: &Module, target: Target) -> Result<String, String> {
    let text = emit::module(module, 0..module.kernels.len(), target)?;
    String::from_utf8(Machine::new(target)?.compile(&text, FileType::Assembly)?)
        .map_err(|error| error.to_string())
}
