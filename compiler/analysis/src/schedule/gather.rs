//! Finds the steps that read memory with the bits of the lane in another order.
//!
//! Renaming leaves a transform's bit reversal to its first step. Its loads are coalesced all the same if
//! adjacent threads differ in the bits that are lowest *there*, which the planner can arrange.

use itertools::Itertools;

use super::{Scheduler, Step};
use crate::gf2::Matrix;
use crate::instance::MOST_LANES;
use crate::term::{Op, Source, Term};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gather {
    /// Where each bit of a lane goes in the number of the element that it reads. It is a permutation.
    pub order: Matrix,
    /// The loads in that order, each with the bits that it then flips.
    loads: Vec<(Term, u64)>,
}

impl Gather {
    /// The bits that a load flips, if it is one of these.
    pub fn mask(&self, load: Term) -> Option<u64> {
        self.loads.iter().find(|(known, _)| *known == load).map(|&(_, mask)| mask)
    }
}

impl Scheduler {
    pub(super) fn find_gathers(&mut self) {
        for id in self.schedule.order.clone() {
            let step = self.schedule.step(id);
            if step.sweep.is_some() || step.live.is_some() || step.straight.is_some() || step.row.is_some() {
                continue;
            }
            let (step, mut gather) = (step.clone(), None::<Gather>);
            for load in self.schedule.terms.subterms(&step.leaves) {
                let Some((order, mask)) = self.permutation(&step, load) else { continue };
                let gather = gather.get_or_insert_with(|| Gather { order: order.clone(), loads: Vec::new() });
                gather.loads.extend((gather.order == order).then_some((load, mask)));
            }
            self.schedule.steps[id.0].gather = gather;
        }
    }

    /// If a term loads from the lane's own row, at its bits in some order with some flipped: which.
    fn permutation(&mut self, step: &Step, load: Term) -> Option<(Matrix, u64)> {
        let node = self.schedule.terms.node(load).clone();
        let source = match node.op {
            Op::Load(source) if self.schedule.has_holes(source) => return None,
            Op::Load(source @ (Source::Input { .. } | Source::Step { .. })) => source,
            _ => return None,
        };
        let ((axis, rows), (&index, read_rows)) = (step.axes.split_last()?, node.args[1..].split_last()?);
        if !axis.len.is_power_of_two()
            || self.schedule.shape(source) != step.shape()
            || !rows.iter().zip(read_rows).all(|(axis, &row)| row == axis.var || axis.len == 1)
            || self.schedule.terms.reads_data(index)
        {
            return None;
        }
        let (terms, bits) = (&mut self.schedule.terms, axis.len.ilog2());
        let (mut order, mask) = terms.fit_linear(index, axis.var, bits)?;
        let permutes = order.columns.iter().copied().sorted().eq(Matrix::identity(bits).columns);
        (permutes && mask < axis.len as u64).then_some(())?;
        let moved = terms.linear(&order, axis.var);
        let guess = terms.binary_with(dda_scalar::BinOp::Xor, moved, mask as i64);
        let wrong = terms.differs(guess, index);
        order.columns.extend((bits..MOST_LANES.ilog2()).map(|bit| 1 << bit));
        self.prover.never(terms, node.args[0], wrong).then_some((order, mask))
    }
}
