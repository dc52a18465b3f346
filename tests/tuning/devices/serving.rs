//! Which launches use a winner: those for which it has been seen to be right.

// Each source kernel here takes what it is bound to, and strays no further than its guard bands.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::fs;

use wavelaunch::prelude::*;
use wavelaunch::{Report, Result};
use wavelaunch_tests_harness::cases;

use crate::kernels::{greatest, is_tuned};
use crate::sources::{scale, source};
use crate::verification::row_sums;

cases!("serving": shapes_and_integers, another_remainder, the_start, the_given_group,
    one_remainder_does_not_stand_for_all, flags_and_floats, zeros_give_no_verdict,
    verifications_are_bounded, a_saved_winner_keeps_its_tolerance, winners_of_0_1_are_verified,
    an_edited_header_retires_a_winner[Source, NativeDriver],
    a_source_that_strays_at_another_size[Source, NativeDriver],
    a_repeated_source_launch_follows_its_winners[Source]);

/// Sums each row and adds `more`, but drops what is left of either after whole steps.
#[kernel(group_size = [side])]
fn rows(
    item: Item<1>,
    x: &Array<u32, 2>,
    more: u32,
    out: &mut Array<u32>,
    #[tune(1, 4)] unroll: usize,
    #[tune(2, 8)] side: usize,
) {
    let [i] = item.index();
    let mut sum = more / unroll as u32 * unroll as u32;
    for k in 0..x.shape()[1] / unroll * unroll {
        sum += x[[i, k]];
    }
    out[i] = sum;
}

fn shapes_and_integers(device: &Device) -> Result<()> {
    let (x, mut out) = (Array::full(device, [32, 64], 1)?, Array::zeros(device, 32)?);
    let tuner = greatest("unroll").require("side == 8");
    tuner.run(rows(&x, 64, &mut out), ..)?;
    for (shape, more, tuned) in [
        ([32, 64], 64, true),
        ([36, 68], 12, true),
        ([32, 66], 64, false),
        ([32, 64], 7, false),
    ] {
        let (x, mut out) = (
            Array::full(device, shape, 1)?,
            Array::zeros(device, shape[0])?,
        );
        let mut kernel = rows(&x, more, &mut out);
        assert_eq!(is_tuned(kernel.plan(..)?), tuned, "{shape:?} {more}");
        kernel.launch(..)?;
        assert_eq!(out.to_vec()?, vec![shape[1] as u32 + more; shape[0]]);
    }
    Ok(())
}

/// Copes with a last run of one element, which is all that the default can leave.
#[kernel(group_size = [8], per_item = [run])]
fn pairs(item: Item<1>, out: &mut Array<u32>, #[tune(2, 4)] run: usize) {
    let [i] = item.index();
    let count = if (i + 1) * run <= out.len() { run } else { 1 };
    for k in 0..count {
        out[i * run + k] = 1;
    }
}

fn another_remainder(device: &Device) -> Result<()> {
    greatest("run").run(pairs(&mut Array::zeros(device, 128)?), ..)?;
    assert!(is_tuned(pairs(&mut Array::zeros(device, 124)?).plan(..)?));
    let mut out = Array::zeros(device, 127)?;
    pairs(&mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [1; 127]);
    Ok(())
}

/// Each item at a multiple of `width` writes that many elements.
#[kernel(group_size = [8])]
fn aligned(item: Item<1>, out: &mut Array<u32>, #[tune(1, 4)] width: usize) {
    let [i] = item.index();
    if i % width == 0 {
        for k in i..i + width {
            out[k] = 1;
        }
    }
}

fn the_start(device: &Device) -> Result<()> {
    greatest("width").run(aligned(&mut Array::zeros(device, 132)?), 0..128)?;
    let mut out = Array::zeros(device, 132)?;
    assert!(is_tuned(aligned(&mut out).plan(0..64)?));
    aligned(&mut out).launch(2..130)?;
    assert_eq!(out.to_vec()?, [&[0; 2][..], &[1; 128], &[0; 2]].concat());
    Ok(())
}

/// Counts to `n` in whole rounds of the group.
#[kernel]
fn rounds(item: GroupItem<1>, n: usize, out: &mut Array<u32>, #[tune(1, 4)] unroll: usize) {
    let step = item.group_size()[0] * unroll;
    out[item.index()] = (n / step * step) as u32;
}

fn the_given_group(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 1024)?;
    greatest("unroll").run(rounds(4096, &mut out).group_size(16), ..)?;
    let mut serves = |n, side| rounds(n, &mut out).group_size(side).plan(..).map(is_tuned);
    assert!(serves(320, 16)? && !serves(80, 16)? && !serves(320, 32)?);
    Ok(())
}

/// Copes with one element that is left over, and no more.
#[kernel(group_size = [1])]
fn total(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>, #[tune(1, 4)] unroll: usize) {
    let whole = x.len() / unroll * unroll;
    let mut sum = 0;
    for k in 0..x.len().min(whole + 1) {
        sum += x[k];
    }
    out[item.index()] = sum;
}

fn one_remainder_does_not_stand_for_all(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 1)?;
    greatest("unroll").run(total(&Array::full(device, 4097, 1)?, &mut out), 1)?;
    for (len, tuned) in [(4099, false), (4101, true)] {
        let x = Array::full(device, len, 1)?;
        total(&x, &mut out).launch(1)?;
        assert_eq!(out.to_vec()?, [len as u32]);
        assert_eq!(is_tuned(total(&x, &mut out).plan(1)?), tuned);
    }
    Ok(())
}

/// `paired` needs an even length, and `capped` an argument of at most 9.
#[kernel(group_size = [8])]
fn fill(
    item: Item<1>,
    value: f32,
    out: &mut Array<f32>,
    #[tune(false, true)] paired: bool,
    #[tune(false, true)] capped: bool,
) {
    let [i] = item.index();
    if !paired || i < out.len() / 2 * 2 {
        out[i] = if capped { value.min(9.0) } else { value };
    }
}

fn flags_and_floats(device: &Device) -> Result<()> {
    let tuner = Tuner::new().require("paired and capped");
    tuner.run(fill(4.0, &mut Array::zeros(device, 4096)?), ..)?;
    for (value, len, tuned) in [(4.0, 4097, false), (50.0, 4096, false), (5.0, 10, true)] {
        let mut out = Array::zeros(device, len)?;
        fill(value, &mut out).launch(..)?;
        assert_eq!(out.to_vec()?, vec![value; len]);
        assert_eq!(is_tuned(fill(value, &mut out).plan(..)?), tuned);
    }
    // An output that already holds its result would hide the missing element.
    assert!(!is_tuned(
        fill(4.0, &mut Array::full(device, 7, 4.0)?).plan(..)?
    ));
    Ok(())
}

fn zeros_give_no_verdict(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 4)?;
    greatest("unroll").run(
        row_sums(&Array::full(device, [4, 64], 1.0)?, 0.0, &mut out),
        ..,
    )?;
    for (len, tuned) in [(1007, false), (1008, true)] {
        let zeros = Array::zeros(device, [4, len])?;
        assert!(!is_tuned(row_sums(&zeros, 0.0, &mut out).plan(..)?));
        let ones = Array::full(device, [4, len], 1.0)?;
        row_sums(&ones, 0.0, &mut out).launch(..)?;
        assert_eq!(out.to_vec()?, [len as f32; 4]);
        assert_eq!(is_tuned(row_sums(&zeros, 0.0, &mut out).plan(..)?), tuned);
    }
    Ok(())
}

fn verifications_are_bounded(device: &Device) -> Result<()> {
    let tuner = Tuner::new().require("capped and not paired");
    let mut out = Array::zeros(device, 200)?;
    tuner.run(fill(4.0, &mut out), ..)?;
    let mut serves = |value, len: usize| fill(value, &mut out).plan(len).map(is_tuned);
    // Seven more values take a verification each, and the rest none.
    for step in 1..100 {
        assert!(serves(step as f32 / 32.0, 200)?);
    }
    for len in 1..=64 {
        assert_eq!(serves(1.0, len)?, len <= 64 - 7, "{len}");
    }
    assert!(serves(2.5, 1)?);
    Ok(())
}

#[kernel(group_size = [8])]
fn rough(item: Item<1>, out: &mut Array<f32>, #[tune(0, 1)] error: u32) {
    out[item.index()] = 100.0 + error as f32;
}

fn a_saved_winner_keeps_its_tolerance(device: &Device) -> Result<()> {
    let tuner = greatest("error").tolerance(1.5, 0.0);
    let fresh = reloaded(
        device,
        &tuner.run(rough(&mut Array::zeros(device, 8)?), ..)?,
    )?;
    assert!(is_tuned(rough(&mut Array::zeros(&fresh, 9)?).plan(..)?));
    Ok(())
}

/// Another device of the same kind, which has loaded a search's winner.
pub fn reloaded(device: &Device, report: &Report) -> Result<Device> {
    let (folder, fresh) = (
        tempfile::tempdir().unwrap(),
        Device::open(&device.info().id)?,
    );
    report.save(folder.path().join("tuned.json"))?;
    fresh.load_tuning(&fs::read_to_string(folder.path().join("tuned.json")).unwrap())?;
    Ok(fresh)
}

fn winners_of_0_1_are_verified(device: &Device) -> Result<()> {
    let info = device.info();
    let file = |params: &str| {
        format!(
            r#"{{"format": "wavelaunch-tuning", "version": 1, "winners": [{{"kernel": "fill",
            "backend": {:?}, "device": {:?}, "fingerprint": "0e7d21c9-7d6e93aa", "range": [7],
            "arrays": [[7]], "integers": [0], "params": {{{params}}}}}]}}"#,
            info.backend, info.name
        )
    };
    let serves = |len| {
        fill(4.0, &mut Array::zeros(device, len)?)
            .plan(..)
            .map(is_tuned)
    };
    // The kernel that it was tuned for is gone, so even its own size must be verified.
    device.load_tuning(&file(r#""paired": 1, "capped": 0"#))?;
    assert_eq!([serves(7)?, serves(8)?], [false, true]);
    for other in [
        r#""paired": 1"#,
        r#""paired": 1, "capped": 0, "tile": 2"#,
        r#""paired": 1, "capped": 2"#,
    ] {
        device.load_tuning(&file(other))?;
        assert!(!serves(8)?, "{other}");
    }
    Ok(())
}

fn an_edited_header_retires_a_winner(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let header = |right| {
        fs::write(
            folder.path().join("h.h"),
            format!("#define VALUE (v == {right})"),
        )
        .unwrap()
    };
    let source = || {
        let cpp = "#include \"h.h\"\n__global__ void run(float* y) { y[threadIdx.x] = VALUE; }";
        let opencl = "#include \"h.h\"\n__kernel void run(__global float* y) { y[get_global_id(0)] = VALUE; }";
        let source = source(device, [cpp, opencl, ""]).unwrap().group_size([8]);
        (source.param("v", [1, 2])).options([format!("-I{}", folder.path().display())])
    };
    header(2);
    let mut y = Array::<f32>::zeros(device, 8)?;
    let report = (Tuner::new().answer(0, &[1.0f32; 8])).run(unsafe { source().bind(&mut y) }, 8)?;
    let fresh = reloaded(device, &report)?;
    for right in [2, 1] {
        header(right);
        let mut y = Array::<f32>::zeros(&fresh, 8)?;
        assert_eq!(
            is_tuned(unsafe { source().bind(&mut y) }.plan(8)?),
            right == 2
        );
        unsafe { source().bind(&mut y) }.launch(8)?;
        assert_eq!(y.to_vec()?, [1.0; 8]);
    }
    Ok(())
}

/// With no guard it writes past its array, unless the groups are whole.
fn a_source_that_strays_at_another_size(device: &Device) -> Result<()> {
    let body = "if (!guard || i < n) y[i] = i + 1; }";
    let cpp = "__global__ void run(int* y, int n) { int i = blockIdx.x * 8 + threadIdx.x;";
    let opencl = "__kernel void run(__global int* y, int n) { int i = get_global_id(0);";
    let source = source(
        device,
        [&(cpp.to_owned() + body), &(opencl.to_owned() + body), ""],
    );
    let source = source.unwrap().param("guard", [1, 0]).group_size([8]);
    let mut y = Array::<i32>::zeros(device, 64)?;
    (Tuner::new().require("guard == 0")).run(unsafe { source.bind((&mut y, 64)) }, 64)?;
    for (len, tuned) in [(13, false), (16, true)] {
        let mut y = Array::<i32>::zeros(device, 32)?;
        let mut kernel = unsafe { source.bind((y.slice_mut(..len), len as i32)) };
        kernel.launch(len)?;
        assert_eq!(is_tuned(kernel.plan(len)?), tuned);
        assert!(
            y.to_vec()?
                .into_iter()
                .eq((1..=len as i32).chain([0; 32]).take(32))
        );
    }
    Ok(())
}

/// What one launch chose must not serve the next after a search, on another opening or with a pin.
fn a_repeated_source_launch_follows_its_winners(device: &Device) -> Result<()> {
    let source = scale(device).unwrap().param("block_size_x", [8, 16, 32]);
    let (one, other) = (
        Device::open(&device.info().id)?,
        Device::open(&device.info().id)?,
    );
    let group = |device: &Device, pin: Option<usize>| -> Result<usize> {
        let mut x = Array::full(device, 64, 1.0f32)?;
        let mut kernel = unsafe { source.bind((&mut x, 2.0f32, 64u32)) };
        if let Some(side) = pin {
            kernel = kernel.set("block_size_x", side);
        }
        kernel.launch(64)?;
        let [side] = kernel.plan(64)?.group_size();
        assert_eq!(x.to_vec()?, [2.0; 64]);
        Ok(side)
    };
    let tune = |device: &Device, side: usize| {
        let mut x = Array::full(device, 64, 1.0f32)?;
        let tuner = Tuner::new().require(&format!("block_size_x == {side}"));
        tuner.run(unsafe { source.bind((&mut x, 2.0f32, 64u32)) }, 64)
    };
    assert_eq!([group(&one, None)?, group(&other, None)?], [8, 8]);
    tune(&one, 16)?;
    assert_eq!([group(&one, None)?, group(&other, None)?], [16, 8]);
    tune(&other, 32)?;
    assert_eq!([group(&one, None)?, group(&other, None)?], [16, 32]);
    assert_eq!([group(&one, Some(32))?, group(&one, None)?], [32, 16]);
    tune(&one, 32)?;
    assert_eq!(group(&one, None)?, 32);
    Ok(())
}
