//! Expressions, names and patterns.

use std::rc::Rc;

use dda_interp::Callee;
use dda_lang::hir::{BinaryOp, Expr, ExprKind, Header, LocalId, Pattern, Range, Shape, Type};
use dda_scalar::{BinOp, Ty};
use dda_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::dda::On;
use super::fault::{Fault, Kind};
use super::value::Sym;
use super::{Builder, Result, limit};
use crate::term::Term;

/// The most expressions evaluated, and the most terms made, for one instance.
const MOST_WORK: usize = 1 << 22;

/// The values of one item's names.
#[derive(Clone)]
pub(super) struct Frame<'p> {
    header: &'p Header,
    types: Rc<[Type]>,
    locals: Vec<Option<Sym>>,
    /// The faults of each clause-level `let` that has been evaluated.
    forced: FxHashMap<usize, Vec<Fault>>,
    pub on: Option<Box<On<'p>>>,
}

impl<'p> Frame<'p> {
    pub fn new(header: &'p Header, types: &[Type]) -> Self {
        let locals = vec![None; header.locals.len()];
        Frame { header, types: types.into(), locals, forced: Default::default(), on: None }
    }

    pub fn set(&mut self, local: LocalId, value: Sym) {
        self.locals[local.0] = Some(value);
    }

    pub fn name(&self, local: LocalId) -> &'p str {
        &self.header.locals[local.0].name
    }

    pub fn concrete(&self, ty: &Type) -> Type {
        ty.substitute(&self.types)
    }

    pub fn on(&mut self) -> &mut On<'p> {
        self.on.as_mut().expect("the type checker saw a DDA here")
    }
}

impl<'p> Builder<'p> {
    pub(super) fn eval(&mut self, frame: &mut Frame<'p>, expr: &'p Expr) -> Result<Sym> {
        self.work += 1;
        if self.work.max(self.terms.count()) > MOST_WORK {
            return Err(limit(
                "the program has over 2^22 expressions once its calls and short loops are written out",
                expr.span,
            ));
        }
        stacker::maybe_grow(128 << 10, 2 << 20, || self.eval_kind(frame, expr))
    }

    fn eval_kind(&mut self, frame: &mut Frame<'p>, expr: &'p Expr) -> Result<Sym> {
        let span = expr.span;
        let ty = frame.concrete(&expr.ty);
        Ok(match &expr.kind {
            ExprKind::Integer(value) => self.integer(*value, &ty, span)?,
            ExprKind::Float(value) => self.float(*value, &ty, span)?,
            ExprKind::Bool(value) => Sym::Scalar(self.terms.constant(Ty::Bool, (*value).into())),
            ExprKind::Variant(index) => Sym::Scalar(self.terms.int(*index as i64)),
            ExprKind::Extreme(which) => self.extreme(*which, &ty),
            ExprKind::Local(local) => self.local(frame, *local)?,
            ExprKind::DdaLocal(local) => self.local(&mut frame.on().here, *local)?,
            ExprKind::Const(id) => self.constant(*id)?,
            ExprKind::Function(id, types) => {
                Sym::Fn(Callee::Item(*id, types.iter().map(|ty| frame.concrete(ty)).collect()))
            }
            ExprKind::BuiltinFunction(builtin) => Sym::Fn(Callee::Builtin(*builtin)),
            ExprKind::Unary(op, a) => {
                let a = self.eval(frame, a)?;
                self.unary(*op, &a, &ty, span)?
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let a = self.scalar(frame, a)?;
                Sym::Scalar(if *op == BinaryOp::And {
                    self.and_then(a, |builder| builder.scalar(frame, b))?
                } else {
                    let open = self.terms.not(a);
                    let b = if a == Term::TRUE {
                        a
                    } else {
                        self.under(open, |builder| builder.scalar(frame, b))?
                    };
                    self.terms.or(a, b)
                })
            }
            ExprKind::Binary(op, a, b) => {
                let operands = frame.concrete(&a.ty);
                let (a, b) = (self.eval(frame, a)?, self.eval(frame, b)?);
                self.binary(*op, &a, &b, &operands, span)?
            }
            ExprKind::Cast(a) => {
                let a = self.eval(frame, a)?;
                self.convert(&a, &ty)
            }
            ExprKind::If(condition, then, otherwise) => match self.scalar(frame, condition)? {
                Term::TRUE => self.eval(frame, then)?,
                Term::FALSE => self.eval(frame, otherwise)?,
                condition => {
                    let then = self.under(condition, |builder| builder.eval(frame, then))?;
                    let fails = self.terms.not(condition);
                    let otherwise = self.under(fails, |builder| builder.eval(frame, otherwise))?;
                    self.select(condition, &then, &otherwise, span)?
                }
            },
            ExprKind::Match(subject, arms) => self.choose_arm(frame, subject, arms, span)?,
            ExprKind::Block(lets, result) => {
                for (pattern, value) in lets {
                    self.define(frame, pattern, value)?;
                }
                self.eval(frame, result)?
            }
            ExprKind::Ascribe(value, shape) => {
                let value = self.eval(frame, value)?;
                self.check_shape(frame, &value, shape, span)?;
                value
            }
            ExprKind::Tuple(fields) => Sym::Tuple(self.eval_all(frame, fields)?.into()),
            ExprKind::Field(tuple, field) => self.eval(frame, tuple)?.fields()[*field].clone(),
            ExprKind::Array(items) => {
                let items = self.eval_all(frame, items)?;
                self.list(items, &ty, span)?
            }
            ExprKind::Comprehension(each) => self.comprehension(frame, each)?,
            ExprKind::Index(array, index) => {
                let (array, at) = (self.eval(frame, array)?, self.scalar(frame, index)?);
                let (at, len) = (self.terms.cast(at, Ty::I64), self.terms.int(array.length() as i64));
                let inside = self.terms.between(Term::ZERO, at, len);
                self.require(inside, Kind::Index { len: array.length() }, span)?;
                self.element(&array, at)
            }
            ExprKind::Slice(array, range) => {
                let (array, bounds) = (self.eval(frame, array)?, self.bounds(frame, range)?);
                self.slice(&array, bounds, span)?
            }
            ExprKind::Fold(pattern, first, each) => self.fold_expr(frame, pattern, first, each)?,
            ExprKind::Builtin(builtin, args) => {
                let values = self.eval_all(frame, args)?;
                self.builtin(*builtin, &values, &frame.concrete(&args[args.len() - 1].ty), span)?
            }
            ExprKind::CallFn(id, call) => self.call_fn(frame, *id, call, span)?,
            ExprKind::CallCompute(id, call) => self.call_compute(frame, *id, call, span)?,
            ExprKind::CallValue(callee, args) => self.call_value(frame, callee, args, span)?,
            ExprKind::Recv(branch) => {
                let branch = self.scalar(frame, branch)?;
                self.recv(frame.on(), branch, span)?
            }
            ExprKind::Has(branch) => {
                let branch = self.scalar(frame, branch)?;
                Sym::Scalar(self.has(frame.on(), branch)?)
            }
            ExprKind::At(coords) => {
                let coords = self.eval_all(frame, coords)?.iter().flat_map(Sym::terms).collect::<Vec<_>>();
                self.at(frame.on(), &coords, span)?
            }
        })
    }

    pub(super) fn scalar(&mut self, frame: &mut Frame<'p>, expr: &'p Expr) -> Result<Term> {
        Ok(self.eval(frame, expr)?.term())
    }

    pub(super) fn eval_all(&mut self, frame: &mut Frame<'p>, exprs: &'p [Expr]) -> Result<Vec<Sym>> {
        exprs.iter().map(|expr| self.eval(frame, expr)).collect()
    }

    /// `first && second`.
    pub(super) fn and_then(
        &mut self,
        first: Term,
        second: impl FnOnce(&mut Self) -> Result<Term>,
    ) -> Result<Term> {
        let second = if first == Term::FALSE { first } else { self.under(first, second)? };
        Ok(self.terms.and(first, second))
    }

    /// The first member of a range, and one past the last.
    pub(super) fn bounds(&mut self, frame: &mut Frame<'p>, range: &'p Range) -> Result<(Term, Term)> {
        let (start, end) = (self.scalar(frame, &range.start)?, self.scalar(frame, &range.end)?);
        Ok((start, self.terms.binary_with(BinOp::Add, end, range.inclusive.into())))
    }

    /// Evaluates something static, whose errors are therefore known now.
    pub(super) fn statically<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let point = self.point.take();
        let outcome = self.apart(Term::TRUE, evaluate);
        self.point = point;
        let (value, faults) = outcome?;
        for fault in faults {
            match self.terms.as_constant(fault.code) {
                Some(code) if fault.condition == Term::TRUE && self.path != Term::FALSE => {
                    return Err(match self.sites.explain(code) {
                        error if error.code == "overflow" => {
                            Diagnostic { code: "limit", title: "a size is too large".into(), ..error }
                        }
                        error => error,
                    });
                }
                _ => self.raise(fault),
            }
        }
        Ok(value)
    }

    pub(super) fn static_int(&mut self, frame: &mut Frame<'p>, expr: &'p Expr) -> Result<i64> {
        let term = self.statically(|builder| builder.scalar(frame, expr))?;
        self.terms
            .as_int(term)
            .ok_or_else(|| limit("this could not be worked out before the program runs", expr.span))
    }

    pub(super) fn check_shape(
        &mut self,
        frame: &mut Frame<'p>,
        value: &Sym,
        shape: &'p Shape,
        span: Span,
    ) -> Result<()> {
        match (shape, value.as_array()) {
            (Shape::Tuple(shapes), _) => value
                .fields()
                .iter()
                .zip(shapes)
                .try_for_each(|(field, shape)| self.check_shape(frame, field, shape, span)),
            (Shape::Array(shape, declared), Some((len, element))) => {
                same_lengths(&[self.static_int(frame, declared)?.max(0) as usize], &[len], span)?;
                if len == 0 { Ok(()) } else { self.check_shape(frame, element, shape, span) }
            }
            _ => Ok(()),
        }
    }

    fn local(&mut self, frame: &mut Frame<'p>, local: LocalId) -> Result<Sym> {
        if let Some(index) = frame.header.locals[local.0].lazy {
            if !frame.forced.contains_key(&index) {
                let definition = &frame.header.lets[index];
                let ((), faults) = self.apart(Term::TRUE, |builder| {
                    builder.define(frame, &definition.pattern, &definition.value)
                })?;
                frame.forced.insert(index, faults);
            }
            frame.forced[&index].iter().for_each(|&fault| self.raise(fault));
        }
        Ok(frame.locals[local.0].clone().expect("a name is bound before it is used"))
    }

    fn define(&mut self, frame: &mut Frame<'p>, pattern: &'p Pattern, expr: &'p Expr) -> Result<()> {
        let value = self.eval(frame, expr)?;
        let value = self.share(value, expr.span)?;
        self.bind(frame, pattern, &value).map(drop)
    }

    /// Binds a pattern's names, and gives the condition under which it matches.
    pub(super) fn bind(&mut self, frame: &mut Frame<'p>, pattern: &'p Pattern, value: &Sym) -> Result<Term> {
        match pattern {
            Pattern::Wildcard => Ok(Term::TRUE),
            Pattern::Bind(local) => {
                frame.set(*local, value.clone());
                Ok(Term::TRUE)
            }
            Pattern::Equals(literal) => {
                let expected = self.eval(frame, literal)?;
                self.equal(value, &expected, literal.span)
            }
            Pattern::Tuple(patterns) => {
                patterns.iter().zip(value.fields()).try_fold(Term::TRUE, |all, (pattern, field)| {
                    let fits = self.bind(frame, pattern, field)?;
                    Ok(self.terms.and(all, fits))
                })
            }
            Pattern::Or(patterns) => patterns.iter().try_fold(Term::FALSE, |any, pattern| {
                let fits = self.bind(frame, pattern, value)?;
                Ok(self.terms.or(any, fits))
            }),
        }
    }

    fn choose_arm(
        &mut self,
        frame: &mut Frame<'p>,
        subject: &'p Expr,
        arms: &'p [(Pattern, Expr)],
        span: Span,
    ) -> Result<Sym> {
        let subject = self.eval(frame, subject)?;
        let mut open = Term::TRUE;
        let mut results = Vec::new();
        for (i, (pattern, arm)) in arms.iter().enumerate() {
            let fits = self.bind(frame, pattern, &subject)?;
            let taken = self.terms.and(open, fits);
            if taken != Term::FALSE || (results.is_empty() && i + 1 == arms.len()) {
                results.push((fits, self.under(taken, |builder| builder.eval(frame, arm))?));
            }
            let misses = self.terms.not(fits);
            open = self.terms.and(open, misses);
        }
        self.fault(open, Kind::NoMatch, span)?;
        let (_, last) = results
            .pop()
            .ok_or_else(|| Diagnostic::new("no-match", "a `match` has no arm").label(span, "here"))?;
        results.iter().rev().try_fold(last, |later, (fits, result)| self.select(*fits, result, &later, span))
    }
}

pub(super) fn same_lengths(expected: &[usize], found: &[usize], span: Span) -> Result<()> {
    match expected.iter().zip(found).find(|(expected, found)| expected != found) {
        None => Ok(()),
        Some((expected, found)) => {
            Err(Diagnostic::new("length-mismatch", "the lengths of two arrays differ")
                .label(span, format!("expected a length of {expected}, found {found}")))
        }
    }
}
