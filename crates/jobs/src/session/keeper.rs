//! What a script adds to the search's loop: its metrics, its cache and its page.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use serde_json::Value as Json;
use wavelaunch_search::Parameter;
use wavelaunch_tune::json::Ordered;
use wavelaunch_tune::record::TrialRecord;
use wavelaunch_tune::{FailureKind, Hooks, Objective, Params, listed};

use super::{Origin, Scorer, positions};
use crate::files::Text;
use crate::formats::kernel_tuner::{self, Contents, OpenCache};
use crate::formats::{self, Live};
use crate::{Error, Result};

/// The head of a cache as JSON, and its entries' keys, unless there is no such file.
pub fn cache_outline(path: &Path) -> Result<Option<(String, Vec<String>)>> {
    Ok(Contents::read(path)?.map(|contents| (contents.head(), contents.keys())))
}

/// The results that the text of a cache has, in the T4 format.
pub fn t4(cache: &str) -> Result<String> {
    let (path, text) = ("the results".into(), kernel_tuner::mend(cache).0);
    formats::t4::write(&kernel_tuner::read(&Text { path, text })?)
}

pub(super) enum Cache {
    None,
    Open(OpenCache),
    /// It must have every trial, and the time that they took passes as they are read.
    Simulated {
        contents: Contents,
        seconds_left: f64,
    },
}

pub(super) struct Keeper {
    pub scorer: Box<dyn Scorer>,
    pub parameters: Vec<Parameter>,
    pub objectives: Vec<Objective>,
    pub cache: Cache,
    /// Whether a wrong result would be found out.
    pub verifies: bool,
    pub live: Live,
    /// Trials that were made elsewhere, until they are recalled.
    pub given: HashMap<Params, String>,
    /// The entry of the trial that was scored last, if the cache is to get it. Scoring cannot fail, so
    /// an error waits here too, until the trial is kept.
    pub scored: RefCell<Result<Option<String>, String>>,
}

impl Keeper {
    pub fn knows(&self, params: &Params) -> bool {
        self.cached(params).is_some()
    }

    fn cached(&self, params: &Params) -> Option<&str> {
        // A failure may have come from a mistake in the source or the answer that is now mended.
        let is_retried = |kind| match kind {
            FailureKind::Hung => false,
            FailureKind::WrongResult => self.verifies,
            _ => true,
        };
        match &self.cache {
            Cache::None => None,
            Cache::Open(cache) => (cache.contents().get(&kernel_tuner::key(params)))
                .filter(|entry| !kernel_tuner::own_failure(entry).is_some_and(is_retried)),
            Cache::Simulated { contents, .. } => contents.get(&kernel_tuner::key(params)),
        }
    }

    /// Has the script complete an entry. Gives the trial that it then stands for, and the entry.
    fn complete(
        &self,
        params: &Params,
        entry: &str,
        origin: Origin,
    ) -> Result<(TrialRecord, String)> {
        let entry = (self.scorer).score(&positions(&self.parameters, params)?, entry, origin)?;
        let fields: Ordered<Json> = serde_json::from_str(&kernel_tuner::mend(&entry).0)?;
        let names: Vec<String> = params.iter().map(|(name, _)| name.clone()).collect();
        let sought: Vec<&str> = self.objectives.iter().map(Objective::name).collect();
        let number = |name: &str| fields.0.iter().find(|(own, _)| own == name)?.1.as_f64();
        let numbers: Vec<_> = sought
            .iter()
            .filter_map(|&name| Some((name.to_owned(), number(name)?)))
            .collect();
        let trial = kernel_tuner::trial(&names, &sought, fields);
        let mut trial =
            trial.map_err(|cause| format!("the result of {} {cause}", listed(params)))?;
        trial.params.clone_from(params);
        // An objective may be any of the entry's numbers, even a parameter.
        for (name, value) in numbers {
            if trial.metric(&name).is_none() {
                trial.metrics.push((name, value));
            }
        }
        Ok((trial, entry))
    }
}

impl Hooks<Error> for Keeper {
    fn score(&self, trial: &mut TrialRecord) {
        trial.metrics.clear();
        let entry = kernel_tuner::entry(trial, self.objectives.first());
        let completed = self.complete(&trial.params, &entry, Origin::Bench);
        let entry = completed.map(|(completed, entry)| {
            // The script's own `power` or `time` is the one that counts.
            let own = [("energy", completed.energy), ("power", completed.power)];
            let own = own
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)));
            trial.metrics = completed.metrics.into_iter().chain(own).collect();
            trial.seconds = completed.seconds;
            Some(entry)
        });
        *self.scored.borrow_mut() = entry.map_err(|error| error.to_string());
    }

    fn recall(&mut self, params: &Params) -> Result<Option<TrialRecord>> {
        if let Some(entry) = self.given.remove(params) {
            let (trial, entry) = self.complete(params, &entry, Origin::Elsewhere)?;
            *self.scored.get_mut() = Ok(Some(entry));
            return Ok(Some(trial));
        }
        let completed = self
            .cached(params)
            .map(|entry| self.complete(params, entry, Origin::Cache));
        let completed = completed.transpose()?;
        if let Cache::Simulated { seconds_left, .. } = &mut self.cache {
            let missing = || {
                format!(
                    "the cache has no result for {}, and a simulation needs them all",
                    listed(params)
                )
            };
            match kernel_tuner::seconds_spent(&completed.as_ref().ok_or_else(missing)?.1) {
                Some(seconds) => *seconds_left -= seconds,
                None if seconds_left.is_infinite() => {}
                None => {
                    return Err(
                        "the cache does not say how long its trials took, which `time_limit` needs"
                            .into(),
                    );
                }
            }
        }
        Ok(completed.map(|(trial, _)| trial))
    }

    fn is_spent(&self) -> bool {
        matches!(self.cache, Cache::Simulated { seconds_left, .. } if seconds_left <= 0.0)
    }

    fn keep(&mut self, trial: &TrialRecord) -> Result<()> {
        let entry = std::mem::replace(self.scored.get_mut(), Ok(None))?;
        self.live.add(trial);
        match (&mut self.cache, entry) {
            (Cache::Open(cache), Some(entry)) => cache.add(kernel_tuner::key(&trial.params), entry),
            _ => Ok(()),
        }
    }
}
