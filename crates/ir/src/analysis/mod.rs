//! What can be learnt of a kernel without running it.
//!
//! `stride`, and what is built on it, gives estimates that only guide choices. Safety rests on the
//! others, which err only towards caution.

pub(crate) mod apart;
pub(crate) mod carried;
pub(crate) mod combinable;
pub(crate) mod facts;
mod followers;
pub(crate) mod footprint;
pub(crate) mod formulas;
mod independence;
pub(crate) mod interval;
mod lengths;
pub(crate) mod loops;
pub(crate) mod polynomial;
mod prover;
mod reads;
pub(crate) mod rounds;
mod serial;
pub(crate) mod shared;
mod specialisable;
mod stride;
mod subgroups;
pub(crate) mod termination;
mod touches;
pub(crate) mod uniformity;
mod updates;

pub use facts::{AccessPattern, Facts};
pub use followers::{Follower, followers};
pub(crate) use independence::{can_coarsen, own_arrays};
pub use lengths::{Lengths, Rounds};
pub use loops::Obstacle;
pub use prover::{Bounds, Prover};
pub use serial::{Jump, serial_jumps};
pub use shared::{Shape, shared_bytes};
pub use specialisable::worth_knowing;
pub use stride::Step;
pub use subgroups::WidestSubgroup;
pub use touches::{Touch, Touches};
pub use uniformity::check_barriers;
pub use updates::Updates;
