//! Shares the work of a GPU's 32-bit comparators among its units.
//!
//! A scheduler issues an instruction each cycle, but the unit for `min`, `max` and logic takes one only every
//! other cycle. Either result of a comparator is the sum of its keys less the other result, which the
//! multiplier can work out. That costs one instruction more, so it pays only until the two limits meet.

use dda_ir::{BinOp, Expr, Kernel, Stmt, Ty, Type, UnOp, Value};
use rustc_hash::FxHashMap;

use crate::GpuModel;

/// How many cycles the unit may be ahead of the scheduler, or behind it, before a way is chosen to mend that.
const SLACK: i32 = 8;

/// The kernel must be prepared, so that each result in it is needed.
pub fn balance(kernel: &mut Kernel, gpu: GpuModel) {
    let (uses, body) = (kernel.uses(), std::mem::take(&mut kernel.body));
    let mut balancer =
        Balancer { kernel, uses, extended_min: gpu.extended_min, factors: FxHashMap::default() };
    let body = balancer.body(body);
    let mut factors = Vec::from_iter(balancer.factors.into_values());
    factors.sort_by_key(|factors| factors.one);
    kernel.body = factors.into_iter().flat_map(|factors| factors.definition).chain(body).collect();
}

struct Balancer<'k> {
    kernel: &'k mut Kernel,
    uses: Vec<usize>,
    extended_min: bool,
    factors: FxHashMap<Ty, Factors>,
}

/// 1 and -1, in a form that a later compiler cannot see through, and so must multiply by.
struct Factors {
    one: Value,
    minus_one: Value,
    definition: Vec<Stmt>,
}

/// What a comparator takes. Two that share words add and subtract as one, since what one carries it borrows back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Keys {
    words: [Value; 2],
    in_halves: bool,
}

/// The `min` and the `max` of two keys, or the one of them that is needed.
type Results = Vec<(BinOp, Value)>;

impl Balancer<'_> {
    fn body(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut pending: FxHashMap<Keys, Results> = FxHashMap::default();
        let mut readers = FxHashMap::default();
        for (keys, result) in body.iter().filter_map(|stmt| self.extreme(stmt)) {
            pending.entry(keys).or_default().push(result);
            readers.extend(keys.words.into_iter().filter(|_| !keys.in_halves).map(|key| (key, keys)));
        }
        // The comparators that subtract one of their keys themselves: that key, and its two terms.
        let mut deferred: FxHashMap<Keys, (Value, [Value; 2])> = FxHashMap::default();
        // The cycles by which the unit is busier than the scheduler.
        let (mut out, mut excess) = (Vec::new(), 0);
        for stmt in body {
            let Some((keys @ Keys { words: [x, y], in_halves }, _)) = self.extreme(&stmt) else {
                excess += strain(&stmt);
                out.push(self.nested(stmt));
                continue;
            };
            let Some(results) = pending.remove(&keys) else { continue };
            let form = if in_halves { Expr::Halves } else { Expr::Binary };
            let directly = |&(op, result): &(BinOp, Value)| Stmt::Let(result, form(op, x, y));
            if let Some((key, [sum, less])) = deferred.remove(&keys) {
                let other = if key == x { y } else { x };
                let fused = |&(op, result)| Stmt::Let(result, Expr::SubThen(op, sum, less, other));
                out.extend(results.iter().map(fused));
                continue;
            }
            let reader = |result: Value| {
                let reader = readers.get(&result).filter(|&reader| !deferred.contains_key(reader))?;
                (pending.get(reader)?.len() == self.uses[result.0 as usize]).then_some(*reader)
            };
            let may_defer = self.extended_min && results.len() == 2 && excess < SLACK;
            let late = (0..2).filter(|_| may_defer).find_map(|i| Some((i, reader(results[i].1)?)));
            if results.len() != 2 || (late.is_none() && excess < -SLACK) {
                excess += results.len() as i32;
                out.extend(results.iter().map(directly));
                continue;
            }
            let second = late.map_or(1, |(i, _)| i);
            let (first, (_, second)) = (results[1 - second], results[second]);
            let (Factors { one, minus_one, .. }, ty) = (self.factors(x), self.kernel.type_of(x));
            let [product, sum] = [(); 2].map(|()| self.kernel.fresh(ty));
            out.push(directly(&first));
            out.extend(multiply_add([product, sum], x, one, y));
            if let Some((_, reader)) = late {
                excess += pending[&reader].len() as i32;
                deferred.insert(reader, (second, [sum, first.1]));
            } else {
                excess -= 1;
                out.extend(multiply_add([self.kernel.fresh(ty), second], first.1, minus_one, sum));
            }
        }
        out
    }

    fn nested(&mut self, stmt: Stmt) -> Stmt {
        match stmt {
            Stmt::If { condition, then, otherwise } => {
                Stmt::If { condition, then: self.body(then), otherwise: self.body(otherwise) }
            }
            Stmt::Loop { index, start, end, carried, body } => {
                Stmt::Loop { index, start, end, carried, body: self.body(body) }
            }
            _ => stmt,
        }
    }

    /// The keys and the result of a `min` or a `max` of 32 bits.
    fn extreme(&self, stmt: &Stmt) -> Option<(Keys, (BinOp, Value))> {
        let &Stmt::Let(result, ref expr @ (Expr::Binary(op, x, y) | Expr::Halves(op, x, y))) = stmt else {
            return None;
        };
        let is_word = matches!(self.kernel.type_of(result), Type { ty: Ty::I32 | Ty::U32, width: 1 });
        let keys = Keys { words: [x, y], in_halves: matches!(expr, Expr::Halves(..)) };
        (is_word && x != y && matches!(op, BinOp::Min | BinOp::Max)).then_some((keys, (op, result)))
    }

    /// Those of the type of `like`, without their definition.
    fn factors(&mut self, like: Value) -> Factors {
        let (ty, kernel) = (self.kernel.type_of(like).ty, &mut *self.kernel);
        let factors = self.factors.entry(ty).or_insert_with(|| {
            let [turn, constant, next, wide] = [(); 4].map(|()| kernel.fresh(Ty::I64.into()));
            let [one, minus_one] = [(); 2].map(|()| kernel.fresh(ty.into()));
            let definition = vec![
                Stmt::Let(turn, Expr::Turn),
                Stmt::Let(constant, Expr::Const(vec![1])),
                Stmt::Let(next, Expr::Binary(BinOp::Add, turn, constant)),
                Stmt::Let(wide, Expr::Binary(BinOp::Min, next, constant)),
                Stmt::Let(one, Expr::Unary(UnOp::Cast(ty), wide)),
                Stmt::Let(minus_one, Expr::Unary(UnOp::Neg, one)),
            ];
            Factors { one, minus_one, definition }
        });
        Factors { definition: Vec::new(), ..*factors }
    }
}

fn multiply_add([product, result]: [Value; 2], x: Value, factor: Value, addend: Value) -> [Stmt; 2] {
    [
        Stmt::Let(product, Expr::Binary(BinOp::Mul, x, factor)),
        Stmt::Let(result, Expr::Binary(BinOp::Add, product, addend)),
    ]
}

/// The unit's cycles less the scheduler's. A product shares an instruction with the sum that it goes into.
fn strain(stmt: &Stmt) -> i32 {
    match stmt {
        Stmt::Let(_, Expr::Binary(BinOp::Add | BinOp::Sub, ..) | Expr::Load(_)) | Stmt::Store(..) => -1,
        Stmt::Let(_, Expr::Binary(BinOp::Mul, ..)) => 0,
        Stmt::Let(_, Expr::Binary(..) | Expr::Select(..)) => 1,
        _ => 0,
    }
}
