//! Slots and describers: how the types that rustc inferred in a twin are read back without running
//! it.

use std::future::Future;
use std::marker::PhantomData;

use wavelaunch_lower::syntax::{Function, HoleId};
use wavelaunch_lower::{Hole, Instance};

use super::value::Value;

/// Holds nothing but a type, which rustc infers from where the slot is used.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Slot<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

/// A zero-sized type that tells what a twin does. The stand-in for a missing method gives its
/// receiver's type in place of one.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this method of `{Self}`",
    label = "not available in a kernel",
    note = "if the method is yours, put `#[device]` on its `impl`, and on its trait if it has one",
    note = "the manual's \"The kernel language\" lists the built-in methods; a generic type has those of its bound, such as `Int` or `Float`"
)]
pub trait Describe: Copy {
    fn describe() -> Hole;
}

/// Describes a twin that lowering knows by name, and that gives an `R`.
#[derive(Clone, Copy)]
pub struct Builtin<R>(PhantomData<R>);

impl<R> Builtin<R> {
    pub const NEW: Self = Self(PhantomData);
}

#[diagnostic::do_not_recommend]
impl<R: Value> Describe for Builtin<R> {
    fn describe() -> Hole {
        Hole::Builtin(R::describe())
    }
}

/// What a built-in twin returns.
pub type Twin<R> = (R, Builtin<R>);

#[inline(always)]
pub(crate) fn builtin<R>(value: R) -> Twin<R> {
    (value, Builtin::NEW)
}

/// A closure that captures nothing but slots, made from its type alone.
fn conjure<F>() -> F {
    const { assert!(size_of::<F>() == 0, "this must not depend on a variable") };
    // SAFETY: the closures that the macros pass hold only slots, which have no invariant.
    unsafe { std::mem::zeroed() }
}

/// A function's holes, as its slots are read.
#[derive(Default)]
pub struct Holes(Vec<(HoleId, Hole)>);

impl Holes {
    #[inline(never)]
    pub fn put(&mut self, id: HoleId, hole: Hole) {
        self.0.push((id, hole));
    }

    /// Reads a run of slots. Inlining each would make one function that takes long to optimise.
    #[inline(never)]
    pub fn put_all<F: Fn(&mut Self)>(&mut self, _: Slot<F>) {
        conjure::<F>()(self);
    }

    fn into_hole(mut self, function: &'static Function) -> Hole {
        self.0.sort_unstable_by_key(|(id, _)| *id);
        let holes = self.0.into_iter().map(|(_, hole)| hole).collect();
        Hole::Function(Instance { function, holes })
    }
}

/// Describes a user's function. It is named for the one error that shows it.
#[derive(Clone, Copy)]
pub struct DeviceFunctionsCannotRecurseSoUseALoop<F>(PhantomData<F>);

use DeviceFunctionsCannotRecurseSoUseALoop as Describer;

#[diagnostic::do_not_recommend]
impl<F: Fn(&mut Holes) -> &'static Function + Copy> Describe for Describer<F> {
    fn describe() -> Hole {
        let mut holes = Holes::default();
        let function = conjure::<F>()(&mut holes);
        holes.into_hole(function)
    }
}

#[inline(always)]
pub fn describer<F: Fn(&mut Holes) -> &'static Function + Copy>(_: F) -> Describer<F> {
    Describer(PhantomData)
}

/// The description of the twin that `call` would call, if it were ever run.
pub fn instance<D: Describe>(_call: impl FnOnce() -> D) -> Instance {
    match D::describe() {
        Hole::Function(instance) => instance,
        _ => never(),
    }
}

/// Stands for a value in code that is only there for its types.
pub fn never<T>() -> T {
    unreachable!("this code only gives types")
}

/// The witness of a variable with this number.
#[derive(Clone, Copy)]
pub struct Which<const ID: u32>;

#[diagnostic::on_unimplemented(
    message = "a kernel can call only functions that are marked `#[device]`",
    label = "not marked `#[device]`",
    note = "mark the function, or for numbers use a method, such as `a.min(b)`"
)]
pub trait MarkedDevice<Output> {}

pub struct PlainFunction;

/// What a call resolves to when its function has no twin, by its number of arguments. Calling it is
/// that one error.
///
/// Each also has what ties a function to its twin, so that rustc infers the same types for both.
pub mod unmarked {
    use std::marker::PhantomData;

    use super::{MarkedDevice, PlainFunction, Slot, Twin, never};
    use crate::lang::hidden::{Free, assert_not_hidden};

    macro_rules! fallbacks {
        ([$($argument:ident)*]) => {};
        ([$($argument:ident)*] $name:ident $($rest:ident)*) => {
            pub struct $name;

            impl $name {
                #[allow(clippy::too_many_arguments)]
                pub fn device<R, $($argument),*>($(_: $argument),*) -> Twin<R>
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

/// Only the borrow of a constant compiles, so this refuses a `static`.
#[doc(hidden)]
#[macro_export]
macro_rules! kernels_cannot_read_a_static_so_make_it_a_const {
    ($path:expr) => {
        const {
            #[allow(const_item_mutation)]
            let value = *&mut $path;
            value
        }
    };
}

#[inline(always)]
pub fn typed<T>(_: Slot<T>, value: T) -> T {
    value
}

#[inline(always)]
pub fn value<T: Value>(value: T) -> T {
    value
}

#[inline(always)]
pub fn constant<T, F: Fn() -> T>(_: Slot<(T, F)>, value: F) -> T {
    value()
}

#[inline(always)]
pub fn call<R: Value, D: Describe>(_: Slot<D>, twin: (R, D)) -> R {
    twin.0
}

#[inline(always)]
pub fn call_waiting<F: Future<Output: Value>, D: Describe>(_: Slot<D>, twin: (F, D)) -> F {
    twin.0
}

#[inline(always)]
pub fn message<A, F: Fn(A) -> String>(_: Slot<(A, F)>, values: A, format: F) -> String {
    format(values)
}

/// Reads each kind of slot.
pub mod holes {
    use wavelaunch_ir::Format;
    use wavelaunch_lower::MAX_CONSTANT_BYTES;

    use super::{Describe, Hole, Slot, Value, Which, conjure};
    use crate::lang::value::Words;

    pub fn of_type<T: Value>(_: Slot<T>) -> Hole {
        Hole::Type(T::describe())
    }

    /// A constant that is too large for lowering to take might not fit on the stack either.
    pub fn constant<T: Value, F: Fn() -> T>(_: Slot<(T, F)>) -> Hole {
        match size_of::<T>() as u64 <= MAX_CONSTANT_BYTES {
            true => Hole::Constant(T::describe(), bits(conjure::<F>())),
            false => Hole::Type(T::describe()),
        }
    }

    #[inline(never)]
    fn bits<T: Value>(constant: impl Fn() -> T) -> Vec<u64> {
        let mut bits = Vec::new();
        constant().write(&mut |word| bits.push(word));
        bits
    }

    pub fn local<const ID: u32>(_: Slot<Which<ID>>) -> Hole {
        Hole::Local(ID)
    }

    pub fn callee<D: Describe>(_: Slot<D>) -> Hole {
        D::describe()
    }

    pub fn format<A: Value, F: Fn(A) -> String + Copy>(_: Slot<(A, F)>) -> Hole {
        Hole::Format(Format(|words| {
            conjure::<F>()(A::read(&mut Words::new(words)))
        }))
    }
}
