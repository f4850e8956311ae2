//! Runs under a mask, on a CPU that has no instruction for them.
//!
//! LLVM would make a branch for each element, which is slow to compile and to run. Most masks are full, and the
//! others take a loop between memory and `%spare`.

use dda_ir::{Ty, Type};

use super::Emitter;
use super::operand::{Operand, spell};

const SPARE: &str = "ptr %spare";

impl Emitter<'_> {
    pub fn load_some(&mut self, address: &str, mask: &Operand, ty: Type) -> Operand {
        let (bits, [part, after]) = self.unless_full(mask);
        let full = self.current.clone();
        let whole = compute!(self, ty, "load {}, {address}, align 1", spell(ty));
        emit!(self, "br label %{after}");
        self.label(&part);
        emit!(self, "store {}, {SPARE}, align 16", Operand::constant(ty, 0));
        self.copy_each(&bits, ty.ty, address, SPARE);
        let (some, last) =
            (compute!(self, ty, "load {}, {SPARE}, align 16", spell(ty)), self.current.clone());
        self.enter(&after);
        compute!(self, ty, "phi {} [{}, %{full}], [{}, %{last}]", spell(ty), whole.text, some.text)
    }

    pub fn store_some(&mut self, address: &str, mask: &Operand, value: &Operand) {
        let (bits, [part, after]) = self.unless_full(mask);
        emit!(self, "store {value}, {address}, align 1");
        emit!(self, "br label %{after}");
        self.label(&part);
        emit!(self, "store {value}, {SPARE}, align 16");
        self.copy_each(&bits, value.ty.ty, SPARE, address);
        self.enter(&after);
    }

    /// Enters the block for a full mask. Gives the mask's bits, and labels for any other and for after both.
    fn unless_full(&mut self, mask: &Operand) -> (Operand, [String; 2]) {
        let (width, [full, part, after]) = (mask.ty.width, self.labels());
        let packed = self.name(&format!("bitcast {mask} to i{width}"));
        let widening = if width < 64 { "zext" } else { "bitcast" };
        let bits = compute!(self, Ty::U64, "{widening} i{width} {packed} to i64");
        let is_full = compute!(self, Ty::Bool, "icmp eq i{width} {packed}, -1");
        emit!(self, "br {is_full}, label %{full}, label %{part}");
        self.label(&full);
        (bits, [part, after])
    }

    /// Copies the elements whose `bits` are set.
    fn copy_each(&mut self, bits: &Operand, element: Ty, from: &str, to: &str) {
        let (before, element) = (self.current.clone(), spell(element));
        let [head, turn, after, rest] = self.labels();
        self.enter(&head);
        let left = compute!(self, Ty::U64, "phi i64 [{}, %{before}], [%{rest}, %{turn}]", bits.text);
        let any = compute!(self, Ty::Bool, "icmp ne {left}, 0");
        emit!(self, "br {any}, label %{turn}, label %{after}");
        self.label(&turn);
        let index = compute!(self, Ty::U64, "call i64 @llvm.cttz({left}, i1 true)");
        let [from, to] =
            [from, to].map(|start| self.name(&format!("getelementptr {element}, {start}, {index}")));
        let value = self.name(&format!("load {element}, ptr {from}, align 1"));
        emit!(self, "store {element} {value}, ptr {to}, align 1");
        let below = self.infix_with("sub", &left, 1);
        emit!(self, "%{rest} = and {left}, {}", below.text);
        emit!(self, "br label %{head}");
        self.label(&after);
    }
}
