//! Kernels as the CPU sees them.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

/// A launch as numbered units of work: items, or whole groups.
pub struct NativeJob<'a> {
    /// How many units there are.
    pub units: usize,
    /// They are best run in multiples of this many.
    pub grain: usize,
    /// The kernel's picoseconds a unit, as last seen; 0 if it has not run. The runner keeps it up
    /// to date, and uses it to tell whether other threads are worth waking.
    pub cost: &'a AtomicU32,
    /// Runs some of the units. Gives `false` after a fault, when the rest may be left out.
    pub run: &'a (dyn Fn(Range<usize>) -> bool + Sync),
}

/// Spreads native work over the host's cores.
pub trait NativeRunner: Send + Sync {
    /// Runs each unit at most once, and all of them unless one faults. Returns when they are done.
    fn run(&self, job: &NativeJob<'_>);

    /// How many threads a job that starts now may get.
    fn threads(&self) -> usize;

    /// Whether data races and overflows are faults here.
    fn checks(&self) -> bool;
}
