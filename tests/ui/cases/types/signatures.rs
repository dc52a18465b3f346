//! What a kernel's signature cannot be.

use wavelaunch::prelude::*;

#[kernel]
fn no_item(y: &mut Array<f32>) {}

#[kernel]
fn returns(item: GroupItem<1>) -> f32 {}

#[kernel]
fn slice(item: Item<1>, x: &[f32]) {}

#[kernel(block_size = 64)]
fn unknown_option(item: Item<1>) {}

#[kernel]
fn changes_a_number(_item: Item<1>, _total: &mut f32) {}

fn main() {}
