//! The operators and conversions of complex numbers.

use num_complex::Complex;
use wavelaunch_macros::derived;

use crate::lang::foreign::assign::assigning;
use crate::lang::number::{Number, Signed};
use crate::lang::ops;

/// Defines operators from the two parts of each result.
macro_rules! operators {
    ($generics:tt $left:ty, $right:ty => $part:ty; $($op:ident $name:ident: |$a:ident, $b:ident| $parts:expr;)*) => {
        $(operators!($generics $left, $right, $part, $op $name $a $b $parts);)*
    };
    ([$($generics:tt)*] $left:ty, $right:ty, $part:ty, $op:ident $name:ident $a:ident $b:ident $parts:expr) => {
        #[derived]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> ops::$op<$right> for $left {
            type Output = Complex<$part>;

            fn $name(self, $b: $right) -> Complex<$part> {
                let $a = self;
                let (re, im) = $parts;
                Complex { re, im }
            }
        }
    };
}

operators! {
    [T: Number] Complex<T>, Complex<T> => T;
    Add add: |a, b| (a.re + b.re, a.im + b.im);
    Sub sub: |a, b| (a.re - b.re, a.im - b.im);
    Mul mul: |a, b| (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
    Div div: |a, b| {
        let size = b.norm_sqr();
        ((a.re * b.re + a.im * b.im) / size, (a.im * b.re - a.re * b.im) / size)
    };
    Rem rem: |a, b| {
        let quotient = a / b;
        let rest = a - b * (quotient - quotient % T::ONE);
        (rest.re, rest.im)
    };
}

operators! {
    [T: Number] Complex<T>, T => T;
    Add add: |a, b| (a.re + b, a.im);
    Sub sub: |a, b| (a.re - b, a.im);
    Mul mul: |a, b| (a.re * b, a.im * b);
    Div div: |a, b| (a.re / b, a.im / b);
    Rem rem: |a, b| (a.re % b, a.im % b);
}

assigning!([T: Number] Complex<T>, Complex<T>: Add Sub Mul Div Rem);
assigning!([T: Number] Complex<T>, T: Add Sub Mul Div Rem);

/// A real on the left. As in Rust it cannot be generic, since rustc could then no longer infer the
/// right side of `x * n.cast()` for a generic `x`.
macro_rules! real_first {
    ($($real:ident)*) => {$(
        operators! {
            [] $real, Complex<$real> => $real;
            Add add: |a, b| (a + b.re, b.im);
            Sub sub: |a, b| (a - b.re, 0.0 - b.im);
            Mul mul: |a, b| (a * b.re, a * b.im);
            Div div: |a, b| {
                let size = b.norm_sqr();
                (a * b.re / size, 0.0 - a * b.im / size)
            };
            Rem rem: |a, b| {
                let rest = Complex::new(a, 0.0) % b;
                (rest.re, rest.im)
            };
        }
    )*};
}

real_first!(f32 f64);

#[derived]
#[diagnostic::do_not_recommend]
impl<T: Signed> ops::Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

#[derived]
#[diagnostic::do_not_recommend]
impl<T: Number> ops::From<T> for Complex<T> {
    fn from(re: T) -> Self {
        Self::new(re, T::ZERO)
    }
}

#[derived]
#[diagnostic::do_not_recommend]
impl<T: Number> ops::Default for Complex<T> {
    fn default() -> Self {
        Self::zero()
    }
}
