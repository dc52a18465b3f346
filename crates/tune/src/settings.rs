//! How a search is steered: its strategy and its budget.

use std::time::Instant;

use wavelaunch_search::{Result, Strategy, strategies};

/// The strategy that the user asked for.
#[derive(Default)]
pub enum StrategyChoice {
    /// Whichever suits the budget and the objectives.
    #[default]
    Default,
    /// One of ours, by its name or Kernel Tuner's.
    Named(String),
    /// Makes one of the user's own.
    Own(Box<dyn Fn() -> Box<dyn Strategy> + Send>),
}

impl StrategyChoice {
    /// Whether it names the strategy that tries every configuration in order.
    pub fn is_brute_force(&self) -> bool {
        let plain = |name: &str| name.to_ascii_lowercase().replace(['-', ' '], "_");
        matches!(self, Self::Named(name) if plain(name) == "brute_force")
    }
}

/// What decides a search's sequence of configurations, besides its space and its results.
pub struct Settings<'a> {
    /// What picks each configuration.
    pub strategy: &'a StrategyChoice,
    /// The budget, which failures and the trials of earlier runs count against.
    pub max_trials: usize,
    /// For the strategy.
    pub seed: u64,
    /// No trial starts after this, but for the first.
    pub deadline: Option<Instant>,
}

impl Settings<'_> {
    /// The strategy for a space of `size`, and whether it goes through the space in order.
    pub(crate) fn strategy(&self, size: usize, goals: usize) -> Result<(Box<dyn Strategy>, bool)> {
        // To try everything, one order is as good as another, and a model only costs time.
        let tries_all = self.max_trials >= size && self.deadline.is_none();
        Ok(match self.strategy {
            StrategyChoice::Own(new) => (new(), false),
            StrategyChoice::Named(name) => {
                (strategies::by_name(name)?, self.strategy.is_brute_force())
            }
            StrategyChoice::Default if tries_all => (strategies::by_name("brute_force")?, true),
            StrategyChoice::Default if goals > 1 => (strategies::by_name("nsga2")?, false),
            StrategyChoice::Default => (strategies::default(), false),
        })
    }
}
