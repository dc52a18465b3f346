//! Runs a launch on the CPU: the loops over items and groups, into which a kernel is inlined.

use std::cell::Cell;
use std::future::Future;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{self, Waker};

use wavelaunch_backend::{NativeJob, NativeRunner};
use wavelaunch_ir::{Location, MAX_RANK};
use wavelaunch_launcher::{Fault, Request, Span, Stream};

use crate::host::range::{leading, padded, unflatten};
use crate::lang::fault;
use crate::lang::group::{Group, GroupItem};
use crate::lang::index::Mode;
use crate::lang::item::Item;
use crate::lang::value::Words;
use crate::launch::arguments::{Context, Reader};
use crate::launch::instance::Instance;
use crate::{Axes, Error, Result};

/// Operations an item from which AVX-512 pays. Lighter loops wait on memory.
#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
const HEAVY: u64 = 32;

/// What all the chunks of a launch share.
struct Job<'a> {
    instance: &'a Instance,
    request: &'a Request<'a>,
    start: Axes,
    /// Items along each axis.
    extents: Axes,
    group: Axes,
    /// Units along each axis: items, or for a group kernel, groups.
    counts: Axes,
}

/// A part of a launch, for one thread.
pub struct Chunk<'a> {
    job: &'a Job<'a>,
    /// Which units, in row-major order.
    units: Range<usize>,
    /// The item that faulted.
    culprit: Cell<Axes>,
}

impl<'a> Chunk<'a> {
    #[inline(always)]
    pub fn reader(&self) -> Reader<'a> {
        Reader {
            arrays: self.job.request.arrays.iter().enumerate(),
            words: Words::new(self.job.request.arguments),
            tuned: self.job.instance.tuned.iter(),
        }
    }
}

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
    let mut job = Job {
        instance,
        request,
        start: [0; MAX_RANK],
        extents: [0; MAX_RANK],
        group,
        counts: [1; MAX_RANK],
    };
    for axis in 0..kernel.rank {
        (job.start[axis], job.extents[axis]) = match request.span {
            Span::Items { start, end } => (start[axis], end[axis] - start[axis]),
            Span::Groups(count) => (
                0,
                count[axis].checked_mul(group[axis]).ok_or_else(too_many)?,
            ),
        };
        job.counts[axis] = if kernel.sees_group {
            job.extents[axis].div_ceil(group[axis])
        } else {
            job.extents[axis]
        };
    }
    if job.counts.contains(&0) {
        return Ok(());
    }
    let units = job
        .counts
        .iter()
        .try_fold(1usize, |all, count| all.checked_mul(*count))
        .ok_or_else(too_many)?;

    (instance.planner.check_updates(request, group)).map_err(Error::launcher)?;
    let first_fault = OnceLock::new();
    let run = |units| {
        let chunk = Chunk {
            job: &job,
            units,
            culprit: Cell::default(),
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
            item: chunk.culprit.get()[..kernel.rank].to_vec(),
            message: raised.cause.text(|place| &kernel.arrays[place].name),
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

/// Names the running item if it is dropped, which a fault's unwinding does. Storing each index as
/// the loop goes would keep it from being vectorised.
struct Blame<'a, const N: usize>(&'a Cell<Axes>, [usize; N]);

impl<const N: usize> Blame<'_, N> {
    /// Gives whether the item has got this far without a fault.
    #[inline(always)]
    fn acquit(self) -> bool {
        let sound = !fault::faulted();
        if sound {
            std::mem::forget(self);
        }
        sound
    }
}

impl<const N: usize> Drop for Blame<'_, N> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(padded(self.1));
    }
}

/// Runs a chunk of an `Item` kernel, in a loop that is compiled for this processor.
///
/// # Safety
/// `body` builds its arrays with the context that it is given.
#[inline(always)]
pub unsafe fn run_items<R: Copy, const N: usize>(
    chunk: &Chunk<'_>,
    raw: R,
    body: impl Fn(Item<N>, R, Context),
) {
    let facts = chunk.job.instance.planner.facts();
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! try_with {
            ($mode:ident, $wanted:expr, $($feature:tt),*) => {
                if $wanted $(&& is_x86_feature_detected!($feature))* {
                    $(#[target_feature(enable = $feature)])*
                    fn specialised<R: Copy, const N: usize>(chunk: &Chunk<'_>, raw: R, body: &impl Fn(Item<N>, R, Context)) {
                        rows(chunk, raw, Mode::$mode, body);
                    }
                    // SAFETY: the processor has these features.
                    return unsafe { specialised(chunk, raw, &body) };
                }
            };
        }
        // Each copy of the loop adds to the user's build time, so debug builds have fewer.
        #[cfg(not(debug_assertions))]
        try_with!(
            Own,
            facts.own_index && facts.work >= HEAVY,
            "avx512f",
            "avx512bw",
            "avx512dq",
            "avx512vl"
        );
        try_with!(Own, facts.own_index, "avx2", "fma", "f16c");
        #[cfg(not(debug_assertions))]
        try_with!(Racy, true, "avx2", "fma", "f16c");
    }
    #[cfg(not(target_arch = "x86_64"))]
    if facts.own_index {
        return rows(chunk, raw, Mode::Own, &body);
    }
    rows(chunk, raw, Mode::Racy, &body);
}

#[inline(always)]
fn rows<R: Copy, const N: usize>(
    chunk: &Chunk<'_>,
    raw: R,
    mode: Mode,
    body: &impl Fn(Item<N>, R, Context),
) {
    let (start, extents) = (
        leading::<N>(&chunk.job.start),
        leading::<N>(&chunk.job.extents),
    );
    let (mut at, mut left) = (unflatten(chunk.units.start, extents), chunk.units.len());
    while left > 0 {
        let count = left.min(extents[N - 1] - at[N - 1]);
        let first: [usize; N] = std::array::from_fn(|axis| start[axis] + at[axis]);
        for column in first[N - 1]..first[N - 1] + count {
            let mut index = first;
            index[N - 1] = column;
            let blame = Blame(&chunk.culprit, index);
            body(
                Item {
                    index,
                    start,
                    extents,
                },
                raw,
                Context {
                    mode,
                    own: padded(index),
                    rank: N,
                },
            );
            if !blame.acquit() {
                return;
            }
        }
        left -= count;
        at[N - 1] = extents[N - 1] - 1;
        advance(&mut at, extents);
    }
}

/// Keeps the optimiser from seeing that the index counts up. Otherwise it works out at which item
/// each bounds check would first fail, in a time that grows as the cube of their number.
#[inline(always)]
pub fn hide_index<const N: usize>(mut item: Item<N>, mut context: Context) -> (Item<N>, Context) {
    item.index = std::hint::black_box(item.index);
    context.own = padded(item.index);
    (item, context)
}

/// Steps to the next index in row-major order.
#[inline(always)]
fn advance<const N: usize>(index: &mut [usize; N], shape: [usize; N]) {
    for axis in (0..N).rev() {
        index[axis] += 1;
        if index[axis] < shape[axis] {
            return;
        }
        index[axis] = 0;
    }
}

/// A thread's room for running groups, which it keeps from launch to launch.
#[derive(Default)]
struct Workspace {
    group: Group,
    /// Holds the items' futures.
    bytes: Vec<MaybeUninit<u8>>,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// An item that has not finished.
struct Running<F, const N: usize> {
    future: Option<F>,
    index: [usize; N],
}

/// Runs a chunk of a `GroupItem` kernel. Each item's future is written anew for each group, so
/// `raw` is lent to keep that small.
///
/// # Safety
/// `body` builds its arrays with [`Context::GROUP`].
pub unsafe fn run_groups<'r, R, F: Future<Output = ()>, const N: usize>(
    chunk: &Chunk<'_>,
    raw: &'r R,
    body: impl Fn(GroupItem<N>, &'r R) -> F,
) {
    let job = chunk.job;
    let (start, extents, size) = (
        leading::<N>(&job.start),
        leading::<N>(&job.extents),
        leading::<N>(&job.group),
    );
    let items: usize = size.iter().product();
    let mut waker = task::Context::from_waker(Waker::noop());

    // After a fault it is dropped, with futures in it that own nothing and are never polled again.
    let mut workspace = WORKSPACE
        .try_with(Cell::take)
        .ok()
        .flatten()
        .unwrap_or_default();
    let Workspace { group, bytes } = &mut *workspace;
    (group.size, group.count) = (job.group, job.counts);
    let align = align_of::<Running<F, N>>();
    bytes.reserve(items * size_of::<Running<F, N>>() + align);
    let slots = bytes
        .as_mut_ptr()
        .map_addr(|address| address.next_multiple_of(align))
        .cast::<Running<F, N>>();

    for unit in chunk.units.clone() {
        let id = unflatten(unit, leading::<N>(&job.counts));
        group.begin(padded(id), items);
        let (group, mut local) = (&*group, [0; N]);
        for place in 0..items {
            let index = std::array::from_fn(|axis| {
                start[axis].wrapping_add(id[axis] * size[axis] + local[axis])
            });
            let item = GroupItem {
                item: Item {
                    index,
                    start,
                    extents,
                },
                local,
                place,
                group,
            };
            // SAFETY: there is aligned room for `items` of them, and the last group's are finished.
            unsafe {
                slots.add(place).write(Running {
                    future: Some(body(item, raw)),
                    index,
                })
            };
            advance(&mut local, size);
        }
        let mut unfinished = items;
        while unfinished > 0 {
            for place in 0..items {
                // SAFETY: it was written above. Nothing else refers to it, but its own future.
                let (slot, index) = unsafe {
                    (
                        &raw mut (*slots.add(place)).future,
                        (*slots.add(place)).index,
                    )
                };
                // SAFETY: likewise; and a future is never moved, only dropped in place.
                let mut slot = unsafe { Pin::new_unchecked(&mut *slot) };
                let Some(future) = slot.as_mut().as_pin_mut() else {
                    continue;
                };
                let blame = Blame(&chunk.culprit, index);
                let finished = future.poll(&mut waker).is_ready();
                if !blame.acquit() {
                    return;
                }
                if finished {
                    slot.set(None);
                    unfinished -= 1;
                }
            }
            group.end_sweep();
        }
    }
    let _ = WORKSPACE.try_with(|kept| kept.set(Some(workspace)));
}
