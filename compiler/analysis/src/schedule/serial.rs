//! Finds the sweeps that take one point a turn where many could run together.
//!
//! A tree that is numbered as a heap has no linear clock but its numbers. A CPU does well to follow them. A GPU
//! does far better to list the points, and take them by depth.

use dda_scalar::{BinOp, UnOp};

use super::levels::Listed;
use super::store::Store;
use super::{Result, Scheduler};
use crate::instance::OnDda;
use crate::term::{Evaluator, StepId, Term};

/// So many turns take no time, and more rows are lanes enough.
const FEW: u64 = 128;

/// Levels must be so many times fewer than the turns.
const LEAST_SAVING: u64 = 8;

impl Scheduler {
    /// Replaces a repeated step, which is the newest, by levels, if they are much fewer than its turns.
    pub(super) fn levels_instead(&mut self, on: &OnDda, id: StepId) -> Result<Option<Store>> {
        let most = self.schedule.step(id).turns() / LEAST_SAVING;
        let is_shallow = |listed: &Listed| listed.depths.iter().all(|&depth| u64::from(depth) < most);
        let listed = self.may_be_shallow(on, id).then(|| self.list(on).ok()).flatten();
        let Some(listed) = listed.filter(is_shallow) else { return Ok(None) };
        self.forget_steps(id.0);
        self.levels(on, listed).map(Some)
    }

    /// Whether a repeated step takes one point a turn, and the machine may gain by levels.
    pub(super) fn may_be_shallow(&mut self, on: &OnDda, id: StepId) -> bool {
        let step = self.schedule.step(id);
        let is_serial = step.axes.len() == on.batch.len() && step.lanes() as u64 <= FEW && step.turns() > FEW;
        self.fit.needs_lanes
            && is_serial
            && on.placement.is_none()
            && self.can_list(on)
            && self.has_long_chain(on, id) == Some(false)
    }

    /// Follows the nearest request back from the last point, which in a true recurrence leads through most.
    fn has_long_chain(&mut self, on: &OnDda, id: StepId) -> Option<bool> {
        let (lens, step) = (self.bounding_box(on), self.schedule.step(id).clone());
        let (terms, vars) = (&mut self.schedule.terms, on.vars());
        let last = [(step.sweep.as_ref()?.turn, terms.int(step.turns() as i64 - 1))];
        let point = terms.substitute(&step.points.as_ref()?.coords, &last);
        let mut point: Vec<i64> =
            point.into_iter().map(|coord| terms.as_int(coord)).collect::<Option<_>>()?;

        let [own, other] = [&vars, &on.target].map(|point| terms.flatten(point, &lens));
        let gap = terms.binary(BinOp::Sub, own, other);
        let (distance, branches) = (terms.unary(UnOp::Abs, gap), terms.range(on.branch));
        let roots: Vec<Term> = [&[on.guard, distance], &on.target[..]].concat();
        let mut request = Evaluator::new(terms, &roots);
        for _ in 0..step.turns() / LEAST_SAVING {
            vars.iter().zip(&point).for_each(|(&var, &value)| request.set(var, value));
            let mut nearest = i64::MAX;
            for branch in branches.min..=branches.max {
                request.set(on.branch, branch as i64);
                request.run()?;
                if request.bits(on.guard) == 1 && request.int(distance) < nearest {
                    nearest = request.int(distance);
                    point.iter_mut().zip(&on.target).for_each(|(value, &coord)| *value = request.int(coord));
                }
            }
            if nearest == i64::MAX {
                return Some(false);
            }
        }
        Some(true)
    }
}
