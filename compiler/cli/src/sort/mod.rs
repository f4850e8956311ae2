//! `dda sort`

mod across;
mod options;
mod stats;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use clap::Args;
use dda::data::{MappedInput, MappedOutput, standard_stream};
use dda::sort::{Compiled, Order, Sorter, Stats, Watcher};
use dda::{Backend, Error, Result, Scalar, Target};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::inputs::{Columns, Shape, shape};
use crate::options::{Numbering, Placement};
use crate::{ranks, terminal};
use options::Strategy;
use stats::Timing;

/// Sorts data of any size, with the best method for it
#[derive(Args)]
#[command(after_help = "\
Examples:
  dda sort keys.npy -o sorted.npy
  dda sort keys.npy --values ids.npy -o sorted.npy -o sorted_ids.npy --descending
  dda sort huge.bin --type f64 -o sorted.bin --target cuda --device-memory 2GiB --stats
  dda sort keys.npy -o sorted.npy --method merge,quick --threshold 256,1024 --stats    # times all four")]
pub struct Sort {
    /// A .npy, .bin or text file; `-` for standard input. A matrix is sorted row by row
    #[arg(default_value = "-")]
    input: PathBuf,

    /// A file for the keys, and then one for the values [default: print as text]
    #[arg(short, long = "output", value_name = "OUT")]
    outputs: Vec<PathBuf>,

    /// A value for each key, which moves with it. Ties keep their order
    #[arg(long, value_name = "FILE")]
    values: Option<PathBuf>,

    /// The greatest key comes first
    #[arg(long)]
    descending: bool,

    /// The type of .bin or text keys; V=TYPE gives that of the values
    #[arg(long = "type", value_name = "[V=]TYPE", value_parser = typing)]
    types: Vec<(Column, Scalar)>,

    /// The shape of .bin or text input
    #[arg(long, value_name = "ROWS,COLUMNS", value_parser = shape)]
    shape: Option<Shape>,

    #[command(flatten)]
    columns: Columns,

    /// Prints the choices and the times as a line of JSON on standard error
    #[arg(long)]
    stats: bool,

    /// Sorts N times after a warm-up, and reports the medians
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroUsize>,

    #[command(flatten)]
    numbering: Numbering,

    #[command(flatten)]
    strategy: Strategy,

    #[command(flatten)]
    placement: Placement,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Keys,
    Values,
}

impl Column {
    fn untyped(self, path: &Path) -> Error {
        let example = if self == Column::Keys { "f32" } else { "V=i64" };
        Error::Usage(format!("nothing says what {} holds; give it, as in `--type {example}`", path.display()))
    }
}

impl Sort {
    pub fn execute(self) -> Result<()> {
        if self.placement.target == Some(Target::Mpi) {
            return ranks::within(self.placement.options(), |backend, ranks| self.across(backend, ranks));
        }
        let started = Instant::now();
        let (backend, destinations) = (Backend::open(self.placement.options())?, self.destinations()?);
        let base = self.strategy.base.as_deref().map(|path| self.numbering.load(path)).transpose()?;
        let requests = self.strategy.requests(base.as_ref())?;
        let inputs = self.read(|path, column| self.open(path, column), |input| &input.shape)?;
        let keys = &inputs[0];
        let order = self.order(keys.scalar)?;
        let forms =
            destinations.iter().zip(&inputs).map(|(path, input)| (&**path, input.scalar, &*input.shape));
        let mut outputs = MappedOutput::create_all(&Vec::from_iter(forms))?;

        keys.make_resident();
        if self.values.is_none() {
            outputs[0].make_resident();
        }
        let sorted = if self.values.is_some() { Order::INDEXED } else { order };
        let runs = self.runs();
        let (watcher, mut timings) = (Terminal::new(keys, requests.len().saturating_mul(runs)), Vec::new());
        for request in requests {
            let start = Instant::now();
            let Compiled { mut sorter, steps } = request.compile(&backend, sorted, &keys.shape)?;
            let compiling = start.elapsed();
            let runs = (0..runs).map(|_| sort(&mut sorter, order, &inputs, &mut outputs, &watcher));
            let runs = runs.collect::<Result<Vec<_>>>()?.split_off(self.repeat.iter().len());
            timings.push(Timing { compiling, steps, runs });
        }
        drop(watcher);
        terminal::delivered(MappedOutput::finish_all(outputs))?;
        for timing in timings.iter().filter(|_| self.stats) {
            terminal::tell(timing.json(backend.options().target, started.elapsed()));
        }
        Ok(())
    }

    fn order(&self, keys: Scalar) -> Result<Order> {
        Order::new(keys, self.descending)
            .ok_or_else(|| Error::Data(format!("the keys are complex numbers ({keys}), which have no order")))
    }

    /// With the warm-up.
    fn runs(&self) -> usize {
        self.repeat.map_or(1, |repeat| repeat.get().saturating_add(1))
    }

    fn scalar(&self, column: Column) -> Option<Scalar> {
        self.types.iter().rfind(|(of, _)| *of == column).map(|(_, scalar)| *scalar)
    }

    fn destinations(&self) -> Result<Vec<PathBuf>> {
        let wanted = 1 + usize::from(self.values.is_some());
        match self.outputs.len() {
            0 => Ok(vec![standard_stream(); wanted]),
            given if given == wanted => Ok(self.outputs.clone()),
            given => Err(Error::Usage(format!(
                "give one -o for the keys, and with --values a second for those; there are {given}"
            ))),
        }
    }

    /// The keys, and then the values if there are any.
    fn read<T>(
        &self,
        open: impl Fn(&Path, Column) -> Result<T>,
        shape: fn(&T) -> &[usize],
    ) -> Result<Vec<T>> {
        if self.input == standard_stream() && self.values == Some(standard_stream()) {
            return Err(Error::Usage("standard input can be only one of the inputs".into()));
        }
        let mut inputs = vec![open(&self.input, Column::Keys)?];
        if let Some(path) = &self.values {
            let (values, keys) = (open(path, Column::Values)?, shape(&inputs[0]));
            if shape(&values) != keys {
                let (path, values) = (path.display(), shape(&values));
                return Err(Error::Data(format!(
                    "{path}: the values have the shape {values:?}, and the keys {keys:?}"
                )));
            }
            inputs.push(values);
        }
        Ok(inputs)
    }

    /// The name that `--column` gives it in its file.
    fn column_name(&self, column: Column) -> Result<Option<&str>> {
        let paths = Vec::from_iter([&self.input].into_iter().chain(&self.values).cloned());
        Ok(self.columns.of(&paths)?[column as usize])
    }

    fn open(&self, path: &Path, column: Column) -> Result<MappedInput> {
        if path == standard_stream() && io::stdin().is_terminal() {
            terminal::tell("Type the numbers, then Ctrl-D.");
        }
        let shape = self.shape.as_ref().map(|shape| &*shape.0);
        let input = MappedInput::open(path, self.column_name(column)?, self.scalar(column), shape)?;
        let input = input.ok_or_else(|| column.untyped(path))?;
        input.note.iter().for_each(terminal::note);
        Ok(input)
    }
}

fn sort(
    sorter: &mut Sorter,
    order: Order,
    inputs: &[MappedInput],
    outputs: &mut [MappedOutput],
    watcher: &dyn Watcher,
) -> Result<Stats> {
    let (start, keys) = (Instant::now(), inputs[0].bytes());
    if let [sorted] = outputs {
        return Ok(sorter.sort(keys, sorted.bytes_mut(), watcher)?);
    }
    let (permutation, stats) = sorter.argsort(order, keys, watcher)?;
    for (input, output) in inputs.iter().zip(outputs) {
        // The permutation and the input must be in memory, and the output need not.
        let (bytes, part) =
            (input.bytes().len(), (input.bytes().len() / 32).next_power_of_two().max(1 << 12));
        for start in (0..bytes).step_by(part) {
            let part = &mut output.bytes_mut()[start..bytes.min(start + part)];
            sorter.permute_part(&permutation, input.bytes(), start, part)?;
            output.release();
        }
        input.release(input.bytes());
    }
    Ok(Stats { total: start.elapsed(), ..stats })
}

/// Draws a bar if standard error is a terminal, and gives the input's pages back when asked.
struct Terminal<'i> {
    keys: &'i MappedInput,
    bar: ProgressBar,
    /// The bar's units in one sort.
    each: f64,
    done: AtomicU64,
}

impl<'i> Terminal<'i> {
    const UNITS: u64 = 1 << 48;

    fn new(keys: &'i MappedInput, sorts: usize) -> Self {
        let style =
            ProgressStyle::with_template("{elapsed:>3} [{bar:40}] {percent}%").expect("a valid template");
        let bar = ProgressBar::new(Self::UNITS).with_style(style.progress_chars("=> "));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        Terminal { keys, bar, each: Self::UNITS as f64 / sorts as f64, done: AtomicU64::new(0) }
    }
}

impl Watcher for Terminal<'_> {
    /// The bar reads the clock, so it hears only of each new thousandth.
    fn advance(&self, share: f64) {
        let units = (share * self.each) as u64;
        let before = self.done.fetch_add(units, Ordering::Relaxed);
        if before / (Self::UNITS / 1024) != (before + units) / (Self::UNITS / 1024) {
            self.bar.set_position(before + units);
        }
    }

    fn release(&self, input: &[u8]) {
        self.keys.release(input);
    }
}

fn typing(text: &str) -> Result<(Column, Scalar), String> {
    let (column, ty) = match text.split_once('=').map(|(name, ty)| (name.trim(), ty)) {
        None => (Column::Keys, text),
        Some(("K" | "T", ty)) => (Column::Keys, ty),
        Some(("V", ty)) => (Column::Values, ty),
        Some((name, _)) => return Err(format!("`{name}` is neither K, for the keys, nor V, for the values")),
    };
    Ok((column, ty.trim().parse()?))
}
