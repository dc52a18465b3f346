//! Brings a snapshot to the host while the program goes on.
//!
//! Whoever waits for a download does what is left of it. So a large one is only handed to a thread in
//! order to start sooner, and nothing depends on that thread.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, TryLockError, Weak};
use std::thread;
use std::time::Duration;

use wavelaunch_backend::{Buffer, Error, Process, Queue, Result, Snapshot, lock};

use crate::exit::jobs::{self, Running};

/// Fewer bytes arrive in about the time that starting a thread takes.
const LEAST_CARRIED: usize = 1 << 20;

/// How often the thread asks whether the device has got to a snapshot. If it waited in the driver, it
/// would keep a core busy, and neither a drop nor an exit could stop it.
const PAUSE: Duration = Duration::from_micros(200);

struct State<T> {
    /// `None` once it has been read, or given up.
    snapshot: Option<Box<dyn Snapshot>>,
    /// It is empty, and the elements arrive in its spare capacity.
    room: Vec<T>,
    len: usize,
    outcome: Result<()>,
}

impl<T> State<T> {
    fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        let elements = &mut self.room.spare_capacity_mut()[..self.len];
        // SAFETY: any memory can be seen as bytes that may be uninitialised.
        unsafe {
            std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements))
        }
    }

    /// Whether [`finish`](Self::finish) need not wait for the device. An error is left for it to find.
    fn is_taken(&self) -> bool {
        (self.snapshot.as_ref()).is_none_or(|snapshot| snapshot.is_taken().unwrap_or(true))
    }

    fn finish(&mut self) {
        if let Some(snapshot) = self.snapshot.take() {
            // This stays if the read panics, so that the room is never taken for full.
            self.outcome = Err(Error::Driver("a copy to the host was cut short".into()));
            // SAFETY: the snapshot is of as many bytes.
            self.outcome = unsafe { snapshot.read(self.bytes()) };
        }
    }
}

/// Elements on their way to the host.
pub(super) struct Download<T> {
    state: Arc<Mutex<State<T>>>,
    is_carried: bool,
    /// The process that has the driver's threads, if there is a snapshot.
    process: Option<Process>,
}

impl<T: Send + 'static> Download<T> {
    /// Starts to copy `len` elements into `room`, which is empty and has the capacity for them.
    ///
    /// # Safety
    /// As for [`Queue::read`], and the elements are valid.
    pub unsafe fn start(
        queue: &dyn Queue,
        (from, offset): (&dyn Buffer, u64),
        (room, len): (Vec<T>, usize),
        carrier: Option<&Carrier>,
    ) -> Result<Self> {
        let mut state = State {
            snapshot: None,
            room,
            len,
            outcome: Ok(()),
        };
        let size = state.bytes().len();
        if size > 0 {
            // SAFETY: the caller's promise.
            match unsafe { queue.snapshot(from, offset, size as u64) } {
                Ok(Some(snapshot)) => state.snapshot = Some(snapshot),
                // SAFETY: the caller's promise.
                Ok(None) | Err(Error::OutOfMemory(_)) => unsafe {
                    queue.read(from, offset, state.bytes())?
                },
                Err(error) => return Err(error),
            }
        }
        let process = state.snapshot.is_some().then(Process::current);
        let state = Arc::new(Mutex::new(state));
        let carrier = carrier.filter(|_| process.is_some() && size >= LEAST_CARRIED);
        Ok(Self {
            is_carried: carrier.is_some_and(|carrier| carrier.add(Arc::downgrade(&state) as _)),
            state,
            process,
        })
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        match self.state.try_lock() {
            _ if self.is_inherited() => true,
            Ok(state) if self.is_carried => state.snapshot.is_none(),
            Ok(state) => state.is_taken(),
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Poisoned(_)) => true,
        }
    }

    pub fn wait(self) -> Result<Vec<T>> {
        if self.is_inherited() {
            return Err(Process::inherited_driver());
        }
        let mut state = lock(&self.state);
        state.finish();
        state.outcome.clone()?;
        let mut elements = std::mem::take(&mut state.room);
        // SAFETY: that many were read into it, and the caller of `start` promised that they are valid.
        unsafe { elements.set_len(state.len) };
        Ok(elements)
    }
}

impl<T> Download<T> {
    fn is_inherited(&self) -> bool {
        self.process.is_some_and(Process::has_forked)
    }
}

impl<T> Drop for Download<T> {
    fn drop(&mut self) {
        match self.is_inherited() {
            // Dropping the snapshot would call the driver.
            true => std::mem::forget(self.state.clone()),
            // The thread must not be the last to hold it, as the device may be gone by then.
            false => lock(&self.state).snapshot = None,
        }
    }
}

/// A download, whatever its type of element.
trait Load: Send + Sync {
    /// Finishes it if that needs no waiting for the device, and tells whether it is finished.
    fn try_finish(&self) -> bool;
}

impl<T: Send> Load for Mutex<State<T>> {
    fn try_finish(&self) -> bool {
        let mut state = match self.try_lock() {
            Ok(state) => state,
            Err(TryLockError::WouldBlock) => return false,
            Err(TryLockError::Poisoned(_)) => return true,
        };
        // An exit waits for a copy that has begun, and lets no other begin.
        !jobs::is_stopped()
            && state.is_taken()
            && Running::begin().map(|_running| state.finish()).is_some()
    }
}

/// The large downloads of one stream, oldest first. A thread works on them for as long as there are any.
#[derive(Clone, Default)]
pub(super) struct Carrier(Arc<Mutex<VecDeque<Weak<dyn Load>>>>);

impl Carrier {
    /// Gives `false` if there is no thread to be had.
    fn add(&self, load: Weak<dyn Load>) -> bool {
        let mut loads = lock(&self.0);
        if loads.is_empty() {
            let (carrier, builder) = (self.clone(), thread::Builder::new());
            let spawned = (builder.name("wavelaunch-read".into())).spawn(move || carrier.work());
            if spawned.is_err() {
                return false;
            }
        }
        loads.push_back(load);
        true
    }

    fn work(&self) {
        let mut next = lock(&self.0).front().cloned();
        while let Some(load) = next {
            while load.upgrade().is_some_and(|load| !load.try_finish()) {
                thread::sleep(PAUSE);
            }
            let mut loads = lock(&self.0);
            loads.pop_front();
            next = loads.front().cloned();
        }
    }
}
