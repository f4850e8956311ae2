//! What all kernels of straight-line code share: evaluating a row's terms, and storing it.

use dda_analysis::schedule::{Straight, Strided};
use dda_analysis::term::{Op, Source, Term};
use dda_ir::{BinOp, Place, Ty, Value};
use itertools::Itertools;

use super::terms::{Special, Values};
use super::{Emitter, columns};

impl<'e> Emitter<'e> {
    pub(super) fn base(&mut self, run: &Strided, outer: &mut Values) -> Value {
        run.base.iter().fold(self.b.int(0), |sum, &(term, factor)| {
            let value = self.terms(&[term], outer, &mut |_, _, _| None)[0];
            let multiple = self.b.binary_with(BinOp::Mul, value, factor as u64);
            self.b.binary(BinOp::Add, sum, multiple)
        })
    }

    /// Like [`Emitter::terms`], but computes together the terms that have the same operands, such as the two
    /// ends of a comparator, so that those operands need not stay in registers.
    pub(super) fn paired_terms(
        &mut self,
        roots: &[Term],
        values: &mut Values,
        special: &mut Special<'_, 'e>,
    ) -> Vec<Value> {
        let terms = &self.schedule.terms;
        let operands = |&term: &Term| terms.node(term).args.iter().copied().sorted().collect_vec();
        let mut order = terms.order(roots, |term| values.contains_key(&term));
        order.retain(|&term| {
            terms.reads_data(term) && matches!(terms.node(term).op, Op::Binary(_) | Op::Select)
        });
        let mut alike = order.iter().copied().into_group_map_by(operands);
        let paired = order.iter().filter_map(|term| alike.remove(&operands(term))).flatten().collect_vec();
        self.terms(&paired, values, special);
        self.terms(roots, values, special)
    }

    /// Stores the rows of `width` workers from `first` on.
    pub(super) fn store_rows(&mut self, first: Value, width: usize, values: &[Value]) {
        let row = values.len() / self.schedule.step(self.kernel.result()).leaves.len();
        let first = self.b.binary_with(BinOp::Mul, first, row as u64);
        let starts = (0..width as u64).map(|worker| (first, worker * row as u64)).collect_vec();
        self.store_columns(&starts, values, row == 1);
    }

    /// Stores a run of the kernel's result from each of `starts`, which may be `adjacent` lanes. `values` are
    /// the leaves of each lane of a run in turn, with an element for each start.
    pub(super) fn store_columns(&mut self, starts: &[(Value, u64)], values: &[Value], adjacent: bool) {
        let (step, width) = (self.kernel.result(), starts.len());
        let leaves = self.schedule.step(step).leaves.len();
        for leaf in 0..leaves {
            // The two parts of a complex number are adjacent leaves, and are stored together.
            let column = self.column(Source::Step { step, leaf });
            if column.part > 0 {
                continue;
            }
            let all = values
                .chunks(leaves)
                .flat_map(|lane| &lane[leaf..leaf + column.parts])
                .copied()
                .collect_vec();
            let ty = self.b.type_of(all[0]).ty;
            let places = starts.iter().map(|&start| self.place(column, ty, start, None)).collect_vec();
            if let ([only], true) = (&all[..], adjacent) {
                let vector = self.b.splat(*only, width as u32);
                self.b.store(places[0], vector);
                continue;
            }
            let (mut done, len) = (0, all.len() as i64);
            while done < len {
                let (start, count) = columns::cover(done..len, 0..len, width);
                let rows =
                    places.iter().map(|&place| Place { offset: place.offset + start, ..place }).collect_vec();
                columns::store(&mut self.b, &rows, &all[start as usize..][..count]);
                done = start + count as i64;
            }
        }
    }

    pub(super) fn straight(&self) -> &'e Straight {
        self.schedule.step(self.kernel.result()).straight.as_ref().expect("the shape is for a straight step")
    }

    /// `a op by`, for an `a` that is not negative.
    pub(super) fn unsigned(&mut self, op: BinOp, a: Value, by: usize) -> Value {
        let a = self.b.cast(a, Ty::U64);
        let result = self.b.binary_with(op, a, by as u64);
        self.b.cast(result, Ty::I64)
    }
}
