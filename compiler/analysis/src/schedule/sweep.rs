//! Finds one step that is repeated, with a linear function of the coordinates as its clock.
//!
//! In an edit-distance table, `(i, j)` requests `(i - 1, j)`, `(i, j - 1)` and `(i - 1, j - 1)`. The
//! clock `i + j` falls by 1 or 2 along each, so a turn computes one antidiagonal, with `j` as its lanes,
//! and three of them are all that need be kept.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::band::LONG_ROW;
use super::chart::Chart;
use super::layers::pick;
use super::pace::{Pace, offsets};
use super::stencil::Frame;
use super::store::{Store, clamp};
use super::{Class, Points, Result, Run, Scheduler, Step, Sweep};
use crate::instance::{Axis, OnDda, Sink, check_lanes};
use crate::term::{StepId, Term, Terms};

/// A stencil's idle lanes cost so little that a box must shrink so many times to make up for its loss.
const WORTH_A_STENCIL: usize = 64;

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

impl Scheduler {
    pub(super) fn sweep(&mut self, on: &OnDda, wanted: &[Vec<Term>]) -> Result<Option<Store>> {
        let Some((chart, saving)) = on.placement.is_none().then(|| self.shear(on)).flatten() else {
            return self.sweep_box(on, wanted);
        };
        let (sheared, moved) = chart.apply(&mut self.schedule.terms, on, wanted);
        let Some(store) = self.sweep(&sheared, &moved)? else { return self.sweep_box(on, wanted) };
        if saving < WORTH_A_STENCIL && !self.is_stencil(&store) {
            let general = self.schedule.steps.split_off(store.step.0);
            if let Some(stencil) = self.sweep_box(on, wanted)?.and_then(|store| self.kept_if_stencil(store)) {
                return Ok(Some(stencil));
            }
            self.schedule.steps.extend(general);
        }
        Ok(Some(store.read_through(&mut self.schedule.terms, &chart, on)))
    }

    /// A sweep over the box round the coordinates as they are.
    fn sweep_box(&mut self, on: &OnDda, wanted: &[Vec<Term>]) -> Result<Option<Store>> {
        let Some(pace) = self.find_pace(on, wanted) else { return Ok(None) };
        if on.placement.is_none()
            && let Some(clock) = self.worth_pairing(on, &pace)
            && let Some(chart) = Chart::paired(&mut self.schedule.terms, on, &clock)
        {
            let (paired, wanted) = chart.apply(&mut self.schedule.terms, on, wanted);
            let store = self.find_pace(&paired, &wanted).map(|pace| self.sweep_at(&paired, &pace));
            if let Some(store) = store.transpose()?.and_then(|store| self.kept_if_stencil(store)) {
                return Ok(Some(store.read_through(&mut self.schedule.terms, &chart, on)));
            }
        }
        let store = self.sweep_at(on, &pace)?;
        if !self.is_stencil(&store)
            && let Some(better) = self.without_tiles(on, wanted, &pace)
        {
            let why_no_stencil = self.schedule.step(store.step).class.clone();
            self.forget_steps(store.step.0);
            let store = self.sweep_at(on, &better)?;
            self.schedule.steps[store.step.0].class = why_no_stencil;
            return Ok(Some(store));
        }
        Ok(Some(store))
    }

    /// Forgets the newest sweep unless it is a stencil.
    fn kept_if_stencil(&mut self, store: Store) -> Option<Store> {
        if self.is_stencil(&store) {
            return Some(store);
        }
        self.forget_steps(store.step.0);
        None
    }

    fn is_stencil(&self, store: &Store) -> bool {
        self.schedule.step(store.step).stencil().is_some()
    }

    fn sweep_at(&mut self, on: &OnDda, pace: &Pace) -> Result<Store> {
        let (lens, vars) = (self.bounding_box(on), on.vars());
        let (clock, turns, depth) = (&pace.clock, pace.clock.turns(), pace.depth());

        let terms = &mut self.schedule.terms;
        let least = vars.iter().map(|&var| terms.range(var).min as i64).collect_vec();
        let own = offsets(terms, on, &vars);
        let own_time = clock.time(terms, &own);
        let mut place =
            [vec![terms.binary_with(BinOp::Rem, own_time, depth)], pick(&clock.timed, false, &own)].concat();
        let mut shape = [vec![depth as usize], pick(&clock.timed, false, &lens)].concat();
        let lanes = pick(&clock.timed, false, &vars).into_iter().zip(&shape[1..]).map(|(var, &len)| {
            let name = terms.name(var).to_owned();
            Axis { var: terms.index(&name, len), len }
        });
        let lanes = lanes.collect_vec();
        if let Some(excerpt) = &pace.excerpt {
            let (in_ring, index) = (terms.flatten(&place, &shape), [&[own_time], &place[1..]].concat());
            (place, shape) = (vec![excerpt.place(terms, &index, in_ring)], vec![excerpt.end()]);
        }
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
        let (weights, timed) = (&clock.weights, &clock.timed);
        let stencil = match pace.kept {
            None => Err("each lane keeps only its last point, where tiles would store too many turns"),
            _ if clock.alternates() => {
                Err("its wavefront is so steep that a lane has a point only at every other turn")
            }
            Some(kept) => {
                let (kept, excerpt) = (kept as u64, pace.excerpt.as_ref());
                self.stencil(
                    on,
                    Frame {
                        step,
                        axes: &axes,
                        turn,
                        kept,
                        excerpt,
                        coords: &coords,
                        valid,
                        weights,
                        timed,
                        skew,
                    },
                )
            }
        };
        match stencil {
            Ok(stencil) => {
                self.schedule.steps[step.0].sweep.as_mut().expect("it is repeated").stencil = Some(stencil)
            }
            Err(why) => self.schedule.steps[step.0].class = Class::General(why),
        }
        Ok(store)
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
        let store = store.filter(|store| self.is_stencil(store));
        if store.is_none() {
            self.schedule.steps.splice(first.., layers);
        } else {
            self.forget_copies(first);
        }
        store
    }

    pub(super) fn add_sweep(&mut self, on: &OnDda, turn: Turn) -> Result<Store> {
        let batch = on.batch_vars();
        let shape = on.batch.iter().map(|axis| axis.len).chain(turn.shape).collect_vec();
        check_lanes(shape.iter().copied(), on.span)?;
        let (step, coords) = (StepId(self.schedule.steps.len()), on.vars());
        let mut store =
            Store { step, coords, place: turn.place, exists: on.exists, leaves: on.leaves.len() - 1 };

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
            .map(|(&var, &value)| (var, clamp(terms, value, terms.range(var))))
            .collect_vec();
        let exists = terms.substitute(&[on.exists], &bindings)[0];
        let exists = terms.and(turn.valid, exists);
        let mut at_turn = |roots: &[Term]| {
            let roots = self.schedule.terms.substitute(roots, &bindings);
            self.schedule.guard_sweep_loads(exists, &roots, None)
        };
        let (leaves, place) = (at_turn(&leaves), [batch.clone(), at_turn(&store.place)].concat());
        let reads = reads.into_iter().map(|read| read.map(|term| at_turn(&[term])[0])).collect();
        let coords = self.schedule.terms.substitute(&on.declared, &bindings);
        self.add_step(Step {
            sweep: Some(Sweep {
                turn: turn.turn,
                runs: turn.runs,
                shape,
                place,
                stencil: None,
                listed: turn.listed,
                charted: on.declared != store.coords,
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
