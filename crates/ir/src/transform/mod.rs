//! Rewrites that change how fast a kernel runs, and never its results. A [pass](crate::passes), in
//! contrast, is needed for it to run at all.
//!
//! `coarsen` follows the [`Schedule`](crate::Schedule). `unroll` decides from the code alone.

pub(crate) mod coarsen;
pub(crate) mod unroll;
pub(crate) mod widen;
