//! Runs generated programs on every target, and shrinks those that fail. It needs no file but itself.

mod worker;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::Parser;
use dda::{Options, Split};
use dda_tests::generate::{Case, Dice, Failure, Tape, shrink};
use itertools::Itertools;

use worker::Worker;

/// Runs generated programs on every target, and shrinks those that fail
#[derive(Parser)]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many programs to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Makes programs of up to 2^17 elements and a few million points, which take seconds each
    #[arg(long)]
    large: bool,
    /// Compares so many ranks, each a thread, with the interpreter, in place of the other targets
    #[arg(long)]
    ranks: Option<NonZeroUsize>,
    /// Starts no program after this long
    #[arg(long)]
    seconds: Option<u64>,
    /// How many programs to run at once
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// A program that takes more seconds of processor time fails; with --large, 240 by default
    #[arg(long, default_value_t = 60, default_value_if("large", "true", "240"))]
    limit: u16,
    /// The most smaller programs to try for each failure
    #[arg(long, default_value_t = 400)]
    shrink: usize,
    /// Stops at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// The folder for the programs that fail, and their data
    #[arg(long, default_value = "target/generated")]
    out: PathBuf,
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Default)]
struct Tally {
    started: u64,
    failed: usize,
    reached: BTreeMap<String, usize>,
}

fn main() -> io::Result<ExitCode> {
    match run(Arguments::parse()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(ExitCode::FAILURE),
        outcome => outcome,
    }
}

fn run(arguments: Arguments) -> io::Result<ExitCode> {
    if arguments.worker {
        return worker::serve(arguments.limit, arguments.ranks).map(|()| ExitCode::SUCCESS);
    }
    let (tally, start) = (Mutex::default(), Instant::now());
    std::thread::scope(|scope| {
        let jobs = (0..arguments.jobs).map(|_| scope.spawn(|| job(&arguments, start, &tally))).collect_vec();
        jobs.into_iter().try_for_each(|job| job.join().expect("the generator does not panic"))
    })?;
    let Tally { started, failed, reached } = tally.into_inner().expect("no job panicked");
    reached.iter().try_for_each(|(what, count)| writeln!(io::stdout(), "{count:>7}  {what}"))?;
    let (from, seconds) = (arguments.from, start.elapsed().as_secs());
    writeln!(
        io::stdout(),
        "{started} programs, of seeds {from}..{}, in {seconds} s: {failed} failed",
        from + started
    )?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn job(arguments: &Arguments, start: Instant, tally: &Mutex<Tally>) -> io::Result<()> {
    let (mut worker, tally) = (Worker::default(), || tally.lock().expect("no job panicked"));
    let next_seed = || {
        let mut tally = tally();
        let late = arguments.seconds.is_some_and(|seconds| start.elapsed() > Duration::from_secs(seconds));
        let done = late || tally.started == arguments.count || (arguments.fail_fast && tally.failed > 0);
        tally.started += u64::from(!done);
        (!done).then(|| arguments.from + tally.started - 1)
    };
    while let Some(seed) = next_seed() {
        let dice = if arguments.large { Dice::large(seed) } else { Dice::seeded(seed) };
        Case::random(&dice);
        match worker.judge(&dice.tape(), None)? {
            Ok(passed) => {
                passed.reached.into_iter().for_each(|what| *tally().reached.entry(what).or_default() += 1)
            }
            Err(mut failure) => {
                tally().failed += 1;
                writeln!(io::stdout(), "seed {seed}: {}", failure.kind)?;
                // One that ran out of time is slow to shrink, so the run may be stopped first.
                save(&arguments.out, seed, &dice.tape(), &failure)?;
                let (kind, choice) = (failure.kind.clone(), failure.choice);
                let tape = shrink(dice.tape(), arguments.shrink, |tape| match worker.judge(tape, choice) {
                    Ok(Err(smaller)) if smaller.kind == kind => {
                        failure.detail = smaller.detail;
                        true
                    }
                    _ => false,
                });
                writeln!(
                    io::stdout(),
                    "seed {seed}: see {}",
                    save(&arguments.out, seed, &tape, &failure)?.display()
                )?;
            }
        }
    }
    Ok(())
}

/// Writes a case's data, and its program under the failure and the commands that show it.
fn save(folder: &Path, seed: u64, tape: &Tape, failure: &Failure) -> io::Result<PathBuf> {
    let case = Case::random(&Dice::replaying(tape));
    std::fs::create_dir_all(folder)?;
    let names = (0..case.inputs.len()).map(|index| format!("{seed}-{index}.npy")).collect_vec();
    let paths = names.iter().map(|name| folder.join(name)).collect_vec();
    dda::data::write_all(paths.iter().map(PathBuf::as_path).zip(&case.inputs)).map_err(io::Error::other)?;

    let choices = case
        .choices
        .iter()
        .enumerate()
        .filter(|&(index, _)| failure.choice.is_none_or(|choice| choice == index));
    let commands =
        choices.map(|(_, options)| format!("dda run {seed}.dda {} {}", names.join(" "), flags(options)));
    let shapes = case.inputs.iter().map(|input| format!("{} {:?}", input.scalar(), input.shape())).join(", ");
    let notes = [format!("{}, on {shapes}", failure.kind)]
        .into_iter()
        .chain(failure.detail.lines().map(Into::into))
        .chain(commands);
    let (path, source) =
        (folder.join(format!("{seed}.dda")), dda::format("", &case.source).unwrap_or(case.source.clone()));
    std::fs::write(&path, notes.map(|line| format!("// {line}\n")).join("") + "\n" + &source)?;
    Ok(path)
}

fn flags(options: &Options) -> String {
    let flag = |name: &str, value: Option<String>| value.map(|value| format!("--{name} {value}"));
    let number = |name, value: Option<u32>| flag(name, value.map(|value| value.to_string()));
    let flags = [
        flag("target", Some(options.target.name().into())),
        flag("embed", options.embed.clone()),
        flag("cpu", options.cpu.clone()),
        flag("threads", options.threads.map(|threads| threads.to_string())),
        flag("split", (options.split == Split::Blocks).then(|| "blocks".into())),
        number("block", options.block),
        number("tile-bits", options.tile_bits),
        number("register-bits", options.register_bits),
        options.no_early_exit.then(|| "--no-early-exit".into()),
        Some("--check-plan".into()),
    ];
    flags.into_iter().flatten().join(" ")
}
