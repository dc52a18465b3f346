//! The order of tuples and fixed arrays.

use std::cmp::Ordering;

use wavelaunch_macros::derived;

use super::builtin::Select as _;
use super::int::Int;
use super::ops::Ordered;
use super::value::Value;

/// What is ordered as its scalars are, from the first on.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order `{Self}`s by themselves",
    note = "floats have no total order: use `min_by(|a, b| a.total_cmp(b))`, or `fold(f32::INFINITY, f32::min)`",
    note = "integers, `bool`s, and tuples and fixed arrays of those have one"
)]
pub trait Ranked: Ord {}

#[diagnostic::do_not_recommend]
impl<T: Int> Ranked for T {}
impl Ranked for bool {}
impl<T: Ranked, const N: usize> Ranked for [T; N] {}
impl<A: Ranked, B: Ranked> Ranked for (A, B) {}
impl<A: Ranked, B: Ranked, C: Ranked> Ranked for (A, B, C) {}

macro_rules! ranked_references {
    ($($ty:ty)*) => { $(impl Ranked for &$ty {} impl Ranked for &&$ty {})* };
}

ranked_references!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// A tuple or fixed array whose parts have an order.
pub trait Compound: Ordered<Self> + Value {}

macro_rules! compounds {
    ($([$($generics:tt)*] $ty:ty, $($part:ident)*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Ordered<Self> for $ty {
            fn is_structural() -> bool {
                $(<$part as Ordered<$part>>::is_structural())&&*
            }
        }

        impl<$($generics)*> Compound for $ty {}
    )*};
}

compounds! {
    [A: Ordered<A> + Value, const N: usize] [A; N], A;
    [A: Ordered<A> + Value, B: Ordered<B> + Value] (A, B), A B;
    [A: Ordered<A> + Value, B: Ordered<B> + Value, C: Ordered<C> + Value] (A, B, C), A B C;
}

#[derived(where Self: Compound + Ranked)]
pub trait DerivedOrd: Sized {
    fn min(self, other: Self) -> Self {
        (other < self).select(other, self)
    }

    fn max(self, other: Self) -> Self {
        (other < self).select(self, other)
    }

    fn cmp(&self, other: &Self) -> Ordering {
        (*self < *other).select(
            Ordering::Less,
            (*self > *other).select(Ordering::Greater, Ordering::Equal),
        )
    }
}

impl<T: Compound + Ranked> DerivedOrd for T {}
