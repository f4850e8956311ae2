//! How large a chain's tiles are, and how they divide among registers, threads and caches.

mod cpu;
mod gpu;

use dda_analysis::Schedule;
use dda_analysis::gf2::Subspace;
use dda_analysis::schedule::{Class, Narrowing, Step};
use dda_analysis::term::{Node, Op, StepId};
use itertools::Itertools;

use super::fused::Link;
use super::leaf_types;
use crate::{Greater, Machine, Options, keys};

pub const WARP_BITS: u32 = 5;

/// All counts are of bits: a tile has `1 << tile` lanes.
#[derive(Clone, Debug)]
pub struct Sizes {
    pub machine: Machine,
    pub tile: u32,
    /// Of those, across a SIMD vector.
    pub vector: u32,
    /// Of those, in the registers of a thread.
    pub registers: u32,
    /// Of those, in the part that a group of phases works on, not counting the vector.
    pub local: u32,
    /// The lowest bits, which every tile holds.
    pub contiguous: u32,
    /// Beyond a vector, in a line of a CPU's cache.
    pub line: u32,
    /// The adjacent lanes that a GPU thread can load at once.
    pub run: u32,
    /// The bytes of the widest word.
    pub word_bytes: usize,
    pub greater: Greater,
    /// Whether tiles that only compare keys are better [paired](crate::Tiling::paired).
    pub pairs: bool,
    /// The block that the user asked for.
    block: Option<u32>,
    /// The dimensions that the widest single step spans.
    widest: u32,
}

/// What matters about a chain.
struct Needs {
    lanes: usize,
    /// The bits of a lane's number.
    lane_bits: u32,
    /// The dimensions that all the masks span, and those of the widest single step.
    span: u32,
    widest: u32,
    /// The words of a value, and the bytes of the widest.
    words: u32,
    word_bytes: usize,
    /// The bits of the widest key that is compared.
    key_bits: u32,
    /// Whether a value is one complex number, whose parts lie together in the input or the result.
    complex: bool,
    /// Whether the steps are so long that many copies of them would compile slowly.
    bulky: bool,
    /// The weight of the steps that are not comparators.
    operations: usize,
    /// How many steps do arithmetic on their lanes' numbers.
    indexing: usize,
    /// The bits that the last link drops.
    dropped: u32,
}

impl Sizes {
    pub fn choose(schedule: &Schedule, options: &Options, head: StepId, links: &[Link]) -> Sizes {
        let needs = Needs::of(schedule, head, links);
        match options.machine {
            Machine::Cpu(cpu) => Sizes::for_cpu(options, cpu, &needs),
            Machine::Gpu(gpu) => Sizes::for_gpu(options, gpu, &needs),
        }
    }

    pub fn block(&self) -> u32 {
        match self.machine {
            Machine::Cpu(_) => 1,
            Machine::Gpu(_) => self.block.unwrap_or(1 << (self.tile - self.registers)),
        }
    }
}

impl Needs {
    fn of(schedule: &Schedule, head: StepId, links: &[Link]) -> Needs {
        let steps = std::iter::once(head).chain(links.iter().map(|link| link.steps[0])).collect_vec();
        let exchanges = |id: &StepId| matches!(schedule.step(*id).class, Class::Exchange(_));
        // Keys are held packed for most of the time, so the leaves at the two ends do not count.
        let keyed = steps.iter().any(exchanges);
        let held = steps
            .iter()
            .filter(|id| !keyed || exchanges(id))
            .map(|&id| keys::held(&leaf_types(schedule, id), keyed))
            .collect_vec();
        let compares = |id: &StepId| {
            exchanges(id)
                || matches!(schedule.step(*id).class, Class::Narrowing(Narrowing { keeps: Some(_), .. }))
        };
        let leaf_bits = |&id: &StepId| leaf_types(schedule, id).into_iter().map(|ty| ty.bits());
        let others = steps.iter().filter(|id| !compares(id)).map(|&id| schedule.step(id));
        let operations: usize = others.map(|step| schedule.terms.weight(&step.leaves)).sum();
        let indexing = steps
            .iter()
            .filter(|&id| !exchanges(id))
            .filter(|&&id| computes_indices(schedule, schedule.step(id)))
            .count();
        let lanes = schedule.step(head).lanes();
        Needs {
            lanes,
            lane_bits: lanes.next_power_of_two().ilog2(),
            span: Subspace::spanned_by(links.iter().flat_map(|link| link.masks.basis()).copied())
                .dimensions(),
            widest: links.iter().map(|link| link.masks.dimensions()).max().unwrap_or(0),
            words: held.iter().map(Vec::len).max().unwrap_or(1).max(1) as u32,
            word_bytes: held.iter().flatten().map(|ty| ty.bytes()).max().unwrap_or(1),
            key_bits: steps.iter().filter(|id| compares(id)).map(|id| leaf_bits(id).sum()).max().unwrap_or(0),
            complex: held.iter().all(|words| words.len() == 2)
                && schedule
                    .inputs
                    .iter()
                    .chain(&schedule.outputs)
                    .any(|(scalar, _)| scalar.complex_part().is_some()),
            bulky: operations > 1000 || indexing > 2,
            operations,
            indexing,
            dropped: links.last().map_or(0, |link| link.dropped.count_ones()),
        }
    }
}

/// Whether a step needs its lanes' numbers, beyond their parities and the fields that it looks up by.
fn computes_indices(schedule: &Schedule, step: &Step) -> bool {
    let terms = &schedule.terms;
    let is_folded = |term| match terms.node(term) {
        Node { op: Op::Parity(mask), args, .. } => step.lane_bits(args[0], *mask).is_some(),
        Node { op: Op::Load(source), args, .. } => schedule.field_read(step, *source, &args[1..]).is_some(),
        _ => false,
    };
    step.dropped() == 0
        && terms
            .order(&step.leaves, is_folded)
            .into_iter()
            .any(|term| matches!(terms.node(term).op, Op::Var(_)))
}
