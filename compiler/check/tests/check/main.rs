//! The checker, from source text.

mod axioms;
mod computations;
mod embeddings;
mod mutation;

use std::path::Path;

use dda_check::{Checker, Effort, Failure, Figures, Outcome, Proof};
use dda_interp::{Graph, Interp, Value};
use dda_lang::{Item, Module, Root};
use dda_syntax::Sources;

/// No point is ever visited, but for the replay of a witness.
const SYMBOLIC: Effort = Effort { small: 0, most_visited: 0, evaluations: 0, ..Effort::THOROUGH };
const VISITING: Effort = Effort { small: 1 << 16, most_visited: 1 << 16, cases: 0, nodes: 0, evaluations: 0 };

struct Loaded {
    module: Module,
    sources: Sources,
}

impl Loaded {
    fn new(text: &str) -> Loaded {
        Loaded::try_new(text).unwrap_or_else(|errors| panic!("{errors}"))
    }

    fn try_new(text: &str) -> Result<Loaded, String> {
        let mut sources = Sources::new();
        match dda_lang::load(Root::File("test.dda".into()), &[], &|_: &Path| Ok(text.into()), &mut sources) {
            Ok(module) => Ok(Loaded { module, sources }),
            Err(errors) => Err(errors.iter().map(|error| sources.render(error, false)).collect()),
        }
    }

    fn on<T>(
        &self,
        name: &str,
        sizes: &[i64],
        effort: Effort,
        check: impl for<'p> FnOnce(&Checker<'p>, &'p Graph<'p>) -> Outcome<T>,
    ) -> Outcome<T> {
        let (interp, Item::Dda(id)) = (Interp::new(&self.module.program), self.module.names[name]) else {
            panic!("`{name}` is not a DDA")
        };
        let graph = interp.dda(id, sizes.iter().copied().map(Value::Int).collect())?;
        check(&Checker { interp: &interp, effort }, &graph)
    }

    fn axioms(&self, name: &str, sizes: &[i64], effort: Effort) -> Outcome<Proof> {
        self.on(name, sizes, effort, |checker, graph| checker.axioms(graph))
    }

    fn acyclic(&self, name: &str, sizes: &[i64], effort: Effort) -> Outcome<Proof> {
        self.on(name, sizes, effort, |checker, graph| checker.acyclic(graph))
    }

    fn embedding(&self, name: &str, sizes: &[i64], effort: Effort) -> Outcome<(Proof, Figures)> {
        let Item::Embed(id) = self.module.names[name] else { panic!("`{name}` is not an embedding") };
        let interp = Interp::new(&self.module.program);
        let (checker, args) =
            (Checker { interp: &interp, effort }, Vec::from_iter(sizes.iter().copied().map(Value::Int)));
        let graph = checker.embedded(id, &args)?;
        checker.embedding(id, &graph, &interp.embedding(id, &graph, &[])?)
    }

    /// The diagnostic of a refutation, or the reason why a claim is unknown.
    #[track_caller]
    fn failure<T: std::fmt::Debug>(&self, outcome: Outcome<T>) -> String {
        match outcome.unwrap_err() {
            Failure::Refuted(error) => self.sources.render(&error, false),
            Failure::Unknown(why) => format!("unknown: {why}\n"),
        }
    }
}

fn library(module: &str) -> &'static str {
    dda_stdlib::source(module).unwrap()
}

/// A module of the library, with the first `old` replaced.
fn altered(module: &str, old: &str, new: &str) -> Loaded {
    assert!(library(module).contains(old), "{old}");
    Loaded::new(&library(module).replacen(old, new, 1))
}
