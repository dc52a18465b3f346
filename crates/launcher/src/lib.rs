//! Chooses how a kernel is launched, and remembers the choice. It knows no vendor.
//!
//! A [`Planner`] serves one kernel on one piece of hardware. A launch passes through these steps,
//! and skips to the last if it repeats a recent one:
//!
//! 1. The range is put in a *size class* (`class`).
//! 2. The class has a *choice*: axis order, items a thread and threads a group. It comes from the
//!    `model`, is checked by the occupancy query, and may be bettered by timing (`refine`).
//! 3. The choice is fitted to the actual range, which gives a *tiling* and a `grid`.
//! 4. The checks that cannot fail in this launch are proved, and a *build* of the kernel that
//!    drops no others is found, loaded from the disk [`cache`], or compiled (`builds`).
//! 5. Parameters are packed and the grid is dispatched on a [`Stream`] (`dispatch`).

mod background;
mod builds;
pub mod cache;
mod class;
mod dispatch;
mod error;
mod exit;
mod explain;
mod grid;
mod map;
mod model;
mod plan;
mod planner;
mod recent;
mod refine;
mod request;
mod settings;
mod stream;
mod timed_span;
mod timer;

use std::sync::{LockResult, PoisonError};

pub use error::{Error, Fault, Result};
pub use plan::Plan;
pub use planner::Planner;
pub use request::{ArrayArg, Request, Span};
pub use settings::{Settings, Tuning};
pub use stream::{Concern, Stream};

/// One value for each axis of a range or an array, in the user's order.
type Axes<T = usize> = [T; wavelaunch_ir::MAX_RANK];

/// Takes a lock even if a thread panicked with it. What locks guard here is whole at every point
/// where foreign code, such as a user's `Display`, can run.
fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Writes a shape as `4 x 64`.
fn sides_text<T: ToString>(sides: &[T]) -> String {
    let sides: Vec<String> = sides.iter().map(T::to_string).collect();
    sides.join(" x ")
}
