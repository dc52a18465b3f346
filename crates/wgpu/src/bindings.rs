//! Makes the bind group for a dispatch's buffers.

use std::sync::atomic::Ordering;

use wavelaunch_backend::{Dispatch, Error, Result, downcast};
use wavelaunch_ir::WIDEST_ACCESS;

use crate::context::Context;
use crate::group_cache::Group;
use crate::memory::WgpuBuffer;
use crate::module::{Binding, WgpuModule};

/// Fills `key` with the module's id and then each buffer's.
pub(crate) fn key(module: &WgpuModule, dispatch: &Dispatch<'_>, key: &mut Vec<u64>) -> Result<()> {
    key.clear();
    key.push(module.id);
    for &buffer in dispatch.buffers {
        key.push(downcast::<WgpuBuffer>(buffer)?.id);
    }
    Ok(())
}

pub(crate) fn new_group(
    context: &Context,
    module: &WgpuModule,
    dispatch: &Dispatch<'_>,
) -> Result<Group> {
    let limit = context.facts.limits.max_storage_buffer_binding_size;
    let mut buffers = Vec::new();
    for (&buffer, param) in dispatch.buffers.iter().zip(&module.buffers) {
        let buffer = downcast::<WgpuBuffer>(buffer)?;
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
    let is_ragged = |&id: &u32| {
        !buffers[id as usize]
            .0
            .size()
            .is_multiple_of(WIDEST_ACCESS as u64)
    };
    let shader = module.shader(&Binding {
        aliased: aliased(&buffers),
        is_ragged: module.vector_buffers.iter().any(is_ragged),
    })?;
    let entries = (0..).zip(&buffers);
    let entries = entries.map(|(binding, (buffer, _))| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_entire_binding(),
    });
    let entries: Vec<_> = entries.collect();
    let raw = context.bind("bind arrays", &shader.buffers_layout, &entries)?;
    Ok(Group { raw, shader })
}

/// The indices of the read-only buffers that are also bound as writable.
fn aliased<T: PartialEq>(buffers: &[(T, bool)]) -> Vec<u32> {
    let is_written =
        |buffer| (buffers.iter()).any(|(other, writable)| *writable && other == buffer);
    let indexed = (0..).zip(buffers);
    let aliased = indexed.filter(|(_, (buffer, writable))| !writable && is_written(buffer));
    aliased.map(|(index, _)| index).collect()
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
