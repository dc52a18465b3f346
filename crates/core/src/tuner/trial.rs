//! One configuration and what came of it, as users see them.

use std::{fmt, slice};

use wavelaunch_search::Value;
use wavelaunch_tune::{Failure, record};

/// A configuration that was tried. Times are in seconds.
#[derive(Clone, Debug, PartialEq)]
#[repr(transparent)]
pub struct Trial(record::TrialRecord);

impl Trial {
    pub(crate) fn all(records: &[record::TrialRecord]) -> &[Trial] {
        // SAFETY: a `Trial` has the layout of its record, and no rules of its own.
        unsafe { slice::from_raw_parts(records.as_ptr().cast(), records.len()) }
    }

    pub(crate) fn of(record: &record::TrialRecord) -> &Trial {
        &Trial::all(slice::from_ref(record))[0]
    }

    /// The value of one parameter.
    pub fn param(&self, name: &str) -> Option<&Value> {
        self.0.param(name)
    }

    /// Each parameter's name and value.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.params()
    }

    /// The time of one launch. It is infinite for a failure.
    pub fn seconds(&self) -> f64 {
        self.0.seconds()
    }

    /// Each timing that [`seconds`](Trial::seconds) was taken from.
    pub fn samples(&self) -> &[f64] {
        &self.0.samples
    }

    /// How long it took to compile.
    pub fn compile_seconds(&self) -> f64 {
        self.0.compile_seconds
    }

    /// The energy of one launch in joules, if that was measured.
    pub fn energy(&self) -> Option<f64> {
        self.0.energy
    }

    /// The mean power in watts, if that was measured.
    pub fn power(&self) -> Option<f64> {
        self.0.power
    }

    /// One of the user's metrics, or `seconds` (also called `time`), `energy` or `power`.
    /// `None` for a failure, and where there is no finite value.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.0.metric(name)
    }

    /// The name and value of each of the user's metrics.
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.0.metrics()
    }

    /// A sentence for people: which arrays were verified, against what, and the largest difference.
    pub fn verification(&self) -> String {
        self.0.verification()
    }

    /// The largest absolute difference from what was expected, if it passed and anything was compared.
    pub fn largest_difference(&self) -> Option<f64> {
        self.0.largest_difference()
    }

    /// Why it failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        self.0.failure.as_ref()
    }
}

/// Such as `block_size_x=128, tile=4: 0.0132 ms`.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
