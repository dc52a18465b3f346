//! The processor, as the layers above see it.

use std::sync::Arc;

use wavelaunch_backend::{Engine, Hardware, Info, Queue, Result};

use crate::{info, queue, runner};

/// The host's processor, which is always there.
pub fn hardware() -> Arc<dyn Hardware> {
    Arc::new(Cpu(info::query()))
}

struct Cpu(Info);

impl Hardware for Cpu {
    fn info(&self) -> &Info {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CpuQueue))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Native(&runner::Runner)
    }
}
