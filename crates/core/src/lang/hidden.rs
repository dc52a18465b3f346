//! Refuses a method call that Rust would send to a type's own unmarked method, while its twin went
//! to a marked trait's method of the same name.

use std::marker::PhantomData;

use super::lacking::NumberOrOption;
use crate::Array;

/// Fails the build if a type that implements a marked trait has an unmarked method of its own with
/// the name of one of the trait's.
///
/// It is given the head of the `impl`, some guesses at its generic parameters, and for each method
/// its name, the constant that a marked `impl` would have beside it, and whether kernels have it
/// built in. The type's methods are looked up in a module that has no other trait in scope, so a
/// name gives either the type's own function, which has no size, or a stand-in, which is a byte.
#[doc(hidden)]
#[macro_export]
macro_rules! refuse_hidden_methods {
    (
        impl[$($generics:tt)*] $params:ty => $ty:ty where [$($bounds:tt)*];
        $guesses:tt $($method:tt)*
    ) => {
        #[allow(deprecated, non_upper_case_globals, unstable_name_collisions, dead_code)]
        const _: () = {
            impl<$($generics)*> $crate::__private::hidden::Subject<$params> for probe::Here
            where $($bounds)*
            {
                type Type = $ty;
            }

            #[no_implicit_prelude]
            mod probe {
                pub(super) struct Here;

                $($crate::refuse_hidden_methods!($method $guesses);)*
            }
        };
    };
    (($name:ident $marker:ident $is_built_in:literal $message:literal) [$($guess:ty),*]) => {$(
        const _: () = {
            use $crate::__private::hidden::{Choose, Guess, Otherwise as _, Probe};

            trait Absent {
                const $name: u8 = 0;
                const $marker: bool = false;
            }
            impl<T: ?::core::marker::Sized> Absent for T {}

            type Guessed = Guess<Here, $guess>;
            type Type = <Guessed as Choose<{ <Guessed>::FITS }>>::Type;
            const HAS_TWIN: bool = <Type>::$marker || $is_built_in && <Probe<Type>>::IS_BUILT_IN;
            // A generic method cannot be named without its types, so one that is marked is not.
            type Suspect = <Guessed as Choose<{ <Guessed>::FITS && !HAS_TWIN }>>::Type;
            ::core::assert!(::core::mem::size_of_val(&<Suspect>::$name) != 0, $message);
        };
    )*};
}

/// The type of an `impl`, given its generic parameters.
pub trait Subject<Params> {
    type Type: ?Sized;
}

/// A const parameter, as a type.
pub struct Count<const N: usize>;

/// An `impl`, with a guess at its generic parameters.
pub struct Guess<Impl, Params>(PhantomData<(Impl, Params)>);

impl<Impl: Subject<Params>, Params> Guess<Impl, Params> {
    pub const FITS: bool = true;
}

pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: NumberOrOption> Probe<T> {
    pub const IS_BUILT_IN: bool = true;
}

impl<T, const N: usize> Probe<Array<T, N>> {
    pub const IS_BUILT_IN: bool = true;
}

/// What the constants above are where their bounds do not hold.
pub trait Otherwise {
    const FITS: bool = false;
    const IS_BUILT_IN: bool = false;
}

impl<T> Otherwise for T {}

/// The guessed type, or else one with no methods.
pub trait Choose<const GUESSED: bool> {
    type Type: ?Sized;
}

impl<Impl: Subject<Params>, Params> Choose<true> for Guess<Impl, Params> {
    type Type = Impl::Type;
}

impl<Impl, Params> Choose<false> for Guess<Impl, Params> {
    type Type = ();
}
