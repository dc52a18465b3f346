//! Values combined over a whole group.

use std::fmt::Debug;

use crate::check::*;

cases!("collectives":
    odd_sizes,
    whole_subgroups[Group(256)],
    narrow_types,
    wide_integers,
    doubles[F64],
    extremes_of_floats,
    two_dimensions,
    in_a_loop[Unchecked],
);

#[kernel]
fn combine<T: Number>(item: GroupItem<1>, x: &Array<T>, from: usize, out: &mut Array<T, 2>) {
    let [i] = item.index();
    let value = x[i];
    out[[i, 0]] = item.group_sum(value);
    out[[i, 1]] = item.group_min(value);
    out[[i, 2]] = item.group_max(value);
    out[[i, 3]] = item.group_prefix_sum(value);
    out[[i, 4]] = item.group_broadcast(value, from);
    let any = item.group_any(i == from);
    let all = item.group_all(i != from);
    out[[i, 5]] = (2 * any as u32 + all as u32).cast::<T>();
}

/// Three groups, the last of them with only one item in range.
fn assert_combines<T: Number + Debug>(
    device: &Device,
    size: usize,
    value: fn(u32) -> T,
    add: fn(T, T) -> T,
) -> Result<()> {
    let x: Vec<T> = noise(3 * size).into_iter().map(value).collect();
    let from = size * 2 / 3;
    let mut out = Array::zeros(device, [3 * size, 6])?;
    combine(&upload(device, &x)?, from, &mut out)
        .group_size(size)
        .launch(2 * size + 1)?;

    for (i, got) in out.to_vec()?.chunks(6).enumerate() {
        let group = &x[i - i % size..][..size];
        let fold = |op: fn(T, T) -> T| group[1..].iter().copied().fold(group[0], op);
        let want = [
            fold(add),
            fold(|a, b| if b < a { b } else { a }),
            fold(|a, b| if b > a { b } else { a }),
            group[..i % size].iter().copied().fold(T::ZERO, add),
            group[from],
            T::of(if i < size { 2.0 } else { 1.0 }),
        ];
        assert_eq!(got, want, "item {i}, in groups of {size}");
    }
    Ok(())
}

fn odd_sizes(device: &Device) -> Result<()> {
    for size in [1, 3, 33, 100] {
        assert_combines(device, size, |n| n as i32, i32::wrapping_add)?;
    }
    Ok(())
}

fn whole_subgroups(device: &Device) -> Result<()> {
    for size in [32, 96, 256] {
        assert_combines(device, size, |n| (n % 64) as f32 - 70.5, |a, b| a + b)?;
    }
    Ok(())
}

fn narrow_types(device: &Device) -> Result<()> {
    assert_combines(device, 64, |n| n as u8, u8::wrapping_add)?;
    assert_combines(device, 37, |n| n as i16, i16::wrapping_add)?;
    assert_combines(device, 64, |n| f16::from_f32((n % 9) as f32), |a, b| a + b)
}

fn wide_integers(device: &Device) -> Result<()> {
    assert_combines(device, 64, |n| u64::from(n).pow(2), u64::wrapping_add)?;
    assert_combines(device, 13, |n| i64::from(n as i32) << 31, i64::wrapping_add)
}

fn doubles(device: &Device) -> Result<()> {
    assert_combines(device, 64, |n| f64::from(n) + 0.25, |a, b| a + b)
}

/// As `f32::min` and `max` do, they pass over a NaN.
fn extremes_of_floats(device: &Device) -> Result<()> {
    #[kernel]
    fn extremes(item: GroupItem<1>, x: &Array<f32>, out: &mut Array<f32, 2>) {
        let [i] = item.index();
        out[[i, 0]] = item.group_min(x[i]);
        out[[i, 1]] = item.group_max(x[i]);
    }

    let (nan, low) = (f32::NAN, f32::NEG_INFINITY);
    let x = upload(device, &[nan, -2.0, -5.0, low, low, low, nan, nan, nan])?;
    let mut out = Array::zeros(device, [9, 2])?;
    extremes(&x, &mut out).group_size(3).launch(9)?;
    let out = out.to_vec()?;
    assert_eq!(out[..12], [[-5.0, -2.0].repeat(3), vec![low; 6]].concat());
    assert!(out[12..].iter().all(|x| x.is_nan()), "{out:?}");
    Ok(())
}

/// Items are in row-major order.
fn two_dimensions(device: &Device) -> Result<()> {
    #[kernel]
    fn rank(item: GroupItem<2>, out: &mut Array<u32, 3>) {
        let [i, j] = item.index();
        out[[i, j, 0]] = item.group_prefix_sum(1u32);
        out[[i, j, 1]] = item.group_broadcast((100 * i + j) as u32, [1, 2]);
    }

    for [h, w] in [[3, 5], [4, 16]] {
        let mut out = Array::zeros(device, [2 * h, 2 * w, 2])?;
        rank(&mut out).group_size([h, w]).launch([2 * h, 2 * w])?;
        let want = (0..4 * h * w).flat_map(|k| {
            let (i, j) = (k / (2 * w), k % (2 * w));
            [i % h * w + j % w, 100 * (i - i % h + 1) + j - j % w + 2]
        });
        assert_same(&out.to_vec()?, want.map(|n| n as u32));
    }
    Ok(())
}

/// One turn's scratch memory must not leak into the next.
fn in_a_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn repeat(item: GroupItem<1>, turns: usize, out: &mut Array<u32>) {
        let mut value = item.local()[0] as u32;
        for turn in 0..turns {
            value ^= item.group_sum(value) + item.group_broadcast(value, turn);
            value += item.group_prefix_sum(value);
        }
        out[item.index()] = value;
    }

    let mut want = counting(128);
    for turn in 0..20 {
        let mask = want.iter().fold(want[turn], |sum, &x| sum.wrapping_add(x));
        let mut sum = 0u32;
        for value in &mut want {
            sum = sum.wrapping_add(*value ^ mask);
            *value = sum;
        }
    }
    let mut out = Array::zeros(device, 4 * 128)?;
    repeat(20, &mut out).group_size(128).launch(..)?;
    assert_same(&out.to_vec()?, want.repeat(4));
    Ok(())
}
