//! Kernels that take one lane at a time: a thread each on a GPU, a loop on a CPU.

use dda_analysis::instance::Sink;
use dda_analysis::term::{Op, Source, StepId, Term};
use dda_ir::{BinOp, Expr, Scope, Stmt, Ty, UnOp, Value};

use super::terms::Values;
use super::{Emitter, shared_place};
use crate::Machine;
use crate::chain::masks;
use crate::split::leaf_types;

/// The adjacent lanes of a block, and one among them.
#[derive(Clone, Copy)]
struct Here {
    first: Value,
    count: Value,
    lane: Value,
}

/// The step before the one being written, in the same kernel.
struct Before {
    step: StepId,
    own: Vec<Value>,
    /// The byte at which each leaf of the block's lanes starts in shared memory, if they were put there.
    shared: Vec<usize>,
}

impl Emitter<'_> {
    /// Gives the bytes of shared memory that it takes.
    pub(super) fn lane_kernel(&mut self, span: usize) -> usize {
        self.each_lane(span, |this, here| this.lane_steps(span, here))
    }

    /// A GPU's threads wait for each other after each turn. A CPU takes all its lanes through one, then the next.
    pub(super) fn turns_kernel(&mut self, span: usize) -> usize {
        let turns = self.schedule.step(self.kernel.result()).turns();
        let [zero, turns] = [0, turns as i64].map(|bound| self.b.int(bound));
        match self.plan.machine {
            Machine::Cpu(_) => self.for_each(zero, turns, |this, turn| {
                this.first_turn = turn;
                this.lane_kernel(span);
            }),
            Machine::Gpu(_) => self.each_lane(span, |this, here| {
                this.for_each(zero, turns, |this, turn| {
                    this.first_turn = turn;
                    this.lane_steps(span, here);
                    this.b.push(Stmt::Barrier(Scope::Block));
                });
            }),
        }
        0
    }

    fn each_lane<R>(&mut self, span: usize, work: impl FnOnce(&mut Self, Here) -> R) -> R {
        let block = self.b.define(Ty::I64, Expr::Block);
        let first = self.b.binary_with(BinOp::Mul, block, span as u64);
        let left = self.b.binary(BinOp::Sub, self.lanes, first);
        let count = self.b.binary_with(BinOp::Min, left, span as u64);
        if let Machine::Cpu(_) = self.plan.machine {
            let end = self.b.binary(BinOp::Add, first, count);
            return self.for_each(first, end, |this, lane| work(this, Here { first, count, lane }));
        }
        let thread = self.b.define(Ty::U32, Expr::Thread);
        let thread = self.b.cast(thread, Ty::I64);
        let idle = self.b.binary(BinOp::Le, count, thread);
        self.b.when(idle, |b| b.push(Stmt::Exit));
        let lane = self.b.binary(BinOp::Add, first, thread);
        work(self, Here { first, count, lane })
    }

    fn lane_steps(&mut self, span: usize, here: Here) -> usize {
        let (schedule, steps) = (self.schedule, &self.kernel.steps);
        let passes = |i: usize| {
            steps.get(i + 1).is_some_and(|&next| {
                masks(schedule, next, steps[i]).is_none_or(|all| all.iter().any(|&mask| mask != 0))
            })
        };
        let sizes =
            |step| leaf_types(schedule, step).into_iter().map(|ty| (span * ty.bytes()).next_multiple_of(8));
        let half = (0..steps.len()).filter(|&i| passes(i)).map(|i| sizes(steps[i]).sum()).max().unwrap_or(0);
        let mut next_half = 0;
        let mut before: Option<Before> = None;
        for (i, &step) in steps.iter().enumerate() {
            let mut values = self.lane_variables(step, here.lane);
            let own = self.terms(&schedule.step(step).leaves, &mut values, &mut |emitter, term, values| {
                emitter.lane_read(here, before.as_ref(), term, values)
            });
            if i + 1 == steps.len() {
                self.store_lane(step, here.lane, &own, &mut values);
            }
            let mut shared = Vec::new();
            if passes(i) {
                let thread = self.b.binary(BinOp::Sub, here.lane, here.first);
                let mut start = next_half;
                for (&value, size) in own.iter().zip(sizes(step)) {
                    self.b.store(shared_place(thread, start, self.b.type_of(value).ty), value);
                    shared.push(start);
                    start += size;
                }
                self.b.push(Stmt::Barrier(Scope::Block));
                next_half = half - next_half;
            }
            before = Some(Before { step, own, shared });
        }
        2 * half
    }

    fn lane_variables(&mut self, step: StepId, lane: Value) -> Values {
        let step = self.schedule.step(step);
        let mut values = self.axes(&step.axes, lane);
        if let Some(sweep) = &step.sweep {
            values.insert(sweep.turn, self.sweep_turn());
        }
        values
    }

    /// The turn of a sweep that this launch makes.
    pub(super) fn sweep_turn(&mut self) -> Value {
        let repeat = self.b.define(Ty::I64, Expr::Turn);
        self.b.binary(BinOp::Add, self.first_turn, repeat)
    }

    /// The value of a read that is bit-linear, or of the step before.
    fn lane_read(
        &mut self,
        here: Here,
        before: Option<&Before>,
        term: Term,
        values: &Values,
    ) -> Option<Value> {
        let node = self.schedule.terms.node(term);
        let (Op::Load(source) | Op::Lane(source, _)) = node.op else { return None };
        let kept = before.and_then(|before| match source {
            Source::Step { step, leaf } if step == before.step => Some((before, leaf)),
            _ => None,
        });
        let lane = match (node.op, kept) {
            (Op::Lane(_, 0), Some((before, leaf))) => return Some(before.own[leaf]),
            (Op::Lane(_, mask), _) => self.b.binary_with(BinOp::Xor, here.lane, mask),
            (_, Some(_)) => self.position(&node.args[1..], &self.schedule.shape(source), values),
            (_, None) => return None,
        };
        let place = match kept {
            None => {
                let (index, mask) = self.in_memory(lane);
                self.place(self.column(source), node.ty, (index, 0), mask)
            }
            Some((before, leaf)) => {
                let mut thread = self.b.binary(BinOp::Sub, lane, here.first);
                if let Op::Load(_) = node.op {
                    let last = self.b.binary_with(BinOp::Sub, here.count, 1);
                    thread = self.at_most(thread, last);
                }
                shared_place(thread, before.shared[leaf], node.ty)
            }
        };
        Some(self.b.load(node.ty, place))
    }

    fn store_lane(&mut self, id: StepId, lane: Value, leaves: &[Value], values: &mut Values) {
        let step = self.schedule.step(id);
        if let (Sink::Raise, Some(status)) = (&step.sink, self.plan.memory.status) {
            let (buffer, fine) = (self.parameter(status), self.b.binary_with(BinOp::Eq, leaves[0], 0));
            let (raised, code) = (self.b.unary(UnOp::Not, fine), self.b.cast(leaves[0], Ty::U64));
            return self.b.when(raised, |b| b.push(Stmt::Raise { buffer, code }));
        }
        let (index, mask) = match step.sweep.as_ref().zip(step.points.as_ref()) {
            None => self.in_memory(lane),
            Some((sweep, points)) => {
                let exists =
                    self.terms(&[&[points.exists], &sweep.place[..]].concat(), values, &mut |_, _, _| None)
                        [0];
                (self.position(&sweep.place, &sweep.shape, values), Some(exists))
            }
        };
        for (leaf, &value) in leaves.iter().enumerate() {
            let place = self.place(
                self.column(Source::Step { step: id, leaf }),
                self.b.type_of(value).ty,
                (index, 0),
                mask,
            );
            self.b.store(place, value);
        }
    }
}
