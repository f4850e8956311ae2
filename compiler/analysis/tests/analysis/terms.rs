use std::collections::BTreeSet;

use dda_analysis::logic::{Prover, Search};
use dda_analysis::term::{Evaluator, Range, Term, Terms};
use dda_scalar::{BinOp::*, Ty, UnOp};
use fastrand::Rng;
use itertools::Itertools;

const TYPES: [Ty; 6] = [Ty::I8, Ty::U8, Ty::I16, Ty::U32, Ty::I64, Ty::U64];

/// Random terms in two variables.
struct Sample {
    terms: Terms,
    variables: [Term; 2],
    /// Every setting of the variables, in rising order.
    places: Vec<[i64; 2]>,
    /// Each term with its bits at each place, worked out with no simplifying.
    made: Vec<(Term, Vec<u64>)>,
}

impl Sample {
    fn new(seed: u64) -> Sample {
        let (mut rng, mut terms) = (Rng::with_seed(seed), Terms::default());
        let [xs, ys] = [(); 2].map(|()| {
            let min = rng.choice([0, 0, 0, 1, -1, -5, 120, i64::MAX - 9, i64::MIN]).unwrap();
            min..=min + rng.i64(1..10)
        });
        let variables = [&xs, &ys].map(|span| {
            terms.variable("v", Ty::I64, Range { min: (*span.start()).into(), max: (*span.end()).into() })
        });
        let places = xs.cartesian_product(ys).map(Into::into).collect::<Vec<[i64; 2]>>();
        let made = (0..2).map(|i| (variables[i], places.iter().map(|at| at[i] as u64).collect())).collect();
        let mut sample = Sample { terms, variables, places, made };
        for _ in 0..24 {
            let next = sample.grow(&mut rng);
            sample.made.push(next);
        }
        sample
    }

    /// One of the terms so far, or now and then a constant.
    fn pick(&mut self, rng: &mut Rng, ty: Ty) -> (Term, Vec<u64>) {
        let same = self.made.iter().filter(|(term, _)| self.terms.ty(*term) == ty).collect_vec();
        rng.choice(same).filter(|_| rng.u8(..4) > 0).cloned().unwrap_or_else(|| {
            let (min, max) = ty.range();
            let bits = ty.wrap(rng.choice([0, 1, 2, 3, 4, 7, 8, 63, -1, -2, -3, min, max]).unwrap());
            (self.terms.constant(ty, bits), vec![bits; self.places.len()])
        })
    }

    fn grow(&mut self, rng: &mut Rng) -> (Term, Vec<u64>) {
        let (a, xs) = rng.choice(&self.made).unwrap().clone();
        let ty = self.terms.ty(a);
        let (b, ys) = self.pick(rng, ty);
        let usable = |all: usize, for_bool: usize| if ty == Ty::Bool { ..for_bool } else { ..all };
        match rng.u8(..10) {
            0 => {
                let (condition, holds) = self.pick(rng, Ty::Bool);
                let bits = (0..xs.len()).map(|i| if holds[i] == 1 { xs[i] } else { ys[i] });
                (self.terms.select(condition, a, b), bits.collect())
            }
            1 if ty != Ty::Bool => {
                let mask = rng.u64(..) & ty.mask();
                (
                    self.terms.parity(mask, a),
                    xs.iter().map(|x| u64::from((x & mask).count_ones() % 2)).collect(),
                )
            }
            2..5 => {
                use UnOp::*;
                let ops = [Not, Cast(rng.choice(TYPES).unwrap()), Neg, Abs, Popcount, Ctz, Clz, BitReverse];
                let op = ops[rng.usize(usable(ops.len(), 2))];
                (self.terms.unary(op, a), xs.iter().map(|&x| dda_scalar::unary(op, ty, x)).collect())
            }
            _ => {
                let ops = [And, Or, Xor, Eq, Lt, Le, Add, Sub, Mul, Div, Rem, Shl, Shr, Min, Max];
                let op = ops[rng.usize(usable(ops.len(), 6))];
                let bits = xs.iter().zip(ys).map(|(&x, y)| dda_scalar::binary(op, ty, x, y));
                (self.terms.binary(op, a, b), bits.collect())
            }
        }
    }

    fn evaluate(&self, term: Term) -> Vec<u64> {
        let mut evaluator = Evaluator::new(&self.terms, &[term]);
        let at = |place: &[i64; 2]| {
            self.variables.iter().zip(place).for_each(|(&variable, &value)| evaluator.set(variable, value));
            evaluator.run().unwrap();
            evaluator.bits(term)
        };
        self.places.iter().map(at).collect()
    }
}

#[test]
fn simplifying_keeps_values_and_intervals_hold_them() {
    for seed in 0..1000 {
        let sample = Sample::new(seed);
        for (term, bits) in &sample.made {
            let (node, range) = (sample.terms.node(*term), sample.terms.range(*term));
            assert_eq!(sample.evaluate(*term), *bits, "seed {seed}: {node:?}");
            let inside = |&bits: &u64| Range::only(node.ty.value(bits)).within(range);
            assert!(bits.iter().all(inside), "seed {seed}: {node:?} leaves {range:?}");
        }
    }
}

#[test]
fn the_prover_leaves_out_no_value_and_finds_least_witnesses() {
    let mut exact_witnesses = 0;
    for seed in 0..120 {
        let mut sample = Sample::new(seed);
        let mut prover = Prover::with_budget(1 << 10);
        for (term, bits) in sample.made.clone() {
            let node = sample.terms.node(term).clone();
            if let Some(listed) = prover.values(&sample.terms, Term::TRUE, &[term], 16) {
                let listed: BTreeSet<u64> = listed.iter().map(|row| node.ty.wrap(row[0].into())).collect();
                assert!(bits.iter().all(|bits| listed.contains(bits)), "seed {seed}: {node:?}");
            }
            if node.ty != Ty::Bool {
                continue;
            }
            let first = bits.iter().position(|&holds| holds == 1).map(|i| sample.places[i].to_vec());
            match prover.search(&sample.terms, term, &sample.variables) {
                Search::Never => assert_eq!(first, None, "seed {seed}: {node:?}"),
                Search::Found { values, exact: true } => {
                    assert_eq!(first, Some(values), "seed {seed}: {node:?}");
                    exact_witnesses += 1;
                }
                Search::Found { .. } | Search::OutOfBudget => {}
            }
            let refined = prover.refine(&mut sample.terms, Term::TRUE, &[term])[0];
            assert_eq!(sample.evaluate(refined), bits, "seed {seed}: {node:?}");
        }
    }
    assert!(exact_witnesses > 60, "only {exact_witnesses} searches were exact");
}

/// One prover is asked about the same terms in other variables: made in the other order, narrowed, and both one.
#[test]
fn an_answer_is_reused_only_where_it_holds() {
    for seed in 0..60 {
        let Sample { mut terms, variables: [x, y], made, .. } = Sample::new(seed);
        let mut prover = Prover::with_budget(1 << 10);
        let (wide, narrow) = (terms.range(x), Range { min: terms.range(x).min + 1, ..terms.range(x) });
        let [b, a, c] = [terms.range(y), wide, narrow].map(|range| terms.variable("w", Ty::I64, range));
        let like = terms.range(y).within(wide).then_some([y, y]);
        for pair in [[x, y], [a, b], [c, y]].into_iter().chain(like) {
            let span = |var| terms.range(var).min as i64..=terms.range(var).max as i64;
            let places = span(pair[0]).cartesian_product(span(pair[1])).map(Into::into).collect();
            let mut sample = Sample { terms, variables: pair, places, made: Vec::new() };
            for &(term, _) in &made {
                let term = sample.terms.substitute(&[term], &[(x, pair[0]), (y, pair[1])])[0];
                let (bits, ty) = (sample.evaluate(term), sample.terms.ty(term));
                if let Some(listed) = prover.values(&sample.terms, Term::TRUE, &[term], 16) {
                    let is_listed = |&bits: &u64| listed.contains(&vec![ty.value(bits) as i64]);
                    assert!(bits.iter().all(is_listed), "seed {seed}");
                }
                let refined = prover.refine(&mut sample.terms, Term::TRUE, &[term])[0];
                assert_eq!(sample.evaluate(refined), bits, "seed {seed}");
            }
            terms = sample.terms;
        }
    }
}
