//! The layout of an expression that is not evaluated, such as the body of an empty comprehension.
//!
//! Lengths are static, so they do not depend on what an unknown `int` is. Each is taken to be 0, which
//! gives `xs[i..i + 3]` its length with no algebra.

use dda_lang::hir::{Expr, ExprKind, LocalId, Loop, Pattern, Type};

use super::{Eval, Scope, Slot, with_stack};
use crate::{Callee, Layout, Value};

impl Eval<'_> {
    /// The layout, with 0 for the lengths if they cannot be known.
    pub fn sketch(&self, expr: &Expr) -> Layout {
        self.try_sketch(expr).unwrap_or_else(|| self.blank(expr))
    }

    pub fn try_sketch(&self, expr: &Expr) -> Option<Layout> {
        let scope = Scope { sketching: true, ..self.scope };
        Eval::new(self.interp, self.header, &mut self.frame.clone()).within(scope).outline(expr)
    }

    fn blank(&self, expr: &Expr) -> Layout {
        Layout::of(&expr.ty.substitute(&self.frame.types))
    }

    fn outline(&mut self, expr: &Expr) -> Option<Layout> {
        if expr.ty.holds_array() { with_stack(|| self.outline_arrays(expr)) } else { Some(self.blank(expr)) }
    }

    fn outline_all(&mut self, exprs: &[Expr]) -> Option<Vec<Layout>> {
        exprs.iter().map(|expr| self.outline(expr)).collect()
    }

    fn outline_arrays(&mut self, expr: &Expr) -> Option<Layout> {
        match &expr.kind {
            ExprKind::Local(id) => self.outline_local(*id),
            ExprKind::DdaLocal(id) => self.scope.graph?.space().sketch_local(*id),
            ExprKind::If(condition, then, otherwise) => match self.holds(condition) {
                Ok(true) => self.outline(then),
                Ok(false) => self.outline(otherwise),
                Err(_) => self.outline(then).or_else(|| self.outline(otherwise)),
            },
            ExprKind::Match(subject, arms) => match self.choose(subject, arms) {
                Ok(arm) => self.outline(arm),
                Err(_) => arms.iter().find_map(|(pattern, arm)| {
                    self.assume(pattern, subject);
                    self.outline(arm)
                }),
            },
            ExprKind::Block(lets, result) => {
                lets.iter().for_each(|(pattern, value)| self.assume(pattern, value));
                self.outline(result)
            }
            ExprKind::Ascribe(_, shape) => self.layout(shape).ok(),
            ExprKind::Tuple(fields) => self.outline_all(fields).map(Layout::Tuple),
            ExprKind::Field(tuple, index) => match self.outline(tuple)? {
                Layout::Tuple(mut fields) => Some(fields.swap_remove(*index)),
                _ => None,
            },
            ExprKind::Array(items) => match items.first() {
                Some(first) => Some(self.outline(first)?.batched(&[items.len()])),
                None => Some(self.blank(expr)),
            },
            ExprKind::Comprehension(each) => {
                let Loop { variable, range: members, body } = &**each;
                let range = self.range(members).ok()?;
                self.frame.slots[variable.0] = Slot::Varying(Value::member(&members.ty, 0));
                Some(self.outline(body)?.batched(&[(range.end - range.start).try_into().ok()?]))
            }
            ExprKind::Index(array, _) => self.outline_item(array),
            ExprKind::Slice(array, range) => {
                let range = self.range(range).ok()?;
                Some(self.outline_item(array)?.batched(&[(range.end - range.start).try_into().ok()?]))
            }
            ExprKind::Fold(_, first, _) => self.outline(first),
            ExprKind::CallFn(id, call) => {
                let (given, args) = (self.given(call).ok()?, self.outline_all(&call.args)?);
                let types = self.frame.substitute(&call.types);
                Some(self.interp.bind_fn(*id, &types, &given, &args, expr.span).ok()?.1)
            }
            ExprKind::CallValue(function, args) => {
                let Ok(Value::Fn(Callee::Item(id, types))) = self.eval(function) else { return None };
                let args = self.outline_all(args)?;
                Some(self.interp.bind_fn(id, &types, &[], &args, expr.span).ok()?.1)
            }
            ExprKind::CallCompute(id, call) => {
                let (mut layouts, mut fns) = (Vec::new(), Vec::new());
                for arg in &call.args {
                    layouts.push(Some(self.outline(arg)?));
                    fns.push(if let Type::Fn(..) = arg.ty { self.eval(arg).ok()?.callee() } else { None });
                }
                let (types, given) = (self.frame.substitute(&call.types), self.given(call).ok()?);
                Some(self.interp.bind(*id, &types, &given, &layouts, &fns, expr.span).ok()?.output())
            }
            ExprKind::Recv(_) | ExprKind::At(_) => self.scope.demand?.sketch_point(),
            _ => Some(self.eval(expr).ok()?.layout()),
        }
    }

    fn outline_item(&mut self, array: &Expr) -> Option<Layout> {
        if let Layout::Array(element, _) = self.outline(array)? { Some(*element) } else { None }
    }

    /// May leave stand-ins in the frame.
    pub fn outline_local(&mut self, id: LocalId) -> Option<Layout> {
        if let (Slot::Unset, Some(index)) = (&self.frame.slots[id.0], self.header.locals[id.0].lazy) {
            let clause = &self.header.lets[index];
            self.assume(&clause.pattern, &clause.value);
        }
        match &self.frame.slots[id.0] {
            Slot::Fixed(value) | Slot::Varying(value) => Some(value.layout()),
            Slot::Opaque(layout) => Some(layout.clone()),
            Slot::Unset => None,
        }
    }

    /// Binds a pattern to a value if that can be had, and otherwise to stand-ins. Both count as
    /// varying, so that nothing worked out from them is kept.
    fn assume(&mut self, pattern: &Pattern, expr: &Expr) {
        if let Ok(value) = self.eval(expr) {
            self.frame.bind(pattern, value, Slot::Varying);
        } else if let Some(layout) = self.outline(expr) {
            self.stand_in(pattern, layout);
        }
    }

    fn stand_in(&mut self, pattern: &Pattern, layout: Layout) {
        match (pattern, layout) {
            (Pattern::Bind(id), Layout::Leaf(Type::Int)) => {
                self.frame.slots[id.0] = Slot::Varying(Value::Int(0))
            }
            (Pattern::Bind(id), layout) => self.frame.slots[id.0] = Slot::Opaque(layout),
            (Pattern::Tuple(fields), Layout::Tuple(layouts)) => {
                fields.iter().zip(layouts).for_each(|(field, layout)| self.stand_in(field, layout));
            }
            _ => {}
        }
    }
}
