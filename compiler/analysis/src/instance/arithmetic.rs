//! Literals, operators and conversions.

use dda_lang::hir::{BinaryOp, Extreme, Type, UnaryOp};
use dda_scalar::{BinOp, Ty, UnOp, float_bits, float_value};
use dda_syntax::{Diagnostic, Span};

use super::expr::same_lengths;
use super::fault::Kind;
use super::value::{Sym, is_complex, machine_type};
use super::{Builder, Result};
use crate::term::{Range, Term};

impl Builder<'_> {
    pub(super) fn integer(&mut self, value: i128, ty: &Type, span: Span) -> Result<Sym> {
        let machine = machine_type(ty);
        let (bits, fits) = if machine.is_float() {
            let wide = if value < 0 { Ty::I64 } else { Ty::U64 };
            let bits = match Range::only(value).within(Range::of(wide)) {
                true => dda_scalar::cast(wide, machine, value as u64),
                false => float_bits(machine, value as f64),
            };
            (bits, float_value(machine, bits).is_finite())
        } else {
            (machine.wrap(value), Range::only(value).within(Range::of(machine)))
        };
        self.literal(bits, fits, ty, span)
    }

    pub(super) fn float(&mut self, value: f64, ty: &Type, span: Span) -> Result<Sym> {
        let bits = float_bits(machine_type(ty), value);
        self.literal(bits, float_value(machine_type(ty), bits).is_finite() == value.is_finite(), ty, span)
    }

    fn literal(&mut self, bits: u64, fits: bool, ty: &Type, span: Span) -> Result<Sym> {
        if !fits {
            let problem = format!("does not fit `{}`", machine_type(ty));
            return Err(
                Diagnostic::new("literal-out-of-range", "a literal is out of range").label(span, problem)
            );
        }
        let real = Sym::Scalar(self.terms.constant(machine_type(ty), bits));
        Ok(self.convert(&real, ty))
    }

    pub(super) fn extreme(&mut self, which: Extreme, ty: &Type) -> Sym {
        if let Type::Tuple(fields) = ty {
            return Sym::Tuple(fields.iter().map(|field| self.extreme(which, field)).collect());
        }
        let ty = machine_type(ty);
        let bits = match (which, ty.is_float()) {
            (Extreme::Min, false) => ty.wrap(ty.range().0),
            (_, false) => ty.wrap(ty.range().1),
            (Extreme::Min, true) => float_bits(ty, f64::NEG_INFINITY),
            (Extreme::Max, true) => float_bits(ty, f64::INFINITY),
            (Extreme::Last, true) => {
                dda_scalar::unary(UnOp::Unrank(ty), UnOp::Rank.result(ty), ty.mask() >> 1)
            }
        };
        Sym::Scalar(self.terms.constant(ty, bits))
    }

    pub(super) fn convert(&mut self, value: &Sym, to: &Type) -> Sym {
        match value.map(&mut |term| self.terms.cast(term, machine_type(to))) {
            Sym::Scalar(re) if is_complex(to) => Sym::Complex(re, self.terms.constant(machine_type(to), 0)),
            converted => converted,
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        match op {
            UnaryOp::Not => Ok(Sym::Scalar(self.terms.not(a.term()))),
            UnaryOp::Neg => self.change_sign(UnOp::Neg, a, ty, span),
        }
    }

    /// Negation or the absolute value, which overflow at the least `int`.
    pub(super) fn change_sign(&mut self, op: UnOp, a: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        if *ty == Type::Int {
            let is_least = self.terms.binary_with(BinOp::Eq, a.term(), i64::MIN);
            self.fault(is_least, Kind::Overflow, span)?;
        }
        Ok(a.map(&mut |term| self.terms.unary(op, term)))
    }

    /// `ty` is the type of `a`.
    pub(super) fn binary(&mut self, op: BinaryOp, a: &Sym, b: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        let mut plain = |op, a: &Sym, b: &Sym| Ok(Sym::Scalar(self.terms.binary(op, a.term(), b.term())));
        match op {
            BinaryOp::Add => self.arithmetic(BinOp::Add, a, b, ty, span),
            BinaryOp::Sub => self.arithmetic(BinOp::Sub, a, b, ty, span),
            BinaryOp::Mul => self.arithmetic(BinOp::Mul, a, b, ty, span),
            BinaryOp::Div => self.arithmetic(BinOp::Div, a, b, ty, span),
            BinaryOp::Rem => self.arithmetic(BinOp::Rem, a, b, ty, span),
            BinaryOp::Shl => self.arithmetic(BinOp::Shl, a, b, ty, span),
            BinaryOp::Shr => self.arithmetic(BinOp::Shr, a, b, ty, span),
            BinaryOp::Pow => self.power(a, b.term(), ty, span),
            BinaryOp::BitAnd | BinaryOp::And => plain(BinOp::And, a, b),
            BinaryOp::BitOr | BinaryOp::Or => plain(BinOp::Or, a, b),
            BinaryOp::BitXor => plain(BinOp::Xor, a, b),
            BinaryOp::Lt => plain(BinOp::Lt, a, b),
            BinaryOp::Le => plain(BinOp::Le, a, b),
            BinaryOp::Gt => plain(BinOp::Lt, b, a),
            BinaryOp::Ge => plain(BinOp::Le, b, a),
            BinaryOp::Eq | BinaryOp::Ne => {
                let same = self.equal(a, b, span)?;
                Ok(Sym::Scalar(self.terms.binary_with(BinOp::Xor, same, (op == BinaryOp::Ne).into())))
            }
        }
    }

    pub(super) fn arithmetic(&mut self, op: BinOp, a: &Sym, b: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        if let (&Sym::Complex(a, b), &Sym::Complex(c, d)) = (a, b) {
            return Ok(self.complex(op, (a, b), (c, d)));
        }
        let (a, mut b) = (a.term(), b.term());
        if matches!(op, BinOp::Shl | BinOp::Shr) {
            b = self.bit_index(b, self.terms.ty(a), span)?;
        } else if matches!(op, BinOp::Div | BinOp::Rem) && !self.terms.ty(a).is_float() {
            let is_zero = self.terms.binary_with(BinOp::Eq, b, 0);
            self.fault(is_zero, Kind::DivisionByZero, span)?;
        }
        let result = self.terms.binary(op, a, b);
        let exact = Range::exact(op, self.terms.range(a), self.terms.range(b), 64);
        if *ty == Type::Int && !exact.is_some_and(|exact| exact.within(Range::of(Ty::I64))) {
            let overflows = self.overflows(op, a, b, result);
            self.fault(overflows, Kind::Overflow, span)?;
        }
        Ok(Sym::Scalar(result))
    }

    /// Checks that an integer names a bit of `ty`, and converts it to that type.
    pub(super) fn bit_index(&mut self, index: Term, ty: Ty, span: Span) -> Result<Term> {
        let (index, width) = (self.terms.cast(index, Ty::I64), self.terms.int(ty.bits().into()));
        let inside = self.terms.between(Term::ZERO, index, width);
        self.require(inside, Kind::Bit { width: ty.bits() }, span)?;
        Ok(self.terms.cast(index, ty))
    }

    fn overflows(&mut self, op: BinOp, a: Term, b: Term, result: Term) -> Term {
        let t = &mut self.terms;
        match op {
            BinOp::Add | BinOp::Sub => {
                let changed = t.binary(BinOp::Xor, a, result);
                let other = t.binary(BinOp::Xor, b, if op == BinOp::Add { result } else { a });
                let both = t.and(changed, other);
                t.binary_with(BinOp::Lt, both, 0)
            }
            BinOp::Mul => t.binary(BinOp::MulOverflows, a, b),
            BinOp::Div => {
                let worst = [t.int(i64::MIN), t.int(-1)];
                t.equal(&[a, b], &worst)
            }
            BinOp::Shl => {
                let back = t.binary(BinOp::Shr, result, b);
                t.differs(back, a)
            }
            _ => Term::FALSE,
        }
    }

    fn complex(&mut self, op: BinOp, (a, b): (Term, Term), (c, d): (Term, Term)) -> Sym {
        let t = &mut self.terms;
        let mut products = |(w, x), op, (y, z)| {
            let (left, right) = (t.binary(BinOp::Mul, w, x), t.binary(BinOp::Mul, y, z));
            t.binary(op, left, right)
        };
        match op {
            BinOp::Mul => {
                Sym::Complex(products((a, c), BinOp::Sub, (b, d)), products((a, d), BinOp::Add, (b, c)))
            }
            BinOp::Div => self.complex_quotient([a, b, c, d]),
            _ => Sym::Complex(t.binary(op, a, c), t.binary(op, b, d)),
        }
    }

    /// Of `a + bi` and `c + di`, by Smith's method, step for step as the interpreter has it.
    fn complex_quotient(&mut self, [a, b, c, d]: [Term; 4]) -> Sym {
        let t = &mut self.terms;
        let [c_size, d_size] = [c, d].map(|part| t.unary(UnOp::Abs, part));
        let turn = t.binary(BinOp::Lt, c_size, d_size);
        let [minus_a, minus_c] = [a, c].map(|part| t.unary(UnOp::Neg, part));
        let [a, b, c, d] =
            [(b, a), (minus_a, b), (d, c), (minus_c, d)].map(|(turned, plain)| t.select(turn, turned, plain));
        let ratio = t.binary(BinOp::Div, d, c);
        let [scale, re, im] =
            [(c, BinOp::Add, d), (a, BinOp::Add, b), (b, BinOp::Sub, a)].map(|(x, op, y)| {
                let product = t.binary(BinOp::Mul, y, ratio);
                t.binary(op, x, product)
            });
        Sym::Complex(t.binary(BinOp::Div, re, scale), t.binary(BinOp::Div, im, scale))
    }

    fn power(&mut self, base: &Sym, exponent: Term, ty: &Type, span: Span) -> Result<Sym> {
        let one = self.integer(1, ty, span)?;
        let negative = self.terms.binary_with(BinOp::Lt, exponent, 0);
        if !machine_type(ty).is_float() {
            self.fault(negative, Kind::NegativePower, span)?;
        }
        if *ty == Type::Int && self.terms.as_int(base.term()) == Some(2) {
            let (fits, amount) =
                (self.terms.binary_with(BinOp::Le, exponent, 62), self.terms.cast(exponent, Ty::I64));
            self.require(fits, Kind::Overflow, span)?;
            return Ok(Sym::Scalar(self.terms.binary(BinOp::Shl, one.term(), amount)));
        }
        let result = self.power_of_size(base, exponent, ty, span)?;
        if !machine_type(ty).is_float() || negative == Term::FALSE {
            return Ok(result);
        }
        let mut reciprocal = self.arithmetic(BinOp::Div, &one, &result, ty, span)?;
        // A negative power may be subnormal where the positive one overflows.
        if let Sym::Scalar(plain) = reciprocal {
            let inverse = self.arithmetic(BinOp::Div, &one, base, ty, span)?;
            let (tiny, zero) =
                (self.power_of_size(&inverse, exponent, ty, span)?, self.integer(0, ty, span)?);
            let is_lost = self.terms.binary(BinOp::Eq, plain, zero.term());
            reciprocal = self.select(is_lost, &tiny, &reciprocal, span)?;
        }
        self.select(negative, &reciprocal, &result, span)
    }

    /// To the exponent's absolute value: by squaring, from its lowest bit up.
    fn power_of_size(&mut self, base: &Sym, exponent: Term, ty: &Type, span: Span) -> Result<Sym> {
        let size = self.terms.unary(UnOp::Abs, exponent);
        let mut rest = self.terms.cast(size, Ty::integer(self.terms.ty(size).bits(), false));
        let (mut result, mut square) = (self.integer(1, ty, span)?, base.clone());
        while self.terms.as_constant(rest) != Some(0) {
            let low = self.terms.binary_with(BinOp::And, rest, 1);
            let is_set = self.terms.binary_with(BinOp::Eq, low, 1);
            let product =
                self.under(is_set, |builder| builder.arithmetic(BinOp::Mul, &result, &square, ty, span))?;
            result = self.select(is_set, &product, &result, span)?;
            rest = self.terms.binary_with(BinOp::Shr, rest, 1);
            let done = self.terms.binary_with(BinOp::Eq, rest, 0);
            let more = self.terms.not(done);
            square =
                self.under(more, |builder| builder.arithmetic(BinOp::Mul, &square, &square, ty, span))?;
        }
        Ok(result)
    }

    pub(super) fn equal(&mut self, a: &Sym, b: &Sym, span: Span) -> Result<Term> {
        self.all_pairs(a, b, span, &|builder, a, b| builder.terms.equal(&a.terms(), &b.terms()))
    }

    /// Whether a relation holds between the numbers at each place of two values.
    pub(super) fn all_pairs(
        &mut self,
        a: &Sym,
        b: &Sym,
        span: Span,
        holds: &dyn Fn(&mut Self, &Sym, &Sym) -> Term,
    ) -> Result<Term> {
        match (a, a.as_array()) {
            (Sym::Tuple(fields), _) => fields.iter().zip(b.fields()).try_fold(Term::TRUE, |all, (a, b)| {
                let here = self.all_pairs(a, b, span, holds)?;
                Ok(self.terms.and(all, here))
            }),
            (_, Some((len, _))) => {
                same_lengths(&[len], &[b.length()], span)?;
                let all =
                    self.fold_indices(len, Sym::Scalar(Term::TRUE), span, &mut |builder, at, all| {
                        let (a, b) = (builder.element(a, at), builder.element(b, at));
                        let here = builder.all_pairs(&a, &b, span, holds)?;
                        Ok(Sym::Scalar(builder.terms.and(all.term(), here)))
                    })?;
                Ok(all.term())
            }
            _ => Ok(holds(self, a, b)),
        }
    }
}
