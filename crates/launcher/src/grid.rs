//! The groups of one launch, laid over the hardware's three dimensions.

use wavelaunch_backend::Limits;
use wavelaunch_ir::{MAX_RANK, Schedule};

use crate::{ArrayArg, Axes, Error, Result, Span, sides_text};

/// Sizes below this are passed to a kernel in 32 bits.
const NARROW: usize = 1 << 31;

/// A range, cut into groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub start: Axes,
    pub end: Axes,
    /// Groups along each axis.
    pub counts: Axes,
    /// Groups along each hardware dimension.
    pub groups: [usize; 3],
    /// Whether all of these, with padding, are below 2^31.
    narrow: bool,
}

impl Grid {
    pub fn new(span: &Span, schedule: &Schedule, rank: usize) -> Result<Self> {
        span.check(rank)?;
        Self::checked(span, schedule, rank).ok_or_else(|| {
            let extents = sides_text(&span.extents(rank)[..rank]);
            let sides = sides_text(&schedule.group[..rank]);
            let asked = match span {
                Span::Items { end, .. } => {
                    format!("a range of {extents} items that ends at {:?}", &end[..rank])
                }
                Span::Groups(_) => format!("a launch of {extents} groups"),
            };
            Error::Launch(format!(
                "{asked}, in whole groups of {sides}, passes the {} that a `usize` can count; \
                 launch a smaller range",
                usize::MAX
            ))
        })
    }

    fn checked(span: &Span, schedule: &Schedule, rank: usize) -> Option<Self> {
        let extents = span.extents(rank);
        let mut grid = Self {
            start: [0; MAX_RANK],
            end: [1; MAX_RANK],
            counts: [1; MAX_RANK],
            groups: [1; 3],
            narrow: true,
        };
        let mut items = usize::from(!extents.contains(&0));
        for (position, &axis) in schedule.order[..rank].iter().enumerate() {
            let step = schedule.group[axis].checked_mul(schedule.items[axis])?;
            let step = step.checked_mul(schedule.turns(axis, rank))?;
            let (start, extent, count) = match span {
                Span::Items { start, .. } => {
                    let (start, extent) = (start[axis], extents[axis]);
                    let early = start - schedule.origin(axis, start);
                    let covered = if extent == 0 { 0 } else { early + extent };
                    (start, extent, covered.div_ceil(step))
                }
                Span::Groups(count) => (0, count[axis].checked_mul(step)?, count[axis]),
            };
            let padded = count.checked_mul(step)?;
            items = items.checked_mul(padded)?;
            grid.narrow &= start.checked_add(padded)? < NARROW;
            (grid.start[axis], grid.end[axis]) = (start, start + extent);
            grid.counts[axis] = count;
            let groups = &mut grid.groups[position.min(2)];
            *groups = groups.saturating_mul(count);
        }
        grid.narrow &= grid.groups[2] < NARROW;
        Some(grid)
    }

    /// Whether some size of this launch needs more than 31 bits.
    pub fn is_wide(&self, arrays: &[&ArrayArg]) -> bool {
        let narrow = |array: &&ArrayArg| {
            let axes = array.shape.iter().zip(&array.strides);
            let last = axes.fold(array.offset, |last, (extent, &stride)| {
                last.saturating_add(extent.saturating_sub(1).saturating_mul(stride))
            });
            last < NARROW
                && array
                    .shape
                    .iter()
                    .chain(&array.strides)
                    .all(|&n| n < NARROW)
        };
        !(self.narrow && arrays.iter().all(narrow))
    }
}

/// A group's sides along the hardware's dimensions, if they fit there.
pub(crate) fn hardware_sides(schedule: &Schedule, limits: &Limits) -> Option<[u32; 3]> {
    let sides = schedule.order.map(|axis| schedule.group[axis]);
    let fit = (0..MAX_RANK).all(|position| {
        let most = limits.max_group.get(position).copied().unwrap_or(1);
        sides[position] <= most as usize
    });
    fit.then(|| [sides[0] as u32, sides[1] as u32, sides[2] as u32])
}

/// The most groups of `threads` that one dispatch can have along each hardware dimension.
pub(crate) fn most_groups(threads: [u32; 3], limits: &Limits) -> [usize; 3] {
    std::array::from_fn(|dimension| {
        let by_threads = limits.max_grid_threads / u64::from(threads[dimension]);
        by_threads.min(limits.max_grid[dimension].into()) as usize
    })
}
