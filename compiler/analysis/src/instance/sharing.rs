//! Keeps an array that is used many times from being computed as often.

use std::rc::Rc;

use dda_scalar::Ty;
use dda_syntax::Span;
use itertools::Itertools;

use super::value::Sym;
use super::{Array, Builder, Result, Sink, Stage, limit};
use crate::term::{Op, Source, Term, Terms};

/// An array whose element takes more terms than this is stored, rather than recomputed at each use.
const CHEAP: usize = 48;

/// So many terms of index arithmetic count as one, as they often fold away where the element is used.
const INDEXING: usize = 8;

/// A formula of more terms than this may be longer than its elements are, all written out.
const LONG: usize = 256;

/// The most scalars of an array for which that is tried, as each takes a pass over the formula.
const MOST_WRITTEN_OUT: usize = 256;

/// An array of so many scalars, each of which takes a loop, is worth writing out the loop round it for.
const WORTH_STORING: usize = 64;

/// The most terms in the formula of a larger array.
const LONGEST: usize = 1 << 17;

impl Builder<'_> {
    /// Gets a value ready to be used many times.
    ///
    /// A formula that reads another at two indices is twice as long, so a chain of them must be cut. An array
    /// that can have no stage, such as a point's own, is written out instead.
    pub(super) fn share(&mut self, value: Sym, span: Span) -> Result<Sym> {
        if let Sym::Tuple(fields) = &value {
            return fields.iter().map(|field| self.share(field.clone(), span)).try_collect().map(Sym::Tuple);
        }
        let value = self.staged(value);
        let formula = self.terms.depending_on(&value.terms(), &value.indices());
        let has_loop =
            formula.iter().any(|&term| self.terms.node(term).op == Op::Fold && self.terms.reads_data(term));
        if self.on_trial && has_loop && value.size() >= WORTH_STORING {
            return Err(limit("a kept loop cannot store this array", span));
        }
        let length = formula.len();
        match (value.size(), length) {
            (0, _) | (_, ..=LONG) => Ok(value),
            (..=MOST_WRITTEN_OUT, _) => Ok(self.written_out_within(length, &value).unwrap_or(value)),
            (_, ..=LONGEST) => Ok(value),
            _ => Err(limit("an element of this array takes more than 2^17 operations", span).hint(format!(
                "give the array at most {MOST_WRITTEN_OUT} numbers, or make its elements the points of a DDA"
            ))),
        }
    }

    /// The array's elements, if they take no more than so many new terms.
    fn written_out_within(&mut self, terms: usize, array: &Sym) -> Option<Sym> {
        let most = self.terms.count() + terms;
        let element = |index| {
            let at = self.terms.int(index);
            let element = self.element(array, at);
            Some(self.written_out(&element)).filter(|_| self.terms.count() <= most)
        };
        (0..array.length() as i64).map(element).collect::<Option<_>>().map(Sym::List)
    }

    /// Gives a stage of its own to a costly array.
    fn staged(&mut self, value: Sym) -> Sym {
        match &value {
            Sym::Array(axis, element) => {
                self.scope.push(*axis);
                let element = match &**element {
                    inner @ Sym::Array(..) => self.staged(inner.clone()),
                    other if is_costly(&self.terms, &other.terms()) => {
                        other.with_terms(self.keep(other.terms()))
                    }
                    other => other.clone(),
                };
                self.scope.pop();
                Sym::Array(*axis, Rc::new(element))
            }
            _ => value,
        }
    }

    /// Computes `leaves` in a stage of their own, if they depend on data and on indices in scope alone.
    pub(super) fn keep(&mut self, leaves: Vec<Term>) -> Vec<Term> {
        let axes = self.axes_of(&leaves);
        let in_scope = |var: &Term| axes.iter().any(|axis| axis.var == *var);
        if !leaves.iter().any(|&leaf| self.terms.reads_data(leaf))
            || !leaves.iter().all(|&leaf| self.terms.free(leaf).iter().all(in_scope))
            || self
                .terms
                .subterms(&leaves)
                .iter()
                .any(|&term| matches!(self.terms.node(term).op, Op::Recv(_)))
        {
            return leaves;
        }
        let index = axes.iter().map(|axis| axis.var).collect_vec();
        let stage = self.stages.len();
        let load = |(leaf, &term)| {
            self.terms.load(Source::Stage { stage, leaf }, self.terms.ty(term), Term::TRUE, &index)
        };
        let loads = leaves.iter().enumerate().map(load).collect();
        self.stages.push(Stage::Array(Array { axes, leaves, sink: Sink::Keep }));
        loads
    }
}

fn is_costly(terms: &Terms, element: &[Term]) -> bool {
    let is_index = |term| {
        !terms.reads_data(term)
            && matches!(terms.ty(term), Ty::I64 | Ty::Bool)
            && terms.node(term).op != Op::Fold
    };
    let weight = |term| if is_index(term) { 1 } else { INDEXING };
    terms.subterms(element).into_iter().map(weight).sum::<usize>() > CHEAP * INDEXING
}
