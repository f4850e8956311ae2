//! Sorts across ranks: each sorts its block, and then a network runs with a *merge-split* in place of each
//! comparator (Baudet and Stevenson, 1978).
//!
//! That is right for any sorting network if the blocks are of one length. Those at the end may be shorter:
//! they are taken to be filled with keys greater than all, which a network whose comparators all put the
//! lesser on the lower wire never moves.
//!
//! The two ranks of a merge-split first bisect for how many keys must change places, and swap only those.

use std::ops::Range;

use dda_abi::RunError;
use dda_sort::{Order, Sorter};
use itertools::Itertools;

use crate::communicator::MESSAGE_BYTES;
use crate::run::copy;
use crate::{Loan, Pool, Ranks, Reduction, Sent};

/// The keys that a rank has, before and after the sort, of `len` in all.
pub fn block(len: usize, ranks: usize, rank: usize) -> Range<usize> {
    let start = |rank: usize| (rank * len.div_ceil(ranks)).min(len);
    start(rank)..start(rank + 1)
}

/// A rank's keys in order.
pub struct Block {
    pub order: Order,
    /// The keys. With values, then an `i64` for each that settles ties, and the values.
    pub columns: Vec<Loan>,
}

/// Where a key stands in the order: its word, and then its index.
type Place = [i64; 2];

impl Block {
    /// Runs a network, whose comparators each give a lower rank and a higher one. `sorter` merges keys that
    /// have no values. A round is a layer in which any keys move. It fails on every rank or on none.
    pub fn merge_across(
        &mut self,
        ranks: &Ranks,
        layers: &[Vec<[usize; 2]>],
        sorter: &Sorter,
        pool: &mut Pool,
    ) -> Result<Sent, RunError> {
        let (me, mut sent) = (ranks.rank(), Sent::default());
        let mut spare: Vec<Loan> =
            ranks.agree(self.columns.iter().map(|column| pool.take(column.len())).try_collect())?;
        let mut merged = Ok(());
        for layer in layers {
            let partner = layer.iter().find(|ends| ends.contains(&me)).map(|ends| ends[0] + ends[1] - me);
            let crossing = partner.map_or(0, |partner| self.crossing(ranks, partner));
            if let Some(partner) = partner.filter(|_| crossing > 0) {
                let split = if me < partner { self.len() - crossing } else { crossing };
                sent.bytes +=
                    self.swap(ranks, partner, if me < partner { split..self.len() } else { 0..split });
                merged = merged.and(self.merge(split, sorter, &mut spare));
                std::mem::swap(&mut self.columns, &mut spare);
            }
            sent.rounds += ranks.reduce(Reduction::Greatest, (crossing > 0).into()) as u64;
        }
        pool.give(spare);
        ranks.agree(merged.and(self.follows_the_rank_before(ranks)))?;
        Ok(Sent { bytes: ranks.reduce(Reduction::Sum, sent.bytes as i64) as u64, ..sent })
    }

    fn len(&self) -> usize {
        self.columns[0].len() / self.order.bytes()
    }

    fn place(&self, at: usize) -> Place {
        let index = self.columns.get(1).map_or(0, |indices| bytemuck::cast_slice::<u8, i64>(indices)[at]);
        [self.order.word(&self.columns[0], at), index]
    }

    /// How many of the lower rank's last keys belong after as many of the higher rank's first.
    fn crossing(&self, ranks: &Ranks, partner: usize) -> usize {
        let ask = |own: Place| {
            let mut theirs = [0; 2];
            ranks.swap((partner, bytemuck::bytes_of(&own)), (partner, bytemuck::bytes_of_mut(&mut theirs)));
            theirs
        };
        let (mut least, mut most) = (0, self.len().min(ask([self.len() as i64, 0])[0] as usize));
        while least < most {
            let middle = (least + most) / 2;
            let is_lower = ranks.rank() < partner;
            let own = self.place(if is_lower { self.len() - 1 - middle } else { middle });
            let crosses = if is_lower { own > ask(own) } else { own < ask(own) };
            (least, most) = if crosses { (middle + 1, most) } else { (least, middle) };
        }
        least
    }

    /// Trades some keys for as many of the partner's, and gives the bytes sent.
    fn swap(&mut self, ranks: &Ranks, partner: usize, keys: Range<usize>) -> u64 {
        let (len, mut arrived, mut sent) = (self.len(), vec![0; MESSAGE_BYTES], 0);
        for column in &mut self.columns {
            let size = column.len() / len;
            for piece in column[keys.start * size..keys.end * size].chunks_mut(MESSAGE_BYTES) {
                ranks.swap((partner, piece), (partner, &mut arrived[..piece.len()]));
                piece.copy_from_slice(&arrived[..piece.len()]);
                sent += piece.len() as u64;
            }
        }
        sent
    }

    /// Merges the runs before and after `split`.
    fn merge(&self, split: usize, sorter: &Sorter, merged: &mut [Loan]) -> Result<(), RunError> {
        if let [keys] = &self.columns[..] {
            let (first, second) = keys.split_at(split * self.order.bytes());
            return sorter.merge(&[first, second], &mut merged[0]);
        }
        let (len, mut first, mut second) = (self.len(), 0, split);
        let sizes = self.columns.iter().map(|column| column.len() / len).collect_vec();
        for to in 0..len {
            let from_first = second == len || (first < split && self.place(first) < self.place(second));
            let from = if from_first { &mut first } else { &mut second };
            for (column, merged, size) in itertools::izip!(&self.columns, &mut *merged, &sizes) {
                copy(&mut merged[to * size..][..*size], &column[*from * size..][..*size]);
            }
            *from += 1;
        }
        Ok(())
    }

    fn follows_the_rank_before(&self, ranks: &Ranks) -> Result<(), RunError> {
        let (me, count) = (ranks.rank(), ranks.count());
        let [first, last] =
            if self.len() == 0 { [[i64::MAX; 2]; 2] } else { [0, self.len() - 1].map(|at| self.place(at)) };
        let mut before = [i64::MIN; 2];
        ranks.trade(
            (me + 1 < count).then(|| (me + 1, bytemuck::bytes_of(&last))),
            me.checked_sub(1).map(|rank| (rank, bytemuck::bytes_of_mut(&mut before))),
        );
        let wrong = "the result is wrong; if the base network does not sort, `dda verify` shows why";
        if before <= first { Ok(()) } else { Err(RunError::Failed(wrong.into())) }
    }
}
