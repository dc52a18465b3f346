//! Generics, traits, constants and paths.

use std::fmt::Debug;

use crate::check::*;

cases!("generics":
    narrow_numbers[Unchecked],
    wide_numbers[F64],
    integers[Unchecked],
    const_parameters,
    constants_and_tables,
    traits,
    paths,
);

#[kernel]
fn polynomial<T: Number, U: Number>(item: Item<1>, a: T, x: &Array<T>, out: &mut Array<U>) {
    let x = x[item.index()];
    let value = (a * x + T::ONE) * x - T::of(3.0);
    out[item.index()] = if x > T::ZERO { value.max(a) } else { a }.cast::<U>();
}

fn assert_polynomial<T: Number, U: Number + Debug>(device: &Device, want: [U; 3]) -> Result<()> {
    let x = upload(device, &[T::of(0.0), T::of(3.0), T::of(12.0)])?;
    let mut out = Array::<U>::zeros(device, 3)?;
    polynomial(T::of(2.0), &x, &mut out).launch(3)?;
    assert_eq!(out.to_vec()?, want);
    Ok(())
}

/// Instances of one kernel must not be taken for each other.
fn narrow_numbers(device: &Device) -> Result<()> {
    assert_polynomial::<f32, i32>(device, [2, 18, 297])?;
    assert_polynomial::<f32, u8>(device, [2, 18, 255])?;
    assert_polynomial::<i32, u8>(device, [2, 18, 41])?;
    assert_polynomial::<u8, f32>(device, [2.0, 18.0, 41.0])?;
    assert_polynomial::<f16, i16>(device, [2, 18, 297])
}

fn wide_numbers(device: &Device) -> Result<()> {
    assert_polynomial::<f64, u64>(device, [2, 18, 297])?;
    assert_polynomial::<i64, f64>(device, [2.0, 18.0, 297.0])
}

fn integers(device: &Device) -> Result<()> {
    #[device]
    fn gcd<T>(mut a: T, mut b: T) -> T
    where
        T: Int,
    {
        while b != T::ZERO {
            (a, b) = (b, a % b);
        }
        a
    }
    #[device]
    fn lowest_bit<T: Int>(a: T) -> T {
        a & (!a + T::ONE)
    }
    #[kernel]
    fn both(item: Item<1>, x: &mut Array<u32>) {
        let n = x[item.index()];
        x[item.index()] = 1000 * gcd(n, 36) + gcd::<u8>(n as u8, 35) as u32 + lowest_bit(n);
    }

    let mut x = upload(device, &[0, 24, 270])?;
    both(&mut x).launch(3)?;
    assert_eq!(x.to_vec()?, [36_035, 12_009, 18_009]);
    assert_eq!((gcd(12i64, 18), lowest_bit(0u8)), (6, 0));
    Ok(())
}

fn const_parameters(device: &Device) -> Result<()> {
    #[device]
    fn window<const N: usize>(x: &Array<i32>, start: usize) -> [i32; N] {
        let mut values = [0; N];
        for k in 0..N {
            values[k] = x[start + k];
        }
        values
    }
    #[kernel]
    fn ends<const N: usize, const NEGATE: bool>(
        item: Item<1>,
        x: &Array<i32>,
        out: &mut Array<i32>,
    ) {
        let values = window::<N>(x, item.linear());
        let sum = values[0] + values[N - 1];
        out[item.index()] = if NEGATE { -sum } else { sum };
    }

    let x = upload(device, &[1, 10, 100, 1000])?;
    let mut out = Array::zeros(device, 2)?;
    ends::<2, false>(&x, &mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [11, 110]);
    ends::<3, true>(&x, &mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [-101, -1010]);
    Ok(())
}

fn constants_and_tables(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Step {
        by: i8,
        weight: f32,
    }
    const SIDE: usize = 2 + 1;
    const SQUARES: [u16; 256] = {
        let (mut table, mut k) = ([0; 256], 0);
        while k < 256 {
            table[k] = (k * k) as u16;
            k += 1;
        }
        table
    };
    const SOBEL: [[i32; SIDE]; SIDE] = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
    const STEPS: [Step; 2] = [
        Step {
            by: -3,
            weight: 0.5,
        },
        Step { by: 4, weight: 8.0 },
    ];
    const PAIR: (u8, bool) = (9, true);

    #[kernel]
    fn look_up(item: Item<1>, out: &mut Array<i32, 2>) {
        const LOCAL: i32 = 1 << 20;
        let [i] = item.index();
        let step = STEPS[i % STEPS.len()];
        out[[i, 0]] = SQUARES[255 - i] as i32;
        out[[i, 1]] = SOBEL[i / SIDE % SIDE][i % SIDE];
        out[[i, 2]] = step.by as i32 * (2.0 * step.weight) as i32;
        out[[i, 3]] = if PAIR.1 { LOCAL + PAIR.0 as i32 } else { 0 };
    }

    let mut out = Array::zeros(device, [256, 4])?;
    look_up(&mut out).launch(256)?;
    let want = (0..256).flat_map(|i| {
        let square = (255 - i as i32).pow(2);
        [
            square,
            SOBEL[i / 3 % 3][i % 3],
            [-3, 64][i % 2],
            (1 << 20) + 9,
        ]
    });
    assert_same(&out.to_vec()?, want);
    Ok(())
}

#[device]
trait Shape: Element {
    const CORNERS: u32;

    fn unit() -> Self;

    fn area(&self) -> f32;

    fn score(&self) -> f32 {
        self.area() + Self::CORNERS as f32
    }
}

#[derive(Clone, Copy, Element)]
struct Square(f32);

#[device]
impl Shape for Square {
    const CORNERS: u32 = 4;

    fn unit() -> Self {
        Self(1.0)
    }

    fn area(&self) -> f32 {
        self.0 * self.0
    }
}

/// A user's trait on a built-in type, with the default method replaced.
#[device]
impl Shape for u32 {
    const CORNERS: u32 = 0;

    fn unit() -> Self {
        7
    }

    fn area(&self) -> f32 {
        *self as f32
    }

    fn score(&self) -> f32 {
        -self.area()
    }
}

fn traits(device: &Device) -> Result<()> {
    #[kernel]
    fn rate<S: Shape>(_item: Item<1>, shape: S, out: &mut Array<f32>) {
        out[0] = shape.score();
        out[1] = S::unit().area();
        out[2] = <S as Shape>::area(&shape) + S::CORNERS as f32;
    }

    let mut out = Array::zeros(device, 3)?;
    rate(Square(3.0), &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [13.0, 1.0, 13.0]);
    rate(5u32, &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [-5.0, 7.0, 5.0]);
    Ok(())
}

mod first {
    use wavelaunch::prelude::*;

    pub(super) const OFFSET: u32 = 1000;

    #[device]
    pub(super) fn change(n: u32) -> u32 {
        n + 1
    }

    #[kernel]
    pub(super) fn apply(item: Item<2>, image: &mut super::Image) {
        image[item.index()] = change(image[item.index()]);
    }
}

/// Has the same names as `first`, and imports nothing.
mod second {
    #[wavelaunch::device]
    pub(super) fn change(n: u32) -> u32 {
        n * 10
    }

    #[wavelaunch::kernel]
    pub(super) fn apply(item: wavelaunch::Item<2>, image: &mut wavelaunch::Array<u32, 2>) {
        image[item.index()] = self::change(image[item.index()]);
    }
}

type Image = Array<u32, 2>;

fn paths(device: &Device) -> Result<()> {
    use second::change as tenfold;

    #[kernel]
    fn mix(item: Item<2>, image: &mut Image) {
        let n = tenfold(crate::generics::first::change(image[item.index()]));
        image[item.index()] = u32::max(n, 5) + first::OFFSET;
    }

    let mut image = Array::full(device, [1, 2], 1)?;
    first::apply(&mut image).launch(..)?;
    second::apply(&mut image).launch(..)?;
    mix(&mut image).launch(..)?;
    assert_eq!(image.to_vec()?, [1210; 2]);
    Ok(())
}
