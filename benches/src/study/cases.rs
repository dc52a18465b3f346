//! Each case's sizes, arrays and range.

use wavelaunch::prelude::*;

use super::Case;
use super::inputs::{centred, particles, skewed_length, sparse};
use super::kernels::{
    add_halves, convolve, dot, drift, gemv, gemv_t, gram, grey, histogram, lattice, matmul, nbody,
    nearest, permute, softmax, spmv, standardise, wave,
};
use crate::Result;
use crate::data::random;
use crate::workload::{Arrays, Outputs, Steps, Typed, Workload, noise, zeros};

fn workload<I: Arrays, O: Outputs>(
    device: &Device,
    inputs: I,
    fresh: impl Fn(&Device) -> Result<O> + Sync + 'static,
    launches: fn(&I, &mut O, &mut Steps<'_>) -> Result<()>,
) -> Result<Box<dyn Workload>> {
    Ok(Box::new(Typed::new(device, inputs, fresh, launches)?))
}

fn matrix_by_vector(device: &Device, n: &[usize]) -> Result<Box<dyn Workload>> {
    let inputs = (random(device, [n[0], n[1]], 0)?, random(device, [n[1]], 1)?);
    workload(device, inputs, zeros([n[0]]), |(a, b), out, steps| {
        steps.take(gemv(a, b, out), ..)
    })
}

fn sparse_by_vector(
    device: &Device,
    rows: usize,
    length: fn(u32) -> u32,
) -> Result<Box<dyn Workload>> {
    let inputs = sparse(device, rows, length)?;
    workload(
        device,
        inputs,
        zeros([rows]),
        |(starts, columns, values, x), y, steps| {
            steps.take(spmv(starts, columns, values, x, y), ..)
        },
    )
}

/// All twenty.
pub static CASES: [Case; 20] = [
    Case {
        name: "gemv",
        recorded: 345e-6,
        extents: &[16_384, 16_384],
        open: |device, n| matrix_by_vector(device, n),
    },
    Case {
        name: "gemv_t",
        recorded: 343e-6,
        extents: &[16_384, 16_384],
        open: |device, n| {
            let inputs = (random(device, [n[0], n[1]], 0)?, random(device, [n[0]], 1)?);
            workload(device, inputs, zeros([n[1]]), |(a, b), out, steps| {
                steps.take(gemv_t(a, b, out), ..)
            })
        },
    },
    Case {
        name: "matmul",
        recorded: 2659e-6,
        extents: &[4096, 4096, 4096],
        open: |device, n| {
            let inputs = (
                random(device, [n[0], n[2]], 0)?,
                random(device, [n[2], n[1]], 1)?,
            );
            workload(device, inputs, zeros([n[0], n[1]]), |(a, b), out, steps| {
                steps.take(matmul(a, b, out), ..)
            })
        },
    },
    Case {
        name: "gram",
        recorded: 697e-6,
        extents: &[4096, 4096, 1024],
        open: |device, n| {
            let input = random(device, [n[0], n[2]], 0)?;
            workload(device, input, noise([n[0], n[1]]), |x, out, steps| {
                steps.take(gram(x, out), ..)
            })
        },
    },
    Case {
        name: "nearest",
        recorded: 718e-6,
        extents: &[1 << 20, 256],
        open: |device, n| {
            let inputs = (
                random(device, [n[0], 32], 0)?,
                random(device, [n[1], 32], 1)?,
            );
            workload(device, inputs, zeros([n[0]]), |(a, b), out, steps| {
                steps.take(nearest(a, b, out), ..)
            })
        },
    },
    Case {
        name: "softmax",
        recorded: 363e-6,
        extents: &[32_768, 4096],
        open: |device, n| {
            let input = random(device, [n[0], n[1]], 0)?;
            workload(device, input, zeros([n[0], n[1]]), |x, out, steps| {
                steps.take(softmax(x, out), x.shape()[0])
            })
        },
    },
    Case {
        name: "standardise",
        recorded: 362e-6,
        extents: &[1 << 19, 256],
        open: |device, n| {
            let input = random(device, [n[0], n[1]], 0)?;
            workload(device, input, zeros([n[0], n[1]]), |x, out, steps| {
                steps.take(standardise(x, out), x.shape()[0])
            })
        },
    },
    Case {
        name: "histogram",
        recorded: 125e-6,
        extents: &[1 << 28],
        open: |device, n| {
            let input = random(device, [n[0]], 0)?;
            workload(device, input, zeros([256]), |x, out, steps| {
                steps.take(histogram(x, out), x.len())
            })
        },
    },
    Case {
        name: "dot",
        recorded: 93e-6,
        extents: &[1 << 25],
        open: |device, n| {
            let inputs = (random(device, [n[0]], 0)?, centred(device, n[0])?);
            workload(device, inputs, zeros([1]), |(a, b), out, steps| {
                steps.take(dot(a, b, out), a.len())
            })
        },
    },
    Case {
        name: "spmv",
        recorded: 294e-6,
        extents: &[1 << 21],
        open: |device, n| sparse_by_vector(device, n[0], |_| 50),
    },
    Case {
        name: "spmv_skewed",
        recorded: 291e-6,
        extents: &[1 << 21],
        open: |device, n| sparse_by_vector(device, n[0], skewed_length),
    },
    Case {
        name: "nbody",
        recorded: 2669e-6,
        extents: &[65_536, 65_536],
        open: |device, n| {
            let input = random(device, [n[0], 4], 0)?;
            workload(device, input, zeros([n[0], 3]), |x, out, steps| {
                steps.take(nbody(x, out), x.shape()[0])
            })
        },
    },
    Case {
        name: "convolve",
        recorded: 190e-6,
        extents: &[4096, 4096],
        open: |device, n| {
            let inputs = (
                random(device, [n[0] + 14, n[1] + 14], 0)?,
                random(device, [15, 15], 1)?,
            );
            workload(device, inputs, zeros([n[0], n[1]]), |(a, b), out, steps| {
                steps.take(convolve(a, b, out), ..)
            })
        },
    },
    Case {
        name: "wave",
        recorded: 766e-6,
        extents: &[512, 512, 512],
        open: |device, n| {
            let shape = [n[0] + 8, n[1] + 8, n[2] + 8];
            let input = random(device, shape, 0)?;
            workload(device, input, noise(shape), |x, out, steps| {
                steps.take(wave(x, out), x.shape().map(|side| 4..side - 4))
            })
        },
    },
    Case {
        name: "lattice",
        recorded: 384e-6,
        extents: &[4000, 4000],
        open: |device, n| {
            let input = random(device, [n[0], n[1], 9], 0)?;
            workload(device, input, zeros([n[0], n[1], 9]), |x, out, steps| {
                steps.take(lattice(x, out), [x.shape()[0], x.shape()[1]])
            })
        },
    },
    Case {
        name: "grey",
        recorded: 173e-6,
        extents: &[8192, 16_384],
        open: |device, n| {
            let input = random(device, [n[0], n[1], 3], 0)?;
            workload(device, input, zeros([n[0], n[1]]), |x, out, steps| {
                steps.take(grey(x, out), ..)
            })
        },
    },
    Case {
        name: "add_halves",
        recorded: 521e-6,
        extents: &[1 << 28],
        open: |device, n| {
            let input = random(device, [n[0]], 0)?;
            workload(device, input, noise([n[0]]), |x, out, steps| {
                steps.take(add_halves(x, out), ..)
            })
        },
    },
    Case {
        name: "drift",
        recorded: 629e-6,
        extents: &[1 << 25],
        open: |device, n| {
            let count = n[0];
            workload(
                device,
                (),
                move |device| particles(device, count),
                |(), out, steps| steps.take(drift(0.01, out), ..),
            )
        },
    },
    Case {
        name: "permute",
        recorded: 379e-6,
        extents: &[512, 512, 512],
        open: |device, n| {
            let input = random(device, [n[2], n[1], n[0]], 0)?;
            workload(device, input, zeros([n[0], n[1], n[2]]), |x, out, steps| {
                steps.take(permute(x, out), ..)
            })
        },
    },
    Case {
        name: "gemv_wide",
        recorded: 343e-6,
        extents: &[256, 1 << 20],
        open: |device, n| matrix_by_vector(device, n),
    },
];
