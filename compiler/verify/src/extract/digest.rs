//! What is asked of a term each time that it is evaluated, worked out once and kept together.

use dda_analysis::term::{Op, Term, Terms};
use dda_scalar::{BinOp, Ty};

#[derive(Clone, Copy, Default)]
pub struct Digest {
    pub binary: Option<Binary>,
    /// Whether a frame may ask for it again.
    pub is_shared: bool,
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

/// By term, for those within `roots`.
pub fn digests(terms: &Terms, roots: &[Term]) -> Vec<Digest> {
    let (all, mut digests) = (terms.subterms(roots), vec![Digest::default(); terms.count()]);
    let mut is_used = vec![false; terms.count()];
    for term in all.iter().flat_map(|&term| &terms.node(term).args).chain(roots) {
        digests[term.index()].is_shared = std::mem::replace(&mut is_used[term.index()], true);
    }
    for term in all {
        let node = terms.node(term);
        let (Op::Binary(op), &[a, b]) = (node.op, &node.args[..]) else { continue };
        let is_swapped = matches!(op, BinOp::And | BinOp::Or) && terms.reads_data(a);
        let operands = if is_swapped { [b, a] } else { [a, b] };
        digests[term.index()].binary = Some(Binary { op, ty: terms.ty(a), operands, is_swapped });
    }
    digests
}
