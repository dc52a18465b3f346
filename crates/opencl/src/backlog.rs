//! Bounds how far the host runs ahead of a queue.
//!
//! A driver accepts any number of commands, and keeps each one's memory until it has run, with the
//! buffers that it uses. So a loop that never waits would fill the machine.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cl3::command_queue::{finish, flush};
use cl3::event::wait_for_events;
use wavelaunch_backend::lock;

use crate::event::marker;
use crate::object::{ClResult, Object};

/// Commands are counted in stretches of this many. At the end of one, the host waits for the one
/// before it, so the device always has a stretch left to run.
const STRETCH: u64 = 1024;
/// Queued work keeps dropped buffers alive. Once those come to this many bytes, a queue waits for
/// its work before it allocates more.
const MOST_RETIRED: u64 = 128 << 20;

/// What a queue shares with its buffers, which may outlive it.
#[derive(Default)]
pub(crate) struct Backlog {
    commands: AtomicU64,
    /// The marker at the end of the last stretch.
    marker: Mutex<Option<Object>>,
    /// The bytes of buffers that were dropped since the queue was last empty.
    retired: AtomicU64,
}

impl Backlog {
    /// Comes before each command that does not wait.
    pub fn admit(&self, queue: &Object) -> ClResult<()> {
        if !(self.commands.fetch_add(1, Relaxed) + 1).is_multiple_of(STRETCH) {
            return Ok(());
        }
        let marker = marker(queue)?;
        flush(queue.raw)?;
        let mut last = lock(&self.marker);
        (last.replace(marker)).map_or(Ok(()), |earlier| wait_for_events(&[earlier.raw]))
    }

    /// Comes before each allocation.
    pub fn make_room(&self, queue: &Object) -> ClResult<()> {
        match self.retired.load(Relaxed) {
            ..MOST_RETIRED => self.admit(queue),
            _ => self.finish(queue),
        }
    }

    /// Waits for all of the queue's work.
    pub fn finish(&self, queue: &Object) -> ClResult<()> {
        self.retired.store(0, Relaxed);
        finish(queue.raw)
    }

    pub fn retire(&self, bytes: usize) {
        self.retired.fetch_add(bytes as u64, Relaxed);
    }
}
