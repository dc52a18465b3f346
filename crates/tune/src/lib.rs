//! The part of tuning that needs no device: verification, timing, reports and winners.
//!
//! The library's `Tuner` and the `wavelaunch` command each give it a [`Runner`], which runs one
//! kernel's configurations. Use it through `wavelaunch`.

mod data;
mod failure;
pub mod json;
mod objective;
mod reach;
#[allow(missing_docs)]
pub mod record;
mod runner;
pub mod text;
pub mod timing;
mod verify;
pub mod winner;

pub use data::{Data, ElementType};
pub use failure::{Failure, FailureKind};
pub use objective::Objective;
pub use reach::{Reach, Step, Stride};
pub use runner::{Halt, Params, Runner, Stop, listed};
pub use verify::{Comparison, Tolerance, Verifier};
pub use wavelaunch_ir::Scalar;
