//! Checks a program's DDAs, embeddings and computations, at given sizes or at a spread of small ones.

mod quick;
mod report;
mod sizes;

pub use dda_check::{Figures, Proof};
pub use report::{Claim, Entry, Report, Verdict};

use std::collections::HashSet;

use dda_analysis::instance::Stage;
use dda_check::{Checker, Effort, Failure, Outcome};
use dda_interp::{Graph, Interp, Value};
use dda_lang::Item;
use dda_lang::hir::{ComputeId, DdaId, EmbedId, LocalId, Type};
use itertools::Itertools;

use crate::error::unknown;
use crate::{Computation, Diagnostics, Error, Program, Result};

/// What to check. A size, a type or an argument applies to every item that has a parameter of its name.
#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    /// One computation, DDA, STA or embedding, in place of all that the root file declares.
    pub entry: Option<&'a str>,
    /// One embedding, in place of all that the root file declares.
    pub embed: Option<&'a str>,
    /// Settings of sizes, each with the same names. The other sizes get a spread of small values.
    pub cases: Vec<Vec<(&'a str, i64)>>,
    /// With no name, a type is for each computation's only type parameter.
    pub types: Vec<(Option<&'a str>, &'a str)>,
    pub args: Vec<(&'a str, &'a str)>,
}

impl Program {
    /// Each item is checked at rising sizes, until something about it is refuted.
    pub fn survey(&self, request: &Request) -> Result<Report> {
        let interp = Interp::new(&self.module.program);
        let checkable = |item: &Item| !matches!(item, Item::Enum(_) | Item::Const(_) | Item::Fn(_));
        let declared = self.module.items.iter().copied().filter(checkable);
        let mut items = match request.entry {
            None => declared.clone().collect_vec(),
            Some(name) => {
                let visible = self.module.names.iter().filter(|(_, item)| checkable(item));
                let found = self.module.names.get(name).copied().filter(checkable);
                let names = visible.map(|(name, _)| name.as_str());
                vec![found.ok_or_else(|| unknown("the program", "item to check called", name, names))?]
            }
        };
        let embeds = match request.embed {
            None => {
                let wanted =
                    if let [Item::Embed(_)] = items[..] { items.clone() } else { declared.collect() };
                wanted
                    .into_iter()
                    .filter_map(|item| if let Item::Embed(id) = item { Some(id) } else { None })
                    .collect()
            }
            Some(name) => {
                let id = self.embedding(name, None)?;
                items.retain(|item| !matches!(item, Item::Embed(_)));
                items.push(Item::Embed(id));
                vec![id]
            }
        };
        items.sort();

        let mut survey = Survey {
            program: self,
            interp: &interp,
            request,
            embeds,
            seen: HashSet::new(),
            refuted: HashSet::new(),
            entries: Vec::new(),
            errors: Vec::new(),
        };
        survey.expect_names(&items)?;
        survey.items(&items)?;
        let Survey { entries, errors, .. } = survey;
        let refutations = errors.into_iter().map(|error| self.error(error)).reduce(merge);
        Ok(Report { entries, refutations })
    }
}

fn merge(first: Error, second: Error) -> Error {
    match (first, second) {
        (Error::Program(first), Error::Program(second)) => {
            Error::Program(Diagnostics { list: [first.list, second.list].concat(), ..first })
        }
        (first, _) => first,
    }
}

struct Survey<'a> {
    program: &'a Program,
    interp: &'a Interp<'a>,
    request: &'a Request<'a>,
    /// The embeddings that are checked with each instance of their DDA.
    embeds: Vec<EmbedId>,
    /// Each item that has been checked, with its arguments.
    seen: HashSet<(Item, Vec<Value>)>,
    refuted: HashSet<Item>,
    entries: Vec<Entry>,
    errors: Vec<dda_syntax::Diagnostic>,
}

impl<'a> Survey<'a> {
    /// Checks an item at one setting of its parameters. An error means that it does not admit them.
    fn instance(&mut self, item: Item, values: &[Option<Value>]) -> Result<()> {
        let (interp, program) = (self.interp, self.program);
        let blame = |error| program.error(error);
        let args = || values.iter().flatten().cloned().collect_vec();
        match item {
            Item::Compute(id) => self.computation(id, values)?,
            Item::Dda(id) => self.dda(id, args())?,
            Item::Sta(id) => {
                interp.sta(id, args()).map_err(blame)?;
                let outcome = self.checker().links(id, &args());
                self.record(item, &args(), Claim::Links, outcome.map(|proof| (proof, None)));
            }
            Item::Embed(id) => {
                let graph = self.checker().embedded(id, &args()).map_err(blame)?;
                interp.embedding(id, &graph, values).map_err(blame)?;
                self.dda(graph.id(), graph.args().to_vec())?;
                self.embedding(id, &graph, values);
            }
            Item::Enum(_) | Item::Const(_) | Item::Fn(_) => {}
        }
        Ok(())
    }

    fn dda(&mut self, id: DdaId, args: Vec<Value>) -> Result<()> {
        let graph = self.interp.dda(id, args.clone()).map_err(|error| self.program.error(error))?;
        let item = Item::Dda(id);
        if self.is_new(item, &args) {
            self.record(item, &args, Claim::Axioms, self.checker().axioms(&graph).map(|proof| (proof, None)));
            if !self.refuted.contains(&item) {
                self.record(
                    item,
                    &args,
                    Claim::NoCycle,
                    self.checker().acyclic(&graph).map(|proof| (proof, None)),
                );
            }
            self.embeds.clone().into_iter().for_each(|embed| self.embedding(embed, &graph, &[]));
        }
        Ok(())
    }

    /// Checks an embedding, if it applies to this DDA.
    fn embedding(&mut self, id: EmbedId, graph: &Graph, given: &[Option<Value>]) {
        if let Ok(embedding) = self.interp.embedding(id, graph, given)
            && !self.refuted.contains(&Item::Dda(graph.id()))
            && self.is_new(Item::Embed(id), embedding.args())
        {
            let outcome = self.checker().embedding(id, graph, &embedding);
            let outcome = outcome.map(|(proof, figures)| (proof, Some(figures)));
            self.record(Item::Embed(id), embedding.args(), Claim::Valid, outcome);
        }
    }

    fn computation(&mut self, id: ComputeId, sizes: &[Option<Value>]) -> Result<()> {
        let (item, mut computation) = (Item::Compute(id), Computation::new(self.program, id));
        let signature = &self.interp.program()[id].signature;
        for (param, size) in self.params(item).into_iter().zip(sizes) {
            if let Some(Value::Int(size)) = size {
                computation.set_size(self.name(item, param), *size)?;
            }
        }
        for &(name, ty) in &self.request.types {
            if name
                .map_or(signature.types.len() == 1, |name| signature.types.iter().any(|ty| ty.name == name))
            {
                computation.set_type(name, ty)?;
            }
        }
        for &(name, expression) in &self.request.args {
            if signature.params.iter().any(|param| self.name(item, param.local) == name) {
                computation.set_arg(name, expression)?;
            }
        }
        let (task, _) = computation.without_data()?;
        let sizes = task.call.sizes.iter().copied().map(Value::Int).collect_vec();
        let instance = match dda_analysis::Instance::new(self.interp, self.interp.program(), &task.call) {
            // A pipeline admits only the sizes that the computations which it calls do.
            Err(error) if ["size", "condition"].contains(&error.code) => {
                return Err(self.program.error(error));
            }
            instance => instance,
        };
        let direct = self.interp.dda_of(&task.call).map(|graph| (graph.id(), graph.args().to_vec()));
        let called = instance.iter().flat_map(|instance| &instance.stages).filter_map(|stage| match stage {
            Stage::Dda(on) => Some((on.dda, on.args.clone())),
            Stage::Array(_) => None,
        });
        for (dda, args) in direct.into_iter().chain(called).collect_vec() {
            self.dda(dda, args)?;
            if self.refuted.contains(&Item::Dda(dda)) {
                self.refuted.insert(item);
            }
        }
        if self.is_new(item, &sizes) {
            let outcome =
                instance.map_err(Failure::from).and_then(|it| self.checker().computation(&task.call, it));
            self.record(item, &sizes, Claim::NoError, outcome.map(|proof| (proof, None)));
        }
        Ok(())
    }

    fn is_new(&mut self, item: Item, args: &[Value]) -> bool {
        !self.refuted.contains(&item) && self.seen.insert((item, args.to_vec()))
    }

    fn record(
        &mut self,
        item: Item,
        args: &[Value],
        claim: Claim,
        outcome: Outcome<(Proof, Option<Figures>)>,
    ) {
        let sizes = report::named(self.interp.program(), item, &self.params(item), args);
        let verdict = match outcome {
            Ok((proof, figures)) => Verdict::Proved(proof, figures),
            Err(Failure::Unknown(why)) => Verdict::Unknown(why),
            Err(Failure::Refuted(error)) => {
                self.refuted.insert(item);
                self.errors.push(report::with_sizes(error, &sizes));
                Verdict::Refuted
            }
        };
        self.entries.push(Entry { subject: self.subject(item), sizes, claim, verdict });
    }

    /// The value that the request gives to a parameter that takes a function.
    fn function(&self, item: Item, param: LocalId) -> Result<Value> {
        let local = &item.header(self.interp.program()).locals[param.0];
        let Some(&(name, text)) = self.request.args.iter().find(|(name, _)| *name == local.name) else {
            let title = format!("`{0}` needs a function, as in `--arg {0}=NAME`", local.name);
            return Err(self
                .program
                .error(dda_syntax::Diagnostic::new("size", title).label(local.span, "here")));
        };
        self.program.argument(name, text, &local.ty)
    }

    /// The parameters that fix an item's shape.
    fn params(&self, item: Item) -> Vec<LocalId> {
        let hir = self.interp.program();
        match item {
            Item::Compute(id) => hir[id].signature.sizes.iter().map(|size| size.local).collect(),
            Item::Dda(id) => hir[id].params.clone(),
            Item::Sta(id) => hir[id].params.clone(),
            Item::Embed(id) => hir[id].params.clone(),
            Item::Enum(_) | Item::Const(_) | Item::Fn(_) => Vec::new(),
        }
    }

    fn is_size(&self, item: Item, param: LocalId) -> bool {
        item.header(self.interp.program()).locals[param.0].ty == Type::Int
    }

    fn name(&self, item: Item, param: LocalId) -> &'a str {
        &item.header(self.interp.program()).locals[param.0].name
    }

    fn subject(&self, item: Item) -> String {
        let keyword = match item {
            Item::Dda(_) => "dda",
            Item::Sta(_) => "sta",
            Item::Embed(_) => "embed",
            _ => "compute",
        };
        format!("{keyword} {}", item.header(self.interp.program()).name)
    }

    fn checker(&self) -> Checker<'a> {
        Checker { interp: self.interp, effort: Effort::THOROUGH }
    }
}
