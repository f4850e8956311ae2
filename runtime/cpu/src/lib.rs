//! Runs launch plans on CPU threads.
//!
//! A [`Runner`] holds what lasts from one run to the next: threads, tables and working memory. It runs
//! on borrowed slices, or on tensors that it is given to keep, which lets a result replace its input.

mod job;
mod memory;
mod workers;

pub use job::Job;
pub use workers::pool;

use std::time::{Duration, Instant};

use dda_abi::{BufferId, Bytes, CpuKernel, LaunchPlan, NO_FAULT, Role, RunError, Tensor};

use workers::{Call, Workers};

/// A launch plan with its code, ready to run any number of times.
pub struct Runner {
    plan: LaunchPlan,
    kernels: Vec<CpuKernel>,
    /// The memory of each buffer that is neither an input nor an output.
    own: Vec<Option<Bytes>>,
    workers: Workers,
}

impl Runner {
    /// Gets ready to run `plan` on up to `threads` threads.
    ///
    /// # Safety
    ///
    /// `kernels[i]` must be the code of `plan.entries[i]`, and stay loaded while the runner lives. Run as
    /// the plan says, the kernels must keep within their buffers, write no input and have no data race.
    pub unsafe fn new(plan: &LaunchPlan, kernels: &[CpuKernel], threads: usize) -> Result<Runner, RunError> {
        let own = plan.buffers.iter().map(|buffer| {
            if matches!(buffer.role, Role::Input | Role::Output) {
                return Ok(None);
            }
            let mut bytes = memory::resident(buffer.bytes())?;
            if let Role::Table(contents) = &buffer.role {
                bytes.copy_from_slice(contents);
            }
            Ok(Some(bytes))
        });
        Ok(Runner {
            own: own.collect::<Result<_, RunError>>()?,
            workers: Workers::new(plan, threads)?,
            plan: plan.clone(),
            kernels: kernels.to_vec(),
        })
    }

    /// Takes the inputs, and finds memory for the outputs that cannot replace one.
    pub fn load(&mut self, inputs: Vec<Tensor>) -> Result<Job<'_>, RunError> {
        Job::new(self, inputs)
    }

    /// Runs on the bytes of the caller's arrays, which need no alignment, and gives the time taken.
    pub fn run_on(&mut self, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<Duration, RunError> {
        self.check_sizes("inputs", &self.plan.inputs, inputs.iter().map(|bytes| bytes.len()).collect())?;
        self.check_sizes("outputs", &self.plan.outputs, outputs.iter().map(|bytes| bytes.len()).collect())?;
        let inputs = inputs.iter().map(|bytes| bytes.as_ptr().cast_mut());
        let addresses: Vec<_> = inputs.chain(outputs.iter_mut().map(|bytes| bytes.as_mut_ptr())).collect();
        // SAFETY: the sizes were checked, and the outputs are borrowed exclusively.
        unsafe { self.execute(&addresses) }
    }

    /// The steps that the last run left out, having reached a fixed point.
    pub fn skipped_steps(&self) -> u64 {
        let word = |id: BufferId| self.own[id.0].as_ref()?.first_chunk().copied().map(u64::from_ne_bytes);
        self.plan.watches().filter_map(|(id, watch)| Some(watch.skipped(word(id)?))).sum()
    }

    fn check_sizes(&self, what: &str, ids: &[BufferId], found: Vec<usize>) -> Result<(), RunError> {
        let expected: Vec<usize> = ids.iter().map(|id| self.plan.buffers[id.0].bytes()).collect();
        if found == expected {
            return Ok(());
        }
        Err(RunError::Failed(format!("the {what} must have {expected:?} bytes, but have {found:?}")))
    }

    /// # Safety
    ///
    /// `data` must hold the address of each input, then of each output, with the size that the plan
    /// gives it. An output may overlap nothing but the input that it may replace.
    unsafe fn execute(&mut self, data: &[*mut u8]) -> Result<Duration, RunError> {
        self.status_words().for_each(|word| *word = NO_FAULT.to_ne_bytes());
        for (id, _) in self.plan.watches() {
            self.own[id.0].iter_mut().for_each(|word| word.fill(u8::MAX));
        }
        let own = self
            .own
            .iter_mut()
            .map(|own| own.as_mut().map_or(std::ptr::null_mut(), |bytes| bytes.as_mut_ptr()));
        let mut addresses: Vec<*mut u8> = own.collect();
        for (id, &address) in self.plan.inputs.iter().chain(&self.plan.outputs).zip(data) {
            addresses[id.0] = address;
        }
        let calls = self.plan.launches.iter().map(|launch| {
            let buffers = launch.buffers.iter().map(|id| addresses[id.0]).collect();
            let watch =
                self.plan.watch(launch).map(|(id, watch)| (addresses[id.0].cast_const().cast(), watch));
            // SAFETY: these are the launch's own kernel and buffers, which outlive the call, and the
            // caller of `new` vouched for what the kernel does with them.
            unsafe { Call::new(launch, self.kernels[launch.entry], buffers, watch) }
        });
        let calls: Vec<Call> = calls.collect();

        let start = Instant::now();
        self.workers.run(&calls, &self.plan.slicings);
        let time = start.elapsed();
        match self.status_words().map(|word| u64::from_ne_bytes(*word)).min() {
            None | Some(NO_FAULT) => Ok(time),
            Some(code) => Err(RunError::Fault(code)),
        }
    }

    fn status_words(&mut self) -> impl Iterator<Item = &mut [u8; 8]> {
        let statuses =
            self.plan.buffers.iter().zip(&mut self.own).filter(|(buffer, _)| buffer.role == Role::Status);
        statuses.filter_map(|(_, own)| own.as_mut()?.first_chunk_mut())
    }
}
