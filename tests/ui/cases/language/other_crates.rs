//! Nothing unmarked from another crate.

use std::num::Wrapping;
use std::time::Duration;

use wavelaunch::prelude::*;

#[kernel]
fn function(item: Item<1>, y: &mut Array<u32>) {
    y[item.index()] = std::hint::black_box(y[item.index()]);
}

#[kernel]
fn associated_function(item: Item<1>, y: &mut Array<u64>) {
    let time = Duration::from_secs(y[item.index()]);
    y[item.index()] = time.as_secs();
}

#[kernel]
fn value(item: Item<1>, y: &mut Array<u32>) {
    let count = Wrapping(y[item.index()]);
    y[item.index()] = count.0;
}

#[kernel]
fn parameter(item: Item<1>, time: Duration, y: &mut Array<u64>) {
    y[item.index()] = time.as_secs();
}

#[kernel]
fn element(item: Item<1>, counts: &Array<Wrapping<u32>>, y: &mut Array<u32>) {
    let [i] = item.index();
    y[i] = (counts[i] + counts[0]).reverse_bits().0;
}

fn main() {}
