//! Write a GPU kernel once in safe Rust, and run it on CUDA, HIP, OpenCL, wgpu or the CPU, with no
//! group size to pick.
//!
//! ```
//! use wavelaunch::prelude::*;
//!
//! #[kernel]
//! fn saxpy<T: Float>(item: Item<1>, a: T, x: &Array<T>, y: &mut Array<T>) {
//!     let [i] = item.index();
//!     y[i] += a * x[i];
//! }
//!
//! fn main() -> wavelaunch::Result<()> {
//!     let device = Device::best()?;
//!     let x = Array::from_slice(&device, 3, &[1.0f32, 2.0, 3.0])?;
//!     let mut y = Array::zeros(&device, 3)?;
//!     saxpy(2.0, &x, &mut y).launch(3)?;
//!     assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
//! A [`macro@kernel`] says what one [`Item`] of a range does. Calling it gives a [`Launch`], which
//! runs on the [`Device`] that its [`Array`]s live on.
//!
//! The features `cuda`, `hip`, `opencl` and `wgpu` are on by default, and the CPU is always there.
//! None needs a vendor's SDK to build, or a driver to start. The feature `ndarray` adds
//! conversions to and from that crate's arrays, and `num-complex` and `glam` let kernels use those
//! crates' types. `npy` reads and writes NumPy's files, and `cudarc` shares streams and memory with
//! that crate. The default feature `tune` adds the tuner.

#[cfg(feature = "npy")]
pub use wavelaunch_core::NpyElement;
#[cfg(feature = "tune")]
pub use wavelaunch_core::tuner::{
    Arguments, Config, Failure, FailureKind, Objective, Report, Source, Trial, Tune, Tuner, Value,
    strategy,
};
pub use wavelaunch_core::{
    Array, ArrayRef, Device, DeviceInfo, DeviceKind, Element, Error, ErrorKind, Float, GroupItem,
    Int, IntoIndex, IntoRange, IntoShape, IntoSlice, Item, KernelProfile, Launch, Number, Pending,
    Plan, Profile, Result, Values, View, ViewMut, bf16, f16, interop, math, random,
};

#[doc(hidden)]
pub mod __private {
    pub use wavelaunch_core::__private::*;

    /// Hides the `false` that the library's own kernels get.
    pub const IS_SEARCHED: bool = true;
}

/// Makes a function a kernel: what one item of a range does.
///
/// Its first parameter is an [`Item`] or a [`GroupItem`]. The others are [`Element`](trait@Element)s,
/// `&Array`s, `&mut Array`s and [`Arg`]s. Calling it, without the item, gives a [`Launch`].
/// An `Item` kernel may return an element, and then gives [`Values`].
///
/// | Option | Meaning |
/// | --- | --- |
/// | `group_size = [by, bx]` | The group size, for a kernel that relies on one |
/// | `per_item = [tm, tn]` | The range counts elements, and each item handles this many |
/// | `require = by * bx >= 64` | Which combinations of tuned values are valid |
/// | `exact` | `a * b + c` is never fused |
///
/// A parameter marked `#[tune(..)]` is left out by the caller, and is a constant on a GPU. It takes
/// the first combination of values that the device can run, unless [`Launch::set`] pins it.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[kernel(per_item = [run])]
/// fn count(item: Item<1>, out: &mut Array<u32>, #[tune(4, 8)] run: usize) {
///     let [i] = item.index();
///     for k in i * run..out.len().min((i + 1) * run) {
///         out[k] = k as u32;
///     }
/// }
///
/// let mut out = Array::zeros(&Device::best()?, 5)?;
/// count(&mut out).set("run", 8).launch(..)?;
/// assert_eq!(out.to_vec()?, [0, 1, 2, 3, 4]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub use wavelaunch_macros::kernel;

/// Lets kernels call a function, or the methods of an `impl` block or a trait, from any crate.
///
/// Mark a trait and each of its `impl`s. The arithmetic and bit operators, `PartialEq`, `From` and
/// `Default` can be marked too. What takes no array or item is also an ordinary host function.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[device]
/// fn lerp<T: Float>(a: T, b: T, t: T) -> T {
///     a + (b - a) * t
/// }
///
/// assert_eq!(lerp(2.0, 4.0, 0.5), 3.0);
/// ```
///
/// # Errors from rustc
///
/// - In a few places, the error for an unmarked method `norm` calls it `device_norm`.
/// - An error about a hidden type that captures a lifetime means that the function must show an
///   [`Arg`]'s lifetime: write `Csr<'_>`, not `Csr`.
/// - A marked function cannot share its name with a module in the same scope.
pub use wavelaunch_macros::device;

/// Makes a closure that a kernel's `impl Fn` parameter can take.
///
/// It captures elements by value, and arrays by shared reference. Its code is part of the kernel, and
/// what it captured are arguments, so new values compile nothing.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[kernel]
/// fn tabulate(item: Item<1>, f: impl Fn(f32) -> f32, out: &mut Array<f32>) {
///     let [i] = item.index();
///     out[i] = f(i as f32);
/// }
///
/// let (slope, mut out) = (0.5, Array::zeros(&Device::best()?, 3)?);
/// tabulate(device_fn!(|x| slope * x + 1.0), &mut out).launch(..)?;
/// assert_eq!(out.to_vec()?, [1.0, 1.5, 2.0]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub use wavelaunch_macros::device_fn;

/// A kernel with no name: a closure whose parameter is the item's index. It gives a [`Launch`], or
/// [`Values`] if the closure returns one.
///
/// It captures elements by value and arrays by reference. It borrows an array mutably if it assigns
/// to it, updates it atomically, or takes a `&mut` of it or of an element.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// let device = Device::best()?;
/// let x = Array::from_slice(&device, 3, &[1.0f32, 2.0, 3.0])?;
/// let (a, mut y) = (2.0f32, Array::<f32>::zeros(&device, 3)?);
/// each!(|[i]| y[i] += a * x[i]).launch(3)?;
/// assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub use wavelaunch_macros::each;

/// Lets a plain struct or an enum be an argument, a local or an array's element.
///
/// It has the same layout on the device as on the host. The type must be `Copy`, and an enum needs
/// a variant whose discriminant is 0, which is what fresh memory holds. To be in an array, an enum
/// with fields needs a primitive `repr`, such as `#[repr(u8)]`.
/// A fieldless enum that takes 8 bytes can have no discriminant that is negative or past `u32::MAX`.
///
/// For `==` in kernels, derive `PartialEq` in the list that has `Element`, or in the one beside it. It
/// is found by reading the source file, so it is missed if a macro's argument names it.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// struct Particle {
///     position: [f32; 3],
///     charge: i8,
/// }
///
/// let particles = Array::<Particle>::zeros(&Device::best()?, 2)?;
/// assert_eq!(particles.to_vec()?[1].charge, 0);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub use wavelaunch_macros::Element;

/// Bundles arrays and values into one parameter of a kernel.
///
/// Its fields are elements, `&Array`s, `&mut Array`s, `Array`s or other bundles. Pass it by `&` or
/// `&mut`, or by value if it owns no array.
///
/// ```
/// use wavelaunch::prelude::*;
///
/// #[derive(Arg)]
/// struct State {
///     position: Array<f32>,
///     speed: Array<f32>,
///     step: f32,
/// }
///
/// #[kernel]
/// fn advance(item: Item<1>, state: &mut State) {
///     let [i] = item.index();
///     state.position[i] += state.step * state.speed[i];
/// }
///
/// let device = Device::best()?;
/// let (position, speed) = (Array::zeros(&device, 2)?, Array::full(&device, 2, 3.0)?);
/// let mut state = State { position, speed, step: 0.5 };
/// advance(&mut state).launch(..)?;
/// assert_eq!(state.position.to_vec()?, [1.5, 1.5]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub use wavelaunch_macros::Arg;

/// Reductions, scans, sorting, selection and searching of arrays and views, on any device.
pub mod algorithms {
    pub use wavelaunch_algorithms::{
        Flag, argmax, argmin, argsort, dot, max, min, reduce, scan, scan_axis, scan_exclusive,
        search_sorted, select, sort, sort_by_key, sum, sum_axis,
    };
    pub use wavelaunch_core::{Combine, Max, Min, Sum};
}

/// What most programs need. It leaves out [`Result`], so as not to hide the standard one.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Arg, Array, ArrayRef, Device, Element, Float, GroupItem, Int, Item, Launch, Number, View,
        ViewMut, bf16, device, device_fn, each, f16, kernel,
    };
    #[cfg(feature = "tune")]
    #[doc(no_inline)]
    pub use crate::{Source, Tune, Tuner};
}
