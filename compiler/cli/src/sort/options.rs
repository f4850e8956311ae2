//! The options that say how to sort. None changes a result.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ArgAction::Set;
use clap::Args;
use dda::sort::{Method, Pipeline, Request, Settings};
use dda::{Computation, Program, Result};
use itertools::iproduct;

use crate::options::{assignment, count, listed, one_of};

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct Strategy {
    /// How the keys are divided into pieces for the network
    #[arg(long, default_value = "auto", value_parser = one_of(Method::ALL, Method::name), value_delimiter = ',', action = Set)]
    method: Vec<Method>,

    /// The most keys in a piece [default: by size and target, or the length of the base]
    #[arg(long, value_name = "N", value_parser = positive, value_delimiter = ',', action = Set)]
    threshold: Vec<NonZeroUsize>,

    /// The network: a .dda file, a standard module or a comparator-network file [default: std::bitonic]
    #[arg(long, value_name = "PROGRAM")]
    pub base: Option<PathBuf>,

    /// The computation of the base [default: the only one, or `main`]
    #[arg(short, long, value_name = "NAME", requires = "base")]
    entry: Option<String>,

    /// Sets a size of the base
    #[arg(short = 'D', value_name = "SIZE=VALUE", value_parser = size, requires = "base")]
    sizes: Vec<(String, i64)>,

    /// Gives the base a scalar or a function argument
    #[arg(long = "arg", value_name = "NAME=EXPR", value_parser = assignment, requires = "base")]
    args: Vec<(String, String)>,

    /// Confirms that the result is the input, in order; always done with --base
    #[arg(long)]
    check: bool,

    /// How batches pass through the GPUs
    #[arg(long, default_value = "auto", value_parser = one_of(Pipeline::ALL, Pipeline::name), help_heading = GPUS, value_delimiter = ',', action = Set)]
    pipeline: Vec<Pipeline>,

    /// How many GPUs, or a list of their numbers such as 0,2 [default: the first]
    #[arg(long, value_name = "N|LIST", value_parser = devices, help_heading = GPUS)]
    devices: Option<Devices>,

    /// The most memory to allocate on each GPU, such as 2GiB [default: nearly all that is free]
    #[arg(long, value_name = "SIZE", value_parser = bytes, help_heading = GPUS, value_delimiter = ',', action = Set)]
    device_memory: Vec<NonZeroUsize>,

    /// The most keys in a batch [default: as many as fit]
    #[arg(long, value_name = "N", value_parser = positive, help_heading = GPUS)]
    batch: Option<NonZeroUsize>,

    /// The batches that a GPU holds at once, unless copies block [default: 3]
    #[arg(long, value_name = "N", help_heading = GPUS, value_delimiter = ',', action = Set)]
    streams: Vec<NonZeroUsize>,

    /// The size of each of a stream's two pinned buffers [default: up to 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes, help_heading = GPUS, value_delimiter = ',', action = Set)]
    pinned_memory: Vec<NonZeroUsize>,

    /// Copies to and from pinned buffers on one thread, for comparison
    #[arg(long, help_heading = GPUS)]
    serial_staging: bool,
}

const GPUS: &str = "GPUs";

#[derive(Clone)]
struct Devices(Vec<usize>);

impl Strategy {
    /// One for each combination of the listed values.
    pub fn requests<'p>(&self, base: Option<&'p Program>) -> Result<Vec<Request<'p>>> {
        let Strategy { check, batch, serial_staging, .. } = *self;
        let base = base.map(|program| self.network(program)).transpose()?;
        let gpus = iproduct!(
            listed(&self.device_memory),
            &self.pipeline,
            listed(&self.streams),
            listed(&self.pinned_memory)
        );
        let each = iproduct!(gpus, &self.method, listed(&self.threshold));
        let requests = each.map(|((memory, &pipeline, streams, pinned_bytes), &method, threshold)| Request {
            settings: Settings {
                method,
                threshold,
                check,
                pipeline,
                device_memory: memory.map(|bytes| bytes.get() as u64),
                batch,
                streams,
                pinned_bytes,
                serial_staging,
                seed: None,
            },
            base: base.clone(),
            devices: self.devices.clone().map_or(Vec::new(), |devices| devices.0),
        });
        Ok(requests.collect())
    }

    fn network<'p>(&self, base: &'p Program) -> Result<Computation<'p>> {
        let mut network = base.computation(self.entry.as_deref())?;
        self.sizes.iter().try_for_each(|(name, value)| network.set_size(name, *value))?;
        self.args.iter().try_for_each(|(name, expression)| network.set_arg(name, expression))?;
        Ok(network)
    }
}

fn size(text: &str) -> Result<(String, i64), String> {
    let (name, value) = assignment(text)?;
    Ok((name, i64::try_from(count(&value)?).map_err(|_| "it is too large")?))
}

fn positive(text: &str) -> Result<NonZeroUsize, String> {
    NonZeroUsize::new(count(text)?).ok_or("it must be at least 1".into())
}

/// Reads `2`, for GPUs 0 and 1, or `0,2` or `2,`. A count of none would be useless, so `0` is GPU 0.
fn devices(text: &str) -> Result<Devices, &'static str> {
    let numbers = text.split_terminator(',').map(|number| number.trim().parse::<u8>().map(usize::from));
    match numbers.collect::<Result<Vec<_>, _>>().as_deref() {
        Err(_) | Ok([]) => Err("expected a count below 256, such as 2, or a list, such as 0,2"),
        Ok(&[count @ (1..)]) if !text.contains(',') => Ok(Devices((0..count).collect())),
        Ok(numbers) => Ok(Devices(numbers.into())),
    }
}

/// Reads `4096`, `2^12`, `64K`, `1.5GiB` or `500MB`. Only `kB`, `MB`, `GB` and `TB` are powers of 1000.
fn bytes(text: &str) -> Result<NonZeroUsize, &'static str> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = |(power, prefix)| match text[number.len()..].strip_prefix(prefix)? {
        "b" => Some(1000f64.powi(power)),
        "" | "i" | "ib" => Some(1024f64.powi(power)),
        _ => None,
    };
    let unit = (0..).zip(["", "k", "m", "g", "t"]).find_map(scale);
    let number = count(number).map(|whole| whole as f64).ok().or(number.trim().parse().ok());
    let bytes = number.zip(unit).and_then(|(number, unit)| NonZeroUsize::new((number * unit) as usize));
    bytes.ok_or("expected a size of a byte or more, such as 4096, 64KiB, 500MB or 2GiB")
}
