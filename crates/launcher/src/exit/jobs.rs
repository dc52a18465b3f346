//! Counts the background jobs that are running, so that they can be waited for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Instant;

use wavelaunch_backend::{Process, lock};

struct State {
    /// For each running job, the thread that started it, and in which process.
    starters: Vec<(ThreadId, Process)>,
    /// No job starts while this many exits are under way.
    exits: usize,
    /// The threads whose end is waiting for their jobs.
    ending: Vec<ThreadId>,
}

impl State {
    /// The threads that started this process's jobs. A forked child has none of its parent's.
    fn own_starters(&self) -> impl Iterator<Item = ThreadId> {
        let own = self.starters.iter().filter(|it| !it.1.has_forked());
        own.map(|it| it.0)
    }
}

static STATE: Mutex<State> = Mutex::new(State {
    starters: Vec::new(),
    exits: 0,
    ending: Vec::new(),
});
static FINISHED: Condvar = Condvar::new();
/// Whether `State::exits` is above 0.
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// Counts one job as running until it is dropped, whether the job ends, panics or never starts.
pub(crate) struct Running(ThreadId);

impl Running {
    /// `None` if the process is ending.
    pub fn begin() -> Option<Self> {
        let (mut state, starter) = (lock(&STATE), thread::current().id());
        (state.exits == 0).then(|| {
            state.starters.push((starter, Process::current()));
            Self(starter)
        })
    }

    /// Whether it may take on more work: neither the process nor the thread that started it is ending.
    pub fn may_go_on(&self) -> bool {
        let state = lock(&STATE);
        state.exits == 0 && !state.ending.contains(&self.0)
    }

    /// Whether another may begin without making more than `most`.
    pub fn has_room(most: usize) -> bool {
        let state = lock(&STATE);
        state.exits == 0 && state.own_starters().count() < most
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let starters = &mut lock(&STATE).starters;
        // The thread that forks has the same id in the child.
        let is_own = |it: &(ThreadId, Process)| it.0 == self.0 && !it.1.has_forked();
        if let Some(index) = starters.iter().position(is_own) {
            starters.swap_remove(index);
        }
        FINISHED.notify_all();
    }
}

/// Lets no job start until [`resume`], and waits for those that have.
pub(super) fn stop(deadline: Instant) {
    let mut state = lock(&STATE);
    state.exits += 1;
    IS_STOPPED.store(true, Relaxed);
    drop(state);
    wait(deadline, |_| true);
}

/// Has the jobs that a thread started take on no more work, and waits for them.
pub(super) fn stop_own(deadline: Instant, thread: ThreadId) {
    lock(&STATE).ending.push(thread);
    wait(deadline, |starter| starter == thread);
    lock(&STATE).ending.retain(|&it| it != thread);
}

pub(super) fn resume() {
    let mut state = lock(&STATE);
    state.exits -= 1;
    IS_STOPPED.store(state.exits > 0, Relaxed);
}

/// Whether the process is ending. It takes no lock, which a `fork` could copy while it is held.
pub(crate) fn is_stopped() -> bool {
    IS_STOPPED.load(Relaxed)
}

/// Waits for the jobs that certain threads started.
pub(crate) fn wait(deadline: Instant, is_awaited: impl Fn(ThreadId) -> bool) {
    let patience = deadline.saturating_duration_since(Instant::now());
    drop(
        FINISHED.wait_timeout_while(lock(&STATE), patience, |state| {
            state.own_starters().any(&is_awaited)
        }),
    );
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_forked_child_counts_only_its_own_jobs() {
        let parents_job = Running::begin().unwrap();
        let state = lock(&STATE);
        // SAFETY: the child allocates, takes only the lock that this thread holds, and runs no handler.
        let child = unsafe { libc::fork() };
        drop(state);
        if child == 0 {
            let had_room = Running::has_room(1);
            drop(Running::begin());
            let is_right = had_room && Running::has_room(1);
            // SAFETY: it ends the child alone.
            unsafe { libc::_exit((!is_right).into()) };
        }
        drop(parents_job);
        assert!(child > 0);
        let mut status = -1;
        // SAFETY: the call only writes the status.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
    }
}
