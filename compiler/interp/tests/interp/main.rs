//! The interpreter, from source text.

mod calls;
mod corpus;
mod views;

use std::fs;
use std::path::{Path, PathBuf};

use dda_lang::hir::{ComputeId, DdaId};
use dda_lang::{Item, Module, Root};
use dda_syntax::{Diagnostic, Sources};

struct Loaded {
    module: Module,
    sources: Sources,
}

impl Loaded {
    /// Loads a file under `tests/programs`.
    fn file(path: impl Into<PathBuf>) -> Loaded {
        Loaded::new(path.into(), "")
    }

    /// Loads text as if it were a file in `tests/programs/language`.
    fn text(text: &str) -> Loaded {
        Loaded::new(INLINE.into(), text)
    }

    fn new(root: PathBuf, inline: &str) -> Loaded {
        let mut sources = Sources::new();
        let read = |path: &Path| match path == Path::new(INLINE) {
            true => Ok(inline.into()),
            false => fs::read_to_string(programs().join(path)),
        };
        match dda_lang::load(Root::File(root), &[], &read, &mut sources) {
            Ok(module) => Loaded { module, sources },
            Err(errors) => {
                panic!("{}", errors.iter().map(|error| sources.render(error, false)).collect::<String>())
            }
        }
    }

    fn render(&self, error: &Diagnostic) -> String {
        self.sources.render(error, false)
    }

    fn compute(&self, name: &str) -> ComputeId {
        let Item::Compute(id) = self.module.names[name] else { panic!("`{name}` is not a computation") };
        id
    }

    fn dda(&self, name: &str) -> DdaId {
        let Item::Dda(id) = self.module.names[name] else { panic!("`{name}` is not a DDA") };
        id
    }
}

const INLINE: &str = "language/inline.dda";

fn programs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/programs")
}
