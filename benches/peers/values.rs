//! Kernels that return a value, beside cuBLAS and beside a plain `sum`.

use wavelaunch::algorithms::{Combine, Sum, dot, scan, scan_axis, sum, sum_axis};
use wavelaunch::interop::cuda::pointer;
use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{compare, digest, random};
use wavelaunch_benches::vendor::Blas;
use wavelaunch_benches::workload::Raw;

use crate::{open, race, row, settle};

const ROUNDS: usize = 101;

pub fn print() -> Result<()> {
    let device = open("cuda")?;
    let blas = Blas::open(&device)?;
    dot_product(&device, &blas)?;
    wide_product(&device, &blas)?;
    for shape in [[1 << 22, 32], [32, 1 << 22], [11_003, 11_003]] {
        along_axes(&device, shape)?;
    }
    moments(&device)?;
    rows(&device)
}

fn raw<const N: usize>(x: &Array<f32, N>) -> Result<Raw> {
    let (address, shape) = (pointer(x)?, x.shape().to_vec());
    Ok(Raw { address, shape })
}

fn dot_product(device: &Device, blas: &Blas) -> Result<()> {
    let len = 1 << 25;
    let (x, y) = (
        random::<f32, 1>(device, [len], 0)?,
        random(device, [len], 1)?,
    );
    let (mut ours, theirs) = (Array::zeros(device, 1)?, Array::zeros(device, 1)?);
    let ([raw_x, raw_y, total], [mut got, mut want]) =
        ([raw(&x)?, raw(&y)?, raw(&theirs)?], [0.0; 2]);
    // SAFETY: the shapes fit.
    let cublas = || unsafe { blas.dot(&raw_x, &raw_y, &total) };
    let mut fetched = || Ok(dot(&x, &y).map(|total| got = total)?);
    let mut left = || Ok(each!(|[i]| x[i] * y[i]).sum_into(len, &mut ours)?);
    settle(device, || fetched().and_then(|()| left()))?;
    let mut cublas_fetched =
        || cublas().and_then(|()| Ok(theirs.read(0).map(|total| want = total)?));
    let times = race(
        device,
        ROUNDS,
        [&mut fetched, &mut cublas_fetched, &mut left, &mut || {
            cublas()
        }],
    )?;
    compare(
        "dot",
        &[got.into(), ours.read(0)?.into()],
        &[want.into(); 2],
        1e-5,
    )?;
    row("`dot` of 2^25", times[0], "cuBLAS, also fetched", times[1]);
    row(
        "The same by `sum_into`",
        times[2],
        "cuBLAS, also left on the device",
        times[3],
    );
    Ok(())
}

fn wide_product(device: &Device, blas: &Blas) -> Result<()> {
    let [h, w] = [256, 1 << 20];
    let (a, x) = (
        random::<f32, 2>(device, [h, w], 0)?,
        random::<f32, 1>(device, [w], 1)?,
    );
    let (mut y, theirs) = (Array::zeros(device, [h, 1])?, Array::zeros(device, h)?);
    let [raw_a, raw_x, raw_y] = [raw(&a)?, raw(&x)?, raw(&theirs)?];
    // SAFETY: the shapes fit.
    let mut cublas = || unsafe { blas.gemv(&raw_a, false, &raw_x, &raw_y) };
    let mut ours = || Ok(each!(|[i, j]| a[[i, j]] * x[j]).sum_into([h, w], &mut y)?);
    settle(device, &mut ours)?;
    let times = race(device, ROUNDS, [&mut ours, &mut cublas])?;
    compare("gemv_wide", &digest(&y)?, &digest(&theirs)?, 1e-4)?;
    row("`gemv_wide` by `sum_into`", times[0], "cuBLAS", times[1]);
    Ok(())
}

fn along_axes(device: &Device, shape: [usize; 2]) -> Result<()> {
    let x = random::<f32, 2>(device, shape, 0)?;
    let (mut out, mut flat_out) = (Array::zeros_like(&x)?, Array::zeros_like(&x)?);
    // The peer is the sum of one long line, whatever the shape does to `sum`.
    let line = x.reshape(x.len())?;
    let mut whole = || Ok(sum(&line).map(drop)?);
    let mut running = || Ok(scan(&x, &mut flat_out, Sum)?);
    settle(device, &mut whole)?;
    for axis in [0, 1] {
        let mut sums = || Ok(sum_axis(&x, axis).map(drop)?);
        let mut scans = || Ok(scan_axis(&x, &mut out, axis, Sum)?);
        settle(device, || sums().and_then(|()| scans()))?;
        let times = race(
            device,
            ROUNDS,
            [&mut sums, &mut whole, &mut scans, &mut running],
        )?;
        let totals = [sum(&sum_axis(&x, axis)?)?, sum(&line)?].map(f64::from);
        compare("sum_axis", &totals[..1], &totals[1..], 1e-5)?;
        let case = format!("along axis {axis} of {} x {}", shape[0], shape[1]);
        row(&format!("`sum_axis` {case}"), times[0], "`sum`", times[1]);
        row(&format!("`scan_axis` {case}"), times[2], "`scan`", times[3]);
    }
    Ok(())
}

/// Adds pairs. As a user's operator, it is not known to commute.
#[derive(Clone, Copy, Element)]
struct Both;

#[device]
impl Combine<[f32; 2]> for Both {
    fn identity(&self) -> [f32; 2] {
        [0.0; 2]
    }

    fn combine(&self, a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }
}

fn moments(device: &Device) -> Result<()> {
    let x = random::<f32, 2>(device, [1 << 22, 32], 0)?;
    let mut out = Array::zeros(device, [1, 32])?;
    let mut terms = each!(|[i, j]| [x[[i, j]], x[[i, j]] * x[[i, j]]]);
    let mut ours = || Ok(terms.reduce_into(x.shape(), Both, &mut out)?);
    let mut whole = || Ok(sum(&x).map(drop)?);
    settle(device, || ours().and_then(|()| whole()))?;
    let times = race(device, ROUNDS, [&mut ours, &mut whole])?;
    let squares: f64 = out.to_vec()?.iter().map(|it| f64::from(it[1])).sum();
    compare("moments", &[squares], &[dot(&x, &x)?.into()], 1e-5)?;
    row(
        "Two moments of each column of 4194304 x 32",
        times[0],
        "`sum`",
        times[1],
    );
    Ok(())
}

/// Each item has a loop of its own.
fn rows(device: &Device) -> Result<()> {
    let x = random::<f32, 2>(device, [1 << 22, 64], 0)?;
    let [mut got, mut want] = [0.0f32; 2];
    let mut lengths = each!(|[i]| x.row(i).iter().map(|v| v * v).sum::<f32>());
    let mut ours = || Ok(lengths.sum(1 << 22).map(|total| got = total)?);
    let mut flat = || {
        Ok(each!(|[i, j]| x[[i, j]] * x[[i, j]])
            .sum(x.shape())
            .map(|total| want = total)?)
    };
    settle(device, || ours().and_then(|()| flat()))?;
    let times = race(device, ROUNDS, [&mut ours, &mut flat])?;
    compare("rows", &[got.into()], &[want.into()], 1e-5)?;
    row(
        "Squares of 4194304 x 64, a row an item",
        times[0],
        "One element an item",
        times[1],
    );
    Ok(())
}
