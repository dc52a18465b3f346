//! Where the race detector keeps its histories.

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;
use std::sync::{Mutex, MutexGuard};

use foldhash::fast::FixedState;
use wavelaunch_backend::{lock, prefer_huge_pages};
use wavelaunch_ir::{Error, Kernel, Memory};

use super::history::{FRESH, Records};
use crate::Launch;
use crate::lanes::WIDTH;
use crate::program::Program;

/// By region, the launch's history of each granule of an array in which items could race.
pub(super) struct Shadows(pub Vec<Shadow>);

/// The neighbouring granules that one lock guards.
const STRIPE: usize = 256;
/// Enough that threads seldom want the same one.
const LOCKS: usize = 1024;

#[derive(Default)]
pub(super) struct Shadow {
    histories: Box<[UnsafeCell<u64>]>,
    locks: Box<[Mutex<()>]>,
}

// SAFETY: a history is reached only through a `Cursor`, under the lock of its stripe.
unsafe impl Sync for Shadow {}

/// A thread's way into a shadow. It keeps a lock for as long as it stays among neighbours.
pub(super) struct Cursor<'a> {
    shadow: &'a Shadow,
    held: Option<(usize, MutexGuard<'a, ()>)>,
}

impl<'a> Cursor<'a> {
    pub fn new(shadow: &'a Shadow) -> Self {
        Self { shadow, held: None }
    }

    /// The histories of a granule and of some that follow it, which no other thread can reach until the
    /// next call.
    #[inline(always)]
    pub fn histories(&mut self, granule: usize) -> &mut [u64] {
        let stripe = granule / STRIPE % LOCKS;
        if self.held.as_ref().is_none_or(|held| held.0 != stripe) {
            // To wait while it held another could deadlock.
            self.held = None;
            self.held = Some((stripe, lock(&self.shadow.locks[stripe])));
        }
        let all = &self.shadow.histories;
        let some = &all[granule..(granule + 1).next_multiple_of(STRIPE).min(all.len())];
        // SAFETY: they are all in the stripe whose lock the cursor holds, and it stays borrowed while they are.
        unsafe { slice::from_raw_parts_mut(UnsafeCell::raw_get(some.as_ptr()), some.len()) }
    }
}

impl Shadows {
    pub fn new(kernel: &Kernel, program: &Program, launch: &Launch<'_>) -> Result<Self, Error> {
        if !program.variant.finds_races {
            return Ok(Self(Vec::new()));
        }
        let units: usize = launch.counts.iter().product();
        let numbers = units.saturating_mul(program.variant.unit_size().next_power_of_two());
        let shadows = program.regions.iter().map(|region| {
            let (Memory::Global(array), false) = (region.memory, region.touches.is_empty()) else {
                return Ok(Shadow::default());
            };
            let (param, most) = (&kernel.arrays[array as usize], Records::new(&region.touches).capacity());
            let name = &param.name;
            if numbers > most {
                return Err(Error::new(format!(
                    "`check` can follow {most} items in `{name}`, and this launch needs {numbers}; check a smaller range"
                )));
            }
            let granules = (param.element.size / region.granule) as usize;
            let len = launch.arrays[array as usize].reach(param.rank) * granules;
            let locks = (0..len.div_ceil(STRIPE).min(LOCKS)).map(|_| Mutex::new(())).collect();
            zeroed(len).map(|histories| Shadow { histories, locks }).ok_or_else(|| {
                let bytes = len * size_of::<u64>();
                Error::new(format!(
                    "`check` needs {bytes} bytes to follow `{name}`, which the system refused; check a smaller array"
                ))
            })
        });
        shadows.collect::<Result<_, _>>().map(Self)
    }
}

/// The system hands out zero pages that nothing has to touch, so a small launch in a large array is cheap.
fn zeroed(len: usize) -> Option<Box<[UnsafeCell<u64>]>> {
    let layout = Layout::array::<u64>(len.max(1)).ok()?;
    // SAFETY: the size is not 0; zeros are valid numbers; and the box has the layout of the allocation.
    unsafe {
        let first =
            NonNull::new(alloc::alloc_zeroed(layout))?.cast::<MaybeUninit<UnsafeCell<u64>>>();
        let mut all = Box::from_raw(NonNull::slice_from_raw_parts(first, len.max(1)).as_ptr());
        prefer_huge_pages(&mut all);
        Some(all.assume_init())
    }
}

/// The histories since the last barrier of the group that a thread is running.
#[derive(Default)]
pub(super) struct Watcher {
    /// How many barriers the thread has passed. The start of a batch is one too.
    barriers: u64,
    /// By region.
    shared: Vec<Shared>,
    /// By address in an array.
    global: HashMap<usize, u64, FixedState>,
    /// Entries that wait to go into that. Most outputs are touched once, so theirs never have to.
    firsts: Vec<(usize, u64)>,
    /// The most that the two may have.
    room: usize,
}

/// The histories of a shared array. A barrier leaves them, and the next access to a block of them clears it.
#[derive(Default)]
struct Shared {
    histories: Vec<u64>,
    /// For each block, the count of barriers when it was cleared.
    began: Vec<u64>,
}

impl Shared {
    fn new(granules: usize) -> Self {
        let blocks = granules.div_ceil(WIDTH);
        Self {
            histories: vec![FRESH; blocks * WIDTH],
            began: vec![0; blocks],
        }
    }
}

/// Roughly, what an entry takes at the worst in [`Watcher::global`] and [`Watcher::firsts`], while they grow.
const ENTRY_BYTES: usize = 96;
/// However small the arrays, it has room for this many.
const FEWEST_ENTRIES: usize = 1 << 16;

impl Watcher {
    /// The maps of all threads together take no more than an eighth of what the shadows do.
    pub fn lay_out(&mut self, program: &Program, shadows: &Shadows, threads: usize) {
        let granules: usize = shadows.0.iter().map(|shadow| shadow.histories.len()).sum();
        self.room = (granules / ENTRY_BYTES / threads).max(FEWEST_ENTRIES);
        (self.global, self.firsts) = Default::default();
        self.shared.clear();
        if program.variant.finds_races {
            self.shared
                .extend(program.regions.iter().map(|region| match region.memory {
                    Memory::Shared(_) => Shared::new(region.bytes / region.granule as usize),
                    _ => Shared::default(),
                }));
        }
    }

    pub fn pass_barrier(&mut self) {
        self.barriers += 1;
        self.global.clear();
        self.firsts.clear();
    }

    /// The histories of `N` granules of a shared array, from `first` on.
    #[inline(always)]
    pub fn in_shared<const N: usize>(&mut self, region: usize, first: usize) -> &mut [u64; N] {
        const { assert!(N <= WIDTH) };
        let Shared { histories, began } = &mut self.shared[region];
        for block in [first / WIDTH, (first + N - 1) / WIDTH] {
            if std::mem::replace(&mut began[block], self.barriers) != self.barriers {
                histories[block * WIDTH..][..WIDTH].fill(FRESH);
            }
        }
        &mut histories[first..].as_chunks_mut().0[0]
    }

    /// That of a scalar in an array, unless the group has touched too many others since its last barrier.
    #[inline(always)]
    pub fn in_array(&mut self, address: usize) -> Option<&mut u64> {
        if !self.firsts.is_empty() {
            self.global.extend(self.firsts.drain(..));
        }
        match self.global.len() < self.room {
            true => Some(self.global.entry(address).or_insert(FRESH)),
            false => self.global.get_mut(&address),
        }
    }

    /// Starts the history of a scalar in an array that the launch has not yet touched, if there is room.
    #[inline(always)]
    pub fn begin_in_array(&mut self, address: usize, record: u32) {
        if self.global.len() + self.firsts.len() < self.room {
            self.firsts.push((address, record.into()));
        }
    }

    pub fn bytes(&self) -> usize {
        let shared = self.shared.iter().map(|it| size_of_val(&it.histories[..]));
        shared.sum::<usize>()
            + (self.global.capacity() + self.firsts.capacity()) * size_of::<(usize, u64)>()
    }
}
