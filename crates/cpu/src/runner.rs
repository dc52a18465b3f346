//! Decides whether other threads are worth waking, and shares the work out.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use wavelaunch_backend::{NativeJob, NativeRunner};

use crate::sharing;

/// Picoseconds of work below which handing it to other threads costs more than it saves.
const HAND_OFF: u64 = 30_000_000;

/// Picoseconds of work that make a chunk's own overhead negligible.
const CHUNK: u64 = 4_000_000;

/// Several chunks a thread even out items that differ in cost.
const CHUNKS_A_THREAD: usize = 16;

/// This many units are worth sharing out, however cheap.
const ALWAYS_SHARED: usize = 1 << 20;

/// Picoseconds that an interrupt may add to a piece.
const INTERRUPT: u64 = 100_000_000;

pub(crate) struct Runner {
    pub checks: bool,
}

impl NativeRunner for Runner {
    fn run(&self, job: &NativeJob<'_>) {
        let mut next = 0;
        // A kernel's cost can change with its arguments, so even one that was cheap is run in
        // growing pieces, with a look at the clock after each.
        let mut piece = match job.cost.load(Relaxed) {
            // A long first piece would keep the other threads waiting.
            0 if job.grain > 1 && job.units < CHUNKS_A_THREAD * job.grain * self.threads() => {
                return share_out(job, 0..job.units);
            }
            0 => job.grain,
            _ if job.grain == 1 => job.units.div_ceil(8),
            _ => job.units.div_ceil(8).next_multiple_of(job.grain),
        };
        while next < job.units {
            let left = job.units - next;
            if left >= ALWAYS_SHARED || left > job.grain && expected(job, left) > HAND_OFF {
                return share_out(job, next..job.units);
            }
            let end = next + piece.min(left);
            if !timed(job, next..end) {
                return;
            }
            (next, piece) = (end, piece.saturating_mul(8));
        }
    }

    fn threads(&self) -> usize {
        sharing::threads()
    }

    fn checks(&self) -> bool {
        self.checks
    }
}

/// The picoseconds that this many units should take.
fn expected(job: &NativeJob<'_>, units: usize) -> u64 {
    u64::from(job.cost.load(Relaxed)).saturating_mul(units as u64)
}

/// Runs some units here, and learns their cost.
fn timed(job: &NativeJob<'_>, units: Range<usize>) -> bool {
    let (count, began) = (units.len() as u64, Instant::now());
    let sound = (job.run)(units);
    let took = (began.elapsed().as_nanos() as u64).saturating_mul(1000);
    // Waking threads for a tiny launch is dear, so a brief delay raises the cost only by steps.
    let cost = match u64::from(job.cost.load(Relaxed)) {
        known @ 1.. if took < INTERRUPT => (took / count).min(4 * known),
        _ => took / count,
    };
    job.cost
        .store(cost.clamp(1, u32::MAX.into()) as u32, Relaxed);
    sound
}

fn share_out(job: &NativeJob<'_>, units: Range<usize>) {
    let threads = sharing::threads();
    let worthwhile = usize::try_from(expected(job, units.len()) / CHUNK).unwrap_or(usize::MAX);
    let chunks = match job.cost.load(Relaxed) {
        0 => threads * CHUNKS_A_THREAD,
        _ => worthwhile.clamp(threads, threads * CHUNKS_A_THREAD),
    };
    let mut size = units.len().div_ceil(chunks);
    if job.grain > 1 {
        size = size.next_multiple_of(job.grain);
    } else if size > 256 {
        // Whole vectors and cache lines.
        size = size.next_multiple_of(64);
    }
    let chunks = units.len().div_ceil(size);
    sharing::share(chunks, &|chunk| {
        let start = units.start + chunk * size;
        let units = start..start + size.min(units.end - start);
        if chunk == chunks / 2 {
            timed(job, units)
        } else {
            (job.run)(units)
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::AtomicU32;

    use super::*;

    #[test]
    fn runs_each_unit_once_whatever_the_cost() {
        let jobs = [
            (1, 0),
            (7, 0),
            (1000, 1),
            (1001, u32::MAX),
            (ALWAYS_SHARED + 3, 0),
        ];
        for ((units, cost), grain) in jobs.into_iter().flat_map(|job| [(job, 1), (job, 48)]) {
            let pieces = Mutex::new(Vec::new());
            let run = |piece| {
                pieces.lock().unwrap().push(piece);
                true
            };
            Runner { checks: false }.run(&NativeJob {
                units,
                grain,
                cost: &AtomicU32::new(cost),
                run: &run,
            });
            let mut pieces: Vec<Range<usize>> = pieces.into_inner().unwrap();
            pieces.sort_by_key(|piece| piece.start);
            assert!(pieces.iter().all(|piece| piece.start % grain == 0));
            assert!(pieces.into_iter().flatten().eq(0..units));
        }
    }
}
