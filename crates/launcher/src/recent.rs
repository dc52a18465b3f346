//! The last few launches of a kernel, so that a repeat skips all planning and proving.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, RwLock};

use wavelaunch_ir::{Input, Kernel, Known, ParamSource};

use crate::command::Command;
use crate::refine::Lease;
use crate::{Axes, Fixed, Request, Result, Span, Stream};

/// Enough for the sizes that one kernel takes turns with in a loop, such as a multigrid's levels.
const KEPT: usize = 8;

/// All that planning and proving looked at, and what came of it.
struct Entry {
    span: Span,
    fixed: Fixed,
    /// Each array's offset, shape and strides.
    arrays: Vec<(usize, Axes, Axes)>,
    /// The arguments that the proofs, the constants or the choice depend on, with their indices.
    arguments: Vec<(usize, u64)>,
    /// Whether an array's buffer was aligned: for each that the build assumes is, and each that
    /// was not, since the next buffer may allow a better build.
    buffers: Vec<(usize, bool)>,
    lease: Option<Arc<Lease>>,
    command: Option<Command>,
}

impl Entry {
    /// Launches as before, if this request repeats the entry's.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch).
    #[inline(always)]
    unsafe fn replay(&self, stream: &Stream, request: &Request<'_>) -> Option<Result<()>> {
        let command = self.command.as_ref().filter(|_| self.matches(request))?;
        if self.lease.as_ref().is_some_and(|lease| !lease.take()) {
            return None;
        }
        // SAFETY: the request equals the entry's in all that the command was made from.
        Some(unsafe { command.dispatch(stream, request) })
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
            && self.fixed == *request.fixed
            && arrays.all(|((offset, shape, strides), now)| {
                *offset == now.offset && same(shape, &now.shape) && same(strides, &now.strides)
            })
            && arguments.all(|&(index, bits)| request.arguments[index] == bits)
            && (self.buffers.iter())
                .all(|&(array, was)| request.arrays[array].buffer.is_aligned() == was)
    }
}

/// As `==`, which at this size is a call of `memcmp`.
#[inline(always)]
fn same(a: &Axes, b: &Axes) -> bool {
    a.iter().zip(b).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
}

/// What a command rests on, besides the range and the arrays' layouts.
pub(crate) struct Grounds<'a> {
    /// The arguments that its proofs used, and those that its schedule was chosen by.
    pub arguments: [&'a [u32]; 2],
    pub known: &'a Known,
    /// If refinement watches its schedule.
    pub lease: Option<Arc<Lease>>,
}

/// Neither method waits for the lock, as a miss only costs time.
pub(crate) struct Recent {
    /// Most kernels repeat one launch. It stays for good, so that reading it takes no lock.
    first: OnceLock<Entry>,
    entries: RwLock<Vec<Entry>>,
    /// How many launches have been kept.
    kept: AtomicUsize,
}

impl Recent {
    /// Allocates its lists, so that keeping a launch seldom has to.
    pub fn new(kernel: &Kernel) -> Self {
        let entries = (0..=KEPT).map(|_| Entry {
            span: Span::Groups(Axes::default()),
            fixed: Fixed::Nothing,
            arrays: Vec::with_capacity(kernel.arrays.len()),
            arguments: Vec::with_capacity(kernel.arguments.len()),
            buffers: Vec::with_capacity(kernel.arrays.len()),
            lease: None,
            command: None,
        });
        Self {
            first: OnceLock::new(),
            entries: RwLock::new(entries.collect()),
            kept: AtomicUsize::new(0),
        }
    }

    /// Launches as before, if this request repeats a recent one.
    ///
    /// # Safety
    /// As for [`Planner::launch`](crate::Planner::launch).
    #[inline]
    pub unsafe fn replay(&self, stream: &Stream, request: &Request<'_>) -> Option<Result<()>> {
        // SAFETY: passed on from the caller.
        unsafe {
            (self.first.get()?.replay(stream, request))
                .or_else(|| self.replay_a_later_one(stream, request))
        }
    }

    /// # Safety
    /// As for [`replay`](Self::replay).
    #[inline(never)]
    unsafe fn replay_a_later_one(
        &self,
        stream: &Stream,
        request: &Request<'_>,
    ) -> Option<Result<()>> {
        let entries = self.entries.try_read().ok()?;
        // SAFETY: passed on from the caller.
        (entries.iter()).find_map(|entry| unsafe { entry.replay(stream, request) })
    }

    /// Keeps a launch in place of the oldest.
    pub fn keep(&self, request: &Request<'_>, grounds: Grounds<'_>, command: &Command) {
        let Ok(mut entries) = self.entries.try_write() else {
            return;
        };
        let oldest = self.kept.fetch_add(1, Ordering::Relaxed) % KEPT;
        let entry = &mut entries[oldest];
        (entry.span, entry.fixed) = (request.span, *request.fixed);
        entry.arrays.clear();
        let arrays = request.arrays.iter();
        (entry.arrays).extend(arrays.map(|array| (array.offset, array.shape, array.strides)));
        entry.arguments.clear();
        let constants = (grounds.known.constants.iter()).filter_map(|(source, _)| match source {
            ParamSource::Input(Input::Argument(index)) => Some(index),
            _ => None,
        });
        for &index in grounds.arguments.into_iter().flatten().chain(constants) {
            let argument = (index as usize, request.arguments[index as usize]);
            if !entry.arguments.contains(&argument) {
                entry.arguments.push(argument);
            }
        }
        entry.buffers.clear();
        for (index, array) in request.arrays.iter().enumerate() {
            let is_assumed = grounds.known.aligned.contains(&(index as u32));
            if is_assumed || !array.buffer.is_aligned() {
                entry.buffers.push((index, is_assumed));
            }
        }
        entry.lease = grounds.lease;
        entry.command = Some(command.clone());
        self.first.get_or_init(|| entries.swap_remove(oldest));
    }
}
