//! Decides who is told of a fault.
//!
//! Threads that share a device must not take each other's errors. So a fault is owed to the thread
//! that launched it, and it *spoils* the arrays that the launch could write, and then those that later
//! launches compute from them. Whoever reads a spoiled array is told too, once.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Weak};

use wavelaunch_backend::Buffer;

use crate::{ArrayArg, Fault};

/// A thread, which may have ended.
#[derive(Clone)]
pub(super) struct Owner(Weak<()>);

impl Owner {
    pub fn current() -> Self {
        thread_local!(static LIFE: Arc<()> = Arc::new(()));
        // A thread that is running its destructors counts as ended.
        Self(LIFE.try_with(Arc::downgrade).unwrap_or_default())
    }

    fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl PartialEq for Owner {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

/// The stretch of a buffer that an array or view lies in, with any gaps.
pub(super) struct Region {
    /// It does not keep the device's memory, but it keeps another buffer from having its address.
    buffer: Weak<dyn Buffer>,
    elements: Range<usize>,
    is_written: bool,
}

impl Region {
    pub fn of(array: &ArrayArg, is_written: bool) -> Self {
        Self {
            buffer: Arc::downgrade(&array.buffer),
            elements: array.elements(),
            is_written,
        }
    }

    fn key(&self) -> usize {
        self.buffer.as_ptr().addr()
    }

    fn overlaps(&self, other: &Range<usize>) -> bool {
        self.elements.start.max(other.start) < self.elements.end.min(other.end)
    }
}

/// Whose faults a caller asks for, besides its own.
#[derive(Clone, Copy)]
pub enum Concern<'a> {
    /// Every thread's.
    All,
    /// Those of threads that have ended.
    Orphans,
    /// Those that have spoiled this array.
    Array(&'a ArrayArg),
}

/// A fault that its owner has not had.
struct Pending {
    id: u64,
    fault: Fault,
    owner: Owner,
    /// The other threads that have had it.
    told: Vec<Owner>,
    is_printed: bool,
}

/// Elements that a pending fault has spoiled.
#[derive(Clone)]
struct Stain {
    elements: Range<usize>,
    fault: u64,
    owner: Owner,
}

/// The faults of one stream.
#[derive(Default)]
pub(super) struct Faults {
    /// The oldest first.
    pending: Vec<Pending>,
    /// By [`Region::key`].
    stains: HashMap<usize, (Weak<dyn Buffer>, Vec<Stain>)>,
    count: u64,
}

impl Faults {
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Follows one launch or copy, which may have faulted. They must come in the queue's order.
    pub fn follow(&mut self, regions: &[Region], fault: Option<(Fault, Owner)>) {
        let inherited = regions.iter().flat_map(|region| self.stains_in(region));
        let mut causes: Vec<_> = inherited.map(|s| (s.fault, s.owner.clone())).collect();
        if let Some((fault, owner)) = fault {
            self.count += 1;
            causes.push((self.count, owner.clone()));
            self.pending.push(Pending {
                id: self.count,
                fault,
                owner,
                told: Vec::new(),
                is_printed: false,
            });
        }
        for region in regions.iter().filter(|region| region.is_written) {
            for (fault, owner) in &causes {
                self.spoil(region, *fault, owner);
            }
        }
    }

    fn stains_in<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = &'a Stain> {
        let all = self.stains.get(&region.key()).into_iter();
        (all.flat_map(|(_, stains)| stains)).filter(|stain| region.overlaps(&stain.elements))
    }

    /// One fault from each thread is enough for any element, which keeps a loop of faults small.
    fn spoil(&mut self, region: &Region, fault: u64, owner: &Owner) {
        let entry = self.stains.entry(region.key());
        let (_, stains) = entry.or_insert_with(|| (region.buffer.clone(), Vec::new()));
        let elements = region.elements.clone();
        let covers = |stain: &Stain| {
            stain.owner == *owner
                && stain.elements.start <= elements.start
                && elements.end <= stain.elements.end
        };
        if !stains.iter().any(covers) {
            let owner = owner.clone();
            stains.push(Stain {
                elements,
                fault,
                owner,
            });
        }
    }

    /// The first fault that the calling thread is to have. It is not given the others later.
    pub fn take(&mut self, concern: Concern<'_>) -> Option<Fault> {
        let caller = Owner::current();
        let spoiling: HashSet<u64> = match concern {
            Concern::Array(array) => {
                let region = Region::of(array, false);
                self.stains_in(&region).map(|stain| stain.fault).collect()
            }
            Concern::All | Concern::Orphans => HashSet::new(),
        };
        self.tidy();
        let own = self.pending.iter().find(|pending| pending.owner == caller);
        let mut first = own.map(|pending| pending.fault.clone());
        self.pending.retain(|pending| pending.owner != caller);
        for pending in &mut self.pending {
            let is_concerned = match concern {
                Concern::All => true,
                Concern::Orphans => pending.owner.has_ended(),
                Concern::Array(_) => spoiling.contains(&pending.id),
            };
            if is_concerned && !pending.told.contains(&caller) {
                pending.told.push(caller.clone());
                first.get_or_insert_with(|| pending.fault.clone());
            }
        }
        self.tidy();
        first
    }

    /// The first fault that nobody has had, unless it has been here before.
    pub fn uncollected(&mut self) -> Option<Fault> {
        let mut first = None;
        for pending in &mut self.pending {
            if !std::mem::replace(&mut pending.is_printed, true) && pending.told.is_empty() {
                first.get_or_insert_with(|| pending.fault.clone());
            }
        }
        first
    }

    /// Forgets the faults that nobody can be given any more, and the stains of those.
    pub fn tidy(&mut self) {
        self.stains
            .retain(|_, (buffer, _)| buffer.strong_count() > 0);
        let stains = self.stains.values().flat_map(|(_, stains)| stains);
        let visible: HashSet<u64> = stains.map(|stain| stain.fault).collect();
        let mut owners = HashSet::new();
        self.pending.retain(|pending| {
            let is_over = pending.owner.has_ended() && !pending.told.is_empty();
            !is_over && (owners.insert(pending.owner.0.as_ptr()) || visible.contains(&pending.id))
        });
        let left: HashSet<u64> = self.pending.iter().map(|pending| pending.id).collect();
        self.stains.retain(|_, (_, stains)| {
            stains.retain(|stain| left.contains(&stain.fault));
            !stains.is_empty()
        });
    }
}
