//! Finds adjacent lines of a straight step that select from overlapping windows, and so can share comparators.

use dda_scalar::BinOp;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::selection::select;
use super::{Line, Schedule, Straight};
use crate::instance::Axis;
use crate::logic::Nest;
use crate::term::{Term, Terms};

/// The lines in a stack. More would save few comparators, and spill many more keys.
const LINES: usize = 4;

/// The most terms in a stack, and the most nests in a line, each of which takes a proof.
const MOST_TERMS: usize = 6000;
const MOST_NESTS: usize = 4;

/// Lines that follow one another along the axis just outside them, computed together.
#[derive(Clone)]
pub struct Stack {
    pub lines: usize,
    pub along: Axis,
    /// The index of the first along that axis.
    pub first: Term,
    /// Its values are those of each line in turn.
    pub line: Line,
    /// The `min` and `max` that a line takes alone.
    pub choices: usize,
}

impl Stack {
    /// `axes` are those of the workers. `None` unless it spares a quarter of the comparators.
    pub(super) fn find(schedule: &mut Schedule, axes: &[Axis], straight: &Straight) -> Option<Stack> {
        let (outer, inner) = axes.split_at(axes.len() - straight.line.axes.len());
        let (terms, values) = (&mut schedule.terms, &straight.values);
        let along = outer.last().filter(|axis| axis.len >= 2 * LINES && straight.line.workers() > 1)?;
        let choices = count_choices(terms, values);
        if choices == 0 || LINES * terms.weight(values) > MOST_TERMS {
            return None;
        }

        let first = terms.index("first", along.len + 1 - LINES);
        let places =
            (0..LINES).map(|i| (along.var, terms.binary_with(BinOp::Add, first, i as i64))).collect_vec();
        let mut shared = FxHashMap::default();
        for root in Some(nests(terms, values)).filter(|nests| nests.len() <= MOST_NESTS)? {
            let nest = Nest::of(terms, root);
            let sets = places.iter().map(|&place| terms.substitute(&nest.keys, &[place])).collect_vec();
            let overlap = sets[0].iter().any(|key| sets[1].contains(key));
            if overlap
                && sets.iter().all(|set| set.iter().all_unique())
                && let Some(rank) = nest.rank(terms)
            {
                shared.insert(root, select(terms, &sets, rank));
            }
        }
        let of_line = |(i, &place): (usize, _)| {
            let bindings = shared.iter().map(|(&root, new)| (root, new[i])).chain([place]).collect_vec();
            terms.substitute(values, &bindings)
        };
        let values = places.iter().enumerate().flat_map(of_line).collect_vec();
        let margin = straight.line.margin / inner[1..].iter().map(|axis| axis.len).product::<usize>();
        let gains = !shared.is_empty() && 4 * count_choices(terms, &values) <= 3 * LINES * choices;
        let line = gains.then(|| Line::new(schedule, inner, margin, &values))?;
        let stack = Stack { lines: LINES, along: *along, first, line, choices };
        (stack.line.irregular <= straight.line.irregular).then_some(stack)
    }
}

/// The choices among data that are values, or operands of anything but a choice. None if there is a loop.
fn nests(terms: &Terms, values: &[Term]) -> Vec<Term> {
    if terms.has_loop(values) {
        return Vec::new();
    }
    let others = terms.subterms(values).into_iter().filter(|&term| !Nest::is_choice(terms, term));
    let used = others.flat_map(|term| terms.node(term).args.to_vec()).chain(values.iter().copied());
    used.filter(|&term| chooses_data(terms, term)).unique().collect()
}

fn count_choices(terms: &Terms, values: &[Term]) -> usize {
    terms.subterms(values).into_iter().filter(|&term| chooses_data(terms, term)).count()
}

fn chooses_data(terms: &Terms, term: Term) -> bool {
    Nest::is_choice(terms, term) && terms.reads_data(term)
}
