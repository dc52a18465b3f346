//! Arithmetic that keeps what all lanes share apart from what they do not.
//!
//! An integer is held as `base + lanes`, a scalar plus a vector, and the sum is worked out only if
//! something needs it. In `x[i + k]`, where `k` counts a loop:
//!
//! ```text
//! i      is  corner       + lane
//! i + k  is  (corner + k) + lane    // one scalar addition a round
//! ```
//!
//! The vector is the same in every round and batch, so it is looked at once, and the load is known to
//! be of neighbours.

use wavelaunch_ir::BinaryOp::{Add, And, Div, Mul, Rem, Shl, Shr, Sub, Xor};
use wavelaunch_ir::{BinaryOp, CompareOp, Constant, Scalar, UnaryOp};

use super::code::{Code, Form};
use crate::step::{Kind, Reg, Test, canonical};

/// A number for each lane: `base + lanes`, wrapped. Only an integer of 32 or 64 bits has both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sum {
    pub ty: Scalar,
    pub base: Option<Reg>,
    pub lanes: Option<Reg>,
    /// The type in `lanes`. In a sum of 64 bits it may be `U32` or `I32`, which stands for its cast.
    pub lane_ty: Scalar,
}

impl Sum {
    pub fn scalar(ty: Scalar, base: Reg) -> Self {
        Self {
            ty,
            base: Some(base),
            lanes: None,
            lane_ty: ty,
        }
    }

    pub fn vector(ty: Scalar, lanes: Reg) -> Self {
        Self {
            ty,
            base: None,
            lanes: Some(lanes),
            lane_ty: ty,
        }
    }

    /// Its register, if all lanes have the same number.
    pub fn uniform(self) -> Option<Reg> {
        self.base.filter(|_| self.lanes.is_none())
    }

    pub fn registers(self) -> impl Iterator<Item = Reg> {
        self.base.into_iter().chain(self.lanes)
    }

    /// The same bits as another type of that size.
    fn retyped(self, ty: Scalar) -> Self {
        let lane_ty = if self.is_widened() { self.lane_ty } else { ty };
        Self {
            ty,
            lane_ty,
            ..self
        }
    }

    fn is_widened(self) -> bool {
        self.lane_ty.size() < self.ty.size()
    }

    fn without_base(self) -> Option<Self> {
        (self.lanes).map(|_| Self { base: None, ..self })
    }
}

pub(super) fn vector_of(ty: Scalar) -> Form {
    Form::Vector(ty.size() as u8)
}

fn can_split(ty: Scalar) -> bool {
    ty.is_int() && ty.size() >= 4
}

impl Code {
    pub fn literal(&mut self, constant: Constant) -> Sum {
        Sum::scalar(constant.ty, self.constant(constant.bits))
    }

    pub fn int(&mut self, ty: Scalar, value: usize) -> Sum {
        self.literal(Constant::int(ty, value as i128))
    }

    /// The bits of a constant.
    fn bits(&self, value: Sum) -> Option<u64> {
        Some(Constant::from_bits(value.ty, self.as_constant(value.uniform()?)?).bits)
    }

    /// Its base, which may be zero.
    pub fn base(&mut self, value: Sum) -> Reg {
        value.base.unwrap_or_else(|| self.constant(0))
    }

    /// The whole of it, as an operand of a step on vectors.
    pub fn vector(&mut self, value: Sum) -> Reg {
        let (ty, form) = (canonical(value.ty, false), vector_of(value.ty));
        let splat = Form::Splat(ty.size() as u8);
        let base = (value.base).map(|base| self.pure(Kind::Splat, splat, &[base]));
        let lanes = value.lanes.map(|lanes| match value.is_widened() {
            true => self.pure(Kind::Cast(value.lane_ty, ty), form, &[lanes]),
            false => lanes,
        });
        match (lanes, base) {
            (Some(lanes), Some(base)) => self.pure(Kind::Binary(Add, ty), form, &[lanes, base]),
            _ => lanes.or(base).expect("a sum has a part"),
        }
    }

    /// Writes a step on scalars if all the operands are uniform, and otherwise on vectors.
    pub fn elementwise(&mut self, kind: Kind, ty: Scalar, operands: &[Sum]) -> Sum {
        let scalars: Option<Vec<_>> = operands.iter().map(|it| it.uniform()).collect();
        if let Some(scalars) = scalars {
            return Sum::scalar(ty, self.pure(kind, Form::Scalar, &scalars));
        }
        let vectors: Vec<_> = operands.iter().map(|it| self.vector(*it)).collect();
        Sum::vector(ty, self.pure(kind, vector_of(ty), &vectors))
    }

    pub fn unary(&mut self, op: UnaryOp, a: Sum) -> Sum {
        match op {
            UnaryOp::Not => {
                let ones = self.literal(Constant::from_bits(a.ty, u64::MAX));
                self.binary(Xor, a, ones)
            }
            UnaryOp::Neg if a.ty.is_int() => {
                let zero = self.int(a.ty, 0);
                self.binary(Sub, zero, a)
            }
            _ => self.elementwise(Kind::Unary(op, canonical(a.ty, false)), a.ty, &[a]),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Sum, b: Sum) -> Sum {
        let ty = a.ty;
        if !can_split(ty) {
            return self.plain(op, a, b);
        }
        match (op, self.bits(a), self.bits(b)) {
            (Add | Sub | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => a,
            (Add, Some(0), _) | (Mul, Some(1), _) => b,
            (Mul, Some(0), _) => a,
            (Mul, _, Some(0)) => b,
            (Div | Rem, _, Some(by)) if by.is_power_of_two() && !ty.is_signed() => {
                let (op, by) = match op {
                    Div => (Shr, by.trailing_zeros().into()),
                    _ => (And, by - 1),
                };
                let by = self.literal(Constant::from_bits(ty, by));
                self.plain(op, a, by)
            }
            _ if a.lanes.or(b.lanes).is_none() => self.plain(op, a, b),
            (Add | Sub, ..) => self.sum(op, a, b),
            (Mul | Shl, ..) if b.lanes.is_none() => self.scaled(op, a, b),
            (Mul, ..) if a.lanes.is_none() => self.scaled(op, b, a),
            _ => self.plain(op, a, b),
        }
    }

    fn plain(&mut self, op: BinaryOp, a: Sum, b: Sum) -> Sum {
        let heeds_sign = matches!(op, Div | Rem | Shr | BinaryOp::Min | BinaryOp::Max);
        self.elementwise(Kind::Binary(op, canonical(a.ty, heeds_sign)), a.ty, &[a, b])
    }

    /// Adds or subtracts the bases and the lanes, each by themselves.
    fn sum(&mut self, op: BinaryOp, a: Sum, b: Sum) -> Sum {
        let zero = self.int(a.ty, 0);
        let lanes = match (a.without_base(), b.without_base()) {
            (Some(a), Some(b)) if op == Sub && (a.lanes, a.lane_ty) == (b.lanes, b.lane_ty) => zero,
            (Some(a), Some(b)) => self.plain(op, a, b),
            // A negation that stays in the loop would be one more step.
            (None, Some(_)) if op == Sub && b.lanes.is_some_and(|it| !self.is_invariant(it)) => {
                return self.plain(op, a, b);
            }
            (None, Some(b)) if op == Sub => self.plain(op, zero, b),
            (a, b) => a.or(b).unwrap_or(zero),
        };
        let [first, second] = [a, b].map(|it| it.base.map_or(zero, |it| Sum::scalar(a.ty, it)));
        let base = self.binary(op, first, second);
        self.joined(base, lanes)
    }

    /// Multiplies or shifts the base and the lanes, each by themselves.
    fn scaled(&mut self, op: BinaryOp, a: Sum, by: Sum) -> Sum {
        let lanes = self.plain(op, Sum { base: None, ..a }, by);
        match a.base {
            Some(base) => {
                let base = self.binary(op, Sum::scalar(a.ty, base), by);
                self.joined(base, lanes)
            }
            None => lanes,
        }
    }

    fn joined(&self, base: Sum, lanes: Sum) -> Sum {
        match lanes.lanes {
            None => base,
            Some(_) => Sum {
                base: base.base.filter(|_| self.bits(base) != Some(0)),
                ..lanes
            },
        }
    }

    pub fn compare(&mut self, op: CompareOp, a: Sum, b: Sum) -> Sum {
        use CompareOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let mirrored = match op {
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            Eq | Ne => op,
        };
        match (a.lanes, b.uniform()) {
            (Some(lanes), Some(bound)) if can_split(a.ty) => self.test(op, a, lanes, bound),
            (None, None) if can_split(a.ty) => self.compare(mirrored, b, a),
            _ => {
                let (op, operands) = match op {
                    Gt | Ge => (mirrored, [b, a]),
                    _ => (op, [a, b]),
                };
                let ty = match a.ty {
                    Scalar::Bool => Scalar::U8,
                    ty => canonical(ty, matches!(op, Lt | Le)),
                };
                self.elementwise(Kind::Compare(op, ty), Scalar::Bool, &operands)
            }
        }
    }

    fn test(&mut self, op: CompareOp, a: Sum, lanes: Reg, bound: Reg) -> Sum {
        // Taken as signed, a few numbers on each side of zero are a short interval.
        let lane_ty = match (a.is_widened(), a.ty.size()) {
            (true, _) => a.lane_ty,
            (_, 4) => Scalar::I32,
            _ => Scalar::I64,
        };
        let mut operands = vec![lanes, self.base(a), bound];
        if self.is_invariant(lanes) {
            for end in [Kind::Least(lane_ty), Kind::Greatest(lane_ty)] {
                operands.push(self.pure(end, Form::Scalar, &[lanes]));
            }
        }
        let test = Kind::Test(Test {
            op,
            ty: canonical(a.ty, true),
            lanes: lane_ty,
        });
        Sum::vector(Scalar::Bool, self.pure(test, Form::Vector(1), &operands))
    }

    pub fn bitcast(&mut self, a: Sum, to: Scalar) -> Sum {
        match a.lanes {
            Some(_) => Sum::vector(to, self.vector(a)),
            None => a.retyped(to),
        }
    }

    pub fn cast(&mut self, a: Sum, to: Scalar) -> Sum {
        let from = match a.ty {
            Scalar::Bool => Scalar::U8,
            ty => canonical(ty, true),
        };
        if from.is_float() || to.is_float() {
            let keeps_value = a.base.is_none() && (a.ty.is_signed() || !a.lane_ty.is_signed());
            let a = match a.lanes {
                Some(lanes) if keeps_value => Sum::vector(a.lane_ty, lanes),
                _ => a,
            };
            let kind = Kind::Cast(canonical(a.ty, true), canonical(to, true));
            return self.elementwise(kind, to, &[a]);
        }
        if from.size() == to.size() {
            return a.retyped(to);
        }
        match (a.lanes, to.size()) {
            // A step reads only the low bits of a scalar.
            (None, size) if size < from.size() => Sum::scalar(to, self.base(a)),
            (Some(lanes), 4) if from.size() == 8 => {
                let narrow = Kind::Cast(Scalar::U64, Scalar::U32);
                let lanes = match a.is_widened() {
                    true => lanes,
                    false => self.pure(narrow, Form::Vector(4), &[lanes]),
                };
                Sum {
                    base: a.base,
                    ..Sum::vector(to, lanes)
                }
            }
            (Some(_), 8) => {
                let lane_ty = match from.is_signed() {
                    true => Scalar::I32,
                    false => Scalar::U32,
                };
                let narrow = self.cast(a, lane_ty);
                Sum {
                    lane_ty,
                    ..Sum::vector(to, self.vector(narrow))
                }
            }
            (_, size) => {
                let kind = Kind::Cast(canonical(from, size > from.size()), canonical(to, false));
                self.elementwise(kind, to, &[a])
            }
        }
    }
}
