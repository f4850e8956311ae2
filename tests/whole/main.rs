//! Whole programs, from source to result.

mod agreement;
mod bit_linear;
mod charts;
mod code_generator;
mod code_size;
mod corpus;
mod embeddings;
mod excerpts;
mod general;
mod generated;
mod layouts;
mod library;
mod long_loops;
mod narrowing;
mod pitfalls;
mod plans;
mod ranks;
mod renaming;
mod routines;
mod rows;
mod shifted;
mod sort;
mod stacks;
