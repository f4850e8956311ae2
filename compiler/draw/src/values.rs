//! What the points hold, as a picture shows it.

use dda_abi::{RunError, Scalar, Tensor};
use dda_analysis::instance::part_type;
use dda_interp::{Layout, Trace, Value};
use dda_lang::hir::{Program, Type};
use dda_scalar::{float_bits, float_value};
use itertools::Itertools;

use crate::Pattern;
use crate::scene::clipped;

/// The most characters in a label.
const LONGEST: usize = 22;

pub struct Values {
    /// For each point; empty if only the roles of the points are shown.
    pub(crate) labels: Vec<Label>,
    /// Whether the result reads each point, and whether it depends on it.
    pub(crate) outputs: Vec<bool>,
    pub(crate) needed: Vec<bool>,
}

#[derive(Clone)]
pub(crate) struct Label {
    /// With floats rounded, and a long value cut short.
    pub brief: String,
    /// The value as source text, or the error.
    pub exact: String,
    /// Where it stands among the values shown, from 0 to 1, if they have an order.
    pub shade: f64,
    pub failed: bool,
}

impl Values {
    /// Takes from a trace only which points are outputs. With no trace, none is.
    pub fn roles(pattern: &Pattern, trace: Option<&Trace>) -> Values {
        let mut outputs = vec![false; pattern.points.len()];
        let read = trace.filter(|trace| trace.result.is_ok()).map_or(&[][..], |trace| &trace.outputs);
        read.iter().filter_map(|point| pattern.find(point)).for_each(|point| outputs[point] = true);
        let needed = if read.is_empty() { vec![true; outputs.len()] } else { pattern.leading_to(&outputs) };
        Values { labels: Vec::new(), outputs, needed }
    }

    pub fn new(program: &Program, pattern: &Pattern, trace: &Trace) -> Values {
        let shades = Shades::new(trace.values.iter().flatten());
        let labels = trace.values.iter().map(|value| match value {
            Ok(value) => Label::new(program, value, &shades),
            Err(error) => Label {
                brief: "!".into(),
                exact: format!("error: {}", error.title),
                shade: 0.0,
                failed: true,
            },
        });
        Values { labels: labels.collect(), ..Values::roles(pattern, Some(trace)) }
    }
}

impl Label {
    pub fn new(program: &Program, value: &Value, shades: &Shades) -> Label {
        let brief = clipped(&brief(program, value), LONGEST);
        Label { brief, exact: value.display(program).to_string(), shade: shades.of(value), failed: false }
    }
}

/// The distinct magnitudes of some values, in order.
pub(crate) struct Shades(Vec<f64>);

impl Shades {
    pub fn new<'a>(values: impl Iterator<Item = &'a Value>) -> Shades {
        Shades(values.filter_map(magnitude).sorted_by(f64::total_cmp).dedup().collect())
    }

    fn of(&self, value: &Value) -> f64 {
        let rank = magnitude(value).map_or(0, |own| self.0.partition_point(|&other| other < own));
        rank as f64 / (self.0.len().max(2) - 1) as f64
    }
}

/// A real number as such, and a tuple by its first field, which is what sorts it.
fn magnitude(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Scalar(scalar, _) if scalar.complex_part().is_some() => None,
        Value::Scalar(scalar, bits) => Some(match part_type(*scalar) {
            ty if ty.is_float() => float_value(ty, *bits as u64).min(f64::INFINITY),
            ty => ty.value(*bits as u64) as f64,
        }),
        Value::Tuple(fields) => magnitude(fields.first()?),
        _ => None,
    }
}

fn brief(program: &Program, value: &Value) -> String {
    let parts = || value.parts().iter().take(LONGEST).map(|part| brief(program, part)).join(", ");
    match value {
        Value::Tuple(_) => format!("({})", parts()),
        Value::Array(_) => format!("[{}]", parts()),
        Value::Enum(id, index) if *index < program[*id].variants.len() => {
            program[*id].variants[*index].clone()
        }
        Value::Scalar(scalar, bits) if part_type(*scalar).is_float() => {
            let ty = part_type(*scalar);
            let [re, im] = [*bits, bits >> ty.bits()].map(|bits| float_value(ty, bits as u64 & ty.mask()));
            if scalar.complex_part().is_none() {
                return rounded(re, 4);
            }
            // A part that is lost in the rounding of the other is noise, as in `cis(PI / 2)`.
            let [re, im] = [(re, im), (im, re)].map(|(own, other)| {
                if own.abs() <= other.abs() * 1e-6 && other.is_finite() { 0.0 } else { own }
            });
            format!("{}{}{}i", rounded(re, 3), if im < 0.0 { '−' } else { '+' }, rounded(im.abs(), 3))
        }
        _ => value.display(program).to_string().replace('-', "−"),
    }
}

/// A float to so many digits, or to the unit if it has up to six.
fn rounded(value: f64, digits: usize) -> String {
    let near: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let text = match value.abs() {
        size if size.is_nan() => "nan".into(),
        1000.0..1e6 => format!("{value:.0}"),
        0.0 | 0.001..1000.0 => near.to_string(),
        _ => format!("{near:e}"),
    };
    text.replace('-', "−")
}

/// The type of each component of a layout.
pub(crate) fn leaf_types(layout: &Layout) -> Vec<&Type> {
    match layout {
        Layout::Leaf(ty) => vec![ty],
        Layout::Tuple(fields) => fields.iter().flat_map(leaf_types).collect(),
        Layout::Array(element, _) => leaf_types(element),
    }
}

/// Data for inputs that nobody gave: the numbers from 0 up, in a scrambled order that is always the same.
pub fn samples(program: &Program, layout: &Layout) -> Result<Vec<Tensor>, RunError> {
    let sample = |(seed, (ty, (scalar, shape))): (u64, (&Type, (Scalar, Vec<usize>)))| {
        let (len, part) = (shape.iter().product::<usize>() as u64, part_type(scalar));
        let count = match ty {
            Type::Enum(id) => program[*id].variants.len().max(1) as u64,
            _ => 1 << (part.bits() - 1).clamp(1, 32),
        };
        let scrambled = (0..len).sorted_by_key(|i| (i + 3 + seed).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        whole_numbers(scalar, shape, scrambled.map(|i| (i + u64::from(len == 1)) % count))
    };
    (0..).zip(leaf_types(layout).into_iter().zip(layout.components())).map(sample).collect()
}

/// A tensor of any type that holds these numbers.
pub fn whole_numbers(
    scalar: Scalar,
    shape: Vec<usize>,
    numbers: impl Iterator<Item = u64>,
) -> Result<Tensor, RunError> {
    let part = part_type(scalar);
    let bits = numbers.map(|number| if part.is_float() { float_bits(part, number as f64) } else { number });
    let bytes = bits.flat_map(|bits| u128::from(bits).to_le_bytes().into_iter().take(scalar.bytes()));
    Tensor::from_slice(scalar, shape, &bytes.collect_vec())
}
