//! Queues a plan's launches on the caller's memory and stream.

use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{result, sys};
use dda_abi::{BufferId, LaunchPlan, NO_FAULT, Role, RunError, Workspace};

use crate::code::Code;
use crate::driver::Doing;
use crate::{Device, DeviceBuffer, DeviceSpan, Stream};

/// A plan's code and tables on a device. It holds no data, so any number of streams can use it at once.
pub struct Launcher {
    device: Device,
    plan: LaunchPlan,
    workspace: Workspace,
    /// `None` only on drop.
    loaded: Option<Loaded>,
    /// Whether a CUDA graph has its launches. Nothing says when that is gone, so the code then stays loaded.
    captured: AtomicBool,
}

struct Loaded {
    code: Code,
    tables: Vec<(BufferId, DeviceBuffer)>,
}

// SAFETY: a shared reference only reads handles, and the driver lets any number of threads use those.
unsafe impl Sync for Launcher {}

impl Launcher {
    /// Every buffer starts on a multiple of this many bytes.
    pub const ALIGN: u64 = 16;

    /// Compiles the kernels and copies the tables, or names the limit that they exceed.
    ///
    /// # Safety
    ///
    /// `ptx` must hold a kernel for each of the plan's entries, with the parameters that its launches pass.
    /// If it is for `sm_90` or later, each must start with `griddepcontrol.wait`, as launches overlap.
    /// They must stay within their buffers whatever any but a table holds, since another stream may write to those.
    pub unsafe fn new(device: &Device, plan: &LaunchPlan, ptx: &str) -> Result<Launcher, RunError> {
        plan.entries.iter().try_for_each(|entry| device.limits().admit(entry))?;
        let _caller = device.enter()?;
        let loaded = outside_capture(|| {
            let (code, stream) = (Code::load(device, ptx, &plan.entries)?, device.stream()?);
            let mut tables = Vec::new();
            for (id, buffer) in plan.buffers.iter().enumerate() {
                if let Role::Table(contents) = &buffer.role {
                    tables.push((BufferId(id), device.upload(contents, &stream)?));
                }
            }
            Ok(Loaded { code, tables })
        })?;
        Ok(Launcher {
            device: device.clone(),
            plan: plan.clone(),
            workspace: Workspace::of(plan),
            loaded: Some(loaded),
            captured: AtomicBool::new(false),
        })
    }

    pub fn workspace_bytes(&self) -> usize {
        self.workspace.bytes()
    }

    /// Queues a run. It allocates nothing, and waits only to learn the outcome of a plan that can fault,
    /// which it does not do while the stream is captured.
    ///
    /// An output may be the very memory of an input that it can replace; no other overlap is accepted.
    ///
    /// # Safety
    ///
    /// The spans must be memory of this GPU that stays allocated until the run is over. The host must not touch any
    /// of it that is mapped or managed until then.
    pub unsafe fn queue(
        &self,
        inputs: &[DeviceSpan],
        outputs: &[DeviceSpan],
        workspace: DeviceSpan,
        stream: &Stream,
    ) -> Result<(), RunError> {
        let Loaded { code, tables } = self.loaded.as_ref().expect("only `drop` takes it");
        self.check(inputs, outputs, workspace).map_err(RunError::Failed)?;
        let offsets = self.workspace.offsets.iter();
        let mut addresses: Vec<u64> = offsets.map(|at| workspace.address + at.unwrap_or(0) as u64).collect();
        let data = self.plan.inputs.iter().zip(inputs).chain(self.plan.outputs.iter().zip(outputs));
        data.for_each(|(id, span)| addresses[id.0] = span.address);
        tables.iter().for_each(|(id, table)| addresses[id.0] = table.span().address);

        let _caller = self.device.enter()?;
        let capturing = stream.is_capturing()?;
        self.captured.fetch_or(capturing, Ordering::Relaxed);
        if self.workspace.words > 0 {
            // SAFETY: the workspace was checked to be as large.
            unsafe {
                result::memset_d8_async(workspace.address, u8::MAX, self.workspace.words, stream.handle)
            }
            .doing("preparing the workspace")?;
        }
        for launch in &self.plan.launches {
            // SAFETY: each buffer has its size, and the caller of `new` vouched for the kernels.
            unsafe { code.queue(launch, 0..launch.repeat, &addresses, stream.handle) }
                .doing("launching a kernel")?;
        }
        let mut status = [NO_FAULT];
        if self.plan.can_fault() && !capturing {
            // SAFETY: the status word leads the workspace, and stays borrowed until the copy has ended.
            unsafe { result::memcpy_dtoh_async(&mut status, workspace.address, stream.handle) }
                .doing("running the kernels")?;
            stream.wait()?;
        }
        if status[0] == NO_FAULT { Ok(()) } else { Err(RunError::Fault(status[0])) }
    }

    fn check(
        &self,
        inputs: &[DeviceSpan],
        outputs: &[DeviceSpan],
        workspace: DeviceSpan,
    ) -> Result<(), String> {
        let plan = &self.plan;
        for (what, ids, spans) in [("inputs", &plan.inputs, inputs), ("outputs", &plan.outputs, outputs)] {
            let expected = ids.iter().map(|id| plan.buffers[id.0].bytes());
            let found = spans.iter().map(|span| span.bytes);
            if !found.clone().eq(expected.clone()) {
                let (expected, found) = (Vec::from_iter(expected), Vec::from_iter(found));
                return Err(format!("the {what} must have {expected:?} bytes, but have {found:?}"));
            }
        }
        let needed = self.workspace.bytes();
        if workspace.bytes < needed {
            return Err(format!("the workspace must have {needed} bytes, but has {}", workspace.bytes));
        }
        let workspace = DeviceSpan { bytes: needed, ..workspace };
        let data = || plan.inputs.iter().zip(inputs).chain(plan.outputs.iter().zip(outputs));
        let mut all = data().map(|(_, &span)| span).chain([workspace]);
        if all.any(|span| span.bytes > 0 && !span.address.is_multiple_of(Self::ALIGN)) {
            return Err(format!("device memory must start on a multiple of {} bytes", Self::ALIGN));
        }
        let collides = |(&output, &written): (&BufferId, &DeviceSpan)| {
            let replaces = |id, span| span == written && plan.in_place.contains(&(id, output));
            data().any(|(&id, &span)| id != output && span.overlaps(written) && !replaces(id, span))
        };
        if plan.outputs.iter().zip(outputs).any(collides) || data().any(|(_, span)| span.overlaps(workspace))
        {
            return Err("an output or the workspace overlaps other memory of the call".into());
        }
        Ok(())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let loaded = self.loaded.take();
        if *self.captured.get_mut() {
            std::mem::forget(loaded);
        } else if let Ok(_caller) = self.device.enter() {
            // The driver waits for the launches that are still queued. A failure has ended the context.
            let _ = outside_capture(|| {
                drop(loaded);
                Ok(())
            });
        }
    }
}

/// Lets this thread allocate and wait while a stream is being captured. `work` must not touch that stream.
fn outside_capture<T>(work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
    let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the call swaps this thread's mode with the one that is pointed to.
    let mut swap =
        || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }.result().doing("loading code");
    swap()?;
    let outcome = work();
    swap().and(outcome)
}
