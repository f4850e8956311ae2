//! Finds how the loads of a step move from one lane to the next.
//!
//! Along a row of 100 pixels, `img[r, clamp(c - 1, 0, 99)]` is irregular. But give `c` the interval `1..99`
//! and the clamp folds away: the load is then `100 r - 1`, plus 1 for each lane, so adjacent lanes can share
//! a vector load. The search is for the *line* of lanes and the *margin* at its ends that leave the fewest
//! terms irregular.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use dda_scalar::{BinOp, UnOp};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Class, Schedule, Stack, Step};
use crate::instance::{Axis, Sink};
use crate::term::{Op, Range, Source, Term, Terms};

/// The margins that are tried, in elements of a line's first axis.
const MARGINS: [usize; 12] = [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64];

/// A line with fewer lanes than this within its margins is a last resort.
const SHORT: usize = 8;

/// A step as straight-line code. A *worker*, which is a thread or an element of a vector, takes one index of
/// the first `axes` axes, and computes the whole row that the others span.
#[derive(Clone)]
pub struct Straight {
    pub axes: usize,
    /// The leaves at each place of the row in turn. They read by [`Op::Load`] alone.
    pub values: Vec<Term>,
    pub line: Line,
    pub stack: Option<Stack>,
}

/// The workers that differ only in their last few axes, numbered in order.
#[derive(Clone)]
pub struct Line {
    /// Those axes. The first has a variable of its own, which keeps out of the margins.
    pub axes: Vec<Axis>,
    /// The workers at each end to which nothing here applies.
    pub margin: usize,
    /// The step's values, simplified for the others.
    pub values: Vec<Term>,
    pub runs: Vec<Strided>,
    /// The same for the loads within loops, one in each. Their bases may move with the turns.
    pub looped: Vec<Strided>,
    /// The terms that vary along the line, and are neither data nor used up by a run.
    pub irregular: usize,
}

/// Loads of elements `base + stride * worker + offset` of one array, all within it.
#[derive(Clone)]
pub struct Strided {
    pub source: Source,
    /// A sum of multiples of terms that do not vary along the line.
    pub base: Vec<(Term, i64)>,
    pub stride: i64,
    /// Each load with its offset, in rising order.
    pub loads: Vec<(i64, Term)>,
}

impl Schedule {
    /// Gives a straight form to each array that has a loop or is not bit-linear in what it reads, and to each such
    /// dense sweep.
    pub(super) fn straighten(&mut self) {
        for id in self.order.clone() {
            let step = self.step(id).clone();
            let dense = self.batch_of_dense_sweep(&step);
            let gathers = |&term: &Term| matches!(self.terms.node(term).op, Op::Load(_));
            if (dense.is_none() && (step.points.is_some() || step.sweep.is_some()))
                || step.live.is_some()
                || step.sink == Sink::Raise
                || matches!(step.class, Class::Small { .. })
                || !(self.terms.has_loop(&step.leaves)
                    || self.terms.subterms(&step.leaves).iter().any(gathers))
            {
                continue;
            }
            let (own, lens): (Vec<Term>, Vec<usize>) =
                step.axes.iter().map(|axis| (axis.var, axis.len)).unzip();
            let mut terms = std::mem::take(&mut self.terms);
            let values = terms.rewrite(&step.leaves, |terms, term| {
                let Op::Lane(source, mask) = terms.node(term).op else { return term };
                let (lane, shape) = (terms.flatten(&own, &lens), self.shape(source));
                let lane = terms.binary_with(BinOp::Xor, lane, mask as i64);
                let index =
                    if mask == 0 && shape == lens { own.clone() } else { terms.unflatten(lane, &shape) };
                terms.load(source, terms.ty(term), Term::TRUE, &index)
            });
            self.terms = terms;
            self.steps[id.0].straight = Some(match dense {
                Some(batch) => Straight::search(self, &step.axes, batch, values),
                None => Straight::new(self, &step.axes, values),
            });
        }
    }

    /// The axes of the batch, if a step is a sweep with no stencil whose every turn fills a row of its store.
    fn batch_of_dense_sweep(&self, step: &Step) -> Option<usize> {
        let (sweep, points) = step.sweep.as_ref().zip(step.points.as_ref())?;
        let (batch, lanes) = (points.batch.len(), &step.axes[points.batch.len()..]);
        let (&slot, rest) = sweep.place[batch..].split_first()?;
        let dense = sweep.stencil.is_none()
            && step.batch_axes() == batch
            && points.exists == Term::TRUE
            && sweep.runs.iter().all(|run| run.lanes == step.lanes())
            && self.terms.free(slot).iter().all(|&var| var == sweep.turn)
            && rest.iter().zip(&sweep.shape[batch + 1..]).eq(lanes.iter().map(|axis| (&axis.var, &axis.len)));
        (dense && lanes.iter().map(|axis| axis.len).product::<usize>() >= SHORT).then_some(batch)
    }
}

impl Straight {
    pub(super) fn new(schedule: &mut Schedule, axes: &[Axis], values: Vec<Term>) -> Straight {
        let straight = Straight::search(schedule, axes, 0, values);
        Straight { stack: Stack::find(schedule, axes, &straight), ..straight }
    }

    /// Whether the workers of a line, those of its margins too, take the same turns of each loop. `axes` are the step's.
    pub fn is_in_step(&self, terms: &Terms, axes: &[Axis]) -> bool {
        let varying = varying(terms, &axes[self.axes - self.line.axes.len()..self.axes], &self.values);
        let mut bounds = terms.loops(&self.values).into_iter().flat_map(|fold| [fold.start, fold.end]);
        !bounds.any(|bound| uses(terms, bound, &varying))
    }

    /// No line holds the first `apart` axes.
    fn search(schedule: &mut Schedule, axes: &[Axis], apart: usize, values: Vec<Term>) -> Straight {
        let rank = |line: &Line| (line.inside() < SHORT, line.irregular, Reverse(line.inside()));
        let mut best = Line::new(schedule, &[], 0, &values);
        for first in apart..axes.len() {
            for margin in MARGINS.into_iter().take_while(|margin| 4 * margin < axes[first].len) {
                let line = Line::new(schedule, &axes[first..], margin, &values);
                let regular = line.irregular == 0;
                if best.axes.is_empty() || rank(&line) < rank(&best) {
                    best = line;
                }
                if regular {
                    break;
                }
            }
        }
        Straight { axes: axes.len(), values, line: best, stack: None }
    }
}

impl Line {
    pub fn workers(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The workers between the margins.
    pub fn inside(&self) -> usize {
        self.workers() - 2 * self.margin
    }

    pub(super) fn new(schedule: &mut Schedule, axes: &[Axis], margin: usize, values: &[Term]) -> Line {
        let (mut axes, mut values) = (axes.to_vec(), values.to_vec());
        if margin > 0 {
            let Axis { var, len } = axes[0];
            let (name, ty) = (schedule.terms.name(var).to_owned(), schedule.terms.ty(var));
            axes[0].var = schedule.terms.variable(
                &name,
                ty,
                Range { min: margin as i128, max: (len - 1 - margin) as i128 },
            );
            values = schedule.terms.substitute(&values, &[(var, axes[0].var)]);
        }
        let margin = margin * axes.iter().skip(1).map(|axis| axis.len).product::<usize>();
        let mut line = Line { axes, margin, values, runs: Vec::new(), looped: Vec::new(), irregular: 0 };
        let varying = varying(&schedule.terms, &line.axes, &line.values);
        let mut regular = FxHashSet::default();
        for load in schedule.terms.order(&line.values, |_| false) {
            let Some(new) = line.strided(schedule, load, &varying) else { continue };
            regular.insert(load);
            match line
                .runs
                .iter_mut()
                .find(|run| (run.source, &run.base, run.stride) == (new.source, &new.base, new.stride))
            {
                Some(run) => run.loads.extend(new.loads),
                None => line.runs.push(new),
            }
        }
        line.runs.iter_mut().for_each(|run| run.loads.sort());
        for load in schedule.terms.subterms_outside(&line.values, |term| regular.contains(&term)) {
            let Some(new) = line.strided(schedule, load, &varying) else { continue };
            regular.insert(load);
            line.looped.push(new);
        }
        let (terms, own) = (&schedule.terms, line.axes.iter().map(|axis| axis.var).collect_vec());
        let rest = terms.subterms_outside(&line.values, |term| regular.contains(&term));
        line.irregular =
            rest.into_iter().filter(|&term| uses(terms, term, &own) && !terms.reads_data(term)).count();
        line
    }

    /// A term as a run of its own, if it is a load whose place is linear in the worker.
    fn strided(&self, schedule: &mut Schedule, load: Term, varying: &[Term]) -> Option<Strided> {
        let node = schedule.terms.node(load).clone();
        let Op::Load(source) = node.op else { return None };
        let (shape, terms) = (schedule.shape(source), &mut schedule.terms);
        let mut sum = Sum::default();
        let mut scale = 1;
        for (&(mut coord), &len) in node.args[1..].iter().zip(&shape).rev() {
            // Out of range a load may have any value, but must not leave its array.
            if !terms.range(coord).indexes(len) {
                let raised = terms.binary_with(BinOp::Max, coord, 0);
                coord = terms.binary_with(BinOp::Min, raised, len.checked_sub(1)? as i64);
            }
            sum.add(terms, coord, scale, Sum::DEPTH);
            scale *= len as i64;
        }
        let mut factors = self.axes.iter().rev().filter(|axis| axis.len > 1).scan(1, |inner, axis| {
            let factor = sum.multiples.remove(&axis.var).unwrap_or(0);
            Some((factor, std::mem::replace(inner, *inner * axis.len as i64)))
        });
        let (stride, _) = factors.next()?;
        let even = factors.all(|(factor, inner)| factor == stride.wrapping_mul(inner));
        let base = sum.multiples.into_iter().filter(|&(_, factor)| factor != 0).collect_vec();
        (even && base.iter().all(|&(term, _)| !uses(terms, term, varying))).then(|| Strided {
            source,
            base,
            stride,
            loads: vec![(sum.constant, load)],
        })
    }
}

/// The variables that may differ among the workers of a line: its axes, and what loops carry.
fn varying(terms: &Terms, axes: &[Axis], values: &[Term]) -> Vec<Term> {
    let carried = terms.loops(values).into_iter().flat_map(|fold| &fold.bound[1..]).copied();
    axes.iter().map(|axis| axis.var).chain(carried).collect()
}

fn uses(terms: &Terms, term: Term, variables: &[Term]) -> bool {
    terms.free(term).iter().any(|var| variables.contains(var))
}

/// An `i64` term as a constant plus multiples of other terms.
#[derive(Default)]
struct Sum {
    constant: i64,
    multiples: BTreeMap<Term, i64>,
}

impl Sum {
    /// How far into a term to look.
    const DEPTH: usize = 12;

    fn add(&mut self, terms: &Terms, term: Term, factor: i64, depth: usize) {
        let node = terms.node(term);
        let (arg, by) = (|i: usize| node.args[i], node.args.get(1).and_then(|&arg| terms.as_int(arg)));
        let parts = match (node.op, by) {
            (Op::Const(bits), _) => {
                return self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as i64));
            }
            _ if depth == 0 => Vec::new(),
            (Op::Binary(BinOp::Add), _) => vec![(arg(0), 1), (arg(1), 1)],
            (Op::Binary(BinOp::Sub), _) => vec![(arg(0), 1), (arg(1), -1)],
            (Op::Binary(BinOp::Mul), Some(by)) => vec![(arg(0), by)],
            (Op::Binary(BinOp::Shl), Some(by @ 0..63)) => vec![(arg(0), 1 << by)],
            (Op::Unary(UnOp::Neg), _) => vec![(arg(0), -1)],
            _ => Vec::new(),
        };
        if parts.is_empty() {
            let multiple = self.multiples.entry(term).or_default();
            *multiple = multiple.wrapping_add(factor);
        }
        parts.into_iter().for_each(|(part, by)| self.add(terms, part, factor.wrapping_mul(by), depth - 1));
    }
}
