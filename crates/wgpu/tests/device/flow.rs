//! Random nests of loops, blocks and breaks, against the same nests walked on the host.

use wavelaunch_ir::Scalar::U32;
use wavelaunch_ir::{BinaryOp, Builder, CompareOp, Constant, Label, Loop, Stmt, Value, Var};

use crate::rig::{Formula, Random, Rig, affine};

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
            Step::Thrice(body) => Stmt::Loop(Loop::counted(
                label,
                b.temp(U32),
                Value::u32(0)..Value::u32(3),
                b.block(|b| build(b, body, &inner, var)),
            )),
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
