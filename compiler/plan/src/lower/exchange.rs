//! Steps that only compare and pick, on the keys in a thread's registers.

use dda_analysis::gf2::{Matrix, odd};
use dda_analysis::schedule::{Class, Exchange, Idle, Keeps};
use dda_ir::{BinOp, Builder, Ty, Value};
use itertools::Itertools;

use super::comparators::{compare, compare_halves, multiply_add};
use super::registers::{Held, Position, flip_elements};
use super::sorters::{self, Pair};
use super::words::{decode, encode};
use super::{Emitter, bits, halves, within};
use crate::split::leaf_types;
use crate::{Greater, LANE_BITS, Machine, Work, keys};

impl Emitter<'_> {
    /// Runs one or more of the exchanges that `work` starts with, and says how many.
    pub(super) fn exchanges(&mut self, at: &Position, held: &mut Held, work: &[Work]) -> usize {
        let (schedule, form) = (self.schedule, work[0].complement);
        let as_held = |work: &Work| match schedule.step(work.step).class {
            Class::Exchange(exchange) if work.complement == form => {
                Some(Exchange { greater: exchange.greater ^ form, ..exchange })
            }
            _ => None,
        };
        let run = work.iter().map_while(as_held).collect_vec();
        // Idle lanes can be filled sooner than they are met, as until then they meet only each other.
        let idle = run.iter().find_map(|exchange| exchange.idle);
        let alike = run.iter().take_while(|exchange| exchange.idle.is_none() || exchange.idle == idle);
        let layers = alike.clone().map_while(|exchange| pairs(at, exchange)).collect_vec();
        let inside = alike.take_while(|exchange| within::suits(at, exchange)).count();
        let shorter = sorters::shorter(held.registers.len(), &layers);

        let count = shorter.as_ref().map_or(inside.max(1), |(count, _)| *count);
        if let Some(idle) = run[..count].iter().find_map(|exchange| exchange.idle) {
            self.fill_idle(at, held, idle);
        }
        self.hold_keys(at, held, form);
        match shorter {
            Some((_, pairs)) => self.compare_pairs(at, held, &pairs),
            None if inside > 0 => self.within_vectors(at, held, &run[..inside]),
            None => self.exchange(at, held, run[0]),
        }
        count
    }

    fn compare_pairs(&mut self, at: &Position, held: &mut Held, pairs: &[Pair]) {
        let unit = self.unit();
        for (count, &(low, high)) in pairs.iter().enumerate() {
            let (x, y) = (&held.registers[low], &held.registers[high]);
            (held.registers[low], held.registers[high]) =
                held.compare(&mut self.b, x, y, at.greater.for_one(count), unit);
        }
    }

    fn exchange(&mut self, at: &Position, held: &mut Held, exchange: Exchange) {
        let (unit, (flip, within)) = (self.unit(), at.split(exchange.mask));
        let b = &mut self.b;
        let flipped = |b: &mut Builder, words: &[Value]| {
            words.iter().map(|&word| flip_elements(b, word, within)).collect_vec()
        };
        let pairs = at.offsets().enumerate().filter(|(register, _)| *register <= register ^ flip);
        for (count, (register, offset)) in pairs.enumerate() {
            let partner = flipped(b, &held.registers[register ^ flip]);
            let way = match at.greater {
                Greater::Xor if flip == 0 => Greater::Max,
                way => way.for_one(count + 5 * held.step.0),
            };
            let (lesser, greater) = held.compare(b, &held.registers[register], &partner, way, unit);
            let keeps_greater =
                |element| u64::from(odd(exchange.greater & (offset ^ element)) != exchange.inverted);
            let keeps_greater = bits::across(b, Ty::Bool, &at.layout.vector, keeps_greater);
            let pick = |b: &mut Builder, then: &[Value], otherwise: &[Value]| {
                then.iter()
                    .zip(otherwise)
                    .map(|(&then, &otherwise)| b.select(keeps_greater, then, otherwise))
                    .collect_vec()
            };
            let theirs = pick(b, &lesser, &greater);
            held.registers[register ^ flip] = flipped(b, &theirs);
            held.registers[register] = pick(b, &greater, &lesser);
        }
    }

    /// A narrowing step in which each lane keeps one of two keys.
    pub(super) fn knock_out(&mut self, at: &mut Position, held: &mut Held, keeps: Keeps, dropped: u64) {
        self.hold_keys(at, held, 0);
        let (unit, after) = (self.unit(), at.without(&mut self.b, dropped));
        let (b, spread) = (&mut self.b, Matrix::spreading(LANE_BITS, dropped));
        let winner = |offset| {
            let [x, y] = keeps.masks.map(|mask| {
                let (register, within) = at.split(spread.apply(offset) ^ mask);
                held.registers[register].iter().map(|&word| flip_elements(b, word, within)).collect_vec()
            });
            let (lesser, greater) = compare(b, &x, &y, at.greater.directly(), unit);
            if keeps.greater { greater } else { lesser }
        };
        held.registers = after.offsets().map(winner).collect();
        *at = after;
    }

    /// 1, in a form that a later compiler cannot see through.
    pub(super) fn unit(&mut self) -> Value {
        self.b.binary_with(BinOp::Min, self.lanes, 1)
    }

    /// Makes the values keys, complemented where `form` is odd.
    pub(super) fn hold_keys(&mut self, at: &Position, held: &mut Held, form: u64) {
        let (b, types) = (&mut self.b, leaf_types(self.schedule, held.step));
        if held.keyed.is_none() {
            held.registers.iter_mut().for_each(|register| *register = encode(b, register));
        }
        let change = held.keyed.replace(form).unwrap_or(0) ^ form;
        let varying = at.parity(b, change);
        let opposite = held.paired && change & at.twin_bit() != 0;
        for (words, offset) in held.registers.iter_mut().zip(at.offsets()) {
            for (word, leaves) in words.iter_mut().zip(keys::packing(&types)) {
                let (ty, ones) = match keys::word(leaves) {
                    key if held.paired => (halves::word(key), u32::MAX.into()),
                    key => (key, keys::ones(leaves)),
                };
                let second = if opposite { 0xffff_0000 } else { 0 };
                let (all, none) = (b.constant(ty, ones ^ second), b.constant(ty, second));
                let varying = b.select(varying, all, none);
                let fixed = bits::across(b, ty, &at.layout.vector, |element| {
                    if odd(change & (offset ^ element)) { ones } else { 0 }
                });
                let mask = b.binary(BinOp::Xor, varying, fixed);
                *word = match self.plan.machine {
                    // `!x` is `-x - 1`, and a GPU's multiplier has less to do than its unit for logic.
                    Machine::Gpu(_) if ty.bits() == 32 && !opposite && b.as_constant(mask).is_none() => {
                        let sign = b.binary_with(BinOp::Or, mask, 1);
                        multiply_add(b, *word, sign, mask)
                    }
                    _ => b.binary(BinOp::Xor, *word, mask),
                };
            }
        }
    }

    /// Puts an end of the order into the idle lanes.
    fn fill_idle(&mut self, at: &Position, held: &mut Held, idle: Idle) {
        if held.idle.replace(idle) == Some(idle) {
            return;
        }
        self.hold_keys(at, held, 0);
        let types = leaf_types(self.schedule, held.step);
        for (words, offset) in held.registers.iter_mut().zip(at.offsets()) {
            let offset = offset & !self.alike_in_padding();
            let lanes = at.lanes(&mut self.b, offset);
            let Some(live) = self.is_live(lanes) else { return };
            for (word, leaves) in words.iter_mut().zip(keys::packing(&types)) {
                let first = keys::first(leaves);
                let end = if idle == Idle::Last { first ^ keys::ones(leaves) } else { first };
                let end = self.b.constant(keys::word(leaves), end);
                let Some(twin) = at.twin.as_ref().filter(|_| held.paired) else {
                    *word = self.b.select(live, *word, end);
                    continue;
                };
                let in_row = self.padded_row().is_some_and(|(_, len)| at.twin_bit() < len as u64);
                let lanes = if in_row { twin.lanes(&mut self.b, offset) } else { lanes };
                let both = [live, self.is_live(lanes).unwrap_or(live)];
                *word = halves::select(&mut self.b, both, *word, end);
            }
        }
    }

    /// Makes the values leaves again.
    pub(super) fn hold_leaves(&mut self, at: &Position, held: &mut Held) {
        if held.keyed.is_some() {
            self.hold_keys(at, held, 0);
            let types = leaf_types(self.schedule, held.step);
            held.registers.iter_mut().for_each(|register| *register = decode(&mut self.b, register, &types));
            (held.keyed, held.idle) = (None, None);
        }
    }
}

impl Held {
    /// The lesser and the greater of two of its keys, in the form that it holds them.
    fn compare(
        &self,
        b: &mut Builder,
        x: &[Value],
        y: &[Value],
        way: Greater,
        unit: Value,
    ) -> (Vec<Value>, Vec<Value>) {
        if self.paired { compare_halves(b, x[0], y[0]) } else { compare(b, x, y, way, unit) }
    }
}

/// An exchange as comparators of whole registers, if every element of a vector goes the same way.
fn pairs(at: &Position, exchange: &Exchange) -> Option<Vec<Pair>> {
    let (flip, within) = at.split(exchange.mask);
    let whole = within == 0 && !at.layout.vector.iter().any(|&vector| odd(exchange.greater & vector));
    let lessers = at.offsets().positions(|offset| odd(exchange.greater & offset) == exchange.inverted);
    whole.then(|| lessers.map(|register| (register, register ^ flip)).collect())
}
