//! Calls of free functions. `f(x)` becomes `f::device(x)`, where `f` is a struct that `#[device]`
//! puts beside the function. This checks that the struct exists, and is that function's.

use std::any::type_name;
use std::marker::PhantomData;

use wavelaunch_lower::Hole;

use super::constant::Constant;
use super::describe::{Describe, Slot, Stub, conjure};
use super::value::Value;

#[diagnostic::on_unimplemented(
    message = "a kernel can call only functions that are marked `#[device]`",
    label = "not marked `#[device]`",
    note = "if it is yours, mark it; another crate's code cannot run on a device unless that crate marks it, so write a marked function that does the same"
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

const HIDDEN_FUNCTION: &str = "a function that is not marked `#[device]` hides a marked or standard one \
                               of the same name, such as one from a `use ..::*`; mark it, or rename it";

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

/// The module of the stand-ins for other crates' functions.
const STAND_INS: &str = concat!(env!("CARGO_CRATE_NAME"), "::lang::standard::");

/// Whether the two have one path, or the owner stands in for that function of `core` or glam.
fn belong_together<Function, Owner>() -> bool {
    let (function, owner) = (type_name::<Function>(), type_name::<Owner>());
    let path = function.split('<').next().unwrap_or(function);
    match owner.strip_prefix(STAND_INS) {
        Some(name) => could_belong::<Function, Owner>() && path.rsplit("::").next() == Some(name),
        None => could_belong::<Function, Owner>() || owner == type_name::<Method>(),
    }
}

/// As much of that as the optimiser folds away.
#[inline(always)]
fn could_belong<Function, Owner>() -> bool {
    let (function, owner) = (type_name::<Function>(), type_name::<Owner>());
    function.starts_with(owner)
        || owner.starts_with(STAND_INS)
            && (function.starts_with("core::") || function.starts_with("glam::"))
}

/// For a marked function that is called on the host, where nothing is described.
#[inline(always)]
fn assert_not_hidden<Function, Owner>() {
    assert!(could_belong::<Function, Owner>(), "{HIDDEN_FUNCTION}");
}

#[inline(always)]
pub fn twin_slot<Function, Owner, D>(_: Slot<Free<Function, Owner, D>>) -> Slot<D> {
    Slot::NEW
}

/// The describer of a function that takes closures. `F` is the plain function, with pointers for them.
///
/// A closure's type may borrow from its caller, and could then not be in a slot. So for such a call,
/// the function is named a second time, with these types.
#[diagnostic::on_unimplemented(
    message = "this function cannot be given a closure in a kernel",
    note = "spell the parameter's type as `impl Fn(f32) -> f32` or `impl FnMut(..)`, or give it such a bound"
)]
pub trait Plain<F> {}

impl<F> Plain<F> for Stub {}

/// As `tie`, for the result of a call that has closures among its arguments.
#[inline(always)]
pub fn tie_result<F, Owner, R, D: Plain<F>>(
    _: Slot<Free<F, Owner, D>>,
    _: F,
    _: PhantomData<Owner>,
    result: (R, D),
) -> (R, D) {
    assert_not_hidden::<F, Owner>();
    result
}

/// The owner of a name that has no twin, and so must be a constant.
pub struct NoTwin;

#[allow(non_upper_case_globals)]
impl NoTwin {
    pub const device: Self = Self;
}

/// The twin of what `Get` gives: a function with these `Arguments`, or a constant.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot pass this function on; call it from a closure"
)]
pub trait TwinOf<Get, Owner, Arguments> {
    type Describer;
}

#[diagnostic::do_not_recommend]
impl<Get> TwinOf<Get, NoTwin, NoTwin> for NoTwin {
    type Describer = PhantomData<fn(Get)>;
}

#[diagnostic::do_not_recommend]
impl<T: Value, Get: Fn() -> T> Describe for PhantomData<fn(Get)> {
    fn describe() -> Hole {
        Constant::hole(conjure::<Get>())
    }
}

/// Describes a function as a value. The CPU calls the plain one, so `Twin` must be that one's.
pub type Passed<Function, Twin, D> = PhantomData<fn(Function, Twin) -> D>;

#[diagnostic::do_not_recommend]
impl<Function, Twin, D: Describe> Describe for Passed<Function, Twin, D> {
    fn describe() -> Hole {
        let is_a_traits = |name: &str| name.contains(" as ") || name.contains(" for ");
        let (function, twin) = (type_name::<Function>(), type_name::<Twin>());
        let is_built_in = twin.contains(env!("CARGO_CRATE_NAME"));
        match is_a_traits(twin) && !is_a_traits(function) && !is_built_in {
            true => Hole::Refused(HIDDEN_FUNCTION),
            false => D::describe(),
        }
    }
}

macro_rules! twins_of_functions {
    ($(($($argument:ident)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Twin, Get, F, Owner, R, D, $($argument),*> TwinOf<Get, Owner, ($($argument,)*)> for Twin
        where
            Get: Fn() -> F,
            F: FnOnce($($argument),*) -> R,
            Twin: FnOnce($($argument),*) -> (R, D),
        {
            type Describer = Passed<F, Twin, Free<F, Owner, D>>;
        }
    )*};
}

twins_of_functions!(() (A) (A B) (A B C) (A B C E) (A B C E G) (A B C E G H));

/// The owner of a method, which has no struct of its own.
pub struct Method;

/// A function as a value. The plain one will do on the CPU, since it calls its twin.
#[inline(always)]
pub fn named<T, Get: Fn() -> T, Owner, Arguments, Twin: TwinOf<Get, Owner, Arguments>>(
    _: Slot<Twin::Describer>,
    get: Get,
    _: PhantomData<Owner>,
    _: Twin,
) -> T {
    get()
}
