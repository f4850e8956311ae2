//! Compiled code against the simulator, and the shape of what is emitted.

mod case;
mod cuda_text;
mod listings;
mod operations;
mod pairs;
mod random;
mod targets;
