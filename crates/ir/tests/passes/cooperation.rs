//! Loops that a group runs together, in cases that random kernels do not reach.

use wavelaunch_ir::Scalar::{U32, Usize};
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{BinaryOp, Input, Kernel, Schedule, Value};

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
