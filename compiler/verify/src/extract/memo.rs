//! The values of terms, for a stack of frames of which only the newest is seen.

use dda_analysis::term::{Term, Terms};

use super::value::Value;

/// A value, and the depth of the frame that it belongs to.
type Slot = (usize, Value);

pub struct Memo {
    /// By term.
    slots: Vec<Slot>,
    /// What the open frames have replaced, and where in that each begins.
    replaced: Vec<(Term, Slot)>,
    frames: Vec<usize>,
}

impl Memo {
    /// Every frame sees the constants.
    pub fn new(terms: &Terms, used: &[Term]) -> Memo {
        let mut slots = vec![(0, Value::Const(0)); terms.count()];
        for &term in used {
            if let Some(bits) = terms.as_constant(term) {
                slots[term.index()] = (usize::MAX, Value::Const(bits));
            }
        }
        Memo { slots, replaced: Vec::new(), frames: Vec::new() }
    }

    pub fn open(&mut self) {
        self.frames.push(self.replaced.len());
    }

    pub fn close(&mut self) {
        let first = self.frames.pop().expect("a frame is open");
        self.replaced.drain(first..).rev().for_each(|(term, slot)| self.slots[term.index()] = slot);
    }

    #[inline]
    pub fn get(&self, term: Term) -> Option<&Value> {
        let (depth, value) = &self.slots[term.index()];
        (*depth >= self.frames.len()).then_some(value)
    }

    #[inline(always)]
    pub fn set(&mut self, term: Term, value: Value) {
        let before = std::mem::replace(&mut self.slots[term.index()], (self.frames.len(), value));
        self.replaced.push((term, before));
    }
}
