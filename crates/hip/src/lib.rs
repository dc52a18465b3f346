//! The HIP backend: AMD's runtime and hiprtc, both found at run time.
//!
//! Only the foreign calls are here. Queues, memory and modules are in `wavelaunch-driver`, which
//! CUDA shares. These calls are checked against AMD's headers, but have not run on an AMD GPU.

mod api;
mod compiler;
mod declarations;
mod library;
mod numbers;

use std::path::Path;
use std::sync::Arc;

use wavelaunch_backend::{Error, Hardware, Result};
use wavelaunch_driver::Gpu;

pub use api::signatures;
pub use compiler::Hiprtc;
pub use numbers::ATTRIBUTES;

/// Finds the HIP devices, or says why there are none. It makes no context.
pub fn probe() -> Result<Vec<Arc<dyn Hardware>>> {
    // The runtime can bring an LLVM that is never unloaded, and that crashes the one in lavapipe. So
    // it is left alone where it could find no GPU: those are behind one of these, the second on WSL.
    if !["/dev/kfd", "/dev/dxg"]
        .iter()
        .any(|node| Path::new(node).exists())
    {
        return Err(Error::Unavailable(
            "AMD's GPU driver was not found, as there is no /dev/kfd; on Linux with an AMD GPU, \
             install ROCm, and in a container pass that device in"
                .to_owned(),
        ));
    }
    probe_runtime()
}

/// As [`probe`], but it asks the runtime whether or not there is a driver.
pub fn probe_runtime() -> Result<Vec<Arc<dyn Hardware>>> {
    let hip = api::Hip::load()?;
    let hiprtc = Arc::new(Hiprtc::load()?);
    let gpus = Gpu::all(Arc::new(hip), |architecture| {
        Ok(hiprtc.toolchain(architecture))
    })?;
    Ok(gpus.into_iter().map(|gpu| gpu as _).collect())
}
