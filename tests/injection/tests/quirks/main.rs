//! The library on drivers that misbehave as others' are reported to. Each is wgpu behind a fake.

mod quirk;

use std::process::ExitCode;
use std::time::Instant;

use libtest_mimic::{Arguments, Completion, Trial};
use wavelaunch::Result;
use wavelaunch::prelude::*;
use wavelaunch_tests_harness::is_required;

use quirk::Quirk;

const QUIRKS: [Quirk; 4] = [
    Quirk::TimesOfZero,
    Quirk::TimesInOtherUnits,
    Quirk::EarlyEvents,
    Quirk::ThreadsOutOfLane,
];

/// Gives the same for any `waste`, which no compiler can tell.
#[kernel(group_size = [64])]
fn churn(item: Item<1>, rounds: u32, out: &mut Array<u32>, #[tune(30, 1, 20)] waste: u32) {
    let mut x = item.linear() as u32;
    for k in 0..rounds * waste {
        x = (x ^ (x >> 7)) * 0x9e37_79b1 + k;
    }
    out[item.index()] = 1 + u32::from(x == 0x1234_5678);
}

fn times_are_true(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 64)?;
    let mut launch = churn(100_000, &mut out);
    // The first compiles, and checks the timer.
    device.time(|| launch.launch(64))?;
    let mut share = |_| {
        let began = Instant::now();
        let time = device.time(|| launch.launch(64))?;
        Ok(time.div_duration_f64(began.elapsed()))
    };
    let shares = (0..3).map(&mut share).collect::<Result<Vec<f64>>>()?;
    assert!(
        shares.iter().any(|share| *share > 0.5),
        "{shares:?} of the host's time"
    );

    let report = Tuner::new().run(churn(20_000, &mut out), 64)?;
    assert_eq!(report.best().unwrap().param("waste"), Some(&1.into()));
    Ok(())
}

fn collectives_are_right(device: &Device) -> Result<()> {
    #[kernel]
    fn places(item: GroupItem<1>, out: &mut Array<u32>) {
        let [me] = item.local();
        out[item.index()] = item.group_prefix_sum(me as u32) + 10_000 * item.group_max(me as u32);
    }

    let mut out = Array::zeros(device, 64)?;
    places(&mut out).group_size(64).launch(64)?;
    let want: Vec<u32> = (0..64).map(|me| (0..me).sum::<u32>() + 630_000).collect();
    assert_eq!(out.to_vec()?, want);
    Ok(())
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("WAVELAUNCH_CACHE", "off") };
    wavelaunch_core::testing::replace_backend("wgpu", || {
        let real = wavelaunch_wgpu::probe()?.remove(0);
        Ok(QUIRKS.map(|quirk| quirk.on(real.clone())).into())
    });
    let trials = QUIRKS.into_iter().enumerate().map(|(index, quirk)| {
        Trial::ignorable_test(format!("{quirk:?}"), move || {
            match (Device::open(&format!("wgpu:{index}")), quirk) {
                (Err(why), _) if !is_required("wgpu") => return Ok(Completion::ignored_with(why)),
                (device, Quirk::ThreadsOutOfLane) => collectives_are_right(&device?)?,
                (device, _) => times_are_true(&device?)?,
            }
            Ok(Completion::Completed)
        })
    });
    // They share one real device, and would wait for each other's work.
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
