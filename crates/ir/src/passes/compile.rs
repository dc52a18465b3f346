//! Runs the passes in order.

use super::collectives::collectives;
use super::endless::{bound_loops, mark_loops};
use super::entry::entry;
use super::faults::faults;
use super::fuse::fuse;
use super::layout::layout;
use super::link::link;
use super::params::Params;
use super::races::mark_once;
use super::shrink::shrink;
use super::{Given, simplify, simplify_given};
use crate::analysis::shared::{Shape, shapes};
use crate::analysis::uniformity::Uniformity;
use crate::analysis::{SiteSet, is_mergeable};
use crate::records::MAX_VALUES;
use crate::{Error, Kernel, Op, Program, Schedule, Stmt};

/// Far beyond every device, and small enough that sums of them cannot overflow.
const MAX_THREADS: usize = 1 << 20;
const MAX_SHARED_BYTES: u64 = 1 << 30;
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
    /// of groups along a hardware dimension, and element's place in its buffer must be below 2^31.
    pub wide: bool,
    /// The subgroup's size, if collectives may shuffle.
    pub subgroup: Option<u32>,
}

/// Makes one variant of a kernel, as it was lowered, into a program.
pub fn compile(kernel: &Kernel, variant: &Variant) -> Result<Program, Error> {
    let threads = check_variant(kernel, variant)?;
    check_sites(kernel)?;

    let mut body = simplify(mark_loops(kernel));
    if kernel.grouped
        && let Some(error) = Uniformity::of(kernel, &body).error
    {
        return Err(error);
    }
    if !kernel.exact {
        body = fuse(&body);
    }
    let group = (variant.constant_group).then(|| &variant.schedule.group[..kernel.rank]);
    body = simplify_given(
        body,
        Given {
            group,
            proved: Some(&variant.proved),
            arrays: &kernel.arrays,
        },
    );
    body = bound_loops(kernel, body);
    let shapes = shapes(kernel, &body)?;
    check_shapes(kernel, &shapes)?;
    mark_once(kernel, &mut body);

    let mut params = Params::new(variant.wide);
    body = entry(kernel, variant, &body, &mut params);
    body = simplify_given(
        body,
        Given {
            arrays: &kernel.arrays,
            ..Given::default()
        },
    );
    body = faults(kernel, body, &mut params);
    let mut shared: Vec<_> = shapes.iter().map(|shape| shape.bytes).collect();
    if let Some(threads) = threads.filter(|_| kernel.grouped) {
        let scratch;
        (body, scratch) = collectives(&body, shared.len() as u32, threads, variant.subgroup);
        shared.extend(scratch);
    }
    body = layout(kernel, &body, &shapes, threads.unwrap_or(1), &mut params);
    Ok(link(
        kernel,
        simplify(shrink(&body)),
        threads,
        &params,
        &shared,
    ))
}

/// Gives the threads in a group, if that is a constant.
fn check_variant(kernel: &Kernel, variant: &Variant) -> Result<Option<u32>, Error> {
    let (rank, schedule) = (kernel.rank, &variant.schedule);
    let (order, items) = (&schedule.order[..rank], schedule.items_per_thread());
    let threads = variant.constant_group.then(|| schedule.threads());
    let message = if !(0..rank).all(|axis| order.contains(&axis)) {
        format!("{order:?} is not an order of the range's {rank} axes")
    } else if let Some(threads) = threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
        format!(
            "no device can run a group of {threads} items; leave out `.group_size(..)` to have one chosen"
        )
    } else if !(1..=MAX_ITEMS).contains(&items) {
        format!("a thread can run from 1 to {MAX_ITEMS} items, not {items}")
    } else if items > 1 && !is_mergeable(kernel) {
        format!("this kernel needs a thread for each item, so one cannot run {items}")
    } else if kernel.grouped && (threads.is_none() || !order.iter().rev().is_sorted()) {
        "a group kernel needs a constant group size, and its last axis fastest".to_owned()
    } else {
        return Ok(threads.map(|threads| threads as u32));
    };
    Err(Error {
        location: None,
        message,
    })
}

fn check_sites(kernel: &Kernel) -> Result<(), Error> {
    let mut result = Ok(());
    kernel.body.walk(|stmt| {
        if let Stmt::Print { site, values } | Stmt::Let(_, Op::Check { site, details: values, .. }) = stmt
            && values.len() > MAX_VALUES
        {
            let message = format!(
                "this message shows {} numbers, and a kernel can report {MAX_VALUES} at once; show fewer",
                values.len()
            );
            result = Err(Error::at(kernel.sites[site.0 as usize].location, message));
        }
    });
    result
}

fn check_shapes(kernel: &Kernel, shapes: &[Shape]) -> Result<(), Error> {
    match kernel
        .shared
        .iter()
        .zip(shapes)
        .find(|(_, shape)| shape.bytes > MAX_SHARED_BYTES)
    {
        Some((array, shape)) => Err(Error::at(
            array.location,
            format!(
                "the shared array `{}`, of shape {:?}, takes {} bytes, which is more than any device has; make it smaller",
                array.name, shape.extents, shape.bytes
            ),
        )),
        None => Ok(()),
    }
}
