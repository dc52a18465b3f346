//! A queue: one in-order command queue.

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cl3::command_queue::{self as commands, CL_QUEUE_PROFILING_ENABLE};
use cl3::kernel::set_kernel_arg;
use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::types::{CL_BLOCKING, cl_mem};
use wavelaunch_backend::{
    Buffer, Dispatch, Error, Event, Queue, Result, Snapshot, SourceDispatch, downcast, lock,
};

use crate::backlog::Backlog;
use crate::event::{ClEvent, marker, queued};
use crate::info::Facts;
use crate::memory::{ClBuffer, memory};
use crate::module::{ClModule, work_sizes};
use crate::object::{Object, failed, not_allocated};
use crate::snapshot::ClSnapshot;

pub(crate) struct ClQueue {
    queue: Object,
    /// A second queue, which reads snapshots. Without one, there are none.
    side: Option<Arc<Object>>,
    context: Object,
    max_buffer: u64,
    backlog: Arc<Backlog>,
    /// How many events were recorded, and how many of those a sync has waited for.
    recorded: AtomicU64,
    synced: AtomicU64,
}

impl ClQueue {
    pub fn new(context: &Object, facts: &Facts) -> Result<Self> {
        let (id, failed) = (facts.device.id(), failed("create a queue"));
        // SAFETY: the context is the device's, and each object gets a reference of its own.
        unsafe {
            cl3::context::retain_context(context.raw).map_err(&failed)?;
            let context = Object::new(context.raw, cl3::context::release_context);
            let create = |properties| {
                let raw = commands::create_command_queue(context.raw, id, properties);
                raw.map(|raw| Object::new(raw, commands::release_command_queue))
            };
            Ok(Self {
                queue: create(CL_QUEUE_PROFILING_ENABLE).map_err(&failed)?,
                side: create(0).ok().map(Arc::new),
                context,
                max_buffer: facts.max_buffer,
                backlog: Arc::default(),
                recorded: AtomicU64::new(0),
                synced: AtomicU64::new(0),
            })
        }
    }

    fn admit(&self) -> Result<()> {
        (self.backlog.admit(&self.queue)).map_err(failed("finish its earlier work"))
    }
}

impl Drop for ClQueue {
    fn drop(&mut self) {
        // A driver's threads may crash if they are still at work when the process ends.
        let _ = self.sync();
    }
}

impl Queue for ClQueue {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Buffer>> {
        let limit = self.max_buffer;
        let Some(size) = usize::try_from(bytes).ok().filter(|_| bytes <= limit) else {
            return Err(Error::OutOfMemory(format!(
                "{bytes} bytes are more than the {limit} that an OpenCL buffer can have on this \
                 device; use several smaller arrays"
            )));
        };
        let zeroed = || ClBuffer::zeroed(&self.context, &self.queue, &self.backlog, size);
        // Buffers that were dropped are freed only once the work that uses them is done.
        let buffer = zeroed().or_else(|_| {
            self.backlog.finish(&self.queue)?;
            zeroed()
        });
        match buffer {
            Ok(buffer) => Ok(Box::new(buffer)),
            Err(code) => Err(match not_allocated(code) {
                error @ Error::Driver(_) => error,
                _ => Error::OutOfMemory(format!(
                    "{bytes} bytes do not fit in the device's free memory; \
                     drop arrays, or use smaller ones"
                )),
            }),
        }
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        let (to, from) = (memory(to)?, data.as_ptr().cast());
        let (queue, offset, size) = (self.queue.raw, offset as usize, data.len());
        // SAFETY: the span is inside the buffer, and the call blocks until `data` is free.
        let event = unsafe {
            commands::enqueue_write_buffer(queue, to, CL_BLOCKING, offset, size, from, 0, null())
        };
        queued(event).map_err(failed("copy to the device"))
    }

    unsafe fn read(
        &self,
        from: &dyn Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        let (from, to) = (memory(from)?, data.as_mut_ptr().cast());
        let (queue, offset, size) = (self.queue.raw, offset as usize, data.len());
        // SAFETY: the span is inside the buffer, and the call blocks until `data` is written.
        let event = unsafe {
            commands::enqueue_read_buffer(queue, from, CL_BLOCKING, offset, size, to, 0, null())
        };
        queued(event).map_err(failed("copy from the device"))
    }

    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let (from, to) = (memory(from)?, memory(to)?);
        let [source, target, size] = [from_offset, to_offset, size].map(|bytes| bytes as usize);
        self.admit()?;
        // SAFETY: the spans are inside their buffers, and apart.
        let event = unsafe {
            commands::enqueue_copy_buffer(self.queue.raw, from, to, source, target, size, 0, null())
        };
        queued(event).map_err(failed("copy within the device"))
    }

    unsafe fn snapshot(
        &self,
        from: &dyn Buffer,
        offset: u64,
        size: u64,
    ) -> Result<Option<Box<dyn Snapshot>>> {
        let Some(side) = self.side.clone() else {
            return Ok(None);
        };
        let span = (memory(from)?, offset as usize, size as usize);
        (self.backlog.make_room(&self.queue)).map_err(failed("finish its earlier work"))?;
        let room = ClBuffer::uncleared(&self.context, &self.backlog, size as usize);
        let room = room.map_err(not_allocated)?;
        // SAFETY: the span is inside the buffer, and the room is as large.
        let snapshot = unsafe { ClSnapshot::take(&self.queue, side, span, room)? };
        Ok(Some(Box::new(snapshot)))
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.admit()?;
        let failed = failed("launch a kernel");
        let [global, local] = work_sizes(dispatch.groups, dispatch.threads);
        let kernel = lock(&downcast::<ClModule>(dispatch.module)?.kernel);
        // SAFETY: generated code takes the buffers and then the parameters, which the caller
        // vouches for. The lock keeps them as they are until the kernel is queued.
        unsafe {
            for (index, &buffer) in (0..).zip(dispatch.buffers) {
                let buffer = memory(buffer)?;
                let value = (&raw const buffer).cast();
                set_kernel_arg(kernel.raw, index, size_of::<cl_mem>(), value).map_err(&failed)?;
            }
            let (index, params) = (dispatch.buffers.len() as u32, dispatch.params);
            set_kernel_arg(kernel.raw, index, params.len(), params.as_ptr().cast())
                .map_err(&failed)?;
        }
        // The bare call, since cl3's own would make an event.
        let status = cl3::load_library().as_ref().ok().and_then(|library| {
            let (global, local) = (global.as_ptr(), local.as_ptr());
            library.clEnqueueNDRangeKernel(
                self.queue.raw,
                kernel.raw,
                3,
                null(),
                global,
                local,
                0,
                null(),
                null_mut(),
            )
        });
        match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(()),
            code => Err(failed(code)),
        }
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        self.admit()?;
        // SAFETY: the caller's promise.
        unsafe { crate::source::launch(self.queue.raw, dispatch) }
    }

    fn flush(&self) -> Result<()> {
        commands::flush(self.queue.raw).map_err(failed("start its work"))
    }

    fn sync(&self) -> Result<()> {
        let recorded = self.recorded.load(Ordering::Acquire);
        (self.backlog.finish(&self.queue)).map_err(failed("finish its work"))?;
        self.synced.fetch_max(recorded, Ordering::Release);
        Ok(())
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        let marker = marker(&self.queue).map_err(failed("queue a marker"))?;
        let number = self.recorded.fetch_add(1, Ordering::AcqRel) + 1;
        Ok(Box::new(ClEvent { marker, number }))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let end: &ClEvent = downcast(end)?;
        let is_synced = end.number <= self.synced.load(Ordering::Acquire);
        let time = end.since(downcast(start)?, is_synced);
        match time.map_err(failed("time its work"))? {
            // A driver may hold work back until it is flushed.
            None => self.flush().map(|()| None),
            time => Ok(time),
        }
    }
}
