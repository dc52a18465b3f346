//! Facts about a device.

use crate::{Error, Result};

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    /// The backend's name, as in `Device::open`: `cuda`, `hip`, `opencl`, `wgpu`, `cpu` or `check`.
    pub backend: &'static str,
    /// The vendor's name for it.
    pub name: String,
    /// The versions of all that compiled code depends on: driver, compiler and architecture.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// Its PCI domain, bus and device, where known. This tells one GPU across backends.
    pub pci: Option<[u32; 3]>,
    /// For OpenCL, its platform's number and its own in that, as PyOpenCL has them.
    pub platform: Option<[usize; 2]>,
    /// Its memory in bytes, where known.
    pub memory: Option<u64>,
    /// Whether kernels can use `f64`.
    pub f64: bool,
    /// Whether kernels can update 64-bit numbers atomically.
    pub atomics64: bool,
    /// The sizes that the launcher plans with.
    pub limits: Limits,
}

impl Info {
    /// Refuses a device whose driver gives limits that no launch could be planned with. The layers
    /// above divide by them.
    pub fn check(&self) -> Result<()> {
        let limits = &self.limits;
        let counts = [
            limits.multiprocessors,
            limits.resident_threads,
            limits.max_threads,
            limits.max_params,
        ];
        let mut counts = counts
            .iter()
            .chain(&limits.max_group)
            .chain(&limits.max_grid);
        if counts.all(|&count| count > 0) && limits.subgroup.is_power_of_two() {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "{} has limits that no kernel can run within: {limits:?}",
            self.name
        )))
    }

    /// Refuses more shared memory than a group can have. The error ends with `remedy`.
    pub fn check_shared(&self, bytes: u64, remedy: &str) -> Result<()> {
        let (name, limit) = (&self.name, self.limits.max_shared);
        if bytes <= limit.into() {
            return Ok(());
        }
        Err(Error::Unsupported(format!(
            "{bytes} bytes of shared memory are more than the {limit} that {name} allows a \
             group{remedy}"
        )))
    }
}

/// What sort of hardware a device is, the most preferred first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with its own memory.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The host's processor, running native Rust.
    Cpu,
    /// The host's processor behind a GPU interface.
    Emulated,
}

/// The sizes that the launcher plans with. Where a driver does not tell, they are estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Multiprocessors, compute units or cores.
    pub multiprocessors: u32,
    /// Threads that one multiprocessor holds at once.
    pub resident_threads: u32,
    /// Threads that run in step: a power of two.
    pub subgroup: u32,
    /// Whether programs may shuffle. If they do, thread `t` of a group whose size is a multiple of
    /// `subgroup` is lane `t % subgroup` of subgroup `t / subgroup`.
    pub shuffles: bool,
    /// Threads in a group.
    pub max_threads: u32,
    /// Threads in a group along each hardware dimension.
    pub max_group: [u32; 3],
    /// Groups in a dispatch along each hardware dimension.
    pub max_grid: [u32; 3],
    /// Threads in a dispatch along any one hardware dimension.
    pub max_grid_threads: u64,
    /// Bytes of shared memory that a group can have.
    pub max_shared: u32,
    /// Bytes of shared memory that a group can have at no special cost. Automatic group sizes
    /// stay within this if they can.
    pub usual_shared: u32,
    /// Bytes of parameters that a dispatch can have, counting 8 for each buffer.
    pub max_params: u32,
}
