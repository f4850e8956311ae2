//! Builds a kernel, folding constants and sharing repeated expressions as it goes.

use dda_scalar::{BinOp, Ty, UnOp};
use rustc_hash::FxHashMap;

use crate::{Carried, Expr, Kernel, Place, Stmt, Type, Value};

/// Appends statements to a kernel. Where a scalar meets a vector, it is spread to the vector's width.
pub struct Builder {
    types: Vec<Type>,
    definitions: Vec<Option<Expr>>,
    /// The statement lists that are open, outermost first.
    open: Vec<Open>,
}

#[derive(Default)]
struct Open {
    body: Vec<Stmt>,
    known: FxHashMap<(Type, Expr), Value>,
}

impl Default for Builder {
    fn default() -> Self {
        Builder { types: Vec::new(), definitions: Vec::new(), open: vec![Open::default()] }
    }
}

impl Extend<Stmt> for Builder {
    fn extend<I: IntoIterator<Item = Stmt>>(&mut self, stmts: I) {
        self.innermost().body.extend(stmts);
    }
}

impl Builder {
    pub fn finish(mut self, buffers: usize, args: usize, block: u32, shared_bytes: usize) -> Kernel {
        Kernel { buffers, args, block, shared_bytes, types: self.types, body: self.open.swap_remove(0).body }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.types[value.0 as usize]
    }

    /// The bits of a constant whose elements are all the same.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.elements(value).and_then(|bits| bits.iter().all(|&b| b == bits[0]).then_some(bits[0]))
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.innermost().body.push(stmt);
    }

    /// The value of an expression, as it stands. What reads memory is never shared.
    pub fn define(&mut self, ty: impl Into<Type>, expr: Expr) -> Value {
        let key = (ty.into(), expr);
        if let Some(&value) = self.open.iter().find_map(|open| open.known.get(&key)) {
            return value;
        }
        let value = self.fresh(key.0, Some(key.1.clone()));
        self.push(Stmt::Let(value, key.1.clone()));
        if !matches!(key.1, Expr::Load(_) | Expr::FetchAdd(..)) {
            self.innermost().known.insert(key, value);
        }
        value
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.constants(ty, vec![bits & ty.mask()])
    }

    pub fn constants(&mut self, ty: Ty, elements: Vec<u64>) -> Value {
        self.define(Type { ty, width: elements.len() as u32 }, Expr::Const(elements))
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Ty::I64, value as u64)
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        let Type { ty, width } = self.type_of(a);
        let result = op.result(ty);
        if let Some(bits) = self.elements(a) {
            return self.constants(result, bits.iter().map(|&a| dda_scalar::unary(op, ty, a)).collect());
        }
        match (op, self.definition(a)) {
            (UnOp::Cast(_) | UnOp::Bitcast(_), _) if result == ty => a,
            (UnOp::Not, Some(&Expr::Unary(UnOp::Not, inner)))
            | (UnOp::Rank, Some(&Expr::Unary(UnOp::Unrank(_), inner))) => inner,
            (UnOp::Bitcast(_), Some(&Expr::Unary(UnOp::Bitcast(_), inner))) => self.unary(op, inner),
            _ => self.define(Type { ty: result, width }, Expr::Unary(op, a)),
        }
    }

    pub fn cast(&mut self, a: Value, to: Ty) -> Value {
        self.unary(UnOp::Cast(to), a)
    }

    pub fn binary(&mut self, op: BinOp, mut a: Value, mut b: Value) -> Value {
        let ty = self.type_of(a).ty;
        let width = self.type_of(a).width.max(self.type_of(b).width);
        if op.commutes() && (self.elements(a).is_some(), a) > (self.elements(b).is_some(), b) {
            (a, b) = (b, a);
        }
        if op == BinOp::Xor && ty == Ty::Bool && self.as_constant(b) == Some(1) {
            let opposite = self.unary(UnOp::Not, a);
            return self.splat(opposite, width);
        }
        if let Some(same) = self.identity(op, a, b) {
            return self.splat(same, width);
        }
        let (a, b) = (self.splat(a, width), self.splat(b, width));
        if let (Some(xs), Some(ys)) = (self.elements(a), self.elements(b)) {
            let bits = xs.iter().zip(ys).map(|(&x, &y)| dda_scalar::binary(op, ty, x, y)).collect();
            return self.constants(op.result(ty), bits);
        }
        if let (BinOp::And, 2.., Some(mask)) = (op, width, self.as_constant(b))
            && let Some(bits) = self.known_within(a, mask)
        {
            return self.constants(ty, bits);
        }
        self.define(Type { ty: op.result(ty), width }, Expr::Binary(op, a, b))
    }

    /// `a op constant`.
    pub fn binary_with(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.type_of(a).ty, bits);
        self.binary(op, a, b)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let width = [condition, then, otherwise].iter().fold(1, |width, &v| width.max(self.type_of(v).width));
        match (self.as_constant(condition), self.definition(condition)) {
            (Some(0), _) => self.splat(otherwise, width),
            (Some(_), _) => self.splat(then, width),
            _ if then == otherwise => self.splat(then, width),
            (_, Some(&Expr::Unary(UnOp::Not, inner))) => self.select(inner, otherwise, then),
            _ => {
                let (then, otherwise) = (self.splat(then, width), self.splat(otherwise, width));
                self.define(self.type_of(then), Expr::Select(condition, then, otherwise))
            }
        }
    }

    /// Spreads a scalar to `width`; a vector stays as it is.
    pub fn splat(&mut self, a: Value, width: u32) -> Value {
        let Type { ty, width: has } = self.type_of(a);
        match self.as_constant(a) {
            _ if has > 1 || width == 1 => a,
            Some(bits) => self.constants(ty, vec![bits; width as usize]),
            None => self.define(Type { ty, width }, Expr::Splat(a)),
        }
    }

    pub fn pack(&mut self, elements: &[Value]) -> Value {
        match *elements {
            [only] => only,
            _ => {
                let ty = Type { ty: self.type_of(elements[0]).ty, width: elements.len() as u32 };
                self.define(ty, Expr::Pack(elements.to_vec()))
            }
        }
    }

    /// An element of a vector; a scalar stays as it is.
    pub fn extract(&mut self, a: Value, element: u32) -> Value {
        let Type { ty, width } = self.type_of(a);
        match self.definition(a) {
            _ if width == 1 => a,
            Some(Expr::Const(bits)) => self.constant(ty, bits[element as usize]),
            Some(&Expr::Splat(scalar)) => scalar,
            Some(Expr::Pack(scalars)) => scalars[element as usize],
            _ => self.define(ty, Expr::Extract(a, element)),
        }
    }

    pub fn shuffle(&mut self, a: Value, b: Value, picks: Vec<u32>) -> Value {
        let Type { ty, width } = self.type_of(a);
        if picks.iter().copied().eq(0..width) {
            a
        } else if picks.iter().copied().eq(width..2 * width) {
            b
        } else {
            self.define(Type { ty, width: picks.len() as u32 }, Expr::Shuffle(a, b, picks))
        }
    }

    pub fn load(&mut self, ty: impl Into<Type>, place: Place) -> Value {
        let ty = ty.into();
        match self.settle_mask(place) {
            Some(place) => self.define(ty, Expr::Load(place)),
            None => self.constants(ty.ty, vec![0; ty.width as usize]),
        }
    }

    pub fn store(&mut self, place: Place, value: Value) {
        if let Some(place) = self.settle_mask(place) {
            self.push(Stmt::Store(place, value));
        }
    }

    /// Collects the statements that `build` appends, as the body of a branch or a loop.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        self.begin();
        let result = build(self);
        (self.end(), result)
    }

    /// Opens a statement list, for callers that cannot use [`Builder::nested`].
    pub fn begin(&mut self) {
        self.open.push(Open::default());
    }

    /// Closes the list that [`Builder::begin`] opened.
    pub fn end(&mut self) -> Vec<Stmt> {
        self.open.pop().expect("a list is open").body
    }

    pub fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        if self.as_constant(condition) != Some(0) {
            let (then, ()) = self.nested(build);
            self.push(Stmt::If { condition, then, otherwise: Vec::new() });
        }
    }

    /// A loop over `start..end`. `build` gets the index and the carried values and gives their next
    /// ones; the result is what they hold after the loop.
    pub fn fold(
        &mut self,
        (start, end): (Value, Value),
        first: &[Value],
        build: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let index = self.variable(Ty::I64);
        let values: Vec<Value> = first.iter().map(|&v| self.variable(self.type_of(v))).collect();
        let (body, next) = self.nested(|b| build(b, index, &values));
        let carried = itertools::izip!(&values, first, next)
            .map(|(&value, &first, next)| Carried { value, first, next })
            .collect();
        self.push(Stmt::Loop { index, start, end, carried, body });
        values
    }

    /// A value that a loop will define: its index, or one that it carries.
    pub fn variable(&mut self, ty: impl Into<Type>) -> Value {
        self.fresh(ty.into(), None)
    }

    fn fresh(&mut self, ty: Type, definition: Option<Expr>) -> Value {
        self.types.push(ty);
        self.definitions.push(definition);
        Value(self.types.len() as u32 - 1)
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("the kernel's own list is always open")
    }

    pub(crate) fn definition(&self, value: Value) -> Option<&Expr> {
        self.definitions[value.0 as usize].as_ref()
    }

    fn elements(&self, value: Value) -> Option<&[u64]> {
        match self.definition(value) {
            Some(Expr::Const(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The operand that `a op b` equals, if a constant `b` makes it one.
    fn identity(&self, op: BinOp, a: Value, b: Value) -> Option<Value> {
        use BinOp::*;
        let ty = self.type_of(a).ty;
        let bits = self.as_constant(b).filter(|_| !ty.is_float())?;
        match (op, bits) {
            (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(a),
            (Mul | And, 0) => Some(b),
            (And, _) if bits == ty.mask() => Some(a),
            (Or, _) if bits == ty.mask() => Some(b),
            _ => None,
        }
    }

    /// Drops a mask that is always true; `None` if it is always false.
    fn settle_mask(&self, place: Place) -> Option<Place> {
        match place.mask.and_then(|mask| self.as_constant(mask)) {
            Some(0) => None,
            Some(_) => Some(Place { mask: None, ..place }),
            None => Some(place),
        }
    }
}
