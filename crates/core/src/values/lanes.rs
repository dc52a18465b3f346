//! Launches the *lanes* that a GPU runs for a kernel that returns a value.

use smallvec::SmallVec;
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::{Fixed, Request, Span};
use wavelaunch_lower::{Fold, Operator, Type, Walk};

use super::job::Job;
use super::operators::Combine;
use crate::lang::describe::{instance, never};
use crate::launch::instance::Totals;
use crate::{ArrayRef, Element, Error, Result};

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
    let lanes = (out.shape(), job.request.fixed);
    launch(job, (stored::<T>, plain(job)), &[], lanes, out)
}

/// Runs lanes that combine their items' values, one for each element of `totals`.
pub(super) fn launch_lanes<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    (op, fold): (C, Fold),
    rounds_and_skip: [usize; 2],
    totals: &mut ArrayRef<A, N>,
) -> Result<()> {
    let words = words(job, (op, fold), rounds_and_skip);
    let lanes = (totals.shape(), job.request.fixed);
    launch(job, (combined::<A, C>, fold), &words, lanes, totals)
}

/// Runs that shape of lanes, in groups of `size` along the last axis. Each group adds up its lanes'
/// totals, and has an element of `totals`, which is dense.
pub(super) fn launch_groups<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    (op, mut fold): (C, Fold),
    (lanes, size): ([usize; N], usize),
    totals: &mut ArrayRef<A>,
) -> Result<()> {
    let (mut sides, mut groups) = ([1; MAX_RANK], lanes);
    (sides[N - 1], groups[N - 1]) = (size, lanes[N - 1].div_ceil(size));
    // The store has no check, so this is what makes sure of an element for each group.
    let mut totals = totals.reshape_mut(groups)?;
    fold.adds_in_groups = true;
    let (words, fixed) = (words(job, (op, fold), [0; 2]), Fixed::Group(sides));
    launch(
        job,
        (combined::<A, C>, fold),
        &words,
        (lanes, &fixed),
        &mut totals,
    )
}

/// The arguments that [`lower_values`](wavelaunch_lower::lower_values) adds for an operator.
fn words<T, C: Element, const N: usize>(
    job: &Job<'_, T, N>,
    (op, fold): (C, Fold),
    [rounds, skip]: [usize; 2],
) -> SmallVec<[u64; 16]> {
    let mut words = SmallVec::<[u64; 16]>::new();
    op.write(&mut |word| words.push(word));
    words.extend([rounds as u64, skip as u64]);
    for axis in (0..N).filter(|&axis| fold.walks[axis] != Walk::One) {
        words.extend([job.start[axis] as u64, job.end[axis] as u64]);
    }
    words
}

/// Runs that shape of lanes. `described` has the type of `totals`, and `words` follow the arguments.
fn launch<T: Element, A, const N: usize>(
    job: &Job<'_, T, N>,
    (described, fold): (Totals, Fold),
    words: &[u64],
    (shape, fixed): ([usize; N], &Fixed),
    totals: &mut ArrayRef<A, N>,
) -> Result<()> {
    let lanes = job
        .instance
        .lanes(job.device().hardware(), described, fold)?;
    let (mut start, mut end) = (job.start, job.end);
    for (axis, count) in shape.into_iter().enumerate() {
        if fold.walks[axis] != Walk::One {
            start[axis] = 0;
        }
        end[axis] = start[axis] + count;
    }
    let mut arguments = SmallVec::<[u64; 32]>::from_slice(job.request.arguments);
    arguments.extend_from_slice(words);
    let request = Request {
        span: Span::Items { start, end },
        fixed,
        arrays: &job.arrays_and(totals),
        arguments: &arguments,
    };
    // SAFETY: the job has the kernel's own arguments, and the rest are those that lowering adds. Each
    // lane or group has an element of `totals`, which is on the job's device and is borrowed mutably.
    unsafe { lanes.planner.launch(job.device().stream(), &request) }.map_err(Error::launcher)
}
