//! Common kernels have all their checks proved, and lose them when a size is off by one.

use wavelaunch_ir::analysis::Prover;
use wavelaunch_ir::{Scalar::*, SiteSet, *};

use crate::launch::{Array, Launch};
use crate::sketch::{Sketch, group_kernel, item_kernel};

fn zeros(ty: Scalar, shape: &[usize]) -> Array {
    Array::new(ty, shape, |_| 0)
}

/// Every check is proved, and one is not once the first array's last axis is shorter.
#[track_caller]
fn assert_tight(kernel: &Kernel, mut launch: Launch) {
    let all = SiteSet::checks_of(&kernel.body);
    assert!(!all.is_empty());
    assert_eq!(launch.prove(kernel), all);
    *launch.arrays[0].shape.last_mut().unwrap() -= 1;
    assert_ne!(launch.prove(kernel), all);
}

/// A kernel that reads a vector wherever `write` says.
fn reader(write: impl FnOnce(&mut Sketch, Memory, Value)) -> Kernel {
    item_kernel(1, |s| {
        let (x, [i]) = (s.array(F32, 1, false), s.inputs(Input::Index));
        write(s, x, i);
    })
}

fn over(items: usize, len: usize) -> Launch {
    Launch::over(&[items], [zeros(F32, &[len])])
}

/// The counter is not an index until it has been added.
#[test]
fn signed_steps() {
    let stepping = |first| {
        reader(|s, x, i| {
            let centre = s.add(i, 2);
            s.for_range(
                Value::int(Isize, first),
                Value::int(Isize, 2),
                |s, step, _| {
                    let step = s.cast(step, Usize);
                    let index = s.add(centre, step);
                    s.load(x, &[index]);
                },
            );
        })
    };
    assert_tight(&stepping(-2), over(10, 13));
    assert!(over(10, 13).prove(&stepping(-3)).is_empty());
}

#[test]
fn guarded_stencil_with_signed_offsets() {
    let kernel = item_kernel(2, |s| {
        let x = s.array(F32, 2, false);
        let (index, end) = (s.inputs::<2>(Input::Index), s.inputs::<2>(Input::End));
        let inside = index
            .into_iter()
            .zip(end)
            .fold(Value::bool(true), |all, (i, n)| {
                let all = s.and(all, |s| s.gt(i, 0));
                s.and(all, |s| {
                    let next = s.add(i, 1);
                    s.lt(next, n)
                })
            });
        s.when(inside, |s| {
            s.for_range(-1, Value::int(Isize, 2), |s, by, _| {
                let moved = index.map(|i| {
                    let i = s.cast(i, Isize);
                    let i = s.add(i, by);
                    s.cast(i, Usize)
                });
                s.load(x, &moved);
            });
        });
    });
    assert_tight(&kernel, Launch::over(&[9, 7], [zeros(F32, &[9, 7])]));
}

#[test]
fn neighbour_computed_before_an_early_return() {
    let kernel = reader(|s, x, i| {
        let (left, is_first) = (s.sub(i, 1), s.eq(i, 0));
        s.break_if(is_first, s.end);
        s.load(x, &[left]);
    });
    assert_tight(&kernel, over(10, 9));
}

#[test]
fn clamped_and_periodic_neighbours() {
    let kernel = reader(|s, x, i| {
        let (n, left, has_left) = (s.input(Input::End(0)), s.local(i), s.gt(i, 0));
        s.when(has_left, |s| s.update(left, |s, i| s.sub(i, 1)));
        let (left, right) = (s.read(left), s.add(i, 1));
        let is_past = s.eq(right, n);
        for index in [
            left,
            s.select(is_past, Value::usize(0), right),
            s.divide(BinaryOp::Rem, right, n),
        ] {
            s.load(x, &[index]);
        }
    });
    assert_tight(&kernel, over(10, 10));
}

#[test]
fn coordinates_from_floats_under_signed_guards() {
    let kernel = reader(|s, x, i| {
        let (n, position) = (s.input(Input::End(0)), s.cast(i, F32));
        let (n, u) = (s.cast(n, I32), s.cast(position, I32));
        let inside = s.ge(u, 0);
        let inside = s.and(inside, |s| s.lt(u, n));
        s.when(inside, |s| {
            let u = s.cast(u, Usize);
            s.load(x, &[u]);
        });
    });
    assert_tight(&kernel, over(10, 10));
}

#[test]
fn guard_that_goes_on_to_load() {
    let kernel = reader(|s, x, i| {
        let inside = s.lt(i, 6);
        let is_set = s.and(inside, |s| {
            let value = s.load(x, &[i]);
            s.gt(value, 0)
        });
        s.when(is_set, |s| _ = s.load(x, &[i]));
    });
    assert_tight(&kernel, over(10, 6));
}

#[test]
fn rows_of_a_flat_array_with_an_argument() {
    let kernel = reader(|s, x, i| {
        let (unused, width) = (s.argument(U32), s.argument(Usize));
        s.print(&[unused]);
        s.for_range(0, width, |s, k, _| {
            let row = s.mul(i, width);
            let index = s.add(row, k);
            s.load(x, &[index]);
        });
    });
    assert_eq!(
        Prover::new(&kernel, None).unwrap().relevant_arguments(),
        [1]
    );
    assert_tight(
        &kernel,
        Launch {
            arguments: vec![0, 4],
            ..over(10, 40)
        },
    );
}

#[test]
fn while_loop_with_a_stride() {
    let kernel = reader(|s, x, i| {
        let k = s.local(i);
        s.while_var(
            k,
            |s, k| s.lt(k, 50),
            |s, k| {
                s.load(x, &[k]);
                s.add(k, 10)
            },
        );
    });
    assert_tight(&kernel, over(10, 50));
}

#[test]
fn ring_buffer() {
    let kernel = reader(|s, x, _| {
        let place = s.local(Value::usize(0));
        s.for_range(0, Value::usize(1000), |s, _, _| {
            s.update(place, |s, place| {
                s.load(x, &[place]);
                let next = s.add(place, 1);
                s.divide(BinaryOp::Rem, next, 7)
            });
        });
    });
    assert_tight(&kernel, over(3, 7));
}

#[test]
fn triangle() {
    let kernel = reader(|s, x, i| {
        s.for_range(0, i, |s, j, _| {
            let distance = s.sub(i, j);
            let index = s.sub(distance, 1);
            s.load(x, &[index]);
        });
    });
    assert_tight(&kernel, over(10, 9));
}

#[test]
fn reversed_range_that_can_be_empty() {
    let kernel = reader(|s, x, i| {
        let (least, greatest, any) = (Value::usize(0), s.sub(i, 1), s.gt(i, 0));
        let count = s.select(any, i, least);
        s.for_range(0, count, |s, k, _| {
            let value = s.sub(greatest, k);
            let index = s.op(
                Usize,
                Op::Within {
                    value,
                    least,
                    greatest,
                },
            );
            s.load(x, &[index]);
        });
    });
    assert_tight(&kernel, over(10, 9));
}

#[test]
fn one_wrapping_test_for_both_ends() {
    let kernel = reader(|s, x, i| {
        let left = s.sub(i, 1);
        let inside = s.lt(left, 8);
        s.when(inside, |s| {
            let right = s.add(i, 1);
            s.load(x, &[left]);
            s.load(x, &[right]);
        });
    });
    assert_tight(&kernel, over(10, 10));
}

#[test]
fn euclidean_remainder() {
    let kernel = reader(|s, x, i| {
        let i = s.cast(i, I32);
        let left = s.sub(i, 1);
        let rest = s.divide(BinaryOp::Rem, left, 10);
        let is_negative = s.lt(rest, 0);
        let change = s.select(is_negative, Value::int(I32, 10), Value::zero(I32));
        let index = s.add(rest, change);
        let index = s.cast(index, Usize);
        s.load(x, &[index]);
    });
    assert_tight(&kernel, over(10, 10));
}

#[test]
fn histogram_of_bytes() {
    let kernel = item_kernel(1, |s| {
        let (bins, pixels, [i]) = (
            s.array(U32, 1, true),
            s.array(U8, 1, false),
            s.inputs(Input::Index),
        );
        let pixel = s.load(pixels, &[i]);
        let bin = s.cast(pixel, Usize);
        s.atomic_add(bins, &[bin], Value::u32(1));
    });
    assert_tight(
        &kernel,
        Launch::over(&[5], [zeros(U32, &[256]), zeros(U8, &[5])]),
    );
}

#[test]
fn tree_sum() {
    let kernel = group_kernel(1, |s| {
        let (sums, x) = (s.array(F32, 1, true), s.array(F32, 1, false));
        let [i, me, size, group] = [Input::Index, Input::Local, Input::GroupSize, Input::Group]
            .map(|input| s.input(input(0)));
        let (tile, inside) = (s.shared(F32, &[size]), s.in_range());
        s.when(inside, |s| {
            let value = s.load(x, &[i]);
            s.store(tile, &[me], value);
        });
        let half = s.divide(BinaryOp::Div, size, 2);
        let step = s.local(half);
        s.while_var(
            step,
            |s, step| s.gt(step, 0),
            |s, step| {
                s.barrier();
                let is_active = s.lt(me, step);
                s.when(is_active, |s| {
                    let other = s.add(me, step);
                    let (a, b) = (s.load(tile, &[me]), s.load(tile, &[other]));
                    let sum = s.add(a, b);
                    s.store(tile, &[me], sum);
                });
                s.shr(step, 1)
            },
        );
        let is_first = s.eq(me, 0);
        s.when(is_first, |s| {
            let sum = s.load(tile, &[Value::usize(0)]);
            s.store(sums, &[group], sum);
        });
    });
    assert_tight(
        &kernel,
        Launch::over(&[100], [zeros(F32, &[2]), zeros(F32, &[100])]).in_groups(&[64]),
    );
}

#[test]
fn an_earlier_check_proves_nothing() {
    let kernel = reader(|s, x, i| {
        s.load(x, &[i]);
        s.load(x, &[i]);
    });
    assert!(over(10, 9).prove(&kernel).is_empty());
}

#[test]
fn a_guard_on_a_truncated_index_holds_only_while_it_fits() {
    let kernel = reader(|s, x, i| {
        let byte = s.cast(i, U8);
        let inside = s.lt(byte, 5);
        s.when(inside, |s| _ = s.load(x, &[i]));
    });
    assert_tight(&kernel, over(256, 5));
    assert!(over(257, 5).prove(&kernel).is_empty());
}

#[test]
fn a_loops_exit_condition_proves_nothing() {
    let kernel = reader(|s, x, i| {
        let k = s.local(i);
        s.while_var(k, |s, k| s.ge(k, 5), |s, k| s.shr(k, 1));
        let k = s.read(k);
        s.load(x, &[k]);
    });
    assert!(over(10, 5).prove(&kernel).is_empty());
}

#[test]
fn deep_nests_take_little_time() {
    fn nest(s: &mut Sketch, x: Memory, depth: u32) {
        let k = s.local(Value::usize(0));
        s.while_var(
            k,
            |s, k| s.lt(k, 4),
            |s, k| {
                s.load(x, &[k]);
                if depth > 0 {
                    nest(s, x, depth - 1);
                }
                s.add(k, 1)
            },
        );
    }
    assert_tight(&reader(|s, x, _| nest(s, x, 40)), over(1, 4));
}
