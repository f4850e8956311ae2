//! A step, and what is known about it.

use itertools::Itertools;

use super::{Exchange, Gather, Narrowing, Row, Stencil, Straight};
use crate::gf2::Matrix;
use crate::instance::{Axis, Sink};
use crate::term::{Op, StepId, Term, Terms};

/// Values that can all be computed at once. A lane's number is its row-major position in the axes.
#[derive(Clone)]
pub struct Step {
    pub axes: Vec<Axis>,
    pub leaves: Vec<Term>,
    pub sink: Sink,
    pub sweep: Option<Sweep>,
    pub points: Option<Points>,
    pub class: Class,
    /// If the last axis is padded to a power of two, its true length, which is what memory holds.
    pub live: Option<usize>,
    pub straight: Option<Straight>,
    pub row: Option<Row>,
    pub gather: Option<Gather>,
    /// Whether its lanes are numbered to suit its reader.
    pub renamed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class {
    /// Every read of another step is an `Op::Lane`.
    BitLinear,
    /// Bit-linear, and nothing but comparators.
    Exchange(Exchange),
    /// Bit-linear, but for having fewer lanes than its source. Its reads of that are still loads.
    Narrowing(Narrowing),
    /// Bit-linear if lane `y` of its source held what this matrix times `y` does. No finished schedule has one.
    Shuffled {
        matrix: Matrix,
        /// That of its leaves once its source is renamed.
        weight: usize,
    },
    /// It holds small instances written out, which stand for so many steps.
    Small { depth: usize },
    /// With the reason.
    General(&'static str),
}

/// How a step that is repeated, and reads its own earlier turns, keeps its values.
#[derive(Clone)]
pub struct Sweep {
    /// A variable that counts the turns.
    pub turn: Term,
    pub runs: Vec<Run>,
    /// The shape of the array that holds the values.
    pub shape: Vec<usize>,
    /// Where in it a lane's value goes, if its point exists.
    pub place: Vec<Term>,
    pub stencil: Option<Stencil>,
    /// Whether a table lists the points of each turn.
    pub listed: bool,
    /// Whether its turns and lanes follow other coordinates than the declared ones.
    pub charted: bool,
}

impl Sweep {
    pub fn turns(&self) -> u64 {
        self.runs.iter().map(|run| run.turns).sum()
    }
}

/// Consecutive turns, in which only so many of the first lanes have points.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub turns: u64,
    pub lanes: usize,
}

/// The points that a step's lanes stand for.
#[derive(Clone)]
pub struct Points {
    /// An index into [`super::Schedule::ddas`].
    pub dda: usize,
    pub batch: Vec<Term>,
    pub coords: Vec<Term>,
    /// False for a lane that stands for no point. Nothing uses such a lane's value.
    pub exists: Term,
    pub reads: Vec<Read>,
    /// The step of which this holds only some lanes, if that is computed as well.
    pub copy_of: Option<StepId>,
}

/// Where `guard` holds, the request along `branch` is served by `load`, an `Op::Load` or an `Op::Lane`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Read {
    pub branch: Term,
    pub guard: Term,
    pub load: Term,
}

impl Read {
    /// The reads by which `loads` serve a branch, but for those that have been simplified away.
    pub(super) fn all(terms: &Terms, branch: Term, loads: Vec<Term>) -> impl Iterator<Item = Read> {
        let loads = loads.into_iter().filter(|&load| matches!(terms.node(load).op, Op::Load(_)));
        loads.map(move |load| Read { branch, guard: terms.node(load).args[0], load })
    }

    pub(super) fn map(self, replace: impl FnMut(Term) -> Term) -> Read {
        let [branch, guard, load] = [self.branch, self.guard, self.load].map(replace);
        Read { branch, guard, load }
    }
}

impl Step {
    pub fn lanes(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// How many of its first axes are those of the batch. Lanes that differ in one read nothing of each other.
    pub fn batch_axes(&self) -> usize {
        let batch = self.points.as_ref().map_or(&[][..], |points| &points.batch);
        self.axes.iter().zip(batch).take_while(|(axis, var)| axis.var == **var).count()
    }

    /// How often it runs.
    pub fn turns(&self) -> u64 {
        self.sweep.as_ref().map_or(1, Sweep::turns)
    }

    /// The shape of the array that holds its values.
    pub fn shape(&self) -> Vec<usize> {
        let mut lens = self.axes.iter().map(|axis| axis.len).collect_vec();
        lens.last_mut().into_iter().zip(self.live).for_each(|(len, live)| *len = live);
        self.sweep.as_ref().map_or(lens, |sweep| sweep.shape.clone())
    }

    /// Its form, if it is repeated and its reads are shifted.
    pub fn stencil(&self) -> Option<&Stencil> {
        self.sweep.as_ref()?.stencil.as_ref()
    }

    /// How many steps of DDAs one turn of it takes, not counting one that only takes the input.
    pub fn depth(&self) -> usize {
        if let Class::Small { depth } = self.class { depth } else { self.requests().into() }
    }

    /// Whether its lanes are points that request others, and that no other step has too.
    pub fn requests(&self) -> bool {
        self.points.as_ref().is_some_and(|points| !points.reads.is_empty() && points.copy_of.is_none())
    }

    /// The bits that the lanes of its source have, and its own have not.
    pub fn dropped(&self) -> u64 {
        if let Class::Narrowing(narrowing) = &self.class { narrowing.dropped } else { 0 }
    }

    /// The bits of a lane's number that are these bits of one of the axes, if there are such.
    pub fn lane_bits(&self, variable: Term, mask: u64) -> Option<u64> {
        let (which, axis) = self.axes.iter().find_position(|axis| axis.var == variable)?;
        let stride: usize = self.axes[which + 1..].iter().map(|axis| axis.len).product();
        let aligned = which == 0 || (axis.len as u64).is_multiple_of(reach(mask));
        (stride.is_power_of_two() && aligned).then(|| mask * stride as u64)
    }

    pub(super) fn new(axes: Vec<Axis>, leaves: Vec<Term>, sink: Sink) -> Step {
        Step {
            axes,
            leaves,
            sink,
            sweep: None,
            points: None,
            class: Class::BitLinear,
            live: None,
            straight: None,
            row: None,
            gather: None,
            renamed: false,
        }
    }

    /// The step with the terms of its leaves and its points replaced, all at once.
    pub(super) fn with_terms(&self, replace: impl FnOnce(&[Term]) -> Vec<Term>) -> Step {
        let mut step = self.clone();
        let of_points = step.points.iter_mut().flat_map(|points| {
            let reads =
                points.reads.iter_mut().flat_map(|read| [&mut read.branch, &mut read.guard, &mut read.load]);
            points.coords.iter_mut().chain([&mut points.exists]).chain(reads)
        });
        let places = step.leaves.iter_mut().chain(of_points).collect_vec();
        let replaced = replace(&places.iter().map(|place| **place).collect_vec());
        places.into_iter().zip(replaced).for_each(|(place, term)| *place = term);
        step
    }
}

/// The size of the aligned groups of lanes that `lane ^ mask` stays within.
pub fn reach(mask: u64) -> u64 {
    (mask + 1).next_power_of_two()
}
