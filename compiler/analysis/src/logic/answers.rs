//! Remembers answers. Each turn of a pipeline's loop asks the same questions, about variables of its own.

use std::any::Any;

use dda_scalar::Ty;
use rustc_hash::FxHashMap;

use super::Prover;
use super::blast::is_atom;
use crate::term::{Op, Range, Term, Terms};

/// To recognise a larger question would cost more than it saves.
const MOST_TERMS: usize = 256;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Asked {
    Decide,
    Values(usize),
    Range,
    Affine,
    FixedBits,
}

#[derive(Default)]
pub(super) struct Answers {
    /// A number for each.
    shapes: FxHashMap<Shape, usize>,
    known: FxHashMap<(Asked, Vec<usize>), Box<dyn Any>>,
}

/// All that the prover sees of a term. Unknowns are told apart only by the order in which a question has them.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    form: Form,
    ty: Ty,
    range: Range,
}

#[derive(PartialEq, Eq, Hash)]
enum Form {
    Unknown { number: usize, is_variable: bool },
    Applied(Op, Vec<usize>),
}

/// What has been met in one question.
#[derive(Default)]
struct Walk {
    shapes: FxHashMap<Term, usize>,
    entered: usize,
    unknowns: usize,
}

impl Prover {
    /// What `ask` says of `roots`, or once said of terms like them. So an answer must not name a term.
    pub(super) fn recall<T: Clone + 'static>(
        &mut self,
        asked: Asked,
        terms: &Terms,
        roots: &[Term],
        ask: impl FnOnce(&mut Prover) -> T,
    ) -> T {
        let mut walk = Walk::default();
        let shapes = roots.iter().map(|&root| self.answers.shape(terms, root, &mut walk)).collect();
        let Some(shapes) = shapes else { return ask(self) };
        let key = (asked, shapes);
        if let Some(answer) = self.answers.known.get(&key).and_then(|answer| answer.downcast_ref::<T>()) {
            return answer.clone();
        }
        let answer = ask(self);
        self.answers.known.insert(key, Box::new(answer.clone()));
        answer
    }
}

impl Answers {
    fn shape(&mut self, terms: &Terms, term: Term, walk: &mut Walk) -> Option<usize> {
        if let Some(&shape) = walk.shapes.get(&term) {
            return Some(shape);
        }
        walk.entered = Some(walk.entered + 1).filter(|&entered| entered <= MOST_TERMS)?;
        let node = terms.node(term);
        let form = if is_atom(terms, term) {
            walk.unknowns += 1;
            Form::Unknown { number: walk.unknowns, is_variable: matches!(node.op, Op::Var(_)) }
        } else {
            let args = node.args.iter().map(|&arg| self.shape(terms, arg, walk));
            Form::Applied(node.op, args.collect::<Option<_>>()?)
        };
        let next = self.shapes.len();
        let shape = *self.shapes.entry(Shape { form, ty: node.ty, range: terms.range(term) }).or_insert(next);
        walk.shapes.insert(term, shape);
        Some(shape)
    }
}
