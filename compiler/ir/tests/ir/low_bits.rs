//! Masks of bits that are the same on every run.

use dda_ir::{BinOp, Builder, Expr, Ty};
use fastrand::Rng;

/// Builds `steps` on a splat of `first`, or of the block's number, and gives the result if it is a constant.
fn folded(first: Option<u64>, steps: &[(BinOp, Ty, [u64; 2])]) -> Option<Vec<u64>> {
    let mut b = Builder::default();
    let first = b.define(Ty::I64, first.map_or(Expr::Block, |bits| Expr::Const(vec![bits])));
    let mut value = b.splat(first, 2);
    for &(op, ty, operand) in steps {
        let (cast, operand) =
            (b.cast(value, ty), b.constants(ty, operand.map(|bits| bits & ty.mask()).into()));
        value = b.binary(op, cast, operand);
    }
    let elements = [0, 1].map(|element| b.extract(value, element));
    elements.into_iter().map(|element| b.as_constant(element)).collect()
}

#[test]
fn the_low_bits_of_a_tiles_lanes_are_constants() {
    let bit = |number| {
        let steps =
            [(BinOp::Shl, [5, 5]), (BinOp::Xor, [3, 4]), (BinOp::Shr, [number; 2]), (BinOp::And, [1, 1])];
        folded(None, &steps.map(|(op, operand)| (op, Ty::I64, operand)))
    };
    assert_eq!([1, 2, 4, 5].map(bit), [Some(vec![1, 0]), Some(vec![0, 1]), Some(vec![0, 0]), None]);
}

#[test]
fn what_is_folded_holds_for_every_block() {
    use BinOp::*;
    let (mut random, mut count) = (Rng::with_seed(0), 0);
    for _ in 0..20_000 {
        let mut step = |ops: &[BinOp]| {
            let ty = random.choice([Ty::I8, Ty::U8, Ty::I32, Ty::I64, Ty::U64]).unwrap();
            let [first, second] =
                [(); 2].map(|()| (random.u64(..8) << random.u8(..8)).wrapping_sub(random.u64(..2)));
            (*random.choice(ops).unwrap(), ty, [first, if random.bool() { first } else { second }])
        };
        let any = [Add, Sub, Mul, Div, And, Or, Xor, Shl, Shr, Min];
        let steps = [step(&[Shl, Mul]), step(&any), step(&any), step(&[And])];
        if let Some(known) = folded(None, &steps) {
            assert_eq!(Some(known), folded(Some(random.u64(..)), &steps), "{steps:?}");
            count += 1;
        }
    }
    assert!(count > 2000, "{count}");
}
