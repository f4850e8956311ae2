//! Every pair of operations on integers, since a GPU's assembler joins some pairs into one instruction.

use dda_ir::{BinOp, Builder, Ty, UnOp};
use fastrand::Rng;
use itertools::iproduct;
use rayon::prelude::*;

use crate::case::{Case, INPUT, OUTPUT, Op, TYPES, at, bits_of, finish, lane, sample};
use crate::targets::{assemble, check_on_gpu, device};

const LANES: usize = 256;

#[test]
fn a_gpu_agrees_with_the_simulator() {
    if device().is_none() {
        return;
    }
    let integers = TYPES[1..].iter().filter(|ty| !ty.is_float());
    let firsts = integers.flat_map(|&ty| firsts(ty).map(move |(op, constant)| (ty, op, constant)));
    Vec::from_iter(firsts)
        .into_par_iter()
        .for_each(|(ty, op, constant)| check_on_gpu(&case(ty, op, constant)));
}

#[test]
fn narrow_instructions_that_assemble_wrongly_are_widened() {
    let cases = [
        (Ty::I16, Op::Unary(UnOp::Neg), None, "neg.s32"),
        (Ty::I16, Op::Unary(UnOp::Abs), None, "abs.s32"),
        (Ty::I16, Op::Binary(BinOp::Mul), Some(-1), "neg.s32"),
        (Ty::I8, Op::Binary(BinOp::Min), Some(0), "min.s32"),
        (Ty::U16, Op::Binary(BinOp::Max), Some(5), "max.u32"),
    ];
    for (ty, op, constant, wide) in cases {
        let case = case(ty, op, constant);
        let ptx = dda_llvm::ptx(&case.module, "sm_90").unwrap();
        assemble(&case.name, &ptx);
        let is_unsound = |line: &&str| match line.split_whitespace().next() {
            Some("neg.s16" | "abs.s16") => true,
            Some("min.s16" | "max.s16" | "min.u16" | "max.u16") => line.matches('%').count() < 3,
            _ => false,
        };
        assert!(ptx.contains(wide), "{} has no {wide}", case.name);
        assert_eq!(ptx.lines().find(is_unsound), None, "{}", case.name);
    }
}

/// The operations that keep their type, each with a loaded right operand and with some constant ones.
fn firsts(ty: Ty) -> impl Iterator<Item = (Op, Option<i128>)> {
    iproduct!(Op::all(ty), [None, Some(0), Some(5), Some(-1)]).filter(move |&(op, constant)| match op {
        Op::Unary(UnOp::Cast(_) | UnOp::Bitcast(_) | UnOp::Unrank(_)) => false,
        Op::Unary(_) => constant.is_none(),
        Op::Binary(op) => op.result(ty) == ty,
    })
}

/// Gives the result of `first` to each operation, beside either of its own operands.
fn case(ty: Ty, first: Op, constant: Option<i128>) -> Case {
    let mut b = Builder::default();
    let lane = lane(&mut b, 32);
    let ways = |second| if let Op::Binary(_) = second { 0..3 } else { 0..1 };
    let seconds = Vec::from_iter(Op::all(ty).into_iter().flat_map(|op| ways(op).map(move |way| (op, way))));
    for (number, &(second, way)) in seconds.iter().enumerate() {
        // Each pair has operands of its own, since a result with other uses is not joined.
        let [x, y] = [0, 1].map(|side| b.load(ty, at(INPUT, lane, (2 * number + side) as i64)));
        let y = constant.map_or(y, |value| b.constant(ty, ty.wrap(value)));
        let own = first.apply(&mut b, x, y);
        let (left, right) = [(own, y), (y, own), (own, x)][way];
        let result = second.apply(&mut b, left, right);
        let wide = bits_of(&mut b, result);
        b.store(at(OUTPUT, lane, (number * LANES) as i64), wide);
    }
    let mut random = Rng::with_seed(ty as u64);
    let element = |_| sample(ty, &mut random).to_le_bytes().into_iter().take(ty.bytes());
    let input = Vec::from_iter((0..LANES + 2 * seconds.len()).flat_map(element));
    let name = format!("{first:?} of {ty} and {constant:?}");
    Case::new(name, finish(b, 32, 0), LANES as u64 / 32, &input, 8 * LANES * seconds.len()).prepared()
}
