//! Refinement of heavy kernels, and of work that changes after it has settled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use wavelaunch_launcher::cache::Cache;
use wavelaunch_launcher::{Tuning, wait_for_background};
use wavelaunch_tests_fake::Call;

use crate::kernels::scale;
use crate::refinement::{ITEMS, chosen, random, refining, valley};
use crate::rig::{Rig, h100, over};

/// Before the change and after it: the best threads and items, and the time that they take.
const WORK: [((usize, usize), f64); 2] = [((64, 8), 0.4e-3), ((512, 2), 1e-3)];

/// Scripts [`WORK`] with noise of 1%, and gives the switch.
fn changing(rig: &Rig, seed: u64) -> Arc<AtomicBool> {
    let (has_changed, mut random) = (Arc::new(AtomicBool::new(false)), random(seed));
    let switch = has_changed.clone();
    rig.script(move |seen| {
        let ((threads, items), seconds) = WORK[usize::from(has_changed.load(SeqCst))];
        let noise = 1.0 + 0.02 * (random() + random() + random() - 1.5);
        seconds * noise * valley(seen, threads as f64, items as f64, 0.1)
    });
    switch
}

/// A program that waits for the device after each `batch` of launches, while compiles go on.
fn run(rig: &Rig, batch: usize, batches: usize) {
    for _ in 0..batches {
        rig.state.hold_the_device();
        (0..batch).for_each(|_| rig.launch(over(&[ITEMS])).unwrap());
        wait_for_background();
    }
}

fn is_settled(rig: &Rig) -> bool {
    rig.plan(over(&[ITEMS])).settled
}

/// How often the choice is reopened in that many launches, with `each` called before every ten.
fn reopenings(rig: &Rig, launches: usize, mut each: impl FnMut(usize)) -> usize {
    let (mut count, mut was_settled) = (0, is_settled(rig));
    for launch in (0..launches).step_by(10) {
        each(launch);
        run(rig, 1, 10);
        count += usize::from(was_settled && !is_settled(rig));
        was_settled = is_settled(rig);
    }
    count
}

#[test]
fn a_heavy_kernel_settles_in_a_few_dozen_launches() {
    let mut counts = Vec::new();
    for seed in 0..20 {
        let rig = refining();
        changing(&rig, seed).store(true, SeqCst);
        counts.push(rig.settle(|_| over(&[ITEMS])));
        assert_eq!(chosen(&rig), WORK[1].0, "seed {seed}");
    }
    counts.sort_unstable();
    assert!(counts[15] <= 48 && counts[19] <= 96, "{counts:?}");
}

#[test]
fn a_program_that_queues_hundreds_settles_in_a_few_batches() {
    let rig = refining();
    changing(&rig, 0).store(true, SeqCst);
    run(&rig, 300, 12);
    assert_eq!((is_settled(&rig), chosen(&rig)), (true, WORK[1].0));
}

#[test]
fn a_rival_that_is_far_slower_runs_once_even_on_a_noisy_device() {
    for (seconds, noise) in [(5e-3, 0.0), (5e-3, 0.3), (1e-4, 0.0)] {
        let (rig, mut random) = (refining(), random(1));
        let best = chosen(&rig).0 as u32;
        rig.script(move |seen| {
            let slowness = if seen.threads[0] == best { 1.0 } else { 50.0 };
            seconds * slowness * (1.0 + noise * random()) * valley(seen, 256.0, 4.0, 0.5)
        });
        rig.settle(|_| over(&[ITEMS]));
        let seen = rig.state.seen.lock().unwrap();
        assert_eq!(seen.iter().filter(|it| it.threads[0] != best).count(), 2);
    }
}

#[test]
fn changed_work_settles_on_its_own_best() {
    for (batch, batches) in [(1, 400), (100, 25)] {
        let rig = refining();
        let switch = changing(&rig, 1);
        rig.settle(|_| over(&[ITEMS]));
        assert_eq!((reopenings(&rig, 500, drop), chosen(&rig)), (0, WORK[0].0));
        switch.store(true, SeqCst);
        run(&rig, batch, batches);
        assert_eq!((is_settled(&rig), chosen(&rig)), (true, WORK[1].0));
        // The first launch that was kept for its repeats has the earlier choice.
        for _ in 0..40 {
            assert_eq!(rig.dispatches(over(&[ITEMS]))[0].threads[0], 512);
        }
    }
}

#[test]
fn a_saved_choice_is_reopened_too_and_saved_again() {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        Rig::on(
            h100(),
            scale(1),
            Tuning::Refine,
            Some(Cache::at(folder.path())),
        )
    };
    let rig = open();
    changing(&rig, 2);
    rig.settle(|_| over(&[ITEMS]));
    let rig = open();
    let switch = changing(&rig, 3);
    assert_eq!((reopenings(&rig, 500, drop), chosen(&rig)), (0, WORK[0].0));
    switch.store(true, SeqCst);
    assert_eq!(reopenings(&rig, 500, drop), 1);
    assert_eq!(chosen(&open()), WORK[1].0);
}

#[test]
fn a_reopened_search_keeps_an_incumbent_that_no_slope_leads_to() {
    let rig = refining();
    changing(&rig, 4);
    rig.settle(|_| over(&[ITEMS]));
    let incumbent = rig.dispatches(over(&[ITEMS]))[0];
    rig.script(move |seen| if *seen == incumbent { 2e-3 } else { 3e-3 });
    assert_eq!((reopenings(&rig, 500, drop), chosen(&rig)), (1, WORK[0].0));
}

#[test]
fn work_that_flips_back_and_forth_is_soon_left_alone() {
    let rig = refining();
    let switch = changing(&rig, 5);
    let flip = |launch| switch.store(launch / 1000 % 2 == 1, SeqCst);
    assert!((1..=6).contains(&reopenings(&rig, 16_000, flip)));
    assert_eq!(reopenings(&rig, 10_000, flip), 0);
}

#[test]
fn a_shared_device_causes_no_thrashing_and_few_events() {
    let rig = refining();
    changing(&rig, 6).store(true, SeqCst);
    rig.settle(|_| over(&[ITEMS]));
    // Another program takes its share of most launches.
    let mut random = random(7);
    rig.script(move |seen| 1e-3 * (1.0 + random()) * valley(seen, 512.0, 2.0, 0.1));
    assert!(reopenings(&rig, 20_000, drop) <= 3);
    let events = rig.calls(Call::Event);
    assert_eq!(reopenings(&rig, 5000, drop), 0);
    assert!(rig.calls(Call::Event) - events < 2 * 5000 / 4);
}
