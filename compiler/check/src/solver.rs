//! Finds the least point at which a condition holds, or proves that there is none.
//!
//! In `flip(row, col)` a symbolic `row` makes every bit depend on every other. So the variables that take
//! few values are fixed, one *case* at a time, and only the wide ones are left to BDDs: the bitonic sorter
//! of 2^28 keys is 407 rows of two branches, each a condition on the 28 bits of `col`.

use dda_analysis::logic::{Prover, Search};
use dda_analysis::term::{Evaluator, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{Effort, Failure, Outcome};

/// A variable with at most so many values is fixed.
const FEW: usize = 64;

/// After so many cases that cannot be settled, the rest are not searched.
const MOST_OPEN: usize = 4;

pub struct Solver {
    pub prover: Prover,
    effort: Effort,
    known: FxHashMap<(Term, Vec<Term>), Option<Vec<i64>>>,
}

/// Some terms, with the few-valued variables fixed.
#[derive(Clone)]
pub struct Case {
    pub condition: Term,
    /// Each variable, or its value.
    pub variables: Vec<Term>,
    pub terms: Vec<Term>,
}

impl Solver {
    pub fn new(effort: Effort) -> Self {
        Solver { prover: Prover::with_budget(effort.nodes), effort, known: FxHashMap::default() }
    }

    /// The least values of `variables` at which `condition` holds.
    pub fn least(
        &mut self,
        terms: &mut Terms,
        condition: Term,
        variables: &[Term],
    ) -> Outcome<Option<Vec<i64>>> {
        let cases = self.cases(terms, condition, variables, &[])?;
        let searches = cases.iter().map(|case| self.search(terms, case.condition, &case.variables));
        least_of(searches)
    }

    /// The cases in which `condition` may hold. The widest variable is never fixed.
    pub fn cases(
        &self,
        terms: &mut Terms,
        condition: Term,
        variables: &[Term],
        others: &[Term],
    ) -> Outcome<Vec<Case>> {
        let count = |terms: &Terms, variable: &Term| terms.range(*variable).count();
        let widest = variables.iter().max_by_key(|variable| count(terms, variable));
        let whole = Case { condition, variables: variables.to_vec(), terms: others.to_vec() };
        let mut cases = Vec::from_iter((condition != Term::FALSE).then_some(whole));
        for (i, variable) in variables.iter().enumerate() {
            if Some(variable) == widest || count(terms, variable) > FEW {
                continue;
            }
            if cases.len() * count(terms, variable) > self.effort.cases {
                return Err(Failure::Unknown("a symbolic proof has too many cases".into()));
            }
            let range = terms.range(*variable);
            let fix = |(mut case, value): (Case, i128)| {
                case.variables[i] = terms.int(value as i64);
                let binding = [(*variable, case.variables[i])];
                case.terms.push(case.condition);
                case.terms = terms.substitute(&case.terms, &binding);
                case.condition = case.terms.pop().filter(|&condition| condition != Term::FALSE)?;
                Some(case)
            };
            cases = cases.into_iter().cartesian_product(range.min..=range.max).filter_map(fix).collect();
        }
        Ok(cases)
    }

    /// Like [`Solver::least`], within one case. `wanted` holds the condition's variables, and constants.
    pub fn search(&mut self, terms: &Terms, condition: Term, wanted: &[Term]) -> Outcome<Option<Vec<i64>>> {
        let open = wanted.iter().copied().filter(|&term| terms.as_int(term).is_none()).collect_vec();
        let key = (condition, open);
        if !self.known.contains_key(&key) {
            let found = self.search_anew(terms, condition, &key.1)?;
            self.known.insert(key.clone(), found);
        }
        Ok(self.known[&key].as_ref().map(|found| {
            let mut found = found.iter().copied();
            wanted.iter().filter_map(|&term| terms.as_int(term).or_else(|| found.next())).collect()
        }))
    }

    fn search_anew(
        &mut self,
        terms: &Terms,
        condition: Term,
        variables: &[Term],
    ) -> Outcome<Option<Vec<i64>>> {
        if condition == Term::FALSE {
            return Ok(None);
        }
        let guess = match self.prover.search(terms, condition, variables) {
            Search::Never => return Ok(None),
            Search::Found { values, exact: true } => return Ok(Some(values)),
            Search::Found { values, .. } => Some(values),
            Search::OutOfBudget => None,
        };
        let too_hard =
            || Failure::Unknown("its arithmetic or its loops are too hard for a symbolic proof".into());
        let mut evaluator = Evaluator::new(terms, &[condition]);
        let mut holds = |values: &[i64]| {
            variables.iter().zip(values).for_each(|(&variable, &value)| evaluator.set(variable, value));
            evaluator.run().map(|()| evaluator.bits(condition) == 1).ok_or_else(too_hard)
        };
        let Some(left) = self.effort.evaluations.checked_sub(places(terms, variables)) else {
            return guess.filter(|guess| holds(guess) == Ok(true)).map(Some).ok_or_else(too_hard);
        };
        self.effort.evaluations = left;
        let ranges = variables.iter().map(|&variable| terms.range(variable));
        for values in ranges.map(|range| range.min as i64..=range.max as i64).multi_cartesian_product() {
            if holds(&values)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }

    /// Two settings of `variables`, the later one first, that meet `condition` and give `image` one value.
    pub fn collision(
        &mut self,
        terms: &mut Terms,
        condition: Term,
        variables: &[Term],
        image: &[Term],
    ) -> Outcome<Option<Vec<i64>>> {
        let cases = self.cases(terms, condition, variables, image)?;
        let twin =
            |&variable: &Term| (variable, terms.variable("twin", terms.ty(variable), terms.range(variable)));
        let twins = variables.iter().map(twin).collect_vec();
        let ranges = cases.iter().map(|case| case.terms.iter().map(|&term| terms.range(term)).collect_vec());
        let ranges = ranges.collect_vec();
        let overlap = |&(i, j): &(usize, usize)| {
            ranges[i].iter().zip(&ranges[j]).all(|(a, b)| a.min <= b.max && b.min <= a.max)
        };
        let pairs = (0..cases.len()).cartesian_product(0..cases.len()).filter(overlap);
        let pairs = pairs.take(2 * self.effort.cases + 1).collect_vec();
        if pairs.len() > 2 * self.effort.cases {
            return Err(Failure::Unknown("a symbolic proof has too many pairs of cases".into()));
        }
        least_of(pairs.into_iter().map(|(i, j)| {
            let (later, other) = (&cases[i], &cases[j]);
            let earlier = terms.substitute(&other.variables, &twins);
            let image = terms.substitute(&other.terms, &twins);
            let exists = terms.substitute(&[other.condition], &twins)[0];
            let all = [later.condition, exists, precedes(terms, &earlier, &later.variables)];
            let same = terms.equal(&later.terms, &image);
            let condition = all.into_iter().fold(same, |all, part| terms.and(all, part));
            self.search(terms, condition, &[&later.variables[..], &earlier].concat())
        }))
    }
}

/// The least witness of several searches. One witness is worth more than any that could not be settled.
fn least_of(searches: impl Iterator<Item = Outcome<Option<Vec<i64>>>>) -> Outcome<Option<Vec<i64>>> {
    let (mut least, mut open) = (None, Vec::new());
    for search in searches {
        match search {
            Ok(found) => least = least.into_iter().chain(found).min(),
            Err(failure) => open.push(failure),
        }
        if open.len() == MOST_OPEN {
            break;
        }
    }
    if least.is_some() { Ok(least) } else { open.pop().map_or(Ok(None), Err) }
}

/// How many values the terms can take together.
pub fn places(terms: &Terms, variables: &[Term]) -> usize {
    variables.iter().map(|&variable| terms.range(variable).count()).fold(1, usize::saturating_mul)
}

/// Where `care` holds and `claim` does not.
pub fn unless(terms: &mut Terms, care: Term, claim: Term) -> Term {
    let fails = terms.not(claim);
    terms.and(care, fails)
}

fn precedes(terms: &mut Terms, a: &[Term], b: &[Term]) -> Term {
    a.iter().zip(b).rfold(Term::FALSE, |later, (&a, &b)| {
        let (same, less) = (terms.equal(&[a], &[b]), terms.binary(dda_scalar::BinOp::Lt, a, b));
        terms.select(same, later, less)
    })
}
