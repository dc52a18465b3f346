//! Each transform, on views whose last axis is not contiguous.

use super::*;
use crate::strided::{BOTH, DENSE, Held, STEPPED, TRANSPOSED, indices};

cases!("transforms::views":
    products[Source],
    neighbouring_bytes[Source],
    bins[Source],
    six_axes[Source],
    a_staged_fault[Source],
);

#[kernel]
fn product(item: Item<2>, a: &Array<u32, 2>, b: &Array<u32, 2>, c: &mut Array<u32, 2>) {
    let [i, j] = item.index();
    for k in 0..a.shape()[1] {
        c[[i, j]] += a[[i, k]] * b[[k, j]];
    }
}

fn products(device: &Device) -> Result<()> {
    let (m, n, depth) = (12, 20, 6);
    let (a, b) = (below(m * depth, 1000), below(depth * n, 999));
    let term = |i: usize, j: usize, k: usize| a[i * depth + k] * b[k * n + j];
    let want = indices([m, n]).map(|[i, j]| 1 + (0..depth).map(|k| term(i, j, k)).sum::<u32>());
    let want = Vec::from_iter(want);
    for [of_a, of_b, of_c] in [[DENSE, TRANSPOSED, TRANSPOSED], [TRANSPOSED, STEPPED, BOTH]] {
        let a = Held::new(device, [m, depth], of_a, &a, 5)?;
        let b = Held::new(device, [depth, n], of_b, &b, 6)?;
        for schedule in [
            groups([4, 4]).items([2, 2]).staged(4).widened(2),
            groups([2, 3]).staged(4).spread(2),
            groups([4, 2]).specialised().widened(2),
        ] {
            let mut c = Held::new(device, [m, n], of_c, &vec![1; m * n], 7)?;
            c.change(|c| schedule.on(product(&a.view(), &b.view(), c)).launch(..))?;
            assert!(c.read()? == want, "{of_b:?} with {schedule:?}");
        }
    }
    Ok(())
}

/// A wide store, or a tile that is copied back, must not touch the bytes between a view's own.
fn neighbouring_bytes(device: &Device) -> Result<()> {
    #[kernel]
    fn invert(item: Item<2>, x: &Array<u8, 2>, y: &mut Array<u8, 2>) {
        y[item.index()] = !x[item.index()];
    }

    let shape = [16, 48];
    let data = Vec::from_iter(below(16 * 48, 256).into_iter().map(|bits| bits as u8));
    let down = groups([4, 4]).change(|schedule| schedule.order.swap(0, 1));
    for (from, to, schedule) in [
        (TRANSPOSED, TRANSPOSED, down.widened(4)),
        (TRANSPOSED, TRANSPOSED, groups([4, 4]).widened(4)),
        (DENSE, STEPPED, groups([2, 8]).widened(4).specialised()),
        (TRANSPOSED, DENSE, groups([4, 8]).items([2, 1]).staged(1)),
        (STEPPED, TRANSPOSED, groups([4, 8]).items([2, 1]).staged(1)),
        (DENSE, BOTH, groups([4, 8]).items([2, 1]).staged(1)),
    ] {
        let x = Held::new(device, shape, from, &data, 1)?;
        let mut y = Held::new(device, shape, to, &data, 2)?;
        y.change(|y| schedule.on(invert(&x.view(), y)).launch(..))?;
        assert_same(&y.read()?, data.iter().map(|byte| !byte));
    }
    Ok(())
}

fn bins(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: Item<1>, keys: &Array<u32>, bins: &mut Array<u32, 2>) {
        let key = keys[item.index()] as usize;
        bins.atomic_add([key / 7, key % 7], 1);
    }

    let (keys, mut want) = (below(700, 21), [0; 21]);
    keys.iter().for_each(|&key| want[key as usize] += 1);
    let keys = upload(device, &keys)?;
    for cut in [TRANSPOSED, STEPPED] {
        let mut bins = Held::new(device, [3, 7], cut, &[0; 21], 5)?;
        // Some elements have no bin.
        let schedule = groups([32]).combined(2, 16);
        bins.change(|bins| schedule.on(count(&keys, bins)).launch(700))?;
        assert_eq!(bins.read()?, want);
    }
    Ok(())
}

/// With no contiguous axis, such an array has a seventh, whose extent these transforms ask for.
fn six_axes(device: &Device) -> Result<()> {
    #[kernel]
    fn totals(item: Item<1>, x: &Array<u32, 6>, bins: &mut Array<u32, 6>) {
        let [i] = item.index();
        let mut sum = 0;
        for k in 0..x.shape()[5] {
            sum += x[[1, 0, 0, 0, i, k]];
        }
        bins.atomic_add([0, 0, 1, 0, 0, i % 3], sum);
    }

    let data = below(2 * 21 * 19, 1000);
    let x = Held::new(device, [2, 1, 1, 1, 21, 19], STEPPED, &data, 5)?;
    let mut want = [0; 6];
    for (i, row) in data.chunks(19).skip(21).enumerate() {
        want[3 + i % 3] += row.iter().sum::<u32>();
    }
    let schedules = [
        Some(groups([8]).staged(8)),
        Some(groups([4]).staged(8).spread(4)),
        Some(groups([8]).specialised().combined(2, 8)),
        None,
    ];
    for schedule in schedules {
        let mut bins = Held::new(device, [1, 1, 2, 1, 1, 3], STEPPED, &[0; 6], 5)?;
        bins.change(|bins| match schedule {
            Some(schedule) => schedule.on(totals(&x.view(), bins)).launch(21),
            None => totals(&x.view(), bins).launch(21),
        })?;
        assert_eq!(bins.read()?, want, "{schedule:?}");
    }
    Ok(())
}

fn a_staged_fault(device: &Device) -> Result<()> {
    let (a, mut c) = (
        Array::zeros(device, [3, 11])?,
        Array::zeros(device, [3, 14])?,
    );
    for cut in [TRANSPOSED, STEPPED] {
        let b = Held::new(device, [10, 14], cut, &[1; 140], 1)?;
        let schedule = groups([2, 4]).staged(8);
        (schedule.on(product(&a, &b.view(), &mut c))).launch([2..3, 5..6])?;
        let parts = ["item [2, 5]", "index [10, 5]", "`b`", "[10, 14]"];
        assert_error(device.sync(), ErrorKind::Fault, &parts);
    }
    Ok(())
}
