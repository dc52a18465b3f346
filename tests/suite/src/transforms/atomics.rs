//! Atomic updates, which a group combines before they reach the array.

use super::*;

cases!("transforms::atomics":
    histogram_of_any_size[Source],
    one_sum_of_floats[Source],
    each_operator[Source],
    wide_and_narrow_numbers[Source, F64, Atomics64],
    updates_in_loops_and_branches[Source],
    old_values_are_left_alone[Source],
);

fn schedules() -> [Forced; 2] {
    [
        groups([32]).widened(4).combined(3, 64),
        groups([7]).combined(2, 5),
    ]
}

fn histogram_of_any_size(device: &Device) -> Result<()> {
    #[kernel]
    fn histogram(item: Item<1>, x: &Array<u32>, bins: &mut Array<u32>) {
        bins.atomic_add(x[item.index()] as usize, 1);
    }

    for len in [3, 64, 201] {
        let values = below(1501, len);
        let x = upload(device, &values)?;
        let counts = assert_alike(&schedules(), |schedule| {
            let mut bins = Array::full(device, len as usize + 2, 10)?;
            schedule
                .on(histogram(&x, &mut bins.slice_mut(1..=len as usize)))
                .launch(3..1501)?;
            bins.to_vec()
        })?;
        let count = |place| {
            values[3..]
                .iter()
                .filter(|value| **value + 1 == place)
                .count() as u32
        };
        assert_same(&counts, (0..len + 2).map(|place| 10 + count(place)));
    }
    Ok(())
}

/// The terms are whole numbers, so any order gives the same sum.
fn one_sum_of_floats(device: &Device) -> Result<()> {
    #[kernel]
    fn squares(item: Item<1>, x: &Array<u32>, total: &mut Array<f32>) {
        let value = x[item.index()] as f32;
        total.atomic_add(1, value * value);
    }

    let values = below(1501, 20);
    let x = upload(device, &values)?;
    let total = assert_alike(&schedules(), |schedule| {
        let mut total = upload(device, &[-0.0, 3.0, -0.0])?;
        schedule.on(squares(&x, &mut total)).launch(1501)?;
        total.to_vec()
    })?;
    assert_eq!(
        total[1],
        3.0 + values.iter().map(|value| value * value).sum::<u32>() as f32
    );
    Ok(())
}

/// No item touches the last element, which must not be given an operator's identity.
fn each_operator(device: &Device) -> Result<()> {
    #[kernel]
    fn reduce(item: Item<1>, x: &Array<u32>, ints: &mut Array<i32, 2>, top: &mut Array<f32>) {
        let value = x[item.index()] as i32;
        let bin = value as usize % 3;
        ints.atomic_min([bin, 0], value);
        ints.atomic_max([bin, 1], value);
        ints.atomic_and([bin, 2], value | 0x5555);
        ints.atomic_or([bin, 3], value & 0x5555);
        ints.atomic_xor([bin, 4], value);
        ints.atomic_sub([bin, 5], value);
        top.atomic_max(bin, -(value as f32).abs());
    }

    let x = upload(device, &noise(701))?;
    let results = assert_alike(&schedules(), |schedule| {
        let (mut ints, mut top) = (
            Array::full(device, [4, 6], 77)?,
            Array::full(device, 4, f32::NAN)?,
        );
        schedule.on(reduce(&x, &mut ints, &mut top)).launch(701)?;
        let ints = ints.to_vec()?.into_iter().map(f64::from);
        Ok(ints
            .chain(top.to_vec()?.into_iter().map(f64::from))
            .collect())
    })?;
    assert!(results[18..24] == [77.0; 6] && results[24] < 0.0 && results[27].is_nan());
    Ok(())
}

fn wide_and_narrow_numbers(device: &Device) -> Result<()> {
    #[kernel]
    fn count(
        item: Item<1>,
        x: &Array<u32>,
        bytes: &mut Array<u8>,
        longs: &mut Array<i64>,
        doubles: &mut Array<f64>,
    ) {
        let value = x[item.index()];
        bytes.atomic_add(value as usize % 7, value as u8);
        longs.atomic_add(value as usize % 7, -(value as i64) << 8);
        doubles.atomic_add(0, value as f64);
    }

    let values = noise(701);
    let x = upload(device, &values)?;
    let results = assert_alike(&schedules(), |schedule| {
        let (mut bytes, mut longs) = (Array::zeros(device, 7)?, Array::zeros(device, 7)?);
        let mut doubles = Array::zeros(device, 1)?;
        schedule
            .on(count(&x, &mut bytes, &mut longs, &mut doubles))
            .launch(701)?;
        Ok(vec![(
            bytes.to_vec()?,
            longs.to_vec()?,
            doubles.to_vec()?[0],
        )])
    })?;
    assert_eq!(results[0].2, values.into_iter().map(f64::from).sum::<f64>());
    Ok(())
}

fn updates_in_loops_and_branches(device: &Device) -> Result<()> {
    #[kernel]
    fn close_pairs(
        item: Item<2>,
        x: &Array<u32>,
        by_gap: &mut Array<u32>,
        by_row: &mut Array<u32>,
    ) {
        let [i, j] = item.index();
        if j >= i {
            return;
        }
        for shift in 0..x[j] % 4 {
            let gap = x[i].abs_diff(x[j]) >> shift;
            if gap < 12 {
                by_gap.atomic_add(gap as usize, 1);
                by_row.atomic_add(i, 1);
            }
        }
    }

    let x = upload(device, &below(45, 60))?;
    let schedules = [
        groups([4, 8]).combined(3, 16),
        groups([3, 5]).items([2, 1]).combined(1, 0),
    ];
    let counts = assert_alike(&schedules, |schedule| {
        let (mut by_gap, mut by_row) = (Array::zeros(device, 12)?, Array::zeros(device, 45)?);
        schedule
            .on(close_pairs(&x, &mut by_gap, &mut by_row))
            .launch([45, 45])?;
        Ok([by_gap.to_vec()?, by_row.to_vec()?].concat())
    })?;
    let [by_gap, by_row] = [&counts[..12], &counts[12..]].map(|counts| counts.iter().sum::<u32>());
    assert!(by_gap == by_row && by_gap > 0);
    Ok(())
}

fn old_values_are_left_alone(device: &Device) -> Result<()> {
    #[kernel]
    fn keep_even(item: Item<1>, counts: &mut Array<u32>, kept: &mut Array<u32>) {
        let [i] = item.index();
        if i % 2 == 0 {
            let place = counts.atomic_add(0, 1);
            kept[place as usize] = i as u32;
        }
        counts.atomic_add(1, 1);
    }

    let results = assert_alike(&schedules(), |schedule| {
        let (mut counts, mut kept) = (Array::zeros(device, 2)?, Array::zeros(device, 251)?);
        schedule.on(keep_even(&mut counts, &mut kept)).launch(501)?;
        let mut kept = kept.to_vec()?;
        kept.sort_unstable();
        Ok([counts.to_vec()?, kept].concat())
    })?;
    assert_same(&results, [251, 501].into_iter().chain((0..501).step_by(2)));
    Ok(())
}
