//! The OpenCL backend, for OpenCL 1.2 and newer. The loader is found at run time.
//!
//! opencl3 describes the devices. Its types that own an object panic if releasing that fails, and
//! make an event for each dispatch, so objects are handled through cl3, the layer beneath it.

mod backlog;
mod compiler;
mod device;
mod event;
mod figures;
mod info;
mod memory;
mod module;
mod object;
mod options;
mod queue;
mod snapshot;
mod source;

use std::cmp::Reverse;
use std::sync::Arc;

use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device,
};
use opencl3::platform::{Platform, get_platforms};
use wavelaunch_backend::{Error, Hardware, Result};

/// Each platform's number in PyOpenCL. Its loader, ocl-icd, puts those with the most GPUs first, and
/// then goes by CPUs and accelerators. The loader that comes with CUDA does not sort them.
fn numbers(platforms: &[Platform]) -> Vec<usize> {
    let kinds = [
        CL_DEVICE_TYPE_GPU,
        CL_DEVICE_TYPE_CPU,
        CL_DEVICE_TYPE_ACCELERATOR,
    ];
    let counts = |platform: &Platform| {
        kinds.map(|kind| platform.get_devices(kind).map_or(0, |ids| ids.len()))
    };
    let keys: Vec<_> = platforms.iter().map(counts).map(Reverse).zip(0..).collect();
    let number = |own| keys.iter().filter(|&other| other < own).count();
    keys.iter().map(number).collect()
}

/// Finds the OpenCL devices, GPUs first, or says why there are none. It makes no context.
pub fn probe() -> Result<Vec<Arc<dyn Hardware>>> {
    if !cl3::is_opencl_runtime_available() {
        return Err(Error::Unavailable(
            "the OpenCL loader (libOpenCL) was not found; install it (ocl-icd-libopencl1 on Debian) \
             and your GPU's OpenCL driver"
                .into(),
        ));
    }
    let mut reason = "the OpenCL loader finds no platform".to_owned();
    let mut devices: Vec<Arc<dyn Hardware>> = Vec::new();
    // A loader with no platform gives an error.
    let platforms = get_platforms().unwrap_or_default();
    if !platforms.is_empty() {
        reason = "no OpenCL platform has a device".into();
    }
    for (platform, index) in platforms.iter().zip(numbers(&platforms)) {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for (number, id) in ids.into_iter().enumerate() {
            match device::ClDevice::new(Device::new(id), [index, number]) {
                Ok(device) => devices.push(Arc::new(device)),
                Err(error) => reason = error.to_string(),
            }
        }
    }
    if devices.is_empty() {
        return Err(Error::Unavailable(format!(
            "{reason}; install your GPU's OpenCL driver, or PoCL to run on the CPU"
        )));
    }
    devices.sort_by_key(|device| device.info().kind);
    Ok(devices)
}
