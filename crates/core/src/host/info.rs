//! Facts about a device.

use std::fmt;

use wavelaunch_backend as backend;

/// What a [`Device`](crate::Device) is, and what it can do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What [`Device::open`](crate::Device::open) calls it, such as `cuda:0`.
    pub id: String,
    /// `cuda`, `hip`, `opencl`, `wgpu`, `cpu` or `check`.
    pub backend: &'static str,
    /// The vendor's name for it.
    pub name: String,
    /// The versions of its driver and compiler.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// Its memory in bytes, where the driver tells.
    pub memory: Option<u64>,
    /// Its multiprocessors, compute units or cores. On wgpu it may be an estimate.
    pub multiprocessors: usize,
    /// How many threads run in step.
    pub subgroup_size: usize,
    /// The most items in a group.
    pub max_group_size: usize,
    /// The most shared memory that a group can have.
    pub max_shared_bytes: usize,
    /// Whether kernels can use `f64`.
    pub f64: bool,
    /// Whether kernels can update 64-bit numbers atomically.
    pub atomics64: bool,
}

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with its own memory.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The host's processor, running native Rust.
    Cpu,
    /// The host's processor behind a GPU interface, such as PoCL or lavapipe.
    Emulated,
}

impl DeviceInfo {
    pub(crate) fn new(info: &backend::Info, index: usize) -> Self {
        let kind = match info.kind {
            backend::DeviceKind::DiscreteGpu => DeviceKind::DiscreteGpu,
            backend::DeviceKind::IntegratedGpu => DeviceKind::IntegratedGpu,
            backend::DeviceKind::Cpu => DeviceKind::Cpu,
            backend::DeviceKind::Emulated => DeviceKind::Emulated,
        };
        Self {
            id: match kind {
                DeviceKind::Cpu => info.backend.to_owned(),
                _ => format!("{}:{index}", info.backend),
            },
            backend: info.backend,
            name: info.name.clone(),
            driver: info.driver.clone(),
            kind,
            memory: info.memory,
            multiprocessors: info.limits.multiprocessors as usize,
            subgroup_size: info.limits.subgroup as usize,
            max_group_size: info.limits.max_threads as usize,
            max_shared_bytes: info.limits.max_shared as usize,
            f64: info.f64,
            atomics64: info.atomics64,
        }
    }
}

/// The name and the id: `NVIDIA H100 (cuda:0)`.
impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.id)
    }
}
