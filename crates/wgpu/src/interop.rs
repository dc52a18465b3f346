//! Devices and buffers that other code made.

use std::any::Any;
use std::sync::Arc;

use wavelaunch_backend::{Buffer, Error, Hardware, Queue, Result, downcast};
use wgpu::wgc::resource::ParentDevice;

use crate::context::Context;
use crate::device::Adapter;
use crate::info::{self, Facts, Features};
use crate::memory::{WgpuBuffer, require};
use crate::queue::WgpuQueue;

/// An open device as hardware, with the features and limits that it was opened with.
pub fn adopt(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Arc<dyn Hardware>> {
    let about = device.adapter_info();
    if let Some(why) = info::unfit(&about) {
        return Err(Error::Unavailable(why));
    }
    let cores = device.as_core().zip(queue.as_core());
    let is_primary = wgpu::Backends::PRIMARY.contains(about.backend.into());
    let Some((core_device, core_queue)) = cores.filter(|_| is_primary) else {
        return Err(Error::Unsupported(format!(
            "it runs on {}; ask wgpu for Vulkan, Metal or DX12",
            about.backend
        )));
    };
    if core_queue.same_device(&core_device).is_err() {
        return Err(Error::Unsupported(
            "the queue is another device's; pass the pair that `request_device` gave".to_owned(),
        ));
    }
    let (offered, reported) = (device.features(), crate::vulkan::reported_by(device));
    let mut facts = Facts::new(&about, offered, device.limits(), reported, Features::All);
    // Generated code depends on the device's features, and is cached by the driver's name.
    facts.info.driver += &format!(", opened with {:?}", facts.target);
    facts.info.check()?;
    let context = Context::new(device.clone(), queue.clone(), facts.into(), Arc::default());
    Ok(Arc::new(Adapter::opened(context)))
}

/// A buffer of the queue's device, of which kernels will use the first `bytes`.
pub fn borrow(queue: &dyn Queue, buffer: &wgpu::Buffer, bytes: u64) -> Result<Box<dyn Buffer>> {
    let (size, needed) = (buffer.size(), bytes.next_multiple_of(4));
    if size < needed || !size.is_multiple_of(4) {
        return Err(Error::Unsupported(format!(
            "the buffer has {size} bytes, but needs {needed} or more, and a multiple of 4"
        )));
    }
    require(buffer, wgpu::BufferUsages::STORAGE)?;
    Ok(Box::new(
        downcast::<WgpuQueue>(queue)?.wrap(buffer.clone(), true),
    ))
}

/// wgpu's own buffer, if this one is of this backend.
pub fn raw_buffer(buffer: &dyn Buffer) -> Option<&wgpu::Buffer> {
    Some(&(buffer as &dyn Any).downcast_ref::<WgpuBuffer>()?.raw)
}
