//! A `Vec` is on the host.

use wavelaunch::prelude::*;

#[kernel]
fn owned(_item: Item<1>, _x: Vec<f32>) {}

#[kernel]
fn borrowed(_item: Item<1>, _x: &Vec<f32>) {}

fn main() {}
