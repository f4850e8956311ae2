//! Stages that follow one another: computations, calls of the library, and arrays in between.

use dda::Scalar;
use itertools::Itertools;

use super::Dice;
use super::computation::{Computation, Parameters, comprehension};
use super::expr::{Scope, selection};
use super::values::{Arithmetic, Array, Type};

/// The body of `main`, as it is written.
pub struct Pipeline {
    pub arithmetic: Arithmetic,
    /// About how many points a stage may have.
    pub budget: usize,
    /// The parameters and the `let`s. A stage works on the last.
    pub arrays: Vec<Array>,
    pub lets: Vec<String>,
    pub items: Vec<String>,
    pub embedding: Option<String>,
}

/// An expression, with its element's type and its shape.
type Stage = (String, Type, Vec<usize>);

impl Pipeline {
    pub fn add_stage(&mut self, dice: &Dice) {
        let (dice, last) = (&dice.part(), self.arrays.last().expect("there is a parameter").clone());
        let (value, ty, shape) = match dice.weighted(&[9, 3, 3, 2]) {
            _ if last.shape.is_empty() => self.map(dice, &self.arrays[0]),
            0 => self.computation(dice, &last),
            1 => self.map(dice, &last),
            2 => self.rearrangement(dice, &last),
            _ => self.library(dice, &last),
        };
        let name = format!("a{}", self.lets.len());
        self.lets.push(format!("let {name} = {value};"));
        self.arrays.push(Array { name, ty, shape });
    }

    fn scope(&self) -> Scope {
        Scope { arrays: self.arrays.clone(), ..Scope::new(self.arithmetic) }
    }

    fn computation(&mut self, dice: &Dice, array: &Array) -> Stage {
        let (dice, name) = (&dice.part(), format!("f{}", self.lets.len()));
        let (batch, own) =
            array.shape.split_at(array.shape.len() - dice.within(1..=array.shape.len().min(3)));
        let side = dice.one_in(4).then(|| dice.pick(&self.arrays));
        let input = &Array { shape: own.into(), ..array.clone() };
        let budget = self.budget / batch.iter().product::<usize>().max(1);
        let given = Parameters { input, side: side.as_ref(), arithmetic: self.arithmetic, budget };
        let Computation { items, result, embedding } = Computation::random(dice, &name, &given);
        self.items.extend(items);
        self.embedding = self.embedding.take().or(embedding);

        let call = |input: &str| {
            format!("{name}({})", [input].into_iter().chain(side.iter().map(|side| &*side.name)).join(", "))
        };
        let alike = usize::from(result.ty == array.ty && result.shape == own);
        let mut scope = self.scope();
        scope.values.extend(
            (array.len() > 0).then(|| (array.at(&vec!["0".into(); array.shape.len()]), array.ty.clone())),
        );
        let whole = &array.name;
        // The interpreter visits the side array at each call, and has only so much work to spend.
        let by_rows = batch.first().is_some_and(|rows| rows * side.as_ref().map_or(0, Array::len) <= 1 << 22);
        let value = match dice.weighted(&[6, 3 * usize::from(by_rows), 2 * alike, alike]) {
            0 => call(whole),
            1 => format!("[{} for row in 0..{}]", call(&format!("{whole}[row]")), batch[0]),
            2 => {
                let by_data = format!("(if {} {{ 1 }} else {{ 2 }})", scope.condition(dice, 1));
                format!(
                    "fold so_far = {whole} for turn in 0..{} {{ {} }}",
                    dice.pick(&["2", "0", "3", &by_data]),
                    call("so_far")
                )
            }
            _ => format!("if {} {{ {} }} else {{ {whole} }}", scope.condition(dice, 1), call(whole)),
        };
        (value, result.ty, [batch, &result.shape].concat())
    }

    /// Each element from a window round it, and from any other array.
    fn map(&self, dice: &Dice, array: &Array) -> Stage {
        let (dice, mut scope) = (&dice.part(), self.scope());
        let counters = counters(array);
        scope.indices = counters.iter().rev().cloned().collect();
        scope.values.push((array.at(&counters), array.ty.clone()));
        for _ in 0..dice.below(3) {
            let near = |(i, len): (&String, &usize)| match (dice.signed(2), dice.below(3)) {
                (0, _) => i.clone(),
                (offset, 0) => format!("clamp({i} + {offset}, 0, {len} - 1)"),
                (offset, 1) => format!("({i} + {offset}) % {len}"),
                (offset, _) => format!("mirror({i} + {offset}, {len})"),
            };
            scope.values.push((
                array.at(&counters.iter().zip(&array.shape).map(near).collect_vec()),
                array.ty.clone(),
            ));
        }
        let others = self.arrays.iter().filter(|other| array.shape.ends_with(&other.shape));
        scope.values.extend(
            others.map(|other| (other.at(&counters[counters.len() - other.shape.len()..]), other.ty.clone())),
        );
        let ty = if self.arithmetic != Arithmetic::Rounded && dice.one_in(3) {
            Type::random(dice)
        } else {
            array.ty.clone()
        };
        let own = scope.convert(&dice.part(), &scope.values[0].0, &array.ty, &ty);
        let other = scope.value(dice, &ty, 3);
        let element = if dice.one_in(2) { scope.combine(dice, &ty, &own, &other) } else { other };
        (comprehension(&element, &counters, &array.shape), ty, array.shape.clone())
    }

    fn rearrangement(&self, dice: &Dice, array: &Array) -> Stage {
        let dice = &dice.part();
        let (mut index, mut shape, name) = (counters(array), array.shape.clone(), &array.name);
        let (last, len) = (shape.len() - 1, shape[shape.len() - 1]);
        let (several, filled) = (last.min(1), array.len().min(1));
        let sums = usize::from(array.ty.is(Scalar::is_integer));
        match dice.weighted(&[
            3,
            3 * several,
            2 * several * filled,
            2 * usize::from(last < 2),
            1,
            filled,
            sums,
        ]) {
            0 => (index[last], shape[last]) = selection(dice, &index[last], len),
            1 => {
                index.swap(last - 1, last);
                shape.swap(last - 1, last);
            }
            2 => {
                let i = index[last - 1].clone();
                (index[last - 1], index[last]) = (format!("{i} / {len}"), format!("{i} % {len}"));
                shape[last - 1] *= shape.pop().expect("it has several axes");
            }
            3 => {
                let (piece, stride) = (dice.pick(&[2, 4, 3, 8, 16, 9]).min(len.max(1)), dice.one_in(3));
                let stride = if stride { 1 } else { piece };
                index[last] = format!("i{last} * {stride} + i{}", last + 1);
                shape[last] = (len + stride - piece) / stride;
                shape.push(piece);
            }
            4 => {
                let start = dice.below(shape[0] + 1);
                shape[0] = dice.within((shape[0] - start).min(1)..=shape[0] - start);
                return (format!("{name}[{start}..{}]", start + shape[0]), array.ty.clone(), shape);
            }
            5 => return (format!("{name}[{}]", dice.below(shape.remove(0))), array.ty.clone(), shape),
            _ => {
                shape.pop();
                let element = format!("sum({})", array.at(&index[..last]));
                return (comprehension(&element, &index, &shape), array.ty.clone(), shape);
            }
        }
        let counters = (0..shape.len()).map(|axis| format!("i{axis}")).collect_vec();
        (comprehension(&array.at(&index), &counters, &shape), array.ty.clone(), shape)
    }

    fn library(&mut self, dice: &Dice, array: &Array) -> Stage {
        let (dice, Array { name, ty, shape }) = (&dice.part(), array);
        let (&len, batch) = shape.split_last().expect("it has an axis");
        let (operator, k) = (format!("op{}", self.lets.len()), dice.within(1..=len.min(9)));
        let most_sorted = if dice.is_large() { 20_000 } else { 600 };
        let [exact, ordered, whole, filled] = [
            self.arithmetic != Arithmetic::Rounded,
            ty.is_ordered() && array.len() <= most_sorted,
            len.is_power_of_two(),
            len > 0,
        ]
        .map(usize::from);
        let complex = usize::from(ty.is(|scalar| scalar.complex_part().is_some()));
        let image = !batch.is_empty() && array.len() <= most_sorted / 2;
        let (same, with, by) = (shape.clone(), format!(", {operator}"), format!(", k = {k}"));
        let options = [
            (2, "scan::scan", &with[..], same.clone()),
            (1, "scan::scan_back", &with, same.clone()),
            (1, "scan::scan_kogge_stone", &with, same.clone()),
            (2 * filled, "scan::reduce", &with, batch.to_vec()),
            (2 * ordered, "sort::sort", "", same.clone()),
            (ordered * exact, "sort::argsort", "", same.clone()),
            (ordered, "odd_even_merge::sort", "", same.clone()),
            (ordered * usize::from(len < 100), "transposition::sort", "", same.clone()),
            (ordered * filled, "select::smallest", &by, [batch, &[k]].concat()),
            (ordered * filled, "select::median", "", batch.to_vec()),
            (3 * ordered * usize::from(image), "select::median_filter", ", k = 5", same.clone()),
            (6 * complex * whole, "fft::ifft", "", same.clone()),
            (whole * usize::from(ty.is(Scalar::is_integer)), "butterfly::hadamard", "", same),
        ];
        let (_, path, arguments, shape) =
            options[dice.weighted(&options.each_ref().map(|option| option.0))].clone();
        if arguments == with {
            let body = Scope::new(self.arithmetic).combine(dice, ty, "a", "b");
            self.items.push(format!("fn {operator}(a: {ty}, b: {ty}) -> {ty} {{ {body} }}"));
        }
        let alias = path.replace("::", "_");
        self.items.insert(0, format!("use std::{path} as {alias};"));
        let ty = if path == "sort::argsort" { Type::Scalar(Scalar::I64) } else { ty.clone() };
        (format!("{alias}({name}{arguments})"), ty, shape)
    }
}

fn counters(array: &Array) -> Vec<String> {
    (0..array.shape.len()).map(|axis| format!("i{axis}")).collect()
}
