//! Random values of each type, and their scalars.

use std::fmt::Debug;

use wavelaunch::{Element, f16};

use crate::Rng;

/// A part of a value, in the form in which it is compared.
#[derive(Clone, Copy)]
pub enum Scalar {
    /// An integer, a `bool` or a discriminant.
    Exact(u64),
    /// A float.
    Float {
        /// It, widened.
        value: f64,
        /// Its own type's `EPSILON`.
        epsilon: f64,
        /// Its own type's `MIN_POSITIVE`.
        least_normal: f64,
    },
}

impl Scalar {
    /// Whether it is within `ulps` units in the last place of `wanted`. All NaNs are alike, and so
    /// are both zeros. If there is any tolerance, a denormal may be flushed.
    pub(crate) fn is_near(self, wanted: Self, ulps: f64) -> bool {
        match (self, wanted) {
            (Self::Exact(got), Self::Exact(wanted)) => got == wanted,
            (
                Self::Float { value: got, .. },
                Self::Float {
                    value,
                    epsilon,
                    least_normal,
                },
            ) => {
                let unit = value.abs().log2().floor().exp2() * epsilon;
                let is_near = (got - value).abs() <= (ulps * unit).max(least_normal);
                got == value
                    || (got.is_nan() && value.is_nan())
                    || (ulps > 0.0 && value.is_finite() && is_near)
            }
            _ => false,
        }
    }
}

/// What an argument or an array's element can be.
pub trait Data: Element + Debug {
    /// A random value. Floats are multiples of a quarter, as the generated code expects.
    fn random(rng: &Rng) -> Self;

    /// A random value, which for a float is any from -2 to 2.
    fn real(rng: &Rng) -> Self {
        Self::random(rng)
    }

    /// This number, as an integer.
    fn index(_: usize) -> Self {
        unreachable!("indices are integers")
    }

    /// Appends its scalars.
    fn scalars(self, out: &mut Vec<Scalar>);
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Data for $ty {
            fn random(rng: &Rng) -> Self {
                rng.integer(Self::BITS) as Self
            }

            fn index(index: usize) -> Self {
                index as Self
            }

            fn scalars(self, out: &mut Vec<Scalar>) {
                out.push(Scalar::Exact(self as u64));
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize);

macro_rules! floats {
    ($($ty:ident: $narrow:expr;)*) => {$(
        impl Data for $ty {
            fn random(rng: &Rng) -> Self {
                $narrow(rng.quarters())
            }

            fn real(rng: &Rng) -> Self {
                $narrow(rng.word() as i64 as f64 / 2f64.powi(62))
            }

            fn scalars(self, out: &mut Vec<Scalar>) {
                let [value, epsilon, least_normal] = [self, Self::EPSILON, Self::MIN_POSITIVE].map(f64::from);
                out.push(Scalar::Float { value, epsilon, least_normal });
            }
        }
    )*};
}

floats! {
    f16: f16::from_f64;
    f32: |value| value as f32;
    f64: f64::from;
}

impl Data for bool {
    fn random(rng: &Rng) -> Self {
        rng.chance(50)
    }

    fn scalars(self, out: &mut Vec<Scalar>) {
        out.push(Scalar::Exact(self.into()));
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    fn random(rng: &Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }

    fn scalars(self, out: &mut Vec<Scalar>) {
        self.into_iter().for_each(|element| element.scalars(out));
    }
}

/// Defines a struct that is [`Data`].
#[macro_export]
macro_rules! random_struct {
    ($name:ident { $($field:ident: $ty:ty),* }) => {
        #[derive(Clone, Copy, Debug, wavelaunch::Element)]
        pub struct $name { $($field: $ty),* }

        impl $crate::Data for $name {
            fn random(rng: &$crate::Rng) -> Self {
                Self { $($field: $crate::Data::random(rng)),* }
            }

            fn scalars(self, out: &mut Vec<$crate::Scalar>) {
                $($crate::Data::scalars(self.$field, out);)*
            }
        }
    };
}

/// Defines an enum that is [`Data`].
#[macro_export]
macro_rules! random_enum {
    ($name:ident: $repr:ident { $($variant:ident = $value:expr),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, wavelaunch::Element)]
        #[repr($repr)]
        pub enum $name { $($variant = $value),* }

        impl $crate::Data for $name {
            fn random(rng: &$crate::Rng) -> Self {
                rng.pick(&[$(Self::$variant),*])
            }

            fn scalars(self, out: &mut Vec<$crate::Scalar>) {
                out.push($crate::Scalar::Exact(self as u64));
            }
        }
    };
}
