//! `dda draw`

use std::path::{Path, PathBuf};

use clap::Args;
use dda::draw::{Drawing, Format, Request};
use dda::{Error, Program, Result, Split, Target, network};
use itertools::Itertools;

use crate::inputs::{Columns, Inputs, Shape, shape};
use crate::options::{Choice, Placement, one_of};
use crate::terminal;
use crate::verify::Selection;

/// Draws a DDA or a comparator network, or writes a page that steps through a computation
#[derive(Args)]
#[command(mut_arg("entry", |arg| arg.help("The computation or the DDA [default: the only one, or `main`]")))]
#[command(mut_arg("target", |arg| arg.help("Shows the kernels and blocks of this target's plan")))]
#[command(mut_arg("selects", |arg| arg.requires("counterexample").help("The claim to refute, as for `dda verify` [default: that it sorts]")))]
#[command(mut_arg("columns", |arg| arg.requires("inputs")))]
#[command(after_help = "\
Examples:
  dda draw std::butterfly -D h=4 --embed rotated_by_row -o butterfly.svg
  echo 5 3 8 1 9 2 7 4 | dda draw std::bitonic --input - -o bitonic.html
  dda draw std::bitonic -D h=4 --target cuda --split blocks --block 4 -o kernels.tex
  echo 0:1,2:3,0:2,1:3 > four.cn; dda draw four.cn --wires --counterexample -o four.svg")]
pub struct Draw {
    #[command(flatten)]
    choice: Choice,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The format [default: that of the extension; with none, svg]
    #[arg(long, value_parser = one_of(Format::ALL, Format::name))]
    format: Option<Format>,

    /// Shows the values for this data, one file for each input; `-` for standard input
    #[arg(long = "input", value_name = "FILE", conflicts_with = "counterexample")]
    inputs: Vec<PathBuf>,

    /// The shape of every .bin input, or of each in turn; with no .bin input, of the text
    #[arg(long = "shape", value_name = "ROWS,COLUMNS", value_parser = shape, requires = "inputs")]
    shapes: Vec<Shape>,

    #[command(flatten)]
    columns: Columns,

    /// Draws the comparators on wires, as Knuth does
    #[arg(long)]
    wires: bool,

    /// Shows the values for the counterexample that `dda verify` finds
    #[arg(long)]
    counterexample: bool,

    #[command(flatten)]
    selection: Selection,

    /// Replaces the title; an empty one leaves out the heading
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    #[command(flatten)]
    placement: Placement,
}

impl Draw {
    pub fn execute(self) -> Result<()> {
        let format = self.format()?;
        let program = self.choice.load()?;
        let Drawing { text, notes } = self.drawing(&program, &self.request(format)?)?;
        notes.iter().for_each(terminal::note);
        terminal::deliver(self.output.as_deref(), &text)
    }

    fn drawing(&self, program: &Program, request: &Request) -> Result<Drawing> {
        let entry = self.choice.entry.as_deref();
        let needs_computation = !self.inputs.is_empty() || request.split || self.wires || self.counterexample;
        if program.computation(entry).is_err()
            && program.has_dda(entry)
            && (entry.is_some() || !needs_computation)
        {
            if !self.inputs.is_empty() {
                return Err(Error::Usage("a DDA alone has no values; choose a computation with -e".into()));
            }
            let args =
                self.choice.args.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect_vec();
            return program.draw(entry, &self.choice.only_case()?, &args, request);
        }
        let mut computation = self.choice.of(program)?;
        let files = Inputs {
            inputs: self.inputs.clone(),
            shapes: self.shapes.clone(),
            columns: self.columns.clone(),
        };
        let inputs = (!files.is_empty()).then(|| files.read(&mut computation)).transpose()?;
        computation.draw(inputs.as_deref(), request)
    }

    fn request(&self, format: Format) -> Result<Request> {
        let (path, mut options) = (&self.choice.program, self.placement.options());
        // A block is a GPU's, so naming one is enough.
        let implied = (options.block.is_some() || options.split == Split::Blocks).then_some(Target::Cuda);
        let target = self.placement.target.or(implied);
        options.target = target.unwrap_or_default();
        let is_file = self.wires && network::is_network(path);
        Ok(Request {
            format,
            origin: path.file_name().unwrap_or_default().to_string_lossy().into(),
            title: self.title.clone(),
            options,
            split: target.is_some_and(|target| target != Target::Interp),
            wires: self.wires,
            network: is_file.then(|| network::read(path, self.choice.numbering.base())).transpose()?,
            base: self.choice.numbering.base(),
            refute: self.counterexample.then(|| self.selection.claim()),
        })
    }

    fn format(&self) -> Result<Format> {
        match (self.format, self.output.as_deref().filter(|path| Path::extension(path).is_some())) {
            (Some(format), _) => Ok(format),
            (None, None) => Ok(Format::Svg),
            (None, Some(path)) => Format::of_path(path).ok_or_else(|| {
                Error::Usage(format!(
                    "{}: a drawing is .svg, .html, .dot or .tex; or give --format",
                    path.display()
                ))
            }),
        }
    }
}
