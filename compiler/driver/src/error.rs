//! What can go wrong, by whose fault it is.

use std::fmt;
use std::sync::Arc;

use dda_abi::{RunError, Scalar};
use dda_syntax::{Diagnostic, Sources};
use itertools::Itertools;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program is wrong, raised an error as it ran, or is past a stated limit.
    #[error("{0}")]
    Program(Diagnostics),
    /// The data is wrong, or too large for this machine.
    #[error("{0}")]
    Data(String),
    /// The request is wrong: a name that the program does not have, or an option that cannot be met.
    #[error("{0}")]
    Usage(String),
    /// The target cannot run here, as when there is no GPU.
    #[error("{0}")]
    Unavailable(String),
    /// The compiler is at fault.
    #[error("{0}\nThis is a bug in dda, and not in your program.")]
    Bug(String),
}

impl From<dda_data::Error> for Error {
    fn from(error: dda_data::Error) -> Self {
        Error::Data(error.to_string())
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::HostMemory { .. } | RunError::DeviceMemory { .. } | RunError::Failed(_) => {
                Error::Data(error.to_string())
            }
            RunError::Unavailable(why) => Error::Unavailable(why),
            RunError::Fault(_) => Error::Bug(format!("{error}, which nothing explains")),
        }
    }
}

/// Errors in a program, with the text that they point into.
#[derive(Debug)]
pub struct Diagnostics {
    pub list: Vec<Diagnostic>,
    pub(crate) sources: Arc<Sources>,
}

impl Diagnostics {
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The errors as a terminal shows them.
    pub fn render(&self, colour: bool) -> String {
        self.list.iter().map(|error| self.sources.render(error, colour)).join("\n").trim_end().into()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// Says that `owner` has no `kind` of thing called `name`, and which it has.
pub(crate) fn unknown<'a>(
    owner: &str,
    kind: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Error {
    let known = match quoted(known) {
        list if list.is_empty() => "none".into(),
        list => list,
    };
    Error::Usage(format!("{owner} has no {kind} `{name}`; it has {known}"))
}

pub(crate) fn given_twice(name: &str) -> Error {
    Error::Usage(format!("`{name}` is given twice"))
}

pub(crate) fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).join(", ")
}

/// The types and shapes of tensors, as messages show them.
pub(crate) fn show_forms(forms: &[(Scalar, Vec<usize>)]) -> String {
    forms.iter().map(|(scalar, shape)| format!("{scalar} {shape:?}")).join(", ")
}

/// Such as `1 key` or `2 keys`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
