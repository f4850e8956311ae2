//! Queues of work for a GPU.

use std::ffi::c_void;

use cudarc::driver::result::stream;
use cudarc::driver::sys;
use dda_abi::RunError;

use crate::Device;
use crate::driver::{Doing, Owned};

/// A CUDA stream: one made by [`Device::stream`], or one of the caller's.
pub struct Stream {
    pub(crate) handle: sys::CUstream,
    owned: Option<Owned<sys::CUstream>>,
}

// SAFETY: the driver lets any number of threads use a stream.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Device {
    /// A new stream, which waits for no other.
    pub fn stream(&self) -> Result<Stream, RunError> {
        let _caller = self.enter()?;
        let handle = stream::create(stream::StreamKind::NonBlocking).doing("making a stream")?;
        // SAFETY: the stream has just been made in this context.
        Ok(Stream { handle, owned: Some(unsafe { Owned::new(&self.context, handle, stream::destroy) }) })
    }
}

impl Stream {
    /// Borrows a `cudaStream_t` or a `CUstream`. Null is the default stream.
    ///
    /// # Safety
    ///
    /// The stream must be live whenever the result is used.
    pub unsafe fn from_raw(handle: *mut c_void) -> Stream {
        Stream { handle: handle.cast(), owned: None }
    }

    /// The `cudaStream_t`, on which another library can queue work in order with dda's.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.cast()
    }

    /// Waits for all that is queued. An error in a kernel shows here, not where it was launched.
    pub fn wait(&self) -> Result<(), RunError> {
        let _caller = self.owned.as_ref().map(Owned::enter).transpose()?;
        // SAFETY: the stream is live.
        unsafe { stream::synchronize(self.handle) }.doing("running what was queued")
    }

    /// Whether what is queued goes into a CUDA graph instead of running. The device must be bound.
    pub(crate) fn is_capturing(&self) -> Result<bool, RunError> {
        // SAFETY: the stream is live.
        let status = unsafe { stream::is_capturing(self.handle) }.doing("examining a stream")?;
        Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }
}
