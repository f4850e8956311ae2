//! Computes only the lanes that a reader needs, packed together.
//!
//! The 8 least keys of a sorted row of 1024 are the lanes whose seven high bits are clear. The last step
//! need give no more, the one before it a few more, and so on back until every bit is free. Each is
//! replaced by a copy over its free bits, and what nothing reads any longer is dropped.
//!
//! A broadcast is the same from the reader's side. Sklansky's scan reads only the last lane of each run,
//! so those lanes get a small tree of steps of their own, and the wide steps, which then read nothing of
//! one another but their own lanes, fuse into one pass.

use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Class, Scheduler, Step};
use crate::gf2::Matrix;
use crate::instance::{Axis, Sink};
use crate::term::{Op, Source, StepId, Term};

/// Shorter rows are better served whole, from one thread's registers or one block's memory.
const SHORTEST_THINNED: usize = 1 << 8;
const SHORTEST_BROADCAST: usize = (1 << 12) + 1;

/// The most copies that are made in one schedule.
const MOST_COPIES: usize = 1 << 10;

/// The positions along a last axis whose `fixed` bits are those of `value`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cube {
    fixed: u64,
    value: u64,
}

impl Cube {
    fn hull(self, other: Cube) -> Cube {
        self.freeing(!(self.fixed & other.fixed) | (self.value ^ other.value))
    }

    fn freeing(self, bits: u64) -> Cube {
        Cube { fixed: self.fixed & !bits, value: self.value & !bits }
    }
}

impl Scheduler {
    /// The step, reading packed copies of the steps that it needs only a part of.
    pub(super) fn reading_less(&mut self, step: &Step) -> Option<Step> {
        let len = step.axes.last().map_or(1, |axis| axis.len);
        let mut copies = FxHashMap::default();
        for (source, loads) in self.loads_by_source(step) {
            let read = self.schedule.step(source);
            let wide = read.axes.last().map_or(0, |axis| axis.len);
            if read.lanes() > step.lanes()
                && wide >= SHORTEST_THINNED
                && matches!(read.class, Class::BitLinear | Class::Exchange(_))
            {
                let cube = loads.iter().map(|&load| self.cube_read(step, load, source)).reduce(Cube::hull)?;
                let copy = self.copy_over(source, cube);
                copies.extend(loads.into_iter().filter_map(|load| Some((load, copy?))));
            } else if wide == len && wide >= SHORTEST_BROADCAST {
                for load in loads {
                    // A bit that the guard fixes in the reader too is not broadcast over.
                    let own = self.cube_of(step, load, step.axes.last()?.var, len);
                    let cube = self.cube_read(step, load, source).freeing(own.fixed);
                    // Below the top bit alone lies over half of a row that is no power of two.
                    if !len.is_power_of_two() && cube.fixed == 1 << len.ilog2() && cube.value == 0 {
                        continue;
                    }
                    copies.extend(self.copy_over(source, cube).map(|copy| (load, copy)));
                }
            }
        }
        (!copies.is_empty()).then(|| self.redirected(step, &copies))
    }

    /// Forgets the copies among the steps from `first` on, which have been taken back.
    pub(super) fn forget_copies(&mut self, first: usize) {
        self.copies.retain(|&(_, copy, _)| copy.0 < first);
    }

    /// A step that holds at least `cube` of `id`, and the cube that it does hold.
    fn copy_over(&mut self, id: StepId, cube: Cube) -> Option<(StepId, Cube)> {
        (cube.fixed != 0).then(|| self.copy(id, cube))?
    }

    fn copy(&mut self, id: StepId, cube: Cube) -> Option<(StepId, Cube)> {
        let known =
            self.copies.iter().filter(|&&(original, _, held)| original == id && held.hull(cube) == held);
        if let Some(&(_, copy, held)) = known.max_by_key(|(_, _, held)| held.fixed.count_ones()) {
            return Some((copy, held));
        }
        let whole = self
            .unclassified
            .get(&id)
            .filter(|_| self.may_rename(id) && self.copies.len() < MOST_COPIES)?
            .clone();
        let (axis, terms) = (*whole.axes.last()?, &mut self.schedule.terms);
        let spread = Matrix::spreading(axis.len.next_power_of_two().ilog2(), cube.fixed);
        let count =
            partition_point(1 << spread.columns.len(), |i| spread.apply(i) | cube.value < axis.len as u64)
                .max(1) as usize;
        let name = terms.name(axis.var).to_owned();
        let var = terms.index(&name, count);
        let position = terms.linear(&spread, var);
        let position = terms.binary_with(BinOp::Or, position, cube.value as i64);
        let mut step = whole.with_terms(|roots| terms.substitute(roots, &[(axis.var, position)]));
        *step.axes.last_mut()? = Axis { var, len: count };
        if let Some(points) = &mut step.points {
            let inside = terms.binary_with(BinOp::Lt, position, axis.len as i64);
            (points.exists, points.copy_of) =
                (terms.and(points.exists, inside), Some(points.copy_of.unwrap_or(id)));
        }

        let mut copies = FxHashMap::default();
        for (source, loads) in self.loads_by_source(&step) {
            if self.is_copy(source) {
                continue;
            }
            let needed = loads.iter().map(|&load| self.cube_read(&step, load, source)).reduce(Cube::hull)?;
            // A step that reads only the input is cheaper to compute again than to store for two readers.
            let is_first = self.schedule.sources(self.schedule.step(source)).is_empty();
            let copy = stacker::maybe_grow(128 << 10, 2 << 20, || {
                if is_first { self.copy(source, needed) } else { self.copy_over(source, needed) }
            });
            copies.extend(loads.into_iter().filter_map(|load| Some((load, copy?))));
        }
        let step = self.redirected(&Step { sink: Sink::Keep, ..step }, &copies);
        let copy = self.add_step_as_it_reads(step);
        self.copies.push((id, copy, cube));
        Some((copy, cube))
    }

    pub(super) fn is_copy(&self, id: StepId) -> bool {
        self.copies.iter().any(|&(_, copy, _)| copy == id)
    }

    fn redirected(&mut self, step: &Step, copies: &FxHashMap<Term, (StepId, Cube)>) -> Step {
        let Scheduler { schedule, .. } = self;
        let bits = |step: StepId| {
            schedule.steps[step.0].axes.last().map_or(0, |axis| axis.len.next_power_of_two().ilog2())
        };
        let terms = &mut schedule.terms;
        step.with_terms(|roots| {
            let mut done = FxHashMap::default();
            for term in terms.subterms(roots) {
                let mut node = terms.node(term).clone();
                node.args.iter_mut().for_each(|arg| *arg = done[&*arg]);
                let value = match (node.op, copies.get(&term), node.args.last_mut()) {
                    (Op::Load(Source::Step { step, leaf }), Some(&(copy, cube)), Some(last)) => {
                        *last = terms.linear(&Matrix::packing(bits(step), cube.fixed), *last);
                        terms.load(Source::Step { step: copy, leaf }, node.ty, node.args[0], &node.args[1..])
                    }
                    _ => terms.rebuild(term, |arg| done[&arg]),
                };
                done.insert(term, value);
            }
            roots.iter().map(|root| done[root]).collect()
        })
    }

    fn loads_by_source(&self, step: &Step) -> Vec<(StepId, Vec<Term>)> {
        let terms = &self.schedule.terms;
        let loads = terms.subterms(&step.leaves).into_iter().filter_map(|term| match terms.node(term).op {
            Op::Load(Source::Step { step, .. })
                if self.may_rename(step) && terms.node(term).args.len() > 1 =>
            {
                Some((step, term))
            }
            _ => None,
        });
        loads.into_group_map().into_iter().sorted().collect()
    }

    fn cube_read(&mut self, step: &Step, load: Term, source: StepId) -> Cube {
        let args = &self.schedule.terms.node(load).args;
        let (index, len) =
            (args[args.len() - 1], self.schedule.step(source).axes.last().map_or(1, |axis| axis.len));
        self.cube_of(step, load, index, len)
    }

    /// The least cube that is proved to hold `index`, which is below `len`, wherever a load is made.
    fn cube_of(&mut self, step: &Step, load: Term, index: Term, len: usize) -> Cube {
        let terms = &mut self.schedule.terms;
        let exists = step.exists(terms);
        let care = terms.and(exists, terms.node(load).args[0]);
        let (fixed, value) = self.prover.fixed_bits(terms, care, index).unwrap_or_default();
        Cube { fixed, value }.freeing(!(len.next_power_of_two() as u64 - 1))
    }
}

/// How many of the numbers below `end` pass a test that, once failed, stays failed.
fn partition_point(end: u64, passes: impl Fn(u64) -> bool) -> u64 {
    (0..=end.ilog2()).rev().fold(0, |count, bit| {
        if count + (1 << bit) <= end && passes(count + (1 << bit) - 1) { count + (1 << bit) } else { count }
    })
}
