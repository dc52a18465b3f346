//! Sharing a device and buffers with wgpu.

use wavelaunch::Result;
use wavelaunch::algorithms::{Sum, scan, sum};
use wavelaunch::interop::wgpu_31;
use wavelaunch::prelude::*;
use wavelaunch_tests_harness::cases;
use wgpu::BufferUsages as Usage;

#[path = "../../with_wgpu.rs"]
mod with_wgpu;

cases!("wgpu_31":
    example[Backend("wgpu")],
    shares_both_ways[Backend("wgpu")],
    work_outlives_its_device[Backend("wgpu")],
    refuses_a_device_that_cannot_compute[Backend("wgpu")],
    refuses_mistakes[Backend("wgpu")],
);

/// Devices with no optional features, and the default limits.
fn open<const N: usize>() -> [(wgpu::Device, wgpu::Queue); N] {
    let instance = wgpu::Instance::default();
    std::array::from_fn(|_| {
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        pollster::block_on(adapter.request_device(&Default::default())).unwrap()
    })
}

fn buffer(gpu: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    gpu.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

#[kernel]
fn add(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
    y[item.index()] += x[item.index()];
}

fn example(_: &Device) -> Result<()> {
    with_wgpu::main().expect("the example runs");
    Ok(())
}

fn shares_both_ways(_: &Device) -> Result<()> {
    let [(gpu, queue)] = open();
    let device = wgpu_31::device(&gpu, &queue)?;
    assert!(!device.info().f64 && device.info().max_group_size == 256);
    let theirs = buffer(&gpu, 20, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
    let mut ours = Array::zeros(&device, 4)?;
    scan(&Array::full(&device, 4, 1u32)?, &mut ours, Sum)?;

    // SAFETY: the lent buffer is only read, and the two views are used on different elements.
    unsafe {
        let last = ours.slice(2..);
        let (lent, offset) = wgpu_31::buffer(&last)?;
        let mut encoder = gpu.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(lent, offset, &theirs, 0, 8);
        queue.submit([encoder.finish()]);

        let front = wgpu_31::view(&device, &theirs, 2)?;
        let mut all = wgpu_31::view_mut(&device, &theirs, 5)?;
        // Enough to be refined, if the device could tell the time.
        (0..2000).try_for_each(|_| add(&front, &mut all.slice_mut(3..)).launch(..))?;
        assert_eq!(all.to_vec()?, [3, 4, 0, 6000, 8000]);
        assert_eq!(sum(&all)?, 14_007);
    }
    Ok(())
}

/// The buffer is also the smallest that there can be.
fn work_outlives_its_device(_: &Device) -> Result<()> {
    let [(gpu, queue)] = open();
    let counter = buffer(&gpu, 4, Usage::STORAGE | Usage::COPY_SRC);
    let device = || wgpu_31::device(&gpu, &queue);
    // SAFETY: the buffer is the device's, and there is one view at a time.
    unsafe {
        wgpu_31::view_mut(&device()?, &counter, 1)?.fill(7u32)?;
        let view = wgpu_31::view::<u32, 1>(&device()?, &counter, 1)?;
        assert_eq!(view.to_vec()?, [7]);
    }
    Ok(())
}

fn refuses_a_device_that_cannot_compute(_: &Device) -> Result<()> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let wanted = wgpu::DeviceDescriptor {
        required_limits: wgpu::Limits::downlevel_webgl2_defaults(),
        ..Default::default()
    };
    let (gpu, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    assert_says(wgpu_31::device(&gpu, &queue), "max_threads: 0");
    Ok(())
}

#[track_caller]
fn assert_says<T>(result: Result<T>, part: &str) {
    let text = result.err().expect("it is refused").to_string();
    assert!(text.contains(part), "{text}");
}

fn refuses_mistakes(_: &Device) -> Result<()> {
    let [(gpu, queue), (_, other_queue)] = open();
    assert_says(wgpu_31::device(&gpu, &other_queue), "another device's");
    let device = wgpu_31::device(&gpu, &queue)?;
    let (bare, vertices) = (
        buffer(&gpu, 8, Usage::STORAGE),
        buffer(&gpu, 8, Usage::VERTEX),
    );
    let grid = Array::<u8, 2>::zeros(&device, [2, 2])?;
    // SAFETY: the buffers are the device's, and there is one view at a time.
    unsafe {
        assert_says(wgpu_31::view::<u32, 1>(&device, &bare, 3), "has 8 bytes");
        assert_says(wgpu_31::view::<u32, 1>(&device, &vertices, 2), "STORAGE");
        assert_says(wgpu_31::view::<u32, 1>(&Device::cpu(), &bare, 2), "(cpu)");
        assert_says(wgpu_31::buffer(&grid.slice((.., 1..))), "gaps");
        assert_says(wgpu_31::buffer(&grid.t()), "another order");
        assert_says(
            wgpu_31::buffer(&Array::<u8>::zeros(&Device::cpu(), 1)?),
            "(cpu)",
        );

        let mut view = wgpu_31::view_mut(&device, &bare, 2)?;
        assert_says(view.to_vec(), "COPY_SRC");
        assert_says(view.copy_from_slice(&[1u32, 2]), "COPY_DST");
        // None of that has harmed the device.
        view.fill(4)?;
        assert_eq!(sum(&view)?, 8);
    }
    Ok(())
}
