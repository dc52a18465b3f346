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
        self.order() == Order::Listed
    }

    fn order(&self) -> Order {
        let Self::Named(name) = self else {
            return Order::Adaptive;
        };
        match &*name.to_ascii_lowercase().replace(['-', ' '], "_") {
            "brute_force" => Order::Listed,
            "random" | "random_sample" => Order::Random,
            _ => Order::Adaptive,
        }
    }
}

/// How much of a strategy's sequence is known ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// It is that of the space.
    Listed,
    /// It follows from the seed alone.
    Random,
    /// It depends on the results.
    Adaptive,
}

/// What decides a search's sequence of configurations, besides its space and its results.
pub struct Settings<'a> {
    /// What picks each configuration.
    pub strategy: &'a StrategyChoice,
    /// The budget, which failures and the trials of earlier runs count against.
    pub max_trials: usize,
    /// For the strategy.
    pub seed: u64,
    /// When the search must end, once it has made a trial.
    pub deadline: Option<Instant>,
}

impl Settings<'_> {
    /// The strategy for a space of `size`.
    pub(crate) fn strategy(&self, size: usize, goals: usize) -> Result<(Box<dyn Strategy>, Order)> {
        // To try everything, one order is as good as another, and a model only costs time.
        let tries_all = self.max_trials >= size && self.deadline.is_none();
        let strategy = match self.strategy {
            StrategyChoice::Own(new) => new(),
            StrategyChoice::Named(name) => strategies::by_name(name)?,
            StrategyChoice::Default if tries_all => {
                return Ok((strategies::by_name("brute_force")?, Order::Listed));
            }
            StrategyChoice::Default if goals > 1 => strategies::by_name("nsga2")?,
            StrategyChoice::Default => strategies::default(),
        };
        Ok((strategy, self.strategy.order()))
    }
}
