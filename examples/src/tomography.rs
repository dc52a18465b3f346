//! The Radon transform with parallel rays, and its inverse by filtered backprojection.
//!
//! A sinogram is an array of `[slice, angle, bin]`. Bins are one pixel apart, and the ray of the
//! bin that is `t` from the middle one is the line `x cos + y sin = t`.

use std::f32::consts::PI;
use std::time::Duration;

use wavelaunch::prelude::*;
use wavelaunch::{Launch, Plan, Result};

#[derive(Clone, Copy, Element)]
struct Direction {
    cos: f32,
    sin: f32,
}

/// Where the middle of `count` cells is.
#[device]
fn middle(count: usize) -> f32 {
    0.5 * (count as f32 - 1.0)
}

#[device]
fn blend(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}

/// Sums `pixel(along, across)` over the line `across = start + slope * along`, between whole pixels.
#[device]
fn march(steps: usize, start: f32, slope: f32, pixel: impl Fn(i32, i32) -> f32) -> f32 {
    let sample = |along: i32| {
        let across = start + slope * along as f32;
        let near = across.floor();
        blend(
            pixel(along, near as i32),
            pixel(along, near as i32 + 1),
            across - near,
        )
    };
    (0..steps as i32).map(sample).sum()
}

/// Sums along one ray: a step a row if it is steep, and else a step a column. `attenuation` says how
/// much a pixel of some grey level absorbs.
#[kernel]
fn project(
    item: Item<3>,
    volume: &Array<f32, 3>,
    directions: &Array<Direction>,
    attenuation: impl Fn(f32) -> f32,
    sinogram: &mut Array<f32, 3>,
) {
    let [slice, angle, bin] = item.index();
    let [_, height, width] = volume.shape();
    let Direction { cos, sin } = directions[angle];
    // A negative number becomes too large, so it is outside the slice too.
    let pixel = |row: i32, column: i32| {
        let index = [slice, row as u32 as usize, column as u32 as usize];
        volume.get(index).map_or(0.0, &attenuation)
    };
    // In pixels from the top left, the ray is `column * cos - row * sin = offset`.
    let offset = bin as f32 - middle(item.range()[2]) + middle(width) * cos - middle(height) * sin;
    let sum = if cos.abs() >= sin.abs() {
        march(height, offset / cos, sin / cos, pixel)
    } else {
        march(width, -offset / sin, cos / sin, |column, row| {
            pixel(row, column)
        })
    };
    sinogram[item.index()] = sum / cos.abs().max(sin.abs());
}

/// Convolves each row with the ramp filter, whose taps at even distances other than 0 are zero.
#[kernel]
fn filter(item: Item<3>, sinogram: &Array<f32, 3>, taps: &Array<f32>, out: &mut Array<f32, 3>) {
    let [slice, angle, bin] = item.index();
    let mut sum = taps[0] * sinogram[item.index()];
    for other in (1 - bin % 2..taps.len()).step_by(2) {
        sum += taps[bin.abs_diff(other)] * sinogram[[slice, angle, other]];
    }
    out[item.index()] = sum;
}

/// Sums the rays through one pixel.
#[kernel]
fn backproject(
    item: Item<3>,
    filtered: &Array<f32, 3>,
    directions: &Array<Direction>,
    volume: &mut Array<f32, 3>,
) {
    let ([slice, row, column], [_, height, width]) = (item.index(), item.range());
    let [_, angles, bins] = filtered.shape();
    let (x, y) = (column as f32 - middle(width), middle(height) - row as f32);
    let mut sum = 0.0;
    for angle in 0..angles {
        let Direction { cos, sin } = directions[angle];
        let t = x * cos + y * sin + middle(bins);
        let bin = t as u32 as usize;
        sum += blend(
            filtered[[slice, angle, bin]],
            filtered[[slice, angle, bin + 1]],
            t.fract(),
        );
    }
    volume[item.index()] = sum * PI / angles as f32;
}

/// A kernel that ran.
pub struct Step {
    /// What it did.
    pub name: &'static str,
    /// How it was launched, and why.
    pub plan: Plan<3>,
    /// The device's time for it.
    pub time: Duration,
}

impl Step {
    fn run(name: &'static str, device: &Device, mut kernel: Launch<'_, 3>) -> Result<Self> {
        // Planning compiles, which keeps that out of the time.
        let plan = kernel.plan(..)?;
        let time = device.time(|| kernel.launch(..))?;
        Ok(Self { name, plan, time })
    }
}

/// Scans from evenly spaced angles over half a turn.
pub struct Scanner {
    /// Pixels that are no brighter than this absorb nothing. It starts as 0.
    pub air: f32,
    device: Device,
    directions: Array<Direction>,
    steps: Vec<Step>,
}

impl Scanner {
    /// A scanner with this many angles, the first of which has upright rays.
    pub fn new(device: &Device, angles: usize) -> Result<Self> {
        let direction = |k| {
            let (sin, cos) = (PI * k as f32 / angles as f32).sin_cos();
            Direction { cos, sin }
        };
        let directions: Vec<_> = (0..angles).map(direction).collect();
        Ok(Self {
            air: 0.0,
            device: device.clone(),
            directions: Array::from_slice(device, angles, &directions)?,
            steps: Vec::new(),
        })
    }

    /// The sinogram of each slice.
    pub fn project(&mut self, volume: &Array<f32, 3>) -> Result<Array<f32, 3>> {
        let [depth, height, width] = volume.shape();
        // Enough for the diagonal, with some to spare at each end for interpolation.
        let bins = (height as f32).hypot(width as f32) as usize + 4;
        let mut sinogram = Array::zeros(&self.device, [depth, self.directions.len(), bins])?;
        let attenuation = device_fn!(|grey: f32| if grey > self.air { grey } else { 0.0 });
        let kernel = project(volume, &self.directions, attenuation, &mut sinogram);
        self.steps
            .push(Step::run("projection", &self.device, kernel)?);
        Ok(sinogram)
    }

    /// The slices of `height` x `width` that gave this sinogram.
    pub fn reconstruct(
        &mut self,
        sinogram: &Array<f32, 3>,
        [height, width]: [usize; 2],
    ) -> Result<Array<f32, 3>> {
        let [depth, _, bins] = sinogram.shape();
        let tap = |distance| match distance {
            0 => 0.25,
            _ => -((distance % 2) as f32) / (PI * distance as f32).powi(2),
        };
        let taps = Array::from_slice(&self.device, bins, &Vec::from_iter((0..bins).map(tap)))?;
        let mut filtered = Array::zeros(&self.device, sinogram.shape())?;
        let kernel = filter(sinogram, &taps, &mut filtered);
        self.steps
            .push(Step::run("filtering", &self.device, kernel)?);

        let mut volume = Array::zeros(&self.device, [depth, height, width])?;
        let kernel = backproject(&filtered, &self.directions, &mut volume);
        self.steps
            .push(Step::run("backprojection", &self.device, kernel)?);
        Ok(volume)
    }

    /// The kernels that have run, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}
