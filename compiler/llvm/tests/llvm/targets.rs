//! Runs a case everywhere that it can run.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use dda_abi::{RunError, Tensor};
use dda_llvm::Cpu;

use crate::case::Case;

type Outcome = Result<Vec<Tensor>, RunError>;

pub fn simulate(case: &Case) -> Outcome {
    let options = dda_sim::Options { gpu: case.module.kernels[0].block > 1, ..Default::default() };
    dda_sim::run(&case.module, &case.inputs, &options).map_err(|error| match error {
        dda_sim::Error::Run(error) => error,
        _ => panic!("{}: {error}", case.name),
    })
}

/// Compares the simulator with native code for this CPU and older ones, and compiles for AArch64.
pub fn check_on_cpus(case: &Case) {
    let expected = simulate(case);
    for name in ["host", "x86-64-v3", "x86-64", "aarch64"] {
        let cpu = Cpu::named(name).unwrap();
        if cpu.runs_here() {
            compare(case, name, &run_natively(case, &cpu), &expected);
        }
        // Only the foreign and the oldest lack instructions for which LLVM might call a library.
        if !cpu.runs_here() || name == "x86-64" {
            let assembly = dda_llvm::assembly(&case.module, &cpu).unwrap();
            let call = assembly.lines().find(|line| line.starts_with("\tcall") || line.starts_with("\tbl\t"));
            assert_eq!(call, None, "{} on {name}", case.name);
        }
    }
}

fn run_natively(case: &Case, cpu: &Cpu) -> Outcome {
    let native = dda_llvm::native(&case.module, cpu).unwrap();
    // SAFETY: these are the plan's kernels, which the simulator has passed, and `native` outlives the run.
    let mut runner = unsafe { dda_cpu::Runner::new(&case.module.plan, native.kernels(), 2) }?;
    let mut job = runner.load(case.inputs.clone())?;
    job.run().map(|_| job.into_outputs())
}

/// The GPU, or `None` having said so.
pub fn device() -> Option<&'static dda_cuda::Device> {
    static DEVICE: LazyLock<Option<dda_cuda::Device>> = LazyLock::new(|| {
        dda_cuda::Device::open().inspect_err(|why| skipped("running PTX", &why.to_string())).ok()
    });
    DEVICE.as_ref()
}

/// Emits PTX, assembles it if there is an assembler, and runs it against the simulator if there is a GPU.
pub fn check_on_gpu(case: &Case) {
    let expected = simulate(case);
    let arch = device().map_or("sm_80".into(), |device| device.limits().arch());
    let ptx = dda_llvm::ptx(&case.module, &arch).unwrap();
    assemble(&case.name, &ptx);
    if let Some(device) = device() {
        // SAFETY: the PTX was made from this plan's module.
        let mut runner = unsafe { dda_cuda::Runner::new(device, &case.module.plan, &ptx) }.unwrap();
        let found = runner.load(&case.inputs).and_then(|()| runner.run()).and_then(|_| runner.outputs());
        compare(case, &arch, &found, &expected);
    }
}

pub fn assemble(name: &str, ptx: &str) {
    static PTXAS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let path = PathBuf::from(std::env::var_os("PTXAS").unwrap_or("ptxas".into()));
        let probe = Command::new(&path).arg("--version").output();
        probe.inspect_err(|_| skipped("assembling PTX", "no ptxas on PATH or in $PTXAS")).ok().map(|_| path)
    });
    let Some(ptxas) = &*PTXAS else { return };
    let folder = tempfile::tempdir().unwrap();
    let [source, binary] = ["kernel.ptx", "kernel.cubin"].map(|file| folder.path().join(file));
    std::fs::write(&source, ptx).unwrap();
    let output =
        Command::new(ptxas).args(["-O0", "-arch=sm_90", "-o"]).args([binary, source]).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Writes past the harness, which hides what a test prints if it passes.
fn skipped(what: &str, why: &str) {
    io::stderr().write_all(format!("skipped {what}: {why}\n").as_bytes()).unwrap();
}

pub fn compare(case: &Case, target: &str, found: &Outcome, expected: &Outcome) {
    let (Ok(found), Ok(expected)) = (found, expected) else {
        return assert_eq!(found.as_ref().err(), expected.as_ref().err(), "{} on {target}", case.name);
    };
    let (found, expected) = (found[0].bytes(), expected[0].bytes());
    if let Some(byte) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        let word = byte / 8 * 8..expected.len().min(byte / 8 * 8 + 8);
        let (found, expected) = (&found[word.clone()], &expected[word]);
        panic!(
            "{} on {target}: at byte {byte}, {found:02x?} is not {expected:02x?}\n{}",
            case.name, case.module
        );
    }
}
