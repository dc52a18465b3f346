//! The marks around timed launches.
//!
//! Refinement outlives any opening of a device, and a driver's mark keeps its queue alive. So a
//! stream takes back, when it is dropped, the marks that have not been read.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use wavelaunch_backend::{Error, Event, Queue, Result};

use crate::{timer, unpoisoned};

struct Marked {
    marks: [Box<dyn Event>; 2],
    queue: Arc<dyn Queue>,
}

/// One launch, between two marks.
pub(crate) struct TimedSpan(Mutex<Option<Marked>>);

impl TimedSpan {
    /// As [`Queue::elapsed`].
    pub fn time(&self) -> Result<Option<Duration>> {
        match &*unpoisoned(self.0.lock()) {
            Some(Marked { marks, queue }) => timer::elapsed(&**queue, &*marks[0], &*marks[1]),
            None => Err(Error::Driver("the device was dropped".into())),
        }
    }
}

/// The laps of one stream.
#[derive(Default)]
pub(crate) struct Laps(Mutex<Vec<Weak<TimedSpan>>>);

impl Laps {
    pub fn add(&self, queue: Arc<dyn Queue>, marks: [Box<dyn Event>; 2]) -> Arc<TimedSpan> {
        let lap = Arc::new(TimedSpan(Mutex::new(Some(Marked { marks, queue }))));
        let mut laps = unpoisoned(self.0.lock());
        if laps.len() == laps.capacity() {
            laps.retain(|lap| lap.strong_count() > 0);
            let live = laps.len();
            laps.reserve(live);
        }
        laps.push(Arc::downgrade(&lap));
        lap
    }
}

impl Drop for Laps {
    fn drop(&mut self) {
        for lap in unpoisoned(self.0.get_mut())
            .iter()
            .filter_map(Weak::upgrade)
        {
            unpoisoned(lap.0.lock()).take();
        }
    }
}
