//! A queue's bind groups, which cost more to make than a dispatch does.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Result, lock};

use crate::module::Shader;

/// The cache starts again when it has this many groups.
const MAX_GROUPS: usize = 1024;

/// A dispatch's buffers, ready to bind.
#[derive(Clone)]
pub(crate) struct Group {
    pub raw: wgpu::BindGroup,
    /// The shader that takes them.
    pub shader: Arc<Shader>,
}

/// What a queue shares with its buffers, which may outlive it.
#[derive(Default)]
pub(crate) struct GroupCache {
    /// By the ids of the module and of each buffer.
    groups: Mutex<HashMap<Box<[u64]>, Group>>,
    /// The bytes of buffers that were dropped since the queue last waited. Work may still hold them.
    retired: AtomicU64,
}

impl GroupCache {
    /// The group for `key`, which `make` gives if it is not here.
    pub(crate) fn get(&self, key: &[u64], make: impl FnOnce() -> Result<Group>) -> Result<Group> {
        if let Some(group) = lock(&self.groups).get(key) {
            return Ok(group.clone());
        }
        let group = make()?;
        let mut groups = lock(&self.groups);
        if groups.len() >= MAX_GROUPS {
            groups.clear();
        }
        groups.insert(key.into(), group.clone());
        Ok(group)
    }

    /// Drops the groups that would keep a buffer's memory.
    pub(crate) fn forget(&self, buffer: u64) {
        lock(&self.groups).retain(|key, _| !key.contains(&buffer));
    }

    pub(crate) fn retire(&self, bytes: u64) {
        self.retired.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn retired(&self) -> u64 {
        self.retired.load(Ordering::Relaxed)
    }

    pub(crate) fn clear_retired(&self) {
        self.retired.store(0, Ordering::Relaxed);
    }
}
