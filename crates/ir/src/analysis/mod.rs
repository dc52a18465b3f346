//! What can be learnt of a kernel without running it.

mod facts;
mod followers;
pub(crate) mod interval;
mod prover;
mod serial;
pub(crate) mod shared;
mod sites;
mod slope;
pub(crate) mod termination;
pub(crate) mod uniformity;
mod updates;
mod waiting;

pub use facts::{AccessPattern, Facts, Step};
pub(crate) use facts::{is_mergeable, own_arrays};
pub use followers::{Follower, followers};
pub use prover::{Bounds, Prover};
pub use serial::{Jump, serial_jumps};
pub use shared::shared_bytes;
pub use sites::SiteSet;
pub use uniformity::check_barriers;
pub use updates::Updates;
