//! The hybrid sorts on CPU threads, and the host's part in a GPU's pipeline.

mod batch;
mod count;
mod merge;
mod multiway;
mod quick;
mod ranges;
mod split;

use std::sync::{Mutex, PoisonError};

use dda_abi::{RunError, Scalar};
use rayon::prelude::*;

use crate::keys::{Keys, scratch};
use crate::order::{Word, words, words_mut};
use crate::report::{Progress, timed};
use crate::vector::Loops;
use crate::{Code, Method, Order, Settings, Stats, Task};
use batch::Batch;
use split::Divider;

/// Makes the networks of a sorter on a CPU.
pub trait Compiler {
    type Error: From<RunError>;

    /// The length of the shortest network for at least so many keys.
    fn row(&self, keys: usize) -> Result<usize, Self::Error>;

    /// A network for each of `copies` threads.
    fn networks(&self, shape: Rows, copies: usize) -> Result<Vec<Box<dyn Network>>, Self::Error>;
}

/// What a network sorts in one call.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub word: Scalar,
    pub count: usize,
    pub len: usize,
    /// The threads that the call may use.
    pub threads: usize,
}

pub trait Network: Send {
    /// Sorts each row into ascending order.
    fn sort(&mut self, rows: &[u8], sorted: &mut [u8]) -> Result<(), RunError>;
}

/// Below this many bytes, work is not worth another thread.
const GRAIN: usize = 256 << 10;

/// The bytes of a row at which a network's extra steps cost as much as another partition.
const ROW_BYTES: usize = 8 << 10;

/// The same for 64-bit words in vectors narrower than AVX-512's, which have no minimum of those.
const SLOW_ROW_BYTES: usize = 2 << 10;

/// The bytes of the rows in a batch, unless one row is more.
const BATCH_BYTES: usize = 32 << 10;

pub(crate) struct Engine {
    host: Host,
    method: Method,
    /// The most keys in a row, and in a piece.
    len: usize,
    piece: usize,
    /// One for each thread, or one for all if the network does everything. None if it does nothing.
    batches: Vec<Mutex<Batch>>,
    seed: Option<u64>,
}

impl Engine {
    pub fn new<C: Compiler>(task: Task, settings: &Settings, compiler: &C) -> Result<Engine, C::Error> {
        let (host, size, len) = (Host::new(task), task.order.bytes(), task.len.max(1));
        let row_bytes = if size == 8 && task.vector_bytes < 64 { SLOW_ROW_BYTES } else { ROW_BYTES };
        let threshold = settings.threshold.map_or(row_bytes / size, usize::from);
        let method = match settings.method {
            Method::Auto if task.rows > 1 && settings.threshold.is_none() && len * size <= GRAIN => {
                Method::Network
            }
            Method::Auto if size <= 2 && settings.threshold.is_none() && !settings.check => Method::Radix,
            Method::Auto if len <= threshold => Method::Network,
            Method::Auto => Method::Quick,
            method => method,
        };
        let seed = settings.seed;
        if len == 1 || (method == Method::Radix && size <= 2) {
            return Ok(Engine { host, method, len, piece: 0, batches: Vec::new(), seed });
        }
        let piece = if method == Method::Network { len } else { threshold.min(len) };
        let row = compiler.row(piece)?;
        let count = (BATCH_BYTES / size / row).clamp(1, len.div_ceil(piece) * task.rows.max(1));
        let (threads, copies) =
            if piece == len && task.rows <= 1 { (task.threads, 1) } else { (1, task.threads) };
        let rows = Rows { word: with_word!(task.order, W => W::SCALAR), count, len: row, threads };
        let batches = compiler
            .networks(rows, copies)?
            .into_iter()
            .map(|network| Batch::new(network, rows).map(Mutex::new));
        Ok(Engine { host, method, len, piece, batches: batches.collect::<Result<_, _>>()?, seed })
    }

    /// Whether [`Engine::sort`] takes many rows at once.
    pub fn takes_rows(&self) -> bool {
        self.piece == self.len
    }

    /// Runs on the threads of the current pool.
    pub fn sort(&self, keys: Keys, progress: Progress) -> Result<Stats, RunError> {
        let mut stats = Stats { method: self.method, threshold: self.piece, batches: 1, ..Stats::default() };
        timed(&mut stats.sort, || with_word!(self.host.order, W => self.sort_words::<W>(keys, progress)))?;
        Ok(stats)
    }

    fn sort_words<W: Word>(&self, mut keys: Keys, progress: Progress) -> Result<(), RunError> {
        let (code, bytes) = (self.host.order.code(), keys.place.len());
        if self.batches.is_empty() {
            count::sort::<W>(keys, code);
            return Ok(());
        }
        if !self.takes_rows() && self.method != Method::Merge {
            return self.partition_and_sort::<W>(keys, progress);
        }
        encode::<W>(keys.borrow(), code);
        if matches!(self.method, Method::Merge | Method::Network) {
            keys.source.inspect(|source| progress.watcher.release(source));
        }
        let words = words_mut::<W>(keys.place);
        if self.takes_rows() {
            let sort = |rows: &mut [W]| {
                progress.advance(size_of_val(rows));
                self.with_batch(|batch| batch.sort_evenly(rows, self.piece, code))
            };
            // A lone network has threads of its own, and must not be asked for again while it waits for them.
            return match self.batches.len() {
                1 => words.chunks_mut(self.batch_words()).try_for_each(sort),
                _ => words.par_chunks_mut(self.batch_words()).try_for_each(sort),
            };
        }
        merge::sort(self, words, words_mut(&mut scratch(bytes)?), progress)?;
        decode(words, code);
        Ok(())
    }

    fn partition_and_sort<W: Word>(&self, keys: Keys, progress: Progress) -> Result<(), RunError> {
        let (code, len) = (self.host.order.code(), keys.place.len() / size_of::<W>());
        let divider = Divider::<W> {
            loops: self.host.loops(),
            by_range: self.method == Method::Radix,
            seed: crate::settings::draw(self.seed),
        };
        let share = match rayon::current_num_threads() {
            1 => len,
            threads => (len / (8 * threads)).max(GRAIN / size_of::<W>()).max(self.piece),
        };
        divider.split(keys, code, share).into_par_iter().with_max_len(1).try_for_each(|part| {
            if part.settled {
                decode(part.words, code);
                progress.advance(size_of_val(part.words));
                return Ok(());
            }
            self.with_batch(|batch| quick::sort(part.words, divider, self.piece, batch, code, progress))
        })
    }

    fn batch_words(&self) -> usize {
        self.with_batch(|batch| batch.shape.count) * self.piece
    }

    /// `work` must not wait for other jobs of the pool, one of which could want the same batch.
    fn with_batch<T>(&self, work: impl FnOnce(&mut Batch) -> T) -> T {
        let batch = &self.batches[rayon::current_thread_index().unwrap_or(0) % self.batches.len()];
        work(&mut batch.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// What the host does with no network. It runs on the threads of the current pool.
#[derive(Clone, Copy)]
pub(crate) struct Host {
    order: Order,
    vector_bytes: usize,
}

impl Host {
    pub fn new(task: Task) -> Host {
        Host { order: task.order, vector_bytes: task.vector_bytes }
    }

    pub fn merge(self, runs: &[&[u8]], merged: &mut [u8], progress: Progress) {
        with_word!(self.order, W => {
            let runs: Vec<&[W]> = runs.iter().map(|run| words(run)).collect();
            multiway::merge(&runs, words_mut(merged), self.order.code(), self.loops(), progress)
        })
    }

    /// Puts the keys in their place, as parts of up to `most` keys that are in order among themselves.
    /// Gives those that are not yet sorted.
    pub fn part_by_range<'k>(
        self,
        keys: Keys<'k>,
        most: usize,
        seed: u64,
        progress: Progress,
    ) -> Vec<&'k mut [u8]> {
        with_word!(self.order, W => {
            let divider = Divider::<W> { loops: self.loops(), by_range: false, seed };
            let parts = ranges::part(keys, most, self.order.code(), divider, progress);
            parts.into_iter().map(bytemuck::cast_slice_mut).collect()
        })
    }

    fn loops<W: Word>(self) -> Loops<W> {
        Loops::new(self.vector_bytes)
    }
}

/// Puts the words of the keys in their place.
fn encode<W: Word>(keys: Keys, code: Code) {
    keys.chunks(GRAIN).into_par_iter().for_each(|Keys { source, place }| match source {
        Some(source) => code.encode::<W>(words(source), words_mut(place)),
        None => code.encode_in_place::<W>(words_mut(place)),
    });
}

fn decode<W: Word>(words: &mut [W], code: Code) {
    words.par_chunks_mut(GRAIN / size_of::<W>()).for_each(|words| code.decode_in_place(words));
}
