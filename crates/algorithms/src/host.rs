//! The CPU's arrays as slices, and work on them that is cut into parts for its threads.

use std::sync::Mutex;

use wavelaunch_core::__private::{invalid, raw, share};
use wavelaunch_core::{ArrayRef, Device, DeviceKind, Element, Error, Result};

/// With fewer elements, a part is over before another thread has woken.
const LEAST_PART: usize = 1 << 15;
/// Several, so that a thread which is held up delays the rest little.
const PARTS_PER_CORE: usize = 4;

pub(crate) fn is_host(device: &Device) -> bool {
    device.info().kind == DeviceKind::Cpu
}

fn out_of_reach<T>(x: &ArrayRef<T>) -> Error {
    invalid(format!("the host cannot reach the elements of {x:?}"))
}

/// The elements of an array on the CPU that has no gaps.
pub(crate) fn elements<T: Element>(x: &ArrayRef<T>) -> Result<&[T]> {
    raw::host_elements(x).ok_or_else(|| out_of_reach(x))
}

/// Has `work` change the elements of an array on the CPU: in place, or in a copy if they have gaps.
pub(crate) fn change<T: Element>(
    x: &mut ArrayRef<T>,
    work: impl FnOnce(&mut [T]) -> Result<()>,
) -> Result<()> {
    if let Some(elements) = raw::host_elements_mut(x) {
        return work(elements);
    }
    let mut dense = x.try_clone()?;
    work(raw::host_elements_mut(&mut dense).ok_or_else(|| out_of_reach(x))?)?;
    x.copy_from(&dense)
}

/// The elements in each part of `len`.
pub(crate) fn part_len(device: &Device, len: usize) -> usize {
    len.div_ceil(PARTS_PER_CORE * device.info().multiprocessors)
        .max(LEAST_PART)
}

/// Runs `work` on each of the parts, on the threads that are free.
pub(crate) fn in_parallel<P: Send>(parts: impl Iterator<Item = P>, work: impl Fn(P) + Sync) {
    let parts: Vec<_> = parts.map(|part| Mutex::new(Some(part))).collect();
    share(parts.len(), &|number| {
        let part = parts[number].lock().ok().and_then(|mut part| part.take());
        part.map(&work).is_some()
    });
}

/// Takes the first `len` elements off `rest`.
pub(crate) fn cut<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    let (front, back) = std::mem::take(rest).split_at_mut(len);
    *rest = back;
    front
}
