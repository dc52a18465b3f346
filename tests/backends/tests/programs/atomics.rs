//! Every atomic on every number type, in global and in shared memory. The updated numbers are
//! neighbours, so the narrow ones share words.

use wavelaunch_ir::{
    AtomicOp as A, BinaryOp, Builder, CompareOp, Constant, Location, Memory, Op, Scalar,
    SharedBlock, Stmt, ThreadInput, Value,
};

use crate::case::{Case, INPUT, OUTPUT, THREADS, at, in_word, program, scaled};
use crate::operations::TYPES;

const SHARED: Memory = Memory::Shared(0);
/// `None` is a compare-and-exchange. Each has the number at its own place here.
const UPDATES: [Option<A>; 8] = [
    Some(A::Add),
    Some(A::Min),
    Some(A::Max),
    Some(A::Swap),
    None,
    Some(A::And),
    Some(A::Or),
    Some(A::Xor),
];
const START: i32 = 3;

fn number(ty: Scalar, value: i32) -> Constant {
    if ty.is_float() {
        Constant::float(ty, value.into())
    } else {
        Constant::int(ty, value.into())
    }
}

/// Small enough that every sum is exact in `f16`, and never the number at the start.
fn operand(ty: Scalar, thread: u32) -> Constant {
    number(ty, thread as i32 * 7 % 16 * 2 - 14)
}

/// What one update leaves, by the IR's own folding where it has that.
fn apply(update: Option<A>, old: Constant, x: Constant) -> Constant {
    let ty = old.ty;
    let op = match update {
        None if old != number(ty, START) => return old,
        None | Some(A::Swap) => return x,
        Some(A::Add) => BinaryOp::Add,
        Some(A::Min) if ty.is_float() => {
            return Constant::float(ty, old.as_float().min(x.as_float()));
        }
        Some(A::Max) if ty.is_float() => {
            return Constant::float(ty, old.as_float().max(x.as_float()));
        }
        Some(A::Min) => BinaryOp::Min,
        Some(A::Max) => BinaryOp::Max,
        Some(A::And) => BinaryOp::And,
        Some(A::Or) => BinaryOp::Or,
        Some(A::Xor) => BinaryOp::Xor,
    };
    match Builder::new().binary(op, Value::Constant(old), Value::Constant(x)) {
        Value::Constant(new) => new,
        Value::Temp(_) => panic!("{op:?} does not fold"),
    }
}

/// The output is the eight numbers, in eight words, and then a word for each old value.
fn updates(ty: Scalar, memory: Memory) -> Case {
    let updates = &UPDATES[..if ty.is_float() { 5 } else { 8 }];
    let (space, groups) = if memory == SHARED {
        ("shared", 1)
    } else {
        ("global", 4)
    };
    let threads = groups * THREADS;
    let mut program = program(&format!("{space}_atomics_on_{ty}"), |b, thread| {
        let copy = |b: &mut Builder, from, to| {
            let local = b.op(Scalar::U32, Op::Thread(ThreadInput::Local(0)));
            let few = b.compare(CompareOp::Lt, local, Value::u32(8));
            b.when(few, |b| {
                let value = b.op(ty, Op::Load(at(from, ty, local)));
                b.push(Stmt::Store(at(to, ty, local), value));
            });
        };
        if memory == SHARED {
            copy(b, OUTPUT, SHARED);
            b.push(Stmt::Barrier(Location::GENERATED));
        }
        let access = in_word(b, INPUT, ty, thread);
        let value = b.op(ty, Op::Load(access));
        for (place, update) in (0..).zip(updates) {
            let access = at(memory, ty, Value::u32(place));
            let old = b.op(
                ty,
                match *update {
                    Some(op) => Op::Atomic { op, access, value },
                    None => Op::CompareExchange {
                        access,
                        expected: Value::Constant(number(ty, START)),
                        new: value,
                    },
                },
            );
            let word = scaled(b, thread, 1, Value::u32(8 + place * threads));
            let access = in_word(b, OUTPUT, ty, word);
            b.push(Stmt::Store(access, old));
        }
        if memory == SHARED {
            b.push(Stmt::Barrier(Location::GENERATED));
            copy(b, SHARED, OUTPUT);
        }
    });
    if memory == SHARED {
        program.shared.push(SharedBlock { bytes: 64 });
    }
    let spot = move |place: usize| {
        (
            place * ty.size() as usize / 8,
            place as u32 * ty.bits() % 64,
        )
    };
    let mut output = vec![0; 8 + updates.len() * threads as usize];
    for (word, shift) in (0..8).map(spot) {
        output[word] |= number(ty, START).bits << shift;
    }
    Case {
        program,
        groups,
        input: (0..threads)
            .map(|thread| operand(ty, thread).bits)
            .collect(),
        output,
        check: Box::new(move |output| {
            let all_olds = output[8..].chunks(threads as usize);
            for (place, (&update, olds)) in updates.iter().zip(all_olds).enumerate() {
                // In whatever order they ran, each value that was left is one that was found next.
                let (word, shift) = spot(place);
                let mut found = olds.to_vec();
                found.push(Constant::from_bits(ty, output[word] >> shift).bits);
                let mut left = vec![number(ty, START).bits];
                left.extend((0..).zip(olds).map(|(thread, &old)| {
                    apply(update, Constant::from_bits(ty, old), operand(ty, thread)).bits
                }));
                found.sort_unstable();
                left.sort_unstable();
                assert_eq!(found, left, "{update:?}");
            }
        }),
    }
}

/// Each thread has two zeros of its own, and updates them with the other zero: by `Min`, then `Max`.
fn zeros(ty: Scalar) -> Case {
    let zero = move |thread: u32| Constant::float(ty, [0.0, -0.0][thread as usize % 2]).bits;
    let program = program(&format!("atomics_order_the_zeros_of_{ty}"), |b, thread| {
        let access = in_word(b, INPUT, ty, thread);
        let value = b.op(ty, Op::Load(access));
        for (place, op) in (0..).zip([A::Min, A::Max]) {
            let word = scaled(b, thread, 2, Value::u32(place));
            let access = in_word(b, OUTPUT, ty, word);
            b.op(ty, Op::Atomic { op, access, value });
        }
    });
    let wanted = [zero(1), zero(0)].repeat(THREADS as usize);
    Case {
        program,
        groups: 1,
        input: (1..=THREADS).map(zero).collect(),
        output: (0..THREADS).flat_map(|thread| [zero(thread); 2]).collect(),
        check: Box::new(move |output| assert_eq!(output, wanted)),
    }
}

pub fn cases() -> Vec<Case> {
    let numbers = TYPES.into_iter().filter(|&ty| ty != Scalar::Bool);
    numbers
        .flat_map(|ty| [updates(ty, OUTPUT), updates(ty, SHARED)])
        .chain([Scalar::F16, Scalar::BF16, Scalar::F32, Scalar::F64].map(zeros))
        .collect()
}
