//! Small instances, written out as one term for each result of a row.
//!
//! The median of three keys on a network of three comparators becomes `max(min(a, b), min(max(a, b), c))`:
//! each point that the result needs is evaluated at its own coordinates, so tables and guards fold away, and
//! the half of a comparator that nothing reads is never made. A later stage that reads one row's points at
//! constant coordinates takes those terms into its own, and so needs no kernel in between.

use dda_scalar::{BinOp, Ty, UnOp};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::exchange::{Comparator, MOST_LEAVES};
use super::layers::Budget;
use super::levels::point;
use super::{Class, Home, Request, Result, Scheduler, Step, Straight};
use crate::instance::{Array, Axis, OnDda, Sink, check_lanes, choose};
use crate::term::{Evaluator, Op, Range, Source, StepId, Term, Terms};

/// The most points that a row may need, the most inputs or results among them, and the most branches.
const MOST_POINTS: usize = 1 << 13;
const MOST_WIDTH: usize = 128;
const MOST_BRANCHES: usize = 128;

/// The most inputs of a row that is written out just because it is no power of two, or is read in part.
const TINY: usize = 64;

/// The greatest weight of a row's terms, which must all be compiled.
const MOST_TERMS: usize = 6000;

/// The same for an array's own formula, once it is written out at each place of a row to take those terms in.
const MOST_REPEATED: usize = 4 * MOST_TERMS;

pub(super) struct Small {
    batch: Vec<Axis>,
    /// The box that holds every point which later stages read.
    wanted: Vec<Range>,
    /// For each place of that box, its leaves and its fault word.
    values: Vec<Vec<Term>>,
    size: usize,
    depth: usize,
    /// The step that stores the box, for readers that cannot take the terms in.
    stored: Option<StepId>,
}

/// The points that a box needs, each after those that it requests.
struct Survey {
    order: Vec<Vec<i64>>,
    inputs: usize,
    depth: usize,
}

impl Scheduler {
    /// The home of a DDA that is small: written out, unless it is a bit-linear chain that fills its tiles.
    pub(super) fn small(
        &mut self,
        on: &OnDda,
        unresolved: &[Term],
        reads: &[Vec<Term>],
    ) -> Result<Option<Home>> {
        let terms = &self.schedule.terms;
        let Some(wanted) = wanted_box(terms, on, reads) else { return Ok(None) };
        let (places, most) = (places(&wanted), MOST_WIDTH.min(self.fit.most_row));
        let survey = (places <= most).then(|| survey(terms, on, &wanted)).flatten();
        let Some(survey) = survey.filter(|survey| survey.inputs <= most) else { return Ok(None) };

        let varies =
            |(coord, range): (&crate::instance::Coord, &Range)| (range.count() > 1).then_some(coord.var);
        let across = on.coords.iter().zip(&wanted).filter_map(varies).collect_vec();
        let tabled = terms.subterms(&on.target).into_iter().any(|term| {
            matches!(terms.node(term).op, Op::Load(_))
                && terms.free(term).iter().any(|var| across.contains(var))
        });
        let partial = (places < survey.inputs || !places.is_power_of_two()) && survey.inputs <= TINY;
        if !(tabled || partial)
            && let Some(layers) = self.layers(on, reads, Budget::ONE_CHAIN)?
        {
            return Ok(Some(Home::Layers(layers)));
        }

        let Some(values) = evaluate(&mut self.schedule.terms, on, unresolved, &survey, &wanted) else {
            return Ok(None);
        };
        let (values, depth) = self.take_in(&values, &on.batch).unwrap_or((values, 0));
        let values = self.resolve(&values);
        let size = self.schedule.terms.weight(&values);
        let values = values.chunks(on.leaves.len()).map(<[_]>::to_vec).collect();
        let small = Small {
            batch: on.batch.clone(),
            wanted,
            values,
            size,
            depth: depth + survey.depth,
            stored: None,
        };
        Ok((size <= MOST_TERMS).then_some(Home::Small(small)))
    }

    /// The step of an array that takes in the small instances which it reads, if it can take in any.
    pub(super) fn small_array(&mut self, array: &Array) -> Option<StepId> {
        let terms = &self.schedule.terms;
        let reads = terms
            .subterms(&array.leaves)
            .into_iter()
            .filter_map(|term| small_read(terms, &self.homes, term).map(|(_, _, request)| request.coords));
        let coords = reads.reduce(|all, more| [all, more].concat())?;
        let picks = |axis: &Axis| coords.iter().any(|&coord| terms.free(coord).contains(&axis.var));
        let (lanes, row) = array.axes.split_at(array.axes.iter().position(picks).unwrap_or(array.axes.len()));
        let ranges = row.iter().map(|axis| terms.range(axis.var)).collect_vec();
        if places(&ranges) > MOST_WIDTH || array.axes.iter().any(|axis| axis.len == 0) {
            return None;
        }
        let terms = &mut self.schedule.terms;
        let at = |place| {
            let index =
                row.iter().zip(point(place, &ranges)).map(|(axis, i)| (axis.var, terms.int(i))).collect_vec();
            terms.substitute(&array.leaves, &index)
        };
        let values = (0..places(&ranges)).flat_map(at).collect_vec();
        if places(&ranges) > 1 && terms.weight(&values) > MOST_REPEATED {
            return None;
        }
        let (values, depth) = self.take_in(&values, lanes)?;
        let values = self.resolve(&values);
        if array.sink != Sink::Raise {
            return Some(self.add_small_step(lanes, row, values, depth, array.sink.clone()));
        }
        let terms = &mut self.schedule.terms;
        let first = values.iter().rfold(Term::ZERO, |later, &word| {
            let fine = terms.binary(BinOp::Eq, word, Term::ZERO);
            terms.select(fine, later, word)
        });
        let leaves = self.refine(Term::TRUE, &[first]);
        Some(self.add_step(Step::new(lanes.to_vec(), leaves, Sink::Raise)))
    }

    /// Gives a step to each small instance that `roots` read.
    pub(super) fn store_small(&mut self, roots: &[Term]) {
        for term in self.schedule.terms.subterms(roots) {
            let Some((stage, small @ Small { stored: None, .. }, _)) =
                small_read(&self.schedule.terms, &self.homes, term)
            else {
                continue;
            };
            let terms = &mut self.schedule.terms;
            let axis = |range: &Range| Axis { var: terms.index("i", range.count()), len: range.count() };
            let row = small.wanted.iter().map(axis).collect_vec();
            let values =
                small.values.iter().flat_map(|leaves| &leaves[..small.stored_leaves()]).copied().collect();
            let id = self.add_small_step(&small.batch.clone(), &row, values, small.depth, Sink::Keep);
            if let Home::Small(small) = &mut self.homes[stage] {
                small.stored = Some(id);
            }
        }
    }

    /// Replaces reads of small instances by their terms, where no two of the `lanes` would then compute the
    /// same row. Also gives the greatest depth taken in. `None` if that is nothing, or too much.
    fn take_in(&mut self, roots: &[Term], lanes: &[Axis]) -> Option<(Vec<Term>, usize)> {
        let (homes, mut size, mut depth) = (&self.homes, 0, None);
        let mut rows: FxHashMap<(usize, Vec<Term>), Vec<Term>> = FxHashMap::default();
        let taken = self.schedule.terms.rewrite(roots, |terms, term| {
            let Some((stage, small, request)) = small_read(terms, homes, term) else { return term };
            let own_row =
                request.batch.iter().all(|&i| matches!(terms.node(i).op, Op::Const(_) | Op::Var(_)))
                    && lanes.iter().all(|axis| axis.len == 1 || request.batch.contains(&axis.var));
            let place = small.place(terms, &request.coords);
            let place = terms.flatten(&place, &small.wanted.iter().map(|range| range.count()).collect_vec());
            let Some(place) = terms.as_constant(place).filter(|_| own_row && size <= MOST_TERMS) else {
                return term;
            };
            let row = rows.entry((stage, request.batch)).or_insert_with_key(|(_, batch)| {
                (size, depth) = (size + small.size, depth.max(Some(small.depth)));
                let bindings =
                    small.batch.iter().map(|axis| axis.var).zip(batch.iter().copied()).collect_vec();
                terms.substitute(&small.values.concat(), &bindings)
            });
            // A read outside the box raises an error, and may have any value.
            row[(place as usize).min(small.values.len() - 1) * small.values[0].len() + request.leaf]
        });
        depth.filter(|_| size <= MOST_TERMS).map(|depth| (taken, depth))
    }

    /// Adds a step whose `values` are the leaves at each place of `row`.
    fn add_small_step(
        &mut self,
        lanes: &[Axis],
        row: &[Axis],
        values: Vec<Term>,
        depth: usize,
        sink: Sink,
    ) -> StepId {
        let terms = &mut self.schedule.terms;
        let (vars, lens): (Vec<Term>, Vec<usize>) = row.iter().map(|axis| (axis.var, axis.len)).unzip();
        let (place, count) = (terms.flatten(&vars, &lens), values.len() / lens.iter().product::<usize>());
        let leaf =
            |leaf| choose(terms, &values.iter().copied().skip(leaf).step_by(count).collect_vec(), place);
        let step = Step::new([lanes, row].concat(), (0..count).map(leaf).collect(), sink);
        let straight = Some(Straight::new(&mut self.schedule, lanes, values));
        self.unclassified.remove(&StepId(self.schedule.steps.len()));
        self.schedule.steps.push(Step { class: Class::Small { depth }, straight, ..step });
        StepId(self.schedule.steps.len() - 1)
    }
}

impl Small {
    pub fn coords(&self) -> usize {
        self.wanted.len()
    }

    /// A read of the step that [`Scheduler::store_small`] made.
    pub fn read(&self, terms: &mut Terms, request: &Request) -> Term {
        let step = self.stored.expect("it is stored before it is read");
        let index = [request.batch.clone(), self.place(terms, &request.coords)].concat();
        let guard = if request.leaf < self.stored_leaves() { request.guard } else { Term::FALSE };
        terms.load(Source::Step { step, leaf: request.leaf }, request.ty, guard, &index)
    }

    /// The fault words are stored only if some point can raise an error.
    fn stored_leaves(&self) -> usize {
        self.values[0].len()
            - usize::from(self.values.iter().all(|leaves| leaves.last() == Some(&Term::ZERO)))
    }

    fn place(&self, terms: &mut Terms, coords: &[Term]) -> Vec<Term> {
        let offset =
            |(&coord, range): (&Term, &Range)| terms.binary_with(BinOp::Sub, coord, range.min as i64);
        coords.iter().zip(&self.wanted).map(offset).collect()
    }
}

/// The stage, the instance and the operands of a term that reads a small instance.
fn small_read<'h>(terms: &Terms, homes: &'h [Home], term: Term) -> Option<(usize, &'h Small, Request)> {
    let node = terms.node(term);
    let Op::Load(Source::Stage { stage, leaf }) = node.op else { return None };
    let Home::Small(small) = &homes[stage] else { return None };
    let (batch, coords) = node.args[1..].split_at(small.batch.len());
    let (batch, coords) = (batch.to_vec(), coords.to_vec());
    Some((stage, small, Request { leaf, ty: node.ty, guard: node.args[0], batch, coords }))
}

fn places(ranges: &[Range]) -> usize {
    ranges.iter().fold(1, |count: usize, range| count.saturating_mul(range.count()))
}

/// The least box within the DDA's own that holds all of `reads`, unless that is empty or the batch too large.
fn wanted_box(terms: &Terms, on: &OnDda, reads: &[Vec<Term>]) -> Option<Vec<Range>> {
    check_lanes(on.batch.iter().map(|axis| axis.len).chain([MOST_WIDTH]), on.span).ok()?;
    let side = |i: usize| {
        let read = reads.iter().map(|coords| terms.range(coords[i])).reduce(Range::hull)?;
        let own = terms.range(on.coords[i].var);
        Some(Range { min: read.min.max(own.min), max: read.max.min(own.max) })
            .filter(|side| side.min <= side.max)
    };
    (0..on.coords.len()).map(side).collect()
}

/// Follows the requests from a box. `None` if they reach too many points, or go round a cycle.
fn survey(terms: &Terms, on: &OnDda, wanted: &[Range]) -> Option<Survey> {
    let branches = Some(terms.range(on.branch)).filter(|branches| branches.count() <= MOST_BRANCHES)?;
    let mut pattern = Evaluator::new(terms, &[&[on.exists, on.guard], &on.target[..]].concat());
    let mut requests = |coords: &[i64]| {
        on.coords.iter().zip(coords).for_each(|(coord, &value)| pattern.set(coord.var, value));
        let mut targets: Vec<Vec<i64>> = Vec::new();
        for branch in branches.min..=branches.max {
            pattern.set(on.branch, branch as i64);
            pattern.run()?;
            if pattern.bits(on.guard) == 1 {
                targets.push(on.target.iter().map(|&coord| pattern.int(coord)).collect());
            }
        }
        Some((pattern.bits(on.exists) == 1).then_some(targets))
    };
    let mut survey = Survey { order: Vec::new(), inputs: 0, depth: 0 };
    // A point has no depth while its requests are being followed.
    let mut depths: FxHashMap<Vec<i64>, Option<usize>> = FxHashMap::default();
    let mut stack = (0..places(wanted)).map(|place| (point(place, wanted), None)).collect_vec();
    while let Some((coords, followed)) = stack.pop() {
        if let Some::<Vec<Vec<i64>>>(targets) = followed {
            let depth = targets
                .iter()
                .try_fold(0, |depth: usize, target| Some(depth.max((*depths.get(target)?)? + 1)))?;
            depths.insert(coords.clone(), Some(depth));
            survey.order.push(coords);
            (survey.inputs, survey.depth) =
                (survey.inputs + usize::from(depth == 0), survey.depth.max(depth));
        } else if !depths.contains_key(&coords)
            && let Some(targets) = requests(&coords)?
        {
            depths.insert(coords.clone(), None);
            stack.push((coords, Some(targets.clone())));
            stack.extend(targets.into_iter().map(|target| (target, None)));
        }
        if depths.len() > MOST_POINTS {
            return None;
        }
    }
    Some(survey)
}

/// The leaves at each place of a box. `None` if data or a loop chooses a request, or the terms are too many.
fn evaluate(
    terms: &mut Terms,
    on: &OnDda,
    leaves: &[Term],
    survey: &Survey,
    wanted: &[Range],
) -> Option<Vec<Term>> {
    let mut values: FxHashMap<&[i64], Vec<Term>> = FxHashMap::default();
    let mut comparators = FxHashMap::default();
    let (count, most_made) = (leaves.len() - 1, terms.count() + 64 * MOST_TERMS);
    for coords in &survey.order {
        let bindings =
            on.coords.iter().zip(coords).map(|(coord, &value)| (coord.var, terms.int(value))).collect_vec();
        let own = terms.substitute(leaves, &bindings);

        // Each point that it reads is given a number, so that points which do the same have the same pattern.
        let mut read: Vec<&[Term]> = Vec::new();
        let mut known = terms.count() <= most_made;
        let pattern = terms.rewrite(&own, |terms, term| {
            let node = terms.node(term);
            let (Op::Recv(leaf), ty) = (node.op, node.ty) else { return term };
            let target: Option<Vec<i64>> = node.args[2..].iter().map(|&coord| terms.as_int(coord)).collect();
            let Some(source) = target.and_then(|target| values.get(&target[..])) else {
                known = false;
                return term;
            };
            let number =
                read.iter().position(|other| std::ptr::eq(*other, &source[..])).unwrap_or(read.len());
            read.extend((number == read.len()).then_some(&source[..]));
            terms.lane(Source::Step { step: StepId(0), leaf }, ty, number as u64)
        });
        if !known {
            return None;
        }
        let mut value = terms.rewrite(&pattern, |terms, term| match terms.node(term).op {
            Op::Lane(Source::Step { leaf, .. }, number) => read[number as usize][leaf],
            _ => term,
        });
        if let ([a, b], ..=MOST_LEAVES) = (&read[..], count)
            && let Some(Comparator { greater, .. }) = *comparators
                .entry(pattern[..count].to_vec())
                .or_insert_with_key(|leaves| Comparator::of(terms, leaves))
        {
            value[..count].copy_from_slice(&extreme(terms, greater, [&a[..count], &b[..count]]));
        }
        values.insert(coords, value);
    }
    let nothing = leaves.iter().map(|&leaf| terms.constant(terms.ty(leaf), 0)).collect_vec();
    let at = |place| values.get(&point(place, wanted)[..]).unwrap_or(&nothing);
    Some((0..places(wanted)).flat_map(at).copied().collect())
}

/// The lesser or the greater of two keys, in a form that the two ends of a comparator share.
fn extreme(terms: &mut Terms, greater: bool, mut keys: [&[Term]; 2]) -> Vec<Term> {
    keys.sort();
    let [a, b] = keys.map(|key| {
        let rank =
            |&leaf: &Term| if terms.ty(leaf).is_float() { terms.unary(UnOp::Rank, leaf) } else { leaf };
        key.iter().map(rank).collect_vec()
    });
    let ranks = if let ([a], [b]) = (&a[..], &b[..]) {
        vec![terms.binary(if greater { BinOp::Max } else { BinOp::Min }, *a, *b)]
    } else {
        let before = a.iter().zip(&b).rfold(Term::FALSE, |later, (&a, &b)| {
            let (less, same) = (terms.binary(BinOp::Lt, a, b), terms.binary(BinOp::Eq, a, b));
            let tied = terms.and(same, later);
            terms.or(less, tied)
        });
        let takes_a = terms.binary_with(BinOp::Xor, before, greater.into());
        a.iter().zip(&b).map(|(&a, &b)| terms.select(takes_a, a, b)).collect()
    };
    let types: Vec<Ty> = keys[0].iter().map(|&leaf| terms.ty(leaf)).collect();
    let leaf =
        |(rank, ty): (Term, Ty)| if ty.is_float() { terms.unary(UnOp::Unrank(ty), rank) } else { rank };
    ranks.into_iter().zip(types).map(leaf).collect()
}
