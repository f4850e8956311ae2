//! Sorts one array of any size, with a compiled network as the base case.
//!
//! A network does n log² n work, so it wins on short rows and loses on long ones. A [`Sorter`] divides
//! the array, by merging or by partitioning, until the pieces are short, and hands them in batches to a
//! network. What does not fit on a GPU passes through it a batch at a time.
//!
//! The machine code comes from outside, through [`cpu::Compiler`] and [`gpu::Compiler`].

#[macro_use]
mod order;

mod check;
pub mod cpu;
pub mod gpu;
mod keys;
mod pairs;
mod report;
mod settings;
mod vector;

pub use order::{Code, Order};
pub use pairs::Permutation;
pub use report::{Stats, Watcher};
pub use settings::{Method, Pipeline, Settings};

use std::time::Instant;

use dda_abi::RunError;
use rayon::ThreadPool;

use cpu::Host;
use keys::Keys;
use report::Progress;

/// What a sorter is made for.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub order: Order,
    /// The most keys to put in order. A longer array must be whole rows of so many, which are each sorted.
    pub len: usize,
    /// The rows to expect.
    pub rows: usize,
    /// The threads of the host.
    pub threads: usize,
    /// The widest vectors that the host may use, if it has them.
    pub vector_bytes: usize,
}

/// Sorts arrays of one type, any number of times. It holds code and threads, but no data.
pub struct Sorter {
    task: Task,
    checked: bool,
    pool: ThreadPool,
    engine: Engine,
}

enum Engine {
    Cpu(cpu::Engine),
    Gpu(Box<gpu::Engine>),
}

impl Sorter {
    pub fn on_cpu<C: cpu::Compiler>(
        task: Task,
        settings: &Settings,
        compiler: &C,
    ) -> Result<Sorter, C::Error> {
        Ok(Sorter::new(task, settings, Engine::Cpu(cpu::Engine::new(task, settings, compiler)?))?)
    }

    pub fn on_gpus<C: gpu::Compiler>(
        task: Task,
        settings: &Settings,
        compiler: &C,
    ) -> Result<Sorter, C::Error> {
        Ok(Sorter::new(task, settings, Engine::Gpu(Box::new(gpu::Engine::new(task, settings, compiler)?)))?)
    }

    fn new(task: Task, settings: &Settings, engine: Engine) -> Result<Sorter, RunError> {
        Ok(Sorter { task, checked: settings.check, pool: dda_cpu::pool(task.threads)?, engine })
    }

    /// Fills `sorted` with the keys in order. Both are the bytes of arrays, aligned as their elements are.
    pub fn sort(&mut self, keys: &[u8], sorted: &mut [u8], watcher: &dyn Watcher) -> Result<Stats, RunError> {
        self.task.order.count(keys)?;
        expect_bytes(keys.len(), sorted)?;
        self.run(Keys { source: Some(keys), place: sorted }, watcher)
    }

    pub fn sort_in_place(&mut self, keys: &mut [u8], watcher: &dyn Watcher) -> Result<Stats, RunError> {
        self.run(Keys { source: None, place: keys }, watcher)
    }

    /// Merges sorted runs, on the host's threads.
    pub fn merge(&self, runs: &[&[u8]], merged: &mut [u8]) -> Result<(), RunError> {
        let order = self.task.order;
        runs.iter().chain([&&*merged]).try_for_each(|run| order.count(run).map(drop))?;
        expect_bytes(runs.iter().map(|run| run.len()).sum(), merged)?;
        self.pool.install(|| Host::new(self.task).merge(runs, merged, Progress::NONE));
        Ok(())
    }

    fn run(&self, mut keys: Keys, watcher: &dyn Watcher) -> Result<Stats, RunError> {
        let Sorter { task, pool, .. } = self;
        let len = task.order.count(keys.place)?;
        if len > task.len && !len.is_multiple_of(task.len) {
            let message =
                format!("this sorts rows of {} keys, or one of fewer, and is given {len}", task.len);
            return Err(RunError::Failed(message));
        }
        if len.min(task.len) <= 1 {
            keys.source.inspect(|source| keys.place.copy_from_slice(source));
            return Ok(Stats::default());
        }
        let digest = self.checked.then(|| pool.install(|| check::digest(task.order, keys.unsorted())));
        let (start, progress) = (Instant::now(), Progress::new(watcher, keys.place.len()));
        let (row, all) = (task.len * task.order.bytes(), keys.place.len());
        let takes_rows = match &self.engine {
            Engine::Cpu(engine) => engine.takes_rows(),
            Engine::Gpu(engine) => engine.takes_rows(),
        };
        let mut parts = keys.borrow().chunks(if takes_rows { all } else { row }).into_iter();
        let mut stats = parts.try_fold(Stats::default(), |stats, keys| {
            let more = match &self.engine {
                Engine::Cpu(engine) => pool.install(|| engine.sort(keys, progress)),
                Engine::Gpu(engine) => engine.sort(keys, pool, progress),
            };
            more.map(|more| stats + more)
        })?;
        stats.total = start.elapsed();
        match digest {
            Some(digest) if !pool.install(|| check::holds(task.order, keys.place, task.len, digest)) => {
                Err(RunError::Failed(
                    "the result is wrong; if the base network does not sort, `dda verify` shows why".into(),
                ))
            }
            _ => Ok(stats),
        }
    }
}

fn expect_bytes(expected: usize, output: &[u8]) -> Result<(), RunError> {
    match output.len() {
        found if found == expected => Ok(()),
        found => Err(RunError::Failed(format!("the output must have {expected} bytes, but has {found}"))),
    }
}
