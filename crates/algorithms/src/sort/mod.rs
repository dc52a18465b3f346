//! Sorting: a radix sort, from the least significant digit to the most.
//!
//! A *digit* is one byte of a key's [rank](crate::order). Each *pass* moves the keys to a second
//! array, in the order of one digit, and keeps the order of those whose digits are equal. It cuts the
//! keys into parts, and counts each digit in each part. Running totals of those counts, digit by
//! digit, say where each part's keys go, so no part waits for another:
//!
//! | Part | Its digits | Zeros, and where they go | Ones, and where they go |
//! | --- | --- | --- | --- |
//! | 0 | 1 0 1 | 1, from 0 | 2, from 3 |
//! | 1 | 0 0 1 | 2, from 1 | 1, from 5 |

mod cpu;
mod gpu;
mod local;

use wavelaunch_core::__private::{ProfiledCall, invalid, raw};
use wavelaunch_core::{Array, ArrayRef, Element, Int, Item, Number, Result};
use wavelaunch_macros::{Element, device, kernel};

use crate::host::is_host;
use crate::operands::{check_devices, check_element};
use crate::order::{Order, bits_mut, with_unsigned};
use crate::tiles::with_word;

/// Places are counted in 32 bits, and must leave room for the padding of a GPU's last tile.
const MOST_KEYS: usize = (1 << 32) - (1 << 16);

/// The values that a digit can have.
const DIGITS: usize = 256;

/// Sorts the keys into rising order. Like a launch, it may return before the device has finished.
///
/// Floats are in the order of [`f32::total_cmp`], and keep their bits: -0 comes before 0, and a NaN
/// comes last, or first if its sign is set. It takes room for one more copy of the keys, and a small
/// table; on the CPU, a view with gaps takes two. More than 2^32 - 2^16 keys are an error.
///
/// On a GPU, the table is at most 4 MiB, and 1.2 KiB for each tile of keys. A tile has 7,680 keys on
/// CUDA, and fewer where a group has less shared memory. A device needs no `f64` to sort `f64` keys.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let mut x = Array::from_slice(&Device::best()?, 5, &[2.5, -1.0, 7.0, 0.0, -3.0])?;
/// algorithms::sort(&mut x.slice_mut(1..))?;
/// assert_eq!(x.to_vec()?, [2.5, -3.0, -1.0, 0.0, 7.0]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn sort<K: Number>(keys: &mut ArrayRef<K>) -> Result<()> {
    let _call = ProfiledCall::of_library("sort");
    check_len(keys.len())?;
    if keys.len() < 2 {
        return Ok(());
    }
    with_unsigned!(K, |U| {
        let (order, keys) = (Order::<U>::of::<K>(), bits_mut(keys));
        match is_host(keys.device()) {
            true => cpu::sort(order, keys),
            false => gpu::sort(order, keys),
        }
    })
}

/// Sorts the keys as [`sort`] does, and moves each value with its key. The values of equal keys keep
/// their order. The lengths must be equal, and it takes room for one more copy of both arrays.
///
/// A value is any element of up to 32 KiB.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let mut cells = Array::from_slice(&Device::best()?, 4, &[7u32, 2, 7, 2])?;
/// let mut points = Array::from_slice(cells.device(), 4, &[[0, 1], [2, 3], [4, 5], [6, 7]])?;
/// algorithms::sort_by_key(&mut cells, &mut points)?;
/// assert_eq!(cells.to_vec()?, [2, 2, 7, 7]);
/// assert_eq!(points.to_vec()?, [[2, 3], [6, 7], [0, 1], [4, 5]]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn sort_by_key<K: Number, V: Element>(
    keys: &mut ArrayRef<K>,
    values: &mut ArrayRef<V>,
) -> Result<()> {
    let _call = ProfiledCall::of_library("sort_by_key");
    if keys.len() != values.len() {
        return Err(invalid(format!(
            "cannot sort {} values by {} keys; the lengths must be equal",
            values.len(),
            keys.len()
        )));
    }
    let sides = [("keys", keys.device()), ("values", values.device())];
    check_devices("sort", sides)?;
    check_element::<V>("sort")?;
    check_len(keys.len())?;
    if keys.len() < 2 || size_of::<V>() == 0 {
        return sort(keys);
    }
    with_unsigned!(K, |U| {
        let (order, keys) = (Order::<U>::of::<K>(), bits_mut(keys));
        if is_host(keys.device()) {
            return cpu::sort_pairs(order, keys, values);
        }
        with_word!(V, |W, IS_ONE_WORD| {
            // SAFETY: they are not on the CPU, and sorting moves whole rows.
            let mut rows = unsafe { raw::as_words_mut::<W, V>(values) };
            gpu::sort_pairs::<U, W, IS_ONE_WORD>(order, keys, &mut rows)
        })
    })
}

/// The indices that put the keys in the order of [`sort`]. Those of equal keys stay in rising order.
/// The keys are left as they are.
///
/// It takes room to sort a copy of the keys together with 32-bit indices.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, 4, &[30, 10, 20, 10])?;
/// assert_eq!(algorithms::argsort(&x)?.to_vec()?, [1, 3, 2, 0]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn argsort<K: Number>(keys: &ArrayRef<K>) -> Result<Array<usize>> {
    let _call = ProfiledCall::of_library("argsort");
    let (device, len) = (keys.device(), keys.len());
    check_len(len)?;
    // Each pass moves the indices, so they are narrow until the end.
    let (mut copy, mut narrow) = (keys.try_clone()?, Array::zeros(device, len)?);
    number(&mut narrow).launch(len)?;
    sort_by_key(&mut copy, &mut narrow)?;
    drop(copy);
    let mut indices = Array::zeros(device, len)?;
    widen(&narrow, &mut indices).launch(len)?;
    Ok(indices)
}

#[kernel]
fn number(item: Item<1>, indices: &mut Array<u32>) {
    let [i] = item.index();
    indices[i] = i as u32;
}

#[kernel]
fn widen(item: Item<1>, narrow: &Array<u32>, wide: &mut Array<usize>) {
    wide[item.index()] = narrow[item.index()] as usize;
}

fn check_len(len: usize) -> Result<()> {
    match len {
        ..=MOST_KEYS => Ok(()),
        _ => Err(invalid(format!(
            "cannot sort {len} keys, as the limit is {MOST_KEYS}; sort them in slices"
        ))),
    }
}

/// One pass, which sorts by the digit that starts at bit `shift` of each rank.
#[derive(Clone, Copy, Element)]
struct Pass<U> {
    order: Order<U>,
    shift: u32,
}

#[device]
impl<U: Int> Pass<U> {
    fn digit(self, rank: U) -> usize {
        ((rank >> self.shift).cast::<u32>() % DIGITS as u32) as usize
    }
}

fn passes<U: Int>(order: Order<U>) -> impl Iterator<Item = Pass<U>> {
    let shifts = (0..U::BITS).step_by(DIGITS.ilog2() as usize);
    shifts.map(move |shift| Pass { order, shift })
}
