//! How fast a device copies its own memory, which is about the most that any kernel can move.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, Weak};

use wavelaunch_backend::{Buffer, Engine, Hardware, NativeJob, Queue, Result, lock};

use super::clock::Clock;

/// The bytes of each of the two buffers. Together they are several times a large GPU's cache.
const MOST_BYTES: u64 = 128 << 20;
/// Each takes no more than this part of the device's memory.
const MEMORY_OVER_BYTES: u64 = 64;
/// What one core copies at a time.
const PIECE: u64 = 1 << 20;
/// The best of a few rounds counts, since other work can only slow one down.
const ROUNDS: usize = 3;
/// Copies in a round, each way.
const COPIES: usize = 2;

/// The bytes a second that a copy reads and writes, unless that cannot be measured now.
pub(super) fn copy_speed(hardware: &Arc<dyn Hardware>, is_timer_right: bool) -> Option<f64> {
    static SPEEDS: Mutex<Vec<(Weak<dyn Hardware>, f64)>> = Mutex::new(Vec::new());
    let key = Arc::downgrade(hardware);
    let known = |it: &(Weak<dyn Hardware>, f64)| it.0.ptr_eq(&key).then_some(it.1);
    if let Some(speed) = lock(&SPEEDS).iter().find_map(known) {
        return Some(speed);
    }
    // The lock is not held meanwhile: a thread that waits for rayon may be given a job that profiles.
    let speed = measure(&**hardware, is_timer_right).ok()??;
    lock(&SPEEDS).push((key, speed));
    Some(speed)
}

/// It uses a queue of its own, so that the program's queue sees nothing of it.
fn measure(hardware: &dyn Hardware, is_timer_right: bool) -> Result<Option<f64>> {
    let clock = Clock {
        queue: hardware.open()?.into(),
        is_timer_right,
    };
    let (queue, memory) = (&*clock.queue, hardware.info().memory);
    let bytes = memory.map_or(MOST_BYTES / 4, |all| {
        MOST_BYTES.min(all / MEMORY_OVER_BYTES)
    });
    let bytes = bytes.max(1).next_multiple_of(PIECE);
    let (a, b) = (queue.allocate(bytes)?, queue.allocate(bytes)?);
    let there_and_back = || {
        copy(hardware, queue, [&*a, &*b], bytes)?;
        copy(hardware, queue, [&*b, &*a], bytes)
    };
    // Memory may be mapped only when it is first written.
    there_and_back()?;
    let mut least = f64::INFINITY;
    for _ in 0..ROUNDS {
        let start = clock.mark()?;
        (0..COPIES).try_for_each(|_| there_and_back())?;
        let end = clock.mark()?;
        queue.sync()?;
        let time = clock.between(&start, &end)?.filter(|time| !time.is_zero());
        least = time.map_or(least, |time| least.min(time.as_secs_f64()));
    }
    let moved = (4 * COPIES) as f64 * bytes as f64;
    Ok(least.is_finite().then(|| moved / least))
}

/// Copies all of one buffer to another. On the CPU it uses every core, as a kernel would.
fn copy(
    hardware: &dyn Hardware,
    queue: &dyn Queue,
    [from, to]: [&dyn Buffer; 2],
    bytes: u64,
) -> Result<()> {
    // SAFETY: the buffers are this queue's, have `bytes` bytes, and are used nowhere else. Each part is
    // within them, and is given to one thread.
    let part = |start: u64, len: u64| unsafe { queue.copy(from, start, to, start, len) };
    let Engine::Native(runner) = hardware.engine() else {
        return part(0, bytes);
    };
    let result = Mutex::new(Ok(()));
    runner.run(&NativeJob {
        units: (bytes / PIECE) as usize,
        grain: 1,
        // Some 100 µs a piece.
        cost: &AtomicU32::new(100_000_000),
        run: &|mut pieces| {
            let copied = pieces.try_for_each(|piece| part(piece as u64 * PIECE, PIECE));
            (copied.map_err(|error| *lock(&result) = Err(error))).is_ok()
        },
    });
    lock(&result).clone()
}
