//! Refinement: trying the model's runners-up on the user's own launches.
//!
//! Every launch runs once, with one schedule or another; some are timed by events in the queue, which
//! later launches read if they are ready. Nothing here waits for the device.
//!
//! A `climb` finds a class's schedule. A `watch` then times that now and then, and starts another
//! climb if the work has changed.

mod climb;
mod contest;
mod rivals;
mod round;
mod stopwatch;
mod watch;

use std::sync::{Arc, Mutex, RwLock};

use climb::{Climb, Turn};
pub(crate) use stopwatch::Stopwatch;
pub(crate) use watch::Lease;
use watch::{Duty, Watch};
use wavelaunch_backend::lock;
use wavelaunch_ir::Schedule;

use crate::builds::Readiness;
use crate::unpoisoned;

/// Events cannot time a launch of fewer seconds than this, and the host limits its speed anyway.
const TOO_BRIEF: f64 = 20e-6;

/// What refinement needs to know of the launch at hand.
pub(crate) trait Candidates {
    /// The model's schedule. It takes no compile.
    fn pick(&self) -> Schedule;
    /// The schedules that are near this one, the most promising first.
    fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule>;
    /// What a schedule comes to for its range.
    fn fit(&self, schedule: &Schedule) -> Schedule;
    /// Whether it can run now. If it needs a compile, this starts one in the background.
    fn readiness(&self, schedule: &Schedule) -> Readiness;
    /// Its operations, as estimated. Times are scaled by that.
    fn work(&self) -> f64;
    /// Whether its shapes alone say that it takes long.
    fn looks_heavy(&self) -> bool;
}

/// How a climb ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    /// How many schedules were compared; 0 if none were.
    pub tried: usize,
    /// The schedule's time over that of the model's schedule.
    pub ratio: f64,
    /// Its seconds an operation, if it could be timed.
    pub pace: Option<f64>,
    /// Whether every rival had its chance. If not, a later process should search again.
    pub is_complete: bool,
}

/// How often a launch may be repeated with no word to refinement.
pub(crate) enum Repeat {
    Never,
    Always,
    During(Arc<Lease>),
}

/// What one launch should do.
pub(crate) struct Step {
    pub schedule: Schedule,
    pub repeat: Repeat,
    pub stopwatch: Option<Stopwatch>,
    /// Set for the one launch at which the schedule became settled.
    pub outcome: Option<Outcome>,
}

impl Step {
    pub fn new(schedule: Schedule, repeat: Repeat) -> Self {
        Self {
            schedule,
            repeat,
            stopwatch: None,
            outcome: None,
        }
    }
}

/// How a class's choice stands.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    Open,
    Settled(Outcome),
    /// An earlier process settled it.
    Saved,
}

#[derive(Clone)]
struct Choice {
    /// While it is open, the schedule that it had before.
    schedule: Schedule,
    standing: Standing,
    /// If it is watched, or was until it was reopened.
    lease: Option<Arc<Lease>>,
}

/// The refinement of one class. No launch waits here for another thread's.
pub(crate) struct Refinement {
    /// The model's schedule, if the class began with it.
    modelled: Option<Schedule>,
    choice: RwLock<Choice>,
    climb: Arc<Mutex<Climb>>,
    watch: Arc<Mutex<Watch>>,
}

impl Refinement {
    /// Begins with the model's schedule, or with a saved one that took `pace` seconds an operation.
    pub fn new(schedule: Schedule, pace: Option<f64>) -> Self {
        let mut watch = Watch::new();
        Self {
            modelled: pace.is_none().then_some(schedule),
            choice: RwLock::new(Choice {
                schedule,
                standing: pace.map_or(Standing::Open, |_| Standing::Saved),
                lease: pace.map(|pace| watch.begin(pace, false)),
            }),
            climb: Arc::new(Mutex::new(Climb::new(schedule, None))),
            watch: Arc::new(Mutex::new(watch)),
        }
    }

    /// The best schedule so far.
    pub fn best(&self) -> (Schedule, Standing) {
        let choice = unpoisoned(self.choice.read()).clone();
        match choice.standing {
            Standing::Open => (lock(&self.climb).best(), Standing::Open),
            standing => (choice.schedule, standing),
        }
    }

    /// Decides what the next launch does.
    pub fn step(&self, candidates: &impl Candidates) -> Step {
        let choice = unpoisoned(self.choice.read()).clone();
        match (choice.standing, choice.lease) {
            (Standing::Open, _) => self.climb(choice.schedule, candidates),
            (_, None) => Step::new(choice.schedule, Repeat::Always),
            (_, Some(lease)) if lease.take() => Step::new(choice.schedule, Repeat::During(lease)),
            _ => self.watch(choice.schedule, candidates),
        }
    }

    fn climb(&self, before: Schedule, candidates: &impl Candidates) -> Step {
        let turn =
            (self.climb.try_lock()).map_or(Turn::Plain(before), |mut it| it.turn(candidates));
        let (Turn::Plain(schedule) | Turn::Timed(schedule) | Turn::Settled(schedule, _)) = turn;
        let mut step = Step::new(schedule, Repeat::Never);
        match turn {
            Turn::Plain(_) => {}
            Turn::Timed(_) => {
                step.stopwatch = Some(Stopwatch::new(self.climb.clone(), candidates.work()));
            }
            Turn::Settled(_, outcome) => {
                step.outcome = self.settle(schedule, outcome).then_some(outcome);
            }
        }
        step
    }

    /// Gives `false` if another thread has done it.
    fn settle(&self, schedule: Schedule, outcome: Outcome) -> bool {
        let mut watch = lock(&self.watch);
        let mut choice = unpoisoned(self.choice.write());
        let (is_open, was_watched) = (
            matches!(choice.standing, Standing::Open),
            choice.lease.is_some(),
        );
        if is_open {
            // Launches that were always too brief for a climb are not watched either.
            let pace = outcome.pace.filter(|_| was_watched || outcome.tried > 0);
            let is_unchanged = was_watched && schedule == choice.schedule;
            *choice = Choice {
                schedule,
                standing: Standing::Settled(outcome),
                lease: pace.map(|pace| watch.begin(pace, is_unchanged)),
            };
        }
        is_open
    }

    fn watch(&self, schedule: Schedule, candidates: &impl Candidates) -> Step {
        let mut step = Step::new(schedule, Repeat::Never);
        match (self.watch.try_lock()).map_or(Duty::Nothing, |mut watch| watch.duty()) {
            Duty::Nothing => {}
            Duty::Time => {
                step.stopwatch = Some(Stopwatch::new(self.watch.clone(), candidates.work()));
            }
            Duty::Reopen => {
                // From the model's schedule, so that it finds what a process of its own would.
                let start = self.modelled.unwrap_or_else(|| candidates.pick());
                *lock(&self.climb) = Climb::new(start, Some(schedule));
                unpoisoned(self.choice.write()).standing = Standing::Open;
            }
        }
        step
    }
}
