//! More of `std`, each line beside plain Rust: results, bytes, chunks, stateful adapters and bounds.

use std::ops::{Add, Mul, Range};

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("standard":
    options_and_results,
    bytes_and_tuples,
    parts_of_slices,
    stateful_adapters,
    references_chosen_at_run_time,
    bounds_as_usual,
    patterns_on_slices,
    a_reference_pattern_takes_an_arrays_item,
    enums_are_ordered_as_derived,
);

fn options_and_results(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let mut first = None;
            for &v in &a[..n] {
                *first.get_or_insert_with(|| note(&mut log, v)) += v;
            }
            first.take().unwrap_or(99) + first.replace(7).unwrap_or(100) + *first.get_or_insert(8)
        },
        u32::try_from(n as i64 - m as i64).unwrap_or(77),
        u8::try_from(a[0] * 100).ok().map_or(1000, u32::from),
        u32::from(i8::try_from(n * m * 3).is_ok()),
        match n.checked_sub(m).ok_or(a[1]) {
            Ok(left) => left as u32,
            Err(code) => code + 50,
        },
        a[..n]
            .iter()
            .map(|v| note(&mut log, *v).checked_sub(1))
            .sum::<Option<u32>>()
            .unwrap_or(99),
        a.iter()
            .map(|v| v.checked_sub(2))
            .flatten()
            .fold(0, |all, v| all * 5 + v),
        {
            let three: Option<[u32; 3]> = a[..n].try_into().ok();
            three.map_or(99, |three| three[2])
        },
    )
}

fn bytes_and_tuples(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| u32::from_be_bytes((a[0] * 0x0103_0507).to_le_bytes()),
        i16::from_le_bytes([a[0] as u8, 250 + a[1] as u8]).to_be_bytes()[n % 2] as u32,
        {
            let byte = (n * 10 + m + 40) as u8;
            let kinds = [
                byte.is_ascii_digit(),
                byte.is_ascii_alphabetic(),
                (byte - 32).is_ascii_whitespace(),
            ];
            kinds
                .iter()
                .fold(u32::from(byte.to_ascii_uppercase()), |all, &is| {
                    all * 2 + u32::from(is)
                })
                + 10_000 * u32::from(byte.to_ascii_lowercase())
        },
        u32::from((a[0], a[1]) < (a[2], a[3])) + 2 * u32::from((a[0], n) >= (a[1], m)),
        (0..n)
            .map(|k| (a[k], k))
            .max()
            .map_or(99, |(_, k)| k as u32),
        (0..n)
            .min_by_key(|&k| (a[k] / 2, a[7 - k]))
            .map_or(99, |k| k as u32),
    )
}

#[device]
fn digits(all: &[u32]) -> u32 {
    all.iter().fold(1, |so_far, v| so_far * 7 + v)
}

fn parts_of_slices(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| a[..n]
            .chunks(m + 1)
            .fold(0, |all, chunk| note(&mut log, digits(chunk)) + all),
        {
            let mut b = a;
            b[..n].chunks_mut(3).for_each(|chunk| chunk.reverse());
            b.chunks_exact_mut(3).for_each(|chunk| chunk[0] += chunk[2]);
            digits(&b)
        },
        {
            let (front, back) = a.split_at(n);
            digits(front) ^ digits(back)
        },
        {
            let mut b = a;
            b.rotate_left(n);
            b[..5].rotate_right(m / 2);
            if let Some(v) = b.get_mut(m) {
                *v = 6;
            }
            digits(&b)
        },
        u32::from(a[..n].starts_with(&a[m / 3..m / 2])),
        {
            let mut b = a;
            b.sort_by_key(|v| v % 3);
            digits(&b) + 10_000_000 * b.partition_point(|v| v % 3 < m as u32 / 3) as u32
        },
    )
}

fn stateful_adapters(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let sums = a[..n].iter().scan(0, |total, &v| {
                *total += note(&mut log, v);
                (*total < 2 * m as u32).then_some(*total)
            });
            sums.fold(0, |all, v| all * 3 + v)
        },
        a.iter()
            .map_while(|v| note(&mut log, *v).checked_sub(1))
            .count() as u32,
        a[..n]
            .iter()
            .cycle()
            .skip(m)
            .take(11)
            .fold(0, |all, v| all * 3 + v),
        std::iter::zip(0..m as u32, a[..n].iter().cycle())
            .map(|(k, v)| k * v)
            .sum::<u32>(),
        {
            let doubled = a[..n].iter().map(|v| 2 * v);
            doubled.clone().sum::<u32>() * 20 + doubled.max().unwrap_or(19)
        },
        a.iter()
            .filter(|v| note(&mut log, **v) > 2)
            .nth(m / 3)
            .map_or(99, |v| *v),
        (m..n).rev().next().map_or(99, |k| a[k]),
        (m..n).len() as u32 + 100 * u32::from((m..n).is_empty()),
    )
}

fn references_chosen_at_run_time(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            let (mut low, mut high) = (0, 1000);
            for &v in &a[..n] {
                let chosen = if v < 3 { &mut low } else { &mut high };
                *chosen += v + *chosen % 2;
            }
            low * 10_000 + high
        },
        {
            let (mut first, mut second, mut third) = ((1, 2), (3, 4), (5, 6));
            let (pair, step) = match m % 3 {
                0 => (&mut first, 10),
                1 => (&mut second, 20),
                _ => (&mut third, 30),
            };
            pair.1 += pair.0 * step;
            first.1 + 3 * second.1 + 9 * third.1
        },
    )
}

static WEIGHTS: [u32; 3] = [2, 3, 5];

#[device]
fn line<S: Copy + Add<Output = S> + Mul<Output = S>>(slope: S, x: S) -> S {
    slope * x + x
}

#[device]
fn weighted(values: impl Iterator<Item = u32>) -> u32 {
    values.zip(WEIGHTS).map(|(v, weight)| v * weight).sum()
}

#[device]
fn around(k: usize) -> Range<usize> {
    k.saturating_sub(1)..(k + 2).min(8)
}

#[device]
fn any_pair(all: &[u32], is_match: impl Fn(&u32, &u32) -> bool) -> bool {
    all.windows(2).any(|pair| is_match(&pair[0], &pair[1]))
}

fn bounds_as_usual(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| line(a[0], a[1]),
        weighted(around(n).rev().map(|k| note(&mut log, a[k]))),
        u32::from(any_pair(&a[..n], |left, right| left.pow(2) == *right)),
    )
}

const PRIMER: &[u8; 4] = b"AcgT";
const PRIMES: &[u32] = &[2, 3, 5, 7];

fn patterns_on_slices(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| match a[m / 3..n.max(m / 3)] {
            [] => 1,
            [0] => 2,
            [only] => 10 + only,
            [first, 1 | 2, .., last] if first < last => 100 + last,
            [.., before, last] => 1000 + 10 * before + last,
        },
        a.windows(2)
            .map(|pair| if let [left, right] = pair {
                left * right
            } else {
                99
            })
            .sum::<u32>(),
        {
            let mut b = a;
            if let [first, .., last] = &mut b[..n] {
                std::mem::swap(first, last);
            }
            digits(&b)
        },
        a[..n]
            .split_first()
            .map_or(0, |(first, rest)| first + 6 * digits(rest)),
        a[..n]
            .split_last()
            .map_or(0, |(last, rest)| last + 6 * digits(rest)),
        PRIMER
            .iter()
            .position(|base| base.eq_ignore_ascii_case(&(b'a' + m as u8)))
            .map_or(9, |k| PRIMES[k]),
        digits(PRIMES) + PRIMES.len() as u32 + digits(&PRIMES[n / 2..]),
    )
}

fn a_reference_pattern_takes_an_arrays_item(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, x: &Array<(u32, u32)>, out: &mut Array<u32>) {
        for (k, &(a, b)) in x.iter().enumerate().filter(|&(_, (a, _))| a > 1) {
            out[item.index()] += k as u32 * a * b;
        }
        let odd = x.iter().map(|&(a, _)| a).filter(|&&a| a % 2 == 1);
        out[item.index()] += 1000 * odd.sum::<u32>();
    }

    let mut out = Array::zeros(device, 1)?;
    subject(&upload(device, &[(1, 9), (2, 3), (5, 7)])?, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [6076]);
    Ok(())
}

fn enums_are_ordered_as_derived(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
    #[repr(i8)]
    enum Stage {
        Ripe = 5,
        Sown = -1,
        Green = 0,
    }

    #[derive(Clone, Copy, PartialEq, Element)]
    #[repr(u8)]
    enum Backwards {
        First,
        Second,
    }

    impl PartialOrd for Backwards {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            (*other as u8).partial_cmp(&(*self as u8))
        }
    }

    let (x, mut out) = (
        upload(device, &[Stage::Sown, Stage::Green, Stage::Ripe])?,
        Array::zeros(device, 3)?,
    );
    each!(|[i]| out[i] = x[i] >= Stage::Green).launch(3)?;
    assert_eq!(out.to_vec()?, [false, true, true]);
    let x = upload(device, &[Backwards::Second])?;
    let launched = each!(|[i]| out[i] = (x[i], 1) < (Backwards::First, 1)).launch(1);
    assert_refused(launched, &["hand-written order"]);
    Ok(())
}
