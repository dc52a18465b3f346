//! Runs a launch on the CPU. This file cuts it into chunks, which the runner hands to its threads.

pub mod chunk;
pub mod fault;
pub mod groups;
pub mod header;
pub mod items;
pub mod sweep;

use std::cell::Cell;
use std::sync::OnceLock;

use wavelaunch_backend::{NativeJob, NativeRunner};
use wavelaunch_ir::{Location, MAX_RANK};
use wavelaunch_launcher::{Arrangement, Fault, Request, Span, Stream};

use crate::launch::instance::Instance;
use crate::{Error, Result};
use chunk::{Chunk, Grid};

/// # Safety
/// The request holds the instance's own arguments, which are borrowed as it describes them.
pub(crate) unsafe fn launch(
    runner: &dyn NativeRunner,
    instance: &Instance,
    stream: &Stream,
    request: &Request<'_>,
) -> Result<()> {
    let kernel = &instance.kernel;
    request.span.check(kernel.rank).map_err(Error::launcher)?;
    let group = match kernel.sees_group || request.fixed.group().is_some() {
        true => instance
            .planner
            .native_group(request)
            .map_err(Error::launcher)?,
        false => [1; MAX_RANK],
    };
    let too_many = || Error::invalid("the range has more items than a `usize` can count");
    let mut grid = Grid {
        request,
        tuned: &instance.tuned,
        facts: instance.planner.facts(),
        contiguous: Arrangement::is_usual_in(kernel, request.arrays),
        start: [0; MAX_RANK],
        extents: [0; MAX_RANK],
        group,
        counts: [1; MAX_RANK],
    };
    for axis in 0..kernel.rank {
        (grid.start[axis], grid.extents[axis]) = match request.span {
            Span::Items { start, end } => (start[axis], end[axis] - start[axis]),
            Span::Groups(count) => (
                0,
                count[axis].checked_mul(group[axis]).ok_or_else(too_many)?,
            ),
        };
        grid.counts[axis] = if kernel.sees_group {
            grid.extents[axis].div_ceil(group[axis])
        } else {
            grid.extents[axis]
        };
    }
    if grid.counts.contains(&0) {
        return Ok(());
    }
    let units = grid
        .counts
        .iter()
        .try_fold(1usize, |all, count| all.checked_mul(*count))
        .ok_or_else(too_many)?;

    (instance.planner.check_updates(request, group)).map_err(Error::launcher)?;
    let first_fault = OnceLock::new();
    let run = |units| {
        let chunk = Chunk {
            grid: &grid,
            units,
            faulted: Cell::default(),
        };
        // SAFETY: the caller's promise; and the runner gives each unit to one chunk.
        let Some(raised) = fault::catch(|| unsafe { (instance.run)(&chunk) }) else {
            return true;
        };
        first_fault.get_or_init(|| Fault {
            kernel: kernel.name.clone(),
            location: Location {
                file: raised.location.file(),
                line: raised.location.line(),
            },
            item: chunk.faulted.get()[..kernel.rank].to_vec(),
            message: raised.cause.text(|index| &kernel.arrays[index].name),
        });
        false
    };
    runner.run(&NativeJob {
        units,
        cost: &instance.cost,
        run: &run,
    });
    match first_fault.into_inner() {
        Some(fault) => stream.note_fault(fault, kernel, request.arrays),
        None => stream.note_launch(kernel, request.arrays),
    }
    .map_err(Error::launcher)
}
