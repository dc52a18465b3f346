//! Relaxed atomic accesses to a number of any type.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::lanes::Lane;

/// # Safety
/// `at` is valid and aligned, and other threads write it only atomically.
#[inline(always)]
pub(crate) unsafe fn load_relaxed<T: Lane>(at: *const T) -> T {
    // SAFETY: the caller's promise, and the atomic has the number's size.
    T::from_word(unsafe {
        match size_of::<T>() {
            1 => (*at.cast::<AtomicU8>()).load(Relaxed).into(),
            2 => (*at.cast::<AtomicU16>()).load(Relaxed).into(),
            4 => (*at.cast::<AtomicU32>()).load(Relaxed).into(),
            _ => (*at.cast::<AtomicU64>()).load(Relaxed),
        }
    })
}

/// # Safety
/// `at` is valid and aligned, and other threads access it only atomically.
#[inline(always)]
pub(crate) unsafe fn store_relaxed<T: Lane>(at: *mut T, value: T) {
    let word = value.to_word();
    // SAFETY: the caller's promise, and the atomic has the number's size.
    unsafe {
        match size_of::<T>() {
            1 => AtomicU8::from_ptr(at.cast()).store(word as u8, Relaxed),
            2 => AtomicU16::from_ptr(at.cast()).store(word as u16, Relaxed),
            4 => AtomicU32::from_ptr(at.cast()).store(word as u32, Relaxed),
            _ => AtomicU64::from_ptr(at.cast()).store(word, Relaxed),
        }
    }
}

/// Replaces a number with `change` of it, and gives the old one. `added` is what that adds, if it does.
///
/// # Safety
/// `at` is valid and aligned, and other threads access it only atomically.
#[inline(always)]
pub(crate) unsafe fn exchange<T: Lane>(at: *mut T, added: Option<T>, change: impl Fn(T) -> T) -> T {
    macro_rules! on {
        ($atomic:ty, $bits:ty) => {{
            // SAFETY: the caller's promise, and the number has this size.
            let atomic = unsafe { <$atomic>::from_ptr(at.cast()) };
            let step = |bits: $bits| {
                Some(change(T::from_word(bits.into())).to_word() as $bits)
                    .filter(|new| *new != bits)
            };
            u64::from(match added {
                Some(added) => atomic.fetch_add(added.to_word() as $bits, Relaxed),
                None => (atomic.fetch_update(Relaxed, Relaxed, step)).unwrap_or_else(|same| same),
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
