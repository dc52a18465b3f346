//! The part of tuning that needs no device: the loop, verification, timing, reports and winners.
//!
//! The library's `Tuner` and the `wavelaunch` command each give a [`Tuning`] a [`Runner`], which runs one
//! kernel's configurations. Use it through `wavelaunch`.

pub mod comments;
mod compiles;
mod data;
mod error;
mod failure;
pub mod files;
pub mod includes;
pub mod json;
mod objective;
pub mod options;
mod params;
#[allow(missing_docs)]
pub mod record;
mod runner;
mod search;
mod settings;
pub mod signature;
pub mod text;
mod turn;
mod verdicts;
mod verify;
pub mod winner;

pub use compiles::{Compiles, Readiness};
pub use data::{Data, ElementType, Variant};
pub use error::Error;
pub use failure::{Failure, FailureKind, Stop, dissent, failure};
pub use objective::{Objective, objective};
pub use params::{Params, index_of, listed, params_of};
pub use runner::{Inspect, Runner};
pub use search::{Defaults, Hooks, Progress, Step, Tuning};
pub use settings::{Settings, StrategyChoice};
pub use verdicts::{Occasion, Verdict, Verdicts};
pub use verify::{
    Criterion, Deviation, Exception, Execution, Expected, Guard, Leeway, Method, Passed, Tolerance,
    Verifier,
};
pub use wavelaunch_ir::Scalar;
