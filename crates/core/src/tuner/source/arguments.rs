//! What a source kernel can be given.

use std::ops::Deref;
use std::ptr::NonNull;

use smallvec::SmallVec;
use wavelaunch_ir::Constant;
use wavelaunch_launcher::ArrayArg;
use wavelaunch_tune::signature::Type;
use wavelaunch_tune::winner::magnitudes;
use wavelaunch_tune::{Data, ElementType, Leeway, Scalar};

use crate::host::array::Storage;
use crate::launch::call::check_named;
use crate::tuner::elements::{element_of, scalar_of, to_data};
use crate::tuner::subject::{ArrayFacts, Arrays};
use crate::{Array, ArrayRef, Device, Element, Error, Result, View, ViewMut};

/// The bytes of the widest load. Scratch copies of arrays start at a multiple of it.
const WIDEST_LOAD: usize = 16;

/// One argument's type and size.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Operand {
    pub ty: Type,
    /// The bytes of the value, or of a pointer.
    pub size: u32,
}

pub(crate) type Operands = SmallVec<[Operand; 12]>;

/// An array that a kernel was given. Counting references to each would be a good part of a launch's cost.
pub(crate) enum Lent {
    /// It stays borrowed for as long as the launch is used.
    Borrowed(NonNull<Storage>),
    /// A view that was passed by value.
    Owned(Box<Storage>),
}

// SAFETY: the pointer stands for a shared reference to a `Sync` type.
unsafe impl Send for Lent {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lent {}

impl Deref for Lent {
    type Target = Storage;

    #[inline]
    fn deref(&self) -> &Storage {
        match self {
            // SAFETY: `bind` gives its launch the lifetime for which its arguments are borrowed.
            Self::Borrowed(storage) => unsafe { storage.as_ref() },
            Self::Owned(storage) => storage,
        }
    }
}

/// A kernel's arguments, without their types. One is made for each launch, so usually it is all inline.
/// More room would take a launch's box past 1 KiB, where glibc's `malloc` leaves its quick path.
#[derive(Default)]
pub struct Bound {
    pub(crate) operands: Operands,
    /// The bytes of the values, one after another.
    pub(crate) values: SmallVec<[u8; 48]>,
    arrays: SmallVec<[Lent; 6]>,
    pub(crate) facts: SmallVec<[ArrayFacts; 6]>,
    /// The one that was named, which counts where there is no array.
    device: Option<Device>,
    has_two_devices: bool,
    /// Whether an array is a view with gaps.
    has_gaps: bool,
    /// Whether an array starts where the widest load could not read it.
    pub(crate) is_misaligned: bool,
    /// The bits of each scalar in the values, and their types.
    pub(crate) scalars: SmallVec<[u64; 8]>,
    scalar_types: SmallVec<[Scalar; 16]>,
}

impl Bound {
    /// With no arguments yet, for arrays on this device.
    pub(crate) fn on(device: &Device) -> Self {
        Self {
            device: Some(device.clone()),
            ..Self::default()
        }
    }

    /// What [`Launch::on`](crate::Launch::on) does.
    pub(crate) fn name_device(&mut self, device: &Device) -> Result<()> {
        self.device = Some(device.clone());
        (self.arrays.first()).map_or(Ok(()), |first| check_named(device, &first.device))
    }

    pub(crate) fn push_value(&mut self, value: &Data) {
        value.scalars(0).for_each(|scalar| self.push_scalar(scalar));
        self.push_bytes(&value.to_bytes(), uniform(&value.element));
    }

    /// As [`push_value`](Self::push_value), with no allocation.
    #[inline(always)]
    fn push_number(&mut self, number: Constant) {
        self.push_scalar(number);
        let bytes = &number.bits.to_le_bytes()[..number.ty.size() as usize];
        self.push_bytes(bytes, Some(number.ty));
    }

    #[inline(always)]
    fn push_scalar(&mut self, scalar: Constant) {
        self.scalars.push(scalar.bits);
        self.scalar_types.push(scalar.ty);
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8], scalar: Option<Scalar>) {
        self.values.extend_from_slice(bytes);
        let (is_pointer, size) = (false, bytes.len() as u32);
        let ty = Type { is_pointer, scalar };
        self.operands.push(Operand { ty, size });
    }

    #[inline(always)]
    pub(crate) fn push_pointer(&mut self, lent: Lent, facts: ArrayFacts) {
        let Storage { array, device } = &*lent;
        self.has_two_devices |= (self.arrays.first()).is_some_and(|first| first.device != *device);
        self.has_gaps |= !facts.is_dense(array);
        self.is_misaligned |= !(array.offset * facts.element.size).is_multiple_of(WIDEST_LOAD);
        let (is_pointer, scalar) = (true, uniform(&facts.element));
        let ty = Type { is_pointer, scalar };
        let size = size_of::<u64>() as u32;
        self.operands.push(Operand { ty, size });
        self.arrays.push(lent);
        self.facts.push(facts);
    }

    #[inline]
    pub(crate) fn arrays(&self) -> impl Iterator<Item = &ArrayArg> + Clone {
        self.arrays.iter().map(|lent| &lent.array)
    }

    /// Each argument's type.
    pub(crate) fn types(&self) -> Vec<Type> {
        self.operands.iter().map(|operand| operand.ty).collect()
    }

    /// The magnitudes of the integers among the values.
    pub(crate) fn integers(&self) -> impl Iterator<Item = u64> {
        let scalars = self.scalar_types.iter().zip(&self.scalars);
        magnitudes(scalars.map(|(&ty, &bits)| Constant { ty, bits }))
    }

    /// Each array's shape as a pointer has it, with one axis.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = [usize; 1]> {
        let arrays = self.arrays().zip(&self.facts);
        arrays.map(|(array, facts)| [array.shape[..facts.rank].iter().product()])
    }

    /// `device` is the one that they are on.
    pub(crate) fn arrays_on<'a>(&'a self, device: &'a Device, leeway: Leeway) -> Arrays<'a> {
        Arrays {
            device,
            all: (self.arrays().cloned().zip(self.facts.clone())).collect(),
            is_source: true,
            leeway,
        }
    }

    /// The one device that the arrays are on, if they can be passed to it.
    #[inline]
    pub(crate) fn device(&self) -> Result<&Device> {
        let first = self.arrays.first().map(|first| &first.device);
        match first.or(self.device.as_ref()) {
            Some(device) if !self.has_gaps && !self.has_two_devices => Ok(device),
            _ => Err(self.refusal()),
        }
    }

    #[cold]
    fn refusal(&self) -> Error {
        let mut arrays = self.arrays().zip(&self.facts);
        if let Some((_, facts)) = arrays.find(|(array, facts)| !facts.is_dense(array)) {
            return Error::invalid(format!(
                "argument {} is a view with gaps or with its axes in another order, which a pointer \
                 cannot describe; copy it to a new array",
                facts.position
            ));
        }
        let mut devices = self.arrays.iter().map(|lent| &lent.device);
        let first = devices.next();
        match first.zip(devices.find(|&other| Some(other) != first)) {
            Some((first, second)) => Error::invalid(format!(
                "its arrays are on two devices, {first} and {second}; move one with `copy_from`"
            )),
            None => Error::invalid(
                "it has no array, so nothing says which device to run it on; add `.on(&device)`",
            ),
        }
    }

    #[inline]
    fn push_array<T: Element, const N: usize>(&mut self, lent: Lent, writable: bool) {
        let facts = ArrayFacts {
            position: self.operands.len(),
            element: element_of::<T>(),
            rank: N,
            writable,
        };
        self.push_pointer(lent, facts);
    }
}

/// The one type that all of an element's scalars have. Several integers or halves are often read as
/// one wider integer, as a pixel's bytes are, so they count as a struct.
#[inline]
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
    /// # Safety
    /// `to` is not used after `'a`.
    unsafe fn lend(self, to: &mut Bound);
}

#[diagnostic::do_not_recommend]
impl<T: Element> Argument<'_> for T {
    #[inline]
    unsafe fn lend(self, to: &mut Bound) {
        match scalar_of::<T>() {
            Some(ty) => self.write(&mut |bits| to.push_number(Constant { ty, bits })),
            None => to.push_value(&to_data(&[self])),
        }
    }
}

/// `storage` must lie behind a reference that is the argument, not in the argument itself.
#[inline]
fn borrowed(storage: &Storage) -> Lent {
    Lent::Borrowed(storage.into())
}

fn owned(storage: &Storage) -> Lent {
    Lent::Owned(Box::new(storage.clone()))
}

macro_rules! arrays {
    ($($lend:ident, $writable:literal: $ty:ty;)*) => {$(
        impl<'a, 'b: 'a, T: Element, const N: usize> Argument<'a> for $ty {
            #[inline]
            unsafe fn lend(self, to: &mut Bound) {
                to.push_array::<T, N>($lend(self.storage()), $writable);
            }
        }
    )*};
}

arrays! {
    borrowed, false: &'b ArrayRef<T, N>;
    borrowed, false: &'b Array<T, N>;
    borrowed, false: &'b View<'_, T, N>;
    borrowed, false: &'b ViewMut<'_, T, N>;
    owned, false: View<'b, T, N>;
    owned, true: ViewMut<'b, T, N>;
    borrowed, true: &'b mut ArrayRef<T, N>;
    borrowed, true: &'b mut Array<T, N>;
    borrowed, true: &'b mut ViewMut<'_, T, N>;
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
    /// # Safety
    /// `bound` is not used after `'a`.
    unsafe fn collect(self, bound: &mut Bound);
}

impl<'a, 'b, A: ?Sized> Collect<'a> for &'b mut A
where
    &'b mut A: Argument<'a>,
{
    unsafe fn collect(self, bound: &mut Bound) {
        // SAFETY: the caller promises the same.
        unsafe { self.lend(bound) };
    }
}

/// Implements [`Collect`] for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<'a, $first: Argument<'a>, $($rest: Argument<'a>),*> Collect<'a> for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            unsafe fn collect(self, bound: &mut Bound) {
                let ($first, $($rest),*) = self;
                // SAFETY: the caller promises the same.
                unsafe {
                    $first.lend(bound);
                    $($rest.lend(bound);)*
                }
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
