//! A Gaussian process over a list of candidates, grown one point at a time.
//!
//! With `L` the Cholesky factor of the points' covariance, the model keeps `L⁻¹ k(points, candidate)`
//! for every candidate. Adding a point and predicting then each cost points x candidates.

use std::collections::HashMap;

use super::features::Features;
use crate::History;

/// The covariance is `exp(-DECAY * distance)`, for a distance from 0 to 1.
const DECAY: f32 = 1.5;
const NOISE: f32 = 0.01;
/// How much better a usual group size is expected to be, until trials say otherwise.
const HEAD_START: f32 = 0.4;

#[derive(Default)]
pub(super) struct Model {
    /// Configurations. A candidate's index in this list is its slot.
    pub candidates: Vec<usize>,
    slots: HashMap<usize, usize>,
    weights: Vec<f32>,
    /// By feature, then by slot.
    features: Vec<Vec<f32>>,
    /// The configurations that are measured or being measured.
    pub points: Vec<usize>,
    /// By point, then by slot. At a later point's slot, this is an entry of `L`.
    solved: Vec<Vec<f32>>,
    diagonal: Vec<f32>,
    /// By slot.
    pub variances: Vec<f32>,
    head_starts: Vec<f32>,
}

impl Model {
    pub fn new(features: &Features) -> Model {
        Model {
            weights: features.weights.clone(),
            features: vec![Vec::new(); features.weights.len()],
            ..Model::default()
        }
    }

    /// Adds those of these configurations that are not candidates yet.
    pub fn add_candidates(
        &mut self,
        indices: impl IntoIterator<Item = usize>,
        features: &Features,
        history: &History,
    ) {
        let first = self.candidates.len();
        for index in indices {
            let next = self.candidates.len();
            if *self.slots.entry(index).or_insert(next) == next {
                self.candidates.push(index);
                self.variances.push(1.0);
                let is_usual = f32::from(history.is_promising(index));
                self.head_starts.push(HEAD_START * is_usual);
                let own = features.of(history.space(), index);
                for (column, feature) in self.features.iter_mut().zip(own) {
                    column.push(feature);
                }
            }
        }
        if self.candidates.len() > first {
            (0..self.points.len()).for_each(|point| self.solve(point, first));
        }
    }

    /// Makes a candidate a point. Its value is not needed until `means`.
    pub fn add_point(&mut self, index: usize) {
        self.diagonal
            .push((self.variances[self.slots[&index]].max(0.0) + NOISE).sqrt());
        self.points.push(index);
        self.solved.push(Vec::new());
        self.solve(self.points.len() - 1, 0);
    }

    /// Fills in a point's row of `solved`, from slot `first` on.
    fn solve(&mut self, point: usize, first: usize) {
        let slot = self.slots[&self.points[point]];
        let mut row = vec![0.0; self.candidates.len() - first];
        for (column, weight) in self.features.iter().zip(&self.weights) {
            let own = column[slot];
            for (distance, other) in row.iter_mut().zip(&column[first..]) {
                *distance += weight * (own - other).abs().min(1.0);
            }
        }
        for entry in &mut row {
            *entry = libm::expf(-DECAY * *entry);
        }
        for earlier in &self.solved[..point] {
            add_scaled(&mut row, -earlier[slot], &earlier[first..]);
        }
        let diagonal = self.diagonal[point];
        for (entry, variance) in row.iter_mut().zip(&mut self.variances[first..]) {
            *entry /= diagonal;
            *variance -= *entry * *entry;
        }
        self.solved[point].extend(row);
    }

    /// The mean at each slot, given each point's value. A point with none is taken to be as predicted.
    pub fn means(&self, values: &[Option<f32>]) -> Vec<f32> {
        let slots = self.points.iter().map(|index| self.slots[index]);
        // The values have a mean of zero, so the head starts are shifted to have that mean too.
        let total: f32 = slots.clone().map(|slot| self.head_starts[slot]).sum();
        let level = total / self.points.len() as f32;
        let mut means: Vec<f32> = self.head_starts.iter().map(|start| level - start).collect();
        for (point, (slot, value)) in slots.zip(values).enumerate() {
            if let Some(value) = value {
                let surprise = (value - means[slot]) / self.diagonal[point];
                add_scaled(&mut means, surprise, &self.solved[point]);
            }
        }
        means
    }
}

fn add_scaled(sums: &mut [f32], scale: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}
