//! One or more launches with their arrays, which can run under any schedule.

use wavelaunch::prelude::*;
use wavelaunch::{IntoRange, Launch};
use wavelaunch_core::testing::{
    Resources, compiler_input, is_settled, resources_of, schedule_of, with_schedule,
};
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Kernel, Schedule};

use crate::Result;
use crate::data::{Summary, random};
use crate::timing::{device_seconds, typical};

/// Where the launches' schedules come from.
#[derive(Clone, Copy)]
pub enum How<'a> {
    /// The launcher chooses.
    Automatic,
    /// `.group_size(..)` gives the sides of [`plain_group`].
    Plain,
    /// One for each launch.
    Given(&'a [Schedule]),
}

/// What most programs would pick: 256 threads, as 8 x 32 if there are several axes.
pub fn plain_group(rank: usize) -> Vec<usize> {
    match rank {
        1 => vec![256],
        _ => [vec![1; rank - 2], vec![8, 32]].concat(),
    }
}

/// A launch's plan, whatever its rank.
#[derive(Clone)]
pub struct Planned {
    /// The axes of its range.
    pub rank: usize,
    /// How it would run.
    pub schedule: Schedule,
    /// Whether refinement is done with it.
    pub settled: bool,
    /// The share of a multiprocessor's threads that it can fill.
    pub occupancy: f64,
    /// What its code takes of a multiprocessor.
    pub resources: Resources,
    /// The plan as a user sees it.
    pub text: String,
}

enum Task<'a> {
    Launch,
    Plan(&'a mut Vec<Planned>),
    CompilerInput(&'a mut Vec<(Kernel, Variant)>),
}

/// Is handed a workload's launches in turn, and runs or plans them.
pub struct Steps<'a> {
    how: How<'a>,
    task: Task<'a>,
    taken: usize,
}

impl Steps<'_> {
    /// Takes the next launch.
    pub fn take<const N: usize>(
        &mut self,
        launch: Launch<'_, N>,
        range: impl IntoRange<N>,
    ) -> Result<()> {
        let mut launch = match self.how {
            How::Automatic => launch,
            How::Plain => launch.group_size(<[usize; N]>::try_from(&plain_group(N)[..])?),
            How::Given(schedules) => with_schedule(launch, schedules[self.taken]),
        };
        self.taken += 1;
        match &mut self.task {
            Task::Launch => launch.launch(range)?,
            Task::Plan(plans) => {
                let plan = launch.plan(range)?;
                plans.push(Planned {
                    rank: N,
                    schedule: schedule_of(&plan),
                    settled: is_settled(&plan),
                    occupancy: plan.occupancy(),
                    resources: resources_of(&plan),
                    text: plan.to_string(),
                });
            }
            Task::CompilerInput(inputs) => inputs.push(compiler_input(launch, range)?),
        }
        Ok(())
    }
}

/// An array as CUDA's libraries take it.
#[cfg(feature = "cuda")]
pub struct Raw {
    /// Where its first element is.
    pub address: u64,
    /// Its extents.
    pub shape: Vec<usize>,
}

/// An array, or a tuple of them.
pub trait Arrays: Sync + 'static {
    /// Each array, if they are on a CUDA device.
    #[cfg(feature = "cuda")]
    fn raw(&self) -> Result<Vec<Raw>>;
}

/// Arrays that launches write.
pub trait Outputs: Arrays {
    /// Covers all of their elements.
    fn summary(&self) -> Result<Summary>;
}

impl<T: Element, const N: usize> Arrays for Array<T, N> {
    #[cfg(feature = "cuda")]
    fn raw(&self) -> Result<Vec<Raw>> {
        Ok(vec![Raw {
            address: wavelaunch::interop::cuda::pointer(self)?,
            shape: self.shape().to_vec(),
        }])
    }
}

impl<T: Number, const N: usize> Outputs for Array<T, N> {
    fn summary(&self) -> Result<Summary> {
        Summary::of(self)
    }
}

impl Arrays for () {
    #[cfg(feature = "cuda")]
    fn raw(&self) -> Result<Vec<Raw>> {
        Ok(Vec::new())
    }
}

macro_rules! tuples {
    ($($($name:ident $place:tt)+;)+) => {$(
        impl<$($name: Arrays),+> Arrays for ($($name,)+) {
            #[cfg(feature = "cuda")]
            fn raw(&self) -> Result<Vec<Raw>> {
                Ok([$(self.$place.raw()?),+].into_iter().flatten().collect())
            }
        }

        impl<$($name: Outputs),+> Outputs for ($($name,)+) {
            fn summary(&self) -> Result<Summary> {
                let mut all = Summary::default();
                for part in [$(self.$place.summary()?),+] {
                    all.sums.extend(part.sums);
                    all.hashes.extend(part.hashes);
                }
                Ok(all)
            }
        }
    )+};
}

tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
}

/// Launches with their arrays, whatever the types and ranks.
pub trait Workload: Sync {
    /// Its device.
    fn device(&self) -> &Device;
    /// Hands over each launch.
    fn visit(&mut self, steps: &mut Steps<'_>) -> Result<()>;
    /// The same with outputs of their own, so that many threads can do it at once.
    fn visit_apart(&self, steps: &mut Steps<'_>) -> Result<()>;
    /// Gives the outputs their first values again.
    fn reset(&mut self) -> Result<()>;
    /// What the outputs hold.
    fn summary(&self) -> Result<Summary>;
    /// The inputs, and then the outputs. They last until the next reset.
    #[cfg(feature = "cuda")]
    fn raw(&self) -> Result<Vec<Raw>>;
}

fn steps<'a>(how: How<'a>, task: Task<'a>) -> Steps<'a> {
    Steps {
        how,
        task,
        taken: 0,
    }
}

impl dyn Workload + '_ {
    /// Queues its launches once.
    pub fn launch(&mut self, how: How<'_>) -> Result<()> {
        self.visit(&mut steps(how, Task::Launch))
    }

    /// Compiles its launches, and tells how they would run.
    pub fn plan(&mut self, how: How<'_>) -> Result<Vec<Planned>> {
        let mut plans = Vec::new();
        self.visit(&mut steps(how, Task::Plan(&mut plans)))?;
        Ok(plans)
    }

    /// As `plan`, for many threads at once.
    pub fn plan_apart(&self, how: How<'_>) -> Result<Vec<Planned>> {
        let mut plans = Vec::new();
        self.visit_apart(&mut steps(how, Task::Plan(&mut plans)))?;
        Ok(plans)
    }

    /// What the passes are given for each launch.
    pub fn compiler_inputs(&mut self, how: How<'_>) -> Result<Vec<(Kernel, Variant)>> {
        let mut inputs = Vec::new();
        self.visit(&mut steps(how, Task::CompilerInput(&mut inputs)))?;
        Ok(inputs)
    }

    /// What one run makes of fresh outputs.
    pub fn output(&mut self, how: How<'_>) -> Result<Summary> {
        self.reset()?;
        self.launch(how)?;
        self.device().sync()?;
        self.summary()
    }

    /// The device's seconds a run, over that many.
    pub fn seconds(&mut self, how: How<'_>, runs: usize) -> Result<f64> {
        let device = self.device().clone();
        device_seconds(&device, runs, || {
            (0..runs).try_for_each(|_| self.launch(how))
        })
    }

    /// The median seconds a run.
    pub fn typical_seconds(&mut self, how: How<'_>) -> Result<f64> {
        typical(|runs| self.seconds(how, runs))
    }
}

/// A workload that still has its types.
pub struct Typed<I, O> {
    /// Where its arrays are.
    pub device: Device,
    /// What its launches only read.
    pub inputs: I,
    /// What they write.
    pub outputs: O,
    fresh: Box<dyn Fn() -> Result<O> + Sync>,
    launches: fn(&I, &mut O, &mut Steps<'_>) -> Result<()>,
}

impl<I, O> Typed<I, O> {
    /// `fresh` makes the outputs with their first values.
    pub fn new(
        device: &Device,
        inputs: I,
        fresh: impl Fn(&Device) -> Result<O> + Sync + 'static,
        launches: fn(&I, &mut O, &mut Steps<'_>) -> Result<()>,
    ) -> Result<Self> {
        let home = device.clone();
        Ok(Self {
            device: device.clone(),
            inputs,
            outputs: fresh(device)?,
            fresh: Box::new(move || fresh(&home)),
            launches,
        })
    }
}

impl<I: Arrays, O: Outputs> Workload for Typed<I, O> {
    fn device(&self) -> &Device {
        &self.device
    }

    fn visit(&mut self, steps: &mut Steps<'_>) -> Result<()> {
        (self.launches)(&self.inputs, &mut self.outputs, steps)
    }

    fn visit_apart(&self, steps: &mut Steps<'_>) -> Result<()> {
        (self.launches)(&self.inputs, &mut (self.fresh)()?, steps)
    }

    fn reset(&mut self) -> Result<()> {
        self.outputs = (self.fresh)()?;
        Ok(())
    }

    fn summary(&self) -> Result<Summary> {
        self.outputs.summary()
    }

    #[cfg(feature = "cuda")]
    fn raw(&self) -> Result<Vec<Raw>> {
        let both = [self.inputs.raw()?, self.outputs.raw()?];
        Ok(both.into_iter().flatten().collect())
    }
}

/// Makes an output that begins as zeros.
pub fn zeros<T: Number, const N: usize>(
    shape: [usize; N],
) -> impl Fn(&Device) -> Result<Array<T, N>> {
    move |device| Ok(Array::zeros(device, shape)?)
}

/// Makes an output that begins as random numbers, the same each time.
pub fn noise<T: Number, const N: usize>(
    shape: [usize; N],
) -> impl Fn(&Device) -> Result<Array<T, N>> {
    move |device| random(device, shape, 9)
}
