//! Runs the HIP dialect on an NVIDIA GPU, by giving NVRTC the few functions that only HIP has.

use std::sync::Arc;

use wavelaunch_backend::{Hardware, Result};
use wavelaunch_codegen::c::Dialect;
use wavelaunch_cuda::{Cuda, Nvrtc};
use wavelaunch_driver::{Compiled, Gpu, Toolchain};

/// What hiprtc has built in and NVRTC has not.
const SHIM: &str = r#"
#define __shfl_xor(value, lane) __shfl_xor_sync(0xffffffffu, value, lane)
#define __shfl_up(value, lanes) __shfl_up_sync(0xffffffffu, value, lanes)
#define __shfl(value, lane) __shfl_sync(0xffffffffu, value, lane)
#define __ballot(value) ((unsigned long long)__ballot_sync(0xffffffffu, value))
struct __half { unsigned short bits; };
static __device__ __half __ushort_as_half(unsigned short bits) { return {bits}; }
static __device__ unsigned short __half_as_ushort(__half x) { return x.bits; }
static __device__ float __half2float(__half x) {
    float y;
    asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x.bits));
    return y;
}
static __device__ __half __float2half_rn(float x) {
    __half y;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x));
    return y;
}
static __device__ short low_half(unsigned x) {
    short y;
    asm("cvt.u16.u32 %0, %1;" : "=h"(y) : "r"(x));
    return y;
}
template <class Pointer, class T> static __device__ T whole_add(Pointer place, T x) { return atomicAdd(place, x); }
// NVIDIA's instruction takes subnormal numbers as zero, which only the CUDA dialect works around.
static __device__ float whole_add(float* place, float x) {
    if (!(fabsf(x) < 0x1p-100f)) return atomicAdd(place, x);
    for (unsigned old = 0, seen;; old = seen) {
        seen = atomicCAS((unsigned*)place, old, __float_as_uint(__uint_as_float(old) + x));
        if (seen == old) return __uint_as_float(old);
    }
}
#define atomicAdd whole_add
"#;

struct Shimmed(Box<dyn Toolchain>);

impl Toolchain for Shimmed {
    fn dialect(&self) -> Dialect {
        Dialect::Hip
    }

    fn version(&self) -> String {
        format!("the HIP dialect on {}", self.0.version())
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        // NVIDIA's compiler negates an `i16` wrongly, which only the CUDA dialect works around.
        let source = source.replace("(i16)((u32)", "low_half((u32)");
        self.0.compile(&format!("{SHIM}{source}"))
    }

    fn compile_entry(
        &self,
        source: &str,
        entry: &str,
        options: &[&str],
    ) -> Result<(Compiled, String)> {
        self.0.compile_entry(source, entry, options)
    }
}

/// The CUDA devices, as ones that take HIP source.
pub fn probe() -> Result<Vec<Arc<dyn Hardware>>> {
    let cuda = Cuda::load()?;
    let nvrtc = Arc::new(Nvrtc::find(Some(cuda.major_version()), None)?);
    let gpus = Gpu::all(Arc::new(cuda), |architecture| {
        Ok(Box::new(Shimmed(nvrtc.toolchain(architecture)?)))
    })?;
    Ok(gpus.into_iter().map(|gpu| gpu as _).collect())
}
