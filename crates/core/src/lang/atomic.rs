//! Atomic updates on the CPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::builtin::{Twin, builtin, is};
use super::index::ArrayIndex;
use crate::cpu::header::Mode;
use crate::{Array, Int, Number};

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

impl<T: Number, const N: usize> Array<T, N> {
    #[inline(always)]
    #[track_caller]
    fn atomic(&mut self, index: [usize; N], added: Option<T>, change: impl Fn(T) -> T) -> T {
        let Some(element) = self.header.locate::<T>(index) else {
            return T::ZERO;
        };
        // SAFETY: `locate` gives a valid element. Only a racy array is accessed by other threads,
        // and then only atomically.
        unsafe {
            match self.header.mode {
                Mode::Racy => update(element, added.filter(|_| T::SCALAR.is_int()), change),
                _ => element.replace(change(*element)),
            }
        }
    }
}

macro_rules! atomics {
    ($bound:ident: $($name:ident($($operand:ident),*) as $marker:ty, $added:expr, |$old:ident| $new:expr;)*) => {
        #[doc(hidden)]
        impl<T: $bound, const N: usize> Array<T, N> {$(
            #[inline(always)]
            #[track_caller]
            pub fn $name(&mut self, index: impl ArrayIndex<N>, $($operand: T),*) -> Twin<T, $marker> {
                builtin(self.atomic(index.axes(), $added, |$old| $new))
            }
        )*}
    };
}

atomics! {
    Number:
    device_atomic_add(value) as is::atomic::Add, Some(value), |old| old.plus(value);
    device_atomic_sub(value) as is::AtomicSub, Some(T::ZERO.minus(value)), |old| old.minus(value);
    device_atomic_min(value) as is::atomic::Min, None, |old| old.device_min(value).0;
    device_atomic_max(value) as is::atomic::Max, None, |old| old.device_max(value).0;
    device_atomic_swap(value) as is::atomic::Swap, None, |_old| value;
    device_atomic_compare_exchange(expected, new) as is::CompareExchange, None,
        |old| if old.to_word() == expected.to_word() { new } else { old };
}

atomics! {
    Int:
    device_atomic_and(value) as is::atomic::And, None, |old| old & value;
    device_atomic_or(value) as is::atomic::Or, None, |old| old | value;
    device_atomic_xor(value) as is::atomic::Xor, None, |old| old ^ value;
}
