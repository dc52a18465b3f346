//! A genetic algorithm and NSGA-II, which differ only in how they rank their population.
//!
//! Both are steady-state: each result joins the population at once, and the worst member leaves.

use super::population;
use crate::{History, Rng, Strategy, Trial};

pub(super) enum Ranking {
    /// By the first objective.
    Cost,
    /// NSGA-II: by Pareto front, and within a front by crowding distance.
    Fronts,
}

pub(super) struct Genetic {
    ranking: Ranking,
    /// Configurations, best first.
    members: Vec<usize>,
}

impl Genetic {
    pub fn new(ranking: Ranking) -> Genetic {
        let members = Vec::new();
        Genetic { ranking, members }
    }
}

impl Strategy for Genetic {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        if history.taken() < population::size(history) || self.members.len() < 2 {
            return history.starting_point(rng);
        }
        breed(&self.members, history, rng)
    }

    fn tell(&mut self, trial: &Trial, history: &History, _: &mut Rng) {
        if trial.failed() {
            return;
        }
        let members = self.members.iter().filter_map(|&i| history.trial(i));
        let mut members: Vec<&Trial> = members.chain([trial]).collect();
        match self.ranking {
            Ranking::Cost => members.sort_by(|a, b| a.cost().total_cmp(&b.cost())),
            Ranking::Fronts => members = by_fronts(members),
        }
        members.truncate(population::size(history));
        self.members = members.iter().map(|member| member.index).collect();
    }
}

/// A child of two members of a population that is sorted best first: binary tournaments, uniform
/// crossover, and a mutation of half a parameter on average.
fn breed(members: &[usize], history: &History, rng: &mut Rng) -> Option<usize> {
    let space = history.space();
    let mut parent = || {
        let winner = rng.below(members.len()).min(rng.below(members.len()));
        members.get(winner).map(|&index| space.point(index))
    };
    let (mut child, other) = (parent()?, parent()?);
    let mutation = 0.5 / population::dimensions(space) as f64;
    for (gene, other) in child.iter_mut().zip(other) {
        if rng.chance(mutation) {
            *gene = rng.unit();
        } else if rng.chance(0.5) {
            *gene = other;
        }
    }
    // Where the child is invalid or known, a random change to it is worth more than the least one.
    let nearest = space.nearest(&child, |_| true)?;
    Some(nearest)
        .filter(|&index| history.is_free(index))
        .or_else(|| history.neighbour(nearest, usize::MAX, rng))
        .or_else(|| history.nearest(&child))
}

/// First the trials that none dominates, then those that only these dominate, and so on.
fn by_fronts(mut rest: Vec<&Trial>) -> Vec<&Trial> {
    let mut ranked = Vec::new();
    while !rest.is_empty() {
        let is_dominated = |member: &&Trial| rest.iter().any(|other| other.dominates(member));
        let (dominated, front): (Vec<_>, Vec<_>) = rest.iter().copied().partition(is_dominated);
        ranked.extend(least_crowded_first(&front));
        rest = dominated;
    }
    ranked
}

/// A member's room is the gap between its two neighbours on the front, summed over the objectives.
fn least_crowded_first<'a>(front: &[&'a Trial]) -> Vec<&'a Trial> {
    let mut room = vec![0.0; front.len()];
    let mut order: Vec<usize> = (0..front.len()).collect();
    for objective in 0..front[0].costs.len() {
        let cost = |member: usize| front[member].costs[objective];
        order.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let (first, last) = (order[0], order[order.len() - 1]);
        let width = cost(last) - cost(first);
        if width > 0.0 && width.is_finite() {
            for &[before, member, after] in order.array_windows() {
                room[member] += (cost(after) - cost(before)) / width;
            }
        }
        (room[first], room[last]) = (f64::INFINITY, f64::INFINITY);
    }
    order.sort_by(|&a, &b| room[b].total_cmp(&room[a]));
    order.into_iter().map(|member| front[member]).collect()
}
