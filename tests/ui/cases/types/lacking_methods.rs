//! Methods that Rust has and kernels do not, and one that neither has.

use wavelaunch::prelude::*;

#[kernel]
fn swapped(item: Item<1>, y: &mut Array<u32>) {
    y[item.index()] = y[item.index()].to_be();
}

#[kernel]
fn generic<T: Number>(item: Item<1>, a: T, y: &mut Array<T>) {
    y[item.index()] = a.wrapping_add(a);
}

#[kernel]
fn sorted(item: Item<1>, y: &mut Array<u32>) {
    let mut three = [y[item.index()], 1, 2];
    three.select_nth_unstable(1);
    y[item.index()] = three[1];
}

#[kernel]
fn misspelt(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    y[item.index()] = x[item.index()].sqr();
}

fn main() {}
