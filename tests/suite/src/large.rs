//! Millions of items, which pass the limits of grids and of bindings.

use crate::check::*;

cases!("large":
    more_groups_than_a_grid_holds,
    group_kernel_past_a_grid,
    merged_items,
    array_of_129_mib,
    fixed_arrays_past_a_stack[Backend("opencl")],
);

#[kernel]
fn stamp<const N: usize>(item: Item<N>, out: &mut Array<u32, N>) {
    out[item.index()] += item.linear() as u32 + 1;
}

/// One item more than 65,535 groups of 64.
const PAST_A_GRID: usize = 4_194_241;

fn more_groups_than_a_grid_holds(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, PAST_A_GRID)?;
    stamp(&mut out).group_size(64).launch(PAST_A_GRID)?;
    assert_same(&out.to_vec()?, 1..=PAST_A_GRID as u32);
    Ok(())
}

fn group_kernel_past_a_grid(device: &Device) -> Result<()> {
    #[kernel]
    fn number_groups(item: GroupItem<2>, out: &mut Array<u32, 2>) {
        let ([row, column], [rows, columns]) = (item.group(), item.group_count());
        if item.local() == [0, 0] {
            out[item.group()] += (rows * columns - (row * columns + column)) as u32;
        }
    }

    for count in [[70_000, 2], [2, 70_000]] {
        let mut out = Array::zeros(device, count)?;
        number_groups(&mut out)
            .group_size([2, 2])
            .launch_groups(count)?;
        assert_same(&out.to_vec()?, (1..=140_000).rev());
    }
    Ok(())
}

/// At these sizes a thread takes several items, and no extent is a multiple of their number.
fn merged_items(device: &Device) -> Result<()> {
    fn assert_stamps<const N: usize>(device: &Device, shape: [usize; N]) -> Result<()> {
        let mut out = Array::zeros(device, shape)?;
        stamp(&mut out).launch(shape)?;
        assert_same(&out.to_vec()?, 1..=out.len() as u32);
        Ok(())
    }
    #[kernel]
    fn turn(item: Item<2>, src: &Array<u32, 2>, dst: &mut Array<u32, 2>) {
        let [i, j] = item.index();
        let mut sum = 0;
        for k in 0..i % 3 {
            sum += src[[j, i - k]];
        }
        dst[[i, j]] = sum;
    }

    assert_stamps(device, [3_000_001])?;
    assert_stamps(device, [1025, 2047])?;
    assert_stamps(device, [1_000_001, 3])?;
    assert_stamps(device, [129, 127, 131])?;

    let (h, w) = (1501, 1403);
    let src = Array::from_slice(device, [w, h], &counting(h * w))?;
    let mut dst = Array::zeros(device, [h, w])?;
    turn(&src, &mut dst).launch(..)?;
    let sum = |i: usize, j: usize| (0..i % 3).map(|k| (j * h + i - k) as u32).sum();
    assert_same(&dst.to_vec()?, (0..h * w).map(|k| sum(k / w, k % w)));
    Ok(())
}

/// Just more than the least that a wgpu adapter must be able to bind.
fn array_of_129_mib(device: &Device) -> Result<()> {
    let len = (129 << 20) / 4;
    let stamped = Array::zeros(device, len).and_then(|mut out| {
        stamp(&mut out).launch(len)?;
        out.to_vec()
    });
    match stamped {
        Err(_) if device.info().backend == "wgpu" => {
            assert_refused(stamped, &[&(4 * len).to_string(), &(128 << 20).to_string()]);
        }
        _ => assert!(stamped?.into_iter().eq(1..=len as u32)),
    }
    Ok(())
}

/// An OpenCL driver for a CPU keeps a whole group's fixed arrays on one stack.
fn fixed_arrays_past_a_stack(device: &Device) -> Result<()> {
    #[kernel]
    fn rotate(item: GroupItem<1>, out: &mut Array<u32>) {
        let [i] = item.index();
        let mut ring = [0; 4096];
        for k in 0..4096 {
            ring[(k + 4096 - i) % 4096] = k as u32;
        }
        item.barrier();
        out[i] = ring[out[i] as usize];
    }

    let mut out = Array::zeros(device, 1024)?;
    let largest = rotate(&mut out).group_size(1024).launch(..);
    if largest.is_err() {
        assert_refused(largest, &["1024"]);
        rotate(&mut out).launch(..)?;
    }
    assert_same(&out.to_vec()?, 0..1024);
    Ok(())
}
