//! Expressions and conditions.

use wavelaunch_ir::Scalar::{I32, U32};
use wavelaunch_ir::{BinaryOp, CompareOp, Constant, Op, Table, UnaryOp, Value, flat};

use super::Writer;
use super::arrays::Role;
use crate::sketch::Sketch;

impl Writer {
    /// A value that depends on a load, and on the results that nothing has used yet.
    pub(super) fn term(&mut self, s: &mut Sketch, depth: u32) -> Value {
        let mut value = match self.unused.pop() {
            Some(result) => result,
            None => self.expression(s, depth, true),
        };
        while let Some(result) = self.unused.pop() {
            value = s.sub(result, value);
        }
        value
    }

    pub(super) fn expression(&mut self, s: &mut Sketch, depth: u32, must_load: bool) -> Value {
        use BinaryOp::*;
        if depth == 0 {
            return self.leaf(s, must_load);
        }
        let a = self.expression(s, depth - 1, must_load);
        if self.is_odd() {
            let (var, condition) = (s.local(a), self.condition(s));
            s.when(condition, |s| s.update(var, |s, _| self.leaf(s, true)));
            return s.read(var);
        }
        let inner = self.rng.u32(..depth);
        let b = self.expression(s, inner, false);
        match self.rng.u8(..16) {
            0 if self.ty.is_float() => {
                let size = s.unary(UnaryOp::Abs, b);
                let size = s.add(size, 1);
                let root = s.unary(UnaryOp::Sqrt, size);
                s.binary(Div, a, root)
            }
            0 => {
                // A divisor that may be 0 is a fault which no index foretells.
                let bit = Value::int(self.ty, self.chance(70).into());
                let divisor = s.binary(Or, b, bit);
                s.line += 1;
                s.divide(self.pick(&[Div, Rem]), a, divisor)
            }
            1 => s.binary(self.pick(&[Min, Max]), a, b),
            2..=8 => s.mul(a, b),
            _ => s.binary(self.pick(&[Add, Sub]), a, b),
        }
    }

    fn leaf(&mut self, s: &mut Sketch, must_load: bool) -> Value {
        if !must_load && let Some(value) = self.unloaded(s) {
            return value;
        }
        let in_place = self.chance(12).then(|| self.existing(&Role::Output));
        let array = in_place.flatten().unwrap_or_else(|| self.input(s));
        self.load(s, array)
    }

    /// By chance, something that is not in an array.
    fn unloaded(&mut self, s: &mut Sketch) -> Option<Value> {
        let counter = self.counters[self.counters.len() - 1].value;
        if !self.running.is_empty() && self.is_odd() {
            let var = self.pick(&self.running.clone());
            return Some(s.read(var));
        }
        if !self.values.is_empty() && self.chance(50) {
            return Some(self.pick(&self.values.clone()));
        }
        let (memory, len) = match (self.rng.u8(..20), self.privates.last()) {
            (0, _) => return Some(s.cast(counter, self.ty)),
            (1, _) => {
                let argument = self.constant();
                self.arguments.push(argument.bits);
                return Some(s.argument(self.ty));
            }
            (2, _) => {
                let values = (0..5).map(|_| self.constant()).collect();
                (
                    s.table(Table {
                        ty: self.ty,
                        values,
                    }),
                    5,
                )
            }
            (3..=12, Some(private)) => *private,
            _ => return None,
        };
        let offset = s.divide(BinaryOp::Rem, counter, len as i32);
        Some(s.op(self.ty, Op::Load(flat(memory, self.ty, offset))))
    }

    pub(super) fn constant(&mut self) -> Constant {
        match self.ty.is_float() {
            true => Constant::float(self.ty, self.rng.f64() + 0.25),
            false => Constant::int(self.ty, self.rng.i128(1..9)),
        }
    }

    /// Holds for most items and rounds, or for all or none.
    pub(super) fn condition(&mut self, s: &mut Sketch) -> Value {
        let counter = self.pick(&self.counters.clone());
        match self.rng.u8(..6) {
            0 => {
                let flag = self.chance(80);
                self.arguments.push(flag.into());
                let flag = s.argument(U32);
                s.ne(flag, 0)
            }
            1 => {
                let rest = s.divide(BinaryOp::Rem, counter.value, self.rng.i32(2..6));
                s.ne(rest, 1)
            }
            2 => {
                let most = self.length(0, self.len(counter.dimension));
                let most = self.number(s, most);
                s.lt(counter.value, most)
            }
            3 => {
                let (item, counter) = (
                    s.cast(self.counters[0].value, I32),
                    s.cast(counter.value, I32),
                );
                let sum = s.add(item, counter);
                s.ne(sum, self.rng.i32(0..8))
            }
            _ => {
                let value = self.leaf(s, true);
                let op = self.pick(&[CompareOp::Lt, CompareOp::Le]);
                let limit = match self.ty.is_float() {
                    true => Value::float(self.ty, 1.5),
                    false => Value::int(self.ty, 85),
                };
                s.compare(op, value, limit)
            }
        }
    }
}
