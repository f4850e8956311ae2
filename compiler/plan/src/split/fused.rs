//! The fused split: a kernel takes steps for as long as the masks that they read span no more than a tile.
//!
//! A tile is any subspace of the lanes that holds the lowest few bits, which keep loads coalesced. So a
//! kernel can finish one merge of a sorting network and start on the next.

use dda_analysis::Schedule;
use dda_analysis::gf2::{Matrix, Subspace};
use dda_analysis::instance::Sink;
use dda_analysis::schedule::Class;
use dda_analysis::term::{Op, StepId};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::sizes::Sizes;
use super::vector::{self, is_crowded};
use super::{complement, lone_step, phases, staging, unordered};
use crate::chain::{Chain, chains, exchanges, masks, reads};
use crate::{Cut, Kernel, LANE_BITS, Machine, Options, Shape, Tiling};

/// The most leaves in a value that is kept in registers.
const MOST_LEAVES: usize = 16;

/// The most dimensions that the reads of one step may span, since all must be in one thread.
const MOST_DIMENSIONS: u32 = 4;

/// Steps that must share a phase, and the span of the masks at which each reads the one before.
#[derive(Clone)]
pub struct Link {
    /// One step; or one that narrows, and those that follow it in the same registers.
    pub steps: Vec<StepId>,
    pub masks: Subspace,
    /// The bits of the lane that are gone by the last step.
    pub dropped: u64,
}

/// The kernels of all steps but those that are `taken`.
pub fn split(schedule: &Schedule, options: &Options, taken: &FxHashSet<StepId>) -> Vec<Kernel> {
    let objection = |read, reader| match (masks(schedule, reader, read), &schedule.step(reader).class) {
        _ if taken.contains(&read) || taken.contains(&reader) => Some("it reads a kernel of another shape"),
        (None, Class::General(why)) => Some(*why),
        (masks, _)
            if masks.as_ref().is_none_or(|masks| {
                Subspace::spanned_by(masks.iter().copied()).dimensions() > MOST_DIMENSIONS
            }) =>
        {
            Some("it reads too many lanes to hold in registers")
        }
        _ => untileable(schedule, read).or(untileable(schedule, reader)),
    };
    chains(schedule, true, objection)
        .into_iter()
        .filter(|chain| !taken.contains(&chain.steps[0]))
        .flat_map(|chain| split_chain(schedule, options, &chain))
        .collect()
}

fn untileable(schedule: &Schedule, id: StepId) -> Option<&'static str> {
    let step = schedule.step(id);
    if step.sweep.is_some() {
        Some("a repeated step is a kernel of its own")
    } else if let Class::Small { .. } = step.class {
        Some("a small instance is a kernel of its own")
    } else if schedule.band(id).is_some() {
        Some("a step whose reads are shifted shares a kernel only with its band")
    } else if step.sink == Sink::Raise {
        Some("it checks for errors that could not be proved away")
    } else if step.leaves.len() > MOST_LEAVES {
        Some("a value has too many parts to hold in registers")
    } else if schedule.terms.has_loop(&step.leaves) {
        Some("a value is computed by a loop")
    } else {
        None
    }
}

fn split_chain(schedule: &Schedule, options: &Options, chain: &Chain) -> Vec<Kernel> {
    let head = chain.steps[0];
    let tiled = schedule.step(head).gather.as_ref().filter(|_| matches!(options.machine, Machine::Gpu(_)));
    let gathers = reads(schedule, schedule.step(head)).iter().any(|&(_, term)| {
        matches!(schedule.terms.node(term).op, Op::Load(_))
            && tiled.and_then(|gather| gather.mask(term)).is_none()
    });
    if chain.steps.len() == 1 && (gathers || untileable(schedule, head).is_some()) {
        return vec![lone_step(options, head, chain.cut)];
    }
    let mut kernels: Vec<Kernel> = Vec::new();
    let mut links = chain
        .steps
        .iter()
        .tuple_windows()
        .map(|(&read, &step)| Link::new(schedule, read, step))
        .collect_vec();
    let fits = |kernels: &Vec<Kernel>| match options.machine {
        Machine::Cpu(_) => true,
        Machine::Gpu(gpu) => kernels
            .iter()
            .all(|kernel| staging::regions(schedule, options.machine, kernel).1 <= gpu.shared_bytes),
    };
    // Each turn takes the links that start from one number of lanes.
    while kernels.is_empty() || !links.is_empty() {
        let resumes = kernels.last().map(Kernel::result);
        let alike =
            links.iter().position(|link| link.dropped != 0).map_or(links.len(), |narrowing| narrowing + 1);
        let sizes = Sizes::choose(schedule, options, resumes.unwrap_or(head), &links[..alike]);
        let mut cuts = std::iter::successors(Some(sizes), Sizes::smaller).map(|sizes| {
            let mut taken = links[..alike].to_vec();
            taken
                .last_mut()
                .filter(|last| last.dropped != 0)
                .into_iter()
                .for_each(|last| last.extend(&sizes, &links[alike..]));
            cut(schedule, &sizes, chain, resumes, &taken)
        });
        let Some(more) = cuts.find(fits) else {
            let cut = |step| if step == head { chain.cut } else { Cut::SharedFull };
            return chain.steps.iter().map(|&step| lone_step(options, step, cut(step))).collect();
        };
        kernels.extend(more);
        links.retain(|link| kernels.last().is_some_and(|last| link.steps[0] > last.result()));
    }
    kernels
}

fn cut(
    schedule: &Schedule,
    sizes: &Sizes,
    chain: &Chain,
    mut resumes: Option<StepId>,
    mut links: &[Link],
) -> Vec<Kernel> {
    let mut kernels: Vec<Kernel> = Vec::new();
    let mut cut = if resumes.is_some() { Cut::Narrowed } else { chain.cut };
    while kernels.is_empty() || !links.is_empty() {
        let order = load_order(schedule, sizes, resumes.is_none().then_some(chain.steps[0]), links);
        let low = Subspace::spanned_by(units(0..sizes.contiguous).chain(order.iter().copied()));
        let (taken, mut tile) = match (sizes.machine, resumes) {
            (Machine::Cpu(_), Some(_)) => streamed(sizes, &low, &mut links),
            _ => take_while(low, &mut links, |span| span.dimensions() <= sizes.tile),
        };
        tile.fill(sizes.tile, units(0..sizes.tile));

        let sizes = &mut sizes.clone();
        sizes.vector = vector::longest(sizes, &tile, taken);
        let mut tiling = phases::tiling(sizes, tile, resumes, &order, taken);
        tiling.backwards = matches!(sizes.machine, Machine::Gpu(_)) && kernels.len() % 2 == 1;
        let loaded = resumes.unwrap_or(chain.steps[0]);
        complement::choose(schedule, &mut tiling, loaded);
        tiling.paired = sizes.pairs && only_compares(schedule, &tiling, loaded);
        staging::choose(schedule, sizes, &mut tiling, loaded);
        let head = resumes.is_none().then_some(chain.steps[0]);
        let steps =
            head.into_iter().chain(taken.iter().flat_map(|link| link.steps.iter().copied())).collect_vec();
        if let Machine::Gpu(_) = sizes.machine {
            tiling.unordered = unordered::choose(schedule, &tiling, &steps);
        }
        kernels.push(Kernel { steps, shape: Shape::Tiled(tiling), block: sizes.block(), cut });
        (resumes, cut) = (kernels.last().map(Kernel::result), Cut::TileFull);
    }
    kernels
}

/// The next links of a CPU, and their span with `low`. A tile of many short runs crowds a few sets of each cache,
/// so a kernel takes the steps within adjacent lanes, or else as many as one phase holds, straight from memory.
fn streamed<'a>(sizes: &Sizes, low: &Subspace, links: &mut &'a [Link]) -> (&'a [Link], Subspace) {
    let fits = |span: &Subspace| span.dimensions() <= sizes.tile;
    let near = take_while(Subspace::spanned_by(units(0..sizes.tile)), links, fits);
    if !near.0.is_empty() {
        return near;
    }
    let (vector, with_low) =
        (units(0..sizes.vector).collect_vec(), |span: &Subspace| low.with(span.basis().iter().copied()));
    let least = Subspace::spanned_by(
        links.iter().take(1).flat_map(|link| link.masks.basis()).chain(&vector).copied(),
    );
    let (far, span) = take_while(least.clone(), links, |span| {
        let in_registers = span.dimensions() <= sizes.vector + sizes.registers;
        *span == least || (in_registers && !is_crowded(sizes, &vector, span) && fits(&with_low(span)))
    });
    (far, with_low(&span))
}

/// Whether there are several tiles, and their steps after `loaded` do nothing but exchange keys and copy them.
fn only_compares(schedule: &Schedule, tiling: &Tiling, loaded: StepId) -> bool {
    let work = tiling.phases().flat_map(|(_, phase)| &phase.work).map(|work| work.step);
    let steps = std::iter::once(loaded).chain(work).collect_vec();
    let all: Option<Vec<_>> = exchanges(schedule, &steps).collect();
    schedule.step(loaded).lanes() > 1 << tiling.tile.dimensions() && all.is_some_and(|all| !all.is_empty())
}

/// The bits of the lane that are lowest in the memory that a kernel loads, as far as its tile must hold them.
fn load_order(schedule: &Schedule, sizes: &Sizes, head: Option<StepId>, links: &[Link]) -> Vec<u64> {
    let plain = units(0..sizes.contiguous).collect_vec();
    let back = head.and_then(|head| schedule.step(head).gather.as_ref()?.order.inverse());
    let Some(back) = back else { return plain };
    let order = plain.iter().map(|&bit| back.apply(bit)).collect_vec();
    let holds = |low: &[u64], links: &[Link]| {
        let masks = links.iter().flat_map(|link| link.masks.basis());
        Subspace::spanned_by(plain.iter().chain(low).chain(masks).copied()).dimensions() <= sizes.tile
    };
    // Scattered loads cost less than a second kernel.
    if holds(&order, if holds(&plain, links) { links } else { &[] }) { order } else { plain }
}

impl Link {
    fn new(schedule: &Schedule, read: StepId, step: StepId) -> Link {
        let masks = Subspace::spanned_by(masks(schedule, step, read).unwrap_or_default());
        Link { steps: vec![step], masks, dropped: schedule.step(step).dropped() }
    }

    /// Takes on the links that follow a narrowing, while they fit in the same registers and tile.
    fn extend(&mut self, sizes: &Sizes, following: &[Link]) {
        for next in following {
            let spread = Matrix::spreading(LANE_BITS, self.dropped);
            let masks = self.masks.with(next.masks.basis().iter().map(|&mask| spread.apply(mask)));
            let dropped = self.dropped | spread.apply(next.dropped);
            let in_vector =
                |mask: &&u64| **mask >> sizes.vector == 0 && dropped.trailing_zeros() >= sizes.vector;
            if masks.dimensions() - masks.basis().iter().filter(in_vector).count() as u32 > sizes.registers
                || masks.with(units(0..sizes.contiguous)).dimensions() > sizes.tile
            {
                return;
            }
            self.steps.extend(&next.steps);
            (self.masks, self.dropped) = (masks, dropped);
        }
    }
}

/// Takes links from the front while the span of their masks, with `span`, still `fits`.
pub fn take_while<'a>(
    mut span: Subspace,
    links: &mut &'a [Link],
    fits: impl Fn(&Subspace) -> bool,
) -> (&'a [Link], Subspace) {
    let mut count = 0;
    while let Some(wider) =
        links.get(count).map(|link| span.with(link.masks.basis().iter().copied())).filter(&fits)
    {
        (span, count) = (wider, count + 1);
    }
    let (taken, rest) = links.split_at(count);
    *links = rest;
    (taken, span)
}

/// The vectors that each have one of these bits.
pub fn units(bits: std::ops::Range<u32>) -> impl DoubleEndedIterator<Item = u64> + Clone {
    bits.map(|bit| 1 << bit)
}
