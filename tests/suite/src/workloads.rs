//! Small whole programs of the kinds that people bring.

use crate::check::*;

cases!("workloads": softmax_in_f16, stream_compaction, random_bits[Unchecked]);

/// One group a row, of whatever size is chosen.
#[kernel]
fn softmax(item: GroupItem<1>, x: &Array<f16, 2>, y: &mut Array<f16, 2>) {
    let ([row], [me], [size]) = (item.group(), item.local(), item.group_size());
    let [_, width] = x.shape();
    let mut most = f32::NEG_INFINITY;
    for k in (me..width).step_by(size) {
        most = most.max(x[[row, k]].to_f32());
    }
    let most = item.group_max(most);
    let mut sum = 0.0;
    for k in (me..width).step_by(size) {
        sum += (x[[row, k]].to_f32() - most).exp();
    }
    let sum = item.group_sum(sum);
    for k in (me..width).step_by(size) {
        y[[row, k]] = f16::from_f32((x[[row, k]].to_f32() - most).exp() / sum);
    }
}

fn softmax_in_f16(device: &Device) -> Result<()> {
    for [rows, width] in [[7, 1], [5, 37], [3, 1501]] {
        // Far enough from 0 that `exp` overflows unless the maximum is taken off first.
        let logit = |n: u32| f16::from_f32(200.0 + (n % 64) as f32 / 8.0);
        let data: Vec<f16> = noise(rows * width).into_iter().map(logit).collect();
        let x = Array::from_slice(device, [rows, width], &data)?;
        let mut y = Array::zeros(device, [rows, width])?;
        softmax(&x, &mut y).launch_groups(rows)?;

        for (x, y) in data.chunks(width).zip(y.to_vec()?.chunks(width)) {
            let sum: f64 = x.iter().map(|x| x.to_f64().exp()).sum();
            for (x, y) in x.iter().zip(y) {
                let want = x.to_f64().exp() / sum;
                assert!(
                    (y.to_f64() - want).abs() <= 1e-3 * want + 6e-8,
                    "{y}, not {want}"
                );
            }
        }
    }
    Ok(())
}

/// Each group claims room for all that it keeps with one atomic.
#[kernel]
fn compact(item: GroupItem<1>, x: &Array<u32>, count: &mut Array<u32>, kept: &mut Array<u32>) {
    let keep = item.in_range() && x[item.index()] % 3 == 1;
    let place = item.group_prefix_sum(keep as u32);
    let total = item.group_sum(keep as u32);
    let mut start = 0;
    if item.local()[0] == 0 {
        start = count.atomic_add(0, total);
    }
    let start = item.group_broadcast(start, 0);
    if keep {
        kept[(start + place) as usize] = x[item.index()];
    }
}

fn stream_compaction(device: &Device) -> Result<()> {
    let data = noise(10_007);
    let mut count = Array::zeros(device, 1)?;
    let mut kept = Array::zeros(device, data.len())?;
    compact(&upload(device, &data)?, &mut count, &mut kept).launch(data.len())?;

    let mut got = kept.slice(0..count.to_vec()?[0] as usize).to_vec()?;
    let mut want: Vec<u32> = data.into_iter().filter(|n| n % 3 == 1).collect();
    got.sort_unstable();
    want.sort_unstable();
    assert_same(&got, want);
    Ok(())
}

/// SplitMix64's output at a place in its sequence.
#[device]
fn split_mix(seed: u64, counter: u64) -> u64 {
    let mut z = seed + (counter + 1) * 0x9e37_79b9_7f4a_7c15;
    z = (z ^ (z >> 30)) * 0xbf58_476d_1ce4_e5b9;
    z = (z ^ (z >> 27)) * 0x94d0_49bb_1331_11eb;
    z ^ (z >> 31)
}

#[kernel]
fn random(item: Item<1>, seed: u64, bits: &mut Array<u64>, uniform: &mut Array<f32>) {
    let value = split_mix(seed, item.linear() as u64);
    bits[item.index()] = value;
    uniform[item.index()] = (value >> 40) as f32 * (1.0 / 16_777_216.0);
}

fn random_bits(device: &Device) -> Result<()> {
    let (mut bits, mut uniform) = (Array::zeros(device, 5000)?, Array::zeros(device, 5000)?);
    random(0, &mut bits, &mut uniform).launch(..)?;
    let bits = bits.to_vec()?;
    // How the generator's sequence is known to start from a seed of 0.
    assert_eq!(bits[..2], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    assert_same(&bits, (0..5000).map(|counter| split_mix(0, counter)));
    let want = bits.iter().map(|bits| (bits >> 40) as f32 / 16_777_216.0);
    assert_same(&uniform.to_vec()?, want);
    Ok(())
}
