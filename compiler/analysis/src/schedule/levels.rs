//! The last resort: lists the points, and computes those of one depth in each turn.

use dda_scalar::{BinOp, Ty};
use dda_syntax::Diagnostic;
use itertools::Itertools;

use super::store::Store;
use super::sweep::Turn;
use super::{Result, Run, Scheduler};
use crate::instance::{Axis, OnDda, Placement, check_lanes, limit};
use crate::term::{Evaluator, Range};

/// So many places of a bounding box are listed in a moment.
pub(super) const QUICK: usize = 1 << 16;

/// The most places, and the most pairs of a place and a branch.
const MOST_PLACES: usize = 1 << 24;
const MOST_ARCS: usize = 1 << 26;

/// The requests of each place of the bounding box, by number. `None` where there is no point.
struct Arcs {
    spans: Vec<Option<std::ops::Range<u32>>>,
    targets: Vec<u32>,
}

/// A bounding box, with the requests and the depth of each place.
pub(super) struct Listed {
    ranges: Vec<Range>,
    arcs: Arcs,
    pub depths: Vec<u32>,
}

impl Scheduler {
    pub(super) fn can_list(&self, on: &OnDda) -> bool {
        let places: usize = self.bounding_box(on).iter().product();
        places <= MOST_PLACES
            && places.saturating_mul(self.schedule.terms.range(on.branch).count()) <= MOST_ARCS
    }

    pub(super) fn list(&self, on: &OnDda) -> Result<Listed> {
        let ranges = on.coords.iter().map(|coord| self.schedule.terms.range(coord.var)).collect_vec();
        let arcs = self.list_arcs(on, &ranges)?;
        let depths = arcs.depths().map_err(|cycle| {
            let show = |&place: &usize| self.schedule.sites.show(on.space, &point(place, &ranges));
            let rest = if cycle.len() > 8 { " -> ..." } else { "" };
            Diagnostic::new("cycle", "a point depends on itself")
                .label(on.span, format!("`{}` has a cycle of {} points", on.name, cycle.len()))
                .note(format!(
                    "{}{rest} -> {}",
                    cycle.iter().take(8).map(show).format(" -> "),
                    show(&cycle[0])
                ))
        })?;
        Ok(Listed { ranges, arcs, depths })
    }

    pub(super) fn levels(&mut self, on: &OnDda, Listed { ranges, arcs, depths }: Listed) -> Result<Store> {
        let lens = self.bounding_box(on);
        let slots = match &on.placement {
            Some(placement) => self.embedded_slots(on, placement, &ranges, &arcs)?,
            None => depths.iter().zip(0..).map(|(&depth, place)| (depth.into(), place)).collect(),
        };
        let listed = (0..slots.len())
            .filter(|&place| arcs.spans[place].is_some())
            .sorted_by_key(|&place| slots[place])
            .collect_vec();
        let mut widths = listed.chunk_by(|&a, &b| slots[a].0 == slots[b].0).map(<[_]>::len).collect_vec();
        widths.resize(widths.len().max(1), 0);
        let starts = std::iter::once(0).chain(
            widths.iter().scan(0, |sum, &width| Some(*sum + width as u64).inspect(|&next| *sum = next)),
        );

        let terms = &mut self.schedule.terms;
        let widest = widths.iter().copied().max().unwrap_or(0).max(1);
        let (turn, lane) = (terms.index("turn", widths.len()), terms.index("lane", widest));
        let (starts, following) = (starts.collect_vec(), terms.binary_with(BinOp::Add, turn, 1));
        let (start, end) =
            (terms.lookup(Ty::I64, starts.clone(), turn), terms.lookup(Ty::I64, starts, following));
        let position = terms.binary(BinOp::Add, start, lane);
        let valid = terms.binary(BinOp::Lt, position, end);
        let place = terms.lookup(Ty::U32, listed.iter().map(|&place| place as u64).collect(), position);
        let place = terms.cast(place, Ty::I64);
        let offsets = terms.unflatten(place, &lens);
        let coords = offsets
            .iter()
            .zip(&ranges)
            .map(|(&offset, range)| terms.binary_with(BinOp::Add, offset, range.min as i64))
            .collect();
        let place = on
            .coords
            .iter()
            .zip(&ranges)
            .map(|(coord, range)| terms.binary_with(BinOp::Sub, coord.var, range.min as i64))
            .collect();

        // The lane leads the batch, so that a narrow turn is a short run of the lanes.
        let axes = [&[Axis { var: lane, len: widest }], &on.batch[..]].concat();
        let rows = check_lanes(axes.iter().map(|axis| axis.len), on.span)? / widest;
        let runs =
            widths.iter().map(|width| width.max(&64).next_power_of_two().min(widest)).dedup_with_count();
        let runs = runs.map(|(turns, width)| Run { turns: turns as u64, lanes: width * rows }).collect();
        let why = match on.placement {
            Some(_) => {
                "neither layers nor a linear clock suit its embedding, so its points are listed by time and node"
            }
            None => "neither layers nor a linear clock suit its points, so they are listed by depth",
        };
        self.add_sweep(on, Turn { axes, turn, runs, coords, valid, shape: lens, place, listed: true, why })
    }

    /// The time and the node of each place.
    fn embedded_slots(
        &self,
        on: &OnDda,
        placement: &Placement,
        ranges: &[Range],
        arcs: &Arcs,
    ) -> Result<Vec<(i64, i64)>> {
        let mut values = Evaluator::new(&self.schedule.terms, &[placement.time, placement.node]);
        let slot = |place| {
            on.coords
                .iter()
                .zip(point(place, ranges))
                .for_each(|(coord, value)| values.set(coord.var, value));
            values.run().map(|()| (values.int(placement.time), values.int(placement.node)))
        };
        let slots: Option<Vec<_>> = (0..arcs.spans.len()).map(slot).collect();
        let slots = slots.ok_or_else(|| {
            limit("the loops in an embedding take more than 2^27 operations", placement.span)
        })?;
        let requests = arcs
            .spans
            .iter()
            .enumerate()
            .flat_map(|(place, span)| span.iter().flat_map(Clone::clone).map(move |arc| (place, arc)));
        match requests
            .map(|(place, arc)| (place, arcs.targets[arc as usize] as usize))
            .find(|&(to, from)| slots[from].0 >= slots[to].0)
        {
            None => Ok(slots),
            Some((to, from)) => {
                let [to, from] = [to, from].map(|place| {
                    format!(
                        "{} at time {}",
                        self.schedule.sites.show(on.space, &point(place, ranges)),
                        slots[place].0
                    )
                });
                Err(Diagnostic::new("too-early", "a point comes no later than one that it requests")
                    .label(placement.span, format!("{to} requests {from}")))
            }
        }
    }

    fn list_arcs(&self, on: &OnDda, ranges: &[Range]) -> Result<Arcs> {
        let terms = &self.schedule.terms;
        let places: usize = ranges.iter().map(|range| range.count()).product();
        let branches = terms.range(on.branch);
        if !self.can_list(on) {
            return Err(limit(format!("`{}` is too large to be listed point by point", on.name), on.span)
                .note("no coordinates or clock were found that order its points, and it may have a cycle")
                .note(format!(
                    "it spans {places} places, and {} with their branches; the limits are 2^24 and 2^26",
                    places.saturating_mul(branches.count())
                )));
        }
        let too_slow =
            || limit("the loops in a DDA take more than 2^27 operations to list its points", on.span);
        let mut exists = Evaluator::new(terms, &[on.exists]);
        let mut request = Evaluator::new(terms, &[&[on.guard], &on.target[..]].concat());
        let mut arcs = Arcs { spans: vec![None; places], targets: Vec::new() };
        for place in 0..places {
            for (coord, value) in on.coords.iter().zip(point(place, ranges)) {
                exists.set(coord.var, value);
                request.set(coord.var, value);
            }
            exists.run().ok_or_else(too_slow)?;
            if exists.bits(on.exists) == 0 {
                continue;
            }
            let first = arcs.targets.len() as u32;
            for branch in branches.min..=branches.max {
                request.set(on.branch, branch as i64);
                request.run().ok_or_else(too_slow)?;
                if request.bits(on.guard) == 1 {
                    let offsets = on
                        .target
                        .iter()
                        .zip(ranges)
                        .map(|(&coord, range)| (request.int(coord) - range.min as i64, range.count()));
                    arcs.targets
                        .push(offsets.fold(0, |place, (offset, len)| place * len as u32 + offset as u32));
                }
            }
            arcs.spans[place] = Some(first..arcs.targets.len() as u32);
        }
        Ok(arcs)
    }
}

impl Arcs {
    /// The length of the longest chain of requests from each place, or else a cycle.
    fn depths(&self) -> std::result::Result<Vec<u32>, Vec<usize>> {
        const UNSEEN: u32 = u32::MAX;
        const OPEN: u32 = u32::MAX - 1;
        let span = |place: usize| self.spans[place].clone().unwrap_or_default();
        let mut depths = vec![UNSEEN; self.spans.len()];
        for root in 0..depths.len() {
            let mut path = Vec::from_iter((depths[root] == UNSEEN).then(|| (root, span(root))));
            while let Some((place, unvisited)) = path.last_mut() {
                depths[*place] = OPEN;
                match unvisited.next().map(|arc| self.targets[arc as usize] as usize) {
                    Some(target) if depths[target] == UNSEEN => path.push((target, span(target))),
                    Some(target) if depths[target] == OPEN => {
                        return Err(path
                            .iter()
                            .map(|(place, _)| *place)
                            .skip_while(|&place| place != target)
                            .collect());
                    }
                    Some(_) => {}
                    None => {
                        depths[*place] = span(*place)
                            .map(|arc| depths[self.targets[arc as usize] as usize] + 1)
                            .max()
                            .unwrap_or(0);
                        path.pop();
                    }
                }
            }
        }
        Ok(depths)
    }
}

/// The coordinates of a numbered place in a box.
pub(crate) fn point(mut place: usize, ranges: &[Range]) -> Vec<i64> {
    let mut point = vec![0; ranges.len()];
    for (value, range) in point.iter_mut().zip(ranges).rev() {
        (*value, place) = (range.min as i64 + (place % range.count()) as i64, place / range.count());
    }
    point
}
