//! Buffers, and the mappings through which the host writes and reads them.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use wavelaunch_backend::{Buffer, Error, Result};
use wgpu::BufferUsages;

use crate::context::Context;
use crate::group_cache::GroupCache;

pub(crate) struct WgpuBuffer {
    pub raw: wgpu::Buffer,
    pub id: u64,
    /// Whether a bind group was ever made of it.
    pub is_bound: AtomicBool,
    /// Whether other code owns it, so that dropping this frees nothing.
    pub is_borrowed: bool,
    /// Its queue's.
    pub groups: Arc<GroupCache>,
}

impl Buffer for WgpuBuffer {
    /// It is bound from its start, even if it is borrowed, and a binding suits every type of WGSL.
    fn is_aligned(&self) -> bool {
        true
    }
}

impl Drop for WgpuBuffer {
    fn drop(&mut self) {
        if self.is_bound.load(Ordering::Relaxed) {
            self.groups.forget(self.id);
        }
        if !self.is_borrowed {
            self.groups.retire(self.raw.size());
        }
    }
}

/// wgpu would notice a missing usage only when the batch is submitted, and drop all of that.
pub(crate) fn require(buffer: &wgpu::Buffer, usage: BufferUsages) -> Result<()> {
    match usage.difference(buffer.usage()).iter_names().next() {
        None => Ok(()),
        Some((name, _)) => Err(Error::Unsupported(format!(
            "the buffer lacks `BufferUsages::{name}`; add that where it is created"
        ))),
    }
}

/// A new buffer that starts with `data`, to copy from.
pub(crate) fn stage(context: &Context, data: &[MaybeUninit<u8>]) -> Result<wgpu::Buffer> {
    let size = (data.len() as u64).next_multiple_of(4);
    let buffer = context.buffer(size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
    let mut view = buffer.get_mapped_range_mut(..).map_err(mapping_failed)?;
    let to = view.slice(..).as_raw_element_ptr().as_ptr();
    // SAFETY: the mapping is new and at least as long. The host never reads it, so the padding in
    // `data` may stay uninitialised.
    unsafe { std::ptr::copy_nonoverlapping(data.as_ptr(), to.cast(), data.len()) };
    drop(view);
    context.checked("write to the device", || buffer.unmap())?;
    Ok(buffer)
}

/// The start of a buffer, on its way to being readable by the host.
pub(crate) struct Mapping {
    buffer: wgpu::Buffer,
    size: u64,
    outcome: Arc<OnceLock<std::result::Result<(), wgpu::BufferAsyncError>>>,
}

impl Mapping {
    /// All the work that writes `buffer` must have been submitted.
    pub(crate) fn start(context: &Context, buffer: &wgpu::Buffer, size: u64) -> Result<Self> {
        let outcome = Arc::new(OnceLock::new());
        let noted = outcome.clone();
        let note = move |outcome| {
            noted.get_or_init(|| outcome);
        };
        context.checked("read from the device", || {
            buffer.map_async(wgpu::MapMode::Read, ..size, note);
        })?;
        Ok(Self {
            buffer: buffer.clone(),
            size,
            outcome,
        })
    }

    pub(crate) fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// Shows the bytes to `read`, and frees the buffer for more work. The work that writes it must
    /// have finished.
    pub(crate) fn read<T>(self, context: &Context, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        // Another thread's poll may have taken the callback and not yet run it.
        let outcome = loop {
            if let Some(outcome) = self.outcome.get() {
                break outcome;
            }
            context.poll()?;
            std::thread::yield_now();
        };
        outcome.clone().map_err(mapping_failed)?;
        let view = self.buffer.get_mapped_range(..self.size);
        let value = read(&view.map_err(mapping_failed)?);
        context.checked("read from the device", || self.buffer.unmap())?;
        Ok(value)
    }
}

fn mapping_failed(error: impl std::fmt::Display) -> Error {
    Error::Driver(format!("wgpu failed to map a buffer: {error}"))
}
