//! Transforms.

pub(crate) mod coarsen;
pub(crate) mod unroll;
