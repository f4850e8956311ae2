//! The driver's handles and errors, in Rust's terms.

use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};
use dda_abi::RunError;

/// Something that the driver made, given back on drop.
pub struct Owned<T: Copy> {
    pub handle: T,
    release: unsafe fn(T) -> Result<(), DriverError>,
    pub context: Arc<CudaContext>,
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl<T: Copy> Send for Owned<T> {}

impl<T: Copy> Owned<T> {
    /// # Safety
    ///
    /// `handle` must belong to `context` and have no other owner, and `release` must be what frees it.
    pub unsafe fn new(
        context: &Arc<CudaContext>,
        handle: T,
        release: unsafe fn(T) -> Result<(), DriverError>,
    ) -> Self {
        Owned { handle, release, context: context.clone() }
    }

    pub fn enter(&self) -> Result<Caller, RunError> {
        Caller::enter(&self.context).doing("taking a thread's calls")
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // This fails only after an error that has ended the context, and the handle with it.
        // SAFETY: `new` was promised that this frees the handle, which is not used again.
        let _ = Caller::enter(&self.context).and_then(|_caller| unsafe { (self.release)(self.handle) });
    }
}

/// The context that the caller had on this thread, which is current again on drop. CUDA's runtime, and so
/// PyTorch, takes its current device from that.
pub struct Caller(Option<sys::CUcontext>);

impl Caller {
    pub fn remember() -> Result<Caller, DriverError> {
        result::ctx::get_current().map(Caller)
    }

    /// Makes `context` current meanwhile.
    pub fn enter(context: &CudaContext) -> Result<Caller, DriverError> {
        let mut caller = Caller::remember()?;
        if caller.0.take_if(|current| *current == context.cu_ctx()).is_none() {
            context.bind_to_thread()?;
        }
        Ok(caller)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        // SAFETY: the context was current a moment ago, and its owner has not run since.
        let _ = self.0.map(|context| unsafe { result::ctx::set_current(context) });
    }
}

/// Says what was being done when the driver failed.
pub trait Doing<T> {
    fn doing(self, what: &str) -> Result<T, RunError>;
}

impl<T> Doing<T> for Result<T, DriverError> {
    fn doing(self, what: &str) -> Result<T, RunError> {
        self.map_err(|error| RunError::Failed(format!("the GPU failed while {what}: {}", describe(error))))
    }
}

pub fn describe(error: DriverError) -> String {
    let text = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
    format!("{text} (CUDA error {})", error.0 as u32)
}
