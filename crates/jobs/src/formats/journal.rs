//! The file that a run keeps its trials in: a line of JSON that describes the search, and then a
//! line for each trial. A later line for a configuration replaces the earlier one.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use crate::Result;
use crate::cluster::Tasks;
use crate::files::{self, Limit, Text, about};
use crate::shard::Shard;

const FORMAT: &str = "wavelaunch-trials";
const VERSION: u32 = 1;

/// What such a file holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// A hash of all that the measurements depend on.
    pub job: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The array that the shard came from, so that one of its tasks can be run again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slurm_array: Option<Tasks>,
    /// The seconds after which a trial counted as hung.
    pub timeout: f64,
    /// The expressions that the trials' metrics came from, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, String>,
    pub report: ReportRecord,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    rest: T,
}

pub fn recognises(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Head {
        format: String,
    }

    // The start tells even if the line is cut. A tool that sorts keys moves the format further on.
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(64)]).replace(' ', "");
    let first = || {
        bytes
            .split(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default()
    };
    start.contains(&format!(r#""format":"{FORMAT}""#))
        || serde_json::from_slice(first()).is_ok_and(|head: Head| head.format == FORMAT)
}

pub fn read(path: &Path) -> Result<Contents> {
    let bytes = files::read(path, Limit::Results)?;
    if !recognises(&bytes) {
        return Err(about(path)(
            "this is not a file of trials that `wavelaunch tune` kept",
        ));
    }
    parse(path, bytes)
}

pub fn parse(path: &Path, mut bytes: Vec<u8>) -> Result<Contents> {
    #[derive(Deserialize)]
    struct Nothing {}

    // A kill can cut the last line anywhere, even within a character.
    if let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n')
        && serde_json::from_slice::<TrialRecord>(&bytes[end..]).is_err()
    {
        bytes.truncate(end);
    }
    let file = Text::decode(path, &bytes)?;
    let mut lines = file.text.lines().enumerate();
    let first = lines.next().map_or("", |(_, line)| line);
    let wrong = |error| file.json_error(0, &error);
    let Versioned::<Nothing> { version, .. } = serde_json::from_str(first).map_err(wrong)?;
    if version != VERSION {
        let cause = format!(
            "it has version {version}, and this Wavelaunch reads version {VERSION}; use a newer one"
        );
        return Err(file.error_on(1, cause));
    }
    let mut contents: Contents = serde_json::from_str(first).map_err(wrong)?;
    let report = &mut contents.report;
    let mut trials = Vec::new();
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let trial: TrialRecord =
            serde_json::from_str(line).map_err(|e| file.json_error(number, &e))?;
        if !report.can_hold(&trial) {
            return Err(file.error_on(number + 1, "its parameters are not those of line 1"));
        }
        (trial.check_time()).map_err(|cause| file.error_on(number + 1, cause))?;
        trials.push(trial);
    }
    report.trials = latest(trials);
    super::check_width(report, path)?;
    Ok(contents)
}

/// One trial for each configuration: its last, at the index of its first.
pub fn latest(trials: impl IntoIterator<Item = TrialRecord>) -> Vec<TrialRecord> {
    let (mut kept, mut indices) = (Vec::new(), HashMap::new());
    for trial in trials {
        let values: Vec<_> = trial.params().map(|(_, value)| value.clone()).collect();
        match *indices.entry(values).or_insert(kept.len()) {
            index if index < kept.len() => kept[index] = trial,
            _ => kept.push(trial),
        }
    }
    kept
}

fn write(path: &Path, contents: &Contents) -> Result<()> {
    let mut rest = contents.clone();
    let trials = std::mem::take(&mut rest.report.trials);
    let mut text = line(&Versioned {
        format: FORMAT.to_owned(),
        version: VERSION,
        rest,
    })?;
    for trial in &trials {
        text += &line(trial)?;
    }
    files::write(path, text.as_bytes())
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

/// The file, open for one run to add to.
pub struct Journal {
    path: PathBuf,
    file: File,
    option: &'static str,
}

impl Journal {
    /// Opens the file, or makes it, and gives what it holds. `option` is how the user names another.
    pub fn open(path: &Path, option: &'static str) -> Result<(Journal, Option<Contents>)> {
        fs::create_dir_all(files::folder_of(path)).map_err(about(path))?;
        let journal = Journal::lock(path, option)?;
        let is_empty = journal.file.metadata().map_err(about(path))?.len() == 0;
        // Windows lets nothing else read a locked file.
        drop(journal);
        let advise = |error| format!("{error}\nmove it away, or name another with {option}");
        let contents = (!is_empty).then(|| read(path).map_err(advise));
        Ok((Journal::lock(path, option)?, contents.transpose()?))
    }

    fn lock(path: &Path, option: &'static str) -> Result<Journal> {
        let file = (File::options().read(true).append(true).create(true))
            .open(path)
            .map_err(|error| about(path)(format!("{error}; name another file with {option}")))?;
        // Some cluster file systems have no locks, which is no reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(about(path)(format!(
                "another run is using it; wait for that, or name another file with {option}"
            )));
        }
        let path = path.to_owned();
        Ok(Journal { path, file, option })
    }

    /// Makes it hold just `contents`. With `keep_old`, what it held is [kept](files::keep_old).
    pub fn restart(self, contents: &Contents, keep_old: bool) -> Result<Journal> {
        let Journal { path, file, option } = self;
        drop(file);
        if keep_old {
            let old = files::keep_old(&path)?;
            log::info!("the earlier trials are now in {}", old.display());
        }
        write(&path, contents)?;
        Journal::lock(&path, option)
    }

    pub fn add(&mut self, trial: &TrialRecord) -> Result<()> {
        let written = self.file.write_all(line(trial)?.as_bytes());
        let advise =
            |error| format!("{error}; the same command goes on from the trials that it holds");
        written.map_err(advise).map_err(about(&self.path))
    }
}
