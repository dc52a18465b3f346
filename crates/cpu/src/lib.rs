//! The CPU backend. It compiles nothing: a kernel is native Rust, which it spreads over rayon's
//! threads. Work is done by the time that a call returns.

mod device;
mod info;
mod memory;
mod queue;
mod runner;
mod sharing;

pub use device::hardware;
pub use sharing::{is_in_pool, share};
