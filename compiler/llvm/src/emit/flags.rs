//! Vectors of `bool` that are data, as they come from a load or a shuffle, and which a CPU works on as bytes of 0 and 1.
//!
//! LLVM 19 can go round for ever on shuffles and logic of its own vectors of `i1`, so those are left to be masks.

use dda_ir::{BinOp, Expr, Ty, Type, UnOp, Value};

use super::Emitter;
use super::operand::Operand;

impl Emitter<'_> {
    /// The mask of `value`, if it is such data. That is dead code unless something needs a mask.
    pub fn through_bytes(&mut self, value: Value, expr: &Expr) -> Option<Operand> {
        let ty = self.kernel.type_of(value);
        (!self.on_gpu() && ty.ty == Ty::Bool && ty.width > 1).then_some(())?;
        let has_data = |values: &[Value]| values.iter().any(|value| self.bytes[value.0 as usize].is_some());
        let bytes = match *expr {
            Expr::Load(place) => {
                let any = self.load(&self.access(place), Type { ty: Ty::U8, ..ty });
                self.binary(BinOp::Min, &any, &Operand::constant(any.ty, 1))?
            }
            Expr::Unary(UnOp::Not, a) if has_data(&[a]) => {
                let a = self.as_bytes(a);
                self.infix_with("xor", &a, 1)
            }
            Expr::Binary(op, a, b) if has_data(&[a, b]) => {
                let [a, b] = [a, b].map(|value| self.as_bytes(value));
                let result = self.binary(op, &a, &b)?;
                self.cast(&result, Ty::U8)
            }
            Expr::Select(condition, a, b) if has_data(&[a, b]) => {
                let [a, b] = [a, b].map(|value| self.as_bytes(value));
                self.select(&self.get(condition), &a, &b)
            }
            Expr::Shuffle(a, b, ref picks) => {
                let [a, b] = [a, b].map(|value| self.as_bytes(value));
                self.shuffle(&a, &b, picks)
            }
            _ => return None,
        };
        let mask = self.compare("icmp ne", &bytes, &Operand::constant(bytes.ty, 0));
        self.bytes[value.0 as usize] = Some(bytes);
        Some(mask)
    }

    /// A value as memory holds it.
    pub fn as_bytes(&mut self, value: Value) -> Operand {
        match (self.bytes[value.0 as usize].clone(), self.get(value)) {
            (Some(bytes), _) => bytes,
            (_, flags) if flags.ty.ty == Ty::Bool => self.cast(&flags, Ty::U8),
            (_, other) => other,
        }
    }
}
