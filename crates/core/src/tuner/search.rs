//! The loop of a search: ask, compile ahead, measure, tell.

use wavelaunch_search::{Search, Space, SpaceBuilder, strategies};
use wavelaunch_tune::record::{Report, Trial, goal};
use wavelaunch_tune::timing::{measure, settle};
use wavelaunch_tune::{Objective, Params, Runner};

use super::reference::Defaults;
use super::{Tuner, halted, lock, search_error};
use crate::{Error, Result};

const DEFAULT_TRIALS: usize = 200;
/// In a larger space, working out every group size would take longer than the hint saves.
pub(super) const MOST_HINTED: usize = 200_000;
/// Configurations that are compiled together when the order does not depend on results.
const BLIND_BATCH: usize = 256;

impl Tuner {
    pub(super) fn needs_energy(&self) -> bool {
        let is_sensed = |name: &str| matches!(name, "energy" | "power") && !self.is_metric(name);
        self.energy
            || self
                .objectives
                .iter()
                .any(|objective| is_sensed(objective.name()))
    }

    fn is_metric(&self, name: &str) -> bool {
        self.metrics.iter().any(|(own, _)| own == name)
    }

    /// Checks the settings, and notes the parameters and objectives in the report.
    pub(super) fn search(&self, space: SpaceBuilder<'_>, report: &mut Report) -> Result<Search> {
        *lock(&self.unfinished) = None;
        const BUILT_IN: [&str; 4] = ["seconds", "time", "energy", "power"];
        let mut names = self.objectives.iter().map(Objective::name);
        if let Some(name) = names.find(|name| !BUILT_IN.contains(name) && !self.is_metric(name)) {
            let own = self.metrics.iter().map(|(name, _)| name.as_str());
            let known: Vec<&str> = BUILT_IN.into_iter().chain(own).collect();
            return Err(Error::invalid(format!(
                "there is no metric {name:?} to seek; there are {known:?}"
            )));
        }
        if self.max_trials == Some(0) {
            return Err(Error::invalid(
                "`max_trials` is 0, and a search needs at least 1",
            ));
        }
        if let Some(tolerance) = self
            .tolerance
            .filter(|given| !(given.absolute >= 0.0 && given.relative >= 0.0))
        {
            return Err(Error::invalid(format!(
                "tolerances must be 0 or more, not {} and {}",
                tolerance.absolute, tolerance.relative
            )));
        }
        let space = self
            .require
            .iter()
            .fold(space, |space, text| space.require(text));
        let space = space.build().map_err(search_error)?;
        let parameters = space.parameters().iter();
        report.params = parameters
            .map(|p| (p.name().to_owned(), p.values().to_vec()))
            .collect();
        if !self.objectives.is_empty() {
            report.objectives = self.objectives.clone();
        }
        let budget = self.max_trials.unwrap_or(if self.is_exhaustive {
            usize::MAX
        } else {
            DEFAULT_TRIALS
        });
        let strategy = match &self.strategy {
            Some(new) => new()?,
            None if budget >= space.size() => {
                strategies::by_name("brute_force").map_err(search_error)?
            }
            None if self.objectives.len() > 1 => {
                strategies::by_name("nsga2").map_err(search_error)?
            }
            None => strategies::default(),
        };
        let goals: Vec<_> = report.objectives.iter().map(goal).collect();
        let search = Search::new(space, strategy)
            .seed(self.seed)
            .max_trials(budget);
        let mut search = search.goals(&goals).map_err(search_error)?;
        for other in &self.others {
            let result = |trial: &Trial| {
                let mut trial = trial.clone();
                self.score(&mut trial);
                Some((
                    find(search.space(), &trial.params)?,
                    trial.metric(report.objectives[0].name()),
                ))
            };
            let results: Vec<_> = other.trials.iter().filter_map(result).collect();
            search = search.warm_start(results);
        }
        Ok(search)
    }

    fn score(&self, trial: &mut Trial) {
        trial.metrics.clear();
        if trial.failure.is_none() {
            for (name, metric) in &self.metrics {
                let value = metric(super::Trial::of(trial));
                trial.metrics.push((name.clone(), value));
            }
        }
    }

    /// Runs a search to its end. Without `defaults`, it needs no reference.
    pub(super) fn drive(
        &self,
        runner: &mut dyn Runner<Error = Error>,
        mut search: Search,
        mut report: Report,
        defaults: Option<Defaults>,
    ) -> Result<Report> {
        let outcome = self.trials(runner, &mut search, &mut report, defaults);
        match outcome
            .and_then(|()| settle(runner, &mut report, &|trial| self.score(trial)).map_err(halted))
        {
            Ok(()) => Ok(report),
            Err(error) => {
                *lock(&self.unfinished) = Some(super::Report(report));
                Err(error)
            }
        }
    }

    fn trials(
        &self,
        runner: &mut dyn Runner<Error = Error>,
        search: &mut Search,
        report: &mut Report,
        defaults: Option<Defaults>,
    ) -> Result<()> {
        let (budget, size) = (search.history().max_trials(), search.space().size());
        let params = |search: &Search, index| Trial::params_of(search.space().config(index));
        let is_blind = self.is_exhaustive || (self.strategy.is_none() && budget == size);
        if let Some(defaults) = defaults {
            if is_blind {
                let batch = (0..budget.min(BLIND_BATCH)).map(|index| params(search, index));
                let mut ahead: Vec<Params> = defaults.iter().take(1).collect();
                let rest: Vec<Params> = batch.filter(|params| !ahead.contains(params)).collect();
                ahead.extend(rest);
                runner.compile(&ahead);
            }
            self.run_default(runner, search, report, &defaults)?;
        }
        // It does not depend on the cores, so that a seed means the same on every machine.
        let batch = if is_blind {
            BLIND_BATCH
        } else {
            (budget / 12).clamp(1, 16)
        };
        loop {
            let indices = search.ask_many(batch);
            if indices.is_empty() {
                return Ok(());
            }
            runner.compile(
                &indices
                    .iter()
                    .map(|&index| params(search, index))
                    .collect::<Vec<_>>(),
            );
            indices
                .into_iter()
                .try_for_each(|index| self.trial(runner, search, report, index))?;
        }
    }

    pub(super) fn trial(
        &self,
        runner: &mut dyn Runner<Error = Error>,
        search: &mut Search,
        report: &mut Report,
        index: usize,
    ) -> Result<()> {
        // A slow configuration is sure to lose only to one that is both better and faster. With
        // several objectives, or with energy, it may still matter.
        let leader = search
            .history()
            .best()
            .filter(|_| report.objectives.len() == 1 && !self.needs_energy());
        let leader = leader.and_then(|best| {
            search
                .history()
                .trials()
                .iter()
                .position(|trial| trial.index == best.index)
        });
        let best = leader.map(|index| report.trials[index].seconds());
        let mut trial = measure(
            runner,
            &Trial::params_of(search.space().config(index)),
            best,
        )
        .map_err(halted)?;
        self.score(&mut trial);
        let values: Option<Vec<f64>> = report
            .objectives
            .iter()
            .map(|goal| trial.metric(goal.name()))
            .collect();
        report.trials.push(trial);
        match values {
            Some(values) => search.tell(index, &values),
            None => search.tell_failure(index),
        }
        .map_err(search_error)
    }
}

/// The index of the configuration with these values. A parameter with one value may be left out.
pub(super) fn find(space: &Space, params: &Params) -> Option<usize> {
    let values = space.parameters().iter().map(|parameter| {
        match (
            params.iter().find(|(name, _)| name == parameter.name()),
            parameter.values(),
        ) {
            (Some((_, value)), _) | (None, [value]) => Some(value.clone()),
            (None, _) => None,
        }
    });
    space.find(&values.collect::<Option<Vec<_>>>()?)
}
