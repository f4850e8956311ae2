//! The arrays of a computation, in one form whether they are stages or steps.
//!
//! Every read is a load of `Source::Stage`, whose number is that of a node, with an index for each axis.

use dda_abi::Scalar;
use dda_analysis::instance::{Axis, OnDda, Sink, Sites, Stage};
use dda_analysis::schedule::{Given, Stencil, Step, Sweep, reach};
use dda_analysis::term::{Op, Source, StepId, Term, Terms};
use dda_analysis::{Instance, Schedule};
use dda_scalar::{BinOp, Ty, UnOp};
use dda_syntax::Span;
use rustc_hash::FxHashMap;

pub type NodeId = usize;

pub struct Graph {
    pub terms: Terms,
    /// The caller's tensors come first. The others follow what they read, until planning adds more.
    pub nodes: Vec<Node>,
    pub outputs: Vec<(Scalar, Vec<usize>)>,
    /// Those that the steps come from. There are none if the nodes are stages.
    pub ddas: Vec<OnDda>,
    pub sites: Sites,
    pub span: Span,
}

#[derive(Clone)]
pub struct Node {
    pub name: String,
    /// That of its lanes. There is at least one.
    pub axes: Vec<Axis>,
    /// That of the array that others read.
    pub shape: Vec<usize>,
    pub leaves: Vec<Term>,

    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    /// Its leaves are the parts of a number, and share a column.
    Input(Scalar),
    Array(Sink, Option<Given>),
    /// Its lanes are the rows of the batch. It is never stored, so its readers must share its group.
    Dda(Box<OnDda>),
    /// In its leaves a tap is a `Recv` at the turns back and the offsets. Only the turns that are read are stored.
    Stencil(Box<(Given, Stencil)>),
    /// Any other repeated step, and why it is no stencil.
    Sweep(Box<Given>, String),
    /// The elements of `source` at the positions in `index`. It has no leaves of its own.
    Requested {
        index: NodeId,
        source: NodeId,
    },
}

/// A load, taken apart.
pub struct Load {
    pub term: Term,
    pub source: NodeId,
    pub leaf: usize,
    pub guard: Term,
    pub index: Vec<Term>,
}

impl Graph {
    pub fn of_inputs(instance: &Instance, mut terms: Terms) -> Graph {
        let input = |(tensor, (scalar, shape)): (usize, &(Scalar, Vec<usize>))| {
            let axes = shape.iter().map(|&len| Axis { var: Term::ZERO, len }).collect();
            Node::new(&mut terms, format!("input {tensor}"), axes, Vec::new(), Kind::Input(*scalar))
        };
        let nodes = instance.inputs.iter().enumerate().map(input).collect();
        let (outputs, sites) = (instance.outputs.clone(), instance.sites.clone());
        Graph { terms, nodes, outputs, ddas: Vec::new(), sites, span: instance.span }
    }

    /// `None` if a DDA has fewer rows than there are ranks.
    pub fn of_stages(instance: &Instance, ranks: usize) -> Option<Graph> {
        let mut graph = Graph::of_inputs(instance, instance.terms.clone());
        let first = graph.nodes.len();
        for stage in &instance.stages {
            let (name, axes, leaves, kind) = match stage {
                Stage::Array(array) => {
                    (name_of(&array.sink), &array.axes, &array.leaves, Kind::Array(array.sink.clone(), None))
                }
                Stage::Dda(on) if on.batch.iter().all(|axis| axis.len < ranks) => return None,
                Stage::Dda(on) => {
                    (format!("rows of {}", on.name), &on.batch, &on.leaves, Kind::Dda(on.clone()))
                }
            };
            let Graph { terms, nodes, .. } = &mut graph;
            let leaves = terms.rewrite(leaves, |terms, term| {
                let node = terms.node(term).clone();
                let (source, leaf) = match node.op {
                    Op::Load(Source::Input { tensor, part }) => (tensor, part),
                    Op::Load(Source::Stage { stage, leaf }) => (first + stage, leaf),
                    _ => return term,
                };
                load(terms, nodes, (Some(source), leaf), node.ty, node.args[0], node.args[1..].to_vec())
            });
            nodes.push(Node::new(terms, name, axes.clone(), leaves, kind));
        }
        Some(graph)
    }

    pub fn of_steps(instance: &Instance, schedule: &Schedule) -> Graph {
        let mut graph = Graph::of_inputs(instance, schedule.terms.clone());
        graph.ddas = schedule.ddas.clone();
        let (mut numbers, mut narrowed) = (FxHashMap::default(), FxHashMap::default());
        for &id in &schedule.order {
            numbers.insert(id, graph.nodes.len());
            let node = graph.node_of_step(schedule, id, &numbers, &mut narrowed);
            graph.nodes.push(node);
        }
        graph
    }

    /// `narrowed` has a variable of the true length for each padded one.
    fn node_of_step(
        &mut self,
        schedule: &Schedule,
        id: StepId,
        numbers: &FxHashMap<StepId, NodeId>,
        narrowed: &mut FxHashMap<(Term, usize), Term>,
    ) -> Node {
        let (Graph { terms, nodes, .. }, step) = (self, schedule.step(id));
        let stencil = step.stencil();
        let mut leaves =
            terms.rewrite(stencil.map_or(&step.leaves, |stencil| &stencil.leaves), |terms, term| {
                let node = terms.node(term).clone();
                if let Some(tap) = stencil.and_then(|stencil| stencil.find(term)) {
                    let ty = terms.ty(step.leaves[tap.leaf]);
                    let value = terms.recv(tap.leaf, ty, Term::ZERO, Term::TRUE, &node.args[1..]);
                    return if ty == node.ty { value } else { terms.unary(UnOp::Rank, value) };
                }
                let (source, (guard, mut index)) = match node.op {
                    Op::Load(source) => (source, (node.args[0], node.args[1..].to_vec())),
                    Op::Lane(source, mask) => (source, flipped(terms, step, &schedule.shape(source), mask)),
                    _ => return term,
                };
                let source = match source {
                    Source::Input { tensor, part } => (Some(tensor), part),
                    Source::Step { step, leaf } if step == id => {
                        return terms.load(
                            Source::Stage { stage: nodes.len(), leaf },
                            node.ty,
                            guard,
                            &index,
                        );
                    }
                    Source::Step { step, leaf } => {
                        schedule
                            .step(step)
                            .sweep
                            .iter()
                            .for_each(|sweep| among_kept(terms, sweep, &mut index));
                        (numbers.get(&step).copied(), leaf)
                    }
                    _ => return term,
                };
                load(terms, nodes, source, node.ty, guard, index)
            });
        for (leaf, &held) in leaves.iter_mut().zip(&step.leaves) {
            let ty = terms.ty(held);
            *leaf = if terms.ty(*leaf) == ty { *leaf } else { terms.unary(UnOp::Unrank(ty), *leaf) };
        }

        let (mut axes, mut exists) =
            (step.axes.clone(), step.points.as_ref().map_or(Term::TRUE, |points| points.exists));
        if let Some((len, axis)) = step.live.zip(axes.last_mut()) {
            let var = *narrowed.entry((axis.var, len)).or_insert_with(|| terms.index("lane", len));
            leaves = terms.substitute(&leaves, &[(axis.var, var)]);
            exists = terms.substitute(&[exists], &[(axis.var, var)])[0];
            *axis = Axis { var, len };
        }
        let (padded, packed, sweep) =
            (step.live.is_some(), schedule.packed.contains(&id), step.sweep.clone().map(Box::new));
        let given =
            step.points.as_ref().map(|points| Given { dda: points.dda, exists, padded, packed, sweep });
        let name =
            if given.is_some() { schedule.step_name(id).replace("()", "") } else { name_of(&step.sink) };
        let kind = match (given, stencil) {
            (Some(given), Some(stencil)) => Kind::Stencil(Box::new((given, stencil.clone()))),
            (Some(given), None) if given.sweep.is_some() => Kind::Sweep(given.into(), step.class.to_string()),
            (given, _) => Kind::Array(step.sink.clone(), given),
        };
        let mut node = Node::new(terms, name, axes, leaves, kind);

        step.sweep.iter().for_each(|sweep| node.shape = sweep.shape.clone());
        stencil.iter().for_each(|stencil| node.shape[stencil.batch] = stencil.kept as usize);
        node
    }

    /// The loads of nodes within some terms, each after those that its index needs.
    pub fn loads_in(&self, roots: &[Term]) -> Vec<Load> {
        self.terms.subterms(roots).into_iter().filter_map(|term| Load::of(&self.terms, term)).collect()
    }

    /// A node's loads of other nodes.
    pub fn loads(&self, id: NodeId) -> Vec<Load> {
        self.loads_in(&self.nodes[id].leaves).into_iter().filter(|load| load.source != id).collect()
    }

    /// Which of a node's columns holds a leaf, and its type. The parts of a complex input share one.
    pub fn column_of(&self, id: NodeId, leaf: usize) -> (usize, Scalar) {
        match self.nodes[id].kind {
            Kind::Input(scalar) => (0, scalar),
            Kind::Requested { source, .. } => self.column_of(source, leaf),
            _ => (leaf, scalar_of(self.terms.ty(self.nodes[id].leaves[leaf]))),
        }
    }
}

impl Node {
    pub fn new(terms: &mut Terms, name: String, mut axes: Vec<Axis>, leaves: Vec<Term>, kind: Kind) -> Node {
        if axes.is_empty() {
            axes.push(Axis { var: terms.index("only", 1), len: 1 });
        }
        Node { name, shape: axes.iter().map(|axis| axis.len).collect(), axes, leaves, kind }
    }

    pub fn lens(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    pub fn given(&self) -> Option<&Given> {
        match &self.kind {
            Kind::Array(_, given) => given.as_ref(),
            Kind::Stencil(stencil) => Some(&stencil.0),
            Kind::Sweep(given, _) => Some(given),
            _ => None,
        }
    }

    pub fn exists(&self) -> Term {
        self.given().map_or(Term::TRUE, |given| given.exists)
    }

    pub fn sweep(&self) -> &Sweep {
        self.given().and_then(|given| given.sweep.as_deref()).expect("it is a repeated step")
    }

    /// Whether it is a result, or raises errors.
    pub fn is_sink(&self) -> bool {
        matches!(self.kind, Kind::Array(Sink::Output(_) | Sink::Raise, _))
    }
}

impl Load {
    pub fn of(terms: &Terms, term: Term) -> Option<Load> {
        let node = terms.node(term);
        let Op::Load(Source::Stage { stage: source, leaf }) = node.op else { return None };
        Some(Load { term, source, leaf, guard: node.args[0], index: node.args[1..].to_vec() })
    }
}

/// The bits of a variable that an index flips, if it does nothing else.
pub fn flips(terms: &Terms, index: Term, variable: Term) -> Option<u64> {
    match terms.node(index) {
        _ if index == variable => Some(0),
        node if node.op == Op::Binary(BinOp::Xor) && node.args[0] == variable => {
            terms.as_int(node.args[1]).and_then(|mask| mask.try_into().ok())
        }
        _ => None,
    }
}

fn name_of(sink: &Sink) -> String {
    match sink {
        Sink::Keep => "an array",
        Sink::Output(_) => "the result",
        Sink::Raise => "the check for errors",
    }
    .into()
}

fn scalar_of(ty: Ty) -> Scalar {
    let named = Scalar::ALL.into_iter().find(|scalar| scalar.name() == ty.to_string());
    named.expect("every machine type is one of data")
}

/// Nothing is read of an array that has no element.
fn load(
    terms: &mut Terms,
    nodes: &[Node],
    (source, leaf): (Option<NodeId>, usize),
    ty: Ty,
    guard: Term,
    mut index: Vec<Term>,
) -> Term {
    let Some(stage) = source.filter(|&source| !nodes[source].shape.contains(&0)) else {
        return terms.constant(ty, 0);
    };
    index.resize(index.len().max(1), Term::ZERO);
    terms.load(Source::Stage { stage, leaf }, ty, guard, &index)
}

/// The guard and the index of the lane that is a step's own with some bits flipped, in an array of this shape.
fn flipped(terms: &mut Terms, step: &Step, shape: &[usize], mask: u64) -> (Term, Vec<Term>) {
    let (own, lens): (Vec<Term>, Vec<usize>) = step.axes.iter().map(|axis| (axis.var, axis.len)).unzip();
    let mut padded = shape.to_vec();
    padded.last_mut().into_iter().zip(step.live.and(lens.last())).for_each(|(len, &wider)| *len = wider);

    let (mut index, mut rest) = (own.clone(), mask);
    for (place, &len) in index.iter_mut().zip(&lens).rev() {
        let bits = match len as u64 {
            len if len.is_power_of_two() => rest % len,
            len if len.is_multiple_of(reach(rest)) => rest,
            _ => break,
        };
        (*place, rest) = (terms.binary_with(BinOp::Xor, *place, bits as i64), rest / len as u64);
    }
    if rest != 0 || padded != lens {
        let lane = terms.flatten(&own, &lens);
        let lane = terms.binary_with(BinOp::Xor, lane, mask as i64);
        index = terms.unflatten(lane, &padded);
    }
    let inside = step.live.zip(index.last()).filter(|_| mask != 0);
    (inside.map_or(Term::TRUE, |(live, &last)| terms.binary_with(BinOp::Lt, last, live as i64)), index)
}

/// A stencil's store is a ring of turns. This counts from the first turn that is read instead.
fn among_kept(terms: &mut Terms, sweep: &Sweep, index: &mut [Term]) {
    let Some(&Stencil { batch, kept, .. }) = sweep.stencil.as_ref() else { return };
    let since = terms.binary_with(BinOp::Sub, index[batch], (sweep.turns() - kept) as i64);
    index[batch] =
        if kept == 1 { Term::ZERO } else { terms.binary_with(BinOp::Rem, since, sweep.shape[batch] as i64) };
}
