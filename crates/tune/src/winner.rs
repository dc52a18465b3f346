//! Winners, and the file that carries them from a tuner to an application.

use std::collections::BTreeMap;
use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{As, Same, serde_conv};
use wavelaunch_ir::{Constant, MAX_RANK};

use crate::json::Versioned;
use crate::{Exception, Occasion};

/// The best configuration of one kernel, on one model of device, at one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Winner {
    /// The kernel's name.
    pub kernel: String,
    /// Changes when the kernel is edited. What comes before a dash is the same for all its winners.
    pub fingerprint: String,
    /// As in `DeviceInfo`.
    pub backend: String,
    /// The vendor's name for the device.
    pub device: String,
    /// The extents of the range that was tuned.
    pub range: Vec<usize>,
    /// The shape of each array. A source kernel's have one axis.
    pub arrays: Vec<Vec<usize>>,
    /// The [`magnitudes`] of the integer arguments.
    pub integers: Vec<u64>,
    /// Each parameter's value, as text.
    #[serde(with = "As::<BTreeMap<Same, AsText>>")]
    pub params: BTreeMap<String, String>,
    /// The restrictions of the search that depend on the range.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub require: Vec<String>,
    /// The very launch that its search verified it on. Version 1 has none, so its winners are verified
    /// for every launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified_on: Option<Occasion>,
    /// A digest of the files that a source kernel includes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<String>,
    /// The arguments that its search did not verify in the usual way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    /// Whether its search stopped early.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
}

impl Winner {
    /// Whether it is of the same kernel, device and sizes as `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        self.subject() == other.subject()
            && (&self.arrays, &self.integers) == (&other.arrays, &other.integers)
    }

    /// Whether release 0.1 saved it for a `#[kernel]`. That release computed fingerprints in another
    /// way, so such a winner goes by its kernel's name and its parameters.
    pub fn is_from_0_1(&self) -> bool {
        self.fingerprint.split('-').count() == 2
    }

    fn subject(&self) -> (&str, Option<&str>, &str, &str, &[usize]) {
        let code = self.fingerprint.split('-').next();
        (&self.kernel, code, &self.backend, &self.device, &self.range)
    }
}

/// The fingerprint of a `#[kernel]`'s winner, from the digests of the default configuration and of the
/// winner. Its third part is the version of the scheme, which those of release 0.1 lack.
pub fn kernel_fingerprint(default: &str, winner: &str) -> String {
    format!("{default}-{winner}-2")
}

/// How far apart two ranges are, by the ratios of their extents.
pub fn distance(a: &[usize], b: &[usize]) -> f64 {
    let ratio = |(&a, &b): (&usize, &usize)| a.max(b).max(1) as f64 / a.min(b).max(1) as f64;
    a.iter().zip(b).map(ratio).product()
}

/// The magnitudes of the integers among some scalars.
pub fn magnitudes(scalars: impl Iterator<Item = Constant>) -> impl Iterator<Item = u64> {
    let integers = scalars.filter(|scalar| scalar.ty.is_int());
    integers.map(|integer| integer.as_int().unsigned_abs() as u64)
}

/// What the ranges that share one automatic search have in common.
pub fn size_class(extents: &[usize]) -> [usize; MAX_RANK] {
    let round_up = |n: &usize| n.checked_next_power_of_two().unwrap_or(usize::MAX);
    std::array::from_fn(|axis| extents.get(axis).map_or(1, round_up))
}

const FILE: Versioned = Versioned {
    format: "wavelaunch-tuning",
    version: 2,
    noun: "tuning file",
    origin: "`Report::save` writes one",
    remedy: "tune again, or use the release that wrote it",
};

/// A key that is not known here might have restricted a winner.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: String,
    version: u64,
    winners: Vec<Winner>,
}

serde_conv!(
    /// An integer is written as a number, and anything else as a string.
    AsText,
    String,
    |text: &String| match text.parse::<i64>() {
        Ok(number) if number.to_string() == *text => Value::from(number),
        _ => Value::from(text.clone()),
    },
    |value: Value| match value {
        Value::String(text) => Ok::<_, Infallible>(text),
        other => Ok(other.to_string()),
    }
);

/// The winners in a file's text.
pub fn read(json: &str) -> Result<Vec<Winner>, String> {
    FILE.read(json).map(|file: File| file.winners)
}

/// The text of a file of these winners.
pub fn write(winners: Vec<Winner>) -> String {
    let file = File {
        format: FILE.format.into(),
        version: FILE.version,
        winners,
    };
    serde_json::to_string_pretty(&file).expect("all of its keys are strings") + "\n"
}
