//! Loads and stores.
//!
//! A scalar mask becomes a branch. Where each element has its own index or mask, a CPU uses LLVM's
//! masked intrinsics or a loop, and a GPU goes element by element.

use dda_ir::{Memory, Place, Ty, Type};

use super::operand::{Operand, spell, vector};
use super::{Emitter, Target};

/// A [`Place`] whose values have been looked up.
#[derive(Clone)]
pub struct Access {
    memory: Memory,
    index: Operand,
    offset: i64,
    mask: Option<Operand>,
}

impl Access {
    fn is_plain(&self) -> bool {
        self.index.ty.width == 1 && self.mask.is_none()
    }

    /// A scalar mask, and the access that it guards.
    fn guarded(&self) -> Option<(&Operand, Access)> {
        let guard = self.mask.as_ref().filter(|mask| mask.ty.width == 1)?;
        Some((guard, Access { mask: None, ..self.clone() }))
    }

    /// The intrinsic's name, given those for a run and for scattered elements, and its mask.
    fn masked(&self, width: u32, [run, scattered]: [&'static str; 2]) -> (&'static str, Operand) {
        let all = || Operand::constant(Type { ty: Ty::Bool, width }, 1);
        (if self.index.ty.width == 1 { run } else { scattered }, self.mask.clone().unwrap_or_else(all))
    }
}

impl Emitter<'_> {
    pub fn access(&self, Place { memory, index, offset, mask }: Place) -> Access {
        Access { memory, index: self.get(index), offset, mask: mask.map(|mask| self.get(mask)) }
    }

    pub fn load(&mut self, access: &Access, ty: Type) -> Operand {
        if ty.ty == Ty::Bool {
            let bytes = self.load(access, Type { ty: Ty::U8, ..ty });
            return self.compare("icmp ne", &bytes, &Operand::constant(bytes.ty, 0));
        }
        let zero = Operand::constant(ty, 0);
        if let Some((guard, access)) = access.guarded() {
            return self.or_zero(guard, |this| this.load(&access, ty));
        }
        if access.is_plain() {
            let (address, moved) = (self.address(access, ty.ty), self.moved_as(ty));
            let words =
                compute!(self, moved, "load {}, {address}, align {}", spell(moved), self.alignment(ty));
            self.split(words, ty)
        } else if self.on_gpu() {
            let elements = (0..ty.width).map(|element| {
                let access = self.element(access, element);
                self.load(&access, ty.ty.into())
            });
            let elements = elements.collect();
            self.pack(elements)
        } else if let Some(mask) = self.mask_for_a_loop(access, ty) {
            let address = self.address(access, ty.ty);
            self.load_some(&address, mask, ty)
        } else {
            let (address, (name, mask)) =
                (self.address(access, ty.ty), access.masked(ty.width, ["load", "gather"]));
            compute!(self, ty, "call {} @llvm.masked.{name}({address}, i32 1, {mask}, {zero})", spell(ty))
        }
    }

    /// A `bool` must have been made a byte.
    pub fn store(&mut self, access: &Access, value: &Operand) {
        let ty = value.ty;
        if let Some((guard, access)) = access.guarded() {
            self.when(guard, |this| this.store(&access, value));
        } else if access.is_plain() {
            let (address, words) = (self.address(access, ty.ty), self.join(value));
            emit!(self, "store {words}, {address}, align {}", self.alignment(ty));
        } else if self.on_gpu() {
            for element in 0..ty.width {
                let (access, value) = (self.element(access, element), self.extract(value, element));
                self.store(&access, &value);
            }
        } else if let Some(mask) = self.mask_for_a_loop(access, ty) {
            let address = self.address(access, ty.ty);
            self.store_some(&address, mask, value);
        } else {
            let (address, (name, mask)) =
                (self.address(access, ty.ty), access.masked(ty.width, ["store", "scatter"]));
            emit!(self, "call void @llvm.masked.{name}({value}, {address}, i32 1, {mask})");
        }
    }

    pub fn fetch_add(&mut self, access: &Access, amount: &Operand) -> Operand {
        if let Some((guard, access)) = access.guarded() {
            return self.or_zero(guard, |this| this.fetch_add(&access, amount));
        }
        let address = self.address(access, Ty::U32);
        compute!(self, Ty::U32, "atomicrmw add {address}, {amount} monotonic, align 4")
    }

    pub fn raise(&mut self, buffer: usize, code: &Operand) {
        let (pointer, status) = self.base(Memory::Global(buffer));
        emit!(self, "atomicrmw umin {pointer} {status}, {code} monotonic, align 8");
    }

    /// A hint does no harm, so its mask is not consulted.
    pub fn prefetch(&mut self, access: &Access, ty: Ty) {
        let address = self.address(access, if ty == Ty::Bool { Ty::U8 } else { ty });
        if !self.on_gpu() {
            emit!(self, "call void @llvm.prefetch({address}, i32 0, i32 3, i32 1)");
        } else if access.memory != Memory::Shared {
            emit!(self, "call void asm sideeffect \"prefetch.global.L2 [$0];\", \"l\"({address})");
        }
    }

    /// The mask of a run, if it is no constant and the CPU has no instruction for it.
    fn mask_for_a_loop<'a>(&self, access: &'a Access, ty: Type) -> Option<&'a Operand> {
        let lacks = matches!(self.target, Target::Cpu(cpu) if !cpu.has_masked_moves(ty.ty.bytes()));
        access.mask.as_ref().filter(|mask| lacks && access.index.ty.width == 1 && !mask.is_literal())
    }

    /// A pointer, or a vector of them, with its type. The offset is added last, to end up as an immediate.
    fn address(&mut self, access: &Access, element: Ty) -> String {
        let is_short = self.on_gpu() && access.memory == Memory::Shared;
        let index = self.cast(&access.index, if is_short { Ty::U32 } else { Ty::I64 });
        let ((pointer, base), element) = (self.base(access.memory), spell(element));
        let pointers = vector(pointer, index.ty.width);
        let indexed = self.name(&format!("getelementptr {element}, {pointer} {base}, {index}"));
        let offset = Operand::constant(index.ty.ty.into(), index.ty.ty.wrap(access.offset.into()));
        let address = self.name(&format!("getelementptr {element}, {pointers} {indexed}, {offset}"));
        format!("{pointers} {address}")
    }

    /// The type and the name of the pointer to a memory's start.
    fn base(&self, memory: Memory) -> (&'static str, String) {
        match (memory, self.on_gpu()) {
            (Memory::Global(number), false) => ("ptr", format!("%buffer{number}")),
            (Memory::Global(number), true) => ("ptr addrspace(1)", format!("%buffer{number}")),
            (Memory::Shared, false) => ("ptr", "%shared".into()),
            (Memory::Shared, true) => ("ptr addrspace(3)", "@__shared".into()),
        }
    }

    /// A GPU moves at most 16 bytes at once. A CPU is promised nothing, and loses nothing by it.
    fn alignment(&self, ty: Type) -> usize {
        if self.on_gpu() { (ty.ty.bytes() * ty.width as usize).min(16) } else { 1 }
    }

    /// The part of an access that concerns one element.
    fn element(&mut self, access: &Access, element: u32) -> Access {
        Access {
            memory: access.memory,
            index: self.extract(&access.index, element),
            offset: access.offset + if access.index.ty.width == 1 { element.into() } else { 0 },
            mask: access.mask.as_ref().map(|mask| self.extract(mask, element)),
        }
    }

    /// What `build` gives where the condition holds, and 0 elsewhere.
    fn or_zero(&mut self, condition: &Operand, build: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let before = self.current.clone();
        let (Operand { ty, text }, from) = self.when(condition, |this| (build(this), this.current.clone()));
        let zero = Operand::constant(ty, 0).text;
        compute!(self, ty, "phi {} [{text}, %{from}], [{zero}, %{before}]", spell(ty))
    }

    fn when<T>(&mut self, condition: &Operand, build: impl FnOnce(&mut Self) -> T) -> T {
        let [then, after] = self.labels();
        emit!(self, "br {condition}, label %{then}, label %{after}");
        self.label(&then);
        let result = build(self);
        self.enter(&after);
        result
    }

    /// The type in which a run travels: on a GPU, small elements go as whole words.
    fn moved_as(&self, ty: Type) -> Type {
        let bits = ty.ty.bits() * ty.width;
        if !self.on_gpu() || ty.width == 1 || ty.ty.bits() >= 32 {
            return ty;
        }
        Type { ty: Ty::integer(bits.min(32), false), width: bits.div_ceil(32) }
    }

    /// The run of type `ty` that travelled as `words`.
    fn split(&mut self, words: Operand, ty: Type) -> Operand {
        if words.ty == ty {
            return words;
        }
        let per_word = ty.width / words.ty.width;
        let elements = (0..ty.width).map(|element| {
            let word = self.extract(&words, element / per_word);
            let shifted = self.infix_with("lshr", &word, (element % per_word * ty.ty.bits()).into());
            self.cast(&shifted, ty.ty)
        });
        let elements = elements.collect();
        self.pack(elements)
    }

    /// A run as it travels.
    fn join(&mut self, run: &Operand) -> Operand {
        let moved = self.moved_as(run.ty);
        if moved == run.ty {
            return run.clone();
        }
        let (bits, per_word) = (run.ty.ty.bits(), run.ty.width / moved.width);
        let unsigned = self.cast(run, Ty::integer(bits, false));
        let mut words = vec![Operand::constant(moved.ty.into(), 0); moved.width as usize];
        for element in 0..run.ty.width {
            let part = self.extract(&unsigned, element);
            let part = self.cast(&part, moved.ty);
            let part = self.infix_with("shl", &part, (element % per_word * bits).into());
            let word = &mut words[(element / per_word) as usize];
            *word = self.infix("or", word, &part);
        }
        self.pack(words)
    }
}
