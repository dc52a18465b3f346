//! Tuning jobs, for the `wavelaunch` command and other front ends. This crate has no stable interface.
//!
//! A [`Job`] is read from a file. [`tune`] searches its space, has a [`worker`] process measure each
//! configuration, and keeps the trials in a journal. [`merge()`] joins the journals of a search's
//! shards, and [`formats`] reads and writes results. A [`session`] is a search whose kernel comes from
//! a script instead of a job.
//!
//! Nothing here prints. Warnings and notes for the user go to the `log` crate.

mod c_syntax;
pub mod clocks;
mod cluster;
mod files;
pub mod formats;
mod job;
mod merge;
pub mod session;
mod shard;
pub mod tune;
pub mod worker;

pub use job::{Job, Kernel, Settings, duration};
pub use merge::merge;
pub use shard::Shard;

/// A message for the user, which says what is wrong, where, and what to do.
pub type Error = Box<dyn std::error::Error>;

/// A value or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
