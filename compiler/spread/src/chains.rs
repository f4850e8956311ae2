//! Cuts runs of bit-linear steps into *segments* that need no exchange.
//!
//! Give each part a coset of a subspace of the lanes, and every step whose masks lie in that subspace is
//! local. This is the fused kernel split, with a rank's memory for the tile. On 4 ranks, the bitonic sorter
//! of 2^24 keys runs 253 steps on adjacent lanes. The other 47 take three segments, so there are three
//! exchanges, and the last leaves the lanes adjacent again.

use dda_analysis::gf2::{Subspace, combine};
use dda_analysis::instance::Sink;
use dda_analysis::schedule::reach;
use dda_mpi::{Coset, Layout, Part};
use itertools::Itertools;

use crate::graph::{Graph, Kind, NodeId, flips};
use crate::layouts::axis_to_cut;

/// The low bits that a segment keeps local, so that its messages are long runs. More would gain nothing, and
/// fewer cost more in packing than a round does.
const KEPT_BITS: [u32; 2] = [6, 16];

/// A rank writes runs of at least 2 to this power of indices.
const WRITTEN_BITS: u32 = 16;

/// Ranks get more than one part each, up to about 2 to this power, until the fullest is near the mean.
const MOST_EXTRA_BITS: u32 = 3;
const NEAR: f64 = 1.26;

/// A part is cut finer only while it has at least 2 to this power of indices.
const LEAST_BITS: u32 = 5;

pub struct Segment {
    pub nodes: Vec<NodeId>,
    pub space: Subspace,
    pub layout: Layout,
}

/// A node, and the masks at which it reads the one before it.
type Link = (NodeId, Vec<u64>);

pub fn segments(graph: &Graph, ranks: usize) -> Vec<Segment> {
    let sources = |id| graph.loads(id).into_iter().map(|load| load.source).unique();
    let readers = (0..graph.nodes.len()).flat_map(sources).counts();
    let mut chains: Vec<Vec<Link>> = Vec::new();
    for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| matches!(node.kind, Kind::Array(..)))
    {
        let continued = chains.iter_mut().rev().find_map(|chain| {
            let last = chain[chain.len() - 1].0;
            (readers.get(&last) == Some(&1) && graph.nodes[last].shape == node.shape).then_some(())?;
            Some((masks(graph, id, last, ranks)?, chain))
        });
        match continued {
            Some((masks, chain)) => chain.push((id, masks)),
            None => chains.push(vec![(id, Vec::new())]),
        }
    }
    // Nearer reads are served by halos, and a lone step by the parts that it reads.
    let is_far = |chain: &&Vec<Link>| {
        let shape = &graph.nodes[chain[0].0].shape;
        let share = (shape[axis_to_cut(shape, ranks)] / ranks) as u64;
        let widest = chain.iter().filter_map(|(_, masks)| masks.iter().max().filter(|&&mask| mask > 0));
        widest.clone().count() > 1 && widest.max().is_some_and(|&mask| 16 * reach(mask) > share)
    };
    chains.iter().filter(is_far).flat_map(|chain| cut(graph, chain, ranks)).collect()
}

/// What a node flips along its cut axis to read another, if it reads it, and only so.
fn masks(graph: &Graph, id: NodeId, source: NodeId, ranks: usize) -> Option<Vec<u64>> {
    let node = &graph.nodes[id];
    let axis = axis_to_cut(&node.shape, ranks);
    let loads = graph.loads(id).into_iter().filter(|load| load.source == source);
    let within = |&mask: &u64| mask < node.shape[axis].next_power_of_two() as u64;
    let masks = loads.map(|load| flips(&graph.terms, load.index[axis], node.axes[axis].var).filter(within));
    masks.collect::<Option<Vec<_>>>().filter(|masks| !masks.is_empty())
}

fn cut(graph: &Graph, chain: &[Link], ranks: usize) -> Vec<Segment> {
    let (head, tail) = (chain[0].0, &graph.nodes[chain[chain.len() - 1].0]);
    let (shape, axis) = (&tail.shape, axis_to_cut(&tail.shape, ranks));
    let bits = local_bits(shape, axis, ranks);
    let is_result = matches!(tail.kind, Kind::Array(Sink::Output(_), _));
    let tries = (KEPT_BITS[0].min(bits / 2)..=KEPT_BITS[1].min(bits.saturating_sub(1))).rev();
    let mut spaces =
        tries.map(|kept| spaces(chain, bits, kept, is_result)).min_by_key(Vec::len).expect("one is tried");

    // A first step that only takes its own lanes can take them where they are needed.
    let same =
        |source: NodeId| graph.nodes[source].shape == *shape && masks(graph, head, source, ranks).is_some();
    let can_read_it = |space: &Subspace| chain[1].1.iter().all(|&mask| space.contains(mask));
    if spaces.len() > 1
        && spaces[0].0 == [head]
        && can_read_it(&spaces[1].1)
        && graph.loads(head).iter().all(|load| same(load.source))
    {
        spaces.remove(0);
        spaces[0].0.insert(0, head);
    }
    let segment = |(nodes, space)| Segment { nodes, layout: dealt(shape, axis, &space, ranks), space };
    spaces.into_iter().map(segment).collect()
}

/// Takes steps while their masks, with the `kept` lowest bits, span at most so many `bits`. The first steps are
/// on adjacent lanes. So is a result, unless it can be written from the cosets that computed it, in long runs.
fn spaces(chain: &[Link], bits: u32, kept: u32, is_result: bool) -> Vec<(Vec<NodeId>, Subspace)> {
    let mut spaces = vec![(Vec::new(), lowest(bits))];
    for (id, masks) in chain {
        let (nodes, space) = spaces.last_mut().expect("there is a first");
        let wider = space.with(masks.iter().copied());
        if wider.dimensions() <= bits {
            nodes.push(*id);
            *space = wider;
        } else {
            // What a segment's first step reads is fetched, so its masks need not all fit.
            let mut space = Subspace::default();
            space.fill(bits, masks.iter().copied().chain((0..kept).map(|bit| 1 << bit)));
            spaces.push((vec![*id], space));
        }
    }
    spaces.iter_mut().for_each(|(_, space)| drop(space.fill(bits, (0..bits).map(|bit| 1 << bit))));
    let can_be_written = |nodes: &[NodeId], space: &Subspace| {
        *space == lowest(bits) || nodes.len() > 1 && (0..WRITTEN_BITS).all(|bit| space.contains(1 << bit))
    };
    if let Some((nodes, _)) =
        spaces.last_mut().filter(|(nodes, space)| is_result && !can_be_written(nodes, space))
    {
        let result = Vec::from_iter(nodes.pop());
        spaces.push((result, lowest(bits)));
    }
    spaces.retain(|(nodes, _)| !nodes.is_empty());
    spaces
}

fn lowest(bits: u32) -> Subspace {
    Subspace::spanned_by((0..bits).map(|bit| 1 << bit))
}

/// The dimensions of a part.
fn local_bits(shape: &[usize], axis: usize, ranks: usize) -> u32 {
    let all = shape[axis].next_power_of_two().ilog2();
    let most = all.saturating_sub(ranks.next_power_of_two().ilog2()).max(all.min(1));
    let least = most.saturating_sub(MOST_EXTRA_BITS).max(LEAST_BITS).min(most);
    let is_even = |&bits: &u32| {
        let (layout, parts) = (dealt(shape, axis, &lowest(bits), ranks), 1usize << (all - bits));
        let loads = layout
            .parts
            .chunk_by(|a, b| a.rank == b.rank)
            .map(|own| own.iter().map(Part::len).sum::<usize>());
        let near = |fullest: usize, all: usize| (fullest * ranks) as f64 <= NEAR * all as f64;
        near(loads.max().unwrap_or(0), shape[axis]) && near(parts.div_ceil(ranks), parts)
    };
    (least..=most).rev().find(is_even).unwrap_or(least)
}

/// The cosets of a subspace that have any index, dealt out in order and by their sizes.
fn dealt(shape: &[usize], axis: usize, space: &Subspace, ranks: usize) -> Layout {
    let settled = forms(space, shape[axis]).iter().map(|form| 1 << form.trailing_zeros()).collect_vec();
    let members = (0..1 << settled.len()).map(|picks| (0, combine(&settled, picks)));
    let mut layout = cosets(shape, axis, space, members);
    layout.parts.retain(|part| !part.is_empty());
    let (mut before, few) = (0, layout.parts.len() <= ranks);
    for (number, part) in layout.parts.iter_mut().enumerate() {
        part.rank = if few { number } else { (2 * before + part.len()) * ranks / (2 * shape[axis]) };
        before += part.len();
    }
    layout
}

/// A part for each rank and index: all the indices of the axis that differ from that by a member of `space`.
pub fn cosets(
    shape: &[usize],
    axis: usize,
    space: &Subspace,
    members: impl Iterator<Item = (usize, u64)>,
) -> Layout {
    let (len, bits) = (shape[axis] as u64, space.dimensions());
    let forms = if *space == lowest(bits) { Vec::new() } else { forms(space, shape[axis]) };
    let part = |(rank, index): (usize, u64)| {
        let coset = Coset::values_at(&forms, index);
        let held = match index >> bits << bits {
            start if forms.is_empty() => start as i64..(start + (1 << bits)).min(len) as i64,
            _ => 0..Coset { forms: &forms, values: coset }.below(len) as i64,
        };
        Part { coset, ..Part::plain(rank, if held.is_empty() { 0..0 } else { held }) }
    };
    let parts = members.map(part).collect();
    Layout { shape: shape.into(), axis, forms, parts }
}

/// The forms that vanish on a subspace of the indices below `len`: one for each bit that leads no vector.
fn forms(space: &Subspace, len: usize) -> Vec<u64> {
    let leading = |vector: &u64| 1 << vector.ilog2();
    let free: u64 = space.basis().iter().map(leading).sum();
    let bits = (0..len.next_power_of_two().ilog2()).map(|bit| 1 << bit).filter(|bit| free & bit == 0);
    bits.map(|bit| bit + space.basis().iter().filter(|&vector| vector & bit != 0).map(leading).sum::<u64>())
        .collect()
}
