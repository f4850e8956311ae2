//! Loops and branches, whose bodies are written with the whole emitter at hand.

use dda_ir::{BinOp, Carried, Expr, Stmt, Ty, Value};
use itertools::Itertools;

use super::Emitter;

impl Emitter<'_> {
    /// A loop that carries nothing.
    pub(super) fn for_each<R>(
        &mut self,
        start: Value,
        end: Value,
        body: impl FnOnce(&mut Self, Value) -> R,
    ) -> R {
        let index = self.b.variable(Ty::I64);
        self.b.begin();
        let result = body(self, index);
        let body = self.b.end();
        self.b.push(Stmt::Loop { index, start, end, carried: Vec::new(), body });
        result
    }

    /// A loop that carries values.
    pub(super) fn looping(
        &mut self,
        (start, end): (Value, Value),
        first: Vec<Value>,
        body: impl FnOnce(&mut Self, Value, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let index = self.b.variable(Ty::I64);
        let values = first.iter().map(|&value| self.b.variable(self.b.type_of(value))).collect_vec();
        self.b.begin();
        let next = body(self, index, values.clone());
        let body = self.b.end();
        let carried = itertools::izip!(&values, first, next).map(|(&value, first, next)| Carried {
            value,
            first,
            next,
        });
        self.b.push(Stmt::Loop { index, start, end, carried: carried.collect(), body });
        values
    }

    /// Changes values only if a condition holds: a loop of one turn or none.
    pub(super) fn provided(
        &mut self,
        condition: Value,
        state: Vec<Value>,
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let turns = (self.b.int(0), self.b.cast(condition, Ty::I64));
        self.looping(turns, state, |emitter, _, state| body(emitter, state))
    }

    /// The number of a thread that is among the first `count` of its block. Any others end here.
    pub(super) fn one_of_the_first(&mut self, count: usize) -> Value {
        let thread = self.b.define(Ty::U32, Expr::Thread);
        if self.kernel.block as usize > count {
            let last = self.b.constant(Ty::U32, count as u64 - 1);
            let idle = self.b.binary(BinOp::Lt, last, thread);
            self.b.when(idle, |b| b.push(Stmt::Exit));
        }
        thread
    }

    pub(super) fn branch(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.b.begin();
        body(self);
        let then = self.b.end();
        self.b.when(condition, |b| b.extend(then));
    }
}
