//! Keeps a kernel's group sizes few where each one is a compile, as on wgpu and PoCL.
//!
//! Most kernels are launched with a range or two, and those get groups that fit them exactly. A kernel
//! that meets more may meet thousands, so the rest share: small ranges all take one square group, and
//! large ones are rounded up before a group is fitted to them.

use std::sync::Mutex;

use smallvec::SmallVec;
use wavelaunch_backend::lock;
use wavelaunch_ir::{MAX_RANK, Schedule};

use crate::Axes;
use crate::model::Model;

/// The ranges that are fitted exactly.
const TAILORED: usize = 2;
/// A launch of no more items than this is over too soon for its group size to matter.
const SMALL: usize = 1 << 14;
/// That is, unless an item has more operations than this.
const SMALL_WORK: u64 = 1 << 12;
/// The threads of the group that those share.
const THREADS: usize = 64;
/// The idle threads that sharing a group may add to a large range, as a part of it.
const PADDING: f64 = 0.125;

/// The first ranges of one kernel.
#[derive(Default)]
pub(super) struct FirstRanges(Mutex<SmallVec<[Axes; TAILORED]>>);

impl FirstRanges {
    /// Whether a range with these extents is among them, which it becomes if there is room.
    pub fn admit(&self, extents: &Axes) -> bool {
        let mut first = lock(&self.0);
        if !first.contains(extents) && first.len() < TAILORED {
            first.push(*extents);
        }
        first.contains(extents)
    }
}

/// The schedule that small ranges share, unless this one is large, or so thin that it would pad to that.
/// An item has `work` operations.
pub(super) fn common_schedule(model: &Model, extents: &Axes, work: u64) -> Option<Schedule> {
    let (order, mut sides) = (model.order(&[usize::MAX; MAX_RANK]), [1; MAX_RANK]);
    let axes = &order[..model.rank.min(2)];
    for &axis in axes {
        sides[axis] = 1 << (THREADS.ilog2() / axes.len() as u32);
    }
    let padded = (extents.iter().zip(sides))
        .map(|(extent, side)| extent.div_ceil(side).saturating_mul(side));
    let fits = THREADS <= model.max_threads() && work <= SMALL_WORK;
    (fits && padded.fold(1, usize::saturating_mul) <= SMALL).then_some(Schedule {
        order,
        ..Schedule::plain(&sides)
    })
}

/// The schedule of a large range: that of the roundest range near it whose groups pad this one little.
pub(super) fn rounded_schedule(model: &Model, unfitted: &Schedule, extents: &Axes) -> Schedule {
    let pads_little = |schedule: &Schedule| {
        let each = (0..model.rank).map(|axis| {
            let threads = extents[axis].div_ceil(schedule.items[axis]).max(1);
            threads.div_ceil(schedule.group[axis]) as f64 * schedule.group[axis] as f64
                / threads as f64
        });
        each.product::<f64>() <= 1.0 + PADDING
    };
    let mut schedules = (1..=5).map(|bits| model.fit(unfitted, &rounded(extents, bits)));
    (schedules.find(pads_little)).unwrap_or_else(|| model.fit(unfitted, extents))
}

/// Each extent rounded up to that many leading bits.
fn rounded(extents: &Axes, bits: u32) -> Axes {
    extents.map(|extent| {
        let unit = 1 << extent.max(1).ilog2().saturating_sub(bits - 1);
        extent.checked_next_multiple_of(unit).unwrap_or(extent)
    })
}
