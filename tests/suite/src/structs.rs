//! Structs and enums, as locals, arguments and elements.

use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use crate::check::*;

cases!("structs":
    chosen_by_a_branch,
    operators,
    mixed_fields,
    wide_fields[F64, Unchecked],
    odd_sizes,
    two_items_write_one_element,
    enums,
    in_shared_memory,
    generic,
);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Point {
    x: f32,
    y: f32,
}

#[device]
impl Point {
    const ORIGIN: Self = Self { x: 0.0, y: 0.0 };

    fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    fn square(&self) -> f32 {
        self.dot(*self)
    }

    fn turn(&mut self) {
        *self = Self::new(-self.y, self.x);
    }
}

#[device]
impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

#[device]
impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

#[device]
impl Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[device]
impl Mul<Point> for f32 {
    type Output = Point;

    fn mul(self, point: Point) -> Point {
        Point::new(self * point.x, self * point.y)
    }
}

/// Differs from `Add`, to show which of them ran.
#[device]
impl AddAssign for Point {
    fn add_assign(&mut self, other: Self) {
        self.x += other.y;
        self.y += other.x;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Phase {
    Solid,
    Liquid = 5,
    Gas = 200,
}

#[device]
impl Phase {
    fn heated(self) -> Self {
        match self {
            Self::Solid => Self::Liquid,
            Phase::Liquid | Phase::Gas => Phase::Gas,
        }
    }
}

/// Rust reorders these fields, and pads them.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Particle {
    alive: bool,
    at: Point,
    charge: i8,
    history: [i16; 3],
    phase: Phase,
    id: u32,
    weight: f16,
}

fn particle(k: usize) -> Particle {
    Particle {
        alive: k % 2 == 1,
        at: Point::new(k as f32, -2.0),
        charge: -(k as i8),
        history: [1, -2, k as i16],
        phase: [Phase::Solid, Phase::Liquid, Phase::Gas][k % 3],
        id: 1_000_000 + k as u32,
        weight: f16::from_f32(k as f32),
    }
}

fn chosen_by_a_branch(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct P {
        a: f32,
    }
    #[kernel]
    fn choose(item: Item<1>, out: &mut Array<f32>) {
        let c = item.linear() == 1;
        let p = if c { P { a: 1.0 } } else { P { a: 0.0 } };
        let q = match item.linear() {
            0 => Some(Point {
                y: 8.0,
                ..Point::ORIGIN
            }),
            1 => None,
            _ => Some(Point::new(2.0, 3.0)),
        };
        out[item.index()] = match q {
            Some(Point { x: 0.0, y }) => y,
            Some(Point { x, .. }) => x,
            None => p.a,
        };
    }

    let mut out = Array::zeros(device, 3)?;
    choose(&mut out).launch(3)?;
    assert_eq!(out.to_vec()?, [8.0, 1.0, 2.0]);
    Ok(())
}

fn operators(device: &Device) -> Result<()> {
    #[kernel]
    fn operate(_item: Item<1>, a: Point, b: Point, out: &mut Array<Point>) {
        out[0] = a + 2.0 * b;
        out[1] = a - b;
        let mut local = a;
        local += b;
        local.turn();
        out[2] = local;
        out[3] += b;
        out[4].turn();
        out[5] = Point::new(a.dot(b), out[5].square());
    }

    let (a, b) = (Point::new(1.0, 2.0), Point::new(10.0, 30.0));
    let mut out = Array::full(device, 6, Point::new(3.0, 4.0))?;
    operate(a, b, &mut out).launch(1)?;
    let want = [(21, 62), (-9, -28), (-12, 31), (33, 14), (-4, 3), (70, 25)];
    assert_same(
        &out.to_vec()?,
        want.map(|(x, y)| Point::new(x as f32, y as f32)),
    );
    // They are ordinary functions on the host too.
    assert_eq!((a - b).square(), 865.0);
    Ok(())
}

fn mixed_fields(device: &Device) -> Result<()> {
    #[kernel]
    fn age(item: Item<1>, by: Particle, old: &mut Array<Particle>, new: &mut Array<Particle>) {
        let [i] = item.index();
        let mut copy = old[i];
        copy.alive = !copy.alive;
        copy.at.y *= by.at.x;
        copy.charge += by.charge;
        copy.history[i % 3] = by.history[(i + 1) % 3];
        copy.phase = copy.phase.heated();
        copy.weight += by.weight;
        new[i] = Particle { id: by.id, ..copy };
        old[i].history[i % 2] -= 100;
        old[i].at.x = old[i].charge as f32;
    }

    let by = particle(7);
    let mut old = upload(device, &Vec::from_iter((0..50).map(particle)))?;
    let mut new = Array::zeros(device, 50)?;
    age(by, &mut old, &mut new).launch(..)?;
    for (i, got) in old.to_vec()?.into_iter().zip(new.to_vec()?).enumerate() {
        let (mut old, mut new) = (particle(i), particle(i));
        old.history[i % 2] -= 100;
        old.at.x = old.charge.into();
        new.alive ^= true;
        new.at.y = -14.0;
        new.charge -= 7;
        new.history[i % 3] = by.history[(i + 1) % 3];
        new.phase = [Phase::Liquid, Phase::Gas, Phase::Gas][i % 3];
        new.weight = f16::from_f32(i as f32 + 7.0);
        new.id = by.id;
        assert_eq!(got, (old, new));
    }
    Ok(())
}

fn wide_fields(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Padded(u8, f64, u16, i64, f32);
    #[kernel]
    fn add(item: Item<1>, by: Padded, x: &mut Array<Padded>) {
        let Padded(a, b, c, d, e) = x[item.index()];
        x[item.index()] = Padded(a + by.0, b + by.1, c + by.2, d + by.3, e + by.4);
    }

    let mut x = Array::full(device, 3, Padded(255, 1e15, 2, -1 << 40, 0.5))?;
    add(Padded(2, 0.25, 3, 1, 1.0), &mut x).launch(..)?;
    let want = Padded(1, 1e15 + 0.25, 5, (-1 << 40) + 1, 1.5);
    assert_eq!(x.to_vec()?, [want; 3]);
    Ok(())
}

/// Elements of three bytes straddle words.
fn odd_sizes(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Rgb(u8, u8, u8);
    #[kernel]
    fn to_bgr(item: Item<2>, pixels: &mut Array<Rgb, 2>) {
        let Rgb(r, g, b) = pixels[item.index()];
        pixels[item.index()] = Rgb(b, g, r);
    }

    let data: Vec<Rgb> = (0..63).map(|k| Rgb(k, k + 64, k + 128)).collect();
    let mut pixels = Array::from_slice(device, [9, 7], &data)?;
    to_bgr(&mut pixels.slice_mut((.., 1..7))).launch(..)?;
    pixels.slice_mut((.., 6..7)).fill(Rgb(1, 2, 3))?;
    let want = (0..63).map(|k| match k % 7 {
        0 => Rgb(k, k + 64, k + 128),
        6 => Rgb(1, 2, 3),
        _ => Rgb(k + 128, k + 64, k),
    });
    assert_same(&pixels.to_vec()?, want);
    Ok(())
}

fn two_items_write_one_element(device: &Device) -> Result<()> {
    #[kernel]
    fn one_field_each(item: Item<2>, x: &mut Array<Particle>) {
        let [field, i] = item.index();
        match field {
            0 => x[i].at.x = 1.0,
            1 => x[i].at.y += 5.0,
            2 => x[i].charge = 9,
            3 => x[i].history[1] = 4,
            _ => x[i].alive = true,
        }
    }

    let mut x = Array::full(device, 4000, particle(2))?;
    one_field_each(&mut x).launch([5, 4000])?;
    let want = Particle {
        alive: true,
        at: Point::new(1.0, 3.0),
        charge: 9,
        history: [1, 4, 2],
        ..particle(2)
    };
    assert_same(&x.to_vec()?, vec![want; 4000]);
    Ok(())
}

fn enums(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(i32)]
    enum Sign {
        Minus = -1,
        Zero,
        Plus,
    }
    #[kernel]
    fn heat(item: Item<1>, skip: Phase, sign: Sign, x: &mut Array<Phase>, codes: &mut Array<i32>) {
        let [i] = item.index();
        if x[i] != skip {
            x[i] = x[i].heated();
        }
        let other = if x[i] == Phase::Gas {
            Sign::Plus
        } else {
            Sign::Zero
        };
        codes[i] = x[i] as i32 * sign as i32 + other as i32;
    }

    assert_eq!(Array::<Sign>::zeros(device, 1)?.to_vec()?, [Sign::Zero]);
    let mut x = upload(device, &[Phase::Solid, Phase::Liquid, Phase::Gas])?;
    let mut codes = Array::zeros(device, 3)?;
    heat(Phase::Liquid, Sign::Minus, &mut x, &mut codes).launch(3)?;
    assert_eq!(x.to_vec()?, [Phase::Liquid, Phase::Liquid, Phase::Gas]);
    assert_eq!(codes.to_vec()?, [-5, -5, -199]);
    Ok(())
}

fn in_shared_memory(device: &Device) -> Result<()> {
    #[kernel]
    fn reverse(item: GroupItem<1>, x: &mut Array<Particle>) {
        let ([me], [size]) = (item.local(), item.group_size());
        let mut tile = item.shared::<Particle, 1>([size]);
        tile[me] = x[item.index()];
        item.barrier();
        tile[size - 1 - me].id = me as u32;
        x[item.index()] = tile[size - 1 - me];
    }

    let mut x = upload(device, &Vec::from_iter((0..21).map(particle)))?;
    reverse(&mut x).group_size(21).launch(21)?;
    let want = (0..21).map(|k| Particle {
        id: k as u32,
        ..particle(20 - k)
    });
    assert_same(&x.to_vec()?, want);
    Ok(())
}

fn generic(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Tagged<T: Number, const N: usize> {
        tag: u8,
        values: [T; N],
    }
    #[device]
    impl<T: Number, const N: usize> Tagged<T, N> {
        fn total(&self) -> T {
            let mut total = T::ZERO;
            for k in 0..N {
                total += self.values[k];
            }
            total
        }
    }
    #[kernel]
    fn widen(item: Item<1>, x: &Array<Tagged<i16, 3>>, out: &mut Array<Tagged<f32, 2>>) {
        let small = x[item.index()];
        let values = [small.total() as f32, 0.5];
        out[item.index()] = Tagged {
            tag: small.tag + 1,
            values,
        };
    }

    let x = Array::full(
        device,
        2,
        Tagged {
            tag: 4,
            values: [1, -20, 300],
        },
    )?;
    let mut out = Array::zeros(device, 2)?;
    widen(&x, &mut out).launch(2)?;
    assert_eq!(
        out.to_vec()?,
        [Tagged {
            tag: 5,
            values: [281.0, 0.5]
        }; 2]
    );
    Ok(())
}
