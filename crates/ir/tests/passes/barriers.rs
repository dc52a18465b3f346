//! Which barriers are refused, and what the user is told.

use wavelaunch_ir::analysis::{check_barriers, shared_bytes};
use wavelaunch_ir::{Scalar::*, *};

use crate::sketch::{Sketch, group_kernel};

#[track_caller]
fn assert_refused(advice: &str, write: impl FnOnce(&mut Sketch)) {
    let error = check_barriers(&group_kernel(1, write)).unwrap_err();
    assert!(
        error.to_string().starts_with("sketch.rs:7: ") && error.message.contains(advice),
        "{error}"
    );
}

fn barrier_on_line_7(s: &mut Sketch) {
    s.line = 7;
    s.barrier();
}

fn barrier_if_positive(s: &mut Sketch, value: Value) {
    let condition = s.gt(value, 0);
    s.when(condition, barrier_on_line_7);
}

#[test]
fn early_return() {
    assert_refused("if item.in_range()", |s| {
        s.barrier();
        let inside = s.in_range();
        let outside = s.unary(UnaryOp::Not, inside);
        s.break_if(outside, s.end);
        barrier_on_line_7(s);
    });
}

#[test]
fn conditions_that_differ_between_items() {
    let sources: [fn(&mut Sketch) -> Value; 5] = [
        |s| s.input(Input::Local(0)),
        |s| s.collective(Collective::PrefixSum, Value::u32(1)),
        |s| {
            let x = s.array(U32, 1, true);
            s.load(x, &[Value::usize(0)])
        },
        |s| {
            let tile = s.shared(U32, &[Value::usize(1)]);
            s.load(tile, &[Value::usize(0)])
        },
        |s| {
            let (var, inside) = (s.local(Value::u32(0)), s.in_range());
            s.when(inside, |s| {
                s.print(&[]);
                s.assign(var, Value::u32(1));
            });
            s.read(var)
        },
    ];
    for source in sources {
        assert_refused("differ from item to item", |s| {
            let value = source(s);
            barrier_if_positive(s, value);
        });
    }
}

#[test]
fn a_break_after_the_barrier_splits_the_next_round() {
    assert_refused("some items can leave", |s| {
        s.for_range(0, Value::usize(4), |s, _, label| {
            barrier_on_line_7(s);
            let inside = s.in_range();
            s.break_if(inside, label);
        });
    });
}

#[test]
fn a_broadcast_has_one_source() {
    assert_refused("same item", |s| {
        let me = s.input(Input::Local(0));
        s.line = 7;
        s.collective(Collective::Broadcast(me), me);
    });
}

#[test]
fn conditions_that_the_group_agrees_on() {
    let kernel = group_kernel(1, |s| {
        let (lengths, [group], [me]) = (
            s.array(U32, 1, false),
            s.inputs(Input::Group),
            s.inputs(Input::Local),
        );
        let length = s.load(lengths, &[group]);
        barrier_if_positive(s, length);
        let error = s.local(Value::usize(1));
        s.while_var(
            error,
            |s, error| s.gt(error, 0),
            |s, _| {
                s.for_range(0, me, |s, _, _| s.assign(error, me));
                let own = s.read(error);
                s.collective(Collective::Reduce(BinaryOp::Max), own)
            },
        );
    });
    assert_eq!(check_barriers(&kernel), Ok(()));
}

#[test]
fn shared_arrays_are_made_once_and_have_constant_shapes() {
    assert_refused("inside a loop", |s| {
        s.line = 7;
        s.for_range(0, Value::usize(2), |s, _, _| {
            _ = s.shared(F32, &[Value::usize(4)])
        });
    });
    let sized_by = |input: Input| {
        group_kernel(1, |s| {
            let size = s.input(input);
            let padded = s.add(size, 1);
            s.shared(F32, &[padded, Value::usize(3)]);
        })
    };
    assert_eq!(shared_bytes(&sized_by(Input::GroupSize(0)), &[8]), Ok(112));
    assert_eq!(
        shared_bytes(&sized_by(Input::GroupSize(0)), &[usize::MAX - 1]),
        Ok(u64::MAX)
    );
    assert!(
        shared_bytes(&sized_by(Input::End(0)), &[8])
            .unwrap_err()
            .message
            .contains("`tile`")
    );
}
