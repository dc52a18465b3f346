//! What an adapter can do, in the terms of the launcher and of the WGSL writer.

use wavelaunch_backend::{DeviceKind, Info, Limits, Usage};
use wavelaunch_codegen::wgsl::Target;
use wgpu::{AdapterInfo, Backend, DeviceType};

/// The most bytes of parameters that a shader can take.
pub(crate) const MAX_PARAMS: u32 = 4096;

/// The most groups that a multiprocessor is taken to hold.
const RESIDENT_GROUPS: u32 = 32;

/// Its PCI vendor id.
const NVIDIA: u32 = 0x10de;

/// Which of an adapter's optional features to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Features {
    /// All that help.
    All,
    /// Only plain timestamps, so that tests reach the code that stands in for the rest.
    Basic,
}

/// What wgpu does not tell and the API beneath it may.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reported {
    pub memory: Option<u64>,
    pub multiprocessors: Option<u32>,
    pub resident_threads: Option<u32>,
    /// Whether a group of whole subgroups is sure to run with every lane of each in use.
    pub full_subgroups: bool,
}

/// What is known of an adapter before its device is opened.
pub(crate) struct Facts {
    pub info: Info,
    pub target: Target,
    pub backend: Backend,
    /// Whether shaders are compiled by FXC, which DX12 falls back on.
    pub uses_fxc: bool,
    /// Those to ask for.
    pub features: wgpu::Features,
    pub limits: wgpu::Limits,
}

impl Facts {
    pub(crate) fn new(
        about: &AdapterInfo,
        offered: wgpu::Features,
        mut limits: wgpu::Limits,
        reported: Reported,
        choice: Features,
    ) -> Self {
        use wgpu::Features as F;
        let mut wanted = F::TIMESTAMP_QUERY;
        if choice == Features::All {
            wanted |= F::SHADER_F64
                | F::SHADER_I16
                | F::SHADER_INT64
                | F::SHADER_INT64_ATOMIC_ALL_OPS
                | F::SHADER_FLOAT32_ATOMIC
                | F::MEMORY_DECORATION_COHERENT
                | F::SUBGROUP
                | F::IMMEDIATES
                | F::TIMESTAMP_QUERY_INSIDE_ENCODERS
                | F::TIMESTAMP_QUERY_INSIDE_PASSES;
        }
        let features = offered & wanted;
        if !features.contains(F::IMMEDIATES) {
            limits.max_immediate_size = 0;
        }
        let kind = match about.device_type {
            DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
            DeviceType::Cpu => DeviceKind::Emulated,
            _ => DeviceKind::IntegratedGpu,
        };
        // Metal and DX12 compile with fast maths, and say nothing of which thread is which lane.
        let is_vulkan = about.backend == Backend::Vulkan && choice == Features::All;
        let has_shuffles = is_vulkan
            && features.contains(F::SUBGROUP)
            && about.subgroup_min_size == about.subgroup_max_size;
        // NVIDIA's driver 580 miscompiles arithmetic on integers of other sizes than a word: 64-bit
        // saturating sums, divisions by constants and loops, and a loop that updates a 16-bit number.
        let words_only = about.vendor == NVIDIA;
        let target = Target {
            f64: features.contains(F::SHADER_F64 | F::SHADER_INT64),
            int16: features.contains(F::SHADER_I16) && !words_only,
            int64: features.contains(F::SHADER_INT64) && !words_only,
            atomics64: features.contains(F::SHADER_INT64 | F::SHADER_INT64_ATOMIC_ALL_OPS),
            float_atomics: features.contains(F::SHADER_FLOAT32_ATOMIC),
            // A dispatch that binds any other buffer gets a shader that does without.
            whole_vectors: true,
            // SPIR-V can address one component. On Apple's systems it is translated for Metal.
            component_stores: is_vulkan && !cfg!(target_vendor = "apple"),
            coherent: features.contains(F::MEMORY_DECORATION_COHERENT),
            subgroup: has_shuffles.then_some(about.subgroup_min_size),
            nan_comparisons: is_vulkan,
            exact_division: is_vulkan && kind == DeviceKind::Emulated,
            // Lavapipe does, where a subgroup's `f64`s do not fit in one vector register.
            misrounds_f64: kind == DeviceKind::Emulated,
            // NVIDIA's driver 580 does after a hundred or so `f64` quotients and roots.
            splits_at_barriers: about.vendor == NVIDIA && about.backend == Backend::Vulkan,
            immediates: limits.max_immediate_size,
        };
        let driver = [about.backend.to_str(), &about.driver, &about.driver_info].join(" ");
        let basic = match choice {
            Features::All => "",
            Features::Basic => ", basic features",
        };
        let shuffles = has_shuffles && reported.full_subgroups;
        let info = Info {
            backend: "wgpu",
            name: about.name.clone(),
            driver: format!("{}, wgpu 31{basic}", driver.trim_end()),
            kind,
            pci: pci(&about.device_pci_bus_id),
            platform: None,
            memory: reported.memory,
            f64: target.f64,
            atomics64: target.atomics64,
            limits: planning_limits(about, &limits, kind, reported, shuffles),
        };
        Self {
            info,
            target,
            backend: about.backend,
            // wgpu does not name its compiler, but offers each of these only with DXC.
            uses_fxc: about.backend == Backend::Dx12
                && !offered.intersects(F::SUBGROUP | F::SHADER_INT64 | F::SHADER_I16),
            features,
            limits,
        }
    }

    /// That of any shader, since wgpu tells nothing of compiled code.
    pub(crate) fn usage(&self) -> Usage {
        Usage {
            max_threads: self.info.limits.max_threads,
            suggested_threads: None,
            registers: None,
            spilled_bytes: None,
        }
    }

    /// wgpu has no occupancy call, so this is from the limits alone. A multiprocessor is taken to
    /// hold twice the shared memory that one group may have.
    pub(crate) fn resident_groups(&self, threads: u32, shared_bytes: u64) -> u32 {
        let limits = &self.info.limits;
        if !(1..=limits.max_threads).contains(&threads) || shared_bytes > limits.max_shared.into() {
            return 0;
        }
        let by_threads = limits.resident_threads / threads.next_multiple_of(limits.subgroup);
        let by_shared = 2 * u64::from(limits.max_shared) / shared_bytes.max(1);
        let by_shared = by_shared.min(RESIDENT_GROUPS.into()) as u32;
        by_threads.min(by_shared).max(1)
    }
}

fn planning_limits(
    about: &AdapterInfo,
    limits: &wgpu::Limits,
    kind: DeviceKind,
    reported: Reported,
    shuffles: bool,
) -> Limits {
    let max_threads = limits.max_compute_invocations_per_workgroup;
    let (multiprocessors, resident_threads) = match kind {
        DeviceKind::DiscreteGpu => (48, 2048),
        DeviceKind::IntegratedGpu => (16, 1024),
        DeviceKind::Cpu | DeviceKind::Emulated => {
            let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get());
            (cores as u32, max_threads)
        }
    };
    let resident_threads = reported.resident_threads.unwrap_or(resident_threads);
    Limits {
        multiprocessors: reported.multiprocessors.unwrap_or(multiprocessors),
        resident_threads: resident_threads.max(max_threads),
        // Where the driver chooses from a range, it is most often 32. DX12 may give zeros.
        subgroup: match about.subgroup_max_size {
            0 => 32,
            most => 32.min(most).max(about.subgroup_min_size),
        },
        shuffles,
        max_threads,
        max_group: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        max_grid: [limits.max_compute_workgroups_per_dimension; 3],
        max_grid_threads: u32::MAX.into(),
        max_shared: limits.max_compute_workgroup_storage_size,
        usual_shared: limits.max_compute_workgroup_storage_size,
        max_params: MAX_PARAMS - 8,
    }
}

/// Reads `0000:3b:00.0`.
fn pci(id: &str) -> Option<[u32; 3]> {
    let mut parts = id.split([':', '.']);
    let mut next = || u32::from_str_radix(parts.next()?, 16).ok();
    Some([next()?, next()?, next()?])
}

/// Why an adapter must not be used, if it is known to give wrong results. Lavapipe before Mesa 25
/// silently ends a loop after 65,535 rounds.
pub(crate) fn unfit(about: &AdapterInfo) -> Option<String> {
    let version = about.driver_info.strip_prefix("Mesa ")?;
    let major: u32 = version.split('.').next()?.parse().ok()?;
    (about.driver == "llvmpipe" && major < 25).then(|| {
        format!(
            "Vulkan shows only lavapipe from Mesa {major}, which can end long loops early; \
             install your GPU's Vulkan driver, or Mesa 25 or newer"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_pci_addresses() {
        assert_eq!(pci("0001:3b:0a.0"), Some([1, 0x3b, 10]));
        assert_eq!(pci(""), None);
    }

    #[test]
    fn plans_for_an_adapter_that_tells_no_subgroup_size() {
        let about = AdapterInfo {
            subgroup_min_size: 0,
            subgroup_max_size: 0,
            ..AdapterInfo::new(DeviceType::IntegratedGpu, Backend::Dx12)
        };
        let (features, limits, reported) = Default::default();
        let facts = Facts::new(&about, features, limits, reported, Features::All);
        assert_eq!(facts.info.check(), Ok(()));
    }

    #[test]
    fn shuffles_only_where_subgroups_are_full() {
        let about = AdapterInfo {
            subgroup_min_size: 32,
            subgroup_max_size: 32,
            ..AdapterInfo::new(DeviceType::DiscreteGpu, Backend::Vulkan)
        };
        for full_subgroups in [false, true] {
            let reported = Reported {
                full_subgroups,
                ..Reported::default()
            };
            let (features, limits) = (wgpu::Features::SUBGROUP, Default::default());
            let facts = Facts::new(&about, features, limits, reported, Features::All);
            assert_eq!(facts.info.limits.shuffles, full_subgroups);
        }
    }

    #[test]
    fn refuses_only_an_old_lavapipe() {
        let is_unfit = |driver: &str, driver_info: &str| {
            unfit(&AdapterInfo {
                driver: driver.to_owned(),
                driver_info: driver_info.to_owned(),
                ..AdapterInfo::new(DeviceType::Cpu, Backend::Vulkan)
            })
            .is_some()
        };
        assert!(is_unfit("llvmpipe", "Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(!is_unfit("llvmpipe", "Mesa 25.0.7 (LLVM 19.1.7)"));
        assert!(!is_unfit("radv", "Mesa 22.3.6"));
    }
}
