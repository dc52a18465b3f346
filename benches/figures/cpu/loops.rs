//! Kernels with loops, barriers and atomics, beside plain loops in their best order.

use wavelaunch::prelude::*;
use wavelaunch_benches::data::random;
use wavelaunch_benches::groups::{collective_sum, tree_sum};
use wavelaunch_benches::kernels::matmul;
use wavelaunch_benches::{Result, geometric_mean};

use super::plain;
use super::sides::{Side, by_hand, ours, time_all};
use crate::{head, introduce};

#[kernel]
fn column_sums(item: Item<1>, a: &Array<f32, 2>, sums: &mut Array<f32>) {
    let [j] = item.index();
    let mut sum = 0.0;
    for i in 0..a.shape()[0] {
        sum += a[[i, j]];
    }
    sums[j] = sum;
}

#[kernel]
fn filter(item: Item<1>, x: &Array<f32>, taps: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    let mut sum = 0.0;
    for k in 0..taps.len() {
        sum += taps[k] * x[i + k];
    }
    y[i] = sum;
}

#[kernel]
fn histogram(item: Item<1>, pixels: &Array<u8>, bins: &mut Array<u32>) {
    bins.atomic_add(pixels[item.index()] as usize, 1);
}

#[kernel]
fn double(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    y[item.index()] = 2.0 * x[item.index()];
}

#[kernel]
fn double_planes(item: Item<2>, src: &Array<f32, 3>, dst: &mut Array<f32, 3>) {
    let [y, x] = item.index();
    for q in 0..9 {
        dst[[q, y, x]] = 2.0 * src[[q, y, x]];
    }
}

/// A name, and what makes our side and the plain one.
type Case = (&'static str, fn(&Device) -> Result<[Box<dyn Side>; 2]>);

/// An array, and its elements on the host.
fn both<T: Number, const N: usize>(
    cpu: &Device,
    shape: [usize; N],
    seed: u32,
) -> Result<(Array<T, N>, Vec<T>)> {
    let array = random(cpu, shape, seed)?;
    let elements = array.to_vec()?;
    Ok((array, elements))
}

const LOOPS: [Case; 6] = [
    ("matrix product, 768 x 768", |cpu| {
        let n = 768;
        let ((a, left), (b, right)) = (both(cpu, [n, n], 0)?, both(cpu, [n, n], 1)?);
        Ok([
            ours(cpu, [n, n], move |c| matmul(&a, &b, c).launch(..))?,
            by_hand(n * n, move |c| plain::product(&left, &right, c, n)),
        ])
    }),
    ("column sums, 2816 x 2816", |cpu| {
        let (a, elements) = both(cpu, [2816; 2], 0)?;
        Ok([
            ours(cpu, [2816], move |sums| column_sums(&a, sums).launch(..))?,
            by_hand(2816, move |sums| plain::column_sums(&elements, sums)),
        ])
    }),
    ("filter of 255 taps, 1048576", |cpu| {
        let n = 1 << 20;
        let ((x, signal), (taps, weights)) = (both(cpu, [n + 254], 0)?, both(cpu, [255], 1)?);
        Ok([
            ours(cpu, [n], move |y| filter(&x, &taps, y).launch(n))?,
            by_hand(n, move |y| plain::filter(&signal, &weights, y)),
        ])
    }),
    ("histogram, 16777216", |cpu| {
        let (pixels, bytes) = both(cpu, [1 << 24], 0)?;
        Ok([
            ours(cpu, [256], move |bins| {
                histogram(&pixels, bins).launch(pixels.len())
            })?,
            by_hand(256, move |bins| plain::histogram(&bytes, bins)),
        ])
    }),
    ("`group_sum`, 4194304", |cpu| {
        let (x, elements) = both(cpu, [1 << 22], 0)?;
        Ok([
            ours(cpu, [1 << 14], move |sums| {
                collective_sum(&x, sums).launch(x.len())
            })?,
            by_hand(1 << 14, move |sums| plain::group_sums(&elements, sums)),
        ])
    }),
    ("tree sum, 4194304", |cpu| {
        let (x, elements) = both(cpu, [1 << 22], 0)?;
        Ok([
            ours(cpu, [1 << 14], move |sums| {
                tree_sum(&x, sums).launch(x.len())
            })?,
            by_hand(1 << 14, move |sums| plain::tree_sums(&elements, sums)),
        ])
    }),
];

/// The plain loops of these take the arrays as flat.
const MAPS: [Case; 3] = [
    ("`fill`, 8388608 x 3", |cpu| {
        Ok([
            ours(cpu, [1 << 23, 3], |y| y.fill(1.5f32))?,
            by_hand(3 << 23, |y| plain::fill(y, 1.5)),
        ])
    }),
    ("map, 8388608 x 3", |cpu| {
        let (x, elements) = both(cpu, [1 << 23, 3], 0)?;
        Ok([
            ours(cpu, x.shape(), move |y| double(&x, y).launch(..))?,
            by_hand(3 << 23, move |y| plain::double(&elements, y)),
        ])
    }),
    ("`dst[[q, y, x]]`, 9 x 1000 x 1000", |cpu| {
        let (x, elements) = both(cpu, [9, 1000, 1000], 0)?;
        Ok([
            ours(cpu, x.shape(), move |y| {
                double_planes(&x, y).launch([1000; 2])
            })?,
            by_hand(9_000_000, move |y| plain::double(&elements, y)),
        ])
    }),
];

pub fn print(filters: &[String]) -> Result<()> {
    let cpu = Device::cpu();
    introduce(&cpu);
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pools = [pool(1)?, pool(rayon::current_num_threads())?];
    head(&[
        "Case",
        "One thread, µs",
        "Over the plain loop",
        "All threads, µs",
        "Over the plain loop",
    ]);
    let row = |(name, open): Case| {
        let mut ratios = [0.0; 2];
        print!("| {name} |");
        for (pool, ratio) in pools.iter().zip(&mut ratios) {
            let times = pool.install(|| time_all(name, &mut open(&cpu)?))?;
            *ratio = times[0] / times[1];
            print!(" {:.0} | {ratio:.2} |", times[0] * 1e6);
        }
        println!();
        Result::Ok(ratios)
    };
    let is_wanted =
        |(name, _): &Case| filters.is_empty() || filters.iter().any(|it| name.contains(it));
    let ratios = (LOOPS.into_iter().filter(is_wanted).map(row)).collect::<Result<Vec<_>>>()?;
    let [one, all] = [0, 1].map(|pool| geometric_mean(ratios.iter().map(|it| it[pool])));
    println!("| **Geometric mean** | | **{one:.2}** | | **{all:.2}** |");
    (MAPS.into_iter().filter(is_wanted)).try_for_each(|case| row(case).map(drop))
}
