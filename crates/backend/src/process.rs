//! Tells a process from the children that `fork` makes of it.
//!
//! A child has a copy of each driver's state, but none of its threads, so a call that waits for one
//! of those never returns.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::Error;

/// How many forks lie between this process and the one that first asked.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made.
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    /// The one that is running.
    pub fn current() -> Self {
        #[cfg(unix)]
        {
            static WATCH: std::sync::Once = std::sync::Once::new();
            extern "C" fn forked() {
                FORKS.fetch_add(1, Relaxed);
            }
            // SAFETY: the handler touches only an atomic, as it may in a child. It fails only for
            // want of memory.
            WATCH.call_once(|| unsafe {
                libc::pthread_atfork(None, None, Some(forked));
            });
        }
        Self(FORKS.load(Relaxed))
    }

    /// Whether the one that is running is a child that `fork` made of this one.
    #[inline]
    pub fn has_forked(self) -> bool {
        FORKS.load(Relaxed) != self.0
    }

    /// What such a child gets from a driver that it inherited.
    #[cold]
    pub fn inherited_driver() -> Error {
        Error::Unavailable(
            "its driver was started before this process was forked, and does not survive that; \
             fork before the first device is opened, start a new program with \
             `std::process::Command`, or use `Device::cpu()`"
                .into(),
        )
    }
}
