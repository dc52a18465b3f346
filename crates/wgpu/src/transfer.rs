//! Moves bytes, at any alignment. wgpu copies only whole words, and only between two buffers.

use std::mem::MaybeUninit;

use wavelaunch_backend::Result;
use wgpu::BufferUsages;

use crate::batch::Batch;
use crate::context::{Context, span_entry};
use crate::memory::stage;

/// The most bytes that pass through a staging buffer at once.
pub(crate) const PIECE: usize = 8 << 20;

/// Threads in a group of `copy_bytes.wgsl`, each of which writes a word.
const COPIER_THREADS: u64 = 64;
/// Bytes ahead of the data in the copier's source.
const COPIER_HEADER: u64 = 16;

/// A position in a buffer.
#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub offset: u64,
}

impl At<'_> {
    pub(crate) fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }

    /// The start and size of the whole words that hold `size` bytes from here.
    pub(crate) fn words(self, size: u64) -> (u64, u64) {
        let start = self.offset / 4 * 4;
        (start, (self.offset + size).next_multiple_of(4) - start)
    }
}

/// Whether wgpu can do a copy as it is.
pub(crate) fn is_direct(from: At<'_>, to: At<'_>, size: u64) -> bool {
    (from.offset | to.offset | size).is_multiple_of(4) && from.buffer != to.buffer
}

/// Records a copy. One that is not direct is of at most [`PIECE`] bytes, and needs as many more.
pub(crate) fn copy(
    context: &Context,
    batch: &mut Batch,
    from: At<'_>,
    to: At<'_>,
    size: u64,
) -> Result<()> {
    if is_direct(from, to, size) {
        return batch.record(|encoder| {
            encoder.copy_buffer_to_buffer(from.buffer, from.offset, to.buffer, to.offset, size);
        });
    }
    let (start, length) = from.words(size);
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let source = context.buffer(COPIER_HEADER + length, usage)?;
    batch.record(|encoder| {
        encoder.copy_buffer_to_buffer(from.buffer, start, &source, COPIER_HEADER, length);
    })?;
    if (from.offset | to.offset | size).is_multiple_of(4) {
        return batch.record(|encoder| {
            encoder.copy_buffer_to_buffer(&source, COPIER_HEADER, to.buffer, to.offset, size);
        });
    }

    // Only a window is bound, as the whole buffer may be too large for a binding.
    let alignment = u64::from(context.facts.limits.min_storage_buffer_offset_alignment);
    let window = to.offset / alignment * alignment;
    let window_size = (to.offset + size).next_multiple_of(4) - window;
    let header = [from.offset - start, to.offset - window, size, 0];
    let header = header.map(|number| (number as u32).to_le_bytes().map(MaybeUninit::new));
    let header = stage(context, header.as_flattened())?;
    let pipeline = context.byte_copier()?;
    batch.record(|encoder| {
        let wanted = wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                span_entry(0, &source, 0, source.size()),
                span_entry(1, to.buffer, window, window_size),
            ],
        };
        let group = context.device.create_bind_group(&wanted);
        encoder.copy_buffer_to_buffer(&header, 0, &source, 0, COPIER_HEADER);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups((window_size / 4).div_ceil(COPIER_THREADS) as u32, 1, 1);
    })
}
