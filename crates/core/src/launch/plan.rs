//! What a launch would use.

use std::fmt;

use crate::host::range::leading;

/// How a launch is laid out on its device. `Display` gives the reasons.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[kernel]
/// fn clear(item: Item<2>, image: &mut Array<f32, 2>) {
///     image[item.index()] = 0.0;
/// }
///
/// let mut image = Array::zeros(&Device::best()?, [480, 640])?;
/// let plan = clear(&mut image).plan(..)?;
/// assert!(plan.group_size()[1] * plan.group_count()[1] * plan.items_per_thread()[1] >= 640);
/// println!("{plan}");
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan<const N: usize>(pub(crate) wavelaunch_launcher::Plan);

impl<const N: usize> Plan<N> {
    /// The threads of a group along each axis. Any that only help with the loops of those threads'
    /// items lie along no axis, and `Display` tells of them.
    pub fn group_size(&self) -> [usize; N] {
        leading(&self.0.schedule.group)
    }

    /// The groups along each axis.
    pub fn group_count(&self) -> [usize; N] {
        leading(&self.0.group_count)
    }

    /// The items that one thread runs along each axis.
    pub fn items_per_thread(&self) -> [usize; N] {
        let schedule = &self.0.schedule;
        std::array::from_fn(|axis| schedule.items[axis] * schedule.turns(axis, N))
    }

    /// The share of a multiprocessor's threads that such groups can fill, from 0 to 1.
    pub fn occupancy(&self) -> f64 {
        self.0.occupancy
    }
}

impl<const N: usize> fmt::Display for Plan<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
