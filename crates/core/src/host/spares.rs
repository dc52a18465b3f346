//! Buffers that a device keeps from one reduction to the next. Allocating and clearing them anew would
//! take as long as a small reduction does.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Buffer, lock};

const MOST_BUFFERS: usize = 16;
const MOST_BYTES: u64 = 48 << 20;

/// What a buffer may be used for again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Purpose {
    /// With one type throughout, whatever is left in it is a valid element.
    element: TypeId,
    /// A power of two.
    pub bytes: u64,
}

impl Purpose {
    /// For at least this many bytes of `T`s.
    pub fn of<T: 'static>(bytes: u64) -> Self {
        Self {
            element: TypeId::of::<T>(),
            bytes: bytes.next_power_of_two().max(256),
        }
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.bytes <= MOST_BYTES
    }
}

/// The latest last.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<(Purpose, Arc<dyn Buffer>)>>);

impl Spares {
    pub fn take(&self, purpose: Purpose) -> Option<Arc<dyn Buffer>> {
        let mut all = lock(&self.0);
        let index = all.iter().rposition(|spare| spare.0 == purpose)?;
        Some(all.remove(index).1)
    }

    /// Launches that use it may still be queued, since those of its next user come after them.
    pub fn keep(&self, purpose: Purpose, buffer: Arc<dyn Buffer>) {
        let mut all = lock(&self.0);
        all.push((purpose, buffer));
        while all.len() > MOST_BUFFERS
            || all.iter().map(|spare| spare.0.bytes).sum::<u64>() > MOST_BYTES
        {
            all.remove(0);
        }
    }
}
