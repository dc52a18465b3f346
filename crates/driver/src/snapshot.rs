//! Snapshots. Each is a copy within the device, which is quick, and which the side stream later
//! brings to the host while the main one goes on.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Result, Snapshot, lock};

use crate::api::Address;
use crate::event::GpuEvent;
use crate::memory::Allocation;
use crate::staging::{THREADS, Transfer};
use crate::stream::Stream;

/// The driver can block other threads' launches while it copies to ordinary memory. So it is left
/// only the copies that are over at once.
const LEAST_STAGED: usize = 256 << 10;

const MOST_SPARES: usize = 16;

/// Memory for a snapshot, and its size.
type Room = (Allocation, usize);

/// The memory of a queue's past snapshots that is from no pool. Freeing such memory waits for
/// all queued work, which reading a snapshot must not do. So it is reused until the queue is idle.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<Room>>);

impl Spares {
    fn take(&self, size: usize) -> Option<Room> {
        let mut all = lock(&self.0);
        let index = (all.iter()).position(|(_, room)| (size..=2 * size).contains(room))?;
        Some(all.remove(index))
    }

    fn keep(&self, room: Room) {
        let mut all = lock(&self.0);
        all.push(room);
        let oldest = (all.len() > MOST_SPARES).then(|| all.remove(0));
        // Freeing it waits, so the lock goes first.
        drop((all, oldest));
    }

    /// Frees them, and tells whether there were any.
    pub fn clear(&self) -> bool {
        let all = std::mem::take(&mut *lock(&self.0));
        !all.is_empty()
    }
}

pub(crate) struct GpuSnapshot {
    /// `None` only while it is dropped.
    room: Option<Room>,
    /// The end of the copy within the device.
    taken: GpuEvent,
    side: Arc<Stream>,
    spares: Arc<Spares>,
}

impl GpuSnapshot {
    /// # Safety
    /// The span is in memory that `stream` may read.
    pub unsafe fn take(
        stream: &Arc<Stream>,
        spares: &Arc<Spares>,
        from: Address,
        size: usize,
    ) -> Result<Self> {
        let side = stream.side()?.clone();
        let room = match spares.take(size) {
            Some(room) => room,
            None => (Allocation::uncleared(stream, size as u64, true)?, size),
        };
        let (api, on) = stream.enter()?;
        // SAFETY: the caller's promise, and the room is large enough and used by no other stream.
        let status = unsafe { api.copy(room.0.address, from, size, on) };
        api.check(status, "copy within the device")?;
        Ok(Self {
            taken: GpuEvent::record(stream)?,
            room: Some(room),
            side,
            spares: spares.clone(),
        })
    }
}

impl Snapshot for GpuSnapshot {
    fn is_taken(&self) -> Result<bool> {
        self.taken.has_passed()
    }

    unsafe fn read(self: Box<Self>, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.taken.wait()?;
        let (room, _) = self.room.as_ref().expect("only `drop` takes the room");
        let transfer = Transfer::Down(room.address, data);
        // SAFETY: the main stream has finished with the room, which is kept until the copy is over.
        unsafe {
            match transfer.len() < LEAST_STAGED {
                true => transfer.run_plain(&self.side),
                // The program goes on meanwhile, and needs cores too.
                false => transfer.run_staged(&self.side, THREADS.div_ceil(2)),
            }
        }
    }
}

impl Drop for GpuSnapshot {
    fn drop(&mut self) {
        if let Some(room) = self.room.take_if(|room| room.0.waits_to_be_freed()) {
            self.spares.keep(room);
        }
    }
}
