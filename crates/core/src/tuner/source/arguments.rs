//! What a source kernel can be given.

use smallvec::SmallVec;
use wavelaunch_launcher::ArrayArg;
use wavelaunch_tune::signature::Type;
use wavelaunch_tune::winner::magnitudes;
use wavelaunch_tune::{Data, ElementType, Leeway, Scalar};

use crate::tuner::elements::{flattened, to_data};
use crate::tuner::subject::{ArrayFacts, Arrays};
use crate::{Array, ArrayRef, Device, Element, Error, Result, View, ViewMut};

/// One argument, without its type.
#[derive(Clone)]
pub(crate) enum Operand {
    /// The next array.
    Array,
    Value(SmallVec<[u8; 16]>),
}

/// A kernel's arguments, without their types. One is made for each launch, so usually it is all inline.
#[derive(Default)]
pub struct Bound {
    pub(crate) operands: SmallVec<[Operand; 8]>,
    /// One for each operand.
    pub(crate) types: SmallVec<[Type; 8]>,
    pub(crate) arrays: SmallVec<[ArrayArg; 4]>,
    pub(crate) facts: SmallVec<[ArrayFacts; 4]>,
    pub(crate) devices: SmallVec<[Device; 1]>,
    /// The magnitudes of the integers among the values.
    pub(crate) integers: SmallVec<[u64; 4]>,
    /// The bits of each scalar in the values.
    pub(crate) scalars: SmallVec<[u64; 4]>,
}

impl Bound {
    pub(crate) fn push_value(&mut self, value: &Data) {
        self.integers.extend(magnitudes(value.scalars(0)));
        self.scalars.extend(value.scalars(0).map(|it| it.bits));
        self.push(Operand::Value(value.to_bytes().into()), &value.element);
    }

    pub(crate) fn push_pointer(&mut self, array: ArrayArg, facts: ArrayFacts) {
        self.push(Operand::Array, &facts.element);
        self.arrays.push(array);
        self.facts.push(facts);
    }

    fn push(&mut self, operand: Operand, element: &ElementType) {
        self.types.push(Type {
            is_pointer: matches!(operand, Operand::Array),
            scalar: uniform(element),
        });
        self.operands.push(operand);
    }

    /// Each array's shape as a pointer has it, with one axis.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = [usize; 1]> {
        let arrays = self.arrays.iter().zip(&self.facts);
        arrays.map(|(array, facts)| [array.shape[..facts.rank].iter().product()])
    }

    /// Whether each array starts where the widest load could read it, as scratch copies do.
    pub(crate) fn is_aligned(&self) -> bool {
        const WIDEST_LOAD: usize = 16;
        let mut arrays = self.arrays.iter().zip(&self.facts);
        arrays.all(|(array, facts)| (array.offset * facts.element.size).is_multiple_of(WIDEST_LOAD))
    }

    /// `device` is the one that they are on.
    pub(crate) fn arrays_on<'a>(&'a self, device: &'a Device, leeway: Leeway) -> Arrays<'a> {
        Arrays {
            device,
            all: (self.arrays.iter().cloned().zip(self.facts.clone())).collect(),
            is_source: true,
            leeway,
        }
    }

    /// The one device that the arrays are on, if they can be passed to it.
    pub(crate) fn device(&self) -> Result<&Device> {
        let mut arrays = self.arrays.iter().zip(&self.facts);
        if let Some((_, facts)) = arrays.find(|(array, facts)| !facts.is_dense(array)) {
            return Err(Error::invalid(format!(
                "argument {} is a view with gaps, which a pointer cannot describe; copy it to a new array",
                facts.position
            )));
        }
        match &self.devices[..] {
            [device] => Ok(device),
            [] => Err(Error::invalid(
                "it has no array, so nothing says which device to run it on; add `.on(&device)`",
            )),
            [first, second, ..] => Err(Error::invalid(format!(
                "its arrays are on two devices, {first} and {second}; move one with `copy_from`"
            ))),
        }
    }

    fn push_array<T: Element, const N: usize>(&mut self, array: &ArrayRef<T, N>, writable: bool) {
        let facts = ArrayFacts {
            position: self.operands.len(),
            element: flattened(&T::describe()),
            rank: N,
            writable,
        };
        self.push_pointer(array.storage().array.clone(), facts);
        if !self.devices.contains(array.device()) {
            self.devices.push(array.device().clone());
        }
    }
}

/// The one type that all of an element's scalars have. Several integers or halves are often read as
/// one wider integer, as a pixel's bytes are, so they count as a struct.
fn uniform(element: &ElementType) -> Option<Scalar> {
    let ((_, first), rest) = element.scalars.split_first()?;
    let is_like =
        |(_, ty): &(usize, Scalar)| ty == first && matches!(ty, Scalar::F32 | Scalar::F64);
    rest.iter().all(is_like).then_some(*first)
}

/// One argument of a source kernel, borrowed for `'a`: an element, a view, or a reference to an array.
#[diagnostic::on_unimplemented(
    message = "a source kernel cannot take a `{Self}`",
    note = "pass `&array`, `&mut array`, a number, or a type with `#[derive(Element)]`"
)]
pub trait Argument<'a> {
    fn lend(self, to: &mut Bound);
}

#[diagnostic::do_not_recommend]
impl<T: Element> Argument<'_> for T {
    fn lend(self, to: &mut Bound) {
        to.push_value(&to_data(&[self]));
    }
}

macro_rules! arrays {
    ($($writable:literal: $ty:ty;)*) => {$(
        impl<'a, 'b: 'a, T: Element, const N: usize> Argument<'a> for $ty {
            fn lend(self, to: &mut Bound) {
                to.push_array::<T, N>(&self, $writable);
            }
        }
    )*};
}

arrays! {
    false: &'b ArrayRef<T, N>;
    false: &'b Array<T, N>;
    false: &'b View<'_, T, N>;
    false: &'b ViewMut<'_, T, N>;
    false: View<'b, T, N>;
    true: ViewMut<'b, T, N>;
    true: &'b mut ArrayRef<T, N>;
    true: &'b mut Array<T, N>;
    true: &'b mut ViewMut<'_, T, N>;
}

/// The arguments of a [`Source`](super::Source) kernel, borrowed for `'a`: a tuple of up to 24
/// elements, views and references to arrays, or a lone `&mut` array.
pub trait Arguments<'a>: Collect<'a> {}

impl<'a, A: Collect<'a>> Arguments<'a> for A {}

/// Seals [`Arguments`], since no other crate can name it.
#[diagnostic::on_unimplemented(
    message = "a source kernel cannot be bound to a `{Self}`",
    note = "pass a tuple of arguments, such as `(&x,)` or `(&mut y, &x, 1.0f32)`"
)]
pub trait Collect<'a> {
    fn collect(self, bound: &mut Bound);
}

impl<'a, 'b, A: ?Sized> Collect<'a> for &'b mut A
where
    &'b mut A: Argument<'a>,
{
    fn collect(self, bound: &mut Bound) {
        self.lend(bound);
    }
}

/// Implements [`Collect`] for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<'a, $first: Argument<'a>, $($rest: Argument<'a>),*> Collect<'a> for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn collect(self, bound: &mut Bound) {
                let ($first, $($rest),*) = self;
                $first.lend(bound);
                $($rest.lend(bound);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
