//! Complex numbers, with each step rounded to the type of a part.

use std::ops::{Add, Div, Mul, Sub};

use dda_abi::Scalar;

use super::Float;
use crate::Value;

#[derive(Clone, Copy)]
pub struct Complex {
    pub re: Float,
    pub im: Float,
}

impl Complex {
    pub fn from_bits(part: Scalar, bits: u128) -> Self {
        let width = 8 * part.bytes();
        let (re, im) = (bits & ((1 << width) - 1), bits >> width);
        Complex { re: Float::from_bits(part, re as u64), im: Float::from_bits(part, im as u64) }
    }
}

impl Add for Complex {
    type Output = Complex;

    fn add(self, other: Complex) -> Complex {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex {
    type Output = Complex;

    fn sub(self, other: Complex) -> Complex {
        Complex { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex {
    type Output = Complex;

    fn mul(self, Complex { re: c, im: d }: Complex) -> Complex {
        let Complex { re: a, im: b } = self;
        Complex { re: a * c - b * d, im: a * d + b * c }
    }
}

impl Div for Complex {
    type Output = Complex;

    /// By Smith's method, which squares nothing, and so overflows only near where the quotient does.
    fn div(self, Complex { re: c, im: d }: Complex) -> Complex {
        let Complex { re: a, im: b } = self;
        // Both are multiplied by -i if that puts the divisor's larger part first.
        let [a, b, c, d] = if c.abs().to_f64() < d.abs().to_f64() { [b, -a, d, -c] } else { [a, b, c, d] };
        let ratio = d / c;
        let scale = c + d * ratio;
        Complex { re: (a + b * ratio) / scale, im: (b - a * ratio) / scale }
    }
}

impl From<Complex> for Value {
    fn from(z: Complex) -> Value {
        let scalar = if z.re.scalar == Scalar::F32 { Scalar::C64 } else { Scalar::C128 };
        Value::Scalar(scalar, u128::from(z.re.bits) | u128::from(z.im.bits) << (8 * z.re.scalar.bytes()))
    }
}
