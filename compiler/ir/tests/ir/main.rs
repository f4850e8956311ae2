//! The IR's printer, its checker and its passes.

mod expansions;
mod low_bits;
mod structure;

use dda_ir::{Memory, Place, Value};

fn at(buffer: usize, index: Value, offset: i64) -> Place {
    Place { memory: Memory::Global(buffer), index, offset, mask: None }
}
