//! A queue that does its work at once, timed by the host's clock.

use std::mem::MaybeUninit;
use std::ptr;
use std::time::{Duration, Instant};

use wavelaunch_backend::{Buffer, Dispatch, Error, Event, Queue, Result, downcast};

use crate::memory::Memory;

pub(crate) struct CpuQueue;

struct CpuEvent(Instant);

impl Event for CpuEvent {}

fn address(buffer: &dyn Buffer, offset: u64) -> Result<*mut u8> {
    let start = buffer.host_pointer().ok_or_else(|| foreign("buffer"))?;
    Ok(start.wrapping_add(offset as usize))
}

fn foreign(what: &str) -> Error {
    Error::Driver(format!("the CPU was given another device's {what}"))
}

impl Queue for CpuQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Memory::zeroed(size)?))
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller keeps the span inside the buffer and to itself.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr().cast(), address(to, offset)?, data.len()) };
        Ok(())
    }

    unsafe fn read(
        &self,
        from: &dyn Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        let from = address(from, offset)?;
        // SAFETY: the caller keeps the span inside the buffer, and nothing is writing it.
        unsafe { ptr::copy_nonoverlapping(from, data.as_mut_ptr().cast(), data.len()) };
        Ok(())
    }

    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let (from, to) = (address(from, from_offset)?, address(to, to_offset)?);
        // SAFETY: the caller keeps both spans inside their buffers and apart.
        unsafe { ptr::copy_nonoverlapping(from, to, size as usize) };
        Ok(())
    }

    unsafe fn dispatch(&self, _: &Dispatch<'_>) -> Result<()> {
        Err(foreign("module"))
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(CpuEvent(Instant::now())))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let (CpuEvent(start), CpuEvent(end)) = (downcast(start)?, downcast(end)?);
        Ok(Some(end.saturating_duration_since(*start)))
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }
}
