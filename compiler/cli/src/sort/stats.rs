//! The line that `--stats` prints.

use std::time::Duration;

use dda::Target;
use dda::sort::Stats;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::memory::peak_memory;
use crate::table::milliseconds;

/// What one way of sorting took.
pub struct Timing {
    pub compiling: Duration,
    pub steps: u64,
    /// At least one.
    pub runs: Vec<Stats>,
}

impl Timing {
    /// Each time is its median over the runs.
    pub fn json(&self, target: Target, command: Duration) -> Value {
        let Timing { compiling, steps, ref runs } = *self;
        let median = |time: fn(&Stats) -> Duration| {
            let times = runs.iter().map(time).sorted().collect_vec();
            milliseconds((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2)
        };
        let last = &runs[runs.len() - 1];
        json!({
            "target": target.name(),
            "method": last.method.name(),
            "threshold": last.threshold,
            "pipeline": last.pipeline.map(|pipeline| pipeline.name()),
            "devices": last.devices,
            "batches": last.batches,
            "merged_pairs": last.pairs,
            "device_bytes": last.device_bytes,
            "host_bytes": peak_memory(),
            "steps_run": steps,
            "compile_ms": milliseconds(compiling),
            "run_ms": median(Stats::run),
            "total_ms": median(|run| run.total),
            "allocation_ms": median(|run| run.allocation),
            "partition_ms": median(|run| run.partition),
            "staging_ms": median(|run| run.staging),
            "transfer_ms": median(|run| run.upload + run.download),
            "upload_ms": median(|run| run.upload),
            "download_ms": median(|run| run.download),
            "sort_ms": median(|run| run.sort),
            "merge_ms": median(|run| run.merge),
            "lower_bound_ms": median(Stats::lower_bound),
            "command_ms": milliseconds(command),
        })
    }
}
