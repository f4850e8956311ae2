//! Empty assembly that LLVM cannot see through, put where its code generator for a CPU would take too long.

use dda_ir::{Expr, Ty, Value};

use super::Emitter;

/// Ordering a basic block's instructions and giving them registers takes the square of its length.
const LONGEST_BLOCK: usize = 1 << 12;

/// `&` and `|` of scalar `bool`s are searched as a tree, however much of it is shared.
const DEEPEST_LOGIC: u8 = 8;

impl Emitter<'_> {
    /// Blocks that a plain branch joins would be merged again.
    pub fn cut_long_block(&mut self) {
        if !self.on_gpu() && self.names - self.names_before > LONGEST_BLOCK {
            let [rest] = self.labels();
            emit!(self, "callbr void asm \"\", \"\"() to label %{rest} []");
            self.label(&rest);
        }
    }

    /// `value` has just been defined as `expr`.
    pub fn fence_deep_logic(&mut self, value: Value, expr: &Expr) {
        if self.on_gpu() || self.kernel.type_of(value) != Ty::Bool.into() {
            return;
        }
        let depths = expr.operands().into_iter().map(|operand| self.logic_depths[operand.0 as usize]);
        let depth = depths.max().unwrap_or(0) + 1;
        if depth < DEEPEST_LOGIC {
            self.logic_depths[value.0 as usize] = depth;
        } else {
            let fence = format!("call i1 asm \"\", \"=r,0\"({}) nounwind memory(none)", self.get(value));
            self.values[value.0 as usize] = self.name(&fence);
        }
    }
}
