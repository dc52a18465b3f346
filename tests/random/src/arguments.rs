//! A kernel's arguments, each with one copy on a device and one for plain Rust.

use std::any::Any;
use std::ops::Range;

use wavelaunch::{Array, Device, Result, ViewMut};

use crate::{Data, Rng, Scalar, plain};

/// What a parameter is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is passed by value.
    Value,
    /// An array that must end up just as in plain Rust.
    Exact,
    /// As `Exact`, with floats that use all their digits, so that the order of a sum shows.
    Real,
    /// An array of indices below this.
    Places(usize),
    /// Indices that rise by this much on average, and now and then fall.
    Starts(usize),
    /// The array in which each item leaves a mixture of its variables.
    Digest,
    /// An array of floats that must end up near plain Rust's.
    Rough,
}

/// A parameter of a kernel, without its type.
pub struct Param {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    /// The least that the kernel's indices are sure to fit.
    pub(crate) shape: &'static [usize],
    make: Make,
}

/// Makes an argument, given the part that the kernel sees and the whole shape.
type Make = fn(Role, &[Range<usize>], &[usize], &Rng) -> Argument;

impl Param {
    /// An array of `N` axes of `T`. A value is an array of one.
    pub const fn new<T: Data, const N: usize>(
        name: &'static str,
        role: Role,
        shape: &'static [usize],
    ) -> Self {
        Self {
            name,
            role,
            shape,
            make: Copies::<T, N>::random,
        }
    }

    /// Random data of this shape. Half the time it is a view, amid elements that must not change.
    pub(crate) fn argument(&self, shape: &[usize], rng: &Rng) -> Argument {
        let margin = if self.role != Role::Value && rng.chance(50) {
            3
        } else {
            1
        };
        let axis = |&extent: &usize| {
            let before = rng.below(margin);
            (before..before + extent, before + extent + rng.below(margin))
        };
        let (view, whole): (Vec<_>, Vec<_>) = shape.iter().map(axis).unzip();
        (self.make)(self.role, &view, &whole, rng)
    }
}

/// The data of one parameter.
pub struct Argument(pub(crate) Box<dyn Untyped>);

impl Argument {
    /// It, if it is passed by value.
    pub fn value<T: Data>(&self) -> T {
        self.copies::<T, 1>().initial[0]
    }

    /// The copy for plain Rust.
    pub fn plain<T: Data, const N: usize>(&self) -> plain::Array<T, N> {
        let copies = self.copies::<T, N>();
        copies.plain.view(&copies.view)
    }

    /// The copy on the device.
    pub fn view<T: Data, const N: usize>(&mut self) -> ViewMut<'_, T, N> {
        let any: &mut dyn Any = &mut *self.0;
        let copies: &mut Copies<T, N> = any.downcast_mut().expect("it is of its parameter's type");
        let array = copies.on_device.as_mut().expect("it has been uploaded");
        array.slice_mut(&copies.view)
    }

    fn copies<T: Data, const N: usize>(&self) -> &Copies<T, N> {
        let any: &dyn Any = &*self.0;
        any.downcast_ref().expect("it is of its parameter's type")
    }
}

pub(crate) trait Untyped: Any {
    fn upload(&mut self, device: &Device) -> Result<()>;
    /// The scalars of the whole array: at first, after plain Rust, and on the device.
    fn initial(&self) -> Vec<Scalar>;
    fn wanted(&self) -> Vec<Scalar>;
    fn got(&self) -> Result<Vec<Scalar>>;
    /// Shows the element that holds this one of so many scalars, in all three states.
    fn describe(&self, scalar: usize, scalars: usize) -> Result<String>;
}

struct Copies<T, const N: usize> {
    view: [Range<usize>; N],
    initial: Vec<T>,
    plain: plain::Array<T, N>,
    on_device: Option<Array<T, N>>,
}

impl<T: Data, const N: usize> Copies<T, N> {
    fn random(role: Role, view: &[Range<usize>], whole: &[usize], rng: &Rng) -> Argument {
        let mut initial = Vec::new();
        for place in 0..whole.iter().product() {
            initial.push(match role {
                Role::Places(end) => T::index(rng.below(end)),
                Role::Starts(step) => T::index(place * step + rng.below(2 * step)),
                Role::Real => T::real(rng),
                _ => T::random(rng),
            });
        }
        Argument(Box::new(Self {
            view: std::array::from_fn(|axis| view[axis].clone()),
            plain: plain::Array::new(std::array::from_fn(|axis| whole[axis]), &initial),
            initial,
            on_device: None,
        }))
    }

    fn download(&self) -> Result<Vec<T>> {
        self.on_device
            .as_ref()
            .expect("it has been uploaded")
            .to_vec()
    }
}

fn scalars<T: Data>(values: &[T]) -> Vec<Scalar> {
    let mut scalars = Vec::new();
    for value in values {
        value.scalars(&mut scalars);
    }
    scalars
}

impl<T: Data, const N: usize> Untyped for Copies<T, N> {
    fn upload(&mut self, device: &Device) -> Result<()> {
        self.on_device = Some(Array::from_slice(
            device,
            self.plain.shape(),
            &self.initial,
        )?);
        Ok(())
    }

    fn initial(&self) -> Vec<Scalar> {
        scalars(&self.initial)
    }

    fn wanted(&self) -> Vec<Scalar> {
        scalars(&self.plain.buffer())
    }

    fn got(&self) -> Result<Vec<Scalar>> {
        Ok(scalars(&self.download()?))
    }

    fn describe(&self, scalar: usize, scalars: usize) -> Result<String> {
        let place = scalar / (scalars / self.initial.len());
        let states = [
            self.download()?[place],
            self.plain.buffer()[place],
            self.initial[place],
        ];
        let [got, wanted, initial] = states.each_ref().map(|state| state as &dyn std::fmt::Debug);
        let (whole, view) = (self.plain.shape(), &self.view);
        Ok(format!(
            "element {place} is {got:?}, but {wanted:?} in plain Rust; it was {initial:?} \
             (the kernel sees {view:?} of {whole:?})"
        ))
    }
}
