//! Rewrites that change how fast a kernel runs, and never its results. A [pass](crate::passes), in
//! contrast, is needed for it to run at all.
//!
//! `unroll` decides from the code alone, and the others follow the [`Schedule`](crate::Schedule). Each
//! leaves alone what it cannot help, so every schedule is right for every kernel.

pub(crate) mod coarsen;
pub(crate) mod combine;
pub(crate) mod cooperate;
mod formula;
pub(crate) mod offsets;
pub(crate) mod peel;
pub(crate) mod predicate;
pub(crate) mod rebase;
pub(crate) mod scratch;
pub(crate) mod specialise;
mod spread;
pub(crate) mod stage;
pub(crate) mod team;
pub(crate) mod unroll;
pub(crate) mod widen;
