//! A choice goes by the lengths of loops, as well as by the range.

use wavelaunch_ir::analysis::Lengths;
use wavelaunch_ir::{Input, Location};
use wavelaunch_launcher::Tuning;
use wavelaunch_launcher::cache::Cache;
use wavelaunch_tests_allocator::allocations;
use wavelaunch_tests_fake::Call;

use crate::kernels::{Bound, histogram, row_sums};
use crate::rig::{Launch, Rig, compiling_each_group_size, h100, over};

fn rows(width: usize) -> Launch {
    over(&[256]).shape(&[256, width])
}

#[test]
fn each_kind_of_bound_has_an_estimate() {
    let input = |input| match input {
        Input::Shape { axis: 1, .. } => 6000,
        Input::Argument(_) => 7,
        Input::Start(_) => 100,
        Input::End(_) => 300,
        input => panic!("{input:?}"),
    };
    for (bound, rounds, is_certain) in [
        (Bound::Width, 6000, true),
        (Bound::Argument, 7, true),
        (Bound::Index, 200, false),
        (Bound::Loaded, 30, false),
    ] {
        let lengths = Lengths::of(&row_sums(bound));
        let measured = lengths.measure(input);
        assert_eq!(lengths.rounds_at(Location::GENERATED, &measured), rounds);
        assert_eq!(lengths.are_certain(), is_certain);
        assert!((2 * rounds..8 * rounds).contains(&lengths.work(&measured)));
    }
}

#[test]
fn short_and_long_rows_do_not_share_a_choice_in_memory_or_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        let cache = Some(Cache::at(folder.path()));
        Rig::on(h100(), row_sums(Bound::Width), Tuning::Refine, cache)
    };
    let rig = open();
    rig.script(|_| 1e-3);
    rig.settle(|_| rows(4000));
    for rig in [rig, open()] {
        let settled = [4000, 3000, 1 << 20].map(|width| rig.plan(rows(width)).settled);
        assert_eq!(settled, [true, true, false]);
    }
}

#[test]
fn a_loop_is_brief_until_its_argument_grows() {
    let rig = Rig::refining(row_sums(Bound::Argument));
    rig.script(|_| 1e-3);
    let events = |argument| {
        let launch = Launch {
            argument,
            ..rows(1 << 20)
        };
        (0..40).for_each(|_| rig.launch(launch).unwrap());
        rig.calls(Call::Event)
    };
    assert_eq!(events(40), 0);
    assert!(events(1 << 20) > 0);
}

#[test]
fn a_new_length_in_a_known_class_allocates_nothing() {
    let rig = Rig::new(row_sums(Bound::Width));
    (3000..3020).for_each(|width| rig.launch(rows(width)).unwrap());
    rig.state.seen.lock().unwrap().reserve(1000);
    let before = allocations();
    (3020..4000).for_each(|width| rig.launch(rows(width)).unwrap());
    assert_eq!(allocations(), before);
}

#[test]
fn few_items_with_long_loops_are_not_a_small_range() {
    let fake = compiling_each_group_size();
    let rig = Rig::on(fake, row_sums(Bound::Width), Tuning::Model, None);
    (1..=2).for_each(|count| drop(rig.plan(over(&[count]).shape(&[2, 8]))));
    let is_shared = |width| rig.plan(rows(width)).to_string().contains("all share");
    assert_eq!([8, 1 << 20].map(is_shared), [true, false]);
}

#[test]
fn times_are_scaled_by_the_lengths_of_loops() {
    let rig = Rig::refining(row_sums(Bound::Width));
    let width = |launch: usize| 4096 - launch % 7 * 256;
    let mut launch = 0;
    rig.script(move |_| {
        launch += 1;
        1e-6 * width(launch - 1) as f64
    });
    let launches = rig.settle(|launch| rows(width(launch)));
    let plan = rig.plan(rows(4096)).to_string();
    assert!(
        launches < 64 && plan.contains("none beat"),
        "{launches}: {plan}"
    );
}

#[test]
fn updates_that_crowd_into_few_bins_are_not_brief() {
    let rig = Rig::refining(histogram());
    let is_settled = |bins| rig.plan(over(&[1 << 16]).shape(&[bins])).settled;
    assert_eq!([1 << 16, 4].map(is_settled), [true, false]);
}
