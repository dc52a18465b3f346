//! Kernels that return a value.
//!
//! The items' values are combined in passes, none of which waits for another group. The first runs
//! the kernel, and leaves few totals; later ones combine those. Which values each total takes follows
//! from the range and the device alone, so the bits repeat.

mod cpu;
mod deal;
mod fold;
mod gpu;
mod groups;
mod job;
mod lanes;
#[allow(missing_docs)]
pub mod narrow;
pub(crate) mod operators;
mod passes;
mod tiles;

use std::convert::identity;
use std::fmt;
use std::marker::PhantomData;

use wavelaunch_backend::Engine;
use wavelaunch_launcher::profile::Call;
use wavelaunch_macros::kernel;

use crate::host::array::{Scratch, with_type_mut};
use crate::launch::Extent;
use crate::launch::call::about;
use crate::launch::closure::Each;
use crate::launch::instance::Definition;
use crate::{
    Array, ArrayRef, Device, Element, IntoRange, Item, Launch, Number, Result, if_narrow_sum,
};
use fold::fold;
use job::{Job, Origin};
use operators::{Combine, FromNan, Max, Min, Sum};

/// A kernel that returns a `T`, with its arguments: what calling it gives. Each method runs every item
/// of a range once, and combines their values as they come.
///
/// This is how you allow a sum to be regrouped. The grouping follows from the range and the device,
/// so the bits repeat from run to run. They are those that `algorithms` gives for an array of the
/// values.
///
/// A reduction's partial totals usually number a million, and at most 2^25, or 64 for each element
/// of its result. A device keeps up to 48 MiB of them for the next call. On a GPU, a kernel may store
/// its values first: if there are at most a few million, if its items wait for each other, or if each
/// reads a whole row and there is room.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[kernel]
/// fn shrink(item: Item<1>, by: f32, x: &mut Array<f32>) -> f32 {
///     let [i] = item.index();
///     x[i] *= by;
///     x[i] * x[i]
/// }
///
/// let mut x = Array::from_slice(&Device::best()?, 2, &[6.0, 8.0])?;
/// assert_eq!(shrink(0.5, &mut x).sum(2)?, 25.0);
/// assert_eq!(each!(|[i]| x[i].abs()).max(2)?, Some(4.0));
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[must_use = "calling a kernel runs nothing; add `.sum(range)`, `.collect(range)` or the like"]
pub struct Values<'a, T, const N: usize = 1> {
    /// Never launched as it is, since that would give the values nowhere to go.
    kernel: Launch<'a, N>,
    origin: Origin,
    values: PhantomData<fn() -> T>,
}

/// # Safety
/// The launch is of an `Item` kernel that returns a `T`.
#[inline]
pub unsafe fn values<T: Element, const N: usize>(launch: Launch<'_, N>) -> Values<'_, T, N> {
    Values {
        kernel: launch,
        origin: Origin::Kernel,
        values: PhantomData,
    }
}

/// An array's elements.
pub fn values_of<T: Element, const N: usize>(x: &ArrayRef<T, N>) -> Values<'_, T, N> {
    #[kernel]
    fn elements<T: Element, const N: usize>(item: Item<N>, x: &Array<T, N>) -> T {
        x[item.index()]
    }

    let origin = match x.is_dense() {
        true => Origin::Dense,
        false => Origin::View,
    };
    Values {
        origin,
        ..elements(x)
    }
}

/// What an `each!` gives if its closure returns a value.
#[allow(missing_docs)]
pub trait Valued<'a, T, const N: usize> {
    fn finish(self) -> Values<'a, T, N>
    where
        T: Element;
}

impl<'a, T, const N: usize> Valued<'a, T, N> for Each<'a, T, N> {
    #[inline]
    fn finish(self) -> Values<'a, T, N>
    where
        T: Element,
    {
        // SAFETY: its closure returns a `T`.
        unsafe { values(self.0) }
    }
}

#[diagnostic::on_unimplemented(
    message = "this kernel returns a value, so it is not run with `launch`",
    label = "use `sum`, `reduce`, `collect` or the like",
    note = "to drop the value, end the kernel's last expression with `;`"
)]
#[allow(missing_docs)]
pub trait ReturnsNothing {
    fn refuse(self) -> Result<()>;
}

impl<T: Element, const N: usize> Values<'_, T, N> {
    /// The sum of the values, or 0 if there are none. It waits for the device, as a read does.
    ///
    /// For a type of 8 or 16 bits, a sum that does not fit is an error. Wider integers wrap. A sum of
    /// `bf16`s is taken in `f32`, whose range is hardly greater, and is infinite if it overflows there.
    #[track_caller]
    pub fn sum(&mut self, range: impl IntoRange<N>) -> Result<T>
    where
        T: Number,
    {
        self.reduce(range, Sum)
    }

    /// The least value, if there are any. As with [`f32::min`], it is NaN only if they all are.
    #[track_caller]
    pub fn min(&mut self, range: impl IntoRange<N>) -> Result<Option<T>>
    where
        T: Number,
    {
        self.extreme(range, Min)
    }

    /// The greatest value, if there are any. As with [`f32::max`], it is NaN only if they all are.
    #[track_caller]
    pub fn max(&mut self, range: impl IntoRange<N>) -> Result<Option<T>>
    where
        T: Number,
    {
        self.extreme(range, Max)
    }

    /// All the values combined in row-major order, or the identity if there are none.
    #[track_caller]
    pub fn reduce(&mut self, range: impl IntoRange<N>, op: impl Combine<T>) -> Result<T> {
        let total = self.with_job(range, |job| {
            let mut total = Scratch::new(job.device(), [1; N])?;
            reduce(job, op, &mut total).map(|()| total)
        })?;
        Ok(total.to_vec()?[0])
    }

    /// As [`sum`](Self::sum), along the axes on which the extent of `out` is 1. Its other extents must
    /// be the range's. It is queued, as a launch is, but a sum of 8- or 16-bit numbers waits to see
    /// that it fits.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// let device = Device::best()?;
    /// let a = Array::from_slice(&device, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let x = Array::from_slice(&device, 3, &[1, 10, 100])?;
    /// let mut y = Array::zeros(&device, 2)?;
    /// each!(|[i, j]| a[[i, j]] * x[j]).sum_into([2, 3], &mut y.reshape_mut([2, 1])?)?;
    /// assert_eq!(y.to_vec()?, [321, 654]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    #[track_caller]
    pub fn sum_into(&mut self, range: impl IntoRange<N>, out: &mut ArrayRef<T, N>) -> Result<()>
    where
        T: Number,
    {
        self.reduce_into(range, Sum, out)
    }

    /// As [`sum_into`](Self::sum_into), with any operator.
    #[track_caller]
    pub fn reduce_into(
        &mut self,
        range: impl IntoRange<N>,
        op: impl Combine<T>,
        out: &mut ArrayRef<T, N>,
    ) -> Result<()> {
        let call = self.kernel.call();
        if call.lacks_device() {
            call.on(out.device());
        }
        self.with_job(range, |job| {
            // `fold` checks too, but it may be given a stand-in for `out` on the job's own device.
            job.check_output(out)?;
            if out.is_dense() {
                return reduce(job, op, out);
            }
            let mut dense = Scratch::new(job.device(), out.shape())?;
            reduce(job, op, &mut dense)?;
            out.copy_from(&dense)
        })
    }

    /// A new array of the values, with the range's extents. It is queued, as a launch is.
    #[track_caller]
    pub fn collect(&mut self, range: impl IntoRange<N>) -> Result<Array<T, N>> {
        self.with_job(range, |job| {
            let mut out = Array::zeros(job.device(), job.shape())?;
            match job.device().hardware().engine() {
                _ if job.is_empty() => {}
                Engine::Native(runner) => cpu::collect(job, runner, &mut out)?,
                Engine::Compiled(_) => lanes::collect(job, &mut out)?,
            }
            Ok(out)
        })
    }

    /// As [`Launch::on`].
    pub fn on(self, device: &Device) -> Self {
        let kernel = self.kernel.on(device);
        Self { kernel, ..self }
    }

    /// As [`Launch::set`].
    pub fn set(self, name: &str, value: impl TryInto<i64>) -> Self {
        let kernel = self.kernel.set(name, value);
        Self { kernel, ..self }
    }

    /// Only for its error.
    #[doc(hidden)]
    pub fn launch(&mut self, range: impl ReturnsNothing) -> Result<()> {
        range.refuse()
    }

    #[track_caller]
    fn extreme(&mut self, range: impl IntoRange<N>, op: impl Combine<T>) -> Result<Option<T>>
    where
        T: Number,
    {
        let (total, is_empty) = self.with_job(range, |job| {
            let mut total = Scratch::new(job.device(), [1; N])?;
            fold(job, FromNan::new(op), identity, &mut total)?;
            Ok((total, job.is_empty()))
        })?;
        Ok(Some(total.to_vec()?[0]).filter(|_| !is_empty))
    }

    #[track_caller]
    fn with_job<R>(
        &mut self,
        range: impl IntoRange<N>,
        work: impl FnOnce(&Job<'_, T, N>) -> Result<R>,
    ) -> Result<R> {
        let (call, axes, origin) = (self.kernel.call(), range.axes(), self.origin);
        let about = about(call.define);
        let _call = Call::of_kernel(|| Definition::of(call.define).name());
        // SAFETY: `values` was promised that the kernel returns a `T`.
        let job = unsafe { Job::new(call, Extent::Items(&axes), origin) };
        job.and_then(|job| work(&job))
            .map_err(|error| match origin {
                Origin::Kernel => about(error),
                Origin::Dense | Origin::View => error,
            })
    }
}

/// Reduces into a dense array.
fn reduce<T: Element, C: Combine<T>, const N: usize>(
    job: &Job<'_, T, N>,
    op: C,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    if_narrow_sum!(T, C, |U| {
        let both = job.with_type::<U>().zip(with_type_mut(out));
        both.map_or(Ok(()), |(job, out)| narrow::sum(&job, out))
    });
    fold(job, op, identity, out)
}

impl<T, const N: usize> fmt::Debug for Values<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Values").field(&self.kernel).finish()
    }
}
