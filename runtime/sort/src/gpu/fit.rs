//! Chooses the size of a batch, to fit the memory of the GPUs.

use dda_abi::RunError;

use super::sort::BatchSort;
use super::{Compiler, Design};
use crate::{Pipeline, Settings, Task};

/// Kernels count keys in 32 bits.
const MOST_KEYS: usize = 1 << 31;

pub struct Fitter<'f, C> {
    task: Task,
    settings: &'f Settings,
    compiler: &'f C,
    devices: usize,
    /// The bytes that may be allocated on each.
    budget: usize,
    /// The keys that one batch could usefully hold.
    all: usize,
    /// Those that it may hold.
    most: usize,
}

type Built<C> = (BatchSort, <C as Compiler>::Code);

impl<'f, C: Compiler> Fitter<'f, C> {
    pub fn new(task: Task, settings: &'f Settings, compiler: &'f C) -> Result<Self, C::Error> {
        let free = compiler.free_memory()?;
        // The driver rounds allocations up, and needs some memory of its own.
        let usable = free.iter().map(|free| free - free / 16).min().unwrap_or(0);
        let budget = usable.min(settings.device_memory.unwrap_or(u64::MAX)) as usize;
        let all = if Design::takes_rows(task, settings) { task.len * task.rows } else { task.len }.max(1);
        let most = settings.batch.map_or(MOST_KEYS, usize::from).min(MOST_KEYS).min(all);
        Ok(Fitter { task, settings, compiler, devices: free.len(), budget, all, most })
    }

    /// The sort of all the keys at once, if the pipeline is to be one of those.
    pub fn one_batch(&self) -> Result<Option<Built<C>>, C::Error> {
        let Fitter { all, most, budget, .. } = *self;
        match self.settings.pipeline {
            Pipeline::Bline if all > most => Err(RunError::Failed(format!(
                "bline sorts one batch of up to {most} keys, and is given {all}"
            ))
            .into()),
            Pipeline::Bline => match self.build(all)? {
                (sort, _) if sort.bytes() > budget => Err(self.lack(sort.bytes())),
                built => Ok(Some(built)),
            },
            Pipeline::Auto
                if self.devices == 1 && all == most && all * self.task.order.bytes() <= budget / 2 =>
            {
                Ok(Some(self.build(all)?).filter(|(sort, _)| sort.bytes() <= budget))
            }
            _ => Ok(None),
        }
    }

    /// The sort of the largest batch that leaves no lane idle, and of which a GPU has room for `streams`.
    pub fn many_batches(&self, streams: usize) -> Result<Built<C>, C::Error> {
        let (room, share) = (self.budget / streams, self.all.div_ceil(streams * self.devices));
        let wanted = match self.settings.pipeline {
            _ if self.settings.batch.is_some() => self.most,
            _ if self.task.rows > 1 => share.max(self.task.len),
            // Parting by range leaves room in a batch for the error of its sample.
            Pipeline::Auto | Pipeline::Ranges => share + share / 6,
            _ => share,
        };
        // A batch of one key would leave all the sorting to the host.
        let least = self.most.min(2);
        let mut batch = wanted.min(self.most).min(room / 2 / self.task.order.bytes()).max(least);
        loop {
            let (sort, code) = self.build(batch)?;
            match sort.bytes() {
                bytes if bytes <= room => return Ok((sort, code)),
                bytes if batch == least => return Err(self.lack(bytes * streams)),
                bytes => batch = ((batch as f64 * 0.98 * room as f64 / bytes as f64) as usize).max(least),
            }
        }
    }

    fn build(&self, batch: usize) -> Result<Built<C>, C::Error> {
        let design = Design::choose(self.task, batch, self.settings, |keys| self.compiler.row(keys))?;
        let (plan, code) = self.compiler.build(&design)?;
        Ok((BatchSort::new(design, plan, batch, self.settings.seed), code))
    }

    fn lack(&self, needed: usize) -> C::Error {
        RunError::DeviceMemory { needed: needed as u64, free: self.budget as u64 }.into()
    }
}
