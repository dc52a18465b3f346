//! Finds the best group shape by trying them all.

use wavelaunch_core::testing::Schedule;

use crate::Result;
use crate::subject::Tiling;
use crate::timing::{launches_in, race};

/// Every shape of 32 to 1024 threads whose sides are powers of two, or a whole extent.
pub fn shapes(extents: &[usize]) -> Vec<Vec<usize>> {
    let mut shapes = vec![Vec::new()];
    for &extent in extents {
        let mut sides: Vec<usize> = (0..=10).map(|power| extent.min(1 << power)).collect();
        sides.dedup();
        let longer = |shape: &Vec<usize>| -> Vec<Vec<usize>> {
            sides
                .iter()
                .map(|&side| [shape, &[side][..]].concat())
                .collect()
        };
        shapes = shapes.iter().flat_map(longer).collect();
        shapes.retain(|shape| shape.iter().product::<usize>() <= 1024);
    }
    // CUDA's third dimension stops at 64.
    shapes.retain(|shape| {
        shape.iter().product::<usize>() >= 32 && (shape.len() != 3 || shape[0] <= 64)
    });
    shapes
}

/// Each shape with one item a thread, and with 2, 4 and 8 along each axis that has room for them.
/// `order` has the axes from the fastest.
pub fn tilings(extents: &[usize], order: [usize; 6]) -> Vec<Tiling> {
    let mut tilings = Vec::new();
    for shape in shapes(extents) {
        let single = Schedule {
            order,
            ..Schedule::plain(&shape)
        };
        tilings.push(Tiling::of(single, shape.len()));
        for (axis, &extent) in extents.iter().enumerate() {
            for count in [2, 4, 8]
                .into_iter()
                .filter(|count| shape[axis] * count <= extent)
            {
                let mut schedule = single;
                schedule.items[axis] = count;
                tilings.push(Tiling::of(schedule, shape.len()));
            }
        }
    }
    tilings
}

/// Gives `threads` to the last axis first, and what that has no use for to the one before.
pub fn filled(threads: usize, extents: &[usize]) -> Vec<usize> {
    let mut shape = vec![1; extents.len()];
    for axis in (0..extents.len()).rev() {
        shape[axis] = (threads / shape.iter().product::<usize>()).clamp(1, extents[axis]);
    }
    shape
}

/// The candidates with their times, the fastest first. All are timed briefly, and the leaders again
/// with care. `time` takes a candidate and a number of launches.
pub fn rank<T>(
    candidates: Vec<T>,
    mut time: impl FnMut(&T, usize) -> Result<f64>,
) -> Result<Vec<(T, f64)>> {
    const LEADERS: usize = 4;
    let mut best = f64::INFINITY;
    let mut ranked = Vec::new();
    for candidate in candidates {
        let mut seconds = time(&candidate, 1)?;
        if seconds < 1.25 * best + 5e-6 {
            seconds = seconds.min(time(&candidate, launches_in(5e-4, seconds))?);
        }
        best = best.min(seconds);
        ranked.push((candidate, seconds));
    }
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    let leaders = LEADERS.min(ranked.len());
    let times = race(leaders, |side, launches| time(&ranked[side].0, launches))?;
    for (leader, seconds) in ranked.iter_mut().zip(times) {
        leader.1 = seconds;
    }
    ranked[..leaders].sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(ranked)
}
