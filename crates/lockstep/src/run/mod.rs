//! Runs a program. A [`Job`] is cut into batches, and each thread runs those on a [`Machine`].

mod access;
mod batches;
mod context;
mod history;
mod job;
mod machine;
mod prefetch;
mod races;
mod reports;
mod shadows;
mod workspace;

pub(crate) use batches::first_spanned;
pub(crate) use job::Compiled;
pub use job::Job;
pub(crate) use machine::{Handler, Instruction, Machine, Mask, OPERANDS, Vector};
