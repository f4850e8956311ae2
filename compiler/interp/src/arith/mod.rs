//! The operators and built-ins, on values whose types the checker has matched.

mod builtin;
mod complex;
mod float;
mod integer;
mod order;

pub use builtin::builtin;
pub use float::Float;
pub(crate) use integer::Integer;
pub use order::extreme;

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Sub};

use dda_abi::Scalar;
use dda_lang::hir::{BinaryOp, Type, UnaryOp};

use crate::Value;
use crate::fault::Trap;
use complex::Complex;

/// A value that is not made of others. A `bool` and an enum value count as integers.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Integer(Integer),
    Float(Float),
    Complex(Complex),
}

impl Number {
    #[inline]
    pub fn of(value: &Value) -> Number {
        match *value {
            Value::Scalar(scalar, bits) if scalar.is_float() => {
                Number::Float(Float::from_bits(scalar, bits as u64))
            }
            Value::Scalar(scalar, bits) => match scalar.complex_part() {
                Some(part) => Number::Complex(Complex::from_bits(part, bits)),
                None => Number::Integer(Integer::from_bits(scalar, bits)),
            },
            _ => Number::Integer(Integer::int(value.index())),
        }
    }

    /// The zero of a number type, which stands for the type in conversions.
    fn zero(ty: &Type) -> Number {
        match ty {
            Type::Scalar(scalar) => Number::of(&Value::Scalar(*scalar, 0)),
            _ => Number::Integer(Integer::int(0)),
        }
    }

    /// The nearest float of the type of `like`; for a complex number, to its real part.
    fn to_float(self, like: Float) -> Float {
        match self {
            Number::Integer(n) => like.with_integer(n.value),
            Number::Float(x) => x.cast(like),
            Number::Complex(z) => z.re.cast(like),
        }
    }

    /// Converts to the type of `like`, as `as` does.
    fn cast(self, like: Number) -> Value {
        match (self, like) {
            (Number::Complex(z), Number::Complex(to)) => {
                Complex { re: z.re.cast(to.re), im: z.im.cast(to.im) }.into()
            }
            (Number::Complex(_), _) => unreachable!("the checker keeps a complex number complex"),
            (_, Number::Complex(to)) => Complex { re: self.to_float(to.re), im: to.im.with(0.0) }.into(),
            (_, Number::Float(to)) => self.to_float(to).into(),
            (Number::Integer(n), Number::Integer(to)) => to.wrapped(n.value).into(),
            (Number::Float(x), Number::Integer(to)) => to.saturated(x.to_f64() as i128).into(),
        }
    }
}

/// The number that a value of any integer type stands for.
#[inline]
pub(crate) fn integer(value: &Value) -> Integer {
    match Number::of(value) {
        Number::Integer(n) => n,
        _ => unreachable!("the checker requires an integer"),
    }
}

pub fn integer_literal(literal: i128, ty: &Type) -> Result<Value, Trap> {
    let fits = match Number::zero(ty) {
        Number::Integer(like) => like.wrapped(literal).value == literal,
        Number::Float(like) | Number::Complex(Complex { re: like, .. }) => {
            like.with_integer(literal).to_f64().is_finite()
        }
    };
    if !fits {
        return Err(out_of_range(&literal, ty));
    }
    Ok(Number::Integer(Integer::literal(literal)).cast(Number::zero(ty)))
}

pub fn float_literal(literal: f64, ty: &Type) -> Result<Value, Trap> {
    let fits = match Number::zero(ty) {
        Number::Integer(_) => false,
        Number::Float(like) | Number::Complex(Complex { re: like, .. }) => {
            like.with(literal).to_f64().is_finite() == literal.is_finite()
        }
    };
    if !fits {
        return Err(out_of_range(&literal, ty));
    }
    Ok(Number::Float(Float::from_bits(Scalar::F64, literal.to_bits())).cast(Number::zero(ty)))
}

fn out_of_range(literal: &dyn std::fmt::Debug, ty: &Type) -> Trap {
    let name = if let Type::Scalar(scalar) = ty { scalar.name() } else { "int" };
    Trap::new(
        "literal-out-of-range",
        "a literal is out of range",
        format!("{literal:?} does not fit `{name}`"),
    )
}

/// Converts to a number type.
pub fn cast(value: &Value, ty: &Type) -> Value {
    Number::of(value).cast(Number::zero(ty))
}

pub fn unary(op: UnaryOp, operand: &Value) -> Result<Value, Trap> {
    Ok(match (op, Number::of(operand)) {
        (UnaryOp::Not, Number::Integer(n)) => n.wrapped(!n.value).into(),
        (UnaryOp::Neg, Number::Integer(n)) => n.exact(-n.value)?.into(),
        (_, Number::Float(x)) => (-x).into(),
        (_, Number::Complex(z)) => Complex { re: -z.re, im: -z.im }.into(),
    })
}

/// Every operator but `&&` and `||`, which are control flow.
pub fn binary(op: BinaryOp, left: &Value, right: &Value) -> Result<Value, Trap> {
    if let BinaryOp::Eq | BinaryOp::Ne = op {
        return Ok((equal(left, right)? == (op == BinaryOp::Eq)).into());
    }
    Ok(match (Number::of(left), Number::of(right)) {
        (Number::Integer(a), Number::Integer(b)) => match compare(op, Some(a.value.cmp(&b.value))) {
            Some(truth) => truth.into(),
            None => a.binary(op, b.value)?.into(),
        },
        (Number::Float(a), Number::Float(b)) => match compare(op, a.to_f64().partial_cmp(&b.to_f64())) {
            Some(truth) => truth.into(),
            None => field(op, a, b).into(),
        },
        (Number::Complex(a), Number::Complex(b)) => field(op, a, b).into(),
        (Number::Float(base), Number::Integer(n)) => real_power(base, n.value).into(),
        (Number::Complex(base), Number::Integer(n)) => {
            power(base, Complex { re: base.re.with(1.0), im: base.im.with(0.0) }, n.value).into()
        }
        _ => unreachable!("the checker gives the operands one type"),
    })
}

/// The result of a comparison, or `None` for another operator. A NaN has no ordering.
#[inline]
pub fn compare(op: BinaryOp, ordering: Option<Ordering>) -> Option<bool> {
    let test = |holds: fn(Ordering) -> bool| Some(ordering.is_some_and(holds));
    match op {
        BinaryOp::Eq => test(Ordering::is_eq),
        BinaryOp::Ne => Some(ordering != Some(Ordering::Equal)),
        BinaryOp::Lt => test(Ordering::is_lt),
        BinaryOp::Le => test(Ordering::is_le),
        BinaryOp::Gt => test(Ordering::is_gt),
        BinaryOp::Ge => test(Ordering::is_ge),
        _ => None,
    }
}

/// The language's `==`, which is IEEE's on floats.
pub fn equal(left: &Value, right: &Value) -> Result<bool, Trap> {
    all_pairs(left, right, &|a, b| match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => a.value == b.value,
        _ => rectangular(a) == rectangular(b),
    })
}

/// Whether a relation holds between the numbers at each place of two values with the same lengths.
fn all_pairs(left: &Value, right: &Value, holds: &impl Fn(Number, Number) -> bool) -> Result<bool, Trap> {
    fn walk(left: &Value, right: &Value, holds: &impl Fn(Number, Number) -> bool) -> bool {
        match left {
            Value::Tuple(_) | Value::Array(_) => {
                left.parts().iter().zip(right.parts()).all(|(a, b)| walk(a, b, holds))
            }
            Value::Fn(_) => left == right,
            _ => holds(Number::of(left), Number::of(right)),
        }
    }
    if matches!(left, Value::Tuple(_) | Value::Array(_)) && !left.layout().agrees(&right.layout()) {
        let shapes =
            |value: &Value| value.layout().leaves().into_iter().map(|(_, shape)| shape).collect::<Vec<_>>();
        let (a, b) = shapes(left).into_iter().zip(shapes(right)).find(|(a, b)| a != b).unwrap_or_default();
        let detail = format!("the shapes are {a:?} and {b:?}");
        return Err(Trap::new("length-mismatch", "arrays of different lengths are compared", detail));
    }
    Ok(walk(left, right, holds))
}

/// The real and the imaginary part.
fn rectangular(number: Number) -> (f64, f64) {
    match number {
        Number::Integer(n) => (n.value as f64, 0.0),
        Number::Float(x) => (x.to_f64(), 0.0),
        Number::Complex(z) => (z.re.to_f64(), z.im.to_f64()),
    }
}

/// Floats and complex numbers.
trait Field: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {}

impl Field for Float {}
impl Field for Complex {}

fn field<T: Field>(op: BinaryOp, a: T, b: T) -> T {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        _ => unreachable!("the checker keeps {op:?} to integers"),
    }
}

/// A negative power may be subnormal where the positive one overflows.
fn real_power(base: Float, exponent: i128) -> Float {
    let one = base.with(1.0);
    match power(base, one, exponent) {
        lost if exponent < 0 && lost.to_f64() == 0.0 => power(one / base, one, -exponent),
        result => result,
    }
}

/// By squaring, from the exponent's lowest bit up.
fn power<T: Field>(base: T, one: T, exponent: i128) -> T {
    let (mut result, mut square, mut rest) = (one, base, exponent.unsigned_abs());
    while rest != 0 {
        if rest & 1 == 1 {
            result = result * square;
        }
        square = square * square;
        rest >>= 1;
    }
    if exponent < 0 { one / result } else { result }
}
