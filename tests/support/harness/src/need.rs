//! What a case can ask of a device.

use wavelaunch::{Device, DeviceKind};

/// Something without which a case is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// `f64` in kernels.
    F64,
    /// Atomics on 64-bit numbers.
    Atomics64,
    /// Floats below the least normal one.
    Subnormals,
    /// A GPU that is not emulated.
    Gpu,
    /// Kernels that run from generated source.
    Source,
    /// Any device but `check`, since the case overflows or races on purpose.
    Unchecked,
    /// A driver whose own calls stay off our heap.
    NativeDriver,
    /// A device of this backend.
    Backend(&'static str),
    /// Groups of this many items.
    Group(usize),
    /// This many multiprocessors.
    Multiprocessors(usize),
    /// This many bytes of memory.
    Memory(u64),
    /// Something that a device may refuse, and that its facts do not tell of. An error of the kind
    /// `Unsupported` skips the case.
    Optional,
}

impl Need {
    /// Why the device does not meet this need, if it does not.
    pub fn unmet(self, device: &Device) -> Option<String> {
        let info = device.info();
        let (met, what) = match self {
            Self::F64 => (info.f64, "f64".into()),
            Self::Atomics64 => (info.atomics64, "64-bit atomics".into()),
            Self::Subnormals => (
                info.backend != "wgpu",
                "subnormal floats, which WGSL may flush to zero".into(),
            ),
            Self::Gpu => (
                matches!(
                    info.kind,
                    DeviceKind::DiscreteGpu | DeviceKind::IntegratedGpu
                ),
                "a real GPU".into(),
            ),
            Self::Source => (info.kind != DeviceKind::Cpu, "generated source".into()),
            Self::Unchecked => (
                info.backend != "check",
                "a device that lets it overflow or race".into(),
            ),
            Self::NativeDriver => (
                info.backend != "wgpu",
                "a driver that stays off the heap, which wgpu does not".into(),
            ),
            Self::Backend(name) => (info.backend == name, format!("the `{name}` backend")),
            Self::Group(items) => (
                info.max_group_size >= items,
                format!("groups of {items} items"),
            ),
            Self::Multiprocessors(count) => (
                info.multiprocessors >= count,
                format!("{count} multiprocessors"),
            ),
            Self::Memory(bytes) => (
                info.memory.is_some_and(|memory| memory >= bytes),
                format!("{} MiB of memory that it reports", bytes >> 20),
            ),
            Self::Optional => return None,
        };
        (!met).then(|| format!("needs {what}"))
    }
}
