//! The time between two points in a queue's work.

use std::sync::Arc;
use std::time::Duration;

use wavelaunch_backend::{Event, Queue, Result};

use crate::stream::{HostEvent, elapsed};

/// A point in a queue's work.
pub(super) type Mark = Box<dyn Event>;

pub(super) struct Clock {
    pub queue: Arc<dyn Queue>,
    /// Whether the device's own timer can be used.
    pub is_timer_right: bool,
}

impl Clock {
    pub fn mark(&self) -> Result<Mark> {
        match self.is_timer_right {
            true => self.queue.record_event(),
            false => HostEvent::after(&*self.queue),
        }
    }

    /// As [`Queue::elapsed`].
    pub fn between(&self, start: &Mark, end: &Mark) -> Result<Option<Duration>> {
        elapsed(&*self.queue, [&**start, &**end])
    }
}
