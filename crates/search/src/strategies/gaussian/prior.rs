//! What another device's results say about each configuration.

use std::collections::HashMap;

use super::statistics::ranks;
use crate::{Parameter, Space};

/// Scores from 0 for that device's worst to 1 for its best. They go by the logarithm of the rank,
/// which tells the good apart better than the bad.
pub(super) struct Prior {
    measured: HashMap<usize, f64>,
    /// That device's best configurations, best first.
    pub leaders: Vec<usize>,
    mean: f64,
    /// For guessing the rest: how much each value of each parameter adds to the mean.
    effects: Vec<Vec<f64>>,
}

const LEADERS: usize = 256;

impl Prior {
    pub fn new(space: &Space, results: &[(usize, f64)]) -> Prior {
        let (indices, costs): (Vec<usize>, Vec<f64>) = results.iter().copied().unzip();
        let scale = libm::log2(1.0 + results.len() as f64);
        let score = |&rank: &f64| 1.0 - libm::log2(1.0 + rank) / scale;
        let ranks = ranks(&costs);
        let mut scores: Vec<_> = indices.into_iter().zip(ranks.iter().map(score)).collect();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mean = scores.iter().map(|(_, score)| score).sum::<f64>() / scores.len() as f64;
        let effects = |(at, parameter): (usize, &Parameter)| {
            // Counting from 2 pulls a value that was seldom seen towards no effect.
            let mut sums = vec![(0.0, 2.0); parameter.values().len()];
            for &(index, score) in &scores {
                let (sum, count) = &mut sums[space.config(index).position(at)];
                (*sum, *count) = (*sum + score - mean, *count + 1.0);
            }
            sums.into_iter().map(|(sum, count)| sum / count).collect()
        };
        Prior {
            effects: space.parameters().iter().enumerate().map(effects).collect(),
            leaders: scores.iter().take(LEADERS).map(|pair| pair.0).collect(),
            measured: scores.into_iter().collect(),
            mean,
        }
    }

    pub fn score(&self, space: &Space, index: usize) -> f64 {
        self.measured.get(&index).copied().unwrap_or_else(|| {
            let config = space.config(index);
            let effects = (0..self.effects.len()).map(|at| self.effects[at][config.position(at)]);
            // A guess must not outrank what was measured to be good.
            (self.mean + 0.5 * effects.sum::<f64>()).clamp(0.0, 0.5)
        })
    }
}
