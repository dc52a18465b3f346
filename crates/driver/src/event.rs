//! Events. The driver's are reused where it allows, so that timing a launch does not create any.

use std::sync::Arc;
use std::time::Duration;

use wavelaunch_backend::{Event, Result, lock};

use crate::api::{EVENT_TIMED, Handle};
use crate::stream::Stream;

pub(crate) struct GpuEvent {
    stream: Arc<Stream>,
    handle: Handle,
}

impl Event for GpuEvent {}

impl GpuEvent {
    pub fn record(stream: &Arc<Stream>) -> Result<Self> {
        let mut spare = lock(&stream.spare_events).pop();
        if let Some(used) = spare.take_if(|_| !stream.context.api.reuses_events()) {
            // SAFETY: nothing else holds the handle, and the driver keeps what queued work needs of
            // it. A failure leaves nothing to be done.
            let _ = unsafe { stream.context.bind()?.event_destroy(used) };
        }
        let mut handle = spare.unwrap_or(Handle::NULL);
        if spare.is_none() {
            let api = stream.context.bind()?;
            // SAFETY: the context is current.
            let status = unsafe { api.event_create(&mut handle, EVENT_TIMED) };
            api.check(status, "create an event")?;
        }
        let event = Self {
            stream: stream.clone(),
            handle,
        };
        let (api, on) = stream.enter()?;
        // SAFETY: the event and the stream are of the current context.
        let status = unsafe { api.event_record(handle, on) };
        api.check(status, "record an event").map(|()| event)
    }

    /// Waits until the device has passed it.
    pub fn wait(&self) -> Result<()> {
        let api = self.stream.context.bind()?;
        // SAFETY: a handle is alive for as long as its event is.
        api.check(unsafe { api.event_sync(self.handle) }, "finish its work")
    }

    /// Whether the device has passed it.
    pub fn has_passed(&self) -> Result<bool> {
        let api = self.stream.context.bind()?;
        // SAFETY: a handle is alive for as long as its event is.
        self.stream
            .is_ready(unsafe { api.event_query(self.handle) })
    }

    /// Has the later work of a stream, on any device, wait for it. It can then be dropped, since the
    /// wait is not changed when the driver's event is reused or destroyed.
    pub fn hold_back(&self, stream: &Stream) -> Result<()> {
        let (api, on) = stream.enter()?;
        // SAFETY: both handles are alive.
        let status = unsafe { api.stream_wait(on, self.handle, 0) };
        api.check(status, "order its work")
    }

    /// The time since `start`, if the device has passed this event.
    pub fn since(&self, start: &Self) -> Result<Option<Duration>> {
        let (stream, mut milliseconds) = (&self.stream, 0.0);
        let api = stream.context.bind()?;
        // SAFETY: a handle is alive for as long as its event is.
        let ready = unsafe {
            stream.is_ready(api.event_query(self.handle))?
                && stream.is_ready(api.event_elapsed(
                    &mut milliseconds,
                    start.handle,
                    self.handle,
                ))?
        };
        let seconds = f64::from(milliseconds) / 1e3;
        Ok(ready.then(|| Duration::try_from_secs_f64(seconds).unwrap_or_default()))
    }
}

impl Drop for GpuEvent {
    fn drop(&mut self) {
        lock(&self.stream.spare_events).push(self.handle);
    }
}
