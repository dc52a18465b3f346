//! The winners that a device was given, and which of them suits a launch.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use wavelaunch_ir::Constant;

use super::{Choice, Ready, Site};
use crate::Axes;

/// The best configuration of one kernel, on one model of device, at one size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Winner {
    pub kernel: String,
    /// Changes when the kernel is edited. What comes before a dash is the same for all its winners.
    pub fingerprint: String,
    pub backend: String,
    pub device: String,
    /// The extents of the range that was tuned.
    pub range: Vec<usize>,
    /// The shape of each array. A source kernel's have one axis.
    pub arrays: Vec<Vec<usize>>,
    /// The [`magnitudes`] of the integer arguments. For a `#[kernel]`, see [`Site::integers`].
    pub integers: Vec<u64>,
    /// Each parameter's value, as text.
    pub params: BTreeMap<String, String>,
    /// The restrictions of the search that depend on the range.
    pub require: Vec<String>,
}

impl Winner {
    /// Whether it is of the same kernel, device and sizes as `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        self.subject() == other.subject()
            && (&self.arrays, &self.integers) == (&other.arrays, &other.integers)
    }

    fn subject(&self) -> (&str, Option<&str>, &str, &str, &[usize]) {
        let code = self.fingerprint.split('-').next();
        (&self.kernel, code, &self.backend, &self.device, &self.range)
    }
}

/// How far apart two ranges are, by the ratios of their extents.
pub fn distance(a: &[usize], b: &[usize]) -> f64 {
    let ratio = |(&a, &b): (&usize, &usize)| a.max(b).max(1) as f64 / a.min(b).max(1) as f64;
    a.iter().zip(b).map(ratio).product()
}

/// The magnitudes of the integers among some scalars.
pub fn magnitudes(scalars: impl Iterator<Item = Constant>) -> impl Iterator<Item = u64> {
    let integers = scalars.filter(|scalar| scalar.ty.is_int());
    integers.map(|integer| integer.as_int().unsigned_abs() as u64)
}

/// What the ranges that share one automatic search have in common.
pub fn size_class(extents: &[usize]) -> Axes {
    let round_up = |n: &usize| n.checked_next_power_of_two().unwrap_or(usize::MAX);
    std::array::from_fn(|axis| extents.get(axis).map_or(1, round_up))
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
    pub fn nearest(&self, site: &Site<'_>) -> Option<Choice> {
        let key = std::ptr::from_ref(site.default).addr();
        let lists = self.lists.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lists.choices.get(&key) {
            return nearest(known, site);
        }
        drop(lists);
        let mut lists = self.lists.write().unwrap_or_else(PoisonError::into_inner);
        let ready = lists.all.iter().filter_map(|winner| site.ready(winner));
        let ready = ready.collect();
        nearest(lists.choices.entry(key).or_insert(ready), site)
    }
}

fn nearest(winners: &[Ready], site: &Site<'_>) -> Option<Choice> {
    let extents = site.extents();
    let away = |choice: &Choice| distance(&choice.range[..site.rank()], &extents);
    let valid = winners.iter().filter_map(|winner| winner.fitted(site));
    valid.min_by(|a, b| away(a).total_cmp(&away(b)))
}
