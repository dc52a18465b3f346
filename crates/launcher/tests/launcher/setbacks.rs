//! Refinement, when compiles are slow or fail and when the timer breaks.

use std::sync::{Arc, Barrier};
use std::thread;

use wavelaunch_backend::Error;
use wavelaunch_launcher::cache::Cache;
use wavelaunch_launcher::{Tuning, wait_for_background};
use wavelaunch_tests_fake::Call;

use crate::kernels::scale;
use crate::refinement::{ITEMS, chosen, compile_rivals, refining, valley};
use crate::rig::{Launch, Rig, compiling_each_group_size, h100, over};

/// The best launch needs a compile of its own.
fn with_valley(rig: Rig) -> Rig {
    rig.script(|seen| 1e-3 * valley(seen, 128.0, 8.0, 0.1));
    rig
}

/// A launch of the same class as `over(&[ITEMS])` that must keep its checks.
fn checked() -> Launch {
    over(&[ITEMS]).shape(&[ITEMS - 1])
}

/// Has compiles wait until the result is dropped.
fn hold_compiles(rig: &Rig) -> impl Sized {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let (released, caller) = (std::sync::Mutex::new(released), thread::current().id());
    *rig.state.on_compile.lock().unwrap() = Some(Arc::new(move |_| {
        assert_ne!(thread::current().id(), caller, "a launch compiled");
        let _ = released.lock().unwrap().recv();
        Ok(())
    }));
    release
}

/// Lets a rig settle, and gives its choice and whether the next process would start from that.
fn settle_and_save(prepare: impl FnOnce(&Rig)) -> ((usize, usize), bool) {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        Rig::on(
            h100(),
            scale(1),
            Tuning::Refine,
            Some(Cache::at(folder.path())),
        )
    };
    let rig = with_valley(open());
    prepare(&rig);
    rig.settle(|_| over(&[ITEMS]));
    (chosen(&rig), open().plan(over(&[ITEMS])).settled)
}

fn fail_compiles(rig: &Rig, numbers: std::ops::Range<usize>, error: fn(String) -> Error) {
    *rig.state.on_compile.lock().unwrap() = Some(Arc::new(move |number| {
        (!numbers.contains(&number))
            .then_some(())
            .ok_or_else(|| error("no".into()))
    }));
}

#[test]
fn a_choice_is_saved_only_if_every_rival_had_its_chance() {
    let passing = settle_and_save(|rig| fail_compiles(rig, 1..3, Error::OutOfMemory));
    assert_eq!(passing, ((128, 8), true));
    let lasting = settle_and_save(|rig| fail_compiles(rig, 1..1000, Error::Compile));
    assert_eq!(lasting, ((128, 4), false));
    let refused = settle_and_save(|rig| fail_compiles(rig, 1..1000, Error::Unsupported));
    assert_eq!(refused, ((128, 4), true));

    let stopped_clock = settle_and_save(|rig| {
        let mut times = std::iter::repeat_n(1e-3, 10);
        rig.script(move |_| times.next().unwrap_or(0.0));
    });
    assert_eq!(stopped_clock, ((256, 4), false));
}

#[test]
fn a_compiler_that_panics_costs_only_its_rival() {
    let rig = with_valley(refining());
    rig.launch(over(&[ITEMS])).unwrap();
    *rig.state.on_compile.lock().unwrap() =
        Some(Arc::new(|_| std::panic::resume_unwind(Box::new(()))));
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (128, 4));
}

#[test]
fn a_wild_time_does_not_hold_up_the_search() {
    let rig = refining();
    rig.script(|seen| match seen.threads[0] {
        512 => 1e6,
        _ => 1e-3 * valley(seen, 128.0, 8.0, 0.1),
    });
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (128, 8));
}

#[test]
fn rounds_that_a_running_compile_spoils_are_no_reason_to_give_up() {
    let rig = with_valley(refining());
    // Each rival can open a round, and none with other items a thread can finish one.
    compile_rivals(&rig);
    rig.plan(checked());
    let held = hold_compiles(&rig);
    let by_turns = |launch: usize| [over(&[ITEMS]), checked()][launch % 2];
    (0..2000).for_each(|launch| rig.launch(by_turns(launch)).unwrap());
    assert!(!rig.plan(over(&[ITEMS])).settled);
    *rig.state.on_compile.lock().unwrap() = None;
    drop(held);
    rig.settle(by_turns);
    assert_eq!(chosen(&rig), (128, 8));
    assert!(
        rig.stream
            .collect(wavelaunch_launcher::Concern::All)
            .is_err()
    );
}

#[test]
fn the_models_choice_stands_in_while_a_winner_compiles_with_other_checks() {
    let rig = with_valley(refining());
    let modelled = rig.dispatches(checked());
    rig.settle(|_| over(&[ITEMS]));
    let winner = rig.dispatches(over(&[ITEMS]))[0];
    let held = hold_compiles(&rig);
    for _ in 0..10 {
        assert_eq!(rig.dispatches(checked()), modelled);
    }
    drop(held);
    wait_for_background();
    let seen = rig.dispatches(checked())[0];
    assert!(seen.checked && (seen.threads, seen.groups) == (winner.threads, winner.groups));
    assert!(
        rig.stream
            .collect(wavelaunch_launcher::Concern::All)
            .is_err()
    );
}

#[test]
fn a_rivals_group_size_is_compiled_off_the_calling_thread_too() {
    let fake = compiling_each_group_size();
    let rig = with_valley(Rig::on(fake, scale(1), Tuning::Refine, None));
    rig.settle(|_| over(&[ITEMS]));
    assert_eq!(chosen(&rig), (128, 8));
    let preparers = rig.state.preparers.lock().unwrap().clone();
    assert!(preparers.len() > 3 && !preparers[1..].contains(&thread::current().id()));
}

#[test]
fn threads_that_share_a_class_run_each_launch_once() {
    let (rig, start) = (with_valley(refining()), Barrier::new(4));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                (0..500).for_each(|_| rig.launch(over(&[ITEMS])).unwrap());
            });
        }
    });
    assert!(rig.calls(Call::Event) > 0);
    assert_eq!(rig.state.seen.lock().unwrap().len(), 2000);
}
