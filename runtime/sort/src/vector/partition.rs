//! Partitions with no branch on a key.
//!
//! In place, the two ends of the array are set aside, which opens a gap at each. Every vector is then arranged with
//! its low words first and stored whole into both gaps, each of which keeps its own part. Reading always
//! at the narrower gap leaves room for that.

use std::hint::black_box;
use std::mem::MaybeUninit;

use super::Vector;

/// The vectors that are read at a time.
const GROUP: usize = 8;

/// How many bytes ahead each end is fetched.
const AHEAD: usize = 4 << 10;

/// # Safety
///
/// The machine must have the instructions of `V`.
#[inline(always)]
pub unsafe fn partition<V: Vector>(words: &mut [V::Word], pivot: V::Word) -> usize {
    let (len, step) = (words.len(), GROUP * V::LANES);
    let (mut next, mut end) = if len < 3 * step { (len, len) } else { (step + len % step, len - step) };
    let mut gaps = Gaps { words: words.as_mut_ptr(), low: 0, high: len };
    let mut aside = MaybeUninit::<[[V; GROUP]; 3]>::uninit();
    let (aside, held) = (aside.as_mut_ptr().cast::<V::Word>(), next + len - end);

    // SAFETY: under three groups are set aside. While words are unread, the gaps `low..next` and
    // `end..high` hold two groups between them, so after a read at the narrower each has room for a group.
    // Then they are one gap of as many words as are still aside, which is a whole number of vectors when
    // a vector is stored: its two copies coincide or do not meet.
    unsafe {
        aside.copy_from_nonoverlapping(gaps.words, next);
        aside.add(next).copy_from_nonoverlapping(gaps.words.add(end), len - end);
        let pivots = V::splat(pivot);
        while next < end {
            let from = if next - gaps.low <= gaps.high - end {
                // This keeps the branch. With a select, each load would wait for the last group's counts.
                black_box(());
                next += step;
                prefetch::<V>(gaps.words.add(next).wrapping_byte_add(AHEAD));
                next - step
            } else {
                end -= step;
                prefetch::<V>(gaps.words.add(end).wrapping_byte_sub(AHEAD));
                end
            };
            for vector in gaps.words.add(from).cast::<[V; GROUP]>().read_unaligned() {
                gaps.put(vector, pivots);
            }
        }
        for at in held / V::LANES * V::LANES..held {
            gaps.put(aside.add(at).read(), pivot);
        }
        for at in 0..held / V::LANES {
            gaps.put(aside.cast::<V>().add(at).read(), pivots);
        }
    }
    gaps.low
}

/// # Safety
///
/// The machine must have the instructions of `V`.
#[inline(always)]
pub unsafe fn deal<V: Vector>(words: &[V::Word], gap: &mut [V::Word], pivot: V::Word) -> usize {
    assert!(words.len() <= gap.len(), "the gap holds the words");
    let mut gaps = Gaps { words: gap.as_mut_ptr(), low: 0, high: gap.len() };
    let (body, tail) = words.split_at(words.len().saturating_sub(V::LANES));
    let groups = body.chunks_exact(GROUP * V::LANES);

    // SAFETY: the gap has room for every word that is yet to be put, which is at least two vectors while a
    // group is read. So a vector's two copies do not meet.
    unsafe {
        let pivots = V::splat(pivot);
        for group in groups.clone() {
            prefetch::<V>(group.as_ptr().wrapping_byte_add(AHEAD));
            prefetch::<V>(gaps.words.add(gaps.low).wrapping_byte_add(AHEAD));
            prefetch::<V>(gaps.words.add(gaps.high).wrapping_byte_sub(AHEAD));
            for vector in group.as_ptr().cast::<[V; GROUP]>().read_unaligned() {
                gaps.put(vector, pivots);
            }
        }
        for &word in groups.remainder().iter().chain(tail) {
            gaps.put(word, pivot);
        }
    }
    gaps.low
}

#[inline(always)]
fn prefetch<V: Vector>(_group: *const V::Word) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..size_of::<[V; GROUP]>() / 64 {
        super::x86::prefetch(_group.wrapping_byte_add(64 * line));
    }
}

/// The words before `low` are below the pivot, and those from `high` on are not.
struct Gaps<W> {
    words: *mut W,
    low: usize,
    high: usize,
}

impl<W> Gaps<W> {
    /// # Safety
    ///
    /// There must be room for the vector from `low` on, and before `high`.
    #[inline(always)]
    unsafe fn put<V: Vector<Word = W>>(&mut self, vector: V, pivots: V) {
        let (arranged, below) = vector.arrange(pivots);
        self.high -= V::LANES;
        // SAFETY: the caller has made room.
        unsafe {
            self.words.add(self.low).cast::<V>().write_unaligned(arranged);
            self.words.add(self.high).cast::<V>().write_unaligned(arranged);
        }
        self.low += below;
        self.high += below;
    }
}
