//! Opens and closes a stream's profiles, from any thread. They all share one timeline.

use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use wavelaunch_backend::{DeviceKind, Error, Hardware, Queue, Result, lock};

use super::caller::{Caller, OPEN_PROFILES};
use super::clock::Clock;
use super::operation::{Activity, Operation};
use super::report::Report;
use super::speed::copy_speed;
use super::tally::Tally;
use super::timeline::{Ticket, Timeline};
use crate::compile_times::Compiles;

/// An operation of this length is made about 1% longer by an event: on a GPU, and on the CPU.
const HEAVY: Duration = Duration::from_micros(200);
const HEAVY_ON_CPU: Duration = Duration::from_micros(20);

#[derive(Default)]
struct State {
    /// It is there while any profile is open.
    timeline: Option<Timeline>,
    /// How many timelines and profiles there have been, which gives each a number.
    timelines: u64,
    profiles: u64,
}

#[derive(Default)]
pub(crate) struct Recorder {
    is_on: AtomicBool,
    state: Mutex<State>,
}

/// An operation that has begun, with the number of its timeline.
type Begun = Option<(u64, Ticket)>;

impl State {
    fn begin(&mut self, operation: &Operation<'_>, caller: Caller) -> Begun {
        let ticket = self.timeline.as_mut()?.begin(operation, caller);
        Some((self.timelines, ticket))
    }

    fn end(&mut self, begun: Begun) {
        if let (Some((number, ticket)), Some(timeline)) = (begun, &mut self.timeline)
            && number == self.timelines
        {
            timeline.end(ticket);
        }
    }
}

impl Recorder {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Records an operation that keeps its thread until the result is dropped. It holds no lock
    /// meanwhile, since a launch may wait for the device and then print.
    #[track_caller]
    pub fn observe(&self, operation: &Operation<'_>) -> Observation<'_> {
        let caller = match operation {
            Operation::Other(activity, _) if *activity != Activity::Launch => {
                Caller::of_other(Location::caller())
            }
            _ => Caller::of_launch(),
        };
        Observation(self, self.lock().begin(operation, caller))
    }

    /// Opens a profile of a queue of `hardware`.
    pub fn open(
        self: &Arc<Self>,
        hardware: &Arc<dyn Hardware>,
        queue: Arc<dyn Queue>,
        is_timer_right: bool,
    ) -> Result<Session> {
        let copy_speed = copy_speed(hardware, is_timer_right);
        let compiles = Compiles::so_far(hardware.info());
        let state = &mut *self.lock();
        let (timeline, first) = match &mut state.timeline {
            Some(timeline) => {
                let first = timeline.cut()?;
                (timeline, first)
            }
            none => {
                let heavy = match hardware.info().kind {
                    DeviceKind::Cpu => HEAVY_ON_CPU,
                    _ => HEAVY,
                };
                let clock = Clock {
                    queue,
                    is_timer_right,
                };
                state.timelines += 1;
                (none.insert(Timeline::new(clock, heavy)?), 0)
            }
        };
        state.profiles += 1;
        (timeline.tallies).push((state.profiles, Tally::from_span(first)));
        self.is_on.store(true, Relaxed);
        OPEN_PROFILES.fetch_add(1, Relaxed);
        Ok(Session {
            recorder: self.clone(),
            id: state.profiles,
            hardware: hardware.clone(),
            copy_speed,
            compiles,
        })
    }

    /// Closes a profile, and gives what it has added up.
    fn close(&self, id: u64) -> Option<Tally> {
        let mut state = self.lock();
        let tallies = &mut state.timeline.as_mut()?.tallies;
        let (_, tally) = tallies.swap_remove(tallies.iter().position(|it| it.0 == id)?);
        OPEN_PROFILES.fetch_sub(1, Relaxed);
        if tallies.is_empty() {
            state.timeline = None;
            self.is_on.store(false, Relaxed);
        }
        Some(tally)
    }
}

/// An operation, which ends when this is dropped.
#[must_use]
pub struct Observation<'a>(&'a Recorder, Begun);

impl Drop for Observation<'_> {
    fn drop(&mut self) {
        self.0.lock().end(self.1);
    }
}

/// A search, which is one operation however many trials it has. It ends when this is dropped.
pub(crate) struct Search(Arc<Recorder>, Begun);

impl Search {
    pub fn begin(recorder: &Arc<Recorder>) -> Self {
        let operation = Operation::Other(Activity::Search, 0);
        let begun = (recorder.lock()).begin(&operation, Caller::of_other(Location::caller()));
        Self(recorder.clone(), begun)
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.0.lock().end(self.1);
    }
}

/// An open profile. Dropping it closes it, as after an error or a panic.
pub struct Session {
    recorder: Arc<Recorder>,
    id: u64,
    hardware: Arc<dyn Hardware>,
    copy_speed: Option<f64>,
    compiles: Compiles,
}

impl Session {
    /// Leaves out all that is queued from now on.
    pub fn stop(&self) -> Result<()> {
        if let Some(timeline) = &mut self.recorder.lock().timeline {
            let end = timeline.cut()?;
            let own = timeline.tallies.iter_mut().filter(|it| it.0 == self.id);
            own.for_each(|it| it.1.spans.end = end);
        }
        Ok(())
    }

    /// Gives the report. It belongs after [`stop`](Self::stop), and a wait for the device.
    pub fn report(self) -> Result<Report> {
        let unread = (self.recorder.lock().timeline.as_mut()).map_or(0, Timeline::read);
        let tally = (self.recorder.close(self.id)).filter(|tally| tally.spans.end <= unread);
        let no_time = || Error::Driver("the timer gave no time for a profile".into());
        let mut tally = tally.ok_or_else(no_time)?;
        tally.failure.take().map_or(Ok(()), Err)?;
        let info = self.hardware.info();
        let compiles = Compiles::so_far(info).since(self.compiles);
        Ok(Report::new(info, tally, compiles, self.copy_speed))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.recorder.close(self.id);
    }
}
