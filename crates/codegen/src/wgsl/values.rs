//! How each type is held, and how operands are spelled.
//!
//! Small integers are extended to 32 bits, by their sign if they have one. A *pair* is the low and
//! high word of 64 bits, as a `vec2<u32>`.

use wavelaunch_ir::{Constant, Scalar, Value};

use super::Writer;

impl Writer<'_> {
    /// Whether `ty` is a 64-bit integer that this device holds as a pair.
    pub(super) fn is_pair(&self, ty: Scalar) -> bool {
        ty.is_int() && ty.size() == 8 && !self.target.int64
    }

    /// The device's own type for a `ty`, even one that is held as a pair.
    pub(super) fn native_ty(&self, ty: Scalar) -> &'static str {
        match ty {
            Scalar::Bool => "bool",
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::F16 | Scalar::BF16 => "u32",
            Scalar::I8 | Scalar::I16 | Scalar::I32 => "i32",
            Scalar::U64 | Scalar::Usize => "u64",
            Scalar::I64 | Scalar::Isize => "i64",
            Scalar::F32 => "f32",
            Scalar::F64 => "f64",
        }
    }

    /// A `ty` as it is held, in the device's own type.
    pub(super) fn native(&self, ty: Scalar, text: &str) -> String {
        match self.is_pair(ty) {
            true => format!("{}(join({text}))", self.native_ty(ty)),
            false => text.to_owned(),
        }
    }

    /// A `ty` of the device's own type, as it is held.
    pub(super) fn of_native(&self, ty: Scalar, text: &str) -> String {
        match self.is_pair(ty) {
            true => format!("split(u64({text}))"),
            false => text.to_owned(),
        }
    }

    /// The type that holds a `ty`.
    pub(super) fn ty(&self, ty: Scalar) -> &'static str {
        match ty {
            _ if self.is_pair(ty) => "vec2<u32>",
            _ => self.native_ty(ty),
        }
    }

    /// An operand, which needs no brackets.
    pub(super) fn value(&self, value: Value) -> String {
        match value {
            Value::Temp(temp) => format!("t{}", temp.id),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    fn constant(&self, constant: Constant) -> String {
        let Constant { ty, bits } = constant;
        let literal = match ty {
            _ if self.is_pair(ty) => format!("vec2({}u, {}u)", bits as u32, bits >> 32),
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::F16 | Scalar::BF16 => format!("{bits:#x}u"),
            Scalar::F32 if bits == 0 || f32::from_bits(bits as u32).is_normal() => {
                format!("{:?}f", f32::from_bits(bits as u32))
            }
            Scalar::F64 if bits == 0 || f64::from_bits(bits).is_normal() => {
                format!("{:?}lf", f64::from_bits(bits))
            }
            Scalar::F32 | Scalar::F64 => self.hidden(Value::Constant(constant)),
            _ => {
                let suffix = match (ty.size() == 8, ty.is_signed()) {
                    (false, false) => "u",
                    (false, true) => "i",
                    (true, false) => "lu",
                    (true, true) => "li",
                };
                let number = constant.as_int();
                // A minus sign is no part of a literal, so the least value has none.
                if ty.size() >= 4 && ty.is_signed() && number == ty.int_range().0 {
                    format!("{}{suffix} - 1{suffix}", number + 1)
                } else {
                    format!("{number}{suffix}")
                }
            }
        };
        if literal.starts_with('-') {
            format!("({literal})")
        } else {
            literal
        }
    }

    /// An operand that no compiler can know anything about.
    pub(super) fn hidden(&self, value: Value) -> String {
        let ty = value.ty();
        match value {
            Value::Constant(Constant { bits, .. }) if ty == Scalar::F32 => {
                format!("bitcast<f32>({bits:#x}u ^ params.zero)")
            }
            Value::Constant(Constant { bits, .. }) if ty == Scalar::F64 => {
                format!("bitcast<f64>({bits:#x}lu ^ u64(params.zero))")
            }
            _ => {
                let text = self.value(value);
                match ty {
                    Scalar::F32 | Scalar::F64 => format!("hide_{ty}({text})"),
                    Scalar::Bool => format!("({text} == (params.zero == 0u))"),
                    _ => format!("({text} ^ {}(params.zero))", self.ty(ty)),
                }
            }
        }
    }

    /// The low 32 bits of an integer, as a `u32`.
    pub(super) fn low_word(&self, value: Value) -> String {
        match value {
            Value::Constant(constant) => format!("{}u", constant.as_int() as u32),
            Value::Temp(temp) if self.is_pair(temp.ty) => format!("t{}.x", temp.id),
            Value::Temp(temp) if self.ty(temp.ty) == "u32" => self.value(value),
            Value::Temp(temp) => format!("u32(t{})", temp.id),
        }
    }

    /// Drops the bits that arithmetic carried beyond a small integer.
    pub(super) fn wrap(&self, ty: Scalar, text: &str) -> String {
        match ty {
            Scalar::U8 => format!("(({text}) & 0xffu)"),
            Scalar::U16 | Scalar::F16 | Scalar::BF16 => format!("(({text}) & 0xffffu)"),
            Scalar::I8 | Scalar::I16 => format!("wrap_{ty}({text})"),
            _ => text.to_owned(),
        }
    }

    /// The bits of a `ty` of up to 4 bytes, as a `u32` that is extended with zeros.
    pub(super) fn bits(&self, ty: Scalar, text: &str) -> String {
        match ty {
            Scalar::Bool => format!("u32({text})"),
            _ if self.ty(ty) == "u32" => text.to_owned(),
            _ => self.wrap(ty.unsigned(), &format!("bitcast<u32>({text})")),
        }
    }

    /// The `ty` of up to 4 bytes that is in the low bits of a `u32`.
    pub(super) fn of_bits(&self, ty: Scalar, bits: &str) -> String {
        match self.ty(ty) {
            "bool" => format!("((({bits}) & 0xffu) != 0u)"),
            "u32" => self.wrap(ty, bits),
            held => self.wrap(ty, &format!("bitcast<{held}>({bits})")),
        }
    }

    /// The bits of a `ty` of 8 bytes, as a pair.
    pub(super) fn pair(&self, ty: Scalar, text: &str) -> String {
        match ty {
            _ if self.is_pair(ty) => text.to_owned(),
            Scalar::F64 => format!("split(bitcast<u64>({text}))"),
            _ => format!("split(u64({text}))"),
        }
    }

    /// The `ty` of 8 bytes whose bits are a pair.
    pub(super) fn of_pair(&self, ty: Scalar, pair: &str) -> String {
        match ty {
            _ if self.is_pair(ty) => pair.to_owned(),
            Scalar::F64 => format!("bitcast<f64>(join({pair}))"),
            _ => format!("{}(join({pair}))", self.ty(ty)),
        }
    }

    /// The same bits as another type of the same size.
    pub(super) fn bitcast(&self, from: Scalar, to: Scalar, text: &str) -> String {
        if from.size() < 4 {
            self.of_bits(to, &self.bits(from, text))
        } else if self.ty(from) == self.ty(to) {
            text.to_owned()
        } else if self.is_pair(from) || self.is_pair(to) {
            self.of_pair(to, &self.pair(from, text))
        } else {
            format!("bitcast<{}>({text})", self.ty(to))
        }
    }
}
