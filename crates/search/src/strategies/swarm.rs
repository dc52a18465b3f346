//! Particle swarm optimisation and the firefly algorithm, which differ only in how a member moves.

use std::collections::HashMap;

use super::population;
use crate::{History, Rng, Strategy, Trial};

const INERTIA: f64 = 0.6;
const PULL: f64 = 1.5;
/// How fast a firefly's light fades with the mean square of the distance along an axis.
const ABSORPTION: f64 = 4.0;
const JITTER: f64 = 0.3;

pub(super) enum Motion {
    Particles,
    Fireflies,
}

pub(super) struct Swarm {
    motion: Motion,
    members: Vec<Member>,
    /// The member that is at each outstanding configuration.
    visitors: HashMap<usize, usize>,
    turn: usize,
}

struct Member {
    position: Vec<f64>,
    velocity: Vec<f64>,
    /// The best point that it has visited, and the cost there.
    best: Vec<f64>,
    cost: f64,
}

impl Swarm {
    pub fn new(motion: Motion) -> Swarm {
        Swarm {
            motion,
            members: Vec::new(),
            visitors: HashMap::new(),
            turn: 0,
        }
    }

    fn move_particle(&mut self, leader: &[f64], rng: &mut Rng) {
        let member = &mut self.members[self.turn];
        let axes = member.position.iter_mut().zip(&mut member.velocity);
        for (axis, (x, speed)) in axes.enumerate() {
            let pull = rng.unit() * (member.best[axis] - *x) + rng.unit() * (leader[axis] - *x);
            *speed = INERTIA * *speed + PULL * pull;
            *x = (*x + *speed).clamp(0.0, 1.0);
        }
    }

    /// A firefly is drawn to each brighter one, and flies more steadily as the budget runs out.
    fn move_firefly(&mut self, history: &History, rng: &mut Rng) {
        let firefly = &self.members[self.turn];
        let mut position = firefly.best.clone();
        let dimensions = population::dimensions(history.space()) as f64;
        for brighter in self.members.iter().filter(|m| m.cost < firefly.cost) {
            let gaps = position.iter().zip(&brighter.best).map(|(x, y)| x - y);
            let square: f64 = gaps.map(|gap| gap * gap).sum();
            let attraction = libm::exp(-ABSORPTION * square / dimensions) * rng.unit();
            for (x, y) in position.iter_mut().zip(&brighter.best) {
                *x += attraction * (y - *x);
            }
        }
        let jitter = JITTER * (1.0 - 0.5 * history.taken() as f64 / history.max_trials() as f64);
        for x in &mut position {
            *x = (*x + rng.within(jitter)).clamp(0.0, 1.0);
        }
        self.members[self.turn].position = position;
    }
}

impl Strategy for Swarm {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        let Some(leader) = population::leader(history) else {
            return history.starting_point(rng);
        };
        self.turn = (self.turn + 1).checked_rem(self.members.len())?;
        match self.motion {
            Motion::Particles => self.move_particle(&history.space().point(leader.index), rng),
            Motion::Fireflies => self.move_firefly(history, rng),
        }
        let index = history.nearest(&self.members[self.turn].position)?;
        self.visitors.insert(index, self.turn);
        Some(index)
    }

    fn tell(&mut self, trial: &Trial, history: &History, rng: &mut Rng) {
        let (point, cost) = (history.space().point(trial.index), trial.cost());
        let visitor = self.visitors.remove(&trial.index);
        let members = &mut self.members;
        if visitor.is_none() && members.len() < population::size(history) {
            let velocity = point.iter().map(|_| rng.within(0.5)).collect();
            members.push(Member {
                position: point.clone(),
                velocity,
                best: point,
                cost,
            });
            return;
        }
        let worst =
            || (0..members.len()).max_by(|&a, &b| members[a].cost.total_cmp(&members[b].cost));
        if let Some(member) = visitor.or_else(worst)
            && cost < members[member].cost
        {
            (members[member].best, members[member].cost) = (point, cost);
        }
    }
}
