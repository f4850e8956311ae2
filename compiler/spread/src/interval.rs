//! Intervals that hold some terms while one variable keeps to a part of its range.

use dda_analysis::gf2::odd;
use dda_analysis::term::{Op, Range, Term, Terms};
use dda_scalar::{BinOp, UnOp};
use itertools::Itertools;

/// Evaluates the same terms for one part after another.
pub struct Intervals {
    /// The variable, then what does not change with it, then what does.
    values: Vec<Range>,
    steps: Vec<Step>,
    roots: Vec<usize>,
}

/// An operation, with the places of its operands and its result among the values.
struct Step {
    op: Op,
    bits: u32,
    args: Vec<usize>,
    result: usize,
    /// What the type can hold, and what the term can for the whole range of the variable.
    representable: Range,
    whole: Range,
}

impl Intervals {
    pub fn new(terms: &Terms, variable: Term, roots: &[Term]) -> Intervals {
        let followed = |term: Term| {
            let node = terms.node(term);
            matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Parity(_))
                && terms.free(term).contains(&variable)
                && node.args.iter().chain([&term]).all(|&part| !terms.ty(part).is_float())
        };
        let order = terms.order(roots, |term| !followed(term));
        let operands = order.iter().flat_map(|&term| &terms.node(term).args);
        let all = [variable].iter().chain(operands).chain(roots).copied().unique().collect_vec();
        let places: rustc_hash::FxHashMap<Term, usize> = all.iter().copied().zip(0..).collect();
        let step = |&term: &Term| {
            let node = terms.node(term);
            let (args, result) = (node.args.iter().map(|arg| places[arg]).collect(), places[&term]);
            let (representable, whole) = (Range::of(node.ty), terms.range(term));
            Step { op: node.op, bits: node.ty.bits(), args, result, representable, whole }
        };
        Intervals {
            values: all.iter().map(|&term| terms.range(term)).collect(),
            steps: order.iter().map(step).collect(),
            roots: roots.iter().map(|root| places[root]).collect(),
        }
    }

    pub fn set(&mut self, variable: Range) {
        self.values[0] = variable;
        for step in &self.steps {
            let found = step.apply(&self.values).filter(|range| range.within(step.representable));
            let narrowed = found.map(|Range { min, max }| Range {
                min: min.max(step.whole.min),
                max: max.min(step.whole.max),
            });
            self.values[step.result] = narrowed.filter(|range| range.min <= range.max).unwrap_or(step.whole);
        }
    }

    pub fn root(&self, which: usize) -> Range {
        self.values[self.roots[which]]
    }
}

impl Step {
    fn apply(&self, values: &[Range]) -> Option<Range> {
        let arg = |i: usize| values[self.args[i]];
        let constant = |i: usize| Some(arg(i).min).filter(|&min| min == arg(i).max);
        let Range { min, max } = arg(0);
        match self.op {
            Op::Select => Some(constant(0).map_or(arg(1).hull(arg(2)), |holds| arg(2 - holds as usize))),
            Op::Parity(mask)
                if min >= 0 && mask.trailing_zeros() >= i128::BITS - (min ^ max).leading_zeros() =>
            {
                Some(Range::only(odd(mask & min as u64).into()))
            }
            Op::Unary(UnOp::Cast(_)) => Some(arg(0)),
            Op::Unary(UnOp::Neg) => Some(Range { min: -max, max: -min }),
            Op::Unary(UnOp::Not) => {
                let ones = if self.representable.min < 0 { -1 } else { self.representable.max };
                Some(Range { min: ones - max, max: ones - min })
            }
            Op::Binary(op) => match (op, constant(1)) {
                (BinOp::And | BinOp::Or | BinOp::Xor, Some(bits)) if min >= 0 => {
                    Some(bitwise(op, arg(0), bits))
                }
                (BinOp::Rem, Some(by @ 1..)) if min.div_euclid(by) == max.div_euclid(by) => {
                    Some(Range { min: min.rem_euclid(by), max: max.rem_euclid(by) })
                }
                _ => Range::exact(op, arg(0), arg(1), self.bits),
            },
            _ => None,
        }
    }
}

/// The least interval that holds `x op bits`. It is found for each aligned block of the naturals in `range`.
fn bitwise(op: BinOp, range: Range, bits: i128) -> Range {
    let (mut start, mut hull) = (range.min, None::<Range>);
    loop {
        let free = (1 << start.trailing_zeros().min((range.max - start + 1).ilog2())) - 1;
        let block = match op {
            BinOp::And => Range { min: start & bits, max: (start | free) & bits },
            BinOp::Or => Range { min: start | bits, max: start | free | bits },
            _ => Range { min: (start ^ bits) & !free, max: (start ^ bits) | free },
        };
        let all = hull.map_or(block, |hull| hull.hull(block));
        (start, hull) = (start + free + 1, Some(all));
        if start > range.max {
            return all;
        }
    }
}
