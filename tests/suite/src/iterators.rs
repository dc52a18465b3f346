//! Iterators.

use crate::as_rust::{as_rust, note};
use crate::check::*;

cases!("iterators":
    adapters_of_a_known_length,
    items_that_are_passed_over_are_computed,
    adapters_after_a_filter,
    zips,
    searches_stop_early,
    extremes_keep_the_element_that_rust_does,
    loops_with_jumps,
    rows_and_slices_of_arrays,
    float_totals_keep_their_order,
    faults,
    barriers_in_a_loop_over_an_iterator[Group(8)],
);

fn adapters_of_a_known_length(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| (0..n).map(|k| note(&mut log, a[k])).sum(),
        (1..=n as u32).product(),
        a.iter()
            .take(n)
            .skip(m)
            .map(|v| note(&mut log, v * v))
            .sum(),
        a.iter()
            .skip(m)
            .step_by(n + 1)
            .rev()
            .fold(7, |all, v| all * 3 + v),
        a[..n]
            .iter()
            .enumerate()
            .rev()
            .map(|(k, &v)| note(&mut log, k as u32 * v))
            .count() as u32,
        a.into_iter()
            .rev()
            .enumerate()
            .skip(n)
            .fold(0, |all, (k, v)| all * 5 + k as u32 + v),
        (m as i32 - 5..n as i32)
            .rev()
            .step_by(3)
            .take(2)
            .fold(1, |all, k| all * 7 + k)
            .unsigned_abs(),
        (250..=255u8).skip(n).map(u32::from).sum(),
        (m..n)
            .chain(1..3)
            .rev()
            .fold(0, |all, k| all * 9 + k as u32),
        (3u32..).take(n).zip(a).map(|(k, v)| k * v).sum(),
        a.iter().copied().last().unwrap_or(9)
            + a[..n].iter().cloned().reduce(|x, y| 2 * x + y).unwrap_or(1),
        {
            let r = m..n;
            r.clone().count() as u32 + u32::from(r.contains(&3)) + r.end as u32
        },
    )
}

fn items_that_are_passed_over_are_computed(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| (0..n).map(|k| note(&mut log, a[k])).skip(m).sum(),
        (0..n).map(|k| note(&mut log, a[k])).step_by(m + 1).sum(),
        (0..n).map(|k| note(&mut log, a[k])).take(m).sum(),
        (0..n).map(|k| note(&mut log, a[k])).take(m).rev().sum(),
        (0..n).map(|k| note(&mut log, a[k])).skip(m).rev().sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(m + 1)
            .rev()
            .sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .rev()
            .skip(1)
            .step_by(3)
            .take(m)
            .sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .step_by(3)
            .position(|v| v == 2)
            .map_or(9, |k| k as u32),
    )
}

fn adapters_after_a_filter(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| (0..n)
            .filter(|&k| note(&mut log, a[k]) > 1)
            .map(|k| k as u32)
            .sum(),
        a.iter().filter(|v| note(&mut log, **v) > 1).take(m).sum(),
        a.iter()
            .filter(|&&v| v > 1)
            .skip(n / 2)
            .step_by(2)
            .enumerate()
            .map(|(k, v)| k as u32 + v)
            .sum(),
        a[..n]
            .iter()
            .filter(|v| **v != 3)
            .rev()
            .take(2)
            .fold(0, |all, v| all * 6 + v),
        a.iter()
            .filter_map(|v| v.checked_sub(2))
            .map(|v| note(&mut log, v))
            .count() as u32,
        a.iter().take_while(|v| note(&mut log, **v) != 4).sum(),
        a.iter().skip_while(|v| note(&mut log, **v) != 4).sum(),
        (0..n)
            .flat_map(|j| (0..j).map(move |k| a[j] + a[k]))
            .take(m)
            .fold(0, |all, v| all * 2 + v),
        (0..n.min(3))
            .flat_map(|j| [j, j + 4])
            .rev()
            .fold(0, |all, k| all * 6 + a[k]),
    )
}

fn zips(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| a[..n].iter().zip(&a[m.min(8)..]).map(|(x, y)| x * y).sum(),
        a.iter().zip(m..).skip(n).map(|(x, k)| x + k as u32).sum(),
        (0..n)
            .zip(0..m)
            .rev()
            .fold(0, |all, (j, k)| all * 3 + (j + k) as u32),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .zip(0..m)
            .rev()
            .map(|(v, _)| v)
            .sum(),
        (0..n)
            .map(|k| note(&mut log, a[k]))
            .zip(0..m)
            .map(|(v, _)| v)
            .sum(),
        a.iter()
            .filter(|v| note(&mut log, **v) > 1)
            .zip(0..m)
            .map(|(v, k)| v * k as u32)
            .sum(),
        (0..m)
            .zip(a.iter().filter(|v| note(&mut log, **v) > 1).take(n))
            .map(|(k, v)| v * k as u32)
            .sum(),
        a.iter()
            .filter(|v| **v < 3)
            .zip(a.iter().filter(|v| **v > 2))
            .fold(0, |all, (x, y)| all * 2 + x * y),
    )
}

fn searches_stop_early(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| u32::from(a[..n].iter().any(|&v| note(&mut log, v) == 3)),
        u32::from(a[..n].iter().all(|&v| note(&mut log, v) != 3)),
        a[..n]
            .iter()
            .find(|v| note(&mut log, **v) > 3)
            .copied()
            .unwrap_or(9),
        a[..n]
            .iter()
            .rev()
            .position(|v| *v as usize == m)
            .map_or(9, |k| k as u32),
        (0..n)
            .find_map(|k| note(&mut log, a[k]).checked_sub(4))
            .unwrap_or(9),
        (0u32..).find(|k| k * k > (n * m) as u32).unwrap(),
    )
}

fn extremes_keep_the_element_that_rust_does(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| a[..n].iter().max().map_or(9, |v| *v) * 10 + a.iter().min().unwrap(),
        (0..n)
            .map(|k| (a[k], 9 - k as u32))
            .max()
            .map_or(0, |(v, k)| v * 10 + k),
        (0..n)
            .map(|k| (a[k] > 2, a[7 - k]))
            .min()
            .map_or(9, |(_, v)| v),
        (0..n)
            .min_by(|&j, &k| note(&mut log, a[j]).cmp(&note(&mut log, a[k])))
            .map_or(9, |k| k as u32),
        (0..n)
            .max_by(|&j, &k| note(&mut log, a[j]).cmp(&note(&mut log, a[k])))
            .map_or(9, |k| k as u32),
        (0..n)
            .min_by_key(|&k| note(&mut log, a[k]))
            .map_or(9, |k| k as u32),
        a.iter().enumerate().max_by_key(|(_, v)| **v).unwrap().0 as u32,
        a.iter()
            .map(|&v| v as f32 - m as f32)
            .max_by(f32::total_cmp)
            .unwrap()
            .abs() as u32,
        a.map(|v| v as f32)
            .iter()
            .enumerate()
            .min_by(|x, y| x.1.partial_cmp(y.1).unwrap())
            .unwrap()
            .0 as u32,
        (0..n)
            .max_by(|&j, &k| a[j].cmp(&a[k]).then_with(|| k.cmp(&j)))
            .map_or(9, |k| k as u32),
    )
}

fn loops_with_jumps(device: &Device) -> Result<()> {
    as_rust!(
        device,
        |n, m, a, log| {
            'rows: for (j, v) in a.iter().enumerate().filter(|(_, v)| **v > 0).take(n) {
                for k in (0..j).map(|k| k + m).step_by(2) {
                    match (v + k as u32) % 7 {
                        0 => continue 'rows,
                        1 => break 'rows,
                        2 => continue,
                        3 => break,
                        other => note(&mut log, other),
                    };
                }
                note(&mut log, *v);
            }
            0
        },
        {
            let mut all = 0;
            for (dx, w) in [(0usize, 2), (1, 3)] {
                all += w * a[dx];
            }
            all
        },
        {
            let evens = (0..n).filter(|k| k % 2 == 0);
            let mut all = 0;
            for k in evens {
                all += a[k];
            }
            all
        },
        {
            let mut all = 0;
            a.iter().take(m).for_each(|v| all = all * 2 + v);
            all
        },
    )
}

fn rows_and_slices_of_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn totals(item: Item<1>, a: &Array<u32, 2>, x: &Array<u32>, out: &mut Array<[u32; 7]>) {
        let [i] = item.index();
        let row = a.row(i);
        let mut weighed = 0;
        for (k, v) in x[1..=i].iter().enumerate() {
            weighed += k as u32 * v;
        }
        out[i] = [
            row.iter().zip(x.iter()).map(|(a, x)| a * x).sum(),
            a.row(i).rev().skip(1).fold(0, |all, v| all * 2 + v),
            row[1] + row.len() as u32 + row.get(i + 2).unwrap_or(100),
            row[i..].iter().copied().sum(),
            a.iter().skip(i).step_by(4).sum(),
            x.iter().filter(|&v| v > i as u32).count() as u32,
            weighed,
        ];
    }

    // A view, so that its rows have gaps between them.
    let whole = Array::from_slice(device, [4, 7], &counting(28))?;
    let (x, mut out) = ([3, 1, 4, 1, 5], Array::zeros(device, 4)?);
    totals(&whole.slice((.., 1..6)), &upload(device, &x)?, &mut out).launch(..)?;
    let rows: Vec<Vec<u32>> = (0..4).map(|i| (7 * i + 1..7 * i + 6).collect()).collect();
    let want = rows.iter().enumerate().map(|(i, row)| {
        [
            row.iter().zip(x).map(|(a, x)| a * x).sum(),
            row.iter().rev().skip(1).fold(0, |all, v| all * 2 + v),
            row[1] + 5 + row.get(i + 2).unwrap_or(&100),
            row[i..].iter().sum(),
            rows.concat().iter().skip(i).step_by(4).sum(),
            x.iter().filter(|&&v| v > i as u32).count() as u32,
            (0..).zip(&x[1..=i]).map(|(k, v)| k * v).sum(),
        ]
    });
    assert_same(&out.to_vec()?, want);
    Ok(())
}

fn float_totals_keep_their_order(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn totals<T: Float>(item: Item<1>, x: &Array<T, 2>, out: &mut Array<[T; 3]>) {
        let [i] = item.index();
        let product = x.row(i).iter().take(9).product::<T>();
        out[i] = [
            x.row(i).iter().sum(),
            product,
            x.row(i).iter().fold(T::NEG_INFINITY, T::max),
        ];
    }

    let values: Vec<f32> = noise(3 * 300)
        .iter()
        .map(|n| (n % 2000) as f32 / 777.0 - 1.0)
        .collect();
    let mut out = Array::zeros(device, 3)?;
    totals(&Array::from_slice(device, [3, 300], &values)?, &mut out).launch(..)?;
    let want = values.chunks(300).map(|row| {
        [
            row.iter().sum(),
            row[..9].iter().product(),
            row.iter().copied().fold(-1.0, f32::max),
        ]
    });
    assert_same(&out.to_vec()?, want);

    // The `half` crate totals in `f32`.
    let (values, mut out) = (
        Vec::from_iter(values.into_iter().map(f16::from_f32)),
        Array::zeros(device, 3)?,
    );
    totals(&Array::from_slice(device, [3, 300], &values)?, &mut out).launch(..)?;
    let sums: Vec<_> = out.to_vec()?.iter().map(|totals| totals[0]).collect();
    assert_same(&sums, values.chunks(300).map(|row| row.iter().sum::<f16>()));
    Ok(())
}

fn faults(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(_item: Item<1>, way: u32, at: usize, a: &Array<u32, 2>, out: &mut Array<u32>) {
        out[0] = match way {
            0 => a.row(at).iter().sum(),       // row
            1 => a.row(0)[at..2].iter().sum(), // slice
            2 => (0..3).step_by(at).sum(),     // step
            3 => (0..at)
                .map(|k| a[[0, k]]) // passed over
                .skip(9)
                .sum(),
            _ => a.row(1)[1..][at], // element
        };
    }

    let (a, mut out) = (Array::zeros(device, [2, 3])?, Array::zeros(device, 1)?);
    let cases = [
        (2, "row", "`a`"),
        (3, "slice", "runs backwards"),
        (0, "step", "step of 0"),
        (4, "passed over", "[0, 3]"),
        (2, "element", "[2]"),
    ];
    for (way, (at, mark, cause)) in (0..).zip(cases) {
        subject(way, at, &a, &mut out).launch(1)?;
        assert_error(
            device.sync(),
            ErrorKind::Fault,
            &[&marked!("iterators.rs", mark), cause],
        );
    }
    Ok(())
}

fn barriers_in_a_loop_over_an_iterator(device: &Device) -> Result<()> {
    #[kernel(group_size = [8])]
    fn tree_sum(item: GroupItem<1>, x: &mut Array<u32>) {
        let ([i], [me]) = (item.index(), item.local());
        let mut tile = item.shared::<u32, 1>([8]);
        tile[me] = x[i];
        for step in (0..3).rev().map(|level| 1usize << level) {
            item.barrier();
            if me < step {
                tile[me] += tile[me + step];
            }
        }
        item.barrier();
        x[i] = tile.iter().take(1).sum();
    }

    let mut x = upload(device, &counting(16))?;
    tree_sum(&mut x).launch(..)?;
    assert_same(&x.to_vec()?, (0..16).map(|i| if i < 8 { 28 } else { 92 }));
    Ok(())
}
