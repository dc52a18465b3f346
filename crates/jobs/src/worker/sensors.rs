//! What a worker measures besides time: power, the GPU's state, registers and the error of an output.

use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wavelaunch::Device;
use wavelaunch_core::tuner::untyped::Meter;
use wavelaunch_tune::{Method, Params};

use super::{LocalRunner, PIECE, Stop};
use crate::Result;
use crate::job::{Arg, Kernel, Quantity};

/// Keeps the relative error of an answer of zero finite.
const LEAST_DIVISOR: f64 = 1e-8;

/// What is to be measured, and on which GPU.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sensing {
    pub energy: bool,
    /// The least seconds over which that is counted.
    pub window: f64,
    pub quantities: Vec<Quantity>,
    /// Whether the parameters set the GPU's clocks or its power limit.
    pub sets_clocks: bool,
    /// Whether they lock the clocks, and do not just set the application clocks.
    pub locks_clocks: bool,
    /// The GPU's number in NVML, if it is not to be found from the device.
    pub gpu: Option<u32>,
    /// CUDA's number for the GPU that host code uses. It counts only if there is no `gpu`.
    pub cuda_gpu: Option<u32>,
}

impl Sensing {
    /// The GPU's number in NVML, if that is needed. Host code has no `device`.
    pub(super) fn gpu(&self, device: Option<&Device>) -> Result<Option<u32>> {
        if !(self.energy || self.sets_clocks || self.quantities.iter().any(|it| it.is_nvmls())) {
            return Ok(None);
        }
        match (self.gpu, device, self.cuda_gpu) {
            (Some(index), ..) => Ok(Some(Meter::at(index)?.index())),
            (None, Some(device), _) => Ok(Some(Meter::of(device)?.index())),
            (None, None, Some(number)) => Ok(Some(in_nvml(number)?)),
            (None, None, None) => Err(
                "energy, power and clocks are those of an NVIDIA GPU, and this is \
                                 host code; if it uses a GPU, name that with a job's `nvml_device` or an NVMLObserver's `device`"
                    .into(),
            ),
        }
    }
}

/// NVML's number for the GPU that has this one in CUDA.
///
/// The two may differ: CUDA puts the fastest GPU first and obeys `CUDA_VISIBLE_DEVICES`, while NVML
/// lists them all. So unless there is only one, it is found by its PCI address.
fn in_nvml(number: u32) -> Result<u32> {
    let count = || Meter::at(0).ok()?.gpu().ok()?.nvml().device_count().ok();
    if number == 0 && count() == Some(1) {
        return Ok(0);
    }
    // Opening a device changes the thread's current context, which the host code would then use.
    let find = move || Meter::of(&Device::open(&format!("cuda:{number}"))?).map(Meter::index);
    let found = thread::spawn(find).join();
    let found = found.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    found.map_err(|cause| {
        format!(
            "CUDA's GPU {number} was not found in NVML ({cause}); give its number in `nvidia-smi` \
             as an NVMLObserver's `device`"
        )
        .into()
    })
}

pub(super) struct Sensors<'a> {
    pub sensing: &'a Sensing,
    pub kernel: &'a Kernel,
    pub meter: Option<Meter>,
}

impl Sensors<'_> {
    pub fn power(
        &self,
        runner: &mut LocalRunner<'_>,
        params: &Params,
        seconds: f64,
    ) -> Result<Option<f64>, Stop> {
        let window = Duration::try_from_secs_f64(self.sensing.window).unwrap_or_default();
        let watts = |meter: Meter| meter.watts(window, || runner.keep_busy(params, seconds));
        self.meter.map(watts).transpose()
    }

    /// Gives `None` for a quantity that the driver does not tell.
    pub fn observe(
        &self,
        runner: &mut LocalRunner<'_>,
        params: &Params,
        seconds: f64,
    ) -> Result<Vec<Option<f64>>, Stop> {
        let wanted = || self.sensing.quantities.iter().copied();
        let meter = self.meter.filter(|_| wanted().any(Quantity::is_nvmls));
        let read = |meter: Meter| meter.readings(|| runner.keep_busy(params, seconds));
        let readings = meter.map(read).transpose()?.unwrap_or_default();
        let errors = match wanted().any(Quantity::is_an_error) {
            true => self.errors(runner, params)?,
            false => Errors::default(),
        };
        let registers = runner.registers(params)?;
        // JSON has no infinity.
        let finite = |error: f64| Some(error.min(f64::MAX));
        let value = |quantity| match quantity {
            Quantity::Registers => registers.map(f64::from),
            Quantity::Temperature => Some(readings.temperature),
            Quantity::CoreFreq => Some(readings.core_clock),
            Quantity::MemFreq => Some(readings.memory_clock),
            Quantity::Rmse => finite(errors.root_mean_square),
            Quantity::MaxError => finite(errors.largest),
            Quantity::RelativeError => finite(errors.mean_relative),
        };
        Ok(wanted().map(value).collect())
    }

    /// The worst of each error, among the arrays that have an answer.
    fn errors(&self, runner: &mut LocalRunner<'_>, params: &Params) -> Result<Errors, Stop> {
        runner.verify(params)?;
        let mut worst = Errors::default();
        for (position, arg) in self.kernel.passed_args().enumerate() {
            if arg.has_answer_for_each_element() {
                let own = Errors::of(runner, params, position, arg)?;
                worst = Errors {
                    root_mean_square: worst.root_mean_square.max(own.root_mean_square),
                    largest: worst.largest.max(own.largest),
                    mean_relative: worst.mean_relative.max(own.mean_relative),
                };
            }
        }
        Ok(worst)
    }
}

impl Arg {
    pub(crate) fn has_answer_for_each_element(&self) -> bool {
        self.answer.is_some() && self.method != Method::Sum
    }
}

#[derive(Default)]
struct Errors {
    root_mean_square: f64,
    largest: f64,
    mean_relative: f64,
}

impl Errors {
    /// Of the last run's output, against the answer as it is stored: not rounded to a lesser precision.
    fn of(
        runner: &mut LocalRunner<'_>,
        params: &Params,
        position: usize,
        arg: &Arg,
    ) -> Result<Errors, Stop> {
        let data = |arg: &Arg, fill| arg.data(fill).map_err(super::lost);
        let Some(answer) = &arg.answer else {
            return Ok(Errors::default());
        };
        let answer = data(&arg.as_stored(), answer)?;
        let (count, mut expected) = (answer.len() as f64, answer.numbers());
        let (size, mut sums) = (answer.len() * arg.element.size(), Errors::default());
        for start in (0..size).step_by(PIECE) {
            let piece = runner.read(params, position, start..size.min(start + PIECE))?;
            // One that is unchanged is taken whole, which leaves nothing for the other pieces.
            let is_unchanged = piece.is_none();
            let piece = piece.map_or_else(|| data(arg, &arg.fill), Ok)?;
            for (found, expected) in piece.numbers().zip(&mut expected) {
                let is_same = found == expected || (found.is_nan() && expected.is_nan());
                // `min` makes a NaN as bad as can be.
                let error = if is_same {
                    0.0
                } else {
                    (found - expected).abs().min(f64::MAX)
                };
                sums.root_mean_square += error * error;
                sums.largest = sums.largest.max(error);
                let size = if expected.is_finite() {
                    expected.abs()
                } else {
                    1.0
                };
                sums.mean_relative += error / size.max(LEAST_DIVISOR);
            }
            if is_unchanged {
                break;
            }
        }
        Ok(Errors {
            root_mean_square: (sums.root_mean_square / count).sqrt(),
            largest: sums.largest,
            mean_relative: sums.mean_relative / count,
        })
    }
}
