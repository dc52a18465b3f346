//! What combines two elements.

use wavelaunch_macros::{Element, device};

use crate::{Element, Number};

/// An operator for reductions and scans.
///
/// `combine` must be associative. It need not commute: `earlier` always stands for elements that
/// come before those of `later`. Mark the `impl` with `#[device]`. The operator's own fields reach
/// the device with it.
///
/// ```
/// use wavelaunch::algorithms::{Combine, reduce};
/// use wavelaunch::prelude::*;
///
/// /// The last element that is not zero.
/// #[derive(Clone, Copy, Element)]
/// struct Latest;
///
/// #[device]
/// impl Combine<u32> for Latest {
///     fn identity(&self) -> u32 {
///         0
///     }
///
///     fn combine(&self, earlier: u32, later: u32) -> u32 {
///         if later == 0 { earlier } else { later }
///     }
/// }
///
/// let x = Array::from_slice(&Device::best()?, 4, &[7, 0, 5, 0])?;
/// assert_eq!(reduce(&x, Latest)?, 5);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[device]
pub trait Combine<T: Element>: Element {
    /// Whether values may be combined in any order, which lets neighbouring threads take turns.
    #[doc(hidden)]
    const COMMUTES: bool = false;

    /// The value that changes nothing that it is combined with, on either side.
    fn identity(&self) -> T;

    /// Two neighbouring values as one.
    fn combine(&self, earlier: T, later: T) -> T;
}

/// Addition, as a [`Combine`] for any [`Number`].
#[derive(Clone, Copy, Debug, Default, Element)]
pub struct Sum;

#[device]
impl<T: Number> Combine<T> for Sum {
    const COMMUTES: bool = true;

    fn identity(&self) -> T {
        T::ZERO
    }

    fn combine(&self, earlier: T, later: T) -> T {
        earlier.wrapping_plus(later)
    }
}

/// The lesser of two numbers, as a [`Combine`]. As [`f32::min`] does, it passes over a NaN. Its identity
/// is infinity, or the greatest integer.
#[derive(Clone, Copy, Debug, Default, Element)]
pub struct Min;

#[device]
impl<T: Number> Combine<T> for Min {
    const COMMUTES: bool = true;

    fn identity(&self) -> T {
        T::of(f64::INFINITY)
    }

    fn combine(&self, earlier: T, later: T) -> T {
        earlier.min(later)
    }
}

/// The greater of two numbers, as a [`Combine`]. As [`f32::max`] does, it passes over a NaN. Its
/// identity is minus infinity, or the least integer.
#[derive(Clone, Copy, Debug, Default, Element)]
pub struct Max;

#[device]
impl<T: Number> Combine<T> for Max {
    const COMMUTES: bool = true;

    fn identity(&self) -> T {
        T::of(f64::NEG_INFINITY)
    }

    fn combine(&self, earlier: T, later: T) -> T {
        earlier.max(later)
    }
}

/// [`Min`] or [`Max`], with floats starting from NaN, so that the result is one if they all are.
#[derive(Clone, Copy, Element)]
pub(super) struct FromNan<T: Number, C: Element> {
    op: C,
    identity: T,
}

impl<T: Number, C: Combine<T>> FromNan<T, C> {
    pub fn new(op: C) -> Self {
        let nan = T::of(f64::NAN);
        let identity = if nan == T::ZERO { op.identity() } else { nan };
        Self { op, identity }
    }
}

#[device]
impl<T: Number, C: Combine<T>> Combine<T> for FromNan<T, C> {
    const COMMUTES: bool = true;

    fn identity(&self) -> T {
        self.identity
    }

    fn combine(&self, earlier: T, later: T) -> T {
        self.op.combine(earlier, later)
    }
}
