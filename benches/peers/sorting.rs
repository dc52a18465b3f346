//! Sorting and selection of random `u32`s. Each case also runs at a tenth of its size.

use std::time::Instant;

use rayon::prelude::*;
use wavelaunch::algorithms::sort;
use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::data::{THREADS, scramble};
use wavelaunch_benches::timing::median;

use crate::{open, row};

#[kernel]
fn fill(item: Item<1>, seed: u32, out: &mut Array<u32>) {
    let [i] = item.index();
    // Twice over, since an odd multiplier alone would leave a pattern in the low bits.
    out[i] = scramble(scramble(i as u32, seed).rotate_left(16), seed);
}

/// An array in which every bit is random.
fn random(device: &Device, len: usize, seed: u32) -> Result<Array<u32>> {
    let mut x = Array::zeros(device, len)?;
    fill(seed, &mut x).group_size(THREADS).launch(len)?;
    Ok(x)
}

/// The seconds from when the device is idle until it has finished `work`.
fn time(device: &Device, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    device.sync()?;
    let began = Instant::now();
    work()?;
    device.sync()?;
    Ok(began.elapsed().as_secs_f64())
}

/// The median of each side's times, after a round that is not counted. A sort spoils its input, so
/// `round` restores that and times the sides itself.
fn medians(rounds: usize, mut round: impl FnMut() -> Result<[f64; 2]>) -> Result<[f64; 2]> {
    let times = (0..=rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok([0, 1].map(|side| median(times[1..].iter().map(|both| both[side]).collect())))
}

fn agree(name: &str, is_same: bool) -> Result<()> {
    match is_same {
        true => Ok(()),
        false => Err(format!("{name}: the outputs differ").into()),
    }
}

/// Prints the rows for `len` and a tenth of it, and gives a line on how our time grew.
fn at_two_sizes(
    (name, peer): (&str, &str),
    len: usize,
    race: impl Fn(usize) -> Result<[f64; 2]>,
) -> Result<String> {
    let (whole, tenth) = (race(len)?, race(len / 10)?);
    let case = format!("{name}, 2^{}", len.ilog2());
    row(&case, whole[0], peer, whole[1]);
    row(&format!("{case} / 10"), tenth[0], peer, tenth[1]);
    let growth = whole[0] / tenth[0];
    Ok(format!(
        "{name} takes {growth:.2} times as long at ten times the size."
    ))
}

pub fn beside_rayon() -> Result<()> {
    let device = open("cpu")?;
    let growth = at_two_sizes(("`sort`", "rayon's `par_sort`"), 1 << 28, |len| {
        let (x, mut ours) = (random(&device, len, 1)?, Array::zeros(&device, len)?);
        let mut theirs = vec![0; len];
        let times = medians(3, || {
            ours.copy_from(&x)?;
            let sorted = time(&device, || Ok(sort(&mut ours)?))?;
            x.copy_to_slice(&mut theirs)?;
            let by_rayon = time(&device, || {
                theirs.par_sort();
                Ok(())
            })?;
            Ok([sorted, by_rayon])
        })?;
        agree("sort", ours.to_vec()? == theirs).map(|()| times)
    })?;
    println!("\n{growth}");
    Ok(())
}

#[cfg(feature = "cuda")]
pub use cub::beside_cub;

#[cfg(feature = "cuda")]
mod cub {
    use wavelaunch::algorithms::{select, sort, sort_by_key};
    use wavelaunch::interop::cuda::{pointer, stream};
    use wavelaunch::prelude::*;
    use wavelaunch_benches::Result;
    use wavelaunch_benches::data::Summary;

    use super::{agree, at_two_sizes, medians, random, time};
    use crate::library::{check, peers};
    use crate::open;

    const ROUNDS: usize = 21;
    /// CUB refuses to run if this is too little.
    const SCRATCH: usize = 2 << 30;

    pub fn beside_cub() -> Result<()> {
        let device = open("cuda")?;
        let scratch = Array::zeros(&device, SCRATCH)?;
        let keys = |len| race_sorts(&scratch, len, false);
        let pairs = |len| race_sorts(&scratch, len, true);
        let kept = |len| race_selections(&scratch, len);
        let growth = [
            at_two_sizes(("`sort`", "CUB's `SortKeys`"), 1 << 28, keys)?,
            at_two_sizes(("`sort_by_key`", "CUB's `SortPairs`"), 1 << 26, pairs)?,
            at_two_sizes(("`select` of half", "CUB's `Flagged`"), 1 << 28, kept)?,
        ];
        println!("\n{}", growth.join("\n"));
        Ok(())
    }

    fn is_same(ours: &Array<u32>, theirs: &Array<u32>) -> Result<bool> {
        Ok(Summary::of(ours)?.hashes == Summary::of(theirs)?.hashes)
    }

    fn race_sorts(scratch: &Array<u8>, len: usize, has_values: bool) -> Result<[f64; 2]> {
        let (peers, device) = (peers()?, scratch.device());
        let pair =
            || Ok::<_, wavelaunch::Error>([Array::zeros(device, len)?, Array::zeros(device, len)?]);
        let (keys, values) = (random(device, len, 1)?, random(device, len, 2)?);
        let ([mut our_keys, mut our_values], [their_keys, their_values]) = (pair()?, pair()?);
        let (room, stream) = (pointer(scratch)?, stream(device)?);
        let (from, to) = (pointer(&keys)?, pointer(&their_keys)?);
        let (with, with_to) = match has_values {
            true => (pointer(&values)?, pointer(&their_values)?),
            false => (0, 0),
        };
        let times = medians(ROUNDS, || {
            our_keys.copy_from(&keys)?;
            if has_values {
                our_values.copy_from(&values)?;
            }
            let ours = time(device, || match has_values {
                true => Ok(sort_by_key(&mut our_keys, &mut our_values)?),
                false => Ok(sort(&mut our_keys)?),
            })?;
            // SAFETY: the arrays have those sizes, and only this stream uses them.
            let by_cub = || unsafe {
                (peers.cub_sort)(room, SCRATCH, from, to, with, with_to, len as i32, stream)
            };
            Ok([ours, time(device, || check(by_cub()))?])
        })?;
        agree("sorted keys", is_same(&our_keys, &their_keys)?)?;
        agree("sorted values", is_same(&our_values, &their_values)?).map(|()| times)
    }

    fn race_selections(scratch: &Array<u8>, len: usize) -> Result<[f64; 2]> {
        let (peers, device) = (peers()?, scratch.device());
        let (x, mut keep) = (random(device, len, 1)?, Array::<bool>::zeros(device, len)?);
        each!(|[i]| keep[i] = x[i] > u32::MAX / 2).launch(len)?;
        let (mut ours, theirs) = (Array::zeros(device, len)?, Array::zeros(device, len)?);
        let (mut our_count, their_count) = (0, Array::<i32>::zeros(device, 1)?);
        let (room, stream) = (pointer(scratch)?, stream(device)?);
        let (from, flags) = (pointer(&x)?, pointer(&keep)?);
        let (to, count) = (pointer(&theirs)?, pointer(&their_count)?);
        // SAFETY: the arrays have those sizes, and only this stream uses them.
        let by_cub = || unsafe {
            (peers.cub_select)(room, SCRATCH, from, flags, to, count, len as i32, stream)
        };
        let times = medians(ROUNDS, || {
            let by_us = || Ok(select(&x, &keep, &mut ours).map(|count| our_count = count)?);
            Ok([time(device, by_us)?, time(device, || check(by_cub()))?])
        })?;
        agree("counts", their_count.to_vec()? == [our_count as i32])?;
        agree("select", is_same(&ours, &theirs)?).map(|()| times)
    }
}
