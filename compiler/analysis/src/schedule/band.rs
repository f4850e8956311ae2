//! Finds *bands*: consecutive layers of a long row whose reads are shifted, and which can share a kernel.
//!
//! Steps that read 1024, 512 and 256 lanes to either side would need a halo of 1792 lanes. But fold the
//! row into lines of 256, and they read 4, 2 and 1 lines up or down, and never across. A tile can then be
//! a narrow strip with a halo of 7 lines. The band is described as one repeated step on the folded row,
//! whose turn chooses the layer.

use dda_scalar::{BinOp, Ty, UnOp};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layers::Budget;
use super::stencil::{Folding, rank};
use super::{Bound, Class, Home, Reach, Result, Run, Schedule, Scheduler, Stencil, Step, Sweep, Tap};
use crate::instance::{Axis, OnDda, Sink};
use crate::term::{Op, Source, StepId, Term, Terms};

/// A row of at most so many lanes is better kept whole in one block.
pub(super) const LONG_ROW: usize = 4096;

/// The most offsets of one read, layers in a band, and leaves in a value.
const MOST_OFFSETS: usize = 8;
const MOST_LAYERS: usize = 12;
const MOST_LEAVES: usize = 8;

/// A line is at least a vector or a memory transaction long.
const LEAST_LINE: i64 = 16;

/// The widest halo to either side: in lines of a folded row, and in lanes of one that is not.
const MOST_LINES: i64 = 32;
const MOST_LANES: i64 = 256;

#[derive(Clone)]
pub struct Band {
    /// Each is read by the next alone. The first may be one that reads no step.
    pub steps: Vec<StepId>,
    /// Its first turn takes what the first layer reads, and each other is a layer.
    pub whole: Step,
}

/// A step whose reads of other steps are all of one, at a few offsets along the last axis.
struct Link {
    step: StepId,
    source: Option<StepId>,
    /// The step's leaves, with those reads as loads whose one index is the offset.
    leaves: Vec<Term>,
    offsets: Vec<i64>,
}

impl Schedule {
    /// The band that a step is in.
    pub fn band(&self, id: StepId) -> Option<&Band> {
        self.bands.iter().find(|band| band.steps.contains(&id))
    }

    /// The repeated step that a step is or, as one of a band, is a turn of.
    pub fn repeated(&self, id: StepId) -> &Step {
        self.band(id).map_or(self.step(id), |band| &band.whole)
    }
}

impl Scheduler {
    /// Replaces the repeated step at `first` by layers, if its row is long, its offsets are too many for
    /// a stencil, and each layer's are few.
    pub(super) fn layers_instead(
        &mut self,
        on: &OnDda,
        wanted: &[Vec<Term>],
        first: usize,
    ) -> Result<Option<Home>> {
        let swept = &self.schedule.steps[first];
        if swept.stencil().is_some()
            || swept.axes[on.batch.len()..].last().is_none_or(|axis| axis.len <= LONG_ROW)
        {
            return Ok(None);
        }
        let swept = self.schedule.steps.split_off(first);
        let layers = self.layers(on, wanted, Budget::UNLIMITED)?.filter(|_| {
            let loose =
                (first..self.schedule.steps.len()).map(StepId).filter(|&id| self.is_loose(id)).collect_vec();
            !loose.is_empty() && loose.into_iter().all(|id| self.link(id).is_some())
        });
        if layers.is_none() {
            self.schedule.steps.splice(first.., swept);
            self.forget_copies(first);
        }
        Ok(layers.map(Home::Layers))
    }

    pub(super) fn find_bands(&mut self) {
        let order = self.schedule.order.clone();
        let readers = order.iter().flat_map(|&id| self.schedule.sources(self.schedule.step(id))).counts();
        let mut groups: Vec<Vec<Link>> = Vec::new();
        for (i, &id) in order.iter().enumerate() {
            // A longer run of bit-linear steps has better kernels of its own.
            let near = order[i.saturating_sub(1)..order.len().min(i + 2)].iter().any(|&id| self.is_loose(id));
            let Some(link) = near.then(|| self.link(id)).flatten() else { continue };
            let follows = |last: StepId| {
                link.source == Some(last)
                    && readers[&last] == 1
                    && self.schedule.step(last).sink == Sink::Keep
            };
            match groups.last_mut() {
                Some(group)
                    if follows(group[group.len() - 1].step)
                        && line(group.iter().chain([&link])).is_some() =>
                {
                    group.push(link);
                }
                _ => groups.push(vec![link]),
            }
        }
        for group in groups {
            if let Some(line) =
                line(group.iter()).filter(|_| group.iter().any(|link| self.is_loose(link.step)))
            {
                let whole = self.fold(&group, line);
                self.schedule.bands.push(Band { steps: group.iter().map(|link| link.step).collect(), whole });
            }
        }
    }

    fn is_loose(&self, id: StepId) -> bool {
        let step = self.schedule.step(id);
        step.requests() && step.sweep.is_none() && matches!(step.class, Class::General(_))
    }

    fn link(&mut self, id: StepId) -> Option<Link> {
        let Scheduler { schedule, prover, .. } = self;
        let step = schedule.step(id).clone();
        let source = schedule.sources(&step).into_iter().at_most_one().ok()?;
        let form = |step: &Step| {
            let plain = step.sweep.is_none()
                && step.row.is_none()
                && step.straight.is_none()
                && step.live.is_none()
                && step.sink != Sink::Raise;
            let whole = step.points.as_ref().is_none_or(|points| points.exists == Term::TRUE);
            let types = step.leaves.iter().map(|&leaf| schedule.terms.ty(leaf)).collect_vec();
            (plain && whole && types.len() <= MOST_LEAVES).then(|| (step.shape(), types))
        };
        let (lens, types) = form(&step)?;
        let (along, outer) = step.axes.split_last().filter(|(along, _)| along.len > LONG_ROW)?;
        source
            .is_none_or(|source| form(schedule.step(source)) == Some((lens.clone(), types)))
            .then_some(())?;

        let (mut done, mut offsets) = (FxHashMap::default(), Vec::new());
        for term in schedule.terms.subterms(&step.leaves) {
            let node = schedule.terms.node(term).clone();
            let (from, guard, index) = match node.op {
                Op::Load(from) => (from, node.args[0], node.args[1..].to_vec()),
                Op::Lane(from, mask)
                    if schedule.shape(from) == lens
                        && (along.len as u64).is_multiple_of(super::reach(mask)) =>
                {
                    let partner = schedule.terms.binary_with(BinOp::Xor, along.var, mask as i64);
                    (from, Term::TRUE, outer.iter().map(|axis| axis.var).chain([partner]).collect())
                }
                Op::Lane(..) | Op::Fold => return None,
                _ => {
                    done.insert(term, schedule.terms.rebuild(term, |arg| done[&arg]));
                    continue;
                }
            };
            let terms = &mut schedule.terms;
            if !matches!(from, Source::Step { .. }) {
                let index = index.iter().map(|i| *done.get(i).unwrap_or(i)).collect_vec();
                done.insert(term, terms.load(from, node.ty, Term::TRUE, &index));
                continue;
            }
            let (&last, others) = index.split_last().filter(|(last, _)| !terms.reads_data(**last))?;
            others.iter().eq(outer.iter().map(|axis| &axis.var)).then_some(())?;
            let gap = terms.binary(BinOp::Sub, last, along.var);
            let values = prover.values(terms, guard, &[gap], MOST_OFFSETS)?.concat();
            let chosen = values.iter().fold(None, |others, &value| {
                let (offset, when) = (terms.int(value), terms.binary_with(BinOp::Eq, gap, value));
                let load = terms.load(from, node.ty, Term::TRUE, &[offset]);
                Some(others.map_or(load, |others| terms.select(when, load, others)))
            });
            done.insert(term, chosen.unwrap_or_else(|| terms.constant(node.ty, 0)));
            offsets.extend(values);
        }
        let link =
            Link { step: id, source, leaves: step.leaves.iter().map(|leaf| done[leaf]).collect(), offsets };
        line([&link].into_iter()).map(|_| link)
    }

    /// The layers as turns of one step, on a row that is folded into lines of so many lanes.
    fn fold(&mut self, links: &[Link], line: i64) -> Step {
        let last = self.schedule.step(links[links.len() - 1].step).clone();
        let (batch, terms) = (last.axes.len() - 1, &mut self.schedule.terms);
        let (len, types) =
            (last.axes[batch].len, last.leaves.iter().map(|&leaf| terms.ty(leaf)).collect_vec());
        let mut axes = last.axes[..batch].to_vec();
        let lens = [("line", len.div_ceil(line as usize)), ("column", line as usize)];
        axes.extend(
            lens[..if line > 1 { 2 } else { 1 }]
                .iter()
                .map(|&(name, len)| Axis { var: terms.index(name, len), len }),
        );
        let (vars, lens): (Vec<Term>, Vec<usize>) = axes.iter().map(|axis| (axis.var, axis.len)).unzip();
        let index = [&vars[..batch], &[terms.flatten(&vars[batch..], &lens[batch..])]].concat();
        let exists = terms.binary_with(BinOp::Lt, index[batch], len as i64);

        let all = terms.subterms(&links.iter().flat_map(|link| link.leaves.clone()).collect_vec());
        let compared =
            all.iter().map(|&term| terms.node(term)).filter(|node| node.op == Op::Unary(UnOp::Rank));
        let compared = compared
            .filter_map(|node| terms.subterms(&node.args).into_iter().find_map(|term| tapped(terms, term)));
        let compared = compared.map(|(leaf, _)| leaf).collect_vec();
        let ranked =
            (0..types.len()).map(|leaf| types[leaf].is_float() && compared.contains(&leaf)).collect_vec();

        let (mut turns, mut margins, mut taps) = (Vec::new(), Vec::new(), Vec::new());
        let ragged = i64::from(!len.is_multiple_of(line as usize));
        if let Some(step) = links[0].source {
            let load = |(leaf, &ty)| terms.load(Source::Step { step, leaf }, ty, Term::TRUE, &index);
            turns.push(types.iter().enumerate().map(load).collect_vec());
            margins.push(ragged);
        }
        for link in links {
            let own = self
                .schedule
                .step(link.step)
                .axes
                .iter()
                .map(|axis| axis.var)
                .zip(index.clone())
                .collect_vec();
            let terms = &mut self.schedule.terms;
            let leaves = terms.rewrite(&link.leaves, |terms, term| {
                let Some((leaf, offset)) = tapped(terms, term) else { return term };
                let mut offsets = vec![0; axes.len()];
                offsets[batch] = offset / line;
                let ty = if ranked[leaf] { UnOp::Rank.result(types[leaf]) } else { types[leaf] };
                let tap = Tap::new(terms, links[links.len() - 1].step, (leaf, ty), 1, offsets);
                let term = tap.term;
                taps.extend((!taps.contains(&tap)).then_some(tap));
                if ranked[leaf] { terms.unary(UnOp::Unrank(types[leaf]), term) } else { term }
            });
            let leaves = terms.substitute(&leaves, &own);
            let leaves = self.refine(exists, &leaves);
            turns.push(if line > 1 { self.along_lines(exists, &leaves, vars[batch + 1]) } else { leaves });
            margins.push(link.offsets.iter().map(|offset| offset.abs() / line).max().unwrap_or(0) + ragged);
        }

        let terms = &mut self.schedule.terms;
        let turn = terms.index("layer", turns.len());
        let leaves = (0..types.len()).map(|leaf| {
            let held = turns
                .iter()
                .map(|leaves| if ranked[leaf] { rank(terms, leaves[leaf]) } else { leaves[leaf] });
            let held = held.collect_vec();
            held.iter().enumerate().skip(1).fold(held[0], |earlier, (number, &value)| {
                let now = terms.binary_with(BinOp::Eq, turn, number as i64);
                terms.select(now, value, earlier)
            })
        });
        let [before, after] = extent(links.iter()).map(|lanes| (lanes / line) as usize);
        let mut reach = vec![Reach::default(); axes.len()];
        reach[batch] = Reach { before, after, ring: false };
        let stencil = Stencil {
            leaves: leaves.collect(),
            exists,
            ranked,
            taps,
            reads: Vec::new(),
            batch,
            reach,
            history: 1,
            kept: 1,
            excerpt: None,
            period: 1,
            periodic: false,
            bounds: Bound::ends(&axes),
            folding: Some(Folding { len, margins }),
        };
        let runs = vec![Run { turns: turns.len() as u64, lanes: lens.iter().product() }];
        let sweep = Sweep {
            turn,
            runs,
            shape: last.shape(),
            place: index,
            stencil: Some(stencil),
            listed: false,
            charted: false,
        };
        Step { sweep: Some(sweep), ..Step::new(axes, last.leaves, Sink::Keep) }
    }

    /// Frees of the column each condition that is proved the same all along a line.
    fn along_lines(&mut self, care: Term, leaves: &[Term], column: Term) -> Vec<Term> {
        let Scheduler { schedule, prover, .. } = self;
        schedule.terms.rewrite(leaves, |terms, term| {
            if terms.ty(term) != Ty::Bool || terms.reads_data(term) {
                return term;
            }
            let first = terms.substitute(&[term], &[(column, Term::ZERO)])[0];
            let changes = terms.differs(term, first);
            if prover.never(terms, care, changes) { first } else { term }
        })
    }
}

/// The length of the lines that these layers fold their row into, 1 for none, unless their halo is too wide.
fn line<'l>(links: impl Iterator<Item = &'l Link> + Clone) -> Option<i64> {
    let bits = links.clone().flat_map(|link| &link.offsets).fold(0, |bits, offset| bits | offset);
    let (common, [before, after]) = (bits & -bits, extent(links.clone()));
    let folds = common >= LEAST_LINE && before.max(after) <= MOST_LINES * common;
    let line = if folds { Some(common) } else { (before.max(after) <= MOST_LANES).then_some(1) };
    line.filter(|_| links.count() <= MOST_LAYERS)
}

/// How many lanes before a lane, and after it, it may depend on through these layers.
fn extent<'l>(links: impl Iterator<Item = &'l Link> + Clone) -> [i64; 2] {
    let side =
        |sign: i64| links.clone().map(|link| link.offsets.iter().fold(0, |far, o| far.max(sign * o))).sum();
    [side(-1), side(1)]
}

/// The leaf and the offset of a link's read.
fn tapped(terms: &Terms, term: Term) -> Option<(usize, i64)> {
    let node = terms.node(term);
    let Op::Load(Source::Step { leaf, .. }) = node.op else { return None };
    let [_, offset] = node.args[..] else { return None };
    Some((leaf, terms.as_int(offset)?))
}
