//! Loading a program, and finding its items by name.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dda_interp::{Interp, Value};
use dda_lang::hir::{Body, ComputeId, DdaId, EmbedId, Type};
use dda_lang::{Item, Module, Root, Snippet};
use dda_syntax::{Diagnostic, Sources};
use itertools::Itertools;

use crate::error::{quoted, unknown};
use crate::network::{self, Base};
use crate::source::read_text;
use crate::{Computation, Diagnostics, Error, Result};

/// A program that has been parsed and type-checked, with all that it uses.
#[derive(Clone)]
pub struct Program {
    root: Root,
    files: Arc<Files>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) module: Module,
}

impl Program {
    /// Loads a `.dda` file, a standard module such as `std::bitonic`, or a comparator-network file.
    pub fn load(path: impl AsRef<Path>) -> Result<Program> {
        Program::load_numbered(path, Base::Zero)
    }

    /// Like [`Program::load`], where the wires of every network file count from `base`.
    pub fn load_numbered(path: impl AsRef<Path>, base: Base) -> Result<Program> {
        let path = path.as_ref();
        let root = match path.to_str().filter(|name| name.starts_with("std::")) {
            Some(name) => Root::Std(name.into()),
            None if network::is_network(path) => Root::Network(path.into()),
            None => Root::File(path.into()),
        };
        Program::check(root, Arc::new(Files { base, ..Files::default() }), &[])
    }

    /// What the user should be told of the files that were read.
    pub fn notes(&self) -> Vec<String> {
        lock(&self.files.notes).clone()
    }

    /// Loads source text, as if it were the file at `path`.
    pub fn from_source(path: impl Into<PathBuf>, source: &str) -> Result<Program> {
        let path = path.into();
        Program::from_sources(&path, HashMap::from([(path.clone(), source.into())]))
    }

    /// Loads the `.dda` file at `path`, where `texts` stand in for the files at their paths.
    pub fn from_sources(path: &Path, texts: HashMap<PathBuf, String>) -> Result<Program> {
        let files = Files { texts: Mutex::new(texts), ..Files::default() };
        Program::check(Root::File(path.into()), Arc::new(files), &[])
    }

    /// The names of the computations that the root file declares or uses.
    pub fn computations(&self) -> impl Iterator<Item = &str> + Clone {
        let computations = self.module.names.iter().filter(|(_, item)| matches!(item, Item::Compute(_)));
        computations.map(|(name, _)| name.as_str())
    }

    /// The computation of this name; with none, the file's `main` or its only computation, or a standard
    /// module's first.
    pub fn computation(&self, name: Option<&str>) -> Result<Computation<'_>> {
        let visible = (self.module.names.iter()).filter_map(|(name, item)| match item {
            Item::Compute(id) => Some((name.as_str(), *id)),
            _ => None,
        });
        let visible = visible.collect_vec();
        let named = |name: &str| visible.iter().find(|(other, _)| *other == name);
        let names = || self.computations();
        let found = match name {
            Some(name) => named(name).ok_or_else(|| unknown("the program", "computation", name, names())),
            None if visible.is_empty() => Err(Error::Usage("the program has no computation".into())),
            None => {
                let declared =
                    visible.iter().filter(|(_, id)| self.module.items.contains(&Item::Compute(*id)));
                let only = match self.root {
                    Root::Std(_) => declared.min_by_key(|(_, id)| id.0),
                    _ => declared.exactly_one().ok().or(visible.iter().exactly_one().ok()),
                };
                named("main").or(only).ok_or_else(|| {
                    Error::Usage(format!(
                        "choose one of the program's computations with -e: {}",
                        quoted(names())
                    ))
                })
            }
        };
        Ok(Computation::new(self, found?.1))
    }

    /// The embedding of this name that a computation can use: one of its DDA, or any for a pipeline.
    /// With no computation, any of the program's.
    pub(crate) fn embedding(&self, name: &str, compute: Option<ComputeId>) -> Result<EmbedId> {
        let hir = &self.module.program;
        let (owner, ddas) = match compute.map(|id| &hir[id].body) {
            Some(Body::On(on)) => (format!("`{}`", hir[on.dda].header.name), on.dda.0..on.dda.0 + 1),
            _ => ("the program".into(), 0..hir.ddas.len()),
        };
        let usable = ddas.flat_map(|dda| self.module.embeddings(DdaId(dda))).collect_vec();
        let named = usable.iter().filter(|(other, _)| *other == name).map(|(_, id)| *id);
        let found = named.max_by_key(|id| self.module.names.get(name) == Some(&Item::Embed(*id)));
        found.ok_or_else(|| unknown(&owner, "embedding", name, usable.iter().map(|(name, _)| *name).unique()))
    }

    /// The same program, with expressions checked in its root file's scope.
    pub(crate) fn with_snippets(&self, snippets: &[Snippet]) -> Result<Program> {
        Program::check(self.root.clone(), self.files.clone(), snippets)
    }

    /// The value that `--arg name=text` gives a parameter of this type.
    pub(crate) fn argument(&self, name: &str, text: &str, ty: &Type) -> Result<Value> {
        let snippet =
            Snippet { name: format!("--arg {name}"), text: text.into(), expected: Some(ty.clone()) };
        let program = self.with_snippets(&[snippet])?;
        let value = Interp::new(&program.module.program).eval(program.module.snippets[0], None);
        value.map_err(|error| program.error(error))
    }

    pub(crate) fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::Program(Diagnostics { list: vec![diagnostic], sources: self.sources.clone() })
    }

    fn check(root: Root, files: Arc<Files>, snippets: &[Snippet]) -> Result<Program> {
        let mut sources = Sources::new();
        let checked = dda_lang::load(root.clone(), snippets, &*files, &mut sources);
        let sources = Arc::new(sources);
        match checked {
            Ok(module) => Ok(Program { root, files, sources, module }),
            Err(list) => Err(Error::Program(Diagnostics { list, sources })),
        }
    }
}

/// The program with no items, in which expressions see the built-ins alone.
impl Default for Program {
    fn default() -> Self {
        Program {
            root: Root::Empty,
            files: Arc::default(),
            sources: Arc::default(),
            module: Module::default(),
        }
    }
}

/// Reads each file once, so that every check of a program sees the same text, even from a pipe.
#[derive(Default)]
struct Files {
    texts: Mutex<HashMap<PathBuf, String>>,
    /// The source text of each network.
    networks: Mutex<HashMap<PathBuf, String>>,
    base: Base,
    notes: Mutex<Vec<String>>,
}

impl dda_lang::Files for Files {
    fn read(&self, path: &Path) -> io::Result<String> {
        let mut texts = lock(&self.texts);
        if !texts.contains_key(path) {
            texts.insert(path.into(), read_text(File::open(path)?)?);
        }
        Ok(texts[path].clone())
    }

    fn network(&self, path: &Path) -> Result<String, String> {
        let mut networks = lock(&self.networks);
        if !networks.contains_key(path) {
            let network = network::parse(path, self.base)?;
            lock(&self.notes).extend(network::note(&network, path, self.base));
            networks.insert(path.into(), network::source(&network, path));
        }
        Ok(networks[path].clone())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
