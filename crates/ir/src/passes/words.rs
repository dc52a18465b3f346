//! How collectives pass a value between threads, in words of 32 bits.

use crate::{Builder, Op, Scalar, Shuffle, Value};

/// Small values are widened, which changes no low bit of a result.
pub(super) fn working_type(ty: Scalar) -> Scalar {
    match ty {
        ty if ty.size() >= 4 => ty,
        ty if ty.is_signed() => Scalar::I32,
        _ => Scalar::U32,
    }
}

/// One shuffle for each word of `value`.
pub(super) fn shuffle(out: &mut Builder, kind: Shuffle, value: Value, lane: Value) -> Value {
    let mut words = out.split(value);
    for word in &mut words[..value.ty().size() as usize / 4] {
        let value = *word;
        *word = out.op(Scalar::U32, Op::Shuffle { kind, value, lane });
    }
    out.unsplit(words, value.ty())
}
