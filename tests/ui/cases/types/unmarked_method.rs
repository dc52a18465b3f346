//! A method needs `#[device]` on its `impl`.

use wavelaunch::prelude::*;

#[derive(Clone, Copy, Element)]
struct Metres(f32);

impl Metres {
    fn feet(self) -> f32 {
        self.0 / 0.3048
    }
}

#[kernel]
fn k(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    let length = Metres(x[i]);
    y[i] = length.feet();
}

fn main() {}
