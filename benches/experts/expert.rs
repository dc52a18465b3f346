//! What an expert would run for each case: the fastest of NVIDIA's library and `experts.cu`.

use std::ffi::c_void;
use std::sync::Arc;

use wavelaunch::interop::cuda::stream;
use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::Summary;
use wavelaunch_benches::study::{Case, Sizes};
use wavelaunch_benches::timing::{device_seconds, typical};
use wavelaunch_benches::vendor::{Blas, SparseProduct};
use wavelaunch_benches::workload::{Raw, Workload};
use wavelaunch_cuda::{Gpu, GpuQueue, Nvrtc};

/// A kernel of `experts.cu`. It takes the case's arrays, and then some integers.
#[derive(Clone, Copy)]
struct ByHand {
    kernel: &'static str,
    groups: [u32; 3],
    threads: [u32; 3],
    integers: &'static [u64],
}

#[derive(Clone, Copy)]
enum Way {
    ByHand(ByHand),
    Gemv { transposed: bool },
    Gemm,
    Gram,
    Dot,
    Sparse,
}

/// The ways that are worth timing, at the case's round sizes.
fn ways(case: &Case) -> Result<Vec<Way>> {
    let grid = |kernel, groups, threads, integers| {
        Way::ByHand(ByHand {
            kernel,
            groups,
            threads,
            integers,
        })
    };
    let line =
        |kernel, groups, threads, integers| grid(kernel, [groups, 1, 1], [threads, 1, 1], integers);
    Ok(match case.name {
        "gemv" => vec![
            Way::Gemv { transposed: false },
            line("gemv_staged", 512, 256, &[16_384]),
            line("gemv_group", 16_384, 256, &[16_384]),
        ],
        "gemv_t" => vec![
            Way::Gemv { transposed: true },
            line("gemv_t", 512, 256, &[16_384]),
        ],
        "gemv_wide" => vec![
            Way::Gemv { transposed: false },
            line("gemv_group", 256, 1024, &[1 << 20]),
        ],
        "matmul" => vec![Way::Gemm],
        "gram" => vec![Way::Gram],
        "nearest" => vec![line("nearest", 4096, 128, &[256])],
        "softmax" => vec![line("softmax", 32_768, 256, &[])],
        "standardise" => vec![line("standardise", 1 << 16, 256, &[])],
        "histogram" => vec![line("histogram", 1056, 256, &[1 << 28])],
        "dot" => vec![Way::Dot, line("dot", 1056, 256, &[1 << 25])],
        "spmv" => vec![
            Way::Sparse,
            line("spmv", 1 << 15, 64, &[]),
            line("spmv", 1 << 13, 256, &[]),
        ],
        "spmv_skewed" => vec![Way::Sparse],
        "nbody" => vec![line("nbody", 512, 128, &[65_536])],
        "convolve" => vec![grid("convolve", [32, 256, 1], [256, 1, 1], &[4096])],
        "wave" => vec![
            grid("wave", [4, 64, 16], [32, 8, 1], &[32]),
            grid("wave", [8, 32, 8], [16, 16, 1], &[64]),
            grid("wave", [4, 128, 32], [32, 4, 1], &[16]),
        ],
        "lattice" => vec![grid("lattice", [125, 500, 1], [32, 8, 1], &[4000])],
        "grey" => vec![line("grey", 1 << 15, 256, &[])],
        "add_halves" => vec![
            line("add_halves", 1 << 18, 128, &[]),
            line("add_halves", 1 << 16, 512, &[]),
        ],
        "drift" => vec![line("drift", 1 << 17, 256, &[])],
        "permute" => vec![grid("permute", [8, 8, 512], [256, 1, 1], &[512])],
        name => return Err(format!("`{name}` has no expert").into()),
    })
}

/// The time to beat.
pub struct Best {
    pub seconds: f64,
    /// Where it came from.
    pub way: &'static str,
    /// What it wrote, if it ran at these sizes.
    pub output: Option<Summary>,
}

impl Best {
    /// The time that was once measured on an H100.
    pub fn recorded(case: &Case, sizes: Sizes) -> Self {
        Self {
            seconds: case.recorded * case.growth(sizes),
            way: "recorded",
            output: None,
        }
    }
}

/// The libraries and the hand-written kernels, on the first CUDA device.
pub struct Expert {
    gpu: Arc<Gpu>,
    queue: GpuQueue,
    binary: Vec<u8>,
    blas: Blas,
    device: Device,
}

impl Expert {
    pub fn open() -> Result<Self> {
        let device = Device::open("cuda:0")?;
        let gpu = wavelaunch_cuda::gpus()?.swap_remove(0);
        let source = include_str!("../cuda/experts.cu");
        // An expert gives up subnormal numbers, which makes `rsqrtf` one instruction and not four.
        let options = ["--ftz=true"];
        Ok(Self {
            binary: Nvrtc::load()?
                .compile(source, gpu.architecture(), &options)?
                .binary,
            // SAFETY: the device keeps its stream, and is dropped after the queue.
            queue: unsafe { wavelaunch_cuda::queue_on(&gpu, stream(&device)?) }?,
            blas: Blas::open(&device)?,
            gpu,
            device,
        })
    }

    /// Times each way at round sizes. A library that wins runs again at odd ones. A hand-written
    /// kernel cannot, so its time is scaled by the work.
    pub fn best(&self, case: &Case, sizes: Sizes) -> Result<Best> {
        let work = &mut *case.open(&self.device, Sizes::Round)?;
        // SAFETY: the ways are this case's, at round sizes.
        let timed = ways(case)?
            .into_iter()
            .map(|way| Ok((way, unsafe { self.time(way, work) }?)));
        let timed = timed.collect::<Result<Vec<_>>>()?.into_iter();
        let (way, best) = timed
            .min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
            .ok_or("no way")?;
        match (sizes, way) {
            (Sizes::Round, _) => Ok(best),
            (Sizes::Odd, Way::ByHand(_)) => Ok(Best {
                seconds: best.seconds * case.growth(sizes),
                way: "by hand, scaled",
                output: None,
            }),
            // SAFETY: the way is this case's, and a library takes any size.
            _ => unsafe { self.time(way, &mut *case.open(&self.device, sizes)?) },
        }
    }

    /// # Safety
    /// The way suits the workload's arrays, which are on this device.
    unsafe fn time(&self, way: Way, work: &mut dyn Workload) -> Result<Best> {
        work.reset()?;
        let (arrays, blas) = (work.raw()?, &self.blas);
        let measure = |way, launch: &dyn Fn() -> Result<()>| {
            launch()?;
            let output = Some(work.summary()?);
            let seconds = typical(|count| {
                device_seconds(&self.device, count, || {
                    (0..count).try_for_each(|_| launch())
                })
            })?;
            Ok(Best {
                seconds,
                way,
                output,
            })
        };
        // SAFETY: the caller's promise, and the arrays are not reset meanwhile. NVRTC made the binary.
        unsafe {
            match (way, &arrays[..]) {
                (Way::ByHand(by_hand), _) => {
                    let function = self.gpu.function(&self.binary, by_hand.kernel, 0)?;
                    let addresses = arrays.iter().map(|array| array.address);
                    let words: Vec<u64> =
                        addresses.chain(by_hand.integers.iter().copied()).collect();
                    measure("by hand", &|| {
                        // The driver reads as many bytes as a parameter has, and CUDA's hosts are little-endian.
                        let pointer =
                            |word: &u64| std::ptr::from_ref(word).cast_mut().cast::<c_void>();
                        let mut pointers: Vec<_> = words.iter().map(pointer).collect();
                        Ok(self.queue.launch(
                            &function,
                            by_hand.groups,
                            by_hand.threads,
                            &mut pointers,
                        )?)
                    })
                }
                (Way::Gemv { transposed }, [a, x, y]) => {
                    measure("cuBLAS", &|| blas.gemv(a, transposed, x, y))
                }
                (Way::Gemm, [a, b, c]) => measure("cuBLAS", &|| blas.gemm::<f32>(a, b, false, c)),
                (Way::Gram, [a, c]) => measure("cuBLAS", &|| blas.gemm::<f32>(a, a, true, c)),
                (Way::Dot, [x, y, total]) => measure("cuBLAS", &|| blas.dot(x, y, total)),
                (Way::Sparse, arrays) => {
                    let product = SparseProduct::new(&self.device, <&[Raw; 5]>::try_from(arrays)?)?;
                    measure("cuSPARSE", &|| product.launch())
                }
                _ => Err("the case has other arrays than its expert takes".into()),
            }
        }
    }
}
