//! What a search verifies, against what, and when it names no winner.

// Each source kernel here takes what it is bound to, and strays no further than its guard bands.
#![allow(clippy::undocumented_unsafe_blocks)]

use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, FailureKind, Report, Result};
use wavelaunch_tests_harness::cases;

use crate::kernels::{failures, greatest, is_tuned, part};
use crate::sources::source;

cases!("verification": the_default_is_the_reference, a_faulting_default, a_partly_stale_output,
    an_output_with_no_answer, turning_it_off, blank_data, zeros_do_for_a_schedule, an_outvoted_default,
    a_result_of_zero_is_written, a_source_writes_its_zeros[Source, NativeDriver], rows_with_gaps, bfloats_may_round_otherwise,
    the_fields_of_enums_count,
    the_first_to_pass_skips_elements, strays_and_spoiled_inputs[Source]);

const WRONG: Option<FailureKind> = Some(FailureKind::WrongResult);

fn message(report: &Report, trial: usize) -> &str {
    &report.trials()[trial].failure().unwrap().message
}

fn the_default_is_the_reference(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 16)?;
    let excluded = Tuner::new().require("which < 2");
    assert_eq!(
        failures(&excluded.run(part(3.0, &mut out), ..)?),
        [WRONG; 2]
    );
    let pinned = part(3.0, &mut out).set("which", 1);
    assert_eq!(failures(&Tuner::new().run(pinned, ..)?), [WRONG]);
    Ok(())
}

/// The default reads one element too far.
#[kernel(group_size = [8])]
pub fn overruns(item: Item<1>, x: &Array<u32>, out: &mut Array<u32>, #[tune(1, 0)] ahead: usize) {
    let [i] = item.index();
    out[i] = x[i + ahead];
}

fn a_faulting_default(device: &Device) -> Result<()> {
    let (x, mut out) = (Array::full(device, 8, 5)?, Array::zeros(device, 8)?);
    let error = overruns(&x, &mut out).tune(..).unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Fault, "{text}");
    assert!(
        text.contains("[ahead=1] faults") && text.contains("`answer`"),
        "{text}"
    );
    let tuner = Tuner::new().answer(1, &[5u32; 8]);
    let report = tuner.run(overruns(&x, &mut out), ..)?;
    assert_eq!(failures(&report), [Some(FailureKind::Crashed), None]);
    Ok(())
}

/// The odd elements are right already, so writing only the even ones would look right.
fn a_partly_stale_output(device: &Device) -> Result<()> {
    let start = [[7.0, 3.0]; 8].concat();
    let mut out = Array::from_slice(device, 16, &start)?;
    let report = part(3.0, &mut out).tune(..)?;
    assert_eq!(failures(&report), [None, WRONG, WRONG]);
    assert_eq!(out.to_vec()?, start);
    Ok(())
}

#[kernel(group_size = [8])]
fn both(item: Item<1>, y: &mut Array<f32>, z: &mut Array<f32>, #[tune(0, 1)] fast: u32) {
    y[item.index()] = 3.0;
    if fast == 0 {
        z[item.index()] = item.linear() as f32;
    }
}

fn an_output_with_no_answer(device: &Device) -> Result<()> {
    let (mut y, mut z) = (Array::zeros(device, 8)?, Array::zeros(device, 8)?);
    let tuner = greatest("fast").answer(0, &[3.0 + 1.0 / 8192.0f32; 8]);
    let report = tuner.run(both(&mut y, &mut z), ..)?;
    assert_eq!(failures(&report), [None, WRONG]);
    let best = report.best().unwrap();
    assert_eq!(best.largest_difference(), Some(1.0 / 8192.0));
    assert_eq!(
        best.verification(),
        "Verified: argument 0 against the answer; argument 1 against the default configuration. \
         The largest difference is 1.22e-4."
    );
    assert!(report.is_finished());
    Ok(())
}

fn turning_it_off(device: &Device) -> Result<()> {
    let arrays =
        |len| Ok::<_, wavelaunch::Error>([Array::zeros(device, len)?, Array::zeros(device, len)?]);
    let ([mut y, mut z], [mut longer_y, mut longer_z]) = (arrays(8)?, arrays(16)?);
    let report = greatest("fast").no_verify().run(both(&mut y, &mut z), ..)?;
    assert_eq!(failures(&report), [None, None]);
    assert_eq!(
        report.best().unwrap().verification(),
        "Nothing was verified."
    );
    assert!(is_tuned(both(&mut y, &mut z).plan(..)?));
    assert!(!is_tuned(both(&mut longer_y, &mut longer_z).plan(..)?));

    let report = greatest("fast").ignore(1).run(both(&mut y, &mut z), ..)?;
    assert!(
        report
            .best()
            .unwrap()
            .verification()
            .contains("Not verified: argument 1.")
    );
    assert!(is_tuned(both(&mut longer_y, &mut longer_z).plan(..)?));
    Ok(())
}

/// Drops what is left of each row after whole steps.
#[kernel(group_size = [8])]
pub fn row_sums(
    item: Item<1>,
    x: &Array<f32, 2>,
    more: f32,
    out: &mut Array<f32>,
    #[tune(1, 8)] unroll: usize,
) {
    let [i] = item.index();
    let mut sum = more;
    for k in 0..x.shape()[1] / unroll * unroll {
        sum += x[[i, k]];
    }
    out[i] = sum;
}

fn blank_data(device: &Device) -> Result<()> {
    for (fill, more, start, words) in [
        (0.0, 0.0, 0.0, "argument 2 comes out as nothing but zeros"),
        (0.0, 0.0, 7.0, "argument 2 comes out as nothing but zeros"),
        (0.0, 1.0, 0.0, "the inputs are nothing but zeros"),
        (
            f32::NAN,
            0.0,
            0.0,
            "argument 2 comes out as nothing but NaN",
        ),
    ] {
        let (x, mut out) = (
            Array::full(device, [4, 1007], fill)?,
            Array::full(device, 4, start)?,
        );
        let error = row_sums(&x, more, &mut out)
            .tune(..)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("nothing can be verified") && error.contains(words),
            "{error}"
        );
        assert!(!is_tuned(row_sums(&x, more, &mut out).plan(..)?));
    }
    Ok(())
}

#[kernel(group_size = [side])]
fn copy(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>, #[tune(8, 16)] side: usize) {
    y[item.index()] = x[item.index()];
}

fn zeros_do_for_a_schedule(device: &Device) -> Result<()> {
    let (x, mut y) = (Array::zeros(device, 64)?, Array::zeros(device, 64)?);
    greatest("side").run(copy(&x, &mut y), ..)?;
    assert!(is_tuned(copy(&x, &mut y).plan(33)?));
    Ok(())
}

/// The default leaves out a last step that is not whole.
#[kernel(group_size = [8])]
fn tail(item: Item<1>, out: &mut Array<u32>, #[tune(8, 4, 2)] unroll: usize) {
    let [i] = item.index();
    if unroll < 8 || i < out.len() / 8 * 8 {
        out[i] = i as u32 + 1;
    }
}

fn an_outvoted_default(device: &Device) -> Result<()> {
    let (mut out, tuner) = (Array::zeros(device, 13)?, Tuner::new());
    let error = tuner.run(tail(&mut out), ..).unwrap_err().to_string();
    assert!(
        error.contains("2 configurations, such as [unroll=4], agree"),
        "{error}"
    );
    let report = tuner.unfinished().unwrap();
    assert_eq!((report.trials().len(), report.best()), (3, None));
    assert!(!is_tuned(tail(&mut out).plan(..)?));

    let error = Tuner::new()
        .param("a", 0..3)
        .run_closure(|config| Ok::<_, &str>(config.get("a").unwrap().as_int() == Some(0)));
    assert!(error.unwrap_err().to_string().contains("no winner"));
    Ok(())
}

#[kernel(group_size = [8])]
fn positive(item: Item<1>, x: &Array<i32>, out: &mut Array<i32>, #[tune(0, 1)] lazy: u32) {
    let i = item.index();
    if lazy == 0 || x[i] > 0 {
        out[i] = x[i].max(0);
    }
}

/// On a new array the lazy one looks right, and at its next launch it would not be.
fn a_result_of_zero_is_written(device: &Device) -> Result<()> {
    let (x, mut out) = (
        Array::from_slice(device, 3, &[4, -1, 2])?,
        Array::zeros(device, 3)?,
    );
    assert_eq!(failures(&positive(&x, &mut out).tune(..)?), [None, WRONG]);
    Ok(())
}

#[kernel(group_size = [8])]
fn every(item: Item<1>, out: &mut Array<u32>, #[tune(4, 2, 1)] step: usize) {
    if item.linear() % step == 0 {
        out[item.index()] = 5;
    }
}

fn the_first_to_pass_skips_elements(device: &Device) -> Result<()> {
    let mut out = Array::full(device, 16, 5)?;
    let report = Tuner::new()
        .answer(0, &[5u32; 16])
        .run(every(&mut out), ..)?;
    assert_eq!(failures(&report), [WRONG, WRONG, None]);
    Ok(())
}

fn a_source_writes_its_zeros(device: &Device) -> Result<()> {
    let body = "if (i < 3 / step * step) mask[i] = x[i] > 0; }";
    let cpp = "__global__ void run(int* mask, const int* x) { int i = blockIdx.x;";
    let opencl =
        "__kernel void run(__global int* mask, __global const int* x) { int i = get_global_id(0);";
    let source = source(
        device,
        [&(cpp.to_owned() + body), &(opencl.to_owned() + body), ""],
    );
    let source = source.unwrap().param("step", [1, 2]).group_size([1]);
    let (x, mut mask) = (
        Array::from_slice(device, 3, &[4, 2, -1])?,
        Array::<i32>::zeros(device, 3)?,
    );
    assert_eq!(
        failures(&unsafe { source.bind((&mut mask, &x)) }.tune(3)?),
        [None, WRONG]
    );
    Ok(())
}

#[kernel(group_size = [1, 1])]
fn twice(item: Item<2>, x: &mut Array<u16, 2>) {
    x[item.index()] *= 2;
}

/// Short rows are gathered on the host, and long ones on the device.
fn rows_with_gaps(device: &Device) -> Result<()> {
    for width in [7, 5000] {
        let all = Vec::from_iter(0..4 * width as u16);
        let mut x = Array::from_slice(device, [4, width], &all)?;
        let answer = [1, 2].map(|row| [3, 4, 5].map(|column| 2 * all[row * width + column]));
        let tuner = Tuner::new().answer(0, answer.as_flattened());
        assert_eq!(
            failures(&tuner.run(twice(&mut x.slice_mut([1..3, 3..6])), ..)?),
            [None]
        );
    }
    Ok(())
}

fn strays_and_spoiled_inputs(device: &Device) -> Result<()> {
    let body = "y[i] = 2 * x[i];
        if (i == 0 && fault == 1) x[3] = 0;
        if (i == 0 && fault == 2) y[n + 23] = x[n + 23];
        if (i == 0 && fault == 3) y[-1] += 1;
    }";
    let cpp =
        "__global__ void run(float* y, float* x, int n) { int i = blockIdx.x * 8 + threadIdx.x;";
    let opencl = "__kernel void run(__global float* y, __global float* x, int n) { int i = get_global_id(0);";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;
    @group(0) @binding(1) var<storage, read_write> x: array<f32>;
    @group(0) @binding(2) var<uniform> n: i32;
    @compute @workgroup_size(8) fn run(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] = 2 * x[id.x];
        if id.x == 0 && fault == 1 { x[3] = f32(n); }
    }";
    let faults = if device.info().backend == "wgpu" {
        2
    } else {
        4
    };
    let source = source(
        device,
        [&(cpp.to_owned() + body), &(opencl.to_owned() + body), wgsl],
    );
    let source = source.unwrap().param("fault", 0..faults).group_size([8]);
    // Large arrays are compared on the device.
    for len in [8, 300_000] {
        let (x, mut y) = (
            Array::full(device, len, 1.5f32)?,
            Array::<f32>::zeros(device, len)?,
        );
        let report = unsafe { source.bind((&mut y, &x, len as i32)) }.tune(len)?;
        assert_eq!(failures(&report), [None, WRONG, WRONG, WRONG][..faults]);
        let words = [
            "element 3 changes",
            "up to 24 elements past its end",
            "just before its start",
        ];
        for (trial, words) in (1..faults).zip(words) {
            assert!(message(&report, trial).contains(words), "{report:?}");
        }
        assert_eq!(x.to_vec()?, vec![1.5; len]);
    }
    Ok(())
}

/// One place off is within the tolerance, and a half is not.
fn bfloats_may_round_otherwise(device: &Device) -> Result<()> {
    #[kernel(group_size = [8])]
    fn nearly(item: Item<1>, out: &mut Array<bf16>, #[tune(0, 1, 64)] places: u16) {
        out[item.index()] = bf16::from_bits(bf16::ONE.to_bits() + places);
    }

    let report = nearly(&mut Array::zeros(device, 8)?).tune(..)?;
    assert_eq!(failures(&report), [None, None, WRONG]);
    Ok(())
}

fn the_fields_of_enums_count(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(u8)]
    enum Cell {
        Empty,
        Ill { days: u16, load: f32 } = 7,
    }

    // The first is right. The others have a wrong field, round otherwise, and skip the empty cells.
    #[kernel(group_size = [8])]
    fn infect(item: Item<1>, out: &mut Array<Cell>, #[tune(0, 1, 2, 3)] which: u16) {
        let [i] = item.index();
        let (days, load) = (
            3 + u16::from(which == 1),
            if which == 2 { 1.000001 } else { 1.0 },
        );
        if i % 2 == 1 {
            out[i] = Cell::Ill { days, load };
        } else if which != 3 {
            out[i] = Cell::Empty;
        }
    }

    let mut out = Array::zeros(device, 8)?;
    assert_eq!(
        failures(&infect(&mut out).tune(..)?),
        [None, WRONG, None, WRONG]
    );
    let is_right = |cells: &[Cell]| cells[..2] == [Cell::Empty, Cell::Ill { days: 3, load: 1.0 }];
    let report = Tuner::new().check(0, is_right).run(infect(&mut out), ..)?;
    assert_eq!(failures(&report)[..3], [None, WRONG, WRONG]);
    Ok(())
}
