//! The part of tuning that needs no device: the loop, verification, timing, reports and winners.
//!
//! The library's `Tuner` and the `wavelaunch` command each give a [`Tuning`] a [`Runner`], which runs one
//! kernel's configurations. Use it through `wavelaunch`.

mod compare;
mod data;
mod error;
mod failure;
pub mod files;
pub mod includes;
pub mod json;
mod objective;
mod params;
mod reach;
#[allow(missing_docs)]
pub mod record;
mod runner;
mod search;
mod settings;
pub mod signature;
pub mod text;
mod timing;
mod turn;
mod verify;
pub mod winner;

pub use compare::Tolerance;
pub use data::{Data, ElementType};
pub use error::Error;
pub use failure::{Failure, FailureKind, failure};
pub use objective::{Objective, objective};
pub use params::{Params, index_of, listed, params_of};
pub use reach::{Reach, Step, Stride};
pub use runner::{Runner, Stop};
pub use search::{Defaults, Hooks, Progress, Tuning};
pub use settings::{Settings, StrategyChoice};
pub use verify::{Criterion, Execution, Expected, Verifier};
pub use wavelaunch_ir::Scalar;
