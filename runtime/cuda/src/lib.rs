//! Runs launch plans on an NVIDIA GPU, through the driver alone.
//!
//! [`Device::open`] finds the GPU and its [`Limits`]. A [`Runner`] holds a plan's code and buffers there.
//! A [`Launcher`] holds only the code, and runs on the caller's memory and [`Stream`].

mod buffer;
mod code;
mod device;
mod driver;
mod event;
mod kernels;
mod launcher;
mod pinned;
mod runner;
mod shape;
mod stream;

pub use buffer::{DeviceBuffer, DeviceSpan};
pub use device::{Device, Limits};
pub use event::Event;
pub use kernels::Kernels;
pub use launcher::Launcher;
pub use pinned::Pinned;
pub use runner::Runner;
pub use stream::Stream;
