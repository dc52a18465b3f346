//! What a forked child has in place of its parent's queue.

use std::mem::MaybeUninit;
use std::time::Duration;

use wavelaunch_backend::{Buffer, Dispatch, Event, Process, Queue, Result, SourceDispatch};

/// A queue that refuses every call.
pub(super) struct Inherited;

fn refuse<T>() -> Result<T> {
    Err(Process::inherited_driver())
}

impl Queue for Inherited {
    fn allocate(&self, _: u64) -> Result<Box<dyn Buffer>> {
        refuse()
    }

    unsafe fn write(&self, _: &dyn Buffer, _: u64, _: &[MaybeUninit<u8>]) -> Result<()> {
        refuse()
    }

    unsafe fn read(&self, _: &dyn Buffer, _: u64, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        refuse()
    }

    unsafe fn copy(&self, _: &dyn Buffer, _: u64, _: &dyn Buffer, _: u64, _: u64) -> Result<()> {
        refuse()
    }

    unsafe fn dispatch(&self, _: &Dispatch<'_>) -> Result<()> {
        refuse()
    }

    unsafe fn dispatch_source(&self, _: &SourceDispatch<'_>) -> Result<()> {
        refuse()
    }

    fn flush(&self) -> Result<()> {
        refuse()
    }

    fn sync(&self) -> Result<()> {
        refuse()
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        refuse()
    }

    fn elapsed(&self, _: &dyn Event, _: &dyn Event) -> Result<Option<Duration>> {
        refuse()
    }
}
