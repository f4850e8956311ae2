//! Cuts a kernel's steps again, into phases whose masks all lie within one thread's registers.

use dda_analysis::gf2::Subspace;
use dda_analysis::term::StepId;
use itertools::Itertools;

use super::fused::{Link, take_while, units};
use super::sizes::{Sizes, WARP_BITS};
use super::vector::{self, is_crowded, trades};
use crate::{Group, Machine, Phase, Tiling, Work};

/// A phase whose layout is settled only in part.
pub struct Draft<'a> {
    links: &'a [Link],
    pub registers: Subspace,
    /// The lowest bits of the thread's number.
    inner: Vec<u64>,
}

/// `order` holds the bits of the lane that are lowest in the memory that it loads.
pub fn tiling(
    sizes: &Sizes,
    tile: Subspace,
    resumes: Option<StepId>,
    order: &[u64],
    links: &[Link],
) -> Tiling {
    let plain = units(0..sizes.contiguous).collect_vec();
    let (order, vector) = [order, &plain]
        .into_iter()
        .find_map(|order| Some((order, vector::choose(sizes, &tile, order, links)?)))
        .expect("the plain order needs no trade");
    let (links, across) = (beyond(&vector, links), vector.iter().sum::<u64>());
    let rest = Subspace::spanned_by(tile.basis().iter().map(|mask| mask & !across));

    let mut drafts = drafts(sizes, &vector, order, &links).into_iter().peekable();
    let mut groups = Vec::new();
    while drafts.peek().is_some() {
        // No two parts share a line of the cache.
        let mut part = Subspace::spanned_by(rest.basis().iter().copied().take(sizes.line as usize));
        let mut is_first = true;
        let members = drafts.peeking_take_while(|draft| {
            let wider = part.with(draft.registers.basis().iter().chain(&draft.inner).copied());
            let fits = std::mem::take(&mut is_first) || wider.dimensions() <= sizes.local;
            if fits {
                part = wider;
            }
            fits
        });
        let members = members.collect_vec();
        part.fill(sizes.local, rest.basis().iter().copied());
        let outer = part.clone().fill(u32::MAX, rest.basis().iter().map(|&vector| part.reduce(vector)));
        groups.push(Group {
            outer,
            phases: members.into_iter().map(|draft| draft.complete(sizes, &part)).collect(),
        });
    }
    let loaded = order[..vector.len()].to_vec();
    Tiling {
        tile,
        resumes,
        vector,
        loaded,
        groups,
        shared_len: 0,
        greater: sizes.greater,
        backwards: false,
        paired: false,
        unordered: None,
    }
}

/// The links as registers see them. What a mask flips within a vector is a shuffle, and needs no register.
pub fn beyond(vector: &[u64], links: &[Link]) -> Vec<Link> {
    let across: u64 = vector.iter().sum();
    let masks = |link: &Link| Subspace::spanned_by(link.masks.basis().iter().map(|mask| mask & !across));
    links.iter().map(|link| Link { masks: masks(link), steps: link.steps.clone(), ..*link }).collect()
}

/// Takes steps while they fit in registers. The first and the last phase must also suit memory, even if
/// that leaves them no step, except that what a phase has narrowed is stored as it lies.
pub fn drafts<'a>(sizes: &Sizes, vector: &[u64], order: &[u64], all: &'a [Link]) -> Vec<Draft<'a>> {
    let mut links = all;
    let at_memory = |order, links, masks: &Subspace| {
        at_memory(sizes, vector, order, masks).map(|(registers, inner)| Draft { links, registers, inner })
    };
    let (none, stored) = (Subspace::default(), units(0..sizes.contiguous).collect_vec());
    let (first, masks) = take_while(none.clone(), &mut links, |masks| at_memory(order, &[], masks).is_some());
    let mut drafts = Vec::from_iter(at_memory(order, first, &masks));
    // A phase more would not help a store that the trades alone crowd.
    let has_room = |draft: &Draft| {
        !is_crowded(sizes, vector, &draft.registers)
            || is_crowded(sizes, vector, &Subspace::spanned_by(trades(&stored, vector)))
    };
    let mut suits_store = order == stored && drafts.iter().all(has_room);
    while !links.is_empty() {
        let (taken, registers) =
            take_while(Subspace::default(), &mut links, |masks| masks.dimensions() <= sizes.registers);
        let last = at_memory(&stored, taken, &registers).filter(|last| links.is_empty() && has_room(last));
        suits_store = last.is_some();
        drafts.push(last.unwrap_or(Draft { links: taken, registers, inner: Vec::new() }));
    }
    if !suits_store && all.last().is_none_or(|last| last.dropped == 0) {
        drafts.extend(at_memory(&stored, &[], &none));
    }
    // What the second phase could run as well is left to it, where fewer directions depend on the thread.
    if let [first, second, ..] = &mut drafts[..]
        && first.links.iter().flat_map(|link| link.masks.basis()).all(|&mask| second.registers.contains(mask))
    {
        second.links = &all[..first.links.len() + second.links.len()];
        *first = at_memory(order, &[], &none).expect("a phase with no step suits memory");
    }
    drafts
}

/// The registers and the lowest thread bits of a layout that holds `masks`, and can be loaded and stored
/// at full speed, if there is one.
fn at_memory(sizes: &Sizes, vector: &[u64], order: &[u64], masks: &Subspace) -> Option<(Subspace, Vec<u64>)> {
    let fits = |registers: &Subspace| registers.dimensions() <= sizes.registers;
    if let Machine::Cpu(_) = sizes.machine {
        // Turns that follow one another go through adjacent lines.
        let registers = masks.with(trades(order, vector));
        let burst = order[vector.len()..].iter().copied().filter(|bit| !vector.contains(bit));
        let most = (sizes.tile - sizes.vector).saturating_sub(sizes.registers) + registers.dimensions();
        let inner = registers.clone().fill(most, burst);
        return fits(&registers).then_some((registers, inner));
    }
    // A thread takes a run of adjacent lanes, and its neighbours the runs that follow.
    let warp = (sizes.tile - sizes.registers).min(WARP_BITS);
    (0..=sizes.run).rev().find_map(|run| {
        let registers = masks.with(order[..run as usize].iter().copied());
        let inner = order[run as usize..sizes.contiguous.min(run + warp) as usize].to_vec();
        let apart =
            registers.with(inner.iter().copied()).dimensions() == registers.dimensions() + inner.len() as u32;
        (fits(&registers) && apart).then_some((registers, inner))
    })
}

impl Draft<'_> {
    /// Shares out the rest of `part`: the lowest bits to a GPU's threads, or else to a CPU's spare registers.
    fn complete(mut self, sizes: &Sizes, part: &Subspace) -> Phase {
        let mut taken = self.registers.with(self.inner.iter().copied());
        let mut spare = part.basis().to_vec();
        if matches!(sizes.machine, Machine::Gpu(_)) {
            spare.reverse();
        }
        let spare = taken.fill(sizes.registers + self.inner.len() as u32, spare);
        let registers = self.registers.with(spare);
        self.inner.extend(taken.fill(u32::MAX, part.basis().iter().map(|&vector| registers.reduce(vector))));
        let work = self
            .links
            .iter()
            .flat_map(|link| &link.steps)
            .map(|&step| Work { step, complement: 0 })
            .collect();
        Phase { registers: registers.basis().to_vec(), inner: self.inner, staging: None, work }
    }
}
