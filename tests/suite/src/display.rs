//! Printing arrays, beside ndarray's own output.

use std::fmt::Display;
use std::thread;

use ::ndarray::{ArrayD, IxDyn};

use crate::check::*;

cases!("display": small, empty, either_side_of_each_limit, many_axes, views, other_types, faults);

/// Compares the two under each kind of flag.
fn assert_as_ndarray<T: Element + Display, const N: usize>(ours: &ArrayRef<T, N>) -> Result<()> {
    let theirs = ArrayD::from_shape_vec(IxDyn(&ours.shape()), ours.to_vec()?).expect("it fits");
    let texts = |x: &dyn Display| {
        [
            format!("{x}"),
            format!("{x:#}"),
            format!("{x:+08.2}"),
            format!("{x:*<7}"),
        ]
    };
    for (got, want) in texts(&ours).iter().zip(texts(&theirs)) {
        assert!(*got == want, "{ours:?} is\n{got}\nand not\n{want}");
    }
    Ok(())
}

/// No two elements are the same.
fn numbered<const N: usize>(device: &Device, shape: [usize; N]) -> Result<Array<f32, N>> {
    let mut last = -3.0;
    Array::from_fn(device, shape, |_| {
        last += 0.125;
        last
    })
}

fn check<const N: usize>(device: &Device, shapes: &[[usize; N]]) -> Result<()> {
    (shapes.iter()).try_for_each(|&shape| assert_as_ndarray(&*numbered(device, shape)?))
}

fn small(device: &Device) -> Result<()> {
    check(device, &[[1], [5]])?;
    check(device, &[[1, 1], [2, 3], [3, 1]])?;
    check(device, &[[2, 3, 4], [1, 2, 1]])
}

fn empty(device: &Device) -> Result<()> {
    check(device, &[[0]])?;
    check(device, &[[0, 3], [600, 0]])?;
    check(device, &[[2, 0, 3]])
}

fn either_side_of_each_limit(device: &Device) -> Result<()> {
    check(device, &[[499], [500]])?;
    check(
        device,
        &[
            [20, 24],
            [20, 25],
            [11, 50],
            [12, 50],
            [50, 11],
            [50, 12],
            [500, 1],
        ],
    )?;
    check(
        device,
        &[[6, 11, 11], [7, 11, 11], [7, 12, 13], [1, 1, 500]],
    )
}

fn many_axes(device: &Device) -> Result<()> {
    check(device, &[[7, 6, 12, 2], [8, 7, 13, 12]])?;
    check(device, &[[2, 7, 1, 8, 3, 12], [2; 6]])
}

fn views(device: &Device) -> Result<()> {
    let mut grid = numbered(device, [40, 50])?;
    assert_as_ndarray(&grid.slice((3.., 5..45)))?;
    assert_as_ndarray(&grid.slice((1..3, 2..4)))?;
    let text = format!("{:.1}", &*grid);
    assert_eq!(format!("{grid:.1}"), text);
    assert_eq!(format!("{:.1}", grid.slice(..)), text);
    assert_eq!(format!("{:.1}", grid.slice_mut(..)), text);
    Ok(())
}

fn other_types(device: &Device) -> Result<()> {
    assert_as_ndarray(&*Array::from_fn(device, [30, 31], |[i, j]| {
        (i + j) % 3 == 0
    })?)?;
    assert_as_ndarray(&*Array::from_fn(device, [30, 31], |[i, j]| {
        i as i8 - 4 * j as i8
    })?)?;
    assert_as_ndarray(&*Array::from_fn(device, [30, 31], |[i, j]| {
        i as f64 / j as f64
    })?)
}

#[kernel]
fn poke(_item: Item<1>, k: usize, x: &mut Array<u32>) {
    x[k] += 1;
}

/// The text shows the fault, and the program still gets it.
fn faults(device: &Device) -> Result<()> {
    for (len, is_elsewhere) in [(2, false), (600, false), (600, true)] {
        let mut x = Array::zeros(device, len)?;
        let mut launch = || poke(len, &mut x).launch(1);
        match is_elsewhere {
            true => thread::scope(|scope| scope.spawn(launch).join()).expect("no panic")?,
            false => launch()?,
        }
        let texts = [x.to_string(), x.to_string()];
        let error = assert_error(x.to_vec(), ErrorKind::Fault, &["`poke`"]);
        assert_eq!(texts, [(); 2].map(|()| format!("<error: {error}>")));
        assert_as_ndarray(&x)?;
    }
    Ok(())
}
