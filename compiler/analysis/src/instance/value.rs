//! Symbolic values.

use std::rc::Rc;

use dda_abi::Scalar;
use dda_interp::{Callee, Layout};
use dda_lang::hir::Type;
use dda_scalar::Ty;

use super::Axis;
use crate::term::{Term, Terms};

#[derive(Clone, Debug)]
pub(super) enum Sym {
    /// A number, a `bool` or an enum value.
    Scalar(Term),
    Complex(Term, Term),
    Tuple(Rc<[Sym]>),
    /// An array with each element written out. Never empty.
    List(Rc<[Sym]>),
    /// An array whose element is a formula in its index.
    Array(Axis, Rc<Sym>),
    Fn(Callee),
}

impl Sym {
    pub fn term(&self) -> Term {
        match self {
            Sym::Scalar(term) => *term,
            _ => unreachable!("the type checker saw a scalar here"),
        }
    }

    pub fn fields(&self) -> &[Sym] {
        match self {
            Sym::Tuple(fields) => fields,
            _ => unreachable!("the type checker saw a tuple here"),
        }
    }

    /// An array's length and an element that shows its structure.
    pub fn as_array(&self) -> Option<(usize, &Sym)> {
        match self {
            Sym::List(items) => Some((items.len(), &items[0])),
            Sym::Array(axis, element) => Some((axis.len, element)),
            _ => None,
        }
    }

    pub fn length(&self) -> usize {
        self.as_array().expect("the type checker saw an array here").0
    }

    /// The length of each array in it, depth first.
    pub fn lengths(&self) -> Vec<usize> {
        match (self, self.as_array()) {
            (Sym::Tuple(fields), _) => fields.iter().flat_map(Sym::lengths).collect(),
            (_, Some((len, element))) => [vec![len], element.lengths()].concat(),
            _ => Vec::new(),
        }
    }

    /// How many scalars it stands for.
    pub fn size(&self) -> usize {
        match (self, self.as_array()) {
            (Sym::Tuple(fields), _) => fields.iter().map(Sym::size).fold(0, usize::saturating_add),
            (_, Some((len, element))) => len.saturating_mul(element.size()),
            _ => self.terms().len(),
        }
    }

    /// Its terms, depth first. Those of a formula have its index free.
    pub fn terms(&self) -> Vec<Term> {
        match self {
            Sym::Scalar(term) => vec![*term],
            Sym::Complex(re, im) => vec![*re, *im],
            Sym::Tuple(parts) | Sym::List(parts) => parts.iter().flat_map(Sym::terms).collect(),
            Sym::Array(_, element) => element.terms(),
            Sym::Fn(_) => Vec::new(),
        }
    }

    /// The indices of the formulas in it.
    pub fn indices(&self) -> Vec<Term> {
        match self {
            Sym::Tuple(parts) | Sym::List(parts) => parts.iter().flat_map(Sym::indices).collect(),
            Sym::Array(axis, element) => [vec![axis.var], element.indices()].concat(),
            _ => Vec::new(),
        }
    }

    /// The same structure, with its terms replaced in the order of [`Sym::terms`].
    pub fn map(&self, replace: &mut impl FnMut(Term) -> Term) -> Sym {
        match self {
            Sym::Scalar(term) => Sym::Scalar(replace(*term)),
            Sym::Complex(re, im) => Sym::Complex(replace(*re), replace(*im)),
            Sym::Tuple(fields) => Sym::Tuple(fields.iter().map(|field| field.map(replace)).collect()),
            Sym::List(items) => Sym::List(items.iter().map(|item| item.map(replace)).collect()),
            Sym::Array(axis, element) => Sym::Array(*axis, Rc::new(element.map(replace))),
            Sym::Fn(_) => self.clone(),
        }
    }

    pub fn with_terms(&self, terms: Vec<Term>) -> Sym {
        let mut terms = terms.into_iter();
        self.map(&mut |_| terms.next().expect("a term for each place"))
    }

    pub fn substitute(&self, terms: &mut Terms, variable: Term, value: Term) -> Sym {
        self.with_terms(terms.substitute(&self.terms(), &[(variable, value)]))
    }

    pub fn layout(&self, ty: &Type) -> Layout {
        match (ty, self.as_array()) {
            (Type::Tuple(types), _) => {
                Layout::Tuple(self.fields().iter().zip(types).map(|(f, ty)| f.layout(ty)).collect())
            }
            (Type::Array(ty), Some((len, element))) => Layout::Array(Box::new(element.layout(ty)), len),
            _ => Layout::Leaf(ty.clone()),
        }
    }
}

/// The lengths that [`Sym::lengths`] gives for a value of this layout.
pub(super) fn lengths(layout: &Layout) -> Vec<usize> {
    match layout {
        Layout::Leaf(_) => Vec::new(),
        Layout::Tuple(fields) => fields.iter().flat_map(lengths).collect(),
        Layout::Array(element, len) => [vec![*len], lengths(element)].concat(),
    }
}

/// The machine type of a number, or of a complex number's parts.
pub(super) fn machine_type(ty: &Type) -> Ty {
    match ty {
        Type::Scalar(scalar) => part_type(*scalar),
        _ => Ty::I64,
    }
}

pub(super) fn is_complex(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.complex_part().is_some())
}

/// The machine type of a tensor's elements, or of their parts if they are complex.
pub fn part_type(scalar: Scalar) -> Ty {
    match scalar {
        Scalar::Bool => Ty::Bool,
        Scalar::F16 => Ty::F16,
        Scalar::BF16 => Ty::BF16,
        Scalar::F32 | Scalar::C64 => Ty::F32,
        Scalar::F64 | Scalar::C128 => Ty::F64,
        _ => Ty::integer(8 * scalar.bytes() as u32, scalar.is_signed()),
    }
}
