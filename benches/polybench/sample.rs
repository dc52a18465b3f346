//! Brings a few parts of large arrays to the host, as `f64`, for plain Rust to check.

use std::array::from_fn;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;

/// For each stage of a case: what the device made of one element, and what it should be.
pub type Pairs = Vec<(f64, f64)>;

/// One draw of an index. The first draw is an array's first element, and the second its last.
#[derive(Clone, Copy)]
pub struct Sample(pub usize);

impl Sample {
    /// An index of an array with this shape.
    pub fn index<const N: usize>(self, shape: [usize; N]) -> [usize; N] {
        const STEPS: [usize; 3] = [7919, 104_729, 1_299_709];
        from_fn(|axis| match self.0 {
            0 => 0,
            1 => shape[axis] - 1,
            draw => draw * STEPS[axis] % shape[axis],
        })
    }

    /// An index that is not on the array's edge.
    pub fn inner<const N: usize>(self, shape: [usize; N]) -> [usize; N] {
        self.index(shape.map(|side| side - 2))
            .map(|index| index + 1)
    }
}

/// All of an array or a view.
pub fn all<T: Float, const N: usize>(array: &wavelaunch::ArrayRef<T, N>) -> Result<Vec<f64>> {
    Ok(array
        .to_vec()?
        .into_iter()
        .map(|value| value.cast::<f64>())
        .collect())
}

pub fn at<T: Float, const N: usize>(array: &Array<T, N>, index: [usize; N]) -> Result<f64> {
    Ok(all(&array.slice(index.map(|index| index..index + 1)))?[0])
}

pub fn row<T: Float>(array: &Array<T, 2>, i: usize) -> Result<Vec<f64>> {
    all(&array.slice((i..i + 1, ..)))
}

pub fn column<T: Float>(array: &Array<T, 2>, j: usize) -> Result<Vec<f64>> {
    all(&array.slice((.., j..j + 1)))
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(a, b)| a * b).sum()
}
