//! Lists, lane by lane, what a step does within a row that is short enough for one block.
//!
//! A lane's *signature* is the outcome of each condition that does not depend on data, and which of its
//! reads are of the same lane. A step has few signatures, so whether a lane keeps its value or is one end of
//! a comparator is decided once for each.

use dda_scalar::Ty;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::exchange::{Comparator, MOST_LEAVES};
use super::{Class, Scheduler};
use crate::term::{Evaluator, Op, Source, StepId, Term, Terms};

/// The most lanes in a row, and the most steps of a network on such rows.
pub(super) const MOST_LANES: usize = 1 << 13;
const MOST_STEPS: usize = 160;

/// A step is shifted if its lanes read at no more than so many distances.
const FEW_OFFSETS: usize = 9;

/// A step whose lanes read one other step, within their own row of the batch.
#[derive(Clone)]
pub struct Row {
    pub shifted: bool,
    /// If it is nothing but comparators, the lanes that get the lesser and the greater key of each.
    pub pairs: Option<Vec<[u16; 2]>>,
}

/// A read of the step before: the bits that it flips in the lane, or its position in the row.
#[derive(Clone, Copy)]
enum Read {
    Flip(u64),
    At(Term),
}

#[derive(Clone, Copy)]
enum Role {
    Keeps,
    Compares(Comparator),
}

impl Scheduler {
    /// Whether a step, one of so many, is a layer of comparators that can share a kernel with the others.
    pub(super) fn is_network_layer(&mut self, id: StepId, steps: usize) -> bool {
        if steps <= MOST_STEPS && matches!(self.schedule.step(id).class, Class::General(_)) {
            self.schedule.steps[id.0].row = self.row(id);
        }
        self.schedule.step(id).row.as_ref().is_some_and(|row| row.pairs.is_some())
    }

    /// Lists the other steps of each DDA that has a step listed.
    pub(super) fn list_rows(&mut self) {
        let dda = |scheduler: &Self, id| scheduler.schedule.step(id).points.as_ref().map(|points| points.dda);
        let (listed, rest): (Vec<_>, Vec<_>) =
            self.schedule.order.iter().partition(|&&id| self.schedule.step(id).row.is_some());
        let ddas: FxHashSet<_> = listed.into_iter().map(|id| dda(self, id)).collect();
        for id in rest {
            if ddas.contains(&dda(self, id)) {
                self.schedule.steps[id.0].row = self.row(id);
            }
        }
    }

    fn row(&mut self, id: StepId) -> Option<Row> {
        let step = self.schedule.step(id).clone();
        let points = step.points.as_ref().filter(|_| step.live.is_none())?;
        let axes = &step.axes[points.batch.len()..];
        let lens = axes.iter().map(|axis| axis.len).collect_vec();
        let len = Some(lens.iter().product::<usize>()).filter(|&len| len <= self.fit.most_row)?;
        let [source] = self.schedule.sources(&step)[..] else { return None };
        let before = self.schedule.step(source);
        if before.sweep.is_some() || before.shape() != step.shape() {
            return None;
        }
        // A copy is a layer of no comparators, but only of what can be a key.
        let holds_keys = before.leaves.len() == step.leaves.len()
            && step.leaves.len() <= MOST_LEAVES
            && step.leaves.iter().all(|&leaf| self.schedule.terms.ty(leaf) != Ty::Bool);

        let terms = &mut self.schedule.terms;
        let is_read = |terms: &Terms, term| {
            matches!(terms.node(term).op, Op::Load(Source::Step { .. }) | Op::Lane(Source::Step { .. }, _))
        };
        let data = terms.order(&step.leaves, |term| !terms.reads_data(term));
        let (loads, others): (Vec<Term>, Vec<Term>) =
            data.into_iter().partition(|&term| is_read(terms, term));
        let operands = others.iter().flat_map(|&term| &terms.node(term).args).copied();
        let conditions = operands.filter(|&term| !terms.reads_data(term) && terms.ty(term) == Ty::Bool);
        let conditions = conditions.unique().collect_vec();
        let mut roots = [&conditions[..], &[points.exists]].concat();
        let mut reads = Vec::new();
        for &load in &loads {
            let node = terms.node(load).clone();
            reads.push(match node.op {
                Op::Lane(_, mask) => (Term::TRUE, Read::Flip(mask)),
                _ => {
                    let position = terms.flatten(node.args[1..].strip_prefix(&points.batch[..])?, &lens);
                    roots.extend([node.args[0], position]);
                    (node.args[0], Read::At(position))
                }
            });
        }
        if roots.iter().flat_map(|&root| terms.free(root)).any(|var| axes.iter().all(|axis| axis.var != *var))
        {
            return None;
        }

        // For each lane that is a point, its signature's number, and the lanes that it reads.
        let mut lanes = Vec::new();
        let mut signatures: FxHashMap<Vec<u64>, usize> = FxHashMap::default();
        let mut offsets = FxHashSet::default();
        let mut values = Evaluator::new(terms, &roots);
        for lane in 0..len {
            axes.iter().rfold(lane, |rest, axis| {
                values.set(axis.var, (rest % axis.len) as i64);
                rest / axis.len
            });
            values.run()?;
            if values.bits(points.exists) == 0 {
                continue;
            }
            let mut read = vec![lane as u64];
            let mut signature = conditions.iter().map(|&term| values.bits(term)).collect_vec();
            for &(guard, place) in &reads {
                let other = match place {
                    Read::Flip(mask) => lane as u64 ^ mask,
                    Read::At(position) if guard == Term::TRUE || values.bits(guard) == 1 => {
                        values.bits(position)
                    }
                    Read::At(_) => lane as u64,
                };
                offsets.insert(other.wrapping_sub(lane as u64));
                let number = read.iter().position(|&known| known == other).unwrap_or(read.len());
                read.extend((number == read.len()).then_some(other));
                signature.push(number as u64);
            }
            let count = signatures.len();
            lanes.push((*signatures.entry(signature).or_insert(count), read));
        }

        let signatures = signatures.into_iter().sorted_by_key(|&(_, number)| number);
        let roles =
            signatures.map(|(signature, _)| role(terms, &step.leaves, &conditions, &loads, &signature));
        let roles: Option<Vec<Role>> = roles.collect();
        let pairs = roles.filter(|_| holds_keys).and_then(|roles| pairs(&roles, &lanes));
        Some(Row { shifted: offsets.len() <= FEW_OFFSETS, pairs })
    }
}

/// What the lanes of a signature do, if that is to keep their value or to compare it.
fn role(
    terms: &mut Terms,
    leaves: &[Term],
    conditions: &[Term],
    loads: &[Term],
    signature: &[u64],
) -> Option<Role> {
    let mut done = FxHashMap::default();
    for (&term, &value) in conditions.iter().chain(loads).zip(signature) {
        let (op, ty) = (terms.node(term).op, terms.ty(term));
        let fixed = match op {
            Op::Load(source @ Source::Step { .. }) | Op::Lane(source, _) => terms.lane(source, ty, value),
            _ => terms.constant(ty, value),
        };
        done.insert(term, fixed);
    }
    for term in terms.order(leaves, |term| done.contains_key(&term) || !terms.reads_data(term)) {
        let rebuilt = terms.rebuild(term, |arg| done.get(&arg).copied().unwrap_or(arg));
        done.insert(term, rebuilt);
    }
    let leaves: Vec<Term> = leaves.iter().map(|leaf| done.get(leaf).copied()).collect::<Option<_>>()?;
    let own = |(i, &term)| matches!(terms.node(term).op, Op::Lane(Source::Step { leaf, .. }, 0) if leaf == i);
    if leaves.iter().enumerate().all(own) {
        return Some(Role::Keeps);
    }
    (leaves.len() <= MOST_LEAVES).then(|| Comparator::of(terms, &leaves))?.map(Role::Compares)
}

/// The comparators, if each lane that compares is met by its partner.
fn pairs(roles: &[Role], lanes: &[(usize, Vec<u64>)]) -> Option<Vec<[u16; 2]>> {
    let (mut by_lesser, mut by_greater) = (Vec::new(), Vec::new());
    for (signature, read) in lanes {
        match roles[*signature] {
            Role::Keeps => {}
            Role::Compares(Comparator { greater: false, other }) => {
                by_lesser.push([read[0], read[other as usize]])
            }
            Role::Compares(Comparator { greater: true, other }) => {
                by_greater.push([read[other as usize], read[0]])
            }
        }
    }
    by_greater.sort_unstable();
    (by_lesser == by_greater).then(|| by_lesser.iter().map(|pair| pair.map(|lane| lane as u16)).collect())
}
