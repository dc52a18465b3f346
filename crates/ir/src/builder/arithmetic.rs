//! Shorthands for the index arithmetic that transforms write.

use std::collections::{HashMap, HashSet};

use crate::{Access, BinaryOp, Builder, Input, Memory, Op, Scalar, Value};

impl Builder {
    pub(crate) fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// `a` with a constant, which is wrapped into the type of `a`.
    pub(crate) fn with(&mut self, op: BinaryOp, a: Value, constant: impl Into<i128>) -> Value {
        self.binary(op, a, Value::int(a.ty(), constant.into()))
    }

    /// `sum + factor * value`, in the type of `sum`.
    pub(crate) fn add_scaled(
        &mut self,
        sum: Value,
        factor: impl Into<i128>,
        value: Value,
    ) -> Value {
        let value = self.cast(value, sum.ty());
        let scaled = self.with(BinaryOp::Mul, value, factor);
        self.add(sum, scaled)
    }

    /// Whether all these hold. What several of them are conjunctions of is tested once.
    pub(crate) fn all(&mut self, mut open: Vec<Value>) -> Value {
        let scopes = self.outer.iter().chain([&self.current]);
        let parts = scopes
            .flat_map(|open| &open.known)
            .filter_map(|((_, op), temp)| match op {
                Op::Binary(BinaryOp::And, a, b) => Some((Value::Temp(*temp), [*b, *a])),
                _ => None,
            });
        let (parts, mut seen): (HashMap<_, _>, _) = (parts.collect(), HashSet::new());
        let mut all = Value::bool(true);
        open.reverse();
        while let Some(value) = open.pop() {
            match parts.get(&value) {
                _ if !seen.insert(value) => {}
                Some(parts) => open.extend(parts),
                None => all = self.and(all, value),
            }
        }
        all
    }

    /// An input that is a `Usize`.
    pub(crate) fn size(&mut self, input: Input) -> Value {
        self.op(Scalar::Usize, Op::Input(input))
    }

    /// How many rounds `start..end` has, as a `Usize`.
    pub(crate) fn trips(&mut self, start: Value, end: Value) -> Value {
        let (any, gap) = (self.less(start, end), self.sub(end, start));
        let gap = self.cast(gap, start.ty().unsigned());
        let gap = self.cast(gap, Scalar::Usize);
        self.select(any, gap, Value::usize(0))
    }

    /// `ceil(count / by)`, for any count.
    pub(crate) fn div_ceil(&mut self, count: Value, by: u32) -> Value {
        let whole = self.with(BinaryOp::Div, count, by);
        let rest = self.with(BinaryOp::Rem, count, by);
        let one_more = self.with(BinaryOp::Min, rest, 1);
        self.add(whole, one_more)
    }

    /// Whether a kernel's access to a global array is in bounds.
    pub(crate) fn is_inside(&mut self, access: &Access) -> Value {
        let Memory::Global(array) = access.memory else {
            return Value::bool(true);
        };
        (0..)
            .zip(&access.index)
            .fold(Value::bool(true), |all, (axis, index)| {
                let extent = self.size(Input::Shape { array, axis });
                let inside = self.less(*index, extent);
                self.and(all, inside)
            })
    }

    /// What `write` gives if `condition` holds, and otherwise zero.
    pub(crate) fn or_zero(
        &mut self,
        condition: Value,
        ty: Scalar,
        write: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if condition == Value::bool(true) {
            return write(self);
        }
        let var = self.var(ty);
        self.assign(var, Value::zero(ty));
        self.when(condition, |out| {
            let value = write(out);
            out.assign(var, value);
        });
        self.read(var)
    }

    /// Splits `number` into an index along each axis in `order`, the fastest first. `counts` and the
    /// result are by axis, and other axes get 0.
    pub(crate) fn unravel(
        &mut self,
        mut number: Value,
        order: &[usize],
        counts: &[Value],
    ) -> Vec<Value> {
        let mut indices = vec![Value::zero(number.ty()); counts.len()];
        let mut axes = (order.iter().copied())
            .filter(|axis| counts[*axis].as_int() != Some(1))
            .peekable();
        while let Some(axis) = axes.next() {
            indices[axis] = number;
            if axes.peek().is_some() {
                indices[axis] = self.binary(BinaryOp::Rem, number, counts[axis]);
                number = self.binary(BinaryOp::Div, number, counts[axis]);
            }
        }
        indices
    }
}
