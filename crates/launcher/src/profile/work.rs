//! What an item's work is made of, so that a finding suggests only what the kernel has.
//!
//! Each operation counts as often as its loops run. So the one division that follows a long sum is not
//! worth a remark, and one inside the sum is.

use wavelaunch_ir::{BinaryOp, Location, Op, Scalar, Stmt, UnaryOp};

use super::live::Live;
use super::traffic::Traffic;

/// Roughly, how many plain operations a division, a maths function and an operation on `f64` are worth.
const DIVISION: f64 = 10.0;
const FUNCTION: f64 = 20.0;
const DOUBLE: f64 = 2.0;
/// What is less than this part of an item's operations is not worth changing.
const NOTABLE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Work {
    /// What these cost an item, in plain operations.
    divisions: f64,
    functions: f64,
    doubles: f64,
    /// The `for` loop with the most rounds of its own, and those.
    pub longest_loop: Option<(Location, u64)>,
}

impl Work {
    pub fn of(traffic: &Traffic<'_>) -> Self {
        let mut work = Self::default();
        let body = &traffic.kernel.body;
        work.block(traffic, &Live::of(body), &body.block, 1.0);
        work
    }

    /// What would make it cheaper, for an item of that many operations.
    pub fn savings(&self, operations: u64) -> Vec<&'static str> {
        let all = [
            (self.divisions, "fewer divisions"),
            (self.functions, "fewer maths functions"),
            (self.doubles, "`f32` in place of `f64`"),
        ];
        let is_notable = |it: &(f64, &str)| it.0 > NOTABLE * operations as f64;
        all.into_iter().filter(is_notable).map(|it| it.1).collect()
    }

    fn block(&mut self, traffic: &Traffic<'_>, live: &Live, block: &[Stmt], times: f64) {
        for stmt in block.iter().filter(|it| live.has(it)) {
            match stmt {
                Stmt::Let(temp, op) => self.operation(traffic, op, temp.ty, times),
                Stmt::Loop(looped) => {
                    let rounds = traffic.rounds(looped);
                    // An open loop's rounds are a guess.
                    let is_known =
                        looped.counter.is_some() && looped.location != Location::GENERATED;
                    if is_known && self.longest_loop.is_none_or(|it| rounds > it.1) {
                        self.longest_loop = Some((looped.location, rounds));
                    }
                    self.block(traffic, live, &looped.body, times * rounds as f64);
                }
                _ => stmt
                    .blocks()
                    .for_each(|it| self.block(traffic, live, it, times)),
            }
        }
    }

    fn operation(&mut self, traffic: &Traffic<'_>, op: &Op, ty: Scalar, times: f64) {
        use UnaryOp::{Abs, Ceil, Floor, Neg, Round, RoundTiesEven, Trunc};
        match *op {
            // Compilers make a product of an integer division by a constant, and a lane has integer
            // divisions that are not the user's.
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)
                if ty.is_float() || (by.as_int().is_none() && !traffic.has_lanes()) =>
            {
                self.divisions += DIVISION * times;
            }
            Op::Unary(Abs | Ceil | Floor | Neg | Round | RoundTiesEven | Trunc, _) => {}
            Op::Unary(..) | Op::Binary(BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot, ..)
                if ty.is_float() =>
            {
                self.functions += FUNCTION * times;
            }
            _ => {}
        }
        if ty == Scalar::F64 && matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Fma(..)) {
            self.doubles += DOUBLE * times;
        }
    }
}
