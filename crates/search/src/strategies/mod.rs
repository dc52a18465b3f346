//! The built-in strategies.
//!
//! All are asynchronous: each acts on whatever results it has, so none makes the caller wait for a
//! generation to finish. Those that move through continuous space take the nearest free configuration,
//! so none spends time on what is invalid or already measured.

mod annealing;
mod differential;
mod gaussian;
mod genetic;
mod local;
mod nelder_mead;
mod plain;
mod population;
mod swarm;

use crate::{Error, Result, Strategy};
use annealing::Annealing;
use differential::DifferentialEvolution;
use genetic::{Genetic, Ranking};
use local::{LocalSearch, Restart};
use nelder_mead::NelderMead;
use plain::{BruteForce, Random};
use swarm::{Motion, Swarm};

/// Makes a strategy.
type New = fn() -> Box<dyn Strategy>;

fn boxed<S: Strategy + Default + 'static>() -> Box<dyn Strategy> {
    Box::new(S::default())
}

const STRATEGIES: [(&str, New); 13] = [
    ("gaussian_process", default),
    ("brute_force", boxed::<BruteForce>),
    ("random", boxed::<Random>),
    ("genetic", || Box::new(Genetic::new(Ranking::Cost))),
    ("differential_evolution", boxed::<DifferentialEvolution>),
    ("particle_swarm", || Box::new(Swarm::new(Motion::Particles))),
    ("firefly", || Box::new(Swarm::new(Motion::Fireflies))),
    ("simulated_annealing", boxed::<Annealing>),
    ("basin_hopping", || Box::new(LocalSearch::new(Restart::Hop))),
    ("nelder_mead", boxed::<NelderMead>),
    ("multi_start_local_search", || {
        Box::new(LocalSearch::new(Restart::Anywhere))
    }),
    ("iterated_local_search", || {
        Box::new(LocalSearch::new(Restart::NearBest))
    }),
    ("nsga2", || Box::new(Genetic::new(Ranking::Fronts))),
];

/// Our name for one of Kernel Tuner's strategies, or for the nearest that we have.
fn translate(name: &str) -> &str {
    match name {
        "default" | "bayes_opt" | "skopt" | "pyatf_strategies" => "gaussian_process",
        "random_sample" => "random",
        "genetic_algorithm" | "adaptive_tabu_greywolf" => "genetic",
        "diff_evo" => "differential_evolution",
        "pso" => "particle_swarm",
        "firefly_algorithm" => "firefly",
        "dual_annealing" => "simulated_annealing",
        "basinhopping" => "basin_hopping",
        "minimize" => "nelder_mead",
        "mls" | "greedy_mls" | "ordered_greedy_mls" => "multi_start_local_search",
        "ils" | "greedy_ils" | "hybrid_vndx" => "iterated_local_search",
        "nsga_ii" | "nsga3" => "nsga2",
        ours => ours,
    }
}

/// The default strategy: a Gaussian process on the ranks of the results.
pub fn default() -> Box<dyn Strategy> {
    boxed::<gaussian::GaussianProcess>()
}

/// The name of each strategy, the default first.
pub fn names() -> impl Iterator<Item = &'static str> {
    STRATEGIES.iter().map(|&(name, _)| name)
}

/// The strategy with this name, ours or Kernel Tuner's. Case does not matter, and `-` counts as `_`.
pub fn by_name(name: &str) -> Result<Box<dyn Strategy>> {
    let wanted = name.to_ascii_lowercase().replace(['-', ' '], "_");
    let found = STRATEGIES
        .iter()
        .find(|entry| entry.0 == translate(&wanted));
    found.map(|(_, new)| new()).ok_or_else(|| {
        let known = names().collect::<Vec<_>>().join(", ");
        Error::Invalid(format!(
            "unknown strategy {name:?}; the strategies are {known}"
        ))
    })
}
