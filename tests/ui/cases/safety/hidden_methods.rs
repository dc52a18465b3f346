//! Rust would call the type's own method, and a kernel the trait's.

use wavelaunch::prelude::*;

#[device]
trait Shape {
    fn area(&self) -> f32;

    fn rim(&self) -> f32 {
        0.0
    }
}

#[derive(Clone, Copy, Element)]
struct Disc(f32);

impl Disc {
    fn area(&self) -> f32 {
        12.0
    }
}

#[device]
impl Shape for Disc {
    fn area(&self) -> f32 {
        0.0
    }
}

#[derive(Clone, Copy, Element)]
struct Ring<T: Int, const N: usize>([T; N]);

impl Ring<u8, 2> {
    fn rim(&self) -> f32 {
        6.0
    }
}

#[device]
impl<T: Int, const N: usize> Shape for Ring<T, N> {
    fn area(&self) -> f32 {
        0.0
    }
}

#[device]
trait Between {
    fn to_be(self) -> Self;
}

#[device]
impl Between for u32 {
    fn to_be(self) -> Self {
        0
    }
}

fn main() {}
