//! Two tiles in one block: a key of each shares a 32-bit word, and one instruction compares both.

use dda_ir::{BinOp, Builder, Ty, Value};

use super::Emitter;
use super::registers::{Held, Position};
use crate::keys;
use crate::split::leaf_types;

impl Emitter<'_> {
    /// Makes keys of the values of both tiles, and puts them in the same registers.
    pub(super) fn join(&mut self, both: [&Position; 2], mut held: [Held; 2]) -> Held {
        both.into_iter().zip(&mut held).for_each(|(at, held)| self.hold_keys(at, held, 0));
        let [low, high] = held;
        let words = low.registers.iter().zip(&high.registers);
        let registers = words.map(|(low, high)| vec![pack(&mut self.b, [low[0], high[0]])]).collect();
        Held { registers, paired: true, ..low }
    }

    /// The keys of each tile on their own.
    pub(super) fn part(&mut self, held: &Held) -> [Held; 2] {
        let key = keys::word(&leaf_types(self.schedule, held.step));
        [false, true].map(|upper| {
            let half = |words: &Vec<Value>| vec![unpack(&mut self.b, words[0], upper, key)];
            Held { registers: held.registers.iter().map(half).collect(), paired: false, ..*held }
        })
    }
}

/// The type of a word that holds two such keys.
pub fn word(key: Ty) -> Ty {
    Ty::integer(32, key.is_signed())
}

/// Each half of a word where its condition holds, and a key in any other.
pub fn select(b: &mut Builder, conditions: [Value; 2], word: Value, key: Value) -> Value {
    let keys = pack(b, [key; 2]);
    if conditions[0] == conditions[1] {
        return b.select(conditions[0], word, keys);
    }
    conditions.into_iter().zip([0xffff, 0xffff_0000]).fold(word, |word, (condition, half)| {
        let (kept, new) = (b.binary_with(BinOp::And, word, !half), b.binary_with(BinOp::And, keys, half));
        let filled = b.binary(BinOp::Or, kept, new);
        b.select(condition, word, filled)
    })
}

/// A key of 8 bits is extended to its half.
pub fn pack(b: &mut Builder, keys: [Value; 2]) -> Value {
    let ty = word(b.type_of(keys[0]).ty);
    let [low, high] = keys.map(|key| b.cast(key, ty));
    let (low, high) = (b.binary_with(BinOp::And, low, 0xffff), b.binary_with(BinOp::Shl, high, 16));
    b.binary(BinOp::Or, low, high)
}

pub fn unpack(b: &mut Builder, word: Value, upper: bool, key: Ty) -> Value {
    let lowered = b.binary_with(BinOp::Shr, word, 16 * u64::from(upper));
    b.cast(lowered, key)
}
