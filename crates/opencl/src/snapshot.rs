//! Snapshots. Each is a copy within the device, which a second command queue later reads.

use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::Arc;

use cl3::command_queue::{enqueue_copy_buffer, enqueue_read_buffer, flush};
use cl3::event::{release_event, wait_for_events};
use opencl3::types::{CL_BLOCKING, cl_mem};
use wavelaunch_backend::{Result, Snapshot};

use crate::event::{is_complete, queued};
use crate::memory::{ClBuffer, memory};
use crate::object::{Object, failed, not_allocated};

pub(crate) struct ClSnapshot {
    room: ClBuffer,
    /// The event of the copy within the device.
    taken: Object,
    side: Arc<Object>,
}

impl ClSnapshot {
    /// # Safety
    /// The span is inside `from`, and fits in `room`. Both are of the queues' context.
    pub unsafe fn take(
        queue: &Object,
        side: Arc<Object>,
        (from, offset, size): (cl_mem, usize, usize),
        room: ClBuffer,
    ) -> Result<Self> {
        let to = memory(&room)?;
        // SAFETY: the caller's promise, and the event is new.
        let taken = unsafe {
            let event = enqueue_copy_buffer(queue.raw, from, to, offset, 0, size, 0, null());
            // A driver may put off finding the room's memory until this, its first use.
            Object::new(event.map_err(not_allocated)?, release_event)
        };
        // A driver may hold work back until it is flushed.
        flush(queue.raw).map_err(failed("copy within the device"))?;
        Ok(Self { room, taken, side })
    }
}

impl Snapshot for ClSnapshot {
    fn is_taken(&self) -> Result<bool> {
        is_complete(self.taken.raw).map_err(failed("run its work"))
    }

    unsafe fn read(self: Box<Self>, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        // It is needed even after `is_taken`: in OpenCL's memory model, this wait is what makes the
        // copy's writes visible to the other queue.
        wait_for_events(&[self.taken.raw]).map_err(failed("finish its work"))?;
        let (side, from) = (self.side.raw, memory(&self.room)?);
        let (size, to) = (data.len(), data.as_mut_ptr().cast());
        // SAFETY: the room has that many bytes, and the call blocks until `data` is written.
        let event = unsafe { enqueue_read_buffer(side, from, CL_BLOCKING, 0, size, to, 0, null()) };
        queued(event).map_err(failed("copy from the device"))?;
        self.room.drop_idle();
        Ok(())
    }
}
