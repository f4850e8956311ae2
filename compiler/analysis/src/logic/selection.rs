//! Proves that a nest of `min` and `max` picks a fixed rank among its keys.
//!
//! By the 0-1 principle it is enough to try keys of one bit, for which `min` is `and` and `max` is `or`.

use biodivine_lib_bdd::Bdd;
use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blast::variable;
use super::circuit::{Bit, Circuit};
use crate::term::{Node, Op, Term, Terms};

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
        let rank =
            self.evaluate(terms, |key| key, |least, &a, &b| Some(if least { a.min(b) } else { a.max(b) }))?;
        let mut circuit = Circuit { budget: BUDGET };
        let gate = |least, a: &Bit, b: &Bit| if least { circuit.and(a, b) } else { circuit.or(a, b) };
        let Bit::Varies(bdd) = self.evaluate(terms, variable, gate)? else { return None };
        is_threshold(&bdd, count, count - rank).then_some(rank)
    }

    /// Its value, given that of each key by number. `choose` is told whether to take the least.
    fn evaluate<T>(
        &self,
        terms: &Terms,
        key: impl Fn(usize) -> T,
        mut choose: impl FnMut(bool, &T, &T) -> Option<T>,
    ) -> Option<T> {
        let mut values: FxHashMap<Term, T> = self.keys.iter().copied().zip((0..).map(key)).collect();
        for &choice in &self.choices {
            let Node { op, args, .. } = terms.node(choice);
            values
                .insert(choice, choose(*op == Op::Binary(BinOp::Min), &values[&args[0]], &values[&args[1]])?);
        }
        values.remove(self.choices.last()?)
    }
}

/// Whether the function is true just where at least so many of its first `count` variables are `ones`.
fn is_threshold(bdd: &Bdd, count: usize, ones: usize) -> bool {
    // The nodes that the variables so far lead to, each with the ones that are still wanted.
    let mut open = vec![(bdd.root_pointer(), ones)];
    (0..=count).all(|next| {
        let mut deeper = Vec::new();
        let is_right = open.drain(..).all(|(node, wanted)| match wanted {
            0 => node.is_one(),
            _ if wanted > count - next => node.is_zero(),
            _ => {
                deeper.extend([(bdd.low_link_of(node), wanted), (bdd.high_link_of(node), wanted - 1)]);
                bdd.var_of(node).to_index() == next
            }
        });
        open = deeper.into_iter().unique().collect();
        is_right
    })
}
