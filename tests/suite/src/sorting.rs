//! Sorting and searching, beside the standard library's.

use std::cmp::Ordering;
use std::fmt::Debug;

use wavelaunch::algorithms::{argsort, search_sorted, sort, sort_by_key};

use crate::check::*;
use crate::placed::{Layout, Placed, Shape, trials, words};

cases!("sorting":
    any_length,
    any_spread,
    keys_of_8_bits,
    keys_of_16_bits,
    keys_of_32_bits,
    keys_of_64_bits,
    pairs_are_stable,
    narrow_values,
    wide_values,
    indices,
    searches_of_any_length,
    searches_keep_their_shape,
    mismatched_arrays,
);

/// The cases with millions of elements.
pub(crate) mod large {
    use super::{many_pairs, parts_of_several_tiles};
    use crate::check::cases;

    cases!("large::sorting": many_pairs, parts_of_several_tiles[Gpu]);
}

/// The cases with billions.
pub(crate) mod huge {
    use super::at_the_limit;
    use crate::check::cases;

    cases!("huge::sorting": at_the_limit[Gpu, Memory(24 << 30), Optional]);
}

/// On each side of the sizes of runs and tiles.
const LENGTHS: [usize; 10] = [0, 1, 2, 16, 257, 1921, 3839, 3840, 7680, 7681];
/// More than one tile on any device.
const SEVERAL_TILES: usize = 8003;

/// A type of key, with the order that plain Rust gives it.
trait Key: Number {
    fn from_low_bits(word: u64) -> Self;
    fn bits(self) -> u64;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! keys {
    ($($ty:ident)*: $order:ident) => {$(
        impl Key for $ty {
            fn from_low_bits(word: u64) -> Self {
                Self::from_le_bytes(*word.to_le_bytes().first_chunk().unwrap())
            }

            fn bits(self) -> u64 {
                (self.to_be_bytes().iter()).fold(0, |word, byte| word << 8 | u64::from(*byte))
            }

            fn order(&self, other: &Self) -> Ordering {
                self.$order(other)
            }
        }
    )*};
}

keys!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize: cmp);
keys!(f16 bf16 f32 f64: total_cmp);

/// Any bits, and one time in four a key that is special. For floats those are both zeros, both
/// infinities, subnormals, and quiet and signalling NaNs of both signs.
fn keys<K: Key>(len: usize, seed: usize) -> Vec<K> {
    let (sign, far) = (1 << (8 * size_of::<K>() - 1), K::of(f64::INFINITY).bits());
    let special = [0, 1, sign - 1, far, far.wrapping_add(1)];
    let key = |word: u64| match word >> 20 & 3 {
        0 => special[(word >> 32) as usize % special.len()] ^ word & sign,
        _ => word,
    };
    words(len, seed).map(key).map(K::from_low_bits).collect()
}

/// The indices of the keys in a stable sort.
fn stable_order<K: Key>(keys: &[K]) -> Vec<usize> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by(|a, b| keys[*a].order(&keys[*b]));
    order
}

fn assert_sorts<K: Key>(device: &Device, layout: Layout, mut data: Vec<K>) -> Result<()> {
    let mut x = Placed::new(device, layout, &data, K::ONE)?;
    sort(&mut x.view_mut())?;
    data.sort_by(K::order);
    x.assert_holds(&data, K::bits)
}

fn assert_sorts_pairs<K: Key, V: Element + PartialEq + Debug>(
    device: &Device,
    layout: Layout,
    data: &[K],
    value: fn(u64) -> V,
) -> Result<()> {
    let carried: Vec<_> = words(data.len(), 9).map(value).collect();
    let mut keys = Placed::new(device, layout, data, K::ONE)?;
    let mut values = Placed::new(device, layout, &carried, value(7))?;
    sort_by_key(&mut keys.view_mut(), &mut values.view_mut())?;
    let sorted = stable_order(data)
        .into_iter()
        .map(|i| (data[i], carried[i]));
    let (want_keys, want_values): (Vec<_>, Vec<_>) = sorted.unzip();
    keys.assert_holds(&want_keys, K::bits)?;
    values.assert_holds(&want_values, |value| value)
}

fn assert_searches<K: Key>(device: &Device, layout: Layout, len: usize) -> Result<()> {
    let mut data = keys::<K>(len, 0);
    // Some of them are there, and some are not.
    let wanted = [&data[..len.min(100)], &keys(100, len)].concat();
    data.sort_by(K::order);
    let sorted = Placed::new(device, layout, &data, K::ONE)?;
    let values = Placed::new(device, layout, &wanted, K::ONE)?;
    let place = |value: &K| data.partition_point(|key| key.order(value).is_lt());
    let places = search_sorted(&sorted.view(), &values.view())?;
    assert_same(&places.to_vec()?, wanted.iter().map(place));
    Ok(())
}

fn assert_order_of<K: Key>(device: &Device) -> Result<()> {
    trials(&[2003]).try_for_each(|(len, layout)| {
        assert_sorts(device, layout, keys::<K>(len, 1))?;
        assert_searches::<K>(device, layout, len)
    })
}

fn any_length(device: &Device) -> Result<()> {
    trials(&LENGTHS)
        .try_for_each(|(len, layout)| assert_sorts(device, layout, keys::<u32>(len, len)))
}

/// Equal digits fill the narrowest counters, the greatest key is also the padding, and on the CPU a
/// digit that all keys share takes no pass.
fn any_spread(device: &Device) -> Result<()> {
    let spreads: [fn(u32, u32) -> u32; 7] = [
        |_, _| 0,
        |_, _| u32::MAX,
        |i, _| i,
        |i, _| !i,
        |_, any| any >> 24,
        |_, any| any | 0xff00_ff00,
        |i, any| if i == 5000 { any } else { 0x7878_8787 },
    ];
    spreads.into_iter().try_for_each(|spread| {
        let data = (0..)
            .zip(noise(SEVERAL_TILES))
            .map(|(i, any)| spread(i, any));
        assert_sorts(device, Layout::Whole, data.collect())
    })
}

fn keys_of_8_bits(device: &Device) -> Result<()> {
    assert_order_of::<u8>(device)?;
    assert_order_of::<i8>(device)
}

fn keys_of_16_bits(device: &Device) -> Result<()> {
    assert_order_of::<u16>(device)?;
    assert_order_of::<i16>(device)?;
    assert_order_of::<f16>(device)?;
    assert_order_of::<bf16>(device)
}

fn keys_of_32_bits(device: &Device) -> Result<()> {
    assert_order_of::<i32>(device)?;
    assert_order_of::<f32>(device)
}

/// `f64` keys need no `f64` on the device.
fn keys_of_64_bits(device: &Device) -> Result<()> {
    assert_order_of::<u64>(device)?;
    assert_order_of::<usize>(device)?;
    assert_order_of::<i64>(device)?;
    assert_order_of::<isize>(device)?;
    assert_order_of::<f64>(device)
}

fn pairs_are_stable(device: &Device) -> Result<()> {
    trials(&[0, 1, 2, 3840, SEVERAL_TILES]).try_for_each(|(len, layout)| {
        assert_sorts_pairs(device, layout, &keys::<f32>(len, 2), |word| word as i32)
    })
}

/// Keys of one byte take one pass, which ends in the spare arrays.
fn narrow_values(device: &Device) -> Result<()> {
    trials(&[4001]).try_for_each(|(len, layout)| {
        let data = keys::<i8>(len, 3);
        assert_sorts_pairs(device, layout, &data, |word| word >> 63 == 1)?;
        assert_sorts_pairs(device, layout, &data, |_| [0u8; 0])
    })
}

fn wide_values(device: &Device) -> Result<()> {
    trials(&[3, SEVERAL_TILES]).try_for_each(|(len, layout)| {
        assert_sorts_pairs(device, layout, &keys::<f64>(len, 4), Shape::of)
    })
}

fn indices(device: &Device) -> Result<()> {
    trials(&[0, 1, SEVERAL_TILES]).try_for_each(|(len, layout)| {
        let data = keys::<f32>(len, 5);
        let x = Placed::new(device, layout, &data, 1.0)?;
        assert_same(&argsort(&x.view())?.to_vec()?, stable_order(&data));
        x.assert_holds(&data, f32::bits)
    })
}

fn searches_of_any_length(device: &Device) -> Result<()> {
    trials(&[0, 1, 2, 255, 256, 257])
        .try_for_each(|(len, layout)| assert_searches::<u32>(device, layout, len))
}

fn searches_keep_their_shape(device: &Device) -> Result<()> {
    let sorted = upload(device, &[1, 3, 3, 5])?;
    let values = Array::from_slice(device, [2, 3], &[9, 3, 4, 9, 0, 6])?;
    let places = search_sorted(&sorted, &values.slice((.., 1..)))?;
    assert_eq!(
        (places.shape(), places.to_vec()?),
        ([2, 2], vec![1, 3, 0, 4])
    );
    assert_eq!(
        search_sorted(&sorted, &values.slice((.., ..0)))?.shape(),
        [2, 0]
    );
    Ok(())
}

fn mismatched_arrays(device: &Device) -> Result<()> {
    let (invalid, name) = (ErrorKind::Invalid, device.to_string());
    let mut keys = upload(device, &[3u32, 1, 2])?;
    let longer = sort_by_key(&mut keys, &mut Array::<u32>::zeros(device, 4)?);
    assert_error(longer, invalid, &["4 values", "3 keys"]);
    let mut elsewhere = Array::<u32>::zeros(&Device::cpu(), 3)?;
    let parts = [&name, "(cpu)", "`values`", "another device"];
    assert_error(sort_by_key(&mut keys, &mut elsewhere), invalid, &parts);
    assert_error(search_sorted(&keys, &elsewhere), invalid, &parts);
    let too_wide = sort_by_key(&mut keys, &mut Array::<[u32; 8193]>::zeros(device, 3)?);
    assert_error(too_wide, invalid, &["32772 bytes", "32768"]);
    assert_eq!(keys.to_vec()?, [3, 1, 2]);
    Ok(())
}

/// Several parts for each of the CPU's threads, and a table that takes several groups to scan.
fn many_pairs(device: &Device) -> Result<()> {
    trials(&[300_007]).try_for_each(|(len, layout)| {
        assert_sorts_pairs(device, layout, &keys::<u32>(len, 6), |word| word as i32)
    })
}

/// Sorts `len` keys that count down through `0..period` again and again, and checks them on the device.
fn assert_sorts_cycles<K: Int>(device: &Device, len: usize, period: usize) -> Result<()> {
    let mut x = Array::<K>::zeros(device, len)?;
    each!(|[i]| x[i] = (period - 1 - i % period).cast::<K>()).launch(len)?;
    sort(&mut x)?;
    let (copies, mut wrong) = (len / period, Array::<u32>::zeros(device, 1)?);
    each!(|[i]| if x[i].cast::<usize>() != i / copies {
        wrong[0] = 1;
    })
    .launch(len)?;
    assert_eq!(wrong.to_vec()?, [0]);
    Ok(())
}

fn parts_of_several_tiles(device: &Device) -> Result<()> {
    assert_sorts_cycles::<u16>(device, 65_521 * 1031, 65_521)
}

fn at_the_limit(device: &Device) -> Result<()> {
    let most = (1 << 32) - (1 << 16);
    assert_sorts_cycles::<u8>(device, most, 256)?;
    let too_many = sort(&mut Array::<u8>::zeros(device, most + 1)?);
    assert_error(too_many, ErrorKind::Invalid, &["4294901761", "4294901760"]);
    Ok(())
}
