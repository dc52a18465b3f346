//! Ways out of loops and blocks, barriers, and awkward names.

use wavelaunch_ir::Memory;
use wavelaunch_ir::{
    BinaryOp, Builder, CompareOp, Label, Location, Loop, Op, Private, Program, Scalar::U32,
    Scalar::U64, SharedBlock, Stmt, Value, Var,
};

use crate::case::{Case, OUTPUT, THREADS, at, program, scaled};

/// One group, whose thread `t` must leave `expected(t)` in word `t`.
fn case(program: Program, expected: impl Fn(u64) -> u64) -> Case {
    let expected: Vec<u64> = (0..THREADS.into()).map(expected).collect();
    Case {
        program,
        groups: 1,
        input: vec![0],
        output: vec![0; expected.len()],
        check: Box::new(move |output| assert_eq!(output, expected)),
    }
}

fn store(b: &mut Builder, thread: Value, value: Value) {
    let value = b.cast(value, U64);
    b.push(Stmt::Store(at(OUTPUT, U64, thread), value));
}

fn break_if(b: &mut Builder, x: Value, y: Value, label: Label) {
    let equal = b.compare(CompareOp::Eq, x, y);
    b.when(equal, |b| b.push(Stmt::Break(label)));
}

/// `var = var * 3 + value`.
fn mix(b: &mut Builder, var: Var, value: Value) -> Value {
    let old = b.read(var);
    let new = scaled(b, old, 3, value);
    b.assign(var, new);
    new
}

fn exits() -> Case {
    let program = program("exits", |b, thread| {
        let (all, outer, next, inner) = (b.label(), b.label(), b.label(), b.label());
        let (hash, i) = (b.var(U32), b.temp(U32));
        let body = b.block(|b| {
            let step = b.block(|b| {
                let j = b.var(U32);
                b.assign(j, Value::u32(0));
                let body = b.block(|b| {
                    let old = b.read(j);
                    let new = scaled(b, old, 1, Value::u32(1));
                    b.assign(j, new);
                    let place = scaled(b, Value::Temp(i), 8, new);
                    break_if(b, place, thread, next);
                    let twice = scaled(b, place, 2, Value::u32(0));
                    break_if(b, twice, thread, outer);
                    let thrice = scaled(b, place, 3, Value::u32(0));
                    break_if(b, thrice, thread, all);
                    mix(b, hash, place);
                    break_if(b, new, Value::u32(6), inner);
                });
                b.push(Stmt::Loop(Loop::open(inner, body)));
                break_if(b, Value::Temp(i), thread, next);
                mix(b, hash, Value::u32(1));
            });
            let body = vec![Stmt::Block {
                label: next,
                body: step,
            }];
            b.push(Stmt::Loop(Loop::counted(
                outer,
                i,
                Value::u32(0)..Value::u32(5),
                body,
            )));
            let hash = mix(b, hash, Value::u32(2));
            store(b, thread, hash);
        });
        b.push(Stmt::Block { label: all, body });
    });
    case(program, |thread| {
        let mut hash = 0u32;
        let mut mix = |value: u64| {
            hash = hash.wrapping_mul(3).wrapping_add(value as u32);
            hash
        };
        'outer: for i in 0..5 {
            for place in (1..=6).map(|j| i * 8 + j) {
                match thread {
                    _ if thread == place => continue 'outer,
                    _ if thread == place * 2 => break 'outer,
                    _ if thread == place * 3 => return 0,
                    _ => mix(place),
                };
            }
            if i != thread {
                mix(1);
            }
        }
        mix(2).into()
    })
}

/// A thread writes its word, its neighbour overwrites it, and the thread must see that.
fn barriers() -> Case {
    let program = program("barriers_order_global_memory", |b, thread| {
        store(b, thread, Value::u32(1000));
        b.push(Stmt::Barrier(Location::GENERATED));
        let odd = b.binary(BinaryOp::And, thread, Value::u32(1));
        let odd = b.compare(CompareOp::Ne, odd, Value::u32(0));
        let neighbour = b.binary(BinaryOp::Xor, thread, Value::u32(1));
        b.when(odd, |b| store(b, neighbour, thread));
        b.push(Stmt::Barrier(Location::GENERATED));
        let seen = b.op(U64, Op::Load(at(OUTPUT, U64, thread)));
        let more = b.binary(BinaryOp::Add, seen, Value::int(U64, 1));
        store(b, thread, more);
    });
    case(
        program,
        |thread| if thread % 2 == 0 { thread + 2 } else { 1001 },
    )
}

fn private_array() -> Case {
    let program = program("private_array", |b, thread| {
        let (array, hash) = (b.private(Private { ty: U32, len: 12 }), b.var(U32));
        b.for_each(Value::u32(0), Value::u32(12), |b, i| {
            let value = b.binary(BinaryOp::Xor, i, thread);
            b.push(Stmt::Store(at(array, U32, i), value));
        });
        b.for_each(Value::u32(0), Value::u32(12), |b, i| {
            let place = b.binary(BinaryOp::Sub, Value::u32(11), i);
            let value = b.op(U32, Op::Load(at(array, U32, place)));
            mix(b, hash, value);
        });
        let hash = b.read(hash);
        store(b, thread, hash);
    });
    case(program, |thread| {
        (0..12).rev().fold(0, |hash, i| hash * 3 + (i ^ thread))
    })
}

/// Passes values through both ends of `bytes` of shared memory, in two blocks.
pub fn shared_memory(bytes: u32) -> Case {
    let sizes = [THREADS * 4 + 8, bytes - THREADS * 4 - 16];
    let mut program = program("shared_memory", |b, thread| {
        let places = [(0, 0), (1, sizes[1] / 4 - THREADS)];
        let access = |b: &mut Builder, (block, first), thread| {
            at(
                Memory::Shared(block),
                U32,
                scaled(b, thread, 1, Value::u32(first)),
            )
        };
        for place in places {
            let (access, value) = (
                access(b, place, thread),
                scaled(b, thread, 1, Value::u32(place.0)),
            );
            b.push(Stmt::Store(access, value));
        }
        b.push(Stmt::Barrier(Location::GENERATED));
        let mirror = b.binary(BinaryOp::Sub, Value::u32(THREADS - 1), thread);
        let [high, low] = places.map(|place| {
            let access = access(b, place, mirror);
            b.op(U32, Op::Load(access))
        });
        let both = scaled(b, high, 1000, low);
        store(b, thread, both);
    });
    program.shared = sizes.map(|bytes| SharedBlock { bytes }).into();
    case(program, |thread| {
        (u64::from(THREADS) - 1 - thread) * 1001 + 1
    })
}

pub fn cases() -> Vec<Case> {
    let named = ["float", "enqueue", "main", "r#dot", "__", "größe", "核"].map(|name| {
        case(
            program(name, |b, thread| store(b, thread, thread)),
            |thread| thread,
        )
    });
    let others = [exits(), barriers(), private_array(), shared_memory(1024)];
    others.into_iter().chain(named).collect()
}
