//! What a closure cannot do.

use wavelaunch::prelude::*;

#[kernel]
fn waits(item: GroupItem<1>, y: &mut Array<f32>) {
    y[item.index()] = (0..4).map(|k| item.group_sum(k as f32)).sum();
}

#[device]
fn scale(by: f32) -> impl Fn(f32) -> f32 {
    move |v| by * v
}

#[kernel]
fn maps(item: Item<1>, change: impl Fn(f32) -> f32, y: &mut Array<f32>) {
    y[item.index()] = change(y[item.index()]);
}

fn unmarked(y: &mut Array<f32>) {
    let _ = maps(|v: f32| 2.0 * v, y);
}

#[device]
fn outlives_its_range(n: u32) -> u32 {
    let mut range = 0..n;
    let total = || range.sum::<u32>();
    range = 0..10;
    total() + range.end
}

fn main() {}
