//! Finds one step that is repeated, with a linear function of the coordinates as its clock.
//!
//! In an edit-distance table, `(i, j)` requests `(i - 1, j)`, `(i, j - 1)` and `(i - 1, j - 1)`. The
//! clock `i + j` falls by 1 or 2 along each, so a turn computes one antidiagonal, with `j` as its lanes,
//! and three of them are all that need be kept.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::band::LONG_ROW;
use super::layers::pick;
use super::stencil::{Bound, Frame};
use super::{Class, Points, Request, Result, Run, Schedule, Scheduler, Step, Sweep};
use crate::instance::{Axis, OnDda, Sink, check_lanes};
use crate::term::{Op, Source, StepId, Term, Terms};

/// A wavefront that crosses a long row of lanes keeps few of them busy. With more turns than this for each
/// point of a lane, it is the last choice.
const MOST_TURNS_PER_POINT: usize = 128;

/// Where a repeated step keeps the value of each point.
pub(super) struct Store {
    step: StepId,
    /// The DDA's coordinates, and the index of their point's value after the batch index.
    coords: Vec<Term>,
    place: Vec<Term>,
    leaves: usize,
}

/// One turn of a repeated step.
pub(super) struct Turn {
    pub axes: Vec<Axis>,
    pub turn: Term,
    pub runs: Vec<Run>,
    /// The coordinates of a lane's point, and whether they are meaningful.
    pub coords: Vec<Term>,
    pub valid: Term,
    /// The shape of the store after the batch axes, and the index in it of the DDA's coordinates.
    pub shape: Vec<usize>,
    pub place: Vec<Term>,
    pub listed: bool,
    pub why: &'static str,
}

/// Time as a weighted sum of the coordinates, each counted from its least value.
struct Clock {
    /// The coordinates that the time and the lanes determine. Their weights are those of digits,
    /// or twice that if there is only one.
    timed: Vec<bool>,
    weights: Vec<i64>,
    /// The least and the greatest sum.
    first: i64,
    last: i64,
}

impl Scheduler {
    pub(super) fn sweep(&mut self, on: &OnDda, wanted: &[Vec<Term>]) -> Result<Option<Store>> {
        let lens = self.bounding_box(on);
        let mut clocks = clocks(&lens);
        if self.can_list(on) {
            clocks.retain(|clock| !clock.is_sparse(&lens));
        }
        let found = clocks.into_iter().find_map(|clock| {
            self.follows_embedding(on, &clock.weights, &clock.timed).then_some(())?;
            Some((self.longest_wait(on, &clock)?, clock))
        });
        let Some((wait, clock)) = found else { return Ok(None) };

        let terms = &mut self.schedule.terms;
        let vars = on.coords.iter().map(|coord| coord.var).collect_vec();
        let least = vars.iter().map(|&var| terms.range(var).min as i64).collect_vec();
        let offsets = |terms: &mut Terms, coords: &[Term]| {
            coords
                .iter()
                .zip(&least)
                .map(|(&coord, &least)| terms.binary_with(BinOp::Sub, coord, least))
                .collect_vec()
        };
        let time = |terms: &mut Terms, coords: &[Term]| {
            let offsets = offsets(terms, coords);
            let sum = weighted(terms, &offsets, &clock.weights);
            terms.binary_with(BinOp::Sub, sum, clock.first)
        };
        let turns = clock.last - clock.first + 1;
        let earliest_wanted = wanted.iter().map(|coords| {
            let time = time(terms, coords);
            terms.range(time).min.clamp(0, turns.into()) as i64
        });
        let kept = turns - earliest_wanted.min().unwrap_or(turns);
        let depth = kept.max(wait + 1).min(turns);

        let own_time = time(terms, &vars);
        let place = [
            vec![terms.binary_with(BinOp::Rem, own_time, depth)],
            pick(&clock.timed, false, &offsets(terms, &vars)),
        ]
        .concat();
        let shape = [vec![depth as usize], pick(&clock.timed, false, &lens)].concat();
        let lanes = pick(&clock.timed, false, &vars).into_iter().zip(&shape[1..]).map(|(var, &len)| {
            let name = terms.name(var).to_owned();
            Axis { var: terms.index(&name, len), len }
        });
        let lanes = lanes.collect_vec();
        let turn = terms.index("turn", turns as usize);
        let (offsets, valid) = clock.invert(terms, turn, &lanes, &lens);
        let coords = offsets
            .iter()
            .zip(&least)
            .map(|(&offset, &least)| terms.binary_with(BinOp::Add, offset, least))
            .collect_vec();
        let axes = [&on.batch[..], &lanes].concat();
        let runs =
            vec![Run { turns: turns as u64, lanes: check_lanes(axes.iter().map(|axis| axis.len), on.span)? }];
        let why = "its steps are many or lie across the coordinates, so one step is repeated";
        let plain = Turn {
            axes: axes.clone(),
            turn,
            runs,
            coords: coords.clone(),
            valid,
            shape,
            place,
            listed: false,
            why,
        };
        let store = self.add_sweep(on, plain)?;

        let (step, skew) = (store.step, clock.skew(on.batch.len(), &lens));
        let (weights, timed, kept) = (&clock.weights, &clock.timed, kept as u64);
        let frame = Frame { step, axes: &axes, turn, kept, coords: &coords, valid, weights, timed, skew };
        let stencil = match clock.alternates() {
            true => Err("its wavefront is so steep that a lane has a point only at every other turn"),
            false => self.stencil(on, frame),
        };
        match stencil {
            Ok(stencil) => {
                self.schedule.steps[step.0].sweep.as_mut().expect("it is repeated").stencil = Some(stencil)
            }
            Err(why) => self.schedule.steps[step.0].class = Class::General(why),
        }
        Ok(Some(store))
    }

    /// Replaces the layers from `first` on by one repeated step, if their rows are long, they would take
    /// a kernel each, and its reads are shifted.
    pub(super) fn sweep_instead(&mut self, on: &OnDda, wanted: &[Vec<Term>], first: usize) -> Option<Store> {
        let is_loose = |step: &&Step| {
            let row: usize = step.axes.iter().skip(on.batch.len()).map(|axis| axis.len).product();
            row > LONG_ROW && matches!(step.class, Class::General(_))
        };
        self.schedule.steps[first..].iter().find(is_loose)?;
        let layers = self.schedule.steps.split_off(first);
        let store = self.sweep(on, wanted).ok().flatten();
        let store = store.filter(|store| self.schedule.step(store.step).stencil().is_some());
        if store.is_none() {
            self.schedule.steps.splice(first.., layers);
        } else {
            self.forget_copies(first);
        }
        store
    }

    /// The most turns between a point and one that it requests, if every request is proved to be earlier.
    fn longest_wait(&mut self, on: &OnDda, clock: &Clock) -> Option<i64> {
        let terms = &mut self.schedule.terms;
        let gaps = on
            .coords
            .iter()
            .zip(&on.target)
            .map(|(coord, &target)| terms.binary(BinOp::Sub, coord.var, target))
            .collect_vec();
        let wait = weighted(terms, &gaps, &clock.weights);
        let (care, too_soon) = (terms.and(on.exists, on.guard), terms.binary_with(BinOp::Lt, wait, 1));
        if !self.prover.never(terms, care, too_soon) {
            return None;
        }
        let waits = self.prover.values(terms, care, &[wait], 16);
        Some(waits.map_or(clock.last - clock.first, |waits| waits.last().map_or(0, |longest| longest[0])))
    }

    pub(super) fn add_sweep(&mut self, on: &OnDda, turn: Turn) -> Result<Store> {
        let batch = on.batch.iter().map(|axis| axis.var).collect_vec();
        let shape = on.batch.iter().map(|axis| axis.len).chain(turn.shape).collect_vec();
        check_lanes(shape.iter().copied(), on.span)?;
        let coords = on.coords.iter().map(|coord| coord.var).collect_vec();
        let step = StepId(self.schedule.steps.len());
        let mut store = Store { step, coords, place: turn.place, leaves: on.leaves.len() - 1 };

        // If no point raises a fault of its own, none inherits one, and no fault word need be kept.
        let leaves = self.refine(on.exists, &on.leaves);
        let serve = |terms: &mut Terms, store: &Store| {
            Self::serve(terms, on, &leaves, |terms, request| {
                let load = store.read(terms, request);
                (load, vec![load])
            })
        };
        let (mut leaves, mut reads) = serve(&mut self.schedule.terms, &store);
        if leaves.pop_if(|fault| *fault == Term::ZERO).is_none() {
            store.leaves += 1;
            (leaves, reads) = serve(&mut self.schedule.terms, &store);
        }

        // What was simplified for coordinates in their ranges must not see others, even in an idle lane.
        let terms = &mut self.schedule.terms;
        let bindings = store
            .coords
            .iter()
            .zip(&turn.coords)
            .map(|(&var, &value)| (var, clamp(terms, value, var)))
            .collect_vec();
        let exists = terms.substitute(&[on.exists], &bindings)[0];
        let exists = terms.and(turn.valid, exists);
        let mut at_turn = |roots: &[Term]| {
            let roots = self.schedule.terms.substitute(roots, &bindings);
            self.schedule.guard_sweep_loads(exists, &roots, None)
        };
        let (leaves, place) = (at_turn(&leaves), [batch.clone(), at_turn(&store.place)].concat());
        for read in &mut reads {
            [read.branch, read.guard, read.load] =
                at_turn(&[read.branch, read.guard, read.load]).try_into().expect("three terms");
        }
        let coords = bindings.iter().map(|&(_, value)| value).collect();
        self.add_step(Step {
            sweep: Some(Sweep {
                turn: turn.turn,
                runs: turn.runs,
                shape,
                place,
                stencil: None,
                listed: turn.listed,
            }),
            points: Some(Points {
                dda: self.schedule.ddas.len() - 1,
                batch,
                coords,
                exists,
                reads,
                copy_of: None,
            }),
            class: Class::General(turn.why),
            ..Step::new(turn.axes, leaves, Sink::Keep)
        });
        Ok(store)
    }
}

/// `value`, held within the range of the variable that it replaces.
fn clamp(terms: &mut Terms, value: Term, variable: Term) -> Term {
    let range = terms.range(variable);
    if terms.range(value).within(range) {
        return value;
    }
    let raised = terms.binary_with(BinOp::Max, value, range.min as i64);
    terms.binary_with(BinOp::Min, raised, range.max as i64)
}

impl Schedule {
    /// Keeps lanes that stand for no point from reading a source that has holes. A stencil's taps touch no memory.
    pub(super) fn guard_sweep_loads(
        &mut self,
        exists: Term,
        roots: &[Term],
        tapped: Option<StepId>,
    ) -> Vec<Term> {
        let Schedule { terms, steps, .. } = self;
        terms.rewrite(roots, |terms, term| match terms.node(term).op {
            Op::Load(source @ Source::Step { step, .. })
                if Some(step) != tapped && has_holes(steps, source) =>
            {
                let node = terms.node(term).clone();
                let guard = terms.and(node.args[0], exists);
                terms.load(source, node.ty, guard, &node.args[1..])
            }
            _ => term,
        })
    }
}

/// Only a sweep reads a step that is not yet among `steps`: itself.
pub(super) fn has_holes(steps: &[Step], source: Source) -> bool {
    matches!(source, Source::Step { step, .. } if steps.get(step.0).is_none_or(|step| step.sweep.is_some()))
}

impl Store {
    pub fn coords(&self) -> usize {
        self.coords.len()
    }

    pub fn read(&self, terms: &mut Terms, request: &Request) -> Term {
        let bindings = self.coords.iter().copied().zip(request.coords.iter().copied()).collect_vec();
        let index = [request.batch.clone(), terms.substitute(&self.place, &bindings)].concat();
        let guard = if request.leaf < self.leaves { request.guard } else { Term::FALSE };
        terms.load(Source::Step { step: self.step, leaf: request.leaf }, request.ty, guard, &index)
    }
}

impl Clock {
    fn new(timed: Vec<bool>, weights: Vec<i64>, lens: &[usize]) -> Clock {
        let ends = || weights.iter().zip(lens).map(|(weight, &len)| weight * (len as i64 - 1));
        let (first, last) = (ends().map(|end| end.min(0)).sum(), ends().map(|end| end.max(0)).sum());
        Clock { timed, weights, first, last }
    }

    fn is_sparse(&self, lens: &[usize]) -> bool {
        let points: usize = pick(&self.timed, true, lens).iter().product();
        (self.last - self.first) as usize > MOST_TURNS_PER_POINT * points
    }

    /// Whether a lane has a point only at every other turn.
    fn alternates(&self) -> bool {
        matches!(pick(&self.timed, true, &self.weights)[..], [2 | -2])
    }

    /// The turn at which lane 0 has its first point.
    fn delay(&self, lens: &[usize]) -> i64 {
        let lanes = pick(&self.timed, false, &self.weights).into_iter().zip(pick(&self.timed, false, lens));
        lanes.map(|(weight, len)| -weight.min(0) * (len as i64 - 1)).sum()
    }

    /// The turns in which a lane has points, if those differ from lane to lane.
    fn skew(&self, batch: usize, lens: &[usize]) -> Option<Bound> {
        let weights = pick(&self.timed, false, &self.weights);
        let (least, count) = (self.delay(lens), pick(&self.timed, true, lens).iter().product::<usize>());
        let axes = std::iter::repeat_n(0, batch).chain(weights.iter().map(|weight| -weight)).collect();
        let bound = Bound { turn: 1, axes, least, most: least + count as i64 - 1 };
        weights.iter().any(|&weight| weight != 0).then_some(bound)
    }

    /// The offset of each coordinate at a turn and a lane, and whether the box has such a place.
    fn invert(&self, terms: &mut Terms, turn: Term, lanes: &[Axis], lens: &[usize]) -> (Vec<Term>, Term) {
        let (weights, digits) = (pick(&self.timed, true, &self.weights), pick(&self.timed, true, lens));
        let lanes = lanes.iter().map(|axis| axis.var).collect_vec();
        let skew = weighted(terms, &lanes, &pick(&self.timed, false, &self.weights));
        let unskewed = terms.binary(BinOp::Sub, turn, skew);
        let mut number = terms.binary_with(BinOp::Sub, unskewed, self.delay(lens));
        let mut valid = Term::TRUE;
        if self.alternates() {
            let odd = terms.binary_with(BinOp::And, number, 1);
            valid = terms.binary_with(BinOp::Eq, odd, 0);
            number = terms.binary_with(BinOp::Shr, number, 1);
        }
        let count = terms.int(digits.iter().product::<usize>() as i64);
        let inside = terms.between(Term::ZERO, number, count);
        let valid = terms.and(valid, inside);

        // Where the leading digit is too large or too small, there is no such place.
        let mut values = terms.unflatten(number, &digits);
        values[0] = terms.binary_with(BinOp::Div, number, digits[1..].iter().product::<usize>() as i64);
        let timed = itertools::izip!(values, weights, digits).map(|(digit, weight, len)| {
            let last = terms.int(len as i64 - 1);
            if weight < 0 { terms.binary(BinOp::Sub, last, digit) } else { digit }
        });
        let (mut timed, mut lanes) = (timed.collect_vec().into_iter(), lanes.into_iter());
        (
            self.timed
                .iter()
                .filter_map(|&is_timed| if is_timed { timed.next() } else { lanes.next() })
                .collect(),
            valid,
        )
    }
}

/// The clocks to try, fewest turns first: one coordinate or several leading ones, counting up or down,
/// and one coordinate with up to two others skewed against it.
fn clocks(lens: &[usize]) -> Vec<Clock> {
    let count = lens.len();
    let singles = (0..count).map(|one| (0..count).map(|i| i == one).collect_vec());
    let leading = (2..=count.min(4)).map(|some| (0..count).map(|i| i < some).collect_vec());
    let mut clocks = Vec::new();
    for timed in singles.chain(leading) {
        let skewed = count <= 3 && timed.iter().filter(|&&is_timed| is_timed).count() == 1;
        let options = (0..count).map(|i| match timed[i] {
            true if skewed => vec![1, -1, 2, -2],
            true => {
                let digit = pick(&timed[i + 1..], true, &lens[i + 1..]).iter().product::<usize>() as i64;
                vec![digit, -digit]
            }
            false if skewed => vec![0, 1, -1, 2, -2],
            false => vec![0],
        });
        let weights =
            options.multi_cartesian_product().filter(|all| all.iter().any(|weight| weight % 2 != 0));
        clocks.extend(weights.map(|weights| Clock::new(timed.clone(), weights, lens)));
    }
    clocks.sort_by_key(|clock| {
        let lanes: usize = pick(&clock.timed, false, lens).iter().product();
        (clock.last - clock.first, clock.is_sparse(lens), clock.alternates(), lanes)
    });
    clocks
}

pub(super) fn weighted(terms: &mut Terms, values: &[Term], weights: &[i64]) -> Term {
    values.iter().zip(weights).fold(Term::ZERO, |sum, (&value, &weight)| {
        let part = terms.binary_with(BinOp::Mul, value, weight.abs());
        terms.binary(if weight < 0 { BinOp::Sub } else { BinOp::Add }, sum, part)
    })
}
