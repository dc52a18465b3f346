//! What the backend traits promise of memory, queues, events and modules.

use std::mem::MaybeUninit;
use std::thread;
use std::time::{Duration, Instant};

use wavelaunch_backend::{Engine, Error, Hardware};
use wavelaunch_ir::{BinaryOp, Op, Program, Scalar::U64, Stmt, Value};

use crate::case::{OUTPUT, THREADS, at, dispatch, download, load, program, upload};
use crate::control::shared_memory;

type Test = (&'static str, fn(&dyn Hardware));

pub const TESTS: &[Test] = &[
    ("reused_memory_is_zeroed", reused_memory_is_zeroed),
    ("spans_need_no_alignment", spans_need_no_alignment),
    ("too_much_memory_is_an_error", too_much_memory_is_an_error),
    ("threads_share_a_module", threads_share_a_module),
    ("events_time_the_work_between", events_time_the_work_between),
    (
        "all_shared_memory_can_be_used",
        all_shared_memory_can_be_used,
    ),
    (
        "occupancy_is_within_the_limits",
        occupancy_is_within_the_limits,
    ),
    ("bad_source_gives_the_log", bad_source_gives_the_log),
];

/// Each thread steps its word through that many rounds of a random-number generator.
fn churn(rounds: u32) -> Program {
    program("churn", |b, thread| {
        let state = b.var(U64);
        let start = b.op(U64, Op::Load(at(OUTPUT, U64, thread)));
        b.assign(state, start);
        b.for_each(Value::u32(0), Value::u32(rounds), |b, _| {
            let old = b.read(state);
            let square = b.binary(BinaryOp::Mul, old, old);
            let new = b.binary(BinaryOp::Add, square, Value::int(U64, 7));
            b.assign(state, new);
        });
        let end = b.read(state);
        b.push(Stmt::Store(at(OUTPUT, U64, thread), end));
    })
}

fn reused_memory_is_zeroed(hardware: &dyn Hardware) {
    let queue = hardware.open().unwrap();
    for len in [1, 1000, 1000, 999] {
        drop(upload(&*queue, &vec![u64::MAX; len]));
        let fresh = queue.allocate(len as u64 * 8).unwrap();
        assert_eq!(download(&*queue, &*fresh, len), vec![0; len]);
    }
}

fn spans_need_no_alignment(hardware: &dyn Hardware) {
    let queue = hardware.open().unwrap();
    let buffer = queue.allocate(16).unwrap();
    // SAFETY: the spans are inside the buffer, and apart.
    unsafe {
        queue
            .write(&*buffer, 1, &[1, 2, 3].map(MaybeUninit::new))
            .unwrap();
        queue.copy(&*buffer, 2, &*buffer, 11, 2).unwrap();
    }
    assert_eq!(
        download(&*queue, &*buffer, 2),
        [0x0302_0100, 0x03_0200_0000]
    );
}

fn too_much_memory_is_an_error(hardware: &dyn Hardware) {
    let queue = hardware.open().unwrap();
    let memory = hardware.info().memory.unwrap();
    for size in [memory / 8 * 8 + 8, u64::MAX - 7] {
        assert!(matches!(queue.allocate(size), Err(Error::OutOfMemory(_))));
    }
    assert_eq!(download(&*queue, &*upload(&*queue, &[5]), 1), [5]);
}

/// Each thread has its own queue, and drops its input while that is in use.
fn threads_share_a_module(hardware: &dyn Hardware) {
    let module = load(hardware, &churn(1));
    thread::scope(|scope| {
        for seed in 0..4u64 {
            let (module, queue) = (&*module, hardware.open().unwrap());
            let words = upload(&*queue, &[seed; THREADS as usize]);
            scope.spawn(move || {
                for _ in 0..50 {
                    dispatch(&*queue, module, [&*queue.allocate(8).unwrap(), &*words], 1);
                }
                let expected = (0..50).fold(seed, |x, _| x.wrapping_mul(x).wrapping_add(7));
                assert_eq!(download(&*queue, &*words, 64), [expected; 64]);
            });
        }
    });
}

fn events_time_the_work_between(hardware: &dyn Hardware) {
    let (module, queue) = (load(hardware, &churn(200_000)), hardware.open().unwrap());
    let [unused, words] = [8, THREADS * 8].map(|size| queue.allocate(size.into()).unwrap());
    // The second round reuses the first one's events. It ends with no sync.
    for sync in [true, false] {
        let host = Instant::now();
        let start = queue.record_event().unwrap();
        dispatch(&*queue, &*module, [&*unused, &*words], 1);
        let end = queue.record_event().unwrap();
        if sync {
            queue.sync().unwrap();
        }
        let elapsed = loop {
            match queue.elapsed(&*start, &*end).unwrap() {
                Some(elapsed) => break elapsed,
                None => assert!(!sync && host.elapsed().as_secs() < 600, "no time came"),
            }
            thread::yield_now();
        };
        // No device does 200,000 dependent multiplications in 20 microseconds.
        let plausible = Duration::from_micros(20)..host.elapsed() * 2;
        assert!(
            plausible.contains(&elapsed),
            "{elapsed:?} is outside {plausible:?}"
        );
    }
}

fn all_shared_memory_can_be_used(hardware: &dyn Hardware) {
    let most = hardware.info().limits.max_shared / 16 * 16;
    shared_memory(most).run(hardware);
    let Engine::Compiled(compiler) = hardware.engine() else {
        unreachable!()
    };
    let refusal = compiler.write(&shared_memory(most + 16).program);
    assert!(matches!(refusal, Err(Error::Unsupported(_))), "{refusal:?}");
}

fn occupancy_is_within_the_limits(hardware: &dyn Hardware) {
    let limits = hardware.info().limits;
    let module = load(
        hardware,
        &Program {
            threads: None,
            ..churn(1)
        },
    );
    let most = module.usage().max_threads;
    assert!((THREADS..=limits.max_threads).contains(&most));
    for threads in [1, THREADS, most] {
        let resident = module.resident_groups(threads).unwrap() * threads;
        assert!(
            (threads..=limits.resident_threads).contains(&resident),
            "{resident}"
        );
    }
    assert_eq!(module.resident_groups(most + 1), Ok(0));
}

fn bad_source_gives_the_log(hardware: &dyn Hardware) {
    let Engine::Compiled(compiler) = hardware.engine() else {
        unreachable!()
    };
    match compiler.compile(&churn(1), "unheard_of x;") {
        Err(Error::Compile(log)) => assert!(log.contains("unheard_of"), "{log}"),
        other => panic!("{other:?}"),
    }
}
