//! Plain Rust loops, each in its best order. They use all the threads of the pool that they are called
//! in, and the widest vectors of the processor.

use rayon::prelude::*;

/// Runs `work` in a function that is compiled for this processor.
#[inline(always)]
fn wide<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! try_with {
            ($($feature:tt),*) => {
                if $(is_x86_feature_detected!($feature))&&* {
                    $(#[target_feature(enable = $feature)])*
                    fn compiled<R>(work: impl FnOnce() -> R) -> R {
                        work()
                    }
                    // SAFETY: the processor has these features.
                    return unsafe { compiled(work) };
                }
            };
        }
        try_with!("avx512f", "avx512bw", "avx512dq", "avx512vl");
        try_with!("avx2", "fma");
    }
    work()
}

/// Gives `work` each part of `out`, of at most `most` elements, and where that starts.
fn in_parts<T: Send>(out: &mut [T], most: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let size = most.min(out.len().div_ceil(rayon::current_num_threads()));
    let parts = out.par_chunks_mut(size).enumerate();
    parts.for_each(|(part, out)| {
        wide(
            #[inline(always)]
            || work(part * size, out),
        );
    });
}

#[inline(always)]
fn add_multiple(sums: &mut [f32], factor: f32, terms: &[f32]) {
    (sums.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += factor * term);
}

/// Of two square matrices.
pub fn product(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    in_parts(
        c,
        n,
        #[inline(always)]
        |first, row| {
            row.fill(0.0);
            for (factor, terms) in a[first..][..n].iter().zip(b.chunks(n)) {
                add_multiple(row, *factor, terms);
            }
        },
    );
}

pub fn column_sums(a: &[f32], sums: &mut [f32]) {
    let width = sums.len();
    in_parts(
        sums,
        usize::MAX,
        #[inline(always)]
        |first, sums| {
            sums.fill(0.0);
            for row in a.chunks(width) {
                (sums.iter_mut().zip(&row[first..])).for_each(|(sum, term)| *sum += term);
            }
        },
    );
}

pub fn filter(x: &[f32], taps: &[f32], y: &mut [f32]) {
    in_parts(
        y,
        2048,
        #[inline(always)]
        |first, y| {
            y.fill(0.0);
            for (k, tap) in taps.iter().enumerate() {
                add_multiple(y, *tap, &x[first + k..]);
            }
        },
    );
}

/// Adds to `bins`.
pub fn histogram(pixels: &[u8], bins: &mut [u32]) {
    let parts = pixels.par_chunks(pixels.len().div_ceil(rayon::current_num_threads()));
    let counts = parts.map(|pixels| {
        let mut counts = [0; 256];
        (pixels.iter()).for_each(|pixel| counts[usize::from(*pixel)] += 1);
        counts
    });
    for counts in counts.collect::<Vec<_>>() {
        (bins.iter_mut().zip(counts)).for_each(|(bin, count)| *bin += count);
    }
}

/// Gives each of `sums` what `sum` makes of 256 elements.
fn each_group(x: &[f32], sums: &mut [f32], sum: impl Fn(&[f32; 256]) -> f32 + Sync) {
    in_parts(
        sums,
        1024,
        #[inline(always)]
        |first, sums| {
            for (total, group) in sums.iter_mut().zip(&x.as_chunks().0[first..]) {
                *total = sum(group);
            }
        },
    );
}

/// Adds the upper half to the lower until one number is left.
#[inline(always)]
fn halve<const N: usize>(mut tile: [f32; N]) -> f32 {
    for level in (0..N.ilog2()).rev() {
        let (low, high) = tile.split_at_mut(1 << level);
        (low.iter_mut().zip(high)).for_each(|(sum, term)| *sum += *term);
    }
    tile[0]
}

/// With 16 running totals, so that it is vectorised.
pub fn group_sums(x: &[f32], sums: &mut [f32]) {
    each_group(
        x,
        sums,
        #[inline(always)]
        |group| {
            let mut totals = [0.0; 16];
            for terms in group.as_chunks::<16>().0 {
                (totals.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += term);
            }
            halve(totals)
        },
    );
}

pub fn tree_sums(x: &[f32], sums: &mut [f32]) {
    each_group(
        x,
        sums,
        #[inline(always)]
        |group| halve(*group),
    );
}

pub fn fill(y: &mut [f32], value: f32) {
    in_parts(
        y,
        1 << 16,
        #[inline(always)]
        |_, y| y.fill(value),
    );
}

pub fn double(x: &[f32], y: &mut [f32]) {
    in_parts(
        y,
        1 << 16,
        #[inline(always)]
        |first, y| {
            (y.iter_mut().zip(&x[first..])).for_each(|(y, x)| *y = 2.0 * x);
        },
    );
}
