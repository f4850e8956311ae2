//! A computation on a DDA of its own.

use dda::Scalar;
use itertools::Itertools;

use super::expr::{Scope, selection};
use super::graph::{Graph, Length};
use super::values::{Arithmetic, Array, Type, array_type};
use super::{Dice, layered, unlayered};

pub struct Computation {
    pub items: Vec<String>,
    /// Under the computation's name.
    pub result: Array,
    /// The name of an embedding of its DDA.
    pub embedding: Option<String>,
}

/// What a computation is given.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    pub input: &'a Array,
    /// Something that it may read anywhere.
    pub side: Option<&'a Array>,
    pub arithmetic: Arithmetic,
    /// About how many points it may have.
    pub budget: usize,
}

impl Computation {
    pub fn random(dice: &Dice, name: &str, given: &Parameters) -> Computation {
        let (dice, Parameters { input, side, arithmetic, budget }) = (&dice.part(), *given);
        let (sizes, lens) = lengths(dice, &input.shape);
        let filled = usize::from(input.len() > 0);
        let mut graph = match dice.weighted(&[
            14,
            3 * filled,
            2 * filled * usize::from(lens.len() == 1 && input.len() < 1000),
            2 * filled,
        ]) {
            0 => layered::graph(dice, name, &lens, budget),
            1 => unlayered::table(dice, &lens, budget),
            2 => unlayered::irregular(dice, name, &lens[0]),
            _ => unlayered::passes(dice, &lens, budget),
        };
        let mut counters = (0..graph.output_shape.len()).map(|axis| format!("j{axis}")).collect_vec();
        select_output(dice, &mut graph, &mut counters);
        let spelled = graph.spell(dice);

        let ty = if arithmetic != Arithmetic::Rounded && dice.one_in(5) {
            Type::random(dice)
        } else {
            input.ty.clone()
        };
        let bound = [(Scalar::is_integer as fn(_) -> _, "integer"), (Scalar::is_float, "float")];
        let bound = bound.into_iter().find(|(admits, _)| input.ty.is(admits)).filter(|_| dice.one_in(2));
        let xs = Array { name: "xs".into(), ..input.clone() };
        let ws = side.map(|side| Array { name: "ws".into(), ..side.clone() });
        let mut scope = Scope::new(arithmetic);
        scope.generic = bound.map(|_| input.ty.clone());
        scope.arrays = ws.iter().chain([&xs]).cloned().collect();
        let at_output = Scope { indices: counters.clone(), ..scope.clone() };
        scope.indices = graph.axes.iter().rev().map(ToString::to_string).collect();

        let held = &ty.of_points(dice);
        let first = scope.convert(&dice.part(), &xs.at(&graph.input), &xs.ty, held);
        let first = adorned(dice, &scope, held, first, 6);
        let value = value(dice, &scope, held, &graph, &spelled.branches);
        let output = at_output.convert(&dice.part(), &format!("at({})", spelled.output), held, &ty);
        let output = adorned(dice, &at_output, &ty, output, 8);
        let output = comprehension(&output, &counters, &graph.output_shape);

        let dda = format!("{}({sizes})", name.to_uppercase());
        let generics = bound
            .map(|(_, bound)| format!("T: {bound}"))
            .into_iter()
            .chain(Some(sizes.clone()).filter(|sizes| !sizes.is_empty()))
            .join(", ");
        let generics = if generics.is_empty() { generics } else { format!("<{generics}>") };
        let texts = lens.iter().map(|len| &len.text).collect_vec();
        let ws =
            ws.map(|ws| format!(", ws: {}", array_type(scope.name(&ws.ty), &ws.shape))).unwrap_or_default();
        let (xs, result) =
            (array_type(scope.name(&xs.ty), &texts), array_type(scope.name(&ty), &graph.output_shape));
        let mut items = graph.items.clone();
        items.push(format!("dda {dda} {{ {} }}", spelled.clauses));
        items.push(format!(
            "compute {name}{generics}(xs: {xs}{ws}) -> {result} on {dda} {{ input {first}; {value} output {output}; }}"
        ));
        let embedding = dice.one_in(5).then(|| {
            let (body, sta) = graph.embedding(dice);
            items.extend(sta.into_iter().chain([format!("embed {name}_placed({sizes}): {dda} {body}")]));
            format!("{name}_placed")
        });
        Computation { items, result: Array { name: name.into(), ty, shape: graph.output_shape }, embedding }
    }
}

pub fn comprehension(element: &str, counters: &[String], shape: &[usize]) -> String {
    let ranges = counters.iter().zip(shape).map(|(counter, len)| format!("{counter} in 0..{len}")).join(", ");
    if shape.is_empty() { element.into() } else { format!("[{element} for {ranges}]") }
}

/// The names of the sizes, and each length in terms of them.
fn lengths(dice: &Dice, shape: &[usize]) -> (String, Vec<Length>) {
    let dice = &dice.part();
    let length = |(&count, name): (&usize, &'static str)| match dice.below(3) {
        0 => (None, Length { count, text: count.to_string() }),
        1 if count.is_power_of_two() => (Some(name), Length { count, text: format!("2**{name}") }),
        _ => (Some(name), Length { count, text: name.into() }),
    };
    let (sizes, lens): (Vec<_>, _) = shape.iter().zip(["n", "m", "l"]).map(length).unzip();
    (sizes.into_iter().flatten().join(", "), lens)
}

/// Keeps only some of the output's last axis, or a single place of it.
fn select_output(dice: &Dice, graph: &mut Graph, counters: &mut Vec<String>) {
    let dice = &dice.part();
    let (Some(len), Some(counter)) = (graph.output_shape.pop(), counters.pop()) else { return };
    let place = if len > 0 && dice.one_in(if len == 1 { 2 } else { 12 }) {
        dice.below(len).to_string()
    } else {
        let (place, len) = selection(dice, &counter, len);
        graph.output_shape.push(len);
        counters.push(counter.clone());
        if place == counter { place } else { format!("({place})") }
    };
    graph.output.iter_mut().for_each(|coordinate| *coordinate = coordinate.replace(&counter, &place));
}

/// `plain`, or one time in `odds` something computed from it.
fn adorned(dice: &Dice, scope: &Scope, ty: &Type, plain: String, odds: usize) -> String {
    let dice = &dice.part();
    if !dice.one_in(odds) {
        return plain;
    }
    let other = scope.with(&plain, ty).value(dice, ty, 2);
    if dice.one_in(2) { scope.combine(dice, ty, &plain, &other) } else { other }
}

/// The `value` clause, after the `let`s that it needs.
fn value(dice: &Dice, scope: &Scope, ty: &Type, graph: &Graph, branches: &[String]) -> String {
    let dice = &dice.part();
    let fallback = scope.constant(dice, ty);
    if let Some(fan) = graph.fan {
        let mut inner = scope.clone();
        inner.indices.push("k".into());
        let next = scope.combine(dice, ty, "all", &adorned(dice, &inner, ty, "recv(k)".into(), 2));
        return format!(
            "value fold all = {fallback} for k in 0..{fan} {{ if has(k) {{ {next} }} else {{ all }} }};"
        );
    }
    let names = (0..branches.len()).map(|branch| format!("r{branch}")).collect_vec();
    let lets = graph.requests.iter().zip(branches).zip(&names).map(|((request, b), name)| {
        let otherwise = if name == "r0" || dice.one_in(3) { &fallback } else { "r0" };
        match request.guards.is_empty() {
            true => format!("let {name} = recv({b});"),
            false => format!("let {name} = if has({b}) {{ recv({b}) }} else {{ {otherwise} }};"),
        }
    });
    let lets = lets.collect_vec().join(" ");
    let mut scope = scope.clone();
    scope.values = names.iter().map(|name| (name.clone(), ty.clone())).collect();
    let joined = || {
        names
            .iter()
            .cloned()
            .reduce(|all, name| scope.combine(dice, ty, &all, &name))
            .expect("there is a request")
    };
    let low = graph.low.as_ref().filter(|_| scope.may_order(ty) && names.len() > 1);
    let steered = usize::from(
        scope.arithmetic != Arithmetic::Rounded
            && names.len() > 1
            && graph.requests.iter().all(|request| request.guards.is_empty()),
    );
    let value = match (dice.weighted(&[5, 14 * low.iter().len(), 2, 1, steered]), low) {
        (1, Some(low)) => comparator(dice, &scope, low, &branches[1]),
        (2, _) => scope.value(dice, ty, 3),
        (3, _) => {
            let other = low.map_or_else(joined, |low| comparator(dice, &scope, low, &branches[1]));
            format!("if {} {{ {} }} else {{ {other} }}", scope.condition(dice, 1), scope.value(dice, ty, 2))
        }
        (4, _) => {
            format!("recv(if {} {{ {} }} else {{ {} }})", scope.condition(dice, 1), branches[0], branches[1])
        }
        _ => adorned(dice, &scope, ty, joined(), 3),
    };
    format!("{lets} value {value};")
}

fn comparator(dice: &Dice, scope: &Scope, low: &str, second: &str) -> String {
    let dice = &dice.part();
    let low = match dice.weighted(&[4, 2, 1]) {
        0 => low.into(),
        1 => format!("({low} == (bit({}, {}) == 0))", dice.below(6), scope.indices[0]),
        _ => format!("({low} != {})", Scope { values: Vec::new(), ..scope.clone() }.condition(dice, 1)),
    };
    let single = scope.values[0].1.is(|_| true);
    let compare = match dice.below(5) {
        1 => format!("if before(r0, r1) == {low} {{ r0 }} else {{ r1 }}"),
        2 => {
            format!("if {low} {{ rev(max(rev(r1), rev(r0))) }} else if before(r1, r0) {{ r0 }} else {{ r1 }}")
        }
        3 if single => format!("if (r0 <= r1) == {low} {{ r0 }} else {{ r1 }}"),
        _ => format!("if {low} {{ min(r0, r1) }} else {{ max(r0, r1) }}"),
    };
    format!("if !has({second}) {{ r0 }} else {{ {compare} }}")
}
