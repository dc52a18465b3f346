//! The files that hold a report or its winner.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::ReportRecord;
use crate::files::update_file;
use crate::json::Versioned;
use crate::winner::{self, Winner};

/// What a report's JSON calls itself.
pub const FORMAT: &str = "wavelaunch-report";
const FILE: Versioned = Versioned {
    format: FORMAT,
    version: 1,
    noun: "report",
    origin: "`Report::to_json` gives one",
    remedy: "use the release that wrote it",
};

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u64,
    report: Option<T>,
}

impl ReportRecord {
    pub fn to_json(&self) -> String {
        let file = File {
            format: FORMAT.to_owned(),
            version: FILE.version,
            report: Some(self),
        };
        serde_json::to_string(&file).expect("all of its keys are strings") + "\n"
    }

    pub fn from_json(json: &str) -> Result<ReportRecord, String> {
        let report = FILE.read::<File<Self>>(json)?.report;
        let report = report.ok_or_else(|| FILE.refuse("it has no `report`"))?;
        for (number, trial) in (1..).zip(&report.trials) {
            let wrong = |why| format!("trial {number} of the report: {why}");
            trial.check_time().map_err(wrong)?;
        }
        match report.trials.iter().all(|trial| report.can_hold(trial)) {
            true => Ok(report),
            false => Err(FILE.refuse("a trial's parameters are not the report's")),
        }
    }

    /// Adds the winner to a file for `Device::load_tuning`.
    pub fn save(&self, path: &Path) -> Result<(), String> {
        let refuse =
            |why: &dyn std::fmt::Display| format!("cannot save to {}: {why}", path.display());
        let winner = self
            .winner()
            .ok_or_else(|| match (self.dispute(), self.best()) {
                (Some(dispute), _) => refuse(&dispute),
                (_, None) => refuse(&"every trial failed, so there is no winner"),
                (_, Some(_)) => {
                    refuse(&"only a search of a kernel on a device has a winner to load")
                }
            })?;
        let add_winner = |earlier: &str| {
            let mut winners = match earlier.trim().is_empty() {
                true => Vec::new(),
                false => winner::read(earlier).map_err(|why| {
                    io::Error::other(format!("{why}; remove it, or choose another name"))
                })?,
            };
            winners.retain(|old| !winner.replaces(old));
            winners.push(winner.clone());
            Ok(winner::write(winners))
        };
        update_file(path, add_winner).map_err(|why| refuse(&why))
    }

    pub fn winner(&self) -> Option<Winner> {
        let params = self
            .best()
            .filter(|_| !self.backend.is_empty() && !self.fingerprint.is_empty())?
            .params();
        Some(Winner {
            kernel: self.kernel.clone(),
            fingerprint: self.fingerprint.clone(),
            backend: self.backend.clone(),
            device: self.device.clone(),
            range: self.range.clone(),
            arrays: self.arrays.clone(),
            integers: self.integers.clone(),
            params: params
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            require: self.require.clone(),
            verified_on: self.verified_on.clone(),
            headers: self.headers.clone(),
            exceptions: self.exceptions.clone(),
            unfinished: self.unfinished().is_some(),
        })
    }
}
