//! Follows a plan on one rank.
//!
//! Before any data moves, a reduction tells all whether one has failed. So they stop at the same place, and
//! none waits for a message that will not come.

use std::mem::take;
use std::rc::Rc;

use dda_abi::{NO_FAULT, RunError};
use itertools::{Itertools, izip};

use crate::exchange::{Memory, exchange};
use crate::requests::Naming;
use crate::{ColumnId, Fill, Layout, Loan, Op, Overlap, Plan, Pool, Ranks, Reduction, Repeat, Sent};

/// Runs a rank's local code.
pub trait Worker {
    /// Gives the outputs of a task on a part, and the code of its fault or [`NO_FAULT`]. An input that nothing
    /// else has may be overwritten.
    fn compute(
        &mut self,
        task: usize,
        part: usize,
        inputs: Vec<Rc<Loan>>,
        pool: &mut Pool,
    ) -> Result<(Vec<Loan>, u64), RunError>;
}

#[derive(Default)]
pub struct Outcome {
    /// This rank's parts of each of the plan's outputs.
    pub outputs: Vec<Vec<Loan>>,
    pub sent: Sent,
    /// The steps that were left out after a fixed point.
    pub skipped_steps: u64,
}

/// `inputs` has this rank's parts of each of the plan's. It fails on every rank or on none.
pub fn execute(
    plan: &Plan,
    ranks: &Ranks,
    worker: &mut dyn Worker,
    inputs: Vec<Vec<Loan>>,
    pool: &mut Pool,
) -> Result<Outcome, RunError> {
    let last_uses = plan.last_uses();
    let columns = vec![Vec::new(); plan.columns.len()];
    let outcome = Outcome::default();
    let mut rank = Rank {
        plan,
        ranks,
        worker,
        pool,
        columns,
        fault: NO_FAULT,
        failure: None,
        has_sent: false,
        has_changed: true,
        outcome,
    };
    plan.inputs.iter().zip_eq(inputs).for_each(|(&(_, column), parts)| rank.set(column, parts));
    for (now, op) in plan.ops.iter().enumerate() {
        let is_spent = |column: ColumnId| last_uses[column.0] == Some(now);
        rank.follow(op, &is_spent)?;
        op.columns()
            .into_iter()
            .filter(|&column| is_spent(column))
            .for_each(|column| rank.set(column, Vec::new()));
    }
    rank.finish()
}

struct Rank<'a> {
    plan: &'a Plan,
    ranks: &'a Ranks,
    worker: &'a mut dyn Worker,
    pool: &'a mut Pool,
    /// This rank's parts of each column.
    columns: Vec<Vec<Rc<Loan>>>,
    fault: u64,
    /// What the others are yet to be told.
    failure: Option<RunError>,
    has_sent: bool,
    /// Whether a part has been replaced by a different one. While it is set, none is compared.
    has_changed: bool,
    outcome: Outcome,
}

impl Rank<'_> {
    /// `is_spent` says whether nothing after this reads a column.
    fn follow(&mut self, op: &Op, is_spent: &dyn Fn(ColumnId) -> bool) -> Result<(), RunError> {
        let (plan, ranks) = (self.plan, self.ranks);
        let mut sent = 0;
        match op {
            Op::Compute { task, layout, inputs, outputs } => {
                self.attempt(|rank| rank.compute(*task, &plan.layouts[*layout], inputs, outputs, is_spent));
            }
            Op::Exchange(pairs) => {
                for (i, &(from, to)) in pairs.iter().enumerate() {
                    sent += self.fetch(from, to, plan.layout(to))?;
                    if is_spent(from) && pairs[i + 1..].iter().all(|later| later.0 != from) {
                        self.set(from, Vec::new());
                    }
                }
            }
            Op::Slices { task, layout, pairs, outputs } => {
                for (slice, part) in plan.layouts[*layout].parts_of(ranks.rank()).enumerate() {
                    self.slice((*task, part), slice, pairs, outputs)?;
                }
            }
            Op::Halos(columns) => {
                self.agree()?;
                for &column in columns {
                    let overlap = Overlap::new(plan.layout(column), plan.layout(column), Fill::Halos);
                    let parts = self.columns[column.0].iter_mut().map(|part| &mut Rc::make_mut(part)[..]);
                    sent +=
                        exchange(ranks, &overlap, plan.element_bytes(column), Memory::Same(parts.collect()));
                }
            }
            Op::Request { index, pairs } => {
                let targets = pairs.iter().map(|&(_, to)| to).collect_vec();
                izip!(&targets, self.room(&targets)?).for_each(|(&to, parts)| self.set(to, parts));
                sent =
                    self.name(*index, plan.layout(pairs[0].0), pairs, |naming, pairs| naming.request(pairs));
            }
            Op::Supply { index, pairs } => {
                self.agree()?;
                sent =
                    self.name(*index, plan.layout(pairs[0].1), pairs, |naming, pairs| naming.supply(pairs));
            }
            Op::Reserve(columns) => {
                izip!(columns, self.room(columns)?).for_each(|(&column, parts)| self.set(column, parts));
            }
            Op::Repeat(repeat) => self.repeat(repeat)?,
        }
        self.count(sent);
        Ok(())
    }

    /// Ends a round, in which this rank sent so many bytes.
    fn count(&mut self, sent: u64) {
        self.outcome.sent.bytes += sent;
        self.has_sent |= sent > 0;
    }

    /// Gives a column the parts of a layout, which is its own or a slice of that. Returns the bytes sent.
    fn fetch(&mut self, from: ColumnId, to: ColumnId, layout: &Layout) -> Result<u64, RunError> {
        let mut parts = self.room_in(layout, to);
        self.agree()?;
        let memory = Memory::Apart {
            from: self.columns[from.0].iter().map(|part| &part[..]).collect(),
            to: parts.iter_mut().map(|part| &mut part[..]).collect(),
        };
        let overlap = Overlap::new(self.plan.layout(from), layout, Fill::All);
        let sent = exchange(self.ranks, &overlap, self.plan.element_bytes(from), memory);
        self.set(to, parts);
        Ok(sent)
    }

    /// Fetches what one slice reads, and adds its part to each output.
    fn slice(
        &mut self,
        (task, part): (usize, usize),
        slice: usize,
        pairs: &[(ColumnId, ColumnId)],
        outputs: &[ColumnId],
    ) -> Result<(), RunError> {
        let fetch = |&(from, to): &_| self.fetch(from, to, &self.plan.layout(to).slice(slice));
        let sent = pairs.iter().map(fetch).sum::<Result<_, _>>()?;
        self.count(sent);
        self.attempt(|rank| {
            let inputs = pairs.iter().flat_map(|(_, to)| take(&mut rank.columns[to.0])).collect();
            let (made, fault) = rank.worker.compute(task, part, inputs, rank.pool)?;
            rank.fault = rank.fault.min(fault);
            izip!(outputs, made).for_each(|(column, new)| rank.columns[column.0].push(new.into()));
            Ok(())
        });
        Ok(())
    }

    fn compute(
        &mut self,
        task: usize,
        layout: &Layout,
        inputs: &[ColumnId],
        outputs: &[ColumnId],
        is_spent: &dyn Fn(ColumnId) -> bool,
    ) -> Result<(), RunError> {
        let mut given = inputs.iter().map(|column| self.columns[column.0].clone().into_iter()).collect_vec();
        for &column in inputs.iter().filter(|&&column| is_spent(column)).chain(outputs) {
            self.set(column, Vec::new());
        }
        for part in layout.parts_of(self.ranks.rank()) {
            let own = given.iter_mut().filter_map(Iterator::next).collect_vec();
            let replaced =
                |column| inputs.iter().position(|input| input == column).filter(|_| !self.has_changed);
            let olds = outputs.iter().map(|column| Some(own[replaced(column)?].clone())).collect_vec();
            let (made, fault) = self.worker.compute(task, part, own, self.pool)?;
            self.fault = self.fault.min(fault);
            for (&column, new, old) in izip!(outputs, made, olds) {
                self.has_changed =
                    self.has_changed || old.as_ref().is_some_and(|old| !self.same(column, part, old, &new));
                self.pool.release(old);
                self.columns[column.0].push(new.into());
            }
        }
        Ok(())
    }

    fn name(
        &mut self,
        index: ColumnId,
        array: &Layout,
        pairs: &[(ColumnId, ColumnId)],
        how: impl FnOnce(&Naming, &mut [crate::requests::Pair]) -> u64,
    ) -> u64 {
        let mut targets = pairs.iter().map(|(_, to)| take(&mut self.columns[to.0])).collect_vec();
        let each = pairs.iter().zip(&mut targets).map(|(&(from, _), target)| {
            (
                &self.columns[from.0][0][..],
                &mut Rc::make_mut(&mut target[0])[..],
                self.plan.element_bytes(from),
            )
        });
        let (lanes, index) = (self.plan.layout(index), bytemuck::cast_slice(&self.columns[index.0][0]));
        let sent = how(&Naming { ranks: self.ranks, lanes, array, index }, &mut each.collect_vec());
        pairs.iter().zip(targets).for_each(|((_, to), parts)| self.columns[to.0] = parts);
        sent
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<(), RunError> {
        for done in 0..repeat.times {
            if let Some(counter) = repeat.counter {
                let parts = self.plan.layout(counter).parts_of(self.ranks.rank());
                self.attempt(|rank| {
                    let parts = parts.map(|_| rank.pool.copy(&done.to_ne_bytes())).try_collect()?;
                    rank.set(counter, parts);
                    Ok(())
                });
            }
            self.has_changed = repeat.settles.is_none();
            repeat.body.iter().try_for_each(|op| self.follow(op, &|_| false))?;
            let is_settled = |_: &u64| self.ranks.reduce(Reduction::Greatest, self.has_changed.into()) == 0;
            if let Some(steps) = repeat.settles.filter(is_settled) {
                self.outcome.skipped_steps += (repeat.times - done - 1) * steps;
                break;
            }
        }
        Ok(())
    }

    /// Whether two contents of a part agree in all that it owns.
    fn same(&self, column: ColumnId, part: usize, a: &[u8], b: &[u8]) -> bool {
        let (layout, size) = (self.plan.layout(column), self.plan.element_bytes(column));
        let (part, slab) =
            (&layout.parts[part], layout.shape[layout.axis + 1..].iter().product::<usize>() * size);
        let byte = |member: i64| (member - part.held.start) as usize * slab;
        let (row, owned) = ((part.len() * slab).max(1), byte(part.owned.start)..byte(part.owned.end));
        a.chunks(row).zip(b.chunks(row)).all(|(a, b)| a[owned.clone()] == b[owned.clone()])
    }

    /// Memory for this rank's parts of some columns, once all agree that they can go on.
    fn room(&mut self, columns: &[ColumnId]) -> Result<Vec<Vec<Loan>>, RunError> {
        let all = columns.iter().map(|&column| self.room_in(self.plan.layout(column), column)).collect();
        self.agree().map(|()| all)
    }

    /// Memory to replace a column's, for this rank's parts of a layout. After a failure there is none.
    fn room_in(&mut self, layout: &Layout, column: ColumnId) -> Vec<Loan> {
        let (size, mut parts) = (self.plan.element_bytes(column), Vec::new());
        self.set(column, Vec::new());
        self.attempt(|rank| {
            let own = layout.parts_of(rank.ranks.rank());
            parts = own.map(|part| rank.pool.take(layout.part_len(part) * size)).try_collect()?;
            Ok(())
        });
        parts
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), RunError>) {
        if self.failure.is_none() {
            self.failure = work(self).err();
        }
    }

    /// The same reduction counts the round before, if anything was sent in it.
    fn agree(&mut self) -> Result<(), RunError> {
        let news = if self.failure.is_some() { 2 } else { take(&mut self.has_sent).into() };
        match self.ranks.reduce(Reduction::Greatest, news) {
            2 => return self.ranks.agree(self.failure.take().map_or(Ok(()), Err)),
            rounds => self.outcome.sent.rounds += rounds as u64,
        }
        Ok(())
    }

    fn set(&mut self, column: ColumnId, parts: Vec<Loan>) {
        let parts = parts.into_iter().map(Rc::new).collect();
        self.pool.release(std::mem::replace(&mut self.columns[column.0], parts));
    }

    fn finish(mut self) -> Result<Outcome, RunError> {
        self.agree()?;
        // As in one process, the least code is the one that is raised.
        match self.ranks.reduce(Reduction::Least, self.fault.min(i64::MAX as u64) as i64) {
            i64::MAX => {}
            code => return Err(RunError::Fault(code as u64)),
        }
        let parts = |column: &Option<ColumnId>| {
            let parts = column.map_or(Vec::new(), |column| take(&mut self.columns[column.0]));
            parts.into_iter().map(Rc::unwrap_or_clone).collect()
        };
        let outputs = self.plan.outputs.iter().map(parts).collect();
        self.outcome.sent.bytes = self.ranks.reduce(Reduction::Sum, self.outcome.sent.bytes as i64) as u64;
        Ok(Outcome { outputs, ..self.outcome })
    }
}
