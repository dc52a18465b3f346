//! Loops that a group runs together, in cases that random kernels do not reach.

use wavelaunch_ir::Scalar::{F32, U32, Usize};
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{BinaryOp, Input, Kernel, Op, Private, Schedule, Stmt, Value, flat};

use crate::launch::{Array, Launch};
use crate::sketch::item_kernel;

/// Compares the kernel with its program for groups of four items.
fn agrees(kernel: &Kernel, launch: &Launch, stage: u32, spread: u32) {
    let variant = Variant {
        schedule: Schedule {
            stage,
            spread,
            ..Schedule::plain(&[4])
        },
        proved: launch.prove(kernel),
        ..launch.plain()
    };
    launch.compare(kernel, &variant, &launch.run_kernel(kernel, 1).unwrap());
}

/// Each search ends within eight rounds, however far its bounds reach and lie apart.
#[test]
fn a_pool_ends_when_its_items_have_left() {
    for distance in [1, 1 << 27] {
        let kernel = item_kernel(1, |s| {
            let (x, out) = (s.array(U32, 1, false), s.array(Usize, 1, true));
            let [i] = s.inputs(Input::Index);
            let (start, found) = (s.mul(i, distance), s.local(Value::usize(0)));
            s.for_range(start, Value::usize(1 << 30), |s, k, exit| {
                let place = s.binary(BinaryOp::And, k, Value::usize(7));
                let value = s.load(x, &[place]);
                let is_it = s.eq(value, 6);
                s.assign(found, k);
                s.break_if(is_it, exit);
            });
            let found = s.read(found);
            s.store(out, &[i], found);
        });
        let arrays = [U32, Usize].map(|ty| Array::new(ty, &[8], |at| at as i128));
        agrees(&kernel, &Launch::over(&[7], arrays), 1, 1);
    }
}

/// As `array::from_fn(|k| a[[i, k]])` is lowered. The interpreter refuses to read what is unwritten.
#[test]
fn a_faulted_item_still_fills_its_private_array() {
    const LEN: usize = 70;
    let kernel = item_kernel(1, |s| {
        let [a, picks] = [(F32, 2), (Usize, 1)].map(|(ty, rank)| s.array(ty, rank, false));
        let out = s.array(F32, 1, true);
        let [i] = s.inputs(Input::Index);
        let pick = s.load(picks, &[i]);
        let row = s.private(Private {
            ty: F32,
            len: LEN as u32,
        });
        s.for_range(0, Value::usize(LEN), |s, k, _| {
            let value = s.load(a, &[i, k]);
            s.push(Stmt::Store(flat(row, F32, k), value));
        });
        let pick = s.min(pick, LEN as i32 - 1);
        let last = s.sub(Value::usize(LEN - 1), pick);
        let value = s.op(F32, Op::Load(flat(row, F32, last)));
        s.store(out, &[i], value);
    });
    let shapes = [(F32, &[4, LEN][..]), (Usize, &[3]), (F32, &[4])];
    let arrays = shapes.map(|(ty, shape)| Array::new(ty, shape, |at| at as i128));
    let launch = Launch::over(&[4], arrays);
    for spread in [1, 2] {
        agrees(&kernel, &launch, 8, spread);
    }
}

/// The owner skips its rounds, so its helpers have no results to store.
#[test]
fn a_faulted_item_has_no_running_sums_stored() {
    let kernel = item_kernel(1, |s| {
        let [a, first] = [2, 1].map(|rank| s.array(F32, rank, false));
        let out = s.array(F32, 2, true);
        let [i] = s.inputs(Input::Index);
        let (first, end) = (s.load(first, &[i]), s.shape(a)[1]);
        let sum = s.local(first);
        s.for_range(0, end, |s, k, _| {
            let value = s.load(a, &[i, k]);
            s.update(sum, |s, old| s.add(old, value));
            let so_far = s.read(sum);
            s.store(out, &[i, k], so_far);
        });
    });
    let shapes = [&[4, 3][..], &[3], &[4, 3]];
    let arrays = shapes.map(|shape| Array::new(F32, shape, |at| at as i128));
    agrees(&kernel, &Launch::over(&[4], arrays), 8, 2);
}

/// In 32 bits these items have the cells of the first four, whose stores a copy back would undo.
#[test]
fn a_box_far_past_its_array_does_not_wrap_into_it() {
    let kernel = item_kernel(1, |s| {
        let y = s.array(F32, 1, true);
        let [i] = s.inputs(Input::Index);
        let (first, len) = (s.mul(i, 4), s.shape(y)[0]);
        let is_inside = s.lt(first, len);
        s.when(is_inside, |s| {
            for part in 0..4 {
                let place = s.add(first, part);
                s.store(y, &[place], Value::float(F32, 1.0));
            }
        });
    });
    // With no bytes, any access to it panics.
    let mut y = Array::new(F32, &[16], |_| 0);
    y.bytes.clear();
    let launch = Launch {
        start: vec![1 << 30],
        ..Launch::over(&[(1 << 30) + 4], [y])
    };
    agrees(&kernel, &launch, 1, 1);
}
