//! A kernel with its arguments, ready to run.

#[allow(missing_docs)]
pub(crate) mod arguments;
#[cfg(feature = "tune")]
pub(crate) mod bound;
pub(crate) mod call;
#[allow(missing_docs)]
pub(crate) mod capture;
#[allow(missing_docs)]
pub(crate) mod closure;
#[allow(missing_docs)]
pub(crate) mod instance;
mod optional;
pub(crate) mod plan;
pub(crate) mod prepared;
pub(crate) mod span;
#[cfg(feature = "tune")]
pub(crate) mod winners;

use std::fmt;
use std::marker::PhantomData;

use wavelaunch_launcher::Fixed;
use wavelaunch_launcher::profile::note_launch_line;

use crate::host::range::{leading, padded};
use crate::launch::arguments::Arguments;
use crate::launch::instance::{Define, Definition};
#[cfg(feature = "tune")]
use crate::tuner::source::launch::SourceLaunch;
use crate::{Device, Error, IntoRange, IntoShape, Plan, Result};

use call::Call;
pub(crate) use span::Extent;

/// A kernel with its arguments: what calling a `#[kernel]` gives. It can be launched many times,
/// and keeps its arrays borrowed until its last use.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[kernel]
/// fn double(item: Item<1>, x: &mut Array<u32>) {
///     x[item.index()] *= 2;
/// }
///
/// let mut x = Array::full(&Device::best()?, 4, 1)?;
/// let mut kernel = double(&mut x);
/// kernel.launch(..)?;
/// kernel.launch(2..4)?;
/// assert_eq!(x.to_vec()?, [2, 2, 4, 4]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[must_use = "calling a kernel runs nothing; add `.launch(range)`"]
pub struct Launch<'a, const N: usize> {
    pub(crate) body: Body,
    arrays: PhantomData<&'a mut ()>,
}

// A box would make each call of a kernel allocate.
#[allow(clippy::large_enum_variant)]
pub(crate) enum Body {
    Kernel(Call),
    #[cfg(feature = "tune")]
    Source(Box<SourceLaunch>),
}

/// # Safety
/// The caller then collects the arguments that `define` describes, borrowed for `'a`.
#[inline]
pub unsafe fn launch<'a, const N: usize>(define: Define) -> Launch<'a, N> {
    Launch {
        body: Body::Kernel(Call::new(define)),
        arrays: PhantomData,
    }
}

/// # Safety
/// Only for the caller of [`launch`] to collect into.
#[inline]
pub unsafe fn arguments<'l, const N: usize>(launch: &'l mut Launch<'_, N>) -> &'l mut Arguments {
    &mut launch.call().arguments
}

impl<const N: usize> Launch<'_, N> {
    /// Only for the launch of a `#[kernel]`.
    #[inline]
    pub(crate) fn call(&mut self) -> &mut Call {
        match &mut self.body {
            Body::Kernel(call) => call,
            #[cfg(feature = "tune")]
            Body::Source(_) => unreachable!("a `Source` has no call"),
        }
    }

    /// The launch of a kernel in a vendor's language. The caller picks the lifetime of its borrows.
    #[cfg(feature = "tune")]
    pub(crate) fn of_source(call: Box<SourceLaunch>) -> Self {
        Self {
            body: Body::Source(call),
            arrays: PhantomData,
        }
    }

    /// Runs each item of the range once. `..` is the shape of the first `&mut` array, and is an
    /// error where the kernel shows that this need not be the range. So is a launch in which two
    /// items certainly update one element. For that, the first, middle and last items are examined,
    /// each with its neighbours.
    ///
    /// It may return before the device has finished. A fault in an item, such as a bad index, comes
    /// from the next [`Device::sync`](crate::Device::sync) or read of an array.
    ///
    /// A range may have up to 2^48 items. One that passes the device's limits on a grid is split into
    /// several dispatches, and the launch waits for the device after each 1,024 of those.
    #[track_caller]
    pub fn launch(&mut self, range: impl IntoRange<N>) -> Result<()> {
        note_launch_line();
        self.body.run(Extent::Items(&range.axes()))
    }

    /// Runs that many whole groups of a `GroupItem` kernel, whose size is still chosen for you.
    /// There may be up to 2^40 of them.
    #[track_caller]
    pub fn launch_groups(&mut self, count: impl IntoShape<N>) -> Result<()> {
        note_launch_line();
        self.body.run(Extent::Groups(padded(count.extents())))
    }

    /// Runs on this device, which a kernel with no array needs to be told. If the kernel has arrays
    /// on another device, the launch is an error.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// #[kernel]
    /// fn hello(item: Item<1>) {
    ///     println!("hello from item {}", item.linear());
    /// }
    ///
    /// let device = Device::best()?;
    /// hello().on(&device).launch(4)?;
    /// device.sync()?;
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    pub fn on(mut self, device: &Device) -> Self {
        match &mut self.body {
            Body::Kernel(call) => call.on(device),
            #[cfg(feature = "tune")]
            Body::Source(kernel) => kernel.call.on(device),
        }
        self
    }

    /// Uses this group size, with one item a thread. A size that the device or the kernel cannot
    /// take makes the launch an error; it is never clamped.
    pub fn group_size(mut self, shape: impl IntoShape<N>) -> Self {
        let sides = padded(shape.extents());
        match &mut self.body {
            Body::Kernel(call) => call.fixed = Fixed::Group(sides),
            #[cfg(feature = "tune")]
            Body::Source(kernel) => kernel.call.group_size(sides),
        }
        self
    }

    /// Pins a tuned parameter to one of its listed values. Any other name or value makes the
    /// launch an error.
    pub fn set(mut self, name: &str, value: impl TryInto<i64>) -> Self {
        let value = value.try_into().ok();
        match &mut self.body {
            Body::Kernel(call) => call.set(name, value),
            #[cfg(feature = "tune")]
            Body::Source(kernel) => kernel.call.set(name, value),
        }
        self
    }

    /// What [`launch`](Self::launch) would use for this range, and why. It compiles the kernel if
    /// need be, and runs nothing.
    pub fn plan(&mut self, range: impl IntoRange<N>) -> Result<Plan<N>> {
        let extent = Extent::Items(&range.axes());
        let plan = match &mut self.body {
            Body::Kernel(call) => call.plan(extent).map(|(_, plan)| plan),
            #[cfg(feature = "tune")]
            Body::Source(kernel) => kernel.plan(extent),
        };
        plan.map(Plan)
    }

    /// The source that a GPU would compile for this range. It is for reading, and can change in any
    /// release. The CPU has none, and gives an error.
    ///
    /// In it, and in vendors' profilers, the kernel `saxpy` is named `saxpy_kernel`. In WGSL it is `main`,
    /// with the label `saxpy`.
    pub fn source(&mut self, range: impl IntoRange<N>) -> Result<String> {
        let extent = Extent::Items(&range.axes());
        match &mut self.body {
            Body::Kernel(call) => {
                let about = call::about(call.define);
                let (instance, plan) = call.plan(extent)?;
                (instance.planner.source(&plan)).map_err(|error| about(Error::launcher(error)))
            }
            #[cfg(feature = "tune")]
            Body::Source(kernel) => kernel.source(extent),
        }
    }
}

impl<const N: usize> fmt::Debug for Launch<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Launch");
        match &self.body {
            Body::Kernel(call) => fields
                .field("kernel", &Definition::of(call.define).name())
                .field("group_size", &call.fixed.group().as_ref().map(leading::<N>)),
            #[cfg(feature = "tune")]
            Body::Source(kernel) => fields.field("kernel", &kernel.call.name()),
        }
        .finish_non_exhaustive()
    }
}

impl Body {
    fn run(&mut self, extent: Extent<'_>) -> Result<()> {
        match self {
            Self::Kernel(call) => call.launch(extent),
            #[cfg(feature = "tune")]
            Self::Source(kernel) => kernel.launch(extent),
        }
    }
}
