//! Kernels that run many turns of a repeated step on tiles with halos.
//!
//! Each place of a tile holds the labels of its last turns, or none once its value has been spoiled by a
//! read from outside the tile. Every lane of a core must end each turn with its label.

use dda_analysis::schedule::{Stencil, Step};
use dda_analysis::term::{Evaluator, Op, Source, StepId, Term};
use dda_plan::{Kernel, Known, Trapezoid, Turn};
use itertools::Itertools;

use crate::memory::{Label, Worker};
use crate::step::{Held, Point};
use crate::{Result, Walk, ensure, finding};

/// A repeated step under a plan.
struct Swept<'a> {
    id: StepId,
    step: &'a Step,
    stencil: &'a Stencil,
    plan: &'a Trapezoid,
    turn: Term,
    /// Its loads of other arrays, whose places follow from the lane and the turn.
    loads: Vec<Term>,
    values: Evaluator<'a>,
}

/// The lane that each place of a tile has the value of, if it has a right one.
type Plane = Vec<Option<u32>>;

impl Walk<'_> {
    pub(crate) fn shifted_kernel(&mut self, kernel: &Kernel, plan: &Trapezoid) -> Result<()> {
        let (terms, id) = (&self.schedule.terms, kernel.steps[0]);
        let step = self.schedule.step(id);
        let (Some(sweep), Some(stencil), Some(points)) = (&step.sweep, step.stencil(), &step.points) else {
            return Err(finding!(Malformed, "step {} has no stencil", id.0));
        };
        let (rounds, history) = (plan.rounds, stencil.history as u64);
        let aligned = plan.extents.iter().all(|e| [e.len, e.before, e.core].iter().all(|n| n % e.patch == 0));
        ensure!(
            aligned && plan.extents.len() == step.axes.len() && kernel.steps.len() <= 2,
            Malformed,
            "its tile is not made of whole patches of the step's axes"
        );
        ensure!(!self.gpu || plan.patches() <= kernel.block as usize, Malformed, "it has too few threads");
        ensure!(
            rounds.turns(rounds.count() - 1).end == sweep.turns(),
            Coverage,
            "its rounds are not all the turns"
        );
        let alike = stencil.periodic && rounds.period % stencil.period == 0 && rounds.opening >= history;
        ensure!(
            !plan.watched || alike && stencil.kept <= history,
            Malformed,
            "it may skip rounds that differ, or whose values are read"
        );

        let direct = |term: &Term| terms.node(*term).args.iter().all(|&arg| !terms.reads_data(arg));
        let is_load =
            |term: &Term| matches!(terms.node(*term).op, Op::Load(_)) && stencil.find(*term).is_none();
        let loads = terms.subterms(&stencil.leaves).into_iter().filter(is_load).filter(direct).collect_vec();
        let facts = plan
            .turns
            .iter()
            .flatten()
            .flat_map(|turn| turn.interior.iter().map(|(_, known)| known).chain([&turn.anywhere]));
        let roots = (facts.flat_map(|known| &known.facts).flat_map(|facts| facts.keys().copied()))
            .chain(
                plan.turns
                    .iter()
                    .flatten()
                    .flat_map(|case| case.when.iter().map(|&(condition, _)| condition)),
            )
            .chain(stencil.reads.iter().flat_map(|read| [read.branch, read.guard]))
            .chain(loads.iter().flat_map(|&load| terms.node(load).args.clone()))
            .chain(points.coords.iter().chain([&stencil.exists]).copied())
            .filter(|&term| !terms.reads_data(term));
        let values = Evaluator::new(terms, &roots.collect_vec());
        let mut swept = Swept { id, step, stencil, plan, turn: sweep.turn, loads, values };

        let launches = match plan.is_resident() {
            true => std::iter::once(0..sweep.turns()).collect_vec(),
            false => (0..rounds.count()).map(|round| rounds.turns(round)).collect(),
        };
        for turns in launches {
            self.memory.begin_launch();
            self.computed =
                kernel.steps.iter().map(|&step| (step, vec![false; swept.step.lanes()])).collect();
            for tile in plan.extents.iter().map(|extent| 0..extent.count).multi_cartesian_product() {
                self.trapezoid(kernel, &mut swept, &tile, turns.clone())?;
            }
            let missed = self.computed[&id].iter().position(|&done| !done);
            missed.map_or(Ok(()), |lane| Err(finding!(Coverage, "lane {lane} is in no tile's core")))?;
        }
        Ok(())
    }

    fn trapezoid(
        &mut self,
        kernel: &Kernel,
        swept: &mut Swept,
        tile: &[usize],
        turns: std::ops::Range<u64>,
    ) -> Result<()> {
        let Swept { id, step, stencil, plan, .. } = *swept;
        let places = plan.extents.iter().map(|extent| 0..extent.len).multi_cartesian_product().collect_vec();
        let lanes = places.iter().map(|place| swept.lane(tile, place)).collect_vec();
        let loaded: Plane =
            lanes.iter().map(|lane| lane.filter(|_| turns.start > 0).map(|(lane, _)| lane)).collect();
        let mut planes = vec![loaded; stencil.history];
        let last = step.sweep.as_ref().map_or(0, |sweep| sweep.turns() - 1);
        for turn in turns.clone() {
            self.turn = turn as u32;
            let mut plane = vec![None; places.len()];
            for (number, (place, lane)) in places.iter().zip(&lanes).enumerate() {
                let Some((lane, in_core)) = *lane else { continue };
                let point = swept.point(turn, lane, place)?;
                let worker = Worker { thread: lane.into(), waiting: 0..0 };
                if let Some(point) = point {
                    let Some(found) = swept.requests(&self.schedule.terms, &planes, place) else {
                        ensure!(!in_core, WrongValue, "at turn {turn}, lane {lane} needs a wider halo");
                        continue;
                    };
                    plane[number] = Some(lane);
                    if in_core {
                        self.shifted_point(swept, point, (lane, &worker), found)?;
                    }
                }
                if in_core && turn == turns.start {
                    let done = &mut self.computed.get_mut(&id).expect("it is the kernel's")[lane as usize];
                    ensure!(!std::mem::replace(done, true), Coverage, "lane {lane} is in two cores");
                }
                let (held, worker) =
                    (Held { step: id, lane }, Worker { waiting: worker.thread..worker.thread + 1, ..worker });
                match kernel.result() {
                    result if result == id && in_core && swept.is_kept(turn, lane) => {
                        self.store(held, lane, &worker)?
                    }
                    result if result != id && in_core && turn == last => {
                        let result = self.compute(result, lane, &worker, Some((id, &|_| Some(held))))?;
                        self.store(result, lane, &worker)?;
                    }
                    _ => {}
                }
            }
            planes.pop();
            planes.insert(0, plane);
        }
        Ok(())
    }

    /// Makes the loads of a point, and checks the lanes that its requests found, so many turns back.
    fn shifted_point(
        &mut self,
        swept: &Swept,
        point: Point,
        (lane, worker): (u32, &Worker),
        found: Vec<(i64, usize, u32)>,
    ) -> Result<()> {
        for &load in &swept.loads {
            if let Some(access) = self.access(swept.id, load, lane, &swept.values) {
                self.fetch(access, worker, None)?;
                self.checked.reads += 1;
            }
        }
        for (branch, back, lane) in found {
            let source = Source::Step { step: swept.id, leaf: 0 };
            self.confirm(&point, branch, Some(Label { source, turn: self.turn - back as u32, lane }))?;
        }
        self.confirm_untapped(swept.id, &point, lane, worker)?;
        self.count(point)
    }
}

impl Swept<'_> {
    /// The lane at a place of a tile, if there is one, and whether it is in the core.
    fn lane(&self, tile: &[usize], place: &[usize]) -> Option<(u32, bool)> {
        let mut axes =
            itertools::izip!(tile, place, &self.plan.extents, &self.step.axes, &self.stencil.reach);
        axes.try_fold((0, true), |(lane, in_core), (tile, &i, extent, axis, reach)| {
            let (index, len) = ((tile * extent.core + i) as i64 - extent.before as i64, axis.len as i64);
            let in_row = (0..len).contains(&index);
            let in_core = in_core && in_row && (extent.before..extent.before + extent.core).contains(&i);
            (in_row || reach.ring).then(|| (lane * len as u32 + index.rem_euclid(len) as u32, in_core))
        })
    }

    fn index(&self, lane: u32) -> Vec<i64> {
        let (mut rest, mut index) = (lane as usize, Vec::new());
        for axis in self.step.axes.iter().rev() {
            index.insert(0, (rest % axis.len) as i64);
            rest /= axis.len;
        }
        index
    }

    /// Whether the kernel stores a lane at this turn.
    fn is_kept(&self, turn: u64, lane: u32) -> bool {
        match &self.stencil.excerpt {
            Some(excerpt) => {
                excerpt.contains(&[&[turn as i64], &self.index(lane)[self.stencil.batch..]].concat())
            }
            None => self.step.turns() - turn <= self.stencil.kept,
        }
    }

    /// Evaluates a lane's terms, checks what the plan claims of them, and gives its point.
    fn point(&mut self, turn: u64, lane: u32, place: &[usize]) -> Result<Option<Point>> {
        let index = self.index(lane);
        self.step.axes.iter().zip(&index).for_each(|(axis, &at)| self.values.set(axis.var, at));
        self.values.set(self.turn, turn as i64);
        self.values.run().ok_or_else(|| finding!(TooLarge, "the loops in a step take too long to check"))?;
        let Some(points) = self.step.points.as_ref().filter(|_| self.values.bits(self.stencil.exists) == 1)
        else {
            return Ok(None);
        };

        let rounds = self.plan.rounds;
        let kind =
            turn.checked_sub(rounds.opening).map_or(turn, |steady| rounds.opening + steady % rounds.period);
        let applies =
            |case: &&Turn| case.when.iter().all(|&(term, holds)| self.values.bits(term) == u64::from(holds));
        let cases = self.plan.turns.get(kind as usize).into_iter().flatten().filter(applies);
        let kind =
            cases.exactly_one().map_err(|_| finding!(Malformed, "turn {turn} is not of just one case"))?;
        let within = |margins: &[i64]| {
            self.stencil.bounds.iter().zip(margins).all(|(bound, margin)| {
                let sum =
                    bound.turn * turn as i64 + bound.axes.iter().zip(&index).map(|(a, i)| a * i).sum::<i64>();
                (bound.least + margin..=bound.most - margin).contains(&sum)
            })
        };
        ensure!(
            within(&vec![0; self.stencil.bounds.len()]),
            Coverage,
            "lane {lane} has a point past a bound"
        );
        let holds = |known: &Known, at: &[usize]| {
            known.at(at).iter().all(|(&term, &fact)| self.values.bits(term) == u64::from(fact))
        };
        let own = index.iter().map(|&i| i as usize).collect_vec();
        let inside = kind.interior.iter().all(|(margins, known)| !within(margins) || holds(known, &own));
        ensure!(
            holds(&kind.anywhere, place) && inside,
            WrongValue,
            "a fact is false of lane {lane} at turn {turn}"
        );
        let coords = points.coords.iter().map(|&coord| self.values.int(coord)).collect();
        Ok(Some(Point {
            dda: points.dda,
            batch: index[..points.batch.len()].iter().copied().collect(),
            coords,
        }))
    }

    /// The branch, the turns back and the lane of each request that no data decides. `None` if one finds
    /// no right value.
    fn requests(
        &self,
        terms: &dda_analysis::term::Terms,
        planes: &[Plane],
        place: &[usize],
    ) -> Option<Vec<(i64, usize, u32)>> {
        let made = self.stencil.reads.iter().filter(|read| {
            !terms.reads_data(read.branch)
                && !terms.reads_data(read.guard)
                && self.values.bits(read.guard) == 1
        });
        let found = made.map(|read| {
            let tap = self.stencil.find(read.load)?;
            let number = itertools::izip!(place, &tap.offsets, &self.plan.extents).try_fold(
                0,
                |flat, (i, &offset, extent)| {
                    Some(
                        flat * extent.len
                            + i.checked_add_signed(offset as isize).filter(|&i| i < extent.len)?,
                    )
                },
            )?;
            Some((self.values.int(read.branch), tap.back, planes[tap.back - 1][number]?))
        });
        found.collect()
    }
}
