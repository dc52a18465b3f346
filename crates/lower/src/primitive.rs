//! Lowers each primitive built-in.

use wavelaunch_ir::{
    Access, AtomicOp, BinaryOp, Collective, CompareOp, Input, Op, Scalar, UnaryOp, Value,
};

use crate::tree::{ArrayHandle, Place, Storage, Tree};
use crate::{Builtin, Flow, Lowering, Type};

impl Lowering<'_> {
    /// Lowers a call. rustc has checked the arguments against the twin's signature.
    pub(crate) fn builtin(
        &mut self,
        builtin: Builtin,
        arguments: Vec<Tree>,
        result: &Type,
    ) -> Flow<Tree> {
        let follow = |argument| Place::from(Storage::Fixed(argument)).followed();
        let places: Vec<_> = arguments.into_iter().map(follow).collect();
        let given = (places.iter().map(|place| self.load(place))).collect::<Flow<Vec<_>>>()?;
        let scalars: Vec<_> = given.iter().flat_map(Tree::scalars).collect();
        let [a, b, c] = [0, 1, 2].map(|n| scalars.get(n).copied().unwrap_or(Value::bool(false)));
        let result_scalar = result.layout().scalar.unwrap_or(a.ty());

        Ok(match builtin {
            Builtin::Unary(op) => self.unary(op, a).into(),
            Builtin::Binary(op) => self.binary(op, a, b).into(),
            Builtin::Assign(op) => {
                let value = self.binary(op, a, b).into();
                self.store(&places[0], &value).map(|()| Tree::UNIT)?
            }
            Builtin::Compare(op) => self.compare_in_order(op, &given[0], &given[1]).into(),
            Builtin::Cmp => self.ordering(a, b).into(),
            Builtin::PartialCmp => self.partial_ordering(a, b),
            Builtin::TotalCmp => self.total_ordering(a, b).into(),
            Builtin::Equal => self.equal(&given[0], &given[1]).into(),
            Builtin::Cast if a.ty() == Scalar::Bool => {
                let number = self.code.cast(a, Scalar::U32);
                self.code.cast(number, result_scalar).into()
            }
            Builtin::Cast => self.code.cast(a, result_scalar).into(),
            Builtin::Bitcast => self.code.bitcast(a, result_scalar).into(),
            Builtin::Clone => given[0].clone(),
            Builtin::Select => self.select(a, &given[1], &given[2]),

            Builtin::DivRem => {
                let b = self.divisor(a, b);
                Tree::tuple([BinaryOp::Div, BinaryOp::Rem].map(|op| self.code.binary(op, a, b)))
            }
            Builtin::CheckedDiv => self.checked_division(BinaryOp::Div, a, b),
            Builtin::CheckedRem => self.checked_division(BinaryOp::Rem, a, b),
            Builtin::OverflowingAdd => self.overflowing(BinaryOp::Add, CompareOp::Lt, a, b),
            Builtin::OverflowingSub => self.overflowing(BinaryOp::Sub, CompareOp::Gt, a, b),
            Builtin::OverflowingMul => self.overflowing_mul(a, b),
            Builtin::AbsDiff => {
                let distance = self.distance(a, b);
                self.code.cast(distance, result_scalar).into()
            }
            Builtin::Pow => self.power(a, b).into(),
            Builtin::CountOnes => self.count(UnaryOp::CountOnes, a).into(),
            Builtin::LeadingZeros => self.leading_zeros(a).into(),
            Builtin::TrailingZeros => self.trailing_zeros(a).into(),
            Builtin::ReverseBits => self.reverse_bits(a).into(),
            Builtin::SwapBytes => self.swap_bytes(a).into(),
            Builtin::RotateLeft => self.rotate([BinaryOp::Shl, BinaryOp::Shr], a, b).into(),
            Builtin::RotateRight => self.rotate([BinaryOp::Shr, BinaryOp::Shl], a, b).into(),

            Builtin::MulAdd => self.widened([a, b, c], |[a, b, c]| Op::Fma(a, b, c)).into(),
            Builtin::Powi => self.powi(a, b).into(),
            Builtin::IsNan => self.compare(CompareOp::Ne, a, a).into(),
            Builtin::IsFinite => self.compare_to_infinity(CompareOp::Lt, a).into(),
            Builtin::IsInfinite => self.compare_to_infinity(CompareOp::Eq, a).into(),
            Builtin::IsSignPositive => self.compare_sign(CompareOp::Ge, a).into(),
            Builtin::IsSignNegative => self.compare_sign(CompareOp::Lt, a).into(),

            Builtin::Shape => Tree::list(self.array(&given[0])?.shape.clone()),
            Builtin::Len => self.len(&given[0])?.into(),
            Builtin::IsEmpty => {
                let len = self.len(&given[0])?;
                self.compare(CompareOp::Eq, len, Value::usize(0)).into()
            }
            Builtin::Atomic(op) => self.atomic(&given, |_, access, operands| {
                let value = operands[0];
                Op::Atomic { op, access, value }
            })?,
            Builtin::AtomicSub => self.atomic(&given, |this, access, operands| {
                let (op, value) = (AtomicOp::Add, this.unary(UnaryOp::Neg, operands[0]));
                Op::Atomic { op, access, value }
            })?,
            Builtin::CompareExchange => {
                self.atomic(&given, |_, access, operands| Op::CompareExchange {
                    access,
                    expected: operands[0],
                    new: operands[1],
                })?
            }

            Builtin::Get => {
                let array = self.array(&given[0])?;
                self.get_element(array, &given[1])?
            }
            Builtin::Wrapped => {
                let array = self.array(&given[0])?;
                self.neighbour(array, [&given[1], &given[2]], Self::wrap_index)?
            }
            Builtin::Clamped => {
                let array = self.array(&given[0])?;
                self.neighbour(array, [&given[1], &given[2]], Self::clamp_index)?
            }

            Builtin::Index => Tree::list(self.axes(Input::Index)),
            Builtin::Linear => self.linear().into(),
            Builtin::Range => Tree::list(self.past_start(Input::End)),
            Builtin::InRange => self.in_range().into(),
            Builtin::Local => Tree::list(self.axes(Input::Local)),
            Builtin::Group => Tree::list(self.axes(Input::Group)),
            Builtin::GroupSize => Tree::list(self.axes(Input::GroupSize)),
            Builtin::GroupCount => Tree::list(self.axes(Input::GroupCount)),
            // Where it is allowed, it is an `Expr::Shared`, which has the array's name.
            Builtin::Shared => return self.unsupported("call `shared` on these arguments"),
            Builtin::Barrier => self.barrier()?,
            Builtin::Reduce(op) => self.collective(Collective::Reduce(op), &given[1])?,
            Builtin::PrefixSum => self.collective(Collective::PrefixSum, &given[1])?,
            Builtin::Broadcast => self.broadcast(&given[1], &given[2].scalars())?,
            Builtin::Subgroup(op, size) => self.subgroup(op, size, &given[1..])?,
        })
    }

    pub(crate) fn array<'t>(&mut self, tree: &'t Tree) -> Flow<&'t ArrayHandle> {
        match tree {
            Tree::Array(array) => Ok(array),
            _ => self.unsupported("use this as an `Array`"),
        }
    }

    fn len(&mut self, array: &Tree) -> Flow<Value> {
        let sides = self.array(array)?.shape.iter();
        let multiply = |len, side: &Value| self.code.binary(BinaryOp::Mul, len, *side);
        Ok(sides.fold(Value::usize(1), multiply))
    }

    /// `given` is the array, the index and then the operands, which `update` makes the operation of.
    fn atomic(
        &mut self,
        given: &[Tree],
        update: impl Fn(&mut Self, Access, &[Value]) -> Op,
    ) -> Flow<Tree> {
        let array = self.array(&given[0])?;
        let (element, guard) = self.element(array, &given[1]);
        let Some(access) = self.access(&element) else {
            return self.atomic_parts(element, guard, &given[2], update);
        };
        self.effects += 1;
        let operands: Vec<_> = given[2..].iter().flat_map(Tree::scalars).collect();
        let (ty, op) = (access.ty, update(self, access, &operands));
        self.guarded(guard, |this| Ok(this.code.op(ty, op).into()))
    }
}
