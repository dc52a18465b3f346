//! Operations on values.

use wavelaunch_ir::{BinaryOp, CompareOp, Op, Scalar, Shuffle, Temp, UnaryOp, Value};

use super::casts::pair_name;
use super::{Writer, thread};

impl Writer<'_> {
    /// Writes the statements that define `temp`.
    pub(super) fn define(&mut self, temp: Temp, op: &Op) {
        let ty = temp.ty;
        let mut text = match *op {
            Op::Unary(op, a) => self.unary(op, ty, &self.lone(a)),
            Op::Binary(BinaryOp::Sub, a, b) if let Some(text) = self.plain_difference(a, b) => text,
            Op::Binary(BinaryOp::Mul, a, b) if let Some(text) = self.closed_product(temp, a, b) => {
                text
            }
            Op::Binary(op, a, b) => {
                let [a_text, b_text] = self.operands(op, a, b);
                self.binary(op, ty, &a_text, &b_text)
            }
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Fma(a, b, c) => {
                let [a, b] = self.operands(BinaryOp::Mul, a, b);
                format!("fma({a}, {b}, {})", self.unless_zero(c))
            }
            Op::Select(condition, a, b) => {
                let (a, b) = (self.unless_zero(a), self.unless_zero(b));
                format!("select({b}, {a}, {})", self.lone(condition))
            }
            Op::Cast(a) => self.cast(a.ty(), ty, &self.lone(a)),
            Op::Bitcast(a) => self.bitcast(a.ty(), ty, &self.lone(a)),
            Op::Read(var) => format!("v{}", var.id),
            Op::Load(ref access) => self.load(access),
            Op::Atomic {
                op,
                ref access,
                value,
            } => self.atomic(temp, op, access, value),
            Op::CompareExchange {
                ref access,
                expected,
                new,
            } => self.compare_exchange(temp, access, expected, new),
            Op::Param(index) => self.param(index),
            Op::Thread(input) => thread(input),
            Op::Shuffle { kind, value, lane } => {
                let (value, lane) = (self.value(value), self.low_word(lane));
                match kind {
                    Shuffle::Xor => format!("subgroupShuffleXor({value}, {lane})"),
                    Shuffle::Up => format!("subgroupShuffleUp({value}, {lane})"),
                    Shuffle::Index => format!("subgroupShuffle({value}, {lane})"),
                    Shuffle::Ballot => format!("subgroupBallot({value} != 0u)[{lane}]"),
                }
            }
            Op::Input(_) | Op::Check { .. } | Op::Within { .. } | Op::Collective { .. } => {
                unreachable!("a program has no {op:?}")
            }
        };
        self.origins.note(temp, op);
        // With every rounded result hidden, nothing can be fused or regrouped.
        let rounds = matches!(op, Op::Binary(..) | Op::Fma(..));
        if self.program.exact && ty.is_float() && rounds {
            text = format!("hide_{ty}({text})");
        }
        self.line(format!("let t{} = {text};", temp.id));
    }

    fn unary(&self, op: UnaryOp, ty: Scalar, a: &str) -> String {
        let count = |builtin: &str, on_pair: &str| {
            if ty.size() == 8 {
                self.of_pair(ty, &format!("{on_pair}({})", self.pair(ty, a)))
            } else {
                format!("{builtin}({a})")
            }
        };
        let rounding = |builtin: &str, ours: &str| match ty {
            Scalar::F64 if self.target.misrounds_f64 => format!("{ours}_f64({a})"),
            _ => format!("{builtin}({a})"),
        };
        match op {
            UnaryOp::Neg if ty.is_float() => format!("-{a}"),
            UnaryOp::Neg if self.is_pair(ty) => format!("pair_neg({a})"),
            UnaryOp::Neg if self.ty(ty) == "i64" => format!("i64(0lu - u64({a}))"),
            UnaryOp::Neg => self.wrap(ty, &format!("{}(0) - {a}", self.ty(ty))),
            UnaryOp::Not if ty == Scalar::Bool => format!("!{a}"),
            UnaryOp::Not => self.wrap(ty, &format!("~{a}")),
            UnaryOp::CountOnes => count("countOneBits", "pair_count_ones"),
            UnaryOp::LeadingZeros => count("countLeadingZeros", "pair_leading_zeros"),
            UnaryOp::TrailingZeros => count("countTrailingZeros", "pair_trailing_zeros"),
            UnaryOp::ReverseBits => count("reverseBits", "pair_reverse_bits"),
            UnaryOp::Abs => format!("abs({a})"),
            UnaryOp::Floor => rounding("floor", "floor"),
            UnaryOp::Ceil => rounding("ceil", "ceil"),
            UnaryOp::Trunc => rounding("trunc", "trunc"),
            UnaryOp::Round => format!("round_{ty}({a}, {})", rounding("trunc", "trunc")),
            UnaryOp::RoundTiesEven => rounding("round", "round_ties_even"),
            UnaryOp::Sqrt if self.is_rough(ty) => format!("sqrt_f32({a})"),
            UnaryOp::Sqrt => format!("sqrt({a})"),
            UnaryOp::Rsqrt if ty == Scalar::F32 => format!("inverseSqrt({a})"),
            UnaryOp::Rsqrt => format!("1.0 / hide_f64(sqrt({a}))"),
            // The library has `exp`, `ln`, `sin` and the rest under their names in Rust.
            _ => format!("{op}_{ty}({a})"),
        }
    }

    /// Whether the device's quotients and roots of `ty` need a step of refinement.
    fn is_rough(&self, ty: Scalar) -> bool {
        ty == Scalar::F32 && !self.target.exact_division
    }

    /// `a op b`. The amount of a shift is a `u32`.
    pub(super) fn binary(&self, op: BinaryOp, ty: Scalar, a: &str, b: &str) -> String {
        use BinaryOp::*;
        let call = |name: &str| format!("{name}({a}, {b})");
        let symbol = op.symbol().unwrap_or_default();
        let infix = format!("{a} {symbol} {b}");
        let on_pair = |name: &str| call(&format!("{}_{name}", pair_name(ty)));
        let (is_pair, is_float) = (self.is_pair(ty), ty.is_float());
        match op {
            Xor if ty == Scalar::Bool => format!("{a} != {b}"),

            Add if is_pair => call("pair_add"),
            Sub if is_pair => call("pair_sub"),
            Mul if is_pair => call("pair_mul"),
            Shl if is_pair => call("pair_shl"),
            Shr if is_pair => on_pair("shr"),
            Div if is_pair => on_pair("div"),
            Rem if is_pair => on_pair("rem"),
            Min if is_pair => format!("select({b}, {a}, {})", on_pair("less")),
            Max if is_pair => format!("select({a}, {b}, {})", on_pair("less")),

            Div if self.is_rough(ty) => call("div_f32"),
            Rem if is_float => call(&format!("rem_{ty}")),
            Min if is_float => call(&format!("min_{ty}")),
            Max if is_float => call(&format!("max_{ty}")),
            Hypot => call(&format!("hypot_{ty}")),
            CopySign => call(&format!("copysign_{ty}")),
            Pow => call(&format!("powf_{ty}")),
            Atan2 => call(&format!("atan2_{ty}")),

            // In HLSL a signed overflow is undefined, and naga guards against that only for `i32`.
            Shl if self.ty(ty) == "i64" => format!("i64(u64({a}) << {b})"),
            Add | Sub | Mul if self.ty(ty) == "i64" => format!("i64(u64({a}) {symbol} u64({b}))"),
            Add | Sub | Mul | Shl => self.wrap(ty, &infix),
            And | Or | Xor | Shr | Div | Rem => infix,
            Min => call("min"),
            Max => call("max"),
        }
    }

    fn compare(&self, op: CompareOp, a: Value, b: Value) -> String {
        let ty = a.ty();
        if !ty.is_float() {
            return self.compare_ints(op, ty, &self.value(a), &self.value(b));
        }
        // Drivers take `a == a` to hold, and `if a < b { b } else { a }` to be a maximum, both of
        // which lose a NaN. Hiding a constant costs nothing.
        let (a, b) = match b {
            Value::Constant(_) => (self.value(a), self.hidden(b)),
            Value::Temp(_) => (self.hidden(a), self.value(b)),
        };
        // wgpu's `!=` is false for a NaN, so it is written as the opposite of `==`.
        let symbol = match op {
            CompareOp::Ne => "==",
            _ => op.symbol(),
        };
        let mut holds = format!("({a} {symbol} {b})");
        if !self.target.nan_comparisons {
            holds = format!("({holds} & !is_nan_{ty}({a}) & !is_nan_{ty}({b}))");
        }
        if op == CompareOp::Ne {
            holds.insert(0, '!');
        }
        holds
    }

    pub(super) fn compare_ints(&self, op: CompareOp, ty: Scalar, a: &str, b: &str) -> String {
        if !self.is_pair(ty) {
            return format!("({a} {} {b})", op.symbol());
        }
        let name = pair_name(ty);
        match op {
            CompareOp::Eq => format!("all({a} == {b})"),
            CompareOp::Ne => format!("any({a} != {b})"),
            CompareOp::Lt => format!("{name}_less({a}, {b})"),
            CompareOp::Gt => format!("{name}_less({b}, {a})"),
            CompareOp::Le => format!("!{name}_less({b}, {a})"),
            CompareOp::Ge => format!("!{name}_less({a}, {b})"),
        }
    }
}
