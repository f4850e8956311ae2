//! Kernels with data to run on.

use dda_abi::{Buffer, BufferId, Entry, Launch, LaunchPlan, Role, Scalar, Tensor};
use dda_ir::{BinOp, Builder, Expr, Kernel, Memory, Module, Place, Ty, Type, UnOp, Value};
use fastrand::Rng;

use Ty::*;

pub const TYPES: [Ty; 13] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64];
pub const WIDTHS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

/// The buffer parameters of every kernel here.
pub const INPUT: Memory = Memory::Global(0);
pub const OUTPUT: Memory = Memory::Global(1);
pub const STATUS: usize = 2;

pub const ARGUMENT: i64 = -7;

pub struct Case {
    pub name: String,
    pub module: Module,
    pub inputs: Vec<Tensor>,
}

impl Case {
    /// One launch of a kernel, as it stands.
    pub fn new(name: String, kernel: Kernel, grid: u64, input: &[u8], output_bytes: usize) -> Case {
        let buffer = |role, bytes| Buffer { role, scalar: Scalar::U8, shape: vec![bytes] };
        let buffers = (0..3).map(BufferId).collect();
        let plan = LaunchPlan {
            slicings: Vec::new(),
            buffers: vec![
                buffer(Role::Input, input.len()),
                buffer(Role::Output, output_bytes),
                buffer(Role::Status, 8),
            ],
            inputs: vec![BufferId(0)],
            outputs: vec![BufferId(1)],
            in_place: Vec::new(),
            entries: vec![Entry {
                name: "test".into(),
                block: kernel.block,
                shared_bytes: kernel.shared_bytes,
            }],
            launches: vec![Launch {
                entry: 0,
                grid,
                buffers,
                args: vec![ARGUMENT],
                repeat: 2,
                block_cost: 1 << 20,
            }],
        };
        let inputs = vec![Tensor::from_slice(Scalar::U8, vec![input.len()], input).unwrap()];
        Case { name, module: Module { kernels: vec![kernel], plan }, inputs }
    }

    pub fn prepared(mut self) -> Case {
        self.module.kernels[0] = dda_ir::prepare(&self.module.kernels[0]);
        self
    }
}

pub fn finish(b: Builder, block: u32, shared_bytes: usize) -> Kernel {
    b.finish(3, 1, block, shared_bytes)
}

pub fn at(memory: Memory, index: Value, offset: i64) -> Place {
    Place { memory, index, offset, mask: None }
}

/// The thread's number in the whole grid, an `i64`.
pub fn lane(b: &mut Builder, block: u32) -> Value {
    let (number, thread) = (b.define(I64, Expr::Block), b.define(U32, Expr::Thread));
    let (first, thread) = (b.binary_with(BinOp::Mul, number, block.into()), b.cast(thread, I64));
    b.binary(BinOp::Add, first, thread)
}

/// The bits of a value, as `u64`.
pub fn bits_of(b: &mut Builder, mut value: Value) -> Value {
    if let bits @ 8.. = b.type_of(value).ty.bits() {
        value = b.unary(UnOp::Bitcast(Ty::integer(bits, false)), value);
    }
    b.cast(value, U64)
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Unary(UnOp),
    Binary(BinOp),
}

impl Op {
    /// Every operation on a type.
    pub fn all(ty: Ty) -> Vec<Op> {
        use {BinOp::*, UnOp::*};
        let (mut unary, mut binary) = match ty {
            Bool => (vec![Not], vec![And, Or, Xor, Min, Max]),
            _ if ty.is_float() => {
                (vec![Neg, Abs, Sqrt, Floor, Exp, Log, Sin, Cos, Rank], vec![Add, Sub, Mul, Div])
            }
            _ => (
                vec![Not, Neg, Abs, Popcount, Ctz, Clz, BitReverse],
                vec![Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max],
            ),
        };
        unary.extend(TYPES[1..].iter().copied().map(Cast));
        unary.extend(TYPES.into_iter().filter(|to| to.bits() == ty.bits()).map(Bitcast));
        unary.extend(TYPES.into_iter().filter(|&to| to.is_float() && Rank.result(to) == ty).map(Unrank));
        binary.extend([Eq, Lt, Le].into_iter().chain((ty == I64).then_some(MulOverflows)));
        unary.into_iter().map(Op::Unary).chain(binary.into_iter().map(Op::Binary)).collect()
    }

    /// Targets may differ in the bits of a NaN that they compute, so any becomes one and the same.
    pub fn apply(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let result = match self {
            Op::Unary(op @ (UnOp::Bitcast(_) | UnOp::Unrank(_))) => return b.unary(op, x),
            Op::Unary(op) => b.unary(op, x),
            Op::Binary(op) => b.binary(op, x, y),
        };
        let Type { ty, .. } = b.type_of(result);
        if !ty.is_float() {
            return result;
        }
        let (is_number, nan) = (b.binary(BinOp::Eq, result, result), b.constant(ty, u64::MAX));
        b.select(is_number, result, nan)
    }
}

/// Bits of a type, often at an edge of its range.
pub fn sample(ty: Ty, random: &mut Rng) -> u64 {
    let near = |bits: u64, random: &mut Rng| bits.wrapping_add_signed(random.i64(-1..=1));
    let sign = u64::from(random.bool()) << (ty.bits() - 1);
    let bits = match random.u8(0..6) {
        0 => near(0, random) ^ sign,
        1 => near(1 << random.u32(0..ty.bits()), random),
        2 if ty.is_float() => near(dda_scalar::float_bits(ty, f64::INFINITY), random) ^ sign,
        3 if ty.is_float() => near(dda_scalar::float_bits(ty, 2f64.powi(random.i32(-2..66))), random) ^ sign,
        4 if ty.is_float() => dda_scalar::float_bits(ty, f64::from(random.i32(0..800)) / 8.0) ^ sign,
        2 | 3 => random.i64(-9..=9) as u64,
        _ => random.u64(..),
    };
    bits & ty.mask()
}
