//! Every operation on every type, at every width.

use dda_ir::{BinOp, Builder, Ty, Type};
use fastrand::Rng;

use crate::case::{Case, INPUT, OUTPUT, Op, TYPES, WIDTHS, at, bits_of, finish, lane, sample};
use crate::cuda_text::check_as_cuda_text;
use crate::targets::{check_on_cpus, check_on_gpu, simulate};

/// The operand pairs that each operation gets.
const PAIRS: usize = 1024;

#[test]
fn the_simulator_computes_what_the_scalar_crate_does() {
    for ty in TYPES {
        let (ops, operands) = (Op::all(ty), operands(ty));
        let output = simulate(&case(Type { ty, width: 4 }, 32, &ops)).unwrap().remove(0);
        for (&op, results) in ops.iter().zip(output.as_slice::<u64>().chunks(PAIRS)) {
            for (pair, &found) in results.iter().enumerate() {
                let (x, y) = (operands[pair], operands[PAIRS + pair]);
                let (result, expected) = match op {
                    Op::Unary(op) => (op.result(ty), dda_scalar::unary(op, ty, x)),
                    Op::Binary(op) => (op.result(ty), dda_scalar::binary(op, ty, x, y)),
                };
                let is_nan = |bits| result.is_float() && dda_scalar::float_value(result, bits).is_nan();
                assert!(
                    found == expected || is_nan(found) && is_nan(expected),
                    "{op:?} of {ty} {x:#x}, {y:#x}"
                );
            }
        }
    }
}

#[test]
fn native_code_agrees_with_the_simulator() {
    cases(1, &WIDTHS).for_each(|case| check_on_cpus(&case));
}

#[test]
fn gpu_code_agrees_with_the_simulator() {
    cases(32, &WIDTHS[..3]).for_each(|case| check_on_gpu(&case));
}

#[test]
fn cuda_text_agrees_with_the_simulator() {
    check_as_cuda_text(cases(32, &WIDTHS[..1]));
}

#[test]
fn bools_are_ordered_in_a_branch() {
    for op in [BinOp::Lt, BinOp::Le] {
        let mut b = Builder::default();
        let lane = lane(&mut b, 32);
        let [x, y] = [0, 32].map(|offset| b.load(Ty::Bool, at(INPUT, lane, offset)));
        let holds = b.binary(op, x, y);
        b.store(at(OUTPUT, lane, 0), x);
        b.when(holds, |b| b.store(at(OUTPUT, lane, 0), y));
        let input: Vec<u8> = (0..64).map(|place| (place >> (place / 32)) & 1).collect();
        let case = Case::new(op.to_string(), finish(b, 32, 0), 1, &input, 32);
        let larger: Vec<u8> = (0..32).map(|lane| input[lane] | input[32 + lane]).collect();
        assert_eq!(simulate(&case).unwrap()[0].bytes(), larger);
        check_on_gpu(&case);
    }
}

/// All of a type's operations on scalars, and again dealt out among the vector widths.
fn cases(block: u32, widths: &[u32]) -> impl Iterator<Item = Case> {
    let types = TYPES
        .into_iter()
        .enumerate()
        .flat_map(|(turn, ty)| widths.iter().map(move |&width| (turn, Type { ty, width })));
    types.map(move |(turn, ty)| {
        let hands = if ty.width == 1 { 1 } else { widths.len() - 1 };
        let ops: Vec<Op> = Op::all(ty.ty)
            .into_iter()
            .skip((turn + ty.width.ilog2() as usize) % hands)
            .step_by(hands)
            .collect();
        case(ty, block, &ops).prepared()
    })
}

/// The left operands, then the right ones.
fn operands(ty: Ty) -> Vec<u64> {
    let mut random = Rng::with_seed(ty as u64);
    (0..2 * PAIRS).map(|_| sample(ty, &mut random)).collect()
}

/// Stores the bits of each operation's results, as `u64`.
fn case(ty: Type, block: u32, ops: &[Op]) -> Case {
    let mut b = Builder::default();
    let lane = lane(&mut b, block);
    let index = b.binary_with(BinOp::Mul, lane, ty.width.into());
    let [x, y] = [0, PAIRS].map(|offset| b.load(ty, at(INPUT, index, offset as i64)));
    for (number, op) in ops.iter().enumerate() {
        let result = op.apply(&mut b, x, y);
        let wide = bits_of(&mut b, result);
        b.store(at(OUTPUT, index, (number * PAIRS) as i64), wide);
    }
    let bytes =
        operands(ty.ty).into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.ty.bytes()));
    let (grid, input) = (PAIRS as u32 / ty.width / block, bytes.collect::<Vec<_>>());
    Case::new(format!("{ops:?} on {ty}"), finish(b, block, 0), grid.into(), &input, 8 * PAIRS * ops.len())
}
