//! Deals the blocks of each launch to threads.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use dda_abi::{Bytes, CpuKernel, Launch, LaunchPlan, RunError, Slicing, Watch};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::memory;

/// The operations that make it worth waking a thread.
const WORK_PER_THREAD: u64 = 50_000;

/// A thread's share of a launch comes in this many runs of blocks, so that others can relieve a slow one.
const CHUNKS_PER_THREAD: u64 = 64;

/// As much as a main thread has: a long kernel spills many vectors.
const STACK_BYTES: usize = 8 << 20;

pub struct Workers {
    /// `None` if no launch has work for two threads.
    pool: Option<ThreadPool>,
    /// The memory that each thread's blocks work in.
    scratch: Vec<Bytes>,
}

impl Workers {
    pub fn new(plan: &LaunchPlan, threads: usize) -> Result<Workers, RunError> {
        let threads = plan
            .launches
            .iter()
            .map(|launch| useful_threads(launch, launch.grid, threads))
            .max()
            .unwrap_or(1);
        let bytes = plan.entries.iter().map(|entry| entry.shared_bytes).max().unwrap_or(0);
        Ok(Workers {
            pool: (threads > 1).then(|| pool(threads)).transpose()?,
            scratch: (0..threads).map(|_| memory::resident(bytes)).collect::<Result<_, _>>()?,
        })
    }

    /// Makes the calls. With a pool, one of its threads leads throughout, so that no launch waits for a
    /// thread outside it to wake.
    pub fn run(&mut self, calls: &[Call], slicings: &[Slicing]) {
        let scratch = &mut self.scratch;
        let mut run = || {
            let mut made = 0;
            for slicing in slicings {
                calls[made..slicing.launches.start].iter().for_each(|call| call.run(scratch));
                let sliced = &calls[slicing.launches.clone()];
                for blocks in slicing.slices(sliced[0].launch.grid) {
                    sliced.iter().for_each(|call| call.run_turn(0, blocks.clone(), scratch));
                }
                made = slicing.launches.end;
            }
            calls[made..].iter().for_each(|call| call.run(scratch));
        };
        match &self.pool {
            Some(pool) => pool.install(run),
            None => run(),
        }
    }
}

/// Threads that can run any kernel.
pub fn pool(threads: usize) -> Result<ThreadPool, RunError> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| RunError::Failed(format!("cannot start {threads} threads: {error}")))
}

fn useful_threads(launch: &Launch, blocks: u64, available: usize) -> usize {
    let paying = launch.block_cost.saturating_mul(blocks) / WORK_PER_THREAD;
    paying.min(blocks).min(available as u64).max(1) as usize
}

/// The blocks that one thread starts on. It has a cache line to itself.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

impl Share {
    fn take(&self, count: u64) -> Option<Range<u64>> {
        // Looking first keeps the threads that find it empty from fighting over the line.
        let is_left = self.next.load(Ordering::Relaxed) < self.end;
        let first = is_left.then(|| self.next.fetch_add(count, Ordering::Relaxed))?;
        (first < self.end).then(|| first..self.end.min(first + count))
    }
}

/// A launch with its code and the addresses of its buffers.
pub struct Call<'p> {
    launch: &'p Launch,
    kernel: CpuKernel,
    buffers: Vec<*mut u8>,
    /// The progress word, if there is one.
    watch: Option<(*const u64, Watch)>,
}

// SAFETY: the kernel's blocks may run at once, and nothing else follows the pointers while they do.
unsafe impl Sync for Call<'_> {}

impl<'p> Call<'p> {
    /// # Safety
    ///
    /// While the call lives, it must be sound to run the launch's blocks of `kernel` on `buffers`, on
    /// any threads, each with as much scratch as its entry asks for, and to read the progress word.
    pub unsafe fn new(
        launch: &'p Launch,
        kernel: CpuKernel,
        buffers: Vec<*mut u8>,
        watch: Option<(*const u64, Watch)>,
    ) -> Self {
        Call { launch, kernel, buffers, watch }
    }

    fn run(&self, scratch: &mut [Bytes]) {
        let mut turn = 0;
        while turn < self.launch.repeat {
            self.run_turn(turn, 0..self.launch.grid, scratch);
            // SAFETY: `new` was promised that the word can be read, and no block is running.
            turn = self.watch.map_or(turn + 1, |(word, watch)| watch.after(turn, unsafe { word.read() }));
        }
    }

    /// Each thread works through adjacent blocks, as a block prefetches for the next, and then helps the others.
    fn run_turn(&self, turn: u64, blocks: Range<u64>, scratch: &mut [Bytes]) {
        let count = blocks.end - blocks.start;
        let threads = useful_threads(self.launch, count, scratch.len()) as u64;
        if threads == 1 {
            return self.run_blocks(turn, blocks, &mut scratch[0]);
        }
        let start = |thread: u64| blocks.start + count * thread / threads;
        let share = |thread| Share { next: start(thread).into(), end: start(thread + 1) };
        let shares: Vec<Share> = (0..threads).map(share).collect();
        let chunk = count.div_ceil(threads * CHUNKS_PER_THREAD);
        scratch[..shares.len()].par_iter_mut().with_max_len(1).enumerate().for_each(|(own, scratch)| {
            for share in shares[own..].iter().chain(&shares[..own]) {
                while let Some(blocks) = share.take(chunk) {
                    self.run_blocks(turn, blocks, scratch);
                }
            }
        });
    }

    fn run_blocks(&self, turn: u64, blocks: Range<u64>, scratch: &mut [u8]) {
        let (buffers, args) = (self.buffers.as_ptr(), self.launch.args.as_ptr());
        // SAFETY: `new` was promised this, and the scratch fits every entry of the plan.
        unsafe {
            (self.kernel)(
                buffers,
                args,
                turn as i64,
                blocks.start as i64,
                blocks.end as i64,
                scratch.as_mut_ptr(),
            )
        }
    }
}
