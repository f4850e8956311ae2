//! Concrete types with their lengths.

use dda_abi::Scalar;
use dda_lang::hir::Type;

use crate::{MAX_ELEMENTS, MAX_INNER};

/// A concrete type with the lengths of its arrays.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// `int`, a scalar, an enum or a function.
    Leaf(Type),
    Tuple(Vec<Layout>),
    Array(Box<Layout>, usize),
}

/// So many things of a kind, where there may be only `most`.
pub(crate) struct Excess {
    pub count: u64,
    pub most: u64,
    pub things: &'static str,
}

impl Excess {
    fn of(elements: u64, inner: u64) -> Option<Excess> {
        let counts = [(elements, MAX_ELEMENTS, "elements"), (inner, MAX_INNER, "arrays and tuples in it")];
        let (count, most, things) = counts.into_iter().find(|(count, most, _)| count > most)?;
        Some(Excess { count, most, things })
    }
}

impl Layout {
    /// The layout of a concrete type, with 0 for the length of any array in it.
    pub fn of(ty: &Type) -> Layout {
        match ty {
            Type::Tuple(fields) => Layout::Tuple(fields.iter().map(Layout::of).collect()),
            Type::Array(element) => Layout::Array(Box::new(Layout::of(element)), 0),
            _ => Layout::Leaf(ty.clone()),
        }
    }

    /// The type, without lengths.
    pub fn ty(&self) -> Type {
        match self {
            Layout::Leaf(ty) => ty.clone(),
            Layout::Tuple(fields) => Type::Tuple(fields.iter().map(Layout::ty).collect()),
            Layout::Array(element, _) => Type::Array(Box::new(element.ty())),
        }
    }

    /// An array of this layout with these leading axes, outermost first.
    pub fn batched(&self, axes: &[usize]) -> Layout {
        axes.iter().rfold(self.clone(), |element, &len| Layout::Array(Box::new(element), len))
    }

    /// The tensors that store a value, depth first, each with the lengths of all the arrays around it.
    /// `int` and enums are stored as `i64`; functions are not stored.
    pub fn components(&self) -> Vec<(Scalar, Vec<usize>)> {
        self.leaves().into_iter().filter_map(|(ty, shape)| Some((storage(ty)?, shape))).collect()
    }

    pub(crate) fn leaves(&self) -> Vec<(&Type, Vec<usize>)> {
        match self {
            Layout::Leaf(ty) => vec![(ty, Vec::new())],
            Layout::Tuple(fields) => fields.iter().flat_map(Layout::leaves).collect(),
            Layout::Array(element, len) => {
                let mut leaves = element.leaves();
                leaves.iter_mut().for_each(|(_, shape)| shape.insert(0, *len));
                leaves
            }
        }
    }

    pub(crate) fn component_count(&self) -> usize {
        match self {
            Layout::Leaf(ty) => storage(ty).is_some().into(),
            Layout::Tuple(fields) => fields.iter().map(Layout::component_count).sum(),
            Layout::Array(element, _) => element.component_count(),
        }
    }

    /// The number of scalars, saturating. An empty array counts as one, as it takes room too.
    pub(crate) fn elements(&self) -> u64 {
        match self {
            Layout::Leaf(_) => 1,
            Layout::Tuple(fields) => fields.iter().map(Layout::elements).fold(0, u64::saturating_add).max(1),
            Layout::Array(element, len) => element.elements().saturating_mul(*len as u64).max(1),
        }
    }

    /// The number of arrays and tuples, itself included, saturating.
    fn containers(&self) -> u64 {
        match self {
            Layout::Leaf(_) => 0,
            Layout::Tuple(fields) => fields.iter().map(Layout::containers).fold(1, u64::saturating_add),
            Layout::Array(element, len) => element.containers().saturating_mul(*len as u64).saturating_add(1),
        }
    }

    /// The first limit on a value's size that one of this layout is past.
    pub(crate) fn excess(&self) -> Option<Excess> {
        Excess::of(self.elements(), self.containers().saturating_sub(1))
    }

    /// The same for an array of `len` such values.
    pub(crate) fn excess_of_many(&self, len: u64) -> Option<Excess> {
        Excess::of(self.elements().saturating_mul(len), self.containers().saturating_mul(len))
    }

    /// The number of leading axes.
    pub(crate) fn rank(&self) -> usize {
        match self {
            Layout::Array(element, _) => 1 + element.rank(),
            _ => 0,
        }
    }

    /// Whether two layouts of one type have the same lengths. The literal `[]` cannot say how long its
    /// rows are, so inside an empty array a length of 0 agrees with any other.
    pub(crate) fn agrees(&self, other: &Layout) -> bool {
        self.agrees_within(other, false)
    }

    fn agrees_within(&self, other: &Layout, empty: bool) -> bool {
        match (self, other) {
            (Layout::Tuple(a), Layout::Tuple(b)) => a.iter().zip(b).all(|(a, b)| a.agrees_within(b, empty)),
            (Layout::Array(a, m), Layout::Array(b, n)) => {
                (m == n || empty && *m.min(n) == 0) && a.agrees_within(b, empty || *m == 0)
            }
            _ => true,
        }
    }

    /// Whether the two differ in no more than their lengths and in types that are stored alike.
    pub(crate) fn stored_like(&self, other: &Layout) -> bool {
        match (self, other) {
            (Layout::Leaf(a), Layout::Leaf(b)) => storage(a) == storage(b),
            (Layout::Tuple(a), Layout::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.stored_like(b))
            }
            (Layout::Array(a, _), Layout::Array(b, _)) => a.stored_like(b),
            _ => false,
        }
    }
}

fn storage(leaf: &Type) -> Option<Scalar> {
    match leaf {
        Type::Int | Type::Enum(_) => Some(Scalar::I64),
        Type::Scalar(scalar) => Some(*scalar),
        _ => None,
    }
}
