//! A queue: its memory, and its work in order.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wavelaunch_backend::{self as backend, Dispatch, Error, Result, SourceDispatch};
use wgpu::BufferUsages;

use crate::batch::Batch;
use crate::bindings::Bindings;
use crate::buffer::Buffer;
use crate::context::Context;
use crate::event::Event;
use crate::interop::require;
use crate::source::SourceModule;
use crate::transfer::{self, At, Mapping, PIECE};
use crate::{lock, own};

/// Before it takes more memory, a queue waits for its work if that may hold this many bytes that
/// nothing else does.
const MAX_RETIRED: u64 = 256 << 20;

pub(crate) struct Queue {
    context: Arc<Context>,
    batch: Mutex<Batch>,
    bindings: Arc<Bindings>,
    /// The buffer that the last read went through.
    readable: Mutex<Option<wgpu::Buffer>>,
}

impl Queue {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self {
            batch: Mutex::new(Batch::new(context.clone())),
            context,
            bindings: Arc::default(),
            readable: Mutex::default(),
        }
    }

    pub(crate) fn wrap(&self, raw: wgpu::Buffer, is_borrowed: bool) -> Buffer {
        Buffer {
            raw,
            id: self.context.new_id(),
            is_bound: AtomicBool::new(false),
            is_borrowed,
            bindings: self.bindings.clone(),
        }
    }

    fn make_room(&self) -> Result<()> {
        if self.bindings.retired() >= MAX_RETIRED {
            backend::Queue::sync(self)?;
        }
        Ok(())
    }

    fn read_piece(&self, from: At<'_>, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (start, length) = from.words(data.len() as u64);
        let kept = lock(&self.readable).take();
        let readable = match kept.filter(|buffer| buffer.size() >= length) {
            Some(buffer) => buffer,
            None => {
                let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
                self.context.buffer(length.next_power_of_two(), usage)?
            }
        };
        lock(&self.batch).record(|encoder| {
            encoder.copy_buffer_to_buffer(from.buffer, start, &readable, 0, length);
        })?;
        backend::Queue::flush(self)?;
        let mapping = Mapping::start(&self.context, &readable, length)?;
        backend::Queue::sync(self)?;
        mapping.read(&self.context, |bytes| {
            data.write_copy_of_slice(&bytes[(from.offset - start) as usize..][..data.len()]);
        })?;
        *lock(&self.readable) = Some(readable);
        Ok(())
    }

    /// Copies at most [`PIECE`] bytes, through memory that is freed once the copy has run.
    fn copy_piece(&self, from: At<'_>, to: At<'_>, size: u64) -> Result<()> {
        transfer::copy(&self.context, &mut lock(&self.batch), from, to, size)?;
        self.bindings.retire(size);
        self.make_room()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Recorded work may be writing a borrowed buffer, whose owner expects it to run. And a
        // driver's threads may crash if they are still at work when the process ends.
        let _ = backend::Queue::sync(self);
    }
}

fn source(buffer: &dyn backend::Buffer, offset: u64) -> Result<At<'_>> {
    let buffer = &own::<Buffer>(buffer)?.raw;
    require(buffer, BufferUsages::COPY_SRC, "COPY_SRC")?;
    Ok(At { buffer, offset })
}

fn target(buffer: &dyn backend::Buffer, offset: u64) -> Result<At<'_>> {
    let buffer = &own::<Buffer>(buffer)?.raw;
    require(buffer, BufferUsages::COPY_DST, "COPY_DST")?;
    Ok(At { buffer, offset })
}

impl backend::Queue for Queue {
    fn allocate(&self, size: u64) -> Result<Box<dyn backend::Buffer>> {
        let facts = &self.context.facts;
        let memory = facts.info.memory.unwrap_or(facts.limits.max_buffer_size);
        let limit = facts.limits.max_buffer_size.min(memory);
        if size > limit {
            let kind = if size > memory {
                Error::OutOfMemory
            } else {
                Error::Unsupported
            };
            return Err(kind(format!(
                "an array of {size} bytes is more than the {limit} that {} allows through wgpu; \
                 split the array, or use another backend",
                facts.info.name
            )));
        }
        self.make_room()?;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let raw = match self.context.buffer(size, usage) {
            Err(Error::OutOfMemory(_)) => {
                self.sync()?;
                self.context.buffer(size, usage)?
            }
            outcome => outcome?,
        };
        Ok(Box::new(self.wrap(raw, false)))
    }

    unsafe fn write(
        &self,
        to: &dyn backend::Buffer,
        offset: u64,
        data: &[MaybeUninit<u8>],
    ) -> Result<()> {
        let mut to = target(to, offset)?;
        for piece in data.chunks(PIECE) {
            let (buffer, size) = (&transfer::stage(&self.context, piece)?, piece.len() as u64);
            self.copy_piece(At { buffer, offset: 0 }, to, size)?;
            to = to.plus(size);
        }
        Ok(())
    }

    unsafe fn read(
        &self,
        from: &dyn backend::Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        let mut from = source(from, offset)?;
        for piece in data.chunks_mut(PIECE) {
            self.read_piece(from, piece)?;
            from = from.plus(piece.len() as u64);
        }
        Ok(())
    }

    unsafe fn copy(
        &self,
        from: &dyn backend::Buffer,
        from_offset: u64,
        to: &dyn backend::Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let (from, to) = (source(from, from_offset)?, target(to, to_offset)?);
        if transfer::is_direct(from, to, size) {
            return transfer::copy(&self.context, &mut lock(&self.batch), from, to, size);
        }
        for done in (0..size).step_by(PIECE) {
            let size = (size - done).min(PIECE as u64);
            self.copy_piece(from.plus(done), to.plus(done), size)?;
        }
        Ok(())
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        lock(&self.batch).dispatch(&self.bindings, dispatch)
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        own::<SourceModule>(dispatch.module)?.record(&mut lock(&self.batch), dispatch)
    }

    fn flush(&self) -> Result<()> {
        lock(&self.batch).flush().map(drop)
    }

    fn sync(&self) -> Result<()> {
        self.bindings.clear_retired();
        // Other threads can launch while this one waits.
        let Some(submission) = lock(&self.batch).flush()? else {
            return self.context.alive();
        };
        self.context.wait(submission)?;
        let marks = &mut lock(&self.batch).marks;
        marks.collect(&self.context, Some(submission))
    }

    fn record_event(&self) -> Result<Box<dyn backend::Event>> {
        Ok(Box::new(lock(&self.batch).record_event()?))
    }

    fn elapsed(
        &self,
        start: &dyn backend::Event,
        end: &dyn backend::Event,
    ) -> Result<Option<Duration>> {
        let (start, end) = (own::<Event>(start)?, own::<Event>(end)?);
        if end.since(start, &self.context).is_none() {
            let marks = &mut lock(&self.batch).marks;
            if marks.has_submitted() {
                self.context.poll()?;
                marks.collect(&self.context, None)?;
            }
        }
        Ok(end.since(start, &self.context))
    }
}
