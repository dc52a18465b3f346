//! Large copies between a GPU and ordinary (pageable) memory.
//!
//! A GPU can only reach pinned memory. The driver copies anything else through a pinned buffer of its
//! own on one core, which is several times slower than the bus. So we cut a large copy into pieces,
//! and several threads each move pieces through two pinned chunks: while the bus works on one chunk,
//! the thread fills or empties the other.
//!
//! The threads are not rayon's. A rayon thread that waits runs other jobs, which might need a lock
//! that our caller holds.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex};
use std::{ptr, thread};

use wavelaunch_backend::{Result, lock};

use crate::api::{Address, Api, Handle, Status};
use crate::event::GpuEvent;
use crate::pinned::{CHUNK, Chunk};
use crate::stream::Stream;

/// A smaller copy is left to the driver, since starting threads would cost more than it saves.
pub(crate) const LEAST_STAGED: usize = 12 << 20;

const CHUNKS_A_THREAD: usize = 2;

/// This many cores keep up with any bus, even while they touch new pages.
const MOST_THREADS: usize = 16;

/// The threads that a copy may use.
pub(crate) static THREADS: LazyLock<usize> =
    LazyLock::new(|| (thread::available_parallelism().map_or(1, NonZero::get)).min(MOST_THREADS));

/// A copy, or a piece of one. The host's bytes may be padding, so they are never read as numbers.
pub(crate) enum Transfer<'a> {
    Up(&'a [MaybeUninit<u8>], Address),
    Down(Address, &'a mut [MaybeUninit<u8>]),
}

impl Transfer<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Up(from, _) => from.len(),
            Self::Down(_, to) => to.len(),
        }
    }

    /// Removes as much from its start as fits in a chunk, if anything is left.
    fn next_piece(&mut self) -> Option<Self> {
        let len = NonZero::new(self.len().min(CHUNK))?.get();
        let advance = |address: &mut Address| std::mem::replace(address, *address + len as Address);
        Some(match self {
            Self::Up(from, to) => Self::Up(from.split_off(..len)?, advance(to)),
            Self::Down(from, to) => Self::Down(advance(from), to.split_off_mut(..len)?),
        })
    }

    /// Has the driver make the whole copy on `stream`, and waits for it.
    ///
    /// # Safety
    /// The span on the device is the caller's to use, from the present end of `stream` on.
    pub unsafe fn run_plain(mut self, stream: &Stream) -> Result<()> {
        let host = match &mut self {
            Self::Up(from, _) => from.as_ptr().cast_mut(),
            Self::Down(_, to) => to.as_mut_ptr(),
        };
        let (api, on) = stream.enter()?;
        // SAFETY: the caller's promise, and the host's memory stays borrowed until the copy is over.
        let status = unsafe { self.queue(api, on, host) };
        stream.finish_copy(status, self.task())
    }

    /// Makes the copy on `stream` through pinned chunks, with up to `threads` threads, and waits for
    /// it. If there is no chunk to be had, the copy is a plain one.
    ///
    /// # Safety
    /// As for [`run_plain`](Self::run_plain).
    pub unsafe fn run_staged(self, stream: &Arc<Stream>, threads: usize) -> Result<()> {
        let threads = threads.min(self.len() / (CHUNK * CHUNKS_A_THREAD));
        let rest = Mutex::new(self);
        // SAFETY: the caller's promise.
        let work = || unsafe { move_pieces(stream, &rest) };
        thread::scope(|scope| {
            // If a thread is refused, the others do its share.
            let spawn = |_| {
                let builder = thread::Builder::new().name("wavelaunch-copy".into());
                builder.spawn_scoped(scope, work).ok()
            };
            let helpers: Vec<_> = (1..threads).map_while(spawn).collect();
            let outcomes = helpers.into_iter().map(|helper| helper.join());
            outcomes
                .map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(work(), Result::and)
        })?;
        let rest = rest
            .into_inner()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        match rest.len() {
            0 => Ok(()),
            // SAFETY: the caller's promise.
            _ => unsafe { rest.run_plain(stream) },
        }
    }

    /// Queues the copy, with `host` in place of its own memory on the host.
    ///
    /// # Safety
    /// Both spans are the caller's to use until `stream` has made the copy.
    unsafe fn queue(&self, api: &dyn Api, stream: Handle, host: *mut MaybeUninit<u8>) -> Status {
        let (host, len) = (host.cast(), self.len());
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Up(_, to) => api.upload(to, host, len, stream),
                Self::Down(from, _) => api.download(host, from, len, stream),
            }
        }
    }

    fn task(&self) -> &'static str {
        match self {
            Self::Up(..) => "copy to the device",
            Self::Down(..) => "copy from the device",
        }
    }
}

/// One thread's part: it takes pieces from `rest` until none is left, unless it gets no chunk.
///
/// # Safety
/// As for [`Transfer::run_plain`].
unsafe fn move_pieces(stream: &Arc<Stream>, rest: &Mutex<Transfer<'_>>) -> Result<()> {
    let (api, stock) = (stream.context.bind()?, &stream.context.chunks);
    let chunks: Vec<_> = (0..CHUNKS_A_THREAD)
        .map_while(|_| stock.take(api))
        .collect();
    // SAFETY: the caller's promise. The chunks are given back only when no copy uses them.
    let moved = unsafe { move_through(&chunks, stream, rest) };
    // After a failure, copies may still be queued. If they cannot be waited for, the chunks are lost.
    if moved.is_ok() || stream.sync().is_ok() {
        stock.give_back(chunks);
    }
    moved
}

/// # Safety
/// As for [`Transfer::run_plain`]. After an error, queued copies may still use the chunks.
unsafe fn move_through(
    chunks: &[Chunk],
    stream: &Arc<Stream>,
    rest: &Mutex<Transfer<'_>>,
) -> Result<()> {
    let (api, on) = stream.enter()?;
    let finish = |(piece, chunk, end): (Transfer<'_>, &Chunk, GpuEvent)| {
        end.wait()?;
        if let Transfer::Down(_, to) = piece {
            // SAFETY: the piece fits in the chunk, which the device has finished writing.
            unsafe { ptr::copy_nonoverlapping(chunk.start(), to.as_mut_ptr(), to.len()) };
        }
        Ok(())
    };
    let mut in_flight = VecDeque::with_capacity(chunks.len());
    for chunk in chunks.iter().cycle() {
        if in_flight.len() == chunks.len() {
            // The oldest piece is the one in this chunk.
            in_flight.pop_front().map_or(Ok(()), finish)?;
        }
        let Some(piece) = lock(rest).next_piece() else {
            break;
        };
        // SAFETY: the piece fits in the chunk, which no queued copy uses now.
        unsafe {
            if let Transfer::Up(from, _) = piece {
                ptr::copy_nonoverlapping(from.as_ptr(), chunk.start(), from.len());
            }
            api.check(piece.queue(api, on, chunk.start()), piece.task())?;
        }
        in_flight.push_back((piece, chunk, GpuEvent::record(stream)?));
    }
    in_flight.into_iter().try_for_each(finish)
}

/// Makes a copy after the work that is queued on `stream`, and waits for it.
///
/// # Safety
/// As for [`Transfer::run_plain`].
pub(crate) unsafe fn transfer(stream: &Stream, transfer: Transfer<'_>) -> Result<()> {
    if transfer.len() >= LEAST_STAGED
        && let Ok(side) = stream.side()
    {
        // Only this thread waits for the earlier work, and it holds no chunk meanwhile.
        stream.sync()?;
        // SAFETY: the caller's promise, and the earlier work is over.
        return unsafe { transfer.run_staged(side, *THREADS) };
    }
    // SAFETY: the caller's promise.
    unsafe { transfer.run_plain(stream) }
}
