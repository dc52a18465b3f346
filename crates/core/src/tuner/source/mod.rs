//! Kernels in CUDA, HIP, OpenCL C and WGSL.
//!
//! A [`Source`] holds a `spec`, and binding it to `arguments` makes a `call`. For one configuration,
//! `text` writes what the compiler sees and `ready` has it compiled. `choice` picks the
//! configuration for a `launch`, and `subject` shows them all to a search.

pub(super) mod arguments;
pub(super) mod call;
mod choice;
pub(crate) mod launch;
mod ready;
pub(super) mod spec;
pub(super) mod subject;
mod text;

use std::fmt;
use std::sync::Arc;

use wavelaunch_backend::Language;
use wavelaunch_search::{Value, limits};
use wavelaunch_tune::Params;

use super::elements::to_data;
use crate::{Element, Launch, Result};
use arguments::Bound;
use call::Call;
use choice::Memo;
use launch::SourceLaunch;
use spec::Spec;

pub use arguments::Arguments;

/// A kernel in a vendor's language, with parameters to tune. It is cheap to clone, and keeps what it
/// has compiled.
///
/// It follows Kernel Tuner's conventions: each parameter is a macro, as are `block_size_x`, `_y` and
/// `_z`, `grid_size_x`, `_y` and `_z`, and `kernel_tuner`. Expressions are in Python's syntax, and
/// can use the parameters and `ProblemSize`, the range with x first. Lists of sizes are in the order
/// of the range, whose **last axis is x**. A mistake is reported by the first launch.
///
/// A bool is defined as 1 or 0. The `grid_size_` macros are defined only if the text itself mentions
/// them, which costs a compile for each grid. In CUDA and HIP, a parameter with `loop_unroll_factor` in
/// its name is a `constexpr int`, and 0 removes its `#pragma unroll`. Text with an `#include` is not
/// cached on disk.
///
/// ```no_run
/// use wavelaunch::prelude::*;
///
/// let text = "__global__ void scale(float* x, float a, int n) {
///     int i = blockIdx.x * block_size_x + threadIdx.x;
///     if (i < n) x[i] *= a;
/// }";
/// let scale = Source::cuda(text, "scale");
/// let mut x = Array::full(&Device::open("cuda")?, 1000, 1.0f32)?;
/// // SAFETY: the kernel takes these arguments, and stays inside `x`.
/// unsafe { scale.bind((&mut x, 2.0f32, 1000)) }.launch(1000)?;
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[derive(Clone)]
pub struct Source {
    spec: Arc<Spec>,
    memo: Arc<Memo>,
}

fn texts(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// Adds a parameter to a list, or gives one that is there other values.
pub(crate) fn set_param(
    params: &mut Vec<(String, Vec<Value>)>,
    name: &str,
    values: impl IntoIterator<Item = impl Into<Value>>,
) {
    let values = values
        .into_iter()
        .take(limits::LIST_SIZE + 1)
        .map(Into::into)
        .collect();
    match params.iter_mut().find(|(own, _)| own == name) {
        Some((_, old)) => *old = values,
        None => params.push((name.to_owned(), values)),
    }
}

impl Source {
    /// The kernel `name` in CUDA C++. It needs no `extern "C"`, and can be a template whose
    /// arguments name parameters, as in `sum<float, tile>`.
    ///
    /// Headers are looked for in your own `-I` folders, beside NVRTC (from the toolkit, conda or pip),
    /// and in `CUDA_PATH`, `CUDA_HOME` and `/usr/local/cuda`. With pip, install `nvidia-cuda-runtime`,
    /// `nvidia-cuda-crt` and `nvidia-cuda-cccl`. `cub/cub.cuh` gives CUB's block, warp and thread parts,
    /// and from CUB 3 its iterators except that over textures. NVRTC cannot compile the rest.
    pub fn cuda(text: impl AsRef<str>, name: &str) -> Self {
        Self::new(Language::Cuda, text.as_ref(), name)
    }

    /// The kernel `name` in HIP C++, as for [`cuda`](Self::cuda).
    pub fn hip(text: impl AsRef<str>, name: &str) -> Self {
        Self::new(Language::Hip, text.as_ref(), name)
    }

    /// The kernel `name` in OpenCL C.
    pub fn opencl(text: impl AsRef<str>, name: &str) -> Self {
        Self::new(Language::OpenCl, text.as_ref(), name)
    }

    /// The compute entry point `name` in WGSL. Parameters are constants, and arguments fill the
    /// bindings of group 0 in order; several values in a row can fill the members of one struct.
    ///
    /// A number replaces any `const` or `override` of its name, and text takes the place of its name.
    pub fn wgsl(text: impl AsRef<str>, name: &str) -> Self {
        Self::new(Language::Wgsl, text.as_ref(), name)
    }

    fn new(language: Language, text: &str, name: &str) -> Self {
        Self {
            spec: Arc::new(Spec::new(language, text, name)),
            memo: Arc::default(),
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Spec)) -> Self {
        change(Arc::make_mut(&mut self.spec));
        Self {
            memo: Arc::default(),
            ..self
        }
    }

    /// Adds a parameter. An untuned launch takes the first combination that the device can run.
    #[must_use]
    pub fn param(self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.with(|spec| set_param(&mut spec.params, name, values))
    }

    /// Keeps only the configurations for which an expression holds.
    #[must_use]
    pub fn require(self, expression: &str) -> Self {
        self.with(|spec| spec.require.push(expression.to_owned()))
    }

    /// The group's size along each axis, as expressions. Without this it is given by the parameters
    /// `block_size_x`, `_y` and `_z` if there are any, or by the kernel's own attribute, or else is
    /// chosen by occupancy.
    #[must_use]
    pub fn group_size(self, sides: impl IntoIterator<Item = impl ToString>) -> Self {
        self.with(|spec| spec.group_size = Some(texts(sides)))
    }

    /// How many of the range's elements each thread handles along each axis, as expressions.
    #[must_use]
    pub fn per_item(self, counts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.with(|spec| (spec.per_item, spec.per_group) = (Some(texts(counts)), None))
    }

    /// Instead of [`per_item`](Self::per_item), how many elements each group handles: the product of
    /// Kernel Tuner's `grid_div`.
    #[must_use]
    pub fn per_group(self, counts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.with(|spec| (spec.per_group, spec.per_item) = (Some(texts(counts)), None))
    }

    /// The bytes of dynamic shared memory for each group, as an expression. In OpenCL they are a last,
    /// `__local` argument that is not bound, and has at least 1 byte.
    #[must_use]
    pub fn shared_bytes(self, bytes: impl ToString) -> Self {
        self.with(|spec| spec.shared = Some(bytes.to_string()))
    }

    /// Adds options for the vendor's compiler, such as `--use_fast_math` or `-Iinclude`.
    ///
    /// A string may hold several, and a path or a macro's value may hold spaces, as in
    /// `"-Imy inc -DN=1 + 2"`. A new option starts at a space before a `-`, outside quotes and
    /// parentheses, or before the name of a file. Except in OpenCL, if a string starts with `-DN=` then
    /// all the rest is the value, as in `"-DLEN=n -w"`, unless it has another `-DM=`. The same goes for
    /// NVRTC's `-Xptxas=`.
    #[must_use]
    pub fn options(self, options: impl IntoIterator<Item = impl ToString>) -> Self {
        self.with(|spec| spec.options.extend(texts(options)))
    }

    /// Sets the start of a `__constant__` variable, in CUDA and HIP. In OpenCL, pass an array instead.
    #[must_use]
    pub fn constant<T: Element>(self, name: &str, values: &[T]) -> Self {
        self.with(|spec| spec.set_constant(name, to_data(values).to_bytes()))
    }

    /// Gives the kernel its arguments: a tuple of `&mut` arrays, `&` arrays, views and values. A view must
    /// be in row-major order with no gaps, and on OpenCL and wgpu have an aligned start. The launch's
    /// range starts at 0 and has up to three axes.
    ///
    /// The arguments' number, sizes and types are checked, but for types in WGSL and HIP's `__half`.
    /// Signs do not count, `float4` counts as its lanes and `float (*)[4]` as its elements, and `f16`
    /// goes with 16-bit integers. A pointer to `void`, to bytes or to a struct takes any array. A
    /// parameter may pick a type, so an argument is refused only if eight sample configurations all
    /// refuse it. An OpenCL `typedef` costs one more compile, and is checked only if the driver's
    /// compiler is built on Clang.
    ///
    /// # Safety
    /// The kernel takes exactly these types, stays inside its arrays, writes only those that are
    /// `&mut`, and stores only valid elements. That holds in every configuration, for every range and
    /// group size that is launched or planned. If it is tuned, or a winner is loaded for it, it also holds with other
    /// values in those elements of a `&mut` array that a launch leaves as they were: zeros, and in
    /// place of a zero, another of that array's values, or 1.0.
    pub unsafe fn bind<'a, const N: usize>(&self, arguments: impl Arguments<'a>) -> Launch<'a, N> {
        let mut launch = Box::new(SourceLaunch {
            call: Call::new(self.spec.clone(), N, Bound::default()),
            memo: self.memo.clone(),
        });
        // SAFETY: the launch lasts no longer than `'a`.
        unsafe { arguments.collect(&mut launch.call.bound) };
        Launch::of_source(launch)
    }
}

/// What the compiler would see for one group of one item. The fuzz targets need it with no device.
pub fn compiler_input(source: &Source, params: &Params) -> Result<String> {
    Ok(source.spec.write(params, [1; 3], [1; 3], &[])?.source)
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("language", &self.spec.language)
            .field("name", &self.spec.entry)
            .field("params", &self.spec.params)
            .finish_non_exhaustive()
    }
}
