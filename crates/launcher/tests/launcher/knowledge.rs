//! What builds assume of a launch: it always holds, and it takes few compiles.

use std::collections::{HashMap, HashSet};

use wavelaunch_ir::analysis::worth_knowing;
use wavelaunch_ir::{Input, Known, ParamSource, Schedule};
use wavelaunch_launcher::Request;
use wavelaunch_tests_allocator::allocations;

use crate::kernels::{Bound, row_sums};
use crate::refinement::random;
use crate::rig::{Launch, Rig, over};

fn plain() -> Schedule {
    Schedule::plain(&[64])
}

fn specialised() -> Schedule {
    Schedule {
        specialise: true,
        ..plain()
    }
}

fn widened(from: Schedule) -> Schedule {
    Schedule {
        items: [4, 1, 1, 1, 1, 1],
        widen: 4,
        ..from
    }
}

fn rows(width: usize) -> Launch {
    over(&[1000]).shape(&[1000, width])
}

fn known(rig: &Rig, launch: Launch) -> Known {
    rig.plan(launch).variant.unwrap().known
}

/// The definition of [`Known`], for matrices of four-byte numbers.
fn holds(known: &Known, request: &Request<'_>) -> bool {
    let array = |array: u32| request.arrays[array as usize];
    let value = |source| match source {
        ParamSource::Input(Input::Argument(n)) => request.arguments[n as usize] as usize,
        ParamSource::Input(Input::Shape { array: n, axis }) => array(n).shape[axis as usize],
        ParamSource::Stride { array: n, axis } => array(n).strides[axis as usize],
        source => panic!("{source:?}"),
    };
    let is_aligned = |&n: &u32| {
        let stride = ParamSource::Stride { array: n, axis: 0 };
        array(n).buffer.is_aligned()
            && array(n).offset % 4 == 0
            && (value(stride) % 4 == 0 || known.constant(stride).is_some())
    };
    (known.constants.iter()).all(|&(source, bits)| value(source) as u64 == bits)
        && known.aligned.iter().all(is_aligned)
}

#[test]
fn no_launch_runs_a_build_that_assumes_what_is_not_so() {
    let schedules = [specialised(), widened(plain()), widened(specialised())];
    for (seed, schedule) in (0..).zip(schedules.repeat(2)) {
        let kernel = row_sums([Bound::Width, Bound::Argument][seed as usize % 2]);
        let worth = worth_knowing(&kernel);
        let (rig, mut next) = (Rig::new(kernel), random(seed));
        let mut choose = |count: usize| (next() * count as f64) as usize;
        let (mut launch, mut builds) = (rows(8).schedule(schedule), HashMap::new());
        for _ in 0..3000 {
            // One thing changes at a time, so that most launches nearly repeat a recent one.
            match choose(8) {
                0 | 1 => launch.argument = [2, 3, 8, 100_000][choose(4)],
                2 | 3 => launch.misplaced[choose(2)] ^= true,
                4 => launch.offset = [0, 1, 4][choose(3)],
                5 => launch.shape[1] = [3, 8, 8, 12, 100_001][choose(5)],
                _ => {}
            }
            rig.launch(launch).unwrap();
            let ran = *rig.state.last_program.lock().unwrap();
            let assumed = builds.entry(ran).or_insert_with(|| known(&rig, launch));
            assert!(rig.request(launch, |it| holds(assumed, it)), "{assumed:?}");
        }
        let all = || builds.values();
        let constants = all().flat_map(|it| &it.constants).map(|it| it.0);
        let worth = worth.iter().map(|it| it.0).filter(|_| schedule.specialise);
        assert_eq!(constants.collect::<HashSet<_>>(), worth.collect());
        assert_eq!(all().map(|it| &it.aligned).collect::<HashSet<_>>().len(), 4);
    }
}

#[test]
fn a_launch_is_told_all_that_is_true_until_a_kernel_has_met_several() {
    let rig = Rig::new(row_sums(Bound::Width));
    let width = ParamSource::Input(Input::Shape { array: 0, axis: 1 });
    let width_of = |count| known(&rig, rows(count).schedule(specialised())).constant(width);
    assert_eq!(
        [3, 100_000, 4, 5, 6, 7, 3].map(width_of),
        [Some(3), None, Some(4), Some(5), Some(6), None, Some(3)]
    );
    assert_eq!(known(&rig, rows(4).schedule(plain())), Known::default());
    let aligned = |count, schedule| known(&rig, rows(count).schedule(schedule)).aligned;
    assert_eq!(aligned(4, widened(plain())), [0, 1]);
    assert_eq!(aligned(3, widened(plain())), []);
    assert!(aligned(3, widened(specialised())).contains(&0));
}

#[test]
fn a_thousand_widths_take_a_handful_of_compiles_and_then_no_allocation() {
    let rig = Rig::new(row_sums(Bound::Width));
    let launch = |width| rig.launch(rows(width).schedule(specialised())).unwrap();
    (1..500).for_each(launch);
    rig.state.seen.lock().unwrap().reserve(1000);
    let before = allocations();
    (1..1000).for_each(launch);
    assert_eq!(allocations(), before);
    assert!(rig.compiles() <= 8, "{}", rig.compiles());
}
