//! Searches from a program.

use std::fmt;
use std::sync::Mutex;

use wavelaunch_search::{Goal, Strategy, Value, strategies};
use wavelaunch_tune::record::{self, objective};
use wavelaunch_tune::{Data, ElementType, Objective, Tolerance, Verifier};

use super::elements::{flattened, from_data, to_data};
use super::kernel::KernelSubject;
use super::reference::Defaults;
use super::runner::{Bench, Setup};
use super::source::set_param;
use super::subject::{ArrayFacts, Pins, Subject};
use super::{Report, Trial, lock, search, search_error};
use crate::launch::{Body, Extent};
use crate::{Element, Error, IntoRange, Launch, Result};

type Metric = Box<dyn Fn(&Trial) -> f64 + Send>;
type NewStrategy = Box<dyn Fn() -> Result<Box<dyn Strategy>> + Send>;

/// What the user said of one output.
pub(super) enum Verdict {
    Answer(Data),
    Check(ElementType, Box<dyn Fn(&Data) -> bool + Send>),
}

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
    pub(super) verdicts: Vec<(usize, Verdict)>,
    pub(super) tolerance: Option<Tolerance>,
    pub(super) metrics: Vec<(String, Metric)>,
    pub(super) objectives: Vec<Objective>,
    pub(super) energy: bool,
    pub(super) max_trials: Option<usize>,
    pub(super) seed: u64,
    pub(super) strategy: Option<NewStrategy>,
    pub(super) is_exhaustive: bool,
    pub(super) others: Vec<record::Report>,
    pub(super) params: Vec<(String, Vec<Value>)>,
    pub(super) require: Vec<String>,
    pub(super) unfinished: Mutex<Option<Report>>,
}

impl Tuner {
    /// A search for the least time, with the default strategy and at most 200 trials.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the `&mut` array at this argument position, from 0, must hold after a launch.
    ///
    /// With any answer or [`check`](Self::check), only those arrays are verified. With none, every
    /// output must agree with the default configuration's: what an untuned launch would run, leaving aside
    /// `set` and [`require`](Self::require). It is then an error if the default faults.
    pub fn answer<T: Element>(self, position: usize, expected: &[T]) -> Self {
        self.verdict(position, Verdict::Answer(to_data(expected)))
    }

    /// Instead of an [`answer`](Self::answer), a function that tells whether that array is right. It is
    /// not always asked again about the very bits that it has accepted.
    pub fn check<T: Element>(
        self,
        position: usize,
        is_right: impl Fn(&[T]) -> bool + Send + 'static,
    ) -> Self {
        let check = move |data: &Data| is_right(&from_data(data));
        self.verdict(
            position,
            Verdict::Check(flattened(&T::describe()), Box::new(check)),
        )
    }

    fn verdict(mut self, position: usize, verdict: Verdict) -> Self {
        self.verdicts.retain(|(own, _)| *own != position);
        self.verdicts.push((position, verdict));
        self
    }

    /// Lets a float be off by `absolute + relative * |expected|`. Integers must always be equal.
    ///
    /// By default `relative` is 1e-2 for `f16`, 1e-4 for `f32` and 1e-9 for `f64`, and `absolute` is
    /// that share of the lower quartile of the expected magnitudes.
    pub fn tolerance(mut self, absolute: f64, relative: f64) -> Self {
        self.tolerance = Some(Tolerance { absolute, relative });
        self
    }

    /// Adds a figure that is worked out for each trial, and can use the metrics before it.
    pub fn metric(mut self, name: &str, value: impl Fn(&Trial) -> f64 + Send + 'static) -> Self {
        self.metrics.retain(|(own, _)| own != name);
        self.metrics.push((name.to_owned(), Box::new(value)));
        self
    }

    /// Seeks the least of a metric, or of `seconds`, `energy` or `power`.
    ///
    /// The first objective decides the winner. With more, the search also seeks their
    /// [`pareto_front`](Report::pareto_front).
    pub fn minimize(mut self, name: &str) -> Self {
        self.objectives.push(objective(name, Goal::Minimize));
        self
    }

    /// As [`minimize`](Self::minimize), where more is better.
    pub fn maximize(mut self, name: &str) -> Self {
        self.objectives.push(objective(name, Goal::Maximize));
        self
    }

    /// Measures energy and power even if neither is an objective. That needs an NVIDIA GPU, and takes
    /// about half a second a trial.
    pub fn measure_energy(mut self) -> Self {
        self.energy = true;
        self
    }

    /// Sets the budget, which failures count against.
    pub fn max_trials(mut self, trials: usize) -> Self {
        self.max_trials = Some(trials);
        self
    }

    /// Sets the strategy's seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Picks a strategy by its name, or by Kernel Tuner's. An unknown name makes the search an error
    /// that lists them. With `brute_force`, the default budget is the whole space.
    pub fn strategy(mut self, name: &str) -> Self {
        self.is_exhaustive = name.to_ascii_lowercase().replace(['-', ' '], "_") == "brute_force";
        let name = name.to_owned();
        self.strategy = Some(Box::new(move || {
            strategies::by_name(&name).map_err(search_error)
        }));
        self
    }

    /// Uses a strategy of your own, which `new` makes afresh for each search.
    pub fn strategy_with<S: Strategy + 'static>(
        mut self,
        new: impl Fn() -> S + Send + 'static,
    ) -> Self {
        self.is_exhaustive = false;
        self.strategy = Some(Box::new(move || Ok(Box::new(new()))));
        self
    }

    /// Has the default strategy start from the results of another device or size. Add as many as
    /// there are: they are hints, and cost no trials.
    pub fn warm_start(mut self, report: &Report) -> Self {
        self.others.push(report.0.clone());
        self
    }

    /// Adds a parameter for [`run_closure`](Self::run_closure). A kernel has its own.
    pub fn param(mut self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        set_param(&mut self.params, name, values);
        self
    }

    /// Searches only the configurations for which an expression in Python's syntax holds. The winner
    /// is used only in launches for which it still does.
    pub fn require(mut self, expression: &str) -> Self {
        self.require.push(expression.to_owned());
        self
    }

    /// Searches a kernel's configurations over a range, and has the device's later launches use the
    /// winner. What was pinned with `set` or `group_size` stays as it is.
    ///
    /// If every trial fails, the report says why. If one takes the device down, that is an error, and
    /// [`unfinished`](Self::unfinished) has the trials before it.
    pub fn run<const N: usize>(
        &self,
        launch: Launch<'_, N>,
        range: impl IntoRange<N>,
    ) -> Result<Report> {
        self.run_launch(&launch, &range)
    }

    /// The trials of the last search, if an error ended it.
    pub fn unfinished(&self) -> Option<Report> {
        lock(&self.unfinished).clone()
    }

    fn run_launch<const N: usize>(
        &self,
        launch: &Launch<'_, N>,
        range: &impl IntoRange<N>,
    ) -> Result<Report> {
        let axes = range.axes();
        let adopt = |subject: &dyn Subject| {
            let report = self.tune(subject, Pins::Ignored)?;
            if let Some(winner) = report.winner() {
                subject.device().winners().add([winner]);
            }
            Ok(Report(report))
        };
        match &launch.body {
            Body::Source(call) => call
                .subject(Extent::Items(&axes))
                .and_then(|subject| adopt(&subject))
                .map_err(|error| call.about(error)),
            Body::Kernel(call) => {
                let launch = call.bind(&axes)?;
                let report = KernelSubject::new(launch, false).and_then(|subject| adopt(&subject));
                report.map_err(|error| {
                    error.about(format_args!("kernel `{}`", launch.definition().name()))
                })
            }
        }
    }

    /// `reference` says whether the default that gives the reference has the launch's pins.
    pub(super) fn tune(&self, subject: &dyn Subject, reference: Pins) -> Result<record::Report> {
        let mut report = subject.report();
        report.backend = subject.device().info().backend.to_owned();
        report.restrict(&self.require);
        if let Some((name, _)) = self.params.first() {
            return Err(Error::invalid(format!(
                "`Tuner::param` is for closures; declare `{name}` with `#[tune]` or `Source::param`"
            )));
        }
        if report.range.contains(&0) {
            return Err(Error::invalid(format!(
                "a range of {:?} is empty, so there is nothing to time",
                report.range
            )));
        }
        let mut search = self.search(subject.space(Pins::Kept)?, &mut report)?;
        if search.space().size() <= search::MOST_HINTED {
            search = search.group_items(|config| subject.group_items(config));
        }
        let arrays: Vec<ArrayFacts> = subject
            .arrays()
            .into_iter()
            .map(|(_, facts)| facts)
            .collect();
        let verifiers = self.verifiers(&arrays)?;
        let setup = Setup {
            tolerances: vec![self.tolerance; arrays.len()],
            energy: self.needs_energy(),
            clears: true,
        };
        let defaults = self
            .verdicts
            .is_empty()
            .then(|| Defaults::of(subject, reference));
        let defaults = defaults.transpose()?;
        let mut bench = Bench::new(subject, &verifiers, setup)?;
        // SAFETY: the bench was just made for this subject.
        let mut runner = unsafe { bench.session(subject, &verifiers) };
        let mut report = self.drive(&mut runner, search, report, defaults)?;
        report.fingerprint = report
            .best()
            .map(|best| subject.fingerprint(&best.params))
            .unwrap_or_default();
        Ok(report)
    }

    /// What decides about each array.
    fn verifiers(&self, arrays: &[ArrayFacts]) -> Result<Vec<Verifier<'_>>> {
        let otherwise = if self.verdicts.is_empty() {
            Verifier::Reference
        } else {
            Verifier::Nobody
        };
        let mut verifiers = vec![otherwise; arrays.len()];
        for (position, verdict) in &self.verdicts {
            let outputs = || {
                arrays
                    .iter()
                    .enumerate()
                    .filter(|(_, facts)| facts.writable)
            };
            let named: Vec<_> = outputs()
                .filter(|(_, facts)| facts.position == *position)
                .collect();
            let [(index, facts)] = named[..] else {
                let positions: Vec<usize> = outputs().map(|(_, facts)| facts.position).collect();
                return Err(Error::invalid(format!(
                    "argument {position} is not one `&mut` array, so it cannot be verified; counting from 0, the `&mut` arrays are at {positions:?}"
                )));
            };
            let (element, judge) = match verdict {
                Verdict::Answer(data) => (&data.element, Verifier::Answer(data)),
                Verdict::Check(element, check) => (element, Verifier::Check(check)),
            };
            if *element != facts.element {
                return Err(Error::invalid(format!(
                    "argument {position} holds `{}`, but is to be verified as `{}`",
                    facts.element.name(),
                    element.name()
                )));
            }
            verifiers[index] = judge;
        }
        Ok(verifiers)
    }
}

impl fmt::Debug for Tuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuner")
            .field("objectives", &self.objectives)
            .field("max_trials", &self.max_trials)
            .field("seed", &self.seed)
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
