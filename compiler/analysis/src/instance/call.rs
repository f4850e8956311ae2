//! Calls of functions and of computations, all inlined.

use dda_interp::{Arg, Call, Callee, Layout};
use dda_lang::hir::{self, Body, ComputeId, Expr, FnId, Header, Signature, Type};
use dda_syntax::Span;
use itertools::Itertools;

use super::expr::{Frame, same_lengths};
use super::value::{Sym, lengths};
use super::{Builder, Result};

/// The arguments of a call: their values, and their types with lengths.
struct Args {
    values: Vec<Sym>,
    layouts: Vec<Layout>,
}

impl<'p> Builder<'p> {
    pub(super) fn call_fn(
        &mut self,
        frame: &mut Frame<'p>,
        id: FnId,
        call: &'p hir::Call,
        span: Span,
    ) -> Result<Sym> {
        let types = call.types.iter().map(|ty| frame.concrete(ty)).collect_vec();
        let (args, given) = (self.args(frame, &call.args)?, self.given_sizes(frame, call)?);
        self.inline(id, &types, &given, args, span)
    }

    pub(super) fn call_value(
        &mut self,
        frame: &mut Frame<'p>,
        callee: &'p Expr,
        exprs: &'p [Expr],
        span: Span,
    ) -> Result<Sym> {
        let (callee, args) = (self.eval(frame, callee)?, self.args(frame, exprs)?);
        match callee {
            Sym::Fn(Callee::Item(id, types)) => {
                self.inline(id, &types, &vec![None; self.program[id].signature.sizes.len()], args, span)
            }
            Sym::Fn(Callee::Builtin(builtin)) => {
                self.builtin(builtin, &args.values, &frame.concrete(&exprs[exprs.len() - 1].ty), span)
            }
            _ => unreachable!("the type checker saw a function here"),
        }
    }

    fn inline(
        &mut self,
        id: FnId,
        types: &[Type],
        given: &[Option<i64>],
        args: Args,
        span: Span,
    ) -> Result<Sym> {
        let function = &self.program[id];
        let (sizes, result) = self.interp.bind_fn(id, types, given, &args.layouts, span)?;
        let mut frame = self.enter(&function.header, &function.signature, types, &sizes, args.values);
        let value = self.eval(&mut frame, &function.body)?;
        self.conform(value, &result, function.body.span)
    }

    pub(super) fn call_compute(
        &mut self,
        frame: &mut Frame<'p>,
        id: ComputeId,
        call: &'p hir::Call,
        span: Span,
    ) -> Result<Sym> {
        let types = call.types.iter().map(|ty| frame.concrete(ty)).collect_vec();
        let (Args { values, layouts }, given) =
            (self.args(frame, &call.args)?, self.given_sizes(frame, call)?);
        let fns = values
            .iter()
            .map(|value| if let Sym::Fn(callee) = value { Some(callee.clone()) } else { None })
            .collect_vec();
        let layouts = layouts.into_iter().map(Some).collect_vec();
        let call = self.interp.bind(id, &types, &given, &layouts, &fns, span)?;
        self.run(&call, values, span)
    }

    /// Runs a computation once for each row of its batch.
    pub(super) fn run(&mut self, call: &Call, args: Vec<Sym>, span: Span) -> Result<Sym> {
        self.run_rows(call, &call.batch, args, span)
    }

    fn run_rows(&mut self, call: &Call, batch: &[usize], mut args: Vec<Sym>, span: Span) -> Result<Sym> {
        if let Some((&rows, inner)) = batch.split_first() {
            let axis = self.axis(&format!("batch{}", self.scope.len()), rows);
            for (value, arg) in args.iter_mut().zip(&call.args) {
                if matches!(arg, Arg::Data { batched: true, .. }) {
                    *value = self.element(value, axis.var);
                }
            }
            return self.for_each(axis, span, |builder| builder.run_rows(call, inner, args, span));
        }
        let compute = &self.program[call.compute];
        let mut frame =
            self.enter(&compute.header, &compute.signature, &call.types, &call.sizes, args.clone());
        let (value, span) = match &compute.body {
            Body::Pipeline(body) => (self.eval(&mut frame, body)?, body.span),
            Body::On(on) => (self.compute_on(frame, on, &args, span)?, on.output.span),
        };
        self.conform(value, &call.result, span)
    }

    /// Checks a result against its declared lengths. An empty one takes its shape from them.
    fn conform(&mut self, value: Sym, declared: &Layout, span: Span) -> Result<Sym> {
        if matches!(declared, Layout::Array(_, 0)) && value.length() == 0 {
            return Ok(self.stored(declared, &mut |terms, _, _, ty, _| terms.constant(ty, 0)));
        }
        same_lengths(&lengths(declared), &value.lengths(), span)?;
        Ok(value)
    }

    fn enter(
        &mut self,
        header: &'p Header,
        signature: &Signature,
        types: &[Type],
        sizes: &[i64],
        args: Vec<Sym>,
    ) -> Frame<'p> {
        let mut frame = Frame::new(header, types);
        for (size, &value) in signature.sizes.iter().zip(sizes) {
            frame.set(size.local, Sym::Scalar(self.terms.int(value)));
        }
        for (param, value) in signature.params.iter().zip(args) {
            frame.set(param.local, value);
        }
        frame
    }

    fn args(&mut self, frame: &mut Frame<'p>, exprs: &'p [Expr]) -> Result<Args> {
        let values = self.eval_all(frame, exprs)?.into_iter().zip(exprs);
        let values: Vec<Sym> = values.map(|(value, expr)| self.share(value, expr.span)).try_collect()?;
        let layouts =
            values.iter().zip(exprs).map(|(value, expr)| value.layout(&frame.concrete(&expr.ty))).collect();
        Ok(Args { values, layouts })
    }

    fn given_sizes(&mut self, frame: &mut Frame<'p>, call: &'p hir::Call) -> Result<Vec<Option<i64>>> {
        call.sizes
            .iter()
            .map(|size| size.as_ref().map(|size| self.static_int(frame, size)).transpose())
            .collect()
    }
}
