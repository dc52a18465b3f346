//! The CPU backend. It compiles nothing: a kernel is native Rust, or runs in lockstep, and this
//! spreads either over rayon's threads. Work is done by the time that a call returns.

mod device;
mod info;
mod memory;
mod queue;
mod runner;
mod sharing;

pub use device::{checking_hardware, hardware};
pub use sharing::{is_in_pool, share};
