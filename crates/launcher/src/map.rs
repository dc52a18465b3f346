//! The maps that launches look into, from any thread.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::fast::FixedState;

use crate::unpoisoned;

/// Its keys are a few sizes or addresses, so a quick hash does.
pub struct Map<K, V>(RwLock<HashMap<K, V, FixedState>>);

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Eq + Hash, V> Map<K, V> {
    /// Locks it for reading.
    pub fn read(&self) -> RwLockReadGuard<'_, HashMap<K, V, FixedState>> {
        unpoisoned(self.0.read())
    }

    /// Locks it for writing.
    pub fn write(&self) -> RwLockWriteGuard<'_, HashMap<K, V, FixedState>> {
        unpoisoned(self.0.write())
    }

    /// The value under `key`, which `make` gives if there is none. That runs under the lock, so a
    /// value that takes a compile should be an empty cell. A map with `most` values starts again.
    pub fn get_or_make(&self, key: K, most: usize, make: impl FnOnce() -> V) -> V
    where
        V: Clone,
    {
        let known = self.read().get(&key).cloned();
        known.unwrap_or_else(|| {
            let mut map = self.write();
            if map.len() >= most {
                map.clear();
            }
            map.entry(key).or_insert_with(make).clone()
        })
    }
}
