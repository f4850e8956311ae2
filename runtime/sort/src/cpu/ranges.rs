//! Parts keys by range, so that each part can be sorted alone.
//!
//! The bounds are quantiles of a sample. Each thread partitions its stripe of the input a cacheful at a
//! time, twice: first to count, and then to copy. So memory is read twice and written once, however many
//! the parts are.

use rayon::prelude::*;

use super::split::Divider;
use super::{GRAIN, decode};
use crate::Code;
use crate::keys::{Keys, take};
use crate::order::{Word, words, words_mut};
use crate::report::Progress;
use crate::vector::Loops;

/// With this many samples a part, its size varies by about 3%.
const SAMPLES: usize = 1024;

/// Gives the parts that still need sorting, of up to `most` keys.
pub fn part<'k, W: Word>(
    keys: Keys<'k>,
    most: usize,
    code: Code,
    divider: Divider<W>,
    progress: Progress,
) -> Vec<&'k mut [W]> {
    let mut place = words_mut::<W>(keys.place);
    let lens = match keys.source {
        Some(source) => spread(words(source), place, most - most / 8, code, divider, progress),
        None => vec![place.len()],
    };
    // Keys in place have yet to be parted, and a key with many copies makes its part too long.
    let shorten = |part: &'k mut [W]| {
        if part.len() <= most {
            return vec![part];
        }
        let keys = Keys { source: None, place: bytemuck::cast_slice_mut(part) };
        let mut parts = divider.split(keys, code, most);
        parts.par_iter_mut().for_each(|part| decode(part.words, code));
        parts.into_iter().filter(|part| !part.settled).map(|part| part.words).collect()
    };
    lens.into_iter().flat_map(|len| shorten(take(&mut place, len))).filter(|part| part.len() > 1).collect()
}

/// Copies the keys into parts of about `size`, and gives their lengths.
fn spread<W: Word>(
    keys: &[W],
    mut place: &mut [W],
    size: usize,
    code: Code,
    divider: Divider<W>,
    progress: Progress,
) -> Vec<usize> {
    let bounds = bounds(keys, size, code, divider.seed);
    let stripe = keys.len().div_ceil(4 * rayon::current_num_threads()).max(GRAIN / size_of::<W>());
    let visit = |stripe: &[W], visitor: &mut dyn FnMut(usize, &[W])| {
        let mut cache = vec![W::MAX; GRAIN / size_of::<W>()];
        for keys in stripe.chunks(cache.len()) {
            let words = &mut cache[..keys.len()];
            code.encode(keys, words);
            divide(words, &bounds, 0, divider.loops, visitor);
        }
    };
    let count = |stripe| {
        let mut counts = vec![0; bounds.len() + 1];
        visit(stripe, &mut |part, words| counts[part] += words.len());
        counts
    };
    let counts: Vec<Vec<usize>> = keys.par_chunks(stripe).with_max_len(1).map(count).collect();

    let mut places: Vec<Vec<&mut [W]>> = counts.iter().map(|_| Vec::new()).collect();
    for part in 0..=bounds.len() {
        places.iter_mut().zip(&counts).for_each(|(own, counts)| own.push(take(&mut place, counts[part])));
    }
    keys.par_chunks(stripe).zip(places).with_max_len(1).for_each(|(stripe, mut places)| {
        visit(stripe, &mut |part, words| code.decode(words, take(&mut places[part], words.len())));
        progress.advance(size_of_val(stripe));
    });
    (0..=bounds.len()).map(|part| counts.iter().map(|counts| counts[part]).sum()).collect()
}

/// The least word of each part but the first.
fn bounds<W: Word>(keys: &[W], size: usize, code: Code, seed: u64) -> Vec<W> {
    let (parts, each) = (keys.len().div_ceil(size), SAMPLES.min(size.div_ceil(16)));
    let mut random = fastrand::Rng::with_seed(seed);
    let places: Vec<usize> = (0..parts * each).map(|_| random.usize(..keys.len())).collect();
    let mut samples: Vec<W> = places.into_par_iter().map(|at| keys[at].encoded(code)).collect();
    samples.sort_unstable();
    let mut bounds: Vec<W> = samples.into_iter().step_by(each).skip(1).collect();
    bounds.dedup();
    bounds
}

/// Shows `visit` the words of each part, whose numbers start at `first`.
fn divide<W: Word>(
    words: &mut [W],
    bounds: &[W],
    first: usize,
    loops: Loops<W>,
    visit: &mut dyn FnMut(usize, &[W]),
) {
    if bounds.is_empty() || words.is_empty() {
        return visit(first, words);
    }
    let middle = bounds.len() / 2;
    let cut = loops.partition(words, bounds[middle]);
    divide(&mut words[..cut], &bounds[..middle], first, loops, visit);
    divide(&mut words[cut..], &bounds[middle + 1..], first + middle + 1, loops, visit);
}
