//! What an iterator cannot do.

use wavelaunch::prelude::*;

#[kernel]
fn collected(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    y[item.index()] = x.iter().collect::<Vec<_>>()[0];
}

#[kernel]
fn resumed(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    let mut values = x.iter();
    let first = values.next().unwrap();
    y[item.index()] = first + values.sum::<f32>();
}

#[kernel]
fn of_another_type(item: Item<1>, x: &Array<f32>, y: &mut Array<f64>) {
    y[item.index()] = x.iter().sum();
}

#[kernel]
fn goes_along_a_row(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32>) {
    let row = x.row(0);
    y[item.index()] = row.next().unwrap();
}

fn main() {}
