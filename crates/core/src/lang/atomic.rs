//! Atomic updates on the CPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::builtin::{Twin, builtin, is, twins};
use super::index::ArrayIndex;
use super::number::NumberTwins as _;
use super::value::zero;
use crate::cpu::header::Mode;
use crate::{Array, Element, Int, Number};

/// Replaces the number at `element` with `change` of it, atomically, and gives the old one.
/// `added`, if given, is an integer whose addition has the same effect.
///
/// # Safety
/// `element` is valid and aligned, and other threads access it only atomically.
#[inline(always)]
unsafe fn update<T: Number>(element: *mut T, added: Option<T>, change: impl Fn(T) -> T) -> T {
    macro_rules! on {
        ($atomic:ty, $bits:ty) => {{
            // SAFETY: the caller's promise; and the number has this size.
            let atomic = unsafe { <$atomic>::from_ptr(element.cast()) };
            let step = |bits: $bits| {
                let new = change(T::from_word(bits.into())).to_word() as $bits;
                (new != bits).then_some(new)
            };
            u64::from(match added {
                Some(added) => atomic.fetch_add(added.to_word() as $bits, Relaxed),
                None => atomic
                    .fetch_update(Relaxed, Relaxed, step)
                    .unwrap_or_else(|same| same),
            })
        }};
    }
    T::from_word(match size_of::<T>() {
        1 => on!(AtomicU8, u8),
        2 => on!(AtomicU16, u16),
        4 => on!(AtomicU32, u32),
        _ => on!(AtomicU64, u64),
    })
}

/// As [`update`], but with plain accesses if no other thread has the array.
///
/// # Safety
/// `element` is a number in an array of this mode.
#[inline(always)]
unsafe fn update_in<T: Number>(
    mode: Mode,
    element: *mut T,
    added: Option<T>,
    change: impl Fn(T) -> T,
) -> T {
    // SAFETY: only a racy array is accessed by other threads, and then only atomically.
    unsafe {
        match mode {
            Mode::Racy => update(element, added.filter(|_| T::SCALAR.is_int()), change),
            _ => element.replace(change(*element)),
        }
    }
}

impl<T: Number, const N: usize> Array<T, N> {
    #[inline(always)]
    #[track_caller]
    fn atomic(&mut self, index: [usize; N], change: impl Fn(T) -> T) -> T {
        let Some(element) = self.header.locate::<T>(index) else {
            return T::ZERO;
        };
        // SAFETY: `locate` gives a valid element.
        unsafe { update_in(self.header.mode, element, None, change) }
    }
}

/// What `atomic_add` and `atomic_sub` take: a number, or several that are each updated by themselves.
///
/// # Safety
/// It starts with `PARTS` of `Part`, with no gaps, and it is valid whatever they hold.
pub unsafe trait Addend: Element {
    type Part: Number;
    const PARTS: usize;
}

// SAFETY: it is its one part.
unsafe impl<T: Number> Addend for T {
    type Part = T;
    const PARTS: usize = 1;
}

#[doc(hidden)]
impl<T: Addend, const N: usize> Array<T, N> {
    /// Gives each part of an element `combine` of it and that of `value`, which adds or subtracts.
    #[inline(always)]
    #[track_caller]
    fn accumulate(
        &mut self,
        index: [usize; N],
        mut value: T,
        combine: impl Fn(T::Part, T::Part) -> T::Part,
    ) -> T {
        let Some(element) = self.header.locate::<T>(index) else {
            return zero();
        };
        let [targets, parts] = [element, &raw mut value].map(<*mut T>::cast::<T::Part>);
        for k in 0..T::PARTS {
            // SAFETY: `locate` gives a valid element, and both it and `value` have that many parts.
            unsafe {
                let part = parts.add(k).read();
                let (added, change) = (combine(T::Part::ZERO, part), |old| combine(old, part));
                *parts.add(k) = update_in(self.header.mode, targets.add(k), Some(added), change);
            }
        }
        value
    }

    twins! {
        #[track_caller]
        pub fn device_atomic_add(&mut self, index: impl ArrayIndex<N>, value: T) -> T as is::atomic::Add =
            self.accumulate(index.axes(), value, T::Part::plus);
        #[track_caller]
        pub fn device_atomic_sub(&mut self, index: impl ArrayIndex<N>, value: T) -> T as is::AtomicSub =
            self.accumulate(index.axes(), value, T::Part::minus);
    }
}

macro_rules! atomics {
    ($bound:ident: $($name:ident($($operand:ident),*) as $marker:ty, |$old:ident| $new:expr;)*) => {
        #[doc(hidden)]
        impl<T: $bound, const N: usize> Array<T, N> {$(
            #[inline(always)]
            #[track_caller]
            pub fn $name(&mut self, index: impl ArrayIndex<N>, $($operand: T),*) -> Twin<T, $marker> {
                builtin(self.atomic(index.axes(), |$old| $new))
            }
        )*}
    };
}

atomics! {
    Number:
    device_atomic_min(value) as is::atomic::Min, |old| old.device_min(value).0;
    device_atomic_max(value) as is::atomic::Max, |old| old.device_max(value).0;
    device_atomic_swap(value) as is::atomic::Swap, |_old| value;
    device_atomic_compare_exchange(expected, new) as is::CompareExchange,
        |old| if old.to_word() == expected.to_word() { new } else { old };
}

atomics! {
    Int:
    device_atomic_and(value) as is::atomic::And, |old| old & value;
    device_atomic_or(value) as is::atomic::Or, |old| old | value;
    device_atomic_xor(value) as is::atomic::Xor, |old| old ^ value;
}
