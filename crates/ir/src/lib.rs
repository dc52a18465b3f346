//! The typed tree of a kernel, with its analyses and passes. It knows no backend.
//!
//! Code exists at two levels, which share one kind of [`Body`]:
//!
//! - A [`Kernel`] is what one *item* does. Helpers are inlined, and structs, tuples and options
//!   are split into scalars, so nothing downstream knows of functions or compound types.
//! - A [`Program`] is what one hardware *thread* does. Item indices, faults, printing, collectives
//!   and array layouts are spelled out, so that a writer translates it statement by statement.
//!
//! Code is made with a [`Builder`], which folds constants and shares equal expressions.

#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
mod error;
pub mod passes;
mod print;
pub mod records;
mod rewrite;
mod schedule;
pub mod simplify;
mod transform;
pub mod tree;
pub mod visit;

pub use builder::Builder;
pub use error::Error;
pub use schedule::Schedule;
pub use tree::*;

/// The most axes that a range or an array can have.
pub const MAX_RANK: usize = 6;
