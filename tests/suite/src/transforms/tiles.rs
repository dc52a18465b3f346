//! Loops whose loads a group's items share, which pass through shared memory a tile at a time.

use super::*;

cases!("transforms::tiles":
    matrix_product[Source],
    sums_kept_in_the_output[Source],
    shortest_paths_of_doubles[Source, F64],
    convolution[Source],
    nearest_centre[Source],
    all_pairs_of_structs[Source],
    fields_of_two_widths[Source],
);

fn schedules() -> [Forced; 2] {
    [
        groups([8, 8])
            .items([2, 4])
            .staged(8)
            .widened(4)
            .specialised(),
        groups([3, 5]).items([3, 1]).staged(5),
    ]
}

fn matrix_product(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn matmul(item: Item<2>, a: &Array<f32, 2>, b: &Array<f32, 2>, c: &mut Array<f32, 2>) {
        let [i, j] = item.index();
        let mut sum = 0.0;
        for k in 0..a.shape()[1] {
            sum += a[[i, k]] * b[[k, j]];
        }
        c[[i, j]] = sum;
    }

    // Rows that are aligned, and then views whose rows are not.
    let (a, b) = (reals(device, [37, 28])?, reals(device, [28, 76])?);
    assert_writes_alike(device, [37, 76], &schedules(), |c, schedule| {
        schedule.on(matmul(&a, &b, c)).launch(..)
    })?;
    let (a, b) = (a.slice([0..37, 1..28]), b.slice([1..28, 2..75]));
    assert_writes_alike(device, [37, 73], &schedules(), |c, schedule| {
        schedule.on(matmul(&a, &b, c)).launch([1..37, 3..73])
    })
}

fn sums_kept_in_the_output(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn gram(item: Item<2>, a: &Array<f32, 2>, c: &mut Array<f32, 2>) {
        let [i, j] = item.index();
        c[[i, j]] *= 0.5;
        for k in 0..a.shape()[1] {
            c[[i, j]] += a[[i, k]] * a[[j, k]];
        }
    }

    let a = reals(device, [43, 21])?;
    assert_writes_alike(device, [43, 43], &schedules(), |c, schedule| {
        schedule.on(gram(&a, c)).launch(..)
    })
}

/// A tile that was padded with zeros would make a path of length 0.
fn shortest_paths_of_doubles(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn relax(item: Item<2>, length: &Array<f64, 2>, shortest: &mut Array<f64, 2>) {
        let [i, j] = item.index();
        let mut least = f64::INFINITY;
        for k in 0..length.shape()[0] {
            least = least.min(length[[i, k]].abs() + length[[k, j]].abs());
        }
        shortest[[i, j]] = least;
    }

    let length = reals(device, [37, 37])?;
    assert_writes_alike(device, [37, 37], &schedules(), |out, schedule| {
        schedule.on(relax(&length, out)).launch(..)
    })
}

fn convolution(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn convolve(item: Item<2>, x: &Array<f32, 2>, filter: &Array<f32, 2>, y: &mut Array<f32, 2>) {
        let ([i, j], [h, w]) = (item.index(), filter.shape());
        let mut sum = 0.0;
        for a in 0..h {
            for b in 0..w {
                sum += x[[i + a, j + b]] * filter[[a, b]];
            }
        }
        y[[i, j]] = sum;
    }

    // The second filter must not run the code that was specialised for the first.
    [[3, 5], [4, 2]].into_iter().try_for_each(|[h, w]| {
        let (x, filter) = (reals(device, [20 + h, 40 + w])?, reals(device, [h, w])?);
        assert_writes_alike(device, [21, 41], &schedules(), |y, schedule| {
            schedule.on(convolve(&x, &filter, y)).launch(..)
        })
    })
}

fn nearest_centre(device: &Device) -> Result<()> {
    #[kernel(exact)]
    fn nearest(
        item: Item<1>,
        points: &Array<f32, 2>,
        centres: &Array<f32, 2>,
        label: &mut Array<u32>,
    ) {
        let [i] = item.index();
        let (mut best, mut at) = (f32::INFINITY, 0);
        for c in 0..centres.shape()[0] {
            let mut distance = 0.0;
            for d in 0..centres.shape()[1] {
                let gap = points[[i, d]] - centres[[c, d]];
                distance += gap * gap;
            }
            if distance < best {
                (best, at) = (distance, c as u32);
            }
        }
        label[i] = at;
    }

    // The first points are the centres.
    let (points, centres) = (reals(device, [151, 5])?, reals(device, [19, 5])?);
    let schedules = [
        groups([32]).items([2]).specialised().staged(8),
        groups([5]).staged(4).spread(4),
    ];
    let labels = assert_alike(&schedules, |schedule| {
        let mut label = Array::zeros(device, 151)?;
        schedule
            .on(nearest(&points, &centres, &mut label))
            .launch(..)?;
        label.to_vec()
    })?;
    assert_same(&labels[..19], 0..19);
    Ok(())
}

fn all_pairs_of_structs(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Body {
        position: [f32; 2],
        is_charged: bool,
        mass: u16,
    }

    #[kernel(exact)]
    fn attract(item: Item<1>, bodies: &Array<Body>, force: &mut Array<f32, 2>) {
        let [i] = item.index();
        let mut total = [0.0; 2];
        for j in 0..bodies.len() {
            let other = bodies[j];
            if other.is_charged && j != i {
                for d in 0..2 {
                    total[d] += (other.position[d] - bodies[i].position[d]) * other.mass as f32;
                }
            }
        }
        force[[i, 0]] = total[0];
        force[[i, 1]] = total[1];
    }

    let body = |bits: u32| Body {
        position: [bits as f32 * 1e-9, (bits >> 7) as f32 * 1e-7],
        is_charged: !bits.is_multiple_of(3),
        mass: bits as u16,
    };
    let bodies = upload(device, &Vec::from_iter(noise(77).into_iter().map(body)))?;
    let schedules = [
        groups([16]).items([2]).staged(16),
        groups([3]).staged(8).spread(4),
    ];
    assert_writes_alike(device, [77, 2], &schedules, |force, schedule| {
        schedule.on(attract(&bodies, force)).launch(77)
    })
}

/// Such a struct is staged in words of 4 bytes, and another item's words lie between a field's halves.
fn fields_of_two_widths(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Entry {
        wide: u64,
        narrow: u32,
    }

    #[kernel]
    fn add_rows(item: Item<1>, entries: &Array<Entry, 2>, sums: &mut Array<u64>) {
        let [i] = item.index();
        let mut sum = 0u64;
        for k in 0..entries.shape()[1] {
            sum += entries[[i, k]].wide + entries[[i, k]].narrow as u64;
        }
        sums[i] = sum;
    }

    let entry = |bits: u32| Entry {
        wide: u64::from(bits) << 20,
        narrow: !bits,
    };
    let entries = Vec::from_iter(noise(37 * 75).into_iter().map(entry));
    let entries = Array::from_slice(device, [37, 75], &entries)?;
    assert_alike(&[groups([8]).items([2]).staged(8)], |schedule| {
        let mut sums = Array::zeros(device, 37)?;
        schedule.on(add_rows(&entries, &mut sums)).launch(37)?;
        sums.to_vec()
    })?;
    Ok(())
}
