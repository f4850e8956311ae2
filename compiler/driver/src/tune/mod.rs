//! Choices that change a plan's speed and never its result: searching them, and remembering the best.

mod search;
mod store;

pub use search::{Progress, Search, Trial, Tuned};
pub use store::Winner;

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::backend::Hardware;
use crate::lower::Task;
use crate::{Error, Options, Result, Split, types};

/// The part of [`Options`] that `dda tune` searches. It displays as the flags that give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tuning {
    pub block: Option<u32>,
    pub tile_bits: Option<u32>,
    pub register_bits: Option<u32>,
    /// [`Split::Blocks`], and not [`Split::Fused`].
    pub split_blocks: bool,
    pub embed: Option<String>,
}

impl Tuning {
    pub fn of(options: &Options) -> Tuning {
        let Options { block, tile_bits, register_bits, split, .. } = *options;
        let (split_blocks, embed) = (split == Split::Blocks, options.embed.clone());
        Tuning { block, tile_bits, register_bits, split_blocks, embed }
    }

    fn apply(&self, options: &Options) -> Options {
        let Tuning { block, tile_bits, register_bits, split_blocks, embed } = self.clone();
        let split = if split_blocks { Split::Blocks } else { Split::Fused };
        Options { block, tile_bits, register_bits, split, embed, untuned: true, ..options.clone() }
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [
            self.split_blocks.then(|| "--split blocks".into()),
            self.block.map(|threads| format!("--block {threads}")),
            self.tile_bits.map(|bits| format!("--tile-bits {bits}")),
            self.register_bits.map(|bits| format!("--register-bits {bits}")),
            self.embed.as_ref().map(|name| format!("--embed {name}")),
        ];
        match flags.iter().flatten().join(" ") {
            flags if flags.is_empty() => f.pad("default"),
            flags => f.pad(&flags),
        }
    }
}

impl<'p> Task<'p> {
    /// Does a job under the remembered tuning, if there is one, and gives that too. One that the planner
    /// no longer accepts is passed over.
    pub(crate) fn as_tuned<T>(
        &self,
        hardware: &Hardware,
        options: &Options,
        job: impl Fn(&Task<'p>, &Options) -> Result<T>,
    ) -> Result<(T, Option<Tuning>)> {
        if let Some(tuning) = self.remembered(hardware, options)? {
            match self.under(&tuning).and_then(|task| job(&task, &tuning.apply(options))) {
                Err(Error::Usage(_)) => {}
                done => return Ok((done?, Some(tuning))),
            }
        }
        Ok((job(self, &Tuning::of(options).apply(options))?, None))
    }

    fn under(&self, tuning: &Tuning) -> Result<Task<'p>> {
        let embed = tuning.embed.as_ref().map(|name| self.program.embedding(name, Some(self.call.compute)));
        Ok(Task { program: self.program, call: self.call.clone(), embed: embed.transpose()? })
    }

    /// Such as `sort(i32, h = 10, 64 rows) on NVIDIA H200`.
    fn subject(&self, hardware: &Hardware) -> String {
        let sizes = self.sizes().into_iter().map(|(name, size)| format!("{name} = {size}"));
        let rows = self.call.batch.iter().map(|rows| format!("{rows} rows"));
        let mut details = self.call.types.iter().map(types::show).chain(sizes).chain(rows);
        format!("{}({}) on {hardware}", self.name(), details.join(", "))
    }
}
