//! Decides who is told of a fault.
//!
//! Threads that share a device must not take each other's errors. So a fault is owed to the thread
//! that launched it, and it *spoils* the arrays that the launch could write, and then those that later
//! launches compute from them. Whoever reads a spoiled array is told too, once.
//!
//! A rayon thread runs other jobs while one waits in a `join`. So there a read is given only the
//! faults that spoiled its array, and leaves those of the waiting job alone.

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

    fn key(&self) -> usize {
        self.0.as_ptr().addr()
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
    /// The same, for one of a thread's many jobs. The thread's own faults that have spoiled only
    /// other arrays are left for the readers of those.
    ArrayInJob(&'a ArrayArg),
}

/// A fault that its owner has not had.
struct Pending {
    id: u64,
    fault: Fault,
    owner: Owner,
    /// The other threads that have had it.
    told: Vec<Owner>,
    /// Whether it is left only for those who read what it spoiled, as its owner has had another.
    is_for_readers: bool,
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
    /// What `count` was when anybody was last told of a fault. Later ones are *fresh*.
    last_told: u64,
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
                is_for_readers: false,
                is_printed: false,
            });
        }
        if causes.is_empty() {
            return;
        }
        for region in regions.iter().filter(|region| region.is_written) {
            self.spoil(region, &causes);
        }
    }

    fn stains_in<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = &'a Stain> {
        let all = self.stains.get(&region.key()).into_iter();
        (all.flat_map(|(_, stains)| stains)).filter(|stain| region.overlaps(&stain.elements))
    }

    /// One fresh fault from each thread is enough for any element, and it takes the place of that
    /// thread's older ones. That keeps a loop of faults small.
    fn spoil(&mut self, region: &Region, causes: &[(u64, Owner)]) {
        let entry = self.stains.entry(region.key());
        let (_, stains) = entry.or_insert_with(|| (region.buffer.clone(), Vec::new()));
        let (elements, is_fresh) = (&region.elements, |fault: u64| fault > self.last_told);
        let (mut faults, mut fresh_owners) = (HashSet::new(), HashSet::new());
        for stain in stains
            .iter()
            .filter(|stain| covers(&stain.elements, elements))
        {
            faults.insert(stain.fault);
            fresh_owners.extend(is_fresh(stain.fault).then(|| stain.owner.key()));
        }
        for (fault, owner) in causes {
            if !fresh_owners.contains(&owner.key()) && faults.insert(*fault) {
                fresh_owners.extend(is_fresh(*fault).then(|| owner.key()));
                stains.push(Stain {
                    elements: elements.clone(),
                    fault: *fault,
                    owner: owner.clone(),
                });
            }
        }
        stains.retain(|stain| {
            is_fresh(stain.fault)
                || !fresh_owners.contains(&stain.owner.key())
                || !covers(elements, &stain.elements)
        });
    }

    /// The first fault that the calling thread is to have. It is not given the others later.
    pub fn take(&mut self, concern: Concern<'_>) -> Option<Fault> {
        self.tidy();
        let spoiling: HashSet<u64> = match concern {
            Concern::Array(array) | Concern::ArrayInJob(array) => {
                let region = Region::of(array, false);
                self.stains_in(&region).map(|stain| stain.fault).collect()
            }
            Concern::All | Concern::Orphans => HashSet::new(),
        };
        let caller = Owner::current();
        let mut first = self.take_own(&caller, concern, &spoiling);
        for pending in &mut self.pending {
            let is_concerned = match concern {
                Concern::All => !pending.is_for_readers,
                Concern::Orphans => !pending.is_for_readers && pending.owner.has_ended(),
                Concern::Array(_) | Concern::ArrayInJob(_) => spoiling.contains(&pending.id),
            };
            if is_concerned && !pending.told.contains(&caller) {
                pending.told.push(caller.clone());
                first.get_or_insert_with(|| pending.fault.clone());
            }
        }
        if first.is_some() {
            self.last_told = self.count;
        }
        self.tidy();
        first
    }

    /// The first of the caller's own faults. `spoiling` has those that spoiled the array it reads.
    fn take_own(
        &mut self,
        caller: &Owner,
        concern: Concern<'_>,
        spoiling: &HashSet<u64>,
    ) -> Option<Fault> {
        let in_job = matches!(concern, Concern::ArrayInJob(_));
        let own = || self.pending.iter().filter(|one| one.owner == *caller);
        // Even a job is given one that no read would show.
        let owed = own().find(|one| !one.is_for_readers);
        let owed = owed.filter(|one| !in_job || !self.visible().contains(&one.id));
        let read = own().find(|one| spoiling.contains(&one.id));
        let first = owed.or(read)?.fault.clone();
        self.pending.retain_mut(|pending| {
            let is_own = pending.owner == *caller;
            pending.is_for_readers |= is_own && in_job;
            !is_own || pending.is_for_readers && !spoiling.contains(&pending.id)
        });
        Some(first)
    }

    /// The first fault that nobody has had, unless it has been here before.
    pub fn uncollected(&mut self) -> Option<Fault> {
        let mut first = None;
        for pending in &mut self.pending {
            let is_unheard = pending.told.is_empty() && !pending.is_for_readers;
            if !std::mem::replace(&mut pending.is_printed, true) && is_unheard {
                first.get_or_insert_with(|| pending.fault.clone());
            }
        }
        first
    }

    /// The faults that have spoiled something.
    fn visible(&self) -> HashSet<u64> {
        let stains = self.stains.values().flat_map(|(_, stains)| stains);
        stains.map(|stain| stain.fault).collect()
    }

    /// Forgets the faults that nobody can be given any more, and the stains of those.
    pub fn tidy(&mut self) {
        self.stains
            .retain(|_, (buffer, _)| buffer.strong_count() > 0);
        // A thread is owed its first. Others may have had that one, and are owed its last.
        let mut ends = HashMap::new();
        for pending in self.pending.iter().filter(|one| !one.is_for_readers) {
            ends.entry(pending.owner.key()).or_insert([pending.id; 2])[1] = pending.id;
        }
        let mut wanted = self.visible();
        wanted.extend(ends.into_values().flatten());
        self.pending.retain(|pending| {
            let is_over = pending.owner.has_ended() && !pending.told.is_empty();
            !is_over && wanted.contains(&pending.id)
        });
        let left: HashSet<u64> = self.pending.iter().map(|pending| pending.id).collect();
        self.stains.retain(|_, (_, stains)| {
            stains.retain(|stain| left.contains(&stain.fault));
            !stains.is_empty()
        });
    }
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
