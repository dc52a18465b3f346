//! Operations as expressions. Their operands are names or literals, so precedence never matters.

use wavelaunch_ir::{BinaryOp, Op, Scalar, UnaryOp};

use super::Dialect;
use super::names::{param_name, type_name};
use super::writer::Writer;

impl Writer<'_> {
    /// An expression for `op`, whose result has type `ty`.
    pub fn expr(&mut self, op: &Op, ty: Scalar) -> String {
        match *op {
            Op::Unary(op, a) => self.unary(op, ty, &self.value(a)),
            Op::Binary(op, a, b) => self.binary(op, ty, &self.value(a), &self.value(b)),
            Op::Compare(op, a, b) => {
                format!("{} {} {}", self.value(a), op.symbol(), self.value(b))
            }
            Op::Fma(a, b, c) => {
                let operands = [a, b, c].map(|value| self.value(value)).join(", ");
                self.dialect.maths("fma", ty, &operands)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|value| self.value(value));
                format!("{condition} ? {a} : {b}")
            }
            Op::Cast(a) => self.cast(&self.value(a), a.ty(), ty),
            Op::Bitcast(a) => self.dialect.bitcast(&self.value(a), a.ty(), ty),
            Op::Read(var) => format!("v{}", var.id),
            Op::Load(ref access) => self.load(access),
            Op::Atomic {
                op,
                ref access,
                value,
            } => self.atomic(op, access, value),
            Op::CompareExchange {
                ref access,
                expected,
                new,
            } => self.compare_exchange(access, expected, new),
            Op::Param(index) => format!("params.{}", param_name(self.program, index as usize)),
            Op::Thread(input) => self.dialect.thread(input),
            Op::Shuffle { kind, value, lane } => {
                (self.dialect).shuffle(kind, &self.value(value), &self.value(lane))
            }
            Op::Input(_) | Op::Check { .. } | Op::Within { .. } | Op::Collective { .. } => {
                unreachable!("not in a program: {op:?}")
            }
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Scalar, a: &str) -> String {
        let function = match op {
            UnaryOp::Neg if ty.is_float() => return format!("-{a}"),
            UnaryOp::Neg => return self.wrapping(ty, "0", "-", a),
            UnaryOp::Not if ty == Scalar::Bool => return format!("!{a}"),
            UnaryOp::Not => return narrowed(ty, format!("~{a}")),
            UnaryOp::CountOnes
            | UnaryOp::LeadingZeros
            | UnaryOp::TrailingZeros
            | UnaryOp::ReverseBits => return self.bit_operation(op, ty, a),
            UnaryOp::Abs => "fabs",
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Round => {
                return self.rounding(&op.to_string(), ty, a);
            }
            UnaryOp::RoundTiesEven => return self.rounding("rint", ty, a),
            UnaryOp::ExpM1 => "expm1",
            UnaryOp::Ln => "log",
            UnaryOp::Ln1p => "log1p",
            // The roots, `exp`, `sin` and the rest have the same names as in Rust.
            _ => &op.to_string(),
        };
        self.dialect.maths(function, ty, a)
    }

    /// PoCL's functions cast their argument to an `int`, and branch on that. If its compiler finds
    /// a constant that does not fit, it drops the code around the call. Such a float is whole.
    fn rounding(&mut self, function: &str, ty: Scalar, a: &str) -> String {
        if self.dialect != (Dialect::OpenCl { ptx: false }) {
            return self.dialect.maths(function, ty, a);
        }
        let whole = if ty == Scalar::F32 {
            "0x1p23f"
        } else {
            "0x1p52"
        };
        let body = format!(
            "#ifdef POCL_DEVICE_ADDRESS_BITS\n\
             if (!(fabs(x) < {whole})) return x;\n\
             #endif\n\
             return {function}(x);"
        );
        self.apply(&format!("{function}_{ty}"), ty, ty, &body, a)
    }

    fn bit_operation(&mut self, op: UnaryOp, ty: Scalar, a: &str) -> String {
        let long = if ty.size() == 8 { "ll" } else { "" };
        match (op, self.dialect.is_opencl()) {
            (UnaryOp::CountOnes, false) => format!("__popc{long}({a})"),
            (UnaryOp::CountOnes, true) => format!("popcount({a})"),
            (UnaryOp::LeadingZeros, false) => format!("__clz{long}({a})"),
            (UnaryOp::LeadingZeros, true) => format!("clz({a})"),
            (UnaryOp::TrailingZeros, false) => format!("__clz{long}(__brev{long}({a}))"),
            (UnaryOp::TrailingZeros, true) => format!("popcount(~{a} & ({a} - 1))"),
            (_, false) => format!("__brev{long}({a})"),
            (_, true) => {
                // Swaps halves, then the halves of each half, and so on.
                let name = type_name(ty);
                let body = format!(
                    "{name} mask = ~({name})0;\n\
                     for (u32 step = {}; step > 0; step /= 2) {{\n    \
                         mask ^= mask << step;\n    \
                         x = ((x >> step) & mask) | ((x << step) & ~mask);\n\
                     }}\n\
                     return x;",
                    ty.bits() / 2,
                );
                self.apply(&format!("reverse_{name}"), ty, ty, &body, a)
            }
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Scalar, a: &str, b: &str) -> String {
        use BinaryOp::{Add, Max, Min, Mul, Rem, Shl, Sub};
        let call = |function: &str| self.dialect.maths(function, ty, &format!("{a}, {b}"));
        match (op, op.symbol()) {
            (Rem, _) if ty.is_float() => call("fmod"),
            (Add | Sub | Mul | Shl, Some(symbol)) => self.wrapping(ty, a, symbol, b),
            (_, Some(symbol)) => narrowed(ty, format!("{a} {symbol} {b}")),
            (Min, _) if ty.is_float() => self.extreme("min", "|", ty, a, b),
            (Max, _) if ty.is_float() => self.extreme("max", "&", ty, a, b),
            (Min, _) => format!("{a} < {b} ? {a} : {b}"),
            (Max, _) => format!("{a} > {b} ? {a} : {b}"),
            // `pow`, `atan2`, `hypot` and `copysign`.
            _ => call(&format!("{op:?}").to_lowercase()),
        }
    }

    /// A float minimum or maximum, in which -0 is less than +0. NVIDIA's and AMD's instructions take
    /// it so, but NVIDIA's compiler gives the first of two constant zeros, and OpenCL may give either.
    /// Equal floats differ at most in that sign, so `symbol` picks the right one from their bits.
    fn extreme(&mut self, which: &str, symbol: &str, ty: Scalar, a: &str, b: &str) -> String {
        let dialect = self.dialect;
        let body = if dialect.has_ptx() {
            let r = if ty == Scalar::F64 { 'd' } else { 'f' };
            format!(
                "{ty} z;\n\
                 asm(\"{which}.{ty} %0, %1, %2;\" : \"={r}\"(z) : \"{r}\"(x), \"{r}\"(y));\n\
                 return z;"
            )
        } else if dialect.is_opencl() {
            let [x, y] = ["x", "y"].map(|name| dialect.bitcast(name, ty, ty.unsigned()));
            let tie = dialect.bitcast(&format!("{x} {symbol} {y}"), ty.unsigned(), ty);
            format!("return x == y ? {tie} : f{which}(x, y);")
        } else {
            return dialect.maths(&format!("f{which}"), ty, &format!("{a}, {b}"));
        };
        let (name, parameters) = (format!("{which}_{ty}"), format!("{ty} x, {ty} y"));
        let function = self.helper(type_name(ty), &name, &parameters, &body);
        format!("{function}({a}, {b})")
    }

    /// Arithmetic that may overflow. C defines that only for unsigned types, and makes a signed
    /// `int` of anything narrower than one.
    fn wrapping(&mut self, ty: Scalar, a: &str, symbol: &str, b: &str) -> String {
        if ty.is_float() || (!ty.is_signed() && ty.size() >= 4) {
            return format!("{a} {symbol} {b}");
        }
        let wide = if ty.size() == 8 { "u64" } else { "u32" };
        self.truncate(&format!("({wide}){a} {symbol} ({wide}){b}"), ty)
    }
}

/// Undoes C's promotion of a narrow integer.
fn narrowed(ty: Scalar, expr: String) -> String {
    if ty.is_int() && ty.size() < 4 {
        format!("({})({expr})", type_name(ty))
    } else {
        expr
    }
}
