//! One comparator, in the instructions that keep most of a machine's units busy.

use dda_ir::{BinOp, Builder, Expr, Ty, UnOp, Value};

use crate::Greater;

/// The lesser and the greater of two keys. `unit` is 1, in a form that a later compiler cannot see through,
/// and so must multiply by.
pub fn compare(
    b: &mut Builder,
    x: &[Value],
    y: &[Value],
    way: Greater,
    unit: Value,
) -> (Vec<Value>, Vec<Value>) {
    if let (&[x], &[y]) = (x, y) {
        let (lesser, greater) = one_word(b, x, y, way, unit);
        return (vec![lesser], vec![greater]);
    }
    let before = x.iter().zip(y).rfold(b.constant(Ty::Bool, 0), |later, (&x, &y)| {
        let (less, same) = (b.binary(BinOp::Lt, x, y), b.binary(BinOp::Eq, x, y));
        let tied = b.binary(BinOp::And, same, later);
        b.binary(BinOp::Or, less, tied)
    });
    x.iter().zip(y).map(|(&x, &y)| (b.select(before, x, y), b.select(before, y, x))).unzip()
}

/// The same for the two keys in the halves of each word.
pub fn compare_halves(b: &mut Builder, x: Value, y: Value) -> (Vec<Value>, Vec<Value>) {
    [BinOp::Min, BinOp::Max].map(|op| vec![b.define(b.type_of(x), Expr::Halves(op, x, y))]).into()
}

fn one_word(b: &mut Builder, x: Value, y: Value, way: Greater, unit: Value) -> (Value, Value) {
    let (lesser, wide) = (b.binary(BinOp::Min, x, y), b.type_of(x).ty.bits() == 64);
    match way {
        Greater::Sum(share) if wide => by_halves(b, x, y, share > 0, unit),
        Greater::Doubles(share) if wide => as_doubles(b, x, y, share > 0),
        Greater::Xor => {
            let both = b.binary(BinOp::Xor, x, y);
            (lesser, b.binary(BinOp::Xor, both, lesser))
        }
        _ => (lesser, b.binary(BinOp::Max, x, y)),
    }
}

/// A GPU has no 64-bit `min`. One comparison serves both halves of both results.
fn by_halves(b: &mut Builder, x: Value, y: Value, sums: bool, unit: Value) -> (Value, Value) {
    let (ty, before) = (b.type_of(x).ty, b.binary(BinOp::Lt, x, y));
    let mut results = [b.constant(ty, 0); 2];
    for shift in [0, 32] {
        let [x, y] = [x, y].map(|word| {
            let lowered = b.binary_with(BinOp::Shr, word, shift);
            b.cast(lowered, Ty::U32)
        });
        let lesser = b.select(before, x, y);
        let greater = if sums { the_other(b, x, y, lesser, unit) } else { b.select(before, y, x) };
        for (result, half) in results.iter_mut().zip([lesser, greater]) {
            let wide = b.cast(half, ty);
            let placed = b.binary_with(BinOp::Shl, wide, shift);
            *result = b.binary(BinOp::Or, *result, placed);
        }
    }
    results.into()
}

/// Words below 2^52 are the bits of subnormal doubles, which order and add exactly as they do.
fn as_doubles(b: &mut Builder, x: Value, y: Value, sums: bool) -> (Value, Value) {
    let ty = b.type_of(x).ty;
    let [x, y] = [x, y].map(|word| b.unary(UnOp::Bitcast(Ty::F64), word));
    let before = b.binary(BinOp::Lt, x, y);
    let lesser = b.select(before, x, y);
    let greater = if sums {
        let excess = b.binary(BinOp::Sub, x, lesser);
        b.binary(BinOp::Add, excess, y)
    } else {
        b.select(before, y, x)
    };
    [lesser, greater].map(|double| b.unary(UnOp::Bitcast(ty), double)).into()
}

/// `x + y - one_of_them`, on the multiplier.
fn the_other(b: &mut Builder, x: Value, y: Value, one_of_them: Value, unit: Value) -> Value {
    let one = b.cast(unit, b.type_of(x).ty);
    let sum = multiply_add(b, x, one, y);
    let minus_one = b.unary(UnOp::Neg, one);
    multiply_add(b, one_of_them, minus_one, sum)
}

pub fn multiply_add(b: &mut Builder, x: Value, factor: Value, addend: Value) -> Value {
    let product = b.binary(BinOp::Mul, x, factor);
    b.binary(BinOp::Add, product, addend)
}
