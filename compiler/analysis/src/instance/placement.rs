//! A chosen embedding, as terms in its DDA's coordinates.

use dda_interp::Interp;
use dda_lang::hir::EmbedId;
use dda_scalar::BinOp;
use dda_syntax::Span;

use super::symbolic::Symbolic;
use super::{Instance, Result, Stage, limit};
use crate::term::Term;

/// Where and when an embedding puts a point.
#[derive(Clone)]
pub struct Placement {
    pub name: String,
    pub span: Span,
    /// The node's row-major position in a box that holds them all.
    pub node: Term,
    pub time: Term,
}

impl Instance {
    /// Applies an embedding to every use of its DDA.
    pub(crate) fn embed(&mut self, interp: &Interp, id: EmbedId) -> Result<()> {
        let embed = &interp.program()[id];
        let mut symbolic = Symbolic::new(interp);
        std::mem::swap(symbolic.terms(), &mut self.terms);
        for stage in &mut self.stages {
            let Stage::Dda(on) = stage else { continue };
            if on.dda != embed.dda {
                continue;
            }
            let args = interp.embedding(id, &interp.dda(on.dda, on.args.clone())?, &[])?.args().to_vec();
            let points = symbolic.points(&interp.program()[on.dda], &on.args);
            let (space, time) = symbolic.place((embed, &args), &points, &on.vars())?;

            let terms = symbolic.terms();
            let (mut offsets, mut lens) = (Vec::new(), Vec::new());
            for (i, &coord) in space.iter().enumerate() {
                let range = terms.range(coord);
                // Intervals can be far too wide, and the first coordinate has no need of one.
                offsets.push(if i == 0 {
                    coord
                } else {
                    terms.binary_with(BinOp::Sub, coord, range.min as i64)
                });
                lens.push(if i == 0 { 1 } else { range.count() });
            }
            if lens.iter().fold(1, |count: usize, &len| count.saturating_mul(len)) > super::MOST_LANES {
                return Err(limit(
                    "the nodes of this embedding span too much space to be numbered",
                    embed.space.span,
                ));
            }
            let node = terms.flatten(&offsets, &lens);
            on.placement =
                Some(Placement { name: embed.header.name.clone(), span: embed.header.span, node, time });
        }
        std::mem::swap(symbolic.terms(), &mut self.terms);
        Ok(())
    }
}
