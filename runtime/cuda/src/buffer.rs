//! Memory on a GPU.

use bytemuck::Pod;
use cudarc::driver::{DriverError, result, sys};
use dda_abi::RunError;

use crate::driver::{Doing, Owned};
use crate::{Device, Stream};

/// Bytes on a GPU, which are freed on drop.
pub struct DeviceBuffer {
    memory: Owned<sys::CUdeviceptr>,
    bytes: usize,
}

/// Bytes on a GPU that someone else owns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceSpan {
    pub address: u64,
    pub bytes: usize,
}

impl Device {
    /// Memory with any contents.
    pub fn allocate(&self, bytes: usize) -> Result<DeviceBuffer, RunError> {
        let _caller = self.enter()?;
        // SAFETY: only the device follows the address. The driver refuses to allocate nothing.
        let address = match unsafe { result::malloc_sync(bytes.max(1)) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                return Err(RunError::DeviceMemory { needed: bytes as u64, free: self.free_memory()? });
            }
            allocated => allocated.doing("allocating memory")?,
        };
        // SAFETY: the memory has just been allocated in this context.
        Ok(DeviceBuffer { memory: unsafe { Owned::new(&self.context, address, result::free_sync) }, bytes })
    }

    /// A copy of `elements`.
    pub fn upload<T: Pod>(&self, elements: &[T], stream: &Stream) -> Result<DeviceBuffer, RunError> {
        let mut buffer = self.allocate(size_of_val(elements))?;
        buffer.write(elements, stream).map(|()| buffer)
    }
}

impl DeviceBuffer {
    pub fn span(&self) -> DeviceSpan {
        DeviceSpan { address: self.memory.handle, bytes: self.bytes }
    }

    /// The same, or an error if it is not on `device`.
    pub fn span_on(&self, device: &Device) -> Result<DeviceSpan, RunError> {
        let (own, wanted) = (self.memory.context.ordinal(), device.context.ordinal());
        match own == wanted {
            true => Ok(self.span()),
            false => {
                Err(RunError::Failed(format!("a buffer is on GPU {own}, but the code is on GPU {wanted}")))
            }
        }
    }

    /// Copies `elements` to its start, after what is queued on `stream`, and waits for that.
    pub fn write<T: Pod>(&mut self, elements: &[T], stream: &Stream) -> Result<(), RunError> {
        // SAFETY: `copy` finds room for the elements, which stay borrowed until the copy has ended.
        self.copy(size_of_val(elements), stream, |at| unsafe {
            result::memcpy_htod_async(at, elements, stream.handle)
        })
    }

    /// Fills `elements` from its start, after what is queued on `stream`, and waits for that.
    pub fn read<T: Pod>(&self, elements: &mut [T], stream: &Stream) -> Result<(), RunError> {
        // SAFETY: as in `write`, and any bits are a `T`.
        self.copy(size_of_val(elements), stream, |at| unsafe {
            result::memcpy_dtoh_async(elements, at, stream.handle)
        })
    }

    /// As [`DeviceBuffer::write`], from all of another buffer.
    pub(crate) fn fill_from(&mut self, source: &DeviceBuffer, stream: &Stream) -> Result<(), RunError> {
        // SAFETY: `copy` finds room for the source, which stays borrowed until the copy has ended.
        self.copy(source.bytes, stream, |at| unsafe {
            result::memcpy_dtod_async(at, source.memory.handle, source.bytes, stream.handle)
        })
    }

    fn copy(
        &self,
        bytes: usize,
        stream: &Stream,
        queue: impl FnOnce(sys::CUdeviceptr) -> Result<(), DriverError>,
    ) -> Result<(), RunError> {
        if bytes > self.bytes {
            return Err(RunError::Failed(format!("{bytes} bytes do not fit a buffer of {}", self.bytes)));
        }
        let _caller = self.memory.enter()?;
        // A graph would keep the host's address, and follow it when the borrow is over.
        if stream.is_capturing()? {
            return Err(RunError::Failed("a copy to or from the host cannot be captured in a graph".into()));
        }
        if bytes > 0 {
            queue(self.memory.handle).doing("copying data")?;
        }
        stream.wait()
    }
}

impl DeviceSpan {
    pub(crate) fn overlaps(self, other: DeviceSpan) -> bool {
        let end = |span: DeviceSpan| span.address.saturating_add(span.bytes as u64);
        self.address.max(other.address) < end(self).min(end(other))
    }
}
