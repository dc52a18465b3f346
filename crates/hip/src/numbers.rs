//! The values of the enums in `hip_runtime_api.h` that we use.

use std::ffi::c_int;

use wavelaunch_driver::Attribute::{self, *};

/// Each attribute's name and value in `hipDeviceAttribute_t`.
///
/// [`MemoryPools`] is left out, so that no pool is used. HIP's pools have lost data with no
/// error as late as ROCm 7.2: <https://github.com/ROCm/rocm-systems/issues/10943>.
#[rustfmt::skip]
pub const ATTRIBUTES: &[(Attribute, &str, c_int)] = &[
    (Integrated, "hipDeviceAttributeIntegrated", 16),
    (MaxGroupX, "hipDeviceAttributeMaxBlockDimX", 26),
    (MaxGroupY, "hipDeviceAttributeMaxBlockDimY", 27),
    (MaxGroupZ, "hipDeviceAttributeMaxBlockDimZ", 28),
    (MaxGridX, "hipDeviceAttributeMaxGridDimX", 29),
    (MaxGridY, "hipDeviceAttributeMaxGridDimY", 30),
    (MaxGridZ, "hipDeviceAttributeMaxGridDimZ", 31),
    (MaxThreads, "hipDeviceAttributeMaxThreadsPerBlock", 56),
    (ResidentThreads, "hipDeviceAttributeMaxThreadsPerMultiProcessor", 57),
    (Multiprocessors, "hipDeviceAttributeMultiprocessorCount", 63),
    (PciBus, "hipDeviceAttributePciBusId", 67),
    (PciDevice, "hipDeviceAttributePciDeviceId", 68),
    (PciDomain, "hipDeviceAttributePciDomainID", 69),
    (UsualShared, "hipDeviceAttributeMaxSharedMemoryPerBlock", 74),
    (MaxShared, "hipDeviceAttributeMaxSharedMemoryPerBlock", 74),
    (Subgroup, "hipDeviceAttributeWarpSize", 87),
];
