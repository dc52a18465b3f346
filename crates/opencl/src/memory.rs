//! Buffers.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::command_queue::{enqueue_copy_buffer, enqueue_fill_buffer};
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use opencl3::types::cl_mem;
use wavelaunch_backend::{Buffer, Result, downcast};

use crate::backlog::Backlog;
use crate::event::queued;
use crate::object::{ClResult, Object};

/// NVIDIA's driver fails on fills that reach far into a large buffer, so the rest of one is copied
/// from its start.
const LARGEST_FILL: usize = 1 << 30;

pub(crate) struct ClBuffer {
    memory: Object,
    size: usize,
    backlog: Arc<Backlog>,
}

impl Buffer for ClBuffer {
    /// It is never a sub-buffer, and `CL_DEVICE_MEM_BASE_ADDR_ALIGN` is at least that of an `int16`.
    fn is_aligned(&self) -> bool {
        true
    }
}

impl ClBuffer {
    /// One that holds whatever was there before.
    pub fn uncleared(context: &Object, backlog: &Arc<Backlog>, size: usize) -> ClResult<Self> {
        // SAFETY: the context is alive, and the buffer is new.
        let memory = unsafe {
            let raw = create_buffer(context.raw, CL_MEM_READ_WRITE, size, null_mut())?;
            Object::new(raw, release_mem_object)
        };
        Ok(Self {
            memory,
            size,
            backlog: backlog.clone(),
        })
    }

    /// Drops one that no queued work uses, and whose memory is therefore free at once.
    pub fn drop_idle(mut self) {
        self.size = 0;
    }

    /// Drivers may put off finding the memory until the buffer is first used, which is here.
    pub fn zeroed(
        context: &Object,
        queue: &Object,
        backlog: &Arc<Backlog>,
        size: usize,
    ) -> ClResult<Self> {
        backlog.make_room(queue)?;
        let buffer = Self::uncleared(context, backlog, size)?;
        let (queue, raw) = (queue.raw, buffer.memory.raw);
        let (zero, filled) = (0u32, size.min(LARGEST_FILL));
        // SAFETY: the buffer is new, each span is inside it, and the driver copies the pattern.
        unsafe {
            let pattern = (&raw const zero).cast();
            let event = enqueue_fill_buffer(queue, raw, pattern, 4, 0, filled, 0, null());
            queued(event)?;
            for start in (filled..size).step_by(filled) {
                let len = filled.min(size - start);
                let event = enqueue_copy_buffer(queue, raw, raw, 0, start, len, 0, null());
                queued(event)?;
            }
            Ok(buffer)
        }
    }
}

impl Drop for ClBuffer {
    fn drop(&mut self) {
        self.backlog.retire(self.size);
    }
}

pub(crate) fn memory(buffer: &dyn Buffer) -> Result<cl_mem> {
    Ok(downcast::<ClBuffer>(buffer)?.memory.raw)
}
