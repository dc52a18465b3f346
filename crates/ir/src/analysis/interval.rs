//! Interval arithmetic on integers that wrap. In a `u8`, `0..=9` plus `1..=2` is `1..=11`. But
//! `250..=255` plus `1..=2` wraps for some values, and so may be anything.

use crate::{BinaryOp, CompareOp, Scalar, UnaryOp};

/// The integers from `low` to `high`, both included. `Bool`s count as 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    /// What [`join`](Self::join) starts from. Nothing else takes it.
    pub const EMPTY: Self = Self::new(i128::MAX, i128::MIN);
    /// Beyond every type, and far from overflowing.
    const FAR: i128 = 1 << 100;

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn exactly(value: i128) -> Self {
        Self::new(value, value)
    }

    pub const fn at_least(low: i128) -> Self {
        Self::new(low, Self::FAR)
    }

    pub const fn at_most(high: i128) -> Self {
        Self::new(-Self::FAR, high)
    }

    /// All the values of an integer type or `Bool`.
    pub const fn of(ty: Scalar) -> Self {
        let (low, high) = ty.int_range();
        Self::new(low, high)
    }

    pub fn only(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn fits(self, ty: Scalar) -> bool {
        Self::of(ty).covers(self)
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Self) -> Option<Self> {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        (both.low <= both.high).then_some(both)
    }

    /// These values, each wrapped into `ty`.
    pub fn wrap(self, ty: Scalar) -> Self {
        let all = Self::of(ty);
        let turns = |value: i128| value.saturating_sub(all.low) >> ty.bits();
        if all.covers(self) {
            self
        } else if Self::new(-Self::FAR, Self::FAR).covers(self)
            && turns(self.low) == turns(self.high)
        {
            let shift = turns(self.low) << ty.bits();
            Self::new(self.low - shift, self.high - shift)
        } else {
            all
        }
    }

    /// The sums, not wrapped.
    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    /// The differences, not wrapped.
    pub fn minus(self, other: Self) -> Self {
        Self::new(self.low - other.high, self.high - other.low)
    }

    /// The results of a function that has its extremes at the corners.
    fn corners(self, other: Self, f: impl Fn(i128, i128) -> i128) -> Self {
        [
            (self.low, other.low),
            (self.low, other.high),
            (self.high, other.low),
            (self.high, other.high),
        ]
        .into_iter()
        .fold(Self::EMPTY, |all, (a, b)| all.join(Self::exactly(f(a, b))))
    }

    pub fn unary(op: UnaryOp, ty: Scalar, a: Self) -> Self {
        match op {
            UnaryOp::Not if ty == Scalar::Bool => Self::exactly(1).minus(a),
            UnaryOp::Not => Self::exactly(-1).minus(a).wrap(ty),
            UnaryOp::Neg => Self::exactly(0).minus(a).wrap(ty),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                Self::new(0, ty.bits().into())
            }
            _ => Self::of(ty),
        }
    }

    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        let all = Self::of(ty);
        let amount = || b.meet(Self::new(0, i128::from(ty.bits()) - 1));
        let exact = a.only().zip(b.only());
        let unwrapped = match (op, exact) {
            (BinaryOp::Add, _) => Some(a.plus(b)),
            (BinaryOp::Sub, _) => Some(a.minus(b)),
            (BinaryOp::Mul, _) => Some(a.corners(b, i128::saturating_mul)),
            (BinaryOp::Min, _) => Some(a.corners(b, i128::min)),
            (BinaryOp::Max, _) => Some(a.corners(b, i128::max)),
            (BinaryOp::Shl, _) => {
                amount().map(|by| a.corners(by, |a, by| a.saturating_mul(1 << by)))
            }
            (BinaryOp::Shr, _) => amount().map(|by| a.corners(by, |a, by| a >> by)),
            (BinaryOp::Div, _) => [Self::at_most(-1), Self::at_least(1)]
                .into_iter()
                .filter_map(|side| Some(a.corners(b.meet(side)?, |a, b| a / b)))
                .reduce(Self::join),
            (BinaryOp::Rem, Some((a, b))) => a.checked_rem(b).map(Self::exactly),
            (BinaryOp::Rem, _) if a.low >= 0 && a.high < b.low => Some(a),
            (BinaryOp::Rem, _) => {
                let most = b.low.abs().max(b.high.abs()) - 1;
                (most >= 0).then(|| Self::new(a.low.clamp(-most, 0), a.high.clamp(0, most)))
            }
            (BinaryOp::And, Some((a, b))) => Some(Self::exactly(a & b)),
            (BinaryOp::Or, Some((a, b))) => Some(Self::exactly(a | b)),
            (BinaryOp::Xor, Some((a, b))) => Some(Self::exactly(a ^ b)),
            (BinaryOp::And, _) => {
                let masks = [a, b].into_iter().filter(|side| side.low >= 0);
                masks
                    .map(|side| side.high)
                    .min()
                    .map(|high| Self::new(0, high))
            }
            (BinaryOp::Or | BinaryOp::Xor, _) if a.low >= 0 && b.low >= 0 => {
                let ones = (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
                let low = if op == BinaryOp::Or {
                    a.low.max(b.low)
                } else {
                    0
                };
                Some(Self::new(low, ones))
            }
            _ => None,
        };
        unwrapped.map_or(all, |interval| interval.wrap(ty))
    }

    /// Whether a comparison holds, given the unwrapped differences of its operands.
    pub fn compare(op: CompareOp, difference: Self) -> Self {
        let (less, greater) = (difference.low < 0, difference.high > 0);
        let equal = difference.covers(Self::exactly(0));
        let (can_hold, can_fail) = match op {
            CompareOp::Eq => (equal, less || greater),
            CompareOp::Ne => (less || greater, equal),
            CompareOp::Lt => (less, equal || greater),
            CompareOp::Le => (less || equal, greater),
            CompareOp::Gt => (greater, less || equal),
            CompareOp::Ge => (greater || equal, less),
        };
        Self::new((!can_fail).into(), can_hold.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Op, Value};

    /// An interval with ends near those of the type or near 0, and a number in it.
    fn sample(rng: &mut fastrand::Rng, ty: Scalar) -> (Interval, Value) {
        let all = Interval::of(ty);
        let mut points = [(); 3].map(|()| {
            let near = [all.low, 0, 0, all.high / 2, all.high][rng.usize(..5)];
            (near + rng.i128(-9..=9)).clamp(all.low, all.high)
        });
        points.sort_unstable();
        let [low, middle, high] = points;
        let (low, high) =
            [(low, high), (low, middle), (middle, high), (middle, middle)][rng.usize(..4)];
        (Interval::new(low, high), Value::int(ty, middle))
    }

    #[test]
    fn every_result_is_covered() {
        use BinaryOp::*;
        use Scalar::*;
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut pick = || [U8, I8, U32, I32, U64, I64][rng.usize(..6)];
            let (ty, to) = (pick(), pick());
            let ((left, a), (right, b)) = (sample(rng, ty), sample(rng, ty));
            let assert_covers = |interval: Interval, ty, op| {
                let result = crate::builder::fold(ty, &op).and_then(Value::as_int);
                let is_covered =
                    result.is_none_or(|result| interval.covers(Interval::exactly(result)));
                assert!(
                    is_covered && interval.fits(ty),
                    "{op:?} in {left:?}, {right:?}"
                );
            };
            let is_amount = b
                .as_int()
                .is_some_and(|b| (0..ty.bits().into()).contains(&b));
            for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Min, Max, Shl, Shr] {
                if is_amount || !matches!(op, Shl | Shr) {
                    assert_covers(
                        Interval::binary(op, ty, left, right),
                        ty,
                        Op::Binary(op, a, b),
                    );
                }
            }
            for op in [UnaryOp::Neg, UnaryOp::Not, UnaryOp::LeadingZeros] {
                assert_covers(Interval::unary(op, ty, left), ty, Op::Unary(op, a));
            }
            for op in [
                CompareOp::Eq,
                CompareOp::Ne,
                CompareOp::Lt,
                CompareOp::Le,
                CompareOp::Gt,
                CompareOp::Ge,
            ] {
                assert_covers(
                    Interval::compare(op, left.minus(right)),
                    Bool,
                    Op::Compare(op, a, b),
                );
            }
            assert_covers(left.wrap(to), to, Op::Cast(a));
        }
    }
}
