//! An opened device: its queue, its timer, and what its kernels have to report.

mod download;
mod events;
mod faults;
mod inherited;
mod later;
mod ledger;
mod profiles;
mod reports;

use std::sync::Arc;
use std::time::Duration;

use wavelaunch_backend::{DeviceKind, Engine, Event, Hardware, Process, Queue};
use wavelaunch_ir::Kernel;

use crate::profile::{Recorder, Search};
use crate::{ArrayArg, Fault, Result, exit, settings};
use download::Carrier;
use events::TimedSpans;
pub(crate) use events::{HostEvent, TimedSpan, elapsed};
pub use faults::Concern;
pub use later::LaterRead;
pub(crate) use reports::{Reports, Reservation};

/// One opening of a device, with its own queue and its own faults.
pub struct Stream {
    reports: Arc<Reports>,
    spans: TimedSpans,
    carrier: Carrier,
    recorder: Arc<Recorder>,
    /// In a sibling: what its life counts as in the profiles of the stream that it was made from.
    search: Option<Search>,
    hardware: Arc<dyn Hardware>,
    /// The process that has the driver's threads, unless there is no driver.
    process: Option<Process>,
    /// Whether the driver runs and compiles kernels on threads of this process.
    is_emulated: bool,
}

impl Stream {
    /// Opens a queue of `hardware`.
    pub fn new(hardware: Arc<dyn Hardware>) -> Result<Self> {
        Ok(Self::on(hardware.open()?.into(), hardware))
    }

    /// A stream with the same queue, whose faults are its own. It is for the trials of a search.
    pub fn sibling(&self) -> Self {
        let mut sibling = Self::unprofiled(self.reports.queue.clone(), self.hardware.clone());
        sibling.search = self.recorder().map(|_| Search::begin(&self.recorder));
        sibling.process = self.process;
        sibling
    }

    /// A stream on a queue of `hardware` that is open already.
    pub fn on(queue: Arc<dyn Queue>, hardware: Arc<dyn Hardware>) -> Self {
        let stream = Self::unprofiled(queue, hardware);
        stream.profile_if_asked();
        stream
    }

    fn unprofiled(queue: Arc<dyn Queue>, hardware: Arc<dyn Hardware>) -> Self {
        let (reports, info) = (Arc::new(Reports::new(queue)), hardware.info());
        exit::watch(&reports, info);
        Self {
            reports,
            spans: TimedSpans::default(),
            carrier: Carrier::default(),
            recorder: Arc::default(),
            search: None,
            process: matches!(hardware.engine(), Engine::Compiled(_)).then(Process::current),
            is_emulated: info.kind == DeviceKind::Emulated,
            hardware,
        }
    }

    /// Whether it came to this process through a `fork`, so that its driver must not be called.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.process.is_some_and(Process::has_forked)
    }

    /// Its queue.
    #[inline]
    pub fn queue(&self) -> &dyn Queue {
        match self.is_inherited() {
            true => &inherited::Inherited,
            false => &*self.reports.queue,
        }
    }

    /// The hardware that it opened.
    #[inline]
    pub fn hardware(&self) -> &Arc<dyn Hardware> {
        &self.hardware
    }

    /// Notes work on these arrays that cannot itself fault, so that a fault can be followed through
    /// it. Each comes with whether it may be written.
    #[inline]
    pub fn note<'a>(&self, arrays: impl IntoIterator<Item = (&'a ArrayArg, bool)>) -> Result<()> {
        self.enlist();
        match self.reports.is_quiet() || self.is_inherited() {
            true => Ok(()),
            false => self.reports.list(arrays.into_iter()),
        }
    }

    /// Notes that what an array's buffer holds will never be read, so that no fault passes from it.
    pub fn note_reuse(&self, array: &ArrayArg) -> Result<()> {
        match self.reports.is_quiet() || self.is_inherited() {
            true => Ok(()),
            false => self.reports.list_reuse(array),
        }
    }

    /// As [`note`](Self::note), for a launch.
    #[inline]
    pub fn note_launch(&self, kernel: &Kernel, arrays: &[&ArrayArg]) -> Result<()> {
        self.note(reports::uses(kernel, arrays))
    }

    /// Notes a launch of the calling thread's that is over, and has faulted.
    pub fn note_fault(&self, fault: Fault, kernel: &Kernel, arrays: &[&ArrayArg]) -> Result<()> {
        self.reports.add(fault, kernel, arrays)
    }

    /// Notes a launch that can fault or print, and gives it a slot of that many words to do so.
    pub(crate) fn reserve(
        &self,
        kernel: &Arc<Kernel>,
        words: u32,
        arrays: &[&ArrayArg],
    ) -> Result<Reservation<'_>> {
        self.enlist();
        self.reports.reserve(kernel, words, arrays)
    }

    #[inline]
    fn enlist(&self) {
        if self.is_emulated {
            exit::wait_at_thread_end(&self.reports);
        }
    }

    /// Prints what kernels have printed. Gives the first fault of the calling thread's launches, or
    /// else the first that concerns it, once. It belongs after each sync or read, and costs nothing
    /// unless a program that can report has run.
    pub fn collect(&self, concern: Concern<'_>) -> Result<()> {
        match self.is_inherited() {
            true => Err(Process::inherited_driver().into()),
            false => self.reports.report(|faults| faults.take(concern)),
        }
    }

    /// As [`collect`](Self::collect), but the fault is still there to be collected.
    pub fn peek(&self, concern: Concern<'_>) -> Result<()> {
        match self.is_inherited() {
            true => Err(Process::inherited_driver().into()),
            false => self.reports.report(|faults| faults.peek(concern)),
        }
    }

    /// Starts a read of an array's `len` elements into `room`, which is empty and has the capacity
    /// for them. It does not wait.
    ///
    /// # Safety
    /// The array is this stream's, is dense, and holds that many valid `T`s. No thread is writing it.
    pub unsafe fn read_later<T: Send + 'static>(
        &self,
        array: &ArrayArg,
        room: Vec<T>,
        len: usize,
    ) -> Result<LaterRead<T>> {
        if self.is_inherited() {
            return Err(Process::inherited_driver().into());
        }
        self.enlist();
        // SAFETY: the caller's promise.
        unsafe { LaterRead::start(&self.reports, &self.carrier, array, (room, len)) }
    }

    /// As [`Queue::elapsed`], for what [`record_event`](Self::record_event) gives.
    pub fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        Ok(elapsed(self.queue(), [start, end])?)
    }

    /// Keeps two of its events until the span, or the stream, is dropped.
    pub(crate) fn keep(&self, events: [Box<dyn Event>; 2]) -> Arc<TimedSpan> {
        self.spans.add(self.reports.queue.clone(), events)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Dropping these would call the driver.
            std::mem::forget((self.reports.clone(), std::mem::take(&mut self.spans)));
            std::mem::forget((self.recorder.clone(), self.search.take()));
        } else if !self.reports.is_quiet() || settings::is_profiling() {
            self.reports.last_words().show();
        }
    }
}
