//! On a GPU, a sum of up to about a million values, whose cost is mostly that of its launches.
//!
//! Each 256 values in row-major order are added up by a group, and one group then adds their totals.
//! Where it can, the kernel's own launch does the first of those, which makes two launches in all.
//! Otherwise it stores its values first. The grouping, and so the bits, are the same either way.

use std::any::TypeId;

use wavelaunch_ir::analysis::{AccessPattern, Facts, Step};
use wavelaunch_launcher::Fixed;
use wavelaunch_lower::{Fold, Walk};

use super::job::{Job, Origin};
use super::lanes::{collect, launch_groups, plain};
use super::operators::{Combine, Sum};
use super::values_of;
use crate::host::array::Scratch;
use crate::{ArrayRef, Device, Element, Error, Result};

const MOST_ITEMS: usize = 256;
/// The totals that an item of the last group adds by itself.
const MOST_ROUNDS: usize = 16;

fn group_size(device: &Device) -> usize {
    1 << device.info().max_group_size.clamp(1, MOST_ITEMS).ilog2()
}

/// Whether `C` is the device's own addition. Users can implement `Sum` for their types as they like.
fn is_addition<A: 'static, C: 'static>() -> bool {
    let numbers = [
        TypeId::of::<f32>(),
        TypeId::of::<f64>(),
        TypeId::of::<i32>(),
        TypeId::of::<u32>(),
        TypeId::of::<i64>(),
        TypeId::of::<u64>(),
        TypeId::of::<isize>(),
        TypeId::of::<usize>(),
    ];
    TypeId::of::<C>() == TypeId::of::<Sum>() && numbers.contains(&TypeId::of::<A>())
}

/// Whether a reduction into `out` is such a sum. Only the operator, the shapes and the device decide.
pub(super) fn suits<T: Element, A: 'static, C: 'static, const N: usize>(
    job: &Job<'_, T, N>,
    out: &ArrayRef<A, N>,
) -> bool {
    let (len, size) = (job.shape().iter().product(), group_size(job.device()));
    is_addition::<A, C>() && out.len() == 1 && (2..=MOST_ROUNDS * size * size).contains(&len)
}

pub(super) fn sum<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    op: C,
    out: &mut ArrayRef<A, N>,
) -> Result<()> {
    let (device, mut out) = (job.device(), out.reshape_mut(1)?);
    let size = group_size(device);
    let groups = job.shape().iter().product::<usize>().div_ceil(size);
    if groups == 1 {
        return add_up_groups(job, op, &mut out);
    }
    let mut totals = Scratch::new(device, [groups])?;
    add_up_groups(job, op, &mut totals)?;
    let mut fold = Fold::default();
    fold.walks[0] = Walk::Interleaved;
    values_of(&totals).with_job(groups, |job| {
        launch_groups(job, (op, fold), ([size], size), &mut out)
    })
}

/// Runs the job, and gives each group's worth of its values an element of `totals`.
fn add_up_groups<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    op: C,
    totals: &mut ArrayRef<A>,
) -> Result<()> {
    let (shape, size) = (job.shape(), group_size(job.device()));
    let of_array = |values: &ArrayRef<T, N>, totals: &mut ArrayRef<A>| {
        let len = values.len();
        values_of(&values.reshape(len)?).with_job(len, |job| {
            launch_groups(job, (op, plain(job)), ([len], size), totals)
        })
    };
    if job.origin == Origin::Dense {
        return of_array(&job.array(), totals);
    }
    if can_share_its_launch(job)? {
        job.check_updates()?;
        let launched = launch_groups(job, (op, plain(job)), (shape, size), totals);
        // The kernel may need too many registers for such a group.
        if !launched.as_ref().is_err_and(Error::is_refusal) {
            return launched;
        }
    }
    let mut values = Scratch::new(job.device(), shape)?;
    collect(job, &mut values)?;
    of_array(&values, totals)
}

/// A launch in groups gets no transforms, so it is only for a kernel that would gain little by them.
fn can_share_its_launch<T: Element, const N: usize>(job: &Job<'_, T, N>) -> Result<bool> {
    let (shape, size) = (job.shape(), group_size(job.device()));
    // A group lies along the last axis, and must get the values that it would get from an array.
    let has_whole_rows =
        shape[N - 1].is_multiple_of(size) || shape[..N - 1].iter().all(|&n| n == 1);
    if !has_whole_rows || *job.request.fixed != Fixed::Nothing {
        return Ok(false);
    }
    let is_light = |facts: &Facts| {
        let is_strided = |access: &AccessPattern| access.steps[N - 1] == Step::Strided;
        let has_atomics = facts.atomic.contains(&true);
        !(facts.has_long_loop
            || has_atomics
            || facts.accesses.iter().any(is_strided)
            || facts.may_wait)
    };
    let planner = &job.instance.planner;
    (planner.with_facts(job.request.arrays, is_light)).map_err(Error::launcher)
}
