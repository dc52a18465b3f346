//! A layer of a neural network, `relu(x w + bias)`: cuBLAS multiplies, and a kernel does the rest.
//!
//! Both run on one stream of cudarc's, and each uses the other's memory, so nothing is copied and
//! nothing waits. The only `unsafe` is cudarc's own `gemm`. cuBLAS must be on the library path.

use std::error::Error;

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use wavelaunch::interop::cudarc_19::{self, lend, lend_mut, view};
use wavelaunch::prelude::*;

const BATCH: usize = 96;
const INPUTS: usize = 200;
const OUTPUTS: usize = 72;

#[kernel]
fn activate(item: Item<2>, bias: &Array<f32>, y: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    y[[i, j]] = (y[[i, j]] + bias[j]).max(0.0);
}

pub(crate) fn main() -> Result<(), Box<dyn Error>> {
    // cudarc panics where there is no driver, so Wavelaunch looks first.
    Device::open("cuda")?;

    // What the program had already.
    let stream = CudaContext::new(0)?.new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let offsets: Vec<f32> = (0..OUTPUTS).map(|j| j as f32 - 30.0).collect();
    let bias = stream.clone_htod(&offsets)?;

    // Small whole numbers, whose sums are exact in any order.
    let input = |[i, k]: [usize; 2]| ((3 * i + k * k) % 7) as f32 - 3.0;
    let weight = |[k, j]: [usize; 2]| ((k * j + k) % 5) as f32 - 2.0;
    let device = cudarc_19::device(&stream)?;
    let x = Array::from_fn(&device, [BATCH, INPUTS], input)?;
    let w = Array::from_fn(&device, [INPUTS, OUTPUTS], weight)?;
    let mut y = Array::zeros(&device, [BATCH, OUTPUTS])?;

    // cuBLAS is column-major, and sees each matrix transposed. So it is asked for `w x`.
    let product = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m: OUTPUTS as i32,
        n: BATCH as i32,
        k: INPUTS as i32,
        alpha: 1.0,
        lda: OUTPUTS as i32,
        ldb: INPUTS as i32,
        beta: 0.0,
        ldc: OUTPUTS as i32,
    };
    // SAFETY: the sizes are those of the three arrays.
    unsafe { blas.gemm(product, &lend(&w)?, &lend(&x)?, &mut lend_mut(&mut y)?) }?;
    let bias = view(&device, bias.as_view(), OUTPUTS)?;
    activate(&bias, &mut y).launch(..)?;

    for (at, got) in y.to_vec()?.into_iter().enumerate() {
        let (i, j) = (at / OUTPUTS, at % OUTPUTS);
        let sum: f32 = (0..INPUTS).map(|k| input([i, k]) * weight([k, j])).sum();
        assert_eq!(got, (sum + offsets[j]).max(0.0), "at [{i}, {j}]");
    }
    println!("{device}: the layer gives\n{y:4}");
    Ok(())
}
