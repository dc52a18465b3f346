//! Sets an NVIDIA GPU's clocks and power limit as a configuration's parameters say, and puts them back.
//!
//! They outlive the process that set them. So a [`guard`] process is told the original state before
//! anything is changed, and restores it if this process ends without having done so.

pub mod guard;

use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::enums::device::GpuLockedClocksSetting;
use nvml_wrapper::error::NvmlError;
use serde::{Deserialize, Serialize};
use wavelaunch::Value;
use wavelaunch_core::tuner::untyped::Meter;
use wavelaunch_search::Parameter;
use wavelaunch_tune::{Params, listed};

use crate::Result;
use guard::Guard;

type Gpu = nvml_wrapper::Device<'static>;

/// The parameters, by Kernel Tuner's names: the core's clock and the memory's in MHz, and the power
/// limit in watts.
const PARAMETERS: [&str; 3] = ["nvml_gr_clock", "nvml_mem_clock", "nvml_pwr_limit"];

/// Whether some of a search's parameters are these.
pub(crate) fn are_among(parameters: &[Parameter]) -> bool {
    (parameters.iter()).any(|parameter| PARAMETERS.contains(&parameter.name()))
}

/// Values for those of the [`PARAMETERS`] that a search has.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Levels {
    core: Option<u32>,
    memory: Option<u32>,
    milliwatts: Option<u32>,
}

impl Levels {
    fn of(params: &Params) -> Result<Levels> {
        let level = |name: &str, scale: f64| -> Result<Option<u32>> {
            let number = |(_, value): &(_, Value)| match value.as_float().map(|x| x * scale) {
                Some(x @ 1.0..4e9) => Ok(x.round() as u32),
                _ => Err(format!("`{name}` is {value}, which is not a possible setting").into()),
            };
            params
                .iter()
                .find(|(own, _)| own == name)
                .map(number)
                .transpose()
        };
        let [core, memory, power] = PARAMETERS;
        Ok(Levels {
            core: level(core, 1.0)?,
            memory: level(memory, 1.0)?,
            milliwatts: level(power, 1e3)?,
        })
    }
}

/// How to put back what a search changes.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Original {
    gpu: u32,
    milliwatts: Option<u32>,
    /// The memory's and the core's.
    application_clocks: Option<(u32, u32)>,
    /// NVML does not tell what is locked, so these are restored by unlocking them.
    locks_core: bool,
    locks_memory: bool,
}

impl Original {
    fn read(index: u32, wanted: Levels, is_locked: bool) -> Result<Original> {
        let gpu = open(index)?;
        let sets_clocks = !is_locked && wanted.core.or(wanted.memory).is_some();
        let clocks = || both(|clock| gpu.applications_clock(clock));
        let limit = wanted.milliwatts.map(|_| gpu.power_management_limit());
        Ok(Original {
            gpu: index,
            milliwatts: limit.transpose().map_err(explain)?,
            application_clocks: sets_clocks.then(clocks).transpose().map_err(explain)?,
            locks_core: is_locked && wanted.core.is_some(),
            locks_memory: is_locked && wanted.memory.is_some(),
        })
    }

    /// Sets what differs from the `last` levels.
    fn apply(&self, wanted: Levels, last: Levels) -> Result<()> {
        let mut gpu = open(self.gpu)?;
        let mut set = || {
            if let Some(limit) = wanted.milliwatts.filter(|&it| Some(it) != last.milliwatts) {
                gpu.set_power_management_limit(limit)?;
            }
            if (wanted.core, wanted.memory) == (last.core, last.memory) {
                return Ok(());
            }
            if let Some((memory, core)) = self.application_clocks {
                return gpu.set_applications_clocks(
                    wanted.memory.unwrap_or(memory),
                    wanted.core.unwrap_or(core),
                );
            }
            if let Some(clock) = wanted.core {
                gpu.set_gpu_locked_clocks(GpuLockedClocksSetting::Numeric {
                    min_clock_mhz: clock,
                    max_clock_mhz: clock,
                })?;
            }
            (wanted.memory).map_or(Ok(()), |clock| gpu.set_mem_locked_clocks(clock, clock))
        };
        set().map_err(explain)
    }

    /// Tries each part, even after one has failed.
    fn restore(&self) -> Result<()> {
        let mut gpu = open(self.gpu)?;
        let usual = both(|clock| gpu.default_applications_clock(clock)).ok();
        let outcomes = [
            self.milliwatts
                .map(|limit| gpu.set_power_management_limit(limit)),
            // Only a reset lets the GPU boost by itself again.
            (self.application_clocks).map(|(memory, core)| match usual == Some((memory, core)) {
                true => gpu.reset_applications_clocks(),
                false => gpu.set_applications_clocks(memory, core),
            }),
            self.locks_core.then(|| gpu.reset_gpu_locked_clocks()),
            self.locks_memory.then(|| gpu.reset_mem_locked_clocks()),
        ];
        // What we have no right to set, we have not changed.
        let is_real = |outcome: &_| {
            !matches!(
                outcome,
                Err(NvmlError::NoPermission | NvmlError::NotSupported)
            )
        };
        let outcome: Result<(), _> = outcomes.into_iter().flatten().filter(is_real).collect();
        outcome.map_err(|error| {
            format!("the clocks or the power limit of GPU {} could not be restored ({error}); see `nvidia-smi -q`", self.gpu).into()
        })
    }
}

fn open(index: u32) -> Result<Gpu> {
    Ok(Meter::at(index)?.gpu()?)
}

fn both(read: impl Fn(Clock) -> Result<u32, NvmlError>) -> Result<(u32, u32), NvmlError> {
    Ok((read(Clock::Memory)?, read(Clock::Graphics)?))
}

fn explain(error: NvmlError) -> crate::Error {
    let advice = match error {
        NvmlError::NoPermission => "that needs root's rights",
        NvmlError::InvalidArg => "`nvidia-smi -q -d SUPPORTED_CLOCKS,POWER` lists what it takes",
        _ => "newer GPUs and drivers have no application clocks, and need locked ones",
    };
    format!("{error}; {advice}").into()
}

/// One GPU's clocks and power limit, for the time of a search.
pub(crate) struct Clocks {
    gpu: u32,
    is_locked: bool,
    last: Levels,
    /// There is none before the first change.
    guarded: Option<(Original, Guard)>,
}

impl Clocks {
    pub fn new(gpu: u32, is_locked: bool) -> Clocks {
        Clocks {
            gpu,
            is_locked,
            last: Levels::default(),
            guarded: None,
        }
    }

    pub fn set(&mut self, params: &Params) -> Result<()> {
        let wanted = Levels::of(params)?;
        if wanted == self.last {
            return Ok(());
        }
        self.change(wanted).map_err(|cause| {
            let named = params
                .iter()
                .filter(|(name, _)| PARAMETERS.contains(&name.as_str()));
            let named = listed(&named.cloned().collect());
            format!("GPU {} cannot be set to {named}: {cause}", self.gpu).into()
        })
    }

    fn change(&mut self, wanted: Levels) -> Result<()> {
        let (original, _) = match &mut self.guarded {
            Some(guarded) => guarded,
            unguarded => {
                // A container may number its GPUs otherwise.
                let name = open(self.gpu)?
                    .uuid()
                    .unwrap_or_else(|_| self.gpu.to_string());
                let mut guard = Guard::start(&name)?;
                let original = Original::read(self.gpu, wanted, self.is_locked)?;
                guard.protect(&original)?;
                unguarded.insert((original, guard))
            }
        };
        original.apply(wanted, std::mem::take(&mut self.last))?;
        self.last = wanted;
        Ok(())
    }
}

impl Drop for Clocks {
    fn drop(&mut self) {
        if let Some((original, guard)) = self.guarded.take() {
            match original.restore() {
                Ok(()) => guard.release(),
                Err(error) => log::warn!("{error}"),
            }
        }
    }
}

/// What a GPU can be set to.
#[derive(Serialize)]
pub struct Supported {
    /// In MHz, at the highest clock of the memory.
    core_clocks: Vec<u32>,
    memory_clocks: Vec<u32>,
    /// The least and the most, in watts.
    power_limits: [f64; 2],
}

impl Supported {
    /// Asks the GPU that has this number in NVML.
    pub fn read(index: u32) -> Result<Supported> {
        let gpu = open(index)?;
        let memory_clocks = gpu.supported_memory_clocks()?;
        let highest = memory_clocks.iter().copied().max().unwrap_or_default();
        let limits = gpu.power_management_limit_constraints()?;
        Ok(Supported {
            core_clocks: gpu.supported_graphics_clocks(highest)?,
            memory_clocks,
            power_limits: [limits.min_limit, limits.max_limit].map(|it| f64::from(it) / 1e3),
        })
    }
}
