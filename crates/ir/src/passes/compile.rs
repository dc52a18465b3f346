//! Runs the passes in order.

use super::collectives::collectives;
use super::contract::contract;
use super::endless::{bound_loops, mark_loops};
use super::entry::entry;
use super::faults::faults;
use super::layout::layout;
use super::link::link;
use super::narrow::narrow;
use super::params::ParamTable;
use super::races::mark_once;
use super::variant::{Variant, check_variant};
use crate::analysis::shared::{Shape, shapes};
use crate::analysis::uniformity::Uniformity;
use crate::records::MAX_VALUES;
use crate::simplify::{Given, simplify, simplify_given};
use crate::transform::unroll::{mark_unrolled, max_registers};
use crate::{Error, Kernel, Op, Program, Stmt};

/// Far beyond every device, and small enough that sums of them cannot overflow.
const MAX_SHARED_BYTES: u64 = 1 << 30;

/// Makes one variant of a kernel, as it was lowered, into a program.
pub fn compile(kernel: &Kernel, variant: &Variant) -> Result<Program, Error> {
    let threads = check_variant(kernel, variant)?;
    check_sites(kernel)?;

    let mut body = simplify(mark_loops(kernel));
    if kernel.cooperates
        && let Some(error) = Uniformity::of(kernel, &body).error
    {
        return Err(error);
    }
    if !kernel.exact {
        body = contract(&body);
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

    let mut params = ParamTable::new(variant.wide);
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
    if let Some(threads) = threads.filter(|_| kernel.cooperates) {
        let scratch;
        (body, scratch) = collectives(&body, shared.len() as u32, threads, variant.subgroup);
        shared.extend(scratch);
    }
    body = layout(kernel, &body, &shapes, threads.unwrap_or(1), &mut params);
    body = simplify(narrow(&body));
    mark_unrolled(&mut body.block);
    let mut program = link(kernel, body, threads, &params, &shared);
    // A constant group size already tells the device's compiler how many registers it can spend.
    program.max_registers = max_registers(&program.body).filter(|_| threads.is_none());
    Ok(program)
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
