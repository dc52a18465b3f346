//! A queue: one in-order command queue.

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use cl3::command_queue::{self as commands, CL_QUEUE_PROFILING_ENABLE};
use cl3::event::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, get_event_info,
    get_event_profiling_info, release_event, wait_for_events,
};
use cl3::kernel::set_kernel_arg;
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use opencl3::error_codes::{CL_OUT_OF_RESOURCES, CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::types::{CL_BLOCKING, cl_context, cl_event, cl_int, cl_mem};
use wavelaunch_backend::{Buffer, Dispatch, Error, Event, Queue, Result, SourceDispatch};

use crate::backlog::Backlog;
use crate::device::ClDevice;
use crate::module::ClModule;
use crate::object::{Object, failed, ours};

/// NVIDIA's driver fails on fills that reach far into a large buffer, so the rest of one is copied
/// from its start.
const LARGEST_FILL: usize = 1 << 30;

pub(crate) struct ClQueue {
    queue: Object,
    context: Object,
    max_buffer: u64,
    backlog: Arc<Backlog>,
    /// How many markers were queued, and how many of those a sync has waited for.
    marked: AtomicU64,
    synced: AtomicU64,
}

struct ClBuffer {
    memory: Object,
    size: usize,
    backlog: Arc<Backlog>,
}

impl Buffer for ClBuffer {}

impl Drop for ClBuffer {
    fn drop(&mut self) {
        self.backlog.retire(self.size);
    }
}

/// Its event, and its number among the queue's markers, from 1.
struct Marker(Object, u64);

impl Event for Marker {}

pub(crate) fn memory(buffer: &dyn Buffer) -> Result<cl_mem> {
    Ok(ours::<ClBuffer>(buffer)?.memory.raw)
}

/// Lets go of the event of a command that was just queued.
pub(crate) fn queued(
    event: std::result::Result<cl_event, cl_int>,
) -> std::result::Result<(), cl_int> {
    // SAFETY: the event is new, and the queue keeps it for as long as it is needed.
    event.map(|event| drop(unsafe { Object::new(event, release_event) }))
}

impl ClQueue {
    pub fn new(device: &ClDevice) -> Result<Self> {
        let context: cl_context = device.context()?;
        let failed = failed("create a queue");
        // SAFETY: the context is the device's, and each object gets a reference of its own.
        unsafe {
            cl3::context::retain_context(context).map_err(&failed)?;
            let context = Object::new(context, cl3::context::release_context);
            let raw =
                commands::create_command_queue(context.raw, device.id(), CL_QUEUE_PROFILING_ENABLE);
            Ok(Self {
                queue: Object::new(raw.map_err(&failed)?, commands::release_command_queue),
                context,
                max_buffer: device.facts.max_buffer,
                backlog: Arc::default(),
                marked: AtomicU64::new(0),
                synced: AtomicU64::new(0),
            })
        }
    }

    fn admit(&self) -> Result<()> {
        (self.backlog.admit(&self.queue)).map_err(failed("finish its earlier work"))
    }

    /// Drivers may put off finding the memory until the buffer is first used, here.
    fn zeroed(&self, size: usize) -> std::result::Result<ClBuffer, cl_int> {
        let (queue, zero, filled) = (self.queue.raw, 0u32, size.min(LARGEST_FILL));
        self.backlog.make_room(&self.queue)?;
        // SAFETY: the buffer is new, each span is inside it, and the driver copies the pattern.
        unsafe {
            let raw = create_buffer(self.context.raw, CL_MEM_READ_WRITE, size, null_mut())?;
            let buffer = ClBuffer {
                memory: Object::new(raw, release_mem_object),
                size,
                backlog: self.backlog.clone(),
            };
            let pattern = (&raw const zero).cast();
            queued(commands::enqueue_fill_buffer(
                queue,
                raw,
                pattern,
                4,
                0,
                filled,
                0,
                null(),
            ))?;
            for start in (filled..size).step_by(filled) {
                let len = filled.min(size - start);
                queued(commands::enqueue_copy_buffer(
                    queue,
                    raw,
                    raw,
                    0,
                    start,
                    len,
                    0,
                    null(),
                ))?;
            }
            Ok(buffer)
        }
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
        // Buffers that were dropped are freed only once the work that uses them is done.
        let buffer = self.zeroed(size).or_else(|_| {
            self.backlog.finish(&self.queue)?;
            self.zeroed(size)
        });
        match buffer {
            Ok(buffer) => Ok(Box::new(buffer)),
            Err(code) => Err(match failed("allocate memory")(code) {
                Error::Driver(text) if code != CL_OUT_OF_RESOURCES => Error::Driver(text),
                _ => Error::OutOfMemory(format!(
                    "{bytes} bytes do not fit in the device's free memory; \
                     drop arrays, or use smaller ones"
                )),
            }),
        }
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        let (to, from) = (memory(to)?, data.as_ptr().cast());
        // SAFETY: the span is inside the buffer, and the call blocks until `data` is free.
        let event = unsafe {
            commands::enqueue_write_buffer(
                self.queue.raw,
                to,
                CL_BLOCKING,
                offset as usize,
                data.len(),
                from,
                0,
                null(),
            )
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
        // SAFETY: the span is inside the buffer, and the call blocks until `data` is written.
        let event = unsafe {
            commands::enqueue_read_buffer(
                self.queue.raw,
                from,
                CL_BLOCKING,
                offset as usize,
                data.len(),
                to,
                0,
                null(),
            )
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

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.admit()?;
        let failed = failed("launch a kernel");
        let local = dispatch.threads.map(|threads| threads as usize);
        let global: [usize; 3] = std::array::from_fn(|d| local[d] * dispatch.groups[d] as usize);
        let kernel = ours::<ClModule>(dispatch.module)?.kernel.lock();
        let kernel = kernel.unwrap_or_else(PoisonError::into_inner);
        // SAFETY: generated code takes the buffers and then the parameters, which the caller
        // vouches for. The lock keeps them as they are until the kernel is queued.
        unsafe {
            for (place, &buffer) in (0..).zip(dispatch.buffers) {
                let buffer = memory(buffer)?;
                set_kernel_arg(
                    kernel.raw,
                    place,
                    size_of::<cl_mem>(),
                    (&raw const buffer).cast(),
                )
                .map_err(&failed)?;
            }
            let (place, params) = (dispatch.buffers.len() as u32, dispatch.params);
            set_kernel_arg(kernel.raw, place, params.len(), params.as_ptr().cast())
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
        let marked = self.marked.load(Ordering::Acquire);
        (self.backlog.finish(&self.queue)).map_err(failed("finish its work"))?;
        self.synced.fetch_max(marked, Ordering::Release);
        Ok(())
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        // SAFETY: the queue is alive, and the event is new.
        let event = unsafe {
            let event = commands::enqueue_marker_with_wait_list(self.queue.raw, 0, null());
            Object::new(event.map_err(failed("queue a marker"))?, release_event)
        };
        let number = self.marked.fetch_add(1, Ordering::AcqRel) + 1;
        Ok(Box::new(Marker(event, number)))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        let is_past = ours::<Marker>(end)?.1 <= self.synced.load(Ordering::Acquire);
        let (start, end) = (ours::<Marker>(start)?.0.raw, ours::<Marker>(end)?.0.raw);
        let failed = failed("time its work");
        // NVIDIA's driver can take a moment after a sync to say that an event is complete.
        if is_past {
            wait_for_events(&[start, end]).map_err(&failed)?;
        }
        for event in [end, start] {
            let state =
                get_event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS).map_err(&failed)?;
            match cl_int::from(state) {
                CL_COMPLETE => {}
                code @ ..0 => return Err(failed(code)),
                // A driver may hold work back until it is flushed.
                _ => return self.flush().map(|()| None),
            }
        }
        let time = |event| get_event_profiling_info(event, CL_PROFILING_COMMAND_END).map(u64::from);
        let (start, end) = (time(start).map_err(&failed)?, time(end).map_err(&failed)?);
        Ok(Some(Duration::from_nanos(end.saturating_sub(start))))
    }
}
