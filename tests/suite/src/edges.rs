//! `get`, `wrapped` and `clamped`.

use crate::check::*;

cases!("edges":
    get_is_none_outside,
    any_offset,
    constant_offsets,
    stencils[Unchecked],
    writable_and_shared_arrays,
    a_bad_start_faults,
);

fn wrap(index: usize, offset: isize, extent: usize) -> usize {
    (index as i128 + offset as i128).rem_euclid(extent as i128) as usize
}

fn clamp(index: usize, offset: isize, extent: usize) -> usize {
    (index as i128 + offset as i128).clamp(0, extent as i128 - 1) as usize
}

fn get_is_none_outside(device: &Device) -> Result<()> {
    #[kernel]
    fn look(item: Item<2>, x: &Array<(u8, u32), 2>, none: &Array<u32>, out: &mut Array<u32, 2>) {
        let [i, j] = item.index();
        out[[i, j]] = match x.get([i.wrapping_sub(1), j]) {
            Some((small, large)) => small as u32 + large,
            None => none.get(i).unwrap_or(999),
        };
    }

    let pairs = Vec::from_iter((0..6).map(|n| (n as u8, 10 * n)));
    let (x, none) = (
        Array::from_slice(device, [2, 3], &pairs)?,
        Array::zeros(device, 0)?,
    );
    let mut out = Array::zeros(device, [4, 4])?;
    look(&x, &none, &mut out).launch([4, 4])?;
    let want = [[999; 4], [0, 11, 22, 999], [33, 44, 55, 999], [999; 4]];
    assert_eq!(out.to_vec()?, want.concat());
    Ok(())
}

fn any_offset(device: &Device) -> Result<()> {
    #[kernel]
    fn read(item: Item<2>, x: &Array<u32>, offsets: &Array<isize>, out: &mut Array<[u32; 2], 2>) {
        let [i, k] = item.index();
        out[[i, k]] = [x.wrapped(i, offsets[k]), x.clamped([i], [offsets[k]])];
    }

    let far = [1 << 31, 1 << 32, (1 << 62) + 1, isize::MAX - 1, isize::MAX];
    let far = far.into_iter().flat_map(|offset| [offset, -offset]);
    let offsets = Vec::from_iter((-23..=23).chain(far).chain([isize::MIN]));
    for n in [1, 2, 7, 11] {
        let mut out = Array::zeros(device, [n, offsets.len()])?;
        let x = upload(device, &counting(n))?;
        read(&x, &upload(device, &offsets)?, &mut out).launch(..)?;
        let both = |i, offset| [wrap(i, offset, n) as u32, clamp(i, offset, n) as u32];
        let want = (0..n).flat_map(|i| offsets.iter().map(move |offset| both(i, *offset)));
        assert_same(&out.to_vec()?, want);
    }
    Ok(())
}

/// Each sign and size of a constant has code of its own.
fn constant_offsets(device: &Device) -> Result<()> {
    macro_rules! check {
        ($($offset:expr),*) => {
            const OFFSETS: &[isize] = &[$($offset),*];
            #[kernel]
            fn read(item: Item<1>, x: &Array<u32>, out: &mut Array<[[u32; 2]; OFFSETS.len()]>) {
                let [i] = item.index();
                out[i] = [$([x.wrapped(i, $offset), x.clamped(i, $offset)]),*];
            }
        };
    }
    check!(
        0,
        1,
        -1,
        2,
        -2,
        3,
        -5,
        7,
        8,
        -8,
        9,
        -100,
        isize::MAX,
        isize::MIN
    );

    for n in (1..=10).chain([300]) {
        let mut out = Array::zeros(device, n)?;
        read(&upload(device, &counting(n))?, &mut out)
            .group_size(32)
            .launch(n)?;
        let both = |i, offset| [wrap(i, offset, n) as u32, clamp(i, offset, n) as u32];
        let want = (0..n).map(|i| std::array::from_fn(|k| both(i, OFFSETS[k])));
        assert_same(&out.to_vec()?, want);
    }
    Ok(())
}

fn stencils(device: &Device) -> Result<()> {
    #[kernel]
    fn blur(item: Item<2>, x: &Array<u32, 2>, out: &mut Array<u32, 2>) {
        let mut sum = 0;
        for a in -2..=2 {
            for b in -1..=1 {
                sum = 3 * sum + x.wrapped(item.index(), [a, b]) + x.clamped(item.index(), [b, a]);
            }
        }
        out[item.index()] = sum;
    }

    for [h, w] in [[1, 3], [200, 333]] {
        // The view's rows have gaps between them.
        let data = noise(h * (w + 2));
        let whole = Array::from_slice(device, [h, w + 2], &data)?;
        let mut out = Array::zeros(device, [h, w])?;
        blur(&whole.slice([0..h, 1..w + 1]), &mut out).launch(..)?;
        let at = |i: usize, j: usize| data[i * (w + 2) + j + 1];
        let want = (0..h * w).map(|k| {
            let offsets = (-2..=2).flat_map(|a| (-1..=1).map(move |b| (a, b)));
            offsets.fold(0u32, |sum, (a, b)| {
                let wrapped = at(wrap(k / w, a, h), wrap(k % w, b, w));
                let clamped = at(clamp(k / w, b, h), clamp(k % w, a, w));
                sum.wrapping_mul(3)
                    .wrapping_add(wrapped)
                    .wrapping_add(clamped)
            })
        });
        assert_same(&out.to_vec()?, want);
    }
    Ok(())
}

fn writable_and_shared_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn rotate(item: GroupItem<1>, x: &mut Array<u32>) {
        let [i] = item.index();
        let mut tile = item.shared::<u32, 1>(item.group_size());
        tile[i] = x.wrapped(i, 1);
        item.barrier();
        x[i] = 100 * tile.wrapped(i, 1) + 10 * tile.clamped(i, -1) + tile.get(i + 2).unwrap_or(9);
    }
    #[kernel]
    fn double(item: Item<1>, x: &mut Array<u32>) {
        let [i] = item.index();
        x[i] = x.wrapped(i, 0) + x.clamped(i, 0) + x.get(i).unwrap() - x[i];
    }

    let mut x = upload(device, &counting(4))?;
    rotate(&mut x).group_size(4).launch(4)?;
    double(&mut x).launch(4)?;
    assert_eq!(x.to_vec()?, [213, 310, 29, 139].map(|n| 2 * n));
    Ok(())
}

fn a_bad_start_faults(device: &Device) -> Result<()> {
    #[kernel]
    fn read(_item: Item<1>, x: &Array<u32>, at: [usize; 2], by: isize, out: &mut Array<u32>) {
        out[0] = x.wrapped(at[0], by); // wrapped
        out[1] = x.clamped(at[1], by); // clamped
    }

    let mut out = Array::zeros(device, 2)?;
    for (len, at, mark) in [
        (0, [0, 0], "wrapped"),
        (5, [5, 0], "wrapped"),
        (5, [4, 5], "clamped"),
    ] {
        read(&Array::zeros(device, len)?, at, -3, &mut out).launch(1)?;
        let line = marked!("edges.rs", mark);
        assert_error(device.sync(), ErrorKind::Fault, &[&line, "`x`"]);
    }
    Ok(())
}
