//! Groups: where an item is in one, and the memory that it shares.

use crate::check::*;

cases!("groups":
    places,
    whole_groups,
    tree_sum[Group(256)],
    items_past_the_range_join_in[Group(256)],
    shared_starts_zeroed,
    several_shared_arrays,
    tiled_transpose,
    barrier_orders_arrays,
    fixed_elements_are_handed_over,
);

/// Notes what each item, in range or not, knows of itself.
#[kernel]
fn locate<const N: usize>(item: GroupItem<N>, seen: &mut Array<u32, 3>) {
    let (local, group) = (item.local(), item.group());
    let (size, count) = (item.group_size(), item.group_count());
    let mut at = 0;
    for axis in 0..N {
        at = (at * count[axis] + group[axis]) * size[axis] + local[axis];
    }
    for axis in 0..N {
        seen[[at, axis, 0]] += item.index()[axis] as u32;
        seen[[at, axis, 1]] = item.range()[axis] as u32;
        seen[[at, axis, 2]] = size[axis] as u32;
        seen[[at, axis, 3]] = if item.in_range() {
            item.linear() as u32
        } else {
            u32::MAX
        };
    }
}

fn assert_places<const N: usize>(
    device: &Device,
    start: [usize; N],
    extent: [usize; N],
    size: [usize; N],
) -> Result<()> {
    let padded: [usize; N] = std::array::from_fn(|k| extent[k].next_multiple_of(size[k]));
    let range: [_; N] = std::array::from_fn(|k| start[k]..start[k] + extent[k]);
    let items = padded.iter().product();
    let mut seen = Array::zeros(device, [items, N, 4])?;
    locate::<N>(&mut seen).group_size(size).launch(range)?;

    let want = (0..items).flat_map(|mut rest| {
        let mut offset = [0; N];
        for axis in (0..N).rev() {
            (offset[axis], rest) = (rest % padded[axis], rest / padded[axis]);
        }
        let linear = (0..N).try_fold(0, |linear, k| {
            (offset[k] < extent[k]).then_some(linear * extent[k] + offset[k])
        });
        let linear = linear.unwrap_or(usize::MAX);
        (0..N).flat_map(move |k| [start[k] + offset[k], extent[k], size[k], linear])
    });
    assert_same(&seen.to_vec()?, want.map(|n| n as u32));
    Ok(())
}

fn places(device: &Device) -> Result<()> {
    assert_places(device, [3], [20], [7])?;
    assert_places(device, [2, 1], [5, 3], [4, 2])?;
    assert_places(device, [0, 1, 0], [3, 4, 5], [2, 3, 4])?;
    assert_places(device, [1, 0, 0, 2, 0], [3, 2, 3, 1, 5], [2, 1, 2, 2, 3])
}

fn whole_groups(device: &Device) -> Result<()> {
    #[kernel]
    fn census(item: GroupItem<2>, out: &mut Array<u32, 2>) {
        let ([h, w], [rows, columns]) = (item.group_size(), item.group_count());
        assert!(item.in_range() && item.range() == [rows * h, columns * w]);
        assert!(item.group_count() == out.shape());
        let present = item.group_sum(1u32);
        if item.local() == [0, 0] {
            out[item.group()] += present;
        }
    }

    let mut out = Array::zeros(device, [3, 5])?;
    census(&mut out).launch_groups([3, 5])?;
    let sizes = out.to_vec()?;
    assert!(sizes[0].is_power_of_two(), "{sizes:?}");
    assert_eq!(sizes, [sizes[0]; 15]);

    out.fill(0)?;
    census(&mut out).group_size([2, 3]).launch_groups([3, 5])?;
    census(&mut out).launch_groups([3, 0])?;
    assert_eq!(out.to_vec()?, [6; 15]);
    let too_many = census(&mut out).launch_groups([usize::MAX, 2]);
    assert_refused(too_many, &["`census`"]);
    let endless = census(&mut out).launch_groups([1, (1 << 40) + 1]);
    assert_refused(endless, &["`census`", "2^40"]);
    Ok(())
}

fn tree_sum(device: &Device) -> Result<()> {
    #[kernel]
    fn tree(item: GroupItem<1>, sums: &mut Array<u32>) {
        let ([me], [size]) = (item.local(), item.group_size());
        let mut tile = item.shared::<u32, 1>([size]);
        tile[me] = item.index()[0] as u32;
        let mut step = 1;
        while step < size {
            item.barrier();
            if me % (2 * step) == 0 && me + step < size {
                tile[me] += tile[me + step];
            }
            step *= 2;
        }
        if me == 0 {
            sums[item.group()] = tile[0];
        }
    }

    let mut sums = Array::zeros(device, 2)?;
    tree(&mut sums).group_size(256).launch(1..257)?;
    assert_eq!(sums.to_vec()?, [32_896, 0]);
    tree(&mut sums).group_size(100).launch(1..201)?;
    assert_eq!(sums.to_vec()?, [5050, 15_050]);
    Ok(())
}

fn items_past_the_range_join_in(device: &Device) -> Result<()> {
    #[kernel]
    fn signal(item: GroupItem<1>, out: &mut Array<u32>) {
        let [me] = item.local();
        let mut flag = item.shared::<u32, 1>([1]);
        if me == 255 {
            flag[0] = 0;
        }
        item.barrier();
        if me == 7 {
            flag[0] = 1;
        }
        item.barrier();
        if item.in_range() {
            out[me] += flag[0];
        }
    }

    let mut out = Array::zeros(device, 16)?;
    for _ in 0..100 {
        signal(&mut out).group_size(256).launch(16)?;
    }
    assert_eq!(out.to_vec()?, [100; 16]);
    Ok(())
}

/// Each group leaves its memory dirty for the next.
fn shared_starts_zeroed(device: &Device) -> Result<()> {
    #[kernel]
    fn soil(item: GroupItem<1>, found: &mut Array<u32>) {
        let ([me], [size]) = (item.local(), item.group_size());
        let mut words = item.shared::<u32, 2>([5, size]);
        let mut bytes = item.shared::<u8, 1>([101]);
        let mut dirt = 0;
        for k in 0..5 {
            dirt |= words[[k, size - 1 - me]];
        }
        for k in (me..101).step_by(size) {
            dirt |= bytes[100 - k] as u32;
        }
        item.barrier();
        for k in 0..5 {
            words[[k, me]] = !0;
        }
        for k in (me..101).step_by(size) {
            bytes[k] = !0;
        }
        item.barrier();
        found[item.index()] = dirt + (words[[me % 5, 0]] & bytes[me] as u32);
    }

    let mut found = Array::zeros(device, 24 * 200)?;
    for _ in 0..2 {
        soil(&mut found).group_size(24).launch(..)?;
        assert_same(&found.to_vec()?, [255; 24 * 200]);
    }
    Ok(())
}

/// Of sizes that would misalign or overlap each other, one of them from each call of a helper.
fn several_shared_arrays(device: &Device) -> Result<()> {
    #[device]
    fn mirrored<T: Element>(item: GroupItem<1>, value: T) -> T {
        let ([me], [size]) = (item.local(), item.group_size());
        let mut values = item.shared::<T, 1>([size]);
        values[me] = value;
        item.barrier();
        values[size - 1 - me]
    }
    #[kernel]
    fn mirror(item: GroupItem<1>, out: &mut Array<f32, 2>) {
        let [me] = item.local();
        let cube = item.shared::<i16, 3>([3, item.group_size()[0] + 2, 1]);
        out[[me, 0]] = mirrored(item, me as u8) as f32;
        out[[me, 1]] = mirrored(item, me as f32 + 0.5);
        out[[me, 2]] = mirrored(item, me == 0) as u8 as f32;
        out[[me, 3]] = mirrored(item, f16::from_f32(me as f32)).to_f32();
        out[[me, 4]] = mirrored(item, -(me as f32));
        out[[me, 5]] = (100 * cube.len() + cube.shape()[1]) as f32 + cube[[2, me, 0]] as f32;
    }

    let mut out = Array::zeros(device, [7, 6])?;
    mirror(&mut out).group_size(7).launch(7)?;
    let row = |k: u8| {
        let (first, k) = (f32::from(k == 0), f32::from(k));
        [k, k + 0.5, first, k, -k, 2709.0]
    };
    assert_same(&out.to_vec()?, (0..7).rev().flat_map(row));
    Ok(())
}

fn tiled_transpose(device: &Device) -> Result<()> {
    #[kernel(group_size = [8, 8])]
    fn transpose(item: GroupItem<2>, src: &Array<u32, 2>, dst: &mut Array<u32, 2>) {
        let ([y, x], [row, column]) = (item.local(), item.group());
        let mut tile = item.shared::<u32, 2>([8, 9]);
        if item.in_range() {
            tile[[y, x]] = src[item.index()];
        }
        item.barrier();
        let ([i, j], [h, w]) = ([column * 8 + y, row * 8 + x], dst.shape());
        if i < h && j < w {
            dst[[i, j]] = tile[[x, y]];
        }
    }

    let src = Array::from_slice(device, [19, 43], &counting(19 * 43))?;
    let mut dst = Array::zeros(device, [43, 19])?;
    transpose(&src, &mut dst).launch([19, 43])?;
    assert_same(&dst.to_vec()?, (0..19 * 43).map(|k| k % 19 * 43 + k / 19));
    Ok(())
}

/// Items of one group can also hand values over through an array.
fn barrier_orders_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn pass_round(item: GroupItem<1>, turns: u32, x: &mut Array<u32>) {
        let ([i], [me], [size]) = (item.index(), item.local(), item.group_size());
        for _ in 0..turns {
            let next = x[i - me + (me + 1) % size];
            item.barrier();
            x[i] = next;
            item.barrier();
        }
    }

    let mut x = upload(device, &counting(300))?;
    pass_round(41, &mut x).group_size(100).launch(300)?;
    assert_same(
        &x.to_vec()?,
        (0..300).map(|k| k / 100 * 100 + (k + 41) % 100),
    );
    Ok(())
}

/// A loop's index never changes here, but its element must not be kept in a variable past a barrier.
fn fixed_elements_are_handed_over(device: &Device) -> Result<()> {
    #[kernel]
    fn watch(item: GroupItem<1>, turns: u32, counts: &mut Array<u32>, seen: &mut Array<u32>) {
        let ([i], [me], [group]) = (item.index(), item.local(), item.group());
        let mut total = 0u32;
        for _ in 0..turns {
            if me == 0 {
                counts[group] += 1;
            }
            item.barrier();
            total += counts[group];
            item.barrier();
        }
        seen[i] = total;
    }

    let (mut counts, mut seen) = (Array::zeros(device, 3)?, Array::zeros(device, 300)?);
    watch(41, &mut counts, &mut seen)
        .group_size(100)
        .launch(300)?;
    assert_same(&counts.to_vec()?, [41; 3]);
    assert_same(&seen.to_vec()?, [(1..=41).sum(); 300]);
    Ok(())
}
