//! The last few launches of a kernel, so that a repeat skips all planning and proving.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, RwLock};

use wavelaunch_ir::{Kernel, MAX_RANK};

use crate::dispatch::{Job, Params};
use crate::{Axes, Request, Result, Span, Stream};

/// Enough for the sizes that one kernel takes turns with in a loop, such as a multigrid's levels.
const SLOTS: usize = 8;

/// All that planning and proving looked at, and what came of it.
struct Slot {
    span: Span,
    group: Option<Axes>,
    items: Option<Axes<u32>>,
    /// Each array's offset, shape and strides.
    arrays: Vec<(usize, Axes, Axes)>,
    /// The arguments that the proofs depend on, with their places.
    arguments: Vec<(usize, u64)>,
    params: Vec<u8>,
    job: Option<Job>,
}

impl Slot {
    /// Launches as before, if this request repeats the slot's.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch).
    #[inline(always)]
    unsafe fn repeat(&self, stream: &Stream, request: &Request<'_>) -> Option<Result<()>> {
        let job = self.job.as_ref().filter(|_| self.matches(request))?;
        let mut params = Params::new();
        params.extend_from_slice(&self.params);
        // SAFETY: the request equals the slot's in all that the job was made from.
        Some(unsafe { job.run(stream, request, &mut params) })
    }

    #[inline(always)]
    fn matches(&self, request: &Request<'_>) -> bool {
        let mut arrays = self.arrays.iter().zip(request.arrays);
        let mut arguments = self.arguments.iter();
        let same_span = match (&self.span, &request.span) {
            (
                Span::Items { start, end },
                Span::Items {
                    start: from,
                    end: to,
                },
            ) => same(start, from) && same(end, to),
            (then, now) => then == now,
        };
        same_span
            && self.group == request.group
            && self.items == request.items
            && arrays.all(|((offset, shape, strides), now)| {
                *offset == now.offset && same(shape, &now.shape) && same(strides, &now.strides)
            })
            && arguments.all(|&(place, bits)| request.arguments[place] == bits)
    }
}

/// As `==`, which at this size is a call of `memcmp`.
#[inline(always)]
fn same(a: &Axes, b: &Axes) -> bool {
    a.iter().zip(b).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
}

/// Neither method waits for the lock, as a miss only costs time.
pub(crate) struct Recent {
    /// Most kernels repeat one launch. It stays for good, so that reading it takes no lock.
    first: OnceLock<Slot>,
    slots: RwLock<Vec<Slot>>,
    /// How many launches have been kept.
    kept: AtomicUsize,
}

impl Recent {
    /// Allocates all that it will ever need.
    pub fn new(kernel: &Kernel) -> Self {
        let (arrays, arguments) = (kernel.arrays.len(), kernel.arguments.len());
        let params = arguments + arrays * (2 * MAX_RANK + 1) + 4 * MAX_RANK;
        let slots = (0..=SLOTS).map(|_| Slot {
            span: Span::Groups([0; MAX_RANK]),
            group: None,
            items: None,
            arrays: Vec::with_capacity(arrays),
            arguments: Vec::with_capacity(arguments),
            params: Vec::with_capacity(8 * params),
            job: None,
        });
        Self {
            first: OnceLock::new(),
            slots: RwLock::new(slots.collect()),
            kept: AtomicUsize::new(0),
        }
    }

    /// Launches as before, if this request repeats a recent one.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch).
    #[inline]
    pub unsafe fn repeat(&self, stream: &Stream, request: &Request<'_>) -> Option<Result<()>> {
        // SAFETY: passed on from the caller.
        unsafe {
            (self.first.get()?.repeat(stream, request))
                .or_else(|| self.repeat_a_later_one(stream, request))
        }
    }

    /// # Safety
    /// As for [`repeat`](Self::repeat).
    #[inline(never)]
    unsafe fn repeat_a_later_one(
        &self,
        stream: &Stream,
        request: &Request<'_>,
    ) -> Option<Result<()>> {
        let slots = self.slots.try_read().ok()?;
        // SAFETY: passed on from the caller.
        (slots.iter()).find_map(|slot| unsafe { slot.repeat(stream, request) })
    }

    /// Keeps a launch in place of the oldest. `relevant` are the arguments that its proofs used.
    pub fn keep(&self, request: &Request<'_>, relevant: &[u32], job: &Job, params: &[u8]) {
        let Ok(mut slots) = self.slots.try_write() else {
            return;
        };
        let place = self.kept.fetch_add(1, Ordering::Relaxed) % SLOTS;
        let slot = &mut slots[place];
        (slot.span, slot.group, slot.items) = (request.span, request.group, request.items);
        slot.arrays.clear();
        let arrays = request.arrays.iter();
        (slot.arrays).extend(arrays.map(|array| (array.offset, array.shape, array.strides)));
        slot.arguments.clear();
        let places = relevant.iter().map(|&place| place as usize);
        (slot.arguments).extend(places.map(|place| (place, request.arguments[place])));
        slot.params.clear();
        slot.params.extend_from_slice(params);
        slot.job = Some(job.clone());
        self.first.get_or_init(|| slots.swap_remove(place));
    }
}
