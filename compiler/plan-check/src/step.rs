//! One lane of one step: what it reads, which point it is, and where it is stored.

use std::cell::{RefCell, RefMut};

use dda_analysis::Schedule;
use dda_analysis::instance::Sink;
use dda_analysis::schedule::{self, Class, Idle, Read};
use dda_analysis::term::{Evaluator, Op, Source, StepId, Term};
use itertools::Itertools;

use crate::memory::{Label, Worker, name};
use crate::{Result, Walk, ensure, finding};

/// A step, with its reads listed.
pub struct Step<'a> {
    step: &'a schedule::Step,
    /// The reads whose place follows from the lane, and the requests among them.
    direct: Vec<Term>,
    requests: Vec<Read>,
    /// The sources of the other reads.
    indirect: Vec<Source>,
    /// Finds a lane's reads and its point.
    reader: RefCell<Evaluator<'a>>,
    /// Finds only its point and where that is stored, which each request for it asks again.
    locator: RefCell<Evaluator<'a>>,
}

/// A point in one row of a batch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Point {
    pub dda: usize,
    pub batch: dda_interp::Point,
    pub coords: dda_interp::Point,
}

/// A value in a register or in shared memory, with all its leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub step: StepId,
    pub lane: u32,
}

/// A read of one lane.
#[derive(Clone, Copy)]
pub struct Access {
    source: Source,
    /// Where it is in memory, and which lane of a step like the reader that is.
    index: u32,
    pub lane: u32,
    /// The bits that it flips in its own lane's number, if it is bit-linear.
    pub mask: Option<u64>,
}

/// The step that a block has at hand, and what a read of it finds.
pub type Near<'n> = Option<(StepId, &'n dyn Fn(Access) -> Option<Held>)>;

impl<'a> Step<'a> {
    pub fn new(schedule: &'a Schedule, id: StepId) -> Self {
        let (step, terms) = (schedule.step(id), &schedule.terms);
        let variables =
            step.axes.iter().map(|axis| axis.var).chain(step.sweep.iter().map(|sweep| sweep.turn));
        let known = |&term: &Term| {
            !terms.reads_data(term) && terms.free(term).iter().all(|var| variables.clone().contains(var))
        };
        let op = |term| terms.node(term).op;
        let is_direct = |&load: &Term| terms.node(load).args.iter().all(known);
        let loads = terms.subterms(&step.leaves).into_iter().filter(|&term| source(op(term)).is_some());
        let (direct, indirect): (Vec<Term>, Vec<Term>) = loads.partition(is_direct);

        // A request whose value was simplified away is not made.
        let mut requests = step.points.iter().flat_map(|points| points.reads.clone()).collect_vec();
        requests.retain(|read| {
            [read.branch, read.guard].iter().all(known)
                && is_direct(&read.load)
                && direct.iter().any(|&load| op(load) == op(read.load))
        });

        let mut roots = step.sweep.iter().flat_map(|sweep| &sweep.place).copied().collect_vec();
        for points in step.points.iter() {
            roots.extend(points.batch.iter().chain(&points.coords).chain([&points.exists]));
        }
        let locator = RefCell::new(Evaluator::new(terms, &roots));
        roots.extend(requests.iter().flat_map(|read| [read.branch, read.guard]));
        let loads = direct.iter().chain(requests.iter().map(|read| &read.load));
        roots.extend(loads.flat_map(|&load| &terms.node(load).args));
        let indirect = indirect.into_iter().filter_map(|load| source(op(load))).collect();
        Step {
            step,
            direct,
            requests,
            indirect,
            reader: RefCell::new(Evaluator::new(terms, &roots)),
            locator,
        }
    }

    /// Whether it reads any lane of a step but its own.
    pub fn looks_across(&self, schedule: &Schedule, read: StepId) -> bool {
        let ops = self.direct.iter().map(|&load| schedule.terms.node(load).op);
        let across = ops.filter(|op| !matches!(op, Op::Lane(_, 0))).filter_map(source);
        across.chain(self.indirect.iter().copied()).any(|source| step_of(source) == Some(read))
    }

    fn at(&self, turn: u32, lane: u32) -> Result<RefMut<'_, Evaluator<'a>>> {
        self.run(self.reader.borrow_mut(), turn, lane)
    }

    fn locate(&self, turn: u32, lane: u32) -> Result<RefMut<'_, Evaluator<'a>>> {
        self.run(self.locator.borrow_mut(), turn, lane)
    }

    fn run<'e>(
        &self,
        mut values: RefMut<'e, Evaluator<'a>>,
        turn: u32,
        lane: u32,
    ) -> Result<RefMut<'e, Evaluator<'a>>> {
        let mut rest = lane as usize;
        for axis in self.step.axes.iter().rev() {
            values.set(axis.var, (rest % axis.len) as i64);
            rest /= axis.len;
        }
        self.step.sweep.iter().for_each(|sweep| values.set(sweep.turn, turn.into()));
        values.run().ok_or_else(|| finding!(TooLarge, "the loops in a step take too long to check"))?;
        Ok(values)
    }

    pub fn point_at(&self, turn: u32, lane: u32) -> Result<Option<Point>> {
        Ok(self.point(&*self.locate(turn, lane)?))
    }

    fn point(&self, values: &Evaluator) -> Option<Point> {
        let points = self.step.points.as_ref().filter(|points| values.bits(points.exists) == 1)?;
        let ints = |terms: &[Term]| terms.iter().map(|&term| values.int(term)).collect();
        Some(Point { dda: points.dda, batch: ints(&points.batch), coords: ints(&points.coords) })
    }
}

impl Walk<'_> {
    /// Makes the reads of a lane, and gives its value.
    pub(crate) fn compute(&mut self, id: StepId, lane: u32, worker: &Worker, near: Near) -> Result<Held> {
        let done = &mut self.computed.get_mut(&id).expect("the step is the kernel's")[lane as usize];
        ensure!(!std::mem::replace(done, true), Coverage, "lane {lane} of step {} is computed twice", id.0);
        let step = &self.steps[&id];
        let values = step.at(self.turn, lane)?;
        let point = step.point(&values);
        if (step.step.points.is_some() && point.is_none()) || step.step.position(lane as usize).is_none() {
            return Ok(Held { step: id, lane });
        }
        let mut accesses =
            step.direct.iter().filter_map(|&load| self.access(id, load, lane, &values)).collect_vec();
        if let Class::Exchange(exchange) = step.step.class {
            let source = Source::Step { step: exchange.source, leaf: 0 };
            let partner = self.across(id, source, lane, exchange.mask);
            let of_data = accesses.iter().filter(|access| !matches!(access.source, Source::Table(_)));
            let masks = of_data.map(|access| access.mask).sorted().dedup();
            ensure!(
                masks.eq([Some(0)].into_iter().chain(partner.map(|partner| partner.mask))),
                WrongValue,
                "step {} compares other lanes than it reads",
                id.0
            );
            let keeps_greater =
                ((exchange.greater & u64::from(lane)).count_ones() % 2 == 1) != exchange.inverted;
            ensure!(
                partner.is_some()
                    || exchange.idle == Some(if keeps_greater { Idle::First } else { Idle::Last }),
                Complement,
                "in step {}, lane {lane} could lose its key to an idle lane",
                id.0
            );
            accesses.extend(partner);
        }
        let requests = step.requests.iter().filter(|read| values.bits(read.guard) == 1);
        let requests = requests
            .map(|read| (values.int(read.branch), self.access(id, read.load, lane, &values)))
            .collect_vec();
        drop(values);

        for access in accesses {
            self.fetch(access, worker, near)?;
            self.checked.reads += 1;
        }
        for &source in &step.indirect {
            let at_hand = near.is_some_and(|(step, _)| Some(step) == step_of(source));
            if !at_hand && !self.is_swept(source) {
                self.memory.pin(source)?;
            }
            self.checked.indirect += 1;
        }
        if let Some(point) = point {
            for (branch, access) in requests {
                let found = access.map(|access| self.fetch(access, worker, near)).transpose()?;
                self.confirm(&point, branch, found)?;
            }
            if step.step.points.as_ref().is_some_and(|points| points.copy_of.is_none()) {
                self.count(point)?;
            }
        }
        Ok(Held { step: id, lane })
    }

    /// Confirms the requests of a stencil's point that no tap serves, as they go to an earlier step.
    pub(crate) fn confirm_untapped(
        &mut self,
        id: StepId,
        point: &Point,
        lane: u32,
        worker: &Worker,
    ) -> Result<()> {
        let (step, terms) = (&self.steps[&id], &self.schedule.terms);
        for read in
            step.requests.iter().filter(|read| source(terms.node(read.load).op).and_then(step_of) != Some(id))
        {
            let values = step.at(self.turn, lane)?;
            if values.bits(read.guard) == 1 {
                let found =
                    self.access(id, read.load, lane, &values).map(|access| self.fetch(access, worker, None));
                self.confirm(point, values.int(read.branch), found.transpose()?)?;
            }
        }
        Ok(())
    }

    /// The lanes of other steps that a lane reads.
    pub(crate) fn lanes_read(&self, id: StepId, lane: u32) -> Result<Vec<u32>> {
        let step = &self.steps[&id];
        let values = step.at(self.turn, lane)?;
        let accesses = step.direct.iter().filter_map(|&load| self.access(id, load, lane, &values));
        Ok(accesses.filter(|access| step_of(access.source).is_some()).map(|access| access.index).collect())
    }

    /// Loads each leaf of a lane of a stored step.
    pub(crate) fn load(&mut self, step: StepId, lane: u32, worker: &Worker) -> Result<Held> {
        for leaf in 0..self.schedule.step(step).leaves.len() {
            let source = Source::Step { step, leaf };
            self.across(step, source, lane, 0).map(|access| self.fetch(access, worker, None)).transpose()?;
        }
        Ok(Held { step, lane })
    }

    /// Stores what is held in the place of `lane`.
    pub(crate) fn store(&mut self, held: Held, lane: u32, worker: &Worker) -> Result<()> {
        let step = self.schedule.step(held.step);
        let index = match &step.sweep {
            _ if step.sink == Sink::Raise => return Ok(()),
            None => match step.position(lane as usize) {
                Some(index) => index as u32,
                None => return Ok(()),
            },
            Some(sweep) => {
                let listed = &self.steps[&held.step];
                let values = listed.locate(self.turn, lane)?;
                if listed.point(&values).is_none() {
                    return Ok(());
                }
                position(&sweep.place, &sweep.shape, &values)
                    .ok_or_else(|| finding!(Malformed, "lane {lane} is stored outside its array"))?
            }
        };
        (0..step.leaves.len()).try_for_each(|leaf| {
            let source = Source::Step { step: held.step, leaf };
            self.memory.write(Label { source, turn: self.turn, lane: held.lane }, index, worker)
        })
    }

    /// Where a load reads, unless its value is unspecified.
    pub(crate) fn access(&self, reader: StepId, load: Term, lane: u32, values: &Evaluator) -> Option<Access> {
        let node = self.schedule.terms.node(load);
        match node.op {
            Op::Lane(source, mask) => self.across(reader, source, lane, mask),
            Op::Load(source) if values.bits(node.args[0]) == 1 => {
                let index = position(&node.args[1..], &self.schedule.shape(source), values)?;
                Some(Access { source, index, lane: index, mask: None })
            }
            _ => None,
        }
    }

    /// A bit-linear read, unless it is of an idle lane.
    fn across(&self, reader: StepId, source: Source, lane: u32, mask: u64) -> Option<Access> {
        let lane = lane ^ mask as u32;
        Some(Access {
            source,
            index: self.schedule.step(reader).position(lane as usize)? as u32,
            lane,
            mask: Some(mask),
        })
    }

    pub(crate) fn fetch(&mut self, access: Access, worker: &Worker, near: Near) -> Result<Label> {
        let Access { source, index, .. } = access;
        let found = match near.filter(|&(step, _)| Some(step) == step_of(source)) {
            Some((step, find)) => {
                let held = find(access).filter(|held| held.step == step);
                let held = held.ok_or_else(|| {
                    finding!(WrongValue, "lane {index} of step {} is read where it is not at hand", step.0)
                })?;
                Label { source, turn: 0, lane: held.lane }
            }
            None => self.memory.read(source, index, worker)?,
        };
        ensure!(
            self.memory.belongs_at(found, index) || self.is_swept(source),
            WrongValue,
            "a read of lane {index} of {} finds lane {}",
            name(source),
            found.lane
        );
        Ok(found)
    }

    /// Checks what a request found against the interpreter.
    pub(crate) fn confirm(&mut self, point: &Point, branch: i64, found: Option<Label>) -> Result<()> {
        let graph = &self.graphs[point.dda];
        // Where the request itself is an error, its value is never used.
        let Ok(wanted) = graph.request(&point.coords, branch) else { return Ok(()) };
        let found = match found.and_then(|label| Some((self.steps.get(&step_of(label.source)?)?, label))) {
            Some((step, label)) => step.point_at(label.turn, label.lane)?,
            None => None,
        };
        let wanted = wanted.map(|coords| Point { coords, ..point.clone() });
        let show = |point: &Option<Point>| point.as_ref().map_or("no point".into(), |point| self.show(point));
        ensure!(
            wanted.is_some() && found == wanted,
            WrongPoint,
            "on branch {branch}, {} requests {} and finds {}",
            self.show(point),
            show(&wanted),
            show(&found)
        );
        self.checked.requests += 1;
        Ok(())
    }

    pub(crate) fn count(&mut self, point: Point) -> Result<()> {
        let outside = self.graphs[point.dda].contains(&point.coords) == Ok(false);
        ensure!(!outside, Coverage, "{} is computed, and is no point", self.show(&point));
        ensure!(self.points.insert(point.clone()), Coverage, "{} is computed twice", self.show(&point));
        self.checked.points += 1;
        Ok(())
    }

    /// Whether a source's elements are placed by their points rather than by their lanes.
    fn is_swept(&self, source: Source) -> bool {
        step_of(source).is_some_and(|step| self.schedule.step(step).sweep.is_some())
    }

    fn show(&self, point: &Point) -> String {
        let row = if point.batch.is_empty() { String::new() } else { format!(" of row {:?}", point.batch) };
        self.graphs[point.dda].show(&point.coords) + &row
    }
}

fn source(op: Op) -> Option<Source> {
    if let Op::Load(source) | Op::Lane(source, _) = op { Some(source) } else { None }
}

fn step_of(source: Source) -> Option<StepId> {
    if let Source::Step { step, .. } = source { Some(step) } else { None }
}

/// The row-major position of an index that is in range.
pub fn position(index: &[Term], shape: &[usize], values: &Evaluator) -> Option<u32> {
    index.iter().zip(shape).try_fold(0, |position, (&coord, &len)| {
        let coord = usize::try_from(values.int(coord)).ok().filter(|&coord| coord < len)?;
        Some(position * len as u32 + coord as u32)
    })
}
