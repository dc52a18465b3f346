//! Tunes host code.

use std::fmt::Display;
use std::hint::black_box;
use std::time::Instant;

use wavelaunch_search::{Config, MakeParameter, MakeSpace, Parameter, Space};
use wavelaunch_tune::record::{Against, Finding, ReportRecord};
use wavelaunch_tune::{Deviation, FailureKind, Params, Passed, Runner, dissent, index_of};

use super::search::defaults;
use super::{Report, Stop, Tuner, search_error};
use crate::{Device, Error, Result};

/// Only this many of the values that a closure returns are kept for comparing.
const MOST_RESULTS: usize = 16;

struct Host<F, T> {
    space: Space,
    work: F,
    /// Each value that has been returned, the default's first; or `None` if they are not verified.
    results: Option<Vec<T>>,
}

impl Tuner {
    /// Searches the values of each [`param`](Self::param) for the fastest run of a closure, which is
    /// called many times with each configuration.
    ///
    /// An `Err` fails that trial, and so does a value that differs from that of the first
    /// configuration to give one.
    ///
    /// ```
    /// use wavelaunch::Tuner;
    ///
    /// let data: Vec<u64> = (0..10_000).collect();
    /// let report = Tuner::new().param("chunk", [8, 64, 512]).run_closure(|config| {
    ///     let chunk = config.get("chunk").and_then(|value| value.as_int()).ok_or("no chunk")?;
    ///     let sums = data.chunks(chunk as usize).map(|part| part.iter().sum::<u64>());
    ///     Ok::<u64, &str>(sums.sum())
    /// })?;
    /// assert_eq!(report.trials().len(), 3);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    pub fn run_closure<T: PartialEq, E: Display>(
        &self,
        work: impl FnMut(Config<'_>) -> Result<T, E>,
    ) -> Result<Report> {
        let options = &self.options;
        if !options.demands.is_empty() || options.needs_energy() {
            return Err(Error::invalid(
                "answers, checks and energy are for kernels; a closure is timed, and verified by what it returns",
            ));
        }
        let parameters = options
            .params
            .iter()
            .map(|(name, values)| Parameter::new(name, values.iter().cloned()));
        let space = Space::builder(Parameter::collect(parameters).map_err(search_error)?);
        let mut report = ReportRecord::new("closure", &Device::cpu().info().name, &[]);
        let tuning = options.tuning(space, &mut report)?;
        let mut host = Host {
            space: tuning.space().clone(),
            work,
            results: (!options.is_unverified).then(Vec::new),
        };
        // Only `require` says which of a closure's configurations may run at all.
        let defaults = (!options.is_unverified).then(|| defaults(None, tuning.space()));
        (options.run(tuning, &mut host, report, defaults.as_ref())).map(Report)
    }
}

impl<T, E: Display, F: FnMut(Config<'_>) -> Result<T, E>> Host<F, T> {
    /// What one run gives, and its seconds.
    fn run(&mut self, params: &Params) -> Result<(T, f64), Stop> {
        let index = index_of(&self.space, params).expect("it came from this space");
        let config = self.space.config(index);
        let began = Instant::now();
        let outcome = black_box((self.work)(black_box(config)));
        let seconds = began.elapsed().as_secs_f64();
        outcome
            .map(|value| (value, seconds))
            .map_err(|error| Stop::failed(FailureKind::DidNotLaunch, error))
    }
}

impl<T: PartialEq, E: Display, F: FnMut(Config<'_>) -> Result<T, E>> Runner for Host<F, T> {
    type Error = Error;

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        let (value, _) = self.run(params)?;
        let Some(results) = &mut self.results else {
            return Ok(Passed::default());
        };
        let known = results.iter().position(|result| *result == value);
        let number = known.unwrap_or(results.len());
        if number < MOST_RESULTS && known.is_none() {
            results.push(value);
        }
        let why = "it returns something else than the default does";
        match number {
            0 => Ok(Passed {
                remark: None,
                findings: vec![Finding {
                    argument: None,
                    against: Against::Default,
                    by_sum: false,
                    difference: Some(0.0),
                    marks: 0,
                }],
                doubts: Vec::new(),
            }),
            MOST_RESULTS => Err(Stop::failed(FailureKind::WrongResult, why)),
            _ => Err(Stop::Failed(dissent(
                Deviation::numbered(number as u32),
                why,
            ))),
        }
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        (0..runs).map(|_| Ok(self.run(params)?.1)).collect()
    }
}
