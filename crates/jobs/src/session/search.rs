//! A script's search, a step at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::Deserialize;
use wavelaunch_search::{Goal, Space};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{
    Hooks, Params, Passed, Runner, Settings, Step, Stop, StrategyChoice, Tuning, objective,
    params_of,
};

use super::keeper::{Cache, Keeper};
use super::{Bench, Positions, Scorer};
use crate::files::about;
use crate::formats::Live;
use crate::formats::kernel_tuner::{Contents, OpenCache};
use crate::{Error, Result, duration};

/// How a [`Search`] is steered, and where its trials go.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchOptions {
    /// These two are for the page.
    kernel: String,
    device: String,
    strategy: String,
    max_trials: usize,
    max_seconds: Option<f64>,
    seed: u64,
    /// The samples of each trial.
    runs: usize,
    /// Each name, with whether more is better.
    objectives: Vec<(String, bool)>,
    /// A file, with the JSON of its head in case it is new.
    cache: Option<(PathBuf, String)>,
    /// Whether the cache is only replayed.
    simulates: bool,
    /// Whether the script has an answer or a check.
    verifies: bool,
    page: Option<PathBuf>,
}

/// Every configuration is timed once.
impl Default for SearchOptions {
    fn default() -> Self {
        SearchOptions {
            kernel: String::new(),
            device: String::new(),
            strategy: "brute_force".to_owned(),
            max_trials: usize::MAX,
            max_seconds: None,
            seed: 0,
            runs: 1,
            objectives: vec![("time".to_owned(), false)],
            cache: None,
            simulates: false,
            verifies: false,
            page: None,
        }
    }
}

/// Its cache is closed, and its page finished, when this is dropped.
pub struct Search {
    tuning: Tuning,
    report: ReportRecord,
    keeper: Keeper,
}

impl Search {
    /// Opens its cache.
    pub fn new(scorer: Box<dyn Scorer>, space: Space, options: SearchOptions) -> Result<Search> {
        let max_time = options.max_seconds.map(duration).transpose();
        let max_time = max_time.map_err(|cause| format!("time_limit: {cause}"))?;
        let goal = |is_maximized| {
            if is_maximized {
                Goal::Maximize
            } else {
                Goal::Minimize
            }
        };
        let objectives = options.objectives.iter();
        let mut report = ReportRecord {
            objectives: objectives
                .map(|(name, more)| objective(name, goal(*more)))
                .collect(),
            planned: Some(options.max_trials.min(space.size())),
            ..ReportRecord::new(&options.kernel, &options.device, &[])
        };
        report.set_params(&space);
        let parameters = space.parameters().to_vec();
        let real_time = max_time.filter(|_| !options.simulates);
        let settings = Settings {
            strategy: &StrategyChoice::Named(options.strategy),
            max_trials: options.max_trials,
            seed: options.seed,
            deadline: real_time.and_then(|time| Instant::now().checked_add(time)),
        };
        let tuning = Tuning::new(space, &report.objectives, &settings)?.runs(options.runs);
        let cache = match &options.cache {
            None => Cache::None,
            Some((path, _)) if options.simulates => Cache::Simulated {
                contents: Contents::read(path)?
                    .ok_or_else(|| about(path)("there is no such cache"))?,
                seconds_left: options.max_seconds.unwrap_or(f64::INFINITY),
            },
            Some((path, head)) => Cache::Open(OpenCache::resume(path, head)?),
        };
        let keeper = Keeper {
            scorer,
            parameters,
            objectives: report.objectives.clone(),
            cache,
            verifies: options.verifies,
            live: Live::new(&report, options.page.as_deref(), None),
            given: HashMap::new(),
            scored: RefCell::new(Ok(None)),
        };
        Ok(Search {
            tuning,
            report,
            keeper,
        })
    }

    /// Makes the trials of those of these configurations that have none, as far as the budget goes.
    pub fn try_each(&mut self, configs: &[Positions], bench: Option<&mut Bench>) -> Result<()> {
        let indices = configs.iter().map(|config| self.index(config));
        self.step(Step::Try(&indices.collect::<Result<Vec<_>>>()?), bench)
    }

    /// Spends the rest of the budget as the strategy says.
    pub fn explore(&mut self, bench: Option<&mut Bench>) -> Result<()> {
        self.step(Step::Explore, bench)
    }

    /// Times and verifies the best of the bench's trials again.
    pub fn conclude(&mut self, bench: &mut Bench) -> Result<()> {
        self.step(Step::Conclude, Some(bench))
    }

    /// How many more trials may start.
    pub fn trials_left(&self) -> usize {
        match self.keeper.is_spent() {
            true => 0,
            false => self.tuning.trials_left(),
        }
    }

    /// Whether the cache has a configuration.
    pub fn is_cached(&self, config: &Positions) -> Result<bool> {
        Ok(self.keeper.knows(&self.params(self.index(config)?)))
    }

    /// See [`Tuning::ask`].
    pub fn ask(&mut self, few: usize) -> Vec<Positions> {
        let indices = self.tuning.ask(few).into_iter();
        indices
            .map(|index| super::positions_at(self.tuning.space(), index))
            .collect()
    }

    /// Records a trial that was made elsewhere, from its entry.
    pub fn tell(&mut self, config: &Positions, entry: String) -> Result<()> {
        let index = self.index(config)?;
        self.keeper.given.insert(self.params(index), entry);
        self.step(Step::Recall(index), None)
    }

    fn index(&self, config: &Positions) -> Result<usize> {
        let index = self.tuning.space().find_positions(config);
        Ok(index.ok_or("a configuration is not in the space")?)
    }

    fn params(&self, index: usize) -> Params {
        params_of(self.tuning.space().config(index))
    }

    fn step(&mut self, step: Step<'_>, bench: Option<&mut Bench>) -> Result<()> {
        let runner: &mut dyn Runner<Error = Error> = match bench {
            Some(bench) => bench,
            None => &mut NoBench,
        };
        let outcome = (self.tuning).step(step, runner, &mut self.keeper, &mut self.report);
        outcome.map_err(crate::tune::explain)
    }
}

/// For steps in which every trial is recalled.
struct NoBench;

impl Runner for NoBench {
    type Error = Error;

    fn verify(&mut self, _: &Params) -> Result<Passed, Stop<Error>> {
        Err(Stop::Fatal(
            "this search has nothing to run a kernel on".into(),
        ))
    }

    fn sample(&mut self, params: &Params, _: usize) -> Result<Vec<f64>, Stop<Error>> {
        self.verify(params).map(|_| Vec::new())
    }
}
