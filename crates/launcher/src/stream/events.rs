//! The events around timed launches.
//!
//! Refinement outlives any opening of a device, and a driver's event keeps its queue alive. So when a
//! stream is dropped, it takes back the events that have not been read.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use wavelaunch_backend::{Error, Event, Queue, Result, lock};

/// An event that the host made after waiting for the device, whose own timer is wrong.
pub(crate) struct HostEvent(Instant);

impl HostEvent {
    /// Waits for all the work of `queue`, and notes the time.
    pub fn after(queue: &dyn Queue) -> Result<Box<dyn Event>> {
        queue.sync()?;
        Ok(Box::new(Self(Instant::now())))
    }
}

impl Event for HostEvent {}

/// As [`Queue::elapsed`], for the host's events too.
pub(crate) fn elapsed(queue: &dyn Queue, ends: [&dyn Event; 2]) -> Result<Option<Duration>> {
    match ends.map(|event| (event as &dyn Any).downcast_ref::<HostEvent>()) {
        [Some(start), Some(end)] => Ok(Some(end.0.saturating_duration_since(start.0))),
        _ => queue.elapsed(ends[0], ends[1]),
    }
}

struct Ends {
    events: [Box<dyn Event>; 2],
    queue: Arc<dyn Queue>,
}

/// One launch, between two events.
pub(crate) struct TimedSpan(Mutex<Option<Ends>>);

impl TimedSpan {
    /// As [`Queue::elapsed`].
    pub fn time(&self) -> Result<Option<Duration>> {
        match &*lock(&self.0) {
            Some(Ends { events, queue }) => elapsed(&**queue, [&*events[0], &*events[1]]),
            None => Err(Error::Driver("the device was dropped".into())),
        }
    }
}

/// The timed spans of one stream.
#[derive(Default)]
pub(super) struct TimedSpans(Mutex<Vec<Weak<TimedSpan>>>);

impl TimedSpans {
    pub fn add(&self, queue: Arc<dyn Queue>, events: [Box<dyn Event>; 2]) -> Arc<TimedSpan> {
        let span = Arc::new(TimedSpan(Mutex::new(Some(Ends { events, queue }))));
        let mut spans = lock(&self.0);
        if spans.len() == spans.capacity() {
            spans.retain(|span| span.strong_count() > 0);
            let live = spans.len();
            spans.reserve(live);
        }
        spans.push(Arc::downgrade(&span));
        span
    }
}

impl Drop for TimedSpans {
    fn drop(&mut self) {
        let spans = lock(&self.0);
        for span in spans.iter().filter_map(Weak::upgrade) {
            lock(&span.0).take();
        }
    }
}
