//! `ArrayRef` is for the host's functions. A user's own type may have the name of a view.

use wavelaunch::prelude::*;

#[kernel]
fn reads(_item: Item<1>, _x: &ArrayRef<f32>) {}

#[kernel]
fn writes(_item: Item<2>, _y: &mut wavelaunch::ArrayRef<f32, 2>) {}

#[kernel]
fn optional(_item: Item<1>, _x: Option<&ArrayRef<f32>>) {}

#[device]
fn first<T: Number>(x: &ArrayRef<T>) -> T {
    x[0]
}

#[derive(Clone, Copy, Element)]
struct View {
    zoom: f32,
}

#[kernel]
fn own_view(item: Item<1>, view: &View, y: &mut Array<f32>) {
    y[item.index()] = view.zoom;
}

fn main() {}
