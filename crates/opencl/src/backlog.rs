//! Bounds how far the host runs ahead of a queue.
//!
//! A driver accepts any number of commands, and keeps each one's memory until it has run, with the
//! buffers that it uses. So a loop that never waits would fill the machine.

use std::ptr::null;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use cl3::command_queue::{enqueue_marker_with_wait_list, finish, flush};
use cl3::event::{release_event, wait_for_events};
use opencl3::types::cl_int;

use crate::object::Object;

/// After each this many commands, the host waits for those before them. The device still has these.
const STRETCH: u64 = 1024;
/// Before it takes more memory, a queue waits for its work if that may hold this many bytes that
/// nothing else does.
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
    pub fn admit(&self, queue: &Object) -> Result<(), cl_int> {
        if !(self.commands.fetch_add(1, Relaxed) + 1).is_multiple_of(STRETCH) {
            return Ok(());
        }
        // SAFETY: the queue is alive, and the event is new.
        let marker = unsafe {
            let event = enqueue_marker_with_wait_list(queue.raw, 0, null())?;
            Object::new(event, release_event)
        };
        flush(queue.raw)?;
        let mut last = self.marker.lock().unwrap_or_else(PoisonError::into_inner);
        (last.replace(marker)).map_or(Ok(()), |earlier| wait_for_events(&[earlier.raw]))
    }

    /// Comes before each allocation.
    pub fn make_room(&self, queue: &Object) -> Result<(), cl_int> {
        match self.retired.load(Relaxed) {
            ..MOST_RETIRED => self.admit(queue),
            _ => self.finish(queue),
        }
    }

    /// Waits for all of the queue's work.
    pub fn finish(&self, queue: &Object) -> Result<(), cl_int> {
        self.retired.store(0, Relaxed);
        finish(queue.raw)
    }

    pub fn retire(&self, bytes: usize) {
        self.retired.fetch_add(bytes as u64, Relaxed);
    }
}
