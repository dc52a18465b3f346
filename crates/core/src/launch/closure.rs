//! Closures from the host: `each!`, which is a kernel, and `device_fn!`, which is a kernel's argument.
//!
//! Each is its captures, and a twin that takes those as its first parameter. So the twin captures
//! nothing itself, and can be made from its type, as can the closure that gives the captures' names.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use wavelaunch_lower::{Instance, Param, Source};

use super::arguments::{Arg, Arguments, ByValue, Collect};
use super::capture::Captures;
use super::instance::{Definition, Options};
use super::{Launch, arguments, launch};
use crate::Item;
use crate::cpu::chunk::{Chunk, Context, Reader};
use crate::cpu::items::run_items;
use crate::lang::describe::{Describe, conjure, instance, never};
use crate::lang::value::Value;

/// A closure that takes `A` and gives `R`.
///
/// # Safety
/// `describe` gives the parameters of `Captures`, in order.
pub unsafe trait Body<A, R> {
    type Captures: Captures;

    fn captures(&self) -> &Self::Captures;

    fn describe() -> (Vec<(&'static str, Param)>, Instance);

    fn call(seen: Seen<Self, A, R>, arguments: A) -> R;
}

type Seen<B, A, R> = <<B as Body<A, R>>::Captures as Captures>::Seen;

#[derive(Clone, Copy)]
pub struct Closure<C, Names, Twin>(C, PhantomData<fn(Names, Twin)>);

// SAFETY: it asks the captures.
unsafe impl<C: Captures, Names, Twin, A, R, D: Describe> Body<A, R> for Closure<C, Names, Twin>
where
    Names: Fn() -> &'static [&'static str],
    Twin: Fn(C::Seen, A) -> (R, D),
{
    type Captures = C;

    #[inline(always)]
    fn captures(&self) -> &C {
        &self.0
    }

    fn describe() -> (Vec<(&'static str, Param)>, Instance) {
        let mut params = Vec::new();
        C::params(&mut params);
        let names = conjure::<Names>()()
            .iter()
            .copied()
            .chain(std::iter::repeat(""));
        let body = instance(|| conjure::<Twin>()(never(), never()).1);
        (names.zip(params).collect(), body)
    }

    #[inline(always)]
    fn call(seen: C::Seen, arguments: A) -> R {
        conjure::<Twin>()(seen, arguments).0
    }
}

/// Only `each!` may call this: the twin is handed arrays that it must not keep. It is not marked
/// `unsafe`, since the user's closure would then stand in an `unsafe` block.
#[inline]
pub fn each<
    'a,
    const N: usize,
    const IS_SEARCHED: bool,
    C: Captures + 'a,
    Names,
    Twin,
    R: Value,
    D: Describe,
>(
    captures: C,
    _: Names,
    _: Twin,
) -> Each<'a, R, N>
where
    Names: Fn() -> &'static [&'static str],
    Twin: Fn(C::Seen, Item<N>) -> (R, D),
{
    // SAFETY: the definition lists these captures, whose arrays stay borrowed for `'a`.
    unsafe {
        let mut launch = launch(define::<N, IS_SEARCHED, R, Closure<C, Names, Twin>>);
        captures.collect(arguments(&mut launch));
        Each(launch, PhantomData)
    }
}

/// An `each!` whose closure gives `R`. The macro cannot see that type, so it calls `finish`, which is
/// this method for `()` and otherwise a trait's.
pub struct Each<'a, R, const N: usize>(pub(crate) Launch<'a, N>, PhantomData<R>);

impl<'a, const N: usize> Each<'a, (), N> {
    #[inline]
    pub fn finish(self) -> Launch<'a, N> {
        self.0
    }
}

fn define<const N: usize, const IS_SEARCHED: bool, R, B: Body<Item<N>, R>>() -> Definition {
    let (params, instance) = B::describe();
    Definition {
        source: Source {
            instance,
            params,
            rank: N,
            grouped: false,
            exact: false,
        },
        tunes: Vec::new(),
        options: |_| {
            Some(Options {
                group_size: None,
                per_item: None,
            })
        },
        requirement: "",
        run: run::<N, R, B>,
        is_searched: IS_SEARCHED,
    }
}

/// # Safety
/// As for [`Definition::run`].
unsafe fn run<const N: usize, R, B: Body<Item<N>, R>>(chunk: &Chunk<'_>) {
    let raw = B::Captures::raw(&mut chunk.reader());
    // SAFETY: the captures are built with the item's context, in room that outlives the call.
    unsafe {
        run_items(
            chunk,
            raw,
            #[inline(always)]
            |item, raw, context| {
                let mut held = MaybeUninit::uninit();
                B::call(B::Captures::build(raw, held.as_mut_ptr(), context), item)
            },
        );
    }
}

/// What `device_fn!` gives.
pub struct DeviceFn<A, R, B>(B, PhantomData<fn(A) -> R>);

impl<A, R, B: Copy> Clone for DeviceFn<A, R, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R, B: Copy> Copy for DeviceFn<A, R, B> {}

/// The first argument lets the kernel's signature tell the closure its types.
/// As with [`each`], only the macro may call this.
#[inline(always)]
pub fn device_fn<A: Value, R: Value, C: Captures<Seen: Copy>, Names, Twin, D: Describe>(
    _: PhantomData<fn(A) -> R>,
    captures: C,
    _: Names,
    _: Twin,
) -> DeviceFn<A, R, Closure<C, Names, Twin>>
where
    Names: Fn() -> &'static [&'static str],
    Twin: Fn(C::Seen, A) -> (R, D),
{
    DeviceFn(Closure(captures, PhantomData), PhantomData)
}

// SAFETY: it adds its captures, as `Callee` describes them.
unsafe impl<A, R, B: Body<A, R>> Collect for DeviceFn<A, R, B> {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        // SAFETY: the caller's promise.
        unsafe { self.0.captures().collect(arguments) }
    }
}

/// A [`DeviceFn`] as an item has it.
pub struct Callee<A, R, B: Body<A, R>>(Seen<B, A, R>, PhantomData<fn(A) -> R>);

impl<A, R, B: Body<A, R>> Callee<A, R, B> {
    #[inline(always)]
    pub fn call(&self, arguments: A) -> R {
        // SAFETY: `device_fn` takes only captures that are seen as `Copy`.
        B::call(unsafe { std::ptr::read(&raw const self.0) }, arguments)
    }
}

// SAFETY: the host never has one.
unsafe impl<A, R, B: Body<A, R>> Collect for Callee<A, R, B> {
    unsafe fn collect(&self, _: &mut Arguments) {}
}

// SAFETY: it is its captures throughout, and the context lets it write none.
unsafe impl<A, R, B: Body<A, R>> Arg for Callee<A, R, B> {
    type Host = DeviceFn<A, R, B>;
    type Raw = <B::Captures as Captures>::Raw;
    type Held = <B::Captures as Captures>::Held;

    fn param(_: bool) -> Param {
        let (captures, body) = B::describe();
        Param::Closure(captures, body)
    }

    #[inline(always)]
    fn raw(reader: &mut Reader<'_>) -> Self::Raw {
        B::Captures::raw(reader)
    }

    #[inline(always)]
    unsafe fn build(raw: Self::Raw, held: *mut Self::Held, context: Context) -> Self {
        // SAFETY: the caller's promise.
        Self(
            unsafe { B::Captures::build(raw, held, context.read_only()) },
            PhantomData,
        )
    }
}

// SAFETY: the kernel's signature has `B` outlive the launch.
unsafe impl<A, R, B: Body<A, R>> ByValue for Callee<A, R, B> {
    type Lent<'lent> = DeviceFn<A, R, B>;
}
