//! Finds the low bits of an integer that are the same on every run, as those of a tile's lanes are.
//!
//! Masks that follow from them become constants. LLVM 19 would find that out only after cutting long vectors
//! into registers, and can then make a cycle of the selections that use them.

use dda_scalar::{BinOp, UnOp};

use crate::{Builder, Expr, Value};

/// How far back a value's definition is followed.
const DEPTH: u32 = 8;

struct LowBits {
    count: u32,
    /// Each element, of which only so many bits mean anything.
    elements: Vec<u64>,
}

impl Builder {
    /// The elements of `a & mask`, if they are known.
    pub(crate) fn known_within(&self, a: Value, mask: u64) -> Option<Vec<u64>> {
        let known = self.low_bits(a, DEPTH);
        (mask.unbounded_shr(known.count) == 0)
            .then(|| known.elements.iter().map(|bits| bits & mask).collect())
    }

    fn low_bits(&self, value: Value, depth: u32) -> LowBits {
        let (ty, width) = (self.type_of(value).ty, self.type_of(value).width as usize);
        let (count, elements) = match self.definition(value).filter(|_| depth > 0 && !ty.is_float()) {
            Some(Expr::Const(bits)) => (ty.bits(), bits.clone()),
            Some(&Expr::Splat(a)) => {
                let a = self.low_bits(a, depth - 1);
                (a.count, vec![a.elements[0]; width])
            }
            Some(&Expr::Unary(UnOp::Cast(_), a)) => {
                let a = self.low_bits(a, depth - 1);
                (a.count, a.elements.iter().map(|bits| bits & ty.mask()).collect())
            }
            Some(&Expr::Binary(op, a, b)) if self.type_of(a).ty == ty => {
                let constant = self.as_constant(b);
                let (a, b) = (self.low_bits(a, depth - 1), self.low_bits(b, depth - 1));
                let count = match (op, constant) {
                    (BinOp::Mul, Some(factor)) => a.count + factor.trailing_zeros(),
                    (BinOp::Shl, Some(by)) => a.count + by as u32 % ty.bits(),
                    (BinOp::Shr, Some(by)) => a.count.saturating_sub(by as u32 % ty.bits()),
                    (BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor, _) => {
                        a.count.min(b.count)
                    }
                    _ => 0,
                };
                let pairs = a.elements.iter().zip(b.elements);
                (count, pairs.map(|(&a, b)| dda_scalar::binary(op, ty, a, b)).collect())
            }
            _ => (0, vec![0; width]),
        };
        LowBits { count: count.min(ty.bits()), elements }
    }
}
