//! Cuts up a step that reads far from its own lanes, so that a rank holds less than three shares.
//!
//! A step that reads `i - gap`, `i` and `i + gap` wants three windows of a share each, beside its source and its
//! result. Cut into eight *slices*, each of which fetches its windows only when its turn comes, it wants three
//! eighths of a share. The same bytes travel, in more rounds.

use dda_analysis::gf2::Subspace;
use dda_analysis::logic::Prover;
use dda_analysis::term::{Op, Source, Term, Terms};
use dda_mpi::{Layout, Part};
use itertools::Itertools;

use crate::assemble::MOST_READINGS;
use crate::graph::{Graph, Kind, Load, NodeId};
use crate::layouts::{blocks, fullest, largest, share};
use crate::wants::Reader;

/// A smaller share of lanes is not worth more rounds and more code.
const LEAST_SHARE: usize = 1 << 18;

/// A slice is at most the first of these fractions of a block for which its windows are small enough.
const FRACTIONS: [usize; 3] = [6, 12, 24];

/// How deep the choices within an index are followed.
const MOST_CHOICES: usize = 3;

pub struct Slicer<'a> {
    pub graph: &'a mut Graph,
    pub prover: &'a mut Prover,
    pub id: NodeId,
    pub ranks: usize,
    pub slack: usize,
}

/// All that a node reads of one other.
struct Reading {
    source: NodeId,
    layouts: Vec<Layout>,
    allowance: usize,
}

impl Slicer<'_> {
    /// Other lanes, if these read too much and those do not: blocks with no halo, or else slices.
    pub fn smaller(&mut self, lanes: &Layout) -> Option<Layout> {
        self.reads_far(lanes, None).then_some(())?;
        let blocks = self.blocks();
        if blocks != *lanes && !self.reads_far(&blocks, None) { Some(blocks) } else { self.slices() }
    }

    /// Whether it may be cut up, and on these lanes would fetch more of some source than is allowed.
    pub fn reads_far(&mut self, lanes: &Layout, space: Option<&Subspace>) -> bool {
        let (nodes, loads) = (&self.graph.nodes, self.graph.loads(self.id));
        let may_be_cut = matches!(nodes[self.id].kind, Kind::Array(..))
            && share(&lanes.shape, self.ranks) >= LEAST_SHARE
            && !loads.iter().any(|load| matches!(nodes[load.source].kind, Kind::Dda(_)));
        may_be_cut
            && self.readings(lanes, space).iter().any(|Reading { source, layouts, allowance }| {
                // Windows that come straight from a file have no source beside them.
                let is_input = matches!(self.graph.nodes[*source].kind, Kind::Input(_));
                let times = if is_input && layouts.len() <= MOST_READINGS { layouts.len() } else { 1 };
                layouts.iter().map(fullest).sum::<usize>() > times * allowance
            })
    }

    /// `None` if even thin slices read much, as those of a loop over a whole array do.
    /// Where it helps, a load whose index is a choice becomes a choice between loads, with a window for each.
    pub fn slices(&mut self) -> Option<Layout> {
        let leaves = self.graph.nodes[self.id].leaves.clone();
        for _ in 0..=MOST_CHOICES {
            let Graph { terms, nodes, .. } = &mut *self.graph;
            let split =
                terms.rewrite(&nodes[self.id].leaves, |terms, term| split(terms, term).unwrap_or(term));
            match self.thin_enough() {
                None if split == self.graph.nodes[self.id].leaves => break,
                None => self.graph.nodes[self.id].leaves = split,
                found => return found,
            }
        }
        self.graph.nodes[self.id].leaves = leaves;
        None
    }

    fn thin_enough(&mut self) -> Option<Layout> {
        let blocks = self.blocks();
        FRACTIONS.into_iter().map(|fraction| cut(&blocks, fraction)).find(|slices| {
            let is_small = |reading: &Reading| {
                3 * reading.layouts.iter().map(largest).sum::<usize>() <= reading.allowance
            };
            self.readings(slices, None).iter().all(is_small)
        })
    }

    fn blocks(&self) -> Layout {
        blocks(&self.graph.nodes[self.id].shape, self.ranks)
    }

    fn readings(&mut self, lanes: &Layout, space: Option<&Subspace>) -> Vec<Reading> {
        let reader = Reader { id: self.id, lanes, space, ranks: self.ranks, slack: self.slack };
        let (near, wide) = reader.survey(self.graph, self.prover);
        let sources = near.into_iter().chain(wide).map(|want| (want.source, want.layout)).into_group_map();
        let reading = |(source, all): (NodeId, Vec<Layout>)| {
            let mut layouts = Vec::new();
            all.into_iter().for_each(|layout| layouts.extend((!layouts.contains(&layout)).then_some(layout)));
            Reading { source, layouts, allowance: reader.allowance(self.graph, source) }
        };
        sources.into_iter().map(reading).collect()
    }
}

/// `xs[if c { a } else { b }]` as `if c { xs[a] } else { xs[b] }`, unless data makes the choice.
fn split(terms: &mut Terms, term: Term) -> Option<Term> {
    let Load { source: stage, leaf, guard, mut index, .. } = Load::of(terms, term)?;
    let axis = index.iter().position(|&at| terms.node(at).op == Op::Select && !terms.reads_data(at))?;
    let [choice, first, second] = terms.node(index[axis]).args[..].try_into().ok()?;
    let [first, second] = [(choice, first), (terms.not(choice), second)].map(|(chosen, at)| {
        index[axis] = at;
        let guard = terms.and(guard, chosen);
        terms.load(Source::Stage { stage, leaf }, terms.ty(term), guard, &index)
    });
    Some(terms.select(choice, first, second))
}

/// Cuts blocks at the multiples of a power of two, so that no slice straddles a high bit that picks what a lane
/// reads. Empty slices give every rank as many.
fn cut(blocks: &Layout, fraction: usize) -> Layout {
    let unit = 1 << (blocks.parts[0].len() / fraction).max(1).ilog2();
    let count = |Part { held, .. }: &Part| (held.end + unit - 1) / unit - held.start / unit;
    let count = blocks.parts.iter().map(count).max().expect("there is a rank");
    let slices = blocks.parts.iter().flat_map(|Part { rank, held, .. }| {
        (held.start / unit..).take(count as usize).map(move |number| {
            let own = (number * unit).max(held.start)..((number + 1) * unit).min(held.end);
            Part::plain(*rank, if own.is_empty() { 0..0 } else { own })
        })
    });
    Layout { shape: blocks.shape.clone(), axis: blocks.axis, forms: Vec::new(), parts: slices.collect() }
}
