//! Works out costly terms that read no data, such as twiddle factors, while compiling.
//!
//! `cis(PI * (col % 8) / 8)` depends on three bits of the lane, so it becomes a table of eight entries.
//! A kernel that has those bits in registers needs no load at all.

use dda_scalar::{BinOp, UnOp};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Schedule, Scheduler, Step};
use crate::term::{Evaluator, Op, Source, Term, Terms};

/// A table is indexed by at most so many bits.
const MOST_BITS: u32 = 18;

impl Scheduler {
    /// The leaves, with each largest part that is costly and depends on one axis alone looked up.
    pub(super) fn tabulate(&mut self, step: &Step) -> Vec<Term> {
        let terms = &self.schedule.terms;
        let is_fixed = |term: Term| {
            !terms.reads_data(term)
                && terms.node(term).op != Op::Fold
                && step.axes.iter().any(|axis| terms.free(term) == [axis.var])
        };
        let all = terms.subterms(&step.leaves);
        let used = all
            .iter()
            .filter(|&&term| !is_fixed(term))
            .flat_map(|&term| &terms.node(term).args)
            .chain(&step.leaves);
        let costly = |&term: &Term| terms.subterms(&[term]).into_iter().any(|part| is_costly(terms, part));
        let parts = used.copied().filter(|&term| is_fixed(term)).unique().filter(costly).collect_vec();
        let tables: FxHashMap<Term, Term> =
            parts.into_iter().filter_map(|part| Some((part, self.table_of(part)?))).collect();
        if tables.is_empty() {
            return step.leaves.clone();
        }
        let mut done = FxHashMap::default();
        for term in all {
            let value = tables
                .get(&term)
                .copied()
                .unwrap_or_else(|| self.schedule.terms.rebuild(term, |arg| done[&arg]));
            done.insert(term, value);
        }
        step.leaves.iter().map(|leaf| done[leaf]).collect()
    }

    fn table_of(&mut self, part: Term) -> Option<Term> {
        let terms = &mut self.schedule.terms;
        let variable = terms.free(part)[0];
        // The prover cannot see through floats, so it is asked of each largest part that has none in it.
        let mut with_floats = FxHashSet::default();
        let mut integers = Vec::new();
        for term in terms.subterms(&[part]) {
            let args = &terms.node(term).args;
            if terms.ty(term).is_float() || args.iter().any(|arg| with_floats.contains(arg)) {
                integers.extend(args.iter().filter(|&arg| !with_floats.contains(arg)));
                with_floats.insert(term);
            }
        }
        let every_bit = (1 << terms.range(variable).bits()) - 1;
        let support = integers
            .into_iter()
            .map(|integer| self.prover.bits_used(terms, integer).unwrap_or(every_bit))
            .fold(0, |all, bits| all | bits);
        let low = Some(support).filter(|&support| support != 0)?.trailing_zeros();
        let bits = Some(support.ilog2() + 1 - low).filter(|&bits| bits <= MOST_BITS)?;

        let mut values = Evaluator::new(terms, &[part]);
        let entry = |index: i64| {
            values.set(variable, index << low);
            values.run().map(|()| values.bits(part))
        };
        let entries = (0..1 << bits).map(entry).collect::<Option<_>>()?;
        let shifted = terms.binary_with(BinOp::Shr, variable, low.into());
        let index = terms.binary_with(BinOp::And, shifted, (1 << bits) - 1);
        Some(terms.lookup(terms.ty(part), entries, index))
    }
}

fn is_costly(terms: &Terms, term: Term) -> bool {
    matches!(terms.node(term).op, Op::Unary(UnOp::Exp | UnOp::Log | UnOp::Sin | UnOp::Cos | UnOp::Sqrt))
}

impl Schedule {
    /// If a step reads an array at some adjacent bits of its lane's number, shifted down: which bits, and which
    /// of them it flips.
    pub fn field_read(&self, step: &Step, source: Source, index: &[Term]) -> Option<(u64, u64)> {
        let terms = &self.terms;
        let with = |term: Term, op: BinOp| match terms.node(term) {
            node if node.op == Op::Binary(op) => {
                terms.as_constant(node.args[1]).map(|bits| (node.args[0], bits))
            }
            _ => None,
        };
        let (&last, rows) = index.split_last()?;
        let (shifted, after) = with(last, BinOp::And).unwrap_or((last, u64::MAX));
        let (masked, low) = with(shifted, BinOp::Shr).unwrap_or((shifted, 0));
        let (filled, before) = with(masked, BinOp::And).unwrap_or((masked, u64::MAX));
        let (flipped, ones) = with(filled, BinOp::Or).unwrap_or((filled, 0));
        let (variable, flips) = with(flipped, BinOp::Xor).unwrap_or((flipped, 0));
        let mask =
            after & (before & ((1 << terms.range(variable).bits().min(62)) - 1)).checked_shr(low as u32)?;
        let field =
            step.lane_bits(variable, mask << low).filter(|_| mask > 0 && (mask + 1).is_power_of_two())?;
        let kept = before & after << low;
        let flips = Some(flips & kept).filter(|flips| flips & !(mask << low) == 0)?
            << (field.trailing_zeros() - low as u32);
        if ones & kept != 0 || self.has_holes(source) || self.shape(source).contains(&0) {
            return None;
        }
        if rows.is_empty() {
            return Some((field, flips));
        }
        // With a row for each of the step's own, the field goes on through the bits of the row.
        let (shape, (axis, own_rows)) = (self.shape(source), step.axes.split_last()?);
        let same_rows = own_rows
            .iter()
            .map(|axis| (axis.var, axis.len))
            .eq(rows.iter().copied().zip(shape.iter().copied()));
        let whole = axis.var == variable
            && axis.len.is_power_of_two()
            && axis.len as u64 == (mask + 1) << low
            && shape.last() == Some(&(mask as usize + 1));
        (same_rows && whole).then(|| ((step.lanes().next_power_of_two() as u64 - 1) >> low << low, flips))
    }
}
