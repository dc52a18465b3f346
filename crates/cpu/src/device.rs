//! The processor, as the layers above see it.

use std::sync::Arc;

use wavelaunch_backend::{Engine, Hardware, Info, Queue, Result};

use crate::runner::Runner;
use crate::{info, queue};

/// The host's processor, which is always there.
pub fn hardware() -> Arc<dyn Hardware> {
    Arc::new(Cpu(info::query(), Runner { checks: false }))
}

/// The same, as the `check` device.
pub fn checking_hardware() -> Arc<dyn Hardware> {
    let info = Info {
        backend: "check",
        ..info::query()
    };
    Arc::new(Cpu(info, Runner { checks: true }))
}

struct Cpu(Info, Runner);

impl Hardware for Cpu {
    fn info(&self) -> &Info {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CpuQueue))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Native(&self.1)
    }
}
