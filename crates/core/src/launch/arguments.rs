//! How a kernel's arguments are described, collected on the host, and handed to items on the CPU.
//!
//! All three walk a parameter's arrays and scalars in the same order.

use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;
use wavelaunch_launcher::ArrayArg;
use wavelaunch_lower::Param;

use crate::cpu::chunk::{Context, Reader};
use crate::cpu::fault::Name;
use crate::cpu::header::{Header, Mode};
use crate::host::array::Storage;
use crate::host::range::leading;
use crate::lang::value::Value;
use crate::{Array, ArrayRef, Device, Element, Error, Result};

/// One call's arguments, without their types. It allocates only for unusually many.
#[derive(Default)]
pub struct Arguments {
    arrays: SmallVec<[NonNull<ArrayArg>; 12]>,
    words: SmallVec<[u64; 20]>,
    /// The first array's device, and any other that an array is on.
    devices: [Option<NonNull<Device>>; 2],
    /// How many of the first arrays are a `None`, and wait for a device to lend its empty one.
    absent: usize,
    /// That one, once there is a `None`.
    empty: Option<Result<Arc<ArrayArg>>>,
}

// SAFETY: the pointers stand for shared references to `Sync` types.
unsafe impl Send for Arguments {}
// SAFETY: as for `Send`.
unsafe impl Sync for Arguments {}

impl Arguments {
    #[inline]
    fn push(&mut self, storage: &Storage) {
        if self.absent > 0 {
            self.fill_absent(&storage.device);
        }
        self.arrays.push(NonNull::from(&storage.array));
        // SAFETY: `Collect`'s callers keep every array borrowed for as long as `self` is used.
        let first = unsafe {
            self.devices[0]
                .get_or_insert(NonNull::from(&storage.device))
                .as_ref()
        };
        if *first != storage.device {
            self.devices[1] = Some(NonNull::from(&storage.device));
        }
    }

    /// Adds an empty array in place of a `None`.
    pub(super) fn push_absent(&mut self) {
        self.absent += 1;
        // SAFETY: the first array, which holds the device, is still borrowed.
        if let Some(device) = self.devices[0].map(|device| unsafe { device.as_ref() }) {
            self.fill_absent(device);
        }
    }

    /// Where every array is a `None`, takes the empty ones from this device.
    pub(super) fn lend_empties_of(&mut self, device: &Device) {
        if self.devices[0].is_none() && self.absent + self.arrays.len() > 0 {
            (self.absent, self.empty) = (self.absent + self.arrays.drain(..).len(), None);
            self.fill_absent(device);
        }
    }

    /// Whether it can run on any device.
    #[inline]
    pub(super) fn has_no_device(&self) -> bool {
        self.devices[0].is_none() && self.absent == 0
    }

    /// Whether it has no array, or only `None`s.
    pub(super) fn names_no_device(&self) -> bool {
        self.devices[0].is_none()
    }

    fn fill_absent(&mut self, device: &Device) {
        if let Ok(empty) = self.empty.get_or_insert_with(|| device.empty_array()) {
            let empties =
                std::iter::repeat_n(NonNull::from(&**empty), std::mem::take(&mut self.absent));
            self.arrays.extend(empties);
        }
    }

    #[inline]
    pub(crate) fn arrays(&self) -> &[&ArrayArg] {
        // SAFETY: a `NonNull` has a reference's layout, and the arrays are still borrowed.
        unsafe { std::slice::from_raw_parts(self.arrays.as_ptr().cast(), self.arrays.len()) }
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// The one device that the arrays are on.
    #[inline]
    pub(crate) fn device(&self) -> Result<&Device> {
        if let Some(Err(error)) = &self.empty {
            return Err(error.clone());
        }
        // SAFETY: the arrays, which hold the devices, are still borrowed.
        let follow = |device: NonNull<Device>| unsafe { device.as_ref() };
        match self.devices.map(|device| device.map(follow)) {
            [Some(device), None] => Ok(device),
            [Some(first), Some(second)] => Err(two_devices(first, second)),
            _ => Err(Error::invalid(
                "it has no array, so nothing says which device to run it on; add `.on(&device)`",
            )),
        }
    }
}

#[cold]
fn two_devices(first: &Device, second: &Device) -> Error {
    Error::invalid(if first.info().id == second.info().id {
        format!(
            "its arrays are on two devices, which are separate openings of {first}; open it once \
             and clone that `Device`"
        )
    } else {
        format!("its arrays are on two devices, {first} and {second}; move one with `copy_from`")
    })
}

/// Something that the host passes to a kernel.
///
/// # Safety
/// It adds exactly the arrays and scalars that the matching [`Arg`] describes.
#[diagnostic::on_unimplemented(message = "a kernel cannot take a `{Self}`")]
pub unsafe trait Collect {
    /// # Safety
    /// Each array must stay borrowed, mutably if the kernel may write it, while `arguments` is used.
    unsafe fn collect(&self, arguments: &mut Arguments);
}

/// The type of a kernel's parameter, or of what it refers to.
///
/// # Safety
/// Its methods agree on the arrays and scalars, and it gives `&mut` access to an array only where
/// it describes that one as writable.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    note = "pass numbers, `&Array` or `&mut Array`, or a type with `#[derive(Element)]` or `#[derive(Arg)]`"
)]
pub unsafe trait Arg: Collect + Sized {
    /// What the host passes a reference to.
    type Host: ?Sized + Collect;
    /// What is read from the arguments once for many items.
    type Raw: Copy;
    /// Room for what one item's references point to.
    type Held;

    fn param(writable: bool) -> Param;

    fn raw(reader: &mut Reader<'_>) -> Self::Raw;

    /// One item's own copy.
    ///
    /// # Safety
    /// `held` is valid for writes, and it and the arrays outlive the result.
    unsafe fn build(raw: Self::Raw, held: *mut Self::Held, context: Context) -> Self;
}

/// An [`Arg`] that owns no array, so that it can be passed by value.
///
/// # Safety
/// `Lent` is the same type, with every lifetime in it replaced.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}` by value",
    note = "pass arrays, and what owns them, with `&` or `&mut`; on a plain struct, use `#[derive(Clone, Copy, Element)]`"
)]
pub unsafe trait ByValue: Arg {
    type Lent<'lent>: Collect;
}

/// An [`Arg`] that a kernel may take by `&mut`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot change a `{Self}`",
    note = "only arrays are shared between items; to get one value out, write it to an array of one element"
)]
pub trait Writable: Arg {}

/// Checks that a type that is spelled `Array` is ours, with the arguments that it seems to have.
/// It is named for the error.
#[inline(always)]
pub fn rename_your_own_array_type<A: Arg<Host = Host>, Host: ?Sized>() {}

/// Likewise for a type that is spelled as a number, and so is taken to hold no array.
#[inline(always)]
pub fn rename_your_own_number_type<T: Value>() {}

/// `T`, unless the constant `CHECKED` failed to compile. rustc then takes the type as an error that it has
/// reported, and says no more about it.
pub type Fitted<T, const CHECKED: usize> = <T as Fit<CHECKED>>::Same;

pub trait Fit<const CHECKED: usize> {
    type Same: ?Sized;
}

impl<T: ?Sized> Fit<0> for T {
    type Same = T;
}

pub fn shared_param<A: Arg>() -> Param {
    Param::Reference(Box::new(A::param(false)))
}

pub fn mutable_param<A: Writable>(writable: bool) -> Param {
    Param::Reference(Box::new(A::param(writable)))
}

/// Room for the target of a reference.
pub struct Pointee<A: Arg> {
    value: A,
    held: A::Held,
}

impl<A: Arg> Pointee<A> {
    /// # Safety
    /// As for [`Arg::build`].
    #[inline(always)]
    pub unsafe fn build<'a>(raw: A::Raw, room: *mut Self, context: Context) -> &'a mut A {
        // SAFETY: `room` is valid for writes, and `value` is written before it is borrowed.
        unsafe {
            (&raw mut (*room).value).write(A::build(raw, &raw mut (*room).held, context));
            &mut (*room).value
        }
    }
}

// SAFETY: a value writes the scalars that it describes.
unsafe impl<T: Value> Collect for T {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        self.write(&mut |word| arguments.words.push(word));
    }
}

// SAFETY: a value reads the scalars that it writes, and has no array.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value> Arg for T {
    type Host = T;
    type Raw = T;
    type Held = ();

    fn param(_: bool) -> Param {
        Param::Value(T::describe())
    }

    #[inline(always)]
    fn raw(reader: &mut Reader<'_>) -> T {
        T::read(&mut reader.words)
    }

    #[inline(always)]
    unsafe fn build(raw: T, _: *mut (), _: Context) -> T {
        raw
    }
}

// SAFETY: a value is `'static`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value> ByValue for T {
    type Lent<'lent> = T;
}

// SAFETY: it is one array.
unsafe impl<T, const N: usize> Collect for ArrayRef<T, N> {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        arguments.push(self.storage());
    }
}

// SAFETY: it is one array.
unsafe impl<T, const N: usize> Collect for Array<T, N> {
    #[inline]
    unsafe fn collect(&self, arguments: &mut Arguments) {
        arguments.push(self.storage());
    }
}

// SAFETY: it is one array throughout. Behind a shared borrow the context is read-only, and the item
// gets no `&mut` to it.
unsafe impl<T: Element, const N: usize> Arg for Array<T, N> {
    type Host = ArrayRef<T, N>;
    type Raw = Header<N>;
    type Held = ();

    fn param(writable: bool) -> Param {
        Param::Array {
            element: T::describe(),
            rank: N,
            writable,
        }
    }

    #[inline(always)]
    fn raw(reader: &mut Reader<'_>) -> Header<N> {
        let (index, array) = reader
            .arrays
            .next()
            .expect("there is an array for each parameter");
        let start = array
            .buffer
            .host_pointer()
            .expect("the CPU's arrays are in the host's memory");
        Header {
            first: start.cast::<T>().wrapping_add(array.offset).cast(),
            shape: leading(&array.shape),
            strides: leading(&array.strides),
            step: array.strides[N - 1],
            own: [usize::MAX; N],
            mode: Mode::ReadOnly,
            name: Name::Param(index),
        }
    }

    #[inline(always)]
    unsafe fn build(raw: Header<N>, _: *mut (), context: Context) -> Self {
        // With another rank, the items' indices would not name distinct elements.
        let own = if context.rank == N {
            leading(&context.own)
        } else {
            raw.own
        };
        // SAFETY: the launch borrows the array as the context says, and the caller keeps it alive.
        unsafe {
            Self::in_kernel(Header {
                step: if context.contiguous { 1 } else { raw.step },
                own,
                mode: context.mode,
                ..raw
            })
        }
    }
}

impl<T: Element, const N: usize> Writable for Array<T, N> {}
