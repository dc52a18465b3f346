//! Work off the launching thread: compiling runners-up, and saving settled choices.
//!
//! An exit waits for the jobs that have started. There is no queue, which keeps that wait to one
//! job's time.

use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Instant;

use once_cell::sync::Lazy;
use wavelaunch_backend::Process;

use crate::{exit, unpoisoned};

/// Compilers recurse deeply on long kernels.
const STACK_BYTES: usize = 16 << 20;

struct State {
    /// For each running job, the thread that started it, and in which process.
    starters: Vec<(ThreadId, Process)>,
    /// No job starts while this many exits are under way.
    exits: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    starters: Vec::new(),
    exits: 0,
});
static FINISHED: Condvar = Condvar::new();

/// Counts one job as running until it is dropped, whether the job ends, panics or never starts.
struct Running(ThreadId);

impl Drop for Running {
    fn drop(&mut self) {
        let starters = &mut unpoisoned(STATE.lock()).starters;
        if let Some(place) = starters.iter().position(|starter| starter.0 == self.0) {
            starters.swap_remove(place);
        }
        FINISHED.notify_all();
    }
}

/// Whether another compile would leave most cores to the user.
pub(crate) fn has_room() -> bool {
    static LIMIT: Lazy<usize> = Lazy::new(|| {
        thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4))
    });
    let state = unpoisoned(STATE.lock());
    state.exits == 0 && state.starters.len() < *LIMIT
}

/// Starts `job` on a thread of its own, or gives `false` if it cannot.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> bool {
    exit::enlist();
    let starter = thread::current().id();
    let running = {
        let mut state = unpoisoned(STATE.lock());
        if state.exits > 0 {
            return false;
        }
        state.starters.push((starter, Process::current()));
        Running(starter)
    };
    exit::add_handler();
    thread::Builder::new()
        .name("wavelaunch".into())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let _running = running;
            job();
        })
        .is_ok()
}

/// Lets no job start until [`resume`], and waits for those that have.
pub(crate) fn stop(deadline: Instant) {
    unpoisoned(STATE.lock()).exits += 1;
    wait(deadline, |_| true);
}

pub(crate) fn resume() {
    unpoisoned(STATE.lock()).exits -= 1;
}

pub(crate) fn wait_for_jobs_of(thread: ThreadId, deadline: Instant) {
    wait(deadline, |starter| starter == thread);
}

/// A forked child has none of its parent's jobs.
fn wait(deadline: Instant, is_awaited: impl Fn(ThreadId) -> bool) {
    let patience = deadline.saturating_duration_since(Instant::now());
    drop(
        FINISHED.wait_timeout_while(unpoisoned(STATE.lock()), patience, |state| {
            let mut starters = state.starters.iter();
            starters.any(|&(starter, process)| !process.has_forked() && is_awaited(starter))
        }),
    );
}

#[cfg(all(test, unix))]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_end_of_a_thread_waits_for_its_own_jobs_alone() {
        static ENDED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
        let (release, released) = mpsc::channel::<()>();
        assert!(spawn(move || {
            let _ = released.recv_timeout(Duration::from_secs(20));
            ENDED[0].store(true, SeqCst);
        }));
        let other = thread::spawn(|| {
            spawn(|| {
                thread::sleep(Duration::from_millis(50));
                ENDED[1].store(true, SeqCst);
            })
        });
        assert!(other.join().unwrap());
        assert_eq!(ENDED.each_ref().map(|end| end.load(SeqCst)), [false, true]);
        drop(release);
    }
}
