//! The built-in functions.

use std::cmp::{max_by, min_by};

use dda_lang::hir::{BinaryOp, Builtin};

use super::order::{mirror, order};
use super::{Complex, Integer, Number, all_pairs, binary, integer, integer_literal, rectangular};
use crate::fault::Trap;
use crate::{Layout, Value};

pub fn builtin(builtin: Builtin, args: &[Value]) -> Result<Value, Trap> {
    use Builtin::*;
    let min = |a, b| min_by(a, b, |a: &&Value, b| order(a, b));
    let max = |a, b| max_by(a, b, |a: &&Value, b| order(a, b));
    Ok(match (builtin, args) {
        (Bit | Flip, [index, n]) => {
            let n = integer(n);
            let place = n.place(integer(index).value)?;
            n.wrapped(if builtin == Bit { n.value >> place & 1 } else { n.value ^ 1 << place }).into()
        }
        (Rotl, [count, n, by]) => rotate_left(count, n, integer(by).value)?.into(),
        (Rotr, [count, n, by]) => rotate_left(count, n, -integer(by).value)?.into(),
        (Bitrev, [count, n]) => integer(n)
            .with_low_bits(integer(count).value, |low, count| low.reverse_bits() >> (128 - count))?
            .into(),
        (Min, [a, b]) => min(a, b).clone(),
        (Max, [a, b]) => max(a, b).clone(),
        (Clamp, [x, lo, hi]) => min(max(x, lo), hi).clone(),
        (Before, [a, b]) => order(a, b).is_lt().into(),
        (Rev, [x]) => mirror(x),
        (Sum, [array]) => match add_up(None, array)? {
            Some(total) => total,
            None => zero(&array.layout())?,
        },
        (Len, [array]) => Value::Int(array.parts().len() as i64),
        (Close, [a, b, tolerance]) => {
            let (tolerance, _) = rectangular(Number::of(tolerance));
            let close = |a, b| match (a, b) {
                (Number::Integer(a), Number::Integer(b)) => {
                    a.value == b.value || a.value.abs_diff(b.value) as f64 <= tolerance
                }
                (a, b) => {
                    let (a, b) = (rectangular(a), rectangular(b));
                    a == b || magnitude(a.0 - b.0, a.1 - b.1) <= tolerance
                }
            };
            all_pairs(a, b, &close)?.into()
        }
        (Complex, [re, im]) => match (Number::of(re), Number::of(im)) {
            (Number::Float(re), Number::Float(im)) => self::Complex { re, im }.into(),
            _ => unreachable!("the checker requires floats"),
        },
        (_, [x]) => of_number(builtin, Number::of(x))?,
        _ => unreachable!("the checker counts the arguments of {builtin:?}"),
    })
}

fn of_number(builtin: Builtin, number: Number) -> Result<Value, Trap> {
    use Builtin::{
        Abs, Cis, Clog2, Conj, Cos, Ctz, Exp, Floor, Ilog2, Im, IsNan, Log, Popcount, Re, Sin, Sqrt,
    };
    Ok(match (builtin, number) {
        (Abs, Number::Integer(n)) => n.exact(n.value.abs())?.into(),
        (Ilog2, Number::Integer(n)) => n.wrapped(log2(n.value)?).into(),
        (Clog2, Number::Integer(n)) => {
            n.wrapped(if n.value <= 1 { 0 } else { log2(n.value - 1)? + 1 }).into()
        }
        (Popcount, Number::Integer(n)) => n.wrapped(n.bits().count_ones().into()).into(),
        (Ctz, Number::Integer(n)) => n.wrapped(n.bits().trailing_zeros().min(n.width()).into()).into(),
        (Abs, Number::Float(x)) => x.abs().into(),
        (Sqrt, Number::Float(x)) => x.map(f64::sqrt).into(),
        (Exp, Number::Float(x)) => x.map(f64::exp).into(),
        (Log, Number::Float(x)) => x.map(f64::ln).into(),
        (Sin, Number::Float(x)) => x.map(f64::sin).into(),
        (Cos, Number::Float(x)) => x.map(f64::cos).into(),
        (Floor, Number::Float(x)) => x.map(f64::floor).into(),
        (IsNan, Number::Float(x)) => x.to_f64().is_nan().into(),
        (Cis, Number::Float(x)) => Complex { re: x.map(f64::cos), im: x.map(f64::sin) }.into(),
        (Re, Number::Complex(z)) => z.re.into(),
        (Im, Number::Complex(z)) => z.im.into(),
        (Conj, Number::Complex(z)) => Complex { im: -z.im, ..z }.into(),
        _ => unreachable!("the checker matches {builtin:?} to its argument"),
    })
}

fn rotate_left(count: &Value, n: &Value, by: i128) -> Result<Integer, Trap> {
    integer(n).with_low_bits(integer(count).value, |low, count| {
        let by = by.rem_euclid(count.into()) as u32;
        low << by | low >> (count - by)
    })
}

fn log2(n: i128) -> Result<i128, Trap> {
    let undefined = || Trap::new("log-of-zero", "`ilog2` of a number below 1", format!("is ilog2({n})"));
    n.checked_ilog2().map(i128::from).ok_or_else(undefined)
}

/// Adds the elements to `total`, left to right over all axes.
fn add_up(total: Option<Value>, value: &Value) -> Result<Option<Value>, Trap> {
    match (total, value) {
        (total, Value::Array(array)) => array.items.iter().try_fold(total, add_up),
        (Some(total), _) => binary(BinaryOp::Add, &total, value).map(Some),
        (None, _) => Ok(Some(value.clone())),
    }
}

fn zero(array: &Layout) -> Result<Value, Trap> {
    match array {
        Layout::Array(element, _) => zero(element),
        element => integer_literal(0, &element.ty()),
    }
}

/// Like `hypot`, in operations that round alike on every target. A power of two keeps the squares in range.
fn magnitude(re: f64, im: f64) -> f64 {
    let size = re.abs() + im.abs();
    let scale = 2f64.powi(if size < 1e-150 {
        600
    } else if size < 1e150 {
        0
    } else {
        -600
    });
    let (re, im) = (re * scale, im * scale);
    (re * re + im * im).sqrt() / scale
}
