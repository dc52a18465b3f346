//! A launch of a `#[kernel]` for which the instance, the device and the range are known.

use wavelaunch_backend::Engine;
use wavelaunch_launcher::{Plan, Request};

use super::instance::Instance;
use crate::{Device, Error, Result, cpu};

pub(crate) struct Prepared<'a> {
    pub instance: &'a Instance,
    pub device: &'a Device,
    pub request: Request<'a>,
}

impl Prepared<'_> {
    /// # Safety
    /// The request holds the instance's own arguments, which are borrowed as it needs, and every
    /// array is on the device's queue. The instance is for the device's hardware, and its kernel returns
    /// nothing.
    #[inline]
    pub unsafe fn run(&self) -> Result<()> {
        let (instance, stream) = (self.instance, self.device.stream());
        // SAFETY: the caller's promise.
        unsafe {
            match self.device.hardware().engine() {
                Engine::Native(runner) => cpu::launch(runner, instance, stream, &self.request),
                Engine::Compiled(_) => {
                    (instance.planner.launch(stream, &self.request)).map_err(Error::launcher)
                }
            }
        }
    }

    /// Compiles what it needs, and tells how it would run.
    pub fn plan(&self) -> Result<Plan> {
        (self.instance.planner.plan(&self.request)).map_err(Error::launcher)
    }
}
