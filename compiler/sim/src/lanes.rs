//! Operations on every element of every thread at once.
//!
//! [`dda_scalar`] gives the meaning. The common integer operations have loops of their own, for speed.

use dda_ir::{BinOp, Ty, UnOp};

pub fn unary(op: UnOp, ty: Ty, a: &[u64], out: &mut [u64]) {
    let (mask, sign) = (op.result(ty).mask(), sign_bit(ty));
    match op {
        UnOp::Not => map(a, a, out, |x, _| !x & mask),
        UnOp::Bitcast(_) => out.copy_from_slice(a),
        UnOp::Cast(to) if !ty.is_float() && !to.is_float() => map(a, a, out, |x, _| extend(x, sign) & mask),
        _ => map(a, a, out, |x, _| dda_scalar::unary(op, ty, x)),
    }
}

pub fn binary(op: BinOp, ty: Ty, a: &[u64], b: &[u64], out: &mut [u64]) {
    let (mask, sign, amounts) = (ty.mask(), sign_bit(ty), u64::from(ty.bits() - 1));
    let exact = |x, y| dda_scalar::binary(op, ty, x, y);
    match op {
        _ if ty.is_float() => map(a, b, out, exact),
        BinOp::Add => map(a, b, out, |x, y| x.wrapping_add(y) & mask),
        BinOp::Sub => map(a, b, out, |x, y| x.wrapping_sub(y) & mask),
        BinOp::Mul => map(a, b, out, |x, y| x.wrapping_mul(y) & mask),
        BinOp::And => map(a, b, out, |x, y| x & y),
        BinOp::Or => map(a, b, out, |x, y| x | y),
        BinOp::Xor => map(a, b, out, |x, y| x ^ y),
        BinOp::Shl => map(a, b, out, |x, y| (x << (y & amounts)) & mask),
        BinOp::Shr if ty.is_signed() => {
            map(a, b, out, |x, y| (extend(x, sign) as i64 >> (y & amounts)) as u64 & mask)
        }
        BinOp::Shr => map(a, b, out, |x, y| x >> (y & amounts)),
        BinOp::Min | BinOp::Max => map(a, b, out, |x, y| extreme(op, sign, x, y)),
        BinOp::Eq => map(a, b, out, |x, y| (x == y).into()),
        BinOp::Lt => map(a, b, out, |x, y| (x ^ sign < y ^ sign).into()),
        BinOp::Le => map(a, b, out, |x, y| (x ^ sign <= y ^ sign).into()),
        BinOp::Div | BinOp::Rem | BinOp::MulOverflows => map(a, b, out, exact),
    }
}

pub fn sub_then(op: BinOp, ty: Ty, [a, b, c]: [&[u64]; 3], out: &mut [u64]) {
    for place in 0..out.len() {
        out[place] = extreme(op, sign_bit(ty), a[place].wrapping_sub(b[place]) & ty.mask(), c[place]);
    }
}

pub fn halves(op: BinOp, ty: Ty, a: &[u64], b: &[u64], out: &mut [u64]) {
    let half = |x: u64, y: u64| extreme(op, sign_bit(ty) >> 16, x & 0xffff, y & 0xffff);
    map(a, b, out, |x, y| half(x, y) | half(x >> 16, y >> 16) << 16)
}

/// The `min` or the `max`.
#[inline]
fn extreme(op: BinOp, sign: u64, x: u64, y: u64) -> u64 {
    choose((x ^ sign < y ^ sign) == (op == BinOp::Min), x, y)
}

/// There is a condition for each element, or one for each thread.
pub fn select(conditions: &[u64], a: &[u64], b: &[u64], out: &mut [u64]) {
    let shift = (out.len() / conditions.len()).ilog2();
    for place in 0..out.len() {
        out[place] = choose(conditions[place >> shift] != 0, a[place], b[place]);
    }
}

#[inline]
fn map(a: &[u64], b: &[u64], out: &mut [u64], f: impl Fn(u64, u64) -> u64) {
    let (a, b) = (&a[..out.len()], &b[..out.len()]);
    for place in 0..out.len() {
        out[place] = f(a[place], b[place]);
    }
}

/// Data decides these choices, so a branch would often be mispredicted.
#[inline]
fn choose(condition: bool, x: u64, y: u64) -> u64 {
    std::hint::select_unpredictable(condition, x, y)
}

/// 0 for an unsigned type. Flipping it makes the signed order the unsigned one.
fn sign_bit(ty: Ty) -> u64 {
    u64::from(ty.is_signed()) << (ty.bits() - 1)
}

#[inline]
fn extend(x: u64, sign: u64) -> u64 {
    (x ^ sign).wrapping_sub(sign)
}
