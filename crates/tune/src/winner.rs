//! Winners, and the file that carries them from a tuner to an application.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wavelaunch_ir::{Constant, MAX_RANK};

/// The best configuration of one kernel, on one model of device, at one size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    pub params: BTreeMap<String, String>,
    /// The restrictions of the search that depend on the range.
    pub require: Vec<String>,
}

impl Winner {
    /// Whether it is of the same kernel, device and sizes as `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        self.subject() == other.subject()
            && (&self.arrays, &self.integers) == (&other.arrays, &other.integers)
    }

    fn subject(&self) -> (&str, Option<&str>, &str, &str, &[usize]) {
        let code = self.fingerprint.split('-').next();
        (&self.kernel, code, &self.backend, &self.device, &self.range)
    }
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

const FORMAT: &str = "wavelaunch-tuning";
const VERSION: u64 = 1;

/// What every version starts with.
#[derive(Deserialize)]
struct Head {
    format: String,
    version: u64,
}

/// A key that is not known here might have restricted a winner.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: String,
    version: u64,
    winners: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    kernel: String,
    fingerprint: String,
    backend: String,
    device: String,
    range: Vec<usize>,
    arrays: Vec<Vec<usize>>,
    integers: Vec<u64>,
    params: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    require: Vec<String>,
}

/// The winners in a file's text.
pub fn read(json: &str) -> Result<Vec<Winner>, String> {
    let json = &*crate::text::decode(json.as_bytes()).0;
    let refuse = |why: &dyn std::fmt::Display| {
        format!("this is not a tuning file ({why}); `Report::save` writes one")
    };
    let head: Head = serde_json::from_str(json).map_err(|error| refuse(&error))?;
    if head.format != FORMAT {
        return Err(refuse(&format_args!("its format is {:?}", head.format)));
    }
    if head.version != VERSION {
        return Err(format!(
            "the tuning file has version {}, and this release reads version {VERSION}; tune again, \
             or use the release that wrote it",
            head.version
        ));
    }
    let file: File = serde_json::from_str(json).map_err(|error| refuse(&error))?;
    let text = |(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    };
    let winners = file.winners.into_iter().map(|entry| Winner {
        kernel: entry.kernel,
        fingerprint: entry.fingerprint,
        backend: entry.backend,
        device: entry.device,
        range: entry.range,
        arrays: entry.arrays,
        integers: entry.integers,
        params: entry.params.into_iter().map(text).collect(),
        require: entry.require,
    });
    Ok(winners.collect())
}

/// The text of a file of these winners.
pub fn write(winners: Vec<Winner>) -> String {
    let value = |(name, text): (String, String)| match text.parse::<i64>() {
        Ok(number) if number.to_string() == text => (name, number.into()),
        _ => (name, text.into()),
    };
    let entries = winners.into_iter().map(|winner| Entry {
        kernel: winner.kernel,
        fingerprint: winner.fingerprint,
        backend: winner.backend,
        device: winner.device,
        range: winner.range,
        arrays: winner.arrays,
        integers: winner.integers,
        params: winner.params.into_iter().map(value).collect(),
        require: winner.require,
    });
    let file = File {
        format: FORMAT.into(),
        version: VERSION,
        winners: entries.collect(),
    };
    serde_json::to_string_pretty(&file).expect("all of its keys are strings") + "\n"
}
