//! What a device says of itself, and estimates of what it does not.

use opencl3::device::{
    CL_DEVICE_PCI_BUS_INFO_KHR, CL_DEVICE_TOPOLOGY_AMD, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device,
};
use opencl3::error_codes::ClError;
use opencl3::types::{cl_device_info, cl_device_type};
use wavelaunch_backend::{DeviceKind, Error, Info, Limits, Result};

use crate::object::failed;

/// `CL_DEVICE_PCI_DOMAIN_ID_NV`, which opencl3 lacks.
const PCI_DOMAIN_NV: u32 = 0x400a;

/// A CPU runs a group's items as a loop, and keeps all of their variables on one stack.
const MAX_EMULATED_THREADS: usize = 1024;

/// All that we know of a device.
pub(crate) struct Facts {
    pub device: Device,
    pub info: Info,
    /// Bytes of the largest buffer.
    pub max_buffer: u64,
    /// Whether it can round `f32` division and square roots correctly.
    pub rounds_correctly: bool,
    /// Registers of a multiprocessor, on NVIDIA's driver and no other.
    pub nvidia_registers: Option<u32>,
    /// Whether its driver is PoCL.
    pub is_pocl: bool,
}

impl Facts {
    /// Those of a device, or why it cannot be used.
    pub fn of(device: &Device) -> Result<Self> {
        let described = |ClError(code)| failed("describe a device")(code);
        match lack(device).map_err(described)? {
            None => {
                let facts = Self::query(device).map_err(described)?;
                facts.info.check().map(|()| facts)
            }
            Some(lack) => Err(Error::Unavailable(format!(
                "the OpenCL device {} {lack}",
                device.name().unwrap_or_default(),
            ))),
        }
    }

    fn query(device: &Device) -> opencl3::Result<Self> {
        let extensions = device.extensions()?;
        let has = |name: &str| extensions.split_whitespace().any(|offered| offered == name);
        let nvidia = has("cl_nv_device_attribute_query");
        let amd = has("cl_amd_device_attribute_query");

        let kind = kind(device.dev_type()?, device.host_unified_memory() == Ok(true));
        // opencl3's own calls for these panic on an answer of another size.
        let pci = if has("cl_khr_pci_bus_info") {
            words(device, CL_DEVICE_PCI_BUS_INFO_KHR)
        } else if nvidia {
            nvidia_pci(device)
        } else if amd {
            // The last word is a spare byte, and then the bus, the device and the function.
            words(device, CL_DEVICE_TOPOLOGY_AMD)
                .map(|[.., at]: [u32; 6]| [0, at >> 8 & 0xff, at >> 16 & 0xff])
        } else {
            None
        };
        let info = Info {
            backend: "opencl",
            name: device.name()?.trim().into(),
            driver: format!(
                "{}, driver {}",
                device.version()?.trim(),
                device.driver_version()?
            ),
            kind,
            pci,
            platform: None,
            memory: Some(device.global_mem_size()?),
            f64: has("cl_khr_fp64"),
            atomics64: has("cl_khr_int64_base_atomics"),
            limits: limits(device, kind, nvidia, amd)?,
        };
        Ok(Self {
            device: *device,
            info,
            max_buffer: device.max_mem_alloc_size()?,
            rounds_correctly: device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            nvidia_registers: nvidia
                .then(|| device.registers_per_block_nv())
                .transpose()?,
            is_pocl: device.version()?.to_lowercase().contains("pocl"),
        })
    }
}

/// What is not plainly a GPU must never be preferred to one, or to the CPU. The usual "accelerator"
/// is the FPGA emulator that comes with Intel's driver for CPUs.
fn kind(types: cl_device_type, shares_memory: bool) -> DeviceKind {
    if types & CL_DEVICE_TYPE_CPU != 0 || types & CL_DEVICE_TYPE_GPU == 0 {
        DeviceKind::Emulated
    } else if shares_memory {
        DeviceKind::IntegratedGpu
    } else {
        DeviceKind::DiscreteGpu
    }
}

/// What generated code needs and the device lacks, if anything.
fn lack(device: &Device) -> opencl3::Result<Option<&'static str>> {
    let version = device.version()?;
    Ok(
        if version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") {
            Some("is older than OpenCL 1.2")
        } else if !device.available()? || !device.compiler_available()? {
            Some("is not available, or has no compiler")
        } else if !device.endian_little()? {
            Some("is big-endian")
        } else if device.profile()? != "FULL_PROFILE"
            && !device.extensions()?.contains("cles_khr_int64")
        {
            Some("has no 64-bit integers")
        } else {
            None
        },
    )
}

fn limits(device: &Device, kind: DeviceKind, nvidia: bool, amd: bool) -> opencl3::Result<Limits> {
    let clamp = |size: u64| size.min(i32::MAX as u64) as u32;
    let emulated = kind == DeviceKind::Emulated;
    let max_threads = match device.max_work_group_size()? {
        size if emulated => size.min(MAX_EMULATED_THREADS) as u32,
        size => clamp(size as u64),
    };
    let sides = device.max_work_item_sizes()?;
    let side = |dimension| {
        sides
            .get(dimension)
            .map_or(1, |&side| clamp(side as u64).min(max_threads))
    };
    let (subgroup, resident_threads) = if nvidia {
        let capability = (
            device.compute_capability_major_nv()?,
            device.compute_capability_minor_nv()?,
        );
        let resident = match capability {
            (7, 5) => 1024,
            (..=7 | 9 | 10, _) | (8, 0) => 2048,
            _ => 1536,
        };
        (device.wrap_size_nv()?, resident)
    } else if amd && !emulated {
        (device.wavefront_width_amd().unwrap_or(64), 2048)
    } else {
        // Only OpenCL 3 answers this.
        let multiple = device.preferred_work_group_size_multiple();
        (
            multiple.map_or(if emulated { 1 } else { 32 }, |size| size as u32),
            max_threads,
        )
    };
    let shared = clamp(device.local_mem_size()?);
    let most = i32::MAX as u32;
    Ok(Limits {
        multiprocessors: device.max_compute_units()?.max(1),
        resident_threads,
        subgroup: 1 << subgroup.min(max_threads).max(1).ilog2(),
        shuffles: false,
        max_threads,
        max_group: [0, 1, 2].map(side),
        max_grid: if nvidia {
            [most, 65_535, 65_535]
        } else {
            [most; 3]
        },
        // Several drivers count a dimension's threads in 32 bits, whatever their `size_t`.
        max_grid_threads: u32::MAX.into(),
        max_shared: shared,
        usual_shared: shared,
        // NVIDIA offers 32,764. A kernel that needed more than this would not run on CUDA.
        max_params: clamp(device.max_parameter_size()? as u64).min(4096),
    })
}

/// The first words of one of the device's facts, if it has that many.
fn words<const N: usize>(device: &Device, fact: cl_device_info) -> Option<[u32; N]> {
    let bytes = device.get_data(fact).ok()?;
    Some(bytes.as_chunks().0.first_chunk()?.map(u32::from_le_bytes))
}

fn nvidia_pci(device: &Device) -> Option<[u32; 3]> {
    let [domain] = words(device, PCI_DOMAIN_NV).unwrap_or([0]);
    // The slot's low three bits are the PCI function.
    Some([
        domain,
        device.pci_bus_id_nv().ok()?,
        device.pci_slot_id_nv().ok()? >> 3,
    ])
}

#[cfg(test)]
mod tests {
    use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL};

    use super::*;

    #[test]
    fn only_a_gpu_is_taken_for_one() {
        assert_eq!(kind(CL_DEVICE_TYPE_GPU, false), DeviceKind::DiscreteGpu);
        assert_eq!(kind(CL_DEVICE_TYPE_GPU, true), DeviceKind::IntegratedGpu);
        for types in [
            CL_DEVICE_TYPE_CPU,
            CL_DEVICE_TYPE_ACCELERATOR,
            CL_DEVICE_TYPE_ALL,
        ] {
            assert_eq!(kind(types, false), DeviceKind::Emulated);
        }
    }
}
