//! Views: on the host, and as arguments.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::check::*;

cases!("views":
    slices,
    slicing_out_of_range_panics,
    strided_arguments,
    disjoint_halves,
    halves_of_bytes,
    one_array_read_twice,
    fill_and_write,
    copies,
);

/// The flat places of a block of a row-major array.
fn places<const N: usize>(shape: [usize; N], block: &[Range<usize>; N]) -> Vec<usize> {
    let mut places = vec![0];
    for (extent, range) in shape.into_iter().zip(block) {
        let along = |place: usize| range.clone().map(move |i| place * extent + i);
        places = places.into_iter().flat_map(along).collect();
    }
    places
}

fn slices(device: &Device) -> Result<()> {
    let shape = [4, 5, 6];
    let array = Array::from_slice(device, shape, &counting(120))?;
    let want = |block| places(shape, &block).into_iter().map(|k| k as u32);

    let view = array.slice([1..4, 1..4, 2..6]);
    assert_eq!((view.shape(), view.len()), ([3, 3, 4], 36));
    assert_same(&view.to_vec()?, want([1..4, 1..4, 2..6]));
    let inner = view.slice((1..2, .., 1..3));
    assert_same(&inner.to_vec()?, want([2..3, 1..4, 3..5]));
    let mut column = [0; 20];
    array.slice((.., .., 5..6)).copy_to_slice(&mut column)?;
    assert_same(&column, want([0..4, 0..5, 5..6]));
    assert_same(
        &array.slice([..2, ..2, ..2]).to_vec()?,
        want([0..2, 0..2, 0..2]),
    );
    Ok(())
}

fn slicing_out_of_range_panics(device: &Device) -> Result<()> {
    fn panics(attempt: impl FnOnce() -> usize) -> bool {
        catch_unwind(AssertUnwindSafe(attempt)).is_err()
    }

    let mut array = Array::<u32, 2>::zeros(device, [4, 5])?;
    let (low, high) = (1, 3);
    assert!(panics(|| array.slice([0..1, 0..6]).len()));
    assert!(panics(|| array.slice([high..low, 0..5]).len()));
    assert!(panics(|| array.slice([0..2, 0..2]).slice([..3, ..1]).len()));
    assert!(panics(|| array.slice_mut([5..5, 0..5]).len()));
    assert!(panics(|| array.split_at_mut(1, 6).0.len()));
    assert!(panics(|| array.split_at_mut(2, 0).0.len()));
    Ok(())
}

#[kernel]
fn add_to<T: Number, const N: usize>(item: Item<N>, from: &Array<T, N>, to: &mut Array<T, N>) {
    to[item.index()] += from[item.index()];
}

fn strided_arguments(device: &Device) -> Result<()> {
    let (from_shape, from_block) = ([4, 5, 9], [1..4, 2..4, 3..8]);
    let (to_shape, to_block) = ([5, 3, 7], [2..5, 0..2, 1..6]);
    let from = Array::from_slice(device, from_shape, &counting(180))?;
    let mut to = Array::full(device, to_shape, 1000u32)?;
    add_to(&from.slice(&from_block), &mut to.slice_mut(&to_block)).launch(..)?;

    let mut want = vec![1000; 105];
    let sources = places(from_shape, &from_block);
    for (to, from) in places(to_shape, &to_block).into_iter().zip(sources) {
        want[to] += from as u32;
    }
    assert_same(&to.to_vec()?, want);
    Ok(())
}

#[kernel]
fn exchange<T: Element>(item: Item<2>, a: &mut Array<T, 2>, b: &mut Array<T, 2>) {
    let at = item.index();
    let old = a[at];
    a[at] = b[at];
    b[at] = old;
}

fn disjoint_halves(device: &Device) -> Result<()> {
    let mut array = Array::from_slice(device, [2, 4], &counting(8))?;
    let (mut left, mut right) = array.split_at_mut(1, 2);
    exchange(&mut left, &mut right).launch(..)?;
    assert_eq!(array.to_vec()?, [2, 3, 0, 1, 6, 7, 4, 5]);

    // One half is read and the other written.
    let (top, mut bottom) = array.split_at_mut(0, 1);
    add_to(&top, &mut bottom).launch(..)?;
    assert_eq!(array.to_vec()?, [2, 3, 0, 1, 8, 10, 4, 6]);

    let (nothing, all) = array.split_at_mut(1, 0);
    assert_eq!((nothing.shape(), all.shape()), ([2, 0], [2, 4]));
    Ok(())
}

/// The halves meet inside a 32-bit word.
fn halves_of_bytes(device: &Device) -> Result<()> {
    let data: Vec<u8> = (0..30).collect();
    let mut array = Array::from_slice(device, [5, 6], &data)?;
    let (mut left, mut right) = array.split_at_mut(1, 3);
    exchange(&mut left, &mut right).launch(..)?;
    assert_same(&array.to_vec()?, (0..30).map(|k| k / 6 * 6 + (k + 3) % 6));
    Ok(())
}

fn one_array_read_twice(device: &Device) -> Result<()> {
    #[kernel]
    fn subtract(item: Item<1>, a: &Array<u32>, b: &Array<u32>, out: &mut Array<u32>) {
        out[item.index()] = a[item.index()] - b[item.index()];
    }

    let squares = upload(device, &[0, 1, 4, 9, 16])?;
    let mut out = Array::zeros(device, 4)?;
    subtract(&squares.slice(1..5), &squares, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [1, 3, 5, 7]);
    Ok(())
}

/// Bytes, so that no edge is aligned.
fn fill_and_write(device: &Device) -> Result<()> {
    let shape = [3, 5, 7];
    let mut array = Array::<u8, 3>::zeros(device, shape)?;
    let mut want = vec![0; 105];
    let blocks = [[1..2, 0..5, 0..7], [0..3, 1..4, 2..5], [0..3, 0..5, 6..7]];
    for (value, block) in (200..).zip(blocks) {
        let places = places(shape, &block);
        array.slice_mut(&block).fill(value)?;
        places.iter().for_each(|&k| want[k] = value);
        assert_same(&array.to_vec()?, want.clone());

        let data: Vec<u8> = places.iter().map(|&k| k as u8).collect();
        array.slice_mut(&block).copy_from_slice(&data)?;
        places.iter().for_each(|&k| want[k] = k as u8);
        assert_same(&array.to_vec()?, want.clone());
    }
    Ok(())
}

fn copies(device: &Device) -> Result<()> {
    let data: Vec<u16> = (0..35).collect();
    let (cpu, second) = (Device::cpu(), Device::open(&device.info().id)?);
    for (source, target) in [
        (device, device),
        (device, &cpu),
        (&cpu, device),
        (device, &second),
    ] {
        let from = Array::from_slice(source, [5, 7], &data)?;
        let mut whole = Array::zeros(target, [5, 7])?;
        whole.copy_from(&from)?;
        assert_eq!(whole.to_vec()?, data);

        let mut to = Array::full(target, [3, 5], 99)?;
        let part = from.slice([2..4, 3..6]);
        to.slice_mut([1..3, 1..4]).copy_from(&part)?;
        let want = [[99; 5], [99, 17, 18, 19, 99], [99, 24, 25, 26, 99]];
        assert_eq!(to.to_vec()?, want.concat());
    }

    let mut array = Array::from_slice(device, [2, 6], &data[..12])?;
    let (left, mut right) = array.split_at_mut(1, 3);
    right.copy_from(&left)?;
    assert_eq!(array.to_vec()?, [0, 1, 2, 0, 1, 2, 6, 7, 8, 6, 7, 8]);
    Ok(())
}
