//! `dda export`

use std::path::{Path, PathBuf};

use clap::Args;
use dda::network::{self, Format, Network};
use dda::verify::Wiring;
use dda::{Error, Result};
use itertools::Itertools;

use crate::options::{Choice, one_of};
use crate::terminal;

/// Writes a computation's comparators as a network file
#[derive(Args)]
#[command(after_help = "\
Examples:
  dda export std::bitonic -D h=4 -o bitonic.json
  dda export bitonic.json --format tuples")]
pub struct Export {
    #[command(flatten)]
    choice: Choice,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "NETWORK")]
    output: Option<PathBuf>,

    /// The format [default: that of the extension, .json, .cn, .sn or .txt; with none, json]
    #[arg(long, value_parser = one_of(Format::ALL, Format::name))]
    format: Option<Format>,
}

impl Export {
    pub fn execute(self) -> Result<()> {
        let format = self.format()?;
        let text = self.network()?.write(format, self.choice.numbering.base()).ok_or_else(|| {
            Error::Usage(format!(
                "the last wire is idle, which {} cannot show; use json or sn",
                format.name()
            ))
        })?;
        terminal::deliver(self.output.as_deref(), &text)
    }

    fn format(&self) -> Result<Format> {
        match (self.format, self.output.as_deref().and_then(Path::extension)) {
            (Some(format), _) => Ok(format),
            (None, None) => Ok(Format::Json),
            (None, Some(extension)) => extension.to_str().and_then(Format::of_extension).ok_or_else(|| {
                Error::Usage(format!("no format has the extension .{}; give --format", extension.display()))
            }),
        }
    }

    fn network(&self) -> Result<Network> {
        // A file's own comparators are kept as they face.
        if network::is_network(&self.choice.program) {
            return self.choice.numbering.read(&self.choice.program);
        }
        let Wiring { network, inputs, outputs } = self.choice.of(&self.choice.load()?)?.network()?;
        for (wires, what) in [(inputs, "the keys enter"), (outputs, "the result is")] {
            if !wires.iter().copied().eq(0..network.wires) {
                let wires = wires.iter().map(|wire| wire + self.choice.numbering.base() as usize);
                terminal::note(format_args!("{what} on these wires: {}", wires.format(" ")));
            }
        }
        Ok(network)
    }
}
