//! Products of matrices.

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{random, random_below};
use wavelaunch_benches::workload::noise;

use crate::bench::{ALPHA, BETA, Bench, Measured};
use crate::floor::Cost;
use crate::sample::{all, at, column, dot, row};

#[kernel]
fn scale_and_add_product<T: Float>(
    item: Item<2>,
    alpha: T,
    beta: T,
    a: &Array<T, 2>,
    b: &Array<T, 2>,
    c: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    c[[i, j]] *= beta;
    for k in 0..a.shape()[1] {
        c[[i, j]] += alpha * a[[i, k]] * b[[k, j]];
    }
}

/// `C = alpha A B + beta C`.
pub fn gemm<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [ni, nj, nk] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(ni * nk + nk * nj + 2 * ni * nj, 2 * ni * nj * nk),
        (bench.input([ni, nk], 0)?, bench.input([nk, nj], 1)?),
        noise::<T, 2>([ni, nj]),
        |(a, b), c, steps| {
            steps.take(
                scale_and_add_product(T::of(ALPHA), T::of(BETA), a, b, c),
                ..,
            )
        },
        |(a, b), old, c, sample| {
            let [i, j] = sample.index(c.shape());
            let expected = ALPHA * dot(&row(a, i)?, &column(b, j)?) + BETA * at(old, [i, j])?;
            Ok(vec![(at(c, [i, j])?, expected)])
        },
    )
}

#[kernel]
fn first_product<T: Float>(
    item: Item<2>,
    alpha: T,
    a: &Array<T, 2>,
    b: &Array<T, 2>,
    tmp: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    tmp[[i, j]] = T::ZERO;
    for k in 0..a.shape()[1] {
        tmp[[i, j]] += alpha * a[[i, k]] * b[[k, j]];
    }
}

#[kernel]
fn second_product<T: Float>(
    item: Item<2>,
    beta: T,
    tmp: &Array<T, 2>,
    c: &Array<T, 2>,
    d: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    d[[i, j]] *= beta;
    for k in 0..c.shape()[0] {
        d[[i, j]] += tmp[[i, k]] * c[[k, j]];
    }
}

/// `D = alpha A B C + beta D`.
pub fn two_mm<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [ni, nj, nk, nl] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(
            ni * nk + nk * nj + nj * nl + 2 * ni * nl,
            2 * ni * nj * (nk + nl),
        ),
        (
            bench.input::<T, 2>([ni, nk], 0)?,
            bench.input([nk, nj], 1)?,
            bench.input([nj, nl], 2)?,
        ),
        move |device| Ok((random(device, [ni, nj], 3)?, random(device, [ni, nl], 4)?)),
        |(a, b, c), (tmp, d), steps| {
            steps.take(first_product(T::of(ALPHA), a, b, tmp), ..)?;
            steps.take(second_product(T::of(BETA), tmp, c, d), ..)
        },
        |(a, b, c), (_, old), (tmp, d), sample| {
            let ([i, j], [_, l]) = (sample.index(tmp.shape()), sample.index(d.shape()));
            Ok(vec![
                (at(tmp, [i, j])?, ALPHA * dot(&row(a, i)?, &column(b, j)?)),
                (
                    at(d, [i, l])?,
                    dot(&row(tmp, i)?, &column(c, l)?) + BETA * at(old, [i, l])?,
                ),
            ])
        },
    )
}

#[kernel]
fn rank_k_update<T: Float>(item: Item<2>, alpha: T, beta: T, a: &Array<T, 2>, c: &mut Array<T, 2>) {
    let [i, j] = item.index();
    if j <= i {
        c[[i, j]] *= beta;
        for k in 0..a.shape()[1] {
            c[[i, j]] += alpha * a[[i, k]] * a[[j, k]];
        }
    }
}

/// The lower triangle of `C = alpha A A' + beta C`.
pub fn syrk<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n, m] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(n * m + n * (n + 1), n * (n + 1) * m),
        bench.input([n, m], 0)?,
        noise::<T, 2>([n, n]),
        |a, c, steps| steps.take(rank_k_update(T::of(ALPHA), T::of(BETA), a, c), ..),
        |a, old, c, sample| {
            let [i, j] = sample.index(c.shape());
            let expected = match j <= i {
                true => ALPHA * dot(&row(a, i)?, &row(a, j)?) + BETA * at(old, [i, j])?,
                false => at(old, [i, j])?,
            };
            Ok(vec![(at(c, [i, j])?, expected)])
        },
    )
}

#[kernel]
fn rank_2k_update<T: Float>(
    item: Item<2>,
    alpha: T,
    beta: T,
    a: &Array<T, 2>,
    b: &Array<T, 2>,
    c: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    if j > i {
        return;
    }
    c[[i, j]] *= beta;
    for k in 0..a.shape()[1] {
        c[[i, j]] += a[[j, k]] * alpha * b[[i, k]] + b[[j, k]] * alpha * a[[i, k]];
    }
}

/// The lower triangle of `C = alpha (A B' + B A') + beta C`.
pub fn syr2k<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [n, m] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(2 * n * m + n * (n + 1), 2 * n * (n + 1) * m),
        (bench.input([n, m], 0)?, bench.input([n, m], 1)?),
        noise::<T, 2>([n, n]),
        |(a, b), c, steps| steps.take(rank_2k_update(T::of(ALPHA), T::of(BETA), a, b, c), ..),
        |(a, b), old, c, sample| {
            let [i, j] = sample.index(c.shape());
            let both = dot(&row(a, j)?, &row(b, i)?) + dot(&row(b, j)?, &row(a, i)?);
            let expected = match j <= i {
                true => ALPHA * both + BETA * at(old, [i, j])?,
                false => at(old, [i, j])?,
            };
            Ok(vec![(at(c, [i, j])?, expected)])
        },
    )
}

#[kernel]
fn triangular_product<T: Float>(
    item: Item<2>,
    alpha: T,
    a: &Array<T, 2>,
    b: &Array<T, 2>,
    out: &mut Array<T, 2>,
) {
    let [i, j] = item.index();
    out[[i, j]] = b[[i, j]];
    for k in i + 1..a.shape()[0] {
        out[[i, j]] += a[[k, i]] * b[[k, j]];
    }
    out[[i, j]] *= alpha;
}

/// `alpha A' B`, where `A` is lower triangular with ones on its diagonal. PolyBench overwrites `B`,
/// which items that run at once cannot do.
pub fn trmm<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let [m, n] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(m * (m - 1) / 2 + 2 * m * n, m * m * n),
        (bench.input([m, m], 0)?, bench.input([m, n], 1)?),
        noise::<T, 2>([m, n]),
        |(a, b), out, steps| steps.take(triangular_product(T::of(ALPHA), a, b, out), ..),
        |(a, b), _, out, sample| {
            let [i, j] = sample.index(out.shape());
            let (a, b) = (column(a, i)?, column(b, j)?);
            Ok(vec![(
                at(out, [i, j])?,
                ALPHA * (b[i] + dot(&a[i + 1..], &b[i + 1..])),
            )])
        },
    )
}

#[kernel]
fn change_basis<T: Float>(item: Item<3>, a: &Array<T, 3>, c4: &Array<T, 2>, sum: &mut Array<T, 3>) {
    let [r, q, p] = item.index();
    sum[[r, q, p]] = T::ZERO;
    for s in 0..c4.shape()[0] {
        sum[[r, q, p]] += a[[r, q, s]] * c4[[s, p]];
    }
}

#[kernel]
fn copy_back<T: Float>(item: Item<3>, sum: &Array<T, 3>, a: &mut Array<T, 3>) {
    a[item.index()] = sum[item.index()];
}

/// `A[r, q] = A[r, q] C4`, for each row of a three-dimensional `A`.
pub fn doitgen<T: Float>(bench: &Bench, sizes: &[usize]) -> Result<Measured> {
    let shape @ [nr, nq, np] = sizes.try_into()?;
    bench.measure(
        Cost::of::<T>(2 * nr * nq * np + np * np, 2 * nr * nq * np * np),
        // Each column adds up to about 1, so that many runs do not overflow.
        random_below::<T, 2>(&bench.device, [np, np], 0, 2.0 / np as f32)?,
        move |device| Ok((random(device, shape, 1)?, random(device, shape, 2)?)),
        |c4, (a, sum), steps| {
            steps.take(change_basis(a, c4, sum), ..)?;
            steps.take(copy_back(sum, a), ..)
        },
        |c4, (old, _), (a, _), sample| {
            let [r, q, p] = sample.index(a.shape());
            let line = all(&old.slice((r..r + 1, q..q + 1, ..)))?;
            Ok(vec![(at(a, [r, q, p])?, dot(&line, &column(c4, p)?))])
        },
    )
}
