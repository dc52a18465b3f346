//! Collectives, and faults in groups.

use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Scalar::*, *};

use crate::launch::{Array, Launch};
use crate::sketch::group_kernel;

fn apply(kind: Collective, ty: Scalar) -> Kernel {
    group_kernel(1, |s| {
        let (x, [i]) = (s.array(ty, 1, true), s.inputs(Input::Index));
        // Twice, since the second reuses the first one's scratch.
        let value = s.load(x, &[i]);
        s.collective(kind, value);
        let result = s.collective(kind, value);
        s.store(x, &[i], result);
    })
}

#[test]
fn collectives_at_any_size() {
    use BinaryOp::*;
    for size in [1, 2, 3, 7, 8, 12, 33, 96, 160] {
        let numbers = [
            Collective::Reduce(Add),
            Collective::Reduce(Min),
            Collective::PrefixSum,
            Collective::Broadcast(Value::usize(size / 2)),
        ];
        let on_numbers = numbers
            .into_iter()
            .flat_map(|kind| [I8, U32, I64, F32, F64].map(|ty| (kind, ty)));
        for (kind, ty) in on_numbers.chain([And, Or].map(|op| (Collective::Reduce(op), Bool))) {
            let kernel = apply(kind, ty);
            let launch = Launch::over(
                &[size],
                [Array::new(ty, &[size], |place| {
                    (place as i128 * 37) % 101 - 40
                })],
            )
            .in_groups(&[size]);
            let expected = launch.run_kernel(&kernel, 1).unwrap();
            for subgroup in [None, Some(4), Some(32)] {
                launch.compare(
                    &kernel,
                    &Variant {
                        subgroup,
                        ..launch.plain()
                    },
                    &expected,
                );
            }
        }
    }
}

/// The floats round, so this also shows that the order of a sum is the same on every path.
#[test]
fn subgroups_of_any_size_on_any_device() {
    use BinaryOp::*;
    let apply = |size: u32, ty, kind: Option<Collective>| {
        group_kernel(1, |s| {
            let (x, [i]) = (s.array(ty, 1, true), s.inputs(Input::Index));
            let value = s.load(x, &[i]);
            let scattered = s.mul(i, 5);
            let from = s.binary(And, scattered, Value::usize(size as usize - 1));
            let kind = kind.unwrap_or(Collective::Broadcast(from));
            let given = match kind {
                Collective::Ballot => s.compare(CompareOp::Lt, value, Value::zero(ty)),
                _ => value,
            };
            // Each reuses the scratch of those before it.
            s.subgroup(size, kind, given);
            s.collective(Collective::Reduce(Max), value);
            let result = s.subgroup(size, kind, given);
            let result = s.cast(result, ty);
            s.store(x, &[i], result);
        })
    };
    let kinds = [
        (F32, Some(Collective::Reduce(Add))),
        (I8, Some(Collective::Reduce(Min))),
        (F64, Some(Collective::PrefixSum)),
        (I64, Some(Collective::Ballot)),
        (I64, None),
    ];
    for size in [1, 2, 4, 8, 16, 32, 64] {
        for (threads, (ty, kind)) in [3 * size as usize, 128]
            .into_iter()
            .flat_map(|n| kinds.map(|it| (n, it)))
        {
            let values = Array::new(ty, &[threads], |place| (-3_i128).pow(place as u32 * 7 % 37));
            let launch = Launch::over(&[threads], [values]).in_groups(&[threads]);
            let kernel = apply(size, ty, kind);
            let expected = launch.run_kernel(&kernel, 1).unwrap();
            for subgroup in [None, Some(4), Some(32), Some(64), Some(128)] {
                let variant = Variant {
                    subgroup,
                    ..launch.plain()
                };
                launch.compare(&kernel, &variant, &expected);
            }
        }
    }
}

#[test]
fn all_items_get_the_same_bits_from_a_sum_that_rounds() {
    let launch = Launch::over(
        &[96],
        [Array::new(F32, &[96], |place| {
            (-3_i128).pow(place as u32 % 40)
        })],
    )
    .in_groups(&[96]);
    for subgroup in [None, Some(32)] {
        let (arrays, _) = launch
            .run_variant(
                &apply(Collective::Reduce(BinaryOp::Add), F32),
                &Variant {
                    subgroup,
                    ..launch.plain()
                },
            )
            .unwrap();
        let sums = arrays[0].bits();
        assert_eq!(sums, [sums[0]; 96]);
    }
}

#[test]
fn a_fault_stops_the_whole_group_in_an_endless_loop() {
    for is_inside in [false, true] {
        let kernel = group_kernel(1, |s| {
            let (x, [me]) = (s.array(U32, 1, false), s.inputs(Input::Local));
            if !is_inside {
                s.load(x, &[me]);
            }
            s.for_range(0, Value::usize(usize::MAX), |s, _, _| {
                if is_inside {
                    s.load(x, &[me]);
                }
                s.barrier();
            });
        });
        let launch = Launch::over(&[4], [Array::new(U32, &[3], |_| 0)]).in_groups(&[4]);
        let fault = launch
            .run_variant(&kernel, &launch.plain())
            .unwrap()
            .1
            .fault
            .unwrap();
        assert_eq!((fault.item, fault.values), (vec![3], vec![3, 3]));
    }
}

#[test]
fn a_shuffles_lane_is_loaded_once() {
    let kernel = group_kernel(1, |s| {
        let lanes = s.array(Usize, 1, true);
        let lane = s.load(lanes, &[Value::usize(0)]);
        let got = s.subgroup(4, Collective::Broadcast(lane), Value::usize(1));
        s.store(lanes, &[Value::usize(1)], got);
    });
    let launch = Launch::over(&[8], [Array::new(Usize, &[2], |_| 0)]).in_groups(&[8]);
    let mut once = Vec::new();
    let program = passes::compile(&kernel, &launch.plain()).unwrap();
    program.body.walk(|stmt| match stmt {
        Stmt::Let(_, Op::Load(access)) if access.memory == Memory::Global(0) => {
            once.push(access.once)
        }
        _ => {}
    });
    assert_eq!(once, [true]);
}
