//! Launches of users' own source, in a vendor's language. Sizes here have x first, as there.
//!
//! The layer above writes a kernel's text, which may depend on its group size. This one picks that
//! size, checks it against the device, compiles through the cache, and dispatches.

mod command;
mod planner;
mod work;

pub use command::SourceCommand;
pub use planner::{Reason, SourcePlanner};
pub use work::{Work, x_first};
