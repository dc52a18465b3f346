//! Floats that are the same on every backend, and so may feed a cast or a branch.
//!
//! Every float is a multiple of a quarter, an infinity or a NaN, so none is denormal. In an `exact`
//! kernel, sums and products may round. In any other, their operands are so small that nothing
//! rounds, however it is fused or regrouped. Nothing looks at the sign of a zero or a NaN.
//!
//! The functions that differ between backends are stored in `rough`, and feed nothing.

use super::Generator;
use super::signature::Role;
use super::types::{Type, float_literal};

const ROUNDINGS: [&str; 5] = ["floor", "ceil", "trunc", "round", "round_ties_even"];

const ROUGH: [&str; 29] = [
    "sqrt",
    "rsqrt",
    "recip",
    "to_degrees",
    "to_radians",
    "cbrt",
    "exp",
    "exp2",
    "exp_m1",
    "ln",
    "ln_1p",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "exp",
    "ln",
    "sin",
    "cos",
];

impl Generator {
    /// One operation, on operands of this depth.
    pub fn float(&mut self, bits: u32, depth: usize) -> String {
        let (ty, rounding) = (&Type::Float(bits), self.rng.pick(&ROUNDINGS));
        let constant = |value| float_literal(value, bits);
        match self.rng.below(20) {
            0..=2 => {
                let from = self.number_type();
                let value = self.expression(&from, depth);
                self.cast(&value, &from, ty)
            }
            3..=6 => {
                let (a, op) = (self.term(bits, depth), self.rng.pick(&["+", "-"]));
                format!("({a} {op} {})", self.term(bits, depth))
            }
            7..=10 => {
                let [a, b, c] = [depth, 0, 0].map(|depth| self.term(bits, depth));
                let value = match self.rng.below(6) {
                    0 => format!("({a} * {b})"),
                    3 => format!("{a}.powi(2)"),
                    1 => format!("({c} - {a} * {b})"),
                    2 => format!("{a}.mul_add({b}, {c})"),
                    _ => format!("({a} * {b} {} {c})", self.rng.pick(&["+", "-"])),
                };
                format!("{value}.{rounding}()")
            }
            11 => format!(
                "({} / {}).{rounding}()",
                self.term(bits, depth),
                constant(self.rng.pick(&[2.0, -4.0]))
            ),
            12 => {
                let (a, b) = (self.term(bits, depth), self.term(bits, 0));
                match self.rng.chance(70) {
                    true => format!("{a}.rem_euclid({b})"),
                    false => format!("{a}.div_euclid({})", constant(self.rng.pick(&[2.0, -4.0]))),
                }
            }
            13 => {
                // With the exponent's lowest bit clear, it is no signalling NaN.
                let (word, lowest) = (
                    self.any_int(depth),
                    match bits {
                        16 => 10,
                        32 => 23,
                        _ => 52,
                    },
                );
                format!("{ty}::from_bits({word} as u{bits} & !(1 << {lowest})).trunc()")
            }
            _ => {
                let a = self.expression(ty, depth);
                match self.rng.below(10) {
                    0 => format!("(-{a})"),
                    1 => format!("{a}.{}()", self.rng.pick(&["abs", "fract"])),
                    2 | 3 => format!("{a}.{rounding}()"),
                    4 => format!("({a} % {})", self.operand(ty, depth)),
                    5 => format!("{a}.copysign({})", self.nonzero(ty, 0)),
                    6 => format!("{a}.min({}.signum())", self.nonzero(ty, 0)),
                    _ => format!(
                        "{a}.{}({})",
                        self.rng.pick(&["min", "max"]),
                        self.operand(ty, depth)
                    ),
                }
            }
        }
    }

    /// An operand of a sum or a product.
    fn term(&mut self, bits: u32, depth: usize) -> String {
        match self.exact {
            true => self.operand(&Type::Float(bits), depth),
            false => self.small_float(bits, depth),
        }
    }

    /// So small that `a * b + c` is exact.
    pub fn small_float(&mut self, bits: u32, depth: usize) -> String {
        let limit = if bits == 16 { 8.0 } else { 256.0 };
        if self.rng.chance(25) {
            return float_literal((self.rng.below(33) as f64 - 16.0) / 4.0, bits);
        }
        let value = self.expression(&Type::Float(bits), depth);
        format!(
            "{value}.clamp({}, {})",
            float_literal(-limit, bits),
            float_literal(limit, bits)
        )
    }

    /// A float whose sign is beyond doubt.
    fn nonzero(&mut self, ty: &Type, depth: usize) -> String {
        format!("({} | 1).cast::<{ty}>()", self.any_int(depth))
    }

    /// The bits of a float, as some unsigned integer.
    pub fn float_bits(&mut self, depth: usize) -> String {
        let ty = Type::Float(self.rng.pick(&self.floats));
        format!("{}.to_bits()", self.nonzero(&ty, depth))
    }

    pub fn float_question(&mut self, ty: &Type, depth: usize) -> String {
        match self.rng.pick(&[
            "is_nan",
            "is_finite",
            "is_infinite",
            "is_sign_negative",
            "is_sign_positive",
        ]) {
            method if method.starts_with("is_sign") => {
                format!("{}.{method}()", self.nonzero(ty, depth))
            }
            method => format!("{}.{method}()", self.expression(ty, depth)),
        }
    }

    /// The operator of a compound assignment, and its right operand.
    pub fn float_operator(&mut self, bits: u32, depth: usize) -> (&'static str, String) {
        let ty = &Type::Float(bits);
        match self.rng.below(8) {
            0..=4 if self.exact => (self.rng.pick(&["+", "-"]), self.expression(ty, depth)),
            5 if self.exact => ("*", format!("{}.trunc()", self.operand(ty, depth))),
            6 if self.exact => ("/", float_literal(0.5, bits)),
            _ => ("%", self.operand(ty, depth)),
        }
    }

    /// Stores the result of a function that is not exact, if the kernel has a place for one.
    pub fn store_rough(&mut self) -> Option<()> {
        let array = *self.arrays(|role| *role == Role::Rough).first()?;
        let Type::Float(bits) = self.params[array].ty else {
            return None;
        };
        // An odd number of eighths is not zero, whose sign would matter.
        let eighth = float_literal(0.125, bits);
        let [a, b] = [1, 0].map(|depth| format!("({} + {eighth})", self.small_float(bits, depth)));
        let value = match self.rng.below(12) {
            0 => format!("{a} / {b}"),
            1 => format!("{a}.hypot({b})"),
            2 => format!("{a}.{}({b})", self.rng.pick(&["powf", "atan2", "log"])),
            _ => format!("{a}.{}()", self.rng.pick(&ROUGH)),
        };
        self.line(format!("rough[{}] = {value};", self.own_index()));
        Some(())
    }
}
