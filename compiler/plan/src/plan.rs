//! The plan: which steps each kernel computes, and where each lane is at each moment. Plain data.
//!
//! A lane's number is a vector of bits. A tiled kernel splits it into parts by a basis. With registers
//! `[1, 8]`, threads `[2, 4]` and the other bits left to blocks, thread 1 of block 0 holds the lanes 2, 3,
//! 10 and 11, so it can run any step that pairs a lane with `lane ^ 1`, `lane ^ 8` or `lane ^ 9` without
//! hearing from another thread. For a step on `lane ^ 2`, the block passes its tile through shared memory
//! into another layout. On a CPU, "threads" are the turns of loops and shared memory is the cache.

use dda_abi::Slicing;
use dda_analysis::gf2::Subspace;
use dda_analysis::term::StepId;

use crate::{Machine, Memory, Rows, Strips, Threads, Trapezoid, Windows};

/// The most bits in the number of a lane.
pub const LANE_BITS: u32 = dda_analysis::instance::MOST_LANES.ilog2();

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub machine: Machine,
    /// In the order of their launches.
    pub kernels: Vec<Kernel>,
    pub memory: Memory,
    /// Here they number kernels, not launches.
    pub slicings: Vec<Slicing>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The steps that it computes, all with as many lanes but for any that narrow in a last phase. Each but the first takes the one before it from
    /// within the block. All other reads go to memory, and only the last step is stored.
    pub steps: Vec<StepId>,
    pub shape: Shape,
    /// Threads in a block. Those beyond what the shape needs do nothing.
    pub block: u32,
    /// Why it does not go on from the kernel before it.
    pub cut: Cut,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A block takes this many adjacent lanes: on a GPU, one a thread.
    Lanes(usize),
    /// The same, for every turn of a repeated step. They are whole rows.
    Turns(usize),
    Tiled(Tiling),
    /// The layers of a band, or many turns of a repeated step. A step after the latter reads only each
    /// lane's last turn.
    Shifted(Trapezoid),
    Strips(Strips),
    Threads(Threads),
    Windows(Windows),
    Rows(Rows),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// It reads no step.
    Start,
    /// Its first step would make the tile before it too large.
    TileFull,
    /// The kernel before it stored fewer lanes than it loaded.
    Narrowed,
    /// Its first step reads across the border of a block.
    Border,
    /// What it reads does not fit in shared memory.
    SharedFull,
    /// Its first step is not chained to any other, for this reason.
    Unchained(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tiling {
    /// The lanes of block 0. Another block's number is spread over the bits that lead no vector of it.
    pub tile: Subspace,
    /// The stored step that is loaded into the first layout, and which the first step reads as the one
    /// before it. If there is none, the first step is computed straight from memory, and is in no phase.
    pub resumes: Option<StepId>,
    /// The lanes across a SIMD vector; none on a GPU. Each is a single bit. Where the `i`th is not `1 << i`,
    /// that bit is a register of the last layout, and the two are transposed before storing. The same holds
    /// of `loaded` and the first layout.
    pub vector: Vec<u64>,
    /// The lanes across a vector as it is loaded: `1 << i`, unless the first step reads its bits in another order.
    pub loaded: Vec<u64>,
    pub groups: Vec<Group>,
    /// How many elements each array in shared memory has.
    pub shared_len: usize,
    pub greater: Greater,
    /// Whether the first block takes the last tile, which the kernel before has left in the cache.
    pub backwards: bool,
    /// Whether a block takes two adjacent tiles, whose keys share the words of its registers and shared memory.
    pub paired: bool,
    /// A layout to load in, in place of the first phase. Its registers are then taken for the second phase's,
    /// which only moves keys within groups that are about to be sorted.
    pub unordered: Option<Layout>,
}

/// How a comparator finds the greater of two one-word keys. Many machines have fewer units for `min` and
/// `max` than for other operations, and the lesser key gives the greater away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greater {
    Max,
    /// `a ^ b ^ lesser`, where that is one instruction.
    Xor,
    /// `a + b - lesser` on a GPU's multiplier, for so many comparators of each 16. The keys have 64 bits.
    Sum(usize),
    /// The same, and the comparison too, on its units for doubles. The keys must be below 2^52.
    Doubles(usize),
}

impl Greater {
    /// The way of one comparator among many, with a share of none or all.
    pub(crate) fn for_one(self, count: usize) -> Greater {
        match self {
            Greater::Sum(share) | Greater::Doubles(share) if count * share % 16 >= share => self.directly(),
            _ => self,
        }
    }

    /// The way that does not take the greater key from the lesser.
    pub(crate) fn directly(self) -> Greater {
        match self {
            Greater::Max | Greater::Xor => Greater::Max,
            Greater::Sum(_) => Greater::Sum(0),
            Greater::Doubles(_) => Greater::Doubles(0),
        }
    }
}

/// Phases that keep to one part of the tile at a time: a warp's, or what fits in a CPU's first cache.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// What tells the parts apart: the high bits of a thread's number.
    pub outer: Vec<u64>,
    pub phases: Vec<Phase>,
}

/// Steps that run in registers, in one layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    pub registers: Vec<u64>,
    /// The low bits of a thread's number.
    pub inner: Vec<u64>,
    /// How the values come from the phase before, if there is one.
    pub staging: Option<Staging>,
    pub work: Vec<Work>,
}

/// A step in a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub step: StepId,
    /// During an exchange, the lanes with an odd number of these bits hold their keys complemented.
    pub complement: u64,
}

/// A tile in shared memory. A lane is a sum of some of `basis`, and its address that of their `weights`.
#[derive(Clone, Debug, PartialEq)]
pub struct Staging {
    pub basis: Vec<u64>,
    pub weights: Vec<usize>,
    /// The first so many weights are 1, 2 and so on, and the rest are multiples of the next, so a thread
    /// that has those bits in registers moves them in one access.
    pub run: u32,
    /// Whether the values pass as keys (see `keys`), being on their way to or from an exchange.
    pub keyed: bool,
}

/// A whole basis of a tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub vector: Vec<u64>,
    pub registers: Vec<u64>,
    pub threads: Vec<u64>,
}

impl Tiling {
    pub fn phases(&self) -> impl Iterator<Item = (&Group, &Phase)> {
        self.groups.iter().flat_map(|group| group.phases.iter().map(move |phase| (group, phase)))
    }

    /// The phases but for one that is [replaced](Tiling::unordered).
    pub fn phases_run(&self) -> impl Iterator<Item = (&Group, &Phase)> {
        self.phases().skip(self.unordered.iter().len())
    }

    pub fn layout(&self, group: &Group, phase: &Phase) -> Layout {
        Layout {
            vector: self.vector.clone(),
            registers: phase.registers.clone(),
            threads: [&phase.inner[..], &group.outer].concat(),
        }
    }

    /// A block takes 2 to this power lanes.
    pub fn block_dimensions(&self) -> u32 {
        self.tile.dimensions() + u32::from(self.paired)
    }

    /// The bit of the lane that each bit of a tile's number sets.
    pub fn block_bits(&self) -> Vec<u64> {
        let leading: u64 = self.tile.basis().iter().map(|vector| 1 << vector.ilog2()).sum();
        (0..LANE_BITS).map(|bit| 1 << bit).filter(|bit| leading & bit == 0).collect()
    }
}

impl Kernel {
    /// The step that it stores.
    pub fn result(&self) -> StepId {
        self.steps[self.steps.len() - 1]
    }

    /// The step whose lanes its blocks share out.
    pub fn widest(&self) -> StepId {
        if let Shape::Tiled(tiling) = &self.shape {
            tiling.resumes.unwrap_or(self.steps[0])
        } else {
            self.result()
        }
    }

    /// The blocks that cover so many lanes. Lanes past the last are neither loaded nor stored.
    pub fn grid(&self, lanes: usize) -> u64 {
        let each = match &self.shape {
            Shape::Lanes(span) | Shape::Turns(span) => *span,
            Shape::Shifted(trapezoid) => return trapezoid.tiles(),
            Shape::Strips(strips) => return strips.grid,
            Shape::Threads(threads) => threads.row * self.block as usize,
            Shape::Windows(windows) => return windows.threads(lanes).div_ceil(self.block as usize) as u64,
            Shape::Rows(rows) => rows.len * rows.width,
            Shape::Tiled(tiling) => 1 << tiling.block_dimensions(),
        };
        lanes.div_ceil(each) as u64
    }
}
