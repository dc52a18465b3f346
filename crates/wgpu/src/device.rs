//! An adapter, as the layers above see it.

use std::sync::Arc;

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Engine, Hardware, Info, Queue, Result, SourceCompiler};

use crate::context::Context;
use crate::info::{Facts, Features};
use crate::queue::WgpuQueue;

pub(crate) struct Adapter {
    /// `None` if the device came open.
    raw: Option<wgpu::Adapter>,
    pub facts: Arc<Facts>,
    context: OnceCell<Arc<Context>>,
}

impl Adapter {
    pub(crate) fn new(raw: wgpu::Adapter, features: Features) -> Self {
        let (about, reported) = (raw.get_info(), crate::vulkan::reported(&raw));
        let facts = Facts::new(&about, raw.features(), raw.limits(), reported, features);
        Self {
            facts: Arc::new(facts),
            raw: Some(raw),
            context: OnceCell::new(),
        }
    }

    pub(crate) fn opened(context: Context) -> Self {
        Self {
            raw: None,
            facts: context.facts.clone(),
            context: OnceCell::with_value(Arc::new(context)),
        }
    }

    pub(crate) fn context(&self) -> Result<Arc<Context>> {
        let open = || {
            let raw = self.raw.as_ref().expect("it has an adapter or a context");
            Context::open(raw, self.facts.clone()).map(Arc::new)
        };
        self.context.get_or_try_init(open).cloned()
    }
}

impl Hardware for Adapter {
    fn info(&self) -> &Info {
        &self.facts.info
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(WgpuQueue::new(self.context()?)))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        Some(self)
    }
}
