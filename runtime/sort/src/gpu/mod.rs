//! The hybrid sorts on GPUs, and the pipelines that feed them.
//!
//! A *lane* is a host thread with a stream and the memory for one batch: it uploads, sorts and downloads,
//! again and again. Where a GPU has several lanes, those three overlap.

mod cuda;
mod design;
mod device;
mod fit;
mod lane;
mod pipeline;
mod sort;

pub use cuda::Cuda;
pub use design::{ALIGN, Design, Division, Kernel, Tile};
pub use device::{Device, Mark, Queue};

use dda_abi::{LaunchPlan, RunError};

use crate::cpu::Host;
use crate::{Pipeline, Settings, Task};
use fit::Fitter;
use sort::BatchSort;

/// Makes the kernels of a sorter, and loads them on its GPUs.
///
/// # Safety
///
/// The kernels must be as [`Kernel`] describes them, and keep within their buffers when they are launched so.
/// One for `sm_90` or later must start with `griddepcontrol.wait`, as launches overlap.
pub unsafe trait Compiler {
    type Error: From<RunError>;
    /// Kernels that are not yet machine code.
    type Code;

    /// The free bytes of each GPU.
    fn free_memory(&self) -> Result<Vec<u64>, Self::Error>;

    /// The length of the shortest network for at least so many keys.
    fn row(&self, keys: usize) -> Result<usize, Self::Error>;

    /// The plan has an entry for each [`Kernel`] that the design needs. Unless one of those is
    /// [`Kernel::Pieces`], its buffers and launches are those of a network for the design's rows.
    fn build(&self, design: &Design) -> Result<(LaunchPlan, Self::Code), Self::Error>;

    fn load(&self, code: Self::Code) -> Result<Vec<Box<dyn Device>>, Self::Error>;
}

/// One each to upload, to sort and to download.
const STREAMS: usize = 3;

const PINNED_BYTES: usize = 16 << 20;

pub(crate) struct Engine {
    host: Host,
    /// The most keys in a row.
    len: usize,
    devices: Vec<Box<dyn Device>>,
    sort: BatchSort,
    pipeline: Pipeline,
    /// The lanes of each GPU.
    streams: usize,
    pinned_bytes: usize,
    serial_staging: bool,
}

impl Engine {
    pub fn new<C: Compiler>(task: Task, settings: &Settings, compiler: &C) -> Result<Engine, C::Error> {
        let fitter = Fitter::new(task, settings, compiler)?;
        let (streams, (sort, code)) = match fitter.one_batch()? {
            Some(built) => (1, built),
            None => {
                let streams = if settings.pipeline.blocks() {
                    1
                } else {
                    settings.streams.map_or(STREAMS, usize::from)
                };
                (streams, fitter.many_batches(streams)?)
            }
        };
        let (devices, size) = (compiler.load(code)?, task.order.bytes());
        // Pinned memory is slow to get, and counts towards the host's.
        let modest =
            (task.len * task.rows * size / (32 * streams * devices.len())).clamp(64 << 10, PINNED_BYTES);
        let pinned_bytes = settings.pinned_bytes.map_or(modest, usize::from).min(sort.batch * size);
        Ok(Engine {
            host: Host::new(task),
            len: task.len,
            devices,
            sort,
            pipeline: if settings.pipeline == Pipeline::Auto { Pipeline::Ranges } else { settings.pipeline },
            streams,
            pinned_bytes: pinned_bytes.next_multiple_of(size),
            serial_staging: settings.serial_staging,
        })
    }
}
