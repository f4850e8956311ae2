//! Evaluates terms that read no data.

use dda_scalar::{BinOp, Ty, UnOp};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Fold, Op, Source, Table, Term, Terms};

/// The operations that an evaluator's loops may spend.
const FUEL: u64 = 1 << 27;

/// Evaluates the same terms again and again, for different values of their variables.
pub struct Evaluator<'a> {
    code: Code<'a>,
    loops: Vec<Loop<'a>>,
    slots: FxHashMap<Term, Slot>,
    state: State,
}

/// An index into [`State::values`].
type Slot = usize;

/// Instructions, each after the slot that it fills.
type Code<'a> = Vec<(Slot, Instruction<'a>)>;

enum Instruction<'a> {
    Unary(UnOp, Ty, Slot),
    Binary(BinOp, Ty, Slot, Slot),
    Select(Slot, Slot, Slot),
    Parity(u64, Slot),
    Entry(&'a Table, Slot),
    /// Runs one of the loops, and leaves what it carries in consecutive slots.
    Loop(usize),
    Copy(Slot),
    ReadsData,
}

/// A [`Fold`], in slots.
struct Loop<'a> {
    start: Slot,
    end: Slot,
    bound: Vec<Slot>,
    first: Vec<Slot>,
    next: Vec<Slot>,
    turn: Code<'a>,
    /// The fuel for one turn.
    cost: u64,
}

struct State {
    values: Vec<u64>,
    fuel: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(terms: &'a Terms, roots: &[Term]) -> Self {
        let state = State { values: Vec::new(), fuel: FUEL };
        let mut this = Evaluator { code: Vec::new(), loops: Vec::new(), slots: Default::default(), state };
        this.code = this.translate(terms, &terms.order(roots, |_| false), &mut FxHashMap::default());
        this
    }

    pub fn set(&mut self, variable: Term, value: i64) {
        let slot = self.slot(variable, 1);
        self.state.values[slot] = value as u64;
    }

    /// Computes the roots. `None` if they read data, or their loops have run for too long.
    pub fn run(&mut self) -> Option<()> {
        self.state.run(&self.code, &self.loops)
    }

    /// The bits of a root, after [`Evaluator::run`]. A term that is not within the roots gives 0.
    pub fn bits(&self, term: Term) -> u64 {
        self.slots.get(&term).map_or(0, |&slot| self.state.values[slot])
    }

    pub fn int(&self, term: Term) -> i64 {
        self.bits(term) as i64
    }

    /// The first of a term's `count` slots.
    fn slot(&mut self, term: Term, count: usize) -> Slot {
        let values = &mut self.state.values;
        *self.slots.entry(term).or_insert_with(|| {
            values.resize(values.len() + count, 0);
            values.len() - count
        })
    }

    /// `loops` has the number of each loop that is already translated.
    fn translate(
        &mut self,
        terms: &'a Terms,
        order: &[Term],
        loops: &mut FxHashMap<Term, usize>,
    ) -> Code<'a> {
        let mut code = Vec::new();
        for &term in order {
            let node = terms.node(term);
            let count = if node.op == Op::Fold { Fold::of(&node.args).first.len() } else { 1 };
            let slot = self.slot(term, count);
            let mut arg = |i: usize| self.slot(node.args[i], 1);
            let instruction = match node.op {
                Op::Var(_) => continue,
                Op::Const(bits) => {
                    self.state.values[slot] = bits;
                    continue;
                }
                Op::Unary(op) => Instruction::Unary(op, terms.ty(node.args[0]), arg(0)),
                Op::Binary(op) => Instruction::Binary(op, terms.ty(node.args[0]), arg(0), arg(1)),
                Op::Select => Instruction::Select(arg(0), arg(1), arg(2)),
                Op::Parity(mask) => Instruction::Parity(mask, arg(0)),
                Op::Load(Source::Table(id)) => Instruction::Entry(terms.table(id), arg(1)),
                Op::Pick(which) => Instruction::Copy(arg(0) + which),
                Op::Fold => Instruction::Loop(self.translate_loop(terms, term, loops)),
                Op::Load(_) | Op::Lane(..) | Op::Recv(_) => Instruction::ReadsData,
            };
            code.push((slot, instruction));
        }
        code
    }

    fn translate_loop(&mut self, terms: &'a Terms, whole: Term, loops: &mut FxHashMap<Term, usize>) -> usize {
        if let Some(&number) = loops.get(&whole) {
            return number;
        }
        let (fold, order) = (Fold::of(&terms.node(whole).args), terms.turn_order(whole));
        let turn = self.translate(terms, &order, loops);
        let [start, end] = [fold.start, fold.end].map(|term| self.slot(term, 1));
        let [bound, first, next] = [fold.bound, fold.first, fold.next]
            .map(|terms| terms.iter().map(|&term| self.slot(term, 1)).collect_vec());
        self.loops.push(Loop { start, end, bound, first, next, turn, cost: order.len() as u64 + 1 });
        loops.insert(whole, self.loops.len() - 1);
        self.loops.len() - 1
    }
}

impl State {
    fn run(&mut self, code: &Code, loops: &[Loop]) -> Option<()> {
        for &(slot, ref instruction) in code {
            let values = &self.values;
            self.values[slot] = match *instruction {
                Instruction::Unary(op, ty, a) => dda_scalar::unary(op, ty, values[a]),
                Instruction::Binary(op, ty, a, b) => dda_scalar::binary(op, ty, values[a], values[b]),
                Instruction::Select(condition, a, b) => values[if values[condition] == 1 { a } else { b }],
                Instruction::Parity(mask, a) => u64::from((values[a] & mask).count_ones() & 1),
                Instruction::Entry(table, index) => table.get(values[index]),
                Instruction::Copy(from) => values[from],
                Instruction::Loop(number) => {
                    self.repeat(&loops[number], slot, loops)?;
                    continue;
                }
                Instruction::ReadsData => return None,
            };
        }
        Some(())
    }

    fn repeat(&mut self, whole: &Loop, carried: Slot, loops: &[Loop]) -> Option<()> {
        let (start, end) = (self.values[whole.start] as i64, self.values[whole.end] as i64);
        let turns = end.saturating_sub(start).max(0) as u64;
        self.fuel = self.fuel.checked_sub(turns.saturating_mul(whole.cost))?;
        self.copy(whole.first.iter().copied(), carried..);
        for index in start..end {
            self.values[whole.bound[0]] = index as u64;
            self.copy(carried.., whole.bound[1..].iter().copied());
            self.run(&whole.turn, loops)?;
            self.copy(whole.next.iter().copied(), carried..);
        }
        Some(())
    }

    fn copy(&mut self, from: impl Iterator<Item = Slot>, to: impl Iterator<Item = Slot>) {
        from.zip(to).for_each(|(from, to)| self.values[to] = self.values[from]);
    }
}
