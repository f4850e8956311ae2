//! Exchanges whose two ends lie in one of a CPU's vectors.
//!
//! Comparing a vector with a shuffled copy of itself does each comparator twice. So two vectors go together:
//! a shuffle puts one end of each of their comparators in the first, and the other end in the second. The keys
//! stay where that leaves them until the last such exchange.

use dda_analysis::gf2::{combine, odd};
use dda_analysis::schedule::Exchange;
use dda_ir::{Builder, Value};
use itertools::Itertools;

use super::Emitter;
use super::comparators::compare;
use super::registers::{Held, Position};
use crate::CpuModel;

/// Longer vectors are of bytes, or of halves of words, whose shuffles cost more than the comparators that they spare.
const WIDEST: u32 = 16;

/// The words of two registers. Their elements are numbered through the first and on through the second.
struct Couple {
    words: [Vec<Value>; 2],
    /// For each element, the one where its key belongs.
    homes: Vec<u64>,
}

/// Whether the exchange flips one bit of the vector, and there are registers to couple.
pub fn suits(at: &Position, exchange: &Exchange) -> bool {
    at.layout.vector.contains(&exchange.mask) && !at.layout.registers.is_empty() && at.width() <= WIDEST
}

impl Emitter<'_> {
    pub(super) fn within_vectors(&mut self, at: &Position, held: &mut Held, exchanges: &[Exchange]) {
        let (unit, bits, width) = (self.unit(), at.layout.vector.len(), at.width() as usize);
        let quick = bits
            .min((CpuModel::QUICK_BYTES / self.b.type_of(held.registers[0][0]).ty.bytes()).ilog2() as usize);
        let lanes = [&at.layout.vector[..], &at.layout.registers[..1]].concat();
        let elements = |order: &[u64]| (0..2 << bits).map(|element| combine(order, element)).collect_vec();
        let plain = (0..=bits).map(|bit| 1 << bit).collect_vec();

        for (registers, offset) in held.registers.chunks_mut(2).zip(at.offsets().step_by(2)) {
            let mut couple = Couple { words: [0, 1].map(|i| registers[i].clone()), homes: elements(&plain) };
            let mut order = plain.clone();
            for exchange in exchanges {
                lift(&mut order, at.split(exchange.mask).1.into(), quick);
                couple.arrange(&mut self.b, elements(&order));
                let [x, y] = &couple.words;
                couple.words = compare(&mut self.b, x, y, at.greater, unit).into();
                for lesser in 0..width {
                    let lane = offset ^ combine(&lanes, couple.homes[lesser]);
                    if odd(exchange.greater & lane) != exchange.inverted {
                        couple.homes.swap(lesser, lesser + width);
                    }
                }
            }
            couple.arrange(&mut self.b, elements(&plain));
            registers.clone_from_slice(&couple.words);
        }
    }
}

/// Moves `bit` to the end of `order`, where it tells the two registers apart. Within the lowest `quick` places
/// the others shift as they do in the machines' instructions that interleave two vectors, or take them apart.
fn lift(order: &mut [u64], bit: u64, quick: usize) {
    let place = order.iter().position(|&it| it == bit).expect("the order has each bit of the vector");
    order.swap(place, order.len() - 1);
    if place + 1 == quick {
        order[..quick].rotate_right(1);
    } else if place < quick {
        order[place..quick].rotate_left(1);
    }
}

impl Couple {
    fn arrange(&mut self, b: &mut Builder, homes: Vec<u64>) {
        let find = |home| self.homes.iter().position(|it| it == home).expect("each key is somewhere") as u32;
        let (picks, [x, y]) = (homes.iter().map(find).collect_vec(), &self.words);
        let shuffle =
            |picks: &[u32]| x.iter().zip(y).map(|(&x, &y)| b.shuffle(x, y, picks.to_vec())).collect();
        self.words = <[_; 2]>::from(picks.split_at(picks.len() / 2)).map(shuffle);
        self.homes = homes;
    }
}
