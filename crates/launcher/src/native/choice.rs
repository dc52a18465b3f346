//! The engine of one launch, while that runs.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use wavelaunch_backend::lock;
use wavelaunch_lockstep::Job;

use super::Kind;
use super::contest::Contest;

/// How a launch on the CPU runs. Its chunks may go to different engines, since those give the same bits.
pub struct Choice<'a> {
    pub(super) engine: Kind,
    /// See [`NativeJob::cost`](wavelaunch_backend::NativeJob::cost).
    pub cost: &'a AtomicU32,
    /// It is there if any chunk may run in lockstep. A brief launch is spared the copying of its bytes.
    pub(super) job: Option<Box<Job<'a>>>,
    pub(super) timing: Option<Timing>,
}

pub(super) struct Timing {
    pub contest: Arc<Mutex<Contest>>,
    pub items: usize,
    pub began: Instant,
    /// If it is a trial, when the rest of it goes to the leader.
    pub deadline: Option<Instant>,
    pub was_cut_short: AtomicBool,
}

impl<'a> Choice<'a> {
    /// The native loop, with no timing.
    #[inline]
    pub fn native(cost: &'a AtomicU32) -> Self {
        Self {
            engine: Kind::Native,
            cost,
            job: None,
            timing: None,
        }
    }

    /// What the next chunk runs, unless that is the native loop.
    #[inline]
    pub fn lockstep(&self) -> Option<&Job<'a>> {
        let job = self.job.as_deref()?;
        let late =
            (self.timing.as_ref()).filter(|it| it.deadline.is_some_and(|at| Instant::now() > at));
        late.inspect(|timing| timing.was_cut_short.store(true, Relaxed));
        ((self.engine == Kind::Lockstep) != late.is_some()).then_some(job)
    }

    /// See [`NativeJob::grain`](wavelaunch_backend::NativeJob::grain).
    #[inline]
    pub fn grain(&self) -> usize {
        self.usual_job().map_or(1, Job::grain)
    }

    /// What it starts to run, unless that is the native loop.
    #[inline]
    pub(crate) fn usual_job(&self) -> Option<&Job<'a>> {
        self.job
            .as_deref()
            .filter(|_| self.engine == Kind::Lockstep)
    }

    /// The launch has run to its end.
    #[inline]
    pub fn record(&self) {
        if let Some(timing) = &self.timing {
            let (took, was_cut_short) =
                (timing.began.elapsed(), timing.was_cut_short.load(Relaxed));
            lock(&timing.contest).record(self.engine, timing.items, took, was_cut_short);
        }
    }
}
