//! The collectives of subgroups.

use crate::check::*;

cases!("subgroups":
    of_1, of_2, of_8, of_16, of_32[Group(128)], of_64[Group(128)],
    small_and_wide_types,
    float_sums_have_one_order[Group(64)],
    in_loops_and_helpers[Group(64), Unchecked],
    automatic_groups_are_multiples[Group(64)],
    mistakes,
);

#[kernel]
fn all_six<const N: usize>(item: GroupItem<2>, x: &Array<i32, 2>, out: &mut Array<[i64; 6], 2>) {
    let own = x[item.index()];
    out[item.index()] = [
        item.subgroup_sum::<N>(own) as i64,
        item.subgroup_min::<N>(own) as i64,
        item.subgroup_max::<N>(own) as i64,
        item.subgroup_prefix_sum::<N>(own) as i64,
        item.subgroup_shuffle::<N>(own, own as usize % N) as i64,
        item.subgroup_ballot::<N>(own < 0) as i64,
    ];
}

/// Groups are as wide as the range, so their items lie in the array's order.
fn assert_all_six<const N: usize>(device: &Device, groups: &[[usize; 2]]) -> Result<()> {
    for &[rows, width] in groups {
        let data = Vec::from_iter(noise(3 * rows * width).into_iter().map(|n| n as i32 >> 8));
        let x = Array::from_slice(device, [3 * rows, width], &data)?;
        let mut out = Array::zeros(device, x.shape())?;
        all_six::<N>(&x, &mut out)
            .group_size([rows, width])
            .launch(..)?;
        let want = (0..data.len()).map(|k| {
            let all = Vec::from_iter(data[k - k % N..][..N].iter().map(|n| i64::from(*n)));
            [
                all.iter().sum(),
                *all.iter().min().unwrap(),
                *all.iter().max().unwrap(),
                all[..k % N].iter().sum(),
                all[data[k] as usize % N],
                (0..N).fold(0, |bits, lane| bits | i64::from(all[lane] < 0) << lane),
            ]
        });
        assert_same(&out.to_vec()?, want);
    }
    Ok(())
}

fn of_1(device: &Device) -> Result<()> {
    assert_all_six::<1>(device, &[[1, 3]])
}

fn of_2(device: &Device) -> Result<()> {
    assert_all_six::<2>(device, &[[8, 8], [2, 3]])
}

fn of_8(device: &Device) -> Result<()> {
    assert_all_six::<8>(device, &[[1, 64], [4, 6]])
}

fn of_16(device: &Device) -> Result<()> {
    assert_all_six::<16>(device, &[[16, 4]])
}

fn of_32(device: &Device) -> Result<()> {
    assert_all_six::<32>(device, &[[2, 64], [32, 3]])
}

fn of_64(device: &Device) -> Result<()> {
    assert_all_six::<64>(device, &[[4, 32]])
}

fn small_and_wide_types(device: &Device) -> Result<()> {
    type Mixed = (u8, u64, f16, bool);

    #[kernel]
    fn mix(item: GroupItem<1>, x: &mut Array<Mixed>) {
        let [i] = item.index();
        let (byte, long, half, flag) = item.subgroup_shuffle::<4>(x[i], (i + 1) % 4);
        x[i] = (
            item.subgroup_sum::<4>(byte),
            item.subgroup_prefix_sum::<4>(long),
            item.subgroup_sum::<4>(half),
            flag,
        );
    }

    // In `f16`, 2048 + 1 is 2048.
    let halves = [1.0, 2048.0, 1.0, 0.0].map(f16::from_f32);
    let of = |k: usize| {
        (
            100 + k as u8,
            u64::MAX / (5 + k as u64),
            halves[k % 4],
            k % 3 == 1,
        )
    };
    let mut x = upload(device, &Vec::from_iter((0..64).map(of)))?;
    mix(&mut x).group_size(32).launch(..)?;
    let want = (0..64).map(|k| {
        let all = [1, 2, 3, 0].map(|lane| of(k - k % 4 + lane));
        let bytes = all.iter().fold(0u8, |sum, each| sum.wrapping_add(each.0));
        let before = all[..k % 4].iter().map(|each| each.1).sum();
        (bytes, before, f16::from_f32(2050.0), all[k % 4].3)
    });
    assert_same(&x.to_vec()?, want);
    Ok(())
}

fn float_sums_have_one_order(device: &Device) -> Result<()> {
    #[kernel]
    fn sums(item: GroupItem<1>, x: &Array<f32>, out: &mut Array<[f32; 2]>) {
        let own = x[item.index()];
        out[item.index()] = [
            item.subgroup_sum::<64>(own),
            item.subgroup_prefix_sum::<64>(own),
        ];
    }
    fn in_pairs(values: &[f32]) -> f32 {
        match values.split_at(values.len() / 2) {
            ([], [only]) => *only,
            (left, right) => in_pairs(left) + in_pairs(right),
        }
    }

    let data = Vec::from_iter(
        noise(256)
            .into_iter()
            .map(|n| (n as i32 >> (n % 16)) as f32),
    );
    let mut out = Array::zeros(device, data.len())?;
    sums(&upload(device, &data)?, &mut out)
        .group_size(64)
        .launch(..)?;
    let want = (0..data.len()).map(|k| {
        let widths = (0..6).map(|bit| 1 << bit).filter(|width| k & width != 0);
        let blocks = widths.map(|width| in_pairs(&data[k - k % (2 * width)..][..width]));
        [in_pairs(&data[k - k % 64..][..64]), blocks.sum()]
    });
    assert_same(&out.to_vec()?, want);
    Ok(())
}

fn in_loops_and_helpers(device: &Device) -> Result<()> {
    #[device]
    fn total<T: Number, const N: usize>(item: GroupItem<1>, value: T) -> T {
        item.subgroup_sum::<N>(value)
    }
    #[kernel]
    fn stir(item: GroupItem<1>, rounds: u32, x: &mut Array<u32>) {
        let mut own = x[item.index()];
        for _ in 0..rounds {
            own ^= total::<u32, 16>(item, own);
            own += item.group_max(own);
        }
        x[item.index()] = own;
    }

    let mut want = noise(64);
    let mut x = upload(device, &want)?;
    stir(5, &mut x).group_size(64).launch(..)?;
    for _ in 0..5 {
        for subgroup in want.chunks_mut(16) {
            let sum = subgroup.iter().fold(0u32, |sum, n| sum.wrapping_add(*n));
            subgroup.iter_mut().for_each(|n| *n ^= sum);
        }
        let most = *want.iter().max().unwrap();
        want.iter_mut().for_each(|n| *n = n.wrapping_add(most));
    }
    assert_same(&x.to_vec()?, want);
    Ok(())
}

fn automatic_groups_are_multiples(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: GroupItem<2>, out: &mut Array<u32, 2>) {
        let items = item.subgroup_sum::<64>(1u32) + item.subgroup_sum::<2>(1u32);
        if item.in_range() {
            out[item.index()] = items;
        }
    }

    for shape in [[1, 1], [3, 5], [1000, 1], [37, 70]] {
        let mut out = Array::zeros(device, shape)?;
        let [rows, width] = count(&mut out).plan(..)?.group_size();
        assert_eq!(rows * width % 64, 0, "{rows} x {width}");
        count(&mut out).launch(..)?;
        assert_eq!(out.to_vec()?, vec![66; out.len()]);
    }
    Ok(())
}

fn mistakes(device: &Device) -> Result<()> {
    #[kernel]
    fn pass_on<const N: usize>(item: GroupItem<1>, x: &mut Array<u32>) {
        let [i] = item.index();
        x[i] = item.subgroup_shuffle::<N>(x[i], i % N + 1); // shuffle
    }
    #[kernel]
    fn leave_early(item: GroupItem<1>, x: &mut Array<u32>) {
        if item.subgroup_max::<4>(x[item.index()]) > 0 {
            x[item.index()] = item.subgroup_sum::<4>(1); // skipped
        }
    }

    let (mut x, invalid) = (Array::zeros(device, 24)?, ErrorKind::Invalid);
    let line = marked!("subgroups.rs", "shuffle");
    assert_error(pass_on::<0>(&mut x).launch(24), invalid, &[&line, "not 0"]);
    assert_error(
        pass_on::<12>(&mut x).launch(24),
        invalid,
        &[&line, "not 12"],
    );
    assert_error(
        pass_on::<128>(&mut x).launch(24),
        invalid,
        &[&line, "not 128"],
    );
    let ragged = pass_on::<8>(&mut x).group_size(12).launch(24);
    assert_error(ragged, invalid, &[&line, "cannot have 12", "multiple of 8"]);
    pass_on::<8>(&mut x).group_size(8).launch(24)?;
    assert_error(device.sync(), ErrorKind::Fault, &[&line, "the subgroup"]);
    let line = marked!("subgroups.rs", "skipped");
    assert_error(
        leave_early(&mut x).launch(24),
        invalid,
        &[&line, "whole group"],
    );
    Ok(())
}
