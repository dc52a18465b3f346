//! Selection, beside an iterator's `filter`.

use std::fmt::Debug;

use wavelaunch::algorithms::{Flag, select};

use crate::check::*;
use crate::placed::{Layout, Placed, Shape, trials, words};

cases!("selection":
    any_length,
    any_share,
    integer_flags,
    wide_elements,
    rows_with_gaps,
    too_short_an_output,
    mismatched_arrays,
    faults_are_reported,
);

/// The cases with many parts on the CPU too.
pub(crate) mod large {
    use super::many_parts;
    use crate::check::cases;

    cases!("large::selection": many_parts);
}

/// The cases with billions of elements.
pub(crate) mod huge {
    use super::past_32_bits;
    use crate::check::cases;

    cases!("huge::selection": past_32_bits[Gpu, Memory(24 << 30), Optional]);
}

/// More than two tiles on any device.
const SEVERAL_TILES: usize = 8003;

/// About `sixteenths / 16` of them are set.
fn flags(len: usize, sixteenths: u64) -> Vec<bool> {
    words(len, 1).map(|word| word >> 60 < sixteenths).collect()
}

/// The output has two elements to spare, which must stay as they are.
fn assert_selects<T: Element + PartialEq + Debug, F: Flag + Default + PartialEq>(
    device: &Device,
    layout: Layout,
    element: fn(u64) -> T,
    (flags, set): (&[F], F),
) -> Result<()> {
    let data: Vec<_> = words(flags.len(), 2).map(element).collect();
    let kept = data
        .iter()
        .zip(flags)
        .filter(|(_, flag)| **flag != F::default());
    let want: Vec<_> = kept.map(|(x, _)| *x).chain([element(5); 2]).collect();
    let x = Placed::new(device, layout, &data, element(7))?;
    let keep = Placed::new(device, layout, flags, set)?;
    let mut out = Placed::new(device, layout, &vec![element(5); want.len()], element(7))?;
    let count = select(&x.view(), &keep.view(), &mut out.view_mut())?;
    assert_eq!(count, want.len() - 2, "of {}, {layout:?}", flags.len());
    out.assert_holds(&want, |element| element)
}

fn assert_selects_numbers(device: &Device, layout: Layout, flags: &[bool]) -> Result<()> {
    assert_selects(device, layout, |word| word as u32, (flags, true))
}

fn any_length(device: &Device) -> Result<()> {
    trials(&[0, 1, 2, 16, 257, 1919, 1920, 1921, SEVERAL_TILES])
        .try_for_each(|(len, layout)| assert_selects_numbers(device, layout, &flags(len, 8)))
}

fn any_share(device: &Device) -> Result<()> {
    let only_the_last = (1..=SEVERAL_TILES).map(|i| i == SEVERAL_TILES).collect();
    let shares = [0, 1, 15, 16].map(|share| flags(SEVERAL_TILES, share));
    (shares.iter().chain([&only_the_last]))
        .try_for_each(|flags| assert_selects_numbers(device, Layout::Whole, flags))
}

/// Any one bit sets a flag. The elements are narrow.
fn integer_flags(device: &Device) -> Result<()> {
    trials(&[4001]).try_for_each(|(len, layout)| {
        let flag = |word: u64| (word as i32 & 1) << (word >> 59);
        let flags: Vec<_> = words(len, 3).map(flag).collect();
        assert_selects(device, layout, |word| word as i16, (&flags, -1))
    })
}

fn wide_elements(device: &Device) -> Result<()> {
    trials(&[3, SEVERAL_TILES]).try_for_each(|(len, layout)| {
        assert_selects(device, layout, Shape::of, (&flags(len, 11), true))
    })
}

fn rows_with_gaps(device: &Device) -> Result<()> {
    let x = Array::from_slice(device, [2, 3], &counting(6))?;
    let keep = Array::from_slice(device, [2, 3], &[true, false, true, true, true, false])?;
    let mut out = Array::zeros(device, 2)?;
    assert_eq!(
        select(&x.slice((.., 1..)), &keep.slice((.., 1..)), &mut out)?,
        2
    );
    assert_eq!(out.to_vec()?, [2, 4]);
    Ok(())
}

fn too_short_an_output(device: &Device) -> Result<()> {
    let (x, keep) = (upload(device, &counting(9))?, upload(device, &[true; 9])?);
    let mut out = upload(device, &[77; 8])?;
    let parts = ["9 elements", "array of 8", "nothing was written"];
    assert_error(select(&x, &keep, &mut out), ErrorKind::Invalid, &parts);
    assert_eq!(out.to_vec()?, [77; 8]);
    let none = upload(device, &[false; 9])?;
    assert_eq!(select(&x, &none, &mut out.slice_mut(..0))?, 0);
    Ok(())
}

fn mismatched_arrays(device: &Device) -> Result<()> {
    let (invalid, name, other) = (ErrorKind::Invalid, device.to_string(), Device::cpu());
    let (x, mut out) = (
        Array::<u32, 2>::zeros(device, [2, 3])?,
        Array::zeros(device, 6)?,
    );
    let flags = |device, shape: [usize; 2]| Array::<bool, 2>::zeros(device, shape);
    let turned = select(&x, &*flags(device, [3, 2])?, &mut out);
    assert_error(turned, invalid, &["[2, 3]", "[3, 2]"]);
    let elsewhere = select(&x, &*flags(&other, [2, 3])?, &mut out);
    assert_error(elsewhere, invalid, &[&name, "(cpu)", "`keep`"]);
    let elsewhere = select(&x, &*flags(device, [2, 3])?, &mut *Array::zeros(&other, 6)?);
    assert_error(elsewhere, invalid, &[&name, "(cpu)", "`out`"]);
    Ok(())
}

/// A count of flags that a faulted launch wrote would mean nothing.
fn faults_are_reported(device: &Device) -> Result<()> {
    #[kernel]
    fn overrun(item: Item<1>, keep: &mut Array<bool>) {
        keep[item.index()] = true;
    }

    let (x, mut keep) = (upload(device, &counting(4))?, Array::zeros(device, 4)?);
    let mut out = Array::zeros(device, 4)?;
    overrun(&mut keep).launch(5)?;
    assert_error(select(&x, &keep, &mut out), ErrorKind::Fault, &["overrun"]);
    Ok(())
}

fn many_parts(device: &Device) -> Result<()> {
    trials(&[1_000_003])
        .try_for_each(|(len, layout)| assert_selects_numbers(device, layout, &flags(len, 5)))
}

fn past_32_bits(device: &Device) -> Result<()> {
    let len = (1 << 32) + 9000;
    let (mut x, mut out) = (Array::<u8>::zeros(device, len)?, Array::zeros(device, len)?);
    each!(|[i]| x[i] = if i < 7 { 0 } else { (1 + i % 251) as u8 }).launch(len)?;
    assert_eq!(select(&x, &x, &mut out)?, len - 7);
    for start in [0, (1 << 31) - 4000, (1 << 32) - 4000] {
        let want = (start + 7..start + 8007).map(|i| (1 + i % 251) as u8);
        assert_same(&out.slice(start..start + 8000).to_vec()?, want);
    }
    Ok(())
}
