//! Memory and time on the host.

use std::alloc::{self, Layout};
use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr;
use std::time::{Duration, Instant};

use wavelaunch_backend::{Buffer, Dispatch, Error, Event, Queue, Result};

/// What [`Buffer::host_pointer`] promises.
const ALIGN: usize = 256;

pub(crate) struct CpuQueue;

struct Memory {
    start: *mut u8,
    layout: Layout,
}

// SAFETY: it owns its allocation, and the borrows of the arrays above it order all use of that.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Buffer for Memory {
    fn host_pointer(&self) -> Option<*mut u8> {
        Some(
            self.start
                .map_addr(|address| address.next_multiple_of(ALIGN)),
        )
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `start` was allocated with this layout.
        unsafe { alloc::dealloc(self.start, self.layout) }
    }
}

struct Moment(Instant);

impl Event for Moment {}

fn address(buffer: &dyn Buffer, offset: u64) -> Result<*mut u8> {
    let start = buffer.host_pointer().ok_or_else(|| foreign("buffer"))?;
    Ok(start.wrapping_add(offset as usize))
}

fn foreign(what: &str) -> Error {
    Error::Driver(format!("the CPU was given another device's {what}"))
}

impl Queue for CpuQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        let refused = || Error::OutOfMemory(format!("the system refused {size} bytes"));
        // With a small alignment, the system hands out zero pages that nothing has to touch.
        let padded = usize::try_from(size)
            .ok()
            .and_then(|size| size.checked_add(ALIGN));
        let layout = padded
            .and_then(|size| Layout::from_size_align(size, 8).ok())
            .ok_or_else(refused)?;
        // SAFETY: the size is not 0.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            return Err(refused());
        }
        Ok(Box::new(Memory { start, layout }))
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
        Ok(Box::new(Moment(Instant::now())))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let instant = |mark: &dyn Any| {
            mark.downcast_ref()
                .map(|Moment(at)| *at)
                .ok_or_else(|| foreign("mark"))
        };
        Ok(Some(
            instant(end)?.saturating_duration_since(instant(start)?),
        ))
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }
}
