//! What a stream's kernels have to report. The end of the process shares it with the stream.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use wavelaunch_backend::{Buffer, Queue, lock};
use wavelaunch_ir::{Kernel, records};

use super::faults::{Faults, Owner, Region, Watch};
use super::ledger::{Ledger, Printed};
use crate::profile::{Report, Session};
use crate::{ArrayArg, Error, Fault, Result};

pub(crate) struct Reports {
    /// A launch that can report holds this until it is queued, so no read of the records misses it.
    ledger: Mutex<Ledger>,
    /// [`Ledger::is_quiet`], which every launch asks. Work that depends on a launch comes after that
    /// launch has returned, and so sees what it stored here.
    is_quiet: AtomicBool,
    pub(super) queue: Arc<dyn Queue>,
    /// The profile that `WAVELAUNCH_PROFILE` asked for, or why there is none.
    profile: Mutex<Option<Result<Session>>>,
}

/// A launch's place in the records, which are not read while this is held.
pub(crate) struct Reservation<'a> {
    pub start: u32,
    ledger: MutexGuard<'a, Ledger>,
}

impl Reservation<'_> {
    pub fn buffer(&self) -> Option<&dyn Buffer> {
        self.ledger.records.as_deref()
    }
}

/// What is left to say of a stream that nobody will ask again.
#[must_use]
pub(crate) struct LastWords(Printed, Option<Fault>, Option<Result<Report>>);

impl LastWords {
    pub fn show(self) {
        self.0.show();
        if let Some(fault) = self.1 {
            eprintln!("wavelaunch: a fault was never collected by a sync or a read: {fault}");
        }
        // `eprintln!` would panic if nobody reads it.
        let _ = match self.2 {
            Some(Ok(report)) if !report.is_empty() => writeln!(io::stderr(), "{report}"),
            Some(Err(error)) => writeln!(io::stderr(), "wavelaunch: there is no profile: {error}"),
            _ => Ok(()),
        };
    }
}

/// The arrays of a launch, each with whether the kernel may write it.
pub(super) fn uses<'a>(
    kernel: &'a Kernel,
    arrays: &'a [&'a ArrayArg],
) -> impl Iterator<Item = (&'a ArrayArg, bool)> {
    (arrays.iter().zip(&kernel.arrays)).map(|(array, param)| (*array, param.writable))
}

impl Reports {
    pub fn new(queue: Arc<dyn Queue>) -> Self {
        Self {
            ledger: Mutex::default(),
            is_quiet: AtomicBool::new(true),
            queue,
            profile: Mutex::default(),
        }
    }

    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.is_quiet.load(Ordering::Acquire)
    }

    /// Settles the ledger, and has `then` look at its faults.
    fn settle<T>(&self, then: impl FnOnce(&mut Ledger) -> T) -> Result<(Printed, T)> {
        let mut ledger = lock(&self.ledger);
        let printed = ledger.settle(&*self.queue)?;
        let answer = then(&mut ledger);
        self.is_quiet.store(ledger.is_quiet(), Ordering::Release);
        Ok((printed, answer))
    }

    /// The ledger, with room for another step whose slot has that many words.
    fn with_room(&self, words: u32) -> Result<MutexGuard<'_, Ledger>> {
        loop {
            let ledger = lock(&self.ledger);
            if ledger.has_room(words) {
                return Ok(ledger);
            }
            drop(ledger);
            self.settle(|_| ())?.0.show();
        }
    }

    #[inline(never)]
    pub fn list<'a>(&self, arrays: impl Iterator<Item = (&'a ArrayArg, bool)>) -> Result<()> {
        let mut ledger = self.with_room(0)?;
        if !ledger.is_quiet() {
            ledger.list(arrays);
        }
        Ok(())
    }

    pub fn list_reuse(&self, array: &ArrayArg) -> Result<()> {
        let mut ledger = self.with_room(0)?;
        if !ledger.is_quiet() {
            ledger.list_reuse(array);
        }
        Ok(())
    }

    /// Lists a launch that is about to be queued, and gives it a slot of that many words.
    pub fn reserve(
        &self,
        kernel: &Arc<Kernel>,
        words: u32,
        arrays: &[&ArrayArg],
    ) -> Result<Reservation<'_>> {
        let mut ledger = self.with_room(words)?;
        if ledger.records.is_none() {
            ledger.records = Some(self.queue.allocate(records::SIZE as u64)?);
        }
        ledger.list(uses(kernel, arrays));
        let start = ledger.assign_slot(kernel, words);
        self.is_quiet.store(false, Ordering::Release);
        Ok(Reservation { start, ledger })
    }

    pub fn add(&self, fault: Fault, kernel: &Kernel, arrays: &[&ArrayArg]) -> Result<()> {
        let regions = uses(kernel, arrays).map(|(array, written)| Region::of(array, written));
        let regions: Vec<_> = regions.collect();
        let (printed, ()) = self.settle(|ledger| {
            (ledger.faults).follow(&regions, Some((fault, Owner::current())));
            ledger.faults.tidy();
        })?;
        printed.show();
        Ok(())
    }

    /// Prints what kernels have printed, and gives the fault that `pick` finds.
    pub(super) fn report(&self, pick: impl FnOnce(&mut Faults) -> Option<Fault>) -> Result<()> {
        if self.is_quiet() {
            return Ok(());
        }
        let (printed, fault) = self.settle(|ledger| pick(&mut ledger.faults))?;
        printed.show();
        fault.map_or(Ok(()), |fault| Err(Error::Fault(fault)))
    }

    /// Lists a watch on an array, unless there neither is nor may be a fault. `then` runs before any
    /// later launch that can report is queued. It gets the records if only they can tell of a fault.
    pub(super) fn watch<T>(
        &self,
        array: &ArrayArg,
        then: impl FnOnce(Arc<Watch>, Option<&dyn Buffer>) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.is_quiet() {
            return Ok(None);
        }
        let mut ledger = self.with_room(0)?;
        if ledger.is_quiet() {
            return Ok(None);
        }
        let watch = ledger.list_watch(array);
        let records = (ledger.records.as_deref()).filter(|_| ledger.faults.is_empty());
        then(watch, records).map(Some)
    }

    /// Prints what kernels have printed, and gives the fault that a watch has found.
    pub(super) fn report_watched(&self, watch: &Watch) -> Result<()> {
        let (printed, fault) = self.settle(|ledger| ledger.faults.take_watched(watch))?;
        printed.show();
        fault.map_or(Ok(()), |fault| Err(Error::Fault(fault)))
    }

    /// Waits for the queue. Nothing can be done about an error.
    pub fn wait(&self) {
        let _ = self.queue.sync();
    }

    pub fn send_held(&self) {
        self.queue.send_held();
    }

    /// Keeps a profile for its last words.
    pub(super) fn keep_profile(&self, session: Result<Session>) {
        *lock(&self.profile) = Some(session);
    }

    fn finish_profile(&self, session: Session) -> Result<Report> {
        session.stop()?;
        self.queue.sync()?;
        Ok(session.report()?)
    }

    /// The faults stay, in case the process goes on after all. A profile is given only once.
    pub fn last_words(&self) -> LastWords {
        let session = lock(&self.profile).take();
        let report = session.map(|session| self.finish_profile(session?));
        let settled = self.settle(|ledger| ledger.faults.uncollected());
        let (printed, fault) = settled.unwrap_or_default();
        LastWords(printed, fault, report)
    }
}
