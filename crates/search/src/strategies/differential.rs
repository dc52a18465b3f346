//! Differential evolution, in its best/1/bin form.

use std::collections::HashMap;

use super::population;
use crate::{History, Rng, Strategy, Trial};

const CROSSOVER: f64 = 0.7;

#[derive(Default)]
pub(super) struct DifferentialEvolution {
    /// Each member's configuration and cost.
    members: Vec<(usize, f64)>,
    /// The member that each outstanding configuration would replace.
    challenged: HashMap<usize, usize>,
    turn: usize,
}

impl Strategy for DifferentialEvolution {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        let count = self.members.len();
        let Some(best) = population::leader(history).filter(|_| count >= 3) else {
            return history.starting_point(rng);
        };
        self.turn = (self.turn + 1) % count;
        let first = rng.below(count);
        let second = (first + 1 + rng.below(count - 1)) % count;
        let point = |member: usize| history.space().point(self.members[member].0);
        let (mut child, a, b) = (point(self.turn), point(first), point(second));
        let base = history.space().point(best.index);
        let weight = 0.5 + 0.5 * rng.unit();
        for (axis, x) in child.iter_mut().enumerate() {
            if rng.chance(CROSSOVER) {
                let mutant = base[axis] + weight * (a[axis] - b[axis]);
                *x = if (0.0..=1.0).contains(&mutant) {
                    mutant
                } else {
                    rng.unit()
                };
            }
        }
        let index = history.nearest(&child)?;
        self.challenged.insert(index, self.turn);
        Some(index)
    }

    fn tell(&mut self, trial: &Trial, history: &History, _: &mut Rng) {
        let challenged = self.challenged.remove(&trial.index);
        if challenged.is_none() && self.members.len() < population::size(history) {
            self.members.push((trial.index, trial.cost()));
            return;
        }
        let members = &mut self.members;
        let worst = || (0..members.len()).max_by(|&a, &b| members[a].1.total_cmp(&members[b].1));
        if let Some(member) = challenged.or_else(worst)
            && trial.cost() <= members[member].1
        {
            members[member] = (trial.index, trial.cost());
        }
    }
}
