//! Reductions, scans, sorting and searching. Use them through `wavelaunch::algorithms`.
//!
//! No group waits for another within a launch, so nothing rests on how a device schedules groups.

// The macros name the facade, which this crate is below.
extern crate self as wavelaunch;

mod host;
mod operands;
mod order;
mod reductions;
mod scan;
mod search;
mod select;
mod sort;
mod tiles;

#[doc(hidden)]
pub use wavelaunch_core::{__private, ArrayRef, Element, Launch, Values};

pub use reductions::{argmax, argmin, dot, max, min, reduce, sum, sum_axis};
pub use scan::{scan, scan_axis, scan_exclusive};
pub use search::search_sorted;
pub use select::{Flag, select};
pub use sort::{argsort, sort, sort_by_key};
