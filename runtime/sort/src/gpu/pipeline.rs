//! Cuts an array into batches for the GPUs, and puts the sorted batches together.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use dda_abi::RunError;
use rayon::ThreadPool;

use super::Engine;
use crate::keys::{Keys, scratch};
use crate::report::{Progress, timed};
use crate::{Pipeline, Stats};

impl Engine {
    /// Whether [`Engine::sort`] takes many rows at once.
    pub fn takes_rows(&self) -> bool {
        self.sort.batch >= self.len
    }

    pub fn sort(&self, keys: Keys, pool: &ThreadPool, progress: Progress) -> Result<Stats, RunError> {
        let design = &self.sort.design;
        let mut stats = Stats {
            method: design.method(),
            threshold: design.threshold,
            pipeline: Some(self.pipeline),
            devices: self.devices.len(),
            ..Stats::default()
        };
        let (batch, bytes) = (self.sort.batch * design.order.bytes(), keys.place.len());
        if bytes <= batch || self.takes_rows() {
            let whole_rows =
                if self.takes_rows() { batch - batch % (self.len * design.order.bytes()) } else { batch };
            self.pass(keys.chunks(whole_rows), false, pool, progress.in_passes(2), &mut stats, |_, _| ())?;
        } else if self.pipeline == Pipeline::Ranges {
            let (progress, seed) = (progress.in_passes(3), crate::settings::draw(self.sort.seed));
            let part = || pool.install(|| self.host.part_by_range(keys, self.sort.batch, seed, progress));
            let parts =
                timed(&mut stats.partition, part).into_iter().map(|place| Keys { source: None, place });
            self.pass(parts.collect(), false, pool, progress, &mut stats, |_, _| ())?;
        } else {
            let even = bytes.div_ceil(bytes.div_ceil(batch)).next_multiple_of(design.order.bytes());
            self.sort_and_merge(keys, even, pool, progress.in_passes(3), &mut stats)?;
        }
        Ok(stats)
    }

    /// Gathers sorted runs in scratch memory, and merges them into place. The batches of a pair wait for
    /// each other in their part of the place, which is free until then.
    fn sort_and_merge(
        &self,
        mut keys: Keys,
        batch: usize,
        pool: &ThreadPool,
        progress: Progress,
        stats: &mut Stats,
    ) -> Result<(), RunError> {
        let batches = keys.place.len().div_ceil(batch);
        stats.pairs = match (self.pipeline, self.devices.len()) {
            (Pipeline::PipeMerge, 1) => (batches - 1) / 2,
            (Pipeline::PipeMerge, gpus) => batches / (2 * gpus),
            _ => 0,
        };
        let (paired, release) = (2 * stats.pairs, keys.source.is_some());
        let mut memory = scratch(keys.place.len())?;
        let paired_bytes = memory.len().min(paired * batch);
        let (of_pairs, of_others) = memory.split_at_mut(paired_bytes);
        let mut work = keys.borrow().chunks(batch);
        let others = work.split_off(paired).into_iter().zip(of_others.chunks_mut(batch));
        work.extend(others.map(|(keys, run)| keys.bound_for(run)));

        // Threads of its own, or the staging copies would queue behind a merge.
        let merging = dda_cpu::pool(if paired > 0 { pool.current_num_threads() } else { 1 })?;
        let (finished, arrivals) = mpsc::channel::<(usize, &[u8])>();
        let mut pairs: Vec<_> = of_pairs.chunks_mut(2 * batch).map(|run| (None, run)).collect();
        let merge_pairs = move || {
            let mut time = Default::default();
            for (number, sorted) in arrivals {
                let (first, run) = &mut pairs[number / 2];
                if let Some(first) = first.replace(sorted) {
                    timed(&mut time, || {
                        merging.install(|| self.host.merge(&[first, sorted], run, Progress::NONE))
                    });
                }
            }
            time
        };
        stats.merge = thread::scope(|scope| {
            let merger = scope.spawn(merge_pairs);
            let passed = self.pass(work, release, pool, progress, stats, move |number, sorted| {
                if number < paired {
                    // The merger has gone only if it has panicked, which joining it passes on.
                    finished.send((number, sorted)).ok();
                }
            });
            let time = merger.join().unwrap_or_else(|panic| resume_unwind(panic));
            passed.map(|()| time)
        })?;

        let (of_pairs, of_others) = memory.split_at(paired_bytes);
        let runs: Vec<&[u8]> = of_pairs.chunks(2 * batch).chain(of_others.chunks(batch)).collect();
        timed(&mut stats.merge, || pool.install(|| self.host.merge(&runs, keys.place, progress)));
        Ok(())
    }
}
