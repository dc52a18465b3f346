//! Inputs and digests of outputs, both made on the device, since some arrays take a gigabyte.

use wavelaunch::prelude::*;

use crate::Result;

/// The sums in a digest. A prime, so that each draws on all rows and columns.
pub const DIGEST_SUMS: usize = 65_521;

/// The group size of the kernels that make and check data. It is given, so that they stay plain and
/// do not rest on the transforms that they check.
pub const THREADS: usize = 256;

/// Bits that look random, as a function of a place and a seed.
#[device]
pub fn scramble(place: u32, seed: u32) -> u32 {
    let place = place.wrapping_add(seed.wrapping_mul(0x3C6E_F372));
    let mut bits = place.wrapping_mul(0x9E37_79B1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x85EB_CA77);
    (bits ^ (bits >> 13)).wrapping_mul(0xC2B2_AE3D)
}

#[kernel]
fn fill<T: Number>(item: Item<1>, seed: u32, top: f32, out: &mut Array<T>) {
    let [i] = item.index();
    out[i] = ((scramble(i as u32, seed) >> 8) as f32 / 16_777_216.0 * top).cast::<T>();
}

#[kernel]
fn weigh<T: Number>(
    item: Item<1>,
    values: &Array<T>,
    sums: &mut Array<f64>,
    hashes: &mut Array<u64>,
) {
    let [i] = item.index();
    let (mut sum, mut hash) = (0.0, 0u64);
    for k in (i..values.len()).step_by(DIGEST_SUMS) {
        // The cast loses no bit of a float, or of an integer of up to 32 bits.
        let value = values[k].cast::<f64>();
        sum += value * (1 + k as u32 % 7) as f64;
        hash = (hash.rotate_left(29) ^ value.to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    sums[i] = sum;
    hashes[i] = hash;
}

/// An array of numbers spread evenly from 0 to `top`.
pub fn random_below<T: Number, const N: usize>(
    device: &Device,
    shape: [usize; N],
    seed: u32,
    top: f32,
) -> Result<Array<T, N>> {
    let mut array = Array::zeros(device, shape)?;
    let length = array.len();
    fill(seed, top, &mut array.reshape_mut(length)?)
        .group_size(THREADS)
        .launch(length)?;
    Ok(array)
}

/// An array of any bytes, or of floats from 0 to 1.
pub fn random<T: Number, const N: usize>(
    device: &Device,
    shape: [usize; N],
    seed: u32,
) -> Result<Array<T, N>> {
    random_below(
        device,
        shape,
        seed,
        if size_of::<T>() == 1 { 256.0 } else { 1.0 },
    )
}

/// What is kept of an output, to compare it with another.
#[derive(Clone, Default)]
pub struct Summary {
    /// Weighted sums, to one of which each element adds.
    pub sums: Vec<f64>,
    /// Hashes, one of which changes with any bit of any element.
    pub hashes: Vec<u64>,
}

impl Summary {
    /// Summarises an array on its device.
    pub fn of<T: Number, const N: usize>(array: &Array<T, N>) -> Result<Self> {
        let mut sums = Array::zeros(array.device(), DIGEST_SUMS)?;
        let mut hashes = Array::zeros(array.device(), DIGEST_SUMS)?;
        weigh(&array.reshape(array.len())?, &mut sums, &mut hashes)
            .group_size(THREADS)
            .launch(DIGEST_SUMS)?;
        Ok(Self {
            sums: sums.to_vec()?,
            hashes: hashes.to_vec()?,
        })
    }
}

/// Weighted sums, to one of which each element adds.
pub fn digest<T: Number, const N: usize>(array: &Array<T, N>) -> Result<Vec<f64>> {
    Ok(Summary::of(array)?.sums)
}

/// How far one output, or its digest, is from another, as a relative L2 distance.
pub fn distance(ours: &[f64], theirs: &[f64]) -> f64 {
    let gaps: f64 = ours.iter().zip(theirs).map(|(a, b)| (a - b).powi(2)).sum();
    (gaps / theirs.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

/// Fails unless two outputs, or their digests, agree within a [`distance`].
pub fn compare(name: &str, ours: &[f64], theirs: &[f64], tolerance: f64) -> Result<()> {
    let distance = distance(ours, theirs);
    if distance <= tolerance && ours.len() == theirs.len() {
        return Ok(());
    }
    Err(format!("{name}: the outputs differ by {distance:e}, more than {tolerance:e}").into())
}
