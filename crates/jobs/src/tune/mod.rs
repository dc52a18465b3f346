//! Searching a job's space, by measurement or in recorded results.

mod measure;
mod replay;

use std::path::PathBuf;
use std::time::Instant;

use wavelaunch::Objective;
use wavelaunch_search::Space;
use wavelaunch_tune::{self as tune, StrategyChoice, Tuning};

pub(crate) use measure::explain;
pub use measure::run as measure;
pub use replay::run as replay;
pub use wavelaunch_tune::Progress;

use crate::files::about;
use crate::formats::{self, Outputs};
use crate::job::{Job, Settings};
use crate::{Result, Shard};

/// What the caller adds to a job.
#[derive(Default)]
pub struct Options {
    /// Those that are set override the job's own.
    pub settings: Settings,
    /// Other devices' results, for the default strategy to start from.
    pub warm_start: Vec<PathBuf>,
    /// The part of the space to search, if that is not left to Slurm or MPI.
    pub shard: Option<Shard>,
    /// The journal, if it is not `JOB.trials.jsonl` beside the job.
    pub trials: Option<PathBuf>,
    /// Whether to ignore the trials that the journal has.
    pub fresh: bool,
    /// Whether verification is off, whatever the job says.
    pub no_verify: bool,
    /// What the caller will write. A search refuses to start if they do not suit it.
    pub outputs: Outputs,
}

/// The trials that a search is to make, with all its shards.
fn budget(space: &Space, settings: &Settings) -> usize {
    settings.max_trials.unwrap_or(usize::MAX).min(space.size())
}

/// When a search that starts now must end.
fn deadline(settings: &Settings) -> Option<Instant> {
    Instant::now().checked_add(settings.max_time?)
}

impl Options {
    fn settings(&self, job: Option<&Job>) -> Settings {
        let own = job.map(|job| job.settings.clone()).unwrap_or_default();
        let given = self.settings.clone();
        Settings {
            device: given.device.or(own.device),
            strategy: given.strategy.or(own.strategy),
            max_trials: given.max_trials.or(own.max_trials),
            max_time: given.max_time.or(own.max_time),
            timeout: given.timeout.or(own.timeout),
            seed: given.seed.or(own.seed),
            objectives: match given.objectives.is_empty() {
                true => own.objectives,
                false => given.objectives,
            },
        }
    }

    /// A search of a shard of a space, unless that has no configurations.
    fn tuning(
        &self,
        space: &Space,
        shard: Option<Shard>,
        settings: &Settings,
        objectives: &[Objective],
        deadline: Option<Instant>,
    ) -> Result<Option<Tuning>> {
        let shard = shard.unwrap_or(Shard { index: 0, count: 1 });
        let budget = budget(space, settings);
        let Some(space) = shard.of(space) else {
            return Ok(None);
        };
        let strategy = settings.strategy.clone();
        let settings = tune::Settings {
            strategy: &strategy.map_or(StrategyChoice::Default, StrategyChoice::Named),
            max_trials: shard.share(budget),
            seed: settings.seed.unwrap_or(0),
            deadline,
        };
        let mut tuning = Tuning::new(space, objectives, &settings)?;
        for path in &self.warm_start {
            let is_useful;
            (tuning, is_useful) = tuning.warm_start(&formats::read(path)?.trials);
            if !is_useful {
                let name = objectives[0].name();
                let cause = format!(
                    "none of its trials has both a value of {name:?} and this space's values for the parameters that the two share"
                );
                return Err(about(path)(cause));
            }
        }
        Ok(Some(tuning))
    }
}
