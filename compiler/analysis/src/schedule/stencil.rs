//! Finds the repeated steps whose reads are shifted: each lane reads lanes a short way from its own, a
//! few turns back.
//!
//! A request of lane `f(x)` is taken as the set of values of `f(x) - x`. Where that set is small, the read
//! becomes a choice among *taps* at fixed offsets. A tile with a margin round it can then run many turns
//! without hearing from any other.

use dda_scalar::{BinOp, Ty, UnOp};
use itertools::Itertools;

use super::store::has_holes;
use super::{Excerpt, Read, Scheduler};
use crate::instance::{Axis, OnDda};
use crate::term::{Op, Range, Source, StepId, Term, Terms};

/// The most offsets of one request, how far off they may lie, and how many turns back.
const MOST_OFFSETS: usize = 32;
const MOST_REACH: i64 = 16;
const MOST_HISTORY: i64 = 8;

/// The most scalars that a lane carries from turn to turn, and the most axes of space.
const MOST_CARRIED: usize = 16;
const MOST_AXES: usize = 3;

const PERIODS: [u64; 6] = [1, 2, 3, 4, 6, 8];

/// A repeated step as a function of taps.
#[derive(Clone)]
pub struct Stencil {
    /// The value of a lane, in the step's axes and turn. It is meaningful only where `exists` holds.
    pub leaves: Vec<Term>,
    pub exists: Term,
    /// The float leaves that are held as their ranks, as they are compared in the total order.
    pub ranked: Vec<bool>,
    pub taps: Vec<Tap>,
    /// The requests, each served by a tap.
    pub reads: Vec<Read>,
    /// How many of the step's axes are the batch's.
    pub batch: usize,
    /// For each of the step's axes.
    pub reach: Vec<Reach>,
    /// How many turns back the taps go, and how many of the last turns later steps read.
    pub history: usize,
    pub kept: u64,
    /// If they read so little of those that only this is stored.
    pub excerpt: Option<Excerpt>,
    /// The conditions of a turn come round again after so many turns, as far as any do.
    pub period: u64,
    /// Whether every turn after the first `history` is proved to compute what the one a period before did.
    pub periodic: bool,
    /// All that points exist within: the ends of each axis, then those of a skewed coordinate.
    pub bounds: Vec<Bound>,
    /// If its turns are the layers of a band. Then `reach` is that of all of them together.
    pub folding: Option<Folding>,
}

impl Stencil {
    /// Whether its lanes start at different turns, as a wavefront's do.
    pub fn is_skewed(&self) -> bool {
        self.bounds.iter().any(|bound| bound.turn != 0)
    }
}

/// The axes of space as one row, whose lanes are in their row-major order.
#[derive(Clone)]
pub struct Folding {
    pub len: usize,
    /// For each turn, how far from the ends of the first axis of space it may notice the ends of the row.
    pub margins: Vec<i64>,
}

/// A term that stands for a leaf of the lane at `offsets` from this one, so many turns `back`.
#[derive(Clone, PartialEq, Eq)]
pub struct Tap {
    pub term: Term,
    pub leaf: usize,
    pub back: usize,
    pub offsets: Vec<i64>,
}

/// How far the taps go along an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub before: usize,
    pub after: usize,
    /// Whether they go on from one end at the other.
    pub ring: bool,
}

/// A weighted sum of the turn and the lane's indices, which at every point is in `least..=most`.
#[derive(Clone, Debug)]
pub struct Bound {
    pub turn: i64,
    pub axes: Vec<i64>,
    pub least: i64,
    pub most: i64,
}

/// How the points of a DDA lie in the turns and the lanes of a repeated step.
pub(super) struct Frame<'a> {
    pub step: StepId,
    pub axes: &'a [Axis],
    pub turn: Term,
    pub kept: u64,
    pub excerpt: Option<&'a Excerpt>,
    /// The coordinates of a lane's point, and whether they are in their ranges.
    pub coords: &'a [Term],
    pub valid: Term,
    /// The weight of each coordinate in the turn, and whether it is not a lane's index.
    pub weights: &'a [i64],
    pub timed: &'a [bool],
    pub skew: Option<Bound>,
}

impl Scheduler {
    /// The stencil of a repeated step, or why it has none.
    pub(super) fn stencil(&mut self, on: &OnDda, frame: Frame) -> Result<Stencil, &'static str> {
        if !(1..=MOST_AXES).contains(&(frame.axes.len() - on.batch.len())) {
            return Err("it is repeated, and its lanes do not have one to three coordinates");
        }
        let mut leaves = self.refine(on.exists, &on.leaves);
        leaves.truncate(self.schedule.step(frame.step).leaves.len());
        let terms = &self.schedule.terms;
        let nodes = terms.subterms(&leaves).into_iter().map(|term| terms.node(term)).collect_vec();
        if terms.has_loop(&leaves) {
            return Err("it is repeated, and a value is computed by a loop");
        }
        let is_ranked = |leaf| {
            nodes
                .iter()
                .any(|node| node.op == Op::Unary(UnOp::Rank) && terms.node(node.args[0]).op == Op::Recv(leaf))
        };
        let mut stencil = Stencil {
            ranked: (0..leaves.len()).map(is_ranked).collect(),
            leaves,
            exists: on.exists,
            taps: Vec::new(),
            reads: Vec::new(),
            reach: vec![Reach::default(); frame.axes.len()],
            history: 1,
            kept: frame.kept,
            excerpt: frame.excerpt.cloned(),
            period: 1,
            periodic: false,
            bounds: Bound::ends(frame.axes).into_iter().chain(frame.skew.clone()).collect(),
            batch: on.batch.len(),
            folding: None,
        };
        self.tap_requests(on, &frame, &mut stencil)?;
        if stencil.history * stencil.leaves.len() > MOST_CARRIED {
            return Err("it is repeated, and a value has too many parts to hold in registers");
        }

        let terms = &mut self.schedule.terms;
        let bindings = on.bindings(frame.coords);
        let mut at_turn = |term: &mut Term| *term = terms.substitute(&[*term], &bindings)[0];
        stencil.leaves.iter_mut().chain([&mut stencil.exists]).for_each(&mut at_turn);
        stencil.reads.iter_mut().flat_map(|read| [&mut read.branch, &mut read.guard]).for_each(at_turn);
        stencil.exists = terms.and(frame.valid, stencil.exists);
        stencil.leaves = self.schedule.guard_sweep_loads(stencil.exists, &stencil.leaves, Some(frame.step));
        (stencil.period, stencil.periodic) = self.period(&stencil, frame.turn);
        Ok(stencil)
    }

    /// Replaces each request in the leaves by a choice among taps.
    fn tap_requests(&mut self, on: &OnDda, frame: &Frame, stencil: &mut Stencil) -> Result<(), &'static str> {
        let Scheduler { schedule, prover, .. } = self;
        let (steps, leaves) = (&schedule.steps, stencil.leaves.clone());
        let mut outcome = Ok(());
        let leaves = schedule.terms.rewrite(&leaves, |terms, term| {
            let node = terms.node(term).clone();
            let leaf = match node.op {
                Op::Recv(leaf) if leaf >= leaves.len() => return terms.constant(node.ty, 0),
                Op::Recv(leaf) if outcome.is_ok() => leaf,
                Op::Load(source) if has_holes(steps, source) => return term,
                // Without its guard, a load is more often the same at every turn.
                Op::Load(source) => return terms.load(source, node.ty, Term::TRUE, &node.args[1..]),
                _ => return term,
            };
            let (branch, guard) = (node.args[0], node.args[1]);
            let gaps = frame.gaps(terms, on, &node.args[2..]);
            let care = terms.and(on.exists, guard);
            let Some(values) = prover.values(terms, care, &gaps, MOST_OFFSETS) else {
                outcome = Err("it is repeated, and the lanes that it reads are not at a few fixed offsets");
                return term;
            };
            let ty = if stencil.ranked[leaf] { UnOp::Rank.result(node.ty) } else { node.ty };
            let mut chosen = None;
            for value in values {
                let Some(load) = stencil.tap(terms, frame, (leaf, ty), &value) else {
                    outcome = Err("it is repeated, and reads too far off or too long ago for a halo");
                    return term;
                };
                let constants = value.iter().map(|&gap| terms.int(gap)).collect_vec();
                let when = terms.equal(&gaps, &constants);
                stencil.reads.push(Read { branch, guard: terms.and(guard, when), load });
                chosen = Some(chosen.map_or(load, |others| terms.select(when, load, others)));
            }
            let chosen = chosen.unwrap_or_else(|| terms.constant(ty, 0));
            if ty == node.ty { chosen } else { terms.unary(UnOp::Unrank(node.ty), chosen) }
        });
        outcome?;
        let held = leaves.iter().zip(&stencil.ranked);
        let held = held.map(|(&leaf, &ranked)| if ranked { rank(&mut schedule.terms, leaf) } else { leaf });
        let held = held.collect_vec();
        stencil.leaves = self.refine(on.exists, &held);
        Ok(())
    }

    /// The least period of the most conditions, and whether it is one of all that depends on the turn.
    fn period(&mut self, stencil: &Stencil, turn: Term) -> (u64, bool) {
        let terms = &mut self.schedule.terms;
        let last = terms.range(turn).max as i64;
        let (start, end) = (terms.int(stencil.history as i64), terms.int(last + 1));
        let steady = terms.between(start, turn, end);
        let roots = self.refine(steady, &[&stencil.leaves[..], &[stencil.exists]].concat());

        let Scheduler { schedule: super::Schedule { terms, .. }, prover, .. } = self;
        let all = terms.subterms(&roots);
        let timely = |term: &Term| !terms.reads_data(*term) && terms.free(*term).contains(&turn);
        let with_data = all.iter().filter(|&&term| terms.reads_data(term));
        let used = with_data.flat_map(|&term| terms.node(term).args.clone()).chain(roots).filter(timely);
        let used = used.unique().collect_vec();
        let conditions = all.into_iter().filter(|term| timely(term) && terms.ty(*term) == Ty::Bool);
        let conditions = conditions.collect_vec();

        let mut best = (1, 0);
        for period in PERIODS.into_iter().filter(|&period| 2 * period as i64 <= last) {
            let (later, end) =
                (terms.binary_with(BinOp::Add, turn, period as i64), terms.int(last + 1 - period as i64));
            let care = terms.between(start, turn, end);
            let mut recurs = |term: &Term| {
                let again = terms.substitute(&[*term], &[(turn, later)])[0];
                // Equal floats may differ in their bits.
                let changes = terms.differs(*term, again);
                !terms.ty(*term).is_float() && prover.never(terms, care, changes)
            };
            if used.iter().all(&mut recurs) {
                return (period, true);
            }
            if period <= 2 {
                let count = conditions.iter().filter(|term| recurs(term)).count();
                best = if count > best.1 { (period, count) } else { best };
            }
        }
        (best.0, false)
    }
}

impl Frame<'_> {
    /// How many turns before a point another is, and then how far from it along each axis of space.
    fn gaps(&self, terms: &mut Terms, on: &OnDda, other: &[Term]) -> Vec<Term> {
        let other = terms.rewrite(other, without_division);
        let gaps = on.coords.iter().zip(other).map(|(own, other)| terms.binary(BinOp::Sub, other, own.var));
        let gaps = gaps.collect_vec();
        let backwards = self.weights.iter().map(|weight| -weight).collect_vec();
        [
            vec![super::clock::weighted(terms, &gaps, &backwards)],
            super::layers::pick(self.timed, false, &gaps),
        ]
        .concat()
    }
}

impl Stencil {
    /// The tap at these gaps, unless it is too far off.
    fn tap(&mut self, terms: &mut Terms, frame: &Frame, leaf: (usize, Ty), gaps: &[i64]) -> Option<Term> {
        let back = Some(gaps[0]).filter(|back| (1..=MOST_HISTORY).contains(back))?;
        let mut offsets = [&vec![0; frame.axes.len() + 1 - gaps.len()], &gaps[1..]].concat();
        for (offset, axis, reach) in itertools::izip!(&mut offsets, frame.axes, &mut self.reach) {
            if offset.abs() > MOST_REACH {
                (*offset, reach.ring) = (*offset - offset.signum() * axis.len as i64, true);
            }
            let side = if *offset < 0 { &mut reach.before } else { &mut reach.after };
            *side = (*side).max(Some(offset.abs()).filter(|&far| far <= MOST_REACH)? as usize);
        }
        let tap = Tap::new(terms, frame.step, leaf, back as usize, offsets);
        let term = tap.term;
        self.history = self.history.max(tap.back);
        self.taps.extend((!self.taps.contains(&tap)).then_some(tap));
        Some(term)
    }

    pub fn find(&self, term: Term) -> Option<&Tap> {
        self.taps.iter().find(|tap| tap.term == term)
    }
}

impl Tap {
    pub(super) fn new(
        terms: &mut Terms,
        step: StepId,
        (leaf, ty): (usize, Ty),
        back: usize,
        offsets: Vec<i64>,
    ) -> Tap {
        let index = [back as i64].iter().chain(&offsets).map(|&gap| terms.int(gap)).collect_vec();
        Tap { term: terms.load(Source::Step { step, leaf }, ty, Term::TRUE, &index), leaf, back, offsets }
    }
}

impl Bound {
    pub(super) fn ends(axes: &[Axis]) -> Vec<Bound> {
        let ends = axes.iter().enumerate().map(|(i, axis)| Bound {
            turn: 0,
            axes: (0..axes.len()).map(|other| (other == i).into()).collect(),
            least: 0,
            most: axis.len as i64 - 1,
        });
        ends.collect()
    }
}

/// The rank of a float, taken within each choice, where it may undo an `Unrank`.
pub(super) fn rank(terms: &mut Terms, value: Term) -> Term {
    let mut ranks = rustc_hash::FxHashMap::default();
    for term in terms.subterms(&[value]) {
        let node = terms.node(term).clone();
        match node.op {
            _ if !node.ty.is_float() => None,
            Op::Select => {
                ranks.insert(term, terms.select(node.args[0], ranks[&node.args[1]], ranks[&node.args[2]]))
            }
            _ => ranks.insert(term, terms.unary(UnOp::Rank, term)),
        };
    }
    ranks[&value]
}

/// A remainder that is within two divisors of its dividend, as a choice that the prover can follow.
fn without_division(terms: &mut Terms, term: Term) -> Term {
    let node = terms.node(term).clone();
    let (Op::Binary(BinOp::Rem), &[dividend, divisor]) = (node.op, &node.args[..]) else { return term };
    let near = |&len: &i64| {
        let len = i128::from(len);
        node.ty == Ty::I64 && len > 0 && terms.range(dividend).within(Range { min: -len, max: 3 * len - 1 })
    };
    let Some(len) = terms.as_int(divisor).filter(near) else { return term };
    (0..3).fold(terms.binary(BinOp::Add, dividend, divisor), |below, times| {
        let rest = terms.binary_with(BinOp::Sub, dividend, len.wrapping_mul(times));
        let negative = terms.binary_with(BinOp::Lt, rest, 0);
        terms.select(negative, below, rest)
    })
}
