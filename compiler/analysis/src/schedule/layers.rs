//! Finds steps by fixing some of the coordinates.
//!
//! Fix `row` in a butterfly, and every request of one row goes to one other row. The rows are then the
//! nodes of a small graph, whose topological order is the order of the steps whichever way `row` counts,
//! and `col` is left as a variable: the lanes.

use dda_scalar::BinOp;
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::held::{Held, Layers, Renaming, sources, spanned};
use super::{Class, MOST_WEIGHT, Points, Result, Scheduler, Step};
use crate::instance::{Axis, OnDda, Sink, check_lanes};
use crate::term::{Op, Term};

/// So many steps that cannot share a kernel with the one before are still quick to compile.
const FEW_LOOSE: usize = 32;

/// So many terms, over all the steps, are still quick to compile once for each register.
const MOST_TERMS: usize = 1 << 12;

/// A step whose masks span more dimensions is not run in registers.
const MOST_TIED: u32 = 4;

/// The most values of the fixed coordinates that are tried, and the most that may have points.
const MOST_TRIED: usize = 1 << 12;
const MOST_LAYERS: usize = 1 << 10;

/// A layer whose reads are not yet tied to steps.
#[derive(Clone)]
pub(super) struct Layer {
    time: Vec<i64>,
    pub axes: Vec<Axis>,
    /// The least value of each coordinate that is not fixed.
    starts: Vec<i64>,
    pub renaming: Option<Renaming>,
    pub coords: Vec<Term>,
    pub exists: Term,
    pub leaves: Vec<Term>,
    /// Whether its points request each other.
    pub is_recurrent: bool,
}

/// How much code the layers may take, before another way is tried.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// The steps that need a kernel of their own.
    loose: usize,
    /// The weight of all steps but comparators, with a copy of each for every lane that it ties to one thread.
    weight: usize,
}

impl Budget {
    pub const ONE_CHAIN: Budget = Budget { loose: 1, weight: MOST_WEIGHT };
    pub const FEW_KERNELS: Budget = Budget { loose: FEW_LOOSE, weight: MOST_WEIGHT };
    pub const MANY_KERNELS: Budget = Budget { loose: usize::MAX, weight: MOST_WEIGHT };
    pub const UNLIMITED: Budget = Budget { loose: usize::MAX, weight: usize::MAX };
}

/// On what terms layers are accepted.
#[derive(Clone, Copy)]
pub(super) enum Attempt {
    /// Every step must be bit-linear.
    Strict { padded: bool },
    /// Some may need a kernel of their own.
    Loose,
}

impl Scheduler {
    /// `wanted` holds the coordinates at which later stages read. `None` if no choice of coordinates
    /// gives layers, or they are over the budget.
    pub(super) fn layers(
        &mut self,
        on: &OnDda,
        wanted: &[Vec<Term>],
        budget: Budget,
    ) -> Result<Option<Layers>> {
        for fixed in self.choices(on, wanted, usize::MAX) {
            if let Some(order) = self.ordered_layers(on, &fixed, false) {
                let ragged = |layer: &Layer| {
                    layer.axes[on.batch.len()..].last().is_some_and(|axis| !axis.len.is_power_of_two())
                };
                let strict = [false, true].map(|padded| Attempt::Strict { padded });
                let attempts =
                    strict.into_iter().filter(|_| order.iter().all(ragged)).chain([Attempt::Loose]);
                return attempts
                    .map(|attempt| self.add_layers(on, &fixed, &order, attempt, budget))
                    .find_map(Result::transpose)
                    .transpose();
            }
        }
        Ok(None)
    }

    /// The sets of coordinates that may be fixed, and have at most so many values. The fewest come first.
    pub(super) fn choices(&self, on: &OnDda, wanted: &[Vec<Term>], most: usize) -> Vec<Vec<bool>> {
        let lens = self.bounding_box(on);
        let count = |fixed: &Vec<bool>| pick(fixed, true, &lens).iter().product::<usize>();
        let is_readable = |fixed: &Vec<bool>| {
            wanted.iter().all(|coords| spanned(&self.schedule.terms, &pick(fixed, true, coords)).is_some())
        };
        (0..1usize << lens.len().min(8))
            .map(|set| (0..lens.len()).map(|i| i < 8 && set >> i & 1 == 1).collect_vec())
            .filter(|fixed| count(fixed) <= most.min(MOST_TRIED) && is_readable(fixed))
            .sorted_by_key(count)
            .collect()
    }

    /// The layers that have points, each after the others that it reads, if there is such an order.
    pub(super) fn ordered_layers(
        &mut self,
        on: &OnDda,
        fixed: &[bool],
        may_recur: bool,
    ) -> Option<Vec<Layer>> {
        let ranges =
            pick(fixed, true, &on.coords).into_iter().map(|coord| self.schedule.terms.range(coord.var));
        let times =
            ranges.map(|range| range.min as i64..=range.max as i64).multi_cartesian_product().collect_vec();
        let numbers: FxHashMap<&[i64], usize> =
            times.iter().enumerate().map(|(i, time)| (&time[..], i)).collect();
        let mut lanes = FxHashMap::default();
        let mut graph = DiGraphMap::<usize, (), rustc_hash::FxBuildHasher>::default();
        let mut layers = FxHashMap::default();
        for (number, time) in times.iter().enumerate() {
            let Some(mut layer) = self.layer(on, fixed, time, &mut lanes) else { continue };
            graph.add_node(number);
            let terms = &self.schedule.terms;
            let requests = terms.subterms(&layer.leaves).into_iter().map(|term| terms.node(term));
            let requests =
                requests.filter(|node| matches!(node.op, Op::Recv(_))).map(|node| node.args[1..].to_vec());
            for request in requests.unique().collect_vec() {
                let care = self.schedule.terms.and(layer.exists, request[0]);
                for source in sources(
                    &mut self.schedule.terms,
                    &mut self.prover,
                    care,
                    &pick(fixed, true, &request[1..]),
                )? {
                    match source == *time {
                        true if may_recur => layer.is_recurrent = true,
                        true => return None,
                        false => graph.extend(numbers.get(&source[..]).map(|&source| (source, number))),
                    }
                }
            }
            layers.insert(number, layer);
            if layers.len() > MOST_LAYERS {
                return None;
            }
        }
        let mut order = petgraph::algo::toposort(&graph, None).ok()?;
        if let Some(placement) = &on.placement {
            let placed = layers
                .iter_mut()
                .map(|(&number, layer)| Some((number, self.place_layer(on, placement, layer)?)));
            let when: FxHashMap<usize, i64> = placed.collect::<Option<_>>()?;
            graph.all_edges().all(|(from, to, ())| when.get(&from) < when.get(&to)).then_some(())?;
            order.sort_by_key(|number| when.get(number));
        }
        Some(order.iter().filter_map(|number| layers.remove(number)).collect())
    }

    /// The layer at `time`, unless it has no point. Layers share the variables of their `lanes`, and with
    /// them most terms and proofs.
    fn layer(
        &mut self,
        on: &OnDda,
        fixed: &[bool],
        time: &[i64],
        lanes: &mut FxHashMap<(Term, usize), Term>,
    ) -> Option<Layer> {
        let terms = &mut self.schedule.terms;
        let mut times = time.iter();
        let (mut axes, mut starts, mut bindings) = (on.batch.clone(), Vec::new(), Vec::new());
        let mut inside = Term::TRUE;
        for (coord, &is_fixed) in on.coords.iter().zip(fixed) {
            let bounds = terms.substitute(&[coord.start, coord.end], &bindings);
            let value = if is_fixed {
                terms.int(*times.next()?)
            } else {
                let whole = terms.range(coord.var);
                let start = terms.range(bounds[0]).min.max(whole.min);
                let len = usize::try_from(terms.range(bounds[1]).max.min(whole.max + 1) - start)
                    .ok()
                    .filter(|&len| len > 0)?;
                let name = terms.name(coord.var).to_owned();
                let var = *lanes.entry((coord.var, len)).or_insert_with(|| terms.index(&name, len));
                axes.push(Axis { var, len });
                starts.push(start as i64);
                terms.binary_with(BinOp::Add, var, start as i64)
            };
            let member = terms.between(bounds[0], value, bounds[1]);
            inside = terms.and(inside, member);
            bindings.push((coord.var, value));
        }
        let exists = terms.substitute(&[on.exists], &bindings)[0];
        let exists = terms.and(inside, exists);
        let exists = Some(self.refine(Term::TRUE, &[exists])[0]).filter(|&exists| exists != Term::FALSE)?;
        let leaves = self.schedule.terms.substitute(&on.leaves, &bindings);
        let coords = bindings.into_iter().map(|(_, value)| value).collect();
        let (time, renaming) = (time.to_vec(), None);
        Some(Layer { time, axes, starts, renaming, coords, exists, leaves, is_recurrent: false })
    }

    pub(super) fn add_layers(
        &mut self,
        on: &OnDda,
        fixed: &[bool],
        order: &[Layer],
        attempt: Attempt,
        budget: Budget,
    ) -> Result<Option<Layers>> {
        let mut layers = Layers { fixed: fixed.to_vec(), steps: FxHashMap::default() };
        let first = self.schedule.steps.len();
        let (mut loose, mut size, mut weight, mut previous) = (0, 0, 0, None);
        for layer in order {
            let Layer { time, axes, starts, renaming, coords, exists, leaves, is_recurrent } = layer.clone();
            if is_recurrent {
                let Some(store) = self.sweep_layer(on, &layers, &time)? else {
                    self.forget_steps(first);
                    return Ok(None);
                };
                layers.steps.insert(time, Held::Sweep(store));
                continue;
            }
            check_lanes(axes.iter().map(|axis| axis.len), on.span)?;
            let leaves = self.refine(exists, &leaves);
            let Scheduler { schedule, prover, .. } = self;
            let (mut leaves, reads) = Self::serve(&mut schedule.terms, on, &leaves, |terms, request| {
                layers.read(terms, prover, &schedule.steps, exists, request)
            });
            leaves.pop_if(|fault| *fault == Term::ZERO);
            let batch = on.batch_vars();
            let points =
                Points { dda: self.schedule.ddas.len() - 1, batch, coords, exists, reads, copy_of: None };
            let step = Step { points: Some(points), ..Step::new(axes, leaves, Sink::Keep) };
            let padded =
                if let Attempt::Strict { padded: true } = attempt { self.padded(&step) } else { None };
            let id = self.add_step(padded.unwrap_or(step));
            layers.steps.insert(time, Held::Step(id, starts, renaming));

            let listed = matches!(attempt, Attempt::Loose)
                && budget.loose > 1
                && self.is_network_layer(id, order.len());
            let step = self.schedule.step(id);
            let own_sources = self
                .schedule
                .sources(step)
                .into_iter()
                .filter(|&source| source.0 >= first && !self.is_copy(source))
                .collect_vec();
            let general = matches!(step.class, Class::General(_));
            loose += usize::from((general && !listed) || !own_sources.iter().eq(&previous.replace(id)));
            let own = match step.class {
                Class::Exchange(_) => 0,
                Class::General(_) if listed => 0,
                Class::Shuffled { weight, .. } => weight,
                _ => self.schedule.terms.weight(&step.leaves),
            };
            size += if matches!(step.class, Class::BitLinear | Class::Shuffled { .. }) { own } else { 0 };
            weight += if general { own } else { own << self.dimensions(step).min(MOST_TIED) };
            // Many long steps are slow to compile even in one kernel.
            loose += usize::from(size > MOST_TERMS && layers.steps.len() > FEW_LOOSE) * FEW_LOOSE;
            let refused = match attempt {
                Attempt::Strict { .. } => (general && !own_sources.is_empty()) || loose > FEW_LOOSE,
                Attempt::Loose => loose > budget.loose,
            };
            if refused || weight > budget.weight {
                self.forget_steps(first);
                return Ok(None);
            }
        }
        Ok(Some(layers))
    }
}

/// The items whose flag is `wanted`.
pub(super) fn pick<T: Copy>(flags: &[bool], wanted: bool, items: &[T]) -> Vec<T> {
    flags.iter().zip(items).filter(|(flag, _)| **flag == wanted).map(|(_, &item)| item).collect()
}
