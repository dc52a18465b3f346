//! The backends in this build, each probed only when it is first needed.

use std::sync::{Arc, LazyLock, OnceLock};

use wavelaunch_backend::{Error, Hardware, Probe, Process, Result};

type Devices = Vec<Arc<dyn Hardware>>;

pub(crate) struct Backend {
    pub name: &'static str,
    /// `None` if its feature is off.
    probe: Option<Probe>,
    /// What a test put in its place.
    replacement: OnceLock<Probe>,
    found: OnceLock<(Process, Result<Devices>)>,
}

macro_rules! backend {
    ($name:literal, $probe:expr, $($built:tt)*) => {
        Backend {
            name: $name,
            #[cfg($($built)*)]
            probe: Some($probe),
            #[cfg(not($($built)*))]
            probe: None,
            replacement: OnceLock::new(),
            found: OnceLock::new(),
        }
    };
}

pub(crate) static BACKENDS: [Backend; 6] = [
    backend!("cuda", wavelaunch_cuda::probe, feature = "cuda"),
    backend!("hip", wavelaunch_hip::probe, feature = "hip"),
    backend!("opencl", wavelaunch_opencl::probe, feature = "opencl"),
    backend!("wgpu", wavelaunch_wgpu::probe, feature = "wgpu"),
    backend!("cpu", || Ok(vec![CPU.clone()]), true),
    backend!(
        "check",
        || Ok(vec![wavelaunch_cpu::checking_hardware()]),
        true
    ),
];

/// In order of preference, the backends that serve any vendor's GPU. Apple has deprecated its OpenCL
/// for Metal.
fn portable(on_apple: bool) -> [&'static Backend; 2] {
    let [_, _, opencl, wgpu, ..] = &BACKENDS;
    if on_apple {
        [wgpu, opencl]
    } else {
        [opencl, wgpu]
    }
}

/// The backends that GPUs have, in order of preference: the vendors' own, and then the portable ones.
pub(crate) fn for_gpus() -> [[&'static Backend; 2]; 2] {
    let [cuda, hip, ..] = &BACKENDS;
    [[cuda, hip], portable(cfg!(target_vendor = "apple"))]
}

pub(crate) static CPU: LazyLock<Arc<dyn Hardware>> = LazyLock::new(wavelaunch_cpu::hardware);

/// Has `probe` find the devices of a backend that has not been used yet.
pub fn replace_backend(name: &str, probe: Probe) {
    for backend in BACKENDS.iter().filter(|backend| backend.name == name) {
        backend.replacement.get_or_init(|| probe);
    }
}

impl Backend {
    /// Its devices, real GPUs first. They live as long as the process.
    pub fn hardware(&self) -> Result<&[Arc<dyn Hardware>]> {
        let (process, found) = self.found.get_or_init(|| (Process::current(), self.find()));
        if process.has_forked() && found.is_ok() && !matches!(self.name, "cpu" | "check") {
            return Err(Process::inherited_driver());
        }
        found.as_deref().map_err(Clone::clone)
    }

    fn find(&self) -> Result<Devices> {
        let probe = self.replacement.get().copied().or(self.probe);
        let probe = probe.ok_or_else(|| {
            Error::Unavailable(format!(
                "this program was built without the `{}` feature",
                self.name
            ))
        })?;
        let mut found = probe()?;
        found.sort_by_key(|hardware| hardware.info().kind);
        Ok(found)
    }

    /// Its devices with their numbers; none if it is unavailable.
    pub fn devices(&self) -> impl Iterator<Item = (usize, &Arc<dyn Hardware>)> {
        self.hardware().unwrap_or_default().iter().enumerate()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn metal_comes_before_opencl_on_a_mac_alone() {
        let names = |on_apple| super::portable(on_apple).map(|backend| backend.name);
        assert_eq!(names(true), ["wgpu", "opencl"]);
        assert_eq!(names(false), ["opencl", "wgpu"]);
    }
}
