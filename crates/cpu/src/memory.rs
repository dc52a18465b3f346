//! Buffers on the heap.

use std::alloc::{self, Layout};

use wavelaunch_backend::{Buffer, Error, Result};

/// What [`Buffer::host_pointer`] promises.
const ALIGN: usize = 256;

pub(crate) struct Memory {
    start: *mut u8,
    layout: Layout,
}

// SAFETY: it owns its allocation, and the borrows of the arrays above it order all use of that.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn zeroed(size: u64) -> Result<Self> {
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
        Ok(Self { start, layout })
    }
}

impl Buffer for Memory {
    fn host_pointer(&self) -> Option<*mut u8> {
        Some(self.start.map_addr(|at| at.next_multiple_of(ALIGN)))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `start` was allocated with this layout.
        unsafe { alloc::dealloc(self.start, self.layout) }
    }
}
