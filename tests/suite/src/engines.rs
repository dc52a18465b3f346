//! The CPU's two engines give the same bits and the same faults, and `plan` says which runs. Each case
//! holds the engine that it was started on to the native loop.

use std::fmt::Debug;

use wavelaunch_core::testing::{Isa, Pin, is_settled, pin_engine};

use crate::check::*;

cases!("engines":
    functions_of_constants[Backend("cpu")],
    sums_of_groups_of_any_size[Backend("cpu")],
    groups_that_share_a_batch_loop_apart[Backend("cpu")],
    a_load_before_a_barrier_keeps_its_value[Backend("cpu")],
    the_first_item_has_the_fault[Backend("cpu")],
    the_first_item_to_reach_a_barrier_has_the_fault[Backend("cpu")],
    a_loop_keeps_its_start[Backend("cpu")],
    a_product_keeps_its_type[Backend("cpu")],
    bins_of_every_operation[Backend("cpu")],
    values_over_an_offset_range[Backend("cpu")],
    quotients_beside_the_limits_of_floats[Backend("cpu")],
    plans_give_the_engine_and_why[Backend("cpu")],
    a_launch_that_changes_engine_runs_each_item_once[Backend("cpu")],
);

/// Asserts that `run` gives the same again in the native loop, and gives that.
#[track_caller]
fn as_native<T: PartialEq + Debug>(run: impl Fn() -> Result<Vec<T>>) -> Result<Vec<T>> {
    let got = run()?;
    pin_engine(Some(Pin::Native));
    assert_same(&got, run()?);
    Ok(got)
}

/// Floats from 0 to 1 that use all their digits.
fn fractions(device: &Device, len: usize) -> Result<Array<f32>> {
    let all = noise(len).into_iter().map(|n| n as f32 / u32::MAX as f32);
    upload(device, &Vec::from_iter(all))
}

fn bits<const N: usize>(x: &Array<f32, N>) -> Result<Vec<u32>> {
    Ok(x.to_vec()?.into_iter().map(f32::to_bits).collect())
}

/// rustc would work these out with more digits than the system's library does.
fn functions_of_constants(device: &Device) -> Result<()> {
    #[kernel]
    fn functions(item: Item<1>, x: &Array<f32>, out: &mut Array<[[f32; 6]; 8]>) {
        let own = x[item.index()];
        out[item.index()] = std::array::from_fn(|k| {
            let fixed = 0.37 * (k + 1) as f32;
            let powers = own.powf(2.0) + own.powf(0.5) + own.powf(-1.0);
            [
                fixed.tanh(),
                fixed.log10(),
                fixed.sinh(),
                fixed.powf(1.7),
                2f32.powf(own),
                powers,
            ]
        });
    }

    let x = fractions(device, 4000)?;
    as_native(|| {
        let mut out = Array::zeros(device, 4000)?;
        functions(&x, &mut out).launch(..)?;
        out.to_vec()
    })
    .map(drop)
}

fn sums_of_groups_of_any_size(device: &Device) -> Result<()> {
    #[kernel]
    fn sums(item: GroupItem<1>, x: &Array<f32>, out: &mut Array<f32, 2>) {
        let [i] = item.index();
        let own = x.get(i).unwrap_or(0.0);
        let (all, before) = (item.group_sum(own), item.group_prefix_sum(own));
        if item.in_range() {
            (out[[0, i]], out[[1, i]]) = (all, before);
        }
    }

    let x = fractions(device, 5000)?;
    as_native(|| {
        let mut all = Vec::new();
        for size in [1, 3, 16, 17, 100, 256, 1000] {
            let mut out = Array::zeros(device, [2, 5000])?;
            sums(&x, &mut out).group_size(size).launch(5000)?;
            all.extend(bits(&out)?);
        }
        Ok(all)
    })
    .map(drop)
}

fn groups_that_share_a_batch_loop_apart(device: &Device) -> Result<()> {
    #[kernel(group_size = [3, 4])]
    fn stir(item: GroupItem<2>, out: &mut Array<usize, 2>) {
        let ([y, x], [row, column]) = (item.local(), item.group());
        if (row + column) % 5 == 0 {
            return;
        }
        let mut tile = item.shared::<usize, 2>([3, 4]);
        let mut own = item.linear();
        for _ in 0..column % 7 {
            tile[[y, x]] = own;
            item.barrier();
            own = 3 * tile[[2 - y, (x + 1) % 4]] + item.group_max(own) % 11;
        }
        out[item.index()] = own;
    }

    let got = as_native(|| {
        let mut out = Array::zeros(device, [60, 80])?;
        stir(&mut out).launch(..)?;
        out.to_vec()
    })?;
    assert!(got[..4] == [0; 4] && got[4] > 0);
    Ok(())
}

/// In lockstep a load may only point into shared memory, and must not once that is written.
fn a_load_before_a_barrier_keeps_its_value(device: &Device) -> Result<()> {
    #[kernel(group_size = [64])]
    fn scan(item: GroupItem<1>, x: &mut Array<u32>) {
        let [me] = item.local();
        let mut tile = item.shared::<u32, 1>([128]);
        tile[64 + me] = x[item.index()];
        for level in 0..6 {
            item.barrier();
            let earlier = tile[64 + me - (1 << level)];
            item.barrier();
            tile[64 + me] += earlier;
        }
        x[item.index()] = tile[64 + me];
    }

    let mut x = Array::full(device, 64, 1)?;
    scan(&mut x).launch(..)?;
    assert_same(&x.to_vec()?, 1..=64);
    Ok(())
}

/// The later items fail at an earlier line.
fn the_first_item_has_the_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn late(item: Item<1>, x: &Array<usize>, out: &mut Array<usize>) {
        let [i] = item.index();
        let mut sum = x[i];
        for k in 0..i % 4 {
            if k == 1 {
                sum += x[2 * i];
                continue;
            }
            sum += 1;
        }
        out[i] = sum / (i ^ 5); // divides by zero
    }

    late(&Array::zeros(device, 14)?, &mut Array::zeros(device, 16)?).launch(16)?;
    let line = marked!("engines.rs", "divides by zero");
    assert_error(device.sync(), ErrorKind::Fault, &["item [5]", &line]);
    Ok(())
}

/// Each item fails at one line, of which the first two come before the barrier.
fn the_first_item_to_reach_a_barrier_has_the_fault(device: &Device) -> Result<()> {
    #[kernel(group_size = [8])]
    fn fail(item: GroupItem<1>, at: [usize; 3], out: &mut Array<usize>) {
        let [i] = item.index();
        assert!(i != at[0]);
        assert!(i != at[1]);
        let sum = item.group_sum(i);
        assert!(i != at[2]);
        out[i] = sum;
    }

    // In one chunk, so that no other thread can come first.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.expect("a thread starts").install(|| {
        for pin in [Pin::Native, Pin::Lockstep(Isa::best())] {
            pin_engine(Some(pin));
            for (at, first) in [([5, 3, 1], 3), ([9, 12, 7], 7), ([30, 99, 25], 30)] {
                fail(at, &mut Array::zeros(device, 32)?).launch(..)?;
                assert_error(
                    device.sync(),
                    ErrorKind::Fault,
                    &[&format!("item [{first}]")],
                );
            }
        }
        Ok(())
    })
}

/// A row's items share the start, which is then a scalar, like the counter that it is copied to.
fn a_loop_keeps_its_start(device: &Device) -> Result<()> {
    #[kernel]
    fn weigh(item: Item<2>, starts: &Array<u32>, out: &mut Array<usize, 2>) {
        let [row, column] = item.index();
        let (start, end) = (starts[row] as usize, starts[row + 1] as usize);
        let mut sum = 0;
        for k in start..end {
            sum += (k - start) * column;
        }
        out[[row, column]] = sum;
    }

    let mut out = Array::zeros(device, [2, 100])?;
    weigh(&upload(device, &[3, 7, 12])?, &mut out).launch(..)?;
    assert_same(
        &out.to_vec()?,
        [6, 10]
            .into_iter()
            .flat_map(|sum| (0..100).map(move |it| sum * it)),
    );
    Ok(())
}

fn a_product_keeps_its_type(device: &Device) -> Result<()> {
    let x = fractions(device, 100)?;
    let rounded = each!(|[i]| (
        (x[i] * 3.0).to_bits() + 0x8000,
        f32::from_bits(i as u32 * 0x0080_0000) + x[i]
    ))
    .collect(100)?;
    let wanted = (0..)
        .zip(x.to_vec()?)
        .map(|(i, x)| ((x * 3.0).to_bits() + 0x8000, f32::from_bits(i << 23) + x));
    assert_same(&rounded.to_vec()?, wanted);
    Ok(())
}

fn bins_of_every_operation(device: &Device) -> Result<()> {
    #[kernel]
    fn tally(
        item: Item<1>,
        x: &Array<u32>,
        sums: &mut Array<f64>,
        least: &mut Array<i16>,
        greatest: &mut Array<f32>,
        common: &mut Array<u8>,
        total: &mut Array<u64>,
    ) {
        let value = x[item.index()];
        let bin = value as usize % 37;
        sums.atomic_add(bin, (value >> 20) as f64);
        least.atomic_min(bin, (value >> 8) as i16 / 64);
        greatest.atomic_max(bin, -(value as f32));
        common.atomic_and(bin, value as u8 | 0x7e | bin as u8);
        total.atomic_add(0, value as u64);
    }

    let x = upload(device, &noise(300_000))?;
    let got = as_native(|| {
        // The last three bins are never touched, and a view's gaps must not be either.
        let mut sums = Array::full(device, 80, -0.0)?;
        let (mut least, mut greatest) = (
            Array::full(device, 40, 9)?,
            Array::full(device, 40, f32::NAN)?,
        );
        let (mut common, mut total) = (Array::full(device, 40, 0xf3)?, Array::full(device, 1, 5)?);
        let mut every_other = sums.step_by_mut(0, 2);
        tally(
            &x,
            &mut every_other,
            &mut least,
            &mut greatest,
            &mut common,
            &mut total,
        )
        .launch(x.len())?;
        let all = (
            total.to_vec()?,
            sums.to_vec()?,
            least.to_vec()?,
            greatest.to_vec()?,
            common.to_vec()?,
        );
        Ok(vec![format!("{all:?}")])
    })?;
    let total: u64 = noise(300_000).into_iter().map(u64::from).sum();
    assert!(got[0].starts_with(&format!("([{}]", total + 5)), "{got:?}");
    Ok(())
}

fn values_over_an_offset_range(device: &Device) -> Result<()> {
    #[kernel]
    fn weigh(item: Item<2>, x: &Array<f32>) -> f32 {
        let [i, j] = item.index();
        (0..j % 5).map(|k| x[i + k] * j as f32).sum()
    }

    let x = fractions(device, 30_010)?;
    as_native(|| {
        let mut all = Vec::new();
        for range in [[3..30_000, 2..5], [7..100, 11..1200]] {
            all.push(weigh(&x).sum(&range)?.to_bits());
            all.extend(bits(&weigh(&x).collect(&range)?)?);
        }
        Ok(all)
    })
    .map(drop)
}

/// Lockstep divides through floats where every lane of a block allows it.
fn quotients_beside_the_limits_of_floats(device: &Device) -> Result<()> {
    macro_rules! on {
        ($($ty:ty)*) => {$({
            let edges = [1i64, 2, 3, 7, 46_341, (1 << 31) - 2, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 1 << 53];
            let edges = Vec::from_iter(edges.into_iter().flat_map(|it| [it as $ty, -it as $ty]));
            let pairs = edges.iter().flat_map(|a| edges.iter().map(move |b| (*a, *b)));
            let pairs = pairs.filter(|(a, b)| a.checked_div(*b).is_some());
            let pairs = Vec::from_iter(pairs.flat_map(|pair| [pair; 16]));
            let given = upload(device, &pairs)?;
            let got = each!(|[i]| (given[i].0 / given[i].1, given[i].0 % given[i].1)).collect(pairs.len())?;
            assert_same(&got.to_vec()?, pairs.iter().map(|(a, b)| (a / b, a % b)));
        })*};
    }
    on!(i8 u16 i32 u32 i64 u64);
    Ok(())
}

/// Nothing launches this, so no timing can overrule the first choice for it.
#[kernel]
fn line_products<const ROWS: bool>(item: Item<1>, a: &Array<f32, 2>, y: &mut Array<f32>) {
    let [i] = item.index();
    for k in 0..a.shape()[0] {
        y[i] *= if ROWS { a[[i, k]] } else { a[[k, i]] };
    }
}

fn plans_give_the_engine_and_why(device: &Device) -> Result<()> {
    pin_engine(None);
    let side = 64 * device.info().multiprocessors.max(8);
    let (a, mut y) = (
        Array::zeros(device, [side; 2])?,
        Array::zeros(device, side)?,
    );
    let says = |plan: wavelaunch::Plan<1>, parts: [&str; 2]| {
        assert!(
            parts.iter().all(|part| plan.to_string().contains(part)),
            "{plan}"
        );
    };
    says(
        line_products::<false>(&a, &mut y).plan(..)?,
        ["in lockstep", "could not vectorise"],
    );
    says(
        line_products::<true>(&a, &mut y).plan(..)?,
        ["a native loop", "far apart"],
    );
    says(
        line_products::<false>(&a, &mut y).plan(1)?,
        ["a native loop", "is brief"],
    );
    says(
        each!(|[i]| y[i] = 1.0).plan(1 << 20)?,
        ["a native loop", "its own index"],
    );
    let mut count = each!(|[i]| {
        y.atomic_add(i % 7, 1.0);
    });
    says(
        count.plan(1 << 24)?,
        ["in lockstep", "updates of `y` in bins"],
    );
    let mut wait = each!(|[i]| while y.atomic_swap(i, 1.0) != 0.0 {});
    says(
        wait.plan(1 << 20)?,
        ["a native loop", "wait for each other"],
    );
    Ok(())
}

#[kernel]
fn line_sums<const ROWS: bool>(item: Item<1>, a: &Array<f32, 2>, y: &mut Array<f32>) {
    let [i] = item.index();
    for k in 0..a.shape()[0] {
        y[i] += if ROWS { a[[i, k]] } else { a[[k, i]] };
    }
}

/// A trial of the slower engine is cut short, and the other runs the rest of that launch.
fn a_launch_that_changes_engine_runs_each_item_once(device: &Device) -> Result<()> {
    pin_engine(None);
    let a = Array::full(device, [1024; 2], 1.0)?;
    let (mut rows, mut columns) = (Array::zeros(device, 1024)?, Array::zeros(device, 1024)?);
    let mut launches = 0.0;
    loop {
        let plans = [
            line_sums::<true>(&a, &mut rows).plan(..)?,
            line_sums::<false>(&a, &mut columns).plan(..)?,
        ];
        if plans.iter().all(is_settled) {
            assert!(
                plans
                    .iter()
                    .all(|plan| plan.to_string().contains("When it was timed"))
            );
            break;
        }
        assert!(launches < 10_000.0, "{}", plans[0]);
        line_sums::<true>(&a, &mut rows).launch(..)?;
        line_sums::<false>(&a, &mut columns).launch(..)?;
        launches += 1.0;
    }
    assert_eq!(
        [rows.to_vec()?, columns.to_vec()?],
        [[1024.0 * launches; 1024]; 2]
    );
    Ok(())
}
