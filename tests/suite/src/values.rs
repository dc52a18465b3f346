//! Kernels that return a value.

use std::ops::Range;
use std::thread;

use wavelaunch::algorithms::{self, Combine, Max, Sum};

use crate::algorithms::{Compose, maps};
use crate::check::*;

cases!("values":
    any_axes,
    items_run_once,
    items_with_loops[Unchecked],
    items_with_rows,
    the_bits_of_an_array,
    a_users_own_sum,
    structs_and_enums,
    strided_inputs,
    strided_outputs,
    with_no_array,
    tuned_parameters,
    faults_name_their_item,
    items_with_open_loops,
    faults_stay_with_their_results,
    far_ranges,
    large_values,
    mistakes,
);

/// The cases with millions of items.
pub(crate) mod large {
    use super::many_items;
    use crate::check::cases;

    cases!("large::values": many_items);
}

/// A number that depends on all that an item can see.
#[device]
fn mix([a, b, c]: [usize; 3], linear: usize, range: [usize; 3]) -> u32 {
    let seen =
        a * 7919 + b * 104_729 + c * 31 + linear * 3 + range[0] + 5 * range[1] + 9 * range[2];
    let seen = (seen as u32).wrapping_mul(0x9e37_79b9);
    seen ^ (seen >> 15)
}

#[kernel]
fn number(item: Item<3>) -> u32 {
    mix(item.index(), item.linear(), item.range())
}

#[kernel]
fn affine_map(item: Item<3>) -> (u32, u32) {
    let n = mix(item.index(), item.linear(), item.range());
    (n | 1, n >> 7)
}

/// Reduces the axes in a mask with an operator that commutes and with one that does not.
fn assert_reduces(device: &Device, range: &[Range<usize>; 3], mask: usize) -> Result<()> {
    let shape = range.clone().map(|axis| axis.len());
    let goal = [0, 1, 2].map(|axis| {
        if mask >> axis & 1 == 1 {
            1
        } else {
            shape[axis]
        }
    });
    let mut sums = vec![0u32; goal.iter().product()];
    let mut maps = vec![Compose.identity(); sums.len()];
    for linear in 0..shape.iter().product() {
        let at = [
            linear / shape[2] / shape[1],
            linear / shape[2] % shape[1],
            linear % shape[2],
        ];
        let n = mix(
            [0, 1, 2].map(|axis| range[axis].start + at[axis]),
            linear,
            shape,
        );
        let to = (0..3).fold(0, |to, axis| to * goal[axis] + at[axis] % goal[axis]);
        sums[to] = sums[to].wrapping_add(n);
        maps[to] = Compose.combine(maps[to], (n | 1, n >> 7));
    }
    let (mut out, mut pairs) = (Array::full(device, goal, 7)?, Array::zeros(device, goal)?);
    number().sum_into(range, &mut out)?;
    affine_map().reduce_into(range, Compose, &mut pairs)?;
    assert!(out.to_vec()? == sums, "sums of {range:?} to {goal:?}");
    assert!(pairs.to_vec()? == maps, "maps of {range:?} to {goal:?}");
    Ok(())
}

fn any_axes(device: &Device) -> Result<()> {
    let ranges = [
        [0..1, 0..1, 0..1],
        [0..4, 0..0, 0..3],
        [0..5, 0..37, 0..3],
        [2..9, 1..4, 5..4000],
        [0..3, 0..9001, 0..5],
        // In these, the groups of a sum take whole rows.
        [2..4, 1..4, 5..517],
        [3..4, 1..2, 7..300],
    ];
    for range in &ranges {
        (0..8).try_for_each(|mask| assert_reduces(device, range, mask))?;
    }
    Ok(())
}

/// So many that a GPU's lanes each take several, in each way.
fn many_items(device: &Device) -> Result<()> {
    let cases = [
        ([0..1, 0..1, 0..5_000_011], 0b100),
        ([0..2, 3..1501, 1..1500], 0b111),
        ([0..2, 0..1501, 0..1500], 0b010),
        ([0..2, 0..1501, 0..1500], 0b101),
        ([0..1, 0..450_001, 0..11], 0b100),
        ([0..1, 0..1_450_001, 0..3], 0b110),
    ];
    (cases.iter()).try_for_each(|(range, mask)| assert_reduces(device, range, *mask))
}

fn items_run_once(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: Item<1>, visits: &mut Array<u32>) -> u32 {
        let [i] = item.index();
        visits[i] += 1;
        if i % 3 == 0 {
            return 0;
        }
        visits[i]
    }

    for len in [1, 1000, 70_001, 200_003] {
        let mut visits = Array::zeros(device, len)?;
        let counted = (len - len.div_ceil(3)) as u32;
        let mut kernel = count(&mut visits);
        assert_eq!(kernel.sum(..)?, counted);
        assert_eq!(kernel.reduce(len, Sum)?, 2 * counted);
        assert_eq!(kernel.min(..)?, Some(0));
        assert_eq!(kernel.max(1..1)?, None);
        let last = kernel.collect(1..)?.to_vec()?;
        assert_same(&last, (1..len).map(|i| if i % 3 == 0 { 0 } else { 4 }));
        assert_same(&visits.to_vec()?, (0..len).map(|i| 3 + u32::from(i > 0)));
    }
    Ok(())
}

fn items_with_loops(device: &Device) -> Result<()> {
    let (len, weights) = (70_001, noise(70));
    let w = upload(device, &weights)?;
    let term = |i: usize| (weights.iter()).fold(0u32, |all, w| all.wrapping_add(w ^ i as u32));
    let sum = each!(|[i]| w.iter().map(|w| w ^ i as u32).sum::<u32>()).sum(len)?;
    assert_eq!(sum, (0..len).map(term).fold(0, u32::wrapping_add));
    let composed =
        each!(|[i]| (3u32, w.iter().map(|w| w ^ i as u32).sum::<u32>())).reduce(5..len, Compose)?;
    let maps = (5..len).map(|i| (3, term(i)));
    assert_eq!(composed, maps.fold((1, 0), |a, b| Compose.combine(a, b)));
    Ok(())
}

fn items_with_rows(device: &Device) -> Result<()> {
    let (len, data) = (40_001, noise(40_001 * 9));
    let x = Array::from_slice(device, [len, 9], &data)?;
    let got = each!(|[i]| x.row(i).iter().fold(0, u32::max) ^ i as u32).sum(3..len)?;
    let tops = (0..)
        .zip(data.chunks(9))
        .map(|(i, row)| row.iter().fold(0, |a, b| u32::max(a, *b)) ^ i);
    assert_eq!(got, tops.skip(3).fold(0, u32::wrapping_add));
    Ok(())
}

/// A product is rounded before it is added, and the grouping is the array's.
fn the_bits_of_an_array(device: &Device) -> Result<()> {
    for shape in [[1, 5], [1, 257], [33, 100], [5, 512], [301, 701]] {
        let data: Vec<f32> = (noise(shape[0] * shape[1]).iter())
            .map(|n| *n as f32 / 3e9 - 0.7)
            .collect();
        let x = Array::from_slice(device, shape, &data)?;
        let mut squares = each!(|[i, j]| x[[i, j]] * x[[i, j]]);
        let (total, stored) = (squares.sum(shape)?, squares.collect(shape)?);
        for other in [
            squares.sum(shape)?,
            algorithms::sum(&stored)?,
            algorithms::dot(&x, &x)?,
        ] {
            assert_eq!(other.to_bits(), total.to_bits(), "of {shape:?}");
        }
        let exact: f64 = data.iter().map(|x| f64::from(x * x)).sum();
        assert!((f64::from(total) / exact - 1.0).abs() < 1e-6);
        let mut rows = Array::zeros(device, [shape[0], 1])?;
        squares.sum_into(shape, &mut rows)?;
        assert_eq!(rows.to_vec()?, algorithms::sum_axis(&stored, 1)?.to_vec()?);
    }
    Ok(())
}

fn a_users_own_sum(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Hour(u32);

    #[device]
    impl Combine<Hour> for algorithms::Sum {
        fn identity(&self) -> Hour {
            Hour(0)
        }

        fn combine(&self, earlier: Hour, later: Hour) -> Hour {
            Hour((earlier.0 + later.0) % 24)
        }
    }

    let hours = Array::full(device, 1001, Hour(5))?;
    assert_eq!(
        algorithms::reduce(&hours, algorithms::Sum)?,
        Hour(5005 % 24)
    );
    Ok(())
}

fn structs_and_enums(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(u8)]
    enum Seen {
        Nothing,
        Span { least: u32, greatest: u32 },
    }

    #[derive(Clone, Copy, Element)]
    struct Widest;

    #[device]
    impl Combine<Seen> for Widest {
        fn identity(&self) -> Seen {
            Seen::Nothing
        }

        fn combine(&self, earlier: Seen, later: Seen) -> Seen {
            match (earlier, later) {
                (
                    Seen::Span { least, greatest },
                    Seen::Span {
                        least: low,
                        greatest: high,
                    },
                ) => Seen::Span {
                    least: least.min(low),
                    greatest: greatest.max(high),
                },
                (Seen::Nothing, one) | (one, Seen::Nothing) => one,
            }
        }
    }

    #[kernel]
    fn see(item: Item<1>, seen: &mut Array<Seen>) -> Seen {
        let [i] = item.index();
        if i % 1000 == 7 {
            seen[i] = Seen::Span {
                least: i as u32,
                greatest: i as u32,
            };
        }
        seen[i]
    }

    let mut seen = Array::full(device, 70_001, Seen::Nothing)?;
    let want = Seen::Span {
        least: 7,
        greatest: 69_007,
    };
    assert_eq!(see(&mut seen).reduce(.., Widest)?, want);
    assert_eq!(algorithms::reduce(&seen, Widest)?, want);
    assert_eq!(see(&mut seen).collect(..)?.to_vec()?, seen.to_vec()?);
    Ok(())
}

fn strided_inputs(device: &Device) -> Result<()> {
    let ([h, w], data) = ([301, 203], maps(301 * 203));
    let numbers: Vec<u32> = data.iter().map(|map| map.1 % 100_003).collect();
    let x = Array::from_slice(device, [h, w], &numbers)?;
    let y = Array::from_slice(device, [h, w], &data)?;
    let views = [
        (x.t(), y.t()),
        (x.step_by(1, 3), y.step_by(1, 3)),
        (x.step_by(0, 2), y.step_by(0, 2)),
    ];
    for (x, y) in &views {
        let (numbers, maps, width) = (x.to_vec()?, y.to_vec()?, x.shape()[1]);
        let add = |terms: &[u32]| terms.iter().copied().fold(0, u32::wrapping_add);
        assert_eq!(algorithms::sum(x)?, add(&numbers));
        assert_same(
            &algorithms::sum_axis(x, 1)?.to_vec()?,
            numbers.chunks(width).map(add),
        );
        let squares: Vec<u32> = numbers.iter().map(|n| n.wrapping_mul(*n)).collect();
        assert_eq!(algorithms::dot(x, x)?, add(&squares));
        let at = (0..numbers.len()).min_by_key(|&at| numbers[at]);
        assert_eq!(
            algorithms::argmin(x)?,
            at.map(|at| [at / width, at % width])
        );

        let compose = |maps: &[(u32, u32)]| maps.iter().fold((1, 0), |a, b| Compose.combine(a, *b));
        assert_eq!(algorithms::reduce(y, Compose)?, compose(&maps));
        let mut turned = Array::zeros(device, [width, y.shape()[0]])?;
        algorithms::scan_axis(y, &mut turned.t_mut(), 1, Compose)?;
        let last = turned.index_axis(0, width - 1).to_vec()?;
        assert_same(&last, maps.chunks(width).map(compose));
    }
    Ok(())
}

fn strided_outputs(device: &Device) -> Result<()> {
    let mut out = Array::full(device, [3, 2], -1)?;
    let column = &mut out.slice_mut((.., 1..));
    each!(|[i, j]| (10 * i + j) as i32).reduce_into([3, 5], Max, column)?;
    assert_eq!(out.to_vec()?, [-1, 4, -1, 14, -1, 24]);
    Ok(())
}

fn with_no_array(device: &Device) -> Result<()> {
    assert_error(
        each!(|[i]| i).sum(4),
        ErrorKind::Invalid,
        &["`.on(&device)`"],
    );
    assert_eq!(each!(|[i]| i).on(device).sum(1..=100)?, 5050);
    let odd = each!(|[i]| i % 2 == 1).on(device).collect(3)?;
    assert_eq!(odd.to_vec()?, [false, true, false]);
    let mut wide = each!(|[i]| -> u64 { if i % 2 == 0 { 1_000_000 } else { 0 } }).on(device);
    assert_eq!(wide.sum(10_000)?.to_string(), "5000000000");
    Ok(())
}

fn tuned_parameters(device: &Device) -> Result<()> {
    #[kernel(group_size = 32)]
    fn scaled<T: Number>(item: Item<1>, #[tune(2, 3)] by: u32, x: &Array<T>) -> T {
        x[item.index()] * by.cast::<T>()
    }

    let x = Array::full(device, 70_001, 1i32)?;
    assert_eq!(scaled(&x).sum(x.len())?, 140_002);
    assert_eq!(scaled(&x).set("by", 3).sum(x.len())?, 210_003);
    Ok(())
}

fn faults_name_their_item(device: &Device) -> Result<()> {
    #[kernel]
    fn gather(item: Item<2>, order: &Array<u32, 2>, x: &Array<u32>) -> u32 {
        x[order[item.index()] as usize] // gathers
    }

    let x = Array::full(device, 2, 1)?;
    for (shape, [i, j]) in [([3, 4], [2, 1]), ([2201, 1000], [2200, 517])] {
        let mut order = Array::zeros(device, shape)?;
        order.slice_mut((i..=i, j..=j)).fill(9)?;
        let (item, line) = (format!("[{i}, {j}]"), marked!("values.rs", "gathers"));
        let parts = ["gather", "index [9]", &item, &line];
        assert_error(gather(&order, &x).sum(shape), ErrorKind::Fault, &parts);
        // One that is queued is reported by the read of its result.
        let mut rows = Array::zeros(device, [shape[0], 1])?;
        gather(&order, &x).sum_into(shape, &mut rows)?;
        assert_error(rows.to_vec(), ErrorKind::Fault, &parts);
        assert_eq!(
            gather(&order, &x).sum([i, shape[1]])?,
            (i * shape[1]) as u32
        );
    }
    Ok(())
}

fn items_with_open_loops(device: &Device) -> Result<()> {
    let mut halvings = each!(|[i]| {
        let (mut n, mut count) = (i as u32, 0u32);
        while n % 7 != 0 {
            (n, count) = (n / 2, count + 1);
        }
        count
    })
    .on(device);
    let count = |i: u32| {
        (0..)
            .take_while(|k: &u32| !(i >> *k).is_multiple_of(7))
            .count() as u32
    };
    assert_eq!(halvings.sum(70_001)?, (0..70_001).map(count).sum::<u32>());
    Ok(())
}

/// Both sums may keep their totals in the same memory.
fn faults_stay_with_their_results(device: &Device) -> Result<()> {
    let x = Array::full(device, 70_001, 1u32)?;
    let (mut bad, mut good) = (Array::zeros(device, 1)?, Array::zeros(device, 1)?);
    each!(|[i]| x[i + 1]).sum_into(x.len(), &mut bad)?;
    each!(|[i]| x[i]).sum_into(x.len(), &mut good)?;
    let read = || (good.read(0), bad.read(0));
    let (good, spoiled) = thread::scope(|scope| scope.spawn(read).join().expect("no panic"));
    assert_eq!(good?, 70_001);
    assert_error(spoiled, ErrorKind::Fault, &["[70000]"]);
    assert_error(device.sync(), ErrorKind::Fault, &["[70000]"]);
    Ok(())
}

fn far_ranges(device: &Device) -> Result<()> {
    for end in [(1 << 32) + 1000, usize::MAX - 4096] {
        let start = end - 100_003;
        let distances = each!(|[i]| (i - start) as u32).on(device).sum(start..end)?;
        assert_eq!(distances, (0..100_003).fold(0, u32::wrapping_add));
    }
    Ok(())
}

/// Larger than a kernel's arguments can be on some devices.
fn large_values(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Latest;

    #[device]
    impl Combine<[u64; 130]> for Latest {
        fn identity(&self) -> [u64; 130] {
            [0; 130]
        }

        fn combine(&self, earlier: [u64; 130], later: [u64; 130]) -> [u64; 130] {
            if later[0] == 0 { earlier } else { later }
        }
    }

    let latest = each!(|[i]| [i as u64 % 10; 130])
        .on(device)
        .reduce(71, Latest)?;
    assert_eq!(latest, [9; 130]);
    Ok(())
}

fn mistakes(device: &Device) -> Result<()> {
    let invalid = ErrorKind::Invalid;
    let (x, mut out) = (
        Array::<u32, 2>::zeros(device, [4, 6])?,
        Array::zeros(device, [4, 2])?,
    );
    let mut all = each!(|[i, j]| x[[i, j]]);
    assert_error(
        all.sum_into([4, 6], &mut out),
        invalid,
        &["[4, 6]", "[4, 2]", "axis 1"],
    );
    let mut elsewhere = Array::zeros(&Device::cpu(), [1, 1])?;
    assert_error(
        all.sum_into([4, 6], &mut elsewhere),
        invalid,
        &["another device"],
    );
    assert_error(all.sum(..), invalid, &["give the range in full"]);
    assert_refused(all.sum([1 << 30, 1 << 30]), &["2^48"]);

    let mut total = Array::<u32>::zeros(device, 1)?;
    let mut racing = each!(|[i]| {
        total[0] += 1;
        i
    });
    assert_error(racing.sum(1 << 22), invalid, &["`total`"]);

    let mut bytes = Array::full(device, [2, 1], 9u8)?;
    assert_error(
        each!(|[i, _j]| i as u8).sum_into([2, 300], &mut bytes),
        invalid,
        &["300", "`u8`"],
    );
    assert_eq!(bytes.to_vec()?, [9, 9]);
    Ok(())
}
