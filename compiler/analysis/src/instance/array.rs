//! Arrays: making them, indexing them, and writing the result.

use std::rc::Rc;

use dda_interp::Layout;
use dda_lang::hir::{ConstId, Loop, Type};
use dda_scalar::{BinOp, Ty};
use dda_syntax::Span;
use itertools::Itertools;

use super::expr::{Frame, same_lengths};
use super::fault::Kind;
use super::value::{Sym, is_complex, machine_type};
use super::{Array, Axis, Builder, Result, Sink, Stage, check_lanes, limit};
use crate::term::{Op, Term, Terms};

/// Gives the term for a component, a part of it, its type and an index.
type Fetch<'a> = dyn FnMut(&mut Terms, usize, usize, Ty, &[Term]) -> Term + 'a;

impl<'p> Builder<'p> {
    pub(super) fn axis(&mut self, name: &str, len: usize) -> Axis {
        Axis { var: self.terms.index(name, len), len }
    }

    /// A value that is stored as one tensor for each component.
    pub(super) fn stored(&mut self, layout: &Layout, fetch: &mut Fetch) -> Sym {
        self.stored_part(layout, &[], &mut 0, fetch)
    }

    fn stored_part(
        &mut self,
        layout: &Layout,
        axes: &[Axis],
        component: &mut usize,
        fetch: &mut Fetch,
    ) -> Sym {
        match layout {
            Layout::Tuple(fields) => {
                Sym::Tuple(fields.iter().map(|f| self.stored_part(f, axes, component, fetch)).collect())
            }
            Layout::Array(element, len) => {
                let axis = self.axis("i", *len);
                Sym::Array(
                    axis,
                    Rc::new(self.stored_part(element, &[axes, &[axis]].concat(), component, fetch)),
                )
            }
            Layout::Leaf(ty) => {
                let index = axes.iter().map(|axis| axis.var).collect_vec();
                let mut part = |part| match axes.iter().any(|axis| axis.len == 0) {
                    true => self.terms.constant(machine_type(ty), 0),
                    false => fetch(&mut self.terms, *component, part, machine_type(ty), &index),
                };
                let value =
                    if is_complex(ty) { Sym::Complex(part(0), part(1)) } else { Sym::Scalar(part(0)) };
                *component += 1;
                value
            }
        }
    }

    pub(super) fn constant(&mut self, id: ConstId) -> Result<Sym> {
        if let Some(known) = self.constants.get(&id) {
            return Ok(known.clone());
        }
        let value = self.interp.constant(id)?;
        let tensors = value.to_tensors()?;
        let sym = self.stored(&value.layout(), &mut |terms, component, part, ty, index| {
            let tensor = &tensors[component];
            let bits = |element: &[u8]| {
                element[part * ty.bytes()..][..ty.bytes()]
                    .iter()
                    .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            let at = terms.flatten(index, tensor.shape());
            terms.lookup(ty, tensor.bytes().chunks(tensor.scalar().bytes()).map(bits).collect(), at)
        });
        self.constants.insert(id, sym.clone());
        Ok(sym)
    }

    pub(super) fn list(&mut self, items: Vec<Sym>, ty: &Type, span: Span) -> Result<Sym> {
        let Some(first) = items.first() else {
            return Ok(self.stored(&Layout::of(ty), &mut |terms, _, _, ty, _| terms.constant(ty, 0)));
        };
        items.iter().try_for_each(|item| same_lengths(&first.lengths(), &item.lengths(), span))?;
        Ok(Sym::List(items.into()))
    }

    pub(super) fn comprehension(&mut self, frame: &mut Frame<'p>, each: &'p Loop) -> Result<Sym> {
        let bounds = self.statically(|builder| builder.bounds(frame, &each.range))?;
        let len = self.static_length(bounds, each.range.span)?.max(0) as usize;
        let axis = self.axis(frame.name(each.variable), len);
        frame.set(each.variable, Sym::Scalar(self.terms.binary(BinOp::Add, axis.var, bounds.0)));
        self.for_each(axis, each.range.span, |builder| builder.eval(frame, &each.body))
    }

    /// The array that has `element` at each index of `axis`.
    pub(super) fn for_each(
        &mut self,
        axis: Axis,
        span: Span,
        element: impl FnOnce(&mut Self) -> Result<Sym>,
    ) -> Result<Sym> {
        check_lanes([axis.len], span)?;
        self.scope.push(axis);
        let outcome = self.apart(if axis.len == 0 { Term::FALSE } else { self.path }, element);
        self.scope.pop();
        let (element, faults) = outcome?;
        self.raise_for_each(axis, faults);
        Ok(Sym::Array(axis, Rc::new(element)))
    }

    pub(super) fn slice(&mut self, array: &Sym, (start, end): (Term, Term), span: Span) -> Result<Sym> {
        let len = self.static_length((start, end), span)?;
        let past_last_start = self.terms.int(if len < 0 { 0 } else { array.length() as i64 - len + 1 });
        let inside = self.terms.between(Term::ZERO, start, past_last_start);
        self.require(inside, Kind::Index { len: array.length() }, span)?;
        let axis = self.axis("i", check_lanes([len.max(0) as usize], span)?);
        let at = self.terms.binary(BinOp::Add, axis.var, start);
        Ok(Sym::Array(axis, Rc::new(self.element(array, at))))
    }

    /// `end - start`, which is the same whatever its unknowns are.
    fn static_length(&mut self, (start, end): (Term, Term), span: Span) -> Result<i64> {
        let ends = self.terms.rewrite(&[start, end], |terms, term| match terms.node(term).op {
            Op::Var(_) | Op::Load(_) | Op::Recv(_) | Op::Pick(_) => terms.constant(terms.ty(term), 0),
            _ => term,
        });
        let len = self
            .terms
            .as_int(ends[0])
            .zip(self.terms.as_int(ends[1]))
            .map(|(start, end)| end.saturating_sub(start));
        len.ok_or_else(|| limit("this length could not be worked out before the program runs", span))
    }

    /// The element at an index that the caller has checked.
    pub(super) fn element(&mut self, array: &Sym, at: Term) -> Sym {
        match (array, self.terms.as_constant(at)) {
            (Sym::Array(axis, element), _) => element.substitute(&mut self.terms, axis.var, at),
            (Sym::List(items), Some(at)) => items[(at as usize).min(items.len() - 1)].clone(),
            (Sym::List(items), None) => self.combine(items, &mut |terms, options| choose(terms, options, at)),
            _ => unreachable!("the type checker saw an array here"),
        }
    }

    pub(super) fn select(&mut self, condition: Term, then: &Sym, otherwise: &Sym, span: Span) -> Result<Sym> {
        same_lengths(&then.lengths(), &otherwise.lengths(), span)?;
        if let (Sym::Fn(a), Sym::Fn(b)) = (then, otherwise)
            && a != b
        {
            return Err(limit("a function must be chosen before the program runs", span));
        }
        Ok(self.combine(&[then.clone(), otherwise.clone()], &mut |terms, arms| {
            terms.select(condition, arms[0], arms[1])
        }))
    }

    /// Merges values of one structure, scalar by scalar.
    fn combine(&mut self, values: &[Sym], merge: &mut dyn FnMut(&mut Terms, &[Term]) -> Term) -> Sym {
        let mut part = |builder: &mut Self, get: &dyn Fn(&mut Self, &Sym) -> Sym| {
            let parts = values.iter().map(|value| get(builder, value)).collect_vec();
            builder.combine(&parts, merge)
        };
        match &values[0] {
            Sym::Fn(_) => values[0].clone(),
            Sym::Tuple(fields) => {
                Sym::Tuple((0..fields.len()).map(|i| part(self, &|_, v| v.fields()[i].clone())).collect())
            }
            Sym::List(items) => Sym::List(
                (0..items.len() as i64)
                    .map(|i| {
                        let at = self.terms.int(i);
                        part(self, &|builder, value| builder.element(value, at))
                    })
                    .collect(),
            ),
            Sym::Array(axis, _) => {
                let axis = self.axis("i", axis.len);
                Sym::Array(axis, Rc::new(part(self, &|builder, value| builder.element(value, axis.var))))
            }
            number => {
                let parts = (0..number.size())
                    .map(|i| merge(&mut self.terms, &values.iter().map(|v| v.terms()[i]).collect_vec()));
                number.with_terms(parts.collect())
            }
        }
    }

    /// The same value with every element written out, so that its terms are its scalars.
    pub(super) fn written_out(&mut self, value: &Sym) -> Sym {
        match (value, value.as_array()) {
            (Sym::Tuple(fields), _) => {
                Sym::Tuple(fields.iter().map(|field| self.written_out(field)).collect())
            }
            (_, Some((0, _))) => value.map(&mut |term| self.terms.constant(self.terms.ty(term), 0)),
            (_, Some((len, _))) => Sym::List(
                (0..len as i64)
                    .map(|i| {
                        let at = self.terms.int(i);
                        let element = self.element(value, at);
                        self.written_out(&element)
                    })
                    .collect(),
            ),
            _ => value.clone(),
        }
    }

    /// The axes in scope that some of `terms` depend on.
    pub(super) fn axes_of(&self, terms: &[Term]) -> Vec<Axis> {
        self.scope
            .iter()
            .copied()
            .filter(|axis| terms.iter().any(|&term| self.terms.free(term).contains(&axis.var)))
            .collect()
    }

    /// Adds the stages that write the result. Components of one shape share a stage.
    pub(super) fn output(&mut self, result: &Sym) {
        let mut arrays: Vec<Array> = Vec::new();
        for (tensor, (shape, component)) in self.components(result).into_iter().enumerate() {
            let found = arrays.iter().position(|array| array.axes.iter().map(|axis| &axis.len).eq(&shape));
            let which = found.unwrap_or_else(|| {
                let axes =
                    shape.iter().enumerate().map(|(i, &len)| self.axis(&format!("i{i}"), len)).collect();
                arrays.push(Array { axes, leaves: Vec::new(), sink: Sink::Output(Vec::new()) });
                arrays.len() - 1
            });
            let Array { axes, leaves, sink } = &mut arrays[which];
            let parts = axes.iter().fold(component, |array, axis| self.element(&array, axis.var)).terms();
            if let Sink::Output(columns) = sink {
                columns.extend((0..parts.len()).map(|part| (tensor, part)));
            }
            leaves.extend(parts);
        }
        self.stages.extend(arrays.into_iter().map(Stage::Array));
    }

    /// Splits a value into arrays of numbers, each with its shape.
    fn components(&self, value: &Sym) -> Vec<(Vec<usize>, Sym)> {
        match value {
            Sym::Tuple(fields) => fields.iter().flat_map(|field| self.components(field)).collect(),
            Sym::Array(axis, element) => {
                let wrap =
                    |(shape, part)| ([vec![axis.len], shape].concat(), Sym::Array(*axis, Rc::new(part)));
                self.components(element).into_iter().map(wrap).collect()
            }
            Sym::List(items) => {
                let split = items.iter().map(|item| self.components(item)).collect_vec();
                let column = |i: usize| Sym::List(split.iter().map(|parts| parts[i].1.clone()).collect());
                split[0]
                    .iter()
                    .enumerate()
                    .map(|(i, (shape, _))| ([&[items.len()], &shape[..]].concat(), column(i)))
                    .collect()
            }
            _ => vec![(Vec::new(), value.clone())],
        }
    }
}

/// `options[at]`: a table if they are many and constant, or else a tree of choices.
pub(crate) fn choose(terms: &mut Terms, options: &[Term], at: Term) -> Term {
    fn tree(terms: &mut Terms, options: &[Term], first: usize, at: Term) -> Term {
        if let [only] = options {
            return *only;
        }
        let half = options.len() / 2;
        let (low, high) =
            (tree(terms, &options[..half], first, at), tree(terms, &options[half..], first + half, at));
        let is_low = terms.binary_with(BinOp::Lt, at, (first + half) as i64);
        terms.select(is_low, low, high)
    }
    match options.iter().map(|&option| terms.as_constant(option)).collect::<Option<Vec<u64>>>() {
        Some(entries) if entries.len() > 4 => terms.lookup(terms.ty(options[0]), entries, at),
        _ => tree(terms, options, 0, at),
    }
}
