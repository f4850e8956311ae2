//! Evaluates terms that read no data.

use rustc_hash::FxHashMap;

use super::{Fold, Op, Source, Term, Terms};

const PAGE: usize = 1 << 9;

/// Evaluates the same terms again and again, for different values of their variables.
pub struct Evaluator<'a> {
    terms: &'a Terms,
    order: Vec<Term>,
    /// By term, in pages that stay empty until written: the plan checker has an evaluator for each step.
    values: Vec<Vec<u64>>,
    loops: FxHashMap<Term, (Vec<Term>, Vec<u64>)>,
    /// The operations that loops may still spend.
    fuel: u64,
}

impl<'a> Evaluator<'a> {
    const FUEL: u64 = 1 << 27;

    pub fn new(terms: &'a Terms, roots: &[Term]) -> Self {
        let order = terms.order(roots, |term| matches!(terms.node(term).op, Op::Var(_)));
        Evaluator {
            terms,
            order,
            values: vec![Vec::new(); terms.count().div_ceil(PAGE)],
            loops: Default::default(),
            fuel: Self::FUEL,
        }
    }

    pub fn set(&mut self, variable: Term, value: i64) {
        let page = &mut self.values[variable.0 as usize / PAGE];
        if page.is_empty() {
            *page = vec![0; PAGE];
        }
        page[variable.0 as usize % PAGE] = value as u64;
    }

    /// Computes the roots. `None` if they read data, or their loops have run for too long.
    pub fn run(&mut self) -> Option<()> {
        (0..self.order.len()).try_for_each(|i| self.compute(self.order[i]))
    }

    /// The bits of a root, after [`Evaluator::run`].
    pub fn bits(&self, term: Term) -> u64 {
        self.values[term.0 as usize / PAGE].get(term.0 as usize % PAGE).copied().unwrap_or(0)
    }

    pub fn int(&self, term: Term) -> i64 {
        self.bits(term) as i64
    }

    fn compute(&mut self, term: Term) -> Option<()> {
        let node = self.terms.node(term);
        let arg = |i: usize| self.bits(node.args[i]);
        let bits = match node.op {
            Op::Const(bits) => bits,
            Op::Unary(op) => dda_scalar::unary(op, self.terms.ty(node.args[0]), arg(0)),
            Op::Binary(op) => dda_scalar::binary(op, self.terms.ty(node.args[0]), arg(0), arg(1)),
            Op::Select => arg(if arg(0) == 1 { 1 } else { 2 }),
            Op::Parity(mask) => u64::from((arg(0) & mask).count_ones() & 1),
            Op::Load(Source::Table(id)) => self.terms.table(id).get(arg(1)),
            Op::Pick(which) => self.loops[&node.args[0]].1[which],
            Op::Fold => return self.repeat(term),
            Op::Var(_) | Op::Load(_) | Op::Lane(..) | Op::Recv(_) => return None,
        };
        self.set(term, bits as i64);
        Some(())
    }

    fn repeat(&mut self, whole: Term) -> Option<()> {
        let fold = Fold::of(&self.terms.node(whole).args);
        let turn = self.loops.remove(&whole).map_or_else(|| self.terms.turn_order(whole), |(turn, _)| turn);
        let (start, end) = (self.int(fold.start), self.int(fold.end));
        let turns = end.saturating_sub(start).max(0) as u64;
        self.fuel = self.fuel.checked_sub(turns.saturating_mul(turn.len() as u64 + 1))?;
        let mut carried: Vec<u64> = fold.first.iter().map(|&term| self.bits(term)).collect();
        for index in start..end {
            self.set(fold.bound[0], index);
            fold.bound[1..].iter().zip(&carried).for_each(|(&var, &bits)| self.set(var, bits as i64));
            turn.iter().try_for_each(|&term| self.compute(term))?;
            carried.iter_mut().zip(fold.next).for_each(|(bits, &term)| *bits = self.bits(term));
        }
        self.loops.insert(whole, (turn, carried));
        Some(())
    }
}
