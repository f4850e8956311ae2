//! Hybrid quicksort, on one thread.
//!
//! A network costs the same however much of its row is padding. But the parts of a partition are in order
//! among themselves, so neighbours can share a row. The parts are therefore taken from left to right, and
//! one that does not fit the open row is partitioned again, unless that row is nearly full.

use std::ops::Range;

use dda_abi::RunError;

use super::batch::Batch;
use super::split::{Cut, Divider};
use crate::Code;
use crate::order::Word;
use crate::report::Progress;

/// Sorts words, in pieces of up to `piece`, and turns them into keys.
pub fn sort<W: Word>(
    words: &mut [W],
    divider: Divider<W>,
    piece: usize,
    batch: &mut Batch,
    code: Code,
    progress: Progress,
) -> Result<(), RunError> {
    let (mut random, full) = (divider.random(words.len()), piece - piece / 4);
    let mut pieces: Vec<Range<usize>> = Vec::new();
    // The open row is `row..next`. The parts after it end at `ends`, the nearest last.
    let (mut row, mut next, mut ends) = (0, 0, vec![words.len()]);
    let mut reported = 0;
    while row < words.len() {
        match ends.last() {
            Some(&end) if end - row <= piece => {
                next = end;
                ends.pop();
            }
            Some(&end) if next - row < full => match divider.cut(&mut words[next..end], &mut random, 1) {
                Cut { at, settled: true } if next + at - row > piece => {
                    code.decode_in_place(&mut words[next..next + at]);
                    pieces.extend(Some(row..next).filter(|piece| !piece.is_empty()));
                    (row, next) = (next + at, next + at);
                }
                Cut { at, .. } => ends.push(next + at),
            },
            _ => {
                pieces.push(row..next);
                row = next;
            }
        }
        if pieces.len() == batch.shape.count || (row == words.len() && !pieces.is_empty()) {
            batch.sort(words, &pieces, code)?;
            pieces.clear();
            progress.advance((row - reported) * size_of::<W>());
            reported = row;
        }
    }
    Ok(())
}
