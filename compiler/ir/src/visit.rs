//! Ways to go through statements and the values that they mention.

use crate::{Expr, Place, Stmt, Value};

/// Calls `visit` on every statement, before those nested in it.
pub fn walk<'k>(body: &'k [Stmt], visit: &mut impl FnMut(&'k Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.bodies().into_iter().for_each(|inner| walk(inner, visit));
    }
}

impl Stmt {
    /// The statement lists nested in this one; those it lacks are empty.
    pub fn bodies(&self) -> [&[Stmt]; 2] {
        match self {
            Stmt::If { then, otherwise, .. } => [then, otherwise],
            Stmt::Loop { body, .. } => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// The values read on reaching the statement: not those of its bodies, nor a loop's `next` values.
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Stmt::Let(_, expr) => expr.operands(),
            Stmt::Store(place, value) => place.operands().chain([*value]).collect(),
            Stmt::Prefetch(place, _) => place.operands().collect(),
            Stmt::If { condition: value, .. } | Stmt::Raise { code: value, .. } => vec![*value],
            Stmt::Loop { start, end, carried, .. } => {
                carried.iter().map(|carried| carried.first).chain([*start, *end]).collect()
            }
            Stmt::Barrier(_) | Stmt::Exit => Vec::new(),
        }
    }

    /// Replaces every value that the statement or its bodies define or read.
    pub fn rename(&mut self, new: &mut impl FnMut(Value) -> Value) {
        match self {
            Stmt::Let(value, expr) => {
                *expr = expr.renamed(&mut *new);
                *value = new(*value);
            }
            Stmt::Store(place, value) => (*place, *value) = (place.renamed(&mut *new), new(*value)),
            Stmt::Prefetch(place, _) => *place = place.renamed(new),
            Stmt::Raise { code, .. } => *code = new(*code),
            Stmt::If { condition, then, otherwise } => {
                *condition = new(*condition);
                then.iter_mut().chain(otherwise).for_each(|stmt| stmt.rename(new));
            }
            Stmt::Loop { index, start, end, carried, body } => {
                let entering =
                    carried.iter_mut().flat_map(|carried| [&mut carried.first, &mut carried.value]);
                [start, end, index].into_iter().chain(entering).for_each(|value| *value = new(*value));
                body.iter_mut().for_each(|stmt| stmt.rename(new));
                carried.iter_mut().for_each(|carried| carried.next = new(carried.next));
            }
            Stmt::Barrier(_) | Stmt::Exit => {}
        }
    }
}

impl Expr {
    pub fn operands(&self) -> Vec<Value> {
        match *self {
            Expr::Const(_) | Expr::Arg(_) | Expr::Turn | Expr::Block | Expr::Thread => Vec::new(),
            Expr::Unary(_, a) | Expr::Splat(a) | Expr::Extract(a, _) => vec![a],
            Expr::Binary(_, a, b) | Expr::Halves(_, a, b) | Expr::Shuffle(a, b, _) => vec![a, b],
            Expr::Select(a, b, c) | Expr::SubThen(_, a, b, c) => vec![a, b, c],
            Expr::Pack(ref elements) => elements.clone(),
            Expr::Load(place) => place.operands().collect(),
            Expr::FetchAdd(place, a) => place.operands().chain([a]).collect(),
        }
    }

    pub fn renamed(&self, mut new: impl FnMut(Value) -> Value) -> Expr {
        match *self {
            Expr::Const(_) | Expr::Arg(_) | Expr::Turn | Expr::Block | Expr::Thread => self.clone(),
            Expr::Unary(op, a) => Expr::Unary(op, new(a)),
            Expr::Binary(op, a, b) => Expr::Binary(op, new(a), new(b)),
            Expr::Select(condition, a, b) => Expr::Select(new(condition), new(a), new(b)),
            Expr::Halves(op, a, b) => Expr::Halves(op, new(a), new(b)),
            Expr::SubThen(op, a, b, c) => Expr::SubThen(op, new(a), new(b), new(c)),
            Expr::Splat(a) => Expr::Splat(new(a)),
            Expr::Pack(ref elements) => Expr::Pack(elements.iter().copied().map(new).collect()),
            Expr::Extract(a, element) => Expr::Extract(new(a), element),
            Expr::Shuffle(a, b, ref picks) => Expr::Shuffle(new(a), new(b), picks.clone()),
            Expr::Load(place) => Expr::Load(place.renamed(new)),
            Expr::FetchAdd(place, a) => Expr::FetchAdd(place.renamed(&mut new), new(a)),
        }
    }
}

impl Place {
    fn operands(self) -> impl Iterator<Item = Value> {
        [self.index].into_iter().chain(self.mask)
    }

    pub(crate) fn renamed(self, mut new: impl FnMut(Value) -> Value) -> Place {
        Place { index: new(self.index), mask: self.mask.map(new), ..self }
    }
}
