//! A user's library: a helper, a trait and kernels that another crate fills in with its own types.

#![forbid(unsafe_code)]
#![deny(warnings)]

use wavelaunch::prelude::*;

/// The value that is `share` of the way from `from` to `to`.
#[device]
pub fn blend<T: Float>(from: T, to: T, share: T) -> T {
    from + (to - from) * share
}

/// A differential equation in one unknown.
#[device]
pub trait Model: Element {
    /// The slope at `y`.
    fn slope(&self, y: f32) -> f32;

    /// One step of Euler's method.
    fn step(&self, y: f32, dt: f32) -> f32 {
        y + dt * self.slope(y)
    }
}

/// How far to integrate.
#[derive(Clone, Copy, Debug, Element)]
pub struct Schedule {
    /// The length of a step.
    pub dt: f32,
    /// How many steps to take.
    pub steps: u32,
}

/// Many instances of one problem.
#[derive(Arg)]
pub struct Ensemble<'a> {
    /// How far each goes.
    pub schedule: Schedule,
    /// The unknown of each.
    pub y: &'a mut Array<f32>,
}

/// Advances every instance.
#[kernel]
pub fn integrate<M: Model>(item: Item<1>, model: M, ensemble: Ensemble<'_>) {
    let [i] = item.index();
    let mut y = ensemble.y[i];
    for _ in 0..ensemble.schedule.steps {
        y = model.step(y, ensemble.schedule.dt);
    }
    ensemble.y[i] = y;
}

/// The value of the next item in the group, or of the first for the last.
#[device]
pub fn from_next<T: Element>(item: GroupItem<1>, value: T) -> T {
    let ([me], [size]) = (item.local(), item.group_size());
    let mut values = item.shared::<T, 1>([size]);
    values[me] = value;
    item.barrier();
    values[(me + 1) % size]
}

/// Rotates each group's elements by one place.
#[kernel(group_size = [size])]
pub fn rotate<T: Element>(item: GroupItem<1>, x: &mut Array<T>, #[tune(4, 8)] size: usize) {
    let [i] = item.index();
    let next = from_next(item, x[i]);
    x[i] = next;
}

/// Faults on an odd number.
#[device]
pub fn halve(n: u32) -> u32 {
    assert!(n & 1 == 0, "{n} is odd");
    n / 2
}
