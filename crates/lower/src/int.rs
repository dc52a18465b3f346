//! Operators and methods on integers and `bool`.

use wavelaunch_ir::BinaryOp::{self, Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use wavelaunch_ir::CompareOp::{Eq, Gt, Lt, Ne};
use wavelaunch_ir::{Loop, Scalar, Stmt, UnaryOp, Value};

use crate::tree::Tree;
use crate::{Lowering, faults};

impl Lowering<'_> {
    pub(crate) fn int_method(&mut self, name: &str, operands: &[Value]) -> Option<Tree> {
        match *operands {
            [a] => self.int_unary(name, a).map(Tree::Scalar),
            [a, b] => self
                .int_binary(name, a, b)
                .map(Tree::Scalar)
                .or_else(|| self.overflow(name, a, b)),
            _ => None,
        }
    }

    fn int_unary(&mut self, name: &str, a: Value) -> Option<Value> {
        let ty = a.ty();
        let (zero, one, width) = (Value::zero(ty), Value::int(ty, 1), Value::u32(ty.bits()));
        Some(match name {
            "neg" | "wrapping_neg" => self.code.unary(UnaryOp::Neg, a),
            "not" => self.code.unary(UnaryOp::Not, a),
            "abs" | "wrapping_abs" => self.distance(a, zero),
            "unsigned_abs" => {
                let distance = self.distance(a, zero);
                self.code.cast(distance, ty.unsigned())
            }
            "signum" => {
                let capped = self.code.binary(Min, a, one);
                self.code
                    .binary(Max, capped, Value::int(ty, -i128::from(ty.is_signed())))
            }
            "is_positive" => self.code.compare(Gt, a, zero),
            "is_negative" => self.code.compare(Lt, a, zero),
            "count_ones" => self.count(UnaryOp::CountOnes, a),
            "count_zeros" => {
                let ones = self.count(UnaryOp::CountOnes, a);
                self.code.binary(Sub, width, ones)
            }
            "leading_zeros" => self.leading_zeros(a),
            "trailing_zeros" => {
                let zeros = self.count(UnaryOp::TrailingZeros, a);
                self.code.binary(Min, zeros, width)
            }
            "reverse_bits" => {
                let word = self.word(a);
                let reversed = self.code.unary(UnaryOp::ReverseBits, word);
                let reversed = self.shift(Shr, reversed, Value::u32(word.ty().bits() - ty.bits()));
                self.code.cast(reversed, ty)
            }
            "swap_bytes" => (0..ty.size()).fold(zero, |swapped, byte| {
                let low = self.shift(Shr, a, Value::u32(8 * byte));
                let low = self.code.binary(And, low, Value::int(ty, 0xff));
                let moved = self.shift(Shl, low, Value::u32(ty.bits() - 8 - 8 * byte));
                self.code.binary(Or, swapped, moved)
            }),
            "is_power_of_two" => {
                let ones = self.count(UnaryOp::CountOnes, a);
                let conditions = [
                    self.code.compare(Eq, ones, Value::u32(1)),
                    self.code.compare(Gt, a, zero),
                ];
                self.all(conditions)
            }
            "next_power_of_two" => {
                let below = self.code.binary(Sub, a, one);
                let zeros = self.leading_zeros(below);
                let mask = self.shift(Shr, Value::int(ty.unsigned(), -1), zeros);
                let mask = self.code.cast(mask, ty);
                let (power, large) = (
                    self.code.binary(Add, mask, one),
                    self.code.compare(Gt, a, one),
                );
                self.code.select(large, power, one)
            }
            "ilog2" => {
                let positive = self.code.compare(Gt, a, zero);
                self.require(positive, faults::LOGARITHM);
                let a = self.code.binary(Max, a, one);
                let zeros = self.leading_zeros(a);
                self.code.binary(Sub, Value::u32(ty.bits() - 1), zeros)
            }
            _ => return None,
        })
    }

    fn int_binary(&mut self, name: &str, a: Value, b: Value) -> Option<Value> {
        let ty = a.ty();
        Some(match name {
            "add" | "wrapping_add" => self.code.binary(Add, a, b),
            "sub" | "wrapping_sub" => self.code.binary(Sub, a, b),
            "mul" | "wrapping_mul" => self.code.binary(Mul, a, b),
            "bitand" => self.code.binary(And, a, b),
            "bitor" => self.code.binary(Or, a, b),
            "bitxor" => self.code.binary(Xor, a, b),
            "min" => self.code.binary(Min, a, b),
            "max" => self.code.binary(Max, a, b),
            "shl" | "wrapping_shl" => self.shift(Shl, a, b),
            "shr" | "wrapping_shr" => self.shift(Shr, a, b),
            "rotate_left" => self.rotate([Shl, Shr], a, b),
            "rotate_right" => self.rotate([Shr, Shl], a, b),
            "pow" | "wrapping_pow" => self.power(a, b),
            "abs_diff" => {
                let distance = self.distance(a, b);
                self.code.cast(distance, ty.unsigned())
            }
            "is_multiple_of" => {
                let (b, zero) = (self.distance(b, Value::zero(ty)), Value::zero(ty));
                let (a, b_is_zero) = (self.distance(a, zero), self.code.compare(Eq, b, zero));
                let divisor = self.code.select(b_is_zero, Value::int(ty, 1), b);
                let rest = self.code.binary(Rem, a, divisor);
                let rest = self.code.select(b_is_zero, a, rest);
                self.code.compare(Eq, rest, zero)
            }
            "div" | "rem" | "div_euclid" | "rem_euclid" | "div_ceil" | "next_multiple_of" => {
                self.divide(name, a, b)
            }
            _ => return None,
        })
    }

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

    fn divide(&mut self, name: &str, a: Value, b: Value) -> Value {
        let ty = a.ty();
        let (zero, one) = (Value::zero(ty), Value::int(ty, 1));
        let [nonzero, fits] = self.divisible(a, b);
        let checks = [
            self.require(nonzero, faults::DIVIDE_BY_ZERO),
            self.require(fits, faults::DIVIDE_OVERFLOW),
        ];
        let sound = self.all(checks);
        let b = self.code.select(sound, b, one);
        match name {
            "div" => return self.code.binary(Div, a, b),
            "rem" => return self.code.binary(Rem, a, b),
            _ => {}
        }
        let (quotient, rest) = (self.code.binary(Div, a, b), self.code.binary(Rem, a, b));
        let (rest_negative, b_negative) = (self.is_negative(rest), self.is_negative(b));
        match name {
            "div_euclid" => {
                let away = self.code.select(b_negative, one, Value::int(ty, -1));
                let change = self.code.select(rest_negative, away, zero);
                self.code.binary(Add, quotient, change)
            }
            "rem_euclid" if !ty.is_signed() => rest,
            "rem_euclid" => {
                let size = self.distance(b, zero);
                let change = self.code.select(rest_negative, size, zero);
                self.code.binary(Add, rest, change)
            }
            _ => {
                let inexact = self.code.compare(Ne, rest, zero);
                let positive = self.code.compare(Eq, rest_negative, b_negative);
                let up = self.all([inexact, positive]);
                let up = self.code.cast(up, ty);
                let ceiling = self.code.binary(Add, quotient, up);
                if name == "div_ceil" {
                    ceiling
                } else {
                    self.code.binary(Mul, ceiling, b)
                }
            }
        }
    }

    /// The `checked_`, `overflowing_` and `saturating_` methods.
    fn overflow(&mut self, name: &str, a: Value, b: Value) -> Option<Tree> {
        let ty = a.ty();
        let (manner, operator) = name.split_once('_')?;
        let (a_negative, b_negative) = (self.is_negative(a), self.is_negative(b));
        // With the wrapped result: whether it wrapped, and whether it did so downwards.
        let (result, wrapped, downwards) = match operator {
            "add" => {
                let sum = self.code.binary(Add, a, b);
                let fell = self.code.compare(Lt, sum, a);
                (sum, self.code.compare(Ne, fell, b_negative), b_negative)
            }
            "sub" => {
                let difference = self.code.binary(Sub, a, b);
                let rose = self.code.compare(Gt, difference, a);
                let wrapped = self.code.compare(Ne, rose, b_negative);
                (
                    difference,
                    wrapped,
                    self.code.unary(UnaryOp::Not, b_negative),
                )
            }
            "mul" => {
                let product = self.code.binary(Mul, a, b);
                let (quotient, _) = self.try_divide(Div, product, b);
                let [nonzero, _] = self.divisible(product, b);
                let differs = self.code.compare(Ne, quotient, a);
                // `MIN * -1` wraps to `MIN`, and is not divided back.
                let [_, fits] = self.divisible(a, b);
                let too_large = self.code.unary(UnaryOp::Not, fits);
                let wrapped = self.all([nonzero, differs]);
                let wrapped = self.code.binary(Or, wrapped, too_large);
                (
                    product,
                    wrapped,
                    self.code.compare(Ne, a_negative, b_negative),
                )
            }
            "div" | "rem" => {
                let (result, sound) =
                    self.try_divide(if operator == "div" { Div } else { Rem }, a, b);
                (
                    result,
                    self.code.unary(UnaryOp::Not, sound),
                    Value::bool(false),
                )
            }
            _ => return None,
        };
        Some(match manner {
            "overflowing" => Tree::tuple(vec![result.into(), wrapped.into()]),
            "checked" => {
                let payload = self.code.select(wrapped, Value::zero(ty), result);
                Tree::option(self.code.unary(UnaryOp::Not, wrapped), payload.into())
            }
            "saturating" if operator == "sub" && !ty.is_signed() => {
                // In this form, the bounds of an index can be followed through it.
                let raised = self.code.binary(Max, a, b);
                self.code.binary(Sub, raised, b).into()
            }
            "saturating" => {
                let (least, greatest) = ty.int_range();
                let limit =
                    self.code
                        .select(downwards, Value::int(ty, least), Value::int(ty, greatest));
                self.code.select(wrapped, limit, result).into()
            }
            _ => return None,
        })
    }

    /// Divides without a fault, and gives whether that was possible.
    fn try_divide(&mut self, op: BinaryOp, a: Value, b: Value) -> (Value, Value) {
        let conditions = self.divisible(a, b);
        let sound = self.all(conditions);
        let b = self.code.select(sound, b, Value::int(a.ty(), 1));
        (self.code.binary(op, a, b), sound)
    }

    fn is_negative(&mut self, a: Value) -> Value {
        match a.ty().is_signed() {
            true => self.code.compare(Lt, a, Value::zero(a.ty())),
            false => Value::bool(false),
        }
    }

    /// `|a - b|`, wrapped.
    fn distance(&mut self, a: Value, b: Value) -> Value {
        let (greater, lesser) = (self.code.binary(Max, a, b), self.code.binary(Min, a, b));
        self.code.binary(Sub, greater, lesser)
    }

    /// Shifts by an amount of any type, modulo the width.
    fn shift(&mut self, op: BinaryOp, a: Value, amount: Value) -> Value {
        let amount = self.code.cast(amount, a.ty());
        let amount = self
            .code
            .binary(And, amount, Value::int(a.ty(), (a.ty().bits() - 1).into()));
        self.code.binary(op, a, amount)
    }

    fn rotate(&mut self, [forth, back]: [BinaryOp; 2], a: Value, amount: Value) -> Value {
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
        self.code.cast(
            bits,
            if a.ty().size() == 8 {
                Scalar::U64
            } else {
                Scalar::U32
            },
        )
    }

    fn count(&mut self, op: UnaryOp, a: Value) -> Value {
        let word = self.word(a);
        let count = self.code.unary(op, word);
        self.code.cast(count, Scalar::U32)
    }

    fn leading_zeros(&mut self, a: Value) -> Value {
        let zeros = self.count(UnaryOp::LeadingZeros, a);
        self.code
            .binary(Sub, zeros, Value::u32(32u32.saturating_sub(a.ty().bits())))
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
