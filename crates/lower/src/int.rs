//! The primitives that only integers have.

use wavelaunch_ir::BinaryOp::{self, And, Div, Max, Min, Mul, Or, Shl, Shr, Sub};
use wavelaunch_ir::CompareOp::{self, Eq, Lt, Ne};
use wavelaunch_ir::{Loop, Scalar, Stmt, UnaryOp, Value};

use crate::tree::Tree;
use crate::{Lowering, faults};

impl Lowering<'_> {
    /// Whether `a / b` has a divisor, and whether its result fits.
    fn divisible(&mut self, a: Value, b: Value) -> [Value; 2] {
        let ty = a.ty();
        let fits = if ty.is_signed() {
            let above_least = self.code.compare(Ne, a, Value::int(ty, ty.int_range().0));
            let not_negating = self.code.compare(Ne, b, Value::int(ty, -1));
            self.code.binary(Or, above_least, not_negating)
        } else {
            Value::bool(true)
        };
        [self.code.compare(Ne, b, Value::zero(ty)), fits]
    }

    /// Faults unless `a` can be divided by `b`. Gives `b`, or after a fault 1.
    pub(crate) fn divisor(&mut self, a: Value, b: Value) -> Value {
        let [nonzero, fits] = self.divisible(a, b);
        let checks = [
            self.require(nonzero, faults::DIVIDE_BY_ZERO),
            self.require(fits, faults::DIVIDE_OVERFLOW),
        ];
        let sound = self.all(checks);
        self.code.select(sound, b, Value::int(a.ty(), 1))
    }

    pub(crate) fn checked_division(&mut self, op: BinaryOp, a: Value, b: Value) -> Tree {
        let (result, sound) = self.try_divide(op, a, b);
        let payload = self.code.select(sound, result, Value::zero(a.ty()));
        Tree::option(sound, payload.into())
    }

    /// A sum or difference, and whether it wrapped. One that did not wrap lies `backwards` of `a`
    /// exactly when `b` is negative.
    pub(crate) fn overflowing(
        &mut self,
        op: BinaryOp,
        backwards: CompareOp,
        a: Value,
        b: Value,
    ) -> Tree {
        let (b_negative, result) = (self.is_negative(b), self.code.binary(op, a, b));
        let went_back = self.code.compare(backwards, result, a);
        Tree::tuple([result, self.code.compare(Ne, went_back, b_negative)])
    }

    pub(crate) fn overflowing_mul(&mut self, a: Value, b: Value) -> Tree {
        let product = self.code.binary(Mul, a, b);
        let (quotient, _) = self.try_divide(Div, product, b);
        let differs = self.code.compare(Ne, quotient, a);
        // `MIN * -1` wraps to `MIN`, and is not divided back.
        let [nonzero, fits] = self.divisible(a, b);
        let too_large = self.code.unary(UnaryOp::Not, fits);
        let wrapped = self.all([nonzero, differs]);
        Tree::tuple([product, self.code.binary(Or, wrapped, too_large)])
    }

    /// Divides without a fault, and gives whether that was possible.
    fn try_divide(&mut self, op: BinaryOp, a: Value, b: Value) -> (Value, Value) {
        let conditions = self.divisible(a, b);
        let sound = self.all(conditions);
        let b = self.code.select(sound, b, Value::int(a.ty(), 1));
        (self.code.binary(op, a, b), sound)
    }

    pub(crate) fn is_negative(&mut self, a: Value) -> Value {
        match a.ty().is_signed() {
            true => self.code.compare(Lt, a, Value::zero(a.ty())),
            false => Value::bool(false),
        }
    }

    /// `|a - b|`, wrapped.
    pub(crate) fn distance(&mut self, a: Value, b: Value) -> Value {
        let (greater, lesser) = (self.code.binary(Max, a, b), self.code.binary(Min, a, b));
        self.code.binary(Sub, greater, lesser)
    }

    /// Shifts by an amount of any type, modulo the width.
    pub(crate) fn shift(&mut self, op: BinaryOp, a: Value, amount: Value) -> Value {
        let amount = self.code.cast(amount, a.ty());
        let amount = self
            .code
            .binary(And, amount, Value::int(a.ty(), (a.ty().bits() - 1).into()));
        self.code.binary(op, a, amount)
    }

    pub(crate) fn rotate(
        &mut self,
        [forth, back]: [BinaryOp; 2],
        a: Value,
        amount: Value,
    ) -> Value {
        let bits = self.code.cast(a, a.ty().unsigned());
        let rest = self.code.unary(UnaryOp::Neg, amount);
        let (kept, wrapped) = (
            self.shift(forth, bits, amount),
            self.shift(back, bits, rest),
        );
        let rotated = self.code.binary(Or, kept, wrapped);
        self.code.cast(rotated, a.ty())
    }

    /// The bits of `a` as a `U32` or `U64`.
    fn word(&mut self, a: Value) -> Value {
        let bits = self.code.cast(a, a.ty().unsigned());
        match a.ty().size() {
            8 => self.code.cast(bits, Scalar::U64),
            _ => self.code.cast(bits, Scalar::U32),
        }
    }

    pub(crate) fn count(&mut self, op: UnaryOp, a: Value) -> Value {
        let word = self.word(a);
        let count = self.code.unary(op, word);
        self.code.cast(count, Scalar::U32)
    }

    pub(crate) fn leading_zeros(&mut self, a: Value) -> Value {
        let zeros = self.count(UnaryOp::LeadingZeros, a);
        self.code
            .binary(Sub, zeros, Value::u32(32u32.saturating_sub(a.ty().bits())))
    }

    pub(crate) fn trailing_zeros(&mut self, a: Value) -> Value {
        let zeros = self.count(UnaryOp::TrailingZeros, a);
        self.code.binary(Min, zeros, Value::u32(a.ty().bits()))
    }

    pub(crate) fn reverse_bits(&mut self, a: Value) -> Value {
        let word = self.word(a);
        let reversed = self.code.unary(UnaryOp::ReverseBits, word);
        let reversed = self.shift(Shr, reversed, Value::u32(word.ty().bits() - a.ty().bits()));
        self.code.cast(reversed, a.ty())
    }

    pub(crate) fn swap_bytes(&mut self, a: Value) -> Value {
        let ty = a.ty();
        (0..ty.size()).fold(Value::zero(ty), |swapped, byte| {
            let low = self.shift(Shr, a, Value::u32(8 * byte));
            let low = self.code.binary(And, low, Value::int(ty, 0xff));
            let moved = self.shift(Shl, low, Value::u32(ty.bits() - 8 - 8 * byte));
            self.code.binary(Or, swapped, moved)
        })
    }

    /// An integer or float to the power of a `U32`, by squaring.
    pub(crate) fn power(&mut self, base: Value, exponent: Value) -> Value {
        let ty = base.ty();
        let one = if ty.is_float() {
            Value::float(ty, 1.0)
        } else {
            Value::int(ty, 1)
        };
        if let Some(mut bits) = exponent.as_int() {
            let (mut product, mut square) = (None, base);
            while bits != 0 {
                if bits & 1 == 1 {
                    product = Some(product.map_or(square, |p| self.code.binary(Mul, p, square)));
                }
                (bits, square) = (bits >> 1, self.code.binary(Mul, square, square));
            }
            return product.unwrap_or(one);
        }
        let vars = [one, base, exponent].map(|start| {
            let var = self.code.var(start.ty());
            self.code.assign(var, start);
            var
        });
        let label = self.code.label();
        let body = self.code.block(|code| {
            let [product, square, bits] = vars.map(|var| code.read(var));
            let done = code.compare(Eq, bits, Value::u32(0));
            code.when(done, |code| code.push(Stmt::Break(label)));
            let low = code.binary(And, bits, Value::u32(1));
            let (odd, more) = (
                code.compare(Ne, low, Value::u32(0)),
                code.binary(Mul, product, square),
            );
            let next = [
                code.select(odd, more, product),
                code.binary(Mul, square, square),
                code.binary(Shr, bits, Value::u32(1)),
            ];
            for (var, value) in vars.into_iter().zip(next) {
                code.assign(var, value);
            }
        });
        self.code.push(Stmt::Loop(Loop::open(label, body)));
        self.code.read(vars[0])
    }
}
