//! Rust's `as`.

use wavelaunch_ir::{Scalar, Value};

use super::Writer;

impl Writer<'_> {
    /// `text`, which is a `from`, as a `to`.
    pub(super) fn cast(&self, from: Scalar, to: Scalar, text: &str) -> String {
        match (from, to) {
            (Scalar::F16, _) => self.cast(Scalar::F32, to, &format!("f32_of_f16({text})")),
            (_, Scalar::F16) => format!("f16_of_f32({})", self.cast(from, Scalar::F32, text)),
            (Scalar::BF16, _) => self.cast(Scalar::F32, to, &format!("f32_of_bf16({text})")),
            (_, Scalar::BF16) => format!("bf16_of_f32({})", self.cast(from, Scalar::F32, text)),
            _ if from == to => text.to_owned(),
            // Drivers take a trip through a narrower float to be no change.
            (Scalar::F64, Scalar::F32) => format!("hide_f32(f32({text}))"),
            _ if from.is_float() && to.is_int() => self.float_to_int(from, to, text),
            (_, Scalar::F64) => format!("f64({})", self.native(from, text)),
            _ if self.is_pair(from) && to.is_float() => {
                format!("{to}_of_{}({text})", pair_name(from))
            }
            _ if to.is_float() => format!("{to}({text})"),
            _ => self.int_to_int(from, to, text),
        }
    }

    fn int_to_int(&self, from: Scalar, to: Scalar, text: &str) -> String {
        match (self.is_pair(from), self.is_pair(to)) {
            (true, true) => text.to_owned(),
            (true, false) => self.of_bits(to, &format!("{text}.x")),
            (false, true) if from.is_signed() => format!("signed_pair_of_i32({text})"),
            (false, true) => format!("vec2(u32({text}), 0u)"),
            // wgpu widens by the sign of the new type, so the sign changes in a step of its own.
            _ if from.size() < 8 && to.size() == 8 && from.is_signed() != to.is_signed() => {
                let wide = if from.is_signed() { "i64" } else { "u64" };
                format!("{}({wide}({text}))", self.ty(to))
            }
            _ => self.wrap(to, &format!("{}({text})", self.ty(to))),
        }
    }

    fn float_to_int(&self, from: Scalar, to: Scalar, text: &str) -> String {
        let (least, greatest) = to.int_range();
        let held = self.ty(to);
        let number = if self.is_pair(to) && from == Scalar::F32 {
            format!("{}_of_f32({text})", pair_name(to))
        } else if to.size() < 4 {
            format!("{held}(clamp({text}, {least}.0, {greatest}.0))")
        } else {
            // WGSL stops at the greatest integer that the float can hold, short of the type's own.
            let limit = greatest + 1;
            let greatest = self.value(Value::int(to, greatest));
            let whole = self.of_native(to, &format!("{}({text})", self.native_ty(to)));
            format!("select({whole}, {greatest}, {text} >= {limit}.0)")
        };
        format!("select({number}, {held}(), is_nan_{from}({text}))")
    }
}

/// What the library calls a 64-bit integer that is held as a pair.
pub(super) fn pair_name(ty: Scalar) -> &'static str {
    if ty.is_signed() {
        "signed_pair"
    } else {
        "pair"
    }
}
