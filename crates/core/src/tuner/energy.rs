//! Power, temperature and clocks, from NVIDIA's management library. Nothing here changes a device's state.

use std::fmt::Display;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::error::NvmlError;

use super::Stop;
use crate::{Device, Error, ErrorKind, Result};

/// The time that a load is given to show in the readings, which change about ten times a second.
const SETTLE: Duration = Duration::from_millis(100);
/// The least time over which energy is counted.
const WINDOW: Duration = Duration::from_millis(280);
/// A device with no energy counter, as before Volta, gives this many readings of its power instead.
/// Some give the power of an instant, and some the mean of the last second, which has to pass first.
const READINGS: u32 = 25;
const BETWEEN_READINGS: Duration = Duration::from_millis(20);
const LAG: Duration = Duration::from_secs(1);
/// The temperature and the clocks are read this many times.
const STATES: u32 = 4;
/// A counter that has stood still for this long is broken.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(1);

static NVML: LazyLock<Result<Nvml, String>> =
    LazyLock::new(|| Nvml::init().map_err(|error| error.to_string()));

/// One GPU's sensors.
#[derive(Clone, Copy)]
pub struct Meter {
    nvml: &'static Nvml,
    index: u32,
}

/// A GPU's state, as means over a time in which it was busy.
#[derive(Clone, Copy, Default)]
pub struct Readings {
    /// In degrees Celsius.
    pub temperature: f64,
    /// In MHz.
    pub core_clock: f64,
    /// In MHz.
    pub memory_clock: f64,
}

impl Meter {
    /// Of the GPU that has this number in NVML, and so in `nvidia-smi`.
    pub fn at(index: u32) -> Result<Self> {
        let refuse = |why: &dyn Display| {
            let text = format!("NVML, which comes with NVIDIA's driver, has no GPU {index}: {why}");
            Error::new(ErrorKind::Unsupported, text)
        };
        let nvml = NVML.as_ref().map_err(|why| refuse(why))?;
        nvml.device_by_index(index).map_err(|why| refuse(&why))?;
        Ok(Self { nvml, index })
    }

    /// Its GPU's number in NVML.
    pub fn index(self) -> u32 {
        self.index
    }

    /// Its GPU.
    pub fn gpu(self) -> Result<nvml_wrapper::Device<'static>, NvmlError> {
        self.nvml.device_by_index(self.index)
    }

    /// Of the GPU that a device is.
    pub fn of(device: &Device) -> Result<Self> {
        let refuse = |why: &dyn Display| {
            let text = format!(
                "energy, power and clocks cannot be measured on {device} ({why}); they need an NVIDIA GPU and its driver's NVML, so tune for time instead"
            );
            Error::new(ErrorKind::Unsupported, text)
        };
        let info = device.hardware().info();
        if info.kind > wavelaunch_backend::DeviceKind::IntegratedGpu {
            return Err(refuse(&"it is not a GPU"));
        }
        let nvml = NVML.as_ref().map_err(|why| refuse(why))?;
        let count = nvml.device_count().map_err(|why| refuse(&why))?;
        let is_ours = |index: &u32| {
            let Ok(gpu) = nvml.device_by_index(*index) else {
                return false;
            };
            let address = gpu
                .pci_info()
                .ok()
                .map(|pci| [pci.domain, pci.bus, pci.device]);
            // A container may hide or renumber the bus.
            (address.is_some() && address == info.pci)
                || (count == 1 && gpu.name().is_ok_and(|name| name == info.name))
        };
        let index = (0..count)
            .find(is_ours)
            .ok_or_else(|| refuse(&"NVML does not list it"))?;
        let readable = nvml.device_by_index(index).and_then(|gpu| {
            gpu.total_energy_consumption()
                .or_else(|_| gpu.power_usage().map(u64::from))
        });
        readable
            .map(|_| Self { nvml, index })
            .map_err(|why| refuse(&why))
    }

    /// The mean power, over at least `window`, while `busy` is called again and again.
    pub fn watts(
        self,
        window: Duration,
        busy: impl FnMut() -> Result<(), Stop>,
    ) -> Result<f64, Stop> {
        while_busy(busy, || self.power(window.max(WINDOW)))
    }

    /// The temperature and the clocks while `busy` is called again and again.
    pub fn readings(self, busy: impl FnMut() -> Result<(), Stop>) -> Result<Readings, Stop> {
        while_busy(busy, || {
            let (gpu, mut mean) = (self.gpu()?, Readings::default());
            let share = |reading: u32| f64::from(reading) / f64::from(STATES);
            for _ in 0..STATES {
                thread::sleep(BETWEEN_READINGS);
                mean.temperature += share(gpu.temperature(TemperatureSensor::Gpu)?);
                mean.core_clock += share(gpu.clock_info(Clock::Graphics)?);
                mean.memory_clock += share(gpu.clock_info(Clock::Memory)?);
            }
            Ok(mean)
        })
    }

    fn power(self, window: Duration) -> Result<f64, NvmlError> {
        let gpu = self.gpu()?;
        thread::sleep(SETTLE);
        if gpu.total_energy_consumption().is_err() {
            thread::sleep(LAG);
            let reading = |_| {
                thread::sleep(BETWEEN_READINGS);
                gpu.power_usage().map(f64::from)
            };
            let milliwatts = (0..READINGS).map(reading).sum::<Result<f64, _>>()?;
            return Ok(milliwatts / f64::from(READINGS) / 1e3);
        }
        // The counter moves in steps, so the window runs from one step to another.
        let step = || {
            let (before, began) = (gpu.total_energy_consumption()?, Instant::now());
            while began.elapsed() < PATIENCE {
                thread::sleep(POLL);
                let millijoules = gpu.total_energy_consumption()?;
                if millijoules != before {
                    return Ok((millijoules, Instant::now()));
                }
            }
            Err(NvmlError::Timeout)
        };
        let (first, start) = step()?;
        thread::sleep(window);
        let (last, end) = step()?;
        Ok(last.saturating_sub(first) as f64 / 1e3 / (end - start).as_secs_f64())
    }
}

/// Calls `busy` until `read`, which has a thread of its own, has ended.
fn while_busy<T: Send>(
    mut busy: impl FnMut() -> Result<(), Stop>,
    read: impl FnOnce() -> Result<T, NvmlError> + Send,
) -> Result<T, Stop> {
    let failed = |why: &dyn Display| -> Error {
        Error::new(
            ErrorKind::Driver,
            format!("NVML could not read the GPU: {why}"),
        )
    };
    thread::scope(|scope| {
        let reader = thread::Builder::new()
            .spawn_scoped(scope, read)
            .map_err(|why| failed(&why))?;
        while !reader.is_finished() {
            busy()?;
        }
        let read = reader
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(read.map_err(|why| failed(&why))?)
    })
}
