//! Moving elements to, from and within devices.

use std::mem::MaybeUninit;

use wavelaunch_launcher::Concern;
use wavelaunch_launcher::profile::{Activity, Call};
use wavelaunch_macros::kernel;

use super::bits::Bits;
use super::{Array, ArrayRef, Scratch};
use crate::host::error::room;
use crate::{Element, Error, Item, Result};

#[kernel]
fn fill<T: Element, const N: usize>(item: Item<N>, value: T, to: &mut Array<T, N>) {
    to[item.index()] = value;
}

#[kernel]
fn copy<T: Element, const N: usize>(item: Item<N>, from: &Array<T, N>, to: &mut Array<T, N>) {
    to[item.index()] = from[item.index()];
}

/// Checks that a slice has as many elements as a shape.
pub(crate) fn check_len<const N: usize>(shape: [usize; N], len: usize) -> Result<()> {
    let needed = shape
        .iter()
        .fold(1u128, |all, side| all.saturating_mul(*side as u128));
    if needed == len as u128 {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "an array of shape {shape:?} has {needed} elements, but the slice has {len}"
    )))
}

impl<T: Element, const N: usize> ArrayRef<T, N> {
    /// Waits for earlier launches, and copies the elements to the host in row-major order. It
    /// reports the first fault among this thread's launches, or among those that the elements came from.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let data = self.fetch_vec()?;
        self.collect().map(|()| data)
    }

    /// As [`to_vec`](Self::to_vec), but it does not look for faults.
    #[track_caller]
    pub(super) fn fetch_vec(&self) -> Result<Vec<T>> {
        let (mut data, len) = (self.room_on_host()?, self.len());
        // SAFETY: the spare capacity is `len` elements or more.
        unsafe { self.download(data.as_mut_ptr())? };
        // SAFETY: each of them is now a copy of a valid element.
        unsafe { data.set_len(len) };
        Ok(data)
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length.
    #[track_caller]
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        check_len(self.shape(), data.len())?;
        // SAFETY: the slice has as many elements.
        unsafe { self.download(data.as_mut_ptr())? };
        self.collect()
    }

    /// Copies from a slice of the same length, in row-major order.
    #[track_caller]
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        check_len(self.shape(), data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        if !self.is_dense() {
            let dense = Array::from_slice(self.device(), self.shape(), data)?;
            return self.copy_from(&dense);
        }
        // SAFETY: any memory can be seen as bytes that may be uninitialised.
        let bytes = unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) };
        let (device, buffer) = (self.device(), &*self.storage.array.buffer);
        let _observed = (device.stream()).observe(Activity::Upload, size_of_val(data) as u64);
        // SAFETY: the span is this array's elements, which `&mut self` has to itself.
        unsafe { device.queue().write(buffer, self.byte_offset(), bytes) }
            .map_err(|error| device.failed(error))
    }

    /// Copies from an array of the same shape, which may be on another device. In that case it
    /// reports faults as a read of `other` does, and copies nothing if there is one.
    ///
    /// Two CUDA or HIP devices copy directly if they are on one GPU, or on GPUs that can reach each
    /// other. Any others go through the host.
    ///
    /// A direct copy is queued, after the earlier work of both devices and before their later work. It
    /// still waits for the source if a launch there may have faulted, since only then can it tell. The
    /// first copy between two GPUs turns on peer access between them, for their primary contexts and for
    /// Wavelaunch's own memory pools, until the process ends.
    #[track_caller]
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        if self.shape() != other.shape() {
            let (to, from) = (self.shape(), other.shape());
            return Err(Error::invalid(format!(
                "cannot copy an array of shape {from:?} to one of {to:?}"
            )));
        }
        let bytes = (self.len() * size_of::<T>()) as u64;
        if bytes == 0 {
            return Ok(());
        }
        if self.device() != other.device() {
            return match self.device().queue().reaches(other.device().queue()) {
                true => self.copy_across(other),
                false => self.copy_from_slice(&other.to_vec()?),
            };
        }
        if !(self.is_dense() && other.is_dense()) {
            let _call = Call::of_library("copy_from");
            return copy(other.bits(), self.bits_mut()).launch(..);
        }
        let (from, to) = (&*other.storage.array.buffer, &*self.storage.array.buffer);
        let arrays = [(&other.storage.array, false), (&self.storage.array, true)];
        (self.device().stream().note(arrays)).map_err(Error::launcher)?;
        let queue = self.device().queue();
        let _observed = self.device().stream().observe(Activity::Copy, bytes);
        // SAFETY: the spans are the two arrays' elements, which the borrows keep apart.
        let copied =
            unsafe { queue.copy(from, other.byte_offset(), to, self.byte_offset(), bytes) };
        copied.map_err(|error| self.device().failed(error))
    }

    /// Copies from an array of the same shape, on a device that this one reaches.
    #[track_caller]
    fn copy_across(&mut self, other: &Self) -> Result<()> {
        if !other.is_dense() {
            let mut dense = Scratch::new(other.device(), other.shape())?;
            dense.copy_from(other)?;
            return self.copy_across(&dense);
        }
        if !self.is_dense() {
            let mut dense = Scratch::new(self.device(), self.shape())?;
            dense.copy_across(other)?;
            return self.copy_from(&dense);
        }
        // Faults are not followed from one device to another, so the source's are reported now.
        other.collect()?;
        let (from, to) = (&*other.storage.array.buffer, &*self.storage.array.buffer);
        let (source, queue) = (other.device().queue(), self.device().queue());
        let bytes = (self.len() * size_of::<T>()) as u64;
        let _observed = self.device().stream().observe(Activity::Copy, bytes);
        // SAFETY: the spans are the two arrays' elements, each in a buffer of its queue.
        let copied = unsafe {
            queue.copy_across(
                source,
                from,
                other.byte_offset(),
                to,
                self.byte_offset(),
                bytes,
            )
        };
        copied.map_err(|error| self.device().failed(error))
    }

    /// Sets every element.
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let _call = Call::of_library("fill");
        fill(Bits(value), self.bits_mut()).launch(..)
    }

    /// An empty vector with room for the elements.
    pub(crate) fn room_on_host(&self) -> Result<Vec<T>> {
        room(self.len(), || format!("for a copy of {self:?}"))
    }

    fn byte_offset(&self) -> u64 {
        (self.storage.array.offset * size_of::<T>()) as u64
    }

    /// # Safety
    /// `to` is valid for writing `self.len()` elements.
    #[track_caller]
    unsafe fn download(&self, to: *mut T) -> Result<()> {
        let (device, size) = (self.device(), self.len() * size_of::<T>());
        if size == 0 {
            return device.wait();
        }
        if !self.is_dense() {
            let mut dense = Array::<T, N>::zeros(device, self.shape())?;
            dense.copy_from(self)?;
            // SAFETY: it has as many elements.
            return unsafe { dense.download(to) };
        }
        let _observed = device.stream().observe(Activity::Download, size as u64);
        // SAFETY: the caller lends that many bytes. What lands there is valid elements: kernels store
        // only valid scalars, and a race can tear only one of 8 bytes, which stays valid.
        let bytes = unsafe { std::slice::from_raw_parts_mut(to.cast::<MaybeUninit<u8>>(), size) };
        // SAFETY: the span is this array's elements, which nothing writes while it is borrowed.
        let read = unsafe {
            device
                .queue()
                .read(&*self.storage.array.buffer, self.byte_offset(), bytes)
        };
        read.map_err(|error| device.failed(error))
    }

    fn collect(&self) -> Result<()> {
        self.device().collect(self.concern())
    }

    /// Which faults a read of it reports.
    pub(super) fn concern(&self) -> Concern<'_> {
        match wavelaunch_cpu::is_in_pool() {
            true => Concern::ArrayInJob(&self.storage.array),
            false => Concern::Array(&self.storage.array),
        }
    }
}

/// Waits and reports faults as a read of `array` does, but copies nothing.
#[track_caller]
pub fn wait_for<T: Element, const N: usize>(array: &ArrayRef<T, N>) -> Result<()> {
    array.device().wait()?;
    array.collect()
}
