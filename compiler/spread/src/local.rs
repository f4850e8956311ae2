//! Turns a task, on one part, into an instance of its own.
//!
//! The variable of the cut axis becomes a term in a shorter one, and each index along that axis becomes a
//! place in a part. The part's number is a constant by then, so what depends on it alone folds away.

use dda_analysis::Instance;
use dda_analysis::gf2::Matrix;
use dda_analysis::instance::{Array, Axis, OnDda, Sink, Stage};
use dda_analysis::logic::Prover;
use dda_analysis::schedule::{Given, reach};
use dda_analysis::term::{Source, Term, Terms};
use dda_mpi::{ColumnId, Layout};
use dda_scalar::{BinOp, Ty};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Spread;
use crate::assemble::{Body, Task};
use crate::graph::{Kind, Load, NodeId, flips};
use crate::layouts::wraps;

/// What a rank compiles for one part of a task.
pub enum Local {
    /// The computation as it stands.
    Whole,
    /// For [`dda_analysis::Schedule::new`].
    Stages(Instance),
    /// For [`dda_analysis::Schedule::of_steps`].
    Steps(Instance, Vec<OnDda>, Vec<Option<Given>>),
}

pub struct Builder<'a> {
    pub spread: &'a Spread,
    pub task: &'a Task,
    pub part: usize,
    pub terms: Terms,
    pub prover: Prover,
    stages: Vec<Stage>,
    given: Vec<Option<Given>>,
    /// The stage of each node so far.
    computed: FxHashMap<NodeId, usize>,
    /// The stage and the leaf that a column has been copied to, for the node at hand.
    taken: FxHashMap<ColumnId, Source>,
    /// Nodes whose parts are of one length share a variable, and so most of their terms and proofs.
    variables: FxHashMap<(Term, usize), Term>,
}

/// The lanes of a node in one part.
pub struct Lanes<'a> {
    pub id: NodeId,
    pub layout: &'a Layout,
    pub axes: Vec<Axis>,
    /// What stands for some terms of the node: its cut variable, and whatever else the task replaces.
    pub bindings: FxHashMap<Term, Term>,
}

impl Spread {
    pub fn output_count(&self, task: usize) -> usize {
        self.tasks[task].outputs.len()
    }

    /// `None` if the part is empty.
    pub fn local(&self, task: usize, part: usize) -> Option<Local> {
        let (task, terms) = (&self.tasks[task], self.graph.terms.clone());
        let (prover, stages, given, computed, taken, variables) = Default::default();
        let mut builder =
            Builder { spread: self, task, part, terms, prover, stages, given, computed, taken, variables };
        match &task.body {
            Body::Whole => return Some(Local::Whole),
            Body::Nodes(group, exports) => {
                self.placed.groups[*group].nodes.iter().for_each(|&id| builder.add_node(id, exports));
            }
            Body::Round(round) => builder.add_round(round),
            Body::Positions(id) => builder.add_positions(*id),
            Body::Values(id) => builder.add_values(*id),
        }
        let Builder { terms, stages, given, .. } = builder;
        let forms = |columns: &[ColumnId]| {
            let form = |&column: &ColumnId| {
                (self.plan.columns[column.0].scalar, self.plan.layout(column).part_shape(part))
            };
            columns.iter().map(form).collect()
        };
        let (inputs, outputs, sites) = (forms(&task.inputs), forms(&task.outputs), self.graph.sites.clone());
        match (Instance { terms, inputs, outputs, stages, sites, span: self.graph.span }) {
            instance if instance.stages.is_empty() => None,
            instance if given.iter().all(Option::is_none) => Some(Local::Stages(instance)),
            instance => Some(Local::Steps(instance, self.graph.ddas.clone(), given)),
        }
    }
}

impl<'a> Builder<'a> {
    fn add_node(&mut self, id: NodeId, exports: &[(NodeId, Vec<(usize, ColumnId)>)]) {
        let (node, Some(lanes)) = (&self.spread.graph.nodes[id], self.lanes(id)) else { return };
        let exports = exports
            .iter()
            .filter(|(exported, _)| *exported == id)
            .flat_map(|(_, columns)| columns)
            .collect_vec();
        self.take(&lanes);
        // A repeated step reads itself.
        self.computed.insert(id, self.stages.len());
        let leaves = self.localise(&lanes, &node.leaves);
        let types = leaves.iter().map(|&leaf| self.terms.ty(leaf)).collect_vec();
        let given = node
            .given()
            .map(|given| Given { exists: self.localise(&lanes, &[given.exists])[0], ..given.clone() });
        let given = given.map(|mut given| {
            given.sweep.iter_mut().for_each(|sweep| sweep.place = self.localise(&lanes, &sweep.place));
            given
        });
        let array = |sink| Stage::Array(Array { axes: lanes.axes.clone(), leaves: leaves.clone(), sink });
        let stage = match &node.kind {
            Kind::Dda(on) => {
                let mut on = on.clone();
                (on.batch, on.leaves) = (lanes.axes.clone(), leaves.clone());
                Stage::Dda(on)
            }
            Kind::Array(Sink::Output(tensors), _) => {
                let own =
                    |tensor: usize| self.output(self.spread.plan.outputs[tensor].expect("it has a column"));
                array(Sink::Output(tensors.iter().map(|&(tensor, part)| (own(tensor), part)).collect()))
            }
            Kind::Array(sink, _) => array(sink.clone()),
            _ => array(Sink::Keep),
        };
        let stage = self.push(stage, given);
        self.computed.insert(id, stage);
        if !exports.is_empty() && !node.is_sink() {
            let axes = match node.kind {
                Kind::Sweep(..) => {
                    node.shape.iter().map(|&len| Axis { var: self.terms.index("place", len), len }).collect()
                }
                _ => lanes.axes,
            };
            let index = axes.iter().map(|axis| axis.var).collect_vec();
            let copy = |&&(leaf, column): &&(usize, ColumnId)| {
                (self.terms.load(Source::Stage { stage, leaf }, types[leaf], Term::TRUE, &index), column)
            };
            let values = exports.iter().map(copy).collect_vec();
            self.export(axes, &values);
        }
    }

    /// A step that reads one other at several lanes has better kernels if that is a step than if it is an
    /// input. So what was fetched for it is first copied to one, as a DDA's first layer would.
    fn take(&mut self, lanes: &Lanes) {
        let Spread { graph, plan, fetched, .. } = self.spread;
        self.taken.clear();
        let loads = graph
            .loads(lanes.id)
            .into_iter()
            .filter(|load| !matches!(graph.nodes[load.source].kind, Kind::Input(_)));
        let loads = loads.sorted_by_key(|load| load.leaf).collect_vec();
        let Some(columns) =
            loads.iter().map(|load| fetched.get(&(lanes.id, load.term)).copied()).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let (Kind::Array(_, Some(given)), Ok((source, layout))) = (
            &graph.nodes[lanes.id].kind,
            loads
                .iter()
                .zip(&columns)
                .map(|(load, column)| (load.source, plan.columns[column.0].layout))
                .all_equal_value(),
        ) else {
            return;
        };
        let is_alike = plan.layouts[layout].part_shape(self.part) == lanes.layout.part_shape(self.part);
        if !is_alike
            || loads.iter().map(|load| &load.index).all_equal()
            || matches!(graph.nodes[source].kind, Kind::Requested { .. })
        {
            return;
        }
        let (index, mut leaves) = (lanes.axes.iter().map(|axis| axis.var).collect_vec(), Vec::new());
        for (load, column) in loads.iter().zip(columns).unique_by(|(_, column)| *column) {
            self.taken.insert(column, Source::Stage { stage: self.stages.len(), leaf: leaves.len() });
            leaves.push(self.read(column, graph.terms.ty(load.term), &index));
        }
        let given = Given { exists: Term::TRUE, packed: false, ..given.clone() };
        self.push(Stage::Array(Array { axes: lanes.axes.clone(), leaves, sink: Sink::Keep }), Some(given));
    }

    /// `None` if the part is empty.
    pub fn lanes(&mut self, id: NodeId) -> Option<Lanes<'a>> {
        let (layout, mut axes) =
            (&*self.spread.placed.nodes[&id].1, self.spread.graph.nodes[id].axes.clone());
        let part = Some(&layout.parts[self.part]).filter(|part| !part.is_empty())?;
        let (whole, len, terms) = (axes[layout.axis], part.len(), &mut self.terms);
        let name = terms.name(whole.var).to_owned();
        let var = *self.variables.entry((whole.var, len)).or_insert_with(|| terms.index(&name, len));
        axes[layout.axis] = Axis { var, len };
        let coset = layout.coset(self.part);
        let index = if layout.forms.is_empty() {
            let index = terms.binary_with(BinOp::Add, var, part.held.start);
            if wraps(layout, part) { terms.binary_with(BinOp::Rem, index, whole.len as i64) } else { index }
        } else {
            // A padded step has idle lanes, up to the next power of two.
            let bits = 0..len.next_power_of_two().ilog2();
            let columns = bits.map(|bit| coset.member(1 << bit) ^ coset.member(0)).collect();
            let spread = terms.linear(&Matrix { columns }, var);
            terms.binary_with(BinOp::Xor, spread, coset.member(0) as i64)
        };
        Some(Lanes { id, layout, axes, bindings: FxHashMap::from_iter([(whole.var, index)]) })
    }

    /// Some terms of a node, in its lanes here and reading what this rank has.
    pub fn localise(&mut self, lanes: &Lanes, roots: &[Term]) -> Vec<Term> {
        let mut done = lanes.bindings.clone();
        for term in self.terms.subterms(roots) {
            let value = match Load::of(&self.terms, term) {
                _ if done.contains_key(&term) => continue,
                Some(load) => self.load(lanes, &load, &done),
                None => {
                    let rebuilt = self.terms.rebuild(term, |arg| done[&arg]);
                    self.own_table(lanes, rebuilt).unwrap_or(rebuilt)
                }
            };
            done.insert(term, value);
        }
        roots.iter().map(|root| done[root]).collect()
    }

    fn load(&mut self, lanes: &Lanes, load: &Load, done: &FxHashMap<Term, Term>) -> Term {
        let (Spread { graph, plan, placed, fetched, .. }, ty) = (self.spread, self.terms.ty(load.term));
        let found = match fetched.get(&(lanes.id, load.term)) {
            Some(&column) => self.task.inputs.iter().position(|&input| input == column).map(|tensor| {
                let part = load.leaf - graph.column_of(load.source, load.leaf).0;
                (
                    self.taken.get(&column).copied().unwrap_or(Source::Input { tensor, part }),
                    plan.layout(column),
                )
            }),
            None => self
                .computed
                .get(&load.source)
                .map(|&stage| (Source::Stage { stage, leaf: load.leaf }, &*placed.nodes[&load.source].1)),
        };
        // What is not here is read only where it does not matter.
        let Some((mut source, layout)) = found.filter(|(_, layout)| !layout.parts[self.part].is_empty())
        else {
            return self.terms.constant(ty, 0);
        };
        let mut index = load.index.iter().map(|coord| done[coord]).collect_vec();
        if load.source != lanes.id {
            let mask = flips(
                &self.terms,
                load.index[layout.axis],
                graph.nodes[lanes.id].axes[lanes.layout.axis].var,
            );
            let place = self.place(lanes, layout, index[layout.axis], mask);
            let plain =
                mask.is_none().then(|| self.as_on_the_first_part(lanes, load.index[layout.axis], place));
            index[layout.axis] = plain.flatten().unwrap_or(place);
            if plain == Some(None)
                && let Some(repacked) = self.repacked(lanes, load, source, layout, place)
            {
                (source, index[layout.axis]) = repacked;
            }
        }
        self.terms.load(source, ty, done[&load.guard], &index)
    }

    /// Where an index is in a part. It is the lane's own with some bits flipped, if there is a mask.
    fn place(&mut self, lanes: &Lanes, layout: &Layout, index: Term, mask: Option<u64>) -> Term {
        let (terms, part, own) = (&mut self.terms, &layout.parts[self.part], &lanes.layout.parts[self.part]);
        let (variable, len) = (lanes.axes[lanes.layout.axis].var, layout.shape[layout.axis]);
        let goes_round = wraps(layout, part) || wraps(lanes.layout, own);
        match mask.filter(|_| layout.forms == lanes.layout.forms) {
            Some(0) if part.held == own.held => variable,
            Some(mask) if !layout.forms.is_empty() => {
                terms.binary_with(BinOp::Xor, variable, layout.coset(self.part).number(mask) as i64)
            }
            Some(mask) if !goes_round && (own.held.start as u64).is_multiple_of(reach(mask)) => {
                let flipped = terms.binary_with(BinOp::Xor, variable, mask as i64);
                terms.binary_with(BinOp::Add, flipped, own.held.start - part.held.start)
            }
            _ if layout.forms.is_empty() => {
                let place = terms.binary_with(BinOp::Sub, index, part.held.start);
                if wraps(layout, part) { terms.binary_with(BinOp::Rem, place, len as i64) } else { place }
            }
            _ => {
                let settled = layout.forms.iter().map(|form| 1 << form.trailing_zeros()).sum();
                terms.linear(&Matrix::packing(len.next_power_of_two().ilog2(), settled), index)
            }
        }
    }

    /// An element of one of the task's inputs.
    pub fn read(&mut self, column: ColumnId, ty: Ty, index: &[Term]) -> Term {
        let tensor = self.task.inputs.iter().position(|&input| input == column).expect("the task reads it");
        self.terms.load(Source::Input { tensor, part: 0 }, ty, Term::TRUE, index)
    }

    /// The value of a loop's counter, which is known to be below `times`.
    pub fn count(&mut self, counter: ColumnId, times: u64) -> Term {
        let count = self.read(counter, Ty::I64, &[Term::ZERO]);
        let count = self.terms.binary_with(BinOp::Max, count, 0);
        self.terms.binary_with(BinOp::Min, count, times as i64 - 1)
    }

    /// Adds a stage that fills some of the task's outputs.
    pub fn export(&mut self, axes: Vec<Axis>, values: &[(Term, ColumnId)]) {
        let (leaves, tensors) =
            values.iter().map(|&(value, column)| (value, (self.output(column), 0))).unzip();
        self.push(Stage::Array(Array { axes, leaves, sink: Sink::Output(tensors) }), None);
    }

    pub fn push(&mut self, stage: Stage, given: Option<Given>) -> usize {
        self.stages.push(stage);
        self.given.push(given);
        self.stages.len() - 1
    }

    fn output(&self, column: ColumnId) -> usize {
        self.task.outputs.iter().position(|&output| output == column).expect("the task writes it")
    }
}
