//! A cached launch makes no heap allocation.

use std::process::ExitCode;

use wavelaunch::Result;
use wavelaunch::prelude::*;
use wavelaunch_tests_allocator::{TRIES, allocations, launch_allocations};
use wavelaunch_tests_harness::cases;

cases!("allocations": item_kernel[NativeDriver], views[NativeDriver], group_kernel[NativeDriver]);

const ROUNDS: usize = 200;
/// How often [`assert_no_allocation`] calls its `launch`.
const CALLS: u32 = ((1 + TRIES) * ROUNDS) as u32;

/// Calls `launch` `ROUNDS` times to warm up, and as often again for each count.
fn assert_no_allocation(device: &Device, mut launch: impl FnMut() -> Result<()>) -> Result<()> {
    let mut launches = || (0..ROUNDS).try_for_each(|_| launch());
    let cold = allocations();
    launches()?;
    device.sync()?;
    drop(std::hint::black_box(Box::new(0)));
    assert!(allocations() > cold, "the allocator counts");
    let warm = launch_allocations(device.info().backend, launches)?;
    assert_eq!(warm, 0, "in cached launches");
    Ok(())
}

#[kernel]
fn axpy<const N: usize>(item: Item<N>, a: u32, x: &Array<u32, N>, y: &mut Array<u32, N>) {
    y[item.index()] += a * x[item.index()];
}

fn item_kernel(device: &Device) -> Result<()> {
    let x = Array::full(device, 100, 1)?;
    let mut y = Array::zeros(device, 100)?;
    assert_no_allocation(device, || {
        axpy(1, &x, &mut y).launch(100)?;
        axpy(2, &x, &mut y).group_size(32).launch(..)
    })?;
    assert_eq!(y.to_vec()?, [3 * CALLS; 100]);
    Ok(())
}

fn views(device: &Device) -> Result<()> {
    let x = Array::full(device, [8, 8], 1)?;
    let mut y = Array::zeros(device, [8, 8])?;
    assert_no_allocation(device, || {
        axpy(1, &x.slice([0..4, 0..4]), &mut y.slice_mut([2..6, 2..6])).launch([4, 4])
    })?;
    assert_eq!(y.slice([2..6, 2..6]).to_vec()?, [CALLS; 16]);
    let mut y = Array::zeros(device, [8, 8])?;
    assert_no_allocation(device, || {
        axpy(1, &x.step_by(1, 2), &mut y.t_mut()).launch([8, 4])
    })?;
    assert_eq!(y.slice((..4, ..)).to_vec()?, [CALLS; 32]);
    Ok(())
}

#[kernel(group_size = [size])]
fn count(item: GroupItem<1>, total: &mut Array<u32>, #[tune(8, 16)] size: usize) {
    let mut ones = item.shared::<u32, 1>([size]);
    ones[item.local()] = 1;
    item.barrier();
    let sum = item.group_sum(ones[0]);
    if item.local()[0] == 0 {
        total[0] += sum;
    }
}

fn group_kernel(device: &Device) -> Result<()> {
    let mut total = Array::zeros(device, 1)?;
    assert_no_allocation(device, || {
        count(&mut total).set("size", 16).launch_groups(1)
    })?;
    assert_eq!(total.to_vec()?, [16 * CALLS]);
    Ok(())
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main(CASES) }
}
