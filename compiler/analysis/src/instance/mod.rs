//! The instance: a computation with its sizes and types fixed, its functions inlined and its constants
//! folded, as a list of stages whose values are terms.
//!
//! It is made by running the typed program on symbolic values. An array is a formula in an index, so
//! the work follows the length of the source and not that of the data.

mod arithmetic;
mod array;
mod builtin;
mod call;
mod dda;
mod domain;
mod expr;
mod fault;
mod loops;
mod placement;
mod print;
mod sharing;
pub mod symbolic;
mod value;

pub(crate) use array::choose;
pub use dda::{Coord, OnDda};
pub use fault::{POINT_BITS, Sites};
pub use placement::Placement;
pub(crate) use print::show_axes;
pub use value::part_type;

use dda_abi::Scalar;
use dda_interp::{Arg, Call, Interp};
use dda_lang::hir::{ConstId, Program};
use dda_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::logic::Prover;
use crate::term::{Source, Term, Terms};
use fault::Fault;
use value::Sym;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The most elements in an array, and the most lanes in a step.
pub const MOST_LANES: usize = 1 << 40;

pub struct Instance {
    pub terms: Terms,
    /// The element type and the shape of each of the caller's tensors.
    pub inputs: Vec<(Scalar, Vec<usize>)>,
    pub outputs: Vec<(Scalar, Vec<usize>)>,
    /// Each reads only those before it.
    pub stages: Vec<Stage>,
    pub sites: Sites,
    /// The name of the computation.
    pub span: Span,
}

pub enum Stage {
    Array(Array),
    Dda(Box<OnDda>),
}

/// Leaves, each a term in the axes.
#[derive(Clone)]
pub struct Array {
    pub axes: Vec<Axis>,
    pub leaves: Vec<Term>,
    pub sink: Sink,
}

/// A variable that runs over `0..len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub var: Term,
    pub len: usize,
}

/// What becomes of an array's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    /// They are kept for as long as something reads them.
    Keep,
    /// They are results: for each leaf, an output tensor, and 1 if it gets the imaginary parts.
    Output(Vec<(usize, usize)>),
    /// The one leaf is a fault word, and ends the run with an error if it is not 0.
    Raise,
}

impl Instance {
    pub fn new(interp: &Interp, program: &Program, call: &Call) -> Result<Instance> {
        let span = program[call.compute].header.span;
        let mut builder = Builder::new(interp, program);
        let mut inputs = Vec::new();
        let mut args = Vec::new();
        for arg in &call.args {
            args.push(match arg {
                Arg::Fn(callee) => Sym::Fn(callee.clone()),
                Arg::Data { layout, batched } => {
                    let layout = layout.batched(if *batched { &call.batch } else { &[] });
                    let first = inputs.len();
                    inputs.extend(layout.components());
                    let value = builder.stored(&layout, &mut |terms, component, part, ty, index| {
                        terms.load(Source::Input { tensor: first + component, part }, ty, Term::TRUE, index)
                    });
                    builder.check_enums(&value, &layout)?;
                    value
                }
            });
        }
        let outputs = call.output().components();
        inputs
            .iter()
            .chain(&outputs)
            .try_for_each(|(_, shape)| check_lanes(shape.iter().copied(), span).map(drop))?;
        let result = builder.run(call, args, span)?;
        builder.output(&result);
        builder.raise_faults();
        let Builder { terms, stages, sites, .. } = builder;
        Ok(Instance { terms, inputs, outputs, stages, sites, span })
    }
}

/// The product of some lengths, if it is within the limit.
pub(crate) fn check_lanes(lens: impl IntoIterator<Item = usize>, span: Span) -> Result<usize> {
    let count = lens.into_iter().fold(1, usize::saturating_mul);
    if count > MOST_LANES {
        return Err(limit("an array has more than 2^40 elements", span));
    }
    Ok(count)
}

pub(crate) fn limit(title: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::new("limit", title).label(span, "past a limit of the compiler")
}

/// The state of the symbolic run.
struct Builder<'p> {
    interp: &'p Interp<'p>,
    program: &'p Program,
    terms: Terms,
    prover: Prover,
    stages: Vec<Stage>,
    sites: Sites,
    constants: FxHashMap<ConstId, Sym>,
    /// The indices of the comprehensions and batches that enclose the expression at hand.
    scope: Vec<Axis>,
    /// The condition under which that expression is evaluated.
    path: Term,
    /// The errors that it, and those before it, can raise.
    faults: Vec<Fault>,
    /// The point whose value it is part of: which DDA's names it takes, and its number.
    point: Option<(usize, Term)>,
    /// Whether it is in a point or a loop, where a fault may not leave an index free.
    enclosed: bool,
    /// The product of the turns that the loops round it are sure to take.
    turns: i64,
    /// How many expressions have been evaluated.
    work: usize,
    /// Whether the outermost loop round it is being tried as a kept one, and could be written out instead.
    on_trial: bool,
}

impl<'p> Builder<'p> {
    fn new(interp: &'p Interp<'p>, program: &'p Program) -> Self {
        Builder {
            interp,
            program,
            terms: Terms::default(),
            prover: Prover::default(),
            stages: Vec::new(),
            sites: Sites::default(),
            constants: FxHashMap::default(),
            scope: Vec::new(),
            path: Term::TRUE,
            faults: Vec::new(),
            point: None,
            enclosed: false,
            turns: 1,
            on_trial: false,
            work: 0,
        }
    }
}
