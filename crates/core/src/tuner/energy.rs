//! Power, from NVIDIA's management library. Nothing here changes a device's state.

use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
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
/// A counter that has stood still for this long is broken.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(1);

static NVML: LazyLock<Result<Nvml, String>> =
    LazyLock::new(|| Nvml::init().map_err(|error| error.to_string()));

/// One GPU's sensor.
#[derive(Clone, Copy)]
pub(super) struct Meter {
    nvml: &'static Nvml,
    index: u32,
}

impl Meter {
    pub fn of(device: &Device) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            let text = format!(
                "energy and power cannot be measured on {device} ({why}); they need an NVIDIA GPU and its driver's NVML, so tune for time instead"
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

    /// The mean power while `busy` is called again and again.
    pub fn watts(self, mut busy: impl FnMut() -> Result<(), Stop>) -> Result<f64, Stop> {
        let failed = |why: &dyn std::fmt::Display| -> Error {
            Error::new(
                ErrorKind::Driver,
                format!("NVML could not measure power: {why}"),
            )
        };
        thread::scope(|scope| {
            let reader = thread::Builder::new()
                .spawn_scoped(scope, || self.read())
                .map_err(|why| failed(&why))?;
            while !reader.is_finished() {
                busy()?;
            }
            let watts = reader
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok(watts.map_err(|why| failed(&why))?)
        })
    }

    fn read(self) -> Result<f64, NvmlError> {
        let gpu = self.nvml.device_by_index(self.index)?;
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
        thread::sleep(WINDOW);
        let (last, end) = step()?;
        Ok(last.saturating_sub(first) as f64 / 1e3 / (end - start).as_secs_f64())
    }
}
