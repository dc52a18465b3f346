//! Constants, written so that every compiler reads the same bits.

use wavelaunch_ir::{Constant, Scalar};

use super::Dialect;
use super::names::type_name;

/// An expression of the constant's own type, which can stand as any operand.
pub(super) fn literal(constant: Constant, dialect: Dialect) -> String {
    let Constant { ty, bits } = constant;
    let long = dialect.either("ll", "l");
    match ty {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F16 | Scalar::BF16 => format!("(u16){bits:#06x}"),
        Scalar::F32 | Scalar::F64 => decimal(constant).unwrap_or_else(|| {
            let long = if ty == Scalar::F64 { long } else { "" };
            dialect.bitcast(&format!("{bits:#x}u{long}"), ty.unsigned(), ty)
        }),
        Scalar::U32 => format!("{bits}u"),
        Scalar::U64 | Scalar::Usize => format!("{bits}u{long}"),
        Scalar::U8 | Scalar::U16 | Scalar::I8 | Scalar::I16 => {
            format!("({}){}", type_name(ty), constant.as_int())
        }
        Scalar::I32 | Scalar::I64 | Scalar::Isize => {
            let long = if ty == Scalar::I32 { "" } else { long };
            match constant.as_int() {
                // C has no negative literals, and the least value's negation does not fit.
                value if value == ty.int_range().0 => format!("({}{long} - 1)", value + 1),
                value if value < 0 => format!("({value}{long})"),
                value => format!("{value}{long}"),
            }
        }
    }
}

/// An `F32` or `F64` in decimal, where no compiler can misread that.
pub(super) fn decimal(constant: Constant) -> Option<String> {
    let text = if constant.ty == Scalar::F32 {
        let value = f32::from_bits(constant.bits as u32);
        let digits = format!("{value:?}");
        // A compiler may read the digits as a double first, and so round twice.
        let survives = digits.parse().is_ok_and(|wide: f64| wide as f32 == value);
        (survives && (value.is_normal() || value == 0.0)).then(|| digits + "f")?
    } else {
        let value = f64::from_bits(constant.bits);
        (value.is_normal() || value == 0.0).then(|| format!("{value:?}"))?
    };
    Some(if text.starts_with('-') {
        format!("({text})")
    } else {
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_constants_keep_their_bits() {
        let single = |value: f32| Constant::from_bits(Scalar::F32, value.to_bits().into());
        for (constant, text) in [
            (single(0.1), "0.1f"),
            (single(-0.0), "(-0.0f)"),
            (single(1e30), "1e30f"),
            (single(f32::NEG_INFINITY), "__uint_as_float(0xff800000u)"),
            (single(f32::from_bits(1)), "__uint_as_float(0x1u)"),
            // Its shortest digits give the next float if they are read as a double first.
            (single(7.038531e-26), "__uint_as_float(0x15ae43fdu)"),
            (Constant::int(Scalar::I32, 1 << 31), "(-2147483647 - 1)"),
            (Constant::int(Scalar::I8, -128), "(i8)-128"),
            (Constant::int(Scalar::Usize, -1), "18446744073709551615ull"),
        ] {
            assert_eq!(literal(constant, Dialect::Cuda), text);
        }
    }
}
