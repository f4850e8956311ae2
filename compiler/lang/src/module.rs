//! What [`load`](crate::load) takes and gives.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::hir::{
    ComputeId, ConstId, DdaId, Definition, EmbedId, EnumId, FnId, Header, Program, StaId, TestId, Type,
};

/// A checked program, seen from its root file.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub program: Program,
    /// The items that the root file declares, in order.
    pub items: Vec<Item>,
    /// The names visible in the root file: its own items and its imports.
    pub names: BTreeMap<String, Item>,
    /// The root file's `test` items, in order.
    pub tests: Vec<TestId>,
    /// One for each [`Snippet`], in order. The body may have any type.
    pub snippets: Vec<TestId>,
}

impl Module {
    /// The embeddings of a DDA, by name: those visible in the root file, then those that the DDA brings
    /// from its own file.
    pub fn embeddings(&self, dda: DdaId) -> Vec<(&str, EmbedId)> {
        let named = self.names.iter().filter_map(|(name, item)| match item {
            Item::Embed(id) => Some((name.as_str(), *id)),
            _ => None,
        });
        let brought = (self.program.embeds.iter().enumerate())
            .filter(|(_, embed)| embed.header.span.file == self.program[dda].header.span.file)
            .map(|(index, embed)| (embed.header.name.as_str(), EmbedId(index)));
        let mut found: Vec<(&str, EmbedId)> = Vec::new();
        for (name, id) in named.chain(brought) {
            if self.program[id].dda == dda && found.iter().all(|other| other.0 != name && other.1 != id) {
                found.push((name, id));
            }
        }
        found
    }
}

/// An item that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    Enum(EnumId),
    Const(ConstId),
    Fn(FnId),
    Dda(DdaId),
    Compute(ComputeId),
    Sta(StaId),
    Embed(EmbedId),
}

impl Item {
    pub fn header(self, program: &Program) -> &Header {
        match self {
            Item::Enum(id) => &program[id].header,
            Item::Const(id) => &program[id].header,
            Item::Fn(id) => &program[id].header,
            Item::Dda(id) => &program[id].header,
            Item::Compute(id) => &program[id].header,
            Item::Sta(id) => &program[id].header,
            Item::Embed(id) => &program[id].header,
        }
    }

    /// Its kind, as a message says it: "a function".
    pub fn kind(self) -> &'static str {
        match self {
            Item::Enum(_) => "an enum",
            Item::Const(_) => "a constant",
            Item::Fn(_) => "a function",
            Item::Dda(_) => "a DDA",
            Item::Compute(_) => "a computation",
            Item::Sta(_) => "an STA",
            Item::Embed(_) => "an embedding",
        }
    }
}

impl Program {
    /// The named items that hold expressions.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (Item, &dyn Definition)> {
        fn all<D: Definition>(
            items: &[D],
            id: fn(usize) -> Item,
        ) -> impl Iterator<Item = (Item, &dyn Definition)> {
            items.iter().enumerate().map(move |(index, item)| (id(index), item as &dyn Definition))
        }
        all(&self.consts, |n| Item::Const(ConstId(n)))
            .chain(all(&self.fns, |n| Item::Fn(FnId(n))))
            .chain(all(&self.ddas, |n| Item::Dda(DdaId(n))))
            .chain(all(&self.computes, |n| Item::Compute(ComputeId(n))))
            .chain(all(&self.stas, |n| Item::Sta(StaId(n))))
            .chain(all(&self.embeds, |n| Item::Embed(EmbedId(n))))
    }
}

/// Where source text comes from. A path is formed from that of the file that names it.
pub trait Files {
    fn read(&self, path: &Path) -> io::Result<String>;

    /// For `use "file" as name;`: a comparator-network file as source text that declares the computation
    /// `apply`, or what is wrong with the file.
    fn network(&self, path: &Path) -> Result<String, String>;
}

/// A function that reads source files serves a program that uses no network file.
impl<F: Fn(&Path) -> io::Result<String>> Files for F {
    fn read(&self, path: &Path) -> io::Result<String> {
        self(path)
    }

    fn network(&self, _: &Path) -> Result<String, String> {
        Err("only source files can be read here".into())
    }
}

/// The file that a program starts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    File(PathBuf),
    /// A module of the standard library: `bitonic`, with or without `std::`.
    Std(String),
    /// A comparator-network file, read by [`Files::network`].
    Network(PathBuf),
    /// No items: snippets see the built-ins alone.
    Empty,
}

/// An expression to check in the root file's scope. It may call computations, or be a function's name.
#[derive(Clone, Debug)]
pub struct Snippet {
    /// Stands for a file name in diagnostics.
    pub name: String,
    pub text: String,
    /// Each [`Type::Param`] in it stands for a type to be inferred. Ids are the same in every load of
    /// the same files.
    pub expected: Option<Type>,
}
