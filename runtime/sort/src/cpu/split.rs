//! Chooses pivots, and partitions round them on one thread or on many.

use std::iter;

use fastrand::Rng;
use rayon::prelude::*;

use super::{GRAIN, encode};
use crate::Code;
use crate::keys::{Keys, take};
use crate::order::{Word, words, words_mut};
use crate::vector::Loops;

/// Samples are random, so that no input is slow but by a vanishing chance.
#[derive(Clone, Copy)]
pub struct Divider<W> {
    pub loops: Loops<W>,
    /// Whether a pivot halves the range of the words, instead of their number.
    pub by_range: bool,
    pub seed: u64,
}

/// The outcome of a partition.
pub struct Cut {
    pub at: usize,
    /// Whether the words before the cut are all the same.
    pub settled: bool,
}

pub struct Part<'w, W> {
    pub words: &'w mut [W],
    /// Whether they are known to be all the same.
    pub settled: bool,
}

impl<W: Word> Divider<W> {
    /// The source of samples for a part of this length, whichever thread has it.
    pub fn random(self, len: usize) -> Rng {
        Rng::with_seed(self.seed ^ len as u64)
    }

    /// Puts the words of the keys in their place, and partitions on all threads until each part is settled or
    /// has at most `most` words. Keys that must be copied are partitioned on the way.
    pub fn split<'k>(self, mut keys: Keys<'k>, code: Code, most: usize) -> Vec<Part<'k, W>> {
        let len = keys.place.len() / size_of::<W>();
        let share = len.div_ceil(rayon::current_num_threads()).max(GRAIN / size_of::<W>());
        let Some(source) = keys.source.map(words::<W>) else {
            encode::<W>(keys.borrow(), code);
            return self.split_in_shares(words_mut(keys.place), most, share);
        };
        let place = words_mut::<W>(keys.place);
        let pivot = self.pivot(len, |at| source[at].encoded(code), &mut self.random(len));
        let stripes = source.par_chunks(share).zip(place.par_chunks_mut(share));
        let lows: Vec<usize> = stripes.map(|(keys, place)| self.deal(keys, code, place, pivot)).collect();
        let at = join_stripes(place, share, &lows);
        let cut = self.finish_cut(place, pivot, at, lows.len());
        self.split_at(place, cut, most, share)
    }

    /// Encodes keys and partitions them into their place, a few at a time so that they cross memory once.
    fn deal(self, keys: &[W], code: Code, place: &mut [W], pivot: W) -> usize {
        if code == Code::default() {
            return self.loops.deal(keys, place, pivot);
        }
        let (mut low, mut high, mut few) = (0, place.len(), [W::MAX; 4096]);
        for keys in keys.chunks(few.len()) {
            let words = &mut few[..keys.len()];
            code.encode(keys, words);
            let below = self.loops.deal(words, &mut place[low..high], pivot);
            (low, high) = (low + below, high + below - words.len());
        }
        low
    }

    fn split_in_shares(self, words: &mut [W], most: usize, share: usize) -> Vec<Part<'_, W>> {
        if words.len() <= most {
            return vec![Part { words, settled: false }];
        }
        let cut = self.cut(words, &mut self.random(words.len()), (words.len() + share / 2) / share);
        self.split_at(words, cut, most, share)
    }

    fn split_at(
        self,
        words: &mut [W],
        Cut { at, settled }: Cut,
        most: usize,
        share: usize,
    ) -> Vec<Part<'_, W>> {
        let (low, high) = words.split_at_mut(at);
        let (mut parts, more) = rayon::join(
            || {
                if settled {
                    vec![Part { words: low, settled }]
                } else {
                    self.split_in_shares(low, most, share)
                }
            },
            || self.split_in_shares(high, most, share),
        );
        parts.extend(more);
        parts
    }

    /// Partitions once. There are words before the cut, and some after it unless those are settled.
    #[inline]
    pub fn cut(self, words: &mut [W], random: &mut Rng, threads: usize) -> Cut {
        let pivot = self.pivot(words.len(), |at| words[at], random);
        let below = self.partition(words, pivot, threads);
        self.finish_cut(words, pivot, below, threads)
    }

    /// Takes words that have been partitioned, so many of them being `below` the pivot.
    #[inline]
    fn finish_cut(self, words: &mut [W], pivot: W, below: usize, threads: usize) -> Cut {
        match below {
            // The pivot is the least word. Splitting off its copies keeps repeated keys from costing more.
            0 if pivot == W::MAX => Cut { at: words.len(), settled: true },
            0 => Cut { at: self.partition(words, W::wrapping(pivot.into() + 1), threads), settled: true },
            at => Cut { at, settled: false },
        }
    }

    /// A word between the least and the greatest, which is the least only if that was sampled.
    #[inline]
    fn pivot(self, len: usize, word: impl Fn(usize) -> W, random: &mut Rng) -> W {
        let median = |[a, b, c]: [W; 3]| a.min(b).max(a.max(b).min(c));
        let mut sample = || word(((u128::from(random.u64(..)) * len as u128) >> 64) as usize);
        if self.by_range {
            let samples: [W; 8] = std::array::from_fn(|_| sample());
            let [low, high] = [W::min, W::max].map(|pick| samples.into_iter().fold(samples[0], pick).into());
            return W::wrapping(high - (high.abs_diff(low) / 2) as i64);
        }
        if len < 1 << 13 {
            return median([(); 3].map(|()| median([(); 3].map(|()| sample()))));
        }
        let mut samples: Vec<W> = iter::repeat_with(sample).take(len.isqrt() / 4).collect();
        let middle = samples.len() / 2;
        *samples.select_nth_unstable(middle).1
    }

    #[inline]
    fn partition(self, words: &mut [W], pivot: W, threads: usize) -> usize {
        if threads > 1 {
            self.partition_together(words, pivot, threads)
        } else {
            self.loops.partition(words, pivot)
        }
    }

    fn partition_together(self, words: &mut [W], pivot: W, threads: usize) -> usize {
        let stripe = words.len().div_ceil(threads);
        let lows: Vec<usize> =
            words.par_chunks_mut(stripe).map(|words| self.loops.partition(words, pivot)).collect();
        join_stripes(words, stripe, &lows)
    }
}

/// Makes one partition of those of the stripes: the words on the wrong side of its cut change places.
fn join_stripes<W: Word>(words: &mut [W], stripe: usize, lows: &[usize]) -> usize {
    let cut: usize = lows.iter().sum();

    let (mut early, mut late) = (Vec::new(), Vec::new());
    for (number, (words, &low)) in words.chunks_mut(stripe).zip(lows).enumerate() {
        let cut = cut.saturating_sub(number * stripe).min(words.len());
        let strays = &mut words[low.min(cut)..low.max(cut)];
        if low < cut { &mut early } else { &mut late }.extend(strays.chunks_mut(GRAIN / size_of::<W>()));
    }
    let mut swaps = Vec::new();
    while let (Some(a), Some(b)) = (early.last_mut(), late.last_mut()) {
        let len = a.len().min(b.len());
        swaps.push((take(a, len), take(b, len)));
        for strays in [&mut early, &mut late] {
            strays.pop_if(|last| last.is_empty());
        }
    }
    swaps.into_par_iter().for_each(|(a, b)| a.swap_with_slice(b));
    cut
}
