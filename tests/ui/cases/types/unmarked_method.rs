//! A method needs `#[device]` on its `impl`.

use wavelaunch::prelude::*;

#[derive(Clone, Copy, Element)]
struct Metres(f32);

impl Metres {
    fn feet(self) -> f32 {
        self.0 / 0.3048
    }

    fn double(&mut self) {
        self.0 *= 2.0;
    }

    fn one() -> Self {
        Self(1.0)
    }
}

#[device]
impl Metres {
    fn inches(&self) -> f32 {
        self.0 / 0.0254
    }
}

#[derive(Arg)]
struct Road {
    lengths: Array<f32>,
}

impl Road {
    fn start(&self) -> f32 {
        0.0
    }
}

#[kernel]
fn k(item: Item<1>, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    let length = Metres(x[i]);
    y[i] = length.feet();
}

#[device]
fn shared(length: &Metres) -> f32 {
    length.feet()
}

#[device]
fn borrowed(length: &mut Metres) {
    length.double();
}

#[device]
fn temporary(x: f32) -> f32 {
    Metres(x).feet()
}

#[device]
fn by_path() -> Metres {
    Metres::one()
}

#[device]
fn bundled(road: &Road) -> f32 {
    road.start()
}

#[device]
fn misspelt(length: Metres) -> f32 {
    length.inchs()
}

#[derive(Arg)]
struct Outputs<'a> {
    lengths: &'a mut Array<f32>,
}

/// This is no mistake: a stand-in must not hide the methods of a `&mut` that a pattern binds.
#[device]
fn unpacked(outputs: Outputs<'_>) -> f32 {
    let Outputs { lengths } = outputs;
    lengths.wrapped(lengths.shape()[0] - 1, 1)
}

fn main() {}
