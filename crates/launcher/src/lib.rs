//! Chooses how a kernel is launched, and remembers the choice. It knows no vendor.
//!
//! A [`Planner`] serves one kernel on one piece of hardware. A launch passes through these steps,
//! and skips to the last if it repeats a recent one:
//!
//! 1. The range is put in a *size class* (`class`), and what its items do in a *work class*
//!    (`workload`).
//! 2. The two have a schedule. The model makes each of its `choices`, the `occupancy` query checks
//!    the group size, and timing may better it (`refine`).
//! 3. The schedule's group is fitted to the actual range, which gives a `grid`.
//! 4. The checks that cannot fail in this launch are proved, and a *build* of the kernel that
//!    drops no others, and assumes only what holds (`knowledge`), is found (`builds`), loaded from
//!    the disk [`cache`], or compiled (`compile`).
//! 5. The parameters are packed into a `command`.
//! 6. The command is dispatched on a [`Stream`].
//!
//! A launch whose arrays have an unusual [`Arrangement`] takes those steps in a planner of its own.
//!
//! On the CPU there is no schedule, only a choice between two engines: see [`native`].
//!
//! Users' own [`source`] kernels share the compiling, the cache and the occupancy rule. A
//! [`profile`] sees each dispatch.

mod arrangement;
mod background;
mod builds;
pub mod cache;
mod choices;
mod class;
mod command;
mod compile;
mod compile_times;
mod error;
mod exit;
mod explain;
mod grid;
mod knowledge;
mod map;
mod model;
pub mod native;
mod occupancy;
mod plan;
mod planner;
pub mod profile;
mod recent;
mod refine;
mod request;
mod settings;
mod signature;
pub mod source;
mod space;
mod stream;
mod timer;
mod workload;

use std::sync::{LockResult, PoisonError};

pub use arrangement::Arrangement;
pub use background::wait_for_background;
pub use error::{Error, Fault, Result};
pub use map::Map;
pub use plan::{Plan, Resources};
pub use planner::Planner;
pub use request::{ArrayArg, Fixed, Request, Span};
pub use settings::{Settings, Tuning};
pub use space::ScheduleSpace;
pub use stream::{Concern, LaterRead, Stream};

/// One value for each axis of a range or an array, in the user's order.
type Axes = [usize; wavelaunch_ir::MAX_RANK];

/// For an `RwLock`, what [`wavelaunch_backend::lock`] is for a mutex. What locks guard here is whole
/// at every point where foreign code, such as a user's `Display`, can run.
fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Writes a shape as `4 x 64`.
fn sides_text<T: ToString>(sides: &[T]) -> String {
    let sides: Vec<String> = sides.iter().map(T::to_string).collect();
    sides.join(" x ")
}
