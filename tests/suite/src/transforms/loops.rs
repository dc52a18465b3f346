//! Loops along rows, columns and sparse rows, which are staged and spread.

use super::*;

cases!("transforms::loops":
    rows_and_columns[Source],
    rows_of_doubles[Source, F64],
    rows_of_a_view[Source],
    several_accumulators[Source],
    passes_that_use_each_other[Source],
    rows_in_place[Source],
    recurrence_through_memory[Source],
    early_exits[Source],
    sparse_rows[Source],
    triangle[Source],
    repeated_operands[Source],
    best_element_so_far[Source],
);

fn schedules() -> [Forced; 3] {
    [
        groups([32]).staged(16),
        groups([4]).staged(32).spread(16).specialised(),
        groups([7]).staged(6).spread(3),
    ]
}

#[kernel(exact)]
fn gemv<T: Float>(item: Item<1>, a: &Array<T, 2>, x: &Array<T>, y: &mut Array<T>) {
    let [i] = item.index();
    let mut sum = T::ZERO;
    for j in 0..x.len() {
        sum += a[[i, j]] * x[j];
    }
    y[i] = sum;
}

fn products<T: Float + Element + Debug>(device: &Device, shapes: &[[usize; 2]]) -> Result<()> {
    shapes.iter().try_for_each(|&[h, w]| {
        let (a, x) = (reals::<T, 2>(device, [h, w])?, reals(device, [w])?);
        assert_writes_alike(device, [h], &schedules(), |y, schedule| {
            schedule.on(gemv(&a, &x, y)).launch(..)
        })
    })
}

fn rows_and_columns(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn gemv_t(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
        let [j] = item.index();
        for i in 0..x.len() {
            y[j] += a[[i, j]] * x[i];
        }
    }

    products::<f32>(device, &[[71, 101], [1, 97], [33, 0]])?;
    let (a, x) = (reals(device, [101, 71])?, reals(device, [101])?);
    assert_writes_alike(device, [71], &schedules(), |y, schedule| {
        schedule.on(gemv_t(&a, &x, y)).launch(..)
    })
}

fn rows_of_doubles(device: &Device) -> Result<()> {
    products::<f64>(device, &[[37, 75]])
}

fn rows_of_a_view(device: &Device) -> Result<()> {
    let (a, x) = (reals::<f32, 2>(device, [50, 90])?, reals(device, [90])?);
    let (a, x) = (a.slice([3..48, 1..84]), x.slice(5..88));
    assert_writes_alike(device, [50], &schedules(), |y, schedule| {
        schedule
            .on(gemv(&a, &x, &mut y.slice_mut(1..46)))
            .launch(2..45)
    })
}

fn several_accumulators(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn summarise(item: Item<1>, x: &Array<f32, 2>, out: &mut Array<f32, 2>) {
        let [i] = item.index();
        let (mut product, mut horner, mut least, mut at) = (1.0, 0.0, f32::INFINITY, 0);
        let (mut top, mut hash, mut all_small) = (f32::NAN, 0u32, true);
        for j in 0..x.shape()[1] {
            let value = x[[i, j]];
            product *= 1.0 + 0.25 * value;
            horner = horner * 0.9 + value;
            top = top.max(value);
            hash = hash.wrapping_mul(31) ^ value.to_bits();
            all_small &= value < 0.98;
            if value < least {
                (least, at) = (value, j);
            }
        }
        let results = [
            product,
            horner,
            top,
            (hash >> 8) as f32,
            at as f32,
            all_small as u8 as f32,
        ];
        for k in 0..6 {
            out[[i, k]] = results[k];
        }
    }

    let mut values = reals::<f32, 2>(device, [45, 67])?.to_vec()?;
    values[67..134].fill(f32::NAN);
    values[200] = f32::NAN;
    // Of equal elements, the first is the least.
    values[300..330].fill(-1.0);
    let x = Array::from_slice(device, [45, 67], &values)?;
    assert_writes_alike(device, [45, 6], &schedules(), |out, schedule| {
        schedule.on(summarise(&x, out)).launch(45)
    })
}

fn passes_that_use_each_other(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn softmax(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
        let ([i], [_, w]) = (item.index(), x.shape());
        let mut top = f32::NEG_INFINITY;
        for j in 0..w {
            top = top.max(x[[i, j]]);
        }
        let mut sum = 0.0;
        for j in 0..w {
            sum += (x[[i, j]] - top).exp();
        }
        for j in 0..w {
            y[[i, j]] = (x[[i, j]] - top).exp() / sum;
        }
    }

    let x = reals(device, [39, 77])?;
    assert_writes_alike(device, [39, 77], &schedules(), |y, schedule| {
        schedule.on(softmax(&x, y)).launch(39)
    })
}

fn rows_in_place(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn centre_and_sum(item: Item<1>, x: &mut Array<f32, 2>) {
        let ([i], [_, w]) = (item.index(), x.shape());
        let mut mean = 0.0;
        for j in 0..w {
            mean += x[[i, j]] * 0.02;
        }
        for j in 0..w {
            x[[i, j]] -= mean;
        }
        let mut so_far = 0.0;
        for j in (0..w).rev() {
            so_far += x[[i, j]];
            x[[i, j]] = so_far;
        }
    }

    assert_writes_alike(device, [41, 53], &schedules(), |x, schedule| {
        schedule.on(centre_and_sum(x)).launch(1..40)
    })
}

/// Each round reads what the one before wrote, so no load may be made early.
fn recurrence_through_memory(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn smooth(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32, 2>) {
        let [i] = item.index();
        for j in 1..y.shape()[1] {
            y[[i, j]] = 0.7 * y[[i, j - 1]] + x[[i, j]];
        }
    }

    let x = reals(device, [35, 50])?;
    assert_writes_alike(device, [35, 50], &schedules(), |y, schedule| {
        schedule.on(smooth(&x, y)).launch(35)
    })
}

fn early_exits(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn until_full(item: Item<1>, x: &Array<f32, 2>, y: &mut Array<f32>) {
        let [i] = item.index();
        if i % 5 == 2 {
            return;
        }
        let mut sum = 0.0;
        // Every row is full long before its end, so no item goes past that.
        for j in 0..1000 {
            if x[[i, j]] < 0.0 {
                continue;
            }
            sum += x[[i, j]];
            if sum > 5.0 {
                break;
            }
        }
        y[i] = sum;
    }

    let x = reals(device, [45, 70])?;
    assert_writes_alike(device, [45], &schedules(), |y, schedule| {
        schedule.on(until_full(&x, y)).launch(..)
    })
}

fn sparse_rows(device: &Device) -> Result<()> {
    let ascending = row_starts();
    // A row that descends is empty, and its neighbours overlap.
    let mut tangled = ascending.clone();
    tangled.swap(5, 12);
    let len = ascending[83] as usize;
    let (cols, vals, x) = (
        upload(device, &below(len, 59))?,
        reals(device, [len])?,
        reals(device, [59])?,
    );
    [ascending, tangled].iter().try_for_each(|starts| {
        let starts = upload(device, starts)?;
        assert_writes_alike(device, [83], &schedules(), |y, schedule| {
            schedule.on(spmv(&starts, &cols, &vals, &x, y)).launch(..)
        })
    })
}

fn triangle(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn lower_product(item: Item<1>, a: &Array<f32, 2>, x: &Array<f32>, y: &mut Array<f32>) {
        let [i] = item.index();
        for j in 0..=i {
            y[i] += a[[i, j]] * x[j];
        }
    }

    let (a, x) = (reals(device, [67, 67])?, reals(device, [67])?);
    assert_writes_alike(device, [67], &schedules(), |y, schedule| {
        schedule.on(lower_product(&a, &x, y)).launch(..)
    })
}

/// Written out, these rounds invite a driver to multiply `step` by their number, and `0.9` by itself.
#[kernel]
fn repeat(item: Item<1>, rounds: usize, step: f32, x: &Array<f32>, y: &mut Array<f32, 2>) {
    let [i] = item.index();
    let (mut sum, mut product) = (x[i], x[i]);
    y[[i, 3]] = x[i];
    for _ in 0..rounds {
        sum += step;
        y[[i, 3]] += step;
        product *= 0.9;
    }
    y[[i, 0]] = sum;
    y[[i, 1]] = product;
    y[[i, 2]] = x[i] * 0.1 * rounds as f32;
}

fn repeated_operands(device: &Device) -> Result<()> {
    let x = reals::<f32, 1>(device, [300])?;
    let got = assert_alike(&[groups([32]).specialised()], |schedule| {
        let mut y = Array::zeros(device, [300, 4])?;
        schedule.on(repeat(5, 0.37, &x, &mut y)).launch(300)?;
        y.to_vec()
    })?;
    let each = |x: f32| {
        let (sum, product) = (0..5).fold((x, x), |(sum, product), _| (sum + 0.37, product * 0.9));
        [sum, product, x * 0.1 * 5.0, sum]
    };
    assert_eq!(got, Vec::from_iter(x.to_vec()?.into_iter().flat_map(each)));
    Ok(())
}

#[kernel]
fn first_peak(item: Item<1>, limit: f32, a: &Array<f32, 2>, y: &mut Array<u32>) {
    let ([i], mut at) = (item.index(), 0);
    for j in 1..a.shape()[1] {
        if a[[i, j]] > a[[i, at]] {
            at = j;
        }
        if a[[i, j]] > limit {
            y[i] = 1000 + j as u32;
            return;
        }
    }
    y[i] = at as u32;
}

fn best_element_so_far(device: &Device) -> Result<()> {
    let a = reals::<f32, 2>(device, [37, 101])?;
    let got = assert_alike(&schedules(), |schedule| {
        let mut y = Array::zeros(device, 37)?;
        schedule.on(first_peak(0.985, &a, &mut y)).launch(..)?;
        y.to_vec()
    })?;
    let each = |row: &[f32]| match (1..row.len()).find(|&j| row[j] > 0.985) {
        Some(j) => 1000 + j as u32,
        None => (1..row.len()).fold(0, |at, j| if row[j] > row[at] { j } else { at }) as u32,
    };
    assert_eq!(got, Vec::from_iter(a.to_vec()?.chunks(101).map(each)));
    assert!(got.iter().any(|&it| it < 1000) && got.iter().any(|&it| it > 1000));
    Ok(())
}
