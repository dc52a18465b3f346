//! Follows a workload from its first launch until it has settled, as a program would meet it.

use std::fmt;
use std::time::{Duration, Instant};

use crate::Result;
use crate::data::{Summary, distance};
use crate::workload::{How, Planned, Workload};

/// How long refinement is given, unless the user says otherwise.
pub const PATIENCE: Duration = Duration::from_millis(2500);

/// How an output compares with the plain schedule's. The worst is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bits {
    /// None differs.
    Same,
    /// The sums of floats by atomics, which have no order, are within their tolerance.
    Close,
    /// A schedule has changed the result.
    Wrong,
}

impl Bits {
    /// Compares two outputs. They may differ only if there is a tolerance.
    pub fn of(ours: &Summary, plain: &Summary, tolerance: Option<f64>) -> Self {
        if ours.hashes == plain.hashes {
            Self::Same
        } else if tolerance.is_some_and(|most| distance(&ours.sums, &plain.sums) <= most) {
            Self::Close
        } else {
            Self::Wrong
        }
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Same => "same",
            Self::Close => "close",
            Self::Wrong => "WRONG",
        })
    }
}

/// One way to run a workload.
pub struct Timed {
    /// One for each launch.
    pub plans: Vec<Planned>,
    /// The device's time for them all.
    pub seconds: f64,
}

/// How a workload did.
pub struct Outcome {
    /// The host's seconds for the first run, compiles included.
    pub cold: f64,
    /// The device's seconds with a plain group size.
    pub plain: f64,
    /// With the model's schedules.
    pub first: Timed,
    /// With the best that refinement found.
    pub settled: Timed,
    /// The runs that were made before it had settled, or had run out of time.
    pub runs: usize,
    /// The worse of the first and the settled output.
    pub bits: Bits,
    /// The settled output, which the workload also still holds.
    pub output: Summary,
}

impl Outcome {
    /// Measures a workload whose kernels have not been launched yet. `tolerance` is for [`Bits::of`].
    pub fn of(work: &mut dyn Workload, patience: Duration, tolerance: Option<f64>) -> Result<Self> {
        work.device().sync()?;
        let began = Instant::now();
        work.launch(How::Automatic)?;
        let cold = began.elapsed().as_secs_f64();
        let first = work.plan(How::Automatic)?;
        let first_output = work.summary()?;

        let (began, mut runs, mut settled) = (Instant::now(), 1, first.clone());
        while !settled.iter().all(|plan| plan.settled) && began.elapsed() < patience {
            // Making a plan is slower than a launch, so a brief kernel is not asked after each.
            let burst = Instant::now();
            while burst.elapsed() < Duration::from_millis(4) {
                work.launch(How::Automatic)?;
                work.device().sync()?;
                runs += 1;
            }
            settled = work.plan(How::Automatic)?;
        }

        let [modelled, best] = [&first, &settled]
            .map(|plans| plans.iter().map(|plan| plan.schedule).collect::<Vec<_>>());
        // Until it has settled, an automatic launch may be a rival's.
        let last = match settled.iter().all(|plan| plan.settled) {
            true => How::Automatic,
            false => How::Given(&best),
        };
        let plain_output = work.output(How::Plain)?;
        let plain = work.typical_seconds(How::Plain)?;
        let first_seconds = work.typical_seconds(How::Given(&modelled))?;
        let seconds = work.typical_seconds(last)?;
        let output = work.output(last)?;
        let bits = |output| Bits::of(output, &plain_output, tolerance);
        Ok(Self {
            cold,
            plain,
            first: Timed {
                plans: first,
                seconds: first_seconds,
            },
            settled: Timed {
                plans: settled,
                seconds,
            },
            runs,
            bits: bits(&first_output).max(bits(&output)),
            output,
        })
    }

    /// The runs that it took to settle, as in `40`, or `over 40` if it has not.
    pub fn runs_text(&self) -> String {
        match self.settled.plans.iter().all(|plan| plan.settled) {
            true => self.runs.to_string(),
            false => format!("over {}", self.runs),
        }
    }
}
