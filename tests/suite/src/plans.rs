//! Group sizes: those that are chosen, and those that are refused.

use wavelaunch_core::testing::{Isa, Pin, pin_engine};

use crate::check::*;

cases!("plans":
    cover_the_range,
    explicit_size_is_kept,
    little_padding[Gpu],
    long_loops_spread_out[Gpu, Multiprocessors(64)],
    light_then_heavy,
    impossible_groups,
    shared_memory_bounds_the_group,
    plan_then_launch,
    a_small_range_leaves_a_gpu_empty[Source],
    advice_for_the_cpu[Backend("cpu")],
    many_ranges_share_few_groups[Source],
    proofs_see_through_derived_built_ins[Source],
);

#[kernel]
fn bump<const N: usize>(item: Item<N>, x: &mut Array<f32, N>) {
    x[item.index()] += 1.0;
}

/// Checks the plan for `shape`, and gives its threads a group and its padding as a share.
fn planned<const N: usize>(device: &Device, shape: [usize; N]) -> Result<(usize, f64)> {
    let mut x = Array::zeros(device, shape)?;
    let plan = bump(&mut x).plan(shape)?;
    let (size, count, items) = (
        plan.group_size(),
        plan.group_count(),
        plan.items_per_thread(),
    );
    let mut padded = 1;
    for axis in 0..N {
        let reach = size[axis] * items[axis];
        assert_eq!(
            count[axis],
            shape[axis].div_ceil(reach),
            "{shape:?}: {plan}"
        );
        padded *= count[axis] * reach;
    }
    assert!(plan.occupancy() > 0.0 && plan.occupancy() <= 1.0, "{plan}");
    assert!(!plan.to_string().is_empty());
    assert!(x.to_vec()?.iter().all(|&x| x == 0.0), "a plan runs nothing");
    Ok((size.iter().product(), padded as f64 / x.len() as f64 - 1.0))
}

fn cover_the_range(device: &Device) -> Result<()> {
    for (threads, _) in [
        planned(device, [1])?,
        planned(device, [100_003])?,
        planned(device, [300, 301])?,
        planned(device, [9, 1, 70])?,
    ] {
        assert!(threads <= device.info().max_group_size);
    }
    Ok(())
}

fn explicit_size_is_kept(device: &Device) -> Result<()> {
    let mut x = Array::zeros(device, [300, 301])?;
    let plan = bump(&mut x).group_size([3, 20]).plan(..)?;
    assert_eq!(plan.group_size(), [3, 20]);
    assert_eq!(plan.group_count(), [100, 16]);
    assert_eq!(plan.items_per_thread(), [1, 1]);
    Ok(())
}

fn little_padding(device: &Device) -> Result<()> {
    let choices = [
        planned(device, [64, 64, 64])?,
        planned(device, [4096, 1, 1])?,
        planned(device, [1, 4096, 1])?,
        planned(device, [1_000_000, 3])?,
        planned(device, [3, 1_000_000])?,
        planned(device, [1025, 1025])?,
        planned(device, [33, 65, 129])?,
    ];
    for (threads, padding) in choices {
        assert!(padding < 0.15, "{choices:?}");
        assert!(threads >= device.info().subgroup_size, "{choices:?}");
    }
    Ok(())
}

fn long_loops_spread_out(device: &Device) -> Result<()> {
    #[kernel]
    fn iterate(item: Item<1>, steps: u32, x: &mut Array<f32>) {
        let mut value = x[item.index()];
        for _ in 0..steps {
            value = value * value + 0.1;
        }
        x[item.index()] = value;
    }

    let mut x = Array::zeros(device, 8192)?;
    let plan = iterate(100_000, &mut x).plan(8192)?;
    assert!(plan.group_count()[0] >= 64, "{plan}");
    Ok(())
}

/// Keeps `LIVE` values in use at once.
#[kernel]
fn churn<const LIVE: usize>(item: Item<1>, rounds: u32, x: &mut Array<u32>) {
    let mut state = [x[item.index()]; LIVE];
    for round in 0..rounds {
        for k in 0..LIVE {
            state[k] = state[k] * 3 + (state[(k + 1) % LIVE] ^ round) + k as u32;
        }
    }
    let mut all = 0;
    for k in 0..LIVE {
        all ^= state[k];
    }
    x[item.index()] = all;
}

fn assert_churns<const LIVE: usize>(device: &Device, len: usize) -> Result<()> {
    let mut state = [5u32; LIVE];
    for round in 0..2 {
        for k in 0..LIVE {
            let next = (state[(k + 1) % LIVE] ^ round).wrapping_add(k as u32);
            state[k] = state[k].wrapping_mul(3).wrapping_add(next);
        }
    }
    let want = state.into_iter().fold(0, |all, value| all ^ value);
    let mut x = Array::full(device, len, 5)?;
    churn::<LIVE>(2, &mut x).launch(len)?;
    assert_same(&x.to_vec()?, vec![want; len]);
    Ok(())
}

fn light_then_heavy(device: &Device) -> Result<()> {
    // Enough items for the largest groups to be worth choosing.
    let len = 2048 * device.info().multiprocessors;
    assert_churns::<1>(device, len)?;
    assert_churns::<128>(device, len)
}

fn impossible_groups(device: &Device) -> Result<()> {
    let limit = device.info().max_group_size;
    let (asked, most) = ((2 * limit).to_string(), limit.to_string());
    let mut x = Array::zeros(device, [4, 4])?;
    for range in [[4, 4], [0, 4]] {
        for group in [[1, 2 * limit], [limit, 2]] {
            let mut launch = bump(&mut x).group_size(group);
            assert_refused(launch.launch(range), &["`bump`", &asked, &most]);
            assert_refused(launch.plan(range), &["`bump`", &asked, &most]);
        }
        for group in [[0, 0], [4, 0], [1 << 32, 1 << 32], [1, (1 << 32) + 1]] {
            assert_refused(bump(&mut x).group_size(group).launch(range), &["`bump`"]);
        }
    }
    bump(&mut x).launch(..)?;
    assert_eq!(x.to_vec()?, [1.0; 16]);
    Ok(())
}

/// Takes `4 * WORDS` bytes of shared memory an item.
#[kernel]
fn hoard<const WORDS: usize>(item: GroupItem<1>, out: &mut Array<u32>) {
    let ([me], [size]) = (item.local(), item.group_size());
    let mut rows = item.shared::<u32, 2>([size, WORDS]);
    rows[[me, me % WORDS]] = size as u32;
    item.barrier();
    if item.in_range() {
        let other = size - 1 - me;
        out[item.index()] = rows[[other, other % WORDS]];
    }
}

fn shared_memory_bounds_the_group(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 5000)?;
    let [size] = hoard::<64>(&mut out).plan(..)?.group_size();
    assert!(size.is_power_of_two(), "{size}");
    assert!(256 * size <= device.info().max_shared_bytes, "{size}");
    hoard::<64>(&mut out).launch(..)?;
    assert_same(&out.to_vec()?, [size as u32; 5000]);

    let result = hoard::<{ 1 << 22 }>(&mut out).group_size(64).launch(..);
    assert_refused(result, &["`hoard`", "shared"]);
    Ok(())
}

fn plan_then_launch(device: &Device) -> Result<()> {
    #[kernel]
    fn partial_sums(item: GroupItem<1>, sums: &mut Array<u32>) {
        let sum = item.group_sum(item.in_range() as u32);
        if item.local()[0] == 0 {
            sums[item.group()] = sum;
        }
    }

    for len in [1, 1000, 20_001] {
        // The array for the sums cannot have its size until the plan is known.
        let plan = partial_sums(&mut Array::zeros(device, 0)?).plan(len)?;
        let ([size], [count]) = (plan.group_size(), plan.group_count());
        assert!(size.is_power_of_two(), "{plan}");
        let mut sums = Array::zeros(device, count)?;
        for _ in 0..10 {
            partial_sums(&mut sums).launch(len)?;
            let want = (0..count).map(|group| size.min(len - group * size) as u32);
            assert_same(&sums.to_vec()?, want);
        }
    }
    Ok(())
}

fn a_small_range_leaves_a_gpu_empty(device: &Device) -> Result<()> {
    let text = bump(&mut Array::zeros(device, 1)?).plan(1)?.to_string();
    assert!(!text.contains("Occupancy is"), "{text}");
    if crate::Need::Gpu.unmet(device).is_none() {
        let text = bump(&mut Array::zeros(device, 32)?).plan(32)?.to_string();
        assert!(text.contains("leaves the device nearly empty"), "{text}");
    }
    Ok(())
}

/// A core runs one item's loop to its end, where a GPU runs many items' in step.
fn advice_for_the_cpu(device: &Device) -> Result<()> {
    #[kernel]
    fn sums<const ROWS: bool>(item: Item<1>, a: &Array<f32, 2>, y: &mut Array<f32>) {
        let [i] = item.index();
        for k in 0..a.shape()[0] {
            y[i] += if ROWS { a[[i, k]] } else { a[[k, i]] };
        }
    }

    let (a, mut y) = (
        Array::zeros(device, [500, 500])?,
        Array::zeros(device, 500)?,
    );
    pin_engine(Some(Pin::Lockstep(Isa::Portable)));
    let columns = sums::<false>(&a, &mut y).plan(..)?.to_string();
    assert!(!columns.contains("strided"), "{columns}");
    pin_engine(Some(Pin::Native));
    let rows = sums::<true>(&a, &mut y).plan(..)?.to_string();
    assert!(!rows.contains("strided"), "{rows}");
    let columns = sums::<false>(&a, &mut y).plan(..)?.to_string();
    assert!(
        columns.contains("the loop's index is the array's last"),
        "{columns}"
    );
    Ok(())
}

/// Where each group size is a compile.
fn many_ranges_share_few_groups(device: &Device) -> Result<()> {
    #[kernel]
    fn patch(item: Item<2>, x: &mut Array<u32, 2>) {
        x.atomic_add(item.index(), 1);
    }

    let (mut x, mut groups) = (Array::zeros(device, [101, 101])?, Vec::new());
    let ranges = (0..200).map(|k| [1 + k * 37 % 101, 1 + k / 2]);
    for range in ranges.clone() {
        groups.push(patch(&mut x).plan(range)?.group_size());
        patch(&mut x).launch(range)?;
    }
    let items: usize = ranges.map(|[h, w]| h * w).sum();
    assert_eq!(x.to_vec()?.iter().sum::<u32>() as usize, items);
    groups.sort_unstable();
    groups.dedup();
    let info = device.info();
    if info.backend == "wgpu" || info.name.starts_with("pthread-") || info.name.starts_with("cpu-")
    {
        assert!(groups.len() <= 3, "{groups:?}");
    }
    Ok(())
}

/// How a derived built-in is written decides whether the prover can bound an index through it.
fn proofs_see_through_derived_built_ins(device: &Device) -> Result<()> {
    let (x, mut out) = (Array::zeros(device, 100)?, Array::zeros(device, 100)?);
    let mut unproved = Vec::new();
    macro_rules! indices {
        (|$i:ident, $x:ident, $n:ident| $($index:expr,)*) => {$({
            #[kernel]
            fn gather(item: Item<1>, $x: &Array<u32>, out: &mut Array<u32>) {
                let ([$i], $n) = (item.index(), $x.len());
                let _ = $n;
                out[$i] = $x[$index];
            }
            if !gather(&x, &mut out).plan(..)?.to_string().contains("No check can fail") {
                unproved.push(stringify!($index));
            }
        })*};
    }
    indices! { |i, x, n|
        (i + 1).rem_euclid(n),
        (i as isize - 1).rem_euclid(n as isize) as usize,
        (x[i] as i32).rem_euclid(n as i32) as usize,
        (x[i] as i32).clamp(0, n as i32 - 1) as usize,
        (i as i32 + 1).div_euclid(2) as usize,
        (i as i32 - 50).unsigned_abs() as usize,
        ((x[i] as i32).signum() + 1) as usize,
        i.saturating_sub(1),
        i.saturating_add(1).min(n - 1),
        i.checked_sub(1).unwrap_or(0),
        if i.checked_sub(1).is_some() { i - 1 } else { 0 },
        i.checked_add(1).unwrap_or(0) / 2,
        i.div_ceil(2),
        (i / 2).next_multiple_of(4),
        (i + 1).ilog2().min(9) as usize,
        x[i].count_zeros() as usize,
    }
    assert!(unproved.is_empty(), "{unproved:#?}");
    Ok(())
}
