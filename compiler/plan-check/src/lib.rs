//! Checks a plan against its DDAs, with no data and none of the planner's logic.
//!
//! The plan is walked kernel by kernel, block by block and phase by phase. In place of a value, each
//! register, word of shared memory and element of a buffer holds a label: the step and the lane that
//! the value is of. Every read must find the label that its step asks for and, if it is a request, the
//! label of the very point that the interpreter gives as `rp(p, b)`.
//!
//! Inputs that the plan allows to be overwritten are taken to be so.

mod band;
mod lanes;
mod memory;
mod rows;
mod shifted;
mod step;
mod straight;
mod tile;

use std::fmt;

use dda_abi::Slicing;
use dda_analysis::Schedule;
use dda_analysis::schedule::Run;
use dda_analysis::term::StepId;
use dda_interp::{Graph, Interp};
use dda_plan::{Kernel, Machine, Plan, Shape};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use memory::Memory;
use step::Step;

/// The most lanes that are followed, over all steps and turns.
pub const MOST_LANES: u64 = 1 << 23;
/// The most elements in all the buffers, each counted in units of the smallest.
pub const MOST_ELEMENTS: usize = 1 << 22;

/// What a check confirmed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    /// Points of DDAs, each computed once.
    pub points: u64,
    /// Reads that found the value which they ask for.
    pub reads: u64,
    /// Requests that found `rp(p, b)`.
    pub requests: u64,
    /// Reads whose place depends on data or on a loop. Only that their whole source is there was checked.
    pub indirect: u64,
}

/// Why a plan was not accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    /// The kernel that was being walked, by its place in the plan.
    pub kernel: Option<usize>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The plan is past [`MOST_LANES`] or [`MOST_ELEMENTS`], and was not looked at.
    TooLarge,
    /// Its parts do not fit together.
    Malformed,
    /// A lane or a point is computed twice, or never.
    Coverage,
    /// A read finds another value than it asks for, or none.
    WrongValue,
    /// A request finds another point than the DDA names.
    WrongPoint,
    /// Threads that do not wait for each other touch one place, and one of them writes.
    Race,
    /// A comparator would compare its keys wrongly.
    Complement,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kernel {
            Some(kernel) => write!(f, "kernel {kernel}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Finding {}

type Result<T> = std::result::Result<T, Finding>;

macro_rules! finding {
    ($kind:ident, $($message:tt)*) => {
        $crate::Finding { kind: $crate::Kind::$kind, kernel: None, message: format!($($message)*) }
    };
}

macro_rules! ensure {
    ($condition:expr, $($finding:tt)*) => {
        if !$condition {
            return Err($crate::finding!($($finding)*));
        }
    };
}

use {ensure, finding};

pub fn check(interp: &Interp, schedule: &Schedule, plan: &Plan) -> Result<Checked> {
    let planned = plan.kernels.iter().flat_map(|kernel| &kernel.steps).sorted();
    ensure!(
        planned.eq(schedule.order.iter().sorted()),
        Coverage,
        "the kernels do not take each step of the schedule once"
    );
    let lanes = schedule.order.iter().flat_map(|&step| runs(schedule, step));
    ensure!(
        lanes.map(|run| u128::from(run.turns) * run.lanes as u128).sum::<u128>() <= MOST_LANES.into(),
        TooLarge,
        "the plan is too large to check: the limit is {MOST_LANES} lanes over all its steps"
    );
    let graphs = schedule.ddas.iter().map(|on| interp.dda(on.dda, on.args.clone()));
    let graphs: Vec<_> = graphs.try_collect().map_err(|error| finding!(Malformed, "{}", error.title))?;
    let steps = schedule.order.iter().map(|&id| (id, Step::new(schedule, id))).collect();
    let mut walk = Walk {
        schedule,
        gpu: matches!(plan.machine, Machine::Gpu(_)),
        graphs: &graphs,
        steps: &steps,
        memory: Memory::new(schedule, &plan.memory)?,
        turn: 0,
        computed: FxHashMap::default(),
        points: FxHashSet::default(),
        blocks_of_rows: FxHashMap::default(),
        checked: Checked::default(),
    };
    let mut number = 0;
    while let Some(kernel) = plan.kernels.get(number) {
        let slicing = plan.slicings.iter().find(|slicing| slicing.launches.start == number);
        let walked = match slicing {
            Some(slicing) => walk.sliced(&plan.kernels, slicing),
            None => walk.kernel(kernel),
        };
        walked.map_err(|finding| Finding { kernel: finding.kernel.or(Some(number)), ..finding })?;
        number += slicing.map_or(1, |slicing| slicing.launches.len());
    }
    walk.memory.check_outputs()?;
    Ok(walk.checked)
}

fn runs(schedule: &Schedule, id: StepId) -> Vec<Run> {
    let step = schedule.step(id);
    step.sweep.as_ref().map_or(vec![Run { turns: 1, lanes: step.lanes() }], |sweep| sweep.runs.clone())
}

struct Walk<'a> {
    schedule: &'a Schedule,
    gpu: bool,
    graphs: &'a [Graph<'a>],
    steps: &'a FxHashMap<StepId, Step<'a>>,
    memory: Memory<'a>,
    turn: u32,
    /// Which lanes of each of its steps the present launch has computed.
    computed: FxHashMap<StepId, Vec<bool>>,
    points: FxHashSet<step::Point>,
    /// In a kernel that takes many turns, the block in which each row of the batch was first met.
    blocks_of_rows: FxHashMap<dda_interp::Point, usize>,
    checked: Checked,
}

impl Walk<'_> {
    fn kernel(&mut self, kernel: &Kernel) -> Result<()> {
        let steps = [kernel.widest()]
            .into_iter()
            .chain(kernel.steps.iter().copied())
            .dedup()
            .map(|id| self.schedule.step(id));
        let narrows = |step: &dda_analysis::schedule::Step| {
            if let Shape::Tiled(_) = kernel.shape { step.dropped().count_ones() } else { 0 }
        };
        let mut pairs = steps.tuple_windows();
        ensure!(
            pairs.all(|(before, step)| before.lanes() == step.lanes() << narrows(step)),
            Malformed,
            "its steps do not all have as many lanes"
        );
        if let Shape::Shifted(trapezoid) = &kernel.shape {
            return match self.schedule.band(kernel.steps[0]) {
                Some(band) => self.band_kernel(kernel, band, trapezoid),
                None => self.shifted_kernel(kernel, trapezoid),
            };
        }
        let repeats = kernel.steps.iter().any(|&step| self.schedule.step(step).sweep.is_some());
        ensure!(
            !repeats
                || matches!(
                    (&kernel.shape, &kernel.steps[..]),
                    (Shape::Lanes(_) | Shape::Turns(_) | Shape::Strips(_), [_])
                ),
            Malformed,
            "a repeated step needs a kernel of its own, with no tile"
        );
        self.turn = 0;
        self.blocks_of_rows.clear();
        for run in runs(self.schedule, kernel.widest()) {
            for _ in 0..run.turns {
                self.launch(kernel, run.lanes)?;
                self.turn += 1;
            }
        }
        Ok(())
    }

    /// Takes each slice through all the kernels.
    fn sliced(&mut self, kernels: &[Kernel], slicing: &Slicing) -> Result<()> {
        let kernels = kernels.get(slicing.launches.clone()).unwrap_or_default();
        let steps = || kernels.iter().flat_map(|kernel| &kernel.steps).copied();
        let lanes = steps().map(|step| self.schedule.step(step).lanes()).all_equal_value();
        let lanes = lanes.map_err(|_| finding!(Malformed, "sliced steps must all have as many lanes"))?;
        (self.turn, self.computed) = (0, steps().map(|step| (step, vec![false; lanes])).collect());
        for blocks in slicing.slices(kernels[0].grid(lanes)) {
            for (number, kernel) in slicing.launches.clone().zip(kernels) {
                let Shape::Tiled(tiling) = &kernel.shape else {
                    return Err(finding!(Malformed, "only tiled kernels can be sliced"));
                };
                self.memory.begin_launch();
                let walked = self.tiled_kernel(kernel, tiling, lanes, blocks.clone());
                walked.map_err(|finding| Finding { kernel: Some(number), ..finding })?;
            }
        }
        kernels.iter().try_for_each(|kernel| self.check_coverage(kernel))
    }

    fn launch(&mut self, kernel: &Kernel, lanes: usize) -> Result<()> {
        self.memory.begin_launch();
        self.computed = kernel
            .steps
            .iter()
            .map(|&step| (step, vec![false; lanes.min(self.schedule.step(step).lanes())]))
            .collect();
        match &kernel.shape {
            Shape::Lanes(span) => self.lane_kernel(kernel, *span, lanes)?,
            Shape::Turns(span) => self.turn_within_kernel(kernel, *span, lanes)?,
            Shape::Strips(strips) => self.strips_kernel(kernel, strips)?,
            Shape::Windows(windows) => self.windows_kernel(kernel, windows, lanes)?,
            Shape::Threads(threads) => self.threads_kernel(kernel, threads, lanes)?,
            Shape::Rows(rows) => self.rows_kernel(kernel, rows, lanes)?,
            Shape::Tiled(tiling) => {
                self.tiled_kernel(kernel, tiling, lanes, 0..kernel.grid(lanes) << u32::from(tiling.paired))?
            }
            Shape::Shifted(_) => unreachable!("it makes its own launches"),
        }
        self.check_coverage(kernel)
    }

    fn check_coverage(&self, kernel: &Kernel) -> Result<()> {
        for step in &kernel.steps {
            if let Some(lane) = self.computed[step].iter().position(|&done| !done) {
                return Err(finding!(Coverage, "lane {lane} of step {} is never computed", step.0));
            }
        }
        Ok(())
    }
}
