//! Arrays that the library needs for a moment.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use wavelaunch_launcher::ArrayArg;

use super::{Array, ArrayRef, Storage, measure};
use crate::host::range::padded;
use crate::host::spares::Purpose;
use crate::{Device, Element, Error, Result};

/// A dense array of valid but unknown elements, whose memory goes back to the device's spares.
pub(crate) struct Scratch<T, const N: usize> {
    storage: Storage,
    /// `None` if it is too large to keep.
    purpose: Option<Purpose>,
    elements: PhantomData<T>,
}

impl<T: Element, const N: usize> Scratch<T, N> {
    pub fn new(device: &Device, shape: [usize; N]) -> Result<Self> {
        let (strides, bytes) = measure::<T, N>(shape)?;
        let purpose = Some(Purpose::of::<T>(bytes)).filter(Purpose::is_worth_keeping);
        let storage = match purpose.and_then(|purpose| device.spares().take(purpose)) {
            Some(buffer) => {
                let array = ArrayArg::dense(buffer, padded(shape), padded(strides));
                device
                    .stream()
                    .note_reuse(&array)
                    .map_err(Error::launcher)?;
                let device = device.clone();
                Storage { array, device }
            }
            None => {
                let allocate =
                    |least| (device.queue()).allocate(purpose.map_or(least, |it| it.bytes));
                Array::<T, N>::zeros_in(device, shape, allocate)?
                    .storage()
                    .clone()
            }
        };
        Ok(Self {
            storage,
            purpose,
            elements: PhantomData,
        })
    }
}

impl<T, const N: usize> Drop for Scratch<T, N> {
    fn drop(&mut self) {
        if let Some(purpose) = self.purpose {
            let Storage { array, device } = &self.storage;
            device.spares().keep(purpose, array.buffer.clone());
        }
    }
}

impl<T, const N: usize> Deref for Scratch<T, N> {
    type Target = ArrayRef<T, N>;

    fn deref(&self) -> &ArrayRef<T, N> {
        ArrayRef::new(&self.storage)
    }
}

impl<T, const N: usize> DerefMut for Scratch<T, N> {
    fn deref_mut(&mut self) -> &mut ArrayRef<T, N> {
        ArrayRef::new_mut(&mut self.storage)
    }
}
