//! With no answer, outputs must agree with the default configuration's, so that runs first.

use wavelaunch_search::{Search, Space};
use wavelaunch_tune::record::{Report, Trial};
use wavelaunch_tune::{Failure, FailureKind, Halt, Params, Runner, listed};

use super::search::find;
use super::subject::{Pins, Subject};
use super::{Stop, Tuner, halted, search_error};
use crate::{Error, ErrorKind, Result};

/// The default is sought among this many configurations.
const MOST_TRIED: usize = 256;
/// Only this many of those count as trials, so that they leave some of the budget.
const MOST_RECORDED: usize = 8;

/// The default is the first of these that the device can run, whether or not the search has it.
pub(super) struct Defaults {
    pub first: Option<Params>,
    pub space: Space,
}

impl Defaults {
    pub fn of(subject: &dyn Subject, pins: Pins) -> Result<Self> {
        Ok(Self {
            first: subject.default(pins),
            space: subject.space(pins)?.build().map_err(search_error)?,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Params> {
        let all = (0..self.space.size()).map(|index| Trial::params_of(self.space.config(index)));
        let rest = all.filter(|params| Some(params) != self.first.as_ref());
        self.first.clone().into_iter().chain(rest)
    }
}

impl Tuner {
    /// Has the runner verify the default before any other configuration that runs.
    pub(super) fn run_default(
        &self,
        runner: &mut dyn Runner<Error = Error>,
        search: &mut Search,
        report: &mut Report,
        defaults: &Defaults,
    ) -> Result<()> {
        let mut first = None;
        for (number, params) in defaults.iter().enumerate() {
            if report.trials.len() == search.history().max_trials() {
                break;
            }
            if let (MOST_TRIED, Some(first)) = (number, &first) {
                return Err(Error::invalid(format!(
                    "none of its first {MOST_TRIED} configurations runs, so there is no default to verify against; the first {first}"
                )));
            }
            let index = find(search.space(), &params);
            let failure = match index.filter(|_| number < MOST_RECORDED) {
                Some(index) => {
                    self.trial(runner, search, report, index)?;
                    report.trials.last().and_then(|trial| trial.failure.clone())
                }
                None => match runner.verify(&params) {
                    Ok(()) => None,
                    Err(Stop::Failed(failure)) => Some(failure),
                    Err(Stop::Fatal(error)) => return Err(halted(Halt(params, error))),
                },
            };
            match failure {
                None => break,
                Some(failure) if failure.kind == FailureKind::Crashed => {
                    return Err(faulted(&params, &failure));
                }
                Some(failure) => drop(first.get_or_insert(failure)),
            }
        }
        Ok(())
    }
}

fn faulted(params: &Params, failure: &Failure) -> Error {
    let text = format!(
        "the default configuration [{}] faults, so nothing says what a right result is; mend it, or give the `Tuner` an `answer` or a `check`. The fault: {}",
        listed(params),
        failure.message
    );
    Error::new(ErrorKind::Fault, text)
}
