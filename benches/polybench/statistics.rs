//! Statistics of the columns of a table, whose rows are observations.

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::random;

use crate::bench::{Bench, Measured};
use crate::floor::Cost;
use crate::sample::{at, column, dot};

#[kernel]
fn column_means<T: Float>(item: Item<1>, count: T, data: &Array<T, 2>, mean: &mut Array<T>) {
    let [j] = item.index();
    mean[j] = T::ZERO;
    for i in 0..data.shape()[0] {
        mean[j] += data[[i, j]];
    }
    mean[j] /= count;
}

#[kernel]
fn centre<T: Float>(item: Item<2>, mean: &Array<T>, data: &mut Array<T, 2>) {
    let [i, j] = item.index();
    data[[i, j]] -= mean[j];
}

#[kernel]
fn covariances<T: Float>(item: Item<2>, count: T, data: &Array<T, 2>, cov: &mut Array<T, 2>) {
    let [i, j] = item.index();
    if j >= i {
        cov[[i, j]] = T::ZERO;
        for k in 0..data.shape()[0] {
            cov[[i, j]] += data[[k, i]] * data[[k, j]];
        }
        cov[[i, j]] /= count - T::ONE;
        cov[[j, i]] = cov[[i, j]];
    }
}

/// One column, less its mean.
fn centred<T: Float>(data: &Array<T, 2>, j: usize) -> Result<Vec<f64>> {
    let values = column(data, j)?;
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    Ok(values.iter().map(|value| value - mean).collect())
}

/// The covariance of each pair of columns. The table is centred in place.
pub fn covariance<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n, m] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(n * m + m * m, n * m * (m + 3)),
        (),
        move |device| {
            Ok((
                random::<T, 2>(device, [n, m], 0)?,
                random(device, [m], 1)?,
                random(device, [m, m], 2)?,
            ))
        },
        |(), (data, mean, cov), steps| {
            let (count, pairs) = (T::of(data.shape()[0] as f64), cov.shape());
            steps.take(column_means(count, data, mean), ..)?;
            steps.take(centre(mean, data), ..)?;
            steps.take(covariances(count, data, cov), pairs)
        },
        |(), (data, ..), (.., cov), sample| {
            let [i, j] = sample.index(cov.shape());
            let (x, y) = (centred(data, i)?, centred(data, j)?);
            Ok(vec![(at(cov, [i, j])?, dot(&x, &y) / (x.len() - 1) as f64)])
        },
    )
}

#[kernel]
fn deviations<T: Float>(
    item: Item<1>,
    count: T,
    data: &Array<T, 2>,
    mean: &Array<T>,
    deviation: &mut Array<T>,
) {
    let [j] = item.index();
    deviation[j] = T::ZERO;
    for i in 0..data.shape()[0] {
        deviation[j] += (data[[i, j]] - mean[j]) * (data[[i, j]] - mean[j]);
    }
    deviation[j] = (deviation[j] / count).sqrt();
    // A column that hardly varies is not scaled. PolyBench's bound is 0.1, which a column that an
    // earlier run has scaled would be under.
    if deviation[j] <= T::of(1e-6) {
        deviation[j] = T::ONE;
    }
}

#[kernel]
fn normalise<T: Float>(
    item: Item<2>,
    count: T,
    mean: &Array<T>,
    deviation: &Array<T>,
    data: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    data[[i, j]] -= mean[j];
    data[[i, j]] /= count.sqrt() * deviation[j];
}

#[kernel]
fn correlations<T: Float>(item: Item<2>, data: &Array<T, 2>, corr: &mut Array<T, 2>) {
    let [i, j] = item.index();
    if i == j {
        corr[[i, j]] = T::ONE;
    } else if j > i {
        corr[[i, j]] = T::ZERO;
        for k in 0..data.shape()[0] {
            corr[[i, j]] += data[[k, i]] * data[[k, j]];
        }
        corr[[j, i]] = corr[[i, j]];
    }
}

/// Pearson's correlation of each pair of columns. The table is centred and scaled in place.
pub fn correlation<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n, m] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(n * m + m * m, n * m * (m + 4)),
        (),
        move |device| {
            let vector = |seed| random(device, [m], seed);
            Ok((
                random::<T, 2>(device, [n, m], 0)?,
                vector(1)?,
                vector(2)?,
                random(device, [m, m], 3)?,
            ))
        },
        |(), (data, mean, deviation, corr), steps| {
            let (count, pairs) = (T::of(data.shape()[0] as f64), corr.shape());
            steps.take(column_means(count, data, mean), ..)?;
            steps.take(deviations(count, data, mean, deviation), ..)?;
            steps.take(normalise(count, mean, deviation, data), ..)?;
            steps.take(correlations(data, corr), pairs)
        },
        |(), (data, ..), (.., corr), sample| {
            let [i, j] = sample.index(corr.shape());
            let (x, y) = (centred(data, i)?, centred(data, j)?);
            Ok(vec![(
                at(corr, [i, j])?,
                dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt(),
            )])
        },
    )
}
