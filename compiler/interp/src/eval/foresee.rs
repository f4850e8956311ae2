//! Refuses nested loops that are sure to be too much work, without running them.

use std::ops::Range;

use dda_lang::hir::{BinaryOp, Call, Expr, ExprKind, FnId, Loop, Pattern, Type, Visit};

use super::{Eval, Frame, Scope, Slot, with_stack};
use crate::fault::Outcome;
use crate::{MAX_WORK, Value};

/// A loop is looked into once it has done this much work.
const NOTICED: u64 = 1 << 16;

/// Looking ahead may take so many glances, and one more for each so many turns that it finds.
const FREE_GLANCES: u64 = 1 << 12;
const TURNS_PER_GLANCE: u64 = 16;

/// A count of the turns and calls that are sure to come, whatever the unset names are.
#[derive(Default)]
struct Forecast {
    work: u64,
    /// The most that `work` has been.
    best: u64,
    glances: u64,
    /// How often the bounds of a loop could not be had.
    blind: u64,
}

impl Forecast {
    fn add(&mut self, work: u64) {
        self.work = self.work.saturating_add(work);
        self.best = self.best.max(self.work);
    }

    fn is_worth_more(&self) -> bool {
        self.work <= MAX_WORK && self.glances <= FREE_GLANCES + self.best.min(MAX_WORK) / TURNS_PER_GLANCE
    }

    /// What `look` finds, which is not added.
    fn apart(&mut self, look: impl FnOnce(&mut Forecast)) -> u64 {
        let before = self.work;
        look(self);
        std::mem::replace(&mut self.work, before) - before
    }
}

impl Eval<'_> {
    /// Does one turn of a loop, with the `later` ones to come. `watch` holds the work that was left when the
    /// loop began, until it has been looked into.
    #[inline]
    pub(super) fn turn(
        &mut self,
        each: &Loop,
        later: Range<i128>,
        watch: &mut Option<u64>,
    ) -> Outcome<Value> {
        let left = self.interp.work_left.get();
        if watch.take_if(|at_start| at_start.saturating_sub(left) >= NOTICED).is_some() {
            self.look_ahead(each, later)?;
        }
        self.eval(&each.body)
    }

    #[cold]
    fn look_ahead(&self, each: &Loop, turns: Range<i128>) -> Outcome<()> {
        // The names that a loop binds are numbered after its variable.
        let (mut frame, mut forecast) = (self.frame.clone(), Forecast::default());
        frame.slots[each.variable.0..].fill(Slot::Unset);
        let scope = Scope { sketching: true, ..self.scope };
        Eval::new(self.interp, self.header, &mut frame).within(scope).foresee_turns(
            each,
            turns,
            &mut forecast,
        );
        let left = self.interp.work_left.get();
        self.interp.charge(forecast.work, each.range.span)?;
        self.interp.work_left.set(left);
        Ok(())
    }

    fn foresee(&mut self, expr: &Expr, forecast: &mut Forecast) {
        forecast.glances += 1;
        with_stack(|| match &expr.kind {
            ExprKind::Comprehension(each) | ExprKind::Fold(_, _, each) => {
                match self.glance(forecast, |eval| eval.range(&each.range)) {
                    Some(turns) => {
                        forecast.add(count(&turns));
                        self.foresee_turns(each, turns, forecast);
                    }
                    None => forecast.blind += 1,
                }
            }
            ExprKind::If(_, then, otherwise) => {
                let [a, b] =
                    [then, otherwise].map(|arm| forecast.apart(|forecast| self.foresee(arm, forecast)));
                forecast.add(a.min(b));
            }
            ExprKind::Match(first, _) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _) => {
                self.foresee(first, forecast)
            }
            ExprKind::Block(lets, result) => {
                for (pattern, value) in lets {
                    self.foresee(value, forecast);
                    if let Pattern::Bind(id) = pattern {
                        self.frame.slots[id.0] = self.foreknown(value, forecast);
                    }
                }
                self.foresee(result, forecast)
            }
            ExprKind::CallFn(id, call) if forecast.is_worth_more() => self.foresee_call(*id, call, forecast),
            kind => kind.visit(&mut |part| self.foresee(part, forecast)),
        })
    }

    /// Takes the turns all alike, and then one by one if the bounds of an inner loop may depend on which.
    fn foresee_turns(&mut self, each: &Loop, mut turns: Range<i128>, forecast: &mut Forecast) {
        let blind = forecast.blind;
        let least = forecast.apart(|forecast| self.foresee(&each.body, forecast));
        let varies = forecast.blind > blind;
        while varies
            && forecast.is_worth_more()
            && let Some(turn) = turns.next_back()
        {
            self.frame.set(each.variable, Value::member(&each.range.ty, turn as i64));
            self.foresee(&each.body, forecast);
        }
        self.frame.slots[each.variable.0] = Slot::Unset;
        forecast.add(least.saturating_mul(count(&turns)));
    }

    fn foresee_call(&mut self, id: FnId, call: &Call, forecast: &mut Forecast) {
        let function = &self.interp.program[id];
        let mut frame = Frame::new(&function.header, self.frame.substitute(&call.types));
        for (param, arg) in function.signature.params.iter().zip(&call.args) {
            self.foresee(arg, forecast);
            frame.slots[param.local.0] = self.foreknown(arg, forecast);
        }
        forecast.add(1);
        let scope = Scope { sketching: true, ..Scope::default() };
        Eval::new(self.interp, &function.header, &mut frame).within(scope).foresee(&function.body, forecast);
    }

    /// The value of an `int`, on which a bound may depend.
    fn foreknown(&mut self, expr: &Expr, forecast: &mut Forecast) -> Slot {
        let value = (expr.ty == Type::Int).then(|| self.glance(forecast, |eval| eval.eval(expr)));
        value.flatten().map_or(Slot::Unset, Slot::Fixed)
    }

    /// Does a job if it is little work, which is not charged for.
    fn glance<T>(&mut self, forecast: &mut Forecast, job: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        let left = self.interp.work_left.replace(FREE_GLANCES);
        let value = job(self).ok();
        forecast.glances += FREE_GLANCES - self.interp.work_left.replace(left);
        value
    }
}

fn count(turns: &Range<i128>) -> u64 {
    (turns.end - turns.start).try_into().unwrap_or(u64::MAX)
}
