//! The CPU backend beside hand-written rayon loops, and beside PoCL running the same kernels.

use rayon::prelude::*;
use wavelaunch::prelude::*;
use wavelaunch_benches::data::random;
use wavelaunch_benches::groups::{
    collective_sum, histogram, tiled_matmul, tiled_transpose, tree_sum,
};
use wavelaunch_benches::kernels::mandelbrot;
use wavelaunch_benches::{Result, geometric_mean};

use super::sides::{Side, by_hand, ours, time_all};
use crate::{head, introduce};

#[kernel]
fn saxpy(item: Item<1>, a: f32, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    y[i] += a * x[i];
}

#[kernel]
fn stencil(item: Item<2>, src: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    dst[[i, j]] = 0.25 * (src[[i - 1, j]] + src[[i + 1, j]] + src[[i, j - 1]] + src[[i, j + 1]]);
}

fn saxpy_by_hand(a: f32, x: &[f32], y: &mut [f32]) {
    let chunks = y.par_chunks_mut(1 << 14).zip(x.par_chunks(1 << 14));
    chunks.for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x));
}

fn stencil_by_hand(src: &[f32], dst: &mut [f32], n: usize) {
    let rows = dst[n..n * (n - 1)].par_chunks_mut(n).enumerate();
    rows.for_each(|(above, out)| {
        // Slices of one length let the compiler drop the checks and vectorise.
        let part = |row: usize, column: usize| &src[(above + row) * n + column..][..n - 2];
        let (up, down, left, right) = (part(0, 1), part(2, 1), part(1, 0), part(1, 2));
        for (j, out) in out[1..][..n - 2].iter_mut().enumerate() {
            *out = 0.25 * (up[j] + down[j] + left[j] + right[j]);
        }
    });
}

fn mandelbrot_by_hand(out: &mut [f32], n: usize) {
    out.par_chunks_mut(n).enumerate().for_each(|(i, row)| {
        let im0 = 2.0 * i as f32 / n as f32 - 1.0;
        for (j, out) in row.iter_mut().enumerate() {
            let re0 = 3.0 * j as f32 / n as f32 - 2.0;
            let (mut re, mut im, mut steps) = (0.0f32, 0.0f32, 0u32);
            while steps < 500 && re * re + im * im < 4.0 {
                (re, im) = (re * re - im * im + re0, 2.0 * re * im + im0);
                steps += 1;
            }
            *out = steps as f32;
        }
    });
}

pub fn print() -> Result<()> {
    let cpu = Device::cpu();
    let is_pocl = |device: &Device| {
        device.info().backend == "opencl" && device.info().kind == wavelaunch::DeviceKind::Emulated
    };
    let devices: Vec<Device> = [cpu.clone()]
        .into_iter()
        .chain(Device::all().into_iter().find(is_pocl))
        .collect();
    devices.iter().for_each(introduce);
    head(&["Case", "Ours, µs", "Ours over rayon", "Ours over PoCL"]);
    let mut ratios = Vec::new();
    let mut row = |name: &str,
                   theirs: Option<Box<dyn Side>>,
                   open: &dyn Fn(&Device) -> Result<Box<dyn Side>>| {
        let mut sides = devices.iter().map(open).collect::<Result<Vec<_>>>()?;
        sides.extend(theirs);
        let times = time_all(name, &mut sides)?;
        let over_rayon = times.get(devices.len()).map(|time| times[0] / time);
        let over_pocl = times[..devices.len()].get(1).map(|time| times[0] / time);
        let text = |ratio: Option<f64>| ratio.map_or(String::new(), |ratio| format!("{ratio:.2}"));
        println!(
            "| {name} | {:.0} | {} | {} |",
            times[0] * 1e6,
            text(over_rayon),
            text(over_pocl)
        );
        ratios.extend(over_rayon);
        Result::Ok(())
    };

    let n = 1 << 24;
    let x = random::<f32, 1>(&cpu, [n], 0)?.to_vec()?;
    row(
        "saxpy, 16777216",
        Some(by_hand(n, move |y| saxpy_by_hand(2.0, &x, y))),
        &|device| {
            let x = random(device, [n], 0)?;
            ours(device, [n], move |y| saxpy(2.0, &x, y).launch(n))
        },
    )?;
    let n = 2048;
    let src = random::<f32, 2>(&cpu, [n, n], 0)?.to_vec()?;
    row(
        "stencil, 2048 x 2048",
        Some(by_hand(n * n, move |dst| stencil_by_hand(&src, dst, n))),
        &|device| {
            let src = random(device, [n, n], 0)?;
            ours(device, [n, n], move |dst| {
                stencil(&src, dst).launch([1..n - 1, 1..n - 1])
            })
        },
    )?;
    let n = 512;
    row(
        "mandelbrot, 512 x 512",
        Some(by_hand(n * n, move |out| mandelbrot_by_hand(out, n))),
        &|device| ours(device, [n, n], move |out| mandelbrot(out).launch([n, n])),
    )?;

    let n = 1 << 20;
    row("tree sum, 1048576", None, &|device| {
        let x = random(device, [n], 0)?;
        ours(device, [n / 256], move |sums| tree_sum(&x, sums).launch(n))
    })?;
    row("`group_sum`, 1048576", None, &|device| {
        let x = random(device, [n], 0)?;
        ours(device, [n / 256], move |sums| {
            collective_sum(&x, sums).launch(n)
        })
    })?;
    row("histogram, 1048576", None, &|device| {
        let pixels = random(device, [n], 0)?;
        ours(device, [256], move |bins| {
            histogram(&pixels, bins).launch_groups(16)
        })
    })?;
    row("tiled transpose, 1024 x 1024", None, &|device| {
        let src = random(device, [1024; 2], 0)?;
        ours(device, [1024; 2], move |dst| {
            tiled_transpose(&src, dst).launch([1024; 2])
        })
    })?;
    row("tiled matmul, 256 x 256", None, &|device| {
        let (a, b) = (random(device, [256; 2], 0)?, random(device, [256; 2], 1)?);
        ours(device, [256; 2], move |c| {
            tiled_matmul(&a, &b, c).launch([256; 2])
        })
    })?;
    println!(
        "\nOurs over rayon, geometric mean: {:.2}",
        geometric_mean(ratios)
    );
    Ok(())
}
