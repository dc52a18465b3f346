//! What only Vulkan itself can tell or do.

use ash::{amd, ext, nv, vk};
use wgpu::hal::api::Vulkan;

use crate::info::Reported;

/// From this version, wgpu writes SPIR-V 1.6, for which Vulkan promises full subgroups.
const FULL_SUBGROUPS: u32 = vk::API_VERSION_1_3;

/// The adapter's memory and multiprocessors, as far as its driver tells.
pub(crate) fn reported(adapter: &wgpu::Adapter) -> Reported {
    // SAFETY: the handles are only read from, while `adapter` keeps them alive.
    let Some(hal) = (unsafe { adapter.as_hal::<Vulkan>() }) else {
        return Reported::default();
    };
    let (instance, device) = (
        hal.shared_instance().raw_instance(),
        hal.raw_physical_device(),
    );
    // SAFETY: the device is this instance's.
    let memory = unsafe { instance.get_physical_device_memory_properties(device) };
    let heaps = memory.memory_heaps_as_slice().iter();
    let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));

    let capabilities = hal.physical_device_capabilities();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
    let mut properties = vk::PhysicalDeviceProperties2::default();
    if capabilities.supports_extension(nv::shader_sm_builtins::NAME) {
        properties = properties.push_next(&mut nvidia);
    }
    if capabilities.supports_extension(amd::shader_core_properties::NAME) {
        properties = properties.push_next(&mut amd);
    }
    let version = hal.shared_instance().instance_api_version();
    let version = version.min(capabilities.properties().api_version);
    if version >= vk::API_VERSION_1_1 {
        // SAFETY: the call exists from Vulkan 1.1, and the device has each chained extension.
        unsafe { instance.get_physical_device_properties2(device, &mut properties) };
    }
    let amd_units = amd.shader_engine_count
        * amd.shader_arrays_per_engine_count
        * amd.compute_units_per_shader_array;
    let amd_threads = amd.simd_per_compute_unit * amd.wavefronts_per_simd * amd.wavefront_size;
    let known = |counts: [u32; 2]| counts.into_iter().find(|&count| count > 0);
    Reported {
        memory: local.map(|heap| heap.size).max(),
        multiprocessors: known([nvidia.shader_sm_count, amd_units]),
        resident_threads: known([nvidia.shader_warps_per_sm * 32, amd_threads]),
        full_subgroups: version >= FULL_SUBGROUPS,
    }
}

/// The little that is asked of a device that other code has opened.
pub(crate) fn reported_by(device: &wgpu::Device) -> Reported {
    // SAFETY: the handles are only read from, while `device` keeps them alive.
    let Some(hal) = (unsafe { device.as_hal::<Vulkan>() }) else {
        return Reported::default();
    };
    let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
    // SAFETY: the device is this instance's.
    let properties = unsafe { (instance.raw_instance()).get_physical_device_properties(physical) };
    let version = instance.instance_api_version().min(properties.api_version);
    Reported {
        full_subgroups: version >= FULL_SUBGROUPS,
        ..Reported::default()
    }
}

/// Opens the device as wgpu would, but without robust buffer access, with which the driver checks
/// every index a second time. Gives `None` if the adapter is not Vulkan's, or on any failure.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    wanted: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    // SAFETY: the handles are not destroyed, and `adapter` keeps them alive.
    let hal = unsafe { adapter.as_hal::<Vulkan>() }?;
    let mut extensions = hal.required_device_extensions(wanted.required_features);
    extensions.retain(|&name| name != ext::robustness2::NAME);
    let mut features = hal.physical_device_features(&extensions, wanted.required_features);
    let core = features.get_core().robust_buffer_access(false);
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names);
    let info = features.add_to_device_create(info).enabled_features(&core);
    let instance = hal.shared_instance().raw_instance();
    // SAFETY: the extensions, features and queue (the first of family 0) are those that wgpu
    // chooses for `wanted`, less robustness. wgpu goes on believing that it has that, and so adds no
    // checks to any shader. Ours stay in bounds, and for a user's own, `Source::bind` is `unsafe`.
    // wgpu takes over the new device.
    unsafe {
        let raw = instance.create_device(hal.raw_physical_device(), &info, None);
        let opened = hal.device_from_raw(
            raw.ok()?,
            None,
            &extensions,
            wanted.required_features,
            &wanted.required_limits,
            &wanted.memory_hints,
            0,
            0,
        );
        adapter.create_device_from_hal(opened.ok()?, wanted).ok()
    }
}
