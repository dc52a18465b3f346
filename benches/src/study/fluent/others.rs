//! Two more pairs of kernels that should take the same time.

use wavelaunch::interop::glam::Vec3;
use wavelaunch::prelude::*;

use super::Case;
use crate::data::random;
use crate::study::CASES;
use crate::workload::{Typed, zeros};

#[kernel]
fn pull_by_floats(item: Item<1>, at: &Array<[f32; 3]>, force: &mut Array<f32, 2>) {
    let [i] = item.index();
    let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
    for j in 0..at.len() {
        let (dx, dy, dz) = (
            at[j][0] - at[i][0],
            at[j][1] - at[i][1],
            at[j][2] - at[i][2],
        );
        let pull = (dx * dx + dy * dy + dz * dz + 0.01).rsqrt().powi(3);
        fx += dx * pull;
        fy += dy * pull;
        fz += dz * pull;
    }
    (force[[i, 0]], force[[i, 1]], force[[i, 2]]) = (fx, fy, fz);
}

#[kernel]
fn pull_by_vectors(item: Item<1>, at: &Array<Vec3>, force: &mut Array<f32, 2>) {
    let [i] = item.index();
    let gaps = at.iter().map(|other| other - at[i]);
    let total: Vec3 = gaps
        .map(|d| d * (d.length_squared() + 0.01).rsqrt().powi(3))
        .sum();
    (force[[i, 0]], force[[i, 1]], force[[i, 2]]) = (total.x, total.y, total.z);
}

/// Unlike the loop's `<`, `total_cmp` orders NaNs and zeros too, which is more work.
#[kernel]
fn nearest_by_min(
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
    let nearest = scored.min_by(|a, b| a.0.total_cmp(&b.0));
    label[i] = nearest.map_or(0, |(_, c)| c);
}

fn points<T: Element>(
    device: &Device,
    count: usize,
    point: fn([f32; 3]) -> T,
) -> crate::Result<Array<T>> {
    let numbers = random::<f32, 1>(device, [3 * count], 0)?.to_vec()?;
    let points: Vec<_> = numbers.as_chunks().0.iter().copied().map(point).collect();
    Ok(Array::from_slice(device, count, &points)?)
}

macro_rules! pulls {
    ($kernel:ident, $point:expr) => {
        Case {
            name: "Vec3",
            recorded: f64::NAN,
            extents: &[65_536],
            open: |device, n| {
                let (at, force) = (points(device, n[0], $point)?, zeros([n[0], 3]));
                let work = Typed::new(device, at, force, |at, force, steps| {
                    steps.take($kernel(at, force), at.len())
                });
                Ok(Box::new(work?))
            },
        }
    };
}

static FLOATS: Case = pulls!(pull_by_floats, |point| point);
static VECTORS: Case = pulls!(pull_by_vectors, Vec3::from);

static NEAREST: Case = Case {
    name: "nearest, by `min_by`",
    recorded: f64::NAN,
    extents: &[1 << 20, 256],
    open: |device, n| {
        let inputs = (
            random(device, [n[0], 32], 0)?,
            random(device, [n[1], 32], 1)?,
        );
        let work = Typed::new(device, inputs, zeros([n[0]]), |(a, b), out, steps| {
            steps.take(nearest_by_min(a, b, out), ..)
        });
        Ok(Box::new(work?))
    },
};

/// Each case with loops, and then its fluent twin.
pub fn pairs() -> impl Iterator<Item = [&'static Case; 2]> {
    let study = CASES.iter().zip(&super::CASES).map(<[_; 2]>::from);
    let nearest = CASES.iter().filter(|case| case.name == "nearest");
    study
        .chain([[&FLOATS, &VECTORS]])
        .chain(nearest.map(|case| [case, &NEAREST]))
}
