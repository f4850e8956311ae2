//! Finds the lines of a stack, and stores them.

use dda_ir::{BinOp, Stmt, Value};

use super::Emitter;
use super::terms::Values;
use crate::Stacking;

/// The lines that are computed together.
pub struct Stacked {
    /// That of the first.
    pub number: Value,
    /// How many of them the stack before has too.
    pub repeats: Value,
    /// The variables that are the same along a line.
    pub outer: Values,
}

impl Emitter<'_> {
    pub(super) fn stacked(&mut self, stacking: Stacking, stack: Value) -> Stacked {
        let (along, lines) = (stacking.along as u64, stacking.lines as u64);
        let (number, repeats) = if along.is_multiple_of(lines) {
            (self.b.binary_with(BinOp::Mul, stack, lines), self.b.int(0))
        } else {
            let each = stacking.stacks(stacking.along);
            let [axis, within] = [BinOp::Div, BinOp::Rem].map(|op| self.unsigned(op, stack, each));
            let own = self.b.binary_with(BinOp::Mul, within, lines);
            let first = self.b.binary_with(BinOp::Min, own, along - lines);
            let start = self.b.binary_with(BinOp::Mul, axis, along);
            (self.b.binary(BinOp::Add, start, first), self.b.binary(BinOp::Sub, own, first))
        };
        let (step, straight) = (self.schedule.step(self.kernel.result()), self.straight());
        let mut outer = self.axes(&step.axes[..straight.axes - straight.line.axes.len()], number);
        outer.extend(stacking.stack(straight).map(|stack| (stack.first, outer[&stack.along.var])));
        Stacked { number, repeats, outer }
    }

    /// Stores the rows of `width` workers from `first` on, in each line of a stack but those that it repeats.
    pub(super) fn store_lines(&mut self, first: Value, repeats: Value, width: usize, values: &[Value]) {
        let straight = self.straight();
        for (line, values) in values.chunks(straight.values.len()).enumerate() {
            let first = self.b.binary_with(BinOp::Add, first, (line * straight.line.workers()) as u64);
            let condition = self.b.binary_with(BinOp::Le, repeats, line as u64);
            if self.b.as_constant(condition).is_some() {
                self.store_rows(first, width, values);
                continue;
            }
            self.b.begin();
            self.store_rows(first, width, values);
            let then = self.b.end();
            self.b.push(Stmt::If { condition, then, otherwise: Vec::new() });
        }
    }
}
