//! Ranges: each item runs once, and knows where it is.

use std::ops::Range;

use wavelaunch::Launch;

use crate::check::*;

cases!("ranges":
    empty,
    empty_array_argument,
    spellings,
    ragged_groups,
    ranks_3_to_6,
    arrays_of_every_rank,
    long_axes,
    many_sizes,
    whole_shape,
    whole_shape_errors,
    whole_shape_of_a_bystander,
    whole_shape_of_a_permutation,
    far_from_zero,
    too_many_items,
);

#[kernel]
fn visit<const N: usize>(item: Item<N>, visits: &mut Array<u32>, seen: &mut Array<u32, 3>) {
    let (at, index, range) = (item.linear(), item.index(), item.range());
    visits.atomic_add(at, 1);
    for axis in 0..N {
        seen[[at, axis, 0]] = index[axis] as u32;
        seen[[at, axis, 1]] = range[axis] as u32;
    }
}

/// Asserts that `launch` runs just the items of `range`, once each, numbered row-major.
#[track_caller]
fn assert_visits<const N: usize>(
    device: &Device,
    range: [Range<usize>; N],
    launch: impl FnOnce(Launch<'_, N>) -> Result<()>,
) -> Result<()> {
    let items: usize = range.iter().map(Range::len).product();
    let mut visits = Array::zeros(device, items + 1)?;
    let mut seen = Array::zeros(device, [items, N, 2])?;
    launch(visit::<N>(&mut visits, &mut seen))?;
    assert_same(&visits.to_vec()?, (0..=items).map(|k| u32::from(k < items)));

    let want = (0..items).flat_map(|mut rest| {
        let mut row = [[0; 2]; N];
        for (pair, axis) in row.iter_mut().zip(&range).rev() {
            *pair = [axis.start + rest % axis.len(), axis.len()].map(|n| n as u32);
            rest /= axis.len();
        }
        row.into_iter().flatten()
    });
    assert_same(&seen.to_vec()?, want);
    Ok(())
}

/// A range of rank 1, as `assert_visits` takes it.
fn line(range: Range<usize>) -> [Range<usize>; 1] {
    [range]
}

fn empty(device: &Device) -> Result<()> {
    let (low, high) = (3, 5);
    assert_visits(device, line(0..0), |mut k| k.launch(0))?;
    assert_visits(device, line(0..0), |mut k| k.launch(5..5))?;
    assert_visits(device, line(0..0), |mut k| k.launch(high..low))?;
    assert_visits(device, line(0..0), |k| k.group_size(64).launch(0))?;
    assert_visits(device, [0..3, 0..0], |mut k| k.launch([3, 0]))?;
    assert_visits(device, [0..0, 0..3], |mut k| k.launch([high..low, 0..3]))?;
    assert_visits(device, [0..4, 0..0, 0..4], |mut k| k.launch([4, 0, 4]))?;
    assert_visits(device, [0..0, 0..0, 0..0], |mut k| {
        assert!(k.plan([4, 0, 4])?.group_count().contains(&0));
        k.launch([1 << 40, 1 << 40, 0])
    })
}

fn empty_array_argument(device: &Device) -> Result<()> {
    #[kernel]
    fn measure(item: Item<1>, nothing: &Array<u32>, peek: bool, out: &mut Array<u32>) {
        out[item.index()] = 10 + nothing.len() as u32;
        if peek {
            out[item.index()] = nothing[0];
        }
    }

    let nothing = Array::zeros(device, 0)?;
    let mut out = Array::zeros(device, 3)?;
    measure(&nothing, false, &mut out).launch(3)?;
    assert_eq!(out.to_vec()?, [10; 3]);
    measure(&nothing, true, &mut out).launch(3)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`nothing`", "shape [0]"]);

    // An empty view starts at an element of its array, which must not be read.
    let secret = Array::full(device, 4, 777)?;
    measure(&secret.slice(2..2), true, &mut out).launch(3)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`nothing`"]);
    assert!(!out.to_vec()?.contains(&777));
    Ok(())
}

#[allow(clippy::needless_borrows_for_generic_args)]
fn spellings(device: &Device) -> Result<()> {
    assert_visits(device, line(0..7), |mut k| k.launch(7))?;
    assert_visits(device, line(0..7), |mut k| k.launch([7]))?;
    assert_visits(device, line(0..7), |mut k| k.launch(&7))?;
    assert_visits(device, line(3..9), |mut k| k.launch(3..9))?;
    assert_visits(device, line(3..9), |mut k| k.launch(&(3..9)))?;
    assert_visits(device, [0..5, 0..3], |mut k| k.launch([5, 3]))?;
    assert_visits(device, [0..5, 0..3], |mut k| k.launch(&[5, 3]))?;
    assert_visits(device, [0..5, 0..3], |mut k| k.launch((5, 3)))?;
    assert_visits(device, [2..7, 1..3], |mut k| k.launch([2..7, 1..3]))?;
    assert_visits(device, [2..7, 1..3], |mut k| k.launch(&[2..7, 1..3]))?;
    assert_visits(device, [2..7, 0..3], |mut k| k.launch((2..7, 3)))
}

fn ragged_groups(device: &Device) -> Result<()> {
    for group in [1, 7, 64] {
        assert_visits(device, line(5..105), |k| k.group_size(group).launch(5..105))?;
    }
    for range in [[0..5, 0..3], [2..7, 1..3], [0..1, 0..1]] {
        assert_visits(device, range.clone(), |k| {
            k.group_size([4, 2]).launch(range)
        })?;
    }
    Ok(())
}

/// With a group that is chosen, and with one that divides no axis.
fn both_ways<const N: usize>(
    device: &Device,
    range: [Range<usize>; N],
    group: [usize; N],
) -> Result<()> {
    assert_visits(device, range.clone(), |mut k| k.launch(&range))?;
    assert_visits(device, range.clone(), |k| {
        k.group_size(group).launch(&range)
    })
}

fn ranks_3_to_6(device: &Device) -> Result<()> {
    both_ways(device, [1..4, 0..5, 2..9], [2, 3, 4])?;
    both_ways(device, [1..4, 0..5, 2..5, 0..7], [2, 2, 2, 4])?;
    both_ways(device, [0..3, 1..2, 0..5, 4..7, 0..3], [2, 1, 3, 2, 2])?;
    both_ways(
        device,
        [1..4, 0..3, 0..2, 3..6, 0..1, 2..7],
        [2, 2, 1, 2, 1, 4],
    )
}

#[kernel]
fn number<const N: usize>(item: Item<N>, src: &Array<u32, N>, dst: &mut Array<u32, N>) {
    dst[item.index()] += 1000 * src[item.index()] + item.linear() as u32;
}

fn assert_numbers<const N: usize>(device: &Device, shape: [usize; N]) -> Result<()> {
    let len = shape.iter().product();
    let src = Array::from_slice(device, shape, &counting(len))?;
    let mut dst = Array::zeros(device, shape)?;
    number(&src, &mut dst).launch(shape)?;
    assert_same(&dst.to_vec()?, (0..len as u32).map(|k| 1001 * k));
    Ok(())
}

fn arrays_of_every_rank(device: &Device) -> Result<()> {
    assert_numbers(device, [301])?;
    assert_numbers(device, [17, 33])?;
    assert_numbers(device, [3, 17, 5])?;
    assert_numbers(device, [5, 2, 3, 7])?;
    assert_numbers(device, [2, 3, 1, 5, 4])?;
    assert_numbers(device, [3, 2, 4, 2, 5, 3])
}

/// More groups along one axis than a grid's slower dimensions hold.
fn long_axes(device: &Device) -> Result<()> {
    for range in [[0..70_000, 0..1], [0..1, 0..70_000]] {
        assert_visits(device, range.clone(), |k| {
            k.group_size([1, 1]).launch(range)
        })?;
    }
    let range = [0..66_000, 0..1, 0..2];
    assert_visits(device, range.clone(), |k| {
        k.group_size([1; 3]).launch(range)
    })
}

/// A choice that was cached for one size must be right for its neighbours.
fn many_sizes(device: &Device) -> Result<()> {
    [128, 126, 129, 1, 2, 31, 33, 1024, 1023, 1025, 4096, 4093]
        .into_iter()
        .try_for_each(|len| assert_numbers(device, [len]))
}

fn whole_shape(device: &Device) -> Result<()> {
    // The first array that is written counts, not the first array.
    let src = Array::full(device, [4, 9], 1)?;
    let mut dst = Array::zeros(device, [2, 3])?;
    number(&src, &mut dst).launch(..)?;
    assert_same(&dst.to_vec()?, 1000..1006);
    dst.fill(0)?;
    number(&src, &mut dst).launch((1..2, ..))?;
    assert_eq!(dst.to_vec()?, [0, 0, 0, 1000, 1001, 1002]);
    dst.fill(0)?;
    number(&src, &mut dst).launch((.., 1))?;
    assert_eq!(dst.to_vec()?, [1000, 0, 0, 1001, 0, 0]);
    Ok(())
}

fn whole_shape_errors(device: &Device) -> Result<()> {
    #[kernel]
    fn only_reads(item: Item<1>, x: &Array<u32>) {
        assert!(x[item.index()] == 0);
    }
    #[kernel]
    fn other_rank(item: Item<1>, x: &mut Array<u32, 2>) {
        x[[item.linear(), 0]] = 1;
    }
    #[kernel]
    fn tally(item: Item<1>, x: &Array<u32>, bins: &mut Array<u32>) {
        bins.atomic_add(x[item.index()] as usize, 1);
    }

    let x = Array::zeros(device, 8)?;
    let mut table = Array::zeros(device, [2, 2])?;
    let mut bins = Array::zeros(device, 2)?;
    let invalid = ErrorKind::Invalid;
    assert_error(only_reads(&x).launch(..), invalid, &["`only_reads`", ".."]);
    assert_error(
        other_rank(&mut table).launch(..),
        invalid,
        &["`other_rank`", ".."],
    );
    assert_error(tally(&x, &mut bins).launch(..), invalid, &["`tally`", ".."]);
    assert_eq!((table.to_vec()?, bins.to_vec()?), (vec![0; 4], vec![0; 2]));
    Ok(())
}

/// The first `&mut` array need not have an element for each item.
fn whole_shape_of_a_bystander(device: &Device) -> Result<()> {
    #[kernel]
    fn flagged(item: Item<1>, bad: &mut Array<u32>, x: &mut Array<f32>) {
        x[item.index()] += 1.0;
        if x[item.index()] < 0.0 {
            bad[0] = 1;
        }
    }
    #[derive(Arg)]
    struct Model {
        rates: Array<f32>,
        x: Array<f32>,
    }
    #[kernel]
    fn grow(item: Item<1>, model: &mut Model) {
        model.x[item.index()] += model.rates[0];
    }
    #[kernel]
    fn scatter(item: Item<1>, order: &Array<u32>, out: &mut Array<u32>) {
        out[order[item.index()] as usize] = 1;
    }

    let (mut bad, mut x) = (Array::zeros(device, 1)?, Array::zeros(device, 8)?);
    let (invalid, remedy) = (ErrorKind::Invalid, "launch(x.shape())");
    assert_error(
        flagged(&mut bad, &mut x).launch(..),
        invalid,
        &["`bad`", remedy],
    );
    let rates = Array::full(device, 2, 1.0)?;
    let mut model = Model { rates, x };
    assert_error(grow(&mut model).launch(..), invalid, &["rates`", remedy]);
    assert_eq!(model.x.to_vec()?, [0.0; 8]);
    let order = upload(device, &[1, 0, 0])?;
    assert_error(
        scatter(&order, &mut Array::zeros(device, 2)?).launch(..),
        invalid,
        &["`out`"],
    );

    // Where the shapes agree, it makes no difference which is meant.
    model.rates = Array::full(device, 8, 1.0)?;
    grow(&mut model).launch(..)?;
    assert_eq!(model.x.to_vec()?, [1.0; 8]);
    Ok(())
}

fn whole_shape_of_a_permutation(device: &Device) -> Result<()> {
    #[kernel]
    fn transpose(item: Item<1>, h: usize, w: usize, src: &Array<u32>, out: &mut Array<u32>) {
        let [g] = item.index();
        let (row, column) = (g / w, g % w);
        out[row * w + column] = src[column * h + row];
    }
    #[kernel]
    fn halves(item: Item<1>, out: &mut Array<u32>) {
        out[item.index()[0] / 2] = 1;
    }

    let (src, mut out) = (upload(device, &counting(6))?, Array::zeros(device, 6)?);
    transpose(2, 3, &src, &mut out).launch(..)?;
    assert_eq!(out.to_vec()?, [0, 2, 4, 1, 3, 5]);
    let short = transpose(2, 3, &src, &mut out.slice_mut(..3)).launch(..);
    assert_error(short, ErrorKind::Invalid, &["`out`"]);
    assert_error(halves(&mut out).launch(..), ErrorKind::Invalid, &["`out`"]);
    Ok(())
}

fn far_from_zero(device: &Device) -> Result<()> {
    #[kernel]
    fn indices(item: Item<1>, out: &mut Array<usize>) {
        out[item.linear()] += item.index()[0];
    }

    // The first launch leaves a 32-bit choice in the cache.
    for start in [0, (1 << 31) - 6, (1 << 31) - 2, (1 << 32) - 2, 1 << 45] {
        let mut out = Array::zeros(device, 5)?;
        indices(&mut out).launch(start..start + 5)?;
        assert_same(&out.to_vec()?, start..start + 5);
    }
    // Padding here would wrap round to 0.
    let mut out = Array::zeros(device, 5)?;
    match indices(&mut out).launch(usize::MAX - 5..usize::MAX) {
        Ok(()) => assert_same(&out.to_vec()?, usize::MAX - 5..usize::MAX),
        refused => drop(assert_refused(refused, &["`indices`"])),
    }
    Ok(())
}

fn too_many_items(device: &Device) -> Result<()> {
    assert_visits(device, [0..0, 0..0], |mut k| {
        assert_refused(k.launch([1 << 32, 1 << 32]), &["`visit`"]);
        assert_refused(k.launch([usize::MAX, 3]), &["`visit`"]);
        assert_refused(k.launch([1, (1 << 48) + 1]), &["`visit`", "2^48"]);
        Ok(())
    })
}
