//! Where a program starts a search: `Tuner` and `Launch::tune`.

use std::fmt;

use wavelaunch_search::{Goal, Strategy, Value};
use wavelaunch_tune::objective;
use wavelaunch_tune::{Data, StrategyChoice, Tolerance};

use super::elements::{element_of, from_data, to_data};
use super::kernel::KernelSubject;
use super::search::{Demand, Options};
use super::source::set_param;
use super::source::subject::SourceSubject;
use super::subject::{Pins, Subject};
use super::{Report, Trial, lock};
use crate::launch::{Body, Extent};
use crate::{Element, Error, IntoRange, Launch, Result};

/// Searches for the best configuration of a kernel or a closure.
///
/// A kernel runs on scratch copies of the arrays that it writes, so those are left untouched. Each
/// configuration's output is verified, and one that fails is recorded and never wins.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[kernel(per_item = [run])]
/// fn square(item: Item<1>, out: &mut Array<u32>, #[tune(1, 4)] run: usize) {
///     let [i] = item.index();
///     for k in i * run..out.len().min((i + 1) * run) {
///         out[k] = (k * k) as u32;
///     }
/// }
///
/// let expected: Vec<u32> = (0..1000).map(|k| k * k).collect();
/// let mut out = Array::zeros(&Device::best()?, 1000)?;
/// let report = Tuner::new()
///     .answer(0, &expected)
///     .metric("GB/s", |trial| 4e3 / trial.seconds() / 1e9)
///     .maximize("GB/s")
///     .max_trials(4)
///     .run(square(&mut out), ..)?;
/// println!("{}", report.best().expect("a configuration is right"));
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a tuner does nothing until `run`"]
pub struct Tuner {
    pub(super) options: Options,
}

impl Tuner {
    /// A search for the least time, with the default strategy and at most 200 trials.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the `&mut` array at this argument position, from 0, must hold after a launch.
    ///
    /// An array with no answer or [`check`](Self::check) must agree with the default configuration's: what
    /// an untuned launch would run, leaving aside `set` and [`require`](Self::require). If no array has
    /// one, it is an error if the default faults.
    pub fn answer<T: Element>(self, position: usize, expected: &[T]) -> Self {
        self.demand(position, Demand::Answer(to_data(expected)))
    }

    /// Instead of an [`answer`](Self::answer), a function that tells whether that array is right. It is
    /// not always asked again about the very bits that it has accepted.
    pub fn check<T: Element>(
        self,
        position: usize,
        is_right: impl Fn(&[T]) -> bool + Send + 'static,
    ) -> Self {
        let check = move |data: &Data| is_right(&from_data(data));
        self.demand(position, Demand::Check(element_of::<T>(), Box::new(check)))
    }

    /// Turns verification off for the array at this argument position, such as a workspace whose
    /// contents do not matter. It stays off when the winner is verified for other launches.
    pub fn ignore(self, position: usize) -> Self {
        self.demand(position, Demand::Nothing)
    }

    /// Turns all verification off, for parameters that change the result on purpose. The winner then
    /// serves the launch that was tuned, and others only where it agrees with the default.
    pub fn no_verify(mut self) -> Self {
        self.options.is_unverified = true;
        self
    }

    fn demand(mut self, position: usize, demand: Demand) -> Self {
        self.options.demands.retain(|(own, _)| *own != position);
        self.options.demands.push((position, demand));
        self
    }

    /// Lets a float be off by `absolute + relative * |expected|`. Integers must always be equal.
    ///
    /// By default `relative` is 8e-2 for `bf16`, 1e-2 for `f16`, 1e-4 for `f32` and 1e-9 for `f64`, and
    /// `absolute` is that share of the lower quartile of the expected magnitudes.
    pub fn tolerance(mut self, absolute: f64, relative: f64) -> Self {
        // A saved winner holds them, and JSON has no infinity.
        let [absolute, relative] = [absolute, relative].map(|x| Some(x.clamp(f64::MIN, f64::MAX)));
        self.options.tolerance = Tolerance { absolute, relative };
        self
    }

    /// Adds a figure that is worked out for each trial, and can use the metrics before it.
    pub fn metric(mut self, name: &str, value: impl Fn(&Trial) -> f64 + Send + 'static) -> Self {
        self.options.metrics.retain(|(own, _)| own != name);
        self.options
            .metrics
            .push((name.to_owned(), Box::new(value)));
        self
    }

    /// Seeks the least of a metric, or of `seconds`, `energy` or `power`.
    ///
    /// The first objective decides the winner. With more, the search also seeks their
    /// [`pareto_front`](Report::pareto_front).
    pub fn minimize(mut self, name: &str) -> Self {
        self.options
            .objectives
            .push(objective(name, Goal::Minimize));
        self
    }

    /// As [`minimize`](Self::minimize), where more is better.
    pub fn maximize(mut self, name: &str) -> Self {
        self.options
            .objectives
            .push(objective(name, Goal::Maximize));
        self
    }

    /// Measures energy and power even if neither is an objective. That needs an NVIDIA GPU, and takes
    /// about half a second a trial.
    ///
    /// Power is the whole GPU's, so other work on it counts. A GPU before Volta has no energy counter,
    /// so its power readings are averaged; that has not been run on one.
    pub fn measure_energy(mut self) -> Self {
        self.options.energy = true;
        self
    }

    /// Sets the budget, which failures count against.
    pub fn max_trials(mut self, trials: usize) -> Self {
        self.options.max_trials = Some(trials);
        self
    }

    /// Sets the strategy's seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Picks a strategy by its name, or by Kernel Tuner's. An unknown name makes the search an error
    /// that lists them. With `brute_force`, the default budget is the whole space.
    pub fn strategy(mut self, name: &str) -> Self {
        self.options.strategy = StrategyChoice::Named(name.to_owned());
        self
    }

    /// Uses a strategy of your own, which `new` makes afresh for each search.
    pub fn strategy_with<S: Strategy + 'static>(
        mut self,
        new: impl Fn() -> S + Send + 'static,
    ) -> Self {
        self.options.strategy = StrategyChoice::Own(Box::new(move || Box::new(new())));
        self
    }

    /// Has the default strategy start from the results of another device or size. Add as many as
    /// there are: they are hints, and cost no trials.
    pub fn warm_start(mut self, report: &Report) -> Self {
        self.options.others.push(report.0.clone());
        self
    }

    /// Adds a parameter for [`run_closure`](Self::run_closure). A kernel has its own.
    pub fn param(mut self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        set_param(&mut self.options.params, name, values);
        self
    }

    /// Searches only the configurations for which an expression in Python's syntax holds. The winner
    /// is used only in launches for which it still does.
    pub fn require(mut self, expression: &str) -> Self {
        self.options.require.push(expression.to_owned());
        self
    }

    /// Searches a kernel's configurations over a range, and has the device's later launches use the
    /// winner. What was pinned with `set` or `group_size` stays as it is.
    ///
    /// If every trial fails, the report says why. It is an error if the data cannot show a mistake, as
    /// zeros cannot, or if more configurations agree with each other than with the default. So it is if
    /// one takes the device down. [`unfinished`](Self::unfinished) then has the trials so far.
    pub fn run<const N: usize>(
        &self,
        launch: Launch<'_, N>,
        range: impl IntoRange<N>,
    ) -> Result<Report> {
        self.run_launch(&launch, &range)
    }

    /// The trials of the last search, if an error ended it.
    pub fn unfinished(&self) -> Option<Report> {
        lock(&self.options.unfinished).clone().map(Report)
    }

    fn run_launch<const N: usize>(
        &self,
        launch: &Launch<'_, N>,
        range: &impl IntoRange<N>,
    ) -> Result<Report> {
        let axes = range.axes();
        let adopt = |subject: &dyn Subject| {
            let report = self.options.tune(subject, Pins::Ignored)?;
            if let Some(winner) = report.winner() {
                subject.arrays().device.winners().add([winner]);
            }
            Ok(Report(report))
        };
        match &launch.body {
            Body::Source(source) => {
                let call = &source.call;
                let work = call.work(Extent::Items(&axes));
                let report = work.and_then(|work| adopt(&SourceSubject::new(call, work)?));
                report.map_err(|error| call.about(error))
            }
            Body::Kernel(call) => {
                let launch = call.bind(&axes)?;
                let report = KernelSubject::new(launch, false).and_then(|subject| adopt(&subject));
                report.map_err(|error| {
                    error.about(format_args!("kernel `{}`", launch.definition().name()))
                })
            }
        }
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner")
            .field("objectives", &self.options.objectives)
            .field("max_trials", &self.options.max_trials)
            .field("seed", &self.options.seed)
            .finish_non_exhaustive()
    }
}

/// Gives a [`Launch`] its `tune` method.
pub trait Tune<const N: usize>: sealed::Sealed {
    /// Searches now, as [`Tuner::new`] would, leaves the arrays untouched, and has the device's later
    /// launches use the winner. It is an error if no configuration runs.
    fn tune(&mut self, range: impl IntoRange<N>) -> Result<Report>;
}

impl<const N: usize> Tune<N> for Launch<'_, N> {
    fn tune(&mut self, range: impl IntoRange<N>) -> Result<Report> {
        let report = Tuner::new().run_launch(self, &range)?;
        match (report.best(), report.trials().first()) {
            (None, Some(first)) => Err(Error::invalid(format!(
                "kernel `{}`: all {} configurations that were tried failed; the first was {first}",
                report.kernel(),
                report.trials().len()
            ))),
            _ => Ok(report),
        }
    }
}

mod sealed {
    pub trait Sealed {}

    impl<const N: usize> Sealed for crate::Launch<'_, N> {}
}
