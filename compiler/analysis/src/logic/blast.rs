//! Turns terms into words of BDDs.

use std::sync::Arc;

use biodivine_lib_bdd::{Bdd, BddNode, BddPointer, BddVariable};
use dda_scalar::{BinOp, Ty, UnOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit::{Bit, Circuit, ONE, Word, ZERO, constant, resize};
use crate::term::{Op, Range, Source, Term, Terms};

/// Each unknown takes a slot. BDD variables interleave the slots by significance, highest bits first,
/// which keeps sums and comparisons linear in the width.
const SLOTS: usize = 128;

/// Longer tables are unknowns.
const LONGEST_TABLE: usize = 1 << 12;

/// Logic on data is given so many times fewer nodes. Each guarded element of a long `||` can double them, and
/// little is proved by it.
const SHARE_FOR_DATA: usize = 64;

pub(super) struct Blaster {
    /// The term in each slot: a variable, or something that could not be expanded.
    unknowns: Vec<Term>,
    words: FxHashMap<Term, Word>,
    /// The terms that could not be expanded. To find that out is slow, so it is never forgotten.
    too_hard: FxHashSet<Term>,
    /// The nodes that one operation may make.
    budget: usize,
}

impl Blaster {
    pub fn new(budget: usize) -> Self {
        Blaster { unknowns: Vec::new(), words: Default::default(), too_hard: Default::default(), budget }
    }

    pub fn circuit(&self) -> Circuit {
        Circuit { budget: self.budget }
    }

    /// Forgets its words if slots or memory are running short. Words made before must not be used after.
    pub fn tidy(&mut self) {
        if self.unknowns.len() > SLOTS / 2 || self.words.len() > 1 << 12 {
            self.unknowns.clear();
            self.words.clear();
        }
    }

    /// The unknown that a BDD variable belongs to, and which of its bits it is.
    pub fn meaning(&self, variable: BddVariable) -> (Term, usize) {
        (self.unknowns[variable.to_index() % SLOTS], 63 - variable.to_index() / SLOTS)
    }

    /// The bits of a term, right wherever each variable is in its range. What reads data or is too hard
    /// becomes an unknown, so the word can take every value that the term can, and perhaps more.
    pub fn word(&mut self, terms: &Terms, root: Term) -> Option<Word> {
        let ready =
            |term| self.words.contains_key(&term) || self.too_hard.contains(&term) || is_atom(terms, term);
        for term in terms.order(&[root], ready) {
            let args: Option<Vec<Word>> =
                terms.node(term).args.iter().map(|&arg| self.known(terms, arg)).collect();
            let share = if joins_data(terms, term) { SHARE_FOR_DATA } else { 1 };
            match expand(&mut Circuit { budget: self.budget / share }, terms, term, &args?) {
                Some(word) => _ = self.words.insert(term, word),
                None => _ = self.too_hard.insert(term),
            }
        }
        self.known(terms, root)
    }

    fn known(&mut self, terms: &Terms, term: Term) -> Option<Word> {
        if let Some(word) = self.words.get(&term) {
            return Some(word.clone());
        }
        let slot = Some(self.unknowns.len()).filter(|&slot| slot < SLOTS)?;
        self.unknowns.push(term);
        let bit = |i| variable((63 - i) * SLOTS + slot);
        let word = widen(terms, term, &(0..terms.range(term).bits() as usize).map(bit).collect::<Word>());
        self.words.insert(term, word.clone());
        Some(word)
    }
}

/// Made from its nodes, as a `BddVariableSet` takes a millisecond to name its variables.
pub(super) fn variable(index: usize) -> Bit {
    let count = (64 * SLOTS) as u16;
    let test = BddNode::mk_node(BddVariable::from_index(index), BddPointer::zero(), BddPointer::one());
    let nodes = [BddNode::mk_zero(count), BddNode::mk_one(count), test];
    Bit::Varies(Arc::new(Bdd::from_nodes(&nodes).expect("the variable has a slot")))
}

pub(super) fn is_atom(terms: &Terms, term: Term) -> bool {
    let node = terms.node(term);
    match node.op {
        Op::Const(_) => false,
        Op::Load(Source::Table(id)) => terms.table(id).entries.len() > LONGEST_TABLE || node.ty.is_float(),
        Op::Var(_) | Op::Load(_) | Op::Lane(..) | Op::Recv(_) | Op::Fold | Op::Pick(_) => true,
        Op::Binary(_)
            if node.ty == Ty::Bool && terms.ty(node.args[0]) != Ty::Bool && terms.reads_data(term) =>
        {
            true
        }
        _ => node.args.iter().any(|&arg| terms.ty(arg).is_float()) || node.ty.is_float(),
    }
}

fn joins_data(terms: &Terms, term: Term) -> bool {
    let node = terms.node(term);
    node.ty == Ty::Bool && node.args.iter().filter(|&&arg| terms.reads_data(arg)).count() > 1
}

/// Fills a word that holds the bits which a term's range needs up to the width of its type.
fn widen(terms: &Terms, term: Term, word: &[Bit]) -> Word {
    resize(word, terms.ty(term).bits() as usize, terms.range(term).min < 0)
}

fn expand(c: &mut Circuit, terms: &Terms, term: Term, args: &[Word]) -> Option<Word> {
    let node = terms.node(term);
    let width = terms.range(term).bits() as usize;
    let range = |i: usize| terms.range(node.args[i]);
    let word = match node.op {
        Op::Const(bits) => constant(bits, width),
        Op::Unary(op) => unary(c, op, &args[0], terms.ty(node.args[0]).is_signed(), width)?,
        Op::Binary(op) => binary(c, op, (&args[0], range(0)), (&args[1], range(1)), width)?,
        Op::Select => c.select(&args[0][0], &args[1][..width], &args[2][..width])?,
        Op::Parity(mask) => {
            let mut picked = args[0].iter().enumerate().filter(|(i, _)| mask >> i & 1 == 1);
            vec![picked.try_fold(ZERO, |odd, (_, bit)| c.xor(&odd, bit))?]
        }
        Op::Load(Source::Table(id)) => {
            let entries = &terms.table(id).entries;
            let (low, high) = args[1].split_at(entries.len().next_power_of_two().ilog2() as usize);
            let beyond = high.iter().try_fold(ZERO, |any, bit| c.or(&any, bit))?;
            let within = c.lookup(entries, low, width)?;
            c.select(&beyond, &constant(*entries.last()?, width), &within)?
        }
        _ => return None,
    };
    Some(widen(terms, term, &word[..width]))
}

fn unary(c: &mut Circuit, op: UnOp, a: &[Bit], signed: bool, width: usize) -> Option<Word> {
    let zero = constant(0, width);
    let reversed = || a.iter().rev().cloned().collect::<Word>();
    match op {
        UnOp::Not => Some(a[..width].iter().map(Bit::not).collect()),
        UnOp::Neg => c.subtract(&zero, a),
        UnOp::Abs if signed => {
            let negated = c.subtract(&zero, a)?;
            c.select(a.last()?, &negated, a)
        }
        UnOp::Abs | UnOp::Cast(_) | UnOp::Bitcast(_) => Some(resize(a, width, signed)),
        UnOp::Popcount => a.iter().try_fold(zero.clone(), |count, bit| c.add(&count, &zero, bit.clone())),
        UnOp::Ctz => c.count_zeros(a, width),
        UnOp::Clz => c.count_zeros(&reversed(), width),
        UnOp::BitReverse => Some(reversed()),
        _ => None,
    }
}

/// At least the lowest `width` bits of `a op b`.
fn binary(
    c: &mut Circuit,
    op: BinOp,
    (a, ra): (&[Bit], Range),
    (b, rb): (&[Bit], Range),
    width: usize,
) -> Option<Word> {
    let both = ra.hull(rb);
    let used = both.bits() as usize;
    let sign = if ra.min < 0 { a.last()? } else { &ZERO };
    let less = |c: &mut Circuit, a: &[Bit], b: &[Bit]| c.less(&a[..used], &b[..used], both.min < 0);
    match op {
        BinOp::Add => c.add(&a[..width], b, ZERO),
        BinOp::Sub => c.subtract(&a[..width], &b[..width]),
        BinOp::Mul => c.multiply(&a[..width], &b[..width]),
        BinOp::And => c.each(&a[..width], b, Circuit::and),
        BinOp::Or => c.each(&a[..width], b, Circuit::or),
        BinOp::Xor => c.each(&a[..width], b, Circuit::xor),
        BinOp::Shl => c.shift(a, b, &ZERO, usize::checked_sub),
        BinOp::Shr => c.shift(a, b, sign, usize::checked_add),
        BinOp::Min | BinOp::Max => {
            let first = less(c, a, b)?;
            c.select(&if op == BinOp::Min { first } else { first.not() }, &a[..width], b)
        }
        BinOp::Eq => Some(vec![c.equal(&a[..used], &b[..used])?]),
        BinOp::Lt => Some(vec![less(c, a, b)?]),
        BinOp::Le => Some(vec![less(c, b, a)?.not()]),
        // For negative `a`, a / b = !(!a / b) and a % b = b + !(!a % b).
        BinOp::Div | BinOp::Rem if rb.min >= 0 => {
            let mirror = |c: &mut Circuit, word: &[Bit]| {
                word.iter().map(|bit| c.xor(bit, sign)).collect::<Option<Word>>()
            };
            let magnitude = mirror(c, &a[..ra.bits() as usize])?;
            let divisor = &b[..rb.bits() as usize];
            let (quotient, remainder) = c.divide(&magnitude, divisor)?;
            let mut result =
                mirror(c, &resize(if op == BinOp::Div { &quotient } else { &remainder }, width, false))?;
            if op == BinOp::Rem && *sign != ZERO {
                let lifted = c.add(&result, b, ZERO)?;
                result = c.select(sign, &lifted, &result)?;
            }
            let nonzero = if rb.min > 0 { ONE } else { c.equal(divisor, &constant(0, divisor.len()))?.not() };
            result.iter().map(|bit| c.and(bit, &nonzero)).collect()
        }
        BinOp::Div | BinOp::Rem | BinOp::MulOverflows => None,
    }
}
