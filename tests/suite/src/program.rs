//! The program that a newcomer writes first.

use wavelaunch_tests_harness::cases;

cases!("program": results);

use wavelaunch::prelude::*;

#[kernel]
fn saxpy<T: Float>(item: Item<1>, a: T, x: &Array<T>, y: &mut Array<T>) {
    let [i] = item.index();
    y[i] += a * x[i];
}

#[kernel]
fn smooth(item: Item<2>, src: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    dst[[i, j]] = 0.25 * (src[[i - 1, j]] + src[[i + 1, j]] + src[[i, j - 1]] + src[[i, j + 1]]);
}

#[kernel]
fn group_sums(item: GroupItem<1>, x: &Array<f32>, sums: &mut Array<f32>) {
    let ([i], [me], [size]) = (item.index(), item.local(), item.group_size());
    let mut tile = item.shared::<f32, 1>([size]);
    if item.in_range() {
        tile[me] = x[i];
    }
    let mut step = size / 2;
    while step > 0 {
        item.barrier();
        if me < step {
            tile[me] += tile[me + step];
        }
        step /= 2;
    }
    if me == 0 {
        sums[item.group()] = tile[0];
    }
}

pub(crate) fn main() -> wavelaunch::Result<()> {
    let device = Device::best()?;
    let x = Array::from_slice(&device, 3, &[1.0f32, 2.0, 3.0])?;
    let mut y = Array::zeros(&device, 3)?;
    saxpy(2.0, &x, &mut y).launch(3)?; // group size chosen, then cached
    saxpy(2.0, &x, &mut y).group_size(128).launch(3)?; // opt-in override
    assert_eq!(y.to_vec()?, [4.0, 8.0, 12.0]);

    let src = Array::full(&device, [512, 512], 1.0f32)?;
    let mut dst = Array::zeros(&device, [512, 512])?;
    let mut kernel = smooth(&src, &mut dst);
    kernel.launch([1..511, 1..511])?;
    println!("{}", kernel.plan([1..511, 1..511])?); // what it chose, and why

    let mut sums = Array::zeros(&device, 1)?;
    group_sums(&x, &mut sums).group_size(64).launch(3)?;
    device.sync()
}

/// What `main` computes and does not look at.
fn results(device: &Device) -> wavelaunch::Result<()> {
    let x = Array::from_slice(device, 3, &[1.0f32, 2.0, 3.0])?;
    let mut y = Array::zeros(device, 3)?;
    saxpy(2.0, &x, &mut y).launch(3)?;
    saxpy(2.0, &x, &mut y).group_size(128).launch(3)?;
    assert_eq!(y.to_vec()?, [4.0, 8.0, 12.0]);

    let (h, w) = (37, 70);
    let data: Vec<f32> = (0..h * w).map(|k| (k * k % 101) as f32).collect();
    let src = Array::from_slice(device, [h, w], &data)?;
    let mut dst = Array::full(device, [h, w], -1.0)?;
    smooth(&src, &mut dst).launch([1..h - 1, 1..w - 1])?;
    let want = (0..h * w).map(|k| {
        if (1..h - 1).contains(&(k / w)) && (1..w - 1).contains(&(k % w)) {
            0.25 * (data[k - w] + data[k + w] + data[k - 1] + data[k + 1])
        } else {
            -1.0
        }
    });
    crate::check::assert_same(&dst.to_vec()?, want);

    let mut sums = Array::zeros(device, 2)?;
    group_sums(&x, &mut sums).group_size(64).launch(3)?;
    assert_eq!(sums.to_vec()?, [6.0, 0.0]);
    let ones = Array::full(device, 100, 1.0)?;
    group_sums(&ones, &mut sums).group_size(64).launch(100)?;
    assert_eq!(sums.to_vec()?, [64.0, 36.0]);
    Ok(())
}
