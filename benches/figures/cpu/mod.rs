//! The CPU backend's figures.

pub mod engines;
pub mod loops;
mod plain;
pub mod pocl;
mod sides;
