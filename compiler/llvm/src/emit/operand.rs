//! Types and values as LLVM spells them.

use std::fmt;

use dda_ir::{Ty, Type};
use itertools::Itertools;

/// A name or a literal. It prints with its type in front, as most instructions want it.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub text: String,
}

impl Operand {
    /// The same bits in every element.
    pub fn constant(ty: Type, bits: u64) -> Operand {
        let element = literal(ty.ty, bits);
        Operand {
            ty,
            text: if ty.width == 1 { element } else { format!("splat ({} {element})", spell(ty.ty)) },
        }
    }

    pub fn constants(ty: Ty, elements: &[u64]) -> Operand {
        let whole = Type { ty, width: elements.len() as u32 };
        if elements.iter().all_equal() {
            return Operand::constant(whole, elements[0]);
        }
        let elements = elements.iter().map(|&bits| Operand::constant(ty.into(), bits));
        Operand { ty: whole, text: format!("<{}>", elements.format(", ")) }
    }

    pub fn is_literal(&self) -> bool {
        !self.text.starts_with('%')
    }

    /// The type with as many elements as this has, each a `ty`.
    pub fn shaped(&self, ty: Ty) -> Type {
        Type { ty, width: self.ty.width }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", spell(self.ty), self.text)
    }
}

pub fn spell(ty: impl Into<Type>) -> String {
    let Type { ty, width } = ty.into();
    match ty {
        Ty::F32 => vector("float", width),
        Ty::F64 => vector("double", width),
        _ => vector(&format!("i{}", ty.bits()), width),
    }
}

pub fn vector(element: &str, width: u32) -> String {
    if width == 1 { element.into() } else { format!("<{width} x {element}>") }
}

fn literal(ty: Ty, bits: u64) -> String {
    if ty.is_float() { format!("bitcast (i{} {bits} to {})", ty.bits(), spell(ty)) } else { bits.to_string() }
}
