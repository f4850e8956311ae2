//! What is asked of a term each time that it is evaluated, worked out once and kept together.

use dda_analysis::term::{Op, Term, Terms};
use dda_scalar::{BinOp, Ty};

#[derive(Clone, Copy, Default)]
pub struct Digest {
    pub form: Form,
    /// Whether a frame may ask for it again.
    pub is_shared: bool,
}

/// The commonest terms, with their operands.
#[derive(Clone, Copy, Default)]
pub enum Form {
    Binary(Binary),
    Select(Ty, [Term; 3]),
    #[default]
    Other,
}

#[derive(Clone, Copy)]
pub struct Binary {
    pub op: BinOp,
    /// The type of the operands.
    pub ty: Ty,
    /// In the order of evaluation. In "and" and "or", what reads no data goes first, so that points are not
    /// demanded for nothing.
    pub operands: [Term; 2],
    pub is_swapped: bool,
}

/// By term, for `all` that are within `roots`.
pub fn digests(terms: &Terms, roots: &[Term], all: &[Term]) -> Vec<Digest> {
    let mut digests = vec![Digest::default(); terms.count()];
    let mut is_used = vec![false; terms.count()];
    for term in all.iter().flat_map(|&term| &terms.node(term).args).chain(roots) {
        digests[term.index()].is_shared = std::mem::replace(&mut is_used[term.index()], true);
    }
    for &term in all {
        let node = terms.node(term);
        digests[term.index()].form = match (node.op, &node.args[..]) {
            (Op::Binary(op), &[a, b]) => {
                let is_swapped = matches!(op, BinOp::And | BinOp::Or) && terms.reads_data(a);
                let operands = if is_swapped { [b, a] } else { [a, b] };
                Form::Binary(Binary { op, ty: terms.ty(a), operands, is_swapped })
            }
            (Op::Select, &[condition, then, otherwise]) => {
                Form::Select(node.ty, [condition, then, otherwise])
            }
            _ => Form::Other,
        };
    }
    digests
}
