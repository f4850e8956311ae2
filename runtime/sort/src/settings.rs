//! The choices that a user may make. None changes a result.

use std::num::NonZeroUsize;

/// How to sort. What is `None` or `Auto` is chosen from the size of the data and the machine.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub method: Method,
    /// The most keys in a piece that goes to the network.
    pub threshold: Option<NonZeroUsize>,
    /// Confirms each result, for a network that is not known to sort.
    pub check: bool,
    pub pipeline: Pipeline,
    /// The most bytes to allocate on each GPU.
    pub device_memory: Option<u64>,
    /// The most keys in a batch.
    pub batch: Option<NonZeroUsize>,
    /// The batches that a GPU holds at once, where copies do not block.
    pub streams: Option<NonZeroUsize>,
    /// The bytes in each of a stream's two pinned buffers.
    pub pinned_bytes: Option<NonZeroUsize>,
    /// Copies to and from pinned buffers on one thread.
    pub serial_staging: bool,
    /// Fixes the samples that pivots come from, so that a run can be repeated. Some input is then slow.
    pub seed: Option<u64>,
}

/// The seed of one run, so that an unlucky input is not so again.
pub(crate) fn draw(fixed: Option<u64>) -> u64 {
    fixed.unwrap_or_else(|| fastrand::u64(..))
}

/// How an array is divided into pieces for the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Auto,
    /// It is not divided.
    Network,
    /// By position. The sorted pieces are then merged.
    Merge,
    /// By pivots, from a random sample of the keys.
    Quick,
    /// By cutting the range of the keys into equal parts.
    Radix,
}

impl Method {
    pub const ALL: [Method; 5] = [Method::Auto, Method::Network, Method::Merge, Method::Quick, Method::Radix];

    pub fn name(self) -> &'static str {
        ["auto", "network", "merge", "quick", "radix"][self as usize]
    }
}

/// How data passes through GPUs. The four in the middle are Gowanlock and Karsin's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pipeline {
    #[default]
    Auto,
    /// One batch, with blocking copies.
    Bline,
    /// Many batches, with blocking copies, which the host then merges.
    BlineMulti,
    /// The same through small pinned buffers and several streams, in both directions at once.
    PipeData,
    /// The same, while the host merges pairs of batches.
    PipeMerge,
    /// The host first parts the keys by range, so the sorted batches need no merging.
    Ranges,
}

impl Pipeline {
    pub const ALL: [Pipeline; 6] = {
        use Pipeline::*;
        [Auto, Bline, BlineMulti, PipeData, PipeMerge, Ranges]
    };

    pub fn name(self) -> &'static str {
        ["auto", "bline", "blinemulti", "pipedata", "pipemerge", "ranges"][self as usize]
    }

    /// Whether its copies go straight between pageable memory and the device.
    pub(crate) fn blocks(self) -> bool {
        matches!(self, Pipeline::Bline | Pipeline::BlineMulti)
    }
}
