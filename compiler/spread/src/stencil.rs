//! Spreads a repeated step whose reads are shifted.
//!
//! Each rank holds its block with a halo on either side, and runs a *round* of many turns on that alone. The
//! halo goes stale by a tap's reach in each turn, and is just wide enough for the block to stay right. Then
//! the ranks refill their halos. A round is a DDA of its own, a box whose first layers take the state, so it
//! gets the kernels of any stencil.

use std::ops::Range;

use dda_analysis::instance::{Axis, Coord, Stage};
use dda_analysis::schedule::{Reach, Stencil};
use dda_analysis::term::{self, Op, Source, Term};
use dda_mpi::{ColumnId, Layout, Op as Operation, Part, Repeat, block};
use dda_scalar::{BinOp, Ty};
use itertools::{Itertools, iproduct, izip};

use crate::assemble::{Assembler, Body};
use crate::graph::{Kind, Node, NodeId};
use crate::layouts::axis_to_cut;
use crate::local::{Builder, Lanes};

/// A round is as long as makes a halo this fraction of a block, within a limit.
const HALO_FRACTION: usize = 16;
const MOST_TURNS: usize = 512;

/// A round of several launches takes two more copies of its part. On a share of at least so many lanes, a
/// round outlasts any latency anyway, and is kept to the reach that one launch has in one, two or three axes.
const LARGE_SHARE: usize = 1 << 20;
const LAUNCH_REACH: [usize; 3] = [120, 16, 4];

/// A first round, then so many like ones, and a last that holds every turn which later steps read.
pub struct Rounds {
    pub lanes: Layout,
    first: u64,
    times: u64,
    each: u64,
    /// 0 if the first is the only one.
    last: u64,
}

/// The task of a round.
pub struct Round {
    id: NodeId,
    turns: Range<u64>,
    /// If like rounds differ in what they compute: what counts them, and how many there are.
    counter: Option<(ColumnId, u64)>,
    /// For each of the turns before it that are tapped, each leaf. The first round has none.
    state: Vec<ColumnId>,
    /// The leaves that it stores for later steps, if it is the last. The others give a state.
    stored: Option<Vec<usize>>,
}

fn stencil_of(node: &Node) -> &Stencil {
    let Kind::Stencil(stencil) = &node.kind else { unreachable!("only a stencil has rounds") };
    &stencil.1
}

impl Rounds {
    pub fn of(node: &Node, ranks: usize) -> Rounds {
        let (stencil, turns, lens) = (stencil_of(node), node.sweep().turns(), node.lens());
        let axis = axis_to_cut(&lens, ranks);
        let (len, Reach { before, after, ring }) = (lens[axis], stencil.reach[axis]);
        let reach = before.max(after).max(1);
        let is_large = lens.iter().product::<usize>() / ranks >= LARGE_SHARE;
        let most = if is_large { LAUNCH_REACH[lens.len() - stencil.batch - 1] / reach } else { MOST_TURNS };
        let each = (len / ranks / HALO_FRACTION / reach).min(most).max(1) as u64;
        let each = each.next_multiple_of(stencil.period);
        // Like rounds start where no tap reaches back to the turns that take the input.
        let (opening, last) = (2 * stencil.history as u64, each.max(stencil.kept));
        let mut rounds = match turns.checked_sub(opening + last).filter(|_| before + after > 0) {
            Some(rest) => [opening + rest % each, rest / each, last],
            None => [turns, 0, 0],
        };
        let longest = (rounds[0].max(rounds[2]) as usize).min(len);
        // Fewer ranks take part where a halo would be wider than a block, or would meet the other round a ring.
        let mut sharers = if before + after == 0 { ranks } else { (len / (longest * reach)).clamp(1, ranks) };
        if sharers == 1 || (ring && block(len, sharers, 0).end as usize + longest * (before + after) > len) {
            (sharers, rounds) = (1, [turns, 0, 0]);
        }
        let part = |rank| {
            let owned = block(len, sharers, rank);
            let (start, end) =
                (owned.start - (longest * before) as i64, owned.end + (longest * after) as i64);
            let held = match ring {
                _ if owned.is_empty() || sharers == 1 => owned.clone(),
                true => start..end,
                false => start.max(0)..end.min(len as i64),
            };
            Part { rank, coset: 0, held, owned }
        };
        let lanes = Layout { shape: lens, axis, forms: Vec::new(), parts: (0..ranks).map(part).collect() };
        Rounds { lanes, first: rounds[0], times: rounds[1], each, last: rounds[2] }
    }
}

impl Assembler {
    /// `reads` has the columns that were fetched for it, with their nodes.
    pub fn add_stencil(&mut self, id: NodeId, reads: &[(NodeId, ColumnId)], stored: &[usize]) {
        let (node, ranks) = (self.spread.graph.nodes[id].clone(), self.spread.plan.ranks);
        let (stencil, Rounds { lanes, first, times, each, last }) =
            (stencil_of(&node), Rounds::of(&node, ranks));
        let sharers = lanes.parts.iter().filter(|part| !part.is_empty()).count();
        if sharers < ranks {
            let why =
                if stencil.kept > each { "many of its turns are read later" } else { "its lanes are few" };
            self.spread.notes.push(format!(
                "{} runs on {sharers} of the ranks: {why}, so halos would outgrow smaller blocks",
                node.name
            ));
        }

        let axis = lanes.axis + usize::from(lanes.axis >= stencil.batch);
        let result = self.store(id, stored, Layout { shape: node.shape.clone(), axis, ..lanes.clone() });
        let result = result.into_iter().map(|(_, column)| column).collect_vec();
        let turns =
            |turns: Range<u64>| format!("turns {} to {} of {}", turns.start, turns.end - 1, node.name);
        let round =
            |turns, state: &[ColumnId]| Round { id, turns, counter: None, state: state.into(), stored: None };
        let ending = |round| Round { stored: Some(stored.into()), ..round };
        if last == 0 {
            let op = self.round(ending(round(0..first, &[])), reads, &lanes, result);
            return self.push(op, turns(0..first));
        }

        let leaves = iproduct!(0..stencil.history, 0..node.leaves.len());
        let state = leaves
            .map(|(_, leaf)| self.column(self.spread.graph.column_of(id, leaf).1, lanes.clone()))
            .collect_vec();
        let op = self.round(round(0..first, &[]), reads, &lanes, state.clone());
        self.push(op, turns(0..first));
        let end = first + times * each;
        if times > 0 {
            let counter = (!stencil.periodic && times > 1).then(|| self.counter());
            let like = Round {
                counter: counter.map(|counter| (counter, times)),
                ..round(first..first + each, &state)
            };
            let body = vec![Operation::Halos(state.clone()), self.round(like, reads, &lanes, state.clone())];
            let settles = stencil.periodic.then_some(each);
            let title = format!("halos, then {each} turns of {}", node.name);
            self.push(Operation::Repeat(Repeat { times, counter, body, settles }), title);
        }
        self.push(Operation::Halos(state.clone()), format!("halos of {}", node.name));
        let op = self.round(ending(round(end..end + last, &state)), reads, &lanes, result);
        self.push(op, turns(end..end + last));
    }

    /// A later round is not given what only the first turns read, so that memory can be freed.
    fn round(
        &mut self,
        round: Round,
        reads: &[(NodeId, ColumnId)],
        lanes: &Layout,
        outputs: Vec<ColumnId>,
    ) -> Operation {
        let graph = &mut self.spread.graph;
        let node = &graph.nodes[round.id];
        let range = term::Range { min: round.turns.start.into(), max: node.sweep().turns() as i128 - 1 };
        let later = graph.terms.variable("turn", Ty::I64, range);
        let leaves = graph.terms.substitute(&node.leaves, &[(node.sweep().turn, later)]);
        let sources = graph.loads_in(&leaves).into_iter().map(|load| load.source).collect_vec();
        let reads = reads.iter().filter(|(source, _)| sources.contains(source)).map(|&(_, column)| column);
        let inputs =
            reads.chain(round.state.clone()).chain(round.counter.map(|(counter, _)| counter)).collect();
        self.task(Body::Round(round), lanes.clone(), inputs, outputs)
    }
}

impl Builder<'_> {
    pub fn add_round(&mut self, round: &Round) {
        let (node, Some(mut lanes)) = (&self.spread.graph.nodes[round.id], self.lanes(round.id)) else {
            return;
        };
        let (stencil, count) = (stencil_of(node), node.leaves.len());
        let (history, taking) = (stencil.history as i64, (round.state.len() / count) as i64);
        let layers = taking + (round.turns.end - round.turns.start) as i64;
        let layer = Axis { var: self.terms.index("layer", layers as usize), len: layers as usize };
        let mut turn = self.terms.binary_with(BinOp::Add, layer.var, round.turns.start as i64 - taking);
        if let Some((counter, times)) = round.counter {
            let count = self.count(counter, times);
            let since = self.terms.binary_with(BinOp::Mul, count, layers - taking);
            turn = self.terms.binary(BinOp::Add, turn, since);
        }
        lanes.bindings.insert(node.sweep().turn, turn);

        let mut on = self.spread.graph.ddas[node.given().expect("it is a step").dda].clone();
        let (batch, space) = lanes.axes.split_at(stencil.batch);
        let axes = [&[layer], space].concat();
        on.batch = batch.into();
        on.coords = axes
            .iter()
            .map(|axis| Coord { var: axis.var, start: Term::ZERO, end: self.terms.int(axis.len as i64) })
            .collect();
        on.declared = on.vars();
        let taken = self.terms.int(taking);
        (on.exists, on.requests, on.placement) =
            (Term::TRUE, self.terms.binary(BinOp::Le, taken, layer.var), None);
        let requests = self.request_taps(&mut lanes, layer, on.requests);
        on.branch = self.terms.index("b", requests.len());
        (on.guard, on.target) = (Term::FALSE, axes.iter().map(|axis| axis.var).collect());
        for (branch, (guard, target)) in requests.into_iter().enumerate() {
            let chosen = self.terms.binary_with(BinOp::Eq, on.branch, branch as i64);
            on.guard = self.terms.select(chosen, guard, on.guard);
            on.target
                .iter_mut()
                .zip(target)
                .for_each(|(others, own)| *others = self.terms.select(chosen, own, *others));
        }

        on.leaves = self.localise(&lanes, &node.leaves);
        let types = on.leaves.iter().map(|&leaf| self.terms.ty(leaf)).collect_vec();
        let own = lanes.axes.iter().map(|axis| axis.var).collect_vec();
        for ((past, leaf), &column) in
            iproduct!(0..taking, 0..count).zip(&round.state).collect_vec().into_iter().rev()
        {
            let (value, is_then) =
                (self.read(column, types[leaf], &own), self.terms.binary_with(BinOp::Le, layer.var, past));
            on.leaves[leaf] = self.terms.select(is_then, value, on.leaves[leaf]);
        }
        on.leaves.push(Term::ZERO);
        let stage = self.push(Stage::Dda(Box::new(on)), None);

        let (mut axes, index) = (lanes.axes, own);
        let wanted = match &round.stored {
            None => iproduct!(layers - history..layers, 0..count)
                .map(|(layer, leaf)| (self.terms.int(layer), leaf))
                .collect_vec(),
            Some(leaves) => {
                let kept = stencil.kept as usize;
                let mut layer = self.terms.int(layers - kept as i64);
                if kept > 1 {
                    let var = self.terms.index("kept", kept);
                    axes.insert(stencil.batch, Axis { var, len: kept });
                    layer = self.terms.binary(BinOp::Add, var, layer);
                }
                leaves.iter().map(|&leaf| (layer, leaf)).collect()
            }
        };
        let value = |((layer, leaf), &column): ((Term, usize), &ColumnId)| {
            let index = [&index[..stencil.batch], &[layer], &index[stencil.batch..]].concat();
            (self.terms.load(Source::Stage { stage, leaf }, types[leaf], Term::TRUE, &index), column)
        };
        let values = wanted.into_iter().zip(&self.task.outputs).map(value).collect_vec();
        self.export(axes, &values);
    }

    /// Binds each tap to a request within the box, and gives each branch's guard and point.
    fn request_taps(&mut self, lanes: &mut Lanes, layer: Axis, requests: Term) -> Vec<(Term, Vec<Term>)> {
        let (node, terms) = (&self.spread.graph.nodes[lanes.id], &mut self.terms);
        let (stencil, mut branches) = (stencil_of(node), Vec::new());
        for tap in terms.subterms(&node.leaves) {
            let term::Node { op: Op::Recv(leaf), ty, args } = terms.node(tap).clone() else { continue };
            let gaps = args[2..].iter().filter_map(|&gap| terms.as_int(gap)).collect_vec();
            let mut point = vec![terms.binary_with(BinOp::Sub, layer.var, gaps[0])];
            let mut guard = terms.binary(BinOp::Le, Term::ZERO, point[0]);
            guard = terms.and(requests, guard);
            for (axis, whole, reach, &offset) in
                izip!(&lanes.axes, &node.axes, &stencil.reach, &gaps[1..]).skip(stencil.batch)
            {
                let (mut place, end) =
                    (terms.binary_with(BinOp::Add, axis.var, offset), terms.int(axis.len as i64));
                if reach.ring && axis.len == whole.len {
                    place = terms.binary(BinOp::Rem, place, end);
                }
                let inside = terms.between(Term::ZERO, place, end);
                guard = terms.and(guard, inside);
                point.push(place);
            }
            let request = (guard, point);
            let branch = branches.iter().position(|known| *known == request).unwrap_or(branches.len());
            let number = terms.int(branch as i64);
            lanes.bindings.insert(tap, terms.recv(leaf, ty, number, guard, &request.1));
            branches.extend((branch == branches.len()).then_some(request));
        }
        branches
    }
}
