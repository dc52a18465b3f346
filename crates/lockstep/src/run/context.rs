//! A launch as its threads see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wavelaunch_ir::{Error, Kernel, MAX_RANK, Memory};

use super::batches::Batches;
use super::shadows::Shadows;
use crate::program::{Program, Region};
use crate::{Launch, View};

/// A smaller array is likely to be in a cache that is near the core.
const LARGE_BYTES: usize = 3 << 20;
/// Larger bins would not stay in a core's cache.
const MOST_BIN_BYTES: usize = 16 << 20;

/// Where a region is.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub first: *mut u8,
    /// How many bytes from there may be read even for an inactive lane, since no other thread writes them.
    pub readable: usize,
    /// Whether it is worth fetching ahead of its use.
    pub is_large: bool,
    /// Whether only this thread has it.
    pub is_local: bool,
}

/// What all the threads of a launch share.
pub(crate) struct Context<'a> {
    /// Tells it from every other.
    pub(super) id: u64,
    pub(crate) kernel: &'a Kernel,
    pub(crate) program: Arc<Program>,
    pub(crate) launch: Launch<'a>,
    pub(crate) batches: Batches,
    /// Roughly, how many atomic updates a unit makes.
    pub(super) updates: usize,
    pub(super) shadows: Shadows,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        kernel: &'a Kernel,
        program: Arc<Program>,
        launch: Launch<'a>,
    ) -> Result<Self, Error> {
        static JOBS: AtomicU64 = AtomicU64::new(1);
        let (variant, all) = (&program.variant, launch.counts.iter().product());
        let size = variant.unit_size();
        let local = program.regions.iter().map(|region| match region.memory {
            Memory::Shared(_) => region.bytes.div_ceil(size),
            _ => region.bytes,
        });
        let lane_bytes =
            (program.busy_bytes + local.sum::<usize>()) >> u32::from(program.is_sparse);
        let spanned = &launch.counts[variant.first_spanned..kernel.rank];
        Ok(Self {
            id: JOBS.fetch_add(1, Relaxed),
            batches: Batches::new(spanned, all, size, lane_bytes, launch.threads),
            shadows: Shadows::new(kernel, &program, &launch)?,
            updates: launch.updates.max(1).saturating_mul(size),
            kernel,
            program,
            launch,
        })
    }

    /// The units that fall to one thread.
    pub(super) fn share(&self) -> usize {
        (self.launch.counts.iter().product::<usize>()).div_ceil(self.launch.threads)
    }

    /// How many bins would stand for a region, if a thread can gain by having those.
    pub(super) fn bins(&self, region: &Region) -> Option<usize> {
        let (Memory::Global(array), Some(_)) = (region.memory, region.combined) else {
            return None;
        };
        let param = &self.kernel.arrays[array as usize];
        let bytes =
            self.launch.arrays[array as usize].reach(param.rank) * param.element.size as usize;
        let len = bytes / region.ty.size() as usize;
        (bytes <= MOST_BIN_BYTES && self.pays_for_bins(len, self.share())).then_some(len)
    }

    /// Each bin costs at most one atomic update in the end.
    pub(super) fn pays_for_bins(&self, bins: usize, units: usize) -> bool {
        2 * bins <= units.saturating_mul(self.updates)
    }

    /// The region that stands for the items' values, if there is one, and the bytes of each.
    pub(super) fn values(&self) -> Option<(usize, usize)> {
        let array = self.launch.arrays.len();
        let mut regions = self.program.regions.iter();
        let region = regions.position(|it| it.memory == Memory::Global(array as u32))?;
        Some((region, self.kernel.arrays[array].element.size as usize))
    }

    /// That of the values starts as null.
    pub(super) fn span(&self, array: usize) -> Span {
        let (param, view) = (&self.kernel.arrays[array], self.launch.arrays.get(array));
        // A gap may be another view's, and a struct may have padding. No two indices of a view share an
        // element, so one that reaches no further than its length has no gap.
        let is_whole =
            |view: &&View| view.reach(param.rank) == view.shape[..param.rank].iter().product();
        let whole = view
            .filter(|_| !param.writable && param.element.scalar.is_some())
            .filter(is_whole);
        Span {
            first: view.map_or(std::ptr::null_mut(), |view| view.first),
            readable: whole.map_or(0, |view| {
                view.reach(param.rank) * param.element.size as usize
            }),
            is_large: view.is_some_and(|view| {
                view.reach(param.rank) * param.element.size as usize > LARGE_BYTES
            }),
            is_local: false,
        }
    }

    /// The index of a unit among all.
    pub(super) fn index_of(&self, unit: usize) -> [usize; MAX_RANK] {
        unflatten(unit, &self.launch.counts[..self.kernel.rank])
    }

    /// The index of a unit's item.
    pub(super) fn item(&self, unit: usize, local: usize) -> Vec<usize> {
        let Launch { start, group, .. } = &self.launch;
        let (unit, local) = (
            self.index_of(unit),
            unflatten(local, &group[..self.kernel.rank]),
        );
        let index = |axis: usize| start[axis].wrapping_add(unit[axis] * group[axis] + local[axis]);
        (0..self.kernel.rank).map(index).collect()
    }
}

fn unflatten(mut number: usize, sides: &[usize]) -> [usize; MAX_RANK] {
    let mut index = [0; MAX_RANK];
    for axis in (1..sides.len()).rev() {
        (index[axis], number) = (number % sides[axis], number / sides[axis]);
    }
    index[0] = number;
    index
}
