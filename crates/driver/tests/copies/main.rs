//! Staged copies, snapshots and copies between queues, against a driver with no GPU behind it.

#[path = "../stand_in/compiler.rs"]
mod compiler;
mod driver;
#[path = "../stand_in/facts.rs"]
mod facts;
mod machine;
mod rig;

use std::process::Command;
use std::{env, thread};

use wavelaunch_backend::{Queue, Result};

use driver::{INJECTED, Script};
use rig::{LARGE, MIB, Rig, Span, pattern};

fn round_trip(rig: &Rig, len: usize) -> Result<()> {
    let (queue, sent) = (rig.gpus[0].queue()?, pattern(len, 1));
    let mut copy = Span::zeros(&queue, len)?;
    let original = Span::of(&queue, &sent)?;
    copy.copy_from(&original)?;
    assert!(copy.read()? == sent, "{len} bytes came back changed");
    Ok(())
}

#[test]
fn large_copies_go_through_chunks() -> Result<()> {
    for rig in Rig::both() {
        for len in [12 * MIB, 12 * MIB + 1, LARGE, 70 * MIB - 1] {
            round_trip(&rig, len)?;
        }
        assert_eq!(rig.driver.machine().plain_copies, 0);
        assert_eq!(rig.live(), [0; 3]);
    }
    Ok(())
}

#[test]
fn small_copies_are_left_to_the_driver() -> Result<()> {
    let rig = Rig::new(true);
    round_trip(&rig, 12 * MIB - 1)?;
    assert_eq!(rig.driver.machine().plain_copies, 2);
    assert_eq!(rig.driver.machine().pinned_bytes(), 0);
    assert_eq!(rig.driver.script().calls["stream_create"], 1);
    Ok(())
}

#[test]
fn copies_work_with_one_chunk_or_none() -> Result<()> {
    for (granted, plain_copies) in [(0, 2), (1, 0)] {
        let rig = Rig::new(true);
        rig.driver.script().failing = Some(("allocate_pinned", granted..usize::MAX));
        round_trip(&rig, LARGE)?;
        assert_eq!(rig.driver.machine().plain_copies, plain_copies);
    }
    Ok(())
}

/// No system has room for a stack of that size.
#[test]
fn copies_work_with_no_threads() {
    let output = Command::new(env::current_exe().unwrap())
        .args(["large_copies_go_through_chunks", "--test-threads=1"])
        .env("RUST_MIN_STACK", (1u64 << 60).to_string())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{output:?}");
}

/// No chunk is given back until some copy has had to do without.
#[test]
fn pinned_memory_is_bounded_over_all_threads_and_gpus() {
    let (rig, sent) = (Rig::new(true), pattern(12 * MIB, 1));
    rig.driver.script().stalls = true;
    thread::scope(|scope| {
        for gpu in rig.gpus.iter().cycle().take(60) {
            scope.spawn(|| {
                let queue = gpu.queue().unwrap();
                assert!(Span::of(&queue, &sent).unwrap().read().unwrap() == sent);
            });
        }
    });
    // A process may have both CUDA's driver and HIP's.
    assert!(2 * rig.driver.machine().pinned_bytes() < 256 * MIB);
    assert!(rig.driver.machine().plain_copies > 0);
}

fn snapshot_then_overwrite(rig: &Rig, len: usize) -> Result<()> {
    let (queue, old, new) = (rig.gpus[0].queue()?, pattern(len, 1), pattern(len, 2));
    let (first, second) = (Span::of(&queue, &old)?, Span::of(&queue, &new)?);
    let mut span = Span::zeros(&queue, len)?;
    span.copy_from(&first)?;
    let later = span.snapshot()?;
    span.copy_from(&second)?;
    drop(span.snapshot()?);
    let is_calm = rig.driver.script().failing.is_none();
    assert!(!later.0.is_taken()? || !is_calm, "something waited");
    assert!(later.read()? == old);
    assert!(
        rig.backlog(&queue) >= 2 || !is_calm,
        "it waited for later work"
    );
    assert!(span.read()? == new);
    Ok(())
}

#[test]
fn a_snapshot_is_of_its_point_and_waits_for_nothing_later() -> Result<()> {
    for rig in Rig::both() {
        for len in [1, 1001, MIB + 1, LARGE] {
            snapshot_then_overwrite(&rig, len)?;
        }
        assert_eq!(rig.live(), [0; 3]);
    }
    Ok(())
}

#[test]
fn snapshots_hold_no_pinned_memory_and_outlive_their_queue() -> Result<()> {
    for rig in Rig::both() {
        let queue = rig.gpus[0].queue()?;
        let take = |seed| Span::of(&queue, &pattern(MIB, seed))?.snapshot();
        let all = (0..40).map(take).collect::<Result<Vec<_>>>()?;
        drop(queue);
        assert_eq!(rig.driver.machine().pinned_bytes(), 0);
        for (seed, later) in (0..40).zip(all).rev() {
            assert!(later.read()? == pattern(MIB, seed));
        }
        assert_eq!(rig.live(), [0; 3]);
    }
    Ok(())
}

#[test]
fn with_no_pool_a_snapshots_memory_is_reused_until_a_sync() -> Result<()> {
    let rig = Rig::new(false);
    let queue = rig.gpus[0].queue()?;
    let span = Span::zeros(&queue, 100)?;
    (0..50).try_for_each(|_| span.snapshot()?.read().map(drop))?;
    assert_eq!(rig.driver.script().calls["allocate"], 2);
    queue.sync()?;
    assert_eq!(rig.live()[0], 1);
    Ok(())
}

/// Either stream may run first, so each has a turn.
fn copy_between_queues(rig: &Rig, target_gpu: usize) -> Result<()> {
    let (source, target) = (rig.gpus[0].queue()?, rig.gpus[target_gpu].queue()?);
    if !target.reaches(&source) {
        assert!(rig.driver.script().failing.is_some());
        return Ok(());
    }
    let (sent, other) = (pattern(1001, 1), pattern(1001, 2));
    let (input, rubbish) = (Span::of(&source, &sent)?, Span::of(&source, &other)?);
    for first in [&source, &target] {
        let (mut from, mut to) = (Span::zeros(&source, 1001)?, Span::zeros(&target, 1001)?);
        from.copy_from(&input)?;
        to.copy_from(&from)?;
        let is_calm = rig.driver.script().failing.is_none();
        assert!(rig.backlog(&source) > 0 || !is_calm, "the host waited");
        from.copy_from(&rubbish)?;
        drop(from);
        first.sync()?;
        assert!(to.read()? == sent);
    }
    Ok(())
}

#[test]
fn a_copy_between_queues_keeps_the_order_of_both() -> Result<()> {
    for rig in Rig::both() {
        copy_between_queues(&rig, 0)?;
        assert!(rig.driver.machine().peers.is_empty());
        // Another library has connected them one way.
        rig.driver.machine().peers.insert((0, 1));
        copy_between_queues(&rig, 1)?;
        assert_eq!(rig.driver.script().calls["copy_between"], 2);
        assert_eq!(rig.driver.script().calls["enable_peer"], 2);
        assert_eq!(rig.live(), [0; 3]);
    }
    Ok(())
}

#[test]
fn unlinked_gpus_and_other_drivers_are_not_reached() -> Result<()> {
    let [rig, other] = Rig::both();
    rig.driver.machine().has_links = false;
    let queue = rig.gpus[0].queue()?;
    assert!(!queue.reaches(&rig.gpus[1].queue()?));
    assert!(!other.gpus[0].queue()?.reaches(&queue));
    Ok(())
}

/// Runs a scenario once for each of its calls, with that call failing. It must give right results or
/// the driver's error, and leave nothing behind. `keeps_rig` says whether all runs share their chunks.
fn fail_each_call(keeps_rig: bool, scenario: impl Fn(&Rig) -> Result<()>) {
    for has_pools in [true, false] {
        let mut rig = Rig::new(has_pools);
        scenario(&rig).unwrap();
        let calls = std::mem::take(&mut rig.driver.script().calls);
        for (method, number) in (calls.iter()).flat_map(|(&it, &n)| (0..n).map(move |n| (it, n))) {
            if !keeps_rig {
                rig = Rig::new(has_pools);
            }
            let before = rig.live();
            *rig.driver.script() = Script {
                failing: Some((method, number..number + 1)),
                ..Script::default()
            };
            if let Err(error) = scenario(&rig) {
                let is_clear = error.to_string().ends_with(&INJECTED.0.to_string());
                assert!(is_clear, "{method} {number}: {error}");
            }
            // This shows any work that is still queued on memory that was freed.
            let _ = rig.driver.machine().run_all();
            let frees = [
                "bind",
                "free",
                "pool_free",
                "event_destroy",
                "stream_destroy",
            ];
            assert!(
                rig.live() == before || frees.contains(&method),
                "{method} {number}"
            );
        }
        // Two threads have two chunks each, and no failure has lost one.
        assert!(rig.driver.machine().pinned_bytes() <= 8 * MIB);
    }
}

#[test]
fn any_call_of_a_staged_copy_may_fail() {
    fail_each_call(true, |rig| round_trip(rig, LARGE));
}

#[test]
fn any_call_of_a_snapshot_may_fail() {
    fail_each_call(true, |rig| snapshot_then_overwrite(rig, MIB + 1));
}

#[test]
fn any_call_of_a_copy_between_gpus_may_fail() {
    fail_each_call(false, |rig| copy_between_queues(rig, 1));
}
