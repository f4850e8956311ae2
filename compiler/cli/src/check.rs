//! `dda check`

use clap::Args;
use dda::Result;
use dda::check::Request;

use crate::options::Choice;
use crate::terminal;

/// Checks types, then axioms, cycles, embeddings and indices, at the -D sizes or else at small ones
#[derive(Args)]
#[command(mut_arg("entry", |arg| arg.help("One computation, DDA, STA or embedding [default: all]")))]
#[command(after_help = "\
Examples:
  dda check program.dda
  dda check std::bitonic -e Bitonic -D h=28
  dda check std::transposition -D n=1..=32")]
pub struct Check {
    #[command(flatten)]
    choice: Choice,

    /// Checks this embedding alone [default: all that the file declares]
    #[arg(long, value_name = "NAME")]
    embed: Option<String>,
}

impl Check {
    pub fn execute(self) -> Result<()> {
        let Choice { entry, args, .. } = &self.choice;
        let request = Request {
            entry: entry.as_deref(),
            embed: self.embed.as_deref(),
            cases: self.choice.cases()?,
            types: self.choice.types().collect(),
            args: args.iter().map(|(name, expression)| (name.as_str(), expression.as_str())).collect(),
        };
        let report = self.choice.load()?.survey(&request)?;
        terminal::print(&report)?;
        report.refutations.map_or(Ok(()), Err)
    }
}
