//! `dda bench`

mod plot;
mod report;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{ArgAction, Args};
use dda::data::Distribution;
use dda::{Backend, Computation, Error, Options, Program, Result, Split, Target, Tensor, agreement};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::options::{Choice, Placement};
use crate::terminal;
use crate::workload::Workload;
use report::{Report, Row, Timing};

/// The options that take a list here, and one value elsewhere.
const LISTS: [&str; 8] =
    ["distributions", "embed", "threads", "cpu", "block", "split", "tile_bits", "register_bits"];

const MOST_ROWS: usize = 1 << 12;

/// Times a computation over sizes, block sizes, splits and data, and checks that the results agree
#[derive(Args)]
#[command(after_help = "\
-D, --data, --block, --split, --tile-bits, --register-bits, --threads, --cpu and --embed each take a
list, and every combination is timed.

Examples:
  dda bench std::bitonic -D h=4..=6 --total 2^16 --threads 1,2 -o speed.svg
  dda bench std::bitonic -D h=20 --target cuda --block 64,256,1024 --split fused,blocks
  dda bench std::transposition -D n=100,1e3 --data uniform,sorted --json")]
#[command(mut_args = |arg| match LISTS.contains(&arg.get_id().as_str()) {
    true => arg.value_delimiter(',').action(ArgAction::Append),
    false => arg,
})]
pub struct Bench {
    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    workload: Workload,

    /// Prints JSON in place of the table
    #[arg(long)]
    json: bool,

    /// Also writes a plot (.svg), JSON (.json) or the table (.txt)
    #[arg(short, long = "output", value_name = "OUT")]
    outputs: Vec<PathBuf>,

    /// Fills the cache with every plan, and times nothing
    #[arg(long, conflicts_with_all = ["json", "outputs", "no_cache"])]
    compile_only: bool,

    #[command(flatten)]
    placement: Placement,
}

/// The computation at one combination of sizes.
struct Case<'p> {
    sizes: Vec<(String, Value)>,
    computation: Computation<'p>,
    outline: Vec<Tensor>,
}

impl Bench {
    pub fn execute(self) -> Result<()> {
        let formats: Vec<_> = self.outputs.iter().map(|path| report::format(path)).try_collect()?;
        let (sizes, distributions) = (self.choice.cases()?, &self.workload.distributions);
        let variants = self.placement.variants().take(MOST_ROWS + 1).collect_vec();
        let count = sizes.len() * distributions.len() * variants.len();
        if count > MOST_ROWS {
            return Err(Error::Usage(format!("the lists hold more than {MOST_ROWS} combinations")));
        }
        if variants
            .iter()
            .any(|it| it.target == Target::Cpu && (it.block.is_some() || it.split == Split::Blocks))
        {
            terminal::note("--block and --split shape a GPU's kernels, and the target is cpu");
        }
        let backends: Vec<Backend> = variants.into_iter().map(Backend::open).try_collect()?;
        let program = self.choice.load()?;
        let cases: Vec<Case> = sizes.iter().map(|sizes| self.case(&program, sizes)).try_collect()?;

        let compiled = compile(&cases, &backends)?;
        if self.compile_only {
            return Ok(());
        }
        let (bar, mut rows) = (terminal::progress(count).with_message("timing"), Vec::new());
        for ((case, compiled), &data) in
            iproduct!(cases.iter().zip(compiled.chunks(backends.len())), distributions)
        {
            rows.extend(self.time(case, data, backends.iter().zip(compiled), || bar.inc(1))?);
        }
        bar.finish_and_clear();

        let subject = cases[0].computation.name();
        let types = cases[0].outline.iter().map(Tensor::scalar).unique().join(", ");
        let title =
            format!("{}: {subject}({types}) on {}", self.choice.program.display(), backends[0].machine());
        let report =
            Report { title, target: backends[0].options().target, repeat: self.workload.repeat, rows };
        terminal::print(if self.json { report.json()? } else { report.table()? })?;
        let mut files = self.outputs.iter().zip(formats);
        files.try_for_each(|(path, render)| terminal::deliver(Some(path), &render(&report)?))
    }

    fn case<'p>(&self, program: &'p Program, sizes: &[(&str, i64)]) -> Result<Case<'p>> {
        let mut computation = self.choice.at(program, sizes)?;
        let outline = self.workload.outline(&mut computation)?;
        let sizes = sizes.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Ok(Case { sizes, computation, outline })
    }

    /// Times each variant on the same inputs, and compares its result with the first's.
    fn time<'a>(
        &self,
        case: &Case,
        data: Distribution,
        variants: impl Iterator<Item = (&'a Backend, &'a Compiled)>,
        done: impl Fn(),
    ) -> Result<Vec<Row>> {
        let (mut rows, mut expected) = (Vec::new(), None::<Vec<Tensor>>);
        for (backend, compiled) in variants {
            let mut settings = settings(backend.options());
            settings.insert(0, ("data".into(), json!(self.workload.is_generated().then(|| data.name()))));
            let shapes = case.outline.iter().map(|input| input.shape().to_vec()).collect();
            let timing = match compiled {
                Err(refusal) => Err(refusal.clone()),
                &Ok(compile) => {
                    let mut executable = case.computation.clone().compile(backend, &case.outline)?;
                    executable.check_quickly()?;
                    let inputs = self.workload.fill(&case.outline, data)?;
                    let measured = executable.measure(inputs, Some(self.workload.repeat))?;
                    let timing = Timing::new(&measured, compile, executable.tuned());
                    match &expected {
                        Some(expected) => {
                            agreement::check(expected, &measured.outputs, report::label(&settings))?
                        }
                        None => expected = Some(measured.outputs),
                    }
                    Ok(timing)
                }
            };
            rows.push(Row { sizes: case.sizes.clone(), settings, shapes, timing });
            done();
        }
        Ok(rows)
    }
}

/// How long a plan took to compile, or why the planner refused its settings.
type Compiled = Result<Duration, String>;

/// Compiles each case for each back end, side by side, so that nothing is compiled while another is timed.
fn compile(cases: &[Case], backends: &[Backend]) -> Result<Vec<Compiled>> {
    let jobs = iproduct!(cases, backends).collect_vec();
    let bar = terminal::progress(jobs.len()).with_message("compiling");
    let compile = |(case, backend): &(&Case, &Backend)| {
        let start = Instant::now();
        let outcome = case.computation.clone().precompile(backend, &case.outline);
        bar.inc(1);
        match outcome {
            Err(Error::Usage(refusal)) => Ok(Err(refusal)),
            outcome => outcome.map(|()| Ok(start.elapsed())),
        }
    };
    let compiled: Vec<Compiled> =
        dda::compilers()?.install(|| jobs.par_iter().map(compile).collect::<Result<_>>())?;
    match compiled.first() {
        Some(Err(refusal)) if compiled.iter().all(Result::is_err) => Err(Error::Usage(refusal.clone())),
        _ => Ok(compiled),
    }
}

/// What a variant chooses, numbers first; null where that is left to the compiler.
fn settings(options: &Options) -> Vec<(String, Value)> {
    let settings = [
        ("block", json!(options.block)),
        ("threads", json!(options.threads)),
        ("tile_bits", json!(options.tile_bits)),
        ("register_bits", json!(options.register_bits)),
        ("split", json!(if options.split == Split::Fused { "fused" } else { "blocks" })),
        ("embed", json!(options.embed)),
        ("cpu", json!(options.cpu)),
    ];
    settings.map(|(name, value)| (name.into(), value)).into()
}
