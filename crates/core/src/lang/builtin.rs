//! What the twins of built-ins return, and the check that each primitive has both of its halves.

use std::marker::PhantomData;

use wavelaunch_lower::{Builtin, Hole};

use super::describe::Describe;
use super::value::Value;

/// A type that stands for one [`Builtin`].
pub trait Marker: Copy {
    const BUILTIN: Builtin;
}

/// Makes a marker for each variant, and a module of them for each variant that holds an operation.
macro_rules! markers {
    ($($plain:ident)*; $($module:ident = $variant:ident($ops:ident): $($op:ident)*;)*) => {
        $(markers!(one $plain Builtin::$plain);)*
        $(pub mod $module {
            $(markers!(one $op wavelaunch_lower::Builtin::$variant(wavelaunch_ir::$ops::$op));)*
        })*
        const _: fn(Builtin) = |builtin| match builtin {
            $(Builtin::$plain)|* $(| Builtin::$variant(_))* | Builtin::Subgroup(..) => {}
        };
    };
    (one $name:ident $builtin:expr) => {
        #[derive(Clone, Copy)]
        pub struct $name;

        impl crate::lang::builtin::Marker for $name {
            const BUILTIN: wavelaunch_lower::Builtin = $builtin;
        }
    };
}

/// A variant of [`Builtin`] that is missing here fails the `match` above, and a marker that no twin
/// returns is dead code.
#[forbid(dead_code)]
pub mod is {
    use wavelaunch_lower::Builtin;

    markers! {
        Cmp PartialCmp TotalCmp
        Equal Cast Bitcast Clone Select
        DivRem CheckedDiv CheckedRem OverflowingAdd OverflowingSub OverflowingMul AbsDiff Pow
        CountOnes LeadingZeros TrailingZeros ReverseBits SwapBytes RotateLeft RotateRight
        MulAdd Powi IsNan IsFinite IsInfinite IsSignPositive IsSignNegative
        Shape Len IsEmpty AtomicSub CompareExchange
        Index Linear Range InRange Local Group GroupSize GroupCount
        Shared Barrier PrefixSum Broadcast Get Wrapped Clamped;
        unary = Unary(UnaryOp):
            Neg Not Abs Floor Ceil Trunc Round RoundTiesEven Sqrt Rsqrt Cbrt Exp Exp2 ExpM1
            Ln Ln1p Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh;
        binary = Binary(BinaryOp): Add Sub Mul Div Rem And Or Xor Shl Shr Min Max Pow Atan2 Hypot CopySign;
        assign = Assign(BinaryOp): Add Sub Mul Div Rem And Or Xor Shl Shr;
        compare = Compare(CompareOp): Lt Le Gt Ge;
        atomic = Atomic(AtomicOp): Add Min Max And Or Xor Swap;
        reduce = Reduce(BinaryOp): Add Min Max And Or;
    }

    /// These are markers only with a size, as an [`InSubgroup`](super::InSubgroup).
    pub mod subgroup {
        use wavelaunch_lower::{Builtin, SubgroupOp};

        use crate::lang::builtin::{InSubgroup, Marker};

        macro_rules! sized {
            ($($op:ident)*) => {$(
                #[derive(Clone, Copy)]
                pub struct $op;

                impl<const SIZE: usize> Marker for InSubgroup<$op, SIZE> {
                    const BUILTIN: Builtin = Builtin::Subgroup(SubgroupOp::$op, SIZE);
                }
            )*};
        }

        sized!(Sum Min Max PrefixSum Shuffle Ballot);
    }
}

/// The marker of the collective `Op` of each `SIZE` items.
#[derive(Clone, Copy)]
pub struct InSubgroup<Op, const SIZE: usize>(PhantomData<Op>);

/// Describes the primitive built-in `M`, which gives an `R`.
#[derive(Clone, Copy)]
pub struct Named<R, M>(PhantomData<(R, M)>);

#[diagnostic::do_not_recommend]
impl<R: Value, M: Marker> Describe for Named<R, M> {
    fn describe() -> Hole {
        Hole::Builtin(M::BUILTIN, R::describe())
    }
}

/// What the twin of a primitive built-in returns.
pub type Twin<R, M> = (R, Named<R, M>);

#[inline(always)]
pub(crate) fn builtin<V, R, M>(value: V) -> (V, Named<R, M>) {
    (value, Named(PhantomData))
}

/// Describes a derived built-in, whose body `D` describes, and which gives an `R`.
#[derive(Clone, Copy)]
pub struct Derived<R, D>(PhantomData<(R, D)>);

#[diagnostic::do_not_recommend]
impl<R: Value, D: Describe> Describe for Derived<R, D> {
    fn describe() -> Hole {
        match D::describe() {
            Hole::Function(body) => Hole::Derived(body, R::describe()),
            other => other,
        }
    }
}

#[inline(always)]
pub fn derived<R, D>(twin: (R, D)) -> (R, Derived<R, D>) {
    (twin.0, Derived(PhantomData))
}

/// Defines the twins of primitives from one line each.
macro_rules! twins {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident($($params:tt)*) -> $result:ty as $marker:ty = $body:expr;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name($($params)*) -> crate::lang::builtin::Twin<$result, $marker> {
            crate::lang::builtin::builtin($body)
        }
    )*};
}

/// Declares in a trait what [`twins`] defines in its `impl`.
macro_rules! declared {
    ($(fn $name:ident($($params:tt)*) -> $result:ty as $marker:ty = $body:expr;)*) => {
        $(fn $name($($params)*) -> crate::lang::builtin::Twin<$result, $marker>;)*
    };
}

pub(super) use {declared, twins};

/// `condition.select(a, b)`, for derived built-ins alone. Unlike an `if`, it folds constants as it
/// is lowered, so `N.div_ceil(2)` can be an exponent to unroll or an index that needs no memory.
pub(super) trait Select {
    fn device_select<T: Value>(self, a: T, b: T) -> Twin<T, is::Select>;
}

impl Select for bool {
    #[inline(always)]
    fn device_select<T: Value>(self, a: T, b: T) -> Twin<T, is::Select> {
        builtin(if self { a } else { b })
    }
}
