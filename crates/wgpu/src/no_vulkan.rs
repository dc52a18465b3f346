//! Takes the place of `vulkan.rs` where wgpu has no Vulkan.

use crate::info::Reported;

pub(crate) fn reported(_: &wgpu::Adapter) -> Reported {
    Reported::default()
}

pub(crate) fn reported_by(_: &wgpu::Device) -> Reported {
    Reported::default()
}

pub(crate) fn open(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}
