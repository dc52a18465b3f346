//! Slots and describers: how the types that rustc inferred in a twin are read back without running
//! it.

use std::future::Future;
use std::marker::PhantomData;

use wavelaunch_lower::syntax::{Function, HoleId};
use wavelaunch_lower::{Hole, Instance};

use super::value::{Owned, Value};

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

/// A zero-sized type that tells what a twin does. The stand-in for a missing method returns its
/// receiver's type as the describer, which causes the error below.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this method of `{Self}`",
    label = "not available in a kernel",
    note = "if the method is yours, put `#[device]` on its `impl`, and on its trait if it has one",
    note = "the manual's \"The kernel language\" lists the built-in methods; a generic type has those of its bound, such as `Int` or `Float`"
)]
pub trait Describe: Copy {
    fn describe() -> Hole;
}

/// Stands for a describer in code that has a compile error already.
#[derive(Clone, Copy)]
pub struct Stub;

#[diagnostic::do_not_recommend]
impl Describe for Stub {
    fn describe() -> Hole {
        never()
    }
}

/// A closure that captures nothing but slots, made from its type alone.
pub(crate) fn conjure<F>() -> F {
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

/// What the twin that `call` would call does.
pub fn describer_of<V, D: Describe>(_call: impl FnOnce() -> (V, D)) -> Hole {
    D::describe()
}

/// Stands for a value in code that is only there for its types.
pub fn never<T>() -> T {
    unreachable!("this code only gives types")
}

/// Declared beside a shadowed variable, so that rustc reveals which variable a name means.
#[derive(Clone, Copy)]
pub struct Which<const ID: u32>;

#[inline(always)]
pub fn typed<T>(_: Slot<T>, value: T) -> T {
    value
}

#[inline(always)]
pub fn value<T: Owned>(value: T) -> T {
    value
}

/// A closure that uses up a range takes it even with no `move`, where lowering would only borrow it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot assign to a range that a closure has used",
    note = "put `move` on the closure, or keep the range's ends in two variables"
)]
pub trait NeverMoved {}

#[diagnostic::do_not_recommend]
impl<T: Copy> NeverMoved for T {}

#[inline(always)]
pub fn after_a_closure<T: NeverMoved>(assigned: T) -> T {
    assigned
}

#[inline(always)]
pub fn constant<T, F: Fn() -> T>(_: Slot<(T, F)>, value: F) -> T {
    value()
}

/// As [`constant`], given `&CONSTANT` too. That lasts for ever, where a borrow of its copy would not.
#[inline(always)]
pub fn borrowed_constant<T, F: Fn() -> T>(_: Slot<(T, F)>, _: F, borrowed: &T) -> &T {
    borrowed
}

#[inline(always)]
pub fn call<R: Owned, D: Describe>(_: Slot<D>, twin: (R, D)) -> R {
    twin.0
}

/// As [`call`], for a method whose result may borrow, or be a closure's.
#[inline(always)]
pub fn call_borrowing<R, D: Describe>(_: Slot<D>, twin: (R, D)) -> R {
    twin.0
}

#[inline(always)]
pub fn call_waiting<F: Future<Output: Owned>, D: Describe>(_: Slot<D>, twin: (F, D)) -> F {
    twin.0
}

#[inline(always)]
pub fn message<A, F: Fn(A) -> String>(_: Slot<(A, F)>, values: A, format: F) -> String {
    format(values)
}

/// Reads each kind of slot.
pub mod holes {
    use wavelaunch_ir::Format;

    use super::{Describe, Hole, Slot, Value, Which, conjure};
    use crate::lang::constant::Constant;
    use crate::lang::value::Words;

    pub fn of_type<T: Value>(_: Slot<T>) -> Hole {
        Hole::Type(T::describe())
    }

    pub fn constant<T: Constant, F: Fn() -> T>(_: Slot<(T, F)>) -> Hole {
        T::hole(conjure::<F>())
    }

    /// `T::default()`, which is the host's own code, however it was written.
    pub fn default<T: Value, F: Fn() -> T>(_: Slot<(T, F)>) -> Hole {
        let twice = std::panic::catch_unwind(|| [(); 2].map(|()| T::hole(conjure::<F>())));
        match twice {
            Ok([Hole::Constant(_, first), Hole::Constant(_, second)]) if first != second => {
                Hole::Refused(
                    "a `default()` near here gives a new value each time; pass one in as an argument",
                )
            }
            Ok([hole, _]) => hole,
            Err(_) => Hole::Refused("a `default()` near here panics"),
        }
    }

    pub fn local<const ID: u32>(_: Slot<Which<ID>>) -> Hole {
        Hole::Local(ID)
    }

    pub fn callee<D: Describe>(_: Slot<D>) -> Hole {
        D::describe()
    }

    /// A describer, with an error of its own.
    #[diagnostic::on_unimplemented(
        message = "a kernel can pass on only constants, and functions that are marked `#[device]`",
        label = "not marked `#[device]`"
    )]
    pub trait Passed {
        fn hole() -> Hole;
    }

    #[diagnostic::do_not_recommend]
    impl<D: Describe> Passed for D {
        fn hole() -> Hole {
            D::describe()
        }
    }

    pub fn named<D: Passed>(_: Slot<D>) -> Hole {
        D::hole()
    }

    pub fn format<A: Value, F: Fn(A) -> String + Copy>(_: Slot<(A, F)>) -> Hole {
        Hole::Format(Format(|words| {
            conjure::<F>()(A::read(&mut Words::new(words)))
        }))
    }
}
