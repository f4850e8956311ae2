//! Kernels for a host that decides each launch as it goes.

use dda_abi::{Entry, Launch, RunError};

use crate::code::Code;
use crate::driver::Doing;
use crate::{Device, DeviceBuffer, Stream};

/// Code on a device, which any number of streams can use at once.
pub struct Kernels {
    device: Device,
    code: Code,
}

// SAFETY: a shared reference only reads handles, and the driver lets any number of threads use those.
unsafe impl Sync for Kernels {}

impl Kernels {
    /// Compiles the kernels, or names the limit that they exceed.
    pub fn load(device: &Device, entries: &[Entry], ptx: &str) -> Result<Kernels, RunError> {
        entries.iter().try_for_each(|entry| device.limits().admit(entry))?;
        let _caller = device.enter()?;
        Ok(Kernels { device: device.clone(), code: Code::load(device, ptx, entries)? })
    }

    /// Queues every turn of a launch, whose buffers are numbered as in `buffers`.
    ///
    /// # Safety
    ///
    /// The launch must fit its kernel's parameters, and keep within buffers that outlive it.
    /// A kernel for `sm_90` or later must start with `griddepcontrol.wait`, as launches overlap.
    pub unsafe fn queue(
        &self,
        launch: &Launch,
        buffers: &[DeviceBuffer],
        stream: &Stream,
    ) -> Result<(), RunError> {
        let _caller = self.device.enter()?;
        let addresses: Vec<u64> = buffers.iter().map(|buffer| buffer.span().address).collect();
        // SAFETY: the caller vouches for the launch, and the stream is live.
        unsafe { self.code.queue(launch, 0..launch.repeat, &addresses, stream.handle) }
            .doing("launching a kernel")
    }
}
