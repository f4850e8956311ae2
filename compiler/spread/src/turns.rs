//! Spreads a repeated step of the general class.
//!
//! Its store is cut into blocks, and so are the lanes of a turn. In each turn a rank works out the positions
//! that its lanes request, gets what is there, computes, and sends each value to its place. Narrow turns are
//! not worth the messages, and stay on rank 0.

use dda_abi::Scalar;
use dda_analysis::term::Term;
use dda_mpi::{ColumnId, Layout, Op, Part, Repeat};
use itertools::Itertools;

use crate::assemble::{Assembler, Body};
use crate::graph::{Graph, Kind, Load, NodeId};
use crate::layouts::longest_axis;
use crate::local::{Builder, Lanes};
use crate::wants::position;

/// The fewest lanes of a turn for each rank, and the most requests of a lane.
const LEAST_LANES: u64 = 64;
const MOST_REQUESTS: usize = 16;

pub fn lanes(graph: &Graph, id: NodeId, ranks: usize) -> Layout {
    cut(&graph.nodes[id].lens(), ranks, objection(graph, id, ranks).is_some())
}

fn cut(shape: &[usize], ranks: usize, alone: bool) -> Layout {
    let mut layout = Layout::blocks(shape, longest_axis(shape), ranks);
    if alone {
        let part = |rank| Part::plain(rank, 0..if rank == 0 { shape[layout.axis] as i64 } else { 0 });
        layout.parts = (0..ranks).map(part).collect();
    }
    layout
}

/// Why it must stay on one rank, if it must.
fn objection(graph: &Graph, id: NodeId, ranks: usize) -> Option<&'static str> {
    let (node, requests) = (&graph.nodes[id], requests(graph, id));
    let (sweep, widest) = (node.sweep(), node.lens().iter().product::<usize>() as u128);
    let all: u128 = sweep.runs.iter().map(|run| u128::from(run.turns) * run.lanes as u128).sum();
    let mean = all / u128::from(sweep.turns().max(1));
    let operands =
        requests.iter().flat_map(|loads| [&loads[0].index[..], &[loads[0].guard]].concat()).collect_vec();
    let is_known = |var: &Term| *var == sweep.turn || node.axes.iter().any(|axis| axis.var == *var);
    if mean < u128::from(LEAST_LANES) * ranks as u128 || 4 * mean < widest {
        Some("most of its turns have too few lanes to pay for an exchange each")
    } else if requests.len() > MOST_REQUESTS
        || !operands.iter().flat_map(|&term| graph.terms.free(term)).all(is_known)
    {
        Some("a point requests many others, or does so in a loop")
    } else if graph.loads_in(&operands).iter().any(|load| load.source == id) {
        Some("which branch a point takes depends on what another gave")
    } else {
        None
    }
}

/// Its loads of its own store, in groups that differ only in their leaf.
fn requests(graph: &Graph, id: NodeId) -> Vec<Vec<Load>> {
    let own = graph.loads_in(&graph.nodes[id].leaves).into_iter().filter(|load| load.source == id);
    let groups = own.into_group_map_by(|load| (load.guard, load.index.clone()));
    groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(_, loads)| loads).collect()
}

impl Assembler {
    pub fn add_sweep(&mut self, group: usize, reads: Vec<ColumnId>, stored: &[usize]) {
        let (graph, ranks) = (&self.spread.graph, self.spread.plan.ranks);
        let id = self.spread.placed.groups[group].nodes[0];
        let (node, requests, lanes) = (graph.nodes[id].clone(), requests(graph, id), lanes(graph, id, ranks));
        let (times, Kind::Sweep(_, class)) = (node.sweep().turns(), &node.kind) else {
            unreachable!("it is a sweep")
        };
        if let Some(why) = objection(graph, id, ranks) {
            self.spread.notes.push(format!("{} runs on rank 0 alone: it is {class}; and {why}", node.name));
            let columns = self.store(id, stored, cut(&node.shape, ranks, true));
            let outputs = columns.iter().map(|&(_, column)| column).collect();
            let op = self.task(Body::Nodes(group, vec![(id, columns)]), lanes, reads, outputs);
            return self.push(op, format!("{times} turns of {}", node.name));
        }
        self.spread.notes.push(format!("{} takes requests in every turn: it is {class}", node.name));

        let leaves = (0..node.leaves.len()).collect_vec();
        let store = self
            .store(id, &leaves, cut(&node.shape, ranks, false))
            .into_iter()
            .map(|(_, column)| column)
            .collect_vec();
        let counter = self.counter();
        let positions = (0..=requests.len()).map(|_| self.column(Scalar::I64, lanes.clone())).collect_vec();
        let mut inputs = [&[counter], &reads[..]].concat();
        let mut body = vec![self.task(Body::Positions(id), lanes.clone(), inputs.clone(), positions.clone())];
        let mut in_lanes = |leaf: usize| self.column(self.spread.graph.column_of(id, leaf).1, lanes.clone());
        for (loads, &index) in requests.iter().zip(&positions) {
            let pairs = loads.iter().map(|load| (store[load.leaf], in_lanes(load.leaf))).collect_vec();
            inputs.extend(pairs.iter().map(|&(_, found)| found));
            body.push(Op::Request { index, pairs });
        }
        let values = leaves.into_iter().map(in_lanes).collect_vec();
        body.push(self.task(Body::Values(id), lanes, inputs, values.clone()));
        body.push(Op::Supply {
            index: positions[requests.len()],
            pairs: values.into_iter().zip(store.clone()).collect(),
        });
        self.push(Op::Reserve(store), String::new());
        let repeat = Repeat { times, counter: Some(counter), body, settles: None };
        self.push(Op::Repeat(repeat), format!("requests, then a turn of {}", node.name));
    }
}

impl<'a> Builder<'a> {
    pub fn add_positions(&mut self, id: NodeId) {
        let (graph, Some(lanes)) = (&self.spread.graph, self.lanes_of_turn(id)) else { return };
        let node = &graph.nodes[id];
        let asked = requests(graph, id).into_iter().map(|loads| (loads[0].guard, loads[0].index.clone()));
        let all = asked.chain([(node.exists(), node.sweep().place.clone())]);
        let positions =
            all.map(|(guard, index)| position(&mut self.terms, guard, &index, &node.shape)).collect_vec();
        self.give(lanes, &positions);
    }

    /// The last of its inputs are what the requests found.
    pub fn add_values(&mut self, id: NodeId) {
        let (graph, Some(mut lanes)) = (&self.spread.graph, self.lanes_of_turn(id)) else { return };
        let own = lanes.axes.iter().map(|axis| axis.var).collect_vec();
        for (load, &column) in requests(graph, id).iter().flatten().rev().zip(self.task.inputs.iter().rev()) {
            lanes.bindings.insert(load.term, self.read(column, graph.terms.ty(load.term), &own));
        }
        self.give(lanes, &graph.nodes[id].leaves);
    }

    fn lanes_of_turn(&mut self, id: NodeId) -> Option<Lanes<'a>> {
        let (mut lanes, sweep) = (self.lanes(id)?, self.spread.graph.nodes[id].sweep());
        lanes.bindings.insert(sweep.turn, self.count(self.task.inputs[0], sweep.turns()));
        Some(lanes)
    }

    fn give(&mut self, lanes: Lanes, roots: &[Term]) {
        let values = self.localise(&lanes, roots).into_iter().zip(self.task.outputs.clone()).collect_vec();
        self.export(lanes.axes, &values);
    }
}
