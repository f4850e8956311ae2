//! Where a plan computes each point, and so which memory each arc crosses. Nothing is decided here.

use std::collections::BTreeMap;

use dda_analysis::Schedule;
use dda_analysis::gf2::{Matrix, coordinates};
use dda_analysis::schedule::{Class, Run, Step};
use dda_analysis::term::{Evaluator, StepId};
use dda_interp::Point;
use dda_plan::{Kernel, LANE_BITS, Machine, Plan, Shape, Tiling, Trapezoid};
use itertools::{Itertools, izip};

use crate::pattern::Arc;
use crate::{Layout, Pattern};

/// How far the outline of a block lies from its points, in columns and in rows.
const MARGIN: [f64; 2] = [0.44, 0.33];

/// A plan, point by point.
pub struct Split {
    /// `None` for a point that the plan does not compute, as nothing needs it or it is read as data.
    pub(crate) sites: Vec<Option<Site>>,
    /// The name of each launch that computes a point.
    pub(crate) launches: Vec<String>,
    /// The number of kernels that `dda plan` lists.
    kernels: usize,
    gpu: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Site {
    pub launch: usize,
    pub block: u64,
    /// `None` where threads take whichever lanes come next, and keep nothing between steps.
    pub thread: Option<u64>,
    /// Between phases, a block passes all its values through shared memory.
    phase: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Memory {
    Registers,
    Shared,
    Global,
}

/// Adjacent points of one block.
pub(crate) struct Region {
    pub site: Site,
    /// From the bottom up, each row's height and the columns of its first and last point.
    rows: Vec<[f64; 3]>,
}

impl Split {
    /// The schedule must compute on the pattern's DDA alone, and with no batch.
    pub fn new(pattern: &Pattern, schedule: &Schedule, plan: &Plan) -> Split {
        let gpu = matches!(plan.machine, Machine::Gpu(_));
        let mut split =
            Split { sites: vec![None; pattern.points.len()], launches: Vec::new(), kernels: 0, gpu };
        for kernel in &plan.kernels {
            let runs = runs(schedule.step(kernel.widest()));
            // Each point with the run of the plan's list that it is in, and the repeat of that.
            let mut placed: BTreeMap<(usize, u64), Vec<(usize, Site)>> = BTreeMap::new();
            for &id in &kernel.steps {
                for lane in lanes(pattern, schedule, id) {
                    let (launch, site) = match &kernel.shape {
                        Shape::Shifted(tiles) => in_trapezoid(tiles, schedule.step(id), &lane, gpu),
                        Shape::Turns(_) => ((0, 0), site(schedule, kernel, id, lane.number, gpu)),
                        _ => ((lane.run, lane.repeat), site(schedule, kernel, id, lane.number, gpu)),
                    };
                    placed.entry(launch).or_default().push((lane.point, site));
                }
            }
            for ((run, repeat), points) in placed {
                let repeats = match &kernel.shape {
                    Shape::Shifted(tiles) => tiles.launches(),
                    Shape::Turns(_) => 1,
                    _ => runs[run].turns,
                };
                let repeat = if repeats > 1 { format!(", launch {repeat}") } else { String::new() };
                for (point, site) in points {
                    split.sites[point].get_or_insert(Site { launch: split.launches.len(), ..site });
                }
                split.launches.push(format!("kernel {}{repeat}", split.kernels + run));
            }
            split.kernels += if let Shape::Shifted(_) = kernel.shape { 1 } else { runs.len() };
        }
        split
    }

    /// As in `4 kernels of 4 blocks`.
    pub fn summary(&self) -> String {
        let count =
            |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let blocks = self.blocks().counts_by(|(launch, _)| launch).into_values().minmax().into_option();
        let blocks = blocks.map(|(least, most)| {
            format!(" of {}{}", if least < most { "up to " } else { "" }, count(most, "block"))
        });
        count(self.kernels, "kernel") + &blocks.unwrap_or_default()
    }

    /// Whether one block of one launch computes all the points.
    pub fn is_whole(&self) -> bool {
        self.blocks().count() == 1
    }

    fn blocks(&self) -> impl Iterator<Item = (usize, u64)> {
        self.sites.iter().flatten().map(|site| (site.launch, site.block)).unique()
    }

    /// `None` if the plan does not make the request.
    pub(crate) fn memory(&self, arc: &Arc) -> Option<Memory> {
        Some(match (self.sites[arc.from], self.sites[arc.to]?) {
            (Some(from), to) if from == to && to.thread.is_some() => Memory::Registers,
            // A value of another block in the same launch is one that this block works out again, in its halo.
            (Some(from), to) if from.launch == to.launch => Memory::Shared,
            _ => Memory::Global,
        })
    }

    /// What the machine calls each [`Memory`].
    pub(crate) fn memories(&self) -> [&'static str; 3] {
        if self.gpu {
            ["registers", "shared memory", "global memory"]
        } else {
            ["registers", "cache", "main memory"]
        }
    }

    /// The blocks as they lie in a layout. One whose lanes are not adjacent comes in several regions.
    pub(crate) fn regions(&self, layout: &Layout) -> Vec<Region> {
        let (mut regions, mut open): (Vec<Region>, Vec<usize>) = Default::default();
        let block = |site: Site| (site.launch, site.block);
        for row in layout.rows() {
            let below = std::mem::take(&mut open);
            for run in row.chunk_by(|&a, &b| self.sites[a].map(block) == self.sites[b].map(block)) {
                let Some(site) = self.sites[run[0]] else { continue };
                let ([left, y], [right, _]) = (layout.at[run[0]], layout.at[run[run.len() - 1]]);
                let continues = |region: &Region| {
                    let [height, first, last] = region.rows[region.rows.len() - 1];
                    block(region.site) == block(site)
                        && height < y
                        && first <= right + 0.5
                        && left <= last + 0.5
                };
                let region = below.iter().copied().find(|&i| continues(&regions[i])).unwrap_or(regions.len());
                regions.extend((region == regions.len()).then(|| Region { site, rows: Vec::new() }));
                regions[region].rows.push([y, left, right]);
                open.push(region);
            }
        }
        regions
    }

    /// The lowest and the highest row of each launch, if each lies wholly above the one before.
    pub(crate) fn storeys(&self, layout: &Layout) -> Option<Vec<(&str, [f64; 2])>> {
        let heights =
            self.sites.iter().zip(&layout.at).filter_map(|(site, at)| Some((site.as_ref()?.launch, at[1])));
        let spans = heights.into_grouping_map().minmax_by(|_, a, b| a.total_cmp(b));
        let spans = spans.into_iter().sorted_by_key(|(launch, _)| *launch);
        let storeys = spans.filter_map(|(i, span)| Some((&*self.launches[i], span.into_option()?.into())));
        let storeys: Vec<(_, [f64; 2])> = storeys.collect();
        storeys.iter().tuple_windows().all(|(below, above)| below.1[1] < above.1[0]).then_some(storeys)
    }
}

impl Region {
    /// Its corners, from the bottom left and up the left side.
    pub fn outline(&self) -> Vec<[f64; 2]> {
        let middles = self.rows.iter().tuple_windows().map(|(below, above)| (below[0] + above[0]) / 2.0);
        let (bottom, top) = (self.rows[0][0] - MARGIN[1], self.rows[self.rows.len() - 1][0] + MARGIN[1]);
        let edges = [bottom].into_iter().chain(middles).chain([top]).collect_vec();
        let side = |x: &dyn Fn(&[f64; 3]) -> f64| {
            let pieces = izip!(&self.rows, &edges, &edges[1..]).map(|(row, &low, &high)| (x(row), low, high));
            let pieces = pieces.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1, b.2)) } else { Err((a, b)) });
            pieces.flat_map(|(x, low, high)| [[x, low], [x, high]]).collect_vec()
        };
        let right = side(&|row| row[2] + MARGIN[0]);
        side(&|row| row[1] - MARGIN[0]).into_iter().chain(right.into_iter().rev()).collect()
    }
}

/// A lane of a step, in one turn, that stands for a point.
struct Lane {
    point: usize,
    number: u64,
    turn: u64,
    /// Which run the turn is in, and which turn of that run it is.
    run: usize,
    repeat: u64,
}

fn runs(step: &Step) -> Vec<Run> {
    step.sweep.as_ref().map_or(vec![Run { turns: 1, lanes: step.lanes() }], |sweep| sweep.runs.clone())
}

fn lanes(pattern: &Pattern, schedule: &Schedule, id: StepId) -> Vec<Lane> {
    let step = schedule.step(id);
    if let Class::Small { .. } = step.class {
        // The whole row is written out as the work of the first lane's thread.
        return (0..pattern.points.len())
            .map(|point| Lane { point, number: 0, turn: 0, run: 0, repeat: 0 })
            .collect();
    }
    let Some(points) = &step.points else { return Vec::new() };
    let mut values = Evaluator::new(&schedule.terms, &[&points.coords[..], &[points.exists]].concat());
    let runs = runs(step).into_iter().enumerate();
    let turns =
        runs.flat_map(|(run, Run { turns, lanes })| (0..turns).map(move |repeat| (run, repeat, lanes)));
    let mut found = Vec::new();
    for (turn, (run, repeat, lanes)) in (0..).zip(turns) {
        step.sweep.iter().for_each(|sweep| values.set(sweep.turn, turn as i64));
        for number in (0..lanes).filter(|&lane| step.position(lane).is_some()) {
            step.axes.iter().zip(indices(step, number)).for_each(|(axis, i)| values.set(axis.var, i as i64));
            if values.run().is_some() && values.bits(points.exists) == 1 {
                let point =
                    pattern.find(&points.coords.iter().map(|&coord| values.int(coord)).collect::<Point>());
                found.extend(point.map(|point| Lane { point, number: number as u64, turn, run, repeat }));
            }
        }
    }
    found
}

/// A lane's index along each axis of its step.
fn indices(step: &Step, mut lane: usize) -> Vec<usize> {
    let mut indices = step.axes.iter().map(|axis| axis.len).collect_vec();
    for index in indices.iter_mut().rev() {
        (lane, *index) = (lane / *index, lane % *index);
    }
    indices
}

fn site(schedule: &Schedule, kernel: &Kernel, id: StepId, lane: u64, gpu: bool) -> Site {
    let (block, thread) = match &kernel.shape {
        Shape::Tiled(tiling) => return in_tile(schedule, kernel, tiling, id, lane),
        Shape::Lanes(span) | Shape::Turns(span) => {
            (lane / *span as u64, Some(if gpu { lane % *span as u64 } else { 0 }))
        }
        Shape::Rows(_) => (0, None),
        _ => (0, Some(0)),
    };
    Site { launch: 0, block, thread, phase: 0 }
}

fn in_tile(schedule: &Schedule, kernel: &Kernel, tiling: &Tiling, id: StepId, lane: u64) -> Site {
    // A step that narrows keeps the places of the lanes that have 0 in the bits which it drops.
    let so_far = kernel.steps.iter().take_while_inclusive(|&&step| step != id).collect_vec();
    let widen =
        |lane, step: &&StepId| Matrix::spreading(LANE_BITS, schedule.step(**step).dropped()).apply(lane);
    let lane = so_far[usize::from(tiling.resumes.is_none())..].iter().rfold(lane, widen);
    let base = tiling.tile.reduce(lane);
    let works = tiling.phases().position(|(_, phase)| phase.work.iter().any(|work| work.step == id));
    let phase = works.unwrap_or(0);
    let thread = tiling.phases().nth(phase).and_then(|(group, phase)| {
        let layout = tiling.layout(group, phase);
        let picks =
            coordinates(&[&layout.threads[..], &layout.registers, &layout.vector].concat(), lane ^ base)?;
        Some(picks % (1 << layout.threads.len()))
    });
    let tile = coordinates(&tiling.block_bits(), base).unwrap_or(0) >> u32::from(tiling.paired);
    let last = kernel.grid(schedule.step(kernel.widest()).lanes()) - 1;
    Site { launch: 0, block: if tiling.backwards { last - tile } else { tile }, thread, phase }
}

/// A point belongs to the tile whose core has it.
fn in_trapezoid(tiles: &Trapezoid, step: &Step, lane: &Lane, gpu: bool) -> ((usize, u64), Site) {
    let round = (0..tiles.launches()).find(|&round| tiles.rounds.turns(round).contains(&lane.turn));
    let (mut block, mut thread) = (0, 0);
    for (extent, index) in tiles.extents.iter().zip(indices(step, lane.number as usize)) {
        block = block * extent.count + index / extent.core;
        thread = thread * extent.patches() + (index % extent.core + extent.before) / extent.patch;
    }
    let site = Site { launch: 0, block: block as u64, thread: gpu.then_some(thread as u64), phase: 0 };
    ((0, round.unwrap_or(0)), site)
}
