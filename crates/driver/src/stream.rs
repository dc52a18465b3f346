//! A stream of the driver's, which a queue shares with its buffers and events.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Result, lock};

use crate::api::{Api, Handle, STREAM_NON_BLOCKING, Status};
use crate::context::Context;
use crate::replay::Replay;

/// A stream that waits for no other. It lives as long as any of its buffers and events.
pub(crate) struct Stream {
    pub context: Arc<Context>,
    /// Work is queued through [`ordered`](Self::ordered), so that it cannot pass a held launch.
    handle: Handle,
    /// Unless the driver has no graphs, or the stream is borrowed.
    pub replay: Option<Arc<Replay>>,
    /// Whether it is someone else's, who may destroy it while our events remain.
    is_borrowed: bool,
    /// The driver's events that were dropped, which the device may not have passed yet.
    pub spare_events: Mutex<Vec<Handle>>,
    /// What keeps a borrowed stream alive, if we were given that.
    pub owner: OnceLock<Box<dyn Any + Send + Sync>>,
    side: OnceCell<Arc<Stream>>,
}

impl Stream {
    /// Creates a stream, unless one is `borrowed`. Either way it leaves the context current.
    pub fn open(context: &Arc<Context>, borrowed: Option<Handle>) -> Result<Arc<Self>> {
        let api = context.bind()?;
        let mut handle = borrowed.unwrap_or(Handle::NULL);
        if borrowed.is_none() {
            // SAFETY: the context is current.
            let status = unsafe { api.stream_create(&mut handle, STREAM_NON_BLOCKING) };
            api.check(status, "create a stream")?;
        }
        let replays = borrowed.is_none() && api.graphs().is_some();
        Ok(Arc::new(Self {
            context: context.clone(),
            handle,
            // SAFETY: the stream is of that context, and our `drop` closes this first.
            replay: replays.then(|| unsafe { Replay::new(context, handle) }),
            is_borrowed: borrowed.is_some(),
            spare_events: Mutex::default(),
            owner: OnceLock::new(),
            side: OnceCell::new(),
        }))
    }

    /// Its handle, for work that is to come after every launch so far.
    #[inline]
    pub fn ordered(&self) -> Result<Handle> {
        self.replay.as_deref().map_or(Ok(()), Replay::send)?;
        Ok(self.handle)
    }

    /// Makes its context current, and gives the driver's calls with the [`ordered`](Self::ordered)
    /// handle.
    #[inline]
    pub fn enter(&self) -> Result<(&dyn Api, Handle)> {
        let handle = self.ordered()?;
        Ok((self.context.bind()?, handle))
    }

    /// As [`ordered`](Self::ordered), for a caller that cannot fail. Later calls give the error.
    pub fn ordered_anyway(&self) -> Handle {
        self.ordered().unwrap_or(self.handle)
    }

    /// Its handle, for other code, which expects a launch to be on it when that has returned.
    pub fn lend(&self) -> Result<Handle> {
        self.replay.as_deref().map_or(Ok(()), Replay::close)?;
        Ok(self.handle)
    }

    /// It waits even if launches have been lost, since a copy may still be in flight.
    pub fn sync(&self) -> Result<()> {
        let sent = self.ordered();
        let api = self.context.bind()?;
        // SAFETY: the stream is alive.
        let status = unsafe { api.stream_sync(self.handle) };
        sent.and(api.check(status, "finish its work"))
    }

    /// Waits for a copy from or to the host's memory, whose call gave `status`. A driver makes a
    /// large copy in pieces, so one that failed may still have some in flight.
    pub fn finish_copy(&self, status: Status, task: &str) -> Result<()> {
        let finished = self.sync();
        self.context.api.check(status, task).and(finished)
    }

    /// A second stream, for copies that run beside this one's work.
    pub fn side(&self) -> Result<&Arc<Self>> {
        self.side
            .get_or_try_init(|| Self::open(&self.context, None))
    }

    /// Whether the work that a query asked about is done, given the query's `status`.
    pub fn is_ready(&self, status: Status) -> Result<bool> {
        if status == Status::NOT_READY {
            return Ok(false);
        }
        let api = &self.context.api;
        api.check(status, "run its work").map(|()| true)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.replay.as_deref().map(Replay::close);
        let Ok(api) = self.context.bind() else { return };
        // SAFETY: nothing else holds these handles. A failure leaves nothing to be done.
        unsafe {
            if !self.is_borrowed {
                // This is also when the pool gives back what it has too much of.
                let _ = api.stream_sync(self.handle);
            }
            for event in lock(&self.spare_events).drain(..) {
                let _ = api.event_destroy(event);
            }
            if !self.is_borrowed {
                let _ = api.stream_destroy(self.handle);
            }
        }
    }
}
