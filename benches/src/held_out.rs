//! Eight kernels that the model's group sizes were not fitted to.

use wavelaunch::prelude::*;

use crate::cases::Case;
use crate::data::{random, random_below, scramble};
use crate::subject::bind;

const SIDE: usize = 4096;
const LONG: usize = 1 << 25;
const TABLE: usize = 1 << 20;
const BINS: usize = 1 << 16;
const PARTICLES: usize = 1 << 23;
const ROWS: usize = 1 << 21;
const MEAN_ROW: usize = 12;
const TAPS: usize = 9;
const FEATURES: [usize; 4] = [2, 128, 256, 256];

/// Indexed as in Fortran or Julia: the range's first axis is the contiguous one.
#[kernel]
fn laplacian(item: Item<2>, u: &Array<f32, 2>, out: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    out[[j, i]] = u[[j, i - 1]] + u[[j, i + 1]] + u[[j - 1, i]] + u[[j + 1, i]] - 4.0 * u[[j, i]];
}

#[kernel]
fn bias_relu(item: Item<4>, x: &Array<f32, 4>, bias: &Array<f32>, out: &mut Array<f32, 4>) {
    let [_, channel, _, _] = item.index();
    out[item.index()] = (x[item.index()] - bias[channel]).max(0.0);
}

#[kernel]
fn gather(item: Item<1>, table: &Array<f32>, places: &Array<u32>, out: &mut Array<f32>) {
    let [i] = item.index();
    out[i] = table[places[i] as usize];
}

#[kernel]
fn count_keys(item: Item<1>, keys: &Array<u32>, counts: &mut Array<u32>) {
    counts.atomic_add(keys[item.index()] as usize, 1);
}

#[derive(Clone, Copy, Element)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    mass: f32,
}

#[kernel]
fn scatter_particles(item: Item<1>, particles: &mut Array<Particle>) {
    let [i] = item.index();
    let x = (scramble(i as u32, 0) >> 8) as f32 / 16_777_216.0;
    particles[i] = Particle {
        position: [x, 1.0 - x, x * x],
        velocity: [0.5 * x, x - 0.5, 2.0 * x],
        mass: 1.0 + x,
    };
}

#[kernel]
fn energy(item: Item<1>, particles: &Array<Particle>, out: &mut Array<f32>) {
    let particle = particles[item.index()];
    let [u, v, w] = particle.velocity;
    out[item.index()] =
        particle.mass * (0.5 * (u * u + v * v + w * w) + 9.81 * particle.position[2]);
}

#[derive(Arg)]
struct Csr {
    starts: Array<u32>,
    columns: Array<u32>,
    values: Array<f32>,
}

#[kernel]
fn ragged_rows(item: Item<1>, starts: &mut Array<u32>) {
    let [row] = item.index();
    starts[row] = (row * MEAN_ROW) as u32 + scramble(row as u32, 0) % MEAN_ROW as u32;
}

#[kernel]
fn sparse_product(item: Item<1>, matrix: &Csr, x: &Array<f32>, out: &mut Array<f32>) {
    let [row] = item.index();
    let mut sum = 0.0;
    for k in matrix.starts[row] as usize..matrix.starts[row + 1] as usize {
        sum += matrix.values[k] * x[matrix.columns[k] as usize];
    }
    out[row] = sum;
}

/// Turns a picture about its middle, with bilinear sampling.
#[kernel]
fn rotate(item: Item<2>, sine: f32, cosine: f32, src: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), src.shape());
    let (down, across) = (i as f32 - 0.5 * h as f32, j as f32 - 0.5 * w as f32);
    let y = 0.5 * h as f32 + down * cosine + across * sine;
    let x = 0.5 * w as f32 - down * sine + across * cosine;
    let mut value = 0.0;
    if y >= 0.0 && x >= 0.0 && y < (h - 1) as f32 && x < (w - 1) as f32 {
        let (row, column, dy, dx) = (y as usize, x as usize, y - y.floor(), x - x.floor());
        let top = (1.0 - dx) * src[[row, column]] + dx * src[[row, column + 1]];
        let bottom = (1.0 - dx) * src[[row + 1, column]] + dx * src[[row + 1, column + 1]];
        value = (1.0 - dy) * top + dy * bottom;
    }
    dst[[i, j]] = value;
}

#[kernel]
fn convolve(item: Item<2>, src: &Array<f32, 2>, weights: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
    let ([i, j], [rows, columns]) = (item.index(), weights.shape());
    let mut sum = 0.0;
    for row in 0..rows {
        for column in 0..columns {
            sum += weights[[row, column]] * src[[i + row, j + column]];
        }
    }
    dst[[i, j]] = sum;
}

/// All eight.
pub fn all() -> Vec<Case> {
    vec![
        Case::alone("column-major Laplacian", "f32", &[SIDE - 2; 2], |device| {
            let (u, out) = (
                random(device, [SIDE; 2], 0)?,
                Array::zeros(device, [SIDE; 2])?,
            );
            Ok(bind(u, out, [1..SIDE - 1, 1..SIDE - 1], |u, out| {
                laplacian(u, out)
            }))
        }),
        Case::alone("bias and ReLU", "f32", &FEATURES, |device| {
            let inputs = (
                random(device, FEATURES, 0)?,
                random(device, [FEATURES[1]], 1)?,
            );
            let (out, range) = (Array::zeros(device, FEATURES)?, FEATURES.map(|n| 0..n));
            Ok(bind(inputs, out, range, |(x, bias), out| {
                bias_relu(x, bias, out)
            }))
        }),
        Case::alone("gather", "f32", &[LONG], |device| {
            let inputs = (
                random(device, [TABLE], 0)?,
                random_below(device, [LONG], 1, TABLE as f32)?,
            );
            let out = Array::zeros(device, LONG)?;
            Ok(bind(inputs, out, first(LONG), |(table, places), out| {
                gather(table, places, out)
            }))
        }),
        Case::alone("atomic counts", "u32", &[LONG], |device| {
            let keys = random_below(device, [LONG], 0, BINS as f32)?;
            Ok(bind(
                keys,
                Array::zeros(device, BINS)?,
                first(LONG),
                |keys, out| count_keys(keys, out),
            ))
        }),
        Case::alone("energy of", "structs", &[PARTICLES], |device| {
            let mut particles = Array::zeros(device, PARTICLES)?;
            scatter_particles(&mut particles).launch(..)?;
            let out = Array::zeros(device, PARTICLES)?;
            Ok(bind(particles, out, first(PARTICLES), |particles, out| {
                energy(particles, out)
            }))
        }),
        Case::alone("CSR product", "f32", &[ROWS], |device| {
            let entries = (ROWS + 1) * MEAN_ROW;
            let mut matrix = Csr {
                starts: Array::zeros(device, ROWS + 1)?,
                columns: random_below(device, [entries], 0, ROWS as f32)?,
                values: random(device, [entries], 1)?,
            };
            ragged_rows(&mut matrix.starts).launch(..)?;
            let (inputs, out) = (
                (matrix, random(device, [ROWS], 2)?),
                Array::zeros(device, ROWS)?,
            );
            Ok(bind(inputs, out, first(ROWS), |(matrix, x), out| {
                sparse_product(matrix, x, out)
            }))
        }),
        Case::alone("rotation", "f32", &[SIDE; 2], |device| {
            let (src, dst) = (
                random(device, [SIDE; 2], 0)?,
                Array::zeros(device, [SIDE; 2])?,
            );
            Ok(bind(src, dst, [0..SIDE, 0..SIDE], |src, dst| {
                rotate(0.6, 0.8, src, dst)
            }))
        }),
        Case::alone("9 x 9 convolution", "f32", &[SIDE; 2], |device| {
            let inputs = (
                random(device, [SIDE + TAPS - 1; 2], 0)?,
                random(device, [TAPS; 2], 1)?,
            );
            let dst = Array::zeros(device, [SIDE; 2])?;
            Ok(bind(
                inputs,
                dst,
                [0..SIDE, 0..SIDE],
                |(src, weights), dst| convolve(src, weights, dst),
            ))
        }),
    ]
}

/// The range of the first `n` items.
fn first(n: usize) -> [std::ops::Range<usize>; 1] {
    [n].map(|n| 0..n)
}
