//! Turns a [`Program`](wavelaunch_ir::Program) into source text, statement by statement.
//!
//! The writers have no policy. Unrolling and the limit on registers are in the program.

#![forbid(unsafe_code)]

pub mod c;
mod survey;
pub mod wgsl;

pub use survey::Needs;
