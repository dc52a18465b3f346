//! No static that can change.

use std::sync::atomic::AtomicU32;

use wavelaunch::prelude::*;

static mut GAIN: f32 = 2.0;
static COUNT: AtomicU32 = AtomicU32::new(0);

#[kernel]
fn mutable(item: Item<1>, y: &mut Array<f32>) {
    y[item.index()] = GAIN;
}

#[kernel]
fn atomic(item: Item<1>, y: &mut Array<u32>) {
    let count = &COUNT;
}

fn main() {}
