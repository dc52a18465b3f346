//! Describes configurations by numbers. Two differ in a feature by their gap in it, up to 1.

use super::prior::Prior;
use super::statistics::ranks;
use crate::{History, Parameter, Space, Value};

/// The features of every configuration of a space.
pub(super) struct Features {
    /// A parameter, and a number for each of its values.
    tables: Vec<(usize, Vec<f32>)>,
    /// How each other device fared is a feature too: what was alike there may be alike here.
    pub priors: Vec<Prior>,
    /// What a gap in each feature adds to the distance between two configurations. They sum to 1.
    pub weights: Vec<f32>,
}

/// The share of the distance that other devices' results take, if there are any.
const PRIOR_SHARE: f32 = 0.5;

impl Features {
    pub fn new(history: &History) -> Features {
        let space = history.space();
        let (mut tables, mut weights) = (Vec::new(), Vec::new());
        for (at, parameter) in space.parameters().iter().enumerate() {
            let own = tables_of(parameter);
            // That two values differ counts for less if the other tables say by how much.
            let first = if own.len() > 1 { 0.5 } else { 1.0 };
            weights.extend((0..own.len()).map(|table| if table == 0 { first } else { 1.0 }));
            tables.extend(own.into_iter().map(|table| (at, table)));
        }
        let devices = history.other_devices.iter();
        let priors: Vec<Prior> = devices.map(|costs| Prior::new(space, costs)).collect();
        let share = 1.0 - if priors.is_empty() { 0.0 } else { PRIOR_SHARE };
        let scale = share / weights.iter().sum::<f32>();
        weights.iter_mut().for_each(|weight| *weight *= scale);
        weights.extend(priors.iter().map(|_| PRIOR_SHARE / priors.len() as f32));
        Features {
            tables,
            priors,
            weights,
        }
    }

    /// From 0 to 1.
    pub fn distance(&self, space: &Space, a: usize, b: usize) -> f32 {
        let pairs = self.of(space, a).zip(self.of(space, b));
        let term = |((x, y), weight): ((f32, f32), _)| (x - y).abs().min(1.0) * weight;
        pairs.zip(&self.weights).map(term).sum()
    }

    pub fn of(&self, space: &Space, index: usize) -> impl Iterator<Item = f32> {
        let config = space.config(index);
        let own = move |(at, table): &(usize, Vec<f32>)| table[config.position(*at)];
        let other = move |prior: &Prior| prior.score(space, index) as f32;
        (self.tables.iter().map(own)).chain(self.priors.iter().map(other))
    }
}

/// A parameter's features. The first tells its values apart. If they are three or more numbers, the
/// second has their size, from 0 to 1, and the third whether they are a power of two.
///
/// For the values 16, 24 and 64 they are `[0, 1, 2]`, `[0, 0.29, 1]` and `[1, 0, 1]`.
fn tables_of(parameter: &Parameter) -> Vec<Vec<f32>> {
    let values = parameter.values();
    let mut tables: Vec<Vec<f32>> = vec![(0..values.len()).map(|n| n as f32).collect()];
    let finite = |value: &Value| value.as_float().filter(|x| x.is_finite());
    let numbers: Option<Vec<f64>> = values.iter().map(finite).collect();
    if let Some(numbers) = numbers.filter(|numbers| numbers.len() >= 3) {
        let sizes = match numbers.iter().all(|&x| x > 0.0) {
            true => numbers.iter().map(|&x| libm::log2(x)).collect(),
            false => ranks(&numbers),
        };
        let least = sizes.iter().copied().fold(f64::INFINITY, f64::min);
        let gaps = sizes.iter().map(|size| size - least);
        let width = gaps.clone().fold(f64::MIN_POSITIVE, f64::max);
        tables.push(gaps.map(|gap| (gap / width) as f32).collect());
        let is_power = |x: f64| x.fract() == 0.0 && (x as u64).is_power_of_two();
        tables.push(numbers.iter().map(|&x| f32::from(is_power(x))).collect());
    }
    tables.retain(|table| table.iter().any(|&x| x != table[0]));
    tables
}
