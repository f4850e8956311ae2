//! Gives each node a layout and a group, going backwards from the result.
//!
//! A node joins its readers' group if each rank can compute all that it reads of it, at the cost of little
//! more than its share. So rows stay on their rank, a tree is local until it is small, and shifted layers
//! are computed on a halo that widens with each, until it is worth an exchange. A node that cannot join
//! is stored, and its group runs a *level* earlier.

use dda_analysis::gf2::Subspace;
use dda_analysis::logic::Prover;
use dda_analysis::schedule::reach;
use dda_mpi::{Layout, Part};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::chains::{Segment, segments};
use crate::graph::{Graph, Kind, NodeId, flips};
use crate::layouts::{blocks, hull, hulls, largest, share, total, wraps};
use crate::slices::Slicer;
use crate::wants::{Reader, Want};
use crate::{stencil, turns};

/// The most elements beyond its share that a rank computes or holds to save an exchange of small arrays.
const MOST_SLACK: usize = 256;

#[derive(Default)]
pub struct Placed {
    pub ranks: usize,
    pub groups: Vec<Group>,
    /// For each node that the result needs, its group and the layout of its lanes.
    pub nodes: FxHashMap<NodeId, (usize, std::rc::Rc<Layout>)>,
    /// What nodes read of others outside their groups.
    pub wants: Vec<Want>,
    pub notes: Vec<String>,
}

/// Nodes that one task computes. It reads only groups of higher levels.
pub struct Group {
    pub level: usize,
    /// Each after those that it reads.
    pub nodes: Vec<NodeId>,
    pub kind: Parts,
}

#[derive(PartialEq)]
pub enum Parts {
    /// One for each rank, of adjacent indices. A level has one such group.
    Windows,
    Cosets(Subspace),
    /// It has one node, and each rank has as many parts of that, which fetch what they read in turn.
    Slices,
    /// It has one node, which takes operations of its own.
    Special,
}

struct Placer<'g> {
    graph: &'g mut Graph,
    placed: Placed,
    /// What has been wanted of each node that is not yet placed.
    pending: FxHashMap<NodeId, Vec<Want>>,
    /// The levels of the requests for each node.
    requested: FxHashMap<NodeId, Vec<usize>>,
    /// Each segment, by its last node.
    segments: FxHashMap<NodeId, Segment>,
    prover: Prover,
    slack: usize,
}

/// `None` if a DDA's stage would have to be stored.
pub fn place(graph: &mut Graph, ranks: usize) -> Option<Placed> {
    let mut segments = if graph.ddas.is_empty() { Vec::new() } else { segments(graph, ranks) };
    let widest = graph.nodes.iter().map(|node| share(&node.shape, ranks)).max().unwrap_or(0);
    let (mut prover, slack) = (Prover::default(), (widest / 16).min(MOST_SLACK));
    for Segment { nodes, space, layout } in
        segments.iter_mut().filter(|segment| segment.layout.forms.is_empty())
    {
        let mut slicer = Slicer { graph, prover: &mut prover, id: nodes[0], ranks, slack };
        if slicer.reads_far(layout, Some(space)) && slicer.slices().is_some() {
            nodes.remove(0);
        }
    }
    let mut waiting = (0..graph.nodes.len()).collect_vec();
    let mut placer = Placer {
        graph,
        placed: Placed { ranks, ..Placed::default() },
        pending: FxHashMap::default(),
        requested: FxHashMap::default(),
        segments: segments
            .into_iter()
            .filter_map(|segment| Some((*segment.nodes.last()?, segment)))
            .collect(),
        prover,
        slack,
    };
    while let Some(id) = waiting.pop() {
        let count = placer.graph.nodes.len();
        placer.add(id)?;
        waiting.extend(count..placer.graph.nodes.len());
    }
    for group in 0..placer.placed.groups.len() {
        placer.placed.groups[group].nodes.reverse();
        placer.even_out(group);
    }
    Some(placer.placed)
}

impl Placer<'_> {
    fn add(&mut self, id: NodeId) -> Option<()> {
        let wants = self.pending.remove(&id).unwrap_or_default();
        let requests = self.requested.remove(&id).unwrap_or_default();
        let (node, ranks) = (&self.graph.nodes[id], self.placed.ranks);
        let level = wants.iter().map(|want| self.group_of(want.reader).level).chain(requests.clone()).max();
        let is_needed = level.is_some() || (node.is_sink() && !node.shape.contains(&0));
        if !is_needed || matches!(node.kind, Kind::Input(_)) {
            self.placed.wants.extend(wants);
            return Some(());
        }
        let earlier = level.map_or(0, |level| level + 1);
        if let Some(Segment { nodes, space, layout }) = self.segments.remove(&id) {
            let layout = if nodes.len() == 1 { self.facing(id, layout, Some(&space)) } else { layout };
            let (group, layout) = (self.group(earlier, Parts::Cosets(space)), std::rc::Rc::new(layout));
            self.placed.nodes.extend(nodes.into_iter().map(|id| (id, (group, layout.clone()))));
        } else if !self.placed.nodes.contains_key(&id) {
            let joined = level.filter(|level| !requests.contains(level));
            let joined =
                joined.and_then(|level| Some((level, self.joined(id, level, &wants, !requests.is_empty())?)));
            let (level, parts, lanes) = match (&node.kind, joined) {
                (_, Some((level, lanes))) => (level, Parts::Windows, lanes),
                (Kind::Dda(_), None) => return None,
                (Kind::Array(..), None) => (earlier, Parts::Windows, blocks(&node.shape, ranks)),
                (Kind::Stencil(_), None) => (earlier, Parts::Special, stencil::Rounds::of(node, ranks).lanes),
                (Kind::Sweep(..), None) => (earlier, Parts::Special, turns::lanes(self.graph, id, ranks)),
                _ => (earlier, Parts::Special, blocks(&node.shape, ranks)),
            };
            let lanes = self.facing(id, lanes, None);
            let mut slicer =
                Slicer { graph: self.graph, prover: &mut self.prover, id, ranks, slack: self.slack };
            let (level, parts, lanes) = match slicer.smaller(&lanes) {
                Some(lanes) if lanes.slice_count() > 1 => (earlier, Parts::Slices, lanes),
                Some(lanes) => (earlier, Parts::Windows, lanes),
                None => (level, parts, lanes),
            };
            let group = self.group(level, parts);
            self.placed.nodes.insert(id, (group, lanes.into()));
        }

        let Placer { graph, placed, prover, slack, .. } = self;
        let (group, lanes) = placed.nodes[&id].clone();
        placed.groups[group].nodes.push(id);
        placed.wants.extend(wants.into_iter().filter(|want| placed.nodes[&want.reader].0 != group));
        if let Kind::Requested { index, source } = graph.nodes[id].kind {
            for read in [index, source] {
                self.requested.entry(read).or_default().push(placed.groups[group].level);
            }
            return Some(());
        }
        let space = if let Parts::Cosets(space) = &placed.groups[group].kind { Some(space) } else { None };
        let reader = Reader { id, lanes: &lanes, space, ranks, slack: *slack };
        let is_inside =
            |source| space.is_some() && placed.nodes.get(&source).is_some_and(|(own, _)| *own == group);
        // A segment has many steps, which read one another where they are.
        let sources = graph.loads(id).into_iter().map(|load| load.source).unique().collect_vec();
        let wants = match sources[..] {
            [source] if is_inside(source) => {
                let layout = Layout { parts: Vec::new(), shape: Vec::new(), forms: Vec::new(), axis: 0 };
                vec![Want { reader: id, source, loads: Vec::new(), layout }]
            }
            _ => reader.wants(graph, prover, &mut placed.notes, is_inside),
        };
        wants.into_iter().for_each(|want| self.pending.entry(want.source).or_default().push(want));
        Some(())
    }

    /// These lanes, or their mirror image if that is better.
    fn facing(&mut self, id: NodeId, lanes: Layout, space: Option<&Subspace>) -> Layout {
        let reader = Reader { id, lanes: &lanes, space, ranks: self.placed.ranks, slack: self.slack };
        reader.mirrored(self.graph, &mut self.prover).unwrap_or(lanes)
    }

    fn group_of(&self, id: NodeId) -> &Group {
        &self.placed.groups[self.placed.nodes[&id].0]
    }

    fn group(&mut self, level: usize, kind: Parts) -> usize {
        let groups = &mut self.placed.groups;
        let shared = |group: &Group| kind == Parts::Windows && group.kind == kind && group.level == level;
        groups.iter().position(shared).unwrap_or_else(|| {
            groups.push(Group { level, nodes: Vec::new(), kind });
            groups.len() - 1
        })
    }

    /// The lanes of a node in the group of its earliest readers, if it can be there.
    fn joined(&self, id: NodeId, level: usize, wants: &[Want], is_requested: bool) -> Option<Layout> {
        let (node, ranks) = (&self.graph.nodes[id], self.placed.ranks);
        let (near, later): (Vec<_>, Vec<_>) =
            wants.iter().partition(|want| self.group_of(want.reader).level == level);
        let is_window = |want: &&Want| {
            self.group_of(want.reader).kind == Parts::Windows
                && !want.layout.parts.iter().any(|part| wraps(&want.layout, part))
        };
        near.iter().all(is_window).then_some(())?;
        let axis = near.iter().map(|want| want.layout.axis).all_equal_value().ok()?;
        let is_stored = is_requested || !later.is_empty();
        let slack = match node.kind {
            Kind::Array(..) if !self.graph.terms.has_loop(&node.leaves) => self.slack,
            Kind::Array(..) => 0,
            Kind::Dda(_) if !is_stored => 0,
            _ => return None,
        };
        let mut lanes = Layout::blocks(&node.shape, axis, ranks);
        for (number, part) in lanes.parts.iter_mut().enumerate() {
            let own = if is_stored { part.owned.clone() } else { 0..0 };
            part.held = near.iter().fold(own, |all, want| hull(&all, &want.layout.parts[number].held));
            part.owned = if is_stored { part.owned.clone() } else { part.held.clone() };
        }
        self.is_near_a_share(&lanes, slack).then_some(lanes)
    }

    fn is_near_a_share(&self, layout: &Layout, slack: usize) -> bool {
        let share = share(&layout.shape, self.placed.ranks);
        largest(layout) <= share + share / 8 + slack
    }

    /// Gives one layout to those of a group's steps and wants that differ only by their halos. The steps can
    /// then share kernels, and the wants a message. What the added lanes compute is never used.
    fn even_out(&mut self, group: usize) {
        let Placed { groups, nodes, wants, .. } = &self.placed;
        let is_step = |id: &NodeId| matches!(self.graph.nodes[*id].kind, Kind::Array(_, Some(_)));
        let steps = groups[group]
            .nodes
            .iter()
            .copied()
            .filter(is_step)
            .filter(|_| groups[group].kind == Parts::Windows);
        let steps = steps.collect_vec();
        let own =
            wants.iter().positions(|want| nodes[&want.reader].0 == group && want.layout.forms.is_empty());
        let own = own.collect_vec();
        let mut unions: Vec<Layout> = Vec::new();
        let mut unite = |layout: &Layout| {
            let found =
                unions.iter().enumerate().find_map(|(i, union)| Some((i, self.union(union, layout)?)));
            let (i, union) = found.unwrap_or_else(|| (unions.len(), layout.clone()));
            unions.splice(i..unions.len().min(i + 1), [union]);
            i
        };
        let of_steps = steps.iter().map(|id| unite(&nodes[id].1)).collect_vec();
        let of_wants = own.iter().map(|&want| unite(&wants[want].layout)).collect_vec();

        // Steps that flip low bits stay bit-linear only if their parts start and end on multiples of those.
        for (&id, &union) in steps.iter().zip(&of_steps) {
            let (union, node) = (&mut unions[union], &self.graph.nodes[id]);
            let loads = self
                .graph
                .loads(id)
                .into_iter()
                .filter(|load| self.graph.nodes[load.source].shape == node.shape);
            let masks = loads.filter_map(|load| {
                flips(&self.graph.terms, load.index[union.axis], node.axes[union.axis].var)
            });
            let (unit, len) = (reach(masks.max().unwrap_or(0)) as i64, union.shape[union.axis] as i64);
            for Part { held, .. } in union.parts.iter_mut().filter(|part| 8 * unit <= part.len() as i64) {
                if held.start >= 0 && held.end <= len {
                    *held = held.start / unit * unit..((held.end + unit - 1) / unit * unit).min(len);
                }
            }
        }
        for (id, union) in steps.into_iter().zip(of_steps) {
            let lanes = std::rc::Rc::make_mut(&mut self.placed.nodes.get_mut(&id).expect("it is placed").1);
            lanes
                .parts
                .iter_mut()
                .zip(&unions[union].parts)
                .for_each(|(part, wider)| part.held = wider.held.clone());
        }
        for (want, union) in own.into_iter().zip(of_wants) {
            let parts = unions[union].parts.iter().map(|part| Part::plain(part.rank, part.held.clone()));
            self.placed.wants[want].layout.parts = parts.collect();
        }
    }

    /// The hull of two layouts, if that is little more than the larger, or than a share. Neither may go round.
    fn union(&self, a: &Layout, b: &Layout) -> Option<Layout> {
        let union = hulls(a, b)?;
        let (least, most) = (total(a).min(total(b)), total(a).max(total(b)));
        let grows_little = total(&union) <= least + least / 4 + self.slack.min(most)
            || total(&union) == most && least > most / 2;
        let stays_small =
            largest(&union) <= largest(a).max(largest(b)) || self.is_near_a_share(&union, self.slack);
        (grows_little && stays_small).then_some(union)
    }
}
