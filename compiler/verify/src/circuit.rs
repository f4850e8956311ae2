//! Comparators that read any earlier values: a network, but for its wires.

use dda_network::Network;
use rustc_hash::FxHashMap;

/// A value in a circuit. After the two constants come the keys, then the two results of each comparator.
pub type Signal = usize;

/// The least value of the keys' type.
pub const BOTTOM: Signal = 0;
/// The greatest value of the keys' type.
pub const TOP: Signal = 1;

pub fn key(index: usize) -> Signal {
    2 + index
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuit {
    pub(crate) keys: usize,
    /// The operands of each: different from each other, and not constants.
    pub(crate) comparators: Vec<[Signal; 2]>,
    pub(crate) outputs: Vec<Signal>,
    /// For each signal, the first comparator whose newer operand it is. A network needs no more, and so never
    /// pays for the cache misses of the map that holds the `others`.
    first: Vec<Option<u32>>,
    others: FxHashMap<[Signal; 2], usize>,
}

impl Circuit {
    pub(crate) fn new(keys: usize) -> Circuit {
        let (first, others) = (vec![None; key(keys)], FxHashMap::default());
        Circuit { keys, comparators: Vec::new(), outputs: Vec::new(), first, others }
    }

    pub fn keys(&self) -> usize {
        self.keys
    }

    /// The number of comparators.
    pub fn size(&self) -> usize {
        self.comparators.len()
    }

    /// The most comparators on a path.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; key(self.keys)];
        for &[a, b] in &self.comparators {
            depths.extend([1 + depths[a].max(depths[b]); 2]);
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// The smaller and the larger of two signals. No two comparators have the same operands.
    pub(crate) fn compare(&mut self, a: Signal, b: Signal) -> [Signal; 2] {
        match [a.min(b), a.max(b)] {
            [BOTTOM, other] => [BOTTOM, other],
            [TOP, other] => [other, TOP],
            _ if a == b => [a, a],
            operands => {
                let new = self.size();
                let comparator = match *self.first[operands[1]].get_or_insert(new as u32) as usize {
                    first if first == new || self.comparators[first] == operands => first,
                    _ => *self.others.entry(operands).or_insert(new),
                };
                if comparator == new {
                    self.comparators.push(operands);
                    self.first.extend([None; 2]);
                }
                self.results(comparator)
            }
        }
    }

    pub(crate) fn signals(&self) -> usize {
        key(self.keys) + 2 * self.size()
    }

    pub(crate) fn results(&self, comparator: usize) -> [Signal; 2] {
        [0, 1].map(|end| key(self.keys) + 2 * comparator + end)
    }

    /// The comparator that gives a signal, and whether the signal is its larger result.
    pub(crate) fn source(&self, signal: Signal) -> Option<(usize, bool)> {
        signal.checked_sub(key(self.keys)).map(|offset| (offset / 2, offset % 2 == 1))
    }

    /// The circuit without the comparators that no output needs, and the former index of each that is left.
    pub(crate) fn pruned(&self) -> (Circuit, Vec<usize>) {
        let mut needed = vec![false; self.signals()];
        self.outputs.iter().for_each(|&output| needed[output] = true);
        let mut kept = Vec::new();
        for (index, operands) in self.comparators.iter().enumerate().rev() {
            if self.results(index).iter().any(|&result| needed[result]) {
                operands.iter().for_each(|&operand| needed[operand] = true);
                kept.push(index);
            }
        }
        kept.reverse();
        let mut pruned = Circuit::new(self.keys);
        let mut renamed: Vec<Signal> = (0..self.signals()).collect();
        for &index in &kept {
            let ([a, b], [min, max]) = (self.comparators[index], self.results(index));
            [renamed[min], renamed[max]] = pruned.compare(renamed[a], renamed[b]);
        }
        pruned.outputs = self.outputs.iter().map(|&output| renamed[output]).collect();
        (pruned, kept)
    }
}

impl From<&Network> for Circuit {
    fn from(network: &Network) -> Circuit {
        let mut circuit = Circuit::new(network.wires);
        let mut wires: Vec<Signal> = (0..network.wires).map(key).collect();
        for ends in &network.comparators {
            [wires[ends.min], wires[ends.max]] = circuit.compare(wires[ends.min], wires[ends.max]);
        }
        Circuit { outputs: wires, ..circuit }
    }
}
