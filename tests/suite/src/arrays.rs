//! Making, reading and writing whole arrays.

use std::fmt::Debug;

use wavelaunch::DeviceKind;

use crate::check::*;

cases!("arrays": round_trips, floats_move_as_bits, zero_sized_elements, fresh_memory, shapes, wrong_lengths, too_large, empty);

fn round_trip<T: Element + PartialEq + Debug>(device: &Device, make: fn(u32) -> T) -> Result<()> {
    for len in [1, 3, 1001] {
        let data: Vec<T> = noise(len).into_iter().map(make).collect();
        let mut array = upload(device, &data)?;
        assert_same(&array.to_vec()?, data.iter().copied());

        let reversed: Vec<T> = data.iter().rev().copied().collect();
        array.copy_from_slice(&reversed)?;
        let mut back = data.clone();
        array.copy_to_slice(&mut back)?;
        assert_same(&back, reversed);
    }
    let full = Array::full(device, 7, make(12345))?;
    assert_same(&full.to_vec()?, [make(12345); 7]);
    Ok(())
}

fn round_trips(device: &Device) -> Result<()> {
    round_trip(device, |n| n % 2 == 1)?;
    round_trip(device, |n| n as u8)?;
    round_trip(device, |n| n as i16)?;
    round_trip(device, |n| f16::from_f32((n % 2000) as f32))?;
    round_trip(device, |n| n as f32)?;
    round_trip(device, |n| f64::from(n) / 3.0)?;
    round_trip(device, |n| u64::from(n) << 20)
}

/// So no device needs `f64` for it, or changes a denormal or a NaN.
fn floats_move_as_bits(device: &Device) -> Result<()> {
    let bits = (0x7ff0_0000_0000_0001, 1, 0xfc01);
    let value = (
        f64::from_bits(bits.0),
        [f32::from_bits(bits.1)],
        f16::from_bits(bits.2),
    );
    let array = Array::full(device, [2, 3], value)?;
    let copied = array.slice((.., 1..)).to_vec()?;
    let copied = copied
        .iter()
        .map(|(a, [b], c)| (a.to_bits(), b.to_bits(), c.to_bits()));
    assert_same(&Vec::from_iter(copied), [bits; 4]);
    Ok(())
}

fn zero_sized_elements(device: &Device) -> Result<()> {
    #[kernel]
    fn pass_on(item: Item<1>, from: &Array<()>, to: &mut Array<((), [u64; 0])>) {
        to[item.index()].0 = from[item.index()];
    }

    let (from, mut to) = (
        Array::full(device, 5, ())?,
        Array::zeros(device, usize::MAX)?,
    );
    pass_on(&from, &mut to).launch(5)?;
    assert_eq!(to.slice(7..).to_vec()?.len(), usize::MAX - 7);
    let past = pass_on(&from, &mut to)
        .launch(6)
        .and_then(|()| device.sync());
    assert_error(past, ErrorKind::Fault, &["index [5]"]);
    Ok(())
}

/// An allocator is likely to hand out again what was just freed.
fn fresh_memory(device: &Device) -> Result<()> {
    for len in [1, 5, 4096, 100_001] {
        for _ in 0..3 {
            drop(upload(device, &vec![0xabu8; len])?);
            device.sync()?;
            assert_same(&Array::<u8>::zeros(device, len)?.to_vec()?, vec![0; len]);
        }
    }
    Ok(())
}

fn shapes(device: &Device) -> Result<()> {
    let mut array = Array::from_slice(device, [2, 3, 4], &counting(24))?;
    assert_eq!((array.shape(), array.len()), ([2, 3, 4], 24));
    assert!(!array.is_empty());
    assert_eq!(array.device().info().id, device.info().id);

    let table = array.reshape([6, 4])?;
    assert_eq!(table.shape(), [6, 4]);
    assert_eq!(table.slice([1..3, 1..3]).to_vec()?, [5, 6, 9, 10]);
    assert_error(array.reshape([5, 5]), ErrorKind::Invalid, &["[5, 5]"]);

    array.reshape_mut(24)?.slice_mut(2..24).fill(9)?;
    assert_eq!(array.slice((0..1, 0..1, ..)).to_vec()?, [0, 1, 9, 9]);
    // Whole planes are contiguous, and parts of rows are not.
    assert_eq!(array.slice((1..2, .., ..)).reshape(12)?.to_vec()?, [9; 12]);
    let strided = array.slice((.., .., 0..2));
    assert_error(strided.reshape(12), ErrorKind::Invalid, &[]);
    Ok(())
}

fn wrong_lengths(device: &Device) -> Result<()> {
    let invalid = ErrorKind::Invalid;
    assert_error(
        Array::from_slice(device, [2, 3], &[1u32; 7]),
        invalid,
        &["7"],
    );
    let mut array = Array::full(device, [2, 3], 1u32)?;
    assert_error(array.copy_from_slice(&[2; 5]), invalid, &["5"]);
    assert_error(array.copy_to_slice(&mut [0; 7]), invalid, &["7"]);
    let turned = Array::zeros(device, [3, 2])?;
    assert_error(array.copy_from(&turned), invalid, &["[2, 3]", "[3, 2]"]);
    assert_eq!(array.to_vec()?, [1; 6]);
    Ok(())
}

fn too_large(device: &Device) -> Result<()> {
    assert_refused(Array::<u8>::zeros(device, 1 << 50), &[]);
    assert_refused(Array::full(device, 1 << 50, 1u8), &[]);
    assert_refused(Array::<u8>::zeros(device, usize::MAX), &[]);
    assert_refused(Array::<u32>::zeros(device, 1 << 62), &[]);
    assert_refused(Array::<u8, 2>::zeros(device, [1 << 32, 1 << 32]), &[]);
    assert_refused(Array::<u8, 2>::from_slice(device, [1 << 63, 2], &[]), &[]);
    if let (DeviceKind::DiscreteGpu, Some(memory)) = (device.info().kind, device.info().memory) {
        assert_refused(Array::<u8>::zeros(device, 2 * memory as usize), &[]);
    }
    assert_eq!(Array::full(device, 3, 7u32)?.to_vec()?, [7; 3]);
    Ok(())
}

fn empty(device: &Device) -> Result<()> {
    let mut array = Array::<f32, 2>::zeros(device, [3, 0])?;
    assert!(array.is_empty());
    assert_eq!(array.shape(), [3, 0]);
    array.fill(1.0)?;
    array.copy_from_slice(&[])?;
    array.copy_from(&Array::full(device, [3, 0], 1.0)?)?;
    assert_eq!(array.slice((1..3, ..)).shape(), [2, 0]);
    assert!(array.reshape([0, 7])?.to_vec()?.is_empty());

    let full = Array::full(device, [3, 4], 1u8)?;
    assert!(full.slice([3..3, 4..4]).to_vec()?.is_empty());
    Ok(())
}
