//! Hands out a program's parameters.

use crate::builder::intern;
use crate::{Builder, Op, ParamSource, Scalar, Value};

/// The greatest index, extent or count in a variant that is not wide.
const NARROW_MAX: usize = (1 << 31) - 1;

/// The parameters that have been asked for, by their number in [`Op::Param`].
pub(super) struct ParamTable {
    pub list: Vec<(ParamSource, Scalar)>,
    /// The type in which indices, extents and counts arrive: `U32` or `Usize`.
    pub size_type: Scalar,
}

impl ParamTable {
    pub fn new(wide: bool) -> Self {
        Self {
            list: Vec::new(),
            size_type: if wide { Scalar::Usize } else { Scalar::U32 },
        }
    }

    pub fn get(&mut self, out: &mut Builder, source: ParamSource, ty: Scalar) -> Value {
        out.op(ty, Op::Param(intern(&mut self.list, (source, ty))))
    }

    /// A parameter of [`size_type`](Self::size_type).
    pub fn size(&mut self, out: &mut Builder, source: ParamSource) -> Value {
        self.get(out, source, self.size_type)
    }
}

/// An index, extent or count as a `Usize`, with a note of how small it is if it was a `U32`.
pub(super) fn widen(out: &mut Builder, size: Value) -> Value {
    if size.ty() == Scalar::Usize {
        return size;
    }
    let value = out.cast(size, Scalar::Usize);
    out.within(value, Value::usize(0), Value::usize(NARROW_MAX))
}
