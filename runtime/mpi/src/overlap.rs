//! The elements that a part of one layout owes to a part of another.
//!
//! Both ends of a message work this out for themselves, and list the same elements in the same order. So
//! only values travel, and a plan's bytes are counted by the code that moves them.

use std::ops::Range;

use itertools::{Either, iproduct};

use crate::coset::Joint;
use crate::run::Run;
use crate::{Coset, Layout};

/// Which of the members that a part holds are to be filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    All,
    /// Those that it does not own.
    Halos,
}

/// Two layouts of one array.
pub struct Overlap<'a> {
    pub(crate) layouts: [&'a Layout; 2],
    fill: Fill,
    /// The earlier and the later of the axes that they cut, and the forms of both along each.
    axes: [usize; 2],
    joints: [Joint; 2],
}

/// What a part offers or wants along one axis.
#[derive(Clone)]
struct Side<'a> {
    coset: Coset<'a>,
    members: Range<i64>,
    /// The member that is stored first, and how many are.
    origin: i64,
    stored: usize,
}

impl<'a> Overlap<'a> {
    pub fn new(from: &'a Layout, to: &'a Layout, fill: Fill) -> Self {
        let axes = [from.axis.min(to.axis), from.axis.max(to.axis)];
        let forms = |layout: &'a Layout, axis| if layout.axis == axis { &layout.forms[..] } else { &[] };
        let joints = axes.map(|axis| Joint::of(forms(from, axis), forms(to, axis)));
        Overlap { layouts: [from, to], fill, axes, joints }
    }

    /// How many elements a part is to be filled with.
    pub fn wanted(&self, to: usize) -> usize {
        let members = self.wants(to).map(|(members, _)| (members.end - members.start) as usize);
        members.sum::<usize>() * self.layouts[1].across()
    }

    /// How many of those come from one part.
    pub fn count(&self, from: usize, to: usize) -> usize {
        let shape = &self.layouts[0].shape;
        let uncut: usize =
            (0..shape.len()).filter(|axis| !self.axes.contains(axis)).map(|axis| shape[axis]).product();
        let along = |which: usize, want: &(Range<i64>, i64)| {
            let common = self.common(which, &self.sides(which, from, to, want));
            common.map_or(0, |(_, members)| (members.end - members.start) as usize)
        };
        let each = |want| along(1, &want) * if self.axes[0] == self.axes[1] { 1 } else { along(0, &want) };
        self.wants(to).map(each).sum::<usize>() * uncut
    }

    /// The same elements, in the order in which they travel.
    pub(crate) fn runs(&self, from: usize, to: usize) -> impl Iterator<Item = Run> {
        let (shape, [first, last]) = (&self.layouts[0].shape, self.axes);
        let size = |axes: Range<usize>| shape[axes].iter().product::<usize>();
        let (before, after) = (size(0..first), size(last + 1..shape.len()));
        let between = size((first + 1).min(last)..last);
        self.wants(to).flat_map(move |want| {
            let [outer, inner] = [0, 1].map(|which| self.sides(which, from, to, &want));
            let rows = if first == last {
                Either::Left((0..before).map(|row| [row; 2]))
            } else {
                let stored = [0, 1].map(|end| outer[end].stored);
                let indices = self
                    .along(0, outer)
                    .flat_map(|run| iproduct!(run.each_start(), 0..run.len))
                    .map(|(starts, i)| starts.map(|start| start + i));
                let places = iproduct!(0..before, indices, 0..between);
                Either::Right(
                    places.map(move |(i, at, k)| [0, 1].map(|end| (i * stored[end] + at[end]) * between + k)),
                )
            };
            let (stored, along) = ([0, 1].map(|end| inner[end].stored), self.along(1, inner));
            rows.flat_map(move |row| {
                let moved = move |run: Run| Run {
                    starts: [0, 1].map(|end| row[end] * stored[end] + run.starts[end]),
                    ..run
                };
                along.clone().map(move |run| moved(run).times_size(after))
            })
        })
    }

    fn wants(&self, to: usize) -> impl Iterator<Item = (Range<i64>, i64)> + use<'a> {
        let (layout, part) = (self.layouts[1], &self.layouts[1].parts[to]);
        let ranges = match self.fill {
            Fill::All => [part.held.clone(), 0..0],
            Fill::Halos => [part.held.start..part.owned.start, part.owned.end..part.held.end],
        };
        ranges.into_iter().filter(|members| !members.is_empty()).flat_map(|members| layout.unwrapped(members))
    }

    fn sides(&self, which: usize, from: usize, to: usize, want: &(Range<i64>, i64)) -> [Side<'a>; 2] {
        let axis = self.axes[which];
        let side = |layout: &'a Layout, part: usize, (members, shift): (Range<i64>, i64)| {
            if layout.axis == axis {
                let (origin, stored) = (layout.parts[part].held.start + shift, layout.parts[part].len());
                return Side { coset: layout.coset(part), members, origin, stored };
            }
            let stored = layout.shape[axis];
            Side { coset: Coset { forms: &[], values: 0 }, members: 0..stored as i64, origin: 0, stored }
        };
        let [giver, taker] = self.layouts;
        [side(giver, from, (giver.parts[from].owned.clone(), 0)), side(taker, to, want.clone())]
    }

    /// The indices on both sides, as members of one coset.
    fn common(&self, which: usize, [a, b]: &[Side; 2]) -> Option<(Coset<'_>, Range<u64>)> {
        let coset = self.joints[which].common(a.coset.values, b.coset.values)?;
        // Whole cosets of 2^k indices have a whole one in common.
        let len = self.layouts[0].shape[self.axes[which]] as u64;
        let is_whole = |side: &Side| {
            side.members.start == 0 && (side.members.end as u64) << side.coset.forms.len() == len
        };
        if len.is_power_of_two() && is_whole(a) && is_whole(b) {
            return Some((coset, 0..len >> coset.forms.len()));
        }
        let index = |side: &Side, member: i64| side.coset.member(member as u64);
        let start = index(a, a.members.start).max(index(b, b.members.start));
        let end = index(a, a.members.end).min(index(b, b.members.end));
        (start < end).then(|| (coset, coset.below(start)..coset.below(end)))
    }

    /// The runs of those indices.
    fn along(&self, which: usize, sides: [Side<'a>; 2]) -> impl Iterator<Item = Run> + Clone {
        let none = (Coset { forms: &[], values: 0 }, 0..0);
        let ((coset, mut members), run) =
            (self.common(which, &sides).unwrap_or(none), self.joints[which].run());
        let (origins, cosets) = (sides.each_ref().map(|side| side.origin), sides.map(|side| side.coset));
        let numbers = move |member: u64| cosets.map(|own| own.number(coset.member(member)));
        // Where the bits above a run stay adjacent bits on both sides, runs follow at fixed strides.
        let flipped = |bit: u32| [0, 1].map(|end| numbers(run << bit)[end] ^ numbers(0)[end]);
        let strides = if run < members.end { flipped(0) } else { [0; 2] };
        let is_even =
            |&bit: &u32| run << bit < members.end && flipped(bit) == strides.map(|stride| stride << bit);
        let most_bits = if strides.iter().all(|stride| stride.is_power_of_two()) {
            (0..).take_while(is_even).count()
        } else {
            0
        };
        std::iter::from_fn(move || {
            let left = Some(members.end - members.start).filter(|&left| left > 0)?;
            let (numbers, len) = (numbers(members.start), left.min(run - members.start % run));
            let fits = |&bits: &usize| {
                let is_clear = (0..2).all(|end| numbers[end] & (strides[end] * ((1 << bits) - 1)) == 0);
                is_clear && members.start.is_multiple_of(run << bits) && run << bits <= left
            };
            let times = 1 << (1..=most_bits).take_while(fits).count();
            members.start += len * times;
            let starts = [0, 1].map(|end| (numbers[end] as i64 - origins[end]) as usize);
            Some(Run {
                starts,
                len: len as usize,
                times: times as usize,
                strides: strides.map(|stride| stride as usize),
            })
        })
    }
}
