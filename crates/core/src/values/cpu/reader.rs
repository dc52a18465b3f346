//! Runs items a block at a time, for the thread that folds their values.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use crate::Element;
use crate::cpu::Run;
use crate::lang::value::zero;

/// The values that are made at a time.
pub(super) const BLOCK: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum Source<'a, T> {
    Stored(&'a [T]),
    /// The items of the run, which give `T`s and have not run yet, with what is known of their cost.
    Items(&'a AtomicU32),
}

/// Gives one thread the values that it asks for, each once and in order.
pub(super) struct Reader<'a, T> {
    source: Source<'a, T>,
    run: &'a Run<'a>,
    block: Vec<T>,
    /// The items whose values are in the block.
    held: Range<usize>,
}

impl<'a, T: Element> Reader<'a, T> {
    pub(super) fn new(source: Source<'a, T>, run: &'a Run<'a>) -> Self {
        Self {
            source,
            run,
            block: Vec::new(),
            held: 0..0,
        }
    }

    /// At most a block's values, or `None` after a fault. Items before `limit` may be run early.
    ///
    /// # Safety
    /// The items from `wanted` to `limit` are this reader's alone, and it will be asked for them next.
    #[inline]
    pub(super) unsafe fn read(&mut self, wanted: Range<usize>, limit: usize) -> Option<&[T]> {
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
