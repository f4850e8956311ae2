//! The reference interpreter: the meaning of the language.
//!
//! It shares no arithmetic and no analysis with the compiler, which is tested against it. The compiler
//! uses it for what is fixed before any data arrives: constants, sizes and layouts.
//!
//! - [`Interp::bind`] fixes a computation's sizes and gives a [`Call`]; [`Interp::run`] runs it.
//! - [`Interp::eval`] and [`Interp::test`] evaluate an expression, whose calls a [`Runner`] may execute.
//! - [`Graph`], [`Machine`] and [`Embedding`] show a DDA, an STA and an embedding point by point.
//! - [`Interp::trace`] gives the value of every point.

mod arith;
mod bind;
mod call;
mod demand;
mod display;
mod embedding;
mod eval;
mod fault;
mod graph;
mod layout;
mod memo;
mod solve;
mod space;
mod tensor;
mod testing;
mod trace;
mod value;

pub use call::{Arg, Call, Runner};
pub use embedding::{Embedding, Machine};
pub use fault::is_own_limit;
pub use graph::Graph;
pub use layout::Layout;
pub use space::{Point, Space};
pub use trace::Trace;
pub use value::{Array, Callee, Value};

use std::cell::{Cell, OnceCell};

use dda_lang::hir::{ConstId, FnId, Program, Type};
use dda_syntax::{Diagnostic, Span};

use eval::{Eval, Frame};
use fault::{Fault, Outcome};

/// The most elements in an array that the interpreter builds. A batch counts one row at a time.
pub const MAX_ELEMENTS: u64 = 1 << 24;
/// The most arrays and tuples within such an array. Each takes the memory of several elements.
pub const MAX_INNER: u64 = 1 << 23;
/// The most elements in an array that is only described, by a [`Layout`].
pub const MAX_LAYOUT_ELEMENTS: u64 = 1 << 48;
/// The most points that a computation evaluates for one row, or that a [`Space`] lists.
pub const MAX_POINTS: u64 = 1 << 24;
/// The most work for one evaluation or one row of a batch, in loop turns, calls and elements visited.
pub const MAX_WORK: u64 = 1 << 26;

/// Evaluates the items of one program.
pub struct Interp<'p> {
    program: &'p Program,
    consts: Vec<OnceCell<Value>>,
    work_left: Cell<u64>,
}

impl<'p> Interp<'p> {
    pub fn new(program: &'p Program) -> Self {
        let consts = vec![OnceCell::new(); program.consts.len()];
        Interp { program, consts, work_left: Cell::new(MAX_WORK) }
    }

    pub fn program(&self) -> &'p Program {
        self.program
    }

    /// The value of a `const`, which is evaluated once.
    pub fn constant(&self, id: ConstId) -> Result<Value, Diagnostic> {
        self.afresh(|| self.const_value(id))
    }

    /// Calls a function, inferring its sizes from the arguments. An error in a built-in has no label.
    pub fn call_fn(&self, callee: &Callee, args: Vec<Value>) -> Result<Value, Diagnostic> {
        match callee {
            Callee::Item(id, types) => {
                self.afresh(|| self.apply(*id, types.clone(), &[], &args, self.program[*id].header.span))
            }
            Callee::Builtin(builtin) => Ok(arith::builtin(*builtin, &args)?),
        }
    }

    fn const_value(&self, id: ConstId) -> Outcome<Value> {
        if let Some(value) = self.consts[id.0].get() {
            return Ok(value.clone());
        }
        let item = &self.program[id];
        let mut frame = Frame::new(&item.header, Vec::new());
        let value = Eval::new(self, &item.header, &mut frame).shaped(&item.value, &item.shape)?;
        Ok(self.consts[id.0].get_or_init(|| value).clone())
    }

    fn apply(
        &self,
        id: FnId,
        types: Vec<Type>,
        given: &[Option<i64>],
        args: &[Value],
        span: Span,
    ) -> Outcome<Value> {
        self.charge(1, span)?;
        let function = &self.program[id];
        let signature = &function.signature;
        let mut frame = Frame::new(&function.header, types);
        for (param, arg) in signature.params.iter().zip(args) {
            frame.set(param.local, arg.clone());
        }
        let mut eval = Eval::new(self, &function.header, &mut frame);
        eval.bind_values(signature, given, args, span)?;
        eval.shaped(&function.body, &signature.result)
    }

    /// Does a job with a full allowance of work.
    fn afresh<T>(&self, job: impl FnOnce() -> Outcome<T>) -> Result<T, Diagnostic> {
        let outer = self.work_left.replace(MAX_WORK);
        let outcome = job();
        self.work_left.set(outer);
        Ok(outcome?)
    }

    /// Takes work from the allowance before it is done, so that absurd work is refused at once.
    fn charge(&self, work: u64, span: Span) -> Outcome<()> {
        let refusal =
            || Fault::limit("this is too much work", span, MAX_WORK, "loop turns, calls and elements");
        self.work_left.set(self.work_left.get().checked_sub(work).ok_or_else(refusal)?);
        Ok(())
    }
}
