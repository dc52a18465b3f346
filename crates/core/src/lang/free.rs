//! Calls of free functions. `f(x)` becomes `f::device(x)`, where `f` is a struct that `#[device]`
//! puts beside the function. This checks that the struct exists, and is that function's.

use std::any::type_name;
use std::marker::PhantomData;

use wavelaunch_lower::Hole;

use super::describe::{Describe, Slot};

#[diagnostic::on_unimplemented(
    message = "a kernel can call only functions that are marked `#[device]`",
    label = "not marked `#[device]`",
    note = "mark the function, or for numbers use a method, such as `a.min(b)`"
)]
pub trait MarkedDevice<Output> {}

pub struct PlainFunction;

/// A type for each number of arguments. A call resolves to its `device` when the function has no
/// twin, and then gets the one error of `MarkedDevice`.
///
/// Its `tie` takes a function and its twin, so that rustc infers the same generics for both.
pub mod unmarked {
    use std::marker::PhantomData;

    use super::{Free, MarkedDevice, PlainFunction, assert_not_hidden};
    use crate::lang::describe::{Slot, Stub, never};

    macro_rules! fallbacks {
        ([$($argument:ident)*]) => {};
        ([$($argument:ident)*] $name:ident $($rest:ident)*) => {
            pub struct $name;

            impl $name {
                #[allow(clippy::too_many_arguments)]
                pub fn device<R, $($argument),*>($(_: $argument),*) -> (R, Stub)
                where
                    PlainFunction: MarkedDevice<R>,
                {
                    never()
                }

                #[inline(always)]
                pub fn tie<F, Owner, T, R, D, $($argument),*>(
                    _: Slot<Free<F, Owner, D>>, _: F, _: PhantomData<Owner>, twin: T,
                ) -> T
                where
                    F: FnOnce($($argument),*) -> R,
                    T: FnOnce($($argument),*) -> (R, D),
                {
                    assert_not_hidden::<F, Owner>();
                    twin
                }

                #[inline(always)]
                pub fn tie_waiting<F, Owner, T, R: Future, D, $($argument),*>(
                    _: Slot<Free<F, Owner, D>>, _: F, _: PhantomData<Owner>, twin: T,
                ) -> T
                where
                    F: FnOnce($($argument),*) -> R::Output,
                    T: FnOnce($($argument),*) -> (R, D),
                {
                    twin
                }
            }

            fallbacks!([$($argument)* $name] $($rest)*);
        };
    }

    fallbacks!([] With0 With1 With2 With3 With4 With5 With6 With7 With8 With9 With10 With11 With12);
}

const HIDDEN_FUNCTION: &str = "a function that is not marked `#[device]` hides a marked one of the \
                               same name, such as one from a `use ..::*`; mark it, or rename it";

/// Describes the call of a free function. Its name means `Function` as a value, and `Owner`, which
/// has the twin that `D` describes, as a type.
pub type Free<Function, Owner, D> = PhantomData<(Function, Owner, D)>;

#[diagnostic::do_not_recommend]
impl<Function, Owner, D: Describe> Describe for Free<Function, Owner, D> {
    fn describe() -> Hole {
        match belong_together::<Function, Owner>() {
            true => D::describe(),
            false => Hole::Refused(HIDDEN_FUNCTION),
        }
    }
}

/// Whether the two have one path. The optimiser folds this away.
#[inline]
fn belong_together<Function, Owner>() -> bool {
    type_name::<Function>().starts_with(type_name::<Owner>())
}

/// For a marked function that is called on the host, where nothing is described.
#[inline(always)]
fn assert_not_hidden<Function, Owner>() {
    assert!(belong_together::<Function, Owner>(), "{HIDDEN_FUNCTION}");
}

#[inline(always)]
pub fn twin_slot<Function, Owner, D>(_: Slot<Free<Function, Owner, D>>) -> Slot<D> {
    Slot::NEW
}
