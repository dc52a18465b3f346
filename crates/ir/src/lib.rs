//! The typed tree of a kernel, with its analyses and passes. It knows no backend.
//!
//! [`tree`] specifies the IR, and [`passes`] has the stages from a [`Kernel`] to a [`Program`].
//! Code is made with a [`Builder`], read with [`visit`], and printed with `Display`.

#![forbid(unsafe_code)]

pub mod analysis;
mod arrange;
mod builder;
mod error;
mod known;
pub mod outline;
pub mod passes;
mod print;
pub mod records;
mod rewrite;
mod schedule;
pub mod simplify;
mod transform;
pub mod tree;
pub mod validate;
pub mod visit;

pub use arrange::{Contiguous, arrange};
pub use builder::{Builder, flat};
pub use error::Error;
pub use known::{Known, WIDEST_ACCESS};
pub use schedule::Schedule;
pub use tree::*;

/// The most axes that a range or an array can have.
pub const MAX_RANK: usize = 6;
