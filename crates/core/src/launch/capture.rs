//! What `each!` and `device_fn!` take from the code around them.
//!
//! The macros know a capture's name and whether it is written, but not its type. So rustc picks among
//! the impls here, which a second type parameter keeps apart: an element is copied, an array or an
//! `Arg` is borrowed, and anything that dereferences to one of those is followed.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use wavelaunch_lower::Param;

use super::arguments::{Arg, Arguments, Collect, Pointee, Writable, mutable_param, shared_param};
use crate::cpu::chunk::{Context, Reader};
use crate::lang::value::Value;
use crate::{Array, ArrayRef, Element};

/// Some captures, as the host holds them: one, or a list of nested pairs that ends in `()`.
///
/// # Safety
/// As for [`Arg`] and [`Collect`].
pub unsafe trait Captures {
    /// What an item is given.
    type Seen;
    type Raw: Copy;
    type Held;

    fn params(all: &mut Vec<Param>);

    /// # Safety
    /// As for [`Collect::collect`].
    unsafe fn collect(&self, arguments: &mut Arguments);

    fn raw(reader: &mut Reader<'_>) -> Self::Raw;

    /// # Safety
    /// As for [`Arg::build`].
    unsafe fn build(raw: Self::Raw, held: *mut Self::Held, context: Context) -> Self::Seen;
}

// SAFETY: it has no arrays or scalars.
unsafe impl Captures for () {
    type Seen = ();
    type Raw = ();
    type Held = ();

    fn params(_: &mut Vec<Param>) {}

    unsafe fn collect(&self, _: &mut Arguments) {}

    fn raw(_: &mut Reader<'_>) {}

    unsafe fn build((): (), _: *mut (), _: Context) {}
}

// SAFETY: each method takes the first and then the rest.
unsafe impl<First: Captures, Rest: Captures> Captures for (First, Rest) {
    type Seen = (First::Seen, Rest::Seen);
    type Raw = (First::Raw, Rest::Raw);
    type Held = (First::Held, Rest::Held);

    fn params(all: &mut Vec<Param>) {
        First::params(all);
        Rest::params(all);
    }

    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.collect(arguments);
            self.1.collect(arguments);
        }
    }

    #[inline(always)]
    fn raw(reader: &mut Reader<'_>) -> Self::Raw {
        (First::raw(reader), Rest::raw(reader))
    }

    #[inline(always)]
    unsafe fn build(raw: Self::Raw, held: *mut Self::Held, context: Context) -> Self::Seen {
        // SAFETY: each gets its own part of the caller's room.
        unsafe {
            let first = First::build(raw.0, &raw mut (*held).0, context);
            (first, Rest::build(raw.1, &raw mut (*held).1, context))
        }
    }
}

#[derive(Clone, Copy)]
pub struct Copied<T>(T);

pub struct Shared<'a, A: Arg>(&'a A::Host);

impl<A: Arg> Clone for Shared<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Arg> Copy for Shared<'_, A> {}

pub struct Mutable<'a, A: Arg>(&'a mut A::Host);

macro_rules! captures {
    ($(
        [$($generics:tt)*] $ty:ty as $arg:ident => $seen:ty, $held:ty, $param:expr,
        |$this:ident| $target:expr, |$raw:ident, $room:ident, $context:ident| $built:expr;
    )*) => {$(
        // SAFETY: it is passed as a kernel's parameter of the type that is seen would be.
        unsafe impl<$($generics)*> Captures for $ty {
            type Seen = $seen;
            type Raw = <$arg as Arg>::Raw;
            type Held = $held;

            fn params(all: &mut Vec<Param>) {
                all.push($param);
            }

            #[inline]
            unsafe fn collect(&self, arguments: &mut Arguments) {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { Collect::collect($target, arguments) }
            }

            #[inline(always)]
            fn raw(reader: &mut Reader<'_>) -> Self::Raw {
                <$arg as Arg>::raw(reader)
            }

            #[inline(always)]
            unsafe fn build($raw: Self::Raw, $room: *mut $held, $context: Context) -> $seen {
                // SAFETY: the caller's promise. The result outlives the room only in its type: it goes
                // to code that the macros wrote, which can keep no reference.
                unsafe { $built }
            }
        }
    )*};
}

captures! {
    [T: Value] Copied<T> as T => T, (), T::param(false),
        |this| &this.0, |raw, room, context| <T as Arg>::build(raw, room, context);
    ['a, A: Arg + 'a] Shared<'a, A> as A => &'a A, Pointee<A>, shared_param::<A>(),
        |this| this.0, |raw, room, context| Pointee::build(raw, room, context.read_only());
    ['a, A: Writable + 'a] Mutable<'a, A> as A => &'a mut A, Pointee<A>, mutable_param::<A>(true),
        |this| &*this.0, |raw, room, context| Pointee::build(raw, room, context);
}

/// A type with `#[derive(Arg)]`.
pub trait Bundle: Writable<Host = Self> {}

/// The ways to capture.
pub struct AsValue;
pub struct AsArray;
pub struct AsBundle;
pub struct Through<How>(PhantomData<How>);

#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}`",
    note = "it captures elements by value, and arrays, views and types with `#[derive(Arg)]` by reference; copy a `Vec` or slice to an `Array` first"
)]
pub trait Capture<'a, How> {
    type Held: Captures;

    fn hold(&'a self) -> Self::Held;
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot change a captured `{Self}`",
    note = "only arrays are shared between items; to get one value out, write it to an array of one element"
)]
pub trait CaptureMut<'a, How> {
    type Held: Captures;

    fn hold(&'a mut self) -> Self::Held;
}

macro_rules! ways {
    ($($trait:ident[$($mutable:tt)?] $how:ty: [$($generics:tt)*] $ty:ty => $held:ty, |$it:ident| $value:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> $trait<'a, $how> for $ty {
            type Held = $held;

            #[inline(always)]
            fn hold(&'a $($mutable)? self) -> $held {
                let $it = self;
                $value
            }
        }
    )*};
}

ways! {
    Capture[] AsValue: [T: Value] T => Copied<T>, |it| Copied(*it);
    Capture[] AsArray: [T: Element, const N: usize] ArrayRef<T, N> => Shared<'a, Array<T, N>>, |it| Shared(it);
    Capture[] AsBundle: [A: Bundle + 'a] A => Shared<'a, A>, |it| Shared(it);
    Capture[] Through<How>: [How, D: Deref<Target: Capture<'a, How> + 'a>] D
        => <D::Target as Capture<'a, How>>::Held, |it| Capture::hold(&**it);
    CaptureMut[mut] AsArray: [T: Element, const N: usize] ArrayRef<T, N> => Mutable<'a, Array<T, N>>, |it| Mutable(it);
    CaptureMut[mut] AsBundle: [A: Bundle + 'a] A => Mutable<'a, A>, |it| Mutable(it);
    CaptureMut[mut] Through<How>: [How, D: DerefMut<Target: CaptureMut<'a, How> + 'a>] D
        => <D::Target as CaptureMut<'a, How>>::Held, |it| CaptureMut::hold(&mut **it);
}

#[inline(always)]
pub fn capture<'a, How, T: Capture<'a, How> + ?Sized>(it: &'a T) -> T::Held {
    it.hold()
}

/// `&mut it`, or `&mut *it` if it is a `&mut` already, whose variable need not be mutable.
pub trait Reborrow {
    #[inline(always)]
    fn borrow_for_a_kernel(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> Reborrow for T {}

#[inline(always)]
pub fn capture_mut<'a, How, T: CaptureMut<'a, How> + ?Sized>(it: &'a mut T) -> T::Held {
    it.hold()
}
