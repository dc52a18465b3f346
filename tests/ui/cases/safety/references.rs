//! No reference to an element outlives its statement.

use wavelaunch::prelude::*;

#[kernel]
fn bound(item: Item<1>, y: &mut Array<f32>) {
    let element = &mut y[item.index()];
    *element = 1.0;
}

#[kernel]
fn by_pattern(item: Item<1>, y: &mut Array<f32>) {
    let ref mut element = y[item.index()];
    *element = 1.0;
}

#[device]
fn returned(element: &mut f32) -> &mut f32 {
    element
}

#[kernel]
fn out_of_a_closure(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    y[item.index()] = *(0..4).map(|k| &x[k]).last().unwrap();
}

#[kernel]
fn to_many_elements(item: Item<1>, y: &mut Array<f32>) {
    y.iter_mut().for_each(|element| *element = 1.0);
}

#[kernel]
fn to_a_slice(item: Item<1>, y: &mut Array<f32>) {
    y[0..2].fill(1.0);
}

fn main() {}
