//! Indexing on the host, and a number where a slice needs a range.

use wavelaunch::prelude::*;

fn read(x: &Array<f32>) -> f32 {
    x[0]
}

fn write(image: &mut Array<f32, 2>) {
    image[[0, 1]] = 1.0;
}

fn row(image: &Array<f32, 2>) {
    image.slice((1, ..));
}

fn main() {}
