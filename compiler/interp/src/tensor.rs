//! Values to tensors and back.

use dda_abi::{Scalar, Tensor};
use dda_lang::hir::Type;
use dda_syntax::Diagnostic;
use itertools::Itertools;

use crate::fault::OWN_LIMIT;
use crate::layout::Excess;
use crate::{Layout, Value};

impl Value {
    /// One tensor for each of the layout's [components](Layout::components).
    pub fn to_tensors(&self) -> Result<Vec<Tensor>, Diagnostic> {
        self.stored_as(&self.layout())
    }

    /// The inverse of [`Value::to_tensors`].
    pub fn from_tensors(layout: &Layout, tensors: &[Tensor]) -> Result<Value, Diagnostic> {
        check(layout, tensors)?;
        check_size(layout)?;
        Ok(read(layout, tensors, 0))
    }

    /// Stores the value under a layout that agrees with its own.
    pub(crate) fn stored_as(&self, layout: &Layout) -> Result<Vec<Tensor>, Diagnostic> {
        let mut tensors = allocate(layout)?;
        write(self, layout, &mut tensors, 0);
        Ok(tensors)
    }
}

pub(crate) fn allocate(layout: &Layout) -> Result<Vec<Tensor>, Diagnostic> {
    let tensors = layout.components().into_iter().map(|(scalar, shape)| Tensor::zeroed(scalar, shape));
    tensors.try_collect().map_err(|error| Diagnostic::new("limit", error.to_string()))
}

/// Checks that the tensors store a value of this layout.
pub(crate) fn check(layout: &Layout, tensors: &[Tensor]) -> Result<(), Diagnostic> {
    let wanted = layout.components();
    let stores = |(tensor, (scalar, shape)): (&Tensor, &(Scalar, Vec<usize>))| {
        tensor.scalar() == *scalar && (tensor.shape() == shape || tensor.is_empty() && shape.contains(&0))
    };
    if tensors.len() == wanted.len() && tensors.iter().zip(&wanted).all(stores) {
        return Ok(());
    }
    let wanted = wanted.iter().map(|(scalar, shape)| format!("{scalar} {shape:?}")).join(", ");
    let found = tensors.iter().map(|tensor| format!("{} {:?}", tensor.scalar(), tensor.shape())).join(", ");
    Err(Diagnostic::new("length-mismatch", "the data does not have the expected shape")
        .note(format!("expected {wanted}"))
        .note(format!("found {found}")))
}

/// Checks that a value of this layout is small enough to build.
pub(crate) fn check_size(layout: &Layout) -> Result<(), Diagnostic> {
    let Some(Excess { count, most, things }) = layout.excess() else { return Ok(()) };
    Err(Diagnostic::new("limit", format!("the data is too large{OWN_LIMIT}"))
        .note(format!("it has {count} {things}, and the limit is 2**{}", most.ilog2())))
}

/// Reads value number `index` from tensors that hold many of this layout.
pub(crate) fn read(layout: &Layout, mut tensors: &[Tensor], index: usize) -> Value {
    match layout {
        Layout::Leaf(ty) => {
            let size = tensors[0].scalar().bytes();
            let mut bytes = [0; 16];
            bytes[..size].copy_from_slice(&tensors[0].bytes()[index * size..][..size]);
            let bits = u128::from_le_bytes(bytes);
            match ty {
                Type::Scalar(Scalar::Bool) => Value::from(bits != 0),
                Type::Scalar(scalar) => Value::Scalar(*scalar, bits),
                _ => Value::member(ty, bits as i64),
            }
        }
        Layout::Tuple(fields) => {
            let fields = fields.iter().map(|field| {
                let own;
                (own, tensors) = tensors.split_at(field.component_count());
                read(field, own, index)
            });
            Value::Tuple(fields.collect())
        }
        Layout::Array(element, len) => Value::array(
            (**element).clone(),
            (0..*len).map(|i| read(element, tensors, index * len + i)).collect(),
        ),
    }
}

/// The inverse of [`read`].
pub(crate) fn write(value: &Value, layout: &Layout, mut tensors: &mut [Tensor], index: usize) {
    match layout {
        Layout::Leaf(_) => {
            let bits = match value {
                Value::Scalar(_, bits) => *bits,
                Value::Fn(_) => return,
                _ => value.index() as u128,
            };
            let size = tensors[0].scalar().bytes();
            tensors[0].bytes_mut()[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Layout::Tuple(fields) => {
            for (value, field) in value.parts().iter().zip(fields) {
                let own;
                (own, tensors) = tensors.split_at_mut(field.component_count());
                write(value, field, own, index);
            }
        }
        Layout::Array(element, len) => {
            for (i, item) in value.parts().iter().enumerate() {
                write(item, element, tensors, index * len + i);
            }
        }
    }
}
