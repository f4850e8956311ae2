//! Terms: pure scalar expressions, stored once each and simplified as they are made.
//!
//! A term knows its free variables and an interval that holds its value whenever each variable is
//! within its own. Evaluating a term never fails; errors are terms too (see `instance::fault`).

mod eval;
mod fold;
mod linear;
mod print;
mod range;
mod simplify;

pub use eval::Evaluator;
pub use fold::Fold;
pub use print::Listing;
pub use range::Range;

use std::sync::Arc;

use dda_scalar::{BinOp, Ty, UnOp};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub args: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    Var(usize),
    Unary(UnOp),
    Binary(BinOp),
    Select,
    /// Whether an odd number of these bits are set in an integer.
    Parity(u64),
    /// A guard, then an index for each axis. Where the guard is false or the index is out of range, the
    /// value is unspecified.
    Load(Source),
    /// In a step, the element of an array of as many lanes whose number is this lane's with some bits flipped.
    Lane(Source, u64),
    /// This leaf of another point of the DDA being computed: a branch, a guard, then the coordinates.
    Recv(usize),
    /// A loop: see [`Fold`]. It has no value of its own.
    Fold,
    /// One of the values that a loop carried to its end.
    Pick(usize),
}

/// An array of scalars. A value is a list of scalars, its *leaves*, and each has an array of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// One of the caller's tensors; `part` is 1 for the imaginary parts of a complex one.
    Input {
        tensor: usize,
        part: usize,
    },
    Table(usize),
    /// A result of an instance's stage. Scheduling replaces it by steps.
    Stage {
        stage: usize,
        leaf: usize,
    },
    Step {
        step: StepId,
        leaf: usize,
    },
}

/// An index into a schedule's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId(pub usize);

/// Constants with one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub ty: Ty,
    pub entries: Vec<u64>,
    range: Range,
}

impl Table {
    /// An index past the end gives the last entry.
    pub fn get(&self, index: u64) -> u64 {
        self.entries[(index as usize).min(self.entries.len() - 1)]
    }
}

#[derive(Clone)]
pub struct Terms {
    entries: Vec<Entry>,
    known: FxHashMap<Node, Term>,
    names: Vec<String>,
    tables: Vec<Table>,
    spent: usize,
}

#[derive(Clone)]
struct Entry {
    node: Node,
    range: Range,
    free: Arc<[Term]>,
    reads_data: bool,
    has_loop: bool,
}

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
    /// The `i64` 0.
    pub const ZERO: Term = Term(2);

    /// Its place among the [`Terms::count`] that have been made.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Terms {
            entries: Vec::new(),
            known: Default::default(),
            names: Vec::new(),
            tables: Vec::new(),
            spent: 0,
        };
        terms.constant(Ty::Bool, 0);
        terms.constant(Ty::Bool, 1);
        terms.int(0);
        terms
    }
}

impl Terms {
    pub fn node(&self, term: Term) -> &Node {
        &self.entry(term).node
    }

    pub fn ty(&self, term: Term) -> Ty {
        self.node(term).ty
    }

    pub fn range(&self, term: Term) -> Range {
        self.entry(term).range
    }

    /// The free variables, in the order they were made.
    pub fn free(&self, term: Term) -> &[Term] {
        &self.entry(term).free
    }

    /// Whether the value depends on anything but variables and constants.
    pub fn reads_data(&self, term: Term) -> bool {
        self.entry(term).reads_data
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.node(term).op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn as_int(&self, term: Term) -> Option<i64> {
        self.as_constant(term).map(|bits| self.ty(term).value(bits) as i64)
    }

    pub fn table(&self, id: usize) -> &Table {
        &self.tables[id]
    }

    /// How many terms have been made.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Term {
        self.intern(Node { op: Op::Const(bits & ty.mask()), ty, args: Vec::new() })
    }

    pub fn int(&mut self, value: i64) -> Term {
        self.constant(Ty::I64, value as u64)
    }

    /// A new variable.
    pub fn variable(&mut self, name: &str, ty: Ty, range: Range) -> Term {
        let term = Term(self.entries.len() as u32);
        let node = Node { op: Op::Var(self.names.len()), ty, args: Vec::new() };
        self.names.push(name.to_owned());
        self.entries.push(Entry { node, range, free: Arc::new([term]), reads_data: false, has_loop: false });
        term
    }

    /// A new `i64` variable in `0..len`.
    pub fn index(&mut self, name: &str, len: usize) -> Term {
        self.variable(name, Ty::I64, Range { min: 0, max: len.saturating_sub(1) as i128 })
    }

    /// A new `i64` variable whose range holds every member that `start..end` can have, and is never empty.
    pub(crate) fn index_between(&mut self, name: &str, start: Term, end: Term) -> Term {
        let min = self.range(start).min;
        self.variable(name, Ty::I64, Range { min, max: (self.range(end).max - 1).max(min) })
    }

    /// A table of at least one entry.
    pub fn add_table(&mut self, ty: Ty, entries: Vec<u64>) -> Source {
        let id =
            self.tables.iter().position(|table| table.ty == ty && table.entries == entries).unwrap_or_else(
                || {
                    let range = entries.iter().map(|&bits| Range::only(ty.value(bits))).reduce(Range::hull);
                    self.tables.push(Table { ty, range: range.expect("a table has an entry"), entries });
                    self.tables.len() - 1
                },
            );
        Source::Table(id)
    }

    /// The terms that must have values before this one can: its arguments or, for a loop, all that it
    /// uses which does not change as it runs.
    pub fn operands(&self, term: Term) -> Vec<Term> {
        match self.node(term).op {
            Op::Fold => self.invariants(term),
            _ => self.node(term).args.clone(),
        }
    }

    /// The terms needed for `roots`, each after its operands, leaving out those that are `known`.
    pub fn order(&self, roots: &[Term], known: impl Fn(Term) -> bool) -> Vec<Term> {
        post_order(roots, |term| (!known(term)).then(|| self.operands(term)))
    }

    /// Every term within `roots`, the insides of loops included, each after its arguments.
    pub fn subterms(&self, roots: &[Term]) -> Vec<Term> {
        self.subterms_outside(roots, |_| false)
    }

    /// The same, but for those that are `left_out` and what only they use.
    pub fn subterms_outside(&self, roots: &[Term], left_out: impl Fn(Term) -> bool) -> Vec<Term> {
        post_order(roots, |term| (!left_out(term)).then(|| self.node(term).args.clone()))
    }

    /// The subterms of `roots` in which one of `variables` is free.
    pub fn depending_on(&self, roots: &[Term], variables: &[Term]) -> Vec<Term> {
        let depends = |term| self.free(term).iter().any(|var| variables.contains(var));
        post_order(roots, |term| depends(term).then(|| self.node(term).args.clone()))
    }

    pub fn has_loop(&self, roots: &[Term]) -> bool {
        roots.iter().any(|&term| self.entry(term).has_loop)
    }

    /// Roughly the instructions that `roots` compile to.
    pub fn weight(&self, roots: &[Term]) -> usize {
        self.subterms(roots).into_iter().map(|term| self.own_weight(term)).sum()
    }

    fn own_weight(&self, term: Term) -> usize {
        let is_half = |term: &Term| matches!(self.ty(*term), Ty::F16 | Ty::BF16);
        match self.node(term) {
            Node { op: Op::Unary(UnOp::Exp | UnOp::Log | UnOp::Sin | UnOp::Cos), .. } => 100,
            Node { op: Op::Binary(_) | Op::Unary(UnOp::Cast(_)), args, .. }
                if args.iter().chain([&term]).any(is_half) =>
            {
                30
            }
            // LLVM's time for a loop grows with the number of loops before it.
            Node { op: Op::Fold, .. } => 200,
            Node { op: Op::Binary(BinOp::Div | BinOp::Rem), ty, .. } if !ty.is_float() => 12,
            _ => 1,
        }
    }

    /// The weight of all the operations on data that have been asked for so far, new or not.
    pub fn spent(&self) -> usize {
        self.spent
    }

    /// Replaces each variable of `bindings` by its term.
    pub fn substitute(&mut self, roots: &[Term], bindings: &[(Term, Term)]) -> Vec<Term> {
        let mut done: FxHashMap<Term, Term> = bindings.iter().copied().collect();
        let touched = post_order(roots, |term| {
            let affected =
                !done.contains_key(&term) && self.free(term).iter().any(|var| done.contains_key(var));
            affected.then(|| self.node(term).args.clone())
        });
        for term in touched {
            let rebuilt = self.rebuild(term, |arg| done.get(&arg).copied().unwrap_or(arg));
            done.insert(term, rebuilt);
        }
        roots.iter().map(|root| done.get(root).copied().unwrap_or(*root)).collect()
    }

    /// Rebuilds `roots` from the bottom up. `visit` sees each term with its new arguments, and gives what
    /// is to stand in its place.
    pub fn rewrite(&mut self, roots: &[Term], mut visit: impl FnMut(&mut Terms, Term) -> Term) -> Vec<Term> {
        let mut done = FxHashMap::default();
        for term in self.subterms(roots) {
            let rebuilt = self.rebuild(term, |arg| done[&arg]);
            done.insert(term, visit(self, rebuilt));
        }
        roots.iter().map(|root| done[root]).collect()
    }

    /// The same operation on other arguments, simplified again.
    pub fn rebuild(&mut self, term: Term, replace: impl FnMut(Term) -> Term) -> Term {
        let Node { op, ty, args } = self.node(term);
        let (op, ty, new): (_, _, Vec<Term>) = (*op, *ty, args.iter().copied().map(replace).collect());
        match op {
            _ if new == *args => term,
            Op::Unary(op) => self.unary(op, new[0]),
            Op::Binary(op) => self.binary(op, new[0], new[1]),
            Op::Select => self.select(new[0], new[1], new[2]),
            Op::Parity(mask) => self.parity(mask, new[0]),
            Op::Load(source) => self.load(source, ty, new[0], &new[1..]),
            Op::Recv(leaf) => self.recv(leaf, ty, new[0], new[1], &new[2..]),
            Op::Pick(which) => self.pick(new[0], which),
            Op::Const(_) | Op::Var(_) | Op::Lane(..) | Op::Fold => self.intern(Node { op, ty, args: new }),
        }
    }

    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.index()]
    }

    fn intern(&mut self, node: Node) -> Term {
        let term = self.known.get(&node).copied().unwrap_or_else(|| self.add(node));
        if self.reads_data(term) {
            self.spent += self.own_weight(term);
        }
        term
    }

    fn add(&mut self, node: Node) -> Term {
        let range = self.range_of(&node);
        if range.min == range.max && !matches!(node.op, Op::Const(_)) {
            return self.constant(node.ty, node.ty.wrap(range.min));
        }
        let reads_data = node.args.iter().any(|&arg| self.reads_data(arg))
            || matches!(node.op, Op::Load(_) | Op::Lane(..) | Op::Recv(_))
                && !matches!(node.op, Op::Load(Source::Table(_)));
        let has_loop = node.op == Op::Fold || self.has_loop(&node.args);
        let term = Term(self.entries.len() as u32);
        self.entries.push(Entry {
            node: node.clone(),
            range,
            free: self.free_in(&node),
            reads_data,
            has_loop,
        });
        self.known.insert(node, term);
        term
    }

    fn free_in(&self, node: &Node) -> Arc<[Term]> {
        let bound = if node.op == Op::Fold { Fold::of(&node.args).bound } else { &[] };
        let all = node.args.iter().map(|&arg| self.free(arg)).kmerge().dedup();
        let free: Vec<Term> = all.copied().filter(|var| !bound.contains(var)).collect();
        let same = node.args.iter().map(|&arg| &self.entry(arg).free).find(|other| ***other == *free);
        same.cloned().unwrap_or_else(|| free.into())
    }
}

/// Walks without recursion. A term for which `children` gives `None` is left out.
fn post_order(roots: &[Term], children: impl Fn(Term) -> Option<Vec<Term>>) -> Vec<Term> {
    let mut order = Vec::new();
    let mut seen = FxHashSet::default();
    let mut stack: Vec<(Term, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((term, finished)) = stack.pop() {
        if finished {
            order.push(term);
        } else if seen.insert(term)
            && let Some(children) = children(term)
        {
            stack.push((term, true));
            stack.extend(children.into_iter().rev().map(|child| (child, false)));
        }
    }
    order
}
