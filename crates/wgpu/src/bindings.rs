//! A queue's bind groups, which cost more to make than a dispatch does.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Dispatch, Error, Result};

use crate::buffer::Buffer;
use crate::context::Context;
use crate::module::{Module, Shader};
use crate::{lock, own};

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
pub(crate) struct Bindings {
    /// By [`key`].
    groups: Mutex<HashMap<Box<[u64]>, Group>>,
    /// The bytes of buffers that were dropped since the queue last waited. Work may still hold them.
    retired: AtomicU64,
}

/// Fills `key` with the module's id and then each buffer's.
pub(crate) fn key(module: &Module, dispatch: &Dispatch<'_>, key: &mut Vec<u64>) -> Result<()> {
    key.clear();
    key.push(module.id);
    for &buffer in dispatch.buffers {
        key.push(own::<Buffer>(buffer)?.id);
    }
    Ok(())
}

impl Bindings {
    pub(crate) fn group(
        &self,
        context: &Context,
        module: &Module,
        dispatch: &Dispatch<'_>,
        key: &[u64],
    ) -> Result<Group> {
        if let Some(group) = lock(&self.groups).get(key) {
            return Ok(group.clone());
        }
        let group = new_group(context, module, dispatch)?;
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

fn new_group(context: &Context, module: &Module, dispatch: &Dispatch<'_>) -> Result<Group> {
    let limit = context.facts.limits.max_storage_buffer_binding_size;
    let mut buffers = Vec::new();
    for (&buffer, param) in dispatch.buffers.iter().zip(&module.buffers) {
        let buffer = own::<Buffer>(buffer)?;
        if buffer.raw.size() > limit {
            return Err(Error::Unsupported(format!(
                "`{}` lies in an array of {} bytes, more than the {limit} that {} can bind to a \
                 kernel through wgpu; split the array, or use another backend",
                param.name,
                buffer.raw.size(),
                context.facts.info.name,
            )));
        }
        buffer.is_bound.store(true, Ordering::Relaxed);
        buffers.push((&buffer.raw, param.writable));
    }
    let shader = module.shader(&aliased(&buffers))?;
    let entries = (0..).zip(&buffers);
    let entries = entries.map(|(binding, (buffer, _))| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_entire_binding(),
    });
    let wanted = wgpu::BindGroupDescriptor {
        label: None,
        layout: &shader.buffers_layout,
        entries: &entries.collect::<Vec<_>>(),
    };
    let raw = context.checked("bind arrays", || context.device.create_bind_group(&wanted))?;
    Ok(Group { raw, shader })
}

/// The places of the read-only buffers that are also bound as writable.
fn aliased<T: PartialEq>(buffers: &[(T, bool)]) -> Vec<u32> {
    let is_written =
        |buffer| (buffers.iter()).any(|(other, writable)| *writable && other == buffer);
    let places = (0..).zip(buffers);
    let aliased = places.filter(|(_, (buffer, writable))| !writable && is_written(buffer));
    aliased.map(|(place, _)| place).collect()
}

#[cfg(test)]
mod tests {
    use wavelaunch_codegen::wgsl::with_writable_buffers;

    /// FXC lets a barrier depend on `sizes` only while that is read-only.
    #[test]
    fn only_an_aliased_buffer_becomes_writable() {
        let aliased = super::aliased(&[("sizes", false), ("x", false), ("x", true)]);
        let source = "var<storage, read> buffer0: A; var<storage, read> buffer1: B;";
        assert_eq!(
            with_writable_buffers(source, &aliased),
            "var<storage, read> buffer0: A; var<storage, read_write> buffer1: B;"
        );
    }
}
