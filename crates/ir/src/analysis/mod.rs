//! What can be learnt of a kernel without running it.
//!
//! Safety rests on `prover`, `uniformity`, `termination` and `independence`, which err only towards
//! caution. `stride`, and what is built on it, gives estimates that only guide choices.

mod facts;
mod followers;
mod independence;
pub(crate) mod interval;
mod lengths;
mod outline;
mod prover;
mod serial;
pub(crate) mod shared;
mod specialisable;
mod stride;
pub(crate) mod termination;
pub(crate) mod uniformity;
mod updates;

pub use facts::{AccessPattern, Facts};
pub use followers::{Follower, followers};
pub(crate) use independence::{can_coarsen, own_arrays};
pub use lengths::{Lengths, Rounds};
pub use outline::Outline;
pub use prover::{Bounds, Prover};
pub use serial::{Jump, serial_jumps};
pub use shared::shared_bytes;
pub use specialisable::worth_knowing;
pub use stride::Step;
pub use uniformity::check_barriers;
pub use updates::Updates;
