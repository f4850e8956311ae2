//! Chooses the batches that a library has plans for.

use dda_library::Planned;
use dda_plan::{KernelReport, Machine};

use super::Build;
use crate::Result;
use crate::error::count;

/// A group of rows has at least so many lanes, which gives a block all that it can use.
const GPU_GROUP: usize = 1 << 15;
const CPU_GROUP: usize = 1 << 12;

/// A CPU lays its vectors across this many rows at most, and only where those are no longer than a group.
const ACROSS_VECTORS: usize = 64;

/// A group has at most so many elements in an array, however few lanes compute on them.
const MOST_ELEMENTS: usize = 1 << 24;

/// With fewer lanes than this, in fewer rows than this, a GPU is not kept busy, and short threads finish sooner.
const BUSY_LANES: usize = 1 << 19;
const BUSY_ROWS: usize = 1 << 9;

impl Build<'_> {
    /// The plans for the batch that was asked for, for groups of rows, and for a lone row.
    pub(super) fn passes(&self) -> Result<Vec<Planned>> {
        let (whole, share) = (self.destination.whole(&self.options), self.destination.share(&self.options));
        let (lone, lanes) = self.pass(1, 1, whole)?;
        let mut passes = Vec::new();
        if self.interface.inputs.iter().any(|input| !input.shared) {
            if let Some(rows @ 2..) = self.batch {
                passes.push(self.pass(rows, rows, whole)?.0);
            }
            let (rows, least) = self.group(lanes);
            if self.batch.is_none_or(|batch| least < batch) {
                let (group, _) = self.pass(rows, least, share)?;
                passes.extend((group.module != lone.module).then_some(group));
            }
        }
        passes.push(lone);
        Ok(passes)
    }

    /// For rows of so many lanes, how many make a group, and the least batch that takes groups.
    fn group(&self, lanes: usize) -> (usize, usize) {
        let lanes = lanes.next_power_of_two();
        let (rows, least) = match self.destination.is_gpu() {
            true => (GPU_GROUP / lanes, (BUSY_LANES / lanes).min(BUSY_ROWS)),
            false if lanes <= CPU_GROUP => ((CPU_GROUP / lanes).max(ACROSS_VECTORS), 0),
            false => (1, 4),
        };
        let shapes =
            self.interface.inputs.iter().chain(&self.interface.outputs).map(|p| p.shape.iter().product());
        let rows = rows.min(MOST_ELEMENTS / shapes.max().unwrap_or(1usize).next_power_of_two()).max(1);
        (rows, least.max(rows).max(2))
    }

    /// With the lanes of its widest step.
    fn pass(&self, rows: usize, least: usize, machine: Machine) -> Result<(Planned, usize)> {
        let crate::lower::Lowered { schedule, compiled, .. } = self.lower(rows, machine, &self.options)?;
        let notes = compiled.report(&schedule).kernels.iter().map(|kernel| note(kernel, rows)).collect();
        let lanes = schedule.order.iter().map(|&id| schedule.step(id).lanes()).max().unwrap_or(1);
        Ok((Planned { rows, least, module: compiled.module, notes }, lanes))
    }
}

fn note(KernelReport { steps, grid, class, phases, cut, .. }: &KernelReport, rows: usize) -> String {
    format!(
        "Runs {} of the class {class}, in {} of the values in registers.\nWhy it starts here: {cut}.\n\
         A group of {} takes {}.",
        count(*steps as u64, "step"),
        count(*phases as u64, "layout"),
        count(rows as u64, "row"),
        count(*grid, "block"),
    )
}
