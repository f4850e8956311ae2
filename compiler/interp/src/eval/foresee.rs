//! Refuses nested loops that are sure to be too much work, without running them.

use std::ops::Range;

use dda_lang::hir::{BinaryOp, Call, Expr, ExprKind, FnId, Loop, Pattern, Type, Visit};
use dda_syntax::Span;

use super::{Eval, Frame, Scope, Slot, with_stack};
use crate::fault::Outcome;
use crate::{MAX_WORK, Value};

/// A loop is looked into once it has done this much work.
const NOTICED: u64 = 1 << 16;

/// Looking ahead may take so many glances, and one more for each so many turns that it finds.
const FREE_GLANCES: u64 = 1 << 10;
const TURNS_PER_GLANCE: u64 = 16;

/// The most work in a glance.
const MOST_GLANCED: u64 = 64;

/// A count of the turns and calls that are sure to come, whatever the unset names are.
#[derive(Default)]
struct Forecast {
    work: u64,
    glances: u64,
    /// How often a bound or a condition could not be had.
    blind: u64,
    /// Whether what is being counted may not be evaluated at all, and so earns no glances.
    in_doubt: bool,
}

impl Forecast {
    fn add(&mut self, work: u64) {
        self.work = self.work.saturating_add(work);
    }

    fn is_worth_more(&self) -> bool {
        self.work <= MAX_WORK && self.glances <= FREE_GLANCES + self.work / TURNS_PER_GLANCE
    }

    /// What `look` finds, which is not added.
    fn apart(&mut self, in_doubt: bool, look: impl FnOnce(&mut Forecast)) -> u64 {
        let (work, was_in_doubt) = (self.work, self.in_doubt);
        self.in_doubt |= in_doubt;
        look(self);
        self.in_doubt = was_in_doubt;
        std::mem::replace(&mut self.work, work) - work
    }
}

impl Eval<'_> {
    /// Sets a loop's variable to the first of the `turns` that remain. `watch` holds the work that was left when
    /// the loop began, until it has been looked into.
    #[inline(always)]
    pub(super) fn begin_turn(
        &mut self,
        each: &Loop,
        turns: Range<i128>,
        watch: &mut Option<u64>,
    ) -> Outcome<()> {
        self.frame.set(each.variable, Value::member(&each.range.ty, turns.start as i64));
        let left = self.interp.work_left.get();
        if watch.take_if(|at_start| at_start.saturating_sub(left) >= NOTICED).is_some() {
            self.look_ahead(each, turns.start + 1..turns.end)?;
        }
        Ok(())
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
            ExprKind::If(condition, then, otherwise) => {
                self.foresee_choice(condition, [Some(otherwise), Some(then)], forecast)
            }
            ExprKind::Binary(BinaryOp::And, first, then) => {
                self.foresee_choice(first, [None, Some(then)], forecast)
            }
            ExprKind::Binary(BinaryOp::Or, first, otherwise) => {
                self.foresee_choice(first, [Some(otherwise), None], forecast)
            }
            ExprKind::Match(subject, _) => self.foresee(subject, forecast),
            ExprKind::Block(lets, result) => {
                for (pattern, value) in lets {
                    self.foresee(value, forecast);
                    if let Pattern::Bind(id) = pattern {
                        let value = self.glance(forecast, |eval| eval.eval(value));
                        self.frame.slots[id.0] = value.map_or(Slot::Unset, Slot::Fixed);
                    }
                }
                self.foresee(result, forecast)
            }
            ExprKind::CallFn(id, call) if forecast.is_worth_more() => {
                self.foresee_call(*id, call, expr.span, forecast)
            }
            ExprKind::CallCompute(_, call) => {
                forecast.add(call.args.iter().filter(|arg| !matches!(arg.ty, Type::Fn(..))).count() as u64);
                call.args.iter().for_each(|arg| self.foresee(arg, forecast))
            }
            kind => kind.visit(&mut |part| self.foresee(part, forecast)),
        })
    }

    /// `arms` are what is evaluated where the condition is false, and where it is true.
    fn foresee_choice(&mut self, condition: &Expr, arms: [Option<&Expr>; 2], forecast: &mut Forecast) {
        self.foresee(condition, forecast);
        let blind = forecast.blind;
        let [a, b] =
            arms.map(|arm| arm.map_or(0, |arm| forecast.apart(true, |forecast| self.foresee(arm, forecast))));
        if a == b && forecast.blind == blind {
            return forecast.add(a);
        }
        match (!forecast.in_doubt).then(|| self.glance(forecast, |eval| eval.holds(condition))).flatten() {
            Some(holds) => {
                forecast.blind = blind;
                arms[usize::from(holds)].into_iter().for_each(|arm| self.foresee(arm, forecast))
            }
            None => {
                forecast.blind += 1;
                forecast.add(a.min(b))
            }
        }
    }

    /// Takes the turns all alike, and then one by one if their work may depend on which.
    fn foresee_turns(&mut self, each: &Loop, mut turns: Range<i128>, forecast: &mut Forecast) {
        let blind = forecast.blind;
        let least = forecast.apart(turns.is_empty(), |forecast| self.foresee(&each.body, forecast));
        let varies = forecast.blind > blind && !forecast.in_doubt;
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

    fn foresee_call(&mut self, id: FnId, call: &Call, span: Span, forecast: &mut Forecast) {
        let function = &self.interp.program[id];
        let mut frame = Frame::new(&function.header, self.frame.substitute(&call.types));
        let mut args = Vec::new();
        for (param, arg) in function.signature.params.iter().zip(&call.args) {
            self.foresee(arg, forecast);
            let value = self.glance(forecast, |eval| eval.eval(arg));
            if let Some(value) = &value {
                frame.set(param.local, value.clone());
            }
            args.push(value);
        }
        forecast.add(1);
        let given = self.glance(forecast, |eval| eval.given(call));
        let args: Option<Vec<Value>> = args.into_iter().collect();
        let scope = Scope { sketching: true, ..Scope::default() };
        let mut callee = Eval::new(self.interp, &function.header, &mut frame).within(scope);
        let sized = given.zip(args).and_then(|(given, args)| {
            callee.glance(forecast, |eval| {
                eval.bind_values(&function.signature, &given, &args, span)?;
                Ok(eval.frame.clone())
            })
        });
        if let Some(sized) = sized {
            *callee.frame = sized;
        }
        callee.foresee(&function.body, forecast);
    }

    /// Does a job if it is little work, which is not charged for. A loop that it leaves half done leaves no trace.
    fn glance<T>(&self, forecast: &mut Forecast, job: impl FnOnce(&mut Eval) -> Outcome<T>) -> Option<T> {
        let left = self.interp.work_left.replace(MOST_GLANCED);
        let value = job(&mut Eval::new(self.interp, self.header, &mut self.frame.clone()).within(self.scope));
        forecast.glances += 1 + MOST_GLANCED - self.interp.work_left.replace(left);
        value.ok()
    }
}

fn count(turns: &Range<i128>) -> u64 {
    (turns.end - turns.start).try_into().unwrap_or(u64::MAX)
}
