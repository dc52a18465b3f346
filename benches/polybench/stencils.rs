//! Stencils. A run is one sweep of the grid, or one step of all three of `fdtd-2d`'s fields.

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::random;
use wavelaunch_benches::workload::noise;

use crate::bench::{Bench, Measured};
use crate::floor::Cost;
use crate::sample::at;

/// The sum of an element's two neighbours along each axis.
fn around<T: Float, const N: usize>(grid: &Array<T, N>, index: [usize; N]) -> Result<f64> {
    let mut sum = 0.0;
    for axis in 0..N {
        for place in [index[axis] - 1, index[axis] + 1] {
            let mut neighbour = index;
            neighbour[axis] = place;
            sum += at(grid, neighbour)?;
        }
    }
    Ok(sum)
}

#[kernel]
fn average<T: Float>(item: Item<2>, a: &Array<T, 2>, b: &mut Array<T, 2>) {
    let [i, j] = item.index();
    b[[i, j]] =
        T::of(0.2) * (a[[i, j]] + a[[i, j - 1]] + a[[i, j + 1]] + a[[i + 1, j]] + a[[i - 1, j]]);
}

/// Each inner point becomes the mean of itself and its four neighbours.
pub fn jacobi_2d<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n] = sizes.try_into()?;
    let inner = (n - 2).pow(2);
    bench.measure(
        Cost::of::<T>(n * n + inner, 5 * inner),
        bench.input([n; 2], 0)?,
        noise::<T, 2>([n; 2]),
        |a, b, steps| steps.take(average(a, b), a.shape().map(|side| 1..side - 1)),
        |a, _, b, sample| {
            let index = sample.inner(a.shape());
            Ok(vec![(
                at(b, index)?,
                (at(a, index)? + around(a, index)?) / 5.0,
            )])
        },
    )
}

#[kernel]
fn diffuse<T: Float>(item: Item<3>, a: &Array<T, 3>, b: &mut Array<T, 3>) {
    let [i, j, k] = item.index();
    let (rate, two) = (T::of(0.125), T::of(2.0));
    b[[i, j, k]] = rate * (a[[i + 1, j, k]] - two * a[[i, j, k]] + a[[i - 1, j, k]])
        + rate * (a[[i, j + 1, k]] - two * a[[i, j, k]] + a[[i, j - 1, k]])
        + rate * (a[[i, j, k + 1]] - two * a[[i, j, k]] + a[[i, j, k - 1]])
        + a[[i, j, k]];
}

/// An explicit step of the heat equation.
pub fn heat_3d<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n] = sizes.try_into()?;
    let inner = (n - 2).pow(3);
    bench.measure(
        Cost::of::<T>(n.pow(3) + inner, 15 * inner),
        bench.input([n; 3], 0)?,
        noise::<T, 3>([n; 3]),
        |a, b, steps| steps.take(diffuse(a, b), a.shape().map(|side| 1..side - 1)),
        |a, _, b, sample| {
            let index = sample.inner(a.shape());
            Ok(vec![(
                at(b, index)?,
                at(a, index)? / 4.0 + around(a, index)? / 8.0,
            )])
        },
    )
}

#[kernel]
fn step_ey<T: Float>(item: Item<2>, source: T, hz: &Array<T, 2>, ey: &mut Array<T, 2>) {
    let [i, j] = item.index();
    if i == 0 {
        ey[[i, j]] = source;
    } else {
        ey[[i, j]] -= T::of(0.5) * (hz[[i, j]] - hz[[i - 1, j]]);
    }
}

#[kernel]
fn step_ex<T: Float>(item: Item<2>, hz: &Array<T, 2>, ex: &mut Array<T, 2>) {
    let [i, j] = item.index();
    ex[[i, j]] -= T::of(0.5) * (hz[[i, j]] - hz[[i, j - 1]]);
}

#[kernel]
fn step_hz<T: Float>(item: Item<2>, ex: &Array<T, 2>, ey: &Array<T, 2>, hz: &mut Array<T, 2>) {
    let [i, j] = item.index();
    hz[[i, j]] -= T::of(0.7) * (ex[[i, j + 1]] - ex[[i, j]] + ey[[i + 1, j]] - ey[[i, j]]);
}

/// A step of Maxwell's equations on a staggered grid, which is driven along one edge.
pub fn fdtd_2d<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [nx, ny] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(6 * nx * ny, 11 * nx * ny),
        (),
        move |device| {
            let field = |seed| random::<T, 2>(device, [nx, ny], seed);
            Ok((field(0)?, field(1)?, field(2)?))
        },
        |(), (ex, ey, hz), steps| {
            let [nx, ny] = hz.shape();
            steps.take(step_ey(T::ONE, hz, ey), [nx, ny])?;
            steps.take(step_ex(hz, ex), [0..nx, 1..ny])?;
            steps.take(step_hz(ex, ey, hz), [nx - 1, ny - 1])
        },
        |(), (old_ex, old_ey, old_hz), (ex, ey, hz), sample| {
            let here @ [i, j] = sample.inner(hz.shape());
            let old = at(old_hz, here)?;
            let curl = at(ex, [i, j + 1])? - at(ex, here)? + at(ey, [i + 1, j])? - at(ey, here)?;
            Ok(vec![
                (at(ey, [0, j])?, 1.0),
                (
                    at(ey, here)?,
                    at(old_ey, here)? - 0.5 * (old - at(old_hz, [i - 1, j])?),
                ),
                (
                    at(ex, here)?,
                    at(old_ex, here)? - 0.5 * (old - at(old_hz, [i, j - 1])?),
                ),
                (at(hz, here)?, old - 0.7 * curl),
            ])
        },
    )
}
