//! Which items a range stands for.

use wavelaunch_ir::analysis::Follower;
use wavelaunch_launcher::Span;

use crate::host::range::Bounds;
use crate::launch::arguments::Arguments;
use crate::launch::instance::Instance;
use crate::{Axes, Error, Result};

/// What the user asked to run.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// The items of a range.
    Items(&'a [Bounds]),
    /// That many whole groups.
    Groups(Axes),
}

#[inline]
pub(super) fn span(instance: &Instance, arguments: &Arguments, extent: Extent<'_>) -> Result<Span> {
    let axes = match extent {
        Extent::Items(axes) => axes,
        Extent::Groups(count) if instance.kernel.sees_group => return Ok(Span::Groups(count)),
        Extent::Groups(_) => {
            return Err(Error::invalid(
                "`launch_groups` is for kernels that take a `GroupItem`; use `launch`",
            ));
        }
    };
    let (start, end) = corners(instance, arguments, axes)?;
    items_span(instance, start, end)
}

/// Where a range starts and ends.
#[inline]
pub(super) fn corners(
    instance: &Instance,
    arguments: &Arguments,
    axes: &[Bounds],
) -> Result<(Axes, Axes)> {
    let (mut start, mut end) = (Axes::default(), Axes::default());
    for (axis, bounds) in axes.iter().enumerate() {
        let last = match bounds.end {
            Some(last) => last,
            None => open_end(instance, arguments, axis)?,
        };
        // As in Rust, a range that runs backwards is empty.
        (start[axis], end[axis]) = (bounds.start, last.max(bounds.start));
    }
    Ok((start, end))
}

/// The items that cover a range of elements.
#[inline]
pub(crate) fn items_span(instance: &Instance, start: Axes, mut end: Axes) -> Result<Span> {
    let Some(per_item) = &instance.options.per_item else {
        return Ok(Span::Items { start, end });
    };
    for axis in 0..instance.kernel.rank {
        match per_item[axis] {
            1 => {}
            0 => return Err(Error::invalid("`per_item` must be at least 1 on each axis")),
            elements if start[axis] == 0 => end[axis] = end[axis].div_ceil(elements),
            _ => {
                return Err(Error::invalid(format!(
                    "with `per_item`, axis {axis} of the range must start at 0, not {}; pass views \
                     of the arrays instead",
                    start[axis]
                )));
            }
        }
    }
    Ok(Span::Items { start, end })
}

/// What `..` stands for along `axis`.
#[inline]
fn open_end(instance: &Instance, arguments: &Arguments, axis: usize) -> Result<usize> {
    let kernel = &instance.kernel;
    let mut arrays = kernel.arrays.iter().enumerate();
    let why = match arrays.find(|(_, array)| array.writable) {
        None => "there is none".to_owned(),
        Some((_, array)) if array.rank != kernel.rank => {
            format!(
                "`{}` has rank {} and the range has rank {}",
                array.name, array.rank, kernel.rank
            )
        }
        Some((index, array)) if instance.planner.facts().atomic[index] => {
            format!(
                "`{}` is updated atomically, so its shape need not be the range",
                array.name
            )
        }
        Some((index, array)) => {
            let followers = &instance.followers()[axis];
            if array.element.size == 0 || is_the_range(followers, arguments, index, axis) {
                return Ok(arguments.arrays()[index].shape[axis]);
            }
            format!(
                "`{}` is not written at an index that follows the item's, so its shape need not be \
                 the range",
                array.name
            )
        }
    };
    Err(Error::invalid(format!(
        "`..` stands for the shape of the first `&mut` array, but {why}; give the range in full, \
         as in `launch(x.shape())`"
    )))
}

/// Whether the extent of the array at `index` along `axis` is surely how many items there should be:
/// it is written at the item's index, or it agrees with the arrays that are. If none are, as in
/// `out[order[i]] = x[i]`, it must agree with those that are read there.
#[inline]
fn is_the_range(followers: &[Follower], arguments: &Arguments, index: usize, axis: usize) -> bool {
    let extent = |array: usize, axis: usize| arguments.arrays()[array].shape[axis];
    let written = |follower: &&Follower| follower.is_written;
    if (followers.iter().filter(written)).any(|one| (one.array, one.axis) == (index, axis)) {
        return true;
    }
    let any_written = followers.iter().any(|follower| follower.is_written);
    let mut witnesses = followers.iter().filter(|one| one.is_written == any_written);
    !followers.is_empty() && witnesses.all(|one| extent(one.array, one.axis) == extent(index, axis))
}
