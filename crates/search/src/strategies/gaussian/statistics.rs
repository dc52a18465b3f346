//! Ranks, and the expected improvement.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

/// The mean of `max(0, x)`, where `x` has a normal distribution.
pub(super) fn expected_gain(mean: f64, deviation: f64) -> f64 {
    let z = mean / deviation;
    let density = libm::exp(-0.5 * z * z) / (2.0 * PI).sqrt();
    let chance_of_gain = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
    mean * chance_of_gain + deviation * density
}

/// Each cost's rank, from 0 for the least. Equal costs share the mean of their ranks.
pub(super) fn ranks(costs: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    let (mut ranks, mut first) = (vec![0.0; costs.len()], 0);
    for ties in order.chunk_by(|&a, &b| costs[a] == costs[b]) {
        for &index in ties {
            ranks[index] = first as f64 + (ties.len() - 1) as f64 / 2.0;
        }
        first += ties.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_are_those_of_the_tables() {
        assert!((expected_gain(0.0, 2.0) - 0.797_885).abs() < 1e-5);
        assert!((expected_gain(1.0, 1.0) - 1.083_315).abs() < 1e-5);
        assert!((expected_gain(-2.0, 1.0) - 0.008_491).abs() < 1e-5);
    }

    #[test]
    fn ties_share_a_rank() {
        assert_eq!(
            ranks(&[f64::INFINITY, 2.0, f64::INFINITY, 1.0]),
            [2.5, 1.0, 2.5, 0.0]
        );
    }
}
