//! Terms as statements.

use dda_analysis::instance::Axis;
use dda_analysis::term::{Fold, Op, Source, Term};
use dda_ir::{BinOp, Carried, Stmt, Ty, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Emitter, bits};

/// The values of the terms so far.
pub type Values = FxHashMap<Term, Value>;

/// Gives the value of a term that depends on where its lane is kept, and `None` for any other.
pub type Special<'a, 'e> = dyn FnMut(&mut Emitter<'e>, Term, &Values) -> Option<Value> + 'a;

impl<'e> Emitter<'e> {
    /// The values of `roots`, given those of their variables.
    pub(super) fn terms(
        &mut self,
        roots: &[Term],
        values: &mut Values,
        special: &mut Special<'_, 'e>,
    ) -> Vec<Value> {
        let order = self.schedule.terms.order(roots, |term| values.contains_key(&term));
        self.in_order(&order, values, special);
        roots.iter().map(|root| values[root]).collect()
    }

    /// The index along each axis of a lane.
    pub(super) fn axes(&mut self, axes: &[Axis], mut lane: Value) -> Values {
        let mut values = Values::default();
        for axis in axes.iter().skip(1).rev() {
            let unsigned = self.b.cast(lane, Ty::U64);
            let [index, rest] = [BinOp::Rem, BinOp::Div].map(|op| {
                let result = self.b.binary_with(op, unsigned, axis.len as u64);
                self.b.cast(result, Ty::I64)
            });
            values.insert(axis.var, index);
            lane = rest;
        }
        values.extend(axes.first().map(|axis| (axis.var, lane)));
        values
    }

    /// The position of an element in an array, held within it unless that is proved.
    pub(super) fn position(&mut self, index: &[Term], shape: &[usize], values: &Values) -> Value {
        let flat = index.iter().zip(shape).fold(self.b.int(0), |flat, (coord, &len)| {
            let scaled = self.b.binary_with(BinOp::Mul, flat, len as u64);
            self.b.binary(BinOp::Add, scaled, values[coord])
        });
        if index.iter().zip(shape).all(|(&coord, &len)| self.schedule.terms.range(coord).indexes(len)) {
            return flat;
        }
        let last = self.b.int(shape.iter().product::<usize>() as i64 - 1);
        self.at_most(flat, last)
    }

    /// `first` and the numbers after it.
    pub(super) fn across(&mut self, first: Value, width: u32) -> Value {
        let steps = self.b.constants(Ty::I64, (0..width.into()).collect());
        self.b.binary(BinOp::Add, first, steps)
    }

    /// `index` if it is in `0..=last`, or else `last`.
    pub(super) fn at_most(&mut self, index: Value, last: Value) -> Value {
        let (index, last) = (self.b.cast(index, Ty::U64), self.b.cast(last, Ty::U64));
        let held = self.b.binary(BinOp::Min, index, last);
        self.b.cast(held, Ty::I64)
    }

    fn in_order(&mut self, order: &[Term], values: &mut Values, special: &mut Special<'_, 'e>) {
        let terms = &self.schedule.terms;
        let mut loops = FxHashMap::default();
        for &term in order {
            let node = terms.node(term);
            let arg = |i: usize| values[&node.args[i]];
            let value = match (special(self, term, values), node.op) {
                (Some(value), _) => value,
                (_, Op::Const(bits)) => self.b.constant(node.ty, bits),
                (_, Op::Unary(op)) => self.b.unary(op, arg(0)),
                (_, Op::Binary(op)) => self.b.binary(op, arg(0), arg(1)),
                (_, Op::Select) => self.b.select(arg(0), arg(1), arg(2)),
                (_, Op::Parity(mask)) => bits::parity(&mut self.b, arg(0), mask),
                (_, Op::Load(source)) => self.load(source, node.ty, &node.args, values),
                (_, Op::Pick(which)) => {
                    let whole = node.args[0];
                    loops.entry(whole).or_insert_with(|| self.repeat(whole, values, special))[which]
                }
                (_, Op::Fold) => continue,
                (_, Op::Var(_) | Op::Lane(..) | Op::Recv(_)) => {
                    unreachable!("the kernel gives each variable and lane")
                }
            };
            values.insert(term, value);
        }
    }

    fn load(&mut self, source: Source, ty: Ty, args: &[Term], values: &Values) -> Value {
        let shape = self.schedule.shape(source);
        if shape.contains(&0) {
            return self.b.constant(ty, 0);
        }
        let mask = self.schedule.has_holes(source).then(|| values[&args[0]]);
        let mut index = self.position(&args[1..], &shape, values);
        let width = mask.iter().chain([&index]).map(|&value| self.b.type_of(value).width).max().unwrap_or(1);
        index = self.b.splat(index, width);
        let place = self.place(self.column(source), ty, (index, 0), mask);
        self.b.load(dda_ir::Type { ty, width }, place)
    }

    /// Writes a loop, and gives what it carries: vectors, if it uses any.
    fn repeat(&mut self, whole: Term, values: &Values, special: &mut Special<'_, 'e>) -> Vec<Value> {
        let terms = &self.schedule.terms;
        let fold = Fold::of(&terms.node(whole).args);
        let widths = terms.operands(whole).into_iter().map(|term| self.b.type_of(values[&term]).width);
        let width = widths.max().unwrap_or(1);
        let index = self.b.variable(Ty::I64);
        let carried =
            fold.bound[1..].iter().map(|&var| self.b.variable(dda_ir::Type { ty: terms.ty(var), width }));
        let bound = [index].into_iter().chain(carried).collect_vec();
        let first = fold.first.iter().map(|first| self.b.splat(values[first], width)).collect_vec();
        let mut inner = values.clone();
        inner.extend(fold.bound.iter().copied().zip(bound.iter().copied()));
        self.b.begin();
        self.in_order(&terms.turn_order(whole), &mut inner, special);
        let next = fold.next.iter().map(|next| self.b.splat(inner[next], width)).collect_vec();
        let body = self.b.end();
        let carried = itertools::izip!(&bound[1..], first, next)
            .map(|(&value, first, next)| Carried { value, first, next })
            .collect();
        self.b.push(Stmt::Loop { index, start: values[&fold.start], end: values[&fold.end], carried, body });
        bound[1..].to_vec()
    }
}
