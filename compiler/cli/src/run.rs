//! `dda run`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use dda::data::{Input, standard_stream};
use dda::ranks::{Ranks, agree};
use dda::{Backend, Error, Result, Target};
use serde_json::json;

use crate::inputs::Inputs;
use crate::options::{Choice, Placement};
use crate::table::milliseconds;
use crate::{ranks, terminal};

/// Compiles a computation and runs it on files, or on standard input
#[derive(Args)]
#[command(after_help = "\
Examples:
  echo 5 3 8 1 | dda run std::bitonic
  dda run std::bitonic keys.npy -o sorted.npy --target cuda --stats")]
pub struct Run {
    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    inputs: Inputs,

    /// A file for the result, or one for each of its components [default: print as text]
    #[arg(short, long = "output", value_name = "OUT")]
    outputs: Vec<PathBuf>,

    /// Prints times as a line of JSON on standard error
    #[arg(long)]
    stats: bool,

    /// Runs N times on the same input after a warm-up, and reports the median
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroUsize>,

    #[command(flatten)]
    placement: Placement,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        if self.placement.target == Some(Target::Mpi) {
            return ranks::within(self.placement.options(), |backend, ranks| self.across(backend, ranks));
        }
        let backend = Backend::open(self.placement.options())?;
        let start = Instant::now();
        let program = self.choice.load()?;
        let mut computation = self.choice.of(&program)?;
        let loading = start.elapsed();

        let inputs = self.inputs.read(&mut computation)?;
        let start = Instant::now();
        let mut executable = computation.compile(&backend, &inputs)?;
        executable.check_quickly()?;
        let compiling = loading + start.elapsed();
        if let Some(flags) = executable.tuned().filter(|_| !self.stats) {
            terminal::note(format_args!("tuned with {flags}; --untuned passes over that"));
        }

        let outputs = self.destinations(executable.output_count())?;
        let measured = executable.measure(inputs, self.repeat)?;
        terminal::deliver_tensors(outputs.iter().map(PathBuf::as_path).zip(&measured.outputs))?;
        if self.stats {
            terminal::tell(json!({
                "target": backend.options().target.name(),
                "compile_ms": milliseconds(compiling),
                "run_ms": milliseconds(measured.time),
                "steps_run": measured.steps_run,
            "cached": executable.cached(),
            "tuned": executable.tuned().map(ToString::to_string),
            }));
        }
        Ok(())
    }

    /// What can fail on one rank alone is agreed on before the next message.
    fn across(&self, backend: &Backend, ranks: &Ranks) -> Result<()> {
        let start = Instant::now();
        let program = agree(ranks, self.choice.load())?;
        let mut computation = agree(ranks, self.choice.of(&program))?;
        let loading = start.elapsed();

        let inputs = self.inputs.read_with(
            &mut computation,
            |path, column| dda::ranks::open(ranks, path, column),
            Input::into_partial,
        );
        let (inputs, start) = (agree(ranks, inputs)?, Instant::now());
        let mut job = computation.job(backend, inputs)?;
        let compiling = loading + start.elapsed();
        let spent = job.run(&self.destinations(job.output_count())?, self.repeat)?;
        if self.stats {
            let own = json!({
                "target": Target::Mpi.name(),
                "compile_ms": milliseconds(compiling),
                "run_ms": milliseconds(spent.time),
                "steps_run": spent.steps_run,
            });
            ranks::tell_stats(ranks, own, spent.sent);
        }
        Ok(())
    }

    fn destinations(&self, components: usize) -> Result<Vec<PathBuf>> {
        match self.outputs.len() {
            0 => Ok(vec![standard_stream(); components]),
            given if given == components => Ok(self.outputs.clone()),
            given => Err(Error::Usage(format!(
                "the result takes one -o for each component: it has {components}, and is given {given}"
            ))),
        }
    }
}
