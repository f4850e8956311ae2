//! What a term is, once its indices are known and its keys are not.

use std::rc::Rc;

use dda_scalar::{BinOp, Ty, UnOp};
use smallvec::{SmallVec, smallvec};

use crate::circuit::{BOTTOM, Signal, TOP};

/// The most leaves in a tree of choices.
pub const MOST_LEAVES: usize = 1 << 12;

/// An array's index, or a batch index and a point's coordinates.
pub type Index = SmallVec<[i64; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Const(u64),
    Key(Key),
    Choice(Rc<Choice>),
    /// Nothing is known of it. That does no harm unless an output needs it.
    Opaque(Rc<Obstacle>),
}

/// A signal or, if mirrored, its `rev`. A float and its rank are the same key.
///
/// It is one word, so that a [`Value`] is passed in two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(usize);

#[derive(Debug, PartialEq, Eq)]
pub struct Choice {
    pub test: Test,
    /// The value where the test is false, and where it is true.
    pub arms: [Value; 2],
    pub leaves: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Less(Signal, Signal),
    Unknown(Rc<Obstacle>),
}

/// Why the 0-1 principle does not apply, and where.
#[derive(Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: Reason,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Arithmetic,
    Conversion,
    FloatComparison,
    Constant,
    Mirrored,
    Picks,
    Intricate,
    Loop,
}

/// An element of one of the instance's stages.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub stage: usize,
    pub index: Index,
}

impl Value {
    pub fn choice(test: Test, arms: [Value; 2]) -> Value {
        if arms[0] == arms[1] {
            return arms[0].clone();
        }
        let leaves = arms[0].size().saturating_add(arms[1].size());
        Value::Choice(Rc::new(Choice { test, arms, leaves }))
    }

    /// Compares two keys that are mirrored alike.
    pub fn comparison(op: BinOp, a: Key, b: Key) -> Value {
        let (a, b) = if a.mirrored() { (b.signal(), a.signal()) } else { (a.signal(), b.signal()) };
        let unless_less = |a, b, otherwise, then: bool| match a == b || a == TOP || b == BOTTOM {
            true => otherwise,
            false => Value::choice(Test::Less(a, b), [otherwise, Value::Const(then.into())]),
        };
        match op {
            BinOp::Lt => unless_less(a, b, Value::Const(0), true),
            BinOp::Le => unless_less(b, a, Value::Const(1), false),
            _ => unless_less(a, b, unless_less(b, a, Value::Const(1), false), false),
        }
    }

    pub fn size(&self) -> usize {
        if let Value::Choice(choice) = self { choice.leaves } else { 1 }
    }

    /// Itself, and every value within it.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        let mut stack: SmallVec<[_; 8]> = smallvec![self];
        std::iter::from_fn(move || {
            let value = stack.pop()?;
            if let Value::Choice(choice) = value {
                stack.extend(&choice.arms);
            }
            Some(value)
        })
    }

    /// The keys that it may be.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.parts().filter_map(|part| if let Value::Key(key) = part { Some(*key) } else { None })
    }

    /// The first obstacle within it.
    pub fn obstacle(&self) -> Option<&Rc<Obstacle>> {
        self.parts().find_map(|part| match part {
            Value::Opaque(obstacle) => Some(obstacle),
            Value::Choice(choice) => match &choice.test {
                Test::Unknown(obstacle) => Some(obstacle),
                Test::Less(..) => None,
            },
            _ => None,
        })
    }

    /// The signal of a key that is mirrored as asked, or of a constant at either end of the order.
    pub fn signal(&self, ty: Ty, mirrored: bool) -> Result<Signal, Reason> {
        match *self {
            Value::Key(key) if key.mirrored() == mirrored => Ok(key.signal()),
            Value::Key(_) => Err(Reason::Mirrored),
            Value::Const(bits) if ty.is_float() => {
                Value::Const(dda_scalar::unary(UnOp::Rank, ty, bits)).signal(UnOp::Rank.result(ty), mirrored)
            }
            Value::Const(bits) => {
                let end = <[i128; 2]>::from(ty.range()).iter().position(|&end| end == ty.value(bits));
                end.map(|end| [BOTTOM, TOP][end ^ usize::from(mirrored)]).ok_or(Reason::Constant)
            }
            Value::Choice(_) | Value::Opaque(_) => Err(Reason::Picks),
        }
    }
}

impl Key {
    pub fn new(signal: Signal, mirrored: bool) -> Key {
        Key(2 * signal + usize::from(mirrored))
    }

    pub fn signal(self) -> Signal {
        self.0 / 2
    }

    pub fn mirrored(self) -> bool {
        self.0 % 2 == 1
    }

    /// The key as a value of type `ty`, in which the two ends of the order are constants.
    pub fn value(self, ty: Ty) -> Value {
        if self.signal() > TOP {
            return Value::Key(self);
        }
        let rank = if ty.is_float() { UnOp::Rank.result(ty) } else { ty };
        let (least, greatest) = rank.range();
        let bits = rank.wrap(if (self.signal() == TOP) != self.mirrored() { greatest } else { least });
        Value::Const(if ty.is_float() { dda_scalar::unary(UnOp::Unrank(ty), rank, bits) } else { bits })
    }
}
