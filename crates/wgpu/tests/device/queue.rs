//! Transfers, bindings, batches and events.

use std::time::{Duration, Instant};

use wavelaunch_backend::{Buffer, Error};
use wavelaunch_ir::Scalar::U32;
use wavelaunch_ir::{BinaryOp, Input, Memory, Op, Param, ParamSource, Program};

use crate::rig::{Random, Rig, THREADS, affine, load, program, store, thread};

/// `x = 3 * x + n`, where `n` is the last of `params_size` bytes.
fn stepper(params_size: u32) -> Program {
    let mut program = program(&[true], |b| {
        let (own, addend) = (thread(b), b.op(U32, Op::Param(0)));
        let old = load(b, Memory::Global(0), U32, own);
        let tripled = affine(b, old, 3, 0);
        let new = b.binary(BinaryOp::Add, tripled, addend);
        store(b, Memory::Global(0), own, new);
    });
    program.params_size = params_size;
    program.params = vec![Param {
        source: ParamSource::Input(Input::Argument(0)),
        ty: U32,
        offset: params_size - 4,
    }];
    program
}

fn words(rig: &Rig) -> Box<dyn Buffer> {
    rig.queue.allocate(4 * u64::from(THREADS)).unwrap()
}

fn copy(rig: &Rig, from: (&dyn Buffer, usize), to: (&dyn Buffer, usize), size: usize) {
    let [from_offset, to_offset, size] = [from.1, to.1, size].map(|n| n as u64);
    // SAFETY: the tests' spans are apart, and inside their own buffers.
    unsafe { rig.queue.copy(from.0, from_offset, to.0, to_offset, size) }.unwrap();
}

pub fn unaligned_transfers(rig: &Rig) {
    const HALF: usize = 512;
    let mut random = Random(5);
    let buffers = [(); 2].map(|()| rig.queue.allocate(2 * HALF as u64).unwrap());
    let mut models = [[0; 2 * HALF]; 2];
    for round in 0..200 {
        let unit = [1, 4][random.below(2)];
        let size = (1 + random.below([5, 60][round % 2])) * unit;
        let [from, to] = [0, HALF].map(|half| half + random.below(HALF - size) / unit * unit);
        let (source, target) = (random.below(2), random.below(2));
        let bytes: Vec<_> = (0..size).map(|_| random.bits() as u8).collect();
        rig.write(&*buffers[source], from, &bytes);
        copy(
            rig,
            (&*buffers[source], from),
            (&*buffers[target], to),
            size,
        );
        models[source][from..][..size].copy_from_slice(&bytes);
        models[target][to..][..size].copy_from_slice(&bytes);
        if round % 10 == 0 {
            assert_eq!(rig.read(&*buffers[target], to, size), bytes);
        }
    }
    for (buffer, model) in buffers.iter().zip(models) {
        assert_eq!(rig.read(&**buffer, 0, 2 * HALF), model);
    }
}

/// More than passes through a staging buffer at once.
pub fn large_transfers(rig: &Rig) {
    let bytes: Vec<_> = (0..9_000_001).map(|n| (n % 251) as u8).collect();
    let buffer = rig.queue.allocate(20_000_000).unwrap();
    rig.write(&*buffer, 3, &bytes);
    copy(rig, (&*buffer, 3), (&*buffer, 10_000_001), bytes.len());
    let wanted = [&[0], &bytes[..], &[0]].concat();
    assert!(rig.read(&*buffer, 10_000_000, wanted.len()) == wanted);
}

pub fn one_buffer_twice(rig: &Rig) {
    let program = program(&[false, true], |b| {
        let own = thread(b);
        let value = load(b, Memory::Global(0), U32, own);
        let offset = affine(b, own, 1, THREADS);
        store(b, Memory::Global(1), offset, value);
    });
    let module = rig.load(&program).unwrap();
    let half: Vec<_> = (0..=255).collect();
    let [both, other] = [(); 2].map(|()| rig.upload(&[&half[..], &[0; 256]].concat()));
    for target in [&both, &other] {
        let buffers = [&*both, &**target];
        rig.dispatch(&*module, &buffers, &[0; 8], 1).unwrap();
    }
    assert_eq!(rig.read(&*both, 256, 256), half);
    assert_eq!(rig.read(&*other, 256, 256), half);
}

/// Several batches of two programs, one with too many parameters for immediates.
pub fn long_runs(rig: &Rig) {
    let modules = [8, 1024].map(|size| (rig.load(&stepper(size)).unwrap(), size as usize));
    let (buffers, mut wanted) = ([words(rig), words(rig)], [0u32; 2]);
    let mut random = Random(6);
    for _ in 0..1500 {
        let ((module, size), which) = (&modules[random.below(2)], random.below(2));
        let addend = random.below(3) as u32;
        let params = [&vec![0; size - 4][..], &addend.to_le_bytes()].concat();
        let buffers = [&*buffers[which]];
        rig.dispatch(&**module, &buffers, &params, 1).unwrap();
        wanted[which] = wanted[which].wrapping_mul(3).wrapping_add(addend);
    }
    drop(modules);
    for (buffer, wanted) in buffers.iter().zip(wanted) {
        let got = rig.read(&**buffer, 0, 4 * THREADS as usize);
        assert_eq!(got, wanted.to_le_bytes().repeat(THREADS as usize));
    }
}

pub fn limits(rig: &Rig) {
    let Err(Error::OutOfMemory(message)) = rig.queue.allocate(1 << 50) else {
        panic!("a petabyte was allocated");
    };
    assert!(message.contains(&(1u64 << 50).to_string()), "{message}");

    // Some adapters have a million bindings.
    let many = program(&vec![false; 1_250_000], |_| {});
    let Err(Error::Unsupported(message)) = rig.load(&many) else {
        panic!("there was no limit on arrays");
    };
    assert!(message.contains("1250000 arrays"), "{message}");

    // Where a buffer of this size cannot be bound, it must not read as zeros.
    let (module, size) = (rig.load(&stepper(8)).unwrap(), 129 << 20);
    let large = rig.queue.allocate(size).unwrap();
    match rig.dispatch(&*module, &[&*large], &[1; 8], 1) {
        Ok(()) => assert_eq!(rig.read(&*large, 0, 4), [1; 4]),
        Err(error) => assert!(error.to_string().contains(&size.to_string()), "{error}"),
    }
    let small = words(rig);
    rig.dispatch(&*module, &[&*small], &[1; 8], 1).unwrap();
    assert_eq!(rig.read(&*small, 0, 4), [1; 4]);
}

pub fn events(rig: &Rig) {
    let (module, buffer) = (rig.load(&stepper(8)).unwrap(), words(rig));
    let began = Instant::now();
    let mut events = vec![rig.queue.record_event().unwrap()];
    assert_eq!(rig.queue.elapsed(&*events[0], &*events[0]), Ok(None));
    for _ in 0..300 {
        rig.dispatch(&*module, &[&*buffer], &[1; 8], 1).unwrap();
        events.push(rig.queue.record_event().unwrap());
    }
    rig.queue.sync().unwrap();
    let since_first = |index: usize| rig.queue.elapsed(&*events[0], &*events[index]).unwrap();
    let times: Vec<_> = (0..=300).map(|index| since_first(index).unwrap()).collect();
    assert!(times.is_sorted());
    assert!(Duration::ZERO < times[300] && times[300] < began.elapsed());
}

pub fn several_threads(rig: &Rig) {
    let module = rig.load(&stepper(8)).unwrap();
    let work = |rig: &Rig| {
        for round in 0..30 {
            let buffer = words(rig);
            rig.dispatch(&*module, &[&*buffer], &[round; 8], 1).unwrap();
            assert_eq!(rig.read(&*buffer, 0, 4), [round; 4]);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| work(rig));
            scope.spawn(|| work(&Rig::new(rig.hardware.clone())));
        }
    });
}
