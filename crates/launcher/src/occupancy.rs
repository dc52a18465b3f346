//! What follows from the occupancy query, which tells how many groups a multiprocessor holds.

use wavelaunch_backend::Limits;

use crate::Result;

/// A size gives way to a less wanted one that keeps this many times as many threads resident.
const GAIN: f64 = 1.3;

/// Which of `sizes`, the most wanted first, a launch of `total` threads should take. `None` if none
/// can run.
pub(crate) fn best_size(
    sizes: impl IntoIterator<Item = usize>,
    total: usize,
    limits: &Limits,
    resident_groups: impl Fn(u32) -> Result<u32>,
) -> Result<Option<usize>> {
    let (mut best, mut needed) = (None, 0.0);
    for threads in sizes {
        let groups = resident_groups(threads as u32)? as usize * limits.multiprocessors as usize;
        let resident = (groups * threads).min(total.max(1)) as f64;
        if resident > needed {
            (best, needed) = (Some(threads), resident * GAIN);
        }
    }
    Ok(best)
}

/// The share of a multiprocessor that so many resident threads fill, from 0 to 1.
pub(crate) fn share(threads: usize, limits: &Limits) -> f64 {
    (threads as f64 / f64::from(limits.resident_threads.max(1))).min(1.0)
}

/// What a plan says of a launch with too few groups to reach its occupancy, which is `resident`
/// groups of `threads` on each multiprocessor.
pub(crate) fn shortfall(
    groups: usize,
    threads: usize,
    resident: usize,
    limits: &Limits,
) -> Option<String> {
    let multiprocessors = limits.multiprocessors as usize;
    (groups < resident * multiprocessors).then(|| {
        let (all, capacity) = (
            groups * threads,
            limits.resident_threads as usize * multiprocessors,
        );
        let verdict = match all < capacity / 10 {
            true => "leaves the device nearly empty",
            false => "does not fill the device",
        };
        format!("The range {verdict}, with {all} threads of the {capacity} that it could hold")
    })
}
