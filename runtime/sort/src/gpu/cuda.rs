//! An NVIDIA GPU as a sort's device.

use std::ops::Range;
use std::time::Duration;

use dda_abi::{BufferId, Launch, RunError, Scalar};
use dda_cuda::{DeviceBuffer, Event, Kernels, Pinned, Stream};

use super::{Device, Mark, Queue};

pub struct Cuda {
    pub device: dda_cuda::Device,
    pub kernels: Kernels,
}

impl Device for Cuda {
    fn queue(&self) -> Result<Box<dyn Queue + '_>, RunError> {
        let stream = self.device.stream()?;
        Ok(Box::new(CudaQueue {
            gpu: self,
            stream,
            buffers: Vec::new(),
            slots: Vec::new(),
            marks: Vec::new(),
        }))
    }
}

struct CudaQueue<'g> {
    gpu: &'g Cuda,
    stream: Stream,
    buffers: Vec<DeviceBuffer>,
    slots: Vec<Pinned>,
    marks: Vec<Event>,
}

impl Queue for CudaQueue<'_> {
    fn allocate(&mut self, scalar: Scalar, len: usize) -> Result<(), RunError> {
        self.gpu.device.allocate(len * scalar.bytes()).map(|buffer| self.buffers.push(buffer))
    }

    fn pin(&mut self, bytes: usize) -> Result<(), RunError> {
        self.gpu.device.pin(bytes).map(|slot| self.slots.push(slot))
    }

    unsafe fn launch(&mut self, launch: &Launch) -> Result<(), RunError> {
        // SAFETY: the caller vouches for the launch and the `Compiler` for its kernel, and the buffers are not freed
        // until it has ended.
        unsafe { self.gpu.kernels.queue(launch, &self.buffers, &self.stream) }
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), RunError> {
        self.buffers[buffer.0].write(bytes, &self.stream)
    }

    fn read(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<(), RunError> {
        self.buffers[buffer.0].read(bytes, &self.stream)
    }

    fn pinned(&mut self, slot: usize) -> Result<&mut [u8], RunError> {
        self.slots[slot].bytes()
    }

    fn send(&mut self, slot: usize, buffer: BufferId, bytes: Range<usize>) -> Result<(), RunError> {
        // SAFETY: the buffer is not freed until the copy has ended, and the slot has no other stream.
        unsafe { self.slots[slot].send(&self.buffers[buffer.0], bytes, &self.stream) }
    }

    fn fetch(&mut self, slot: usize, buffer: BufferId, bytes: Range<usize>) -> Result<(), RunError> {
        // SAFETY: as above.
        unsafe { self.slots[slot].fetch(&self.buffers[buffer.0], bytes, &self.stream) }
    }

    fn mark(&mut self) -> Result<Mark, RunError> {
        let event = self.gpu.device.event()?;
        event.record(&self.stream)?;
        self.marks.push(event);
        Ok(self.marks.len() - 1)
    }

    fn between(&mut self, marks: Range<Mark>) -> Result<Duration, RunError> {
        self.marks[marks.end].since(&self.marks[marks.start])
    }
}

impl Drop for CudaQueue<'_> {
    fn drop(&mut self) {
        // This fails only after an error that has ended all the work.
        self.stream.wait().ok();
    }
}
