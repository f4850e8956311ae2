//! Which rank has which elements of an array.

use std::ops::Range;

use crate::Coset;

/// An array, cut along one axis. A part is stored as an array of its own, with a shorter axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// It has at least one axis.
    pub shape: Vec<usize>,
    pub axis: usize,
    /// Each part's indices along the axis lie in a [`Coset`] of these. With none, they are adjacent.
    pub forms: Vec<u64>,
    /// Their ranks rise.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub rank: usize,
    /// The values of the forms.
    pub coset: u64,
    /// The members that it has room for. Past either end of the axis they go on from the other.
    pub held: Range<i64>,
    /// The members that others get from it.
    pub owned: Range<i64>,
}

impl Part {
    /// Adjacent indices, all its own.
    pub fn plain(rank: usize, indices: Range<i64>) -> Part {
        Part { rank, coset: 0, held: indices.clone(), owned: indices }
    }

    pub fn len(&self) -> usize {
        (self.held.end - self.held.start) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }
}

/// One of `count` shares of `0..len`, of which the first is the longest. They are even to within 1/64, and
/// start on multiples of as high a power of two as that allows.
pub fn block(len: usize, count: usize, which: usize) -> Range<i64> {
    let unit = 1 << (len / count / 64).max(1).ilog2();
    let units = len.div_ceil(unit);
    let start = |which: usize| ((which * units).div_ceil(count.min(len)) * unit).min(len) as i64;
    if which < count.min(len) { start(which)..start(which + 1) } else { 0..0 }
}

impl Layout {
    /// A [`block`] for each rank.
    pub fn blocks(shape: &[usize], axis: usize, ranks: usize) -> Layout {
        let parts = (0..ranks).map(|rank| Part::plain(rank, block(shape[axis], ranks, rank))).collect();
        Layout { shape: shape.into(), axis, forms: Vec::new(), parts }
    }

    /// All of an array, of any number of axes, on each of the first ranks.
    pub fn whole(shape: &[usize], ranks: usize) -> Layout {
        let shape = if shape.is_empty() { vec![1] } else { shape.to_vec() };
        let parts = (0..ranks).map(|rank| Part::plain(rank, 0..shape[0] as i64)).collect();
        Layout { shape, axis: 0, forms: Vec::new(), parts }
    }

    pub fn parts_of(&self, rank: usize) -> Range<usize> {
        let first = |rank| self.parts.partition_point(|part| part.rank < rank);
        first(rank)..first(rank + 1)
    }

    /// The slices that each rank has, where all have as many parts.
    pub fn slice_count(&self) -> usize {
        self.parts_of(0).len()
    }

    /// One part of each rank, where all have as many.
    pub fn slice(&self, which: usize) -> Layout {
        let parts = self.parts.iter().skip(which).step_by(self.slice_count()).cloned().collect();
        Layout { shape: self.shape.clone(), axis: self.axis, forms: self.forms.clone(), parts }
    }

    pub fn coset(&self, part: usize) -> Coset<'_> {
        Coset { forms: &self.forms, values: self.parts[part].coset }
    }

    pub fn part_shape(&self, part: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.axis] = self.parts[part].len();
        shape
    }

    /// The elements that a part holds.
    pub fn part_len(&self, part: usize) -> usize {
        self.across() * self.parts[part].len()
    }

    /// The elements at each index of the cut axis.
    pub fn across(&self) -> usize {
        self.shape[..self.axis].iter().chain(&self.shape[self.axis + 1..]).product()
    }

    /// The indices of a part along the cut axis, in the order in which it holds them.
    pub fn indices(&self, part: usize) -> Vec<Range<usize>> {
        let (coset, held) = (self.coset(part), self.parts[part].held.clone());
        let Some(run) = self.forms.first().map(|form| 1 << form.trailing_zeros()) else {
            return self.unwrapped(held).map(|(some, _)| some.start as usize..some.end as usize).collect();
        };
        let from = |member: i64| {
            let first = coset.member(member as u64) as usize;
            first..first + run.min((held.end - member) as usize)
        };
        held.clone().step_by(run).map(from).collect()
    }

    /// Some members that may pass the ends of the axis, as ranges that do not, each with what was added.
    pub fn unwrapped(&self, members: Range<i64>) -> impl Iterator<Item = (Range<i64>, i64)> + use<> {
        let len = self.shape[self.axis] as i64;
        let shifted =
            move |shift: i64| ((members.start + shift).max(0)..(members.end + shift).min(len), shift);
        [len, 0, -len].into_iter().map(shifted).filter(|(range, _)| !range.is_empty())
    }
}
