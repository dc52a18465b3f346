//! On the CPU, a thread has the kernel fill a small block with values, and folds that while it is in
//! the cache. So the kernel's loop and the operator's are each compiled, and vectorised, alone.

use std::convert::identity;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use wavelaunch_backend::{NativeJob, NativeRunner};

use super::gpu::{plain, stored};
use super::job::{Job, Origin};
use super::operators::Combine;
use super::passes::Pass;
use crate::cpu::Run;
use crate::lang::value::zero;
use crate::{ArrayRef, Element, Error, ErrorKind, Result};

/// The values that are made at a time.
const BLOCK: usize = 4096;
/// Totals that are kept side by side: enough to fill several vector registers.
const LANES: usize = 32;
/// Likewise for an operator that does not commute, each for a run of values.
const RUNS: usize = 8;
/// Totals of more bytes than this gain nothing side by side, and could overflow a thread's stack.
const LARGE: usize = 256;
/// The most rows that are added up one by one, since floats lose accuracy that way.
const ROWS: usize = 128;
/// Up to this many items are too few to share out in blocks, and may be heavy. They all run first.
const FEW_ITEMS: usize = 1 << 16;
/// A pass leaves about this many totals at most, unless the result has more.
const MOST_TOTALS: usize = 1 << 22;
/// The pieces that a pass should have, for the threads to share.
const PIECES: usize = 64;
/// Roughly, the picoseconds that it takes to fold a value that is in memory.
const FOLD_COST: u32 = 150;

#[derive(Clone, Copy)]
struct Reducer<A, C> {
    op: C,
    identity: A,
}

impl<A: Element, C: Combine<A>> Reducer<A, C> {
    /// With a kernel's meanings, so that a failed check in it is a fault.
    #[inline(always)]
    fn combine(&self, earlier: A, later: A) -> A {
        self.op.device_combine(earlier, later).0
    }
}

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

fn first<T>(array: &wavelaunch_launcher::ArrayArg) -> *mut T {
    let start = array.buffer.host_pointer();
    let start = start.expect("the CPU's arrays are in the host's memory");
    start.cast::<T>().wrapping_add(array.offset)
}

fn filled<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut all = Vec::new();
    let no_room = |_| {
        Error::new(
            ErrorKind::OutOfMemory,
            format!("the host has no room for {len} totals"),
        )
    };
    all.try_reserve_exact(len).map_err(no_room)?;
    all.resize(len, value);
    Ok(all)
}

/// Has `work` run the job's items, and then tells the stream that they wrote `out`.
fn with_run<T: Element, A, const N: usize>(
    job: &Job<'_, T, N>,
    out: &mut ArrayRef<A, N>,
    work: impl FnOnce(&Run<'_>, Target<A>) -> Result<()>,
) -> Result<()> {
    let device = job.device();
    let storing = job
        .instance
        .lanes(device.hardware(), stored::<T>, plain(job))?;
    let Some(run) = Run::new(job.instance, &job.request)? else {
        return Ok(());
    };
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
    with_run(job, out, |run, target| {
        // SAFETY: `out` has an element for each item.
        unsafe { run_all(job, runner, run, &target) };
        Ok(())
    })
}

/// # Safety
/// `target` has room for a value from each item, and none has run yet.
unsafe fn run_all<T: Element, const N: usize>(
    job: &Job<'_, T, N>,
    runner: &dyn NativeRunner,
    run: &Run<'_>,
    target: &Target<T>,
) {
    runner.run(&NativeJob {
        units: run.units,
        cost: &job.instance.cost,
        // SAFETY: the job's items give `T`s, and the runner gives each to one chunk.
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
    with_run(job, out, |run, target| {
        let mut few = Vec::new();
        let source = if job.origin == Origin::Dense {
            let first = first(job.request.arrays[0]);
            // SAFETY: the array has an element for each item, side by side, and it is borrowed.
            Source::Stored(unsafe { std::slice::from_raw_parts(first, run.units) })
        } else if run.units <= FEW_ITEMS {
            few = filled(run.units, zero())?;
            // SAFETY: it has an element for each item.
            unsafe { run_all(job, runner, run, &Target(few.as_mut_ptr())) };
            Source::Stored(&few)
        } else {
            Source::Items(&job.instance.cost)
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

#[derive(Clone, Copy)]
enum Source<'a, T> {
    Stored(&'a [T]),
    /// The items of the run, which give `T`s and have not run yet, with what is known of their cost.
    Items(&'a AtomicU32),
}

/// Gives one thread the values that it asks for, each once and in order.
struct Reader<'a, T> {
    source: Source<'a, T>,
    run: &'a Run<'a>,
    block: Vec<T>,
    /// The items whose values are in the block.
    held: Range<usize>,
}

impl<T: Element> Reader<'_, T> {
    /// At most a block's values, or `None` after a fault. Items before `limit` may be run early.
    ///
    /// # Safety
    /// The items from `wanted` to `limit` are this reader's alone, and it will be asked for them next.
    #[inline]
    unsafe fn read(&mut self, wanted: Range<usize>, limit: usize) -> Option<&[T]> {
        if let Source::Stored(all) = self.source {
            return Some(&all[wanted]);
        }
        if !self.held.contains(&wanted.start) {
            self.held = wanted.start..wanted.start;
        }
        if wanted.end > self.held.end {
            self.block.resize(BLOCK, zero());
            let kept = self.held.end - wanted.start;
            self.block
                .copy_within(self.held.len() - kept..self.held.len(), 0);
            self.held = wanted.start..limit.min(wanted.start + BLOCK);
            let room = self.block[kept..].as_mut_ptr().cast();
            // SAFETY: the caller's promise, and the block has room for their values.
            unsafe { self.run.chunk(wanted.start + kept..self.held.end, room) }.then_some(())?;
        }
        Some(&self.block[wanted.start - self.held.start..][..wanted.len()])
    }
}

/// How a pass is cut into units, each of which makes one total for each of some columns.
#[derive(Clone, Copy)]
struct Cut {
    pass: Pass,
    /// The rows of a unit.
    rows: usize,
    pieces: usize,
    /// The units side by side, each with a block's columns at most.
    strips: usize,
}

impl Cut {
    fn of(pass: Pass) -> Self {
        let len = pass.outer * pass.along * pass.inner;
        let rows = match pass.inner {
            1 => (len / PIECES).next_power_of_two().clamp(BLOCK / 4, BLOCK),
            inner => (len / PIECES / inner.min(BLOCK)).clamp(RUNS, ROWS),
        };
        let rows = rows * (len / rows).div_ceil(MOST_TOTALS).max(1);
        Self {
            pass,
            rows: rows.min(pass.along),
            pieces: pass.along.div_ceil(rows),
            strips: pass.inner.div_ceil(BLOCK),
        }
    }

    /// The rows of a unit, counted through all of the outer axis.
    fn rows_of(&self, unit: usize) -> Range<usize> {
        let (along, piece) = (self.pass.along, unit / self.strips);
        let (outer, first) = match self.pieces {
            1 => (piece, 0),
            pieces => (piece / pieces, piece % pieces * self.rows),
        };
        outer * along + first..outer * along + along.min(first + self.rows)
    }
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
            cost: &cost,
            run: &|units| {
                let reader = Reader {
                    source,
                    run,
                    block: Vec::new(),
                    held: 0..0,
                };
                // SAFETY: the runner gives each unit to one chunk, and the target has the pass's totals.
                run.guarded(|| {
                    unsafe { fold_units(reader, (&cut, units), (reducer, cast), &target) }.is_some()
                })
            },
        });
        known.store(cost.into_inner().div_ceil(size), Relaxed);
        Ok(totals.map(|totals| (totals, shape)))
    }
}

/// `None` after a fault.
///
/// # Safety
/// The units are this call's alone, and `target` holds the valid totals of the whole pass.
unsafe fn fold_units<T: Element, A: Element, C: Combine<A>>(
    mut reader: Reader<'_, T>,
    (cut, units): (&Cut, Range<usize>),
    (reducer, cast): (Reducer<A, C>, &impl Fn(T) -> A),
    target: &Target<A>,
) -> Option<()> {
    let inner = cut.pass.inner;
    // With one strip, the units' items follow one another.
    let end = (cut.strips == 1).then(|| cut.rows_of(units.end - 1).end * inner);
    for unit in units {
        let (rows, column) = (cut.rows_of(unit), unit % cut.strips * BLOCK);
        let (first, width) = (
            unit / cut.strips * inner + column,
            BLOCK.min(inner - column),
        );
        // SAFETY: no other unit has these totals.
        let totals = unsafe { std::slice::from_raw_parts_mut(target.at(first), width) };
        totals.fill(reducer.identity);
        let at_once = end.map_or(1, |_| BLOCK / inner);
        for row in rows.clone().step_by(at_once) {
            let (start, count) = (row * inner + column, at_once.min(rows.end - row));
            let wanted = start..start + count * width;
            // SAFETY: those are this unit's items, and up to `end`, the next units'.
            let values = unsafe { reader.read(wanted.clone(), end.unwrap_or(wanted.end)) }?;
            if const { size_of::<A>() <= LARGE } && inner == 1 {
                totals[0] = reducer.combine(totals[0], fold_block(values, reducer, cast));
                continue;
            }
            for row in values.chunks_exact(width) {
                for (total, value) in totals.iter_mut().zip(row) {
                    *total = reducer.combine(*total, cast(*value));
                }
            }
        }
    }
    Some(())
}

/// Inlined, its lanes would be kept in memory for the code that joins them.
#[inline(never)]
fn fold_lanes<T: Copy, A: Element, C: Combine<A>>(
    rows: &[[T; LANES]],
    reducer: Reducer<A, C>,
    cast: &impl Fn(T) -> A,
) -> [A; LANES] {
    let mut lanes = [reducer.identity; LANES];
    for row in rows {
        for (lane, value) in lanes.iter_mut().zip(row) {
            *lane = reducer.combine(*lane, cast(*value));
        }
    }
    lanes
}

#[inline]
fn fold_block<T: Copy, A: Element, C: Combine<A>>(
    values: &[T],
    reducer: Reducer<A, C>,
    cast: &impl Fn(T) -> A,
) -> A {
    let add = |total, value: &T| reducer.combine(total, cast(*value));
    let join =
        |lanes: &[A]| (lanes.iter()).fold(reducer.identity, |all, it| reducer.combine(all, *it));
    let (total, rest) = if values.len() < 2 * LANES {
        (reducer.identity, values)
    } else if C::COMMUTES {
        let (rows, rest) = values.as_chunks::<LANES>();
        let mut lanes = fold_lanes(rows, reducer, cast);
        // By halves, which are whole vectors.
        for half in [LANES / 2, LANES / 4, LANES / 8] {
            (0..half).for_each(|k| lanes[k] = reducer.combine(lanes[k], lanes[k + half]));
        }
        (join(&lanes[..LANES / 8]), rest)
    } else {
        let (len, mut lanes) = (values.len() / RUNS, [reducer.identity; RUNS]);
        let runs: [&[T]; RUNS] = std::array::from_fn(|k| &values[k * len..][..len]);
        for at in 0..len {
            (lanes.iter_mut().zip(runs)).for_each(|(lane, run)| *lane = add(*lane, &run[at]));
        }
        (join(&lanes), &values[RUNS * len..])
    };
    rest.iter().fold(total, add)
}
