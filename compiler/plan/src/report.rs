//! A plan as its reader wants it: the launches, and why each cut falls where it does.

use std::collections::BTreeSet;
use std::fmt;

use dda_abi::Slicing;
use dda_analysis::Schedule;
use dda_analysis::schedule::{Class, Step};
use itertools::Itertools;

use crate::lower::runs;
use crate::{Compiled, Cut, Kernel, Pass, Plan, Rows, Shape, Stacking, Strips, Threads};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The launches, in order.
    pub kernels: Vec<KernelReport>,
    /// Whether the result can overwrite the input, with no other memory.
    pub in_place: bool,
    pub scratch_bytes: usize,
    /// The embedding that set the order of the steps and of the lanes, unless the compiler derived one.
    pub embedding: Option<String>,
    /// The ways in which its steps are run: finer than the kernels' classes, as in `padded` or `wavefront`.
    pub ways: BTreeSet<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelReport {
    /// The steps of DDAs that it computes, not counting one that only takes the input.
    pub steps: usize,
    pub block: u32,
    pub grid: u64,
    pub shared_bytes: usize,
    pub repeat: u64,
    /// `bit-linear`, `shifted`, `small` or `general`.
    pub class: &'static str,
    /// The layouts that its values take in registers.
    pub phases: usize,
    /// Why it starts where it does and, if it is general, why that is.
    pub cut: String,
}

impl Compiled {
    pub fn report(&self, schedule: &Schedule) -> Report {
        let launched = self
            .plan
            .kernels
            .iter()
            .flat_map(|kernel| std::iter::repeat_n(kernel, runs(schedule, kernel).len()));
        let kernels = launched.zip(&self.module.plan.launches).map(|(kernel, launch)| {
            let steps = || kernel.steps.iter().map(|&id| schedule.step(id));
            KernelReport {
                steps: match &kernel.shape {
                    Shape::Shifted(trapezoid) if schedule.band(kernel.steps[0]).is_none() => {
                        trapezoid.steps() as usize
                    }
                    Shape::Turns(_) => schedule.step(kernel.result()).turns() as usize,
                    _ => steps().map(Step::depth).sum(),
                },
                block: kernel.block,
                grid: launch.grid,
                shared_bytes: self.module.plan.entries[launch.entry].shared_bytes,
                repeat: launch.repeat,
                class: match kernel.shape {
                    Shape::Shifted(_) => "shifted",
                    _ => steps().map(class).max().map_or("", |(_, name)| name),
                },
                phases: if let Shape::Tiled(tiling) = &kernel.shape {
                    tiling.phases_run().count()
                } else {
                    1
                },
                cut: cut(schedule, kernel),
            }
        });
        let scratch_bytes = self.plan.memory.scratch_bytes();
        Report {
            kernels: kernels.collect(),
            in_place: scratch_bytes == 0 && !self.plan.memory.in_place.is_empty(),
            scratch_bytes,
            embedding: schedule.ddas.iter().find_map(|on| Some(on.placement.as_ref()?.name.clone())),
            ways: self.plan.kernels.iter().flat_map(|kernel| ways(schedule, kernel)).collect(),
        }
    }
}

/// The name of a step's class, after its rank: a kernel is named for its least regular step.
fn class(step: &Step) -> (u8, &'static str) {
    match step.class {
        Class::BitLinear | Class::Exchange(_) | Class::Narrowing(_) | Class::Shuffled { .. } => {
            (0, "bit-linear")
        }
        Class::General(_) if step.row.as_ref().is_some_and(|row| row.shifted) => (1, "shifted"),
        Class::Small { .. } => (2, "small"),
        Class::General(_) => (3, "general"),
    }
}

fn ways(schedule: &Schedule, kernel: &Kernel) -> Vec<&'static str> {
    let of_step = |&id| {
        let step = schedule.step(id);
        let main = match (&kernel.shape, &step.class, step.stencil()) {
            (Shape::Shifted(_), _, None) => "band",
            (Shape::Shifted(_), _, Some(stencil)) if stencil.is_skewed() => "wavefront",
            (Shape::Shifted(_), ..) => "sweep",
            (Shape::Rows(_), ..) => "rows",
            (_, Class::Small { .. }, _) => "small",
            (_, Class::Narrowing(_), _) => "narrowing",
            (_, Class::Exchange(_), _) => "comparators",
            _ if !step.requests() => "array",
            _ if step.sweep.as_ref().is_some_and(|sweep| sweep.listed) => "levels",
            (_, Class::General(_), _) => "general",
            _ => "bit-linear",
        };
        let is_copy = step.points.as_ref().is_some_and(|points| points.copy_of.is_some());
        let is_charted = step.sweep.as_ref().is_some_and(|sweep| sweep.charted);
        let also = [
            (step.renamed, "renamed"),
            (step.live.is_some(), "padded"),
            (is_copy, "broadcast"),
            (is_charted, "charted"),
            (step.stencil().is_some_and(|stencil| stencil.excerpt.is_some()), "excerpted"),
        ];
        also.into_iter().filter_map(|(holds, way)| holds.then_some(way)).chain([main])
    };
    kernel.steps.iter().flat_map(of_step).collect()
}

fn cut(schedule: &Schedule, kernel: &Kernel) -> String {
    let first = schedule.step_name(kernel.steps[0]);
    let start = match kernel.cut {
        Cut::Start => "starts from the input".to_owned(),
        Cut::TileFull => format!("{first} reads outside the tile before"),
        Cut::Narrowed => format!("{first} goes on with the lanes that are left"),
        Cut::Border => format!("{first} reads across a block border"),
        Cut::SharedFull => format!("{first} reads more than shared memory holds"),
        Cut::Unchained(why) => format!("{first}: {why}"),
    };
    let general = kernel.steps.iter().find_map(|&id| match schedule.step(id) {
        step @ Step { class: Class::General(why), .. } if class(step).1 == "general" => Some((id, *why)),
        _ => None,
    });
    match general
        .filter(|&(_, why)| !matches!(kernel.shape, Shape::Shifted(_)) && kernel.cut != Cut::Unchained(why))
    {
        Some((id, why)) => format!("{start}; {} is general, as {why}", schedule.step_name(id)),
        None => start,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let memory = match (self.in_place, self.scratch_bytes) {
            (true, _) => "in place".to_owned(),
            (_, 0) => "no scratch memory".to_owned(),
            (_, bytes) => format!("{bytes} bytes of scratch memory"),
        };
        let placed = self.embedding.iter().map(|name| format!(", placed by `{name}`")).format("");
        writeln!(
            f,
            "{} kernel{}, {memory}{placed}",
            self.kernels.len(),
            if self.kernels.len() == 1 { "" } else { "s" }
        )?;
        writeln!(f, "kernel  steps  repeat  class       phases  block      grid  shared  cut")?;
        self.kernels.iter().enumerate().try_for_each(|(i, kernel)| {
            let KernelReport { steps, block, grid, shared_bytes, repeat, class, phases, cut } = kernel;
            writeln!(f, "{i:>6}  {steps:>5}  {repeat:>6}  {class:<10}  {phases:>6}  {block:>5}  {grid:>8}  {shared_bytes:>6}  {cut}")
        })
    }
}

/// A vector of lane bits as the numbers of its bits: `3`, or `0^1^2`.
fn show_basis(vectors: &[u64]) -> String {
    let bits = |vector: &u64| (0..64).filter(|bit| vector >> bit & 1 == 1).join("^");
    format!("[{}]", vectors.iter().map(bits).format(" "))
}

/// The end of a sentence, or nothing.
impl fmt::Display for Stacking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lines > 1 { write!(f, ", in stacks of {} lines", self.lines) } else { Ok(()) }
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} rows of {}", self.width, self.len)?;
        self.passes.iter().try_for_each(|pass| match pass {
            Pass::Terms(step) => writeln!(f, "  step {}", step.0),
            Pass::Compare { steps, rounds } => {
                let (steps, count) = (steps.iter().map(|step| step.0).format(" "), rounds.concat().len());
                writeln!(f, "  {count} comparators in {} rounds, steps {steps}", rounds.len())
            }
        })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, kernel) in self.kernels.iter().enumerate() {
            write!(
                f,
                "kernel {i}: step{} to step{}, block {}, ",
                kernel.steps[0].0,
                kernel.result().0,
                kernel.block
            )?;
            let tiling = match &kernel.shape {
                Shape::Tiled(tiling) => tiling,
                Shape::Shifted(trapezoid) => {
                    trapezoid.fmt(f)?;
                    continue;
                }
                Shape::Strips(Strips { width, margin, stacking, stacks, pieces, vectors, .. }) => {
                    let lines = stacks * stacking.lines;
                    writeln!(
                        f,
                        "{lines} lines, in {pieces} pieces of {vectors} vectors of {width}, margin {margin}{stacking}"
                    )?;
                    continue;
                }
                Shape::Threads(Threads { row, staged_runs, stages_result }) => {
                    let result = if *stages_result { " and the result" } else { "" };
                    writeln!(f, "a row of {row} a thread, staging {} runs{result}", staged_runs.len())?;
                    continue;
                }
                Shape::Windows(crate::Windows { len, width, margin, stacking }) => {
                    writeln!(f, "lines of {len}, {width} lanes a thread, margin {margin}{stacking}")?;
                    continue;
                }
                Shape::Rows(rows) => {
                    write!(f, "{rows}")?;
                    continue;
                }
                Shape::Turns(span) => {
                    writeln!(f, "{span} adjacent lanes, through every turn")?;
                    continue;
                }
                Shape::Lanes(span) => {
                    writeln!(f, "{span} adjacent lanes")?;
                    continue;
                }
            };
            let tiles = if tiling.paired { "two of tile" } else { "tile" };
            writeln!(
                f,
                "{tiles} {}, vector {}",
                show_basis(tiling.tile.basis()),
                show_basis(&tiling.vector)
            )?;
            if tiling.loaded.iter().zip(0..).any(|(&lane, bit)| lane != 1 << bit) {
                writeln!(f, "  loaded with {} across", show_basis(&tiling.loaded))?;
            }
            if let Some(layout) = &tiling.unordered {
                let registers = show_basis(&layout.registers);
                writeln!(f, "  loaded out of order to registers {registers}, in place of the first phase")?;
            }
            for group in &tiling.groups {
                writeln!(f, "  outer {}", show_basis(&group.outer))?;
                for phase in &group.phases {
                    let work = phase.work.iter().map(|work| match work.complement {
                        0 => format!(" {}", work.step.0),
                        form => format!(" {}~{}", work.step.0, show_basis(&[form])),
                    });
                    writeln!(
                        f,
                        "    registers {}, inner {}, steps{}",
                        show_basis(&phase.registers),
                        show_basis(&phase.inner),
                        work.format("")
                    )?;
                }
            }
        }
        self.slicings.iter().try_for_each(|Slicing { launches, blocks }| {
            writeln!(f, "kernels {} to {} in slices of {blocks} blocks", launches.start, launches.end - 1)
        })
    }
}
