//! The plan of a repeated step whose reads are shifted. Plain data.
//!
//! If each lane reads its two neighbours, a block that loads lanes 92..208 can run 8 turns alone. Each
//! turn spoils one more lane at either end, which leaves the *core* 100..200 right; the rest was its
//! *halo*. Those 8 turns are a *round*, and between rounds the cores pass through memory. A tile that holds
//! whole rows has no halo, and runs every round in one launch.

use std::fmt;
use std::ops::Range;

use dda_analysis::term::Term;
use dda_scalar::Ty;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A test for a fixed point comes after about so many turns, or so many rounds if that is sooner.
pub(crate) const TESTED_TURNS: u64 = 512;
const MOST_UNTESTED: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Trapezoid {
    /// For each of the step's axes.
    pub extents: Vec<Extent>,
    pub rounds: Rounds,
    /// Whether a round that changes nothing lets those after it be skipped, all but the last.
    pub watched: bool,
    /// What is known in each opening turn, and then in each turn of a period, case by case.
    pub turns: Vec<Vec<Turn>>,
}

/// A tile along one axis. The first tile's core starts at lane 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The adjacent lanes in a thread's registers, or across a vector.
    pub patch: usize,
    /// The lanes of a tile, those before its core, and those of the core. Each is a number of patches.
    pub len: usize,
    pub before: usize,
    pub core: usize,
    /// How many tiles there are.
    pub count: usize,
}

/// How the turns are shared out. The first round starts with the opening turns, and all others are in
/// whole periods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounds {
    pub opening: u64,
    pub period: u64,
    /// The periods in all, those in a round, and how many fewer the first round has.
    pub periods: u64,
    pub each: u64,
    pub short: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// The conditions on the turn alone that tell this case from the others, each with its value.
    pub when: Vec<(Term, bool)>,
    pub anywhere: Known,
    /// On a CPU, for the vectors that are at least their margin within each of the stencil's bounds.
    pub interior: Option<(Vec<i64>, Known)>,
}

/// What is proved of the lanes that have points.
#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    /// The lanes fall into classes by their indices modulo these, numbered in row-major order.
    pub moduli: Vec<usize>,
    /// The conditions that are constant in each class.
    pub facts: Vec<Facts>,
    /// The loads that stay in range and, from each lane to the next, go up by 1 or down by 1.
    pub runs: Vec<(Term, i64)>,
}

pub type Facts = FxHashMap<Term, bool>;

impl Trapezoid {
    /// Whether no tile needs another's values.
    pub fn is_resident(&self) -> bool {
        self.extents.iter().all(|extent| extent.core == extent.len)
    }

    pub fn launches(&self) -> u64 {
        if self.is_resident() { 1 } else { self.rounds.count() }
    }

    /// The turns of a launch, not counting the very first.
    pub fn steps(&self) -> u64 {
        let Rounds { opening, period, periods, each, .. } = self.rounds;
        if self.launches() == 1 { opening - 1 + periods * period } else { each * period }
    }

    pub fn tiles(&self) -> u64 {
        self.extents.iter().map(|extent| extent.count as u64).product()
    }

    /// The patches in a tile: on a GPU, its threads.
    pub fn patches(&self) -> usize {
        self.extents.iter().map(Extent::patches).product()
    }

    /// The bytes that one leaf of one turn takes, for two rounds.
    pub fn carried_bytes(&self, ty: Ty) -> usize {
        (2 * self.carried_len() * ty.bytes()).next_multiple_of(16)
    }

    /// The elements that one leaf of one turn takes as it waits in memory for the next round.
    pub fn carried_len(&self) -> usize {
        self.extents.iter().map(|extent| extent.count * extent.core).product()
    }
}

impl Extent {
    pub fn patches(&self) -> usize {
        self.len / self.patch
    }
}

impl Rounds {
    pub fn count(&self) -> u64 {
        (self.periods + self.short).div_ceil(self.each).max(1)
    }

    /// Between launches, one round in so many is tested for a change, starting with the second, and fewer
    /// as the run goes on. The others count as changes.
    pub fn tested(&self) -> u64 {
        (TESTED_TURNS / (self.each * self.period)).clamp(1, MOST_UNTESTED)
    }

    /// The turns of a round.
    pub fn turns(&self, round: u64) -> Range<u64> {
        let end =
            |rounds: u64| self.opening + self.period * (rounds * self.each - self.short).min(self.periods);
        (if round == 0 { 0 } else { end(round) })..end(round + 1)
    }
}

impl Known {
    /// The facts of a lane.
    pub fn at(&self, index: &[usize]) -> &Facts {
        &self.facts
            [index.iter().zip(&self.moduli).fold(0, |class, (i, modulus)| class * modulus + i % modulus)]
    }
}

impl fmt::Display for Trapezoid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |part: fn(&Extent) -> usize| self.extents.iter().map(part).join(" x ");
        let Rounds { opening, period, periods, each, .. } = self.rounds;
        writeln!(f, "tile {}, core {}, patch {}", show(|e| e.len), show(|e| e.core), show(|e| e.patch))?;
        write!(f, "  {opening} opening turns, then {periods} periods of {period}, {each} a round")?;
        writeln!(f, "{}", if self.watched { ", until a round changes nothing" } else { "" })
    }
}
