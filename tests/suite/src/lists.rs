//! Fixed arrays, slices and references.

use std::cmp::{max, min};
use std::{array, mem};

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("lists":
    making_and_changing,
    slices,
    references,
    an_element_is_borrowed_by_a_variable,
    no_waiting_while_an_element_is_borrowed,
    a_function_with_a_standard_name,
);

fn making_and_changing(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let b: [u32; 5] = array::from_fn(|k| note(&mut log, a[k]) + 1);
            b[n % 5]
        },
        std::array::from_fn::<_, 40, _>(|k| note(&mut log, a[k % 8] * k as u32))[n + m],
        a.map(|v| (note(&mut log, v), v + 1))[n % 8].1,
        [m as u32; 40].map(|v| note(&mut log, v + 1))[n],
        {
            let mut b = a;
            b.swap(n % 8, m % 8);
            b.reverse();
            b.iter().fold(0, |all, v| all * 6 + v)
        },
        {
            let mut b = a;
            b[..n].fill(7);
            b[n..].reverse();
            b.iter().fold(0, |all, v| all * 8 + v)
        },
        {
            let mut b = [0; 8];
            b[..n].copy_from_slice(&a[8 - n..]);
            b.iter().fold(0, |all, v| all * 6 + v)
        },
        {
            let mut b = a;
            b[..n].sort();
            b.iter().fold(0, |all, v| all * 6 + v)
        },
        {
            let mut b: [_; 8] = array::from_fn(|k| (a[k] as f32, k as u32));
            b.sort_by(|x, y| y.0.total_cmp(&x.0));
            b[n % 8].1
        },
        u32::from(a[..n].contains(&3)) + 2 * u32::from([(1, 2), (3, 4)].contains(&(a[0], a[1]))),
        {
            let (mut x, mut y) = (a[0], a[1]);
            mem::swap(&mut x, &mut y);
            mem::replace(&mut x, 9) * 100 + min(x, y) * 10 + max(x, y)
        },
    )
}

#[device]
fn weighed(all: &[u32]) -> u32 {
    (0..all.len()).map(|k| all[k] * (k as u32 + 1)).sum()
}

#[device]
fn double(all: &mut [u32]) {
    for v in all {
        *v *= 2;
    }
}

fn slices(device: &Device) -> Result<()> {
    const TABLE: [[u32; 10]; 2] = [
        [3, 1, 4, 1, 5, 9, 2, 6, 5, 3],
        [2, 7, 1, 8, 2, 8, 1, 8, 2, 8],
    ];

    as_rust!(
        device,
        |n, m, a, log| weighed(&a)
            + weighed(&a[n / 2..n])
            + weighed(&a[..=n % 8][..1])
            + weighed(&[]),
        weighed(&TABLE[n % 2][m..]) + TABLE[m % 2].iter().take(n).sum::<u32>(),
        {
            let mut b = a;
            double(&mut b[n..]);
            double(&mut b);
            weighed(&b)
        },
        {
            let tail = &a[n..];
            tail.len() as u32 + u32::from(tail.is_empty()) + tail.get(m).map_or(9, |v| v + 1)
        },
        a[..n].first().unwrap_or(&7) + a[..n].last().copied().unwrap_or(8),
        a[..n]
            .windows(m + 1)
            .map(|w| note(&mut log, weighed(w)))
            .count() as u32,
        a[..n]
            .chunks_exact(m / 2 + 1)
            .rev()
            .fold(0, |all, chunk| all * 6 + chunk[0]),
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Body {
    at: [u32; 2],
    speed: [u32; 2],
}

#[device]
impl Body {
    fn step(&mut self) {
        let Self { at, speed } = self;
        for (at, speed) in at.iter_mut().zip(speed) {
            *at += *speed;
            *speed += 1;
        }
    }
}

fn references(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let (x, y) = (&a[n % 8], &a[0]);
            x * y + u32::from(x > y) + x.pow(2)
        },
        {
            let (x, y) = (&a[0], &a[1]);
            *if n > m { x } else { y }
        },
        {
            let mut b = [a, a];
            for (k, v) in b[n % 2].iter_mut().enumerate() {
                *v += k as u32;
            }
            weighed(&b[0])
        },
        {
            let mut b = [a, a];
            let row = &mut b[n % 2];
            let v = &mut row[m % 8];
            *v = 9;
            weighed(&b[1])
        },
        {
            let mut b = [(a[0], a[1]); 2];
            for (x, y) in &mut b {
                *x += *y;
            }
            b[1].0
        },
        {
            let mut body = Body {
                at: [a[0], a[1]],
                speed: [1, 2],
            };
            body.step();
            body.step();
            body.at[1]
        },
        {
            let mut best = a[0].checked_sub(2);
            if let Some(v) = &mut best {
                *v += 5;
            }
            best.unwrap_or(1)
        },
    )
}

fn an_element_is_borrowed_by_a_variable(device: &Device) -> Result<()> {
    /// Items take each other's elements, so that the CPU works on copies.
    #[kernel]
    fn subject(item: Item<1>, bodies: &mut Array<Body>, seen: &mut Array<u32>) {
        let k = (item.index()[0] + 1) % bodies.len();
        let body = &mut bodies[k];
        body.step();
        let at = &mut body.at;
        at[0] += 100;
        let before = &bodies[k];
        seen[k] = before.at[0];
        for speed in bodies[k].speed.iter_mut() {
            *speed *= 2;
        }
        seen[k] += bodies[k].speed.iter().sum::<u32>();
    }

    let start = [0, 1, 2].map(|k| Body {
        at: [k, 0],
        speed: [1, k],
    });
    let (mut bodies, mut seen) = (upload(device, &start)?, Array::zeros(device, 3)?);
    subject(&mut bodies, &mut seen).launch(3)?;
    assert_same(
        &bodies.to_vec()?,
        (0..3).map(|k| Body {
            at: [k + 101, k],
            speed: [4, 2 * k + 2],
        }),
    );
    assert_same(&seen.to_vec()?, (0..3).map(|k| 107 + 3 * k));
    Ok(())
}

fn no_waiting_while_an_element_is_borrowed(device: &Device) -> Result<()> {
    #[kernel]
    fn by_a_variable(item: GroupItem<1>, x: &mut Array<[u32; 2]>) {
        let element = &mut x[item.index()];
        item.barrier();
        element[0] = 1;
    }

    #[kernel]
    fn by_a_loop(item: GroupItem<1>, x: &mut Array<[u32; 2]>) {
        for part in x[item.index()].iter_mut() {
            item.barrier();
            *part = 1;
        }
    }

    let mut x = Array::zeros(device, 4)?;
    assert_refused(by_a_variable(&mut x).launch(..), &["is borrowed"]);
    assert_refused(by_a_loop(&mut x).launch(..), &["is borrowed"]);
    Ok(())
}

fn a_function_with_a_standard_name(device: &Device) -> Result<()> {
    mod marked {
        #[wavelaunch::device]
        pub fn min(a: u32, b: u32) -> u32 {
            a + b
        }
    }

    mod unmarked {
        pub fn min(a: u32, b: u32) -> u32 {
            a * b
        }
    }

    #[kernel]
    fn own(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = marked::min(2, 3);
    }

    #[kernel]
    fn hidden(item: Item<1>, x: &mut Array<u32>) {
        x[item.index()] = unmarked::min(2, 3);
    }

    let mut x = Array::zeros(device, 1)?;
    own(&mut x).launch(..)?;
    assert_eq!(x.to_vec()?, [5]);
    assert_refused(hidden(&mut x).launch(..), &["not marked `#[device]`"]);
    Ok(())
}
