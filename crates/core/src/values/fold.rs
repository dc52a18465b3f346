//! A reduction on any device.

use wavelaunch_backend::Engine;

use super::job::Job;
use super::operators::Combine;
use super::{cpu, gpu};
use crate::{ArrayRef, Element, Result};

/// Reduces along the axes on which the extent of `out`, which is dense, is 1. `cast` does what `as`
/// would, or nothing if the types are the same.
pub(super) fn fold<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    op: C,
    cast: impl Fn(T) -> A + Sync,
    out: &mut ArrayRef<A, N>,
) -> Result<()> {
    // What follows writes to `out` with no checks.
    job.check_output(out)?;
    assert!(out.is_dense(), "totals go to a dense array");
    match job.device().hardware().engine() {
        _ if job.is_empty() => out.fill(op.identity()),
        Engine::Native(runner) => cpu::fold(job, runner, (op, cast), out),
        Engine::Compiled(_) => gpu::fold(job, op, out),
    }
}
