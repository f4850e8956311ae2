//! Loops as terms.

use dda_scalar::Ty;
use rustc_hash::FxHashSet;

use super::{Node, Op, Term, Terms};

/// The parts of a loop. For each `index` in `start..end`, the `carried` variables take their `next`
/// values, having begun with their `first` ones.
pub struct Fold<'a> {
    pub start: Term,
    pub end: Term,
    /// The index, then the carried variables.
    pub bound: &'a [Term],
    pub first: &'a [Term],
    pub next: &'a [Term],
}

impl<'a> Fold<'a> {
    /// A loop of at most this many turns is unrolled, if they weigh no more than this in all.
    pub const UNROLLED: i64 = 64;
    const UNROLLED_WEIGHT: usize = 1 << 13;

    /// Whether so many turns, each of this weight, are written out.
    pub fn is_unrolled(turns: i64, weight: impl FnOnce() -> usize) -> bool {
        turns <= 1 || turns <= Fold::UNROLLED && turns as usize * weight() <= Fold::UNROLLED_WEIGHT
    }

    /// Reads the arguments of an [`Op::Fold`].
    pub fn of(args: &'a [Term]) -> Self {
        let count = (args.len() - 3) / 3;
        let (bound, values) = args[2..].split_at(count + 1);
        Fold { start: args[0], end: args[1], bound, first: &values[..count], next: &values[count..] }
    }
}

impl Terms {
    /// The carried values at the end of a loop.
    pub fn fold(&mut self, fold: &Fold) -> Vec<Term> {
        let args = [&[fold.start, fold.end], fold.bound, fold.first, fold.next].concat();
        let whole = self.intern(Node { op: Op::Fold, ty: Ty::Bool, args });
        (0..fold.first.len()).map(|which| self.pick(whole, which)).collect()
    }

    pub(super) fn pick(&mut self, whole: Term, which: usize) -> Term {
        let args = self.node(whole).args.clone();
        let fold = Fold::of(&args);
        let node = Node { op: Op::Pick(which), ty: self.ty(fold.first[which]), args: vec![whole] };
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let weight = || self.turn_weight(whole);
        match (self.as_int(fold.start), self.as_int(fold.end)) {
            _ if fold.next[which] == fold.bound[which + 1] => fold.first[which],
            (Some(start), Some(end)) if Fold::is_unrolled(end.saturating_sub(start), weight) => {
                let mut values = fold.first.to_vec();
                for turn in start..end {
                    values.insert(0, self.int(turn));
                    let bindings: Vec<_> = fold.bound.iter().copied().zip(values).collect();
                    values = self.substitute(fold.next, &bindings);
                }
                for (other, &value) in values.iter().enumerate() {
                    self.known
                        .insert(Node { op: Op::Pick(other), ty: self.ty(value), args: vec![whole] }, value);
                }
                values[which]
            }
            _ => self.intern(node),
        }
    }

    /// `roots`, where each loop whose turns data decides takes none unless `wanted` holds.
    pub fn looping_only_where(&mut self, wanted: Term, roots: &[Term]) -> Vec<Term> {
        self.rewrite(roots, |terms, term| match terms.node(term) {
            node if node.op == Op::Fold && node.args[..2].iter().any(|&bound| terms.reads_data(bound)) => {
                let mut node = node.clone();
                node.args[1] = terms.select(wanted, node.args[1], node.args[0]);
                terms.intern(node)
            }
            _ => term,
        })
    }

    /// The loops within `roots`.
    pub fn loops(&self, roots: &[Term]) -> Vec<Fold<'_>> {
        let nodes = self
            .subterms_outside(roots, |term| !self.has_loop(&[term]))
            .into_iter()
            .map(|term| self.node(term));
        nodes.filter(|node| node.op == Op::Fold).map(|node| Fold::of(&node.args)).collect()
    }

    /// The largest parts of a loop that use none of its variables.
    pub(super) fn invariants(&self, whole: Term) -> Vec<Term> {
        let outside = self.free(whole);
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut stack = self.node(whole).args.clone();
        while let Some(term) = stack.pop() {
            if !seen.insert(term) {
                continue;
            }
            if self.free(term).iter().all(|var| outside.contains(var)) {
                found.push(term);
            } else {
                stack.extend(&self.node(term).args);
            }
        }
        found
    }

    fn turn_weight(&self, whole: Term) -> usize {
        let within = |term| if self.node(term).op == Op::Fold { self.turn_weight(term) } else { 0 };
        self.turn_order(whole).into_iter().map(|term| self.own_weight(term) + within(term)).sum()
    }

    /// The terms that one turn of a loop evaluates, in order.
    pub fn turn_order(&self, whole: Term) -> Vec<Term> {
        let fold = Fold::of(&self.node(whole).args);
        let known: FxHashSet<Term> = self.invariants(whole).iter().chain(fold.bound).copied().collect();
        self.order(fold.next, |term| known.contains(&term))
    }
}
