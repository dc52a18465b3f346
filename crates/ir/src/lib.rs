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
mod body;
mod builder;
mod error;
mod fold;
mod kernel;
mod op;
pub mod passes;
mod print;
mod program;
pub mod records;
mod scalar;
mod schedule;

pub use body::{Block, Body, Label, Private, Stmt, Table, Temp, Value, Var};
pub use builder::Builder;
pub use error::Error;
pub use kernel::{
    ArrayParam, Format, Kernel, Layout, Location, SharedArray, Site, SiteId, SiteKind,
};
pub use op::{
    Access, AtomicOp, BinaryOp, Collective, CompareOp, Input, Memory, Op, Shuffle, ThreadInput,
    UnaryOp,
};
pub use program::{BufferParam, BufferSource, Param, ParamSource, Program, SharedBlock};
pub use scalar::{Constant, Scalar};
pub use schedule::Schedule;

/// The most axes that a range or an array can have.
pub const MAX_RANK: usize = 6;
