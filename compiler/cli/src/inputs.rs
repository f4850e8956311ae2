//! The data files that a command is given.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use dda::data::{Element, Input, is_text, standard_stream};
use dda::{Computation, Error, Result, Scalar, Tensor};
use itertools::Itertools;

use crate::terminal;

#[derive(Args)]
pub struct Inputs {
    /// .npy, .bin or text files, in parameter order; `-` for standard input
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// The shape of every .bin input, or of each in turn; with no .bin input, of the text
    #[arg(long = "shape", value_name = "ROWS,COLUMNS", value_parser = shape)]
    pub shapes: Vec<Shape>,

    #[command(flatten)]
    pub columns: Columns,
}

#[derive(Args, Clone)]
pub struct Columns {
    /// Reads only this column of every text input, or of each in turn
    #[arg(id = "columns", long = "column", value_name = "NAME")]
    names: Vec<String>,
}

#[derive(Clone)]
pub struct Shape(pub Vec<usize>);

impl Inputs {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// With no file named, reads standard input.
    pub fn read(&self, computation: &mut Computation) -> Result<Vec<Tensor>> {
        self.read_with(computation, |path, column| Ok(Input::open(path, column)?), Input::into_tensor)
    }

    /// The same, with a way to open each file, and one to take it as a type, a rank and a shape.
    pub fn read_with<T>(
        &self,
        computation: &mut Computation,
        open: impl Fn(&Path, Option<&str>) -> Result<Input>,
        take: impl Fn(Input, Scalar, usize, Option<&[usize]>) -> Result<T, dda::data::Error>,
    ) -> Result<Vec<T>> {
        let mut paths = self.inputs.clone();
        if paths.is_empty() && computation.takes_input() {
            paths.push(standard_stream());
        }
        match paths.iter().filter(|path| **path == standard_stream()).count() {
            2.. => return Err(Error::Usage("standard input can be only one of the inputs".into())),
            1 if io::stdin().is_terminal() => terminal::tell("Type the numbers, then Ctrl-D."),
            _ => {}
        }
        let inputs = self.columns.open(&paths, open)?;
        inputs.iter().filter_map(Input::note).unique().for_each(terminal::note);

        let elements: Vec<Element> = inputs.iter().map(Input::element).collect();
        let (slots, shapes) = (computation.settle(&elements)?, self.shapes(&elements)?);
        let each = inputs.into_iter().zip(slots).zip(shapes);
        each.map(|((input, slot), shape)| Ok(take(input, slot.scalar, slot.rank, shape)?)).collect()
    }

    /// The shape that is given to each input.
    fn shapes(&self, elements: &[Element]) -> Result<Vec<Option<&[usize]>>> {
        let takes_shape = |element: &Element| match element {
            Element::Unknown => true,
            Element::Spelled(_) => !elements.contains(&Element::Unknown),
            Element::Stated(_) => false,
        };
        let shapes =
            deal("--shape", ".bin and text", &self.shapes, &elements.iter().map(takes_shape).collect_vec())?;
        Ok(shapes.into_iter().map(|shape| Some(&*shape?.0)).collect())
    }
}

impl Columns {
    /// Opens each file. A lone table gives an input for each column that is named.
    fn open(
        &self,
        paths: &[PathBuf],
        open: impl Fn(&Path, Option<&str>) -> Result<Input>,
    ) -> Result<Vec<Input>> {
        let is_lone = paths.iter().filter(|path| is_text(path)).count() == 1;
        let (first, more) = self.names.split_at(self.names.len().min(if is_lone { 1 } else { usize::MAX }));
        let mut inputs = Vec::new();
        for (path, column) in paths.iter().zip(share(first, paths)?) {
            let input = open(path, column)?;
            let more = more.iter().filter(|_| is_text(path)).map(|name| input.beside(named(name)));
            let more: Vec<Input> = more.try_collect()?;
            inputs.push(input);
            inputs.extend(more);
        }
        Ok(inputs)
    }

    /// The column of each file.
    pub fn of(&self, paths: &[PathBuf]) -> Result<Vec<Option<&str>>> {
        share(&self.names, paths)
    }
}

fn share<'a>(names: &'a [String], paths: &[PathBuf]) -> Result<Vec<Option<&'a str>>> {
    let takes = paths.iter().map(|path| is_text(path)).collect_vec();
    let shared = deal("--column", "text", names, &takes)?;
    Ok(shared.into_iter().map(|name| named(name?)).collect())
}

/// An empty name stands for the whole file.
fn named(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}

/// Gives an option's one value to every input that `takes` it, or its values to each in turn.
fn deal<'a, T>(option: &str, kind: &str, values: &'a [T], takes: &[bool]) -> Result<Vec<Option<&'a T>>> {
    let (given, takers) = (values.len(), takes.iter().filter(|&&takes| takes).count());
    if given > 0 && takers == 0 {
        return Err(Error::Usage(format!("{option} is for {kind} inputs, and there are none")));
    }
    if given > 1 && given != takers {
        return Err(Error::Usage(format!(
            "{option} is given {given} times; give it once, or for each of {takers}"
        )));
    }
    let mut values = values.iter().cycle();
    Ok(takes.iter().map(|&takes| if takes { values.next() } else { None }).collect())
}

/// Reads `4,8`, `4x8` or `(4, 8)`.
pub fn shape(text: &str) -> Result<Shape, &'static str> {
    let axes = text.trim_matches(['(', ')', '[', ']', ' ']).split_terminator([',', 'x']);
    let axes = axes.map(|axis| axis.trim().parse().map_err(|_| "expected lengths, as in 1000,256"));
    axes.collect::<Result<_, _>>().map(Shape)
}
