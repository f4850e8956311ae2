//! Refuses recursion, and chains of definitions too long to follow.

use std::collections::HashMap;

use dda_syntax::{Diagnostic, Span};
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;

use crate::hir::*;
use crate::{Item, deeper, unless_errors};

/// The levels of an expression, counted on through the functions, constants, computations and
/// clause-level `let`s that it uses.
pub const MAX_CHAIN: usize = 16_384;

/// Which item uses which, and where.
type Uses = DiGraphMap<Item, Span>;

pub fn check(program: &Program) -> Result<(), Vec<Diagnostic>> {
    let definitions: HashMap<Item, &dyn Definition> = program.definitions().collect();
    let mut uses = Uses::new();
    for (item, definition) in program.definitions() {
        uses.add_node(item);
        let mut note = |expr: &Expr| {
            if let Some(used) = used_item(expr) {
                uses.add_edge(item, used, expr.span);
            }
        };
        definition.header().lets.visit(&mut |expr| expr.walk(&mut note));
        definition.visit(&mut |expr| expr.walk(&mut note));
        if let Some(dda) = dda_of(program, item) {
            uses.add_edge(item, dda, definition.header().span);
        }
    }

    // Each group comes after those that it uses.
    let groups = kosaraju_scc(&uses);
    unless_errors(groups.iter().filter_map(|group| recursion(program, &uses, group)).collect(), ())?;

    let mut depths = HashMap::new();
    for item in groups.into_iter().flatten() {
        let below = dda_of(program, item).map_or(0, |dda| depths[&dda]);
        let depth = measure(definitions[&item], below, &depths)?;
        depths.insert(item, depth);
    }
    program.tests.iter().try_for_each(|test| measure(test, 0, &depths).map(drop))
}

fn used_item(expr: &Expr) -> Option<Item> {
    match expr.kind {
        ExprKind::Const(id) => Some(Item::Const(id)),
        ExprKind::Function(id, _) | ExprKind::CallFn(id, _) => Some(Item::Fn(id)),
        ExprKind::CallCompute(id, _) => Some(Item::Compute(id)),
        _ => None,
    }
}

fn dda_of(program: &Program, item: Item) -> Option<Item> {
    match item {
        Item::Embed(id) => Some(Item::Dda(program[id].dda)),
        Item::Compute(id) => match &program[id].body {
            Body::On(on) => Some(Item::Dda(on.dda)),
            Body::Pipeline(_) => None,
        },
        _ => None,
    }
}

/// The error for a strongly connected group of items, if it holds a cycle.
fn recursion(program: &Program, uses: &Uses, group: &[Item]) -> Option<Diagnostic> {
    let first = *group.iter().min_by_key(|item| item.header(program).span)?;
    let (_, next, span) = uses.edges(first).find(|edge| group.contains(&edge.1))?;
    let (_, way_back) = astar(uses, next, |item| item == first, |_| 1, |_| 0)?;
    let name = |item: &Item| item.header(program).name.as_str();
    let mut names: Vec<&str> = [first].iter().chain(&way_back).map(name).collect();
    if names.len() > 9 {
        names.splice(4..names.len() - 4, ["..."]);
    }
    let error = Diagnostic::new("recursion", format!("`{}` depends on itself", name(&first)));
    Some(error.label(*span, names.join(" -> ")).hint("the language has no recursion; loop with `fold`"))
}

/// An item's depth, given that of its DDA and those of the items that it uses.
fn measure(
    item: &dyn Definition,
    below: usize,
    items: &HashMap<Item, usize>,
) -> Result<usize, Vec<Diagnostic>> {
    let header = item.header();
    let mut gauge = Gauge { header, items, lets: Vec::new() };
    for definition in &header.lets {
        gauge.lets.push(gauge.expr(&definition.value));
    }
    let depth = below + gauge.deepest(item).max(gauge.lets.iter().copied().max().unwrap_or(0));
    if depth > MAX_CHAIN {
        let error = Diagnostic::new("limit", format!("definitions nest more than {MAX_CHAIN} deep"))
            .label(header.span, "the chain is too long here")
            .note("levels count on through each call, constant and `let` among clauses");
        return Err(vec![error.hint("use a `const` table or a `fold`")]);
    }
    Ok(depth)
}

struct Gauge<'a> {
    header: &'a Header,
    items: &'a HashMap<Item, usize>,
    /// The depths of the header's `let`s so far. Each uses only those before it.
    lets: Vec<usize>,
}

impl Gauge<'_> {
    fn deepest(&self, piece: &(impl Visit + ?Sized)) -> usize {
        let mut depth = 0;
        piece.visit(&mut |expr| depth = depth.max(self.expr(expr)));
        depth
    }

    fn expr(&self, expr: &Expr) -> usize {
        let mut beyond = used_item(expr).map_or(0, |item| self.items[&item]);
        match &expr.kind {
            ExprKind::Local(id) => {
                beyond += self.header.locals[id.0].lazy.map_or(0, |index| self.lets[index])
            }
            // A function given as an argument runs within the callee.
            ExprKind::CallFn(_, call) | ExprKind::CallCompute(_, call) => {
                let functions = call.args.iter().filter(|arg| matches!(arg.ty, Type::Fn(..)));
                beyond += functions.map(|function| self.expr(function)).max().unwrap_or(0);
            }
            _ => {}
        }
        1 + beyond.max(deeper(|| self.deepest(&expr.kind)))
    }
}
