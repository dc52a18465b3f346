//! Searches on a device whose times, failures and memory follow a script; and source kernels through
//! NVRTC and hiprtc, which need no GPU.

// The scripted device runs no source.
#![allow(clippy::undocumented_unsafe_blocks)]

mod device;

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::{Arc, Barrier};
use std::{env, thread};

use libtest_mimic::{Arguments, Completion, Trial as Test};
use wavelaunch::prelude::*;
use wavelaunch::strategy::{History, Rng, Strategy};
use wavelaunch::{ErrorKind, FailureKind, Report, Result, Trial};
use wavelaunch_backend::Language;
use wavelaunch_core::testing::replace_backend;
use wavelaunch_cuda::Nvrtc;
use wavelaunch_hip::Hiprtc;
use wavelaunch_tests_harness::is_required;

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { env::set_var("WAVELAUNCH_CACHE", "off") };
    replace_backend("opencl", || device::hardware(Language::OpenCl, None));
    replace_backend("cuda", || {
        device::hardware(
            Language::Cuda,
            Some(Arc::new(Nvrtc::load()?).toolchain("sm_90")?),
        )
    });
    replace_backend("hip", || {
        device::hardware(
            Language::Hip,
            Some(Arc::new(Hiprtc::load()?).toolchain("gfx90a")),
        )
    });
    macro_rules! tests {
        ($($name:ident),*) => { vec![$(Test::test(stringify!($name), || Ok($name()?))),*] };
    }
    let mut tests = tests![
        every_strategy_keeps_its_budget,
        a_failure_never_wins,
        a_crash_keeps_finished_trials,
        scratch_that_does_not_fit,
        many_sizes_and_threads_share_one_compile,
        a_strategy_of_ones_own,
        a_warm_start_finds_the_best_at_once,
        several_objectives_give_a_front,
        closures,
        the_default_may_follow_many_that_do_not_compile,
        a_tuners_restriction_stays_with_its_winner,
        with_no_room_to_verify_a_launch_is_untuned
    ];
    for (backend, compiler) in [("cuda", "nvrtc"), ("hip", "hiprtc")] {
        tests.push(Test::ignorable_test(
            format!("{compiler}_compiles_users_source"),
            move || match Device::open(backend) {
                Err(why) if !is_required(compiler) => Ok(Completion::ignored_with(why)),
                device => Ok(compiles(&device?, backend).map(|()| Completion::Completed)?),
            },
        ));
    }
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn script(name: &str) -> Source {
    Source::opencl("", name).group_size([1])
}

/// The script writes nothing. Its output is therefore ignored, and its other array left to verify.
fn tuner() -> Tuner {
    Tuner::new().ignore(0)
}

fn run(tuner: &Tuner, source: &Source) -> Result<Report> {
    let device = Device::open("opencl")?;
    let (mut out, mut other) = (
        Array::<u32>::zeros(&device, 1)?,
        Array::full(&device, 1, 1)?,
    );
    tuner.run(unsafe { source.bind((&mut out, &mut other)) }, 1)
}

fn int(trial: &Trial, name: &str) -> i64 {
    trial.param(name).unwrap().as_int().unwrap()
}

fn xs(report: &Report) -> Vec<i64> {
    report
        .trials()
        .iter()
        .map(|trial| int(trial, "x"))
        .collect()
}

fn every_strategy_keeps_its_budget() -> Result<()> {
    let wide = script("k").param("x", 1..=40).param("y", [1]);
    let narrow = script("k")
        .param("x", 1..=64)
        .param("y", 1..=64)
        .require("x * y == 64");
    let single = script("k").param("x", [8]).param("y", [8]);
    for name in wavelaunch_search::strategies::names() {
        for (source, size) in [(&wide, 40), (&narrow, 7), (&single, 1)] {
            for budget in [1, 2, 10] {
                let tuner = tuner().strategy(name).max_trials(budget).seed(3);
                let report = run(&tuner, source)?;
                assert_eq!(xs(&report), xs(&run(&tuner, source)?), "{name}");
                assert_eq!(report.trials().len(), budget.min(size), "{name}");
                assert_eq!(
                    HashSet::<i64>::from_iter(xs(&report)).len(),
                    budget.min(size)
                );
                assert!(
                    size == 40
                        || report
                            .trials()
                            .iter()
                            .all(|trial| int(trial, "x") * int(trial, "y") == 64)
                );
                assert_eq!(
                    report.best().map(|best| int(best, "x")),
                    xs(&report).into_iter().min()
                );
            }
        }
    }
    Ok(())
}

fn a_failure_never_wins() -> Result<()> {
    // The fastest three of ten do not compile, the default among them.
    let source = script("k")
        .param("x", 1..=10)
        .param("broken", [1, 0])
        .require("broken == (x <= 3)");
    let report = run(
        &tuner()
            .metric("rate", |trial| 1.0 / trial.seconds())
            .maximize("rate"),
        &source,
    )?;
    let failed = report.trials().iter().filter_map(Trial::failure);
    assert!(
        failed
            .map(|failure| failure.kind)
            .eq([FailureKind::DidNotCompile; 3])
    );
    let best = report.best().unwrap();
    assert_eq!(
        (report.trials().len(), int(best, "x"), best.metric("rate")),
        (10, 4, Some(250_000.0))
    );
    Ok(())
}

fn the_default_may_follow_many_that_do_not_compile() -> Result<()> {
    let source = |broken: i32| {
        let source = script("k").param("x", 1..=300).param("broken", [1, 0]);
        source.require(&format!("broken == (x <= {broken})"))
    };
    let tuner = tuner().strategy("random").max_trials(20);
    assert!(run(&tuner, &source(30))?.best().is_some());
    let error = run(&tuner, &source(300)).unwrap_err().to_string();
    assert!(
        error.contains("first 256") && error.contains("broken"),
        "{error}"
    );
    Ok(())
}

fn a_crash_keeps_finished_trials() -> Result<()> {
    let source = script("k")
        .param("x", 1..=5)
        .param("crash", [0, 1])
        .require("crash == (x == 4)");
    let tuner = tuner();
    let error = run(&tuner, &source).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Driver && error.to_string().contains("x=4, crash=1"),
        "{error}"
    );
    let report = tuner.unfinished().unwrap();
    assert_eq!((xs(&report), report.is_finished()), (vec![1, 2, 3], false));
    Ok(())
}

#[kernel]
fn increment(item: Item<1>, x: &mut Array<u8>, #[tune(1, 2)] _unused: u8) {
    x[item.index()] += 1;
}

fn scratch_that_does_not_fit() -> Result<()> {
    let mut x = Array::zeros(&Device::open("opencl")?, 3 << 20)?;
    let error = increment(&mut x).tune(4).unwrap_err();
    assert!(
        error.kind() == ErrorKind::OutOfMemory && error.to_string().contains("scratch copies"),
        "{error}"
    );
    increment(&mut x).launch(4)?;
    assert_eq!(x.to_vec()?[..5], [1, 1, 1, 1, 0]);
    Ok(())
}

#[kernel]
fn add_one(item: Item<1>, x: &mut Array<u8>, #[tune(false, true)] subtracts: bool) {
    let i = item.index();
    x[i] = if subtracts {
        x[i].wrapping_sub(255)
    } else {
        x[i] + 1
    };
}

fn with_no_room_to_verify_a_launch_is_untuned() -> Result<()> {
    let device = Device::open("opencl")?;
    let tuner = Tuner::new().require("subtracts");
    tuner.run(add_one(&mut Array::zeros(&device, 8)?).group_size(4), 4)?;
    for (len, tuned) in [(16, true), (3 << 20, false)] {
        let mut x = Array::zeros(&device, len)?;
        add_one(&mut x).launch(4)?;
        assert_eq!(x.to_vec()?[..5], [1, 1, 1, 1, 0]);
        assert_eq!(is_tuned(add_one(&mut x).plan(4)?), tuned);
    }
    Ok(())
}

fn is_tuned(plan: impl ToString) -> bool {
    plan.to_string().contains("This is tuned")
}

fn a_tuners_restriction_stays_with_its_winner() -> Result<()> {
    let source = script("k").param("x", [2, 1]);
    let input = Array::<u32>::zeros(&Device::open("opencl")?, 1)?;
    let tuner = Tuner::new().require("x == 2 or ProblemSize[0] <= 100");
    tuner.run(unsafe { source.bind((&input,)) }, 64)?;
    let serves =
        |source: &Source, len: usize| unsafe { source.bind((&input,)) }.plan(len).map(is_tuned);
    assert!(serves(&source, 100)? && !serves(&source, 101)?);
    // Without that parameter, what would run is not what was verified.
    assert!(!serves(&script("k"), 64)?);
    Ok(())
}

fn many_sizes_and_threads_share_one_compile() -> Result<()> {
    let (source, device) = (
        Source::opencl("block_size_x", "shared"),
        Device::open("opencl")?,
    );
    let launches = |first: usize| {
        let mut out = Array::<u32>::zeros(&device, 1)?;
        (first..100_000)
            .step_by(800)
            .try_for_each(|size| unsafe { source.bind(&mut out) }.launch(size))
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|n| scope.spawn(move || launches(1000 + 100 * n)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(
        device::COMPILED
            .lock()
            .unwrap()
            .iter()
            .filter(|name| *name == "shared")
            .count(),
        1
    );
    Ok(())
}

fn a_strategy_of_ones_own() -> Result<()> {
    struct Backwards;

    impl Strategy for Backwards {
        fn ask(&mut self, history: &History, _: &mut Rng) -> Option<usize> {
            (0..history.space().size()).rfind(|&index| history.is_free(index))
        }
    }

    let tuner = tuner().strategy_with(|| Backwards).max_trials(3);
    // The default comes first, as the reference.
    assert_eq!(xs(&run(&tuner, &script("k").param("x", 1..=9))?), [1, 9, 8]);
    Ok(())
}

fn a_warm_start_finds_the_best_at_once() -> Result<()> {
    let source = script("k").param("x", (1..=300).map(|n| n * 77 % 307));
    let other = run(&tuner().strategy("brute_force"), &source)?;
    let other = Report::from_json(&other.to_json())?;
    let report = run(&tuner().warm_start(&other).max_trials(2), &source)?;
    assert_eq!((other.trials().len(), xs(&report)), (300, vec![77, 1]));
    Ok(())
}

fn several_objectives_give_a_front() -> Result<()> {
    let tuner = tuner().metric("gap", |trial| (int(trial, "x") - 3).abs() as f64);
    let report = run(
        &tuner.minimize("seconds").minimize("gap"),
        &script("k").param("x", 1..=6),
    )?;
    assert!(
        report
            .pareto_front()
            .into_iter()
            .map(|trial| int(trial, "x"))
            .eq(1..=3)
    );
    Ok(())
}

fn closures() -> Result<()> {
    let tuner = Tuner::new()
        .param("x", 1..=5)
        .require("x != 5")
        .metric("value", |trial| int(trial, "x") as f64);
    let report =
        tuner
            .maximize("value")
            .run_closure(|config| match config.get("x").unwrap().as_int() {
                Some(3) => Ok("another result"),
                Some(4) => Err("refused"),
                _ => Ok("result"),
            })?;
    let kinds = report
        .trials()
        .iter()
        .map(|trial| Some(trial.failure()?.kind));
    assert!(kinds.eq([
        None,
        None,
        Some(FailureKind::WrongResult),
        Some(FailureKind::DidNotLaunch)
    ]));
    assert_eq!(int(report.best().unwrap(), "x"), 2);
    Ok(())
}

fn compiles(device: &Device, backend: &str) -> Result<()> {
    let new = |text: &str, name: &str| match backend {
        "cuda" => Source::cuda(text, name),
        _ => Source::hip(text, name),
    };
    let mut x = Array::<f32>::zeros(device, 4)?;
    let side = if backend == "cuda" { 4 } else { 8 };
    let source = new(
        include_str!("../reverse.cu"),
        "demo::reverse<real, block_size_x>",
    )
    .options(["-DBIAS=1"]);
    let source = source
        .param("real", ["float"])
        .param("loop_unroll_factor_k", [0, 2])
        .group_size([side]);
    let report = (Tuner::new().no_verify()).run(unsafe { source.bind(&mut x) }, 4)?;
    assert!(
        report
            .trials()
            .iter()
            .all(|trial| trial.failure().is_none()),
        "{report:?}"
    );
    assert!(
        device::COMPILED
            .lock()
            .unwrap()
            .contains(&format!("_ZN4demo7reverseIfLi{side}EEEvPT_"))
    );

    let error = unsafe { source.bind((&mut x, 1.0)) }
        .launch(4)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("does not take the 2 arguments that were bound, of 8, 8 bytes"),
        "{error}"
    );
    let plain = "extern \"C\" __global__ void k(const float* __restrict__ x, bool on) {\n    int y = value;\n}";
    unsafe { new(plain, "k").param("value", [1]).bind((&x, true)) }.launch(4)?;
    let error = unsafe { new(plain, "k").bind((&x, true)) }
        .launch(4)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("k.cu(2)") || error.contains("k.hip:2:"),
        "{error}"
    );
    if backend == "cuda" {
        // A texture needs all of NVRTC's declarations, and so many compiles at once need its copies.
        let text =
            "__global__ void many(float* x) { *x = tex1Dfetch<float>(cudaTextureObject_t(n), 0); }";
        let (source, start) = (new(text, "many").param("n", 0..16), Barrier::new(16));
        thread::scope(|scope| {
            for n in 0..16 {
                let (source, start, x) = (&source, &start, &x);
                scope.spawn(move || {
                    start.wait();
                    unsafe { source.bind((x,)) }.set("n", n).launch(1).unwrap();
                });
            }
        });
        assert_eq!(
            device::COMPILED
                .lock()
                .unwrap()
                .iter()
                .filter(|name| *name == "_Z4manyPf")
                .count(),
            16
        );
    }
    Ok(())
}
