//! The twenty cases.

use wavelaunch::Launch;
use wavelaunch::prelude::*;

use crate::data::random;
use crate::groups::{tiled_matmul, tiled_transpose, tree_sum};
use crate::kernels::*;
use crate::subject::{Subject, bind};
use crate::{Result, shape_text};

type Open = Box<dyn Fn(&Device) -> Result<Box<dyn Subject>> + Sync>;

/// One kernel at one size.
pub struct Case {
    /// The kernel's name, here and in the hand-written source.
    pub kernel: &'static str,
    /// The elements' type in Rust.
    pub element: &'static str,
    /// The range's extents. The hand-written side's output has that shape.
    pub extents: Vec<usize>,
    /// The length of each input. Its seed is its place.
    pub inputs: Vec<usize>,
    /// How far rounding can move the output's digest.
    pub tolerance: f64,
    open: Open,
}

impl Case {
    fn new<T: Number, const M: usize, const N: usize>(
        kernel: &'static str,
        extents: [usize; N],
        inputs: &[[usize; M]],
        call: for<'a> fn(&'a Vec<Array<T, M>>, &'a mut Array<T, N>) -> Launch<'a, N>,
    ) -> Self {
        let shapes = inputs.to_vec();
        let open = move |device: &Device| {
            let inputs = (0..)
                .zip(&shapes)
                .map(|(seed, &shape)| random(device, shape, seed));
            let (inputs, out) = (
                inputs.collect::<Result<_>>()?,
                Array::zeros(device, extents)?,
            );
            Ok(bind(inputs, out, extents.map(|extent| 0..extent), call))
        };
        Self {
            kernel,
            element: std::any::type_name::<T>(),
            extents: extents.to_vec(),
            inputs: inputs.iter().map(|shape| shape.iter().product()).collect(),
            tolerance: match kernel {
                // A last bit can change a count of steps, or which pixel a ray meets.
                "mandelbrot" | "radon" => 5e-3,
                "lorenz" | "nbody" => 1e-4,
                _ => 1e-6,
            },
            open: Box::new(open),
        }
    }

    /// A case that has no hand-written side.
    pub fn alone(
        kernel: &'static str,
        element: &'static str,
        extents: &[usize],
        open: fn(&Device) -> Result<Box<dyn Subject>>,
    ) -> Self {
        Self {
            kernel,
            element,
            extents: extents.to_vec(),
            inputs: Vec::new(),
            tolerance: 0.0,
            open: Box::new(open),
        }
    }

    /// As in `scale f32, 65536`.
    pub fn name(&self) -> String {
        format!(
            "{} {}, {}",
            self.kernel,
            self.element,
            shape_text(&self.extents)
        )
    }

    /// Makes its arrays on a device.
    pub fn open(&self, device: &Device) -> Result<Box<dyn Subject>> {
        (self.open)(device)
    }
}

fn scaled<T: Number>(n: usize) -> Case {
    Case::new::<T, 1, 1>("scale", [n], &[[n]], |a, out| scale(&a[0], out))
}

fn triads<T: Float>(n: usize) -> Case {
    Case::new::<T, 1, 1>("triad", [n], &[[n]; 2], |a, out| triad(&a[0], &a[1], out))
}

fn heated<T: Float>(n: usize) -> Case {
    Case::new::<T, 3, 3>("heat3d", [n; 3], &[[n; 3]], |a, out| heat3d(&a[0], out))
}

fn copied(shape: [usize; 2]) -> Case {
    Case::new("copy2d", shape, &[shape], |a, out| copy2d(&a[0], out))
}

fn smoothed(n: usize) -> Case {
    Case::new("smooth", [n; 2], &[[n; 2]], |a, out| smooth(&a[0], out))
}

fn projected([slices, angles, n]: [usize; 3]) -> Case {
    Case::new("radon", [slices, angles, n], &[[slices, n, n]], |a, out| {
        radon(&a[0], out)
    })
}

fn solved(n: usize) -> Case {
    Case::new("lorenz", [n], &[[n]], |a, out| lorenz(&a[0], out))
}

fn escaped(n: usize) -> Case {
    Case::new::<f32, 2, 2>("mandelbrot", [n; 2], &[], |_, out| mandelbrot(out))
}

/// Some of the twenty, at sizes that suit a CPU, and three kernels with barriers.
pub fn for_the_cpu() -> Vec<Case> {
    vec![
        triads::<f64>(1 << 23),
        copied([1 << 22, 3]),
        smoothed(2048),
        heated::<f64>(100),
        escaped(512),
        projected([1, 256, 256]),
        solved(8192),
        Case::new("tiled matmul", [512; 2], &[[512; 2]; 2], |a, out| {
            tiled_matmul(&a[0], &a[1], out)
        }),
        Case::new("tiled transpose", [2048; 2], &[[2048; 2]], |a, out| {
            tiled_transpose(&a[0], out)
        }),
        Case::new("tree sum", [1 << 22], &[[1 << 22]], |a, out| {
            tree_sum(&a[0], out)
        }),
    ]
}

/// All twenty.
pub fn all() -> Vec<Case> {
    vec![
        scaled::<f32>(1 << 28),
        scaled::<u8>(1 << 29),
        scaled::<f32>(1 << 16),
        triads::<f32>(1 << 27),
        triads::<f64>(1 << 27),
        copied([1 << 24, 3]),
        copied([60_000, 1100]),
        Case::new("transpose", [8192; 2], &[[8192; 2]], |a, out| {
            transpose(&a[0], out)
        }),
        smoothed(256),
        smoothed(8192),
        heated::<f32>(512),
        heated::<f64>(100),
        Case::new("matmul", [2048; 2], &[[2048; 2]; 2], |a, out| {
            matmul(&a[0], &a[1], out)
        }),
        escaped(4096),
        projected([1, 256, 256]),
        projected([32, 360, 512]),
        solved(8192),
        solved(1 << 21),
        Case::new("nbody", [16_384], &[[3, 16_384]], |a, out| {
            nbody(&a[0], out)
        }),
        Case::new("rowsum", [1 << 19], &[[1 << 19, 256]], |a, out| {
            rowsum(&a[0], out)
        }),
    ]
}
