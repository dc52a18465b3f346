//! Kernels that between them use most of the IR. Their snapshots name lines of this file, so add
//! further ones at the end.

use wavelaunch::prelude::*;

#[kernel]
pub fn saxpy(item: Item<1>, a: f32, x: &Array<f32>, y: &mut Array<f32>) {
    let [i] = item.index();
    y[i] += a * x[i];
}

#[kernel]
pub fn smooth(item: Item<2>, src: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
    let [i, j] = item.index();
    dst[[i, j]] = 0.25 * (src[[i - 1, j]] + src[[i + 1, j]] + src[[i, j - 1]] + src[[i, j + 1]]);
}

/// A checked index, halves, a saturating cast and a narrow atomic.
#[kernel]
pub fn histogram(item: Item<1>, x: &Array<f16>, bins: &mut Array<u16>) {
    bins.atomic_add(x[item.index()].to_f32() as usize, 1);
}

/// A loop, shuffles and shared memory.
#[kernel]
pub fn row_sums(item: GroupItem<1>, x: &Array<f32, 2>, sums: &mut Array<f32>) {
    let ([row], [me], [size]) = (item.group(), item.local(), item.group_size());
    let mut own = 0.0;
    for j in (me..x.shape()[1]).step_by(size) {
        own += x[[row, j]];
    }
    let sum = item.group_sum(own);
    if me == 0 {
        sums[row] = sum;
    }
}

/// A private array that must stay in registers.
#[kernel]
pub fn moments(item: Item<1>, x: &Array<f32, 2>, out: &mut Array<f32, 2>) {
    let [i] = item.index();
    let mut sums = [0.0f32; 24];
    for j in 0..x.shape()[0] {
        let mut power = 1.0;
        for k in 0..24 {
            power *= x[[j, i]];
            sums[k] += power;
        }
    }
    for k in 0..24 {
        out[[k, i]] = sums[k];
    }
}

#[derive(Clone, Copy, Element)]
pub struct Particle {
    position: [f32; 2],
    steps: u32,
    alive: bool,
}

/// A struct, a loop that may not end, early exits and a constant table.
#[kernel]
pub fn drift(item: Item<1>, limit: f32, particles: &mut Array<Particle>) {
    const KICKS: [f32; 9] = [0.5, -0.25, 1.0, 2.0, -1.5, 0.75, 3.0, -0.5, 0.125];
    let mut particle = particles[item.index()];
    if !particle.alive {
        return;
    }
    while particle.position[0] < limit {
        particle.steps += 1;
        if particle.steps % 7 == 0 {
            continue;
        }
        particle.position[0] += KICKS[particle.steps as usize % 9];
        if particle.position[0] < particle.position[1] {
            break;
        }
    }
    particles[item.index()] = particle;
}

/// Built-ins that are made of simpler operations, an assertion and a print.
#[kernel]
pub fn derived(item: Item<1>, n: i32, ints: &mut Array<i32>, floats: &mut Array<f32>) {
    let [i] = item.index();
    let a = ints[i];
    let sum = a.checked_add(n).unwrap_or(0) + a.checked_mul(n).unwrap_or(1);
    ints[i] = a.rem_euclid(n) + a.signum() + a.saturating_sub(n) + sum;
    floats[i] = floats[i].rem_euclid(2.0) * floats[i].signum();
    assert!(a != 7);
    if a < 0 {
        println!("{a}");
    }
}

/// A shared array, barriers, a scan, and atomics on shared and global memory.
#[kernel]
pub fn tally(item: GroupItem<1>, x: &Array<u32>, totals: &mut Array<f32>) {
    let ([i], [me]) = (item.index(), item.local());
    let mut counts = item.shared::<u32, 1>(item.group_size());
    if item.in_range() {
        counts.atomic_max(x[i] as usize % 64, x[i]);
    }
    item.barrier();
    totals.atomic_add(me, item.group_prefix_sum(counts[me]) as f32);
}

/// A loop and a branch, for several items a thread.
#[kernel]
pub fn clipped_sums(item: Item<1>, x: &Array<f32, 2>, sums: &mut Array<f32>) {
    let [i] = item.index();
    let mut sum = 0.0;
    for j in 0..x.shape()[0] {
        if x[[j, i]] > 0.0 {
            sum += x[[j, i]];
        }
    }
    sums[i] = sum;
}

/// Halves and a stencil, for neighbouring items that share wide accesses.
#[kernel]
pub fn slopes(item: Item<1>, u: &Array<f32>, out: &mut Array<f16>) {
    let [i] = item.index();
    out[i] = f16::from_f32(u[i + 1] - u[i - 1]);
}
