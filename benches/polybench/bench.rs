//! Times one case, and checks what it wrote.

use std::time::Duration;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{compare, random};
use wavelaunch_benches::outcome::Outcome;
use wavelaunch_benches::workload::{Arrays, Outputs, Steps, Typed};

use crate::floor::Cost;
use crate::sample::{Pairs, Sample};

/// PolyBench's two scalars. Its `beta` is 1.2, with which a result would overflow in many runs.
pub const ALPHA: f64 = 1.5;
pub const BETA: f64 = 0.8;

/// The elements of each stage that are checked.
const SAMPLES: usize = 32;

pub struct Bench {
    pub device: Device,
    /// How long a case may take to settle.
    pub patience: Duration,
}

pub struct Measured {
    pub outcome: Outcome,
    pub cost: Cost,
}

impl Bench {
    /// An input, of numbers from 0 to 1.
    pub fn input<T: Float, const N: usize>(
        &self,
        shape: [usize; N],
        seed: u32,
    ) -> Result<Array<T, N>> {
        random(&self.device, shape, seed)
    }

    /// `fresh` makes the outputs with their first values. `expect` is given the inputs, and the
    /// outputs before and after one run.
    pub fn measure<I: Arrays, O: Outputs>(
        &self,
        cost: Cost,
        inputs: I,
        fresh: impl Fn(&Device) -> Result<O> + Sync + 'static,
        launches: fn(&I, &mut O, &mut Steps<'_>) -> Result<()>,
        expect: fn(&I, &O, &O, Sample) -> Result<Pairs>,
    ) -> Result<Measured> {
        let before = fresh(&self.device)?;
        let mut work = Typed::new(&self.device, inputs, fresh, launches)?;
        let outcome = Outcome::of(&mut work, self.patience, None)?;
        let draws =
            (0..SAMPLES).map(|draw| expect(&work.inputs, &before, &work.outputs, Sample(draw)));
        let draws = draws.collect::<Result<Vec<_>>>()?;
        let tolerance = if cost.is_double() { 1e-12 } else { 5e-5 };
        for stage in 0..draws[0].len() {
            let (ours, expected): (Vec<_>, Vec<_>) = draws.iter().map(|pairs| pairs[stage]).unzip();
            compare(
                &format!("stage {stage}, beside plain Rust"),
                &ours,
                &expected,
                tolerance,
            )?;
        }
        Ok(Measured { outcome, cost })
    }
}
