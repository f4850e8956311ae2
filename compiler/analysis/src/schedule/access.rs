//! Finds the reads that are bit-linear.
//!
//! A read of lane `f(x)` is taken as the set of values of `f(x) ^ x`. For `col ^ 4`, and for `col + 4`
//! or `col - 4` chosen by `col % 8`, that is {4}; for `col & !4` it is {0, 4}. When the set is small, the
//! read becomes a choice among lanes at fixed masks, which a kernel can keep in one thread's registers.

use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Class, Read, Scheduler, Step, reach};
use crate::gf2::Subspace;
use crate::instance::Axis;
use crate::term::{Op, Source, Term};

/// The masks of one read span at most this many dimensions.
const MOST_DIMENSIONS: u32 = 3;

/// The masks that a read takes, each with the condition for it.
type Pieces = Vec<(u64, Term)>;

impl Scheduler {
    /// Classifies a step as it stands or, if that is better, as it would be padded or with its source renamed.
    pub(super) fn classify(&mut self, step: &mut Step) {
        if let Some(padded) = self.padded_like_its_source(step) {
            *step = padded;
            return;
        }
        let unclassified = step.clone();
        self.classify_as_numbered(step);
        if let Class::General(_) = step.class
            && let Some(narrowing) = self.narrowing(step)
        {
            step.class = Class::Narrowing(narrowing);
        }
        // A choice among many lanes, as in a short bit reversal, costs more than a renaming.
        if (matches!(step.class, Class::General(_)) || self.dimensions(step) > 1)
            && let Some((source, matrix)) = self.guess_shuffle(&unclassified)
        {
            let mut renamed = self.reading_renamed(&unclassified, source, &matrix);
            self.classify_as_numbered(&mut renamed);
            let better =
                matches!(step.class, Class::General(_)) || self.dimensions(&renamed) < self.dimensions(step);
            if better && !matches!(renamed.class, Class::General(_)) {
                let weight = self.schedule.terms.weight(&renamed.leaves);
                *step = Step { class: Class::Shuffled { matrix, weight }, ..unclassified };
            }
        }
    }

    /// The dimensions that the masks of a step span.
    pub(super) fn dimensions(&self, step: &Step) -> u32 {
        let terms = &self.schedule.terms;
        let mask = |term| if let Op::Lane(_, mask) = terms.node(term).op { Some(mask) } else { None };
        Subspace::spanned_by(terms.subterms(&step.leaves).into_iter().filter_map(mask)).dimensions()
    }

    /// Rewrites each bit-linear load of a step as lanes, and sets its class.
    pub(super) fn classify_as_numbered(&mut self, step: &mut Step) {
        let exists = step.exists(&mut self.schedule.terms);
        let mut found: FxHashMap<Term, Vec<(Term, Term)>> = FxHashMap::default();
        let mut done = FxHashMap::default();
        for term in self.schedule.terms.subterms(&step.leaves) {
            let node = self.schedule.terms.node(term).clone();
            let pieces = match node.op {
                Op::Load(source @ (Source::Step { .. } | Source::Input { .. })) => {
                    let care = self.schedule.terms.and(exists, node.args[0]);
                    match (self.masks(step, source, care, &node.args[1..]), source) {
                        (Ok(pieces), _) => Some((source, pieces)),
                        // A packed copy is looked up as a table is.
                        (Err(_), Source::Step { step: read, .. })
                            if self.is_copy(read) && self.schedule.step(read).lanes() < step.lanes() =>
                        {
                            None
                        }
                        (Err(why), Source::Step { .. }) => {
                            step.class = Class::General(why);
                            None
                        }
                        (Err(_), _) => None,
                    }
                }
                _ => None,
            };
            let terms = &mut self.schedule.terms;
            let value = match pieces {
                None => terms.rebuild(term, |arg| done[&arg]),
                Some((source, pieces)) => {
                    let lanes = pieces
                        .into_iter()
                        .map(|(mask, when)| (when, terms.lane(source, node.ty, mask)))
                        .collect_vec();
                    let value = lanes
                        .iter()
                        .copied()
                        .reduce(|(_, others), (when, lane)| (when, terms.select(when, lane, others)));
                    found.insert(term, lanes);
                    value.map_or_else(|| terms.constant(node.ty, 0), |(_, value)| value)
                }
            };
            done.insert(term, value);
        }
        step.leaves = self.refine(exists, &step.leaves.iter().map(|leaf| done[leaf]).collect_vec());

        step.leaves = self.tabulate(step);
        step.leaves = self.schedule.guard_sweep_loads(exists, &step.leaves, None);

        if let Some(points) = &mut step.points {
            let terms = &mut self.schedule.terms;
            let used = points.reads.iter().filter(|read| done.contains_key(&read.load));
            let split = used.flat_map(|read| match found.get(&read.load) {
                None => vec![Read { load: done[&read.load], ..*read }],
                Some(lanes) => lanes
                    .iter()
                    .map(|&(when, load)| Read { guard: terms.and(read.guard, when), load, ..*read })
                    .collect(),
            });
            points.reads = split.collect();
        }
        if step.class == Class::BitLinear
            && let Some(exchange) = self.exchange(step, exists)
        {
            step.class = Class::Exchange(exchange);
        }
    }

    /// The masks of a read at `index`, or why it has none.
    fn masks(
        &mut self,
        step: &Step,
        source: Source,
        care: Term,
        index: &[Term],
    ) -> Result<Pieces, &'static str> {
        if self.schedule.has_holes(source) {
            return Err("it reads a repeated step");
        }
        let mut shape = self.schedule.shape(source);
        if let Some((live, axis)) = step.live.zip(step.axes.last()) {
            *shape.last_mut().filter(|len| **len == live).ok_or("it reads rows of another length")? =
                axis.len;
        }
        if shape.iter().product::<usize>() != step.lanes() {
            return Err("it reads a step with another number of lanes");
        }
        let terms = &mut self.schedule.terms;
        if index.iter().any(|&coord| terms.reads_data(coord)) {
            return Err("the lane that it reads depends on data");
        }
        if index
            .iter()
            .flat_map(|&coord| terms.free(coord))
            .any(|var| step.axes.iter().all(|axis| axis.var != *var))
        {
            return Err("it reads in a loop");
        }

        // Leading axes that are read as they stand, the batch among them, need no analysis.
        let same = |&(axis, (&coord, &len)): &(&Axis, (&Term, &usize))| (axis.var, axis.len) == (coord, len);
        let shared = step.axes.iter().zip(index.iter().zip(&shape)).take_while(same).count();
        let (mut own, mut lens): (Vec<Term>, Vec<usize>) =
            step.axes[shared..].iter().map(|axis| (axis.var, axis.len)).unzip();
        let mut index = index[shared..].to_vec();
        if lens != shape[shared..] {
            (own, index) = (vec![terms.flatten(&own, &lens)], vec![terms.flatten(&index, &shape[shared..])]);
            lens = vec![lens.iter().product()];
        }
        let gaps =
            own.iter().zip(&index).map(|(&own, &read)| terms.binary(BinOp::Xor, own, read)).collect_vec();
        let irregular = "the lane that it reads is not its own with some fixed bits flipped";
        let values = self.prover.values(terms, care, &gaps, 1 << MOST_DIMENSIONS).ok_or(irregular)?;

        let mut pieces = Vec::new();
        for value in &values {
            let (mut mask, mut stride) = (0, 1u64);
            for (&gap, &len) in value.iter().zip(&lens).rev() {
                if gap < 0
                    || (gap > 0
                        && !(stride.is_power_of_two() && (len as u64).is_multiple_of(reach(gap as u64))))
                {
                    return Err(irregular);
                }
                (mask, stride) = (mask + gap as u64 * stride, stride * len as u64);
            }
            let constants = value.iter().map(|&gap| terms.int(gap)).collect_vec();
            pieces.push((mask, if values.len() == 1 { Term::TRUE } else { terms.equal(&gaps, &constants) }));
        }
        let span = Subspace::spanned_by(pieces.iter().map(|&(mask, _)| mask));
        if span.dimensions() > MOST_DIMENSIONS { Err(irregular) } else { Ok(pieces) }
    }
}
