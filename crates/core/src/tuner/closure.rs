//! Tunes host code.

use std::fmt::Display;
use std::hint::black_box;
use std::time::Instant;

use wavelaunch_search::{Config, MakeParameter, MakeSpace, Parameter, Space};
use wavelaunch_tune::{FailureKind, Params, Runner, index_of, record};

use super::search::defaults;
use super::{Report, Stop, Tuner, search_error};
use crate::{Device, Error, Result};

struct Host<F, T> {
    space: Space,
    work: F,
    /// What the first configuration that ran gave.
    reference: Option<T>,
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
        if !options.verdicts.is_empty() || options.needs_energy() {
            return Err(Error::invalid(
                "answers, checks and energy are for kernels; a closure is timed, and verified by what it returns",
            ));
        }
        let parameters = options
            .params
            .iter()
            .map(|(name, values)| Parameter::new(name, values.iter().cloned()));
        let space = Space::builder(Parameter::collect(parameters).map_err(search_error)?);
        let mut report = record::ReportRecord::new("closure", &Device::cpu().info().name, &[]);
        let tuning = options.tuning(space, &mut report)?;
        let mut host = Host {
            space: tuning.space().clone(),
            work,
            reference: None,
        };
        // Only `require` says which of a closure's configurations may run at all.
        let defaults = defaults(None, tuning.space());
        (options.run(tuning, &mut host, report, Some(&defaults))).map(Report)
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

    fn verify(&mut self, params: &Params) -> Result<(), Stop> {
        let (value, _) = self.run(params)?;
        match &self.reference {
            None => self.reference = Some(value),
            Some(reference) if *reference == value => {}
            Some(_) => {
                return Err(Stop::failed(
                    FailureKind::WrongResult,
                    "it returns something else than the default does",
                ));
            }
        }
        Ok(())
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        (0..runs).map(|_| Ok(self.run(params)?.1)).collect()
    }
}
