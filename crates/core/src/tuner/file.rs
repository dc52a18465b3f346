//! The file that carries winners from a tuner to an application.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Winner;
use crate::{Device, Error, Result};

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

pub fn read(json: &str) -> Result<Vec<Winner>> {
    let json = json.trim_start_matches('\u{feff}');
    let refuse = |why: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "this is not a tuning file ({why}); `Report::save` writes one"
        ))
    };
    let head: Head = serde_json::from_str(json).map_err(|error| refuse(&error))?;
    if head.format != FORMAT {
        return Err(refuse(&format_args!("its format is {:?}", head.format)));
    }
    if head.version != VERSION {
        return Err(Error::invalid(format!(
            "the tuning file has version {}, and this release reads version {VERSION}; tune again, \
             or use the release that wrote it",
            head.version
        )));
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

impl Device {
    /// Has later launches use the winners in a file that `Report::save` wrote, each launch taking
    /// that of the nearest size that is valid for it.
    ///
    /// Winners of another model of device, or of a kernel that has since been edited, are left
    /// unused; a launch's [`Plan`](crate::Plan) says whether it is tuned.
    pub fn load_tuning(&self, json: &str) -> Result<()> {
        let info = self.info();
        let mut winners = read(json)?;
        winners.retain(|winner| winner.backend == info.backend && winner.device == info.name);
        self.winners().add(winners);
        Ok(())
    }
}
