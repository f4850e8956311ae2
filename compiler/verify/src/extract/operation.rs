//! The scalar operations, on values that may be keys.

use std::rc::Rc;

use dda_scalar::{BinOp, Ty, UnOp};
use smallvec::SmallVec;

use super::lattice::settle;
use super::value::{Key, MOST_LEAVES, Obstacle, Place, Reason, Test, Value};
use super::{Extractor, Result};

/// The most leaves in a tree of numbers that are not keys. A payload that travels with a key soon has more,
/// and is then given up, so that it cannot crowd out the key.
const MOST_NUMBERS: usize = 16;

/// An operation on values, none of them a choice.
pub type Operation<'f, 'i> = dyn FnMut(&mut Extractor<'i>, &[Value]) -> Result<Value> + 'f;

impl<'i> Extractor<'i> {
    /// Applies an operation that gives a `ty` to each combination of the operands' leaves.
    pub(super) fn lift(
        &mut self,
        ty: Ty,
        operands: &[Value],
        place: &Place,
        operation: &mut Operation<'_, 'i>,
    ) -> Result<Value> {
        let value = match operands.iter().map(Value::size).fold(1, usize::saturating_mul) {
            1 => operation(self, operands)?,
            ..=MOST_LEAVES => self.split(operands, &mut Vec::new(), operation)?,
            _ => return Ok(opaque(Reason::Intricate, place)),
        };
        if value.size() == 1 {
            return Ok(value);
        }
        self.work += value.size().min(MOST_LEAVES);
        let is_numbers = || ty != Ty::Bool && value.keys().next().is_none();
        if value.size() > MOST_LEAVES || (value.size() > MOST_NUMBERS && is_numbers()) {
            return Ok(opaque(Reason::Intricate, place));
        }
        let key = settle(&value, ty, &mut self.circuit, &mut self.work);
        self.places.resize(self.circuit.size(), place.clone());
        Ok(key.map_or(value, |key| key.value(ty)))
    }

    /// `path` holds the tests that have been assumed true or false.
    fn split(
        &mut self,
        operands: &[Value],
        path: &mut Vec<(Test, bool)>,
        operation: &mut Operation<'_, 'i>,
    ) -> Result<Value> {
        let first = operands.iter().enumerate().find_map(|(index, operand)| match operand {
            Value::Choice(choice) => Some((index, choice)),
            _ => None,
        });
        let Some((index, choice)) = first else { return operation(self, operands) };
        let known = path.iter().find_map(|(earlier, held)| match (earlier, &choice.test) {
            (&Test::Less(a, b), &Test::Less(c, d)) if (a, b) == (c, d) => Some(*held),
            (&Test::Less(a, b), &Test::Less(c, d)) if (a, b) == (d, c) && *held => Some(false),
            _ => None,
        });
        let mut operands: SmallVec<[Value; 4]> = operands.iter().cloned().collect();
        let mut arm = |holds: bool| {
            operands[index] = choice.arms[usize::from(holds)].clone();
            path.push((choice.test.clone(), holds));
            let value = self.split(&operands, path, operation);
            path.pop();
            value
        };
        match known {
            Some(holds) => arm(holds),
            None => Ok(Value::choice(choice.test.clone(), [arm(false)?, arm(true)?])),
        }
    }

    /// `ty` is the type of the operands.
    pub(super) fn binary(&mut self, op: BinOp, ty: Ty, a: &Value, b: &Value, place: &Place) -> Value {
        let mirrored = match (a, b) {
            (&Value::Const(a), &Value::Const(b)) => return Value::Const(dda_scalar::binary(op, ty, a, b)),
            (&Value::Const(bits), _) | (_, &Value::Const(bits)) if decides(op, ty, bits) => {
                return Value::Const(bits);
            }
            (Value::Key(key), Value::Key(_) | Value::Const(_)) | (Value::Const(_), Value::Key(key)) => {
                key.mirrored()
            }
            (Value::Opaque(_), _) => return a.clone(),
            _ => return b.clone(),
        };
        let key = |signal| Key::new(signal, mirrored);
        let signals = a.signal(ty, mirrored).and_then(|a| Ok((a, b.signal(ty, mirrored)?)));
        let value = match op {
            BinOp::Eq | BinOp::Lt | BinOp::Le if ty.is_float() => Err(Reason::FloatComparison),
            BinOp::Eq | BinOp::Lt | BinOp::Le => signals.map(|(a, b)| Value::comparison(op, key(a), key(b))),
            BinOp::Min | BinOp::Max => signals.map(|(a, b)| {
                let results = self.circuit.compare(a, b);
                self.places.resize(self.circuit.size(), place.clone());
                key(results[usize::from((op == BinOp::Max) != mirrored)]).value(ty)
            }),
            _ => Err(Reason::Arithmetic),
        };
        value.unwrap_or_else(|reason| opaque(reason, place))
    }
}

/// `ty` is the type of the operand.
pub fn unary(op: UnOp, ty: Ty, a: &Value, place: &Place) -> Value {
    match (op, a) {
        (_, &Value::Const(bits)) => Value::Const(dda_scalar::unary(op, ty, bits)),
        (UnOp::Rank | UnOp::Unrank(_), _) | (_, Value::Opaque(_)) => a.clone(),
        (UnOp::Not, &Value::Key(key)) => Value::Key(Key::new(key.signal(), !key.mirrored())),
        (UnOp::Cast(_) | UnOp::Bitcast(_), _) => opaque(Reason::Conversion, place),
        _ => opaque(Reason::Arithmetic, place),
    }
}

/// Whether this operand alone is the result: false for "and", true for "or".
pub fn decides(op: BinOp, ty: Ty, bits: u64) -> bool {
    ty == Ty::Bool && matches!((op, bits), (BinOp::And, 0) | (BinOp::Or, 1))
}

pub fn opaque(reason: Reason, place: &Place) -> Value {
    Value::Opaque(Rc::new(Obstacle { reason, place: place.clone() }))
}
