//! The files that a user has asked for, and the checks that keep them from replacing any other.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use wavelaunch_tune::Objective;
use wavelaunch_tune::record::ReportRecord;

use super::{Live, csv, header, kernel_tuner, page, t4};
use crate::Result;
use crate::files::{self, about};

/// A format that results can be written in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// One self-contained web page.
    Html,
    /// A row for each trial.
    Csv,
    /// Kernel Tuner's cache.
    Cache,
    /// The T4 results format.
    T4,
    /// A C header that defines the winner's parameters.
    Header,
    /// The winner, for `Device::load_tuning`.
    Tuning,
}

/// At most one file for each format.
#[derive(Default)]
pub struct Outputs(BTreeMap<Format, PathBuf>);

impl Outputs {
    /// It is an error if two formats have the same file.
    pub fn new(files: BTreeMap<Format, PathBuf>) -> Result<Outputs> {
        let mut seen = HashSet::new();
        for path in files.values() {
            let whole = path.canonicalize().or_else(|_| std::path::absolute(path));
            if !seen.insert(whole.map_err(about(path))?) {
                return Err(about(path)("two outputs have this name"));
            }
        }
        Ok(Outputs(files))
    }

    /// The files, in the order that they are written.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values()
    }

    pub(crate) fn has(&self, format: Format) -> bool {
        self.0.contains_key(&format)
    }

    /// Keeps those that can follow a search up with it.
    pub(crate) fn follow(&self, report: &ReportRecord) -> Live {
        let path = |format| self.0.get(&format).map(PathBuf::as_path);
        Live::new(report, path(Format::Html), path(Format::Cache))
    }

    /// Refuses to write over a file that is being read.
    pub fn spare(&self, input: &Path) -> Result<()> {
        match self.paths().find(|path| files::are_same(path, input)) {
            Some(path) => Err(about(path)(
                "this is an input, so give the output another name",
            )),
            None => Ok(()),
        }
    }

    /// Writes the results that other files hold, ranked by `objectives` if there are any.
    pub fn convert(&self, inputs: &[PathBuf], objectives: &[Objective]) -> Result<()> {
        let read = |path: &PathBuf| {
            let mut report = self.read(path)?;
            super::rank_by(&mut report, objectives, path)?;
            (report.unfinished()).inspect(|note| log::warn!("{}: {note}", path.display()));
            Ok(report)
        };
        self.write(&inputs.iter().map(read).collect::<Result<Vec<_>>>()?)
    }

    /// One shard's trials can be looked at, but the best of them is not the search's winner.
    fn read(&self, path: &Path) -> Result<ReportRecord> {
        self.spare(path)?;
        let (report, shard) = super::read_with_shard(path)?;
        if let Some(shard) = shard {
            let part = format!("it is only one of {} shards", shard.count);
            if self.has(Format::Header) || self.has(Format::Tuning) {
                return Err(about(path)(format!(
                    "{part}; join them with `wavelaunch merge` to find the winner"
                )));
            }
            log::warn!("{}: {part}", path.display());
        }
        Ok(report)
    }

    /// Writes each file. Only a header and a saved tuning can hold several searches.
    pub fn write(&self, reports: &[ReportRecord]) -> Result<()> {
        for (format, path) in &self.0 {
            // These formats cannot say that the trials that passed are in doubt.
            if !matches!(format, Format::Html | Format::Csv)
                && let Some(dispute) = reports.iter().find_map(ReportRecord::dispute)
            {
                return Err(about(path)(dispute));
            }
            let text = match (format, reports) {
                (Format::Tuning, _) => {
                    reports.iter().try_for_each(|report| save(report, path))?;
                    continue;
                }
                (Format::Header, _) => header::write(reports).map_err(about(path))?,
                (Format::Html, [report]) => page::write(report, false)?,
                (Format::Csv, [report]) => csv::write(report)?,
                (Format::Cache, [report]) => kernel_tuner::write(report)?,
                (Format::T4, [report]) => t4::write(report)?,
                _ => {
                    return Err(about(path)(
                        "this format holds one search; give one file, or join shards with `wavelaunch merge`",
                    ));
                }
            };
            files::write(path, text.as_bytes())?;
        }
        Ok(())
    }
}

fn save(report: &ReportRecord, path: &Path) -> Result<()> {
    if report.fingerprint.is_empty() {
        return Err(about(path)(
            "only a device kernel that Wavelaunch measured can be saved for `load_tuning`; use --header",
        ));
    }
    Ok(report.save(path)?)
}
