//! Loops, blocks and breaks, against the same walked on the host.

use wavelaunch_ir::Scalar::{self, I8, I32, U8, U32, U64};
use wavelaunch_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Constant, Label, Location, Loop, Memory, Op,
    SharedBlock, Stmt, Unroll, Value, Var,
};

use crate::rig::{
    Formula, Random, Rig, THREADS, access, affine, load, pairs, program, store, thread,
};

/// Each step acts on one number, so that its last value tells the path that was taken.
enum Step {
    Mix(u32),
    /// Leaves the loop or block that is this deep.
    Break(usize),
    /// On one bit of the number.
    If(u32, Vec<Step>, Vec<Step>),
    Block(Vec<Step>),
    Thrice(Vec<Step>),
}

const MULTIPLIER: u32 = 0x2c92_77b5;

fn draw(random: &mut Random, depth: usize, room: u32) -> Vec<Step> {
    let mut steps = Vec::new();
    for _ in 0..1 + random.below(3) {
        let choice = if room == 0 { 0 } else { random.below(5) };
        steps.push(match choice {
            0 => Step::Mix(random.bits() as u32),
            1 => Step::Block(draw(random, depth + 1, room - 1)),
            2 => Step::Thrice(draw(random, depth + 1, room - 1)),
            _ => {
                let mut then = draw(random, depth, room / 2);
                then.push(Step::Break(random.below(depth)));
                let bit = 8 + random.below(24) as u32;
                Step::If(bit, then, draw(random, depth, room / 2))
            }
        });
    }
    steps
}

/// Gives the depth to which a break is still on its way.
fn walk(steps: &[Step], depth: usize, number: &mut u32) -> Result<(), usize> {
    let stop_here = |target| if target == depth { Ok(()) } else { Err(target) };
    for step in steps {
        match step {
            Step::Mix(addend) => *number = number.wrapping_mul(MULTIPLIER).wrapping_add(*addend),
            Step::Break(target) => return Err(*target),
            Step::If(bit, then, _) if *number & 1 << bit != 0 => walk(then, depth, number)?,
            Step::If(_, _, otherwise) => walk(otherwise, depth, number)?,
            Step::Block(body) => walk(body, depth + 1, number).or_else(stop_here)?,
            Step::Thrice(body) => (0..3)
                .try_for_each(|_| walk(body, depth + 1, number))
                .or_else(stop_here)?,
        }
    }
    Ok(())
}

fn build(b: &mut Builder, steps: &[Step], labels: &[Label], var: Var) {
    for step in steps {
        let (label, number) = (b.label(), b.read(var));
        let inner = [labels, &[label]].concat();
        let stmt = match step {
            Step::Mix(addend) => Stmt::Assign(var, affine(b, number, MULTIPLIER, *addend)),
            Step::Break(target) => Stmt::Break(labels[*target]),
            Step::If(bit, then, otherwise) => {
                let bit = b.binary(BinaryOp::And, number, Value::u32(1 << bit));
                Stmt::If {
                    condition: b.compare(CompareOp::Ne, bit, Value::u32(0)),
                    then: b.block(|b| build(b, then, labels, var)),
                    otherwise: b.block(|b| build(b, otherwise, labels, var)),
                }
            }
            Step::Block(body) => Stmt::Block {
                label,
                body: b.block(|b| build(b, body, &inner, var)),
            },
            Step::Thrice(body) => Stmt::Loop(Loop {
                unroll: [Unroll::Auto, Unroll::Full, Unroll::By(2)][label.0 as usize % 3],
                ..Loop::counted(
                    label,
                    b.temp(U32),
                    Value::u32(0)..Value::u32(3),
                    b.block(|b| build(b, body, &inner, var)),
                )
            }),
        };
        b.push(stmt);
    }
}

pub fn breaks(rig: &Rig) {
    let mut random = Random(3);
    let starts: Vec<_> = (0..256).map(|_| random.bits() as u32).collect();
    let row = |&start: &u32| vec![Constant::int(U32, start.into())];
    let rows: Vec<_> = starts.iter().map(row).collect();
    for round in 0..20 {
        let steps = [Step::Block(draw(&mut random, 1, 4))];
        let formula: Formula<'_> = Box::new(|b, x| {
            let var = b.var(U32);
            b.assign(var, x[0]);
            build(b, &steps, &[], var);
            b.read(var)
        });
        let got = rig.map(&rows, U32, &[formula], false);
        for (&start, got) in starts.iter().zip(&got[0]) {
            let mut wanted = start;
            walk(&steps, 0, &mut wanted).unwrap();
            assert_eq!(got.bits, wanted.into(), "nest {round}, from {start}");
        }
    }
}

/// Loops of every length, up to the ends of their counters' types.
pub fn unrolled(rig: &Rig) {
    for ty in [U8, I8, U32, I32, U64] {
        let (least, greatest) = ty.int_range();
        let ends = [least, greatest - 13].map(|first| (first..=first + 13).collect::<Vec<_>>());
        let ends = ends.map(|near| near.iter().map(|end| Constant::int(ty, *end)).collect());
        let mut rows: Vec<_> = ends.iter().flat_map(|near: &Vec<_>| pairs(near)).collect();
        rows.push(vec![ends[1][13], ends[0][0]]);
        rows.extend((ty.size() == 1).then(|| vec![ends[0][0], ends[1][13]]));
        let formula: Formula<'_> = Box::new(|b, x| {
            let (var, label, counter) = (b.var(U32), b.label(), b.temp(ty));
            let body = b.block(|b| {
                let (number, round) = (b.read(var), b.cast(Value::Temp(counter), U32));
                let mixed = affine(b, number, MULTIPLIER, 1);
                let next = b.binary(BinaryOp::Add, mixed, round);
                b.assign(var, next);
            });
            let mut looped = Loop::counted(label, counter, x[0]..x[1], body);
            looped.unroll = Unroll::By(4);
            b.push(Stmt::Loop(looped));
            b.read(var)
        });
        let mix = |number: u32, round| {
            (number.wrapping_mul(MULTIPLIER).wrapping_add(1)).wrapping_add(round as u32)
        };
        for (row, got) in rows.iter().zip(&rig.map(&rows, U32, &[formula], false)[0]) {
            let wanted = (row[0].as_int()..row[1].as_int()).fold(0, mix);
            assert_eq!(got.bits, wanted.into(), "{row:?}");
        }
    }
}

/// The group agrees on a loop's length through shared memory, as a collective does. WGSL's own rules
/// could not tell that all its threads reach the barriers.
pub fn barriers_in_loops(rig: &Rig) {
    let [length, sum] = [0, 1].map(Memory::Shared);
    let (zero, barrier) = (Value::u32(0), || Stmt::Barrier(Location::GENERATED));
    let update = |b: &mut Builder, op, memory, value: Value| {
        let access = access(memory, value.ty(), zero);
        b.op(value.ty(), Op::Atomic { op, access, value });
    };
    let mut program = program(&[true], |b| {
        let (own, seen) = (thread(b), b.var(Scalar::F32));
        let is_first = b.compare(CompareOp::Eq, own, zero);
        b.when(is_first, |b| {
            store(b, length, zero, zero);
            store(b, sum, zero, Value::zero(Scalar::F32));
        });
        b.push(barrier());
        let wish = b.binary(BinaryOp::Rem, own, Value::u32(6));
        update(b, AtomicOp::Max, length, wish);
        b.push(barrier());
        let rounds = load(b, length, U32, zero);
        b.for_each(zero, rounds, |b, _| {
            update(b, AtomicOp::Add, sum, Value::float(Scalar::F32, 1.0));
            b.push(barrier());
            let (now, before) = (load(b, sum, Scalar::F32, zero), b.read(seen));
            let total = b.binary(BinaryOp::Add, before, now);
            b.assign(seen, total);
            b.push(barrier());
        });
        let total = b.read(seen);
        store(b, Memory::Global(0), own, total);
    });
    (program.threads, program.shared) = (Some(THREADS), vec![SharedBlock { bytes: 8 }; 2]);
    let output = rig.upload(&[0; 4 * THREADS as usize]);
    rig.run(&program, &[&*output], 1);
    let wanted = Constant::float(Scalar::F32, (THREADS * (1..=5).sum::<u32>()).into());
    let got = rig.read_as(&*output, Scalar::F32, THREADS as usize);
    assert_eq!(got, [wanted; THREADS as usize]);
}
