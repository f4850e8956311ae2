//! Typed expressions.

use dda_syntax::Span;
pub use dda_syntax::ast::{BinaryOp, UnaryOp};

use super::{ComputeId, ConstId, FnId, LocalId, Range, Shape, Type};

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer literal of any number type, with a minus sign before it folded in. Where the type is
    /// a parameter, its range is checked when that is known.
    Integer(i128),
    /// A float literal, `PI`, `INF` or `NAN`, of any float or complex type.
    Float(f64),
    Bool(bool),
    /// The enum value with this index.
    Variant(usize),
    /// `T::MIN`, `T::MAX` or `T::LAST`, where `T` is the expression's type.
    Extreme(Extreme),
    Local(LocalId),
    /// A coordinate or a `let` of the DDA that the enclosing computation or embedding is on.
    DdaLocal(LocalId),
    Const(ConstId),
    /// A named function as a value, with its type arguments.
    Function(FnId, Vec<Type>),
    /// A built-in as a value. The expression's type gives the types it works on.
    BuiltinFunction(Builtin),
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have one type, except that a shift's amount and a power's exponent may be any
    /// integer type.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// To the expression's type.
    Cast(Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    /// `{ let pattern = value; ...; result }`. The patterns always match.
    Block(Vec<(Pattern, Expr)>, Box<Expr>),
    /// The value of a `let` with a written type, whose lengths it must have.
    Ascribe(Box<Expr>, Shape),
    Tuple(Vec<Expr>),
    Field(Box<Expr>, usize),
    Array(Vec<Expr>),
    /// One axis, with a static length; several `for`s nest.
    Comprehension(Box<Loop>),
    /// One axis, by an index of any integer type; `a[i, j]` nests.
    Index(Box<Expr>, Box<Expr>),
    /// `array[start..start + len]`. Only the length need be static.
    Slice(Box<Expr>, Box<Range>),
    /// The accumulator's pattern, which always matches, its first value, and the loop.
    Fold(Pattern, Box<Expr>, Box<Loop>),
    Builtin(Builtin, Vec<Expr>),
    CallFn(FnId, Call),
    /// The arguments may have more leading axes than the parameters; the result then has them too.
    CallCompute(ComputeId, Call),
    /// A call of a parameter of function type.
    CallValue(Box<Expr>, Vec<Expr>),
    Recv(Box<Expr>),
    Has(Box<Expr>),
    At(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub variable: LocalId,
    pub range: Range,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// One for each of the callee's type parameters.
    pub types: Vec<Type>,
    /// One for each of the callee's sizes: static where given, `None` where it is to be inferred.
    pub sizes: Vec<Option<Expr>>,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Wildcard,
    Bind(LocalId),
    /// A literal, a path such as `Node::A`, or a constant, compared by `==`.
    Equals(Box<Expr>),
    Tuple(Vec<Pattern>),
    /// The alternatives bind no names.
    Or(Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Min,
    Max,
    Last,
}

/// In the bit functions, widths and bit indices are `int`, and `n` is any integer type, which is also
/// the result's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Bit,
    Flip,
    Rotl,
    Rotr,
    Bitrev,
    Ilog2,
    Clog2,
    Popcount,
    Ctz,
    Min,
    Max,
    Before,
    Rev,
    /// Real numbers only.
    Abs,
    /// `min(max(x, lo), hi)`.
    Clamp,
    /// Starts from the first element; 0 for an empty array.
    Sum,
    Len,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Floor,
    IsNan,
    Complex,
    Re,
    Im,
    Conj,
    Cis,
    /// The tolerance is an `f64`, and so is the arithmetic: equal, or `|a - b| <= tolerance`.
    Close,
}
