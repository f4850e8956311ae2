//! Compiles and runs data dependency algebras.
//!
//! Load a [`Program`], pick a [`Computation`], compile it for a [`Backend`] and the [`Form`] of some data,
//! and run the [`Routine`] as often as you like: on slices, or on a GPU's [`DeviceBuffer`]s.
//!
//! ```
//! use dda::{Backend, Options, Program, Scalar};
//!
//! let (program, backend) = (Program::load("std::sort")?, Backend::open(Options::default())?);
//! let sort = program.computation(Some("sort"))?.routine(&backend, &[(Scalar::F32, vec![2, 2])])?;
//! let mut sorted = [0f32; 4];
//! sort.run(&[&[5f32, 3.0, 8.0, 1.0]], &mut [&mut sorted])?;
//! assert_eq!(sorted, [3.0, 5.0, 1.0, 8.0]);
//! # Ok::<(), dda::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | run on memory of your own, from any thread | [`Routine`] |
//! | write a C library or CUDA C++, as from a build script | [`Build`] |
//! | run on owned [`Tensor`]s, in place, and time that | [`Executable`] |
//! | see the kernels | [`Plan`] |
//! | run on the ranks of an MPI job | [`ranks`] |
//!
//! Every failure is an [`Error`]. The compiler recurses over a program's expressions, so where programs come
//! from others, give it a thread with [`STACK_BYTES`] of stack.

pub mod agreement;
mod array;
mod backend;
mod build;
mod cache;
pub mod check;
mod code;
mod computation;
pub mod draw;
mod error;
mod executable;
mod lower;
pub mod network;
mod options;
mod plan;
mod program;
pub mod ranks;
mod routine;
mod session;
pub mod sort;
mod source;
mod tune;
mod types;
pub mod verify;

pub use array::{Array, ArrayMut, Number};
pub use backend::Backend;
pub use build::{Build, BuildOptions};
pub use cache::{Cache, Holdings};
pub use code::compilers;
pub use computation::{Computation, Slot};
pub use dda_abi::{RunError, Scalar, Tensor};
pub use dda_cuda::{Device, DeviceBuffer, DeviceSpan, Stream};
pub use dda_data as data;
pub use dda_plan::{KernelReport, Report, Split};
pub use dda_syntax::Diagnostic;
pub use error::{Diagnostics, Error, Result};
pub use executable::{Executable, Measured};
pub use options::{Options, Target};
pub use plan::{Plan, Stage, Summary};
pub use program::Program;
pub use routine::{Form, Routine};
pub use session::Verdict;
pub use source::format;
pub use tune::{Progress, Search, Trial, Tuned, Tuning, Winner};

#[cfg(doctest)]
#[doc = include_str!("../rust.md")]
struct Manual;

/// Enough stack for the most deeply nested program that the parser accepts.
pub const STACK_BYTES: usize = 256 << 20;
