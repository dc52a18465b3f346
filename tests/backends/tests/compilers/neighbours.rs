//! What an H100 is given for `wrapped`, `clamped`, signed steps and subgroups, beside the forms that
//! they replace.

use std::ffi::OsString;

use wavelaunch::prelude::*;
use wavelaunch::{Launch, Result};
use wavelaunch_core::testing::schedule_of;
use wavelaunch_cuda::Nvrtc;

use crate::machine_code::disassemble;

const N: usize = 4096;

/// Kernels that sum what `$read` gives for `a` and `b` up to `R` from 0.
macro_rules! stencils {
    ($($name:ident = |$x:ident, $i:ident, $j:ident, $a:ident, $b:ident| $read:expr;)*) => {$(
        #[kernel]
        fn $name<const R: isize>(item: Item<2>, $x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
            let ([$i, $j], mut sum) = (item.index(), 0.0);
            for $a in -R..=R {
                for $b in -R..=R {
                    sum += $read;
                }
            }
            y[[$i, $j]] = sum;
        }
    )*};
}

stencils! {
    wrapped = |x, i, j, a, b| x.wrapped([i, j], [a, b]);
    with_remainders = |x, i, j, a, b| {
        let [h, w] = x.shape();
        x[[((i + h) as isize + a) as usize % h, ((j + w) as isize + b) as usize % w]]
    };
    clamped = |x, i, j, a, b| x.clamped([i, j], [a, b]);
    with_limits = |x, i, j, a, b| {
        let [h, w] = x.shape();
        x[[((i as isize + a).max(0) as usize).min(h - 1), ((j as isize + b).max(0) as usize).min(w - 1)]]
    };
    stepped = |x, i, j, a, b| x[[i.wrapping_add_signed(a), j.wrapping_add_signed(b)]];
    with_sums = |x, i, j, a, b| x[[i + (a + R) as usize - R as usize, j + (b + R) as usize - R as usize]];
}

#[kernel]
fn wrapped_cross(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let at = item.index();
    y[at] = x.wrapped(at, [-1, 0])
        + x.wrapped(at, [1, 0])
        + x.wrapped(at, [0, -1])
        + x.wrapped(at, [0, 1]);
}

#[kernel]
fn cross_with_remainders(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), x.shape());
    y[[i, j]] = x[[(i + h - 1) % h, j]]
        + x[[(i + 1) % h, j]]
        + x[[i, (j + w - 1) % w]]
        + x[[i, (j + 1) % w]];
}

#[kernel]
fn cross_with_selects(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), x.shape());
    let (up, down) = (
        if i == 0 { h - 1 } else { i - 1 },
        if i + 1 == h { 0 } else { i + 1 },
    );
    let (left, right) = (
        if j == 0 { w - 1 } else { j - 1 },
        if j + 1 == w { 0 } else { j + 1 },
    );
    y[[i, j]] = x[[up, j]] + x[[down, j]] + x[[i, left]] + x[[i, right]];
}

#[kernel]
fn clamped_cross(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let at = item.index();
    y[at] = x.clamped(at, [-1, 0])
        + x.clamped(at, [1, 0])
        + x.clamped(at, [0, -1])
        + x.clamped(at, [0, 1]);
}

#[kernel]
fn cross_with_limits(item: Item<2>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
    let ([i, j], [h, w]) = (item.index(), x.shape());
    y[[i, j]] = x[[i.saturating_sub(1), j]]
        + x[[(i + 1).min(h - 1), j]]
        + x[[i, j.saturating_sub(1)]]
        + x[[i, (j + 1).min(w - 1)]];
}

/// The lines of machine code that hold `word`.
fn count(code: &str, word: &str) -> usize {
    code.lines().filter(|line| line.contains(word)).count()
}

pub fn cost_no_more_than_by_hand(nvrtc: &Nvrtc, nvdisasm: &OsString) {
    let device = Device::open("cuda:0").unwrap();
    let square = || Array::zeros(&device, [N, N]).unwrap();
    let (x, mut y) = (square(), square());
    let study = |mut launch: Launch<'_, 2>, margin: usize| {
        let range = || [margin..N - margin, margin..N - margin];
        let (plan, source) = (
            launch.plan(range()).unwrap(),
            launch.source(range()).unwrap(),
        );
        let code = disassemble(nvrtc, nvdisasm, &source, "sm_90");
        assert!(plan.to_string().contains("No check can fail"), "{plan}");
        let instructions = count(&code, " ;") - count(&code, "NOP");
        (instructions, schedule_of(&plan), code)
    };
    macro_rules! compare {
        ($($ours:expr, $by_hand:expr, $margin:expr;)*) => {$(
            let (ours, schedule, code) = study($ours(&x, &mut y), $margin);
            let (by_hand, its_schedule, _) = study($by_hand(&x, &mut y), $margin);
            let name = stringify!($ours);
            println!("{name}: {ours} instructions; {}: {by_hand}", stringify!($by_hand));
            assert_eq!(schedule, its_schedule, "`{name}`");
            assert!(ours <= by_hand, "`{name}` has {ours} instructions, not {by_hand}");
            assert_eq!(count(&code, "MUFU.RCP"), 0, "`{name}` divides");
        )*};
    }
    compare! {
        wrapped_cross, cross_with_remainders, 0;
        clamped_cross, cross_with_limits, 0;
        wrapped::<1>, with_remainders::<1>, 0;
        wrapped::<2>, with_remainders::<2>, 0;
        wrapped_cross, cross_with_selects, 0;
        clamped::<1>, with_limits::<1>, 0;
        clamped::<2>, with_limits::<2>, 0;
        stepped::<2>, with_sums::<2>, 2;
    }
}

#[kernel]
fn in_subgroups<const SIZE: usize>(item: GroupItem<1>, x: &mut Array<u32>) {
    let own = item.subgroup_sum::<SIZE>(x[item.index()]);
    let other = item.subgroup_shuffle::<SIZE>(own, own as usize % SIZE);
    x[item.index()] = item.subgroup_ballot::<SIZE>(other > 7).count_ones();
}

pub fn subgroups_shuffle(nvrtc: &Nvrtc, nvdisasm: &OsString) {
    let mut x = Array::zeros(&Device::open("cuda:0").unwrap(), N).unwrap();
    let counts = |source: Result<String>| {
        let code = disassemble(nvrtc, nvdisasm, &source.unwrap(), "sm_90");
        ["SHFL.BFLY", "SHFL.IDX", "VOTE", "BAR."].map(|word| count(&code, word))
    };
    assert_eq!(counts(in_subgroups::<8>(&mut x).source(N)), [3, 1, 1, 0]);
    assert_eq!(counts(in_subgroups::<32>(&mut x).source(N)), [5, 1, 1, 0]);
    assert_eq!(counts(in_subgroups::<64>(&mut x).source(N)), [15, 0, 0, 6]);
}
