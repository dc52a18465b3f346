//! What a search found, as users see it: read-only views of a [`record`].

use std::path::Path;

use wavelaunch_search::Value;
use wavelaunch_tune::{Objective, record};

use super::trial::Trial;
use crate::{Error, Result};

/// The trials of one search, of one kernel on one device.
#[derive(Clone, Debug, PartialEq)]
pub struct Report(pub(crate) record::ReportRecord);

impl Report {
    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.0.kernel
    }

    /// The vendor's name for the device.
    pub fn device(&self) -> &str {
        &self.0.device
    }

    /// The extents of the range that was tuned. Empty for host code.
    pub fn range(&self) -> &[usize] {
        &self.0.range
    }

    /// Each parameter's name, and the values that it could take.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &[Value])> {
        self.0.params()
    }

    /// What was sought. The first decides which trial is [best](Report::best).
    pub fn objectives(&self) -> &[Objective] {
        &self.0.objectives
    }

    /// Every trial, in the order that they ended.
    pub fn trials(&self) -> &[Trial] {
        Trial::all(&self.0.trials)
    }

    /// The winner by the first objective, or `None` if every trial failed or was outvoted. Where the finalists were
    /// timed again it is the best of those.
    pub fn best(&self) -> Option<&Trial> {
        self.0.best().map(Trial::of)
    }

    /// The trials that no other beats in one objective and matches in the rest, in the order of the
    /// first objective. None is a failure.
    pub fn pareto_front(&self) -> Vec<&Trial> {
        self.0.pareto_front().into_iter().map(Trial::of).collect()
    }

    /// Whether the search ran to the end of its budget or its space. If not, [`best`](Self::best) is
    /// only the best so far.
    pub fn is_finished(&self) -> bool {
        self.0.unfinished().is_none()
    }

    /// Writes the winner to a file for [`Device::load_tuning`](crate::Device::load_tuning).
    ///
    /// Winners of other kernels, devices and sizes that the file already has are kept, so one file
    /// can serve a whole application. Programs that save to it at once take turns. After any error
    /// the file is as it was.
    ///
    /// A turn is a lock on the file `NAME.wavelaunch-lock` beside it (for a link, beside its
    /// target), which stays on Windows. A program that is killed loses its turn at once, and one that is
    /// stopped keeps the others waiting. On a file system with no locks, such as Lustre without `flock`,
    /// they create the folder `NAME.wavelaunch-turn` instead. If a killed program left that behind, this
    /// gives an error after 10 s. Locks must reach every machine that saves, which those of a
    /// `localflock` or `nolock` mount do not.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.save(path.as_ref()).map_err(Error::invalid)
    }

    /// All of it as versioned JSON, for [`from_json`](Self::from_json) and `wavelaunch report`.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// Reads what [`to_json`](Self::to_json) gave, in this release or an earlier one.
    pub fn from_json(json: &str) -> Result<Report> {
        record::ReportRecord::from_json(json)
            .map(Report)
            .map_err(Error::invalid)
    }
}
