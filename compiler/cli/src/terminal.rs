//! Standard output and standard error. A reader that has gone away is no error.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dda::data::{self, Problem};
use dda::{Error, Result, Tensor};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

static MUTED: AtomicBool = AtomicBool::new(false);

/// Drops all messages from now on, or stops doing so. Of the ranks of a job, only one speaks.
pub fn mute(muted: bool) {
    MUTED.store(muted, Ordering::Relaxed);
}

/// Prints lines on standard output.
pub fn print(text: impl Display) -> Result<()> {
    if MUTED.load(Ordering::Relaxed) {
        return Ok(());
    }
    match writeln!(io::stdout(), "{}", text.to_string().trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Data(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes text to a file, whole or not at all, or else prints it.
pub fn deliver(path: Option<&Path>, text: &str) -> Result<()> {
    delivered(data::write_file(path.unwrap_or(&data::standard_stream()), text))
}

/// Writes tensors to their files, all or none.
pub fn deliver_tensors<'a>(outputs: impl IntoIterator<Item = (&'a Path, &'a Tensor)>) -> Result<()> {
    delivered(data::write_all(outputs))
}

pub fn delivered(written: Result<(), data::Error>) -> Result<()> {
    match written {
        Err(data::Error { problem: Problem::Io(error), .. }) if error.kind() == ErrorKind::BrokenPipe => {
            Ok(())
        }
        written => Ok(written?),
    }
}

/// Prints a line on standard error, whose failure there is nowhere to report.
pub fn tell(text: impl Display) {
    if !MUTED.load(Ordering::Relaxed) {
        writeln!(io::stderr(), "{text}").ok();
    }
}

pub fn note(text: impl Display) {
    tell(format_args!("note: {text}"));
}

/// A bar on standard error, if that is a terminal. It is wiped when it is dropped.
pub fn progress(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>3} [{bar:24}] {pos}/{len} {wide_msg}");
    let bar =
        ProgressBar::new(length as u64).with_style(style.expect("a valid template").progress_chars("=> "));
    bar.enable_steady_tick(Duration::from_millis(500));
    bar
}

pub fn report(error: &Error) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
    match error {
        Error::Program(diagnostics) => {
            tell(diagnostics.render(colour));
            let commands = diagnostics.list.iter().map(|error| format!("`dda explain {}`", error.code));
            tell(format_args!("For an example, run {}.", commands.unique().format(" or ")));
        }
        _ => tell(format_args!("error: {error}")),
    }
}
