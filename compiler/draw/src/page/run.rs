//! A computation as data for `web/evaluate.js`: the instance's terms, each after those that it uses.
//!
//! Integers and the bits of floats go as strings, as a JavaScript number cannot hold 64 bits.

use dda_abi::Tensor;
use dda_analysis::Instance;
use dda_analysis::instance::{Axis, POINT_BITS, Sink, Stage, part_type};
use dda_analysis::term::{Op, Source, Term, Terms};
use dda_interp::{Arg, Call, Layout};
use dda_lang::hir::{Program, Type};
use dda_syntax::Diagnostic;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::Pattern;
use crate::values::leaf_types;

/// The most elements in an array that a page computes.
const MOST_ELEMENTS: usize = 1 << 16;

/// A computation whose instance runs the page's DDA once, with no batch.
pub struct Run<'a> {
    pub call: &'a Call,
    pub instance: &'a Instance,
    /// The data that the page starts with.
    pub inputs: &'a [Tensor],
    /// The layout of a point's value, if it is known.
    pub value: Option<&'a Layout>,
}

impl Run<'_> {
    pub(super) fn data(&self, program: &Program, pattern: &Pattern) -> Result<Json, Diagnostic> {
        let Instance { terms, stages, sites, span, .. } = self.instance;
        let roots = stages.iter().flat_map(|stage| match stage {
            Stage::Array(array) => {
                array.axes.iter().map(|axis| axis.var).chain(array.leaves.clone()).collect_vec()
            }
            Stage::Dda(on) => on.coords.iter().map(|coord| coord.var).chain(on.leaves.clone()).collect(),
        });
        let all = terms.subterms(&roots.collect_vec());
        let listing = Listing { terms, numbers: all.iter().copied().zip(0..).collect() };
        let lanes = |axes: &[Axis]| axes.iter().map(|axis| axis.len).product::<usize>();
        if stages
            .iter()
            .any(|stage| matches!(stage, Stage::Array(array) if lanes(&array.axes) > MOST_ELEMENTS))
        {
            let title = format!("a page cannot compute an array of more than {MOST_ELEMENTS} elements");
            return Err(Diagnostic::new("limit", title).label(*span, "makes one"));
        }
        let stages = stages.iter().map(|stage| match stage {
            Stage::Array(array) => json!({
                "variables": listing.of(array.axes.iter().map(|axis| axis.var)),
                "shape": array.axes.iter().map(|axis| axis.len).collect_vec(),
                "order": listing.order(&array.leaves),
                "leaves": listing.of(array.leaves.iter().copied()),
                "outputs": if let Sink::Output(columns) = &array.sink { &columns[..] } else { &[] },
                "raises": array.sink == Sink::Raise,
            }),
            Stage::Dda(on) => json!({
                "variables": listing.of(on.coords.iter().map(|coord| coord.var)),
                "points": pattern.points.iter().map(|point| point.iter().map(|&coord| coord as u64).join(",")).collect_vec(),
                "sequence": (0..pattern.points.len()).sorted_by_key(|&point| pattern.depths[point]).collect_vec(),
                "order": listing.order(&on.leaves),
                "leaves": listing.of(on.leaves.iter().copied()),
                "form": self.value.map(|layout| form(program, layout)),
            }),
        });
        let tables = all.iter().filter_map(|&term| match terms.node(term).op {
            Op::Load(Source::Table(id)) => {
                Some((id.to_string(), json!(terms.table(id).entries.iter().join(" "))))
            }
            _ => None,
        });
        Ok(json!({
            "terms": all.iter().map(|&term| listing.term(term)).collect_vec(),
            "tables": serde_json::Map::from_iter(tables),
            "stages": stages.collect_vec(),
            "faults": sites.titles().collect_vec(),
            "faultShift": POINT_BITS,
            "inputs": self.inputs(program),
            "outputs": components(program, "result", &self.call.result),
        }))
    }

    fn inputs(&self, program: &Program) -> Vec<Json> {
        let item = &program[self.call.compute];
        let params = item.signature.params.iter().zip(&self.call.args).filter_map(|(param, arg)| match arg {
            Arg::Data { layout, .. } => {
                Some(components(program, &item.header.locals[param.local.0].name, layout))
            }
            Arg::Fn(_) => None,
        });
        let with_data = |(mut input, tensor): (Json, &Tensor)| {
            let parts = tensor.bytes().chunks(part_type(tensor.scalar()).bytes());
            let mut bits =
                parts.map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            input["bits"] = bits.join(" ").into();
            input
        };
        params.flatten().zip(self.inputs).map(with_data).collect()
    }
}

/// The tensors that store a value.
fn components(program: &Program, name: &str, layout: &Layout) -> Vec<Json> {
    let (types, forms) = (leaf_types(layout), layout.components());
    let component = |(i, (ty, (scalar, shape))): (usize, (&&Type, &(_, Vec<usize>)))| {
        let leaf = Layout::Leaf((*ty).clone());
        json!({
            "name": if forms.len() > 1 { format!("{name}.{i}") } else { name.into() },
            "declared": leaf.batched(shape).display(program).to_string(),
            "type": part_type(*scalar).to_string(),
            "parts": if scalar.complex_part().is_some() { 2 } else { 1 },
            "shape": shape,
            "variants": form(program, &leaf).get("variants"),
        })
    };
    types.iter().zip(&forms).enumerate().map(component).collect()
}

/// How the leaves of a point make up its value.
fn form(program: &Program, layout: &Layout) -> Json {
    match layout {
        Layout::Tuple(fields) => {
            json!({ "fields": fields.iter().map(|field| form(program, field)).collect_vec() })
        }
        Layout::Array(element, len) => json!({ "element": form(program, element), "length": len }),
        Layout::Leaf(Type::Scalar(scalar)) => {
            json!({ "type": part_type(*scalar).to_string(), "parts": if scalar.complex_part().is_some() { 2 } else { 1 } })
        }
        Layout::Leaf(Type::Enum(id)) => {
            json!({ "type": "i64", "parts": 1, "variants": program[*id].variants })
        }
        Layout::Leaf(_) => json!({ "type": "i64", "parts": 1 }),
    }
}

struct Listing<'a> {
    terms: &'a Terms,
    numbers: FxHashMap<Term, usize>,
}

impl Listing<'_> {
    fn of(&self, terms: impl IntoIterator<Item = Term>) -> Vec<usize> {
        terms.into_iter().map(|term| self.numbers[&term]).collect()
    }

    /// What must be evaluated for `roots`, in order.
    fn order(&self, roots: &[Term]) -> Vec<usize> {
        self.of(self.terms.order(roots, |term| matches!(self.terms.node(term).op, Op::Var(_) | Op::Const(_))))
    }

    /// Its operation, its type, its arguments, and whatever else the operation needs.
    fn term(&self, term: Term) -> Json {
        let node = self.terms.node(term);
        let (op, detail) = match node.op {
            Op::Const(bits) => ("constant", json!(bits.to_string())),
            Op::Var(_) => ("variable", Json::Null),
            // The type that a conversion gives is the term's own.
            Op::Unary(op) => ("unary", json!(op.to_string().split('.').next())),
            Op::Binary(op) => ("binary", json!(op.to_string())),
            Op::Select => ("select", Json::Null),
            Op::Parity(mask) => ("parity", json!(mask.to_string())),
            Op::Load(Source::Input { tensor, part }) => ("input", json!([tensor, part])),
            Op::Load(Source::Table(id)) => ("table", json!(id)),
            Op::Load(Source::Stage { stage, leaf }) => ("stage", json!([stage, leaf])),
            Op::Recv(leaf) => ("recv", json!(leaf)),
            Op::Fold => ("fold", json!(self.of(self.terms.turn_order(term)))),
            Op::Pick(which) => ("pick", json!(which)),
            Op::Load(Source::Step { .. }) | Op::Lane(..) => unreachable!("an instance has no steps"),
        };
        json!([op, node.ty.to_string(), self.of(node.args.iter().copied()), detail])
    }
}
