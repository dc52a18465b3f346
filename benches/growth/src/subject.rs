//! The program that `growth` builds around each kernel. It compiles that kernel for the device that
//! it is given, on a thread with a 2 MiB stack, and prints each step's name and seconds.

mod clock;
#[cfg(feature = "drivers")]
mod recorder;

use wavelaunch::prelude::*;

#[cfg(generated)]
include!(env!("GROWTH_KERNEL"));

#[cfg(not(generated))]
#[kernel]
fn subject(item: Item<1>, x: &Array<f32>, keys: &Array<u32>, y: &mut Array<f32>) {
    y[item.index()] = x[item.index()] + keys[item.index()] as f32;
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ITEMS: usize = 64;
/// The kernels read up to this far past an item's index.
const REACH: usize = 512;

fn step<T, E>(name: &str, work: impl FnOnce() -> std::result::Result<T, E>) -> Result<T>
where
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    let (seconds, result) = clock::timed(work);
    println!("{name}\t{seconds}");
    result.map_err(Into::into)
}

/// The kernel's results. Its first launch is a step that is named for the backend.
fn results(device: &Device) -> Result<Vec<f32>> {
    let len = ITEMS + REACH;
    let x: Vec<_> = (0..len).map(|i| (i % 97) as f32 / 8.0).collect();
    let keys: Vec<_> = (0..len as u32).map(|i| (i * i % 601) | 1).collect();
    let x = Array::from_slice(device, len, &x)?;
    let keys = Array::from_slice(device, len, &keys)?;
    let mut y = Array::zeros(device, ITEMS)?;
    let mut kernel = subject(&x, &keys, &mut y);
    let backend = device.info().backend;
    step(backend, || {
        kernel.launch(ITEMS).and_then(|()| device.sync())
    })?;
    if backend != "cpu" {
        let language = if backend == "wgpu" { "WGSL" } else { "C" };
        step(&format!("passes and {language}"), || kernel.source(ITEMS))?;
    }
    Ok(y.to_vec()?)
}

/// Has NVRTC and hiprtc compile the program that OpenCL was given.
#[cfg(feature = "drivers")]
fn vendors() -> Result<()> {
    use std::sync::Arc;

    let Some(program) = recorder::take() else {
        return Ok(());
    };
    let nvrtc = Arc::new(wavelaunch_cuda::Nvrtc::load()?).toolchain("sm_90")?;
    let hiprtc = Arc::new(wavelaunch_hip::Hiprtc::load()?).toolchain("gfx90a");
    for (name, toolchain) in [("NVRTC", nvrtc), ("hiprtc", hiprtc)] {
        let source = wavelaunch_codegen::c::write(&program, toolchain.dialect());
        step(name, || toolchain.compile(&source))?;
    }
    Ok(())
}

fn run(backend: &str) -> Result<()> {
    #[cfg(feature = "drivers")]
    wavelaunch_core::testing::replace_backend("opencl", || {
        let found = wavelaunch_opencl::probe()?.into_iter();
        Ok(found.map(recorder::around).collect())
    });
    let got = results(&Device::open(backend)?)?;
    let want = results(&Device::cpu())?;
    let close = |(got, want): (&f32, &f32)| (got - want).abs() <= 1e-3 * want.abs();
    if !got.iter().zip(&want).all(close) {
        return Err(format!("{backend} gives {got:?}, and the CPU {want:?}").into());
    }
    #[cfg(feature = "drivers")]
    vendors()?;
    Ok(())
}

fn main() -> Result<()> {
    let backend = std::env::args().nth(1).ok_or("name a backend")?;
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let thread = thread.spawn(move || run(&backend))?;
    thread.join().map_err(|_| "the thread panicked")?
}
