//! The winners that a device was given, and which of them suits a launch.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use wavelaunch_tune::winner::{self, Winner, distance};

use super::bound::{BoundLaunch, Choice, Ready};
use crate::{Device, Error, Result};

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
    choices: HashMap<usize, Vec<Ready>>,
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
        lists.choices.clear();
    }

    pub fn named(&self, kernel: &str) -> Vec<Arc<Winner>> {
        let lists = self.lists.read().unwrap_or_else(PoisonError::into_inner);
        let named = lists.all.iter().filter(|winner| winner.kernel == kernel);
        named.cloned().collect()
    }

    /// The winner of the nearest size that is valid for a launch. It allocates only the first time.
    pub fn nearest(&self, launch: &BoundLaunch<'_>) -> Option<Choice> {
        let key = std::ptr::from_ref(launch.default).addr();
        let lists = self.lists.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lists.choices.get(&key) {
            return nearest(known, launch);
        }
        drop(lists);
        let mut lists = self.lists.write().unwrap_or_else(PoisonError::into_inner);
        let ready = lists.all.iter().filter_map(|winner| launch.ready(winner));
        let ready = ready.collect();
        nearest(lists.choices.entry(key).or_insert(ready), launch)
    }
}

fn nearest(winners: &[Ready], launch: &BoundLaunch<'_>) -> Option<Choice> {
    let extents = launch.extents();
    let away = |choice: &Choice| distance(&choice.range[..launch.rank()], &extents);
    let valid = winners.iter().filter_map(|winner| winner.fitted(launch));
    valid.min_by(|a, b| away(a).total_cmp(&away(b)))
}

impl Device {
    /// Has later launches use the winners in a file that `Report::save` wrote, each launch taking
    /// that of the nearest size that is valid for it.
    ///
    /// Winners of another model of device, or of a kernel that has since been edited, are left
    /// unused; a launch's [`Plan`](crate::Plan) says whether it is tuned.
    pub fn load_tuning(&self, json: &str) -> Result<()> {
        let info = self.info();
        let mut winners = winner::read(json).map_err(Error::invalid)?;
        winners.retain(|winner| winner.backend == info.backend && winner.device == info.name);
        self.winners().add(winners);
        Ok(())
    }
}
