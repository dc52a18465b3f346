//! A device, as the layers above see it.

use std::ptr;

use cl3::context::{CL_CONTEXT_PLATFORM, create_context, release_context};
use once_cell::sync::OnceCell;
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::types::cl_device_id;
use wavelaunch_backend::{Engine, Hardware, Info, Queue, Result, SourceCompiler};

use crate::info::Facts;
use crate::object::{Object, failed};
use crate::queue::ClQueue;

pub(crate) struct ClDevice {
    pub facts: Facts,
    /// Shared by all of its queues, so that they share compiled code.
    context: OnceCell<Object>,
}

impl ClDevice {
    pub fn new(device: Device, platform: [usize; 2]) -> Result<Self> {
        let mut facts = Facts::of(&device)?;
        facts.info.platform = Some(platform);
        Ok(Self {
            facts,
            context: OnceCell::new(),
        })
    }

    pub fn id(&self) -> cl_device_id {
        self.facts.device.id()
    }

    pub fn context(&self) -> Result<&Object> {
        let context = self.context.get_or_try_init(|| {
            // Which platform serves a context that names none is up to the loader.
            let platform = self.facts.device.platform().map_err(|ClError(code)| code)?;
            let properties = [CL_CONTEXT_PLATFORM, platform as isize, 0];
            let raw = create_context(&[self.id()], properties.as_ptr(), None, ptr::null_mut());
            // SAFETY: it is a new context.
            raw.map(|raw| unsafe { Object::new(raw, release_context) })
        });
        context.map_err(failed("open the device"))
    }
}

impl Hardware for ClDevice {
    fn info(&self) -> &Info {
        &self.facts.info
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(ClQueue::new(self.context()?, &self.facts)?))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        Some(self)
    }
}
