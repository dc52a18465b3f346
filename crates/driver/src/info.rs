//! What a device says of itself.

use std::ffi::{CStr, c_int};

use wavelaunch_backend::{DeviceKind, Info, Limits, Result};
use wavelaunch_codegen::c::Dialect;

use crate::api::{Api, Attribute};
use crate::rtc::Toolchain;

pub(crate) const TASK: &str = "describe a device";

/// What every release of both drivers takes.
const MAX_PARAMS: u32 = 4096;

/// Gives its facts, its architecture, and the compiler that `toolchain` makes for that architecture.
pub(crate) fn query(
    api: &dyn Api,
    device: c_int,
    toolchain: impl Fn(&str) -> Result<Box<dyn Toolchain>>,
) -> Result<(Info, String, Box<dyn Toolchain>)> {
    use Attribute::*;

    let (mut memory, mut name) = (0, [0u8; 256]);
    // SAFETY: the calls only write to those variables, and the name leaves the last NUL alone.
    unsafe {
        api.check(api.device_memory(&mut memory, device), TASK)?;
        api.check(api.device_name(name.as_mut_ptr().cast(), 255, device), TASK)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    let architecture = api.architecture(device)?;
    let toolchain = toolchain(&architecture)?;
    let get = |attribute| {
        let mut value = 0;
        let status = api.attribute(&mut value, attribute, device);
        api.check(status, TASK).map(|()| value.max(0) as u32)
    };
    let three = |x, y, z| Ok([get(x)?, get(y)?, get(z)?]);
    let usual_shared = get(UsualShared)?;
    let limits = Limits {
        multiprocessors: get(Multiprocessors)?,
        resident_threads: get(ResidentThreads)?,
        subgroup: get(Subgroup)?,
        shuffles: true,
        max_threads: get(MaxThreads)?,
        max_group: three(MaxGroupX, MaxGroupY, MaxGroupZ)?,
        max_grid: three(MaxGridX, MaxGridY, MaxGridZ)?,
        max_grid_threads: api.max_grid_threads(),
        // Only CUDA source can ask for more than the usual.
        max_shared: match toolchain.dialect() {
            Dialect::Cuda => get(MaxShared)?.max(usual_shared),
            _ => usual_shared,
        },
        usual_shared,
        max_params: MAX_PARAMS,
    };
    let info = Info {
        backend: api.backend(),
        name: name.to_string_lossy().into_owned(),
        driver: format!("{}, {}, {architecture}", api.version(), toolchain.version()),
        kind: match get(Integrated)? {
            0 => DeviceKind::DiscreteGpu,
            _ => DeviceKind::IntegratedGpu,
        },
        pci: three(PciDomain, PciBus, PciDevice).ok(),
        platform: None,
        memory: Some(memory as u64),
        f64: true,
        atomics64: true,
        limits,
    };
    info.check()?;
    Ok((info, architecture, toolchain))
}
