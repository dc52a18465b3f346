//! Sorts the calls that lowering knows by name, and handles those on arrays and options.

use wavelaunch_ir::{AtomicOp, BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};

use crate::place::Slot;
use crate::tree::{ArrayHandle, Tree};
use crate::{Flow, Lowering, Type, faults};

impl Lowering<'_> {
    pub(crate) fn builtin(
        &mut self,
        name: &str,
        arguments: Vec<Tree>,
        result: &Type,
    ) -> Flow<Tree> {
        if let [Tree::Reference(place), rest @ ..] = &arguments[..] {
            if let Some(operator) = name.strip_suffix("_assign") {
                let operands = [&[self.load(place)?], rest].concat();
                let value = self.builtin(operator, operands, result)?;
                return self.store(place, &value).map(|()| Tree::UNIT);
            }
            if let ("len", Some(len)) = (name, Slot::len(&place.slot)) {
                return Ok(Value::usize(len).into());
            }
        }
        let arguments = arguments.into_iter().map(|argument| self.target(argument));
        let arguments = arguments.collect::<Flow<Vec<_>>>()?;
        let value = match (name, &arguments[..]) {
            ("default", []) => Some(Tree::constant(result, &[])),
            ("clone", [value]) => Some(value.clone()),
            ("eq", [a, b]) => Some(self.equal(a, b).into()),
            (_, [Tree::Item, rest @ ..]) => self.item_method(name, rest)?,
            (_, [Tree::Array(array), rest @ ..]) => self.array_method(name, array, rest)?,
            (_, [Tree::Record(option), rest @ ..]) => self.option_method(name, option, rest),
            _ => {
                let operands: Vec<_> = arguments.iter().flat_map(Tree::scalars).collect();
                self.scalar_method(name, &operands, result)
            }
        };
        value.map_or_else(
            || self.unsupported(&format!("call `{name}` on these arguments")),
            Ok,
        )
    }

    fn scalar_method(&mut self, name: &str, operands: &[Value], result: &Type) -> Option<Tree> {
        let value = match (name, operands, result) {
            (
                "cast" | "of" | "from" | "into" | "from_f32" | "to_f32" | "to_f64",
                [a],
                Type::Scalar(to),
            ) => {
                let a = match a.ty() {
                    Scalar::Bool => self.code.cast(*a, Scalar::U32),
                    _ => *a,
                };
                self.code.cast(a, *to)
            }
            ("to_bits" | "from_bits", [a], Type::Scalar(to)) => self.code.bitcast(*a, *to),
            ("lt", [a, b], _) => self.compare(CompareOp::Lt, *a, *b),
            ("le", [a, b], _) => self.compare(CompareOp::Le, *a, *b),
            ("gt", [a, b], _) => self.compare(CompareOp::Gt, *a, *b),
            ("ge", [a, b], _) => self.compare(CompareOp::Ge, *a, *b),
            ("clamp", [a, least, greatest], _) => self.clamp(*a, *least, *greatest),
            (_, [a, ..], _) if a.ty().is_float() => return self.float_method(name, operands),
            _ => return self.int_method(name, operands),
        };
        Some(value.into())
    }

    fn clamp(&mut self, a: Value, least: Value, greatest: Value) -> Value {
        let ordered = self.compare(CompareOp::Le, least, greatest);
        self.require(ordered, faults::CLAMP);
        if a.ty().is_int() {
            let raised = self.code.binary(BinaryOp::Max, a, least);
            return self.code.binary(BinaryOp::Min, raised, greatest);
        }
        // Not `Min` and `Max`: a NaN stays a NaN.
        let low = self.compare(CompareOp::Lt, a, least);
        let raised = self.code.select(low, least, a);
        let high = self.compare(CompareOp::Gt, raised, greatest);
        self.code.select(high, greatest, raised)
    }

    fn option_method(
        &mut self,
        name: &str,
        option: &[(&str, Tree)],
        rest: &[Tree],
    ) -> Option<Tree> {
        let [(_, Tree::Scalar(is_some)), (_, payload)] = option else {
            return None;
        };
        Some(match (name, rest) {
            ("is_some", []) => (*is_some).into(),
            ("is_none", []) => self.code.unary(UnaryOp::Not, *is_some).into(),
            ("unwrap_or", [other]) => self.select(*is_some, payload, other),
            ("unwrap", []) => {
                self.require(*is_some, faults::UNWRAP);
                payload.clone()
            }
            _ => return None,
        })
    }

    fn array_method(
        &mut self,
        name: &str,
        array: &ArrayHandle,
        rest: &[Tree],
    ) -> Flow<Option<Tree>> {
        if let (Some(name), [index, operands @ ..]) = (name.strip_prefix("atomic_"), rest) {
            let operands: Vec<_> = operands.iter().flat_map(Tree::scalars).collect();
            return self.atomic(name, array, index, &operands);
        }
        let multiply = |len, side: &Value| self.code.binary(BinaryOp::Mul, len, *side);
        let len = array.shape.iter().fold(Value::usize(1), multiply);
        Ok(match name {
            "shape" => Some(Tree::list(array.shape.iter().copied())),
            "len" => Some(len.into()),
            "is_empty" => Some(
                self.code
                    .compare(CompareOp::Eq, len, Value::usize(0))
                    .into(),
            ),
            _ => None,
        })
    }

    fn atomic(
        &mut self,
        name: &str,
        array: &ArrayHandle,
        index: &Tree,
        operands: &[Value],
    ) -> Flow<Option<Tree>> {
        let (element, guard) = self.element(array, index);
        let Some(access) = self.access(&element) else {
            return Ok(None);
        };
        self.effects += 1;
        let ty = access.ty;
        let update = |op, value| Op::Atomic {
            op,
            access: access.clone(),
            value,
        };
        let op = match (name, operands) {
            ("add", [value]) => update(AtomicOp::Add, *value),
            ("sub", [value]) => {
                let wide = self.widen(*value);
                let negated = self.code.unary(UnaryOp::Neg, wide);
                update(AtomicOp::Add, self.code.cast(negated, ty))
            }
            ("min", [value]) => update(AtomicOp::Min, *value),
            ("max", [value]) => update(AtomicOp::Max, *value),
            ("and", [value]) => update(AtomicOp::And, *value),
            ("or", [value]) => update(AtomicOp::Or, *value),
            ("xor", [value]) => update(AtomicOp::Xor, *value),
            ("swap", [value]) => update(AtomicOp::Swap, *value),
            ("compare_exchange", [expected, new]) => Op::CompareExchange {
                access,
                expected: *expected,
                new: *new,
            },
            _ => return Ok(None),
        };
        self.guarded(guard, |this| Ok(this.code.op(ty, op).into()))
            .map(Some)
    }
}
