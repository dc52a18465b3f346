//! Fetches memory ahead of its use, a little between each two steps.
//!
//! A step goes through its memory in one burst, and the processor's own prefetching stops when that
//! ends. So without this, the memory would stand idle while all the other steps run.

const LINE: usize = 64;
/// The lines that are fetched after each step. Many more would make the processor wait for them.
const PACE: usize = 6;
/// What is left of the last aim is finished at once if it is no more than this, and otherwise dropped.
const FEW: usize = 32;

/// The lines that are still to be fetched. They need not be valid memory.
pub(crate) struct Prefetcher {
    next: *const u8,
    lines: usize,
}

impl Prefetcher {
    pub const IDLE: Self = Self {
        next: std::ptr::null(),
        lines: 0,
    };

    #[inline(always)]
    pub fn aim(&mut self, start: *const u8, bytes: usize) {
        if self.lines <= FEW {
            self.fetch(self.lines);
        }
        (self.next, self.lines) = (start, bytes.div_ceil(LINE));
    }

    #[inline(always)]
    pub fn go_on(&mut self) {
        if self.lines > 0 {
            self.fetch(PACE);
        }
    }

    #[inline(always)]
    fn fetch(&mut self, lines: usize) {
        #[cfg(target_arch = "x86_64")]
        for line in 0..lines {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(self.next.wrapping_add(line * LINE).cast()) };
        }
        (self.next, self.lines) = (
            self.next.wrapping_add(lines * LINE),
            self.lines.saturating_sub(lines),
        );
    }
}
