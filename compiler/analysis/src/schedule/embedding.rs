//! Makes steps follow a chosen embedding: in the order of its times, with lanes in the order of its nodes.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::Scheduler;
use super::clock::weighted;
use super::held::Renaming;
use super::layers::{Layer, pick};
use crate::instance::{Axis, OnDda, Placement};
use crate::term::{Term, Terms};

impl Scheduler {
    /// The time of a layer, if all its points have one, and its lanes can be put in the order of their nodes.
    pub(super) fn place_layer(
        &mut self,
        on: &OnDda,
        placement: &Placement,
        layer: &mut Layer,
    ) -> Option<i64> {
        let terms = &mut self.schedule.terms;
        let bindings = on.bindings(&layer.coords);
        let [node, time] = terms.substitute(&[placement.node, placement.time], &bindings).try_into().ok()?;
        let time = self.constant_where(layer.exists, time)?;

        let terms = &mut self.schedule.terms;
        let (vars, lens): (Vec<Term>, Vec<usize>) =
            layer.axes[on.batch.len()..].iter().map(|axis| (axis.var, axis.len)).unzip();
        let number = terms.flatten(&vars, &lens);
        let gap = terms.binary(BinOp::Sub, node, number);
        if self.constant_where(layer.exists, gap).is_some() {
            return Some(time);
        }

        let terms = &mut self.schedule.terms;
        let count: usize = lens.iter().product();
        let unflattened = |terms: &mut Terms, number| {
            vars.iter().copied().zip(terms.unflatten(number, &lens)).collect_vec()
        };
        let node_of = |terms: &mut Terms, number| {
            let bindings = unflattened(terms, number);
            terms.substitute(&[node], &bindings)[0]
        };
        let earlier = terms.index("lane", count - 1);
        let later = terms.binary_with(BinOp::Add, earlier, 1);
        let (first, second) = (node_of(terms, earlier), node_of(terms, later));
        let falls = terms.binary(BinOp::Le, second, first);
        if self.prover.never(terms, Term::TRUE, falls) {
            return Some(time);
        }

        let bits = Some(count).filter(|count| count.is_power_of_two())?.ilog2();
        let lane = terms.index("node", count);
        let actual = node_of(terms, lane);
        let (matrix, offset) = terms.fit_linear(actual, lane, bits)?;
        let (inverse, mapped) = (matrix.inverse()?, terms.linear(&matrix, lane));
        let fit = terms.binary_with(BinOp::Xor, mapped, offset as i64);
        let wrong = terms.differs(fit, actual);
        self.prover.never(terms, Term::TRUE, wrong).then_some(())?;

        let offset = offset % count as u64;
        let unshifted = terms.binary_with(BinOp::Xor, lane, offset as i64);
        let number = terms.linear(&inverse, unshifted);
        let bindings = unflattened(terms, number);
        layer.coords = terms.substitute(&layer.coords, &bindings);
        layer.leaves = terms.substitute(&layer.leaves, &bindings);
        layer.exists = terms.substitute(&[layer.exists], &bindings)[0];
        layer.axes.splice(on.batch.len().., [Axis { var: lane, len: count }]);
        layer.renaming = Some(Renaming { lens, matrix, offset });
        Some(time)
    }

    /// Whether the embedding, if there is one, has this clock and these lanes but for where they start.
    pub(super) fn follows_embedding(&mut self, on: &OnDda, weights: &[i64], timed: &[bool]) -> bool {
        let Some(placement) = &on.placement else { return true };
        let (lens, terms) = (self.bounding_box(on), &mut self.schedule.terms);
        let vars = on.vars();
        let clock = weighted(terms, &vars, weights);
        let lane = terms.flatten(&pick(timed, false, &vars), &pick(timed, false, &lens));
        let gaps =
            [terms.binary(BinOp::Sub, placement.time, clock), terms.binary(BinOp::Sub, placement.node, lane)];
        gaps.into_iter().all(|gap| self.constant_where(on.exists, gap).is_some())
    }

    fn constant_where(&mut self, care: Term, value: Term) -> Option<i64> {
        let terms = &self.schedule.terms;
        terms.as_int(value).or_else(|| Some(self.prover.values(terms, care, &[value], 1)?.first()?[0]))
    }
}
