//! Times one of the user's launches for refinement.

use std::sync::{Arc, Mutex};

use super::Refiner;
use crate::{Result, Stream, unpoisoned};

/// The right to time the launch that got a [`Turn::Timed`](super::Turn::Timed). If it is dropped
/// unused, as when another schedule stands in, the round is tried again later.
pub(crate) struct Stopwatch {
    refiner: Arc<Mutex<Refiner>>,
    items: usize,
    was_used: bool,
}

impl Stopwatch {
    /// For a launch of that many items.
    pub fn new(refiner: &Arc<Mutex<Refiner>>, items: usize) -> Self {
        Self {
            refiner: refiner.clone(),
            items,
            was_used: false,
        }
    }

    /// Queues the launch between two events. It runs even if they cannot be recorded.
    pub fn time(mut self, stream: &Stream, dispatch: impl FnOnce() -> Result<()>) -> Result<()> {
        let (start, result, end) = (stream.record_event(), dispatch(), stream.record_event());
        self.was_used = true;
        let mut refiner = unpoisoned(self.refiner.lock());
        match (start, &result, end) {
            (Ok(start), Ok(()), Ok(end)) => refiner.record(stream.keep([start, end]), self.items),
            _ => refiner.abandon(),
        }
        result
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let mut refiner = unpoisoned(self.refiner.lock());
        refiner.is_timing = false;
        if !self.was_used {
            refiner.postpone();
        }
    }
}
