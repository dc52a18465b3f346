//! Refinement, the search, the cache and plans all see the same schedules.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::{Kernel, Schedule};
use wavelaunch_launcher::Tuning;
use wavelaunch_launcher::cache::Cache;

use crate::kernels::{long_loop, moved, scale, sharing};
use crate::refinement::random;
use crate::rig::{Launch, Rig, Seen, compiling_each_group_size, h100, over};

fn transpose() -> Kernel {
    moved(&[1, 0], &[0, 1], 1.0)
}

/// Every schedule that a search of the launch would try, as it would find it again from a file.
fn searched(rig: &Rig, launch: Launch, extents: &[usize]) -> Vec<Schedule> {
    let space = rig.request(launch, |request| rig.planner.schedules(request));
    let space = space.unwrap().unwrap();
    let names: Vec<String> = space.parameters().map(|(name, _)| name).collect();
    let schedules = space.rows().map(|row| {
        let values: Vec<usize> = row.collect();
        let value = |name: &str| Some(values[names.iter().position(|own| own == name)?]);
        rig.planner
            .named_schedule(&Default::default(), extents, value)
            .unwrap()
    });
    schedules.collect()
}

#[test]
fn a_search_reaches_every_launch_that_refinement_makes() {
    // Where each group size is a compile, a kernel's third range takes the group of a rounder one.
    let open = |kernel: &Kernel, is_rounded: bool, tuning| {
        let fake = if is_rounded {
            compiling_each_group_size()
        } else {
            h100()
        };
        let rig = Rig::on(fake, kernel.clone(), tuning, None);
        (1..=2).for_each(|side| drop(rig.plan(over(&vec![side; kernel.rank]))));
        rig
    };
    let cases: [(Kernel, &[usize], bool); 7] = [
        (scale(1), &[30_000_001], false),
        (long_loop(), &[100], false),
        (transpose(), &[4099, 3001], false),
        (transpose(), &[37, 1_000_003], false),
        (scale(2), &[3_000_001, 37], false),
        (scale(3), &[40_001, 3, 37], false),
        (scale(2), &[100_003, 45], true),
    ];
    for (kernel, extents, is_rounded) in cases {
        let (rig, launch) = (open(&kernel, is_rounded, Tuning::Model), over(extents));
        let schedules = searched(&rig, launch, extents).into_iter();
        let reached: HashSet<Seen> = schedules
            .map(|schedule| rig.dispatches(launch.schedule(schedule))[0])
            .collect();
        let mut made = HashSet::new();
        for seed in 0..4 {
            // Each launch has a time of its own, so that refinement wanders.
            let (rig, mut next, mut times) = (
                open(&kernel, is_rounded, Tuning::Refine),
                random(seed),
                HashMap::new(),
            );
            rig.script(move |seen| *times.entry(*seen).or_insert_with(|| 1e-3 * (1.0 + next())));
            rig.settle(|_| launch);
            let seen = rig.state.seen.lock().unwrap();
            made.extend(seen.iter().filter(|seen| seen.first == [0; 3]).copied());
        }
        let missed: Vec<_> = made.difference(&reached).collect();
        assert!(
            made.len() > 1 && missed.is_empty(),
            "{extents:?}: {missed:?} of {}",
            made.len()
        );
    }
}

#[test]
fn only_a_launch_with_a_choice_has_schedules_to_search() {
    let names = |kernel, launch| {
        let rig = Rig::new(kernel);
        let space = rig.request(launch, |request| rig.planner.schedules(request));
        (space.unwrap())
            .map(|space| Vec::from_iter(space.current().map(|(name, _)| name)).join(" "))
    };
    let (line, square) = (over(&[4096]), over(&[4096, 4096]));
    let (scaling, turning) = (names(scale(2), square), names(transpose(), square));
    assert_eq!(
        scaling.unwrap(),
        "group_size_0 items_per_thread_0 specialised adjacent_items group_size_1 items_per_thread_1"
    );
    assert!(turning.unwrap().starts_with("fastest_axis"));
    assert_eq!(names(scale(1), line.group(&[64])), None);
    assert_eq!(names(sharing(1, 4), line), None);
}

#[test]
fn a_settled_order_is_saved_and_explained() {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        // With no room to stage a tile, only the order is left to choose.
        let mut fake = h100();
        fake.info.limits.usual_shared = 0;
        let cache = Cache::at(folder.path());
        Rig::on(fake, transpose(), Tuning::Refine, Some(cache))
    };
    let (rig, launch) = (open(), over(&[1 << 10, 1 << 15]));
    let modelled = rig.plan(launch).schedule.order[0];
    // Only along the long axis can a grid be this wide.
    let is_turned =
        move |seen: &Seen| (seen.groups[0] * seen.threads[0] > 1 << 10) == (modelled == 0);
    rig.script(move |seen| if is_turned(seen) { 1e-3 } else { 2e-3 });
    rig.settle(|_| launch);
    let (settled, saved) = (rig.plan(launch), open().plan(launch));
    assert_eq!(settled.schedule.order[0], 1 - modelled, "{settled}");
    assert_eq!(saved.schedule, settled.schedule);
    let (text, reason) = (
        saved.to_string(),
        format!("lie along axis {}", 1 - modelled),
    );
    assert!(
        text.contains("An earlier run") && text.contains(&reason),
        "{text}"
    );
}

#[test]
fn a_schedule_that_makes_no_sense_is_an_error_that_says_why() {
    let rig = Rig::new(transpose());
    let with = |name: &str, value| {
        let usual = |own: &str| own.starts_with("group_size").then_some(8);
        (rig.planner).named_schedule(&Default::default(), &[99, 99], |own| {
            if own == name { value } else { usual(own) }
        })
    };
    for (name, value, cause) in [
        ("fastest_axis", 2, "not an order"),
        ("fastest_axis", usize::MAX, "not an order"),
        ("group_size_1", usize::MAX, "more than the 1024"),
        ("items_per_thread_0", 0, "items a thread"),
        ("items_per_thread_1", 65, "items a thread"),
    ] {
        let error = rig.launch(over(&[99, 99]).schedule(with(name, Some(value)).unwrap()));
        let error = error.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(rig.compiles(), 0);
    assert_eq!(
        [None, Some(0)].map(|side| with("group_size_0", side)),
        [None; 2]
    );
}

#[test]
fn several_items_a_thread_leave_no_multiprocessor_without_a_group() {
    let mut small = h100();
    (
        small.info.limits.multiprocessors,
        small.info.limits.resident_threads,
    ) = (20, 256);
    let plan = Rig::on(small, scale(1), Tuning::Model, None).plan(over(&[1 << 14]));
    assert!(
        plan.schedule.items[0] == 4 && plan.group_count[0] >= 20,
        "{plan}"
    );
}
