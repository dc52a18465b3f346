//! Products of a matrix and a vector.

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::random;

use crate::bench::{ALPHA, BETA, Bench, Measured};
use crate::floor::Cost;
use crate::sample::{all, at, column, dot, row};

/// Makes two output vectors.
fn two_vectors<T: Float>(lengths: [usize; 2]) -> impl Fn(&Device) -> Result<(Array<T>, Array<T>)> {
    move |device| {
        Ok((
            random(device, [lengths[0]], 8)?,
            random(device, [lengths[1]], 9)?,
        ))
    }
}

#[kernel]
fn along_rows<T: Float>(item: Item<1>, a: &Array<T, 2>, x: &Array<T>, y: &mut Array<T>) {
    let [i] = item.index();
    y[i] = T::ZERO;
    for j in 0..x.len() {
        y[i] += a[[i, j]] * x[j];
    }
}

#[kernel]
fn down_columns<T: Float>(item: Item<1>, a: &Array<T, 2>, x: &Array<T>, y: &mut Array<T>) {
    let [j] = item.index();
    y[j] = T::ZERO;
    for i in 0..x.len() {
        y[j] += a[[i, j]] * x[i];
    }
}

/// `y = A' (A x)`.
pub fn atax<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [m, n] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(m * n + 2 * n, 4 * m * n),
        (bench.input([m, n], 0)?, bench.input([n], 1)?),
        two_vectors::<T>([m, n]),
        |(a, x), (tmp, y), steps| {
            steps.take(along_rows(a, x, tmp), ..)?;
            steps.take(down_columns(a, tmp, y), ..)
        },
        |(a, x), _, (tmp, y), sample| {
            let [i, j] = sample.index(a.shape());
            Ok(vec![
                (at(tmp, [i])?, dot(&row(a, i)?, &all(x)?)),
                (at(y, [j])?, dot(&column(a, j)?, &all(tmp)?)),
            ])
        },
    )
}

#[kernel]
fn left_product<T: Float>(item: Item<1>, r: &Array<T>, a: &Array<T, 2>, s: &mut Array<T>) {
    let [j] = item.index();
    s[j] = T::ZERO;
    for i in 0..a.shape()[0] {
        s[j] += r[i] * a[[i, j]];
    }
}

#[kernel]
fn right_product<T: Float>(item: Item<1>, a: &Array<T, 2>, p: &Array<T>, q: &mut Array<T>) {
    let [i] = item.index();
    q[i] = T::ZERO;
    for j in 0..a.shape()[1] {
        q[i] += a[[i, j]] * p[j];
    }
}

/// `q = A p` and `s = A' r`, as in a step of BiCG.
pub fn bicg<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n, m] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(n * m + 2 * (n + m), 4 * n * m),
        (
            bench.input([n, m], 0)?,
            bench.input([m], 1)?,
            bench.input([n], 2)?,
        ),
        two_vectors::<T>([n, m]),
        |(a, p, r), (q, s), steps| {
            steps.take(left_product(r, a, s), ..)?;
            steps.take(right_product(a, p, q), ..)
        },
        |(a, p, r), _, (q, s), sample| {
            let [i, j] = sample.index(a.shape());
            Ok(vec![
                (at(s, [j])?, dot(&all(r)?, &column(a, j)?)),
                (at(q, [i])?, dot(&row(a, i)?, &all(p)?)),
            ])
        },
    )
}

#[kernel]
fn add_product<T: Float>(item: Item<1>, a: &Array<T, 2>, y: &Array<T>, x: &mut Array<T>) {
    let [i] = item.index();
    for j in 0..y.len() {
        x[i] += a[[i, j]] * y[j];
    }
}

#[kernel]
fn add_transposed_product<T: Float>(
    item: Item<1>,
    a: &Array<T, 2>,
    y: &Array<T>,
    x: &mut Array<T>,
) {
    let [i] = item.index();
    for j in 0..y.len() {
        x[i] += a[[j, i]] * y[j];
    }
}

/// `x1 += A y1` and `x2 += A' y2`.
pub fn mvt<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(n * n + 6 * n, 4 * n * n),
        (
            bench.input([n, n], 0)?,
            bench.input([n], 1)?,
            bench.input([n], 2)?,
        ),
        two_vectors::<T>([n, n]),
        |(a, y1, y2), (x1, x2), steps| {
            steps.take(add_product(a, y1, x1), ..)?;
            steps.take(add_transposed_product(a, y2, x2), ..)
        },
        |(a, y1, y2), old, (x1, x2), sample| {
            let [i] = sample.index(x1.shape());
            Ok(vec![
                (at(x1, [i])?, at(&old.0, [i])? + dot(&row(a, i)?, &all(y1)?)),
                (
                    at(x2, [i])?,
                    at(&old.1, [i])? + dot(&column(a, i)?, &all(y2)?),
                ),
            ])
        },
    )
}

#[kernel]
fn sum_of_products<T: Float>(
    item: Item<1>,
    [alpha, beta]: [T; 2],
    a: &Array<T, 2>,
    b: &Array<T, 2>,
    x: &Array<T>,
    tmp: &mut Array<T>,
    y: &mut Array<T>,
) {
    let [i] = item.index();
    tmp[i] = T::ZERO;
    y[i] = T::ZERO;
    for j in 0..x.len() {
        tmp[i] += a[[i, j]] * x[j];
        y[i] += b[[i, j]] * x[j];
    }
    y[i] = alpha * tmp[i] + beta * y[i];
}

/// `y = alpha A x + beta B x`.
pub fn gesummv<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(2 * n * n + 2 * n, 4 * n * n),
        (
            bench.input([n, n], 0)?,
            bench.input([n, n], 1)?,
            bench.input([n], 2)?,
        ),
        two_vectors::<T>([n, n]),
        |(a, b, x), (tmp, y), steps| {
            steps.take(
                sum_of_products([ALPHA, BETA].map(T::of), a, b, x, tmp, y),
                x.len(),
            )
        },
        |(a, b, x), _, (_, y), sample| {
            let ([i], x) = (sample.index(y.shape()), all(x)?);
            Ok(vec![(
                at(y, [i])?,
                ALPHA * dot(&row(a, i)?, &x) + BETA * dot(&row(b, i)?, &x),
            )])
        },
    )
}

#[kernel]
fn rank_2_update<T: Float>(
    item: Item<2>,
    u1: &Array<T>,
    v1: &Array<T>,
    u2: &Array<T>,
    v2: &Array<T>,
    a: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    a[[i, j]] = a[[i, j]] + u1[i] * v1[j] + u2[i] * v2[j];
}

#[kernel]
fn update_x<T: Float>(
    item: Item<1>,
    beta: T,
    a: &Array<T, 2>,
    y: &Array<T>,
    z: &Array<T>,
    x: &mut Array<T>,
) {
    let [i] = item.index();
    for j in 0..y.len() {
        x[i] += beta * a[[j, i]] * y[j];
    }
    x[i] += z[i];
}

#[kernel]
fn update_w<T: Float>(item: Item<1>, alpha: T, a: &Array<T, 2>, x: &Array<T>, w: &mut Array<T>) {
    let [i] = item.index();
    for j in 0..x.len() {
        w[i] += alpha * a[[i, j]] * x[j];
    }
}

/// `A += u1 v1' + u2 v2'`, then `x += beta A' y + z`, and then `w += alpha A x`.
pub fn gemver<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n] = sizes.try_into()?;
    let vector = |seed| bench.input::<T, 1>([n], seed);
    bench.measure(
        Cost::of::<T>(2 * n * n + 10 * n, 8 * n * n),
        (
            (vector(0)?, vector(1)?, vector(2)?, vector(3)?),
            vector(4)?,
            vector(5)?,
        ),
        move |device| {
            Ok((
                random(device, [n, n], 6)?,
                two_vectors::<T>([n, n])(device)?,
            ))
        },
        |((u1, v1, u2, v2), y, z), (a, (x, w)), steps| {
            steps.take(rank_2_update(u1, v1, u2, v2, a), ..)?;
            steps.take(update_x(T::of(BETA), a, y, z, x), ..)?;
            steps.take(update_w(T::of(ALPHA), a, x, w), ..)
        },
        |((u1, v1, u2, v2), y, z), (old_a, (old_x, old_w)), (a, (x, w)), sample| {
            let [i, j] = sample.index(a.shape());
            let outer = at(u1, [i])? * at(v1, [j])? + at(u2, [i])? * at(v2, [j])?;
            Ok(vec![
                (at(a, [i, j])?, at(old_a, [i, j])? + outer),
                (
                    at(x, [j])?,
                    at(old_x, [j])? + BETA * dot(&column(a, j)?, &all(y)?) + at(z, [j])?,
                ),
                (
                    at(w, [i])?,
                    at(old_w, [i])? + ALPHA * dot(&row(a, i)?, &all(x)?),
                ),
            ])
        },
    )
}
