//! What the tests that take whole programs through the compiler share.

pub mod generate;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use dda::{Backend, Error, Options, Program, Scalar, Target, Tensor};
use fastrand::Rng;

/// The number types that have an order: eight of integers, then four of floats.
pub const ORDERED: [Scalar; 12] = {
    use Scalar::*;
    [I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64]
};

/// The plan checker is slow, so it sees only the plans for inputs up to this size.
const MOST_CHECKED: usize = 2100;

/// The `.dda` files in a folder of `tests/programs`.
pub fn programs(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(path(folder)).expect("the folder exists");
    let mut files: Vec<_> = entries.map(|entry| entry.expect("it can be listed").path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "dda"));
    files.sort();
    assert!(!files.is_empty(), "{folder} has no program");
    files
}

/// A path within `tests/programs`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(name)
}

pub fn load(path: impl AsRef<Path>) -> Program {
    Program::load(path).unwrap_or_else(|error| panic!("{error}"))
}

pub fn parse(source: &str) -> Program {
    Program::from_source("test.dda", source).unwrap_or_else(|error| panic!("{error}"))
}

pub fn on(target: Target) -> Options {
    Options { target, check_plan: true, ..Options::default() }
}

/// For plans that would take the plan checker long.
pub fn unchecked(target: Target) -> Options {
    Options { check_plan: false, ..on(target) }
}

/// Says once for each reason that some runs are left out.
/// It writes past the harness, which hides what a test prints if it passes.
pub fn skipped(why: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().expect("no holder panics").insert(why.into()) {
        io::stderr()
            .write_all(format!("skipped some runs: {why}\n").as_bytes())
            .expect("standard error is open");
    }
}

/// `None`, having said so, if the target cannot run here.
pub fn backend(options: Options) -> Option<Backend> {
    match Backend::open(options) {
        Ok(backend) => Some(backend),
        Err(Error::Unavailable(why)) => {
            skipped(&why);
            None
        }
        Err(error) => panic!("{error}"),
    }
}

/// Random bits, so that floats include NaNs and subnormals, with many repeats and extremes among them.
pub fn keys(random: &mut Rng, scalar: Scalar, shape: &[usize]) -> Tensor {
    let mut tensor = Tensor::zeroed(scalar, shape.to_vec()).expect("a test's data fits in memory");
    for key in tensor.bytes_mut().chunks_mut(scalar.bytes()) {
        match random.u8(..8) {
            0 => key.fill([0, 0xff][random.usize(..2)]),
            1 => key[key.len() - 1] = [0x80, 0x7f, 0xff][random.usize(..3)],
            _ => random.fill(key),
        }
    }
    tensor
}

/// A vector of `i32`.
pub fn ints(elements: impl IntoIterator<Item = i32>) -> Tensor {
    let elements = Vec::from_iter(elements);
    Tensor::from_slice(Scalar::I32, vec![elements.len()], &elements).expect("a test's data fits in memory")
}

/// Runs a computation, with some sizes given.
pub fn run(
    program: &Program,
    name: &str,
    sizes: &[(&str, i64)],
    backend: &Backend,
    inputs: &[Tensor],
) -> dda::Result<Vec<Tensor>> {
    let mut computation = program.computation(Some(name))?;
    sizes.iter().try_for_each(|&(size, value)| computation.set_size(size, value))?;
    let check_plan = backend.options().check_plan && inputs.iter().all(|input| input.len() <= MOST_CHECKED);
    let unchecked = (check_plan != backend.options().check_plan)
        .then(|| Backend::open(Options { check_plan, ..backend.options().clone() }));
    computation.compile(unchecked.transpose()?.as_ref().unwrap_or(backend), inputs)?.run(inputs.to_vec())
}

/// Asserts that under each of `choices` a computation gives the interpreter's result, bit for bit. What
/// the simulator runs, a GPU runs too.
pub fn agrees(
    program: &Program,
    name: &str,
    sizes: &[(&str, i64)],
    inputs: &[Tensor],
    choices: impl IntoIterator<Item = Options>,
) {
    let forms: Vec<_> = inputs.iter().map(|input| (input.scalar(), input.shape())).collect();
    let result = |backend: &Backend| {
        run(program, name, sizes, backend, inputs).unwrap_or_else(|error| {
            panic!("{name} of {forms:?} at {sizes:?} under {:?}: {error}", backend.options())
        })
    };
    let expected = result(&backend(on(Target::Interp)).expect("the interpreter runs anywhere"));
    let with_a_gpu = |options: Options| {
        let real = (options.target == Target::Sim).then(|| Options {
            target: Target::Cuda,
            check_plan: false,
            ..options.clone()
        });
        [options].into_iter().chain(real)
    };
    for backend in choices.into_iter().flat_map(with_a_gpu).filter_map(backend) {
        assert!(
            result(&backend) == expected,
            "{name} of {forms:?} at {sizes:?} is wrong under {:?}",
            backend.options()
        );
    }
}

/// Plan choices for a CPU and for the simulator, with tiles so small that little data takes many kernels.
pub fn random_choices(random: &mut Rng) -> [Options; 2] {
    let mut maybe =
        |range: std::ops::RangeInclusive<u32>| Some(random.u32(range)).filter(|_| random.u8(..4) > 0);
    let cpu = Options { tile_bits: maybe(1..=10), register_bits: maybe(1..=4), ..on(Target::Cpu) };
    let sim = Options { tile_bits: maybe(1..=10), register_bits: maybe(1..=5), ..on(Target::Sim) };
    let set =
        if cfg!(target_arch = "x86_64") { random.choice(["host", "x86-64-v3", "x86-64"]) } else { None };
    let block =
        random.choice([None, None, None, Some(1), Some(4), Some(7), Some(32), Some(96), Some(128)]).flatten();
    let split = if random.u8(..4) == 0 { dda::Split::Blocks } else { dda::Split::Fused };
    [
        Options { cpu: set.map(Into::into), threads: random.usize(1..=3).try_into().ok(), ..cpu },
        Options { block, split, ..sim },
    ]
}

/// How many seeds a random test takes: `usual`, times `DDA_TEST_EFFORT` if that is set.
pub fn seeds(usual: u64) -> u64 {
    usual
        * std::env::var("DDA_TEST_EFFORT")
            .map_or(1, |effort| effort.parse().expect("DDA_TEST_EFFORT is a count"))
}

/// The plan of a computation at some sizes, for so many rows if any.
pub fn plan<'p>(
    program: &'p Program,
    name: Option<&str>,
    sizes: &[(&str, i64)],
    rows: Option<usize>,
    options: &Options,
) -> dda::Plan<'p> {
    let mut computation = program.computation(name).unwrap_or_else(|error| panic!("{error}"));
    sizes
        .iter()
        .try_for_each(|&(size, value)| computation.set_size(size, value))
        .unwrap_or_else(|error| panic!("{error}"));
    computation.plan(options, rows).unwrap_or_else(|error| panic!("{error}"))
}

/// The kernels and the memory of such a plan.
pub fn report(
    program: &Program,
    name: &str,
    sizes: &[(&str, i64)],
    rows: Option<usize>,
    options: &Options,
) -> dda::Report {
    plan(program, Some(name), sizes, rows, options).summary().unwrap_or_else(|error| panic!("{error}")).report
}
