//! On the CPU, a thread has the kernel fill a small block with values, and folds that while it is in
//! the cache. So the kernel's loop and the operator's are each compiled, and vectorised, alone.

mod blocks;
mod reader;
mod units;

use std::convert::identity;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use wavelaunch_backend::{NativeJob, NativeRunner};
use wavelaunch_launcher::ArrayArg;
use wavelaunch_launcher::native::{Choice, Units};

use super::job::{Job, Origin};
use super::lanes::{plain, stored};
use super::operators::Combine;
use super::passes::Pass;
use crate::cpu::Run;
use crate::host::error::room;
use crate::lang::value::zero;
use crate::{ArrayRef, Element, Result};
use blocks::Reducer;
use reader::{Reader, Source};
use units::{Cut, fold_units};

/// Up to this many items are too few to share out in blocks, and may be heavy. They all run first.
const FEW_ITEMS: usize = 1 << 16;
/// Roughly, the picoseconds that it takes to fold a value that is in memory.
const FOLD_COST: u32 = 150;

/// Memory that several threads write, each in a part of its own.
struct Target<T>(*mut T);

// SAFETY: it is only a place to put `T`s.
unsafe impl<T: Send> Sync for Target<T> {}

impl<T> Target<T> {
    fn of<const N: usize>(out: &mut ArrayRef<T, N>) -> Self {
        Self(first(&out.storage().array))
    }

    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

fn first<T>(array: &ArrayArg) -> *mut T {
    let start = array.buffer.host_pointer();
    let start = start.expect("the CPU's arrays are in the host's memory");
    start.cast::<T>().wrapping_add(array.offset)
}

fn filled<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut all = room(len, || format!("for {len} totals"))?;
    all.resize(len, value);
    Ok(all)
}

/// Has `work` run the job's items, or read their values from an array, and then tells the stream that they wrote `out`.
fn with_run<T: Element, A, const N: usize>(
    job: &Job<'_, T, N>,
    runs_items: bool,
    out: &mut ArrayRef<A, N>,
    work: impl FnOnce(&Run<'_>, Target<A>) -> Result<()>,
) -> Result<()> {
    let device = job.device();
    let storing = job
        .instance
        .lanes(device.hardware(), stored::<T>, plain(job))?;
    let no_cost = AtomicU32::new(0);
    let choose = |units: &Units| match runs_items {
        true => storing.planner.choose_engine(&job.request, units),
        false => Ok(Choice::native(&no_cost)),
    };
    let Some(run) = Run::new(job.instance, &job.request, choose)? else {
        return Ok(());
    };
    let _observed = run.observe(device.stream(), &storing.kernel, &job.arrays_and(out));
    let done = work(&run, Target::of(out));
    run.finish(device.stream(), &storing.kernel, &job.arrays_and(out))?;
    done
}

/// `out` is dense, and has the range's shape.
pub(super) fn collect<T: Element, const N: usize>(
    job: &Job<'_, T, N>,
    runner: &dyn NativeRunner,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    with_run(job, true, out, |run, target| {
        // SAFETY: `out` has an element for each item.
        unsafe { run_all(runner, run, &target) };
        Ok(())
    })
}

/// # Safety
/// `target` has room for a value from each item, and none has run yet.
unsafe fn run_all<T: Element>(runner: &dyn NativeRunner, run: &Run<'_>, target: &Target<T>) {
    runner.run(&NativeJob {
        units: run.units(),
        grain: run.choice.grain(),
        cost: run.choice.cost,
        // SAFETY: the run's items give `T`s, and the runner gives each to one chunk.
        run: &|items| unsafe { run.chunk(items.clone(), target.at(items.start).cast()) },
    });
}

pub(super) fn fold<T: Element, A: Element, C: Combine<A>, const N: usize>(
    job: &Job<'_, T, N>,
    runner: &dyn NativeRunner,
    (op, cast): (C, impl Fn(T) -> A + Sync),
    out: &mut ArrayRef<A, N>,
) -> Result<()> {
    let (shape, goal, reducer) = (
        job.shape(),
        out.shape(),
        Reducer {
            op,
            identity: op.identity(),
        },
    );
    with_run(job, job.origin != Origin::Dense, out, |run, target| {
        let mut few = Vec::new();
        let source = if job.origin == Origin::Dense {
            let first = first(job.request.arrays[0]);
            // SAFETY: the array has an element for each item, side by side, and it is borrowed.
            Source::Stored(unsafe { std::slice::from_raw_parts(first, run.units()) })
        } else if run.units() <= FEW_ITEMS {
            few = filled(run.units(), zero())?;
            // SAFETY: it has an element for each item.
            unsafe { run_all(runner, run, &Target(few.as_mut_ptr())) };
            Source::Stored(&few)
        } else {
            Source::Items(run.choice.cost)
        };
        let folder = Folder {
            runner,
            run,
            reducer,
            goal,
            target,
        };
        let mut left = folder.pass(source, shape, &cast)?;
        drop(few);
        while let Some((totals, shape)) = left {
            left = folder.pass(Source::Stored(&totals), shape, &identity)?;
        }
        Ok(())
    })
}

struct Folder<'a, A, C, const N: usize> {
    runner: &'a dyn NativeRunner,
    run: &'a Run<'a>,
    reducer: Reducer<A, C>,
    /// The shape of the result, and where it goes.
    goal: [usize; N],
    target: Target<A>,
}

impl<A: Element, C: Combine<A>, const N: usize> Folder<'_, A, C, N> {
    /// Makes one pass. It gives the totals and their shape, unless those are the result or there has
    /// been a fault.
    fn pass<T: Element>(
        &self,
        source: Source<'_, T>,
        shape: [usize; N],
        cast: &(impl Fn(T) -> A + Sync),
    ) -> Result<Option<(Vec<A>, [usize; N])>> {
        if self.run.has_faulted() {
            return Ok(None);
        }
        let len = shape.iter().product();
        let cut = Cut::of(Pass::next(&shape, &self.goal).unwrap_or(Pass::over(len)));
        let shape = cut.pass.leaves(shape, cut.pieces);
        let mut totals = match shape == self.goal {
            true => None,
            false => Some(filled(shape.iter().product(), self.reducer.identity)?),
        };
        let target = Target(totals.as_mut().map_or(self.target.at(0), Vec::as_mut_ptr));

        let units = cut.pass.outer * cut.pieces * cut.strips;
        let size = u32::try_from(len / units).unwrap_or(u32::MAX);
        let known = match source {
            Source::Stored(_) => &AtomicU32::new(FOLD_COST),
            Source::Items(cost) => cost,
        };
        let cost = AtomicU32::new(known.load(Relaxed).saturating_mul(size));
        let (run, reducer) = (self.run, self.reducer);
        self.runner.run(&NativeJob {
            units,
            grain: 1,
            cost: &cost,
            run: &|units| {
                let reader = Reader::new(source, run);
                run.guarded(|| {
                    // SAFETY: the runner gives each unit to one chunk, and the target has the pass's totals.
                    unsafe { fold_units(reader, (&cut, units), (reducer, cast), &target) }.is_some()
                })
            },
        });
        known.store(cost.into_inner().div_ceil(size), Relaxed);
        Ok(totals.map(|totals| (totals, shape)))
    }
}
