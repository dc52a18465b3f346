//! Rust's `as`.

use wavelaunch_ir::{Scalar, Value};

use super::Dialect;
use super::names::type_name;
use super::writer::Writer;

impl Writer<'_> {
    pub fn cast(&mut self, a: &str, from: Scalar, to: Scalar) -> String {
        let body = match (from, to) {
            _ if from == to => return a.into(),
            (Scalar::F16, _) => widen_half(self.dialect).into(),
            (_, Scalar::F16) => round_to_half(self.dialect).into(),
            (Scalar::BF16, _) => {
                let float = self.dialect.bitcast("((u32)x << 16)", Scalar::U32, to);
                format!("return {float};")
            }
            (_, Scalar::BF16) => round_to_bfloat(self.dialect),
            _ if from.is_float() && to.is_int() && self.dialect.has_ptx() => {
                saturate_in_ptx(from, to)
            }
            _ if from.is_float() && to.is_int() => self.saturate(from, to),
            _ if to.is_int() && to.size() < from.size() => return self.truncate(a, to),
            _ => return format!("({}){a}", type_name(to)),
        };
        self.apply(&format!("{from}_as_{to}"), from, to, &body, a)
    }

    /// The low bits of an integer expression.
    pub fn truncate(&mut self, expr: &str, to: Scalar) -> String {
        let name = type_name(to);
        if to.size() != 2 || !self.dialect.has_ptx() {
            return format!("({name})({expr})");
        }
        // NVIDIA's compiler makes 32768 of a 16-bit `-(-32768)` that is then widened. Hiding the
        // truncation from it keeps the arithmetic in 32 bits, as the hardware does it anyway.
        let body = "u16 y;\nasm(\"cvt.u16.u32 %0, %1;\" : \"=h\"(y) : \"r\"(x));\nreturn y;";
        let low = self.apply("low_half", Scalar::U32, Scalar::U16, body, expr);
        format!("({name}){low}")
    }

    /// In C, casting a float that does not fit is undefined.
    fn saturate(&self, from: Scalar, to: Scalar) -> String {
        let (least, greatest) = to.int_range();
        // Zero and powers of two, so the floats are exact.
        let [low, high] = [least, greatest + 1].map(|x| self.value(Value::float(from, x as f64)));
        let [least, greatest] = [least, greatest].map(|x| self.value(Value::int(to, x)));
        format!(
            "if (x != x) return 0;\n\
             return x <= {low} ? {least} : x >= {high} ? {greatest} : ({})x;",
            type_name(to),
        )
    }
}

/// PTX saturates in one instruction, but makes 0 of a NaN only from `f32` to at most 32 bits.
fn saturate_in_ptx(from: Scalar, to: Scalar) -> String {
    let (register, bits) = if to.size() == 8 { ('l', 64) } else { ('r', 32) };
    let (sign, rust_sign) = if to.is_signed() {
        ('s', 'i')
    } else {
        ('u', 'u')
    };
    let operand = if from == Scalar::F64 { 'd' } else { 'f' };
    let mut body = format!(
        "{rust_sign}{bits} y;\n\
         asm(\"cvt.rzi.{sign}{bits}.{from} %0, %1;\" : \"={register}\"(y) : \"{operand}\"(x));\n"
    );
    if from == Scalar::F64 || bits == 64 {
        body += "if (x != x) y = 0;\n";
    }
    let (least, greatest) = to.int_range();
    body + &match (to.size() < 4, to.is_signed()) {
        (false, _) => "return y;".into(),
        (true, false) => format!("return y > {greatest} ? {greatest} : y;"),
        (true, true) => format!("return y < {least} ? {least} : y > {greatest} ? {greatest} : y;"),
    }
}

fn widen_half(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Cuda => "f32 y;\nasm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(y) : \"h\"(x));\nreturn y;",
        Dialect::Hip => "return __half2float(__ushort_as_half(x));",
        Dialect::OpenCl { .. } => "return vload_half(0, (const __private half*)&x);",
    }
}

fn round_to_half(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Cuda => {
            "u16 y;\nasm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(y) : \"f\"(x));\nreturn y;"
        }
        Dialect::Hip => "return __half_as_ushort(__float2half_rn(x));",
        Dialect::OpenCl { .. } => "u16 y;\nvstore_half_rte(x, 0, (__private half*)&y);\nreturn y;",
    }
}

/// Adding just under half of the last place rounds to the nearest, and adding that place's own bit
/// sends a tie to even. A NaN is not rounded, which could make it infinite.
fn round_to_bfloat(dialect: Dialect) -> String {
    let bits = dialect.bitcast("x", Scalar::F32, Scalar::U32);
    format!(
        "u32 bits = {bits}, high = bits >> 16;\n\
         return (u16)(x != x ? high | 0x40u : (bits + 0x7fffu + (high & 1u)) >> 16);"
    )
}
