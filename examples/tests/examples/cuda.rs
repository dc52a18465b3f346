//! Sharing streams and memory with cudarc.

use std::ptr::null_mut;

use cudarc::driver::{CudaContext, DevicePtrMut, result, sys};
use wavelaunch::algorithms::sum;
use wavelaunch::interop::cuda;
use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Result};
use wavelaunch_tests_harness::cases;

#[path = "../../with_cuda.rs"]
mod with_cuda;

cases!("cuda":
    example[Backend("cuda")],
    borrows_memory[Backend("cuda")],
    lends_memory[Backend("cuda")],
    shares_memory[Backend("cuda")],
    refuses_mistakes[Backend("cuda")],
    refuses_other_devices[Backend("cpu")],
);

#[kernel]
fn count(item: Item<1>, x: &mut Array<u8>) {
    x.atomic_add(item.index(), 1);
}

fn example(_: &Device) -> Result<()> {
    with_cuda::main().expect("the example runs");
    Ok(())
}

/// At an odd address, with enough launches for refinement to leave events behind.
fn borrows_memory(_: &Device) -> Result<()> {
    let context = CudaContext::new(0).unwrap();
    for stream in [context.new_stream().unwrap(), context.default_stream()] {
        let mut bytes = stream.clone_htod(&[7u8; 8]).unwrap();
        let pointer = bytes.device_ptr_mut(&stream).0;
        // SAFETY: the stream and the bytes outlive the device and the view.
        let (device, mut view) = unsafe {
            let device = cuda::device(0, stream.cu_stream().cast())?;
            let view = cuda::view_mut(&device, pointer + 1, 5)?;
            (device, view)
        };
        assert_eq!(cuda::stream(&device)?, stream.cu_stream().cast());
        (0..2049).try_for_each(|_| count(&mut view).launch(5))?;
        assert_eq!(sum(&view)?, 40);
        count(&mut view).launch(5..6)?;
        assert_eq!(device.sync().unwrap_err().kind(), ErrorKind::Fault);
        view.fill(1)?;
        drop((view, device));
        assert_eq!(stream.clone_dtoh(&bytes).unwrap(), [7, 1, 1, 1, 1, 1, 7, 7]);
    }
    Ok(())
}

fn lends_memory(device: &Device) -> Result<()> {
    let grid = Array::full(device, [3, 2], 5u32)?;
    let (row, stream) = (
        cuda::pointer(&grid.slice((1..2, ..)))?,
        cuda::stream(device)?,
    );
    // SAFETY: the row has 8 bytes, the stream keeps the order, and the context is still current.
    unsafe { result::memset_d8_async(row, 0, 8, stream.cast()) }.unwrap();
    assert_eq!(grid.to_vec()?, [5, 5, 0, 0, 5, 5]);
    Ok(())
}

/// A CUDA-aware MPI asks for this handle.
fn shares_memory(device: &Device) -> Result<()> {
    let mut bytes = cuda::shareable_zeros(device, 1 << 21)?;
    count(&mut bytes).launch(3)?;
    assert_eq!(bytes.slice(0..4).to_vec()?, [1, 1, 1, 0]);
    let mut handle = std::mem::MaybeUninit::uninit();
    // SAFETY: the call only writes the handle, and the context is still current.
    let status = unsafe { sys::cuIpcGetMemHandle(handle.as_mut_ptr(), cuda::pointer(&bytes)?) };
    status.result().unwrap();
    Ok(())
}

#[track_caller]
fn assert_says<T>(result: Result<T>, part: &str) {
    let text = result.err().expect("it is refused").to_string();
    assert!(text.contains(part), "{text}");
}

fn refuses_mistakes(device: &Device) -> Result<()> {
    let grid = Array::<u32, 2>::zeros(device, [2, 2])?;
    assert_says(cuda::pointer(&grid.slice((.., 1..))), "gaps");
    assert_says(cuda::pointer(&grid.t()), "another order");
    // SAFETY: each is refused, but for the empty view. The context is destroyed after its last use.
    unsafe {
        assert_says(cuda::view::<u32, 1>(device, 0, 4), "null");
        assert_says(
            cuda::view::<u32, 1>(device, cuda::pointer(&grid)? + 2, 1),
            "of 4",
        );
        assert!(cuda::view::<u32, 1>(device, 0, 0)?.to_vec()?.is_empty());
        assert_says(cuda::device(999, null_mut()), "no such GPU");
        assert_says(
            cuda::device(0, null_mut::<()>().with_addr(2).cast()),
            "per-thread",
        );

        let (mut context, mut stream) = (null_mut(), null_mut());
        sys::cuCtxCreate_v2(&mut context, 0, 0).result().unwrap();
        sys::cuStreamCreate(&mut stream, 0).result().unwrap();
        assert_says(cuda::device(0, stream.cast()), "primary context");
        sys::cuCtxDestroy_v2(context).result().unwrap();
    }
    Ok(())
}

fn refuses_other_devices(device: &Device) -> Result<()> {
    assert_says(cuda::stream(device), "needs a `cuda` device");
    assert_says(cuda::pointer(&Array::<u8>::zeros(device, 1)?), "(cpu)");
    // SAFETY: it is refused.
    assert_says(unsafe { cuda::view::<u8, 1>(device, 256, 1) }, "(cpu)");
    Ok(())
}
