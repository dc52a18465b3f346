//! The examples, on every device.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "cudarc")]
mod cudarc_19;
mod fluid;
mod heat;
mod ode;
mod programs;
mod radon;
#[cfg(feature = "wgpu")]
mod wgpu_31;

use std::process::ExitCode;

fn main() -> ExitCode {
    let cases = [
        radon::CASES,
        programs::CASES,
        ode::CASES,
        heat::CASES,
        fluid::CASES,
        #[cfg(feature = "cuda")]
        cuda::CASES,
        #[cfg(feature = "cudarc")]
        cudarc_19::CASES,
        #[cfg(feature = "wgpu")]
        wgpu_31::CASES,
    ];
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main_on_each_engine(&cases.concat()) }
}
