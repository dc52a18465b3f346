//! Operations on every *lane*: each component of a vector, or each column of a matrix.
//!
//! An operation is a type, so `a.pairwise::<Plus>(b)` lowers to just `a.x + b.x` and so on.

use wavelaunch_macros::derived;

use super::fields::{Cols2, Cols3, Cols4, Fields, Xy, Xyz, Xyzw};
use crate::lang::builtin::Select as _;
use crate::lang::number::{Number, Primitive, Signed};
use crate::lang::ops;
use crate::{Element, Float, Int};

#[derived]
pub trait Unary<T> {
    fn apply(a: T) -> T;
}

#[derived]
pub trait Binary<T> {
    fn apply(a: T, b: T) -> T;
}

#[derived]
pub trait Ternary<T> {
    fn apply(a: T, b: T, c: T) -> T;
}

#[derived]
pub trait Test<T> {
    fn apply(a: T, b: T) -> bool;
}

macro_rules! operations {
    ($($kind:ident<T: $bound:path> -> $result:ty { $($name:ident |$($param:ident),*| $value:expr;)* })*) => {$($(
        pub struct $name;

        #[derived]
        impl<T: Element + $bound> $kind<T> for $name {
            fn apply($($param: T),*) -> $result {
                $value
            }
        }
    )*)*};
}

operations! {
    Binary<T: ops::Add<Output = T>> -> T { Plus |a, b| a + b; }
    Binary<T: ops::Sub<Output = T>> -> T { Minus |a, b| a - b; }
    Binary<T: ops::Mul<Output = T>> -> T { Times |a, b| a * b; }
    Binary<T: ops::Div<Output = T>> -> T { Over |a, b| a / b; }
    Binary<T: ops::BitAnd<Output = T>> -> T { And |a, b| a & b; }
    Binary<T: ops::BitOr<Output = T>> -> T { Or |a, b| a | b; }
    Binary<T: ops::BitXor<Output = T>> -> T { Xor |a, b| a ^ b; }
    Unary<T: ops::Neg<Output = T>> -> T { Negated |a| -a; }
    Unary<T: ops::Not<Output = T>> -> T { Inverted |a| !a; }
    Binary<T: Int> -> T { Left |a, b| a << b; Right |a, b| a >> b; }
    Binary<T: Number> -> T {
        Modulo |a, b| a % b;
        DivEuclid |a, b| a.div_euclid(b);
        RemEuclid |a, b| a.rem_euclid(b);
        // Unlike a number's `min` and `max`, these give the second if either is a NaN.
        Least |a, b| (a < b).select(a, b);
        Greatest |a, b| (a > b).select(a, b);
    }
    Unary<T: Signed> -> T { Abs |a| a.abs(); Signum |a| a.signum(); }
    Unary<T: Float> -> T {
        Floor |a| a.floor(); Ceil |a| a.ceil(); Trunc |a| a.trunc(); Round |a| a.round();
        Sqrt |a| a.sqrt(); Exp |a| a.exp(); Exp2 |a| a.exp2(); Ln |a| a.ln(); Log2 |a| a.log2();
        Sin |a| a.sin(); Cos |a| a.cos(); Same |a| a;
    }
    Binary<T: Float> -> T { Powf |a, b| a.powf(b); CopySign |a, b| a.copysign(b); }
    Ternary<T: Float> -> T { Fused |a, b, c| a.mul_add(b, c); }
    Test<T: Primitive> -> bool {
        Eq |a, b| a == b; Ne |a, b| a != b;
        Lt |a, b| a < b; Le |a, b| a <= b; Gt |a, b| a > b; Ge |a, b| a >= b;
    }
}

/// A plain struct whose fields are all `T`s.
#[derived]
pub trait Lanes<T>: Element {
    /// The same fields, as `bool`s.
    type Flags: Lanes<bool>;

    fn repeated(value: T) -> Self;
    fn unary<F: Unary<T>>(self) -> Self;
    fn binary<F: Binary<T>>(self, other: Self) -> Self;
    fn ternary<F: Ternary<T>>(self, second: Self, third: Self) -> Self;
    fn tested<F: Test<T>>(self, other: Self) -> Self::Flags;
    fn picked(self, flags: Self::Flags, otherwise: Self) -> Self;
    /// `((x + y) + z) + w`, if `F` adds.
    fn in_order<F: Binary<T>>(self) -> T;
    /// `(x + y) + (z + w)`.
    fn in_pairs<F: Binary<T>>(self) -> T;
}

macro_rules! lanes {
    ($($plain:ident { $first:ident $($rest:ident)* } |$lanes:ident| $pairs:expr;)*) => {
        $(lanes!($plain $first [$($rest)*] [$first $($rest)*] $lanes $pairs);)*
    };
    ($plain:ident $first:ident [$($rest:ident)*] [$($field:ident)*] $lanes:ident $pairs:expr) => {
        #[derived]
        impl<T: Element> Lanes<T> for $plain<T> {
            type Flags = $plain<bool>;

            fn repeated(value: T) -> Self {
                Self { $($field: value),* }
            }

            fn unary<F: Unary<T>>(self) -> Self {
                Self { $($field: F::apply(self.$field)),* }
            }

            fn binary<F: Binary<T>>(self, other: Self) -> Self {
                Self { $($field: F::apply(self.$field, other.$field)),* }
            }

            fn ternary<F: Ternary<T>>(self, second: Self, third: Self) -> Self {
                Self { $($field: F::apply(self.$field, second.$field, third.$field)),* }
            }

            fn tested<F: Test<T>>(self, other: Self) -> $plain<bool> {
                $plain { $($field: F::apply(self.$field, other.$field)),* }
            }

            fn picked(self, flags: $plain<bool>, otherwise: Self) -> Self {
                Self { $($field: flags.$field.select(self.$field, otherwise.$field)),* }
            }

            fn in_order<F: Binary<T>>(self) -> T {
                let so_far = self.$first;
                $(let so_far = F::apply(so_far, self.$rest);)*
                so_far
            }

            fn in_pairs<F: Binary<T>>(self) -> T {
                let $lanes = self;
                $pairs
            }
        }
    };
}

lanes! {
    Xy { x y } |v| v.in_order::<F>();
    Xyz { x y z } |v| v.in_order::<F>();
    Xyzw { x y z w } |v| F::apply(F::apply(v.x, v.y), F::apply(v.z, v.w));
    Cols2 { x_axis y_axis } |m| m.in_order::<F>();
    Cols3 { x_axis y_axis z_axis } |m| m.in_order::<F>();
    Cols4 { x_axis y_axis z_axis w_axis } |m| F::apply(F::apply(m.x_axis, m.y_axis), F::apply(m.z_axis, m.w_axis));
}

/// The same, on one of glam's types.
#[derived]
pub trait Lanewise<T: Element>: Fields<Plain: Lanes<T>> {
    fn filled(value: T) -> Self {
        Self::from_plain(Self::Plain::repeated(value))
    }

    fn each<F: Unary<T>>(self) -> Self {
        Self::from_plain(self.to_plain().unary::<F>())
    }

    fn pairwise<F: Binary<T>>(self, other: Self) -> Self {
        Self::from_plain(self.to_plain().binary::<F>(other.to_plain()))
    }

    fn with_right<F: Binary<T>>(self, right: T) -> Self {
        self.pairwise::<F>(Self::filled(right))
    }

    fn with_left<F: Binary<T>>(left: T, right: Self) -> Self {
        Self::filled(left).pairwise::<F>(right)
    }

    fn reduced<F: Binary<T>>(self) -> T {
        self.to_plain().in_order::<F>()
    }
}

impl<T: Element, V: Fields<Plain: Lanes<T>>> Lanewise<T> for V {}
