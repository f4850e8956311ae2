//! The clauses of DDAs, STAs and embeddings as terms, for proofs about them.
//!
//! Each is evaluated at the terms given, which need not be variables: `sp` at `rp(p, b)` is one call on
//! the result of another. The errors that they can raise gather until [`Symbolic::take_faults`].

use dda_interp::{Interp, Value};
use dda_lang::hir::{self, Arcs, Dda, Domain, Embed, Expr, Header, LocalId, Sta};

use super::dda::On;
use super::expr::Frame;
use super::value::Sym;
use super::{Builder, Result};
use crate::term::{Term, Terms};

pub struct Symbolic<'p> {
    builder: Builder<'p>,
}

/// The points of a DDA or the nodes of an STA, with its parameters fixed.
pub struct Members<'p> {
    params: Frame<'p>,
    domain: &'p Domain,
    branches: &'p hir::Range,
}

/// A request, a supply or a link. The other terms have a meaning only where `guard` holds.
pub struct Arc {
    pub guard: Term,
    pub target: Vec<Term>,
    pub back: Option<Term>,
}

impl<'p> Symbolic<'p> {
    pub fn new(interp: &'p Interp<'p>) -> Self {
        Symbolic { builder: Builder { enclosed: true, ..Builder::new(interp, interp.program()) } }
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.builder.terms
    }

    pub fn points(&mut self, dda: &'p Dda, args: &[Value]) -> Members<'p> {
        let params = self.frame(&dda.header, &dda.params, args);
        Members { params, domain: &dda.points, branches: &dda.branches }
    }

    pub fn nodes(&mut self, sta: &'p Sta, args: &[Value]) -> Members<'p> {
        let params = self.frame(&sta.header, &sta.params, args);
        Members { params, domain: &sta.nodes, branches: &sta.channels }
    }

    /// A new variable for each coordinate, then one for a branch. Their ranges hold every member.
    pub fn variables(&mut self, members: &Members<'p>) -> Result<Vec<Term>> {
        let mut frame = members.params.clone();
        let coords = members.domain.coords.iter().map(|(local, range)| (Some(*local), range));
        let variable = |(local, range): (Option<LocalId>, _)| {
            let b = &mut self.builder;
            let ((start, end), _) = b.apart(Term::TRUE, |b| b.statically(|b| b.bounds(&mut frame, range)))?;
            let variable = b.terms.index_between(local.map_or("b", |local| frame.name(local)), start, end);
            local.into_iter().for_each(|local| frame.set(local, Sym::Scalar(variable)));
            Ok(variable)
        };
        coords.chain([(None, members.branches)]).map(variable).collect()
    }

    /// What follows is evaluated, and so can raise an error, only where `condition` holds.
    pub fn assume(&mut self, condition: Term) {
        self.builder.path = condition;
    }

    /// Where anything since the last call raises an error. Ends the assumption.
    pub fn take_faults(&mut self) -> Term {
        let Builder { terms, faults, path, .. } = &mut self.builder;
        *path = Term::TRUE;
        faults.drain(..).fold(Term::FALSE, |any, fault| terms.or(any, fault.condition))
    }

    pub fn contains(&mut self, members: &Members<'p>, point: &[Term]) -> Result<Term> {
        self.builder.contains(&members.params, members.domain, point)
    }

    /// Whether `branch` is among the branches or the channels at a point.
    pub fn has_branch(&mut self, members: &Members<'p>, point: &[Term], branch: Term) -> Result<Term> {
        let (start, end) = self.builder.bounds(&mut members.at(point), members.branches)?;
        Ok(self.builder.terms.between(start, branch, end))
    }

    pub fn arc(
        &mut self,
        members: &Members<'p>,
        arcs: &'p Arcs,
        point: &[Term],
        branch: Term,
    ) -> Result<Arc> {
        let mut frame = members.at(point);
        let guard = self.builder.guard(&mut frame, members.branches, arcs, branch)?;
        self.builder.under(guard, |builder| {
            let target = builder.eval(&mut frame, &arcs.target)?.terms();
            let back = arcs.back.as_ref().map(|back| builder.scalar(&mut frame, back)).transpose()?;
            Ok(Arc { guard, target, back })
        })
    }

    /// The `space` and the `time` of a point, under an embedding with these arguments.
    pub fn place(
        &mut self,
        (embed, args): (&'p Embed, &[Value]),
        points: &Members<'p>,
        point: &[Term],
    ) -> Result<(Vec<Term>, Term)> {
        let mut frame = self.frame(&embed.header, &embed.params, args);
        frame.on = Some(Box::new(On {
            dda: &self.builder.program[embed.dda],
            params: points.params.clone(),
            fresh: points.at(point),
            here: points.at(point),
            value: Sym::Tuple([].into()),
            stage: (0, Vec::new()),
        }));
        let space = self.builder.eval(&mut frame, &embed.space)?.terms();
        Ok((space, self.builder.scalar(&mut frame, &embed.time)?))
    }

    /// The values of what an embedding with these arguments gives to its DDA or its STA.
    pub fn arguments(
        &mut self,
        (embed, args): (&'p Embed, &[Value]),
        exprs: &'p [Expr],
    ) -> Result<Vec<Value>> {
        let mut frame = self.frame(&embed.header, &embed.params, args);
        let value = |expr| match self.builder.statically(|builder| builder.eval(&mut frame, expr))? {
            Sym::Fn(callee) => Ok(Value::Fn(callee)),
            _ => self.builder.static_int(&mut frame, expr).map(Value::Int),
        };
        exprs.iter().map(value).collect()
    }

    fn frame(&mut self, header: &'p Header, params: &[LocalId], args: &[Value]) -> Frame<'p> {
        let mut frame = Frame::new(header, &[]);
        for (&param, arg) in params.iter().zip(args) {
            match arg {
                Value::Fn(callee) => frame.set(param, Sym::Fn(callee.clone())),
                Value::Int(size) => frame.set(param, Sym::Scalar(self.terms().int(*size))),
                _ => unreachable!("a parameter is a size or a function"),
            }
        }
        frame
    }
}

impl<'p> Members<'p> {
    fn at(&self, point: &[Term]) -> Frame<'p> {
        let mut frame = self.params.clone();
        for ((local, _), &coord) in self.domain.coords.iter().zip(point) {
            frame.set(*local, Sym::Scalar(coord));
        }
        frame
    }
}
