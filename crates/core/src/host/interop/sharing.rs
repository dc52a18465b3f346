//! What lending and borrowing have in common on every backend.

use wavelaunch_backend::{self as backend, Buffer};

use crate::host::array::{Storage, measure};
use crate::{ArrayRef, Device, Element, Error, Result};

pub(super) fn other_backend(device: &Device, wanted: &str) -> Error {
    Error::invalid(format!(
        "this needs a `{wanted}` device, but was given {device}; use `Device::open({wanted:?})`, \
         or the `device` function of this module"
    ))
}

/// A dense array in the memory that `borrow` gives, when told how many bytes are needed.
pub(super) fn borrowed<T: Element, const N: usize>(
    device: &Device,
    shape: [usize; N],
    borrow: impl FnOnce(u64) -> backend::Result<Box<dyn Buffer>>,
) -> Result<Storage> {
    let (strides, bytes) = measure::<T, N>(shape)?;
    let buffer = match bytes {
        // A bad index is clamped to the buffer's start, so there must be something there.
        0 => device.queue().allocate(8),
        _ => borrow(bytes),
    };
    let buffer = buffer.map_err(|error| {
        let element = std::any::type_name::<T>();
        Error::backend(error).about(format_args!("a view of {shape:?} `{element}`"))
    })?;
    Ok(Storage::dense(device, buffer, shape, strides))
}

/// An array's buffer, and the byte in it at which the elements start.
pub(super) fn lent<T, const N: usize>(array: &ArrayRef<T, N>) -> Result<(&dyn Buffer, u64)> {
    if !array.is_dense() {
        return Err(Error::invalid(format!(
            "cannot lend {array:?}: the view has gaps, or its axes are in another order; lend the \
             whole array, or a copy"
        )));
    }
    let array = &array.storage().array;
    Ok((&*array.buffer, (array.offset * size_of::<T>()) as u64))
}
