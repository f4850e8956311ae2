//! The kernel IR: loads, stores, arithmetic, shuffles, barriers and loops.
//!
//! One IR serves every target. A GPU kernel is the code of one thread, mostly on scalars; a CPU kernel
//! is a block of one thread, on vectors. Every choice has been made by the time it is built: emitters
//! translate it statement by statement.

mod build;
mod cost;
mod low_bits;
mod prepare;
mod print;
mod validate;
mod visit;

pub use build::Builder;
pub use cost::cost;
pub use dda_scalar::{BinOp, Ty, UnOp};
pub use prepare::prepare;
pub use validate::validate;
pub use visit::walk;

use dda_abi::LaunchPlan;

/// A compiled computation. `kernels[i]` is the code of `plan.entries[i]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub kernels: Vec<Kernel>,
    pub plan: LaunchPlan,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The number of buffer parameters. Buffers are untyped and may be the same memory.
    pub buffers: usize,
    /// The number of `i64` arguments.
    pub args: usize,
    /// Threads in a block.
    pub block: u32,
    pub shared_bytes: usize,
    /// The type of each value.
    pub types: Vec<Type>,
    pub body: Vec<Stmt>,
}

impl Kernel {
    pub fn type_of(&self, value: Value) -> Type {
        self.types[value.0 as usize]
    }

    /// Whether the blocks of the next launch should take their places on a GPU while this one runs. That hides
    /// the launch, but they crowd onto whichever multiprocessors have room, which costs large tiles more.
    pub fn lets_next_start(&self) -> bool {
        self.shared_bytes < 24 << 10
    }

    /// A value that is yet to be defined.
    pub fn fresh(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value(self.types.len() as u32 - 1)
    }

    /// How often each value is read.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.types.len()];
        walk(&self.body, &mut |stmt| {
            let carried = if let Stmt::Loop { carried, .. } = stmt { &carried[..] } else { &[] };
            let read = stmt.operands().into_iter().chain(carried.iter().map(|carried| carried.next));
            read.for_each(|value| uses[value.0 as usize] += 1);
        });
        uses
    }
}

/// Defined once, and visible from there to the end of the enclosing statement list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// A scalar (`width` 1) or a vector of up to 64 elements, a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub ty: Ty,
    pub width: u32,
}

impl Type {
    pub const WIDEST: u32 = 64;
}

impl From<Ty> for Type {
    fn from(ty: Ty) -> Type {
        Type { ty, width: 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    Let(Value, Expr),
    Store(Place, Value),
    /// On a scalar condition. Values defined inside are not visible afterwards.
    If {
        condition: Value,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// Runs `body` for each `i64` index in `start..end`.
    Loop {
        index: Value,
        start: Value,
        end: Value,
        carried: Vec<Carried>,
        body: Vec<Stmt>,
    },
    /// Orders the memory accesses of the threads in scope. All of them that have not exited must
    /// reach it. Nothing, in a block of one thread.
    Barrier(Scope),
    /// Ends this thread's work on this block.
    Exit,
    /// Lowers the `u64` at the start of a buffer to `code`, a scalar, if that is less. Atomic.
    Raise {
        buffer: usize,
        code: Value,
    },
    /// Hints that an element of this type will be used soon. The place may lie outside its buffer.
    Prefetch(Place, Ty),
}

/// A loop's variable: `first` on the first turn, then the `next` of the turn before. It stays visible
/// after the loop, holding the last `next`, or `first` if there was no turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Carried {
    pub value: Value,
    pub first: Value,
    pub next: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// The 32 threads whose numbers differ in the five lowest bits alone. None of them has exited.
    Warp,
    Block,
}

/// Operations work element by element, on operands of one width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The bits of each element.
    Const(Vec<u64>),
    /// An `i64` argument of the launch.
    Arg(usize),
    /// Which repeat of the launch this is, an `i64`.
    Turn,
    /// The block's number, an `i64`.
    Block,
    /// The thread's number in its block, a `u32`.
    Thread,
    Unary(UnOp, Value),
    Binary(BinOp, Value, Value),
    /// The `min` or the `max` of `a - b` and `c`, which are 32-bit integers. On a GPU only: some take one
    /// instruction for it, as long as no compiler shares the difference with another.
    SubThen(BinOp, Value, Value, Value),
    /// The `min` or the `max` of each 16-bit half of two 32-bit integers, with their type's sign. On a GPU only.
    Halves(BinOp, Value, Value),
    /// The condition is a scalar or has the operands' width.
    Select(Value, Value, Value),
    /// A scalar in every element.
    Splat(Value),
    /// A vector of scalars.
    Pack(Vec<Value>),
    Extract(Value, u32),
    /// Picks two or more elements out of two vectors of one type, numbered through the first and on
    /// through the second.
    Shuffle(Value, Value, Vec<u32>),
    Load(Place),
    /// Adds a `u32` to the one in memory, atomically, and gives what was there. It orders nothing else.
    FetchAdd(Place, Value),
}

/// Where a load or a store goes: element `index + offset` of a memory, seen as an array of the accessed
/// scalar type. A `bool` takes a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub memory: Memory,
    /// An `i64` or a `u32`. A scalar index starts a run of adjacent elements, which in a GPU kernel is
    /// aligned to its whole size; a vector index gives each element a place of its own.
    pub index: Value,
    /// Added without wrapping to the index's type.
    pub offset: i64,
    /// A `bool`, scalar or one an element. Where it is false, memory is not touched and a load gives 0.
    pub mask: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// A buffer parameter.
    Global(usize),
    /// The block's own memory, which starts with any contents.
    Shared,
}
