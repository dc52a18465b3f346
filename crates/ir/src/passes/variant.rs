//! What a kernel is compiled for, and whether it can be.

use crate::analysis::{WidestSubgroup, can_coarsen};
use crate::{Error, Kernel, Known, Schedule, SiteSet};

/// Far beyond every device, and small enough that sums of them cannot overflow.
const MAX_THREADS: usize = 1 << 20;
/// The body is written once for each of a thread's items.
const MAX_ITEMS: usize = 1 << 10;

/// All that sets one program of a kernel apart from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// How items are laid over threads.
    pub schedule: Schedule,
    /// Whether the group's sides are constants, as a group kernel needs. Its threads then lie along
    /// dimension 0. Otherwise the sides come from the hardware's three dimensions, any further axes
    /// have side 1, and the schedule's are not read.
    pub constant_group: bool,
    /// The checks to drop. The program may only run in launches for which they were proved.
    pub proved: SiteSet,
    /// Whether sizes are passed in 64 bits. If not, every start, padded end, shape, stride, count
    /// of groups along a hardware dimension, and element's index in its buffer must be below 2^31.
    pub wide: bool,
    /// The subgroup's size, if collectives may shuffle.
    pub subgroup: Option<u32>,
    /// What holds of the launch's arrays and arguments.
    pub known: Known,
    /// The shared memory that transforms may take. They leave alone what does not fit.
    pub shared_bytes: u32,
}

/// Gives the threads in a group, if that is a constant.
pub(super) fn check_variant(kernel: &Kernel, variant: &Variant) -> Result<Option<u32>, Error> {
    let (rank, schedule) = (kernel.rank, &variant.schedule);
    let (order, items) = (&schedule.order[..rank], schedule.items_per_thread());
    let threads = variant.constant_group.then(|| schedule.threads());
    let spare = [&schedule.group[rank..], &schedule.items[rank..]];
    let is_plain = !(schedule.specialise || schedule.cooperates());
    let message = if !(0..rank).all(|axis| order.contains(&axis)) {
        format!("{order:?} is not an order of the range's {rank} axes")
    } else if spare.concat().iter().any(|count| *count != 1) {
        format!("a schedule's group and items must be 1 past the range's {rank} axes")
    } else if let Some(threads) = threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
        format!(
            "no device can run a group of {threads} items; leave out `.group_size(..)` to have one chosen"
        )
    } else if !(1..=MAX_ITEMS).contains(&items) {
        format!("a thread can run from 1 to {MAX_ITEMS} items, not {items}")
    } else if items > 1 && !can_coarsen(kernel) {
        format!("this kernel needs a thread for each item, so one cannot run {items}")
    } else if let Some(flaw) = schedule.flaw(is_plain || can_coarsen(kernel)) {
        flaw.to_owned()
    } else if ((kernel.cooperates || schedule.cooperates()) && threads.is_none())
        || (kernel.sees_group && !order.iter().rev().is_sorted())
    {
        "a group kernel needs a constant group size, and its last axis fastest".to_owned()
    } else {
        if let Some(subgroup) = kernel
            .sees_group
            .then(|| WidestSubgroup::of(kernel))
            .flatten()
        {
            subgroup.check(schedule.threads())?;
        }
        return Ok(threads.map(|threads| threads as u32));
    };
    Err(Error::new(message))
}
