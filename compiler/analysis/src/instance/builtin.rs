//! The built-in functions.

use dda_lang::hir::{Builtin, Type};
use dda_scalar::{BinOp, Ty, UnOp};
use dda_syntax::Span;

use super::fault::Kind;
use super::value::{Sym, machine_type};
use super::{Builder, Result};
use crate::term::{Term, Terms};

impl Builder<'_> {
    /// `ty` is the type of the last argument.
    pub(super) fn builtin(&mut self, builtin: Builtin, args: &[Sym], ty: &Type, span: Span) -> Result<Sym> {
        let t = &mut self.terms;
        let mut plain = |op| t.unary(op, args[0].term());
        Ok(Sym::Scalar(match builtin {
            Builtin::Sqrt => plain(UnOp::Sqrt),
            Builtin::Exp => plain(UnOp::Exp),
            Builtin::Log => plain(UnOp::Log),
            Builtin::Sin => plain(UnOp::Sin),
            Builtin::Cos => plain(UnOp::Cos),
            Builtin::Floor => plain(UnOp::Floor),
            Builtin::Popcount => plain(UnOp::Popcount),
            Builtin::Ctz => plain(UnOp::Ctz),
            Builtin::Cis => return Ok(Sym::Complex(plain(UnOp::Cos), plain(UnOp::Sin))),
            Builtin::Complex => return Ok(Sym::Complex(args[0].term(), args[1].term())),
            Builtin::Re => args[0].terms()[0],
            Builtin::Im => args[0].terms()[1],
            Builtin::Conj => {
                return Ok(Sym::Complex(args[0].terms()[0], t.unary(UnOp::Neg, args[0].terms()[1])));
            }
            Builtin::IsNan => t.differs(args[0].term(), args[0].term()),
            Builtin::Len => t.int(args[0].length() as i64),
            Builtin::Before => before(t, &args[0], &args[1]),
            Builtin::Min => return Ok(pick(t, BinOp::Min, &args[0], &args[1])),
            Builtin::Max => return Ok(pick(t, BinOp::Max, &args[0], &args[1])),
            Builtin::Clamp => {
                let raised = pick(t, BinOp::Max, &args[0], &args[1]);
                return Ok(pick(t, BinOp::Min, &raised, &args[2]));
            }
            Builtin::Rev => return Ok(args[0].map(&mut |key| by_rank(t, [key], |t, [rank]| t.not(rank)))),
            Builtin::Abs => return self.change_sign(UnOp::Abs, &args[0], ty, span),
            Builtin::Sum => return self.sum(&args[0], ty, span),
            Builtin::Close => self.all_pairs(&args[0], &args[1], span, &|builder, a, b| {
                close(&mut builder.terms, a, b, args[2].term())
            })?,
            Builtin::Bit | Builtin::Flip => {
                let n = args[1].term();
                let index = self.bit_index(args[0].term(), self.terms.ty(n), span)?;
                let t = &mut self.terms;
                if builtin == Builtin::Bit {
                    let shifted = t.binary(BinOp::Shr, n, index);
                    t.binary_with(BinOp::And, shifted, 1)
                } else {
                    let bit = power_of_two(t, index);
                    t.binary(BinOp::Xor, n, bit)
                }
            }
            Builtin::Rotl | Builtin::Rotr | Builtin::Bitrev => self.rearrange(builtin, args, span)?,
            Builtin::Ilog2 => {
                let undefined = t.binary_with(BinOp::Le, args[0].term(), 0);
                self.fault(undefined, Kind::LogOfZero, span)?;
                let length = bit_length(&mut self.terms, args[0].term());
                self.terms.binary_with(BinOp::Sub, length, 1)
            }
            Builtin::Clog2 => {
                let positive = t.binary_with(BinOp::Max, args[0].term(), 1);
                let below = t.binary_with(BinOp::Sub, positive, 1);
                bit_length(t, below)
            }
        }))
    }

    /// Rotates or reverses the low bits of an integer.
    fn rearrange(&mut self, builtin: Builtin, args: &[Sym], span: Span) -> Result<Term> {
        let (count, n) = (args[0].term(), args[1].term());
        let (ty, width) = (self.terms.ty(n), self.terms.ty(n).bits());
        let past = self.terms.int(i64::from(width) + 1);
        let inside = self.terms.between(Term::ZERO, count, past);
        self.require(inside, Kind::Bit { width }, span)?;

        let t = &mut self.terms;
        let unsigned = Ty::integer(width, false);
        let (n, w, full) = (t.cast(n, unsigned), t.cast(count, unsigned), t.constant(unsigned, width.into()));
        let (is_full, above, none) =
            (t.binary(BinOp::Eq, w, full), power_of_two(t, w), t.constant(unsigned, 0));
        let above = t.select(is_full, none, above);
        let mask = t.binary_with(BinOp::Sub, above, 1);
        let (low, others) = (t.and(n, mask), t.not(mask));
        let moved = if builtin == Builtin::Bitrev {
            let (reversed, spare) = (t.unary(UnOp::BitReverse, low), t.binary(BinOp::Sub, full, w));
            t.binary(BinOp::Shr, reversed, spare)
        } else {
            let by = t.binary(BinOp::Rem, args[2].term(), count);
            let by = t.cast(by, unsigned);
            let rest = t.binary(BinOp::Sub, w, by);
            let (left, right) = if builtin == Builtin::Rotl { (by, rest) } else { (rest, by) };
            let (left, right) = (t.binary(BinOp::Shl, low, left), t.binary(BinOp::Shr, low, right));
            let both = t.or(left, right);
            t.and(both, mask)
        };
        let kept = t.and(n, others);
        let whole = t.or(kept, moved);
        Ok(t.cast(whole, ty))
    }

    fn sum(&mut self, array: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        let (_, element) = ty.axes();
        let mut zero = self.integer(0, element, span)?;
        if machine_type(element).is_float() && array.size() > 0 {
            // Adding anything to -0.0 leaves it as it was.
            zero = zero.map(&mut |term| self.terms.unary(UnOp::Neg, term));
        }
        self.add_up(zero, array, element, span)
    }

    fn add_up(&mut self, total: Sym, value: &Sym, ty: &Type, span: Span) -> Result<Sym> {
        let Some((len, _)) = value.as_array() else {
            return self.arithmetic(BinOp::Add, &total, value, ty, span);
        };
        self.fold_indices(len, total, span, &mut |builder, at, total| {
            let element = builder.element(value, at);
            builder.add_up(total, &element, ty, span)
        })
    }
}

fn power_of_two(t: &mut Terms, exponent: Term) -> Term {
    let one = t.constant(t.ty(exponent), 1);
    t.binary(BinOp::Shl, one, exponent)
}

fn bit_length(t: &mut Terms, n: Term) -> Term {
    let (width, zeros) = (t.constant(t.ty(n), t.ty(n).bits().into()), t.unary(UnOp::Clz, n));
    t.binary(BinOp::Sub, width, zeros)
}

/// An integer that orders as the key does.
fn rank(t: &mut Terms, key: Term) -> Term {
    if t.ty(key).is_float() { t.unary(UnOp::Rank, key) } else { key }
}

/// The key whose rank is a function of the ranks of others.
fn by_rank<const N: usize>(
    t: &mut Terms,
    keys: [Term; N],
    function: impl FnOnce(&mut Terms, [Term; N]) -> Term,
) -> Term {
    let (ty, ranks) = (t.ty(keys[0]), keys.map(|key| rank(t, key)));
    let result = function(t, ranks);
    if ty.is_float() { t.unary(UnOp::Unrank(ty), result) } else { result }
}

fn before(t: &mut Terms, a: &Sym, b: &Sym) -> Term {
    a.terms().into_iter().zip(b.terms()).rfold(Term::FALSE, |later, (a, b)| {
        let (a, b) = (rank(t, a), rank(t, b));
        let (less, same) = (t.binary(BinOp::Lt, a, b), t.binary(BinOp::Eq, a, b));
        let tied = t.and(same, later);
        t.or(less, tied)
    })
}

/// `min` or `max`.
fn pick(t: &mut Terms, op: BinOp, a: &Sym, b: &Sym) -> Sym {
    if let (&Sym::Scalar(a), &Sym::Scalar(b)) = (a, b) {
        return Sym::Scalar(by_rank(t, [a, b], |t, [a, b]| t.binary(op, a, b)));
    }
    let ordered = before(t, a, b);
    let (then, otherwise) = if op == BinOp::Min { (a, b) } else { (b, a) };
    a.with_terms(
        then.terms().into_iter().zip(otherwise.terms()).map(|(x, y)| t.select(ordered, x, y)).collect(),
    )
}

/// A power of two keeps the squares in range.
fn magnitude(t: &mut Terms, parts: [Term; 2]) -> Term {
    let [small, large, up, one, down] =
        [1e-150, 1e150, 2f64.powi(600), 1.0, 2f64.powi(-600)].map(|n: f64| t.constant(Ty::F64, n.to_bits()));
    let [re, im] = parts.map(|part| t.unary(UnOp::Abs, part));
    let size = t.binary(BinOp::Add, re, im);
    let [is_small, fits] = [small, large].map(|bound| t.binary(BinOp::Lt, size, bound));
    let otherwise = t.select(fits, one, down);
    let scale = t.select(is_small, up, otherwise);
    let [re, im] = parts.map(|part| {
        let scaled = t.binary(BinOp::Mul, part, scale);
        t.binary(BinOp::Mul, scaled, scaled)
    });
    let norm = t.binary(BinOp::Add, re, im);
    let root = t.unary(UnOp::Sqrt, norm);
    t.binary(BinOp::Div, root, scale)
}

fn close(t: &mut Terms, a: &Sym, b: &Sym, tolerance: Term) -> Term {
    let (a, b) = (a.terms(), b.terms());
    let gaps: Vec<Term> = a.iter().zip(&b).map(|(&a, &b)| gap(t, a, b)).collect();
    let distance = match gaps[..] {
        [re, im] => magnitude(t, [re, im]),
        _ => t.unary(UnOp::Abs, gaps[0]),
    };
    let (same, near) = (t.equal(&a, &b), t.binary(BinOp::Le, distance, tolerance));
    t.or(same, near)
}

/// A difference as an `f64`, of either sign. That of integers is rounded only once it is taken.
fn gap(t: &mut Terms, a: Term, b: Term) -> Term {
    let (ends, ty) = match t.ty(a).is_float() {
        true => ([a, b], Ty::F64),
        false => ([BinOp::Max, BinOp::Min].map(|op| t.binary(op, a, b)), Ty::U64),
    };
    let [a, b] = ends.map(|end| t.cast(end, ty));
    let gap = t.binary(BinOp::Sub, a, b);
    t.cast(gap, Ty::F64)
}
