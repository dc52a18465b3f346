//! Shares numbered tasks out over rayon's threads, without ever depending on them.
//!
//! A thread that waits in `rayon::join` or a parallel iterator runs other jobs meanwhile. If it holds
//! a lock or a `RefCell` that one of those wants, it deadlocks or panics. And a thread outside the pool
//! waits for ever if all of the pool's are blocked. So here the caller works through the tasks itself,
//! the pool's threads join in if they are free, and the caller waits only for tasks that have begun.

use std::any::Any;
use std::error::Error as _;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use wavelaunch_backend::{Process, lock};

/// The last tasks mostly end sooner than a thread could go to sleep and wake again.
const SPIN: Duration = Duration::from_micros(200);

type Task<'a> = dyn Fn(usize) -> bool + Sync + 'a;

struct Shared {
    /// Valid for as long as some task is not `finished`.
    task: *const Task<'static>,
    count: usize,
    next: AtomicUsize,
    finished: AtomicUsize,
    stopped: AtomicBool,
    /// The first panic's payload. Its lock also guards the wait for `all_finished`.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    all_finished: Condvar,
}

// SAFETY: the pointer stands for a shared reference to a `Sync` closure.
unsafe impl Send for Shared {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shared {}

/// How many threads [`share`] can use.
pub(crate) fn threads() -> usize {
    static POOL: LazyLock<Process> = LazyLock::new(Process::current);
    // A forked child has none of the pool's threads, and they may have held its locks.
    match !POOL.has_forked() && (is_in_pool() || has_global_pool()) {
        true => rayon::current_num_threads(),
        false => 1,
    }
}

/// Starts rayon's global pool, unless the program has. Left to itself, rayon would panic where the
/// system refuses the threads, as in a container with a limit on processes.
fn has_global_pool() -> bool {
    static IS_RUNNING: LazyLock<bool> = LazyLock::new(|| {
        let error = rayon::ThreadPoolBuilder::new().build_global().err();
        // Only the system's refusal has a source. The other error says that there is a pool already.
        error.is_none_or(|error| error.source().is_none())
    });
    *IS_RUNNING
}

/// Whether the calling thread is one of a rayon pool's.
pub fn is_in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// Runs `task` once for each number below `count`, on several threads, and returns when all have
/// ended. Once one gives `false`, those that have not begun are left out.
pub fn share(count: usize, task: &Task<'_>) {
    let shared = Arc::new(Shared {
        // SAFETY: only the lifetime changes, and `work` follows the pointer only while this waits.
        task: unsafe { std::mem::transmute::<&Task<'_>, *const Task<'static>>(task) },
        count,
        next: AtomicUsize::new(0),
        finished: AtomicUsize::new(0),
        stopped: AtomicBool::new(false),
        panic: Mutex::new(None),
        all_finished: Condvar::new(),
    });
    shared.lead(threads().min(count).saturating_sub(1));
    let is_over = || shared.finished.load(Acquire) == count;
    let began = Instant::now();
    while !is_over() && began.elapsed() < SPIN {
        std::thread::yield_now();
    }
    let panic = lock(&shared.panic);
    let panic = shared.all_finished.wait_while(panic, |_| !is_over());
    let payload = panic.unwrap_or_else(PoisonError::into_inner).take();
    if let Some(payload) = payload {
        panic::resume_unwind(payload);
    }
}

impl Shared {
    /// Calls for that many `helpers`, and works. Each calls for half of the rest, so that no one thread
    /// has to wake them all.
    fn lead(self: &Arc<Self>, helpers: usize) {
        for team in [helpers.div_ceil(2), helpers / 2] {
            if team > 0 && self.next.load(Relaxed) < self.count {
                let shared = self.clone();
                rayon::spawn(move || shared.lead(team - 1));
            }
        }
        self.work();
    }

    fn work(&self) {
        let mut taken = 0;
        loop {
            let number = self.next.fetch_add(1, Relaxed);
            if number >= self.count {
                break;
            }
            taken += 1;
            // SAFETY: this task is not yet counted as finished, so `share` is still waiting.
            let run = || !self.stopped.load(Relaxed) && unsafe { (*self.task)(number) };
            let goes_on = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
                let mut first = lock(&self.panic);
                first.get_or_insert(payload);
                false
            });
            if !goes_on {
                self.stopped.store(true, Relaxed);
            }
        }
        if taken > 0 && self.finished.fetch_add(taken, AcqRel) + taken == self.count {
            drop(self.panic.lock());
            self.all_finished.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_reaches_the_caller_after_every_task_has_ended() {
        let running = AtomicUsize::new(0);
        let outcome = panic::catch_unwind(|| {
            share(64, &|number| {
                assert_ne!(number, 9, "task nine");
                running.fetch_add(1, Relaxed);
                std::thread::sleep(Duration::from_millis(2));
                running.fetch_sub(1, Relaxed);
                true
            });
        });
        let payload = outcome.unwrap_err();
        assert!(payload.downcast_ref::<String>().unwrap().contains("nine"));
        assert_eq!(running.load(Relaxed), 0);
    }

    #[test]
    fn each_task_runs_once() {
        let runs = [const { AtomicUsize::new(0) }; 64];
        share(64, &|number| runs[number].fetch_add(1, Relaxed) == 0);
        assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
    }

    /// No thread can have such a stack, so the child runs that test on its main thread.
    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn the_caller_works_alone_where_no_thread_can_start() {
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("each_task_runs_once")
            .env("RUST_MIN_STACK", (1u64 << 60).to_string())
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&child.stdout);
        assert!(text.contains("ok. 1 passed"), "{child:?}");
    }
}
