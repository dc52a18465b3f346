//! The winners that a device was given. The tuner decides which of them suits a launch.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use smallvec::SmallVec;
use wavelaunch_launcher::{Arrangement, Fixed, Map};
use wavelaunch_tune::winner::Winner;
use wavelaunch_tune::{Exception, Verdicts};

use super::instance::Instance;
use crate::Axes;

/// A winner, made ready for one kernel.
pub(crate) struct ReadyWinner {
    pub instance: &'static Instance,
    /// Its schedule, or nothing.
    pub fixed: Fixed,
    /// The extents at which it was tuned.
    pub range: Axes,
    /// `None` if it differs from the default only in its schedule, and so needs none.
    pub verdicts: Option<Verdicts>,
    pub exceptions: Vec<Exception>,
}

/// A winner as it was given.
pub(crate) struct Held {
    pub winner: Winner,
    /// For a source kernel. Those on a `#[kernel]` are kept for each of its instances.
    pub verdicts: Verdicts,
}

impl Held {
    pub fn new(winner: Winner) -> Arc<Self> {
        let verdicts = Verdicts::new(winner.verified_on.as_ref());
        Arc::new(Self { winner, verdicts })
    }
}

/// The address of a kernel's default instance, and the arrangement of its arrays.
type Key = (usize, Arrangement);

/// One device's winners.
#[derive(Default)]
pub(crate) struct Winners {
    /// All that an untuned launch looks at.
    edition: AtomicU64,
    /// The latest first.
    all: RwLock<Vec<Arc<Held>>>,
    /// A kernel's name, and those that fit it.
    ready: Map<Key, (&'static str, Arc<[ReadyWinner]>)>,
}

impl Winners {
    #[inline]
    pub fn any(&self) -> bool {
        self.edition() != 0
    }

    /// A number that changes whenever a winner is added. It is 0 until then, and after that no other
    /// device has the same.
    #[inline]
    pub fn edition(&self) -> u64 {
        self.edition.load(Ordering::Acquire)
    }

    pub fn add(&self, winners: impl IntoIterator<Item = Winner>) {
        static NEXT_EDITION: AtomicU64 = AtomicU64::new(1);
        let mut all = self.all.write().unwrap_or_else(PoisonError::into_inner);
        for winner in winners {
            all.retain(|old| !winner.replaces(&old.winner));
            // Other kernels keep their verdicts.
            (self.ready.write()).retain(|_, (name, _)| *name != winner.kernel);
            all.insert(0, Held::new(winner));
            let edition = NEXT_EDITION.fetch_add(1, Ordering::Relaxed);
            self.edition.store(edition, Ordering::Release);
        }
    }

    /// A kernel's winners, and the [`edition`](Self::edition) that they are of.
    pub fn named(&self, kernel: &str) -> (SmallVec<[Arc<Held>; 4]>, u64) {
        let all = self.all.read().unwrap_or_else(PoisonError::into_inner);
        let named = all.iter().filter(|held| held.winner.kernel == kernel);
        (named.cloned().collect(), self.edition())
    }

    /// The winners that suit a kernel. Only the first time does it allocate, as each winner goes
    /// through `prepare`.
    #[inline]
    pub fn ready(
        &self,
        default: &'static Instance,
        arrangement: Arrangement,
        name: impl FnOnce() -> &'static str,
        prepare: impl Fn(&Winner) -> Option<ReadyWinner>,
    ) -> Arc<[ReadyWinner]> {
        let key = (std::ptr::from_ref(default).addr(), arrangement);
        if let Some((_, known)) = self.ready.read().get(&key) {
            return known.clone();
        }
        // It stays locked, so that a winner that is added meanwhile is not missed.
        let (all, name) = (
            self.all.read().unwrap_or_else(PoisonError::into_inner),
            name(),
        );
        let named = all.iter().filter(|held| held.winner.kernel == name);
        let ready = named.filter_map(|held| prepare(&held.winner)).collect();
        self.ready
            .write()
            .entry(key)
            .or_insert((name, ready))
            .1
            .clone()
    }
}
