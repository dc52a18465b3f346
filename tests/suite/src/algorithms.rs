//! Reductions and scans.

use std::fmt::Debug;

use wavelaunch::algorithms::{
    Combine, Max, Min, Sum, argmax, argmin, dot, max, min, reduce, scan, scan_axis, scan_exclusive,
    sum, sum_axis,
};

use crate::check::*;

cases!("algorithms":
    any_length,
    narrow_numbers,
    narrow_totals_that_do_not_fit,
    wide_numbers[F64],
    extremes_of_floats,
    order_is_kept,
    large_elements,
    views,
    along_axes,
    narrow_axes,
    dot_products,
    places_of_extremes,
    running_extremes,
    mismatched_outputs,
    faults_are_reported,
);

/// The cases with millions of elements.
pub(crate) mod large {
    use super::{accurate_floats, three_levels};
    use crate::check::cases;

    cases!("large::algorithms": three_levels, accurate_floats);
}

/// On each side of the sizes of runs, groups and parts.
const LENGTHS: [usize; 12] = [0, 1, 2, 16, 255, 1024, 1025, 1792, 3840, 3841, 4096, 8193];

/// Applies one map `a x + b` after another, which does not commute. The identity is not all zeros.
#[derive(Clone, Copy, Element)]
pub(crate) struct Compose;

#[device]
impl Combine<(u32, u32)> for Compose {
    fn identity(&self) -> (u32, u32) {
        (1, 0)
    }

    fn combine(&self, (a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
        (c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d))
    }
}

/// Odd factors, so that no map forgets those before it.
pub(crate) fn maps(len: usize) -> Vec<(u32, u32)> {
    let numbers = noise(2 * len);
    numbers.chunks(2).map(|n| (n[0] | 1, n[1])).collect()
}

/// The identity, and then each running total.
fn running<T: Element>(x: &[T], op: impl Combine<T>) -> Vec<T> {
    let mut totals = vec![op.identity()];
    for (i, element) in x.iter().enumerate() {
        totals.push(op.combine(totals[i], *element));
    }
    totals
}

fn assert_combines<T: Element + PartialEq + Debug>(
    device: &Device,
    data: &[T],
    op: impl Combine<T>,
) -> Result<()> {
    let (x, len, want) = (upload(device, data)?, data.len(), running(data, op));
    assert_eq!(reduce(&x, op)?, want[len], "of {len} elements");
    let mut out = Array::zeros(device, len)?;
    scan(&x, &mut out, op)?;
    assert_same(&out.to_vec()?, want[1..].to_vec());
    scan_exclusive(&x, &mut out, op)?;
    assert_same(&out.to_vec()?, want[..len].to_vec());
    Ok(())
}

fn assert_numbers<T: Number>(device: &Device, len: usize, value: fn(u32) -> T) -> Result<()> {
    let data: Vec<T> = noise(len).into_iter().map(value).collect();
    let (x, all) = (upload(device, &data)?, || data.iter().copied());
    assert_eq!(sum(&x)?, running(&data, Sum)[len], "of {len} elements");
    assert_eq!(min(&x)?, all().reduce(|a, b| if b < a { b } else { a }));
    assert_eq!(max(&x)?, all().reduce(|a, b| if b > a { b } else { a }));
    assert_combines(device, &data, Sum)
}

fn any_length(device: &Device) -> Result<()> {
    for len in LENGTHS {
        assert_numbers(device, len, |n| n as i32)?;
    }
    // Neither extreme may come from padding.
    assert_numbers(device, 5, |n| (n % 9) as i32 + 1)?;
    assert_numbers(device, 5, |n| -((n % 9) as i32) - 1)
}

fn narrow_numbers(device: &Device) -> Result<()> {
    assert_numbers(device, 4099, |n| u8::from(n % 32 == 0))?;
    assert_numbers(device, 4099, |n| (n % 201) as i16 - 100)?;
    assert_numbers(device, 4099, |n| f16::from_f32((n % 3) as f32 - 1.0))
}

fn narrow_totals_that_do_not_fit(device: &Device) -> Result<()> {
    let invalid = ErrorKind::Invalid;
    let (ones, mut out) = (Array::full(device, 1000, 1u8)?, Array::zeros(device, 1000)?);
    assert_error(sum(&ones), invalid, &["1000", "`u8`", "wider"]);
    assert_error(reduce(&ones, Sum), invalid, &["1000", "`u8`"]);
    assert_error(scan(&ones, &mut out, Sum), invalid, &["`u8`", "wider"]);
    assert_error(scan_exclusive(&ones, &mut out, Sum), invalid, &["`u8`"]);
    assert_error(
        sum(&Array::full(device, 3, -20_000i16)?),
        invalid,
        &["-60000"],
    );
    assert_error(sum(&Array::full(device, 3, f16::MAX)?), invalid, &["`f16`"]);

    // Only the totals that are given out must fit.
    assert_eq!(sum(&upload(device, &[100i8, 100, -100])?)?, 100);
    let (ones, mut out) = (ones.slice(0..256), out.slice_mut(0..256));
    scan_exclusive(&ones, &mut out, Sum)?;
    assert_same(&out.to_vec()?, 0..=255);
    assert_error(scan(&ones, &mut out, Sum), invalid, &["`u8`"]);
    Ok(())
}

fn wide_numbers(device: &Device) -> Result<()> {
    assert_numbers(device, 4099, |n| u64::from(n).pow(2))?;
    assert_numbers(device, 4099, |n| f64::from(n) + 0.25)
}

fn extremes_of_floats(device: &Device) -> Result<()> {
    let extremes = |data: &[f32]| {
        let x = upload(device, data)?;
        Ok([min(&x)?, max(&x)?].map(|extreme| extreme.expect("there are elements")))
    };
    let (nan, far) = (f32::NAN, f32::INFINITY);
    assert_eq!(extremes(&[nan, -2.0, nan, -5.0, nan])?, [-5.0, -2.0]);
    assert_eq!(extremes(&[far; 3])?, [far; 2]);
    assert_eq!(extremes(&[-far; 3])?, [-far; 2]);
    assert!(extremes(&[nan; 3])?.iter().all(|x| x.is_nan()));
    assert!(sum(&upload(device, &[1.0, nan])?)?.is_nan());
    Ok(())
}

fn order_is_kept(device: &Device) -> Result<()> {
    LENGTHS
        .into_iter()
        .try_for_each(|len| assert_combines(device, &maps(len), Compose))
}

/// Too large for a full group's shared memory, with an operator that has a field.
fn large_elements(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Capped(u32);

    #[device]
    impl Combine<[u32; 24]> for Capped {
        fn identity(&self) -> [u32; 24] {
            [0; 24]
        }

        fn combine(&self, mut sums: [u32; 24], later: [u32; 24]) -> [u32; 24] {
            for k in 0..24 {
                sums[k] = (sums[k] + later[k]).min(self.0);
            }
            sums
        }
    }

    let numbers: Vec<u32> = noise(24 * 150).iter().map(|n| n % 10).collect();
    assert_combines(device, numbers.as_chunks::<24>().0, Capped(670))
}

fn views(device: &Device) -> Result<()> {
    let (shape, data) = ([4, 5, 6], maps(120));
    let x = Array::from_slice(device, shape, &data)?;
    for range in [[1..3, 0..5, 0..6], [1..4, 1..3, 2..5], [0..4, 2..2, 0..6]] {
        let view = x.slice(&range);
        let want = running(&view.to_vec()?, Compose);
        assert_eq!(reduce(&view, Compose)?, want[view.len()]);

        let mut out = Array::from_slice(device, shape, &data)?;
        scan(&view, &mut out.slice_mut(&range), Compose)?;
        assert_same(&out.slice(&range).to_vec()?, want[1..].to_vec());
        // Nothing outside the view has changed.
        out.slice_mut(&range).copy_from(&view)?;
        assert_same(&out.to_vec()?, data.clone());
    }

    let mut grid = Array::from_slice(device, [4, 3], &[1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0])?;
    assert_eq!(sum(&grid.slice((.., 1..2)))?, 7);
    assert_eq!(max(&grid.slice((.., ..2)))?, Some(5));
    let (top, mut bottom) = grid.split_at_mut(0, 2);
    scan_exclusive(&top, &mut bottom, Sum)?;
    assert_eq!(bottom.to_vec()?, [0, 1, 3, 6, 10, 15]);
    Ok(())
}

fn along_axes(device: &Device) -> Result<()> {
    for shape in [
        [3, 1100, 2],
        [2, 4000, 1],
        [3, 2, 100],
        [5, 1, 7],
        [2, 0, 3],
    ] {
        let (len, data) = (shape.iter().product(), maps(shape.iter().product()));
        let numbers = noise(len);
        let x = Array::from_slice(device, shape, &data)?;
        let y = Array::from_slice(device, shape, &numbers)?;
        for axis in 0..3 {
            let step: usize = shape[axis + 1..].iter().product();
            let mut kept = shape;
            kept[axis] = 1;
            let (mut want, mut sums) = (data.clone(), vec![0u32; kept.iter().product()]);
            for i in 0..len {
                let line = i / step / shape[axis] * step + i % step;
                sums[line] = sums[line].wrapping_add(numbers[i]);
                if !(i / step).is_multiple_of(shape[axis]) {
                    want[i] = Compose.combine(want[i - step], data[i]);
                }
            }
            let mut out = Array::zeros(device, shape)?;
            scan_axis(&x, &mut out, axis, Compose)?;
            assert_same(&out.to_vec()?, want);
            let got = sum_axis(&y, axis)?;
            assert_eq!((got.shape(), got.to_vec()?), (kept, sums));
        }
    }
    let (x, mut out) = (
        Array::<u32, 2>::zeros(device, [2, 3])?,
        Array::zeros(device, [2, 3])?,
    );
    assert_error(sum_axis(&x, 2), ErrorKind::Invalid, &["axis 2", "[2, 3]"]);
    assert_error(
        scan_axis(&x, &mut out, 2, Sum),
        ErrorKind::Invalid,
        &["axis 2", "[2, 3]"],
    );
    Ok(())
}

fn narrow_axes(device: &Device) -> Result<()> {
    let x = Array::from_slice(device, [2, 2], &[200u8, 100, 50, 7])?;
    let mut out = Array::zeros(device, [2, 2])?;
    assert_eq!(sum_axis(&x, 0)?.to_vec()?, [250, 107]);
    assert_error(sum_axis(&x, 1), ErrorKind::Invalid, &["300", "`u8`"]);
    scan_axis(&x, &mut out, 0, Sum)?;
    assert_eq!(out.to_vec()?, [200, 100, 250, 107]);
    assert_error(
        scan_axis(&x, &mut out, 1, Sum),
        ErrorKind::Invalid,
        &["`u8`"],
    );
    // In `f16`, 2048 + 1 is 2048.
    let ones = Array::full(device, [2, 3000], f16::ONE)?;
    assert_eq!(sum_axis(&ones, 1)?.to_vec()?, [f16::from_f32(3000.0); 2]);
    Ok(())
}

fn dot_products(device: &Device) -> Result<()> {
    for len in LENGTHS {
        let numbers = noise(2 * len);
        let (a, b) = numbers.split_at(len);
        let want = (a.iter().zip(b)).fold(0u32, |all, (a, b)| all.wrapping_add(a.wrapping_mul(*b)));
        assert_eq!(dot(&upload(device, a)?, &upload(device, b)?)?, want);
    }
    let (a, b) = (
        upload(device, &[100i8, -100, 3])?,
        upload(device, &[50, 50, 9])?,
    );
    assert_eq!(dot(&a, &b)?, 27);
    assert_error(dot(&a, &a), ErrorKind::Invalid, &["20009", "`i8`"]);
    assert_error(dot(&a, &b.slice(1..)), ErrorKind::Invalid, &["[3]", "[2]"]);
    Ok(())
}

fn places_of_extremes(device: &Device) -> Result<()> {
    // Few values, so that each extreme has ties, and some NaNs.
    let value = |n: u32| {
        if n.is_multiple_of(7) {
            f32::NAN
        } else {
            (n % 500) as f32 - 250.0
        }
    };
    for shape in [[0, 3], [1, 1], [37, 5], [300, 301]] {
        let data: Vec<f32> = noise(shape[0] * shape[1]).into_iter().map(value).collect();
        let first = |pick: fn(f32, f32) -> f32| {
            let extreme = data.iter().copied().reduce(pick)?;
            let at = data.iter().position(|x| *x == extreme).unwrap_or(0);
            Some([at / shape[1], at % shape[1]])
        };
        let x = Array::from_slice(device, shape, &data)?;
        assert_eq!(
            [argmin(&x)?, argmax(&x)?],
            [first(f32::min), first(f32::max)]
        );
    }
    let nans = Array::full(device, [2, 70], f32::NAN)?;
    assert_eq!([argmin(&nans)?, argmax(&nans)?], [Some([0, 0]); 2]);
    Ok(())
}

fn running_extremes(device: &Device) -> Result<()> {
    let numbers = noise(4099);
    assert_combines(device, &numbers, Max)?;
    let floats: Vec<f32> = numbers.iter().map(|n| *n as f32).collect();
    assert_combines(device, &floats, Min)?;
    assert_eq!(reduce(&upload(device, &floats[..0])?, Min)?, f32::INFINITY);
    Ok(())
}

fn mismatched_outputs(device: &Device) -> Result<()> {
    let x = Array::<i32, 2>::zeros(device, [2, 3])?;
    let turned = scan(&x, &mut Array::zeros(device, [3, 2])?, Sum);
    assert_error(turned, ErrorKind::Invalid, &["[2, 3]", "[3, 2]"]);
    let elsewhere = scan(&x, &mut Array::zeros(&Device::cpu(), [2, 3])?, Sum);
    assert_error(elsewhere, ErrorKind::Invalid, &["another device"]);
    Ok(())
}

/// Both an operator's own, and that of an earlier launch.
fn faults_are_reported(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Small;

    #[device]
    impl Combine<i32> for Small {
        fn identity(&self) -> i32 {
            0
        }

        fn combine(&self, earlier: i32, later: i32) -> i32 {
            assert!(earlier + later < 10, "too much");
            earlier + later
        }
    }

    #[kernel]
    fn overrun(item: Item<1>, x: &mut Array<i32>) {
        x[item.index()] = 1;
    }

    let mut x = Array::full(device, 12, 1)?;
    assert_error(reduce(&x, Small), ErrorKind::Fault, &["too much", file!()]);
    assert_eq!(reduce(&x.slice(..9), Small)?, 9);
    for len in [0, 12] {
        overrun(&mut x).launch(13)?;
        assert_error(sum(&x.slice(..len)), ErrorKind::Fault, &["overrun"]);
    }
    Ok(())
}

/// So many parts that their totals make more than one part.
fn three_levels(device: &Device) -> Result<()> {
    assert_combines(device, &maps(1792 * 1792 + 5), Compose)
}

/// Adding these one by one would be wrong by several percent.
fn accurate_floats(device: &Device) -> Result<()> {
    let len = (1 << 24) + 4099;
    let data: Vec<f32> = noise(len).iter().map(|n| 0.1 + *n as f32 * 1e-12).collect();
    let exact: f64 = data.iter().copied().map(f64::from).sum();
    let (x, mut out) = (upload(device, &data)?, Array::zeros(device, len)?);
    let total = sum(&x)?;
    assert_eq!(sum(&x)?.to_bits(), total.to_bits());
    scan(&x, &mut out, Sum)?;
    for got in [total, out.slice(len - 1..).to_vec()?[0]] {
        assert!((f64::from(got) / exact - 1.0).abs() < 2e-6, "{got} {exact}");
    }
    Ok(())
}
