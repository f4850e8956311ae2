//! Chooses a sweep's clock, and how many of its turns to store.

use dda_scalar::{BinOp, Ty};
use itertools::{Itertools, izip};

use super::clock::{Clock, clocks, weighted};
use super::excerpt::Wanted;
use super::layers::pick;
use super::{Excerpt, Scheduler};
use crate::instance::{Coord, OnDda};
use crate::term::{Term, Terms};

/// Past so many points stored for a row, speed is given up for a clock that stores a small part of them.
const MOST_STORED: usize = 1 << 28;
const LEAST_SAVING: usize = 16;

/// An excerpt must make the store so many times smaller.
const WORTH_AN_EXCERPT: usize = 4;

/// Paired lanes test every guard, where those of a plain wavefront need not, so they must be so many times fewer.
const LEAST_NARROWING: usize = 8;

/// A clock by which every request is earlier than its point.
#[derive(Clone)]
pub(super) struct Pace {
    pub clock: Clock,
    /// The most turns between a point and one that it requests.
    wait: i64,
    /// How many of the last turns hold all that later stages read. `None` if that is each lane's last point.
    pub kept: Option<i64>,
    pub excerpt: Option<Excerpt>,
}

impl Pace {
    /// The turns in the store's ring.
    pub fn depth(&self) -> i64 {
        self.kept.filter(|_| self.excerpt.is_none()).unwrap_or(0).max(self.wait + 1).min(self.clock.turns())
    }

    fn stored(&self, lens: &[usize]) -> usize {
        self.excerpt
            .as_ref()
            .map_or(self.clock.lanes(lens).saturating_mul(self.depth() as usize), Excerpt::end)
    }
}

impl Scheduler {
    /// `wanted` are the points that later stages read.
    pub(super) fn find_pace(&mut self, on: &OnDda, wanted: &[Vec<Term>]) -> Option<Pace> {
        let (clock, wait) = self.clocks(on).into_iter().find_map(|clock| {
            let wait = self.longest_wait(on, &clock, Term::TRUE)?;
            Some((self.trimmed(on, clock), wait))
        })?;
        let (terms, turns) = (&mut self.schedule.terms, clock.turns());
        let points = wanted.iter().map(|point| offsets(terms, on, point)).collect_vec();
        let times = points.iter().map(|point| clock.time(terms, point)).collect_vec();
        let earliest = times.iter().map(|&time| terms.range(time).min.clamp(0, turns.into()) as i64).min();
        let mut quickest = Pace { clock, wait, kept: Some(turns - earliest.unwrap_or(turns)), excerpt: None };
        quickest.excerpt = self.excerpt(on, &Wanted { points, times }, &quickest);
        let stored = quickest.stored(&self.bounding_box(on));
        let lean =
            (stored > MOST_STORED).then(|| self.lean(on, wanted, self.clocks(on), stored / LEAST_SAVING));
        Some(lean.flatten().unwrap_or(quickest))
    }

    fn excerpt(&self, on: &OnDda, wanted: &Wanted, pace: &Pace) -> Option<Excerpt> {
        let (lens, depth) = (self.bounding_box(on), pace.wait + 1);
        (!self.fit.whole_turns && pace.depth() > WORTH_AN_EXCERPT as i64 * depth).then_some(())?;
        Excerpt::of(&self.schedule.terms, wanted, &pace.clock, &lens, depth as usize)
            .filter(|excerpt| excerpt.end() < pace.stored(&lens) / WORTH_AN_EXCERPT)
    }

    /// A corner of the box may have turns after the last point's.
    fn trimmed(&mut self, on: &OnDda, clock: Clock) -> Clock {
        let terms = &mut self.schedule.terms;
        let offsets = offsets(terms, on, &on.vars());
        let time = clock.time(terms, &offsets);
        let last = self.prover.range(terms, on.exists, time).map(|times| times.max as i64);
        last.into_iter().fold(clock, |clock, last| clock.until(last + 1))
    }

    /// The clocks with the turns of a pace, and no more lanes.
    fn as_quick(&self, on: &OnDda, Pace { clock, .. }: &Pace) -> Vec<Clock> {
        let (lens, mut clocks) = (self.bounding_box(on), self.clocks(on));
        clocks.retain(|other| other.weights == clock.weights && other.lanes(&lens) <= clock.lanes(&lens));
        clocks
    }

    /// One of those that alternates: the pace's own, or one with far fewer lanes.
    pub(super) fn worth_pairing(&self, on: &OnDda, pace: &Pace) -> Option<Clock> {
        let lens = self.bounding_box(on);
        let most = pace.clock.lanes(&lens) / if pace.clock.alternates() { 1 } else { LEAST_NARROWING };
        self.as_quick(on, pace).into_iter().find(|clock| clock.alternates() && clock.lanes(&lens) <= most)
    }

    /// A pace with one of those that better suits a sweep without tiles. Its reads of an excerpt are slow, so it keeps
    /// whole turns unless they are too many; and it keeps only last points if that halves the store.
    pub(super) fn without_tiles(&mut self, on: &OnDda, wanted: &[Vec<Term>], pace: &Pace) -> Option<Pace> {
        let lens = self.bounding_box(on);
        let whole = Some(Pace { excerpt: None, ..pace.clone() })
            .filter(|whole| pace.excerpt.is_some() && whole.stored(&lens) <= MOST_STORED);
        let stored = pace.kept.map(|_| whole.as_ref().unwrap_or(pace).stored(&lens))?;
        self.lean(on, wanted, self.as_quick(on, pace), stored / 2).or(whole)
    }

    fn clocks(&self, on: &OnDda) -> Vec<Clock> {
        let lens = self.bounding_box(on);
        clocks(&lens).into_iter().filter(|clock| !(self.can_list(on) && clock.is_sparse(&lens))).collect()
    }

    /// A pace at which later stages read only each lane's last point. Nothing overwrites that, since a lane writes
    /// only at turns where it has a point, so a request for it may wait for any time too.
    fn lean(
        &mut self,
        on: &OnDda,
        wanted: &[Vec<Term>],
        clocks: Vec<Clock>,
        most_stored: usize,
    ) -> Option<Pace> {
        let lens = self.bounding_box(on);
        clocks.into_iter().find_map(|clock| {
            let mut pace = Pace { clock, wait: 1, kept: None, excerpt: None };
            let is_last = |point: &Vec<Term>| {
                let is_followed = is_followed(&mut self.schedule.terms, on, point, &pace.clock);
                self.prover.never(&self.schedule.terms, Term::TRUE, is_followed)
            };
            (pace.stored(&lens) <= most_stored && wanted.iter().all(is_last)).then_some(())?;
            let perishes = is_followed(&mut self.schedule.terms, on, &on.target, &pace.clock);
            pace.wait = self.longest_wait(on, &pace.clock, perishes)?;
            (pace.stored(&lens) <= most_stored).then(|| Pace { clock: self.trimmed(on, pace.clock), ..pace })
        })
    }

    /// The most turns between a point and one that it requests, among the requests that `count`, if the clock
    /// suits any embedding and every request is proved to be earlier.
    fn longest_wait(&mut self, on: &OnDda, clock: &Clock, count: Term) -> Option<i64> {
        self.follows_embedding(on, &clock.weights, &clock.timed).then_some(())?;
        let (is_last_chance, terms) = (!self.can_list(on), &mut self.schedule.terms);
        let gaps = on.coords.iter().zip(&on.target);
        let gaps = gaps.map(|(coord, &target)| terms.binary(BinOp::Sub, coord.var, target)).collect_vec();
        let wait = weighted(terms, &gaps, &clock.weights);
        let (care, too_soon) = (terms.and(on.exists, on.guard), terms.binary_with(BinOp::Lt, wait, 1));
        if !self.prover.never(terms, care, too_soon) {
            return (is_last_chance && self.prover.never_at_any_shift(terms, care, too_soon))
                .then(|| clock.turns() - 1);
        }
        let care = terms.and(care, count);
        let waits = self.prover.values(terms, care, &[wait], 16);
        Some(waits.map_or(clock.turns() - 1, |waits| waits.last().map_or(0, |longest| longest[0])))
    }
}

/// Whether some new variables name a later point in the lane of `point`.
fn is_followed(terms: &mut Terms, on: &OnDda, point: &[Term], clock: &Clock) -> Term {
    let of_other = |(var, &own, &is_timed)| match is_timed {
        true => terms.variable("other", Ty::I64, terms.range(var)),
        false => own,
    };
    let other = izip!(on.vars(), point, &clock.timed).map(of_other).collect_vec();
    let exists = terms.substitute(&[on.exists], &on.bindings(&other))[0];
    let weights = pick(&clock.timed, true, &clock.weights);
    let [own_time, other_time] =
        [point, &other].map(|at| weighted(terms, &pick(&clock.timed, true, at), &weights));
    let is_later = terms.binary(BinOp::Lt, own_time, other_time);
    terms.and(exists, is_later)
}

/// A point's coordinates, each counted from its least value.
pub(super) fn offsets(terms: &mut Terms, on: &OnDda, point: &[Term]) -> Vec<Term> {
    let from_least = |(coord, &value): (&Coord, _)| {
        terms.binary_with(BinOp::Sub, value, terms.range(coord.var).min as i64)
    };
    on.coords.iter().zip(point).map(from_least).collect()
}
