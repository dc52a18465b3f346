//! The same cases, with kernels that are written with iterators and closures.

// It calls whichever `kernels` is beside it.
#[allow(clippy::duplicate_mod)]
#[path = "../cases.rs"]
mod cases;
mod kernels;
mod others;

use super::{Case, inputs};

pub use cases::CASES;
pub use others::pairs;
