//! A queue: one stream.

use std::any::Any;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;
use wavelaunch_backend::{
    Buffer, Dispatch, Error, Event, Limits, Queue, Result, Snapshot, SourceDispatch, downcast,
};

use crate::api::{Address, Handle};
use crate::event::GpuEvent;
use crate::memory::{Allocation, address};
use crate::module::Function;
use crate::peers;
use crate::replay::{Launch, ReplayCounts, USUAL_ARGUMENTS};
use crate::snapshot::{GpuSnapshot, Spares};
use crate::source::with_arguments;
use crate::staging::{Transfer, transfer};
use crate::stream::Stream;

/// A launch is small if it has no more threads than the device holds this many times over.
const SMALL_WAVES: u64 = 4;

/// A queue of a [`Gpu`](crate::Gpu).
pub struct GpuQueue {
    pub(crate) stream: Arc<Stream>,
    spares: Arc<Spares>,
    /// A larger launch gains nothing from a graph, and should not be delayed.
    most_held_threads: u64,
}

impl GpuQueue {
    pub(crate) fn new(stream: Arc<Stream>, limits: &Limits) -> Self {
        let wave = u64::from(limits.multiprocessors) * u64::from(limits.resident_threads);
        Self {
            stream,
            spares: Arc::default(),
            most_held_threads: wave.saturating_mul(SMALL_WAVES),
        }
    }

    /// The driver's `CUstream` or `hipStream_t`, for other code. No launch is held from now on.
    pub fn lend(&self) -> Result<Handle> {
        self.stream.lend()
    }

    /// For tests and benchmarks.
    pub fn replay_counts(&self) -> ReplayCounts {
        (self.stream.replay.as_ref()).map_or_else(Default::default, |replay| replay.counts())
    }

    /// Keeps what owns a borrowed stream for as long as the queue, its buffers or its events live. A
    /// stream has one owner, so a second is dropped.
    pub fn set_owner(&self, owner: Box<dyn Any + Send + Sync>) {
        self.stream.owner.get_or_init(|| owner);
    }

    /// What [`set_owner`](Self::set_owner) was given.
    pub fn owner(&self) -> Option<&(dyn Any + Send + Sync)> {
        self.stream.owner.get().map(|owner| &**owner)
    }

    /// Someone else's memory, as a buffer of this queue.
    ///
    /// # Safety
    /// The device can address it for as long as work on the buffer runs.
    pub unsafe fn borrow(&self, address: Address) -> Allocation {
        Allocation::borrowed(&self.stream, address)
    }

    /// As [`Queue::allocate`], but straight from the driver. Only such memory can be opened by another
    /// process through `cuIpcGetMemHandle`.
    pub fn allocate_unpooled(&self, size: u64) -> Result<Allocation> {
        Allocation::zeroed(&self.stream, size, false)
    }

    /// Queues any function, given a pointer to each of its arguments.
    ///
    /// # Safety
    /// The function is this device's, takes those arguments, and is sound to run with them.
    #[inline]
    pub unsafe fn launch(
        &self,
        function: &Function,
        groups: [u32; 3],
        threads: [u32; 3],
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let (api, stream) = self.stream.enter()?;
        // SAFETY: the caller's promise.
        unsafe { (function.code).launch(api, stream, groups, threads, arguments.as_mut_ptr()) }
    }
}

impl Queue for GpuQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        match Allocation::zeroed(&self.stream, size, true) {
            Err(Error::OutOfMemory(_)) if self.spares.clear() => self.allocate(size),
            allocation => Ok(Box::new(allocation?)),
        }
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the span is inside the buffer.
        unsafe { transfer(&self.stream, Transfer::Up(data, address(to, offset)?)) }
    }

    unsafe fn read(
        &self,
        from: &dyn Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        // SAFETY: the span is inside the buffer.
        unsafe { transfer(&self.stream, Transfer::Down(address(from, offset)?, data)) }
    }

    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let (api, stream) = self.stream.enter()?;
        let (from, to) = (address(from, from_offset)?, address(to, to_offset)?);
        // SAFETY: the spans are inside their buffers, and apart.
        let status = unsafe { api.copy(to, from, size as usize, stream) };
        api.check(status, "copy within the device")
    }

    unsafe fn snapshot(
        &self,
        from: &dyn Buffer,
        offset: u64,
        size: u64,
    ) -> Result<Option<Box<dyn Snapshot>>> {
        let (from, size) = (address(from, offset)?, size as usize);
        // SAFETY: the span is inside the buffer.
        let snapshot = unsafe { GpuSnapshot::take(&self.stream, &self.spares, from, size)? };
        self.flush()?;
        Ok(Some(Box::new(snapshot)))
    }

    fn reaches(&self, source: &dyn Queue) -> bool {
        let source = downcast::<Self>(source);
        source.is_ok_and(|source| peers::are_peers(&source.stream.context, &self.stream.context))
    }

    unsafe fn copy_across(
        &self,
        source: &dyn Queue,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let source = &downcast::<Self>(source)?.stream;
        let (from, to) = (address(from, from_offset)?, address(to, to_offset)?);
        // SAFETY: this queue reaches the source, and each span is inside a buffer of its queue.
        unsafe { peers::copy((source, from), (&self.stream, to), size as usize) }
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        let (mut buffers, mut is_shared) = (SmallVec::<[Address; USUAL_ARGUMENTS]>::new(), false);
        for &buffer in dispatch.buffers {
            let buffer = downcast::<Allocation>(buffer)?;
            buffers.push(buffer.address);
            is_shared |= buffer.is_shared();
        }
        let function = downcast::<Function>(dispatch.module)?;
        let launch = Launch {
            code: &function.code,
            groups: dispatch.groups,
            threads: dispatch.threads,
            buffers: &buffers,
            params: dispatch.params,
        };
        let sides = launch.groups.into_iter().chain(launch.threads);
        let threads = sides.fold(1u64, |all, side| all.saturating_mul(side.into()));
        if let Some(replay) = &self.stream.replay
            && !is_shared
            && threads <= self.most_held_threads
            && function.has_run.load(Relaxed)
        {
            // SAFETY: the caller vouches for the launch. Each other use of a buffer, its freeing too,
            // gets the stream's handle first, which sends what is held.
            return unsafe { replay.launch(&launch) };
        }
        let (api, stream) = self.stream.enter()?;
        // SAFETY: the caller vouches for the launch.
        unsafe { launch.send(api, stream) }?;
        function.has_run.store(true, Relaxed);
        Ok(())
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        let function = downcast(dispatch.module)?;
        // SAFETY: the caller vouches for the kernel. The driver only reads through these pointers.
        with_arguments(dispatch.operands, |arguments| unsafe {
            self.launch(function, dispatch.groups, dispatch.threads, arguments)
        })
    }

    fn flush(&self) -> Result<()> {
        // Drivers that batch work, as on Windows, submit it when asked about it.
        let (api, stream) = self.stream.enter()?;
        // SAFETY: the stream is alive.
        let status = unsafe { api.stream_query(stream) };
        self.stream.is_ready(status).map(drop)
    }

    fn send_held(&self) {
        self.stream.ordered_anyway();
    }

    fn sync(&self) -> Result<()> {
        self.stream.sync()?;
        self.spares.clear();
        Ok(())
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(GpuEvent::record(&self.stream)?))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        downcast::<GpuEvent>(end)?.since(downcast(start)?)
    }

    /// CUDA has one driver, whose times are right. HIP can also run on top of OpenCL, whose may not be.
    fn is_timer_trusted(&self) -> bool {
        self.stream.context.api.backend() == "cuda"
    }
}
