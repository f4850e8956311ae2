//! Runs a computation on the ranks of a job.
//!
//! A [`Plan`] is plain data: arrays, each cut into *parts* by a [`Layout`], and a list of what to compute
//! and what to exchange. [`execute`] follows it on one rank. It knows nothing of kernels, which a [`Worker`]
//! runs, and nothing of MPI, which hides behind a [`Communicator`]. So ranks can be [`threads`] too.

mod communicator;
mod coset;
mod exchange;
mod execute;
mod layout;
mod overlap;
mod plan;
mod pool;
mod requests;
mod run;
pub mod sort;
mod threads;

pub use communicator::{Communicator, Ranks, Reduction, Sent};
pub use coset::Coset;
pub use execute::{Outcome, Worker, execute};
pub use layout::{Layout, Part, block};
pub use overlap::{Fill, Overlap};
pub use plan::{Column, ColumnId, Op, Plan, Repeat};
pub use pool::{Loan, Pool};
pub use requests::REQUEST_LANES;
pub use threads::threads;
