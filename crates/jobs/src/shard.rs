//! One process's part of a search.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wavelaunch_search::{MakeSpace, Rng, Space};

/// Part `index`, from 0, of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shard {
    /// Which part this is.
    pub index: usize,
    /// How many parts there are.
    pub count: usize,
}

impl Shard {
    /// Its part of a number of trials or configurations.
    pub(crate) fn share(self, total: usize) -> usize {
        total / self.count + usize::from(self.index < total % self.count)
    }

    /// Its configurations, if it has any. Each run of `count` configurations gives one to every shard,
    /// starting at a random shard. If it always started at the first, and the last parameter had
    /// `count` values, each shard would see only one of them.
    pub(crate) fn of(self, space: &Space) -> Option<Space> {
        let whole_runs = space.size() / self.count;
        let is_ours = |index: usize| {
            let (run, offset) = (index / self.count, index % self.count);
            let start = if run < whole_runs {
                Rng::new(run as u64).below(self.count)
            } else {
                0
            };
            (offset + start) % self.count == self.index
        };
        space.subset(is_ours).ok()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        match (index.parse(), count.parse()) {
            (Ok(index), Ok(count)) if index < count => Ok(Shard { index, count }),
            _ => Err("shards count from 0, so those of four are 0/4 to 3/4"),
        }
    }
}
