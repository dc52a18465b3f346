//! The devices, queues and buffers of wgpu 31.
//!
//! Launches are held back and submitted in batches. Call [`Device::flush`] before you submit work
//! that must come after them. What you have already submitted comes before later launches. A fault
//! still comes only from [`Device::sync`] or a read.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Hardware, lock};
use wavelaunch_wgpu::wgpu;

use super::sharing::{borrowed, lent, other_backend};
use crate::host::array::Storage;
use crate::{ArrayRef, Device, Element, Error, IntoShape, Result, View, ViewMut};

type Adopted = (wgpu::Device, wgpu::Queue, Arc<dyn Hardware>);

/// Kernels are cached by the address of their hardware, so these are never dropped.
static ADOPTED: Mutex<Vec<Adopted>> = Mutex::new(Vec::new());

/// A device that runs its work on your own wgpu device and its queue.
///
/// Kernels have the features and limits that you asked wgpu for. Without `TIMESTAMP_QUERY`, launches
/// are not refined and [`Device::time`] goes by the host's clock. The wgpu device, and the kernels
/// compiled for it, are kept until the process ends.
///
/// A device that allows no compute shaders is refused. Dropping the [`Device`] and all its views
/// submits the launches that it still holds, and waits for them.
pub fn device(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Device> {
    let failed = |error| Error::backend(error).about("cannot use this wgpu device");
    let mut adopted = lock(&ADOPTED);
    let known = adopted
        .iter()
        .find(|known| (&known.0, &known.1) == (device, queue));
    let hardware = match known {
        Some((_, _, hardware)) => hardware.clone(),
        None => {
            let hardware = wavelaunch_wgpu::adopt(device, queue).map_err(failed)?;
            adopted.push((device.clone(), queue.clone(), hardware.clone()));
            hardware
        }
    };
    let queue = hardware.open().map_err(failed)?;
    Ok(Device::with_queue(&hardware, 0, queue))
}

/// The buffer that holds an array, and the byte at which its elements start. It is an error for a
/// view with gaps, or with its axes in another order. This flushes the device, so what you submit next
/// sees all earlier launches.
///
/// The buffer's usage is `STORAGE | COPY_SRC | COPY_DST`.
///
/// # Safety
/// Write to the buffer only where you could borrow its elements mutably, and only valid elements.
pub unsafe fn buffer<T, const N: usize>(array: &ArrayRef<T, N>) -> Result<(&wgpu::Buffer, u64)> {
    let (buffer, offset) = lent(array)?;
    let raw = wavelaunch_wgpu::raw_buffer(buffer);
    let raw = raw.ok_or_else(|| other_backend(array.device(), "wgpu"))?;
    array.device().flush().map(|()| (raw, offset))
}

/// The start of a buffer, as a row-major array. Slice the view to reach a later part.
///
/// It is an error unless the buffer is large enough, is a whole number of 4-byte words, and has the
/// usage `STORAGE`. Copying from and to the view needs `COPY_SRC` and `COPY_DST`.
///
/// # Safety
/// The buffer is of the wgpu device that `device` was made from. It holds valid elements, and no
/// other view writes them while this one lives.
pub unsafe fn view<'a, T: Element, const N: usize>(
    device: &Device,
    buffer: &'a wgpu::Buffer,
    shape: impl IntoShape<N>,
) -> Result<View<'a, T, N>> {
    storage::<T, N>(device, buffer, shape.extents()).map(View::of)
}

/// As [`view`], for writing.
///
/// # Safety
/// As for [`view`], and no other view reads the elements either.
pub unsafe fn view_mut<'a, T: Element, const N: usize>(
    device: &Device,
    buffer: &'a wgpu::Buffer,
    shape: impl IntoShape<N>,
) -> Result<ViewMut<'a, T, N>> {
    storage::<T, N>(device, buffer, shape.extents()).map(ViewMut::of)
}

fn storage<T: Element, const N: usize>(
    device: &Device,
    buffer: &wgpu::Buffer,
    shape: [usize; N],
) -> Result<Storage> {
    if device.info().backend != "wgpu" {
        return Err(other_backend(device, "wgpu"));
    }
    borrowed::<T, N>(device, shape, |bytes| {
        wavelaunch_wgpu::borrow(device.queue(), buffer, bytes)
    })
}
