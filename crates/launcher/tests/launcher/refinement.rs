//! Refinement, under clocks that mislead.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, RwLock};

use wavelaunch_ir::Schedule;
use wavelaunch_tests_fake::Call;

use crate::kernels::{long_loop, moved, scale, sharing};
use crate::rig::{Rig, Seen, over};

pub const ITEMS: usize = 1 << 26;

/// The time of a launch of [`ITEMS`] over that of the best, which has these threads and items a
/// thread. Each doubling or halving costs `slope`.
pub fn valley(seen: &Seen, threads: f64, items: f64, slope: f64) -> f64 {
    let merged = (ITEMS as f64 / seen.all_threads() as f64).log2().round();
    let steps = (f64::from(seen.threads[0]) / threads).log2().abs() + (merged - items.log2()).abs();
    1.0 + slope * steps
}

pub fn refining() -> Rig {
    Rig::refining(scale(1))
}

/// Compiles every rival of `over(&[ITEMS])` now.
pub fn compile_rivals(rig: &Rig) {
    for widen in [1, 2, 4] {
        for count in [1, 2, 4, 8, 16].into_iter().filter(|it| *it >= widen) {
            for specialise in [false, true] {
                let mut schedule = Schedule::plain(&[256]);
                (schedule.items[0], schedule.widen) = (count, widen as u32);
                schedule.specialise = specialise;
                rig.plan(over(&[ITEMS]).schedule(schedule));
            }
        }
    }
}

/// Threads a group and items a thread.
pub fn chosen(rig: &Rig) -> (usize, usize) {
    let plan = rig.plan(over(&[ITEMS]));
    (plan.schedule.group[0], plan.schedule.items[0])
}

/// Numbers from 0 to 1.
pub fn random(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed;
    move || {
        state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[test]
fn it_climbs_to_the_best_runs_each_launch_once_and_then_seldom_times() {
    let rig = refining();
    rig.script(|seen| 1e-3 * valley(seen, 64.0, 16.0, 0.1));
    let launches = rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (64, 16));
    assert_eq!(rig.state.seen.lock().unwrap().len(), launches);
    let events = rig.calls(Call::Event);
    for _ in 0..100 {
        assert_eq!(rig.dispatches(over(&[ITEMS]))[0].threads[0], 64);
    }
    assert!((2..=2 * 100 / 16).contains(&(rig.calls(Call::Event) - events)));
    assert!(
        rig.plan(over(&[ITEMS]))
            .to_string()
            .contains("this was the fastest")
    );
}

#[test]
fn a_clock_that_is_slow_at_first_does_not_unseat_the_best() {
    for slow_launches in (10..120).step_by(7) {
        for gradual in [false, true] {
            let rig = refining();
            let (threads, items) = chosen(&rig);
            let mut launch = 0;
            rig.script(move |seen| {
                launch += 1;
                let left = (1.0 - f64::from(launch) / f64::from(slow_launches)).max(0.0);
                let slowness = 1.0 + 0.3 * if gradual { left } else { left.ceil() };
                1e-3 * slowness * valley(seen, threads as f64, items as f64, 0.04)
            });
            rig.settle(|_| over(&[ITEMS]));
            assert_eq!(chosen(&rig), (threads, items));
        }
    }
}

#[test]
fn noise_and_spikes_seldom_hide_the_best_and_then_by_one_step() {
    const SEARCHES: usize = 300;
    let mut misses = Vec::new();
    for seed in 0..SEARCHES {
        let (threads, items) = [(256, 4), (128, 4), (512, 8)][seed % 3];
        let time = move |seen: &Seen| valley(seen, threads as f64, items as f64, 0.05);
        let (rig, mut random) = (refining(), random(seed as u64));
        rig.script(move |seen| {
            // The sum of three even spreads is near normal; its deviation here is 5%.
            let noise = 1.0 + 0.1 * (random() + random() + random() - 1.5);
            let spike = if random() < 0.03 { 10.0 } else { 1.0 };
            1e-3 * noise * spike * time(seen)
        });
        // How many compiles run at once depends on the cores, and would decide which rival goes
        // first and so gets what noise.
        compile_rivals(&rig);
        let compiles = rig.compiles();
        rig.settle(|_| over(&[ITEMS]));
        assert_eq!(rig.compiles(), compiles, "seed {seed} is not repeatable");
        if chosen(&rig) != (threads, items) {
            let settled = rig.dispatches(over(&[ITEMS]))[0];
            assert!(time(&settled) < 1.06, "seed {seed}: {settled:?}");
            misses.push(seed);
        }
    }
    println!("{} of {SEARCHES} searches missed", misses.len());
    assert!(misses.len() <= SEARCHES / 100, "seeds {misses:?}");
}

#[test]
fn work_that_alternates_or_changes_size_is_compared_like_with_like() {
    let rig = refining();
    let mut heavy = false;
    rig.script(move |seen| {
        heavy = !heavy;
        (if heavy { 3e-3 } else { 1e-3 }) * valley(seen, 128.0, 4.0, 0.06)
    });
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (128, 4));

    let rig = refining();
    let size = |launch: usize| ITEMS - launch % 7 * (ITEMS / 32);
    let mut launch = 0;
    rig.script(move |seen| {
        launch += 1;
        1e-11 * size(launch - 1) as f64 * valley(seen, 512.0, 4.0, 0.04)
    });
    rig.settle(|launch| over(&[size(launch)]));
    assert_eq!(chosen(&rig), (512, 4));
}

#[test]
fn clear_losers_run_once_and_cost_little() {
    let rig = refining();
    let (threads, items) = chosen(&rig);
    let time = move |seen: &Seen| valley(seen, threads as f64, items as f64, 1.0);
    rig.script(move |seen| 1e-3 * time(seen));
    let launches = rig.settle(|_| over(&[ITEMS])) as f64;
    let seen = rig.state.seen.lock().unwrap();
    for loser in seen.iter().filter(|seen| time(seen) > 1.0) {
        assert_eq!(seen.iter().filter(|other| *other == loser).count(), 1);
    }
    assert!(seen.iter().map(time).sum::<f64>() < 1.02 * launches + 6.5);
}

#[test]
fn launches_wait_for_neither_a_compile_nor_a_timer() {
    let rig = refining();
    rig.script(|seen| 1e-3 * valley(seen, 256.0, 8.0, 0.1));
    let gate = Arc::new(RwLock::new(()));
    let closed = gate.write().unwrap();
    let (inner, caller) = (gate.clone(), std::thread::current().id());
    *rig.state.on_compile.lock().unwrap() = Some(Arc::new(move |number| {
        if number > 0 {
            assert_ne!(std::thread::current().id(), caller);
            drop(inner.read());
        }
        Ok(())
    }));
    for launch in 0..2000 {
        rig.state.stalled.store(launch > 1000, SeqCst);
        rig.launch(over(&[ITEMS])).unwrap();
    }
    assert!(!rig.plan(over(&[ITEMS])).settled);
    rig.state.stalled.store(false, SeqCst);
    drop(closed);
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (256, 8));
}

#[test]
fn what_must_not_change_is_never_timed() {
    let range = over(&[ITEMS]);
    let rigs = [
        (Rig::new(scale(1)), range),
        (refining(), range.group(&[64])),
        (Rig::refining(sharing(1, 4)), range),
    ];
    for (rig, launch) in rigs {
        rig.script(|_| 1e-3);
        (0..200).for_each(|_| rig.launch(launch).unwrap());
        assert_eq!((rig.calls(Call::Event), rig.compiles()), (0, 1));
    }
}

#[test]
fn a_clock_that_never_moves_leaves_the_models_choice() {
    let rig = refining();
    let first = chosen(&rig);
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!((chosen(&rig), rig.compiles()), (first, 1));
}

#[test]
fn every_rank_and_kind_of_kernel_settles_on_a_launch_that_covers_its_range() {
    let kernels: [(_, &[usize]); 7] = [
        (long_loop(), &[100]),
        (long_loop(), &[1 << 22]),
        (scale(2), &[1 << 24, 3]),
        (moved(&[1, 0], &[0, 1], 1.0), &[3000, 3000]),
        (scale(3), &[300, 1, 3001]),
        (scale(4), &[100_000, 2, 3, 2]),
        (scale(6), &[9, 10, 11, 12, 13, 14]),
    ];
    for (seed, (kernel, range)) in (0..).zip(kernels) {
        let rig = Rig::refining(kernel);
        // Arbitrary times send the search all over the place.
        rig.script(move |seen| {
            let shape = (seen.threads.iter().chain(&seen.groups))
                .fold(seed, |all: u64, &n| all.wrapping_mul(31) + u64::from(n));
            1e-3 * (1.0 + random(shape)())
        });
        rig.settle(|_| over(range));
        let plan = rig.plan(over(range));
        for (axis, extent) in range.iter().enumerate() {
            let step = plan.schedule.group[axis] * plan.schedule.items[axis];
            assert_eq!(plan.group_count[axis], extent.div_ceil(step), "{plan}");
        }
    }
}
