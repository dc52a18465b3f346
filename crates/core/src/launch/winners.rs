//! The winners that a device was given. The tuner decides which of them suits a launch.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use wavelaunch_ir::Schedule;
use wavelaunch_tune::Reach;
use wavelaunch_tune::winner::Winner;

use super::instance::Instance;
use crate::Axes;

/// What a tuned launch runs.
#[derive(Clone, Copy)]
pub(crate) struct Tuned {
    pub instance: &'static Instance,
    pub schedule: Option<Schedule>,
    /// The extents at which it was tuned.
    pub range: Axes,
}

/// A winner, made ready for one kernel.
pub(crate) struct ReadyWinner {
    pub tuned: Tuned,
    pub reach: Reach,
    /// The group size that the caller gave when it was verified, if the kernel can see that.
    pub seen_group: Option<Axes>,
    /// If there is one, it serves only the very sizes that it was verified with.
    pub only: Option<Box<Winner>>,
}

/// One device's winners.
#[derive(Default)]
pub(crate) struct Winners {
    /// All that an untuned launch looks at.
    any: AtomicBool,
    lists: RwLock<Lists>,
}

#[derive(Default)]
struct Lists {
    /// The latest first.
    all: Vec<Arc<Winner>>,
    /// Those that fit a kernel, by the address of its default instance.
    ready: HashMap<usize, Vec<ReadyWinner>>,
}

impl Winners {
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Ordering::Relaxed)
    }

    pub fn add(&self, winners: impl IntoIterator<Item = Winner>) {
        let mut lists = self.lists.write().unwrap_or_else(PoisonError::into_inner);
        for winner in winners {
            lists.all.retain(|old| !winner.replaces(old));
            lists.all.insert(0, Arc::new(winner));
            self.any.store(true, Ordering::Relaxed);
        }
        lists.ready.clear();
    }

    pub fn named(&self, kernel: &str) -> Vec<Arc<Winner>> {
        let lists = self.lists.read().unwrap_or_else(PoisonError::into_inner);
        let named = lists.all.iter().filter(|winner| winner.kernel == kernel);
        named.cloned().collect()
    }

    /// What `pick` makes of the winners that suit a kernel. Only the first time does it allocate, as
    /// each winner goes through `prepare`.
    pub fn pick(
        &self,
        default: &'static Instance,
        prepare: impl Fn(&Winner) -> Option<ReadyWinner>,
        pick: impl Fn(&[ReadyWinner]) -> Option<Tuned>,
    ) -> Option<Tuned> {
        let key = std::ptr::from_ref(default).addr();
        let lists = self.lists.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lists.ready.get(&key) {
            return pick(known);
        }
        drop(lists);
        let mut lists = self.lists.write().unwrap_or_else(PoisonError::into_inner);
        let ready = lists
            .all
            .iter()
            .filter_map(|winner| prepare(winner))
            .collect();
        pick(lists.ready.entry(key).or_insert(ready))
    }
}
