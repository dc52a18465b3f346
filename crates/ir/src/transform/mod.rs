//! Rewrites that follow from a [`Schedule`](crate::Schedule). They change how fast a kernel runs, and
//! never its results. A [pass](crate::passes), in contrast, is needed for it to run at all.

pub(crate) mod coarsen;
pub(crate) mod unroll;
