//! The host's inner loops, partitioning and merging, written once for vectors of any width.

mod merge;
mod partition;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::order::Word;

/// The loops, for the widest vectors that this machine has.
#[derive(Clone, Copy)]
pub struct Loops<W> {
    partition: unsafe fn(&mut [W], W) -> usize,
    deal: unsafe fn(&[W], &mut [W], W) -> usize,
    merge: unsafe fn(&[W], &[W], &mut [W]),
}

impl<W: Word> Loops<W> {
    /// Uses no vector of more than `vector_bytes`.
    pub fn new(vector_bytes: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(loops) = x86::loops(vector_bytes) {
            return loops;
        }
        let _ = vector_bytes;
        Loops {
            partition: partition::partition::<W>,
            deal: partition::deal::<W>,
            merge: merge::merge::<W, 1>,
        }
    }

    /// Moves the words below the pivot to the front, and counts them.
    pub fn partition(self, words: &mut [W], pivot: W) -> usize {
        // SAFETY: `new` chose code that this machine can run.
        unsafe { (self.partition)(words, pivot) }
    }

    /// Copies the words below the pivot to the start of `gap`, and the others to its end, and counts the former.
    /// What is left of the gap is spoilt.
    pub fn deal(self, words: &[W], gap: &mut [W], pivot: W) -> usize {
        // SAFETY: `new` chose code that this machine can run.
        unsafe { (self.deal)(words, gap, pivot) }
    }

    pub fn merge(self, a: &[W], b: &[W], merged: &mut [W]) {
        // SAFETY: `new` chose code that this machine can run.
        unsafe { (self.merge)(a, b, merged) }
    }
}

/// Words in a register. A value of the type shows that the machine has its instructions.
trait Vector: Copy {
    type Word: Word;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Word>();

    /// # Safety
    ///
    /// The machine must have the type's instructions.
    unsafe fn splat(word: Self::Word) -> Self;

    /// Puts the words below the pivot first, and counts them.
    fn arrange(self, pivot: Self) -> (Self, usize);

    /// The number of lanes in which it is the greater.
    fn count_above(self, other: Self) -> usize;

    fn min_max(self, other: Self) -> (Self, Self);

    /// Lane `i` takes the word of lane `i ^ bits`.
    fn flip(self, bits: usize) -> Self;

    /// The lanes whose numbers have `bit` take the other's words.
    fn blend(self, other: Self, bit: usize) -> Self;
}

/// A word is a vector of one lane, for any machine.
impl<W: Word> Vector for W {
    type Word = W;

    #[inline(always)]
    unsafe fn splat(word: W) -> W {
        word
    }

    #[inline(always)]
    fn arrange(self, pivot: W) -> (W, usize) {
        (self, pivot.count_above(self))
    }

    #[inline(always)]
    fn count_above(self, other: W) -> usize {
        (self > other).into()
    }

    #[inline(always)]
    fn min_max(self, other: W) -> (W, W) {
        (self.min(other), self.max(other))
    }

    fn flip(self, _: usize) -> W {
        self
    }

    fn blend(self, _: W, _: usize) -> W {
        self
    }
}
