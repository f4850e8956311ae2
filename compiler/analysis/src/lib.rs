//! Finds a computation's steps and accesses by symbolic analysis.
//!
//! [`Instance::new`] turns a call into [`term`]s, and [`Schedule::new`] turns those into steps, with the
//! help of a [`logic::Prover`]. The cost of both follows the number of steps, not the number of points,
//! except where a schedule lists them: in short rows, and as a last resort.

pub mod gf2;
pub mod instance;
pub mod logic;
pub mod schedule;
pub mod term;

pub use instance::Instance;
pub use schedule::Schedule;
