//! What a stream tells its profiles.

use std::any::Any;
use std::sync::Arc;

use wavelaunch_ir::Kernel;

use super::{HostEvent, Stream};
use crate::native::Choice;
use crate::profile::{Activity, Observation, Operation, Recorder, Session};
use crate::{ArrayArg, Axes, Request, Result, settings};

impl Stream {
    /// Opens a profile of all that is queued from now on.
    pub fn profile(&self) -> Result<Session> {
        let event: Box<dyn Any> = self.record_event()?;
        let (queue, is_timer_right) = (self.reports.queue.clone(), !event.is::<HostEvent>());
        Ok(self.recorder.open(&self.hardware, queue, is_timer_right)?)
    }

    /// Opens the profile that `WAVELAUNCH_PROFILE` asks for, if it does.
    pub(super) fn profile_if_asked(&self) {
        if settings::is_profiling() {
            self.reports.keep_profile(self.profile());
        }
    }

    /// Its recorder, if a profile is open.
    #[inline]
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        (self.recorder.is_on() && !self.is_inherited()).then_some(&*self.recorder)
    }

    /// Tells any open profile of a transfer or a wait, which lasts until the result is dropped.
    #[inline]
    #[track_caller]
    pub fn observe(&self, activity: Activity, bytes: u64) -> Option<Observation<'_>> {
        Some(self.recorder()?.observe(&Operation::Other(activity, bytes)))
    }

    /// As [`observe`](Self::observe), for a launch on the CPU with these arrays and extents.
    #[inline]
    pub fn observe_native(
        &self,
        kernel: &Arc<Kernel>,
        request: &Request<'_>,
        arrays: &[&ArrayArg],
        extents: &Axes,
        choice: &Choice<'_>,
    ) -> Option<Observation<'_>> {
        Some(self.recorder()?.observe(&Operation::Kernel {
            kernel,
            request: &Request { arrays, ..*request },
            extents: *extents,
            code: None,
            lockstep: choice.usual_job(),
        }))
    }
}
