//! Options that several commands share.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::ArgAction::Set;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use dda::network::{self, Base, Network};
use dda::{Computation, Error, Options, Program, Result, Split, Target};
use itertools::{Itertools, iproduct};

use crate::terminal;

/// The most combinations of sizes in the ranges of one command.
const MOST_CASES: u128 = 1 << 12;

/// Picks a computation, and fixes what its data does not.
#[derive(Args)]
pub struct Choice {
    /// A .dda file, a standard module such as std::bitonic, or a comparator-network file
    pub program: PathBuf,

    /// The computation [default: the only one, or `main`]
    #[arg(short, long, value_name = "NAME")]
    pub entry: Option<String>,

    /// Sets a size; `check`, `verify` and `bench` also take ranges and lists, such as n=1..=32,100
    #[arg(short = 'D', value_name = "SIZE=VALUE", value_parser = size)]
    sizes: Vec<(String, Vec<RangeInclusive<i64>>)>,

    /// Sets the type parameter, or with K=f32 one of several
    #[arg(long = "type", value_name = "[NAME=]TYPE")]
    types: Vec<String>,

    /// Gives a scalar or a function argument
    #[arg(long = "arg", value_name = "NAME=EXPR", value_parser = assignment)]
    pub args: Vec<(String, String)>,

    #[command(flatten)]
    pub numbering: Numbering,
}

impl Choice {
    pub fn load(&self) -> Result<Program> {
        self.numbering.load(&self.program)
    }

    /// The computation, where each size has one value.
    pub fn of<'p>(&self, program: &'p Program) -> Result<Computation<'p>> {
        self.at(program, &self.only_case()?)
    }

    /// The sizes, where each has one value.
    pub fn only_case(&self) -> Result<Vec<(&str, i64)>> {
        match &self.cases()?[..] {
            [sizes] => Ok(sizes.clone()),
            _ => Err(Error::Usage("only `check`, `verify` and `bench` take a range of sizes".into())),
        }
    }

    /// Each combination of the sizes' values.
    pub fn cases(&self) -> Result<Vec<Vec<(&str, i64)>>> {
        let len = |values: &RangeInclusive<i64>| u128::from(values.end().abs_diff(*values.start())) + 1;
        let counts = self.sizes.iter().map(|(_, ranges)| ranges.iter().map(len).sum());
        if counts.fold(1, u128::saturating_mul) > MOST_CASES {
            return Err(Error::Usage(format!(
                "the ranges hold more than {MOST_CASES} combinations of sizes"
            )));
        }
        let named = self
            .sizes
            .iter()
            .map(|(name, ranges)| ranges.iter().cloned().flatten().map(|value| (name.as_str(), value)));
        Ok(named.multi_cartesian_product().collect())
    }

    /// Each type, with the name of its parameter if that is given.
    pub fn types(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.types.iter().map(|setting| match setting.split_once('=') {
            Some((name, ty)) => (Some(name.trim()), ty),
            None => (None, setting.as_str()),
        })
    }

    /// The computation in one of the [`Choice::cases`].
    pub fn at<'p>(&self, program: &'p Program, sizes: &[(&str, i64)]) -> Result<Computation<'p>> {
        let mut computation = program.computation(self.entry.as_deref())?;
        for (name, value) in sizes {
            computation.set_size(name, *value)?;
        }
        for (name, ty) in self.types() {
            computation.set_type(name, ty)?;
        }
        for (name, expression) in &self.args {
            computation.set_arg(name, expression)?;
        }
        Ok(computation)
    }
}

/// How network files number their wires.
#[derive(Args)]
pub struct Numbering {
    /// Network files count their wires from 1
    #[arg(long)]
    one_based: bool,
}

impl Numbering {
    pub fn base(&self) -> Base {
        if self.one_based { Base::One } else { Base::Zero }
    }

    pub fn load(&self, path: &Path) -> Result<Program> {
        let program = Program::load_numbered(path, self.base())?;
        program.notes().iter().for_each(terminal::note);
        Ok(program)
    }

    pub fn read(&self, path: &Path) -> Result<Network> {
        let network = network::read(path, self.base())?;
        network::note(&network, path, self.base()).iter().for_each(terminal::note);
        Ok(network)
    }
}

// Each list holds one value at most, except in `dda bench`.
/// Where and how to run.
#[derive(Args)]
#[command(next_help_heading = "Target")]
pub struct Placement {
    /// Where to run [default: cpu; for `test`, every target present]
    #[arg(long, value_parser = one_of(Target::ALL, Target::name))]
    pub target: Option<Target>,

    /// With --target mpi, where each rank runs its part
    #[arg(long, default_value = "cpu", value_name = "TARGET", value_parser = one_of([Target::Cpu, Target::Cuda, Target::Sim], Target::name))]
    local: Target,

    /// Places points by this embedding [default: a derived one]
    #[arg(long, value_name = "NAME", action = Set)]
    embed: Vec<String>,

    /// CPU threads [default: all; with mpi, one to a rank]
    #[arg(long, value_name = "N", action = Set)]
    threads: Vec<NonZeroUsize>,

    /// The instruction set, such as x86-64-v3 or aarch64 [default: this machine's]
    #[arg(long, value_name = "NAME", action = Set)]
    cpu: Vec<String>,

    /// Threads in a GPU block
    #[arg(long, value_name = "N", action = Set)]
    block: Vec<NonZeroU32>,

    /// How steps are cut into kernels
    #[arg(long, default_value = "fused", action = Set)]
    split: Vec<SplitName>,

    /// A tile holds at most 2**N lanes
    #[arg(long, value_name = "N", action = Set)]
    tile_bits: Vec<u32>,

    /// A thread holds 2**N values in registers
    #[arg(long, value_name = "N", action = Set)]
    register_bits: Vec<u32>,

    /// Confirms, apart from the planner, that each read of a small plan finds its point
    #[arg(long)]
    check_plan: bool,

    /// Run every step, even after the values have stopped changing
    #[arg(long)]
    no_early_exit: bool,

    /// Compiles afresh, and neither reads nor writes the cache
    #[arg(long)]
    no_cache: bool,

    /// Passes over the plan that `dda tune` remembered
    #[arg(long)]
    untuned: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum SplitName {
    /// A block holds any subspace of the lanes, for as many steps as fit
    Fused,
    /// A block holds adjacent lanes, and a kernel ends where a step reads across blocks
    Blocks,
}

impl Placement {
    pub fn options(&self) -> Options {
        self.variants().next().unwrap_or_default()
    }

    /// Each combination of the listed values.
    pub fn variants(&self) -> impl Iterator<Item = Options> {
        let machines = iproduct!(listed(&self.cpu), listed(&self.threads), listed(&self.embed), &self.split);
        let sizes = iproduct!(listed(&self.block), listed(&self.tile_bits), listed(&self.register_bits));
        iproduct!(machines, sizes).map(|((cpu, threads, embed, split), (block, tile_bits, register_bits))| {
            Options {
                target: self.target.unwrap_or_default(),
                local: self.local,
                embed,
                threads,
                cpu,
                block: block.map(NonZeroU32::get),
                split: match split {
                    SplitName::Fused => Split::Fused,
                    SplitName::Blocks => Split::Blocks,
                },
                tile_bits,
                register_bits,
                check_plan: self.check_plan,
                no_early_exit: self.no_early_exit,
                no_cache: self.no_cache,
                untuned: self.untuned,
            }
        })
    }
}

/// The values of an option, or `None` alone if it has none.
pub fn listed<T: Clone>(values: &[T]) -> impl Iterator<Item = Option<T>> + Clone {
    values.iter().cloned().map(Some).pad_using(1, |_| None)
}

/// Parses the name of one of the values.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(name))
        .try_map(move |given| values.into_iter().find(|&value| name(value) == given).ok_or("unknown"))
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn size(text: &str) -> Result<(String, Vec<RangeInclusive<i64>>), String> {
    let (name, value) = assignment(text)?;
    Ok((name, value.split(',').map(range).try_collect()?))
}

/// Parses a number of things: `1000`, `1_000`, `1e3`, `2^10` or `2**10`.
pub fn count(text: &str) -> Result<usize, String> {
    let text = text.trim().replace('_', "").replace("**", "^");
    let whole = |text: &str| text.parse::<usize>().ok();
    let power = |base: usize, exponent: &str| base.checked_pow(exponent.parse().ok()?);
    let value = || match (text.split_once('^'), text.split_once('e')) {
        (Some((base, exponent)), _) => power(whole(base)?, exponent),
        (None, Some((digits, exponent))) => whole(digits)?.checked_mul(power(10, exponent)?),
        (None, None) => whole(&text),
    };
    value().ok_or_else(|| "expected a whole number below 2^64, such as 1000, 1e6 or 2^20".into())
}

/// Parses `a`, `a..b` or `a..=b`, which holds at least one integer.
pub fn range(text: &str) -> Result<RangeInclusive<i64>, String> {
    let integer = |text: &str| {
        let plain = text.trim().replace('_', "").parse::<i64>().ok();
        let value = plain.or_else(|| count(text).ok()?.try_into().ok());
        value.ok_or_else(|| format!("`{text}` is not an integer of 64 bits"))
    };
    let (first, last) = match (text.split_once("..="), text.split_once("..")) {
        (Some((first, last)), _) => (integer(first)?, Some(integer(last)?)),
        (None, Some((first, end))) => (integer(first)?, integer(end)?.checked_sub(1)),
        (None, None) => (integer(text)?, Some(integer(text)?)),
    };
    last.filter(|&last| first <= last).map(|last| first..=last).ok_or(format!("the range {text} is empty"))
}
