//! The study's kernels as a fluent Rust programmer writes them. Each does the same arithmetic in the
//! same order, so it should get the same schedule, speed and bits.

use std::array::from_fn;

use wavelaunch::prelude::*;

use crate::study::kernels::Particle;
// These have no loop to rewrite.
pub use crate::study::kernels::{add_halves, dot, histogram, permute};

#[kernel]
pub fn gemv(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    y[i] = a.row(i).iter().zip(x.iter()).map(|(a, x)| a * x).sum();
}

#[kernel]
pub fn gemv_t(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
    let [j] = item.index();
    y[j] = x.iter().enumerate().map(|(i, x)| a[[i, j]] * x).sum();
}

#[kernel]
pub fn matmul(item: Item<2>, a: &Array<f32, 2>, b: &Array<f32, 2>, c: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    c[[i, j]] = a
        .row(i)
        .iter()
        .enumerate()
        .map(|(k, a)| a * b[[k, j]])
        .sum();
}

#[kernel]
pub fn gram(item: Item<2>, a: &Array<f32, 2>, c: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    c[[i, j]] = a
        .row(i)
        .iter()
        .zip(a.row(j).iter())
        .map(|(u, v)| u * v)
        .sum();
}

#[kernel]
pub fn nearest(
    item: Item<1>,
    points: &Array<f32, 2>,
    centres: &Array<f32, 2>,
    label: &mut Array<u32>,
) {
    let [i] = item.index();
    let distance = |c: usize| {
        let gaps = points.row(i).iter().zip(centres.row(c).iter());
        gaps.map(|(p, c)| (p - c).powi(2)).sum::<f32>()
    };
    let scored = (0..centres.shape()[0]).map(|c| (distance(c), c as u32));
    let nearer = |best: (f32, u32), next: (f32, u32)| if next.0 < best.0 { next } else { best };
    label[i] = scored.fold((f32::INFINITY, 0), nearer).1;
}

#[kernel]
pub fn softmax(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let [i] = item.index();
    let top = x.row(i).iter().fold(f32::NEG_INFINITY, f32::max);
    let weight = |v: f32| (v - top).exp();
    let sum: f32 = x.row(i).iter().map(weight).sum();
    for (j, v) in x.row(i).iter().enumerate() {
        y[[i, j]] = weight(v) / sum;
    }
}

#[kernel]
pub fn standardise(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let [i] = item.index();
    let row = x.row(i);
    let mean = row.iter().sum::<f32>() / row.len() as f32;
    let spread: f32 = row.iter().map(|v| (v - mean) * (v - mean)).sum();
    let scale = (spread / row.len() as f32 + 1e-5).rsqrt();
    row.iter()
        .enumerate()
        .for_each(|(j, v)| y[[i, j]] = (v - mean) * scale);
}

#[kernel]
pub fn spmv(
    item: Item<1>,
    starts: &Array<u32>,
    cols: &Array<u32>,
    vals: &Array<f32>,
    x: &Array<f32>,
    y: &mut Array<f32>,
) {
    let [i] = item.index();
    let entries = starts[i] as usize..starts[i + 1] as usize;
    y[i] = entries.map(|k| vals[k] * x[cols[k] as usize]).sum();
}

#[kernel]
pub fn nbody(item: Item<1>, bodies: &Array<f32, 2>, force: &mut Array<f32, 2>) {
    let [i] = item.index();
    let total = (0..bodies.shape()[0]).fold([0.0; 3], |total, j| {
        let d: [f32; 3] = from_fn(|axis| bodies[[j, axis]] - bodies[[i, axis]]);
        let r = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01).rsqrt();
        let pull = bodies[[j, 3]] * r * r * r;
        from_fn(|axis| total[axis] + d[axis] * pull)
    });
    for (axis, part) in total.into_iter().enumerate() {
        force[[i, axis]] = part;
    }
}

#[kernel]
pub fn convolve(item: Item<2>, x: &Array<f32, 2>, filter: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), filter.shape());
    let taps = (0..h).flat_map(|a| (0..w).map(move |b| (a, b)));
    y[[i, j]] = taps.map(|(a, b)| x[[i + a, j + b]] * filter[[a, b]]).sum();
}

#[kernel]
pub fn wave(item: Item<3>, u: &Array<f32, 3>, old: &mut Array<f32, 3>) {
    const C: [f32; 5] = [-8.541, 1.6, -0.2, 0.0254, -0.0018];
    let [i, j, k] = item.index();
    let shell = |r: usize| {
        u[[i - r, j, k]]
            + u[[i + r, j, k]]
            + u[[i, j - r, k]]
            + u[[i, j + r, k]]
            + u[[i, j, k - r]]
            + u[[i, j, k + r]]
    };
    let outer = C.iter().enumerate().skip(1);
    let sum = outer.fold(C[0] * u[[i, j, k]], |sum, (r, c)| sum + c * shell(r));
    old[[i, j, k]] = 2.0 * u[[i, j, k]] - old[[i, j, k]] + 0.01 * sum;
}

#[kernel]
pub fn lattice(item: Item<2>, f: &Array<f32, 3>, next: &mut Array<f32, 3>) {
    const E: [[isize; 2]; 9] = [
        [0, 0],
        [0, 1],
        [1, 0],
        [0, -1],
        [-1, 0],
        [1, 1],
        [1, -1],
        [-1, -1],
        [-1, 1],
    ];
    const W: [f32; 9] = [
        0.4444, 0.1111, 0.1111, 0.1111, 0.1111, 0.0278, 0.0278, 0.0278, 0.0278,
    ];
    let ([i, j], [h, w]) = (item.index(), item.range());
    let behind = |at: usize, step: isize, side: usize| {
        (at as isize - step).rem_euclid(side as isize) as usize
    };
    let here: [f32; 9] = from_fn(|q| f[[behind(i, E[q][0], h), behind(j, E[q][1], w), q]]);
    let rho: f32 = here.iter().sum();
    let [uy, ux] = from_fn(|axis| {
        here.iter()
            .zip(E)
            .map(|(f, e)| f * e[axis] as f32)
            .sum::<f32>()
            / rho
    });
    for (q, [ey, ex]) in E.into_iter().enumerate() {
        let e = 3.0 * (ey as f32 * uy + ex as f32 * ux);
        let rest = W[q] * rho * (1.0 + e + 0.5 * e * e - 1.5 * (ux * ux + uy * uy));
        next[[i, j, q]] = here[q] + 1.2 * (rest - here[q]);
    }
}

#[kernel]
pub fn grey(item: Item<2>, rgb: &Array<u8, 3>, out: &mut Array<u8, 2>) {
    let [i, j] = item.index();
    let weighed = [77, 150, 29]
        .into_iter()
        .enumerate()
        .map(|(c, weight)| weight * u32::from(rgb[[i, j, c]]));
    out[[i, j]] = (weighed.sum::<u32>() >> 8) as u8;
}

#[kernel]
pub fn drift(item: Item<1>, dt: f32, particles: &mut Array<Particle>) {
    let mut p = particles[item.index()];
    for (position, speed) in p.position.iter_mut().zip(&mut p.speed) {
        *speed -= dt * *position / p.mass;
        *position += dt * *speed;
    }
    particles[item.index()] = p;
}
