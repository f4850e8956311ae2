//! Chains: runs of steps in which each is read by the next alone, so that it need never be stored.

use dda_analysis::Schedule;
use dda_analysis::instance::Sink;
use dda_analysis::schedule::{Class, Exchange, Step};
use dda_analysis::term::{Op, Source, StepId, Term};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Cut;

pub struct Chain {
    pub steps: Vec<StepId>,
    pub cut: Cut,
}

/// The chains, each after those that it reads. `objection` says why a step cannot follow its source in
/// one kernel, and `narrows` whether a kernel can go on with fewer lanes.
pub fn chains(
    schedule: &Schedule,
    narrows: bool,
    objection: impl Fn(StepId, StepId) -> Option<&'static str>,
) -> Vec<Chain> {
    let sources =
        |id: StepId| schedule.sources(schedule.step(id)).into_iter().filter(move |&source| source != id);
    let readers = schedule.readers();
    // Each chain so far, by its last step.
    let mut ending: FxHashMap<StepId, Chain> = FxHashMap::default();
    for &id in &schedule.order {
        let step = schedule.step(id);
        let against = |source: StepId| match (&step.class, schedule.step(source)) {
            (Class::General(why), before)
                if step.sweep.is_some() || before.sweep.is_some() || before.lanes() != step.lanes() =>
            {
                Some(*why)
            }
            (_, before) if readers[&source] > 1 || before.sink != Sink::Keep => {
                Some("the step that it reads has other readers too")
            }
            (Class::Narrowing(_), _) if narrows => objection(source, id),
            (_, before) if before.lanes() != step.lanes() && before.live == step.live => {
                Some("it reads a step with another number of lanes")
            }
            (_, before) if (before.lanes(), before.live) != (step.lanes(), step.live) => {
                Some("its rows are padded to another length")
            }
            _ => objection(source, id),
        };
        let mut chain = match sources(id).filter(|&source| against(source).is_none()).max() {
            Some(source) => {
                ending.remove(&source).expect("a step with one reader ends a chain until that reader comes")
            }
            None => {
                let own = if let Class::General(why) = step.class { Some(why) } else { None };
                Chain {
                    steps: Vec::new(),
                    cut: sources(id).max().and_then(against).or(own).map_or(Cut::Start, Cut::Unchained),
                }
            }
        };
        chain.steps.push(id);
        ending.insert(id, chain);
    }
    ending.into_iter().sorted_by_key(|(last, _)| *last).map(|(_, chain)| chain).collect()
}

/// Every load and lane that a step reads, with its source.
pub fn reads(schedule: &Schedule, step: &Step) -> Vec<(Source, Term)> {
    let read = |term| match schedule.terms.node(term).op {
        Op::Load(source) | Op::Lane(source, _) => Some((source, term)),
        _ => None,
    };
    let stored = step
        .sweep
        .iter()
        .zip(&step.points)
        .flat_map(|(sweep, points)| sweep.place.iter().chain([&points.exists]));
    schedule
        .terms
        .subterms(&step.leaves.iter().chain(stored).copied().collect_vec())
        .into_iter()
        .filter_map(read)
        .collect()
}

/// The terms by which one step reads another.
pub fn reads_of(schedule: &Schedule, reader: StepId, read: StepId) -> impl Iterator<Item = Term> {
    let all = reads(schedule, schedule.step(reader)).into_iter();
    all.filter(move |(source, _)| matches!(source, Source::Step { step, .. } if *step == read))
        .map(|(_, term)| term)
}

/// The masks at which one step reads another, if all those reads are bit-linear. The bits that it drops
/// count among them.
pub fn masks(schedule: &Schedule, reader: StepId, read: StepId) -> Option<Vec<u64>> {
    if let Class::Narrowing(narrowing) = &schedule.step(reader).class {
        let dropped = (0..64).map(|bit| 1 << bit).filter(|bit| narrowing.dropped & bit != 0);
        return Some(narrowing.loads.iter().map(|&(_, mask)| mask).chain(dropped).collect());
    }
    let mask = |term| if let Op::Lane(_, mask) = schedule.terms.node(term).op { Some(mask) } else { None };
    reads_of(schedule, reader, read).map(mask).collect()
}

/// Whether a step does nothing but copy another, lane for lane.
pub fn is_copy(schedule: &Schedule, reader: StepId, read: StepId) -> bool {
    let own =
        (0..schedule.step(read).leaves.len()).map(|leaf| Op::Lane(Source::Step { step: read, leaf }, 0));
    schedule.step(reader).leaves.iter().map(|&leaf| schedule.terms.node(leaf).op).eq(own)
}

/// Each step after the first that is no mere copy of the one before: the exchange that it is, if it is one.
pub fn exchanges(schedule: &Schedule, steps: &[StepId]) -> impl Iterator<Item = Option<Exchange>> {
    let working = steps.iter().tuple_windows().filter(|&(&last, &step)| !is_copy(schedule, step, last));
    working.map(|(_, &step)| match schedule.step(step).class {
        Class::Exchange(exchange) => Some(exchange),
        _ => None,
    })
}
