//! Times one of the user's launches for refinement.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::lock;

use super::round::Sample;
use crate::{Result, Stream};

/// What came of a launch that was to be timed.
pub(super) enum Timing {
    Taken(Sample),
    /// The launch or its events failed.
    Failed,
    /// It ran untimed, as when another schedule stood in.
    Skipped,
}

/// What asks for launches to be timed.
pub(super) trait Timekeeper: Send {
    /// Called once for each [`Stopwatch`].
    fn record(&mut self, timing: Timing);
}

/// The right to time one launch.
pub(crate) struct Stopwatch {
    keeper: Arc<Mutex<dyn Timekeeper>>,
    work: f64,
    timing: Timing,
}

impl Stopwatch {
    /// For a launch of that many operations.
    pub(super) fn new(keeper: Arc<Mutex<dyn Timekeeper>>, work: f64) -> Self {
        Self {
            keeper,
            work,
            timing: Timing::Skipped,
        }
    }

    /// Queues the launch between two events. It runs even if they cannot be recorded.
    pub fn time(mut self, stream: &Stream, dispatch: impl FnOnce() -> Result<()>) -> Result<()> {
        let (start, result, end) = (stream.record_event(), dispatch(), stream.record_event());
        self.timing = match (start, &result, end) {
            (Ok(start), Ok(()), Ok(end)) => Timing::Taken(Sample {
                span: stream.keep([start, end]),
                work: self.work,
            }),
            _ => Timing::Failed,
        };
        result
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let timing = std::mem::replace(&mut self.timing, Timing::Skipped);
        lock(&self.keeper).record(timing);
    }
}
