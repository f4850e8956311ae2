//! Padded rows. The true length is an argument, so lengths under one power of two share their code.

use dda_ir::{BinOp, Expr, Stmt, Ty, UnOp, Value};

use super::Emitter;
use crate::Tiling;

impl Emitter<'_> {
    /// The true and the padded length of a row, if the kernel's steps are padded.
    pub(super) fn padded_row(&self) -> Option<(usize, usize)> {
        let step = self.schedule.step(self.kernel.result());
        step.live.zip(step.axes.last().map(|axis| axis.len))
    }

    /// The low bits of a lane that have no say in whether it is idle. More than these would make code of
    /// their own for too many lengths.
    pub(super) fn alike_in_padding(&self) -> u64 {
        self.padded_row().map_or(0, |(live, _)| (1 << live.trailing_zeros().min(3)) - 1)
    }

    /// Whether lanes are not idle; `None` if none is.
    pub(super) fn is_live(&mut self, lanes: Value) -> Option<Value> {
        let (_, len) = self.padded_row()?;
        // Narrow comparisons are cheaper, on a GPU and in vectors alike.
        let ty = if len < 1 << 31 { Ty::I32 } else { Ty::I64 };
        let live = self.b.define(Ty::I64, Expr::Arg(2));
        let (lanes, live) = (self.b.cast(lanes, ty), self.b.cast(live, ty));
        let in_row = self.b.binary_with(BinOp::And, lanes, len as u64 - 1);
        Some(self.b.binary(BinOp::Lt, in_row, live))
    }

    /// Where lanes are in memory, and whether they are there at all.
    pub(super) fn in_memory(&mut self, lanes: Value) -> (Value, Option<Value>) {
        let Some((_, len)) = self.padded_row() else { return (lanes, None) };
        let (row, in_row) = (
            self.b.binary_with(BinOp::Shr, lanes, len.ilog2().into()),
            self.b.binary_with(BinOp::And, lanes, len as u64 - 1),
        );
        let live = self.b.define(Ty::I64, Expr::Arg(2));
        let start = self.b.binary(BinOp::Mul, row, live);
        (self.b.binary(BinOp::Add, start, in_row), self.is_live(lanes))
    }

    /// Ends a block whose tile lies in one row and starts at an idle lane, as the rest are then idle too.
    pub(super) fn skip_idle_tile(&mut self, tiling: &Tiling, base: Value) {
        let in_one_row = self
            .padded_row()
            .is_some_and(|(_, len)| tiling.tile.basis().iter().all(|&vector| vector < len as u64));
        if let Some(live) = self.is_live(base).filter(|_| in_one_row) {
            let idle = self.b.unary(UnOp::Not, live);
            self.b.when(idle, |b| b.push(Stmt::Exit));
        }
    }
}
