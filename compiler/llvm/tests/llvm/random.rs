//! Seeded kernels that mix operations, shuffles, every kind of access, and control flow.

use dda_ir::{BinOp, Builder, Expr, Memory, Place, Scope, Stmt, Ty, Type, UnOp, Value};
use fastrand::Rng;

use crate::case::{ARGUMENT, Case, INPUT, OUTPUT, Op, STATUS, TYPES, WIDTHS, at, finish, lane, sample};
use crate::cuda_text::check_as_cuda_text;
use crate::targets::{check_on_cpus, check_on_gpu, simulate};

/// The bytes of each memory that one thread uses.
const REGION: u64 = 512;
const GRID: u64 = 6;

#[test]
fn preparing_keeps_the_meaning() {
    for seed in 0..100 {
        let case = generate(seed, 64, &WIDTHS[..4]);
        assert!(simulate(&case) == simulate(&case.prepared()), "seed {seed}");
    }
}

#[test]
fn native_code_agrees_with_the_simulator() {
    seeds().for_each(|seed| check_on_cpus(&generate(seed, 1, &WIDTHS).prepared()));
}

#[test]
fn gpu_code_agrees_with_the_simulator() {
    seeds().for_each(|seed| check_on_gpu(&generate(seed, 64, &WIDTHS[..5]).prepared()));
}

#[test]
fn cuda_text_agrees_with_the_simulator() {
    check_as_cuda_text(seeds().step_by(4).map(|seed| generate(seed, 64, &WIDTHS[..3]).prepared()));
}

/// `DDA_TEST_EFFORT` multiplies their number.
fn seeds() -> std::ops::Range<u64> {
    let effort: u64 = std::env::var("DDA_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap());
    0..24 * effort
}

fn generate(seed: u64, block: u32, widths: &[u32]) -> Case {
    let mut b = Builder::default();
    let (lane, thread) = (lane(&mut b, block), b.define(Ty::U32, Expr::Thread));
    let values = vec![lane, thread, b.define(Ty::I64, Expr::Arg(0)), b.define(Ty::I64, Expr::Turn)];
    let mut generator = Generator { b, random: Rng::with_seed(seed), widths, lane, owner: thread, values };
    generator.copy(INPUT, OUTPUT);
    generator.copy(INPUT, Memory::Shared);
    generator.statements(30, 0);
    generator.swap_regions(block);
    generator.statements(30, 0);

    let Generator { b, mut random, .. } = generator;
    let shared_bytes = REGION as usize * block as usize;
    let input: Vec<u8> = (0..shared_bytes * GRID as usize).map(|_| random.u8(..)).collect();
    Case::new(format!("seed {seed}"), finish(b, block, shared_bytes), GRID, &input, input.len())
}

struct Generator<'w> {
    b: Builder,
    random: Rng,
    widths: &'w [u32],
    lane: Value,
    /// The number of the region of shared memory that the thread has now.
    owner: Value,
    /// Those in scope.
    values: Vec<Value>,
}

impl Generator<'_> {
    fn statements(&mut self, count: usize, depth: usize) {
        for _ in 0..count {
            match self.random.u8(0..20) {
                0 if depth < 2 => self.branch(depth),
                1 if depth < 2 => self.repeat(depth),
                2..=7 => {
                    let value = self.recent();
                    self.publish(value);
                }
                _ => {
                    let value = self.expression();
                    self.values.push(value);
                }
            }
        }
    }

    fn expression(&mut self) -> Value {
        let a = self.recent();
        let ty = self.b.type_of(a);
        let (other, width) = (self.value(ty), self.pick(self.widths));
        match self.random.u8(0..12) {
            0 | 1 => {
                let ty = Type { ty: self.pick(&TYPES), width };
                self.load(ty)
            }
            2 => {
                let width = self.pick(&[1, ty.width]);
                let condition = self.value(Type { ty: Ty::Bool, width });
                self.b.select(condition, a, other)
            }
            3 if ty.width == 1 => self.b.splat(a, width),
            4 if ty.width == 1 => {
                let elements: Vec<Value> = (0..width).map(|_| self.pick(&[a, other])).collect();
                self.b.pack(&elements)
            }
            3 => self.b.extract(a, self.random.u32(..ty.width)),
            4 | 5 if ty.width > 1 && width > 1 => {
                let picks = (0..width).map(|_| self.random.u32(..2 * ty.width)).collect();
                self.b.shuffle(a, other, picks)
            }
            _ => {
                // These four are only near to the scalar crate's results.
                let mut ops = Op::all(ty.ty);
                ops.retain(|op| !matches!(op, Op::Unary(UnOp::Exp | UnOp::Log | UnOp::Sin | UnOp::Cos)));
                self.pick(&ops).apply(&mut self.b, a, other)
            }
        }
    }

    fn branch(&mut self, depth: usize) {
        let condition = self.value(Ty::Bool.into());
        let [then, otherwise] = [5, 2].map(|count| self.scoped(|this| this.statements(count, depth + 1)).0);
        self.b.push(Stmt::If { condition, then, otherwise });
    }

    /// A loop of up to three turns, differing between threads, that carries two values of one type.
    fn repeat(&mut self, depth: usize) {
        let (start, turns) = (self.b.define(Ty::I64, Expr::Arg(0)), self.value(Ty::I64.into()));
        let turns = self.b.binary_with(BinOp::And, turns, 3);
        let end = self.b.binary_with(BinOp::Add, turns, ARGUMENT as u64);
        let first = self.recent();
        let ty = self.b.type_of(first);
        let (firsts, index) = ([first, self.value(ty)], self.b.variable(Ty::I64));
        let values = firsts.map(|_| self.b.variable(ty));
        self.values.extend(values);
        let (body, nexts) = self.scoped(|this| {
            this.values.push(index);
            this.statements(6, depth + 1);
            [this.value(ty), values[0]]
        });
        let carried =
            [0, 1].map(|n| dda_ir::Carried { value: values[n], first: firsts[n], next: nexts[n] }).into();
        self.b.push(Stmt::Loop { index, start, end, carried, body });
    }

    /// Hands each region of shared memory to another thread. Then some threads may leave, with a fault.
    fn swap_regions(&mut self, threads: u32) {
        let (scope, partner) = self.pick(&[(Scope::Warp, 5), (Scope::Block, 33)]);
        self.b.push(Stmt::Barrier(scope));
        let block = self.b.define(Ty::I64, Expr::Block);
        self.owner = self.b.binary_with(BinOp::Xor, self.owner, partner % u64::from(threads));
        let (leaves, code, faults) =
            (self.b.binary_with(BinOp::Eq, block, 4), self.value(Ty::U64.into()), self.random.u8(..8) == 0);
        self.b.when(leaves, |b| {
            if faults {
                b.push(Stmt::Raise { buffer: STATUS, code });
            }
            b.push(Stmt::Exit);
        });
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let outer = self.values.len();
        self.b.begin();
        let result = build(self);
        self.values.truncate(outer);
        (self.b.end(), result)
    }

    fn recent(&mut self) -> Value {
        self.values[self.random.usize(self.values.len().saturating_sub(4)..self.values.len())]
    }

    /// The latest value of a type, a constant, or fresh input.
    fn value(&mut self, ty: Type) -> Value {
        let latest = self.values.iter().copied().rfind(|&value| self.b.type_of(value) == ty);
        match (self.random.u8(0..6), latest) {
            (0..=2, Some(value)) => value,
            (3, _) => {
                let (bits, is_uniform) = (sample(ty.ty, &mut self.random), self.random.bool());
                let elements =
                    (0..ty.width).map(|_| if is_uniform { bits } else { sample(ty.ty, &mut self.random) });
                self.b.constants(ty.ty, elements.collect())
            }
            _ if ty.ty == Ty::Bool => {
                let bytes = self.value(Type { ty: Ty::U8, ..ty });
                self.b.binary_with(BinOp::Lt, bytes, 150)
            }
            _ => {
                let place = self.run(INPUT, ty);
                self.b.load(ty, place)
            }
        }
    }

    fn load(&mut self, ty: Type) -> Value {
        let memory = self.pick(&[INPUT, OUTPUT, Memory::Shared]);
        let place = self.place(memory, ty);
        let ahead = self.run(memory, ty);
        self.b.push(Stmt::Prefetch(Place { offset: 1 << 20, ..ahead }, ty.ty));
        self.b.load(ty, place)
    }

    fn publish(&mut self, value: Value) {
        let memory = self.pick(&[OUTPUT, OUTPUT, Memory::Shared]);
        let place = self.place(memory, self.b.type_of(value));
        self.b.store(place, value);
    }

    /// A run or scattered elements, with any kind of mask.
    fn place(&mut self, memory: Memory, ty: Type) -> Place {
        let mut place = self.run(memory, ty);
        if self.random.u8(..4) == 0 {
            let mut order: Vec<u64> = (0..ty.width.into()).collect();
            self.random.shuffle(&mut order);
            let order = self.b.constants(self.b.type_of(place.index).ty, order);
            place.index = self.b.binary(BinOp::Add, place.index, order);
        }
        let mask = self.pick(&[None, None, Some(1), Some(ty.width)]);
        Place { mask: mask.map(|width| self.value(Type { ty: Ty::Bool, width })), ..place }
    }

    /// An aligned run in the thread's region, reached by an offset of either sign.
    fn run(&mut self, memory: Memory, ty: Type) -> Place {
        let (elements, index_type) = (REGION / ty.ty.bytes() as u64, self.pick(&[Ty::I64, Ty::U32]));
        let region = self.b.cast(if memory == Memory::Shared { self.owner } else { self.lane }, index_type);
        let start = self.b.binary_with(BinOp::Mul, region, elements);
        let ahead = self.pick(&[0, elements]);
        let index = self.b.binary_with(BinOp::Add, start, ahead);
        let offset = self.random.u64(..elements) & !u64::from(ty.width - 1);
        at(memory, index, offset as i64 - ahead as i64)
    }

    /// Fills the thread's whole region.
    fn copy(&mut self, from: Memory, to: Memory) {
        let ty = Type { ty: Ty::U64, width: 8 };
        let bounds = (self.b.int(0), self.b.int((REGION / 64) as i64));
        let regions = [self.lane, if to == Memory::Shared { self.owner } else { self.lane }];
        self.b.fold(bounds, &[], |b, turn, _| {
            let [source, target] = regions.map(|region| {
                let region = b.cast(region, Ty::I64);
                let (start, step) =
                    (b.binary_with(BinOp::Mul, region, REGION / 8), b.binary_with(BinOp::Mul, turn, 8));
                b.binary(BinOp::Add, start, step)
            });
            let words = b.load(ty, at(from, source, 0));
            b.store(at(to, target, 0), words);
            Vec::new()
        });
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }
}
