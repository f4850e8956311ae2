//! Memory that passes from one part to the next, and so is faulted in once.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use dda_abi::{Bytes, RunError};
use itertools::Itertools;

/// Less than this is left to the allocator.
const LEAST_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Pool {
    idle: Vec<Bytes>,
    /// The bytes that are in use, and the most that have been.
    lent: usize,
    peak: usize,
    most_held: usize,
}

/// Bytes from a pool. They are the start of a block, which may be longer.
#[derive(Clone)]
pub struct Loan {
    block: Bytes,
    len: usize,
}

impl Pool {
    /// Bytes with any contents, in an idle block if one is at most a quarter longer. Otherwise enough of what is
    /// idle is freed first for it to add at most a sixteenth to the peak.
    pub fn take(&mut self, len: usize) -> Result<Loan, RunError> {
        let fits = self.idle.iter().positions(|block| (len..=len + len / 4).contains(&block.len()));
        let found = fits.rev().min_by_key(|&at| self.idle[at].len()).map(|at| self.idle.remove(at));
        self.lent += found.as_ref().map_or(len, |block| block.len());
        self.peak = self.peak.max(self.lent);
        if let Some(block) = found {
            return Ok(Loan { block, len });
        }
        let allowed = self.peak + self.peak / 16;
        let mut room = allowed - self.lent;
        let is_surplus = |block: &mut Bytes| room.checked_sub(block.len()).map(|left| room = left).is_none();
        self.idle.extract_if(.., is_surplus).for_each(free);
        self.most_held = self.most_held.max(allowed - room);
        Ok(Loan { block: Bytes::zeroed(len)?, len })
    }

    /// At least as many bytes, which start with these. They are copied if something else has them, or if their
    /// block is too short.
    pub fn own(&mut self, shared: Rc<Loan>, len: usize) -> Result<Loan, RunError> {
        let shared = match Rc::try_unwrap(shared) {
            Ok(Loan { block, .. }) if len <= block.len() => return Ok(Loan { block, len }),
            Ok(short) => short.into(),
            Err(shared) => shared,
        };
        let mut copy = self.take(len)?;
        copy[..shared.len].copy_from_slice(&shared);
        self.release([shared]);
        Ok(copy)
    }

    pub fn copy(&mut self, bytes: &[u8]) -> Result<Loan, RunError> {
        let mut copy = self.take(bytes.len())?;
        copy.copy_from_slice(bytes);
        Ok(copy)
    }

    pub fn give(&mut self, all: impl IntoIterator<Item = Loan>) {
        for Loan { block, .. } in all {
            self.lent = self.lent.saturating_sub(block.len());
            self.idle.extend((block.len() >= LEAST_BYTES).then_some(block));
        }
    }

    /// Takes back those that nothing else has.
    pub fn release(&mut self, all: impl IntoIterator<Item = Rc<Loan>>) {
        self.give(all.into_iter().filter_map(Rc::into_inner));
    }

    /// The most bytes that it has had at once, whether lent or idle.
    pub fn most_held(&self) -> usize {
        self.most_held
    }
}

/// The allocator keeps the pages of blocks of some megabytes, such as slices, so they are first handed back.
#[cfg(target_os = "linux")]
fn free(mut block: Bytes) {
    const LARGEST_PAGE: usize = 64 << 10;
    let start = block.as_ptr().align_offset(LARGEST_PAGE).min(block.len());
    let len = (block.len() - start) / LARGEST_PAGE * LARGEST_PAGE;
    // SAFETY: the range is whole pages within the block, and this advice only makes them read as zeros.
    unsafe { libc::madvise(block[start..].as_mut_ptr().cast(), len, libc::MADV_DONTNEED) };
}

#[cfg(not(target_os = "linux"))]
fn free(_: Bytes) {}

impl Loan {
    pub fn truncated(self, len: usize) -> Loan {
        Loan { len: len.min(self.len), ..self }
    }
}

impl Deref for Loan {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.block[..self.len]
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.block[..self.len]
    }
}
