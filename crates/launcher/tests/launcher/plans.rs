//! What the model picks, and what reaches the queue.

use std::collections::HashSet;
use std::sync::Barrier;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wavelaunch_launcher::{Plan, Span, Tuning};
use wavelaunch_tests_fake::Call;

use crate::kernels::{long_loop, moved, scale, sharing};
use crate::rig::{Launch, Rig, compiling_each_group_size, h100, over};

fn threads(plan: &Plan) -> usize {
    plan.schedule.group.iter().product()
}

fn covered(plan: &Plan, axis: usize) -> usize {
    plan.schedule.group[axis] * plan.group_count[axis] * plan.schedule.items[axis]
}

#[test]
fn awkward_ranges_get_whole_subgroups_and_little_padding() {
    let ranges: [&[usize]; 7] = [
        &[64, 64, 64],
        &[4096, 1, 1],
        &[1_000_000, 3],
        &[1025, 1025],
        &[3, 1_000_000],
        &[100_000, 2, 2, 2, 2],
        &[100, 100, 100],
    ];
    for range in ranges {
        let mut kernels = vec![scale(range.len())];
        // Powers of two cannot fit the last one.
        kernels.extend((range[0] != 100).then(|| sharing(range.len(), 4)));
        for kernel in kernels {
            let plan = Rig::new(kernel).plan(over(range));
            let padded: usize = (0..range.len()).map(|axis| covered(&plan, axis)).product();
            let items: usize = range.iter().product();
            assert!(padded * 100 < items * 115 && threads(&plan) >= 32, "{plan}");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_dispatches_are_the_plan_and_cover_the_range(
        range in prop::collection::vec(prop_oneof![1..6usize, 1..70usize, 1..1500usize], 1..=6),
        grouped: bool,
    ) {
        prop_assume!(range.iter().product::<usize>() < 1 << 36);
        let rank = range.len();
        let rig = Rig::new(if grouped { sharing(rank, 4) } else { scale(rank) });
        let plan = rig.plan(over(&range));
        for (axis, &extent) in range.iter().enumerate() {
            let step = plan.schedule.group[axis] * plan.schedule.items[axis];
            prop_assert_eq!(plan.group_count[axis], extent.div_ceil(step));
            prop_assert!(!grouped || plan.schedule.group[axis].is_power_of_two());
        }
        prop_assert!((32..=512).contains(&threads(&plan)), "{}", plan);
        let launched: usize = rig.dispatches(over(&range)).iter().map(|d| d.all_threads()).sum();
        prop_assert_eq!(launched, threads(&plan) * plan.group_count.iter().product::<usize>());
        prop_assert_eq!(rig.compiles(), 1);
    }
}

#[test]
fn the_contiguous_axis_is_the_fastest_whichever_way_round_it_is_indexed() {
    let range = over(&[4096, 4096]);
    let rows = Rig::new(scale(2));
    let columns = Rig::new(moved(&[1, 0], &[1, 0], 1.0));
    assert_eq!(rows.dispatches(range), columns.dispatches(range));
    let (rows, columns) = (rows.plan(range), columns.plan(range));
    assert!(rows.schedule.group[1] >= 32 && columns.schedule.group[0] >= 32);
    assert!(!columns.to_string().contains("warning"), "{columns}");
}

#[test]
fn a_transpose_is_staged_or_else_gets_a_warning() {
    let rig = Rig::new(moved(&[1, 0], &[0, 1], 1.0));
    let plan = rig.plan(over(&[4096, 4096]));
    assert!(
        plan.schedule.stage > 0 && !plan.to_string().contains("strided access"),
        "{plan}"
    );
    let plan = rig.plan(over(&[4096, 4096]).group(&[16, 16]));
    assert!(plan.to_string().contains("strided access to `x`"), "{plan}");
}

#[test]
fn light_items_are_merged_only_when_there_are_plenty() {
    let rig = Rig::new(scale(1));
    assert_eq!(rig.plan(over(&[1 << 26])).schedule.items[0], 4);
    assert_eq!(rig.plan(over(&[1 << 16])).schedule.items[0], 1);
    assert_eq!(rig.plan(over(&[1 << 26]).group(&[64])).schedule.items[0], 1);
}

#[test]
fn few_long_items_are_spread_over_the_device() {
    let rig = Rig::new(long_loop());
    assert!(rig.plan(over(&[8192])).group_count[0] >= 64);
    assert!(rig.plan(over(&[500])).to_string().contains("too few items"));
}

#[test]
fn registers_limit_the_size_and_are_named() {
    let mut fake = h100();
    fake.registers = Some(400);
    let rig = Rig::on(fake, scale(1), Tuning::Model, None);
    let range = over(&[1 << 20]);
    let plan = rig.plan(range);
    assert!(threads(&plan) <= 160 && plan.occupancy < 0.1, "{plan}");
    assert!(plan.to_string().contains("400 registers") && plan.to_string().contains("spill"));
    rig.launch(range).unwrap();
    let error = rig.launch(range.group(&[256])).unwrap_err().to_string();
    assert!(error.contains("256 items is more than the 160"), "{error}");
}

#[test]
fn sizes_that_cannot_be_are_errors_even_for_an_empty_range() {
    let rig = Rig::new(scale(2));
    for range in [over(&[10, 10]), over(&[10, 0])] {
        for group in [[64, 32], [0, 4], [usize::MAX, usize::MAX]] {
            let error = rig.launch(range.group(&group)).unwrap_err().to_string();
            assert!(error.contains("1024"), "{error}");
        }
    }
    let huge = [[usize::MAX, 1], [1 << 40, 1 << 40], [(1 << 48) + 1, 1]].map(|range| over(&range));
    let groups = [usize::MAX / 2, (1 << 20) + 1].map(|side| Launch {
        span: Span::Groups([side; 6]),
        ..over(&[1, 1])
    });
    for range in huge.into_iter().chain(groups) {
        let error = rig.launch(range).unwrap_err().to_string();
        assert!(error.contains("smaller range"), "{error}");
    }
    assert_eq!(rig.dispatches(over(&[10, 0])), []);
    assert_eq!(rig.compiles(), 0);
    assert_eq!(rig.plan(over(&[10, 0])).group_count[1], 0);
}

#[test]
fn a_grid_past_the_limits_is_split_without_gap_or_overlap() {
    let rig = Rig::new(scale(3));
    let range = over(&[70_000, 140_000, 2]).group(&[1, 1, 1]);
    for _ in 0..2 {
        let pieces: Vec<_> = rig
            .dispatches(range)
            .iter()
            .map(|d| (d.first, d.groups))
            .collect();
        let mut expected = Vec::new();
        for (z, depth) in [(0, 65535), (65535, 4465)] {
            for (y, height) in [(0, 65535), (65535, 65535), (131_070, 8930)] {
                expected.push(([0, y, z], [2, height, depth]));
            }
        }
        assert_eq!(pieces, expected);
    }
}

#[test]
fn the_largest_launch_runs_and_never_gets_far_ahead_of_the_device() {
    let rig = Rig::new(scale(1));
    let seen = rig.dispatches(over(&[1 << 48]).group(&[32]));
    let items: usize = seen.iter().map(|seen| seen.all_threads()).sum();
    assert_eq!((items, seen.len()), (1 << 48, 4097));
    assert_eq!(rig.calls(Call::Sync), 4);
}

#[test]
fn a_group_too_deep_for_the_hardware_still_runs_whole() {
    let rig = Rig::new(scale(3));
    let seen = rig.dispatches(over(&[256, 2, 2]).group(&[128, 2, 2]));
    assert_eq!((seen[0].threads, seen[0].groups), ([512, 1, 1], [1, 1, 2]));
}

#[test]
fn shared_memory_limits_an_automatic_size() {
    let range = over(&[1 << 20]);
    let rig = Rig::new(sharing(1, 256));
    let plan = rig.plan(range);
    assert_eq!(plan.schedule.group[0], 128);
    assert!(
        plan.to_string().contains("bytes of shared memory"),
        "{plan}"
    );
    assert_eq!(rig.dispatches(range.shape(&[7]))[0].threads, [128, 1, 1]);
    let error = rig.launch(range.group(&[1024])).unwrap_err().to_string();
    assert!(error.contains("262144 bytes"), "{error}");
    assert!(rig.planner.fits(Some([512; 6])).is_ok() && rig.planner.fits(Some([1024; 6])).is_err());

    // A whole subgroup is worth more than staying within the usual amount.
    assert_eq!(Rig::new(sharing(1, 4096)).plan(range).schedule.group[0], 32);
    assert!(Rig::new(sharing(1, 1 << 20)).planner.fits(None).is_err());
}

#[test]
fn checks_are_dropped_only_while_they_cannot_fail() {
    let rig = Rig::new(scale(1));
    for (length, checked) in [(1000, false), (999, true), (1001, false), (0, true)].repeat(3) {
        assert_eq!(
            rig.dispatches(over(&[1000]).shape(&[length]))[0].checked,
            checked
        );
    }
    assert_eq!(rig.compiles(), 2);
}

#[test]
fn a_thousand_sizes_take_a_handful_of_plans_and_compiles() {
    for kernel in [scale(1), sharing(1, 4)] {
        let rig = Rig::refining(kernel);
        rig.script(|_| 2e-6);
        let mut plans = HashSet::new();
        for size in (1000..100_000).step_by(99) {
            plans.insert(rig.dispatches(over(&[size]))[0].threads);
        }
        assert!(plans.len() <= 4 && rig.compiles() <= 4, "{plans:?}");
        assert!(rig.calls(Call::Occupancy) <= 8);
    }
}

#[test]
fn threads_that_race_to_a_cold_kernel_share_one_compile() {
    let rig = Rig::refining(scale(1));
    *rig.state.on_compile.lock().unwrap() = Some(std::sync::Arc::new(|_| {
        std::thread::sleep(std::time::Duration::from_millis(30));
        Ok(())
    }));
    let start = Barrier::new(8);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (rig, start) = (&rig, &start);
            scope.spawn(move || {
                start.wait();
                rig.launch(over(&[1000 << (thread % 3)])).unwrap();
            });
        }
    });
    assert_eq!(
        (rig.compiles(), rig.state.seen.lock().unwrap().len()),
        (1, 8)
    );
}

#[test]
fn large_ranges_share_groups_that_pad_little() {
    let rig = Rig::on(compiling_each_group_size(), scale(2), Tuning::Model, None);
    let mut groups = HashSet::new();
    for k in 0..500 {
        let range = [200 + k * 37 % 2003, 200 + k * 101 % 1999];
        let plan = rig.plan(over(&range));
        let padded = covered(&plan, 0) * covered(&plan, 1);
        assert!(padded * 100 < range[0] * range[1] * 120, "{plan}");
        groups.insert(plan.schedule.group);
    }
    assert!(groups.len() <= 12, "{groups:?}");
}
