//! One number, to and from its spelling.

use std::borrow::Cow;
use std::io::{self, Write};

use dda_abi::Scalar;
use half::{bf16, f16};

/// How a number is written, from the narrowest kind to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    Bool,
    Integer,
    Float,
    Complex,
}

impl Spelling {
    /// `None` if the text is no number.
    pub fn of(text: &str) -> Option<Spelling> {
        let text = &*plain(text);
        if is_digits(unsigned(text)) {
            Some(Spelling::Integer)
        } else if text.parse::<f64>().is_ok() {
            Some(Spelling::Float)
        } else if complex_parts(text).is_some() {
            Some(Spelling::Complex)
        } else {
            truth(text).map(|_| Spelling::Bool)
        }
    }

    /// The widest type that is written so.
    pub fn scalar(self) -> Scalar {
        [Scalar::Bool, Scalar::I64, Scalar::F64, Scalar::C128][self as usize]
    }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

const SIGNS: [char; 4] = ['+', '-', '\u{2212}', '\u{2013}'];

pub fn unsigned(text: &str) -> &str {
    text.strip_prefix(SIGNS).unwrap_or(text)
}

/// Replaces the minus signs of typesetting.
fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace(&SIGNS[2..], "-").into() }
}

fn truth(text: &str) -> Option<bool> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|index| index == 1)
}

/// Splits `1.5-2i`, `2i` or Python's `1.5-2j`.
fn complex_parts(text: &str) -> Option<(&str, &str)> {
    let both = text.strip_suffix(['i', 'j', 'I', 'J'])?;
    let sign = both.rmatch_indices(['+', '-']).find(|&(at, _)| at > 0 && !both[..at].ends_with(['e', 'E']));
    let (re, im) = sign.map_or(("0", both), |(at, _)| both.split_at(at));
    let im = if sign.is_some() && im.len() == 1 { if im == "-" { "-1" } else { "1" } } else { im };
    (re.parse::<f64>().is_ok() && im.parse::<f64>().is_ok()).then_some((re, im))
}

/// The bits of a number of any [`Spelling`] as a `scalar`, or else what it is, as in "`300` is ...".
pub fn parse(text: &str, scalar: Scalar) -> Result<u128, String> {
    let text = &*plain(text);
    if let Some(part) = scalar.complex_part() {
        let (re, im) = complex_parts(text).unwrap_or((text, "0"));
        Ok(parse_float(re, part)? | parse_float(im, part)? << (8 * part.bytes()))
    } else if scalar.is_float() {
        parse_float(text, scalar)
    } else if scalar == Scalar::Bool {
        let digit = || whole(text).filter(|value| matches!(value, 0 | 1)).map(|value| value == 1);
        truth(text).or_else(digit).map(u128::from).ok_or_else(|| "not a bool: true, false, 1 or 0".into())
    } else {
        let value = text.parse().ok().or_else(|| whole(text));
        let value = value.ok_or_else(|| format!("not a whole number, as {scalar} needs"))?;
        let count = 1i128 << (8 * scalar.bytes());
        let (least, most) = if scalar.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) };
        if (least..=most).contains(&value) {
            Ok(value as u128)
        } else {
            Err(format!("out of range for {scalar}, which holds {least} to {most}"))
        }
    }
}

/// Whether an `f64` does not hold an integer.
pub fn rounds_as_float(integer: &str) -> bool {
    integer.len() > f64::DIGITS as usize && whole(integer).is_some_and(|value| value as f64 as i128 != value)
}

/// The exact value of a whole number in any notation, such as `3.0` or `1.5e+02`. It saturates.
fn whole(text: &str) -> Option<i128> {
    let (mantissa, exponent) = unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = Some([integer, fraction].concat()).filter(|digits| is_digits(digits))?;
    let exponent = i64::from(exponent.parse::<i32>().ok()?);
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = u32::try_from(exponent + integer.len() as i64 - significant.len() as i64).ok()?;
    let size = significant.parse().unwrap_or(i128::MAX).saturating_mul(10i128.saturating_pow(zeros));
    Some(if text.starts_with('-') { -size } else { size })
}

fn parse_float(text: &str, scalar: Scalar) -> Result<u128, String> {
    let bits = match scalar {
        Scalar::F32 => text.parse().map(|value: f32| value.to_bits().into()),
        Scalar::F64 => text.parse().map(f64::to_bits),
        _ => text.parse().map(|value| nearest_half(value, scalar).into()),
    };
    let bits = bits.map_err(|_| format!("not a real number, as {scalar} needs"))?;
    if float_value(bits, scalar).is_infinite() && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(format!("out of range for {scalar}"));
    }
    Ok(bits.into())
}

fn float_value(bits: u64, scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::BF16 => bf16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds to `f16` or `bf16` once. Their own conversions go by way of `f32`, and so round twice.
fn nearest_half(value: f64, scalar: Scalar) -> u16 {
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    let round = |digits: u32, min_exp: i32| {
        let unit = 2f64.powi((exponent + 1).max(min_exp) - digits as i32);
        (value / unit).round_ties_even() * unit
    };
    match scalar {
        Scalar::F16 => f16::from_f64(round(f16::MANTISSA_DIGITS, f16::MIN_EXP)).to_bits(),
        _ => bf16::from_f64(round(bf16::MANTISSA_DIGITS, bf16::MIN_EXP)).to_bits(),
    }
}

/// Writes one element, given as its bytes.
pub fn write(scalar: Scalar, element: &[u8], out: &mut impl Write) -> io::Result<()> {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    if let Some(part) = scalar.complex_part() {
        let (re, im) = element.split_at(part.bytes());
        let (re, im) = (shortest(bits(re), part), shortest(bits(im), part));
        write!(out, "{re}{}{im}i", if im.starts_with('-') { "" } else { "+" })
    } else if scalar.is_float() {
        // A negative zero keeps its point: read back as an integer, it would lose its sign.
        let text = shortest(bits(element), scalar);
        write!(out, "{text}{}", if text == "-0" { ".0" } else { "" })
    } else if scalar.is_signed() {
        let spare = 64 - 8 * element.len();
        write!(out, "{}", (bits(element) << spare) as i64 >> spare)
    } else if scalar == Scalar::Bool {
        write!(out, "{}", element[0] != 0)
    } else {
        write!(out, "{}", bits(element))
    }
}

/// The fewest digits that read back as the same float.
fn shortest(bits: u64, scalar: Scalar) -> String {
    let value = float_value(bits, scalar);
    let mut text = match scalar {
        _ if value.is_nan() => "nan".into(),
        Scalar::F32 => format!("{:?}", value as f32),
        Scalar::F64 => format!("{value:?}"),
        _ => {
            // At a power of two, more numbers round to the value from above than from below.
            let above = value + (float_value(bits + 1, scalar) - value) / 8.0;
            let decimals = (0..5).flat_map(|places| [value, above].map(|near| format!("{near:.places$e}")));
            let mut decimals = decimals.filter_map(|text| text.parse().ok());
            format!(
                "{:?}",
                decimals.find(|&near| u64::from(nearest_half(near, scalar)) == bits).unwrap_or(value)
            )
        }
    };
    text.truncate(text.strip_suffix(".0").map_or(text.len(), str::len));
    text
}
