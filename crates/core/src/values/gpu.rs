//! On a GPU, the first pass is a kernel like any other, and the launcher schedules it.

use std::any::TypeId;

use smallvec::SmallVec;
use wavelaunch_ir::analysis::{AccessPattern, Facts, Step};
use wavelaunch_ir::{MAX_RANK, SiteKind};
use wavelaunch_launcher::{Request, Span};
use wavelaunch_lower::{Fold, Operator, Type, Walk};

use super::deal::Deal;
use super::job::{Job, Origin};
use super::operators::Combine;
use super::{tiles, values_of};
use crate::host::array::{Scratch, Storage};
use crate::lang::describe::{instance, never};
use crate::launch::instance::{Lanes, Totals};
use crate::{ArrayRef, Element, Error, Result, View};

/// Up to this end, an index still fits in 32 bits when it is a round too far.
const NARROW_END: usize = (1 << 31) - 1;
/// See [`reads_own_rows`].
const ROW_OVER_VALUE: usize = 8;

/// Describes values that are stored as they are.
pub(super) fn stored<T: Element>() -> (Type, Option<Operator>) {
    (T::describe(), None)
}

fn combined<A: Element, C: Combine<A>>() -> (Type, Option<Operator>) {
    let operator = Operator {
        fields: C::describe(),
        identity: instance(|| never::<&C>().device_identity().1),
        combine: instance(|| never::<&C>().device_combine(never(), never()).1),
    };
    (A::describe(), Some(operator))
}

/// One item a lane.
pub(super) fn plain<T, const N: usize>(job: &Job<'_, T, N>) -> Fold {
    Fold {
        is_offset: job.start != [0; MAX_RANK],
        ..Fold::default()
    }
}

/// `out` has the range's shape.
pub(super) fn collect<T: Element, const N: usize>(
    job: &Job<'_, T, N>,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    launch(job, (stored::<T>, plain(job)), &[], out)
}

pub(super) fn fold<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    op: C,
    out: &mut ArrayRef<A, N>,
) -> Result<()> {
    let (device, shape, goal) = (job.device(), job.shape(), out.shape());
    let deal = Deal::of(shape, goal, C::COMMUTES, device.info().multiprocessors);
    let is_stored = job.origin == Origin::Dense && TypeId::of::<T>() == TypeId::of::<A>();
    if deal.is_plain() && is_stored && shape != goal {
        let (array, device) = (job.request.arrays[0].clone(), device.clone());
        return tiles::reduce(&View::of(Storage { array, device }), op, out);
    }

    let mut fold = plain(job);
    if !deal.is_plain() {
        // A lane's loop hides from the launcher which items update which elements.
        (job.instance
            .planner
            .check_updates(&job.request, [1; MAX_RANK]))
        .map_err(Error::launcher)?;
        let alone = job.instance.lanes(device.hardware(), stored::<T>, fold)?;
        // Items that wait for each other need a lane each, and the others only gain by it.
        let may_wait = job.instance.planner.facts().may_wait;
        if may_wait || reads_own_rows(job, &alone)? {
            match Scratch::new(device, shape) {
                Ok(mut all) => {
                    collect(job, &mut all)?;
                    return values_of(&all).with_job(shape, |job| self::fold(job, op, out));
                }
                Err(error) if may_wait => return Err(error),
                Err(_) => {}
            }
        }
        let mut sites = job.instance.kernel.sites.iter();
        fold.has_open_loops = sites.any(|site| matches!(site.kind, SiteKind::Endless(_)));
        fold.is_wide = job.end.iter().any(|&end| end > NARROW_END);
        (fold.walks, fold.is_heavy) = (deal.walks, alone.planner.facts().has_long_loop);
    }
    if deal.lanes == goal {
        return launch_lanes(job, (op, fold), [deal.rounds, 0], out);
    }
    let mut totals = Scratch::new(device, deal.lanes)?;
    match deal.walks.iter().position(|&walk| walk == Walk::Run) {
        None => launch_lanes(job, (op, fold), [deal.rounds, 0], &mut totals)?,
        Some(axis) => {
            let runs = shape[axis] / deal.rounds;
            let (mut whole, mut rest) = totals.split_at_mut(axis, runs);
            launch_lanes(job, (op, fold), [deal.rounds, 0], &mut whole)?;
            if !rest.is_empty() {
                fold.is_offset = true;
                launch_lanes(job, (op, fold), [1, runs * deal.rounds], &mut rest)?;
            }
        }
    }
    tiles::reduce(&totals, op, out)
}

/// Runs lanes that combine their items' values.
fn launch_lanes<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    (op, fold): (C, Fold),
    [rounds, skip]: [usize; 2],
    totals: &mut ArrayRef<A, N>,
) -> Result<()> {
    let mut words = SmallVec::<[u64; 16]>::new();
    op.write(&mut |word| words.push(word));
    words.extend([rounds as u64, skip as u64]);
    for axis in (0..N).filter(|&axis| fold.walks[axis] != Walk::One) {
        words.extend([job.start[axis] as u64, job.end[axis] as u64]);
    }
    launch(job, (combined::<A, C>, fold), &words, totals)
}

/// Whether each item goes along a row of its own, which is much larger than its value. The launcher
/// can stage such rows only for one item a lane, and storing the values then costs little.
fn reads_own_rows<T: Element, const N: usize>(job: &Job<'_, T, N>, alone: &Lanes) -> Result<bool> {
    let shape = job.shape();
    let fastest = shape.iter().rposition(|&extent| extent > 1).unwrap_or(0);
    let values = shape
        .iter()
        .product::<usize>()
        .saturating_mul(size_of::<T>());
    let walks_a_row = |access: &AccessPattern| {
        let param = &alone.kernel.arrays[access.array as usize];
        let given = job.request.arrays.get(access.array as usize);
        let len = given.map_or(0, |array| array.shape[..param.rank].iter().product());
        access.loop_depth > 0
            && access.steps[fastest] == Step::Strided
            && len * param.element.size as usize / ROW_OVER_VALUE >= values
    };
    let any = |facts: &Facts| facts.accesses.iter().any(walks_a_row);
    (alone.planner.with_facts(job.request.arrays, any)).map_err(Error::launcher)
}

/// Runs a lane for each element of `totals`, whose type `described` has. `words` are the arguments that
/// [`lower_values`](wavelaunch_lower::lower_values) adds.
fn launch<T: Element, A, const N: usize>(
    job: &Job<'_, T, N>,
    (described, fold): (Totals, Fold),
    words: &[u64],
    totals: &mut ArrayRef<A, N>,
) -> Result<()> {
    let lanes = job
        .instance
        .lanes(job.device().hardware(), described, fold)?;
    let (mut start, mut end) = (job.start, job.end);
    for (axis, count) in totals.shape().into_iter().enumerate() {
        if fold.walks[axis] != Walk::One {
            start[axis] = 0;
        }
        end[axis] = start[axis] + count;
    }
    let mut arguments = SmallVec::<[u64; 32]>::from_slice(job.request.arguments);
    arguments.extend_from_slice(words);
    let request = Request {
        span: Span::Items { start, end },
        fixed: job.request.fixed,
        arrays: &job.arrays_and(totals),
        arguments: &arguments,
    };
    // SAFETY: the job has the kernel's own arguments, and the rest are those that lowering adds. Each
    // lane has an element of `totals`, which is on the job's device and is borrowed mutably.
    unsafe { lanes.planner.launch(job.device().stream(), &request) }.map_err(Error::launcher)
}
