//! Counts the background jobs that are running, so that they can be waited for.

use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Instant;

use wavelaunch_backend::Process;

use crate::unpoisoned;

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
pub(crate) struct Running(ThreadId);

impl Running {
    /// `None` if the process is ending.
    pub fn begin() -> Option<Self> {
        let (mut state, starter) = (unpoisoned(STATE.lock()), thread::current().id());
        (state.exits == 0).then(|| {
            state.starters.push((starter, Process::current()));
            Self(starter)
        })
    }

    /// Whether another may begin without making more than `most`.
    pub fn has_room(most: usize) -> bool {
        let state = unpoisoned(STATE.lock());
        state.exits == 0 && state.starters.len() < most
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let starters = &mut unpoisoned(STATE.lock()).starters;
        if let Some(index) = starters.iter().position(|starter| starter.0 == self.0) {
            starters.swap_remove(index);
        }
        FINISHED.notify_all();
    }
}

/// Lets no job start until [`resume`], and waits for those that have.
pub(super) fn stop(deadline: Instant) {
    unpoisoned(STATE.lock()).exits += 1;
    wait(deadline, |_| true);
}

pub(super) fn resume() {
    unpoisoned(STATE.lock()).exits -= 1;
}

/// Waits for the jobs that certain threads started. A forked child has none of its parent's.
pub(crate) fn wait(deadline: Instant, is_awaited: impl Fn(ThreadId) -> bool) {
    let patience = deadline.saturating_duration_since(Instant::now());
    drop(
        FINISHED.wait_timeout_while(unpoisoned(STATE.lock()), patience, |state| {
            let mut starters = state.starters.iter();
            starters.any(|&(starter, process)| !process.has_forked() && is_awaited(starter))
        }),
    );
}
