//! Proofs about terms, for all values of their variables at once.
//!
//! Take `col ^ 8` and `if col % 16 < 8 { col + 8 } else { col - 8 }` over 2^28 columns. Each bit of each
//! is a small binary decision diagram (BDD) in the bits of `col`, and the two words come out identical:
//! a proof that visits no column. Where a BDD would outgrow its budget, or a term reads data, a free
//! unknown stands in for it. That can only make the prover see cases that do not exist, so "never" is
//! always a proof, while a witness found among unknowns must be tried before it is believed.

mod answers;
mod blast;
mod circuit;
mod selection;

pub(crate) use selection::Nest;

use biodivine_lib_bdd::{Bdd, BddVariable};
use dda_scalar::{BinOp, Ty};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::term::{Op, Range, Term, Terms};
use answers::{Answers, Asked};
use blast::Blaster;
use circuit::{Bit, Circuit, ONE, Word, ZERO, constant, resize};

/// The most cases into which a proof is split.
const MOST_CASES: usize = 1 << 10;

pub struct Prover {
    blaster: Blaster,
    answers: Answers,
}

/// The outcome of a search for values that make a condition true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    /// Proved: there are none.
    Never,
    /// The least values, in the order asked for. Unless `exact`, they may not truly satisfy it.
    Found {
        values: Vec<i64>,
        exact: bool,
    },
    OutOfBudget,
}

/// A condition that is an exclusive or of bits of variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affine {
    /// Which bits of which variables.
    pub masks: Vec<(Term, u64)>,
    /// The value where all those bits are clear.
    pub at_zero: bool,
}

impl Affine {
    pub fn term(&self, terms: &mut Terms) -> Term {
        let odd = self.masks.iter().fold(Term::FALSE, |odd, &(variable, mask)| {
            let part = terms.parity(mask, variable);
            terms.binary(BinOp::Xor, odd, part)
        });
        terms.binary_with(BinOp::Xor, odd, self.at_zero.into())
    }
}

impl Default for Prover {
    fn default() -> Self {
        Prover::with_budget(1 << 16)
    }
}

impl Prover {
    /// A prover that spends at most about `nodes` BDD nodes on one operation.
    pub fn with_budget(nodes: usize) -> Self {
        Prover { blaster: Blaster::new(nodes), answers: Answers::default() }
    }

    /// Whether `condition` is proved false wherever `care` holds.
    pub fn never(&mut self, terms: &Terms, care: Term, condition: Term) -> bool {
        self.decide(terms, care, condition) == Some(false)
    }

    /// [`Prover::never`], with a proof for each value of the variables that say how far to shift, as in
    /// `flip(b, set)`. One proof for them all doubles with each bit of what is shifted.
    pub fn never_at_any_shift(&mut self, terms: &mut Terms, care: Term, condition: Term) -> bool {
        let shifts = terms.subterms(&[care, condition]).into_iter().map(|term| terms.node(term));
        let amounts = shifts.filter(|node| matches!(node.op, Op::Binary(BinOp::Shl | BinOp::Shr)));
        let variables = amounts.flat_map(|node| terms.free(node.args[1])).copied().unique().collect_vec();
        let ranges = variables.iter().map(|&variable| terms.range(variable)).collect_vec();
        let count = ranges.iter().map(|range| range.count()).fold(1, usize::saturating_mul);
        let cases = ranges.iter().map(|range| range.min as i64..=range.max as i64);
        (2..=MOST_CASES).contains(&count)
            && cases.multi_cartesian_product().all(|case| {
                let values = case.into_iter().map(|value| terms.int(value));
                let bindings = variables.iter().copied().zip(values).collect_vec();
                let there = terms.substitute(&[care, condition], &bindings);
                self.never(terms, there[0], there[1])
            })
    }

    /// The value that `condition` is proved to have wherever `care` holds; false if `care` never does.
    pub fn decide(&mut self, terms: &Terms, care: Term, condition: Term) -> Option<bool> {
        if condition == Term::FALSE || (condition, care) == (Term::TRUE, Term::TRUE) {
            return Some(condition == Term::TRUE);
        }
        self.recall(Asked::Decide, terms, &[care, condition], |this| {
            let (mut c, care, words) = this.question(terms, care, &[condition])?;
            let holds = c.and(&care, &words[0][0])?;
            if holds == ZERO { Some(false) } else { (c.xor(&holds, &care)? == ZERO).then_some(true) }
        })
    }

    /// Looks for the least values of `variables` at which `condition` holds.
    pub fn search(&mut self, terms: &Terms, condition: Term, variables: &[Term]) -> Search {
        let Some((mut c, region, words)) = self.question(terms, condition, variables) else {
            return Search::OutOfBudget;
        };
        let exact = match &region {
            &ZERO => return Search::Never,
            &ONE => true,
            Bit::Varies(bdd) => self.support(bdd).all(|(term, _)| is_variable(terms, term)),
        };
        match least(&mut c, terms, region, variables, &words) {
            Some((values, _)) => Search::Found { values, exact },
            None => Search::OutOfBudget,
        }
    }

    /// In rising order, a list that holds all the values which `roots` take together where `care`
    /// holds. `None` if there may be more than `limit`.
    pub fn values(
        &mut self,
        terms: &Terms,
        care: Term,
        roots: &[Term],
        limit: usize,
    ) -> Option<Vec<Vec<i64>>> {
        self.recall(Asked::Values(limit), terms, &[&[care], roots].concat(), |this| {
            let (_, mut rest, words) = this.question(terms, care, roots)?;
            let mut found = Vec::new();
            while rest != ZERO {
                if found.len() == limit {
                    return None;
                }
                let mut c = this.blaster.circuit();
                let (values, there) = least(&mut c, terms, rest.clone(), roots, &words)?;
                rest = c.and(&rest, &there.not())?;
                found.push(values);
            }
            Some(found)
        })
    }

    /// An interval that holds an `i64` wherever `care` holds. `None` if that is nowhere, or nothing is proved.
    pub fn range(&mut self, terms: &Terms, care: Term, value: Term) -> Option<Range> {
        self.recall(Asked::Range, terms, &[care, value], |this| {
            let (mut c, region, words) =
                this.question(terms, care, &[value]).filter(|asked| asked.1 != ZERO)?;
            let complement = [words[0].iter().map(Bit::not).collect()];
            let (min, _) = least(&mut c, terms, region.clone(), &[value], &words)?;
            let (not_max, _) = least(&mut c, terms, region, &[value], &complement)?;
            Some(Range { min: min[0].into(), max: (!not_max[0]).into() })
        })
    }

    /// The exclusive or of bits that `condition` is proved to equal wherever `care` holds.
    pub fn affine(&mut self, terms: &Terms, care: Term, condition: Term) -> Option<Affine> {
        let (variables, fit) = (terms.free(condition), |this: &mut Self| this.fit(terms, care, condition));
        let (masks, at_zero) =
            self.recall(Asked::Affine, terms, &[&[care, condition], variables].concat(), fit)?;
        let masks = variables.iter().copied().zip(masks).filter(|&(_, mask)| mask != 0).collect();
        Some(Affine { masks, at_zero })
    }

    /// An [`Affine`], with a mask for each of the condition's variables.
    fn fit(&mut self, terms: &Terms, care: Term, condition: Term) -> Option<(Vec<u64>, bool)> {
        let (mut c, care, words) = self.question(terms, care, &[condition])?;
        let variables = terms.free(condition);
        let mut masks = vec![0; variables.len()];
        let bdd = match &words[0][0] {
            Bit::Const(value) => return Some((masks, *value)),
            Bit::Varies(bdd) => bdd,
        };
        let at_zero = evaluate(bdd, None);
        let mut fit = Bit::Const(at_zero);
        for variable in
            bdd.support_set().into_iter().filter(|&variable| evaluate(bdd, Some(variable)) != at_zero)
        {
            let (term, bit) = self.blaster.meaning(variable);
            masks[variables.binary_search(&term).ok()?] |= 1 << bit;
            fit = c.xor(&fit, &self.blaster.word(terms, term)?[bit])?;
        }
        let wrong = c.xor(&fit, &words[0][0])?;
        (c.and(&care, &wrong)? == ZERO).then_some((masks, at_zero))
    }

    /// The bits of an integer that are proved constant wherever `care` holds, and which of those are set.
    pub fn fixed_bits(&mut self, terms: &Terms, care: Term, value: Term) -> Option<(u64, u64)> {
        self.recall(Asked::FixedBits, terms, &[care, value], |this| {
            let (_, care, words) = this.question(terms, care, &[value])?;
            let never = |bit: &Bit| this.blaster.circuit().and(&care, bit) == Some(ZERO);
            let bits = |test: &dyn Fn(&Bit) -> bool| {
                words[0].iter().enumerate().map(|(i, bit)| u64::from(test(bit)) << i).sum::<u64>()
            };
            let (clear, set) = (bits(&never), bits(&|bit| never(&bit.not())));
            Some((clear | set, set & !clear))
        })
    }

    /// The bits of its one variable that an integer can depend on.
    pub fn bits_used(&mut self, terms: &Terms, value: Term) -> Option<u64> {
        let (_, _, words) = self.question(terms, Term::TRUE, &[value])?;
        let bdds =
            words[0].iter().filter_map(|bit| if let Bit::Varies(bdd) = bit { Some(bdd) } else { None });
        bdds.flat_map(|bdd| self.support(bdd))
            .try_fold(0, |used, (term, bit)| is_variable(terms, term).then_some(used | 1 << bit))
    }

    /// Terms that equal `roots` wherever `care` holds, with each condition that is constant there made a
    /// constant, and each that is affine made one [`Op::Parity`] for each variable, however it was spelled.
    pub fn refine(&mut self, terms: &mut Terms, care: Term, roots: &[Term]) -> Vec<Term> {
        let mut done = FxHashMap::default();
        roots.iter().map(|&root| self.refine_term(terms, care, root, &mut done)).collect()
    }

    fn refine_term(
        &mut self,
        terms: &mut Terms,
        care: Term,
        term: Term,
        done: &mut FxHashMap<Term, Term>,
    ) -> Term {
        if let Some(&refined) = done.get(&term) {
            return refined;
        }
        let refined = self.settle(terms, care, term).unwrap_or_else(|| {
            let args = terms.node(term).args.clone();
            for arg in args {
                stacker::maybe_grow(64 << 10, 1 << 20, || self.refine_term(terms, care, arg, done));
            }
            terms.rebuild(term, |arg| done[&arg])
        });
        done.insert(term, refined);
        refined
    }

    fn settle(&mut self, terms: &mut Terms, care: Term, term: Term) -> Option<Term> {
        let op = terms.node(term).op;
        if terms.ty(term) != Ty::Bool || matches!(op, Op::Const(_) | Op::Var(_) | Op::Fold) {
            return None;
        }
        let reads_data = terms.reads_data(term);
        if reads_data && op != Op::Binary(BinOp::And) {
            return None;
        }
        if let Some(value) = self.decide(terms, care, term) {
            return Some(terms.constant(Ty::Bool, value.into()));
        }
        if reads_data {
            return None;
        }
        Some(self.affine(terms, care, term)?.term(terms))
    }

    /// The region where `care` holds and each variable is in its range, and the words of `roots`.
    fn question(&mut self, terms: &Terms, care: Term, roots: &[Term]) -> Option<(Circuit, Bit, Vec<Word>)> {
        self.blaster.tidy();
        let mut c = self.blaster.circuit();
        let mut region = self.blaster.word(terms, care)?.swap_remove(0);
        for &variable in roots.iter().chain([&care]).flat_map(|&term| terms.free(term)).unique() {
            let range = terms.range(variable);
            let (width, signed) = (range.bits() as usize, range.min < 0);
            if range.min == 0 && range.max == (1 << width) - 1 {
                continue;
            }
            let word = resize(&self.blaster.word(terms, variable)?, width, signed);
            let below = c.less(&word, &constant(range.min as u64, width), signed)?;
            let above = c.less(&constant(range.max as u64, width), &word, signed)?;
            let outside = c.or(&below, &above)?;
            region = c.and(&region, &outside.not())?;
        }
        let words = roots.iter().map(|&root| self.blaster.word(terms, root)).collect::<Option<_>>()?;
        Some((c, region, words))
    }

    fn support(&self, bdd: &Bdd) -> impl Iterator<Item = (Term, usize)> {
        bdd.support_set().into_iter().map(|variable| self.blaster.meaning(variable))
    }
}

fn is_variable(terms: &Terms, term: Term) -> bool {
    matches!(terms.node(term).op, Op::Var(_))
}

/// The least values that `roots` take in a region that is not empty, and where in it they take them.
fn least(
    c: &mut Circuit,
    terms: &Terms,
    mut region: Bit,
    roots: &[Term],
    words: &[Word],
) -> Option<(Vec<i64>, Bit)> {
    let mut values = Vec::new();
    for (&root, word) in roots.iter().zip(words) {
        let ty = terms.ty(root);
        let mut bits = 0;
        for (i, bit) in word.iter().enumerate().rev() {
            let wanted = ty.is_signed() && i + 1 == word.len();
            let narrowed = c.and(&region, &if wanted { bit.clone() } else { bit.not() })?;
            bits |= u64::from(wanted == (narrowed != ZERO)) << i;
            if narrowed != ZERO {
                region = narrowed;
            }
        }
        values.push(ty.value(bits) as i64);
    }
    Some((values, region))
}

/// The value where only `set` is true.
fn evaluate(bdd: &Bdd, set: Option<BddVariable>) -> bool {
    let mut node = bdd.root_pointer();
    while !node.is_terminal() {
        node = if Some(bdd.var_of(node)) == set { bdd.high_link_of(node) } else { bdd.low_link_of(node) };
    }
    node.is_one()
}
