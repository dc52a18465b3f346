//! Times a settled schedule now and then, to tell when its work has changed.
//!
//! A class knows shapes, but not what the arrays hold. A sparse product over even rows and one over
//! skewed rows are in one class, and want different schedules. Only their times tell them apart.
//!
//! A change counts once every sample for a while has been well off on the same side. That while
//! grows with each reopening, so work that flips back and forth, or a device that others use in
//! bursts, causes only a few.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::TOO_BRIEF;
use super::round::{Reading, Sample};
use super::stopwatch::{Timekeeper, Timing};

/// Seconds of device time from one sample to the next. A sample costs some microseconds.
const INTERVAL: f64 = 0.016;
/// The least and most launches that this may come to.
const LAUNCHES: [f64; 2] = [16.0, 512.0];
/// A time that is off by this factor is a change.
const CHANGE: f64 = 1.35;
/// The samples in a row that must show it.
const FEWEST_SAMPLES: u32 = 6;
/// The seconds of device time for which they must, the first time.
const PATIENCE: f64 = 0.1;
/// A choice that has stood for this many times the patience was not reopened too soon.
const LONG_STANDING: f64 = 100.0;
/// Samples that may be in the queue.
const MOST_UNREAD: usize = 16;

/// The launches that may use a settled schedule before its watch must be asked again. It is never
/// renewed once the choice is reopened.
#[derive(Default)]
pub(crate) struct Lease(AtomicU32);

impl Lease {
    /// Takes one launch, if there is one left. Threads that race may miscount, which is harmless, and
    /// cheaper than an atomic update.
    #[inline]
    pub fn take(&self) -> bool {
        let left = self.0.load(Relaxed).checked_sub(1);
        left.inspect(|&left| self.0.store(left, Relaxed)).is_some()
    }
}

/// What a launch that found the lease run out should do.
pub(super) enum Duty {
    Nothing,
    Time,
    Reopen,
}

/// The latest samples, while they are all off on one side.
#[derive(Default)]
struct Streak {
    is_slower: bool,
    samples: u32,
    /// The device time that they stand for.
    seconds: f64,
}

/// The watch over one class's choices, one after another.
pub(super) struct Watch {
    /// Seconds an operation when the choice was made, unless none is being watched.
    pace: Option<f64>,
    lease: Arc<Lease>,
    /// Each with the launches since the one before.
    unread: VecDeque<(Sample, u32)>,
    /// Launches since the last sample.
    launches: u32,
    /// How long the latest sample took.
    seconds: Option<f64>,
    /// Whether the launch before this one was timed.
    has_just_timed: bool,
    streak: Streak,
    /// The device time for which the choice has stood.
    age: f64,
    patience: f64,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            pace: None,
            lease: Arc::default(),
            unread: VecDeque::new(),
            launches: 0,
            seconds: None,
            has_just_timed: false,
            streak: Streak::default(),
            age: 0.0,
            patience: PATIENCE,
        }
    }

    /// Starts on a choice that took `pace` seconds an operation. It `is_unchanged` if a reopening
    /// came to the same one again.
    pub fn begin(&mut self, pace: f64, is_unchanged: bool) -> Arc<Lease> {
        *self = Self {
            pace: Some(pace),
            patience: self.patience * if is_unchanged { 2.0 } else { 1.0 },
            ..Self::new()
        };
        self.renew(self.interval());
        self.lease.clone()
    }

    /// A sample takes two calls: one launch is timed, and the next reads that time if it is ready.
    pub fn duty(&mut self) -> Duty {
        let Some(pace) = self.pace else {
            return Duty::Nothing;
        };
        self.launches = self.launches.saturating_add(1);
        self.read(pace);
        if self.streak.samples >= FEWEST_SAMPLES && self.streak.seconds >= self.patience {
            self.patience = match self.age > LONG_STANDING * self.patience {
                true => PATIENCE.max(self.patience / 2.0),
                false => 2.0 * self.patience,
            };
            self.pace = None;
            self.unread.clear();
            return Duty::Reopen;
        }
        self.has_just_timed = !self.has_just_timed && self.unread.len() < MOST_UNREAD;
        if self.has_just_timed {
            return Duty::Time;
        }
        self.renew(match self.streak.samples {
            // Uneven steps, lest they all fall on one phase of work that goes in cycles.
            samples @ 1..FEWEST_SAMPLES if self.unread.is_empty() => samples % 2,
            _ => self.interval(),
        });
        Duty::Nothing
    }

    fn interval(&self) -> u32 {
        let launches = self.seconds.map_or(0.0, |seconds| INTERVAL / seconds);
        launches.clamp(LAUNCHES[0], LAUNCHES[1]) as u32
    }

    fn renew(&mut self, launches: u32) {
        self.launches = self.launches.saturating_add(launches);
        self.lease.0.store(launches, Relaxed);
    }

    fn read(&mut self, pace: f64) {
        while let Some((sample, launches)) = self.unread.front() {
            match sample.read() {
                Reading::NotYet => return,
                Reading::Lost => {}
                Reading::Seconds(seconds) => self.note(seconds, pace * sample.work, *launches),
            }
            self.unread.pop_front();
        }
    }

    fn note(&mut self, seconds: f64, expected: f64, launches: u32) {
        let (span, is_slower) = (seconds * f64::from(launches), seconds > expected);
        self.seconds = Some(seconds);
        self.age += span;
        let (less, more) = (seconds.min(expected), seconds.max(expected));
        // Refinement could not time launches that have become brief.
        let is_off = more > less * CHANGE && more > less + TOO_BRIEF && seconds > TOO_BRIEF;
        if !is_off || is_slower != self.streak.is_slower {
            self.streak = Streak {
                is_slower,
                ..Streak::default()
            };
        }
        if is_off {
            // The first may be a spike, which says nothing of the launches before it.
            self.streak.seconds += if self.streak.samples > 0 { span } else { 0.0 };
            self.streak.samples += 1;
        }
    }
}

impl Timekeeper for Watch {
    fn record(&mut self, timing: Timing) {
        if let (Timing::Taken(sample), Some(_)) = (timing, self.pace) {
            (self.unread).push_back((sample, std::mem::take(&mut self.launches)));
        }
    }
}
