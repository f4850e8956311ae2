//! Finds what each part of a node reads of another node.
//!
//! In turn it tries a *window* of adjacent indices along one axis, found by intervals; a coset, where the
//! index is proved linear in the bits of the lane; and requests, element by element.

use dda_analysis::gf2::{Matrix, Subspace};
use dda_analysis::instance::Sink;
use dda_analysis::logic::Prover;
use dda_analysis::term::{self, Op, Source, Term};
use dda_mpi::{Layout, Part};
use dda_scalar::{BinOp, Ty};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::chains::cosets;
use crate::graph::{Graph, Kind, Load, Node, NodeId, flips};
use crate::interval::Intervals;
use crate::layouts::{fullest, hulls, largest, share, total, wraps};

/// What some loads of one node read of another. The layout has a part for each of the reader's.
pub struct Want {
    pub reader: NodeId,
    pub source: NodeId,
    pub loads: Vec<Term>,
    pub layout: Layout,
}

/// A node whose lanes have been placed.
pub struct Reader<'a> {
    pub id: NodeId,
    pub lanes: &'a Layout,
    /// If its parts are cosets, of what.
    pub space: Option<&'a Subspace>,
    pub ranks: usize,
    /// So many elements more than a share cost nothing.
    pub slack: usize,
}

impl Reader<'_> {
    /// Loads that take requests are rewritten to read new nodes, which are added to the graph. Those run
    /// before the reader's segment, so a position cannot follow from a node that `is_inside` that.
    pub fn wants(
        &self,
        graph: &mut Graph,
        prover: &mut Prover,
        notes: &mut Vec<String>,
        is_inside: impl Fn(NodeId) -> bool,
    ) -> Vec<Want> {
        let (mut wants, wide) = self.survey(graph, prover);
        let node = &graph.nodes[self.id];
        let can_ask = |want: &&Want| {
            let mut free = graph.terms.free(want.loads[0]).iter();
            let asked = wide.iter().filter(|other| other.source == want.source).count() * largest(self.lanes);
            let position = graph.terms.subterms(&graph.terms.node(want.loads[0]).args);
            let mut reads = position.into_iter().filter_map(|term| Load::of(&graph.terms, term));
            matches!(node.kind, Kind::Array(..))
                && !reads.any(|load| is_inside(load.source))
                && free.all(|var| node.axes.iter().any(|axis| axis.var == *var))
                && asked <= largest(&want.layout)
        };
        let asking = wide.iter().filter(can_ask).map(|want| want.loads.clone()).collect_vec();
        let wide = if asking.is_empty() {
            wide
        } else {
            self.ask(graph, &asking);
            let left;
            (wants, left) = self.survey(graph, prover);
            left
        };
        for source in wide.iter().map(|want| want.source).unique() {
            let [reader, source] = [self.id, source].map(|id| &graph.nodes[id].name);
            notes.push(format!("{reader} reads much of {source} from each lane or row, so a rank holds more than its share of that"));
        }
        wants.extend(wide);
        wants
    }

    /// The wants that are near a share, and the others.
    pub fn survey(&self, graph: &mut Graph, prover: &mut Prover) -> (Vec<Want>, Vec<Want>) {
        let key = |load: &Load| (load.source, load.guard, load.index.clone());
        let (mut near, mut wide) = (Vec::new(), Vec::new());
        for (_, loads) in graph
            .loads(self.id)
            .into_iter()
            .into_group_map_by(key)
            .into_iter()
            .sorted_by(|a, b| a.0.cmp(&b.0))
        {
            let (load, source) = (&loads[0], loads[0].source);
            let most = share(&graph.nodes[source].shape, self.ranks).max(largest(self.lanes));
            let fits = |layout: &Layout| largest(layout) <= most + most / 2 + self.slack;
            let layout = self.flipped(graph, load).unwrap_or_else(|| {
                let window = self.window(graph, load);
                if fits(&window) {
                    window
                } else {
                    self.linear(graph, prover, load).filter(fits).unwrap_or(window)
                }
            });
            let list = if fits(&layout) { &mut near } else { &mut wide };
            list.push(Want {
                reader: self.id,
                source,
                loads: loads.iter().map(|load| load.term).collect(),
                layout,
            });
        }
        (self.gathered(graph, near), wide)
    }

    /// Makes one want of those whose windows mostly overlap.
    fn gathered(&self, graph: &Graph, wants: Vec<Want>) -> Vec<Want> {
        let mut all: Vec<Want> = Vec::new();
        for want in wants {
            let found = all.iter_mut().filter(|other| other.source == want.source).find_map(|other| {
                let most = total(&other.layout).max(total(&want.layout));
                let is_near = |both: &Layout| {
                    total(both) <= most + most / 4 && fullest(both) <= self.allowance(graph, want.source)
                };
                Some((hulls(&other.layout, &want.layout).filter(is_near)?, other))
            });
            match found {
                Some((both, other)) => {
                    other.layout = both;
                    other.loads.extend(want.loads);
                }
                None => all.push(want),
            }
        }
        all
    }

    /// The elements of a source that a rank can fetch at once, and still hold less than three shares.
    pub fn allowance(&self, graph: &Graph, source: NodeId) -> usize {
        let own =
            if self.space.is_some() { fullest(self.lanes) } else { share(&self.lanes.shape, self.ranks) };
        let most = share(&graph.nodes[source].shape, self.ranks).max(own);
        most + most / 4 + self.slack
    }

    fn variable(&self, graph: &Graph) -> Term {
        graph.nodes[self.id].axes[self.lanes.axis].var
    }

    /// The least window along any axis.
    fn window(&self, graph: &Graph, load: &Load) -> Layout {
        let (terms, shape, variable) = (&graph.terms, &graph.nodes[load.source].shape, self.variable(graph));
        // An index modulo the length has a window that goes round the end.
        let unreduced = |(&index, &len): (&Term, &usize)| match terms.node(index) {
            node if node.op == Op::Binary(BinOp::Rem) && terms.as_int(node.args[1]) == Some(len as i64) => {
                node.args[0]
            }
            node if node.op == Op::Binary(BinOp::And)
                && len.is_power_of_two()
                && terms.as_int(node.args[1]) == Some(len as i64 - 1) =>
            {
                node.args[0]
            }
            _ => index,
        };
        let pairs = load.index.iter().zip(shape).flat_map(|pair| [*pair.0, unreduced(pair)]);
        let roots = pairs.chain([load.guard]).collect_vec();
        let mut intervals = Intervals::new(terms, variable, &roots);
        let mut windows = vec![Vec::new(); shape.len()];
        for (number, part) in self.lanes.parts.iter().enumerate() {
            let goes_round = wraps(self.lanes, part);
            if !part.is_empty() {
                let index = |member: i64| self.lanes.coset(number).member(member as u64).into();
                let own = || term::Range { min: index(part.held.start), max: index(part.held.end - 1) };
                intervals.set(if goes_round { terms.range(variable) } else { own() });
            }
            for (axis, windows) in windows.iter_mut().enumerate() {
                let (len, plain, round) =
                    (shape[axis] as i128, intervals.root(2 * axis), intervals.root(2 * axis + 1));
                let inside = plain.min.clamp(0, len) as i64..(plain.max + 1).clamp(0, len) as i64;
                let window =
                    if part.is_empty() || inside.is_empty() || intervals.root(roots.len() - 1).max == 0 {
                        0..0
                    } else if goes_round
                        && load.index[axis] == variable
                        && shape[axis] == self.lanes.shape[self.lanes.axis]
                    {
                        part.held.clone()
                    } else if round.count() < (inside.end - inside.start) as usize {
                        let start = round.min.rem_euclid(len) as i64;
                        start..start + round.count() as i64
                    } else {
                        inside
                    };
                windows.push(Part::plain(part.rank, window));
            }
        }
        let layout = |(axis, parts)| Layout { shape: shape.clone(), axis, forms: Vec::new(), parts };
        windows.into_iter().enumerate().map(layout).min_by_key(largest).expect("a node has an axis")
    }

    /// The cosets that are read by flipping bits, which takes no proof.
    fn flipped(&self, graph: &Graph, load: &Load) -> Option<Layout> {
        let (axis, shape) = (self.lanes.axis, &graph.nodes[load.source].shape);
        let mask = flips(&graph.terms, *load.index.get(axis)?, self.variable(graph))?;
        let all = shape.get(axis)?.next_power_of_two();
        (*shape == self.lanes.shape && mask < all as u64).then_some(())?;
        if self.space?.contains(mask) {
            return Some(self.lanes.clone());
        }
        self.image(shape, axis, &Matrix::identity(all.ilog2()), mask)
    }

    /// The cosets that are read, if an index is proved to be a linear map of the lane's bits.
    fn linear(&self, graph: &mut Graph, prover: &mut Prover, load: &Load) -> Option<Layout> {
        self.space?;
        let (variable, bits) =
            (self.variable(graph), self.lanes.shape[self.lanes.axis].next_power_of_two().ilog2());
        let Graph { terms, nodes, .. } = graph;
        let (shape, care) = (&nodes[load.source].shape, terms.and(nodes[self.id].exists(), load.guard));
        (0..shape.len()).find_map(|axis| {
            let index = Some(load.index[axis]).filter(|&index| terms.free(index) == [variable])?;
            let (matrix, offset) = terms.fit_linear(index, variable, bits)?;
            let all = shape[axis].next_power_of_two() as u64;
            matrix.columns.iter().chain([&offset]).all(|&column| column < all).then_some(())?;
            let moved = terms.linear(&matrix, variable);
            let guess = terms.binary_with(BinOp::Xor, moved, offset as i64);
            let wrong = terms.differs(guess, index);
            prover.never(terms, care, wrong).then(|| self.image(shape, axis, &matrix, offset))?
        })
    }

    fn image(&self, shape: &[usize], axis: usize, matrix: &Matrix, offset: u64) -> Option<Layout> {
        let space = Subspace::spanned_by(self.space?.basis().iter().map(|&vector| matrix.apply(vector)));
        let first = |(number, part): (usize, &Part)| {
            (part.rank, matrix.apply(self.lanes.coset(number).member(part.held.start as u64)) ^ offset)
        };
        Some(cosets(shape, axis, &space, self.lanes.parts.iter().enumerate().map(first)))
    }

    /// Gives each group of loads, which differ only in their leaf, a node for their position and one for
    /// the elements there.
    fn ask(&self, graph: &mut Graph, groups: &[Vec<Term>]) {
        let Graph { terms, nodes, .. } = graph;
        let reader = nodes[self.id].clone();
        let own = reader.axes.iter().map(|axis| axis.var).collect_vec();
        let mut done = FxHashMap::default();
        for term in terms.subterms(&reader.leaves) {
            let Some(group) =
                groups.iter().find(|group| group.contains(&term)).filter(|_| !done.contains_key(&term))
            else {
                let rebuilt =
                    done.get(&term).copied().unwrap_or_else(|| terms.rebuild(term, |arg| done[&arg]));
                done.insert(term, rebuilt);
                continue;
            };
            let load = Load::of(terms, term).expect("it is a load");
            let index = load.index.iter().map(|coord| done[coord]).collect_vec();
            let (source, asks) = (&nodes[load.source], terms.and(reader.exists(), done[&load.guard]));
            let leaves = vec![position(terms, asks, &index, &source.shape)];
            let (name, kind) =
                (source.name.clone(), Kind::Requested { index: nodes.len(), source: load.source });
            nodes.push(Node::new(
                terms,
                "positions".into(),
                reader.axes.clone(),
                leaves,
                Kind::Array(Sink::Keep, None),
            ));
            for &term in group {
                let leaf = Load::of(terms, term).expect("it is a load").leaf;
                let source = Source::Stage { stage: nodes.len(), leaf };
                done.insert(term, terms.load(source, terms.ty(term), Term::TRUE, &own));
            }
            nodes.push(Node::new(terms, name, reader.axes.clone(), Vec::new(), kind));
        }
        nodes[self.id].leaves = reader.leaves.iter().map(|leaf| done[leaf]).collect();
    }
}

/// The row-major position of an index where a condition holds, and otherwise -1.
pub fn position(terms: &mut term::Terms, condition: Term, index: &[Term], shape: &[usize]) -> Term {
    let (flat, none) = (terms.flatten(index, shape), terms.constant(Ty::I64, u64::MAX));
    terms.select(condition, flat, none)
}
