//! Reading an array without waiting for it.

use std::fmt;

use wavelaunch_backend::Process;
use wavelaunch_launcher::LaterRead;
use wavelaunch_launcher::profile::Activity;

use super::{ArrayRef, Scratch};
use crate::{Device, Element, Error, Result};

/// Elements on their way to the host, from [`to_vec_later`](ArrayRef::to_vec_later).
///
/// It borrows nothing, and can be sent to another thread. Dropping it gives up the copy.
#[must_use = "the elements are given only by `wait`"]
pub struct Pending<T> {
    read: LaterRead<T>,
    /// After `read`, which must be dropped first.
    device: Device,
}

impl<T: Element, const N: usize> ArrayRef<T, N> {
    /// As [`to_vec`](Self::to_vec), but it does not wait. The result holds the elements as they are
    /// after the launches so far, whatever is done to the array next, and they travel to the host
    /// while later launches run.
    ///
    /// A GPU keeps a copy of the elements until they have arrived. If it has no room for one, this
    /// waits as `to_vec` does.
    ///
    /// The `Vec` is allocated at once. From 1 MiB up, a thread of the library's fills it.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// let mut x = Array::full(&Device::best()?, 3, 1)?;
    /// let before = x.to_vec_later()?;
    /// x.fill(2)?;
    /// assert_eq!(before.wait()?, [1, 1, 1]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    #[track_caller]
    pub fn to_vec_later(&self) -> Result<Pending<T>> {
        let device = self.device();
        if !self.is_dense() {
            let mut dense = Scratch::new(device, self.shape())?;
            dense.copy_from(self)?;
            return dense.to_vec_later();
        }
        let (stream, room) = (device.stream(), self.room_on_host()?);
        // Only the snapshot takes the queue's time.
        let _observed = stream.observe(Activity::Copy, (self.len() * size_of::<T>()) as u64);
        // SAFETY: the array is dense, and nothing writes it while it is borrowed. Its elements are
        // valid, as for any other read.
        let read = unsafe { stream.read_later(&self.storage.array, room, self.len()) };
        let read = read.map_err(|error| Error::launcher(error).about(device))?;
        let device = device.clone();
        Ok(Pending { read, device })
    }
}

impl<T: Element> Pending<T> {
    /// Whether the elements have arrived, or an error has. It never waits.
    pub fn is_ready(&self) -> bool {
        self.read.is_ready()
    }

    /// Waits for the elements, and gives them in row-major order. It does not wait for launches that
    /// came after `to_vec_later`, unless there has been a fault.
    ///
    /// If a fault had spoiled the elements, that is the error, even if a `sync` has since reported it.
    /// As in any read, that error also stands for faults in launches that used what it had spoiled. Other
    /// faults, and what kernels have printed, are left for the next `sync` or read.
    pub fn wait(self) -> Result<Vec<T>> {
        let device = &self.device;
        if device.stream().is_inherited() {
            return Err(device.failed(Process::inherited_driver()));
        }
        (self.read.wait()).map_err(|error| Error::launcher(error).about(device))
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(f, "Pending<{element}> from {}", self.device)
    }
}
