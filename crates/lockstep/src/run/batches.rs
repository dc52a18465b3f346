//! How a range is cut into batches.
//!
//! A batch is a box of units: one along the first axes, some along the *first spanned* axis, and all
//! along the rest. So its units are consecutive, and each lane has the same place in every batch. For
//! items over 1000 x 3, a batch of 48 lanes is 16 x 3.

use std::ops::Range;

use crate::lanes::WIDTH;

/// With fewer lanes than this, going from step to step would take most of the time. Items in such short
/// rows then share a batch with those of other rows, though their indices are no longer scalars.
const FEWEST_ITEMS: usize = 64;
/// Likewise for groups, whose steps often have few active lanes.
const FEWEST_IN_GROUPS: usize = 512;

/// What a batch touches should stay in the first cache.
const CACHE_BYTES: usize = 32 << 10;
const LANES: Range<usize> = 256..4096;

/// The first axis along which a batch has several units, or the rank if it has only one.
pub(crate) fn first_spanned(counts: &[usize], unit_size: usize, shared_bytes: u64) -> usize {
    let fewest = match unit_size {
        _ if 2 * shared_bytes > CACHE_BYTES as u64 || unit_size > FEWEST_IN_GROUPS => {
            return counts.len();
        }
        1 => FEWEST_ITEMS,
        _ => FEWEST_IN_GROUPS,
    };
    let mut lanes = unit_size;
    let mut is_enough = |count: &usize| {
        lanes = lanes.saturating_mul(*count);
        lanes >= fewest
    };
    counts.iter().rposition(&mut is_enough).unwrap_or(0)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Batches {
    pub unit_size: usize,
    /// The units in a whole batch.
    pub units: usize,
    /// Those that share an index along the axes before the first spanned. No batch has two such slabs.
    slab: usize,
    /// The lanes that a batch has room for: whole blocks.
    pub lanes: usize,
    /// Chunks are best cut at multiples of this many units.
    pub grain: usize,
}

impl Batches {
    /// `spanned` are the counts from the first spanned axis on, and `all` is the number of units.
    pub fn new(
        spanned: &[usize],
        all: usize,
        unit_size: usize,
        lane_bytes: usize,
        threads: usize,
    ) -> Self {
        let (&along, inner) = spanned.split_first().unwrap_or((&1, &[]));
        let inner: usize = inner.iter().product();
        let wanted = (CACHE_BYTES / lane_bytes.max(1)).clamp(LANES.start, LANES.end);
        // Each thread needs a batch, but gains nothing from less than a block.
        let share = all.div_ceil(threads).max(WIDTH.div_ceil(unit_size));
        let most = ((wanted / unit_size).min(share) / inner).max(1);
        // Equal parts, and whole blocks where the last part can take up the difference.
        let whole = (1..=WIDTH).find(|side| (side * inner * unit_size).is_multiple_of(WIDTH));
        let side = along.div_ceil(along.div_ceil(most));
        let side = side.next_multiple_of(whole.filter(|it| *it <= side).unwrap_or(1));
        let (units, slab) = (side.min(along) * inner, along * inner);
        Self {
            unit_size,
            units,
            slab,
            lanes: (units * unit_size).next_multiple_of(WIDTH),
            grain: if all / slab >= 8 * threads {
                slab
            } else {
                units
            },
        }
    }

    /// The units of the batch that has this one.
    pub fn around(&self, unit: usize) -> Range<usize> {
        let within = unit % self.slab;
        let first = unit - within % self.units;
        first..(first + self.units).min(unit - within + self.slab)
    }
}
