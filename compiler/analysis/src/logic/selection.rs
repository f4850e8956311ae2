//! Proves that a nest of `min` and `max` picks a fixed rank among its keys.
//!
//! By the 0-1 principle it is enough to try keys of one bit, for which `min` is `and` and `max` is `or`.

use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blast::variable;
use super::circuit::{Bit, Circuit, ONE, ZERO};
use crate::term::{Op, Term, Terms};

/// The BDD nodes that one proof may make.
const BUDGET: usize = 1 << 20;

/// The most keys in a nest.
const MOST_KEYS: usize = 128;

/// A `min` or a `max` of integers, with all those that it takes its operands from.
pub struct Nest {
    /// Each after its operands.
    choices: Vec<Term>,
    /// Their operands that are no such choice.
    pub keys: Vec<Term>,
}

impl Nest {
    pub fn is_choice(terms: &Terms, term: Term) -> bool {
        matches!(terms.node(term).op, Op::Binary(BinOp::Min | BinOp::Max)) && !terms.ty(term).is_float()
    }

    pub fn of(terms: &Terms, root: Term) -> Nest {
        let choices = terms.order(&[root], |term| !Nest::is_choice(terms, term));
        let operands = choices.iter().flat_map(|&choice| terms.node(choice).args.iter().copied());
        let keys = operands.filter(|&term| !Nest::is_choice(terms, term)).unique().collect();
        Nest { choices, keys }
    }

    /// Where its value stands among the keys in ascending order, if that is proved to be the same for all keys.
    pub fn rank(&self, terms: &Terms) -> Option<usize> {
        let count = Some(self.keys.len()).filter(|&count| count <= MOST_KEYS)?;
        let mut circuit = Circuit { budget: BUDGET };
        let mut bits: FxHashMap<Term, Bit> =
            self.keys.iter().copied().zip((0..count).map(variable)).collect();
        for &choice in &self.choices {
            let node = terms.node(choice);
            let gate = if node.op == Op::Binary(BinOp::Min) { Circuit::and } else { Circuit::or };
            let bit = gate(&mut circuit, &bits[&node.args[0]], &bits[&node.args[1]])?;
            bits.insert(choice, bit);
        }
        // The keys in descending order, by insertion.
        let mut sorted = vec![ZERO; count];
        for key in (0..count).rev().map(variable) {
            let above = std::iter::once(&ONE).chain(&sorted);
            let insert = |(above, here)| circuit.and(above, &key).and_then(|moved| circuit.or(here, &moved));
            sorted = above.zip(&sorted).map(insert).collect::<Option<_>>()?;
        }
        let root = &bits[self.choices.last()?];
        sorted.iter().rev().position(|bit| circuit.xor(bit, root) == Some(ZERO))
    }
}
