//! Adds up the compiles of each piece of hardware. A profile shows how far these totals grew.

use std::ptr;
use std::sync::Mutex;
use std::time::Duration;

use wavelaunch_backend::{Info, lock};

/// The name of each thread that compiles in the background.
pub(crate) const BACKGROUND_THREAD: &str = "wavelaunch";

/// Compiles, and loads from the disk cache.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Compiles {
    /// Those that a launch waited for, and their time.
    pub count: u64,
    pub time: Duration,
    /// Those that ran beside the program.
    pub in_background: u64,
}

/// By the address of the hardware's `Info`.
static TOTALS: Mutex<Vec<(usize, Compiles)>> = Mutex::new(Vec::new());

fn with_totals<T>(info: &Info, look: impl FnOnce(&mut Compiles) -> T) -> T {
    let (mut totals, key) = (lock(&TOTALS), ptr::from_ref(info).addr());
    let known = totals.iter().position(|it| it.0 == key);
    let index = known.unwrap_or_else(|| {
        totals.push((key, Compiles::default()));
        totals.len() - 1
    });
    look(&mut totals[index].1)
}

impl Compiles {
    /// Counts one that the calling thread has made.
    pub fn note(info: &Info, time: Duration) {
        let is_background = std::thread::current().name() == Some(BACKGROUND_THREAD);
        with_totals(info, |totals| match is_background {
            true => totals.in_background += 1,
            false => (totals.count, totals.time) = (totals.count + 1, totals.time + time),
        });
    }

    pub fn so_far(info: &Info) -> Self {
        with_totals(info, |totals| *totals)
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            count: self.count - earlier.count,
            time: self.time - earlier.time,
            in_background: self.in_background - earlier.in_background,
        }
    }
}
