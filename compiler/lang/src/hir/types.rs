//! Types, with and without array lengths.

use dda_abi::Scalar;

use super::{EnumId, Expr};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    /// `bool` and the data types.
    Scalar(Scalar),
    Enum(EnumId),
    Tuple(Vec<Type>),
    /// One axis. A matrix is an array of arrays.
    Array(Box<Type>),
    Fn(Vec<Type>, Box<Type>),
    /// The enclosing item's type parameter with this index.
    Param(usize),
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);

    /// Replaces each type parameter by its argument.
    pub fn substitute(&self, arguments: &[Type]) -> Type {
        let all = |types: &[Type]| types.iter().map(|ty| ty.substitute(arguments)).collect();
        match self {
            Type::Int | Type::Scalar(_) | Type::Enum(_) => self.clone(),
            Type::Tuple(fields) => Type::Tuple(all(fields)),
            Type::Array(element) => Type::Array(Box::new(element.substitute(arguments))),
            Type::Fn(params, result) => Type::Fn(all(params), Box::new(result.substitute(arguments))),
            Type::Param(index) => arguments[*index].clone(),
        }
    }

    /// The number of leading axes, and the type under them.
    pub fn axes(&self) -> (usize, &Type) {
        let (mut rank, mut element) = (0, self);
        while let Type::Array(inner) = element {
            (rank, element) = (rank + 1, inner);
        }
        (rank, element)
    }

    /// Whether it is an array, or a tuple with one in it at any depth.
    pub fn holds_array(&self) -> bool {
        matches!(self, Type::Array(_)) || self.components().iter().any(Type::holds_array)
    }

    /// A tuple's fields, or an array's element.
    pub fn components(&self) -> &[Type] {
        match self {
            Type::Tuple(fields) => fields,
            Type::Array(element) => std::slice::from_ref(element),
            _ => &[],
        }
    }
}

/// A type as it was written, with its arrays' lengths.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A type with no written length in it. A type parameter never stands for a type that holds an array.
    Plain(Type),
    Tuple(Vec<Shape>),
    /// An element and a static length.
    Array(Box<Shape>, Box<Expr>),
}

impl Shape {
    /// The type, without lengths.
    pub fn ty(&self) -> Type {
        match self {
            Shape::Plain(ty) => ty.clone(),
            Shape::Tuple(fields) => Type::Tuple(fields.iter().map(Shape::ty).collect()),
            Shape::Array(element, _) => Type::Array(Box::new(element.ty())),
        }
    }
}

#[derive(Clone, Debug)]
pub struct TypeParam {
    pub name: String,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Any,
    Ord,
    Num,
    Real,
    Integer,
    Float,
    Complex,
}
