//! The CPU backend's figures.

pub mod builds;
pub mod engines;
pub mod loops;
mod plain;
pub mod pocl;
mod runs;
mod sides;
