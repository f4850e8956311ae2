//! Arrays and loops.

use dda_lang::hir::{Expr, Loop, Pattern, Range, Shape, Type};
use dda_syntax::Span;

use super::{Eval, Slot};
use crate::fault::{Fault, Outcome};
use crate::{Layout, MAX_LAYOUT_ELEMENTS, Value, arith};

impl Eval<'_> {
    /// Evaluates an expression that must have the lengths of a written type.
    pub fn shaped(&mut self, expr: &Expr, shape: &Shape) -> Outcome<Value> {
        if let Shape::Plain(_) = shape {
            return self.eval(expr);
        }
        let layout = self.layout(shape)?;
        let value = self.eval(expr)?;
        self.conform(value, &layout, expr.span, "a value does not have its declared lengths")
    }

    /// Gives a value exactly this layout, or the error `title` if their lengths disagree.
    #[inline]
    pub fn conform(&self, value: Value, layout: &Layout, span: Span, title: &str) -> Outcome<Value> {
        if value.has_lengths(layout) {
            return Ok(value);
        }
        let (found, program) = (value.layout(), self.interp.program);
        if found.agrees(layout) {
            return Ok(value.relaid(layout));
        }
        let label = format!("is `{}`, not `{}`", found.display(program), layout.display(program));
        Err(Fault::new("length-mismatch", title, span, label))
    }

    /// Evaluates the lengths of a written type.
    pub fn layout(&mut self, shape: &Shape) -> Outcome<Layout> {
        match shape {
            Shape::Plain(ty) => Ok(Layout::of(&ty.substitute(&self.frame.types))),
            Shape::Tuple(fields) => {
                fields.iter().map(|field| self.layout(field)).collect::<Outcome<_>>().map(Layout::Tuple)
            }
            Shape::Array(element, expr) => {
                let len = self.int(expr).map_err(Fault::in_extent)?;
                let negative = |_| Fault::new("size", "a length is negative", expr.span, format!("is {len}"));
                let layout =
                    Layout::Array(Box::new(self.layout(element)?), len.try_into().map_err(negative)?);
                if layout.elements() > MAX_LAYOUT_ELEMENTS {
                    let label = format!("makes more than 2**{} elements", MAX_LAYOUT_ELEMENTS.ilog2());
                    return Err(Fault::new("limit", "an array is too large", expr.span, label));
                }
                Ok(layout)
            }
        }
    }

    pub(super) fn array(&mut self, items: &[Expr], whole: &Expr) -> Outcome<Value> {
        self.build(items.len() as i128, whole, |eval, i| Ok((eval.eval(&items[i])?, items[i].span)))
    }

    pub(super) fn comprehension(&mut self, each: &Loop, whole: &Expr) -> Outcome<Value> {
        let range = self.range(&each.range).map_err(Fault::in_extent)?;
        let (len, mut watch) = (range.end - range.start, None);
        self.build(len, whole, |eval, i| {
            if i == 0 {
                watch = Some(eval.interp.work_left.get());
            }
            eval.begin_turn(each, range.start + i as i128..range.end, &mut watch)?;
            Ok((eval.eval(&each.body)?, each.body.span))
        })
    }

    fn build(
        &mut self,
        len: i128,
        whole: &Expr,
        mut item: impl FnMut(&mut Self, usize) -> Outcome<(Value, Span)>,
    ) -> Outcome<Value> {
        if len == 0 {
            let Layout::Array(element, _) = self.sketch(whole) else { unreachable!("the type is an array") };
            return Ok(Value::array(*element, Vec::new()));
        }
        let check_size = |element: &Layout| match element.excess_of_many(len.try_into().unwrap_or(u64::MAX)) {
            Some(excess) => {
                Err(Fault::limit("an array is too large", whole.span, excess.most, excess.things))
            }
            None => Ok(()),
        };
        check_size(&Layout::Leaf(Type::Int))?;
        self.interp.charge(len as u64, whole.span)?;
        let (first, _) = item(self, 0)?;
        let element = first.layout();
        check_size(&element)?;
        let mut items = Vec::with_capacity(len as usize);
        items.push(first);
        for i in 1..len as usize {
            let (value, span) = item(self, i)?;
            items.push(self.conform(value, &element, span, "the items of an array differ in length")?);
        }
        Ok(Value::array(element, items))
    }

    pub(super) fn fold(&mut self, pattern: &Pattern, first: &Expr, each: &Loop) -> Outcome<Value> {
        let mut carried = self.eval(first)?;
        let layout = carried.layout();
        let range = self.range(&each.range)?;
        self.interp.charge((range.end - range.start).try_into().unwrap_or(u64::MAX), each.range.span)?;
        let mut watch = Some(self.interp.work_left.get());
        // Moving whole values would be most of the work of a loop on one `int`.
        if let (Pattern::Bind(name), &Value::Int(first)) = (pattern, &carried) {
            let last = range.clone().try_fold(first, |carried, turn| {
                self.frame.set(*name, Value::Int(carried));
                self.begin_turn(each, turn..range.end, &mut watch)?;
                self.int(&each.body)
            });
            return last.map(Value::Int);
        }
        for turn in range.clone() {
            self.frame.bind(pattern, carried, Slot::Fixed);
            self.begin_turn(each, turn..range.end, &mut watch)?;
            let next = self.eval(&each.body)?;
            carried =
                self.conform(next, &layout, each.body.span, "a `fold` changes the lengths that it carries")?;
        }
        Ok(carried)
    }

    pub(super) fn index(&mut self, array: &Expr, index: &Expr) -> Outcome<Value> {
        let array = self.eval(array)?;
        let (items, at) = (array.parts(), arith::integer(&self.eval(index)?).value);
        usize::try_from(at).ok().and_then(|at| items.get(at).cloned()).ok_or_else(|| {
            let label = format!("is {at}, and the length is {}", items.len());
            Fault::new("index-out-of-range", "an index is out of range", index.span, label)
        })
    }

    pub(super) fn slice(&mut self, array: &Expr, range: &Range) -> Outcome<Value> {
        let Value::Array(array) = self.eval(array)? else { unreachable!("the checker requires an array") };
        let start = i128::from(self.int(&range.start)?);
        let end = i128::from(self.int(&range.end)?) + i128::from(range.inclusive);
        if start < 0 || end < start || end > array.items.len() as i128 {
            let label = format!("is {start}..{end}, and the length is {}", array.items.len());
            return Err(Fault::new("index-out-of-range", "a slice is out of range", range.span, label));
        }
        self.interp.charge((end - start) as u64, range.span)?;
        Ok(Value::array(array.element.clone(), array.items[start as usize..end as usize].to_vec()))
    }

    /// A length is static, so it is known even where the array is not.
    pub(super) fn len(&mut self, array: &Expr) -> Outcome<Value> {
        let len = match self.eval(array) {
            Ok(array) => array.parts().len(),
            Err(unknown @ Fault::Unknown(_)) => match self.try_sketch(array) {
                Some(Layout::Array(_, len)) => len,
                _ => return Err(unknown),
            },
            Err(fault) => return Err(fault),
        };
        Ok(Value::Int(len as i64))
    }
}
