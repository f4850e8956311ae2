//! Writes placed nodes as a plan: for each level, one exchange, and then its groups.

use std::rc::Rc;

use dda_abi::Scalar;
use dda_analysis::instance::Sink;
use dda_mpi::{Column, ColumnId, Layout, Op, Plan};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Spread;
use crate::graph::{Graph, Kind, Load, Node, NodeId};
use crate::layouts::blocks;
use crate::place::{Parts, Placed};
use crate::stencil::Round;
use crate::wants::Want;

/// An input is read from its file in at most so many layouts, as all that is read is held from the start.
pub const MOST_READINGS: usize = 2;

/// Local code. The inputs and the outputs of its instance are parts of these columns.
pub struct Task {
    pub body: Body,
    pub inputs: Vec<ColumnId>,
    pub outputs: Vec<ColumnId>,
}

pub enum Body {
    /// The computation as it stands.
    Whole,
    /// The nodes of a group. For each node that is stored, the leaves that are, and their columns.
    Nodes(usize, Vec<(NodeId, Vec<(usize, ColumnId)>)>),
    Round(Round),
    /// The positions that a turn of a repeated step reads and writes, and then its values.
    Positions(NodeId),
    Values(NodeId),
}

pub struct Assembler {
    pub spread: Spread,
    layouts: FxHashMap<Rc<Layout>, usize>,
    /// Where each column of a node is computed, and where it is in each layout that it has.
    homes: FxHashMap<(NodeId, usize), ColumnId>,
    copies: FxHashMap<(NodeId, usize, usize), ColumnId>,
    /// The exchange that is being put together, and the nodes in it.
    moves: Vec<(ColumnId, ColumnId, NodeId)>,
    /// For each column that is fetched a slice at a time, where from.
    sliced: FxHashMap<ColumnId, ColumnId>,
}

pub fn assemble(graph: Graph, mut placed: Placed) -> Spread {
    let wants = std::mem::take(&mut placed.wants);
    let mut assembler = Assembler::new(graph, placed);
    let stored = assembler.stored_leaves(&wants);
    let levels = assembler.spread.placed.groups.iter().map(|group| group.level).zip(0..).into_group_map();
    for (_, groups) in levels.into_iter().sorted().rev() {
        let reads = groups.iter().map(|&group| assembler.fetch_for(group, &wants, &stored)).collect_vec();
        assembler.exchange();
        groups.into_iter().zip(reads).for_each(|(group, reads)| assembler.add_group(group, reads, &stored));
    }
    assembler.finish()
}

pub fn whole(graph: Graph, ranks: usize) -> Spread {
    let mut assembler = Assembler::new(graph, Placed { ranks, ..Placed::default() });
    for (tensor, node) in assembler.spread.graph.nodes.clone().into_iter().enumerate() {
        let column =
            assembler.column(assembler.spread.graph.column_of(tensor, 0).1, Layout::whole(&node.shape, 1));
        assembler.spread.plan.inputs.push((tensor, column));
    }
    let outputs = assembler.spread.graph.outputs.clone();
    let outputs = outputs
        .into_iter()
        .map(|(scalar, shape)| assembler.column(scalar, Layout::whole(&shape, 1)))
        .collect_vec();
    assembler.spread.plan.outputs = outputs.iter().copied().map(Some).collect();
    let inputs = assembler.spread.plan.inputs.iter().map(|&(_, column)| column).collect();
    let op = assembler.task(Body::Whole, Layout::whole(&[], 1), inputs, outputs);
    assembler.push(op, "everything".into());
    assembler.finish()
}

/// For each node that another group reads, the leaves that it does.
pub type Stored = FxHashMap<NodeId, Vec<usize>>;

impl Assembler {
    fn new(graph: Graph, mut placed: Placed) -> Assembler {
        let plan = Plan { ranks: placed.ranks, outputs: vec![None; graph.outputs.len()], ..Plan::default() };
        let notes = std::mem::take(&mut placed.notes).into_iter().rev().unique().collect();
        let (tasks, fetched, titles) = Default::default();
        let spread = Spread { plan, steps: None, graph, placed, tasks, fetched, titles, notes };
        let (layouts, homes, copies, moves, sliced) = Default::default();
        Assembler { spread, layouts, homes, copies, moves, sliced }
    }

    fn finish(mut self) -> Spread {
        let layouts = self.layouts.into_iter().sorted_by_key(|&(_, number)| number);
        self.spread.plan.layouts = layouts.map(|(layout, _)| Rc::unwrap_or_clone(layout)).collect();
        self.spread
    }

    fn stored_leaves(&self, wants: &[Want]) -> Stored {
        let (Spread { graph, placed, .. }, mut stored) = (&self.spread, Stored::default());
        for load in wants.iter().flat_map(|want| &want.loads).filter_map(|&load| Load::of(&graph.terms, load))
        {
            stored.entry(load.source).or_default().push(load.leaf);
        }
        for group in placed.groups.iter().sorted_by_key(|group| group.level) {
            if let Kind::Requested { index, source } = graph.nodes[group.nodes[0]].kind {
                let leaves = stored[&group.nodes[0]].clone();
                stored.entry(source).or_default().extend(leaves);
                stored.insert(index, vec![0]);
            }
        }
        stored.values_mut().for_each(|leaves| *leaves = leaves.iter().copied().sorted().dedup().collect());
        stored
    }

    /// Brings what a group reads into the layouts that it wants, and gives those columns with their nodes.
    fn fetch_for(&mut self, group: usize, wants: &[Want], stored: &Stored) -> Vec<(NodeId, ColumnId)> {
        let Spread { graph, placed, .. } = &self.spread;
        let (first, is_sliced) = (placed.groups[group].nodes[0], placed.groups[group].kind == Parts::Slices);
        if let Kind::Requested { index, source } = graph.nodes[first].kind {
            let leaves = stored[&first].iter().map(|&leaf| (source, graph.column_of(source, leaf).0)).dedup();
            let read = [(index, 0)].into_iter().chain(leaves).collect_vec();
            let fetch = |(id, leaf): (NodeId, usize)| {
                let blocks = self.blocks(id);
                (id, self.fetch(id, leaf, blocks))
            };
            return read.into_iter().map(fetch).collect();
        }
        let (mut reads, mut slices) = (Vec::new(), FxHashMap::default());
        for want in wants.iter().filter(|want| placed.nodes[&want.reader].0 == group).collect_vec() {
            let layout = self.layout(want.layout.clone());
            for &load in &want.loads {
                let leaf = Load::of(&self.spread.graph.terms, load).expect("it is a load").leaf;
                let column = if is_sliced {
                    let key = (want.source, self.spread.graph.column_of(want.source, leaf).0, layout);
                    *slices.entry(key).or_insert_with(|| self.fetch_in_slices(want.source, leaf, layout))
                } else {
                    self.fetch(want.source, leaf, layout)
                };
                self.spread.fetched.insert((want.reader, load), column);
                reads.push((want.source, column));
            }
        }
        reads.into_iter().unique().collect()
    }

    fn fetch(&mut self, id: NodeId, leaf: usize, layout: usize) -> ColumnId {
        let (which, scalar) = self.spread.graph.column_of(id, leaf);
        if let Some(&column) = self.copies.get(&(id, which, layout)) {
            return column;
        }
        let column = self.column_in(scalar, layout);
        self.copies.insert((id, which, layout), column);
        let Spread { graph, plan, .. } = &self.spread;
        let home = if let Kind::Input(_) = graph.nodes[id].kind {
            let readings = plan.inputs.iter().filter(|(tensor, _)| *tensor == id).count();
            let is_adjacent =
                self.layouts.iter().any(|(known, &number)| number == layout && known.forms.is_empty());
            let blocks = self.blocks(id);
            if layout == blocks || (is_adjacent && readings < MOST_READINGS) {
                self.spread.plan.inputs.push((id, column));
                return column;
            }
            self.fetch(id, leaf, blocks)
        } else {
            self.homes[&(id, which)]
        };
        self.moves.push((home, column, id));
        column
    }

    fn fetch_in_slices(&mut self, id: NodeId, leaf: usize, layout: usize) -> ColumnId {
        let (which, scalar) = self.spread.graph.column_of(id, leaf);
        let home = self.homes.get(&(id, which)).copied().unwrap_or_else(|| {
            let blocks = self.blocks(id);
            self.fetch(id, leaf, blocks)
        });
        let column = self.column_in(scalar, layout);
        self.sliced.insert(column, home);
        column
    }

    fn blocks(&mut self, id: NodeId) -> usize {
        self.layout(blocks(&self.spread.graph.nodes[id].shape, self.spread.plan.ranks))
    }

    fn exchange(&mut self) {
        let moves = std::mem::take(&mut self.moves);
        if !moves.is_empty() {
            let names =
                moves.iter().map(|&(.., id)| &self.spread.graph.nodes[id].name).unique().join(" and ");
            self.push(Op::Exchange(moves.into_iter().map(|(from, to, _)| (from, to)).collect()), names);
        }
    }

    fn add_group(&mut self, group: usize, reads: Vec<(NodeId, ColumnId)>, stored: &Stored) {
        let Spread { graph, placed, .. } = &self.spread;
        let (nodes, inputs) =
            (placed.groups[group].nodes.clone(), reads.iter().map(|&(_, column)| column).collect_vec());
        let (first, lanes) = (nodes[0], Layout::clone(&placed.nodes[&nodes[0]].1));
        match graph.nodes[first].kind {
            Kind::Stencil(_) => return self.add_stencil(first, &reads, &stored[&first]),
            Kind::Sweep(..) => return self.add_sweep(group, inputs, &stored[&first]),
            Kind::Requested { source, .. } => {
                let leaves =
                    stored[&first].iter().map(|&leaf| graph.column_of(source, leaf).0).dedup().collect_vec();
                let targets = self.store(first, &leaves, lanes).into_iter().map(|(_, column)| column);
                let pairs = inputs[1..].iter().copied().zip(targets).collect();
                return self.push(
                    Op::Request { index: inputs[0], pairs },
                    self.spread.graph.nodes[first].name.clone(),
                );
            }
            _ => {}
        }
        let title = title(graph, &nodes);
        let mut exports = Vec::new();
        for id in nodes {
            let Spread { graph, placed, .. } = &self.spread;
            let lanes = || Layout::clone(&placed.nodes[&id].1);
            if let Kind::Array(Sink::Output(tensors), _) = &graph.nodes[id].kind {
                let (tensors, lanes) =
                    (tensors.iter().map(|&(tensor, _)| tensor).unique().collect_vec(), lanes());
                for tensor in tensors {
                    let column = self.column(self.spread.graph.outputs[tensor].0, lanes.clone());
                    self.spread.plan.outputs[tensor] = Some(column);
                    exports.push((id, vec![(tensor, column)]));
                }
            } else if let Some(leaves) = stored.get(&id) {
                exports.push((id, self.store(id, leaves, lanes())));
            }
        }
        let outputs = exports.iter().flat_map(|(_, columns)| columns).map(|&(_, column)| column).collect();
        let op = match self.task(Body::Nodes(group, exports), lanes, inputs, outputs) {
            Op::Compute { task, layout, inputs, outputs }
                if self.spread.placed.groups[group].kind == Parts::Slices =>
            {
                let pairs = inputs.into_iter().map(|column| (self.sliced[&column], column)).collect();
                Op::Slices { task, layout, pairs, outputs }
            }
            op => op,
        };
        self.push(op, title);
    }

    /// Makes the columns in which some leaves of a node are computed.
    pub fn store(&mut self, id: NodeId, leaves: &[usize], layout: Layout) -> Vec<(usize, ColumnId)> {
        let layout = self.layout(layout);
        let column = |&leaf: &usize| {
            let (which, scalar) = self.spread.graph.column_of(id, leaf);
            let column = self.column_in(scalar, layout);
            self.homes.insert((id, which), column);
            self.copies.insert((id, which, layout), column);
            (leaf, column)
        };
        leaves.iter().map(column).collect()
    }

    pub fn task(&mut self, body: Body, parts: Layout, inputs: Vec<ColumnId>, outputs: Vec<ColumnId>) -> Op {
        self.spread.tasks.push(Task { body, inputs: inputs.clone(), outputs: outputs.clone() });
        Op::Compute { task: self.spread.tasks.len() - 1, layout: self.layout(parts), inputs, outputs }
    }

    pub fn push(&mut self, op: Op, title: String) {
        self.spread.plan.ops.push(op);
        self.spread.titles.push(title);
    }

    pub fn column(&mut self, scalar: Scalar, layout: Layout) -> ColumnId {
        let layout = self.layout(layout);
        self.column_in(scalar, layout)
    }

    /// A column for the counter of a loop.
    pub fn counter(&mut self) -> ColumnId {
        self.column(Scalar::I64, Layout::whole(&[], self.spread.plan.ranks))
    }

    fn column_in(&mut self, scalar: Scalar, layout: usize) -> ColumnId {
        self.spread.plan.columns.push(Column { scalar, layout });
        ColumnId(self.spread.plan.columns.len() - 1)
    }

    fn layout(&mut self, layout: Layout) -> usize {
        let count = self.layouts.len();
        *self.layouts.entry(layout.into()).or_insert(count)
    }
}

/// What a group computes, in words.
fn title(graph: &Graph, nodes: &[NodeId]) -> String {
    let nodes = nodes.iter().map(|&id| &graph.nodes[id]);
    let is_step = |node: &&Node| {
        node.given().is_some() && !node.leaves.iter().all(|&leaf| Load::of(&graph.terms, leaf).is_some())
    };
    let steps = nodes.clone().filter(is_step).collect_vec();
    match steps[..] {
        [only] => format!("1 step, {}", only.name),
        [first, .., last] => format!("{} steps, {} to {}", steps.len(), first.name, last.name),
        [] => nodes.map(|node| &node.name).unique().join(", "),
    }
}
