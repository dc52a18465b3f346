//! The inputs that are not just evenly spread numbers.

use wavelaunch::prelude::*;

use super::kernels::Particle;
use crate::Result;
use crate::data::{Summary, THREADS, random, scramble};
use crate::workload::Outputs;

/// A sparse matrix as row starts, columns and values, and a vector to multiply it by.
pub type Sparse = (Array<u32>, Array<u32>, Array<f32>, Array<f32>);

#[kernel]
fn place_columns(item: Item<1>, starts: &Array<u32>, columns: &mut Array<u32>) {
    let ([i], [rows]) = (item.index(), item.range());
    let first = starts[i] as usize;
    for k in first..starts[i + 1] as usize {
        columns[k] = ((i + 3 * (k - first)) % rows) as u32;
    }
}

/// A square matrix whose rows have these lengths, and begin at the diagonal.
pub fn sparse(device: &Device, rows: usize, length: fn(u32) -> u32) -> Result<Sparse> {
    let mut starts = vec![0; rows + 1];
    for row in 0..rows {
        starts[row + 1] = starts[row] + length(row as u32);
    }
    let count = starts[rows] as usize;
    let starts = Array::from_slice(device, rows + 1, &starts)?;
    let mut columns = Array::zeros(device, count)?;
    place_columns(&starts, &mut columns)
        .group_size(THREADS)
        .launch(rows)?;
    Ok((
        starts,
        columns,
        random(device, [count], 0)?,
        random(device, [rows], 1)?,
    ))
}

/// Most rows have about ten elements, and one in 8,192 has 40,002.
pub fn skewed_length(row: u32) -> u32 {
    let bits = row.wrapping_mul(0x9E37_79B1);
    let hash = (bits ^ (bits >> 15)).wrapping_mul(0x85EB_CA77) >> 8;
    2 + 40_000 / (1 + hash % 8192)
}

#[kernel]
fn centre(item: Item<1>, x: &mut Array<f32>) {
    x[item.index()] -= 0.5;
}

/// Numbers from -0.5 to 0.5. Millions of positive terms would make a sum so large that it loses
/// the small ones, and then no tolerance could tell a right total from a wrong one.
pub fn centred(device: &Device, length: usize) -> Result<Array<f32>> {
    let mut x = random(device, [length], 1)?;
    centre(&mut x).group_size(THREADS).launch(..)?;
    Ok(x)
}

#[kernel]
fn scatter(item: Item<1>, particles: &mut Array<Particle>) {
    let [i] = item.index();
    let x = (scramble(i as u32, 0) >> 8) as f32 / 16_777_216.0;
    particles[i] = Particle {
        position: [x, 1.0 - x, x * x],
        speed: [0.5 * x, x - 0.5, 2.0 * x],
        mass: 1.0 + x,
    };
}

/// That many particles, all different.
pub fn particles(device: &Device, count: usize) -> Result<Array<Particle>> {
    let mut particles = Array::zeros(device, count)?;
    scatter(&mut particles).group_size(THREADS).launch(..)?;
    Ok(particles)
}

#[kernel]
fn flatten(item: Item<1>, particles: &Array<Particle>, fields: &mut Array<f32, 2>) {
    let [i] = item.index();
    let particle = particles[i];
    for d in 0..3 {
        fields[[d, i]] = particle.position[d];
        fields[[3 + d, i]] = particle.speed[d];
    }
    fields[[6, i]] = particle.mass;
}

impl Outputs for Array<Particle> {
    fn summary(&self) -> Result<Summary> {
        let mut fields = Array::zeros(self.device(), [7, self.len()])?;
        flatten(self, &mut fields)
            .group_size(THREADS)
            .launch(self.len())?;
        Summary::of(&fields)
    }
}
