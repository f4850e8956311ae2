//! Spreads a computation over ranks: the level of the plan above tiles.
//!
//! The passes, in order:
//! 1. `graph` lists the arrays. They are an instance's stages if each DDA has rows enough to deal out, and
//!    otherwise the steps of its schedule.
//! 2. `chains` cuts each long run of bit-linear steps where the bits that pick a rank must change.
//! 3. `place` goes backwards from the result. It gives each array a layout and a *group* that runs with no
//!    exchange, from what its readers want of it, which `wants` finds out. `slices` cuts up a step that
//!    would want too much at once, and `mirror` turns round a result that reads in reverse.
//! 4. `assemble` writes the exchanges and the *tasks* as a [`dda_mpi::Plan`]; `stencil` and `turns` do so for
//!    repeated steps.
//!
//! That much is the same on every rank. Each then has `local` turn a task, on one of its own parts, into an
//! ordinary instance, and compiles that as any other.

mod assemble;
mod chains;
mod graph;
mod interval;
mod layouts;
mod local;
mod lookups;
mod mirror;
mod place;
mod report;
mod slices;
mod stencil;
mod turns;
mod wants;

pub use local::Local;
pub use report::{Network, Phase, Report, Traffic};

use dda_analysis::{Instance, Schedule};
use dda_mpi::{ColumnId, Plan};

use assemble::Task;
use graph::Graph;
use place::Placed;

/// The most ranks that are planned for.
pub const MOST_RANKS: usize = 1 << 16;

/// A plan of ranks, with all that it takes to compile its tasks.
pub struct Spread {
    pub plan: Plan,
    /// The steps of a run that reaches no fixed point, unless each rank has steps of its own.
    pub steps: Option<u64>,
    graph: Graph,
    placed: Placed,
    tasks: Vec<Task>,
    /// The column by which a node's load is served, unless its own group computes what it reads.
    fetched: rustc_hash::FxHashMap<(graph::NodeId, dda_analysis::term::Term), ColumnId>,
    /// What each of the plan's operations is, in words.
    titles: Vec<String>,
    /// What is not spread well, and why.
    notes: Vec<String>,
}

impl Spread {
    /// Deals out rows, if every DDA has a batch that can be dealt.
    pub fn of_rows(instance: &Instance, ranks: usize) -> Option<Spread> {
        let mut graph = Graph::of_stages(instance, ranks)?;
        let placed = place::place(&mut graph, ranks)?;
        Some(assemble::assemble(graph, placed))
    }

    /// Cuts up the lanes of each step. The schedule must give no row to a thread or a block as a whole.
    pub fn of_steps(instance: &Instance, schedule: &Schedule, ranks: usize) -> Spread {
        let mut graph = Graph::of_steps(instance, schedule);
        let placed = place::place(&mut graph, ranks).expect("a step can always be stored");
        Spread { steps: Some(schedule.steps_run()), ..assemble::assemble(graph, placed) }
    }

    /// Leaves everything to rank 0, as one task.
    pub fn alone(instance: &Instance, ranks: usize, why: Option<String>) -> Spread {
        let mut spread = assemble::whole(Graph::of_inputs(instance, instance.terms.clone()), ranks);
        spread.notes.extend(why);
        spread
    }
}
