//! Pinned host memory, which the GPU can copy to and from while the host works.

use std::ffi::c_void;
use std::ops::Range;
use std::slice;

use cudarc::driver::{DriverError, result, sys};
use dda_abi::RunError;

use crate::driver::{Doing, Owned};
use crate::{Device, DeviceBuffer, Event, Stream};

/// Host memory that stays where it is.
pub struct Pinned {
    memory: Owned<*mut c_void>,
    len: usize,
    /// Follows the last copy that was queued.
    copied: Event,
}

impl Device {
    /// Zeroed memory.
    pub fn pin(&self, len: usize) -> Result<Pinned, RunError> {
        let (_caller, copied) = (self.enter()?, self.event()?);
        // SAFETY: the memory is zeroed before anything reads it. The driver refuses to allocate nothing.
        let start = match unsafe { result::malloc_host(len.max(1), 0) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                return Err(RunError::HostMemory { needed: len as u64 });
            }
            allocated => allocated.doing("pinning memory")?,
        };
        // SAFETY: so many bytes have just been allocated in this context.
        let memory = unsafe {
            start.cast::<u8>().write_bytes(0, len);
            Owned::new(&self.context, start, result::free_host)
        };
        Ok(Pinned { memory, len, copied })
    }
}

impl Pinned {
    /// Waits for the copies that were queued.
    pub fn bytes(&mut self) -> Result<&mut [u8], RunError> {
        self.copied.wait()?;
        // SAFETY: the memory is this long, and no copy can use it while it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory.handle.cast(), self.len) })
    }

    /// Queues a copy from its start to some bytes of a buffer.
    ///
    /// # Safety
    ///
    /// The buffer must outlive the copy, and any earlier copy that has not ended must be on the same stream.
    pub unsafe fn send(
        &mut self,
        to: &DeviceBuffer,
        bytes: Range<usize>,
        stream: &Stream,
    ) -> Result<(), RunError> {
        // SAFETY: `copy` checks both ends, and the caller keeps the buffer.
        self.copy(to, bytes, stream, |host, device, len| unsafe {
            sys::cuMemcpyHtoDAsync_v2(device, host, len, stream.handle)
        })
    }

    /// Queues a copy to its start from some bytes of a buffer.
    ///
    /// # Safety
    ///
    /// As for [`Pinned::send`].
    pub unsafe fn fetch(
        &mut self,
        from: &DeviceBuffer,
        bytes: Range<usize>,
        stream: &Stream,
    ) -> Result<(), RunError> {
        // SAFETY: as in `send`.
        self.copy(from, bytes, stream, |host, device, len| unsafe {
            sys::cuMemcpyDtoHAsync_v2(host, device, len, stream.handle)
        })
    }

    fn copy(
        &mut self,
        buffer: &DeviceBuffer,
        bytes: Range<usize>,
        stream: &Stream,
        queue: impl FnOnce(*mut c_void, sys::CUdeviceptr, usize) -> sys::CUresult,
    ) -> Result<(), RunError> {
        let span = buffer.span();
        if bytes.len() > self.len || bytes.end > span.bytes {
            return Err(RunError::Failed(format!("bytes {bytes:?} do not fit both ends of a copy")));
        }
        let _caller = self.memory.enter()?;
        queue(self.memory.handle, span.address + bytes.start as u64, bytes.len())
            .result()
            .doing("copying data")?;
        self.copied.record(stream)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // This fails only after an error that has ended every copy.
        self.copied.wait().ok();
    }
}
