//! The least time that a device could take for some work.

use std::fmt;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::random;
use wavelaunch_benches::timing::{device_seconds, typical};
use wavelaunch_benches::vendor::Blas;
use wavelaunch_benches::workload::Arrays;

/// What no version of a case can avoid.
pub struct Cost {
    element_bytes: usize,
    elements: usize,
    operations: usize,
}

impl Cost {
    /// That many elements of `T` read or written, and that many additions and multiplications.
    pub fn of<T>(elements: usize, operations: usize) -> Self {
        Self {
            element_bytes: size_of::<T>(),
            elements,
            operations,
        }
    }

    /// Whether its elements are `f64`.
    pub fn is_double(&self) -> bool {
        self.element_bytes == 8
    }
}

/// The most that the first CUDA device does in a second.
pub struct Ceilings {
    /// Those read and those written, in a large copy.
    bytes: f64,
    /// Operations on `f32`, in cuBLAS's matrix product.
    singles: f64,
    /// The same on `f64`, for which it may use the matrix units.
    doubles: f64,
}

impl Ceilings {
    pub fn measure() -> Result<Self> {
        const LENGTH: usize = 1 << 28;
        let device = Device::open("cuda")?;
        let (from, mut to) = (
            random::<f32, 1>(&device, [LENGTH], 0)?,
            Array::zeros(&device, LENGTH)?,
        );
        let copy = seconds(&device, || Ok(to.copy_from(&from)?))?;
        let blas = Blas::open(&device)?;
        Ok(Self {
            bytes: (2 * LENGTH * size_of::<f32>()) as f64 / copy,
            singles: product_rate::<f32>(&device, &blas)?,
            doubles: product_rate::<f64>(&device, &blas)?,
        })
    }

    /// The least seconds, and what sets them.
    pub fn floor(&self, cost: &Cost) -> (f64, &'static str) {
        let moving = (cost.elements * cost.element_bytes) as f64 / self.bytes;
        let rate = if cost.is_double() {
            self.doubles
        } else {
            self.singles
        };
        match cost.operations as f64 / rate {
            computing if computing > moving => (computing, "operations"),
            _ => (moving, "bytes"),
        }
    }
}

impl fmt::Display for Ceilings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytes, singles, doubles) =
            (self.bytes / 1e9, self.singles / 1e12, self.doubles / 1e12);
        write!(
            f,
            "A copy moves {bytes:.0} GB/s. cuBLAS does {singles:.1} TFLOP/s in f32, and {doubles:.1} in f64."
        )
    }
}

fn seconds(device: &Device, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    launch()?;
    typical(|count| device_seconds(device, count, || (0..count).try_for_each(|_| launch())))
}

fn product_rate<T: Float>(device: &Device, blas: &Blas) -> Result<f64> {
    const SIDE: usize = 4096;
    let square = |seed| random::<T, 2>(device, [SIDE; 2], seed);
    let arrays = (square(0)?, square(1)?, square(2)?);
    let raw = arrays.raw()?;
    // SAFETY: they are squares of `T` on that device, and outlive the timing.
    let product = || unsafe { blas.gemm::<T>(&raw[0], &raw[1], false, &raw[2]) };
    Ok((2 * SIDE.pow(3)) as f64 / seconds(device, product)?)
}
